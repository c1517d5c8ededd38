from datetime import UTC, datetime

from tests.dialogues.conftest import model, slack  # noqa: F401


async def test_previews_and_sources_are_dated_in_the_persons_zone(slack):  # noqa: F811
    evening = datetime(2024, 5, 2, 1, tzinfo=UTC)
    said = slack.chat.seed(slack.general, slack.ada, "the key is under the pot", time=evening)
    await slack.command("/memory listen on")
    await slack.command("/memory backfill", containing="finished")
    await slack.command("/memory timezone America/Los_Angeles")
    await slack.command("/memory-type vector")
    await slack.ask(f"where is the key? {slack.chat.link(said)}", reply="There [m1].")
    for line in ("/memory why", "/memory forget me", "/memory optout", "/memory-type"):
        assert "2024-05-01" in (await slack.command(line)).text
