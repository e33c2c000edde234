"""The timeline's axis."""

from collections.abc import Iterable, Iterator
from itertools import accumulate, pairwise
from statistics import median_low

from ..why.words import clock
from .marks import Font, Item, Line, Part, Theme, text_width

TICK, NOW = Font(Theme.FAINT), Font(bold=True)
SHRUNK = "⋯"  # the label of a gap that is drawn shorter than it is


class Axis:
    """Where each moment lies. A week's wait would squeeze out all else, so long gaps shrink."""

    def __init__(self, moments: Iterable[float], until: float, left: int, span: int) -> None:
        times = sorted({*moments} or {0})
        self.now = min(until, times[-1])
        self.is_over = self.now == times[-1]
        times = sorted({*times, self.now})
        self.gaps = [b - a for a, b in pairwise(times)]
        self.longest = 12 * median_low(self.gaps or [1])
        self.scale = span / (sum(min(gap, self.longest) for gap in self.gaps) or 1)
        steps = (min(gap, self.longest) * self.scale for gap in self.gaps)
        self.x = dict(zip(times, map(round, accumulate(steps, initial=left)), strict=True))

    def draw(self, top: float, bottom: float) -> tuple[Part, Part]:
        """Lines and labels: for the present, and for each other moment that has room."""
        upright = ((0, top), (0, bottom))
        lines = {NOW: Line(upright, stroke=1.2, dashed=True), TICK: Line(upright, stroke=0.4)}
        marks, labels = [], []
        taken: list[tuple[float, float]] = []  # the middle of each label, and half of its width
        for x, font, text in self._labels():
            half = text_width(text, font) / 2 + (1 if text == SHRUNK else 4)
            if x >= half and all(abs(x - other) > half + room for other, room in taken):
                taken.append((x, half))
                labels.append(Item(font, x, top - 6, text))
                if text != SHRUNK:
                    marks.append(Item(lines[font], x))
        return tuple(marks), tuple(labels)

    def _labels(self) -> Iterator[tuple[int, Font, str]]:
        """Every label that the axis could have, the most important first."""
        if not self.is_over:
            yield self.x[self.now], NOW, f"now {clock(self.now)}"
        for time, x in self.x.items():
            yield x, TICK, clock(time)
        for x, gap in zip(self.x.values(), self.gaps, strict=False):
            if gap > self.longest:
                yield x + round(self.longest * self.scale / 2), TICK, SHRUNK
