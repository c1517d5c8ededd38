"""Draws facts as a graph. Names and relations each take a cell of a grid, so none overlap."""

import io
import textwrap
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from memory.facts import Fact

MOST_FACTS = 200
CELL = np.array([156, 58])
TEXT_WIDTH = 128
TEXT_SIZE = 15
EDGE_LENGTH = 220
# Unconnected parts are laid out as if they were this many steps apart.
FARTHEST = 5
LAYOUT_ROUNDS = 60
WIDER_THAN_TALL = np.array([1.25, 0.85])

PAPER, INK, FAINT = "#ffffff", "#1f2430", "#566074"
LINE, SUBJECT, OBJECT = "#aab3c5", "#c9dcff", "#eef1f6"

# Usual on Linux, macOS and Windows. The first that has a name's letters draws it.
FONT_FILES = (
    *("DejaVuSans.ttf", "NotoSans-Regular.ttf", "Arial Unicode.ttf", "arial.ttf"),
    *("NotoSansCJK-Regular.ttc", "wqy-microhei.ttc", "msyh.ttc", "malgun.ttf"),
)
NO_FONT = "(see the list)"

Points = NDArray[np.float64]
Font = ImageFont.FreeTypeFont | ImageFont.ImageFont


def draw_graph(facts: Sequence[Fact]) -> bytes:
    """A PNG of the first `MOST_FACTS`. There must be at least one."""
    facts = facts[:MOST_FACTS]
    names = list(dict.fromkeys(name for fact in facts for name in (fact.subject, fact.object)))
    edges = np.array([(names.index(fact.subject), names.index(fact.object)) for fact in facts])
    centres, middles = _arrange(len(names), edges)

    width, height = np.vstack([centres, middles]).max(axis=0) + CELL * 0.75
    image = Image.new("RGB", (int(width), int(height)), PAPER)
    pen = _Pen(image)
    for (start, end), middle in zip(edges, middles, strict=True):
        pen.arrow(centres[start], middle, centres[end], pen.half_box(names[end]))
    for fact, middle in zip(facts, middles, strict=True):
        pen.label(fact.relation, middle, FAINT, PAPER)
    subjects = {fact.subject for fact in facts}
    for name, centre in zip(names, centres, strict=True):
        pen.label(name, centre, INK, SUBJECT if name in subjects else OBJECT, outline=LINE)

    png = io.BytesIO()
    image.save(png, "PNG", compress_level=2)
    return png.getvalue()


def _arrange(count: int, edges: NDArray[np.int_]) -> tuple[Points, Points]:
    """Where each name goes, and each relation."""
    degree = np.bincount(edges.ravel(), minlength=count)
    wanted = _spread(count, edges, degree) * WIDER_THAN_TALL
    grid = _Grid(wanted)
    centres = np.zeros_like(wanted)
    for node in np.argsort(-degree, kind="stable"):
        centres[node] = grid.claim(wanted[node])
    middles = []
    for ends in edges:
        # Towards the quieter end, where there is room.
        weights = degree[ends[::-1]] ** 0.25
        middles.append(grid.claim(weights @ centres[ends] / weights.sum()))
    corner = np.vstack([centres, middles]).min(axis=0) - CELL * 0.75
    return centres - corner, np.array(middles) - corner


