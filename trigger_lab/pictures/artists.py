"""Shapes as matplotlib artists, on an ordinary Axes."""

from collections.abc import Iterable, Iterator
from typing import Any

from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.transforms import Affine2D

from .marks import DASHES, FONT, FONT_SIZE, LOCK, ON_WHITE, PAPER, Box, Font, Item

OTHER_SCRIPTS = ("Noto Sans CJK JP", "Hiragino Sans", "Yu Gothic", "Microsoft YaHei")


def draw_on(ax: Axes, width: float, height: float, items: Iterable[Item]) -> None:
    """Draw on white paper, scaling text and strokes to the room that the Axes has."""
    with LOCK:
        ax.set(xlim=(0, width), ylim=(height, 0), aspect="equal")
        ax.set_axis_off()
        ax.apply_aspect()
        scale = ax.bbox.width * 72 / ax.figure.dpi / width
        installed = set(font_manager.get_font_names())
        family = [FONT, *(name for name in OTHER_SCRIPTS if name in installed)]
        # Every style is spelt out, so that the learner's own matplotlib settings change nothing.
        everything = [Item(Box(width, height, PAPER)), *items]
        for artist in [*_patches(everything, scale), *_texts(everything, scale, family)]:
            artist.set(transform=ax.transData, path_effects=[], sketch_params=None)
            ax.add_artist(artist)


def _patches(items: list[Item], scale: float) -> Iterator[PathPatch]:
    """One patch for each pen, however many outlines it draws."""
    by_pen: dict[tuple[str, str, float, bool], list[Path]] = {}
    for shape, x, y, _ in items:
        if not isinstance(shape, Font):
            path = shape.path().transformed(Affine2D().translate(x, y))
            by_pen.setdefault((shape.fill, shape.edge, shape.stroke, shape.dashed), []).append(path)
    for (fill, edge, stroke, dashed), paths in by_pen.items():
        yield PathPatch(
            Path.make_compound_path(*paths),
            facecolor=ON_WHITE.get(fill, fill),
            edgecolor=ON_WHITE.get(edge, edge),
            linewidth=stroke * scale,
            linestyle=(0, DASHES) if dashed else "solid",
        )


def _texts(items: list[Item], scale: float, family: list[str]) -> Iterator[Text]:
    plain: dict[str, Any] = {"usetex": False, "parse_math": False, "rotation_mode": "anchor"}
    for shape, x, y, text in items:
        if isinstance(shape, Font) and text:
            weight = "bold" if shape.bold else "normal"
            color = ON_WHITE.get(shape.color, shape.color)
            font = FontProperties(
                family=family, style="normal", weight=weight, size=FONT_SIZE * scale
            )
            place: dict[str, Any] = {"ha": shape.align, "rotation": shape.angle}
            yield Text(x, y, text, color=color, fontproperties=font, **place, **plain)
