"""The what-if table: a row for each event, and a column for each task."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import ceil, sqrt

from ..dag.states import SUCCESS, concern
from ..why.words import listing, plain
from .marks import Box, Font, Item, Part, Spot, Theme, text_width, wrap
from .shapes import Picture
from .style import BESIDE, SMALL, add_legend, add_note, labelled, look, paper, ring
from .tasks import NO_INSTANCE

TITLE, EVENT, RUN, HEARS = "What-if table", "What if", "DAG run", "Who is alerted"
STARTS = "Assets and next DAGs"
EDGE, GAP, LINE, ROW, CELL = 10, 14, 15, 26, 20
WIDEST_WORDS, WIDEST_LEVEL_NAMES = 210, 330  # pixels
WIDE_FROM, MOST_COLUMNS = 13, 60  # tasks
BOLD, WARNING = Font(align="left", bold=True), Font(Theme.WARNING, "left")
SLANTED, CHANGED = Font(align="left", angle=45), Font(Theme.ACCENT, "left")


@dataclass
class TableRow:
    """An event and how it ends. A task has several states if its items differ.

    before: how the event ended before a change, if that was different.
    timing: the tasks whose states timing decides.
    starts: the assets that it emits and the DAGs that it starts, if the DAG can do either.
    """

    event: str
    state: str
    states: Mapping[str, tuple[str, ...]]
    hears: str
    timing: Sequence[str] = ()
    before: str = ""
    starts: str = ""

    def in_words(self) -> str:
        """The states, without the tasks that succeed."""
        others = {name: states for name, states in self.states.items() if states != (SUCCESS,)}
        return "; ".join(by_state(others)) or "every task succeeds"


def by_state(tasks: Mapping[str, Sequence[str]]) -> list[str]:
    """A phrase for each state, such as "load and report skipped"."""
    groups: dict[str, list[str]] = {}
    for name, states in tasks.items():
        groups.setdefault(listing(states) or NO_INSTANCE, []).append(name)
    return [f"{listing(members)} {state}" for state, members in groups.items()]


class Columns:
    """Where each column starts. With many tasks, the run's state comes first, to stay in sight."""

    def __init__(self, tasks: Sequence[str], rows: Sequence[TableRow]) -> None:
        self.tasks = tasks if len(tasks) <= MOST_COLUMNS else []
        self.is_wide = len(tasks) >= WIDE_FROM
        level = [max(CELL, ceil(text_width(name, BESIDE))) + 8 for name in self.tasks]
        self.is_level = sum(level) <= WIDEST_LEVEL_NAMES
        self.widths = level if self.is_level else [CELL + 4] * len(self.tasks)
        self.event_width = _room(EVENT, [row.event for row in rows])
        self.run_width = _room(RUN, [labelled(row.state) for row in rows]) + 10
        starts = [row.starts for row in rows if row.starts]
        self.starts_width = _room(STARTS, starts) + GAP if starts else 0
        self.hears_width = _room(HEARS, [row.hears for row in rows])

        start = EDGE + self.event_width + GAP
        if self.is_wide:
            self.run = start
            first_task = start + self.run_width + GAP + self.starts_width + self.hears_width + GAP
        else:
            self.run = start + sum(self.widths) + GAP
            first_task = start
        self.starts = self.run + self.run_width + GAP
        self.hears = self.starts + self.starts_width
        self._place_tasks(first_task)

    def _place_tasks(self, x: float) -> None:
        """Their names also decide how wide the table is, and how tall its heading."""
        self.middles: dict[str, float] = {}
        right: float = 460
        tallest = LINE + 3 if self.is_wide else 0
        for name, width in zip(self.tasks, self.widths, strict=True):
            self.middles[name] = x + width / 2
            reach = 0 if self.is_level else _slant(name)
            right, tallest = max(right, self.middles[name] + reach), max(tallest, reach)
            x += width
        self.width = max(right, x, self.hears + self.hears_width) + EDGE
        self.top = ROW + tallest

    def guides(self, bottom: float) -> Part:
        """In a wide table, lines lead the eye from a cell to its task."""
        if not self.is_wide:
            return ()
        guide = Box(1, bottom - self.top, Theme.BORDER)
        return tuple(Item(guide, x - 0.5, self.top) for x in self.middles.values())

    def heading(self) -> list[Part]:
        y = self.top - 9
        titles = {EVENT: EDGE, RUN: self.run, HEARS: self.hears}
        if self.starts_width:
            titles[STARTS] = self.starts
        items = [paper(0, 0, self.width, self.top - 3)]
        items += [Item(BOLD, x, y, title) for title, x in titles.items()]
        if self.is_wide:
            items.append(Item(SMALL, EDGE, y - LINE - 3, "A task that is not marked succeeds."))
        font = Font() if self.is_level else SLANTED
        return [tuple(items), *((Item(font, x, y, name),) for name, x in self.middles.items())]


def _room(title: str, texts: Sequence[str]) -> int:
    widest = max(text_width(title, BOLD), *(text_width(text, BESIDE) for text in texts))
    return min(ceil(widest), WIDEST_WORDS)


