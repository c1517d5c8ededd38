"""What real chat has and the public benchmarks lack."""

import pytest

from memory.context import Quote
from memory.transcript import total_cost
from storage import clock


async def test_a_message_is_found_as_soon_as_it_is_stored(room):
    room.chatter()
    assert not await room.found("zxqv")
    fact = room.say("Ada", "the wifi password is tangerine")
    assert await room.found("what is the wifi password?", 1) == [fact]


async def test_other_words_with_the_same_meaning_are_found(room):
    room.chatter()
    fact = room.say("Ada", "we adopted a puppy")
    room.chatter()
    assert await room.found("who has a dog?", 1) == [fact]


async def test_i_means_the_asker(room):
    vegan = room.say("Ada", "I'm vegan")
    steak = room.say("Bo", "I love steak")
    room.chatter()
    assert await room.found("what do I eat?", 1, asker_id="bo") == [steak]
    assert await room.found("what do I eat?", 1, asker_id="ada") == [vegan]


async def test_who_am_i_needs_no_content_words(room):
    introduction = room.say("user7", "I'm Sam", addressed=True)
    room.chatter(200)
    assert introduction in await room.filled("who am I?", 40, asker_id="user7")


@pytest.mark.parametrize("question", ["how do I reset the router?", "where do I find the router?"])
async def test_i_does_not_bury_an_answer_from_someone_else(room, question):
    answer = room.say("Ada", "the router is in the hall closet, hold its red button to reset it")
    room.next_day()
    room.chatter(60)
    assert await room.found(question, 1, asker_id="cy") == [answer]


async def test_a_named_author_comes_first_under_their_current_name(room):
    room.say("Ada", "my favourite colour is green")
    blue = room.say("Bo", "my favourite colour is blue")
    room.say("Cy", "my favourite colour is red")
    assert await room.found("what is Bo's favourite colour?", 1) == [blue]
    room.say("Robert", "new name, same me", author_id="bo")
    assert await room.found("what is Robert's favourite colour?", 1) == [blue]


async def test_people_go_by_what_others_call_them(room):
    for greeting in ("hey Kate!", "morning kate, all well?", "thanks man", "thanks man!"):
        room.next_day()
        room.say("Bo", greeting)
        room.say("xX_owl_Xx", "hello")
    room.next_day()
    hers = room.say("xX_owl_Xx", "my favourite colour is green")
    room.next_day()
    latest = room.say("Cy", "my favourite colour is green")
    assert await room.found("what is Kate's favourite colour?", 1) == [hers]
    assert await room.found("what is that man's favourite colour?", 1) == [latest]


async def test_a_word_that_is_also_a_name_is_still_a_word(room):
    for _ in range(5):
        room.say("Bill", "how much longer until the standup, 5 minutes?")
        room.chatter(3)
    room.next_day()
    amount = room.say("Ada", "the bill came to 84 euros")
    assert await room.found("how much was the bill?", 1) == [amount]


async def test_a_follow_up_leans_on_the_turns_before_it(room):
    trip = room.say("Ada", "we went hiking in Patagonia last March")
    room.next_day()
    room.say("Bo", "I started pottery classes last June")
    room.chatter()
    earlier = ["where did the hiking trip go?", "To Patagonia."]
    assert await room.found("and when was that?", 1, earlier=earlier) == [trip]
    earlier += ["and who went?", "Ada."]
    assert await room.found("why?", 1, earlier=earlier) == [trip]


async def test_a_new_subject_does_not(room):
    room.say("Ada", "we went hiking in Patagonia last March")
    pottery = room.say("Bo", "I started pottery classes last June")
    earlier = ["where did the hiking trip go?", "To Patagonia."]
    assert await room.found("who does pottery?", 1, earlier=earlier) == [pottery]


async def test_days_count_from_now(room):
    lunches = []
    for number in range(20):
        lunches.append(room.say("Ada", f"lunch was dish {number + 100}"))
        room.next_day()
    # It is now Thursday 21 March.
    assert await room.found("what was lunch yesterday?", 1) == [lunches[-1]]
    assert await room.found("what was lunch on 5 March?", 1) == [lunches[4]]
    assert set(await room.found("what was lunch last week?", 5)) <= set(lunches[9:18])
    assert await room.found("what happened yesterday?", 1) == [lunches[-1]]


