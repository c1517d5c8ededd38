"""This process's hold on shared work. If the process dies, its leases run out and others go on."""

from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from uuid import uuid4

from storage import clock, leases
from storage.database import Database
from storage.leases import Job

TERM = 12 * clock.SECOND
RENEWAL_SECONDS = 3


class Leases:
    def __init__(self, database: Database) -> None:
        self.owner = uuid4().hex
        self._database = database
        self._held: set[Job] = set()
        self._patient_until = 0

    def expiry(self) -> int:
        return clock.now() + TERM

    async def take(self, job: Job, progress: str = "") -> bool:
        """Take a job that is new, or that was left unfinished."""
        return await self._database.write(
            leases.take, job, self.owner, clock.now(), self.expiry(), progress
        )

    async def take_over(self, job: Job) -> bool:
        """Take one of `unfinished`, unless another process has got to it."""
        return job not in self._held and await self._database.write(
            leases.take_over, job, self.owner, clock.now(), self.expiry()
        )

    async def unfinished(self, kind: str) -> list[tuple[Job, str]]:
        """Each with the ID of its conversation."""
        asked = clock.now()
        try:
            found = await self._database.read(leases.unfinished, kind, asked)
        finally:
            # While the database was away nobody could renew, so the living get time to do so.
            if clock.now() - asked > TERM // 2:
                self._patient_until = clock.now() + TERM // 2
        return found if clock.now() > self._patient_until else []

    @contextmanager
    def holding(self, job: Job) -> Iterator[None]:
        """Keep a taken job's lease alive. Leaving without `finish` lets it run out."""
        self._held.add(job)
        try:
            yield
        finally:
            self._held.discard(job)

    @asynccontextmanager
    async def doing(self, job: Job) -> AsyncIterator[None]:
        """Hold a taken job, and finish it. Only a shutdown or a crash leaves it to be resumed."""
        with self.holding(job):
            try:
                yield
            except Exception:
                await self.finish(job)
                raise
            await self.finish(job)

    async def finish(self, job: Job) -> None:
        await self._database.write(leases.finish, job, self.owner)

    async def renew(self) -> None:
        """To be called every `RENEWAL_SECONDS`."""
        if self._held:
            await self._database.write(leases.extend, sorted(self._held), self.owner, self.expiry())
