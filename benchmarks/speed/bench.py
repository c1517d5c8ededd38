"""What every part is given: stages to run on, and a way to print its figures."""

from collections.abc import AsyncIterator, Iterable, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory

from benchmarks.speed.stage import Stage
from tests.fakes.discord import FakeDiscord
from tests.fakes.model import FakeModel
from tests.fakes.slack import FakeSlack

PLATFORMS = {"Discord": FakeDiscord, "Slack": FakeSlack}


@dataclass(frozen=True)
class Bench:
    folder: Path
    postgres: str | None
    scale: float
    rate: float
    """The soak's questions a second."""

    @property
    def platforms(self) -> list[str]:
        """The engine makes the same difference on each, so PostgreSQL is tried on one."""
        return ["Discord"] if self.postgres else list(PLATFORMS)

    def scaled(self, amount: int) -> int:
        return max(2, round(amount * self.scale))

    @asynccontextmanager
    async def stage(self, platform: str = "Discord") -> AsyncIterator[Stage]:
        """The platform's rate limits are off, or they would be all that is measured."""
        with TemporaryDirectory(dir=self.folder) as name, self._database(Path(name)) as database:
            async with PLATFORMS[platform](rate_limits=False) as chat, FakeModel() as model:
                yield Stage(Path(name), chat, model, database)
                if faults := chat.violations + model.violations:
                    raise RuntimeError(f"A bot broke a rule: {faults[0]}")

    @contextmanager
    def _database(self, folder: Path) -> Iterator[str]:
        if not self.postgres:
            yield str(folder / "backscroll.db")
            return
        import psycopg

        schema = f"speed_{folder.name}"
        with psycopg.connect(self.postgres, autocommit=True) as connection:
            connection.execute(f"CREATE SCHEMA {schema}")
            try:
                joint = "&" if "?" in self.postgres else "?"
                yield f"{self.postgres}{joint}options=-csearch_path%3D{schema}"
            finally:
                connection.execute(f"DROP SCHEMA {schema} CASCADE")


def header(*titles: object) -> None:
    print()
    row(*titles)
    row(*["---"] * len(titles))


def row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def table(title: str, columns: Mapping[str, Mapping[str, str]]) -> None:
    """From each column's cells, by the names of their rows."""
    header(title, *columns)
    for name in dict.fromkeys(name for cells in columns.values() for name in cells):
        row(name, *(cells.get(name, "") for cells in columns.values()))


def ms(seconds: float) -> str:
    return f"{seconds * 1000:,.{1 if seconds < 0.02 else 0}f}"


def p50(seconds: Iterable[float]) -> str:
    return ms(median(seconds))


def p95(seconds: Sequence[float]) -> str:
    return ms(quantiles(seconds, n=20, method="inclusive")[-1])
