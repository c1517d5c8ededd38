"""Reads that go with every question must not walk a whole channel."""

from types import SimpleNamespace

from storage import conversations
from storage.conversations import Address
from storage.database.connect import opened
from storage.messages import log


def plan_of(sql, read, *arguments):
    steps = []

    def explain(statement, *parameters):
        steps.extend(row[-1] for row in sql.rows(f"EXPLAIN QUERY PLAN {statement}", *parameters))
        return []

    read(SimpleNamespace(rows=explain), *arguments)
    return "\n".join(steps)


async def test_sqlite_finds_notes_by_their_own_index(tmp_path):
    async with opened(str(tmp_path / "backscroll.db")) as database:
        channel = await database.write(conversations.enter, Address("slack:T1:C1"))
        plan = await database.read(plan_of, log.notes_of_each, channel, 10)
    assert "notes_by_time" in plan and "messages_by_" not in plan
