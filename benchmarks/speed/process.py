"""A child process, and what Linux says that it uses."""

import asyncio
import os
import re
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from time import perf_counter
from typing import Any

IDLE_SHARE = 0.1


class Process:
    def __init__(self, child: asyncio.subprocess.Process, started: float) -> None:
        self.child = child
        self.started = started

    @property
    def megabytes(self) -> float:
        return self._memory("VmRSS")

    @property
    def peak_megabytes(self) -> float:
        """With that of any process that it has started."""
        children = self._read(f"task/{self.child.pid}/children").split()
        return sum(self._memory("VmHWM", pid) for pid in (self.child.pid, *children))

    @property
    def cpu_seconds(self) -> float:
        user, system = self._read("stat").rpartition(")")[2].split()[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

    async def idle(self, seconds: float) -> None:
        """Wait for that many seconds in which it does next to nothing."""
        before = -seconds
        while (used := self._running_seconds) - before > IDLE_SHARE * seconds:
            before = used
            await asyncio.sleep(seconds)

    async def finish(self) -> tuple[float, float]:
        """Wait for it to succeed. Returns the seconds that it ran, and its peak megabytes."""
        ending, peak = asyncio.ensure_future(self.child.wait()), 0.0
        while not ending.done():
            with suppress(OSError):
                peak = max(peak, self.peak_megabytes)
            await asyncio.wait([ending], timeout=0.1)
        if self.child.returncode:
            raise RuntimeError(f"A command ended with status {self.child.returncode}.")
        return perf_counter() - self.started, peak

    @property
    def _running_seconds(self) -> float:
        """Finer than `cpu_seconds`, but it leaves out threads that have ended."""
        threads = Path(f"/proc/{self.child.pid}/task").glob("*/schedstat")
        return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9

    def _memory(self, name: str, pid: object = None) -> float:
        kibibytes = re.search(rf"{name}:\s*(\d+)", self._read("status", pid))
        return int(kibibytes[1]) * 1024 / 1e6 if kibibytes else 0

    def _read(self, name: str, pid: object = None) -> str:
        return Path(f"/proc/{pid or self.child.pid}/{name}").read_text()


@asynccontextmanager
async def started(
    *command: object, folder: Path, env: Mapping[str, str], **streams: Any
) -> AsyncIterator[Process]:
    """What it writes to standard error is shown only if something fails."""
    log, quiet = folder / "stderr.log", asyncio.subprocess.DEVNULL
    with log.open("a") as errors:
        streams = {"stdin": quiet, "stdout": quiet, "stderr": errors} | streams
        start = perf_counter()
        child = await asyncio.create_subprocess_exec(
            *map(str, command), cwd=folder, env=env, **streams
        )
    try:
        yield Process(child, start)
    except Exception as error:
        error.add_note(f"The end of its log:\n{log.read_text()[-2000:]}")
        raise
    finally:
        if child.returncode is None:
            child.terminate()
        await child.wait()
