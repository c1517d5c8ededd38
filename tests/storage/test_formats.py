"""Each released format has a database in `formats/`, beside its export. Neither ever changes."""

import json
import shutil
import sqlite3
import struct
from contextlib import closing
from pathlib import Path

import pytest

from bot.runtime.services import open_services
from bot.settings import Settings
from memory.erasure.forgetting import Forgetting
from storage import clock, conversations, preferences, servers
from storage.conversations import Address
from storage.database import migrations
from storage.database.connect import opened
from storage.messages import log, profiles, reports
from storage.messages.erasing import Selection
from storage.messages.message import START
from tests.fakes.model import FakeModel
from tests.harness import DEFAULTS, Installed

FORMATS = Path(__file__).with_name("formats")
VERSIONS = sorted(int(path.stem) for path in FORMATS.glob("*.sqlite"))


def export_of(version):
    return [*map(json.loads, (FORMATS / f"{version}.jsonl").read_bytes().splitlines())]


def rows_of(version, query):
    uri = f"{(FORMATS / f'{version}.sqlite').as_uri()}?immutable=1"
    with closing(sqlite3.connect(uri, uri=True)) as sample:
        return sample.execute(query).fetchall()


async def restore(version, location, fill=lambda sql: None):
    """Leave the sample at `location`, as the release of that format would have it."""
    if "://" not in location:
        shutil.copy(FORMATS / f"{version}.sqlite", location)

    def load(sql):
        for table in sql.tables() - {"backscroll_version"}:
            sql.load(table, rows_of(version, f"SELECT * FROM {table}"))
        sql.resume_serial("conversations", "key")

    async with opened(location, migrate=False) as database:
        if "://" in location:
            await database.write(migrations.migrate, version)
            await database.write(load)
        await database.write(fill)


@pytest.mark.parametrize("version", VERSIONS)
async def test_it_opens_whole(version, location, tmp_path):
    await restore(version, location)
    backscroll = Installed(tmp_path, database=location)
    expected = export_of(version)
    channels = list(dict.fromkeys(line["conversation"] for line in expected))
    (erased,), *_ = rows_of(version, "SELECT id FROM tombstones WHERE conversation = 1")
    ((opted_out,),) = rows_of(version, "SELECT id FROM people WHERE opted_out = 1")
    changes = {"id": erased}, {"id": "1", "author_id": opted_out}
    barred = (json.dumps(expected[0] | change) for change in changes)
    (tmp_path / "barred.jsonl").write_text("\n".join(barred))
    assert "2 skipped" in (await backscroll("import", "barred.jsonl")).err

    exported = "".join([(await backscroll("export", "--channel", it)).out for it in channels])
    for now, then in zip(map(json.loads, exported.splitlines()), expected, strict=True):
        assert now.items() >= then.items()

    commands = "/memory show\n/memory why\n/memory search key\n/memory-type summary\n/memory show"
    shown = (await backscroll("chat", "--channel", channels[0], stdin=commands)).out
    for kept in ("`entity 2000`", "Listening is on", "Be brief.", "flowerpot"):
        assert kept in shown
    assert {1: "178 tokens", 2: "drew on a channel"}[version] in shown
    fact, summary = "**Ada** lives in Lisbon", "(2027-01-02) Ada lives in Lisbon."
    assert fact in shown and summary in shown


@pytest.mark.parametrize("version", VERSIONS)
async def test_nothing_that_a_model_wrote_is_asked_for_again(version, location, monkeypatch):
    def segments(sql):
        return sorted(sql.rows("SELECT layer, number, items FROM segments"))

    before = []
    await restore(version, location, lambda sql: before.extend(segments(sql)))
    async with FakeModel() as model:
        for name, value in {**DEFAULTS, **model.env, "BACKSCROLL_DATABASE": location}.items():
            monkeypatch.setenv(name, value)
        async with open_services(Settings()) as services:
            conversation = await services.database.read(conversations.get, 1)
            await services.database.write(conversations.mark_asked, conversation.key, clock.now())
            await services.forgetting.finish_pending()
            services.upkeep.wake(conversation)
            await services.upkeep.drain()
            assert await services.database.read(segments) == before != []
        assert model.requests == []


@pytest.mark.parametrize("version", VERSIONS)
async def test_migrating_it_gives_the_tables_of_a_new_database(version, tmp_path):
    """This fails when a released migration is edited, rather than a new one added."""
    shutil.copy(FORMATS / f"{version}.sqlite", tmp_path / "backscroll.db")

    async def definitions(name):
        async with opened(str(tmp_path / name)) as database:
            rows = await database.read(lambda sql: sql.rows("SELECT name, sql FROM sqlite_master"))
        return {name: (definition or "").split() for name, definition in rows}

    assert await definitions("backscroll.db") == await definitions("new.db")


