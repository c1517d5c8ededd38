"""Requests and time that permission checks add, in a workspace of 5,000 people and 1,000 channels.

Run with `python -m benchmarks.slack_permissions`. It takes as long as `--minutes`, since the fake
Slack enforces the real rate limits. Each request takes 100 ms, and questions arrive at random.
"""

import argparse
import asyncio
from collections import Counter
from random import Random
from statistics import quantiles
from time import monotonic

from adapters.platform import PlatformError
from tests.adapters.recording import running
from tests.adapters.slack.scene import platform_for, readable
from tests.fakes.slack import FakeSlack

PEOPLE = 5000
LATENCY = 0.1
PRIVATE_SHARE = 0.4
"""The share of questions that are asked in private."""


async def measure(options: argparse.Namespace, *, alone: bool, guests: int) -> str:
    chance = Random(1)
    async with FakeSlack() as slack:
        slack.api.latency, slack.api.page_size = LATENCY, options.page
        people = [slack.user(f"person{number}") for number in range(PEOPLE)]
        for number in range(guests):
            slack.user(f"guest{number}", guest=True)
        sizes = chance.choices([4, 15, 60, 600], [3, 3, 3, 1], k=options.channels)
        members = [chance.sample(people, size) for size in sizes]
        channels = [
            slack.channel(f"c{number}", kind="channel" if (number + 1) % 20 else "group", members=m)
            for number, m in enumerate(members)
        ]
        platform = platform_for(slack, alone=alone)
        times: dict[str, list[float]] = {"in a channel": [], "in private": []}
        failures = 0

        async def ask(number: int, private: bool) -> None:
            nonlocal failures
            asker, start = chance.choice(members[number]), monotonic()
            try:
                await readable(platform, channels[number], asker, channels, private=private)
            except PlatformError:
                failures += 1
            times["in private" if private else "in a channel"].append(monotonic() - start)

        async with running(platform):
            await ask(sizes.index(600), False)
            first, before = times["in a channel"].pop(), len(slack.requests)
            count, seconds = round(options.rate * options.minutes), options.minutes * 60
            start = monotonic()
            async with asyncio.TaskGroup() as questions:
                # Any channel is as likely as another, which is the worst case for remembering.
                for moment in sorted(chance.uniform(0, seconds) for _ in range(count)):
                    await asyncio.sleep(start + moment - monotonic())
                    number = chance.randrange(len(channels))
                    questions.create_task(ask(number, chance.random() < PRIVATE_SHARE))
        requests = Counter(method for method, _ in slack.requests[before:])
    background = requests.pop("users.list", 0)
    lines = [
        f"{'One process' if alone else 'One of several processes'}, {guests} guests: "
        f"first check {first:.2f} s, {requests.total() / count:.2f} requests a question, "
        f"{background} pages of people, {failures} failed, {len(slack.violations)} over a limit"
    ]
    for name, seconds_taken in times.items():
        cuts = quantiles(seconds_taken, n=20, method="inclusive")
        lines.append(f"  {name}: median {cuts[9]:.2f} s, p95 {cuts[18]:.2f} s")
    return "\n".join([*lines, f"  {dict(requests)}"])


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=3)
    parser.add_argument("--rate", type=float, default=40, help="questions a minute")
    parser.add_argument("--channels", type=int, default=1000, help="one in 20 is private")
    parser.add_argument("--page", type=int, default=999, help="the most that Slack puts in a page")
    options = parser.parse_args()

    async def staggered(delay: float, alone: bool, guests: int) -> str:
        await asyncio.sleep(delay)  # Or the workspaces would want the processor at the same times.
        return await measure(options, alone=alone, guests=guests)

    cases = staggered(0, True, 0), staggered(3, True, 100), staggered(6, False, 100)
    print("\n".join(await asyncio.gather(*cases)))


if __name__ == "__main__":
    asyncio.run(main())
