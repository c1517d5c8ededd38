"""Seeded chat that means nothing, but has the shape of real chat: Zipf words, mixed lengths."""

import json
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from functools import cache
from importlib.metadata import distribution
from itertools import accumulate
from random import Random
from typing import NamedTuple

VOCABULARY = 50_000
NAMES = (
    *("Amara", "Bjorn", "Chidi", "Dmitri", "Esme", "Farid", "Greta", "Hiro", "Ines", "Jonas"),
    *("Kavya", "Luca", "Mei", "Nadia", "Omar", "Priya", "Quinn", "Rosa", "Sven", "Tariq"),
)
_COMMONEST = "the I to a and it you is that of in for we on this have be with but not so can was"
_OPENINGS = ("what did {} say about", "when was the", "who has the", "where is my", "how do we")
_MEAN_GAP = timedelta(seconds=40)
_BURST = 40


class Line(NamedTuple):
    time: datetime
    author: int
    """A place in `NAMES`."""
    text: str


@cache
def _vocabulary() -> tuple[list[str], list[float]]:
    """A tokenizer's whole words, roughly commonest first, then compounds of them for the tail."""
    path = distribution("wordllama").locate_file(
        "wordllama/tokenizers/l2_supercat_tokenizer_config.json"
    )
    tokens = json.loads(path.read_text(encoding="utf-8"))["model"]["vocab"]
    whole = [token[1:] for token in tokens if token[0] == "▁" and len(token) > 4]
    real = [word for word in whole if word.isascii() and word.isalpha()]
    words, chance = _COMMONEST.split() + real, Random(0)
    while len(words) < VOCABULARY:
        words.append(chance.choice(real) + chance.choice(real)[-4:].lower())
    return words, _zipf(VOCABULARY)


def _zipf(count: int) -> list[float]:
    return list(accumulate(1 / (rank + 2.7) for rank in range(count)))


class Talk:
    def __init__(self, seed: object) -> None:
        self._chance = Random(str(seed))

    def words(self, count: int) -> list[str]:
        words, weights = _vocabulary()
        return self._chance.choices(words, cum_weights=weights, k=count)

    def message(self) -> str:
        """Half are under 10 words, and one in a hundred is over 75."""
        chance = self._chance
        words = self.words(min(1 + int(chance.lognormvariate(2.2, 0.9)), 280))
        if chance.random() < 0.1:
            words.append(str(chance.randrange(10_000)))
        if chance.random() < 0.02:
            words.append(f"https://example.com/{words[0]}/{chance.randrange(10**6)}")
        return " ".join(words)[:1900] + chance.choice(("", "", "", ".", ".", "?", "!", " 🙂"))

    def question(self) -> str:
        opening = self._chance.choice(_OPENINGS).format(self._chance.choice(NAMES))
        return f"{opening} {' '.join(self.words(self._chance.randint(3, 12)))}?"

    def history(self, count: int) -> Iterator[Line]:
        """In bursts, oldest first, ending an hour ago."""
        chance, authors = self._chance, _zipf(len(NAMES))
        gaps = [chance.expovariate(1 if number % _BURST else 1 / _BURST) for number in range(count)]
        time = datetime.now(UTC) - timedelta(hours=1) - sum(gaps) * _MEAN_GAP
        for gap in gaps:
            time += gap * _MEAN_GAP
            (author,) = chance.choices(range(len(NAMES)), cum_weights=authors)
            yield Line(time, author, self.message())