def _slant(name: str) -> int:
    """How far a slanted name reaches, both up and to the right."""
    return ceil(text_width(name, SLANTED) / sqrt(2))


def _lines(lines: Sequence[str], font: Font, x: float, top: float) -> list[Item]:
    return [Item(font, x, top + 17 + LINE * n, line) for n, line in enumerate(lines)]


def _cell(states: Sequence[str], middle: float, top: float) -> list[Item]:
    """A mapped task looks like its worst item."""
    style = look(min(states, key=concern, default=NO_INSTANCE))
    box = Item(style.box(CELL, CELL, 4), middle - CELL / 2, top + 3)
    return [box, Item(Font(style.ink), middle, top + 17, style.symbol)]


def _remarks(row: TableRow, columns: Columns) -> list[tuple[Font, str]]:
    """What the cells cannot say."""
    remarks = [] if columns.tasks else [(SMALL, row.in_words())]
    for name in columns.tasks:
        if len(row.states[name]) > 1:
            remarks.append((SMALL, f"The items of {name} are {listing(row.states[name])}"))
    if row.timing:
        remarks.append((WARNING, f"Timing decides the state of {listing(row.timing)}"))
    if row.before:
        remarks.append((CHANGED, f"Changed. Before: {row.before}"))
    return remarks


def _add_row(picture: Picture, row: TableRow, columns: Columns, is_selected: bool) -> None:
    top, width = picture.height, picture.width
    event = wrap(row.event, BESIDE, WIDEST_WORDS)
    hears = wrap(row.hears, BESIDE, WIDEST_WORDS)
    items = _lines(event, BESIDE, EDGE, top) + _lines(hears, BESIDE, columns.hears, top)
    starts = wrap(row.starts, BESIDE, WIDEST_WORDS)
    items += _lines(starts, BESIDE, columns.starts, top)
    style, middle = look(row.state), columns.run + columns.run_width / 2
    items.append(Item(style.box(columns.run_width, CELL, 4), columns.run, top + 3))
    items.append(Item(Font(style.ink), middle, top + 17, labelled(row.state)))
    for name, middle in columns.middles.items():
        if row.states[name] != (SUCCESS,) or not columns.is_wide:
            items += _cell(row.states[name], middle, top)

    height, remarks = (
        ROW + LINE * (max(map(len, (event, hears, starts))) - 1),
        _remarks(row, columns),
    )
    for font, text in remarks:
        lines = wrap(f"↳ {text}", font, min(width, 760) - 2 * EDGE)
        items += _lines(lines, font, EDGE, top + height - 5)
        height += LINE * len(lines) + 2
    band = Item(Box(width - 6, height, Theme.TINT), 3, top)
    rule = Item(Box(width - 6, 1, Theme.BORDER), 3, top + height - 0.5)
    picture.backdrop += (band, rule) if row.before else (rule,)
    picture.add(*items, *([ring(6, top + 3, width - 12, height - 6, 3)] if is_selected else []))

    picture.lines.append(_spoken(row, remarks))
    name = row_name(len(picture.spots))
    picture.spots.append(Spot(name, 3, top, width - 6, height, picture.lines[-1]))
    picture.height += height


def _spoken(row: TableRow, remarks: list[tuple[Font, str]]) -> str:
    """The row for a screen reader. The small remarks would only repeat its states."""
    said = [row.in_words(), f"DAG run {row.state}"]
    if row.starts:
        said.append(f"assets and next DAGs: {row.starts}")
    if row.hears:
        said.append(f"{row.hears} is alerted")
    said += [text for font, text in remarks if font != SMALL]
    return f"If {row.event}: {'; '.join(said)}"


def _marked_states(rows: Sequence[TableRow], columns: Columns) -> list[str]:
    cells = (row.states[name] or [NO_INSTANCE] for row in rows for name in columns.tasks)
    used = dict.fromkeys(state for states in cells for state in states)
    if columns.is_wide:
        used.pop(SUCCESS, None)
    return list(used)


def row_name(index: int) -> str:
    """The name of a row's spot. No task can have such a name."""
    return f"(row) {index}"


def is_row(name: str) -> bool:
    return name.startswith("(row) ")


def draw_table(
    rows: Sequence[TableRow], notes: Sequence[str] = (), selected: int | None = None
) -> Picture:
    """Each row is a spot, and the `selected` one gets a ring."""
    columns = Columns(list(rows[0].states), rows)
    picture = Picture(columns.width, columns.top, TITLE, heading=columns.heading())
    for index, row in enumerate(rows):
        _add_row(picture, row, columns, index == selected)
    picture.backdrop += columns.guides(picture.height)
    picture.height += 6
    add_legend(picture, _marked_states(rows, columns))
    for note in notes:
        picture.lines.append(plain(note).removesuffix("."))
        for line in wrap(plain(note), SMALL, min(picture.width, 760) - 2 * EDGE):
            add_note(picture, line)
    return picture
