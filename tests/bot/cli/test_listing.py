"""`backscroll search`, as the installed command."""

from tests.adapters.exports.samples import discord_file, discord_message, write
from tests.harness import Installed


async def test_near_meanings_are_not_passed_off_as_matches(tmp_path):
    backscroll = Installed(tmp_path)
    write(tmp_path / "export.json", discord_file([discord_message(10, "my puppy chewed a shoe")]))
    await backscroll("import", "export.json")
    searched = await backscroll("search", "--channel", "here", stdin="puppy\ndog\n")
    assert searched.out.count("chewed") == 2
    assert searched.err == "No message has those words. The closest:\n"
