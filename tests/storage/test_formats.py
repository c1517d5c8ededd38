"""Each released format has a database in `formats/`, beside its export. Neither ever changes."""

import json
import shutil
from pathlib import Path

import pytest

from storage.database.connect import opened
from tests.harness import Installed

FORMATS = Path(__file__).with_name("formats")
CHANNEL = "discord:3022918778880000:1588844813493469189"
ERASED = {"id": "1588844819432603662"}
BY_SOMEONE_OPTED_OUT = {"id": "1", "author_id": "1588844813493469188"}


@pytest.fixture(params=sorted(path.stem for path in FORMATS.glob("*.sqlite")))
def version(request, tmp_path):
    shutil.copy(FORMATS / f"{request.param}.sqlite", tmp_path / "backscroll.db")
    return request.param


async def test_it_opens_whole(version, tmp_path):
    backscroll = Installed(tmp_path)
    expected = [*map(json.loads, (FORMATS / f"{version}.jsonl").read_bytes().splitlines())]
    barred = (json.dumps(expected[0] | change) for change in (ERASED, BY_SOMEONE_OPTED_OUT))
    (tmp_path / "barred.jsonl").write_text("\n".join(barred))
    assert "2 skipped" in (await backscroll("import", "barred.jsonl")).err

    exported = (await backscroll("export", "--channel", CHANNEL)).out.splitlines()
    for now, then in zip(map(json.loads, exported), expected, strict=True):
        assert now.items() >= then.items()

    commands = "/memory show\n/memory why\n/memory search key\n/memory-type summary\n/memory show"
    shown = (await backscroll("chat", "--channel", CHANNEL, stdin=commands)).out
    for kept in ("`entity 2000`", "Listening is on", "Be brief.", "178 tokens", "flowerpot"):
        assert kept in shown
    fact, summary = "**Ada** lives in Lisbon", "(2027-01-02) Ada lives in Lisbon."
    assert fact in shown and summary in shown


async def test_migrating_it_gives_the_tables_of_a_new_database(version, tmp_path):
    """This fails when a released migration is edited, rather than a new one added."""

    async def definitions(name):
        async with opened(str(tmp_path / name)) as database:
            rows = await database.read(lambda sql: sql.rows("SELECT name, sql FROM sqlite_master"))
        return {name: (definition or "").split() for name, definition in rows}

    assert await definitions("backscroll.db") == await definitions("new.db")
