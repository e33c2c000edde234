"""A picture's artists on an ordinary Axes."""

from collections.abc import Iterator

from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.transforms import Affine2D

from .marks import FONT, LOCK, Box, Font, Item, Pen, Theme

OTHER_SCRIPTS = ("Noto Sans CJK JP", "Hiragino Sans", "Yu Gothic", "Microsoft YaHei")


def draw_on(ax: Axes, width: float, height: float, items: list[Item]) -> None:
    """Draw on white paper, scaling text and strokes to the room that the Axes has."""
    with LOCK:
        ax.set(xlim=(0, width), ylim=(height, 0), aspect="equal")
        ax.set_axis_off()
        ax.apply_aspect()
        scale = ax.bbox.width * 72 / ax.figure.dpi / width
        paper = Item(Box(width, height, Theme.PAPER))
        for artist in [*_patches([paper, *items], scale), *_texts(items, scale)]:
            artist.set_transform(ax.transData)
            ax.add_artist(artist)


def _patches(items: list[Item], scale: float) -> Iterator[PathPatch]:
    """One patch for each pen, however many outlines it draws."""
    by_pen: dict[Pen, list[Path]] = {}
    for shape, x, y, _ in items:
        if not isinstance(shape, Font):
            path = shape.path().transformed(Affine2D().translate(x, y))
            by_pen.setdefault(shape.pen, []).append(path)
    for pen, paths in by_pen.items():
        yield pen.artist(Path.make_compound_path(*paths), scale)


def _texts(items: list[Item], scale: float) -> Iterator[Text]:
    installed = set(font_manager.get_font_names())
    family = [FONT, *(name for name in OTHER_SCRIPTS if name in installed)]
    for shape, x, y, text in items:
        if isinstance(shape, Font) and text:
            artist = shape.artist(text, scale)
            artist.set_position((x, y))
            artist.set_fontfamily(family)
            yield artist
