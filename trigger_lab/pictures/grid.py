"""The grid: runs from left to right, tasks from top to bottom, as in Airflow's UI."""

from collections.abc import Collection, Sequence
from datetime import datetime
from functools import lru_cache
from itertools import chain, pairwise
from math import ceil
from typing import NamedTuple

from ..dag.states import NONE, UPSTREAM_FAILED
from ..engine.snapshot import Snapshot
from .marks import Font, Item, Part, Spot, Theme, text_width
from .shapes import Picture
from .style import HIDDEN, LABEL, SMALL, add_legend, add_note, labelled, look, paper, ring
from .tasks import NO_RUN, NOT_CREATED, first_rows, state_of, task_of

ROW, TOP, GAP, FIRST_ROW = 26, 24, 6, "DAG run"
MOST_RUNS, MOST_WORDY, NARROW = 25, 6, 22  # with more than MOST_WORDY runs, a cell is a symbol


class Columns(NamedTuple):
    """The runs that are drawn: the index of the first, the date of each, and their place."""

    first: int
    dates: tuple[str, ...]
    left: int
    width: int

    def x(self, place: int) -> int:
        return self.left + (self.width + GAP) * place


def draw_grid(
    view: Snapshot,
    hidden: Collection[str] = (),
    selected: str | None = None,
    title: str = FIRST_ROW,
) -> Picture:
    """The `selected` task gets a ring in the run that `view` shows."""
    selected = selected and task_of(selected)
    order, count = view.plan.order, len(view.trace.runs)
    tasks = first_rows(order, [name for name in order if name == selected])
    first = max(0, min(view.index - MOST_RUNS // 2, count - MOST_RUNS))
    runs = [Snapshot(view.trace, n, view.time) for n in range(first, min(first + MOST_RUNS, count))]
    hidden_tasks = {task_of(name) for name in hidden}
    states = [_states(run, tasks, hidden_tasks) for run in runs]
    picture, columns = _draw(view, first, (title, *tasks), states)
    if runs and selected in tasks:
        top = _top(tasks.index(selected) + 1)
        picture.add(ring(columns.x(view.index - first), top, columns.width, ROW - GAP, radius=4))
    if len(runs) < count or len(tasks) < len(order):
        part = f"{len(runs)} of {count} runs, {len(tasks)} of {len(order)} tasks"
        add_note(picture, part, aloud=True)
    if not runs:
        picture.lines.append(f"{title}: {NO_RUN}")
        picture.add(Item(SMALL, columns.left, TOP + 14, labelled(NO_RUN)))
        picture.spots.append(Spot("", columns.left - 4, TOP, 80, ROW - GAP, picture.lines[-1]))
    return picture


def _top(row: int) -> int:
    return TOP + ROW * row + (4 if row else 0)  # the run stands a little apart from its tasks


def _states(run: Snapshot, tasks: list[str], hidden: Collection[str]) -> list[str]:
    """One column: the state of the DAG run, and then of each task."""
    own = NOT_CREATED if run.state is NONE else run.state
    of_tasks = [HIDDEN if name in hidden else state_of(run, name) for name in tasks]
    return [HIDDEN if hidden else own, *of_tasks]


def _draw(
    view: Snapshot, first: int, titles: tuple[str, ...], states: list[list[str]]
) -> tuple[Picture, Columns]:
    runs = view.trace.runs[first : first + len(states)]
    dates, used = tuple(run.ds for run in runs), dict.fromkeys(chain(*states))
    is_wordy = len(runs) <= MOST_WORDY
    widths = [text_width(labelled(state), SMALL) + 8 for state in [UPSTREAM_FAILED, *used]]
    widths += [text_width(date, Font(bold=True)) for date in dates]
    left, names = _names(titles)
    columns = Columns(first, dates, left, ceil(max(widths)) if is_wordy else NARROW)
    width, height = max(columns.x(len(runs)), 420), _top(len(titles)) + 2
    picture = Picture(width, height, "Grid of runs by tasks", names=names)

    heading = [paper(0, 0, width, TOP - 4)]
    for place, text in enumerate(dates if is_wordy else _short([r.date for r in runs])):
        font = Font(Theme.INK, bold=True) if first + place == view.index else Font(Theme.FAINT)
        heading.append(Item(font, columns.x(place) + columns.width / 2, 15, text))
    picture.heading = [tuple(heading)]
    # A change of outcome changes a few rows in every run, so a row is one part.
    for row, across in enumerate(zip(*states, strict=True)):
        items, spots = _row(row, titles[row], across, columns)
        picture.parts.append(items)
        picture.spots += spots
    for date, down in zip(dates, states, strict=True):
        picture.lines.append(f"{date}: {', '.join(map(' '.join, zip(titles, down, strict=True)))}")
    if not is_wordy:
        add_legend(picture, used)
        add_note(picture, f"Runs from {dates[0]} to {dates[-1]}")
    return picture, columns


def _short(dates: Sequence[datetime]) -> list[str]:
    """The month, the day, the hour or the minute: the first that tells each run from the next."""
    units = (u for u in "mdH" if all(f"{a:%{u}}" != f"{b:%{u}}" for a, b in pairwise(dates)))
    unit = next(units, "M")
    return [f"{date:%{unit}}" for date in dates]


@lru_cache(maxsize=32)
def _names(titles: tuple[str, ...]) -> tuple[int, Part]:
    """Where the first run's column starts, and the names of the rows."""
    fonts = [LABEL._replace(bold=row == 0) for row in range(len(titles))]
    left = 16 + ceil(max(map(text_width, titles, fonts)))
    names = (Item(fonts[row], left - 10, _top(row) + 14, title) for row, title in enumerate(titles))
    return left, (paper(0, TOP - 4, left - 5, _top(len(titles)) - TOP + 4), *names)


@lru_cache(maxsize=1024)
def _row(row: int, title: str, states: tuple[str, ...], at: Columns) -> tuple[Part, list[Spot]]:
    items, spots, top = [], [], _top(row)
    for place, state in enumerate(states):
        style, x = look(state), at.x(place)
        text = style.symbol or state if at.width == NARROW else labelled(state)
        items.append(Item(style.box(at.width, ROW - GAP, 4), x, top))
        items.append(Item(Font(style.ink), x + at.width / 2, top + 14, text))
        label, name = f"{title}, {at.dates[place]}: {state}", title if row else ""
        spots.append(Spot(name, x, top, at.width, ROW - GAP, label, at.first + place))
    return tuple(items), spots
