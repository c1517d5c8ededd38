"""What happens with no event or command to ask for it."""

from storage import clock
from tests.harness import until
from tests.trust.story import words_on_disk


async def test_erased_words_leave_the_files_while_the_bot_runs(slack, monkeypatch):
    monkeypatch.setattr("bot.runtime.maintenance.SCRUB_SECONDS", 0.05)
    await slack.start()
    secret = await slack.ask("zq0001xk", reply="Noted zq0001xk")
    await slack.ask("zq0002xk")
    await slack.chat.delete(secret)
    await until(lambda: words_on_disk(slack.env["BACKSCROLL_DATABASE"]) == {"zq0002xk"})


async def test_retention_goes_on_erasing_and_spares_what_is_newer(discord, monkeypatch):
    monkeypatch.setattr("bot.runtime.maintenance.RETENTION_SECONDS", 0.05)
    await discord.start()
    await discord.command("/memory set retention 1")
    secret = await discord.ask("code 4821", reply="Gladly")
    between = clock.now()
    await discord.ask("repeat it", reply="It is 4821")
    await discord.ask("wave", reply="Gladly")
    monkeypatch.setattr(clock, "now", lambda: between + clock.DAY - 2000)
    await discord.until_erased("code")
    assert await discord.stored() == ["repeat it", "It is 4821", "wave", "Gladly"]

    await discord.chat.delete(secret)
    await discord.until_erased("4821")
    assert await discord.stored() == ["repeat it", "wave", "Gladly"]
