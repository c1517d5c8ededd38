"""`backscroll mcp`, with the official client, beside a running bot."""

from mcp import Client, StdioServerParameters

from tests.dialogues.conftest import model, slack
from tests.harness import BACKSCROLL, Installed

__all__ = ["model", "slack"]


async def test_it_serves_a_server_as_it_changes(slack, tmp_path):
    hiring = slack.chat.private_channel("hiring", [slack.ada])
    for channel in (slack.general, hiring):
        await slack.command("/memory listen on", where=channel)
    await slack.overhear("The spare key opens the salary file", where=hiring)
    key = await slack.overhear("The spare key is under the flowerpot")
    arguments = ["mcp", "--server", slack.general.conversation.rpartition(":")[0]]
    server = StdioServerParameters(
        command=BACKSCROLL, args=arguments, env=Installed(tmp_path).env, cwd=tmp_path
    )
    async with Client(server) as client:

        async def text(tool, fails=False, **arguments):
            result = await client.call_tool(tool, arguments)
            assert result.is_error == fails
            return result.content[0].text

        tools = (await client.list_tools()).tools
        assert [it.name for it in tools] == ["search_messages", "read_messages", "list_channels"]
        assert all(tool.annotations.read_only_hint for tool in tools)
        channels = await text("list_channels")
        assert "#general" in channels and "hiring" not in channels

        found = await text("search_messages", query="spare key")
        assert "[m1] Ada: The spare key is under" in found and "salary" not in found
        assert slack.chat.link(key) in found
        assert "No channel" in await text("read_messages", fails=True, channel="hiring")

        await slack.overhear("I moved it to the shed", by=slack.bo)
        assert "shed" in await text("read_messages", around="m1")
        await slack.overhear("The shed has a new lock")
        assert "Weaker matches remain" in await text("search_messages", query="shed", limit=1)
        await slack.chat.delete(key)
        await slack.until_erased("flowerpot")
        assert "flowerpot" not in await text("search_messages", query="spare key")
        assert "no marker" in await text("read_messages", fails=True, around="m1")


async def test_it_needs_a_scope(tmp_path):
    refused = await Installed(tmp_path)("mcp")
    assert refused.code == 1 and "--channel or --server" in refused.err and not refused.out
