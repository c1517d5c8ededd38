"""`backscroll search`, as the installed command."""

import json

from tests.adapters.exports.samples import discord_file, discord_message, write
from tests.harness import Installed


async def test_near_meanings_are_not_passed_off_as_matches(tmp_path):
    backscroll = Installed(tmp_path)
    write(tmp_path / "export.json", discord_file([discord_message(10, "my puppy chewed a shoe")]))
    await backscroll("import", "export.json")
    searched = await backscroll("search", "--channel", "here", stdin="puppy\ndog\n")
    assert searched.out.count("chewed") == 2
    assert searched.err == "No message has those words. The closest:\n"


async def test_every_server_that_is_named_is_searched(tmp_path):
    backscroll = Installed(tmp_path)
    for guild, pet in (("71", "puppy"), ("72", "kitten")):
        export = discord_file([discord_message(int(guild), f"my {pet} chewed a shoe")])
        export["guild"]["id"] = guild
        write(tmp_path / f"{guild}.json", export)
    await backscroll("import", "71.json", "72.json")
    found = await backscroll("search", "--server", "discord:71", "--server", "discord:72", "shoe")
    assert "puppy" in found.out and "kitten" in found.out
    assert found.err.count("may be private") == 2


async def test_a_channel_of_unknown_visibility_is_read_and_named_once(tmp_path):
    backscroll = Installed(tmp_path)
    write(tmp_path / "mods.json", discord_file([discord_message(10, "we ban the puppy")]))
    seen = {"conversation": "discord:1:4", "visibility": "public", "text": "a puppy photo"}
    said = {"id": "11", "author": "Bo", "author_id": "8", "kind": "person", "time": "2024-03-01"}
    write(tmp_path / "general.jsonl", json.dumps(seen | said).encode())
    await backscroll("import", "mods.json", "general.jsonl")

    found = await backscroll("search", "--server", "discord:1", stdin="puppy\nban puppy\n")
    assert "photo" in found.out and "ban" in found.out
    assert found.err.count("discord:1:3") == 1 and "--channel" in found.err
    assert "discord:1:4" not in found.err
