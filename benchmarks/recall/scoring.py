"""The share of a question's evidence that a ranking finds."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from statistics import fmean, quantiles

from benchmarks.recall.datasets import Chat, Line, Question

RESULTS = 200
DAY_CHARACTERS = 18
# What the peers are allowed where Backscroll is scored by its whole prompt.
PROMPT_CHARACTERS = 14_000
IN_PROMPT = ("HERB", "QMSum")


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


def covered(chat: Chat, question: Question, lines: Iterable[Line]) -> float:
    """Like `found`, but QMSum's turns count by their length, as many are only "Mm-hmm"."""
    if chat.dataset != "QMSum":
        return found(question, lines)
    lengths = {line.id: len(line.text) for line in chat.lines if line.id in question.evidence}
    return sum(lengths.get(it, 0) for it in {line.id for line in lines}) / sum(lengths.values())


class Scores:
    """Means, by data set and measure."""

    def __init__(self) -> None:
        self._scores: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))

    def add(self, dataset: str, measure: str, score: float) -> None:
        self._scores[dataset][measure].append(score)

    def add_ranking(self, chat: Chat, question: Question, ranked: Sequence[Line]) -> None:
        if chat.dataset.startswith("XQuAD"):
            parts = {"first": ranked[:1], "top 3": ranked[:3]}
        elif chat.dataset.startswith((*IN_PROMPT, "Temporal")):
            parts = {"14,000 characters": within(ranked, PROMPT_CHARACTERS)}
        else:
            parts = {"top 10": ranked[:10], "4,000 characters": within(ranked, 4000)}
        for measure, lines in parts.items():
            self.add(chat.dataset, measure, 100 * covered(chat, question, lines))

    def __str__(self) -> str:
        return "".join(
            f"\n  {dataset}: "
            + ", ".join(f"{name} {fmean(scores):,.1f}" for name, scores in measures.items())
            for dataset, measures in self._scores.items()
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
