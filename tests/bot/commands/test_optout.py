from tests.dialogues.conftest import discord, model  # noqa: F401


async def test_opting_out_in_a_discord_dm_does_not_claim_to_cover_a_server(discord):  # noqa: F811
    answer = await discord.command(
        "/memory optout", where=discord.chat.dm(discord.bo), by=discord.bo
    )
    assert "opted out in direct messages (each server has its own opt-out)" in answer.text
    assert "opted out in this server" in (await discord.command("/memory optout")).text
