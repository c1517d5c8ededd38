"""Draws the curves that prompts.py and peers.py wrote. Runs in the peers' venv."""

import argparse
import json
from itertools import cycle
from pathlib import Path

from matplotlib.figure import Figure

TICKS = (2000, 4000, 8000, 16_000, 32_000, 64_000, 128_000)


def draw(ours: Path, peers: Path, picture: Path) -> None:
    figure = Figure(figsize=(8.6, 4.6), layout="constrained")
    axes = figure.subplots()
    lone_markers = cycle("*^vDPX")
    for source, line in ((ours, "o-"), (peers, "s--")):
        for name, points in json.loads(source.read_text()).items():
            sizes, shares = zip(*points, strict=True)
            percents = [100 * share for share in shares]
            if len(points) > 1:
                axes.plot(sizes, percents, line, label=name, markersize=4)
            else:
                axes.plot(sizes, percents, next(lone_markers), label=name, color="dimgray")
    axes.set(xscale="log", ylim=(-2, 103), title="LoCoMo: evidence that reaches the model")
    axes.set(xlabel="Mean prompt size, characters", ylabel="Evidence in it word for word, %")
    axes.set_xticks(TICKS, [f"{tick:,}" for tick in TICKS])
    axes.minorticks_off()
    axes.grid(alpha=0.25)
    figure.legend(loc="outside right center", frameon=False)
    figure.savefig(picture, dpi=110)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for argument in ("ours", "peers", "picture"):
        parser.add_argument(argument, type=Path)
    draw(**vars(parser.parse_args()))
