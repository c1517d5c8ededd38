"""The share of a question's evidence that a ranking finds."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from statistics import fmean, quantiles

from benchmarks.recall.datasets import Line, Question

RESULTS = 200
DAY_CHARACTERS = 18


def within(ranked: Iterable[Line], characters: int) -> Iterator[Line]:
    """A message costs its author, its text and 3, and a new day 18."""
    days = set()
    for line in ranked:
        characters -= len(line.author) + len(line.text) + 3
        characters -= DAY_CHARACTERS * (line.time.date() not in days)
        if characters < 0:
            return
        days.add(line.time.date())
        yield line


def found(question: Question, lines: Iterable[Line]) -> float:
    return len(question.evidence & {line.id for line in lines}) / len(question.evidence)


class Scores:
    """Top 10 and 4,000 characters, by data set."""

    def __init__(self) -> None:
        self._scores: dict[str, list[tuple[float, float]]] = {}

    def add(self, dataset: str, question: Question, ranked: Sequence[Line]) -> None:
        pair = found(question, ranked[:10]), found(question, within(ranked, 4000))
        self._scores.setdefault(dataset, []).append(pair)

    def __str__(self) -> str:
        return "   ".join(
            f"{dataset} "
            + " / ".join(f"{100 * fmean(column):.1f}" for column in zip(*pairs, strict=True))
            for dataset, pairs in self._scores.items()
        )


def latency(search: Callable[[str], object], questions: Sequence[str]) -> str:
    seconds = []
    for question in questions:
        start = time.perf_counter()
        search(question)
        seconds.append(time.perf_counter() - start)
    return percentiles(seconds)


def percentiles(seconds: Sequence[float]) -> str:
    cuts = quantiles(seconds, n=20)
    return f"p50 {1000 * cuts[9]:.1f} ms, p95 {1000 * cuts[18]:.1f} ms"
