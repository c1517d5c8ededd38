"""What Backscroll's own export carries from one database to another."""

import json

from bot.cli.importing import import_exports
from bot.output.exporting import export_pages
from bot.runtime.services import open_services
from bot.settings import Settings
from memory.scope import Scope
from storage import conversations
from tests.harness import Installed


def line(channel, message_id, **fields):
    common = {"author": "Ada", "author_id": "U1", "kind": "person", "text": "hi"}
    where = {"id": message_id, "conversation": f"slack:T1:{channel}", "time": "2024-03-01"}
    return json.dumps(common | where | fields)


async def imported(tmp_path, *lines):
    """Imports, and gives what readers of C1 alone, and of everything, can export of it."""
    path = tmp_path / "export.jsonl"
    path.write_text("\n".join(lines))
    settings = Settings(database=str(tmp_path / "backscroll.db"))
    await import_exports(settings, [path], None)
    async with open_services(settings) as services:
        home = await services.database.read(conversations.find, "slack:T1:C1")
        others = await services.database.read(conversations.all_but, home.key)
        return [
            [
                json.loads(each)
                async for page in export_pages(services.reader, scope)
                for each in page.splitlines()
            ]
            for scope in (Scope(home), Scope(home, others))
        ]


async def test_a_reply_that_drew_on_another_channel_stays_tied_to_it(tmp_path):
    reply = line("C1", "2.0", kind="bot", author_id="B1", drew_on=["slack:T1:C2"])
    alone, everything = await imported(tmp_path, line("C1", "1.0"), reply)
    assert [message["id"] for message in alone] == ["1.0"]
    assert [message.get("drew_on") for message in everything] == [None, ["slack:T1:C2"]]


async def test_topic_and_visibility_are_kept_but_an_import_opens_no_channel_up(tmp_path):
    await imported(tmp_path, line("C1", "1.0", topic="Offers", visibility="private"))
    exported, _ = await imported(tmp_path, line("C1", "2.0", visibility="public"))
    assert {(each["topic"], each["visibility"]) for each in exported} == {("Offers", "private")}


async def test_an_export_that_is_cut_between_two_lines_is_refused(tmp_path):
    backscroll, other = Installed(tmp_path), {"database": tmp_path / "other.db"}
    # Earlier exports have no mark of their end. This one is longer than a page of the log.
    (tmp_path / "old.jsonl").write_text("\n".join(line("C1", f"{n}.0") for n in range(2500)))
    assert (await backscroll("import", "old.jsonl")).code == 0
    lines = (await backscroll("export", "--channel", "slack:T1:C1")).out.splitlines(keepends=True)
    (tmp_path / "cut.jsonl").write_text("".join(lines[:-1]))
    (tmp_path / "whole.jsonl").write_text("".join(lines))

    refused = await backscroll("import", "cut.jsonl", **other)
    assert refused.code == 1 and "cut.jsonl is cut off after line 2499" in refused.err
    assert all(json.loads(each)["more"] for each in lines[:-1])
    assert "2,500 messages added" in (await backscroll("import", "whole.jsonl", **other)).err
