"""A database, whichever engine it is.

Storage functions are plain and synchronous, and take an `Sql` first. `Database.read` and
`Database.write` run one whole, as a transaction, in a database thread. So a transaction costs the
event loop one wait however many statements it has, and a cancelled caller cannot leave it half
done. `Database.quick_read` is for the reads that usually take less time than a trip to a thread.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar

P = ParamSpec("P")
T = TypeVar("T")
Row = tuple[Any, ...]


class StorageError(Exception):
    """The database failed. The message is one line that names the cause and the fix."""


class Sql(Protocol):
    """Statements in what SQLite and PostgreSQL share, and three things that each translates.

    `?` is a parameter; `IN ?` takes a list; a closing `FOR UPDATE` locks the rows it reads.
    """

    def rows(self, statement: str, *parameters: object) -> list[Row]: ...

    def stream(self, statement: str, *parameters: object) -> Iterator[Row]:
        """Rows as they are read, for results too large to hold."""

    def run(self, statement: str, *parameters: object) -> int:
        """Returns how many rows changed."""

    def run_many(self, statement: str, rows: Iterable[Sequence[object]]) -> None: ...

    def load(self, target: str, rows: Iterable[Sequence[object]]) -> None:
        """Insert in the engine's quickest way. `target` is a table, with or without columns."""

    def lock(self, name: str) -> None:
        """Take turns, until the transaction ends, over something that has no row to lock."""

    def create(self, definition: str) -> None:
        """Run a definition, in which `SERIAL KEY` and `BLOB` stand for the engine's own types."""

    def tables(self) -> set[str]: ...

    def resume_serial(self, table: str, column: str) -> None:
        """Have a `SERIAL KEY` go on after the keys that were inserted outright."""


class Database(ABC):
    shared: bool
    """Whether several bot processes may serve from it at once."""

    @abstractmethod
    async def read(
        self, work: Callable[Concatenate[Sql, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Run `work` on one consistent snapshot."""

    async def quick_read(
        self, work: Callable[Concatenate[Sql, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Like `read`, for work that is safe to stop at any statement and run again."""
        return await self.read(work, *args, **kwargs)

    @abstractmethod
    async def write(
        self, work: Callable[Concatenate[Sql, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Run `work` and commit, or roll back if it raises.

        After a deadlock or a lost connection it runs again, but it never commits twice.
        """

    @abstractmethod
    async def flush(self) -> None:
        """Wait until all that has been committed would outlast a power cut."""

    @abstractmethod
    async def scrub(self) -> None:
        """Remove what the engine's files still hold of erased rows, where it can."""

    @abstractmethod
    async def close(self) -> None: ...
