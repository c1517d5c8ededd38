"""Questions and searches that name messages, through each platform."""

from tests.adapters.exports.samples import discord_file, discord_message, write
from tests.harness import Installed, reply_prompts


async def test_a_link_to_a_stored_message_brings_it_in(bot):
    await bot.command("/memory-type window 1")
    said = await bot.ask("the heron lands at dawn")
    for filler in ("one", "two"):
        await bot.ask(filler)
    await bot.ask(f"what does this mean? {bot.chat.link(said)}")
    assert "[m1] Ada: the heron lands at dawn" in bot.prompt
    assert "links to [m1]" in bot.prompt


async def test_a_search_by_filters_counts_and_lists(bot):
    await bot.command("/memory listen on")
    await bot.overhear("the docs are at https://a.example", by=bot.bo)
    await bot.overhear("thanks")
    text = (await bot.command("/memory search from:Bo has:link")).text
    assert "1 message" in text and "a.example" in text and "thanks" not in text
    assert "`link` or `file`" in (await bot.command("/memory search has:pin")).text


async def test_a_day_that_was_not_listened_to_points_to_catchup(bot):
    answer = (await bot.ask("summarize yesterday")).answer
    assert "/memory listen on" in answer and "/catchup 2" in answer


async def test_hours_and_dates_with_slashes_are_read_and_a_guess_is_told(tmp_path, model):
    backscroll = Installed(tmp_path, timezone="America/New_York", **model.env)
    times = {"march": "03-05T15:00", "morning": "05-03T09:00", "afternoon": "05-03T15:00"}
    said = [
        discord_message(number, f"said in the {name}", timestamp=f"2024-{time}-04:00")
        for number, (name, time) in enumerate(times.items(), 10)
    ]
    await backscroll("import", write(tmp_path / "export.json", discord_file(said)))
    questions = "what happened on 5/3?\nwhat happened between 2 and 4pm on 3 May?\n"
    answers = (await backscroll("ask", "--channel", "here", stdin=questions)).out
    day, hours = reply_prompts(model)
    assert "all 2 stored messages asked for (from 2024-05-03 until 2024-05-04)" in day
    assert "all 1 stored messages asked for (from 2024-05-03T14:00 until 2024-05-03T16:00)" in hours
    assert answers.count("I took") == 1
    assert 'I took 5/3 to be 3 May. For the other day, write "5 March".' in answers


async def test_a_command_says_why_it_refuses_a_date_that_could_be_either_day(bot):
    for line in ("/catchup 5/3", "/memory search on:5/3 boiler"):
        assert "day or its month first" in (await bot.command(line)).text
    assert "day or its month" not in (await bot.command("/catchup someday")).text