@pytest.mark.parametrize(
    ("deleted", "reply"),
    [
        ("The Orion launch moved to March 17", "It moved to March 17."),
        ("I am allergic to peanuts", "Nothing with peanuts."),
    ],
)
async def test_format_2_keeps_sources_in_other_conversations(location, deleted, reply):
    def texts(sql):
        return {text for (text,) in sql.rows("SELECT text FROM messages")}

    ((conversation_id, message_id),) = rows_of(
        2,
        "SELECT c.id, m.id FROM messages m JOIN conversations c ON key = conversation"
        f" WHERE text = '{deleted}'",
    )
    await restore(2, location)
    async with opened(location) as database:
        before = await database.read(texts)
        await Forgetting(database).erase(Address(conversation_id), Selection(ids=[message_id]))
        assert before - await database.read(texts) == {deleted, reply}


async def test_format_2_keeps_what_a_server_and_a_person_chose(location):
    first = export_of(2)[0]
    space, ada = conversations.space_of(first["conversation"]), first["author_id"]
    await restore(2, location)
    async with opened(location) as database:
        read = database.read
        assert await read(servers.sharing) == [space]
        assert (await read(profiles.note_of, space, ada)).text == "I am allergic to peanuts"
        assert await read(preferences.time_zone, f"discord:{ada}") == "Europe/Lisbon"
        digests = await read(lambda sql: sql.rows("SELECT digest_time FROM preferences"))
        assert digests == [("09:00",)]
        report, _ = await read(reports.last, await read(conversations.get, 1))
        assert "any snack ideas?" in report.prompt


# As format 1 kept them. Each has its text, the seqs that its prompt held, and the IDs tied to it.
OLD_CHAT = {
    1: ("my salary is 85000", None, []),
    2: ("Got it, I can help with that.", (1, 1), []),
    3: ("can you help with the capital of France?", None, []),
    4: ("Paris. Glad to help!", (1, 3), []),
    5: ("what do I earn?", None, []),
    6: ("You earn $85,000.", (1, 5), []),
    7: ("", None, []),
    8: ("", (5, 7), ["only read"]),
    9: ("again?", None, []),
    10: ("Still 85 000, and abc123.", (8, 9), []),
    11: ("who is well paid?", None, []),
    12: ("Ada is.", (11, 11), ["1"]),
}


def add_old_chat(sql):
    sql.run(
        "INSERT INTO conversations (key, id, space, name, site, size, last_seq, epoch)"
        " VALUES (9, 'terminal:old', 'terminal:old', '', '', 10, 12, 1)"
    )
    for author in ("person", "bot"):
        sql.run("INSERT INTO people VALUES ('terminal:old', ?, 'N', 'N', 'n', 0, 0, 0)", author)
    for seq, (text, held, tied_ids) in OLD_CHAT.items():
        kind = ("bot" if held else "person") if text else ""
        sql.run(
            "INSERT INTO messages VALUES (9, ?, ?, ?, ?, ?, ?, NULL, ?, 1, ?, NULL, ?, '')",
            *(seq, None if text else 1, seq, str(seq) if text else "", kind, kind),
            *(str(seq - 1) if kind == "bot" else None, int(not held), text),
        )
        if held:
            spans = struct.pack("<qq", held[0], seq)
            sql.run("INSERT INTO reply_prompts VALUES (9, ?, ?, ?)", seq, seq, spans)
        for tied_id in tied_ids:
            sql.run("INSERT INTO reply_ties VALUES (9, ?, ?, 'person')", tied_id, seq)


@pytest.mark.parametrize(
    ("deleted", "replies_left"), [("1", [4]), ("3", [2, 6, 10, 12]), ("only read", [2, 4, 6, 12])]
)
async def test_a_deletion_in_format_1_takes_the_right_replies(location, deleted, replies_left):
    await restore(1, location, add_old_chat)
    async with opened(location) as database:
        await Forgetting(database).erase(Address("terminal:old"), Selection(ids=[deleted]))
        conversation = await database.read(conversations.get, 9)
        left = await database.read(log.following, conversation, START, 99)
    assert [message.seq for message in left if message.kind == "bot"] == replies_left


async def test_a_copy_leaves_a_backup_in_the_format_that_it_has(tmp_path):
    shutil.copy(FORMATS / "1.sqlite", tmp_path / "backscroll.db")
    assert (await Installed(tmp_path)("copy", "restored.db")).code == 0
    for name in ("backscroll.db", "restored.db"):
        async with opened(str(tmp_path / name), migrate=False) as database:
            assert await database.read(migrations.version) == 1
    listed = await Installed(tmp_path, database=tmp_path / "restored.db")("channels")
    assert listed.out == (await Installed(tmp_path)("channels")).out != ""
