"""A picture: its shapes, what can be clicked, and the same in words."""

from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass, field
from html import escape

from matplotlib.axes import Axes

from .figures import draw_on
from .marks import Item, Part, Spot
from .svg import button, elements_of, root_style


@dataclass
class Picture:
    """`lines` says what the picture shows, for those who cannot see it."""

    width: float
    height: float
    title: str
    joint: str = ". "  # between the lines, in `alt`
    backdrop: Part = ()  # below all parts, and seldom changed
    heading: Sequence[Part] = ()  # parts that stay in sight while a panel scrolls
    names: Part = ()  # the same, for the names of the rows
    lines: list[str] = field(default_factory=list)
    parts: list[Part] = field(default_factory=list)
    spots: list[Spot] = field(default_factory=list)

    def add(self, *items: Item) -> None:
        """Add a part, such as a card or a row. Its words become one element of the SVG.

        Words lie above all outlines, and outlines in the order that their looks first came.
        """
        self.parts.append(items)

    def add_below(self, other: "Picture", left: float = 0) -> None:
        """Grow by another picture."""
        top = self.height
        backdrop, *parts = (
            tuple(item._replace(x=item.x + left, y=item.y + top) for item in part)
            for part in [other.backdrop, *other.heading, other.names, *other.parts]
        )
        self.backdrop += backdrop
        self.parts += parts
        self.spots += [spot._replace(x=spot.x + left, y=spot.y + top) for spot in other.spots]
        self.lines += other.lines
        self.width, self.height = max(self.width, left + other.width), top + other.height

    @property
    def items(self) -> list[Item]:
        return [
            item
            for part in [self.backdrop, *self.heading, self.names, *self.parts]
            for item in part
        ]

    @property
    def alt(self) -> str:
        return f"{self.title}. {self.joint.join(self.lines)}." if self.lines else f"{self.title}."

    def elements(self, live: bool = False) -> list[str]:
        """The SVG's children. A change of states leaves each at its index."""
        drawn = elements_of([self.backdrop], live) + elements_of(self.parts, live)
        drawn += [button(spot) for spot in self.spots if live]
        if self.names:
            drawn.append(f'<g class="tl-names">{"".join(elements_of([self.names], live))}</g>')
        if self.heading:
            drawn.append(f'<g class="tl-heading">{"".join(elements_of(self.heading, live))}</g>')
        return drawn

    def root(self, style: str = "", live: bool = False) -> str:
        """The SVG's opening tag."""
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" role="{"group" if live else "img"}" '
            f'aria-label="{escape(self.alt)}" '
            f'viewBox="0 0 {self.width:g} {self.height:g}" width="{self.width:g}" '
            f'style="{root_style(live)};{style}">'
        )

    def svg(self, style: str = "", live: bool = False) -> str:
        """SVG with no ids and no style sheet. If `live`, it has spots and follows the theme."""
        return f"{self.root(style, live)}{''.join(self.elements(live))}</svg>"

    def img(self) -> str:
        """The picture as an <img>, which notebook viewers let through where they drop SVG."""
        data = b64encode(self.svg().encode()).decode()
        return f'<img alt="{escape(self.alt)}" src="data:image/svg+xml;base64,{data}">'

    def scrolling_img(self) -> str:
        """The same at its full size, where a notebook would shrink it to the cell's width."""
        inner = f'<div style="width:{self.width:g}px">{self.img()}</div>'
        return f'<div tabindex="0" style="overflow-x:auto">{inner}</div>'

    def draw(self, ax: Axes) -> None:
        draw_on(ax, self.width, self.height, self.items)
