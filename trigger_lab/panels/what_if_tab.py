"""A lab's "What if" tab. The table is worked out in a thread, so that its tab can be left."""

import threading
from concurrent.futures import CancelledError
from dataclasses import replace

from ..dag.errors import LabError
from ..dag.states import NONE
from ..engine.scenario import Scenario
from ..pictures.shapes import Picture
from ..pictures.table import TableRow, by_state, draw_table, row_name
from ..pictures.tasks import NO_RUN
from ..progress_bar import AFTER, EVERY
from ..run import Run
from ..what_if import Difference, Row, WhatIf
from ..why.words import listing, plain
from .parts import render

MOST_TASKS = 1000  # time and memory grow with the square of their number
TOO_LARGE = (
    f"This tab takes up to {MOST_TASKS:,} tasks. Use the dropdowns to try one event at a time."
)


class WhatIfTab:
    """The table of a scenario, with the rows marked that end differently in an earlier one.

    before: that earlier scenario, or its table.
    """

    def __init__(self, scenario: Scenario, before: Scenario | WhatIf | None = None) -> None:
        self.scenario, self.before = scenario, before
        self.table: WhatIf | None = None
        self.rows: list[TableRow] = []
        self.error: Exception | None = None
        self.doing, self.done, self.total = "", 0, 1
        self.ringed = ""  # the name of that row's spot
        self.is_wanted = True
        worker = threading.Thread(target=self._work, daemon=True)
        worker.start()
        worker.join(AFTER)

    def _work(self) -> None:
        try:
            self._simulate()
        except Exception as error:  # the panel shows it
            self.error = error

    def _simulate(self) -> None:
        if len(self.scenario.dag.task_dict) > MOST_TASKS:
            raise LabError(TOO_LARGE)
        if isinstance(self.before, Scenario):
            self.doing = "Simulating each event before the change"
            self.before = WhatIf(self.before, self._progress)
        self.doing = "Simulating each event"
        table = WhatIf(self.scenario, self._progress)
        self._add_rows(table, self.before)
        self.table = table

    def _add_rows(self, table: WhatIf, before: WhatIf | None) -> None:
        """Each row as it is drawn, with how it ended before if that was different."""
        changed = table.changed_rows(before) if before else []
        differences = table.differences(before) if before else []
        events = {row.words for row in table.every_row}  # a row can stand for several
        self.doing = "Looking for states that timing decides"
        for row in table:
            self._progress(len(self.rows), len(table))
            alike = [each for each in differences if _alike(each.after, row)]
            own = [each for each in alike if row in changed or each.after.words in events]
            self.rows.append(replace(row.drawn(), before=_before(own[0]) if own else ""))

    def _progress(self, done: int, total: int) -> None:
        if not self.is_wanted:
            raise CancelledError
        self.done, self.total = done, total

    @property
    def first(self) -> Scenario | WhatIf | None:
        """What a later table is compared with, as far as it is worked out."""
        return self.before or self.table

    @property
    def advice(self) -> str:
        """Changed rows can be out of sight, so they are counted."""
        if self.table is None:
            return ""
        count = sum(bool(row.before) for row in self.rows)
        changed = f"{count} of {len(self.rows)} rows changed. " if self.before else ""
        return f"{changed}Click a row to see its run."

    def row_at(self, spot: str) -> Row | None:
        """The row that a click on this spot means."""
        return {row_name(n): row for n, row in enumerate(self.table or ())}.get(spot)

    def picture(self, run: Run) -> Picture | str:
        """The table, with a ring on the row that ends as this run does.

        Until it is ready: a progress bar that asks for the next page.
        """
        if self.table is None:
            pause = round(EVERY * 1000)
            return render(
                "progress", doing=self.doing, done=self.done, total=self.total, pause=pause
            )
        ending = self.table.row_for(run.plan.scenario.outcomes, "")
        alike = (n for n, row in enumerate(self.table) if _alike(row, ending))
        selected = next(alike, None)
        self.ringed = "" if selected is None else row_name(selected)
        return draw_table(self.rows, self.table.notes, selected)


def _alike(one: Row, other: Row) -> bool:
    return (one.states, one.effects) == (other.states, other.effects)


def _before(difference: Difference) -> str:
    """What has changed, as it was."""
    old, new = difference.before, difference.after
    if old.state is NONE:
        return NO_RUN
    told = by_state({name: old.states[name] for name in difference.tasks})
    if old.state != new.state:
        told.append(f"DAG run {old.state}")
    if {*old.heard_by} != {*new.heard_by}:
        told.append(f"{listing(old.heard_by, 3) or 'nobody'} heard of it")
    if old.starts != new.starts:
        told.append(f"assets and next DAGs: {old.starts or 'nothing'}")
    return plain("; ".join(told))
