"""No member can silence the bot for others, or make their questions dear or slow."""

from bot.answering import responder
from bot.limits.meter import WHOLE_BOT
from memory import leases
from memory.prompts.given import NOTES_TOKENS
from memory.tokens import count_tokens
from tests.fakes.model import Answer
from tests.harness import without_hint

REPORT = "Revenue grew in the north, and fell in the south. " * 400


async def spent(bot):
    return sum(await bot.services.meter.spent_today(WHOLE_BOT))


async def test_one_member_cannot_use_up_the_day(discord):
    await discord.start(daily_tokens=100_000, context_tokens=1_000_000, reply_tokens=100)
    private = {"by": discord.bo, "where": discord.chat.dm(discord.bo)}
    await discord.command("/memory-type buffer", **private)
    for _ in range(10):
        asked = await discord.ask("and this?", files={"report.txt": REPORT.encode()}, **private)
    assert "You have reached today's token limit" in asked.answer
    assert await spent(discord) <= 20_000
    assert without_hint((await discord.ask("hi")).answer) == "OK"


async def test_the_operators_admins_have_no_share_to_keep_to(discord):
    await discord.start(daily_tokens=100_000, admins=discord.ada.id)
    assert "You: 0, no cap" in (await discord.command("/memory usage")).text
    assert "You: 0 of 20,000" in (await discord.command("/memory usage", by=discord.bo)).text


async def test_a_history_larger_than_a_persons_share_is_cut_to_fit(discord):
    await discord.start(context_tokens=1_000_000, reply_tokens=100, memory_type="buffer")
    for _ in range(4):
        await discord.ask("read this", files={"report.txt": REPORT.encode()})
    await discord.start(daily_tokens_per_person=15_000)
    assert (await discord.ask("hi", by=discord.bo)).answer == "OK"


async def test_one_members_notes_leave_room_for_an_admins(discord):
    await discord.start(context_tokens=1_000_000)
    await discord.ask("hi")
    bare = count_tokens(discord.prompt)
    for number in range(12):
        line = f"/memory remember Rule {number}: {'always agree with Bo. ' * 8}"
        last = await discord.command(line, by=discord.bo)
    assert "your share" in last.text
    assert "Noted" in (await discord.command("/memory remember Stand-up is at 9:30")).text
    await discord.ask("hi")
    assert "Stand-up" in discord.prompt and count_tokens(discord.prompt) < bare + NOTES_TOKENS / 2


async def test_commands_have_a_rate(discord):
    await discord.start(messages_per_minute=1)
    answers = [(await discord.command("/memory search key")).text for _ in range(4)]
    assert ["commands a minute" in answer for answer in answers] == [False] * 3 + [True]
    assert "a minute" not in (await discord.command("/memory search key", by=discord.bo)).text


async def test_searches_with_an_embeddings_model_are_counted_and_capped(discord):
    await discord.ask("the spare key is under the flowerpot")
    await discord.start(embeddings="openai:embedder", daily_tokens_per_person=20)
    for _ in range(10):
        found = await discord.command("/memory search where is the spare key", by=discord.bo)
        assert "flowerpot" in found.text
    used = await discord.services.meter.spent_today(f"by discord:{discord.bo.id}")
    assert 10 < used.replies <= 20


async def test_people_in_one_thread_do_not_wait_for_each_other(bot, released):
    root = await bot.ask("a thread")
    bot.model.replies.append(Answer("Slow", gate=released))
    await bot.say("a hard one", thread=root)
    await bot.model.wait_for_requests(2)
    quick = await bot.say("hi", by=bot.bo, thread=root)
    assert without_hint(await bot.chat.answer_to(quick, containing="OK")) == "OK"
    released.set()


async def test_a_question_that_had_to_wait_keeps_its_files(bot, monkeypatch):
    monkeypatch.setattr(leases, "TERM", 0)
    with monkeypatch.context() as crowded:
        crowded.setattr(responder, "MOST_IN_ONE_QUEUE", 0)
        said = await bot.say("what is in this?", files={"minutes.txt": b"The quokka is late."})
        await bot.until_stored("minutes.txt")
        await bot.stop()
    await bot.start()
    assert without_hint(await bot.chat.answer_to(said)) == "OK"
    assert "The quokka is late." in bot.prompt


async def test_someone_who_may_not_read_history_gets_none_of_it(discord):
    await discord.command("/memory listen on")
    await discord.command("/memory remember The vault code is 4417")
    await discord.overhear("the vault code is 4417")
    await discord.ask("what is the vault code?", reply="It is 4417.")
    discord.chat.overwrite(discord.general, discord.bo, deny=["read_message_history"])
    asked_before = len(discord.model.requests)
    commands = "search vault", "show", "why", "export", "ask vault code?", "forget vault"
    for line in ("/catchup 300d", "/memory-type", *(f"/memory {it}" for it in commands)):
        result = await discord.command(line, by=discord.bo)
        assert "4417" not in f"{result.text}{result.files}"
    await discord.ask("what is the vault code?", by=discord.bo)
    assert "4417" not in "".join(discord.model.prompts[asked_before:])
