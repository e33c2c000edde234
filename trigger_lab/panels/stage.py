"""A page as the browser gets it, with the picture and the explanation sharing one area."""

from typing import Any

from ..pictures.shapes import Picture
from . import parts
from .model import Page

WIDTHS = (700, 760, 820, 900, 1100, 1400)  # of a panel: panel.css has a rule for each
USUAL_WIDTH, WHY_WIDTH, WHY_HEIGHT = 820, 236, 160
LARGEST, TALL = 1.3, 280  # a picture asks for room to grow by this factor, up to this height
BORDER = 14  # the room for the border and a scroll bar
TEXT_SIZE = 480, 280  # the room for code or text that stands in a picture's place


class Stage:
    """It only ever grows, so that nothing jumps between redraws."""

    def __init__(self) -> None:
        self.width = self.height = 0.0
        self.stacked = 0.0  # the least height with the text below the picture
        self.count = 0
        self.widest: dict[str, float] = {}  # of each kind of picture

    def render(self, page: Page) -> dict[str, Any]:
        """The page's HTML, and apart from it the children of its SVG, which change one by one."""
        picture = page.main if isinstance(page.main, Picture) and not page.error else None
        html = parts.render("page", page=page, stage=self._stage(page))
        self.count += 1  # the browser waits for an answer, even if that is the same page
        shapes = picture.elements(live=True) if picture else []
        return {"html": html, "shapes": shapes, "count": self.count}

    def _stage(self, page: Page) -> str:
        main, why = (parts.alert(page.error), "") if page.error else (page.main, page.why)
        look, drawn = "tl-plain", None
        if isinstance(main, Picture):
            look = self._make_room(main.title, main.width, main.height, page)
            drawn = main
            main = main.root(f"--w:{main.width:g}px;--h:{main.height:g}px", live=True) + "</svg>"
        elif page.error and self.height:
            look = "tl-alone"
        elif why or self.height:
            look = self._make_room("", *TEXT_SIZE, page)
        size = f"--width:{self.width + BORDER:.0f}px;--height:{self.height:.0f}px"
        size += f";--stacked:{self.stacked:.0f}px"
        return parts.render(
            "stage", look=look, size=size, main=main, why=why, drawn=drawn, focus=page.focus
        )

    def _make_room(self, title: str, width: float, height: float, page: Page) -> str:
        """Grow to hold the picture with this title, or text if it has none.

        Returns the class that says from which width of the panel the explanation goes beside it.
        """
        self.width = self.widest[title] = max(width, self.widest.get(title, 0))
        needs = self.width + WHY_WIDTH
        is_beside = bool(page.why) and needs <= USUAL_WIDTH
        if page.why:
            self.stacked = max(self.stacked, height + WHY_HEIGHT + BORDER)
        if title:
            height = self._enlarged(height, is_beside)
        if is_beside:
            height = max(height, page.why_height)
        elif page.why:
            height += WHY_HEIGHT
        self.height = max(self.height, height + BORDER)
        if not page.why:
            return "tl-alone"
        return next((f"tl-from-{each}" for each in WIDTHS if each >= needs), "")

    def _enlarged(self, height: float, is_beside: bool) -> float:
        """A small picture grows, as far as the width of a usual panel allows."""
        room = USUAL_WIDTH * (0.55 if is_beside else 1)
        return height * max(1, min(LARGEST, room / self.width, TALL / height))
