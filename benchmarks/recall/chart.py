"""Draws the curves that prompts.py and peers.py wrote. Runs in the peers' venv."""

import argparse
import json
from pathlib import Path

from matplotlib.figure import Figure


def draw(ours: Path, peers: Path, picture: Path) -> None:
    figure = Figure(figsize=(8, 4.6), layout="constrained")
    axes = figure.subplots()
    for source, style in ((ours, "o-"), (peers, "s--")):
        for name, points in json.loads(source.read_text()).items():
            sizes, shares = zip(*points, strict=True)
            axes.plot(sizes, [100 * share for share in shares], style, label=name, markersize=4)
    ticks = [2000, 4000, 8000, 16_000, 32_000, 64_000, 128_000]
    axes.set(xscale="log", ylim=(0, 103), title="LoCoMo: evidence that reaches the model")
    axes.set(xlabel="Mean prompt size, characters", ylabel="Evidence in the prompt, %")
    axes.set_xticks(ticks, [f"{tick:,}" for tick in ticks])
    axes.minorticks_off()
    axes.grid(alpha=0.25)
    axes.legend(loc="lower right")
    figure.savefig(picture, dpi=110)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for argument in ("ours", "peers", "picture"):
        parser.add_argument(argument, type=Path)
    draw(**vars(parser.parse_args()))
