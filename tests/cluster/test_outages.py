"""A database that stays away for longer than a write waits."""

import pytest

from tests.cluster.server import own_server
from tests.dialogues.conftest import FAKES
from tests.harness import Bot, until


@pytest.fixture
async def postgres(monkeypatch):
    # Long enough to get past the pooled connections that the restart has closed.
    monkeypatch.setattr("storage.database.postgres.RECONNECT_SECONDS", 2)
    monkeypatch.setattr("bot.ingest.events.ERASURE_RETRY_SECONDS", 0.1)
    async with own_server() as server:
        yield server


@pytest.fixture
async def bot(request, postgres, model):
    async with FAKES[request.param](rate_limits=False) as chat:
        bot = Bot(chat, model, postgres.url)
        bot.quiet = chat.channel("quiet")
        await bot.start()
        try:
            await bot.command("/memory listen on")
            await bot.overhear("before")
            yield bot
        finally:
            await bot.stop()


@pytest.mark.parametrize("bot", FAKES, indirect=True)
async def test_what_was_overheard_meanwhile_is_read_in(bot, postgres):
    await postgres.stop()
    await bot.say("not for the bot", mention=False, where=bot.quiet)
    await bot.say("meanwhile", mention=False)
    await bot.chat.delete(await bot.say("taken back", mention=False))
    assert "PostgreSQL" in await bot.chat.answer_to(await bot.say("anyone there?"))
    await postgres.start()

    await bot.overhear("after")
    await bot.until_stored("meanwhile")
    stored = [text for text in await bot.stored() if "anyone" not in text]
    assert stored == ["before", "meanwhile", "after"]
    assert await bot.stored(bot.quiet) == []


@pytest.mark.parametrize("bot", ["discord"], indirect=True)
async def test_so_is_what_a_lost_connection_missed_meanwhile(bot, postgres, caplog):
    await postgres.stop()
    bot.chat.seed(bot.general, bot.bo, "unheard")
    await bot.chat.disconnect(resumable=False)
    await until(lambda: "A change to memory is waiting" in caplog.text)
    await postgres.start()
    await bot.until_stored("unheard")
    assert await bot.stored() == ["before", "unheard"]
