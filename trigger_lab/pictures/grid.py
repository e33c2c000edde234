"""The grid: runs from left to right, tasks from top to bottom, as in Airflow's UI."""

from collections.abc import Collection, Sequence
from datetime import datetime
from itertools import pairwise
from math import ceil

from ..dag.states import NONE, UPSTREAM_FAILED
from ..engine.snapshot import Snapshot
from .marks import Font, Item, Spot, Theme, text_width
from .shapes import Picture
from .style import HIDDEN, LABEL, SMALL, add_legend, add_note, labelled, look, ring
from .tasks import NOT_CREATED, first_rows, state_of, task_of

ROW, TOP, GAP, FIRST_ROW = 26, 24, 6, "DAG run"
MOST_RUNS, MOST_WORDY, NARROW = 25, 6, 22  # with more than MOST_WORDY runs, a cell is a symbol


def _top(row: int) -> int:
    return TOP + ROW * row + (4 if row else 0)  # the run stands a little apart from its tasks


def _states(run: Snapshot, tasks: list[str], hidden: Collection[str]) -> dict[str, str]:
    """One column: the state of the DAG run, under the name "", and then of each task."""
    states: dict[str, str] = {"": NOT_CREATED if run.state is NONE else run.state}
    if hidden:
        states[""] = HIDDEN
    for name in tasks:
        states[name] = HIDDEN if name in hidden else state_of(run, name)
    return states


def _short(dates: Sequence[datetime], index: int) -> str:
    """The month, the day, the hour or the minute: the first that tells each run from the next."""
    pairs = list(pairwise(dates[:MOST_RUNS]))
    units = (unit for unit in "mdH" if all(f"{a:%{unit}}" != f"{b:%{unit}}" for a, b in pairs))
    return f"{dates[index]:%{next(units, 'M')}}"


def draw_grid(view: Snapshot, hidden: Collection[str] = (), selected: str | None = None) -> Picture:
    """The `selected` task gets a ring in the run that `view` shows."""
    selected = selected and task_of(selected)
    order, count = view.plan.order, len(view.plan.dates)
    tasks = first_rows(order, [name for name in order if name == selected])
    first = max(0, min(view.index - MOST_RUNS // 2, count - MOST_RUNS))
    hidden_tasks = {task_of(name) for name in hidden}
    columns = {
        index: _states(Snapshot(view.trace, index, view.time), tasks, hidden_tasks)
        for index in range(first, min(first + MOST_RUNS, count))
    }
    picture = Grid(view, tasks, columns).draw(selected)
    if len(columns) < count or len(tasks) < len(order):
        part = f"{len(columns)} of {count} runs, {len(tasks)} of {len(order)} tasks"
        add_note(picture, part, aloud=True)
    return picture


class Grid:
    """`columns` has the states of each run that is drawn, under the run's index."""

    def __init__(
        self, view: Snapshot, tasks: list[str], columns: dict[int, dict[str, str]]
    ) -> None:
        self.view, self.rows, self.columns = view, [FIRST_ROW, *tasks], columns
        self.used = dict.fromkeys(state for each in columns.values() for state in each.values())
        self.is_wordy = len(columns) <= MOST_WORDY
        widest = max(text_width(labelled(state), SMALL) for state in [UPSTREAM_FAILED, *self.used])
        self.cell = ceil(widest) + 8 if self.is_wordy else NARROW
        longest = max(text_width(name, Font(bold=name == FIRST_ROW)) for name in self.rows)
        self.left = 16 + ceil(longest)
        width = max(self.left + (self.cell + GAP) * len(columns), 420)
        self.picture = Picture(width, _top(len(self.rows)) + 2, "Grid of runs by tasks")

    def draw(self, selected: str | None) -> Picture:
        picture = self.picture
        for row, name in enumerate(self.rows):
            picture.add(Item(LABEL._replace(bold=row == 0), self.left - 10, _top(row) + 14, name))
        for place, index in enumerate(self.columns):
            ringed = selected if index == self.view.index else None
            self._add_run(index, self.left + (self.cell + GAP) * place, ringed)
        if not self.is_wordy:
            add_legend(picture, self.used)
            first, last = self._date(min(self.columns)), self._date(max(self.columns))
            add_note(picture, f"Runs from {first} to {last}")
        return picture

    def _date(self, index: int) -> str:
        return self.view.plan.calendar.label(self.view.plan.dates[index])

    def _add_run(self, index: int, x: float, ringed: str | None) -> None:
        date, middle = self._date(index), x + self.cell / 2
        font = Font(Theme.INK, bold=True) if index == self.view.index else Font(Theme.FAINT)
        heading = date if self.is_wordy else _short(self.view.plan.dates, index)
        items, words = [Item(font, middle, 15, heading)], []
        for row, (name, state) in enumerate(self.columns[index].items()):
            style, top, title = look(state), _top(row), self.rows[row]
            place = x, top, self.cell, ROW - GAP
            text = labelled(state) if self.is_wordy else style.symbol or state
            items.append(Item(style.box(self.cell, ROW - GAP, 4), x, top))
            items.append(Item(Font(style.ink), middle, top + 14, text))
            if name == ringed:
                items.append(ring(*place, radius=4))
            self.picture.spots.append(Spot(name, *place, f"{title}, {date}: {state}", index))
            words.append(f"{title} {state}")
        self.picture.add(*items)
        self.picture.lines.append(f"{date}: {', '.join(words)}")
