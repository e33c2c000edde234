"""What is known about the file that is being read: its Airflow version, and our doubts."""

from typing import Any

from ...dag.errors import LabError
from ...dag.groups import where
from ..reader.places import here

# What Airflow 3 no longer takes, and what to write instead.
GONE = {
    "schedule_interval": "Write `schedule`.",
    "timetable": "Write `schedule`.",
    "concurrency": "Write `max_active_tasks`.",
    "task_concurrency": "Write `max_active_tis_per_dag`.",
    "fail_stop": "Write `fail_fast`.",
    "provide_context": "Remove provide_context=True: Airflow passes the context by itself.",
    "none_failed_or_skipped": "Write `none_failed_min_one_success`.",
    "dummy": "Write `always`.",
    **dict.fromkeys(("default_view", "orientation", "full_filepath"), "Leave it out."),
}
NEW = {"fail_fast", "deadline", "retry_policy", "allowed_run_types", "all_done_min_one_success"}


class Reading:
    """`chosen` is the version that the user asked for, if any."""

    def __init__(self) -> None:
        self.begin(None)

    def begin(self, chosen: str | None) -> None:
        self.chosen = chosen
        self.needs_3 = self.needs_2 = self.looks_like_3 = self.may_make_dags = False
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
    def is_3(self) -> bool:
        """Whether the file is built as Airflow 3 would build it."""
        if self.chosen:
            return self.chosen.startswith("3")
        return self.needs_3 or (self.looks_like_3 and not self.needs_2)

    def imports(self, module: str) -> None:
        self.needs_3 |= module.startswith("airflow.sdk")
        self.looks_like_3 |= module.startswith("airflow.providers.standard")

    def uses(self, word: str, owner: str) -> None:
        """Note a name that only one major version has, or refuse it as Airflow 3 does."""
        self.needs_3 |= word in NEW
        self.needs_2 |= word in GONE
        if word in GONE and self.is_3:
            raise LabError(f"Airflow 3 does not take `{word}` for {owner}. {GONE[word]}")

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