async def test_a_date_without_a_year_is_within_an_old_archive(room):
    lunches = [room.say("Ada", f"lunch was dish {n + 100}", after=clock.DAY) for n in range(20)]
    room.now += 1000 * clock.DAY
    assert await room.found("what was lunch on 5 March?", 1) == [lunches[3]]


@pytest.mark.parametrize("link", ["reply_to", "thread"])
async def test_a_far_reply_is_a_neighbour(room, link):
    question = room.say("Ada", "which hotel should we book for the offsite?")
    room.chatter(300)
    room.next_day()
    room.chatter(10)
    answer = room.say("Bo", "Bellavista, no contest", **{link: question})
    room.chatter(10)
    assert answer in await room.found("which hotel for the offsite?", 2)


@pytest.mark.parametrize("link", ["reply_to", "thread"])
async def test_so_is_every_later_reply(room, link):
    question = room.say("Ada", "what should we name the new cluster?")
    for text in ("hmm", "let me think", "no idea"):
        room.chatter(100)
        room.say("Bo", text, **{link: question})
    room.next_day()
    answer = room.say("Cy", "Orion", **{link: question})
    assert answer in await room.found("what is the new cluster called?", 8)


async def test_the_askers_thread_breaks_a_tie(room):
    here = room.say("Ada", "the deadline is the 4th", thread="one")
    there = room.say("Bo", "the deadline is the 9th", thread="two")
    assert await room.found("deadline?", 1, thread="one") == [here]
    assert await room.found("deadline?", 1, thread="two") == [there]


async def test_a_backfilled_message_takes_its_place_in_time(room):
    question = room.say("Ada", "which hotel should we book for the offsite?")
    asked_at = room.now
    room.next_day()
    room.chatter(200)
    assert await room.found("offsite hotel", 1) == [question]
    answer = room.say("Bo", "Bellavista, no contest", time=asked_at + clock.SECOND)
    assert answer in await room.found("offsite hotel", 2)


async def test_a_correction_comes_with_what_it_corrects(room):
    room.chatter()
    wrong = room.say("Ada", "the dentist appointment is at 3")
    room.chatter(3)
    right = room.say("Ada", "oops, 4")
    room.chatter()
    assert set(await room.filled("when is the dentist appointment?", 60)) == {wrong, right}
    assert wrong not in await room.filled("when is the dentist appointment?", 40)


async def test_a_correction_is_no_match_in_itself(room):
    wrong = room.say("Ada", "dentist at 3")
    room.say("Bo", "actually 4", reply_to=wrong)
    assert await room.found("giraffe") == []


async def test_so_does_a_correction_in_a_late_reply(room):
    wrong = room.say("Ada", "the dentist appointment is at 3")
    room.chatter(100)
    right = room.say("Bo", "actually 4", reply_to=wrong)
    assert set(await room.filled("when is the dentist appointment?", 60)) == {wrong, right}


