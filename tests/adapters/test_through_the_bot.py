"""Platform cases that only the whole bot can show."""

# ruff: noqa: F811 (imported fixtures are named again as arguments)

from tests.dialogues.conftest import discord, model, slack  # noqa: F401
from tests.harness import without_hint


async def test_an_alert_in_a_discord_embed_is_in_the_prompt(discord):
    pager = discord.chat.user("Pager", bot=True)
    alert = discord.chat.seed(discord.general, pager, "", embeds=[{"title": "Disk full"}])
    await discord.ask("investigate", reply_to=alert)
    assert "Disk full" in discord.prompt


async def test_an_alert_in_slack_blocks_and_attachments_is_in_the_prompt(slack):
    section = {"type": "section", "text": {"type": "mrkdwn", "text": "Disk full"}}
    alert = await slack.chat.alert(
        slack.general, "Pager", blocks=[section], attachments=[{"title": "on db-7"}]
    )
    await slack.ask("investigate", thread=alert)
    assert "Disk full" in slack.prompt
    assert "on db-7" in slack.prompt


async def test_without_message_content_it_answers_and_listening_names_the_switch(discord):
    discord.chat.world.message_content = False
    await discord.start()
    assert without_hint((await discord.ask("hi")).answer) == "OK"
    assert (await discord.ask("hi", where=discord.chat.dm(discord.ada))).answer == "OK"
    assert "Message Content Intent" in (await discord.command("/memory listen on")).text
