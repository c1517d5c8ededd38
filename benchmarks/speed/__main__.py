"""python -m benchmarks.speed [PART...]"""

import argparse
import asyncio
import gc
import os
import platform
import resource
import sys
import traceback
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic

from benchmarks.speed.bench import Bench
from benchmarks.speed.parts import (
    across,
    crowd,
    imports,
    latency,
    listening,
    million,
    sizes,
    soak,
    startup,
    throughput,
    workspace,
)

PARTS = {
    part.__name__.rpartition(".")[2]: part
    for part in (
        *(latency, throughput, listening, across, workspace, sizes),
        *(crowd, million, imports, startup, soak),
    )
}


def main() -> None:
    listing = "\n".join(f"  {name:<11}{part.__doc__}" for name, part in PARTS.items())
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.speed",
        epilog=f"parts:\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("parts", nargs="*", metavar="PART", help="by default, all but soak")
    parser.add_argument("--postgres", metavar="URL", help="use temporary schemas on this server")
    parser.add_argument("--scale", type=float, default=1, help="shrink sizes and times, to try it")
    parser.add_argument("--rate", type=float, default=50, help="the soak's questions a second")
    options = parser.parse_args()
    if unknown := options.parts - PARTS.keys():
        parser.error(f"no such part: {min(unknown)}")

    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    # The fakes keep every message, and pauses to scan them would count against the bot.
    gc.set_threshold(50_000, 50, 1_000)
    engine = "PostgreSQL" if options.postgres else "SQLite"
    print(f"Python {platform.python_version()}, {os.cpu_count()} cores, {engine}")
    failed = []
    for name in options.parts or [name for name in PARTS if name != "soak"]:
        print(f"\n## {name} (load average {os.getloadavg()[0]:.1f} before it)", flush=True)
        start = monotonic()
        with TemporaryDirectory(prefix="backscroll-speed-") as folder:
            bench = Bench(Path(folder), options.postgres, options.scale, options.rate)
            try:
                asyncio.run(PARTS[name].run(bench))
            except Exception:
                traceback.print_exc()
                failed.append(name)
        print(f"\n({monotonic() - start:.0f} seconds)")
    if failed:
        sys.exit(f"These parts failed: {' '.join(failed)}")


main()