@pytest.mark.parametrize(
    ("said", "rival", "asked"),
    [
        ("PROJ-1234 is blocked", "PROJ-1235 is blocked", "what about proj-1234?"),
        ("we pin v2.3.1", "we pin v2.1.3", "who pinned v2.3.1"),
        ("got ERR_CONN_RESET", "reset the conn, got err", "err_conn_reset"),
        ("see https://example.com/q3/plan", "see https://example.org/plan", "example.com/q3/plan"),
        ("see https://grafana.example.com/d/42", "see the other one", "the grafana link"),
        ("kubernetes is down", "jenkins is down", "is kuberentes down?"),
        ("she is at the hopsital", "she is at the office", "hospital"),
        ("the resturant is Luigi's", "the cafe is closed", "which restaurant?"),
        ("meet at Café Zoë", "meet at the station", "cafe zoe"),
        ("vivo en Malaga", "vivo en Bilbao", "¿quién vive en Málaga?"),
        ("las reuniones son los lunes", "las fiestas son los martes", "¿cuándo es la reunión?"),
        ("mieszkam w Warszawie", "mieszkam w Krakowie", "Warszawa"),
        ("я гуляю с кошками", "я гуляю с собаками", "у кого есть кошка?"),
        ("我的猫叫小白", "我的车是红色的", "猫叫什么名字？"),
        ("我养了一只猫", "我买了一辆车", "猫"),
        ("来週東京に出張します", "昨日は雨でした", "出張はどこ？"),
        ("회의는 금요일입니다", "점심은 김밥입니다", "회의가 언제야?"),
        ("ฉันชอบกินมะม่วง", "วันนี้ฝนตกหนัก", "ใครชอบมะม่วง"),
    ],
)
async def test_words_are_found_however_they_are_written(room, said, rival, asked):
    ids = []
    for text in (rival, said, rival):
        room.next_day()
        room.chatter(5)
        ids.append(room.say("Ada", text))
    assert await room.found(asked, 1) == [ids[1]]


@pytest.mark.parametrize("field", ["text", "attached"])
async def test_a_long_message_is_found_and_quoted_by_any_part(room, field):
    padding = "Quarterly figures were in line with the forecast. " * 400
    report = f"{padding}The vault combination is 7391. {padding}"
    room.chatter()
    long = room.say(
        "Ada", report if field == "text" else "", attached=report * (field == "attached")
    )
    first, *others = await room.search("vault combination")
    assert first.message.id == long
    assert "The vault combination is 7391." in first.excerpt
    assert len(first.excerpt) < 1000
    assert long not in [hit.message.id for hit in others]


@pytest.mark.parametrize("repeats", [20, 300])
@pytest.mark.parametrize(
    ("said", "asked", "answered"),
    [
        ("the door code is 4821", "what is the door code?", "The door code is 4821."),
        ("I'm vegan", "what do I eat?", "You eat vegan food."),
    ],
)
async def test_repeated_questions_do_not_crowd_out_the_source(room, repeats, said, asked, answered):
    source = room.say("Ada", said, addressed=True)
    room.chatter()
    for number in range(repeats):
        question = room.say("Ada", asked, addressed=True, after=clock.HOUR)
        room.say("Bot", f"{answered} ({number})", kind="bot", addressed=True, reply_to=question)
    assert source in await room.found(asked, 3, asker_id="ada")
    in_prompt = await room.filled(asked, 2000, asker_id="ada")
    assert source in in_prompt
    assert len(in_prompt) < 50


async def test_what_only_the_bot_said_is_found(room):
    room.chatter()
    recipe = room.say("Bot", "Bake the focaccia at 220 degrees.", kind="bot", addressed=True)
    room.chatter()
    assert await room.found("how hot for the focaccia?", 1) == [recipe]


@pytest.mark.parametrize(
    "text", ["hi", "thanks!", "lol ok", "morning everyone", "how are you today?", "nice one", "👍"]
)
async def test_small_talk_recalls_nothing(room, text):
    room.say("Ada", "good morning, and thanks for yesterday")
    room.chatter()
    assert await room.filled(text, 1000, asker_id="ada", earlier=["the printer is jammed"]) == []


async def test_a_prompt_keeps_to_its_budget_and_leaves_out_what_it_has(room):
    held = room.say("Ada", "the printer needs toner")
    room.chatter(100)
    assert held in await room.filled("printer toner", 50)
    for tokens in (0, 30, 300):
        ids = await room.filled("printer toner", tokens, exclude={(1, 1)})
        hits = await room.search("printer toner", 200)
        assert held not in ids
        assert (
            total_cost(Quote(it.message, it.excerpt) for it in hits if it.message.id in ids)
            <= tokens
        )


@pytest.mark.parametrize(
    "text", ["", " ", "?", '"a" OR b* NEAR(', "\0", "\ud800", "x" * 100_000, "on 31.02.2024", "猫"]
)
async def test_odd_questions_are_only_text(room, text):
    room.say("Ada", "")
    room.chatter(3)
    assert len(await room.found(text, 2)) <= 2
