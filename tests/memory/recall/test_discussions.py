"""What a prompt holds besides the messages that match."""

import random

import pytest

from memory.context import Quote
from memory.manager import MemoryManager
from memory.recall import Query
from memory.scope import Scope
from memory.transcript import Budget
from memory.types import auto
from storage import clock
from storage.messages.message import Message
from tests.memory.recall.conftest import Room

LOGIN_BUG = [
    ("Ada", "customers are reporting a login bug since this morning"),
    ("Bo", "I can reproduce it on Safari, but only in a private window"),
    ("Ada", "the cookie never gets set, going by the network tab"),
    ("Fay", "we changed SameSite to strict in Tuesday's release"),
    ("Bo", "that would explain the redirect from the identity provider failing"),
    ("Fay", "we could go back to lax, or move the callback to our own domain"),
    ("Ada", "moving it needs a new certificate, which takes a week"),
    ("Bo", "lax for now then, and I will open a ticket for the rest"),
    ("Fay", "deployed, and the reports have stopped"),
]


def days_of_chatter(room, days=6):
    for _ in range(days):
        room.next_day()
        room.chatter(20)
    room.next_day()


@pytest.mark.parametrize(
    "asked", ["summarize the discussion about the login bug", "what came of the login bug?"]
)
@pytest.mark.parametrize("in_thread", [False, True])
async def test_a_discussion_comes_whole(room, asked, in_thread):
    days_of_chatter(room)
    root = room.say(*LOGIN_BUG[0])
    details = {"thread": root, "after": 5 * clock.HOUR} if in_thread else {}
    lines = [room.say(author, text, **details) for author, text in LOGIN_BUG[1:]]
    days_of_chatter(room)
    assert {root, *lines} <= set(await room.filled(asked, 600))


async def test_so_does_one_in_another_channel_that_is_only_mentioned_here(room):
    there = Room(room.database, room.recall, "engineering")
    days_of_chatter(there)
    lines = {there.say(author, text) for author, text in LOGIN_BUG}
    days_of_chatter(there)
    room.chatter(200)
    room.say("Cy", "heard there was a login bug")
    room.chatter(200)
    other = await there.stored()
    scope = Scope(await room.stored(), {other.key: other})
    quotes = await room.recall.fill(scope, Query("what came of the login bug?"), 3500)
    assert lines <= {message.id for message, _ in quotes if message.conversation == other.key}


async def test_filler_stays_out_unless_it_decides_or_answers(room):
    days_of_chatter(room)
    proposal = room.say("Ada", "I propose that we drop support for the old tablet app")
    decision = room.say("Bo", "ok sounds good")
    room.say("Fay", "hardly anyone has opened it since spring")
    room.say("Ada", "and the signing key expires in June anyway")
    room.say("Fay", "should the store listing come down too?")
    answer = room.say("Bo", "yep")
    room.say("Fay", "I will write to the twelve remaining users about the export")
    room.say("Fay", "they get until August to move their drawings")
    room.say("Fay", "after that the sync server goes off")
    filler = [room.say("Bo", text) for text in ("Yup", "haha", "👍", "Take care!")]
    days_of_chatter(room)
    held = set(await room.filled("what did Bo decide about the tablet app?", 3000))
    assert {proposal, decision, answer} <= held
    assert not held & set(filler[1:])


async def test_a_reply_comes_with_what_it_replies_to(room):
    earlier = room.say("Ada", "the blue one with the folding handlebar")
    days_of_chatter(room)
    reply = room.say("Bo", "I ordered that from Velomarkt", reply_to=earlier)
    room.chatter()
    assert set(await room.filled("Velomarkt", 100)) >= {earlier, reply}


async def test_the_bots_reply_is_the_source_of_what_it_said(room):
    for topic in ("sleep", "running", "sourdough"):
        room.next_day()
        room.say("Ada", f"I keep failing at {topic}. Any tips?", addressed=True)
        reply = room.say("Bot", f"For {topic}, keep a diary.", kind="bot", addressed=True)
    room.chatter()
    assert await room.found("what did you recommend for sourdough?", 1) == [reply]


