"""What is known about the file that is being read: its Airflow version, and our doubts."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from ...dag.groups import where
from ..reader.mistakes import Mistake, is_in_conditional_import
from ..reader.places import here
from ..reader.report import Line
from .tables import AIRFLOW_2, NEWEST, Version, nearest_table, version

FOR_AIRFLOW_3 = (
    "The imports of this file are those of Airflow 2. If it is for Airflow 3, import from "
    f"`airflow.sdk`, or choose Airflow {NEWEST} (`--airflow` in a command, `airflow=` in Python)."
)


class Reading:
    """`chosen` is the version that the user or an exercise named, if any."""

    def __init__(self) -> None:
        self.chosen: str | None = None
        self.is_cell = self.may_make_dags = False
        self.is_newer = False  # whether an import has made it a file for the newest Airflow
        self.needs_newer = False  # and whether no older Airflow can have that import
        self.newer_names: list[str] = []  # those that it imports as only the newest Airflow can
        self.upgrade_mistakes: list[Mistake] = []  # what the newest Airflow would refuse
        # Each cron, with its error if it is wrong. croniter loads slowly, so `load` asks it.
        self.crons: dict[str, Mistake] = {}
        self.caveats: dict[tuple[str, str], str] = {}  # of the whole file
        self.missing: dict[str, None] = {}  # each thing that we lack, with the way to supply it
        self.texts: dict[str, Any] = {}  # the unknown values with no default, by their made-up text
        self.printed: list[Any] = []  # each unknown value that was made into text, in order
        self.doubted: list[Any] = []  # each doubt, in order: where it is kept, and its key if new
        self.dags: list[Any] = []
        self.scopes: dict[str, list[list[Any]]] = {}  # for scopes.py
        self.work: dict[tuple[Any, ...], list[Any]] = {}
        self.in_scope = False
        self.tests: dict[str, int] = {}  # how often each line has tested an unknown value

    @property
    def named(self) -> Version:
        return nearest_table(self.chosen or AIRFLOW_2)

    @property
    def version(self) -> Version:
        """The Airflow that reads the file."""
        return version(NEWEST) if self.is_newer else self.named

    @property
    def is_3(self) -> bool:
        return self.version.name != AIRFLOW_2

    def meets_newer_import(self, needs_it: bool) -> None:
        """With no version named, the imports decide.

        They do so in a cell too: lessons import from airflow.sdk, whatever a learner's version.
        """
        if self.is_cell or not self.chosen:
            self.needs_newer |= needs_it
            self.is_newer = self.needs_newer or not self.upgrade_mistakes
            if self.needs_newer and self.upgrade_mistakes:
                raise self.upgrade_mistakes[0]

    def check(self, mistake_in: Callable[[Version], Mistake | None]) -> None:
        """Refuse what this file's Airflow refuses, and note what the newest one would."""
        mistake, newest = mistake_in(self.version), version(NEWEST)
        if mistake and self.is_newer and not (self.needs_newer or mistake_in(self.named)):
            mistake, self.is_newer = None, False  # Airflow 2 with the standard provider
        if mistake and not (self.chosen or self.is_3 or mistake_in(newest)):
            mistake.args = (f"{mistake} {FOR_AIRFLOW_3}",)
        if mistake:
            raise mistake
        later = None if self.version is newest else mistake_in(newest)
        if later and not is_in_conditional_import(later):
            self.upgrade_mistakes.append(later)

    @contextmanager
    def using(self, written_at: list[Line]) -> Iterator[None]:
        """Use arguments that were written on these earlier lines, such as those of a decorator."""
        count, crons = len(self.upgrade_mistakes), len(self.crons)
        try:
            yield
        except Mistake as mistake:
            mistake.written_at = written_at + mistake.written_at
            raise
        for later in self.upgrade_mistakes[count:] + list(self.crons.values())[crons:]:
            later.written_at = written_at + later.written_at

    def doubt(self, text: str, dag: Any = None, about: str = "") -> None:
        """Say that the graph may be wrong from this line on: in the open DAG, or else in any."""
        dag, line = dag or where()[0], here()
        caveats, key = dag.caveats if dag else self.caveats, (line, about or text)
        self.doubted.append((caveats, None if key in caveats else key))
        caveats.setdefault(key, f"{line}: {text}")

    def take_back(self, count: int) -> bool:
        """Drop the doubts after the first `count`. Says if there were any."""
        self.doubted, dropped = self.doubted[:count], self.doubted[count:]
        for caveats, key in dropped:
            caveats.pop(key, None)
        return bool(dropped)


FILE = Reading()
