"""Draws facts as trees that read from left to right, a row for each branch.

A web of more than a few dozen facts cannot be read, as every line passes through others' labels.
Here no lines cross at any size; the price is that a name may stand in more than one place.
"""

import io
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from math import sqrt

from PIL import Image, ImageDraw, ImageFont

from memory.facts import Fact

HOPS = 2
# A name with more facts gets further trees, which can stand side by side.
MOST_BRANCHES = 25
TEXT_SIZE = 15
LONGEST_LABEL = 32
# In pixels.
ROW, MARGIN, PADDING, FORK, ARROW = 32, 28, 8, 14, 20
WIDER_THAN_TALL = 1.4

PAPER, INK, FAINT = "#ffffff", "#1f2430", "#566074"
LINE, SUBJECT, OBJECT = "#aab3c5", "#c9dcff", "#eef1f6"

# Usual on Linux, macOS and Windows. The first that has a name's letters draws it.
FONT_FILES = (
    *("DejaVuSans.ttf", "NotoSans-Regular.ttf", "Arial Unicode.ttf", "arial.ttf"),
    *("NotoSansCJK-Regular.ttc", "wqy-microhei.ttc", "msyh.ttc", "malgun.ttf"),
)
NO_FONT = "(see the list)"

Font = ImageFont.FreeTypeFont | ImageFont.ImageFont


@dataclass(frozen=True, slots=True)
class Tree:
    relation: str
    """What leads to it; nothing for a root."""
    name: str
    branches: Sequence["Tree"]
    is_subject: bool

    @property
    def rows(self) -> int:
        return sum(branch.rows for branch in self.branches) or 1


def forest(facts: Sequence[Fact]) -> list[Tree]:
    """Each fact is one branch. A name's own facts hang from the first place that it stands in."""
    undrawn: defaultdict[str, list[Fact]] = defaultdict(list)
    for fact in facts:
        undrawn[fact.subject].append(fact)
    subjects, objects = set(undrawn), {fact.object for fact in facts}

    def grow(relation: str, name: str, hops: int) -> Tree:
        own = undrawn[name][: MOST_BRANCHES if hops else 0]
        del undrawn[name][: len(own)]
        branches = [grow(fact.relation, fact.object, hops - 1) for fact in own]
        return Tree(relation, name, branches, name in subjects)

    # Starting where nothing points keeps chains whole.
    trees = []
    for name in sorted(undrawn, key=lambda name: (name in objects, name.casefold())):
        while undrawn[name]:
            trees.append(grow("", name, HOPS))
    return trees


def draw_graph(facts: Sequence[Fact]) -> bytes:
    """A PNG. There must be at least one fact."""
    lettering, trees = _Lettering(), forest(facts)
    widths = [_width(lettering, tree) + MARGIN for tree in trees]
    area = sum((tree.rows + 0.5) * ROW for tree in trees) * max(widths)
    corners = list(_in_columns(trees, widths, sqrt(area / WIDER_THAN_TALL)))
    right = max(x + width for (x, _), width in zip(corners, widths, strict=True))
    bottom = max(y + tree.rows * ROW for (_, y), tree in zip(corners, trees, strict=True))

    image = Image.new("RGB", (right, bottom + MARGIN), PAPER)
    pen = _Pen(ImageDraw.Draw(image), lettering)
    for tree, (x, y) in zip(trees, corners, strict=True):
        pen.tree(tree, x, y)
    png = io.BytesIO()
    image.save(png, "PNG", compress_level=2)
    return png.getvalue()


def _in_columns(
    trees: Sequence[Tree], widths: Sequence[int], height: float
) -> Iterator[tuple[int, int]]:
    """Each tree's top left corner."""
    x = y = MARGIN
    widest = 0
    for tree, width in zip(trees, widths, strict=True):
        if y > height:
            x, y, widest = x + widest + MARGIN, MARGIN, 0
        yield x, y
        y += tree.rows * ROW + ROW // 2
        widest = max(widest, width)


class _Lettering:
    def __init__(self) -> None:
        self._has_letter: dict[tuple[Font, str], bool] = {}
        self._widths: dict[str, int] = {}

    def width(self, text: str) -> int:
        if text not in self._widths:
            font, shown = self.fit(text)
            self._widths[text] = int(font.getlength(shown)) + 2 * PADDING
        return self._widths[text]

    def fit(self, text: str) -> tuple[Font, str]:
        """A font that has its letters, and as much of it as is shown."""
        if len(text) > LONGEST_LABEL:
            text = f"{text[: LONGEST_LABEL - 1]}…"
        font = next((font for font in self._fonts if self._can_draw(font, text)), None)
        return (font, text) if font else (self._fonts[0], NO_FONT)

    def _can_draw(self, font: Font, text: str) -> bool:
        """A letter that a font lacks comes out as the same box as one that does not exist."""
        for letter in {letter for letter in text if letter.isalpha() and not letter.isascii()}:
            if (font, letter) not in self._has_letter:
                drawn, missing = (bytes(font.getmask(each)) for each in (letter, "\U0010ffff"))
                self._has_letter[font, letter] = drawn != missing
            if not self._has_letter[font, letter]:
                return False
        return True

    @cached_property
    def _fonts(self) -> list[Font]:
        found: list[Font] = []
        for file in FONT_FILES:
            with suppress(OSError):
                found.append(ImageFont.truetype(file, TEXT_SIZE))
        return [*found, ImageFont.load_default(TEXT_SIZE)]


def _width(lettering: _Lettering, tree: Tree) -> int:
    beyond = (_arrows(lettering, tree) + _width(lettering, branch) for branch in tree.branches)
    return lettering.width(tree.name) + max(beyond, default=0)


def _arrows(lettering: _Lettering, tree: Tree) -> int:
    """How far it is from a name to those of its branches."""
    return 2 * FORK + max(lettering.width(branch.relation) for branch in tree.branches) + ARROW


class _Pen:
    def __init__(self, draw: ImageDraw.ImageDraw, lettering: _Lettering) -> None:
        self._draw = draw
        self._lettering = lettering

    def tree(self, tree: Tree, x: int, top: int) -> None:
        y, edge = top + tree.rows * ROW // 2, x + self._lettering.width(tree.name)
        for branch in tree.branches:
            row, tip = top + branch.rows * ROW // 2, edge + _arrows(self._lettering, tree)
            fork = edge + FORK
            self._draw.line([(edge, y), (fork, y), (fork, row), (tip - 9, row)], LINE, width=2)
            self._draw.polygon([(tip - 1, row), (tip - 10, row - 5), (tip - 10, row + 5)], FAINT)
            self._label(branch.relation, fork + FORK, row, FAINT, PAPER)
            self.tree(branch, tip, top)
            top += branch.rows * ROW
        self._label(tree.name, x, y, INK, SUBJECT if tree.is_subject else OBJECT, LINE)

    def _label(
        self, text: str, x: int, y: int, ink: str, fill: str, outline: str | None = None
    ) -> None:
        box = x, y - 13, x + self._lettering.width(text), y + 13
        self._draw.rounded_rectangle(box, 7, fill, outline)
        font, shown = self._lettering.fit(text)
        self._draw.text((x + PADDING, y), shown, ink, font, anchor="lm")