@pytest.mark.parametrize(
    ("said", "rival", "asked"),
    [
        ("η συνάντηση είναι στο λιμάνι", "η εκδρομή είναι στο βουνό", "πού είναι η συνάντηση;"),
        ("الاجتماع في الميناء غدا", "الرحلة في الجبل غدا", "أين الاجتماع؟"),
        ("बैठक बंदरगाह पर है", "यात्रा पहाड़ पर है", "बैठक कहाँ है?"),
    ],
)
async def test_other_scripts_go_by_their_words(room, said, rival, asked):
    ids = [room.say("Ada", text) for text in (rival, said, rival + " " + rival)]
    assert await room.found(asked, 1) == [ids[1]]


async def test_words_in_the_questions_order_come_first(room):
    phrase = room.say("Ada", "the release train leaves at noon")
    room.next_day()
    room.say("Ada", "the train release leaves at noon")
    assert await room.found("release train", 1) == [phrase]


async def test_any_prompt_keeps_to_its_budget_and_quotes_word_for_word(room):
    chance = random.Random(3)
    words = ["printer", "toner", "vault", "ok", "actually", "why?", "Ada", "lunch.", "猫"]
    for _ in range(120):
        room.say(
            chance.choice(["Ada", "Bo"]),
            " ".join(chance.choices(words, k=chance.choice([0, 1, 5, 40, 600]))),
            after=chance.choice([clock.SECOND, clock.DAY]),
            reply_to=chance.choice([None, None, f"m{chance.randrange(120)}"]),
            kind=chance.choice(["person", "person", "bot"]),
        )
    scope = Scope(await room.stored())
    for _ in range(30):
        tokens = chance.choice([1, 60, 400, 3000])
        quotes = await room.recall.fill(scope, Query(" ".join(chance.sample(words, 2))), tokens)
        assert Budget(tokens, citable=True).take(*quotes)
        assert len({message.key for message, _ in quotes}) == len(quotes)
        assert all(part in message.text for message, text in quotes for part in text.split("…"))


async def recent_for(room, text) -> list[Quote]:
    scope = Scope(await room.stored())
    asked = Message(
        *(scope.home.key, "q", room.now + 1, "ada", "Ada", "Ada", "person", text),
        *("", None, None, True, None, None),
    )
    memory = MemoryManager(room.database, room.recall, auto.TYPE)
    return (await memory.gather(scope, asked, 20_000)).recent


@pytest.mark.parametrize(
    "leaning",
    [
        "is that a good idea?",
        "what did Eve just say?",
        "who won our chat debate?",
        "tell me your opinion",
    ],
)
async def test_recent_chat_makes_room_unless_the_question_leans_on_it(room, leaning):
    room.chatter(200)
    few = await recent_for(room, "where does Fay keep the spare key?")
    many = await recent_for(room, leaning)
    assert 0 < len(few) < len(many) / 3
    assert few == many[-len(few) :]


async def test_an_exchange_with_the_bot_stays_while_it_goes_on(room):
    room.chatter(200)
    request = room.say("Ada", "write a poem", addressed=True)
    room.say("Bot", "Roses are red and so on. " * 50, kind="bot", addressed=True)
    recent = await recent_for(room, "make the second verse rhyme with orange")
    assert recent[0].message.id == request


async def test_the_askers_own_discussion_is_not_lost_among_many_like_it(room):
    days_of_chatter(room)
    lines = {room.say(author, text) for author, text in LOGIN_BUG}
    days_of_chatter(room)
    others = {}
    for number in range(40):
        there = Room(room.database, room.recall, f"team{number}")
        for _ in range(3):
            there.say("Gus", f"customers still see the login bug in app {number}")
        stored = await there.stored()
        others[stored.key] = stored
    scope = Scope(await room.stored(), others)
    quotes = await room.recall.fill(scope, Query("why did customers see the login bug?"), 1500)
    assert lines <= {it.id for it, _ in quotes if it.conversation == scope.home.key}