def _spread(count: int, edges: NDArray[np.int_], degree: NDArray[np.int_]) -> Points:
    """Points about as far apart as their names are in the graph, by stress majorization."""
    lengths = np.maximum(np.sqrt(degree[edges].max(axis=1) / 8), 1)
    distance = np.full((count, count), np.inf)
    distance[edges[:, 0], edges[:, 1]] = distance[edges[:, 1], edges[:, 0]] = lengths
    for via in range(count):
        np.minimum(distance, distance[:, via, None] + distance[via], out=distance)
    distance = np.minimum(distance, min(FARTHEST * lengths.mean(), count**0.5 * 0.8))
    weight = distance**-2
    np.fill_diagonal(weight, 0)
    np.fill_diagonal(distance, 0)

    # Classical scaling gives an untangled start, and noise parts the points that it stacks.
    squared = distance**2
    centred = squared - squared.mean(axis=0) - squared.mean(axis=1)[:, None] + squared.mean()
    sizes, axes = np.linalg.eigh(-centred / 2)
    start = axes[:, [-1, -min(2, count)]] * np.sqrt(abs(sizes[-1]))
    points = (start + np.random.default_rng(0).normal(0, 0.1, (count, 2))) @ [1, 1j]
    total = weight.sum(axis=1) + 1e-9
    for _ in range(LAYOUT_ROUNDS):
        apart = points[:, None] - points
        pulled = (weight * (points + distance * apart / (abs(apart) + 1e-9))).sum(axis=1) / total
        points = (points + 3 * pulled) / 4
    return np.column_stack([points.real * EDGE_LENGTH, points.imag * EDGE_LENGTH])


class _Grid:
    def __init__(self, around: Points) -> None:
        # The margin alone has a cell for everything that may be drawn.
        margin = CELL * (int((3 * MOST_FACTS) ** 0.5) // 2 + 1)
        axes = map(np.arange, around.min(axis=0) - margin, around.max(axis=0) + margin, CELL)
        self._free = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2) @ [1, 1j]

    def claim(self, point: Points) -> Points:
        """The centre of the nearest free cell."""
        nearest = abs(self._free - complex(*point)).argmin()
        centre, self._free[nearest] = self._free[nearest], np.inf
        return np.array([centre.real, centre.imag])


class _Pen:
    def __init__(self, image: Image.Image) -> None:
        self._draw = ImageDraw.Draw(image)
        self._has_letter: dict[tuple[Font, str], bool] = {}
        self._fitted: dict[str, tuple[Font, list[str]]] = {}

    def arrow(self, start: Points, middle: Points, end: Points, end_box: Points) -> None:
        """A curve through `middle`, which stops at the edge of the box at its end."""
        along = np.linspace(0, 1, 60)[:, None]
        control = 2 * middle - (start + end) / 2
        curve = (1 - along) ** 2 * start + 2 * along * (1 - along) * control + along**2 * end
        curve = curve[(abs(curve - end) > end_box + 1).any(axis=1)]
        if len(curve) < 2:
            return
        self._draw.line(curve.ravel().tolist(), LINE, width=2)
        tip, step = complex(*curve[-1]), complex(*(curve[-1] - curve[-2]))
        corners = [tip - step / (abs(step) or 1) * wing for wing in (0, 11 + 5j, 11 - 5j)]
        self._draw.polygon([(corner.real, corner.imag) for corner in corners], FAINT)

    def half_box(self, text: str) -> Points:
        font, lines = self._fit(text)
        return np.array([max(map(font.getlength, lines)) / 2 + 7, len(lines) * 9 + 4])

    def label(
        self, text: str, centre: Points, ink: str, fill: str, outline: str | None = None
    ) -> None:
        half = self.half_box(text) - (0 if outline else 4)
        self._draw.rounded_rectangle([*(centre - half), *(centre + half)], 7, fill, outline)
        font, lines = self._fit(text)
        for row, line in enumerate(lines):
            place = centre[0], centre[1] + 18 * row - 9 * (len(lines) - 1)
            self._draw.text(place, line, ink, font, anchor="mm")

    def _fit(self, text: str) -> tuple[Font, list[str]]:
        """A font that has its letters, and at most two lines that fit a cell."""
        if text not in self._fitted:
            font = next((font for font in self._fonts if self._can_draw(font, text)), None)
            shown, font = (text, font) if font else (NO_FONT, self._fonts[0])
            letters = max(int(len(shown) * TEXT_WIDTH / max(font.getlength(shown), 1)), 2)
            lines = textwrap.wrap(shown, letters) or [""]
            if len(lines) > 2:
                lines = [shown[:letters], shown[letters : 2 * letters - 2] + "…"]
            self._fitted[text] = font, lines
        return self._fitted[text]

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
