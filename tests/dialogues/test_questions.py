"""Questions and searches that name messages, through each platform."""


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
