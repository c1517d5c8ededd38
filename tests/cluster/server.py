"""A PostgreSQL server of a test's own, which it may stop and start."""

import asyncio
import os
import shutil
import socket
import subprocess
from contextlib import asynccontextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

BIN = os.environ.get("BACKSCROLL_TEST_POSTGRES_BIN")
# PostgreSQL refuses to run as root.
OWNER = "postgres" if os.geteuid() == 0 else None


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Server:
    def __init__(self, folder):
        self._folder, self._port = folder, free_port()
        self.url = f"postgresql://postgres@127.0.0.1:{self._port}/postgres"

    async def _run(self, program, *arguments, check=True):
        command = [Path(BIN, program), "-D", self._folder, *arguments]
        await asyncio.to_thread(
            subprocess.run, command, check=check, cwd="/", user=OWNER, stdout=subprocess.DEVNULL
        )

    async def create(self):
        await self._run("initdb", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--locale=C", "-N")

    async def start(self):
        options = f"-h 127.0.0.1 -p {self._port} -k {self._folder} -c fsync=off"
        await self._run("pg_ctl", "-l", f"{self._folder}/log", "-w", "-o", options, "start")

    async def stop(self, *, check=True):
        await self._run("pg_ctl", "-m", "fast", "-w", "stop", check=check)


@asynccontextmanager
async def own_server():
    if not BIN:
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up("BACKSCROLL_TEST_POSTGRES_BIN is unset")
    with TemporaryDirectory() as folder:
        if OWNER:
            shutil.chown(folder, OWNER)
        server = Server(folder)
        try:
            await server.create()
            await server.start()
            yield server
        finally:
            await server.stop(check=False)
