"""A DAG: its arguments, its tasks and edges, and what Airflow refuses on import."""

from __future__ import annotations

import warnings
from collections.abc import Collection, Iterable
from datetime import UTC, datetime, tzinfo
from typing import Any, NamedTuple

import networkx as nx

from .arguments import (
    INERT,
    NOT_MODELLED,
    OLD_NAMES,
    Arguments,
    argument,
    flag,
    key,
    moment,
    plain,
    seconds,
    whole,
)
from .assets import Condition, condition
from .errors import LabError, Refused, suggest, unknown
from .origin import DagOrigin
from .tasks import TASK_ARGUMENTS, Task
from .timetables import AssetOrTimeSchedule, Now
from .trigger_rule import R, known_rule
from .wiring import Graph


class OtherSchedule(NamedTuple):
    """A loaded DAG's assets or timetable, of which we keep only the name of the class."""

    kind: str

    def __str__(self) -> str:
        return "on assets" if self.kind in ("list", "tuple") else self.kind


class DAG(Arguments, Graph):
    """A DAG, in Airflow's spelling. Make its tasks inside `with DAG("orders") as dag:`.

    The arguments are Airflow's own, and a time is a timedelta or seconds. Those that change no
    state, such as `tags`, are accepted and dropped.
    """

    OWN = (
        "dag_id",
        "default_args",
        "task_dict",
        "groups",
        "graph",
        "airflow",
        "pools",
        "caveats",
        "upgrade_notes",
        "own_imports",
        "bridges",
        "timezone",
        "moving_start",
        "origin",
        "real_run",
    )
    fail_fast: bool = argument(flag, False)
    catchup: bool | None = argument(flag)
    is_paused_upon_creation: bool = argument(flag, False)
    max_active_tasks: int = argument(whole(0), 16)
    max_active_runs: int = argument(whole(0), 16)
    start_date: datetime | None = argument(moment)
    end_date: datetime | None = argument(moment)
    schedule = on_success_callback = on_failure_callback = argument()
    deadline = sla_miss_callback = argument()  # only noted, so that answers can say so
    dagrun_timeout: float | None = argument(seconds)
    timezone: tzinfo = UTC  # that of start_date, in which a cron schedule is read
    moving_start: Now | None = None  # `start_date=Now()` is kept here, and start_date is None
    airflow: str | None = None  # the version that a loaded DAG came from
    caveats: tuple[str, ...] = ()  # of a loaded DAG: where the real one may differ from this
    origin = DagOrigin()
    upgrade_notes: tuple[str, ...] = ()  # what Airflow 3 would refuse in its file, with the lines
    own_imports: tuple[str, ...] = ()  # for its version, if its cell has those of a newer one
    real_run: Any = None  # of a replayed DAG: its real run, which a simulation is compared with

    def __init__(
        self, dag_id: str, *, default_args: dict[str, Any] | None = None, **arguments: Any
    ) -> None:
        self.dag_id = key("dag_id", dag_id)
        if not isinstance(default_args, dict | None):
            raise LabError(f"default_args must be a dict, not {default_args!r}.")
        self.default_args = {name: plain(value) for name, value in (default_args or {}).items()}
        self.task_dict: dict[str, Task] = {}
        self.groups: dict[str, list[str]] = {}
        self.graph = nx.DiGraph()
        self.pools: dict[str, int] = {}  # the sizes assumed for a loaded DAG
        dates = {k: v for k, v in self.default_args.items() if k in ("start_date", "end_date")}
        for name, value in (dates | arguments).items():
            self._set(name, value)
        self.timezone = getattr((dates | arguments).get("start_date"), "tzinfo", None) or UTC
        for text in self.ignored_keys().values():
            warnings.warn(text, stacklevel=2)

    def _set(self, name: str, value: Any) -> None:
        if name == "start_date":
            self.moving_start = value if isinstance(value, Now) else None
            value = None if self.moving_start else value
        elif name == "schedule":
            condition(value)  # refuses a list of anything but assets
        super()._set(name, value)

    def __exit__(self, error_type: type | None, error: object, traceback: object) -> None:
        super().__exit__(error_type, error, traceback)
        if error_type is None:
            self.validate()

    def __repr__(self) -> str:
        return f"<DAG {self.dag_id}: {len(self.task_dict)} tasks>"

    @property
    def tasks(self) -> list[Task]:
        """The tasks, in the order they were made."""
        return list(self.task_dict.values())

    @property
    def asset_condition(self) -> Condition | None:
        """The assets that its schedule waits for, if any."""
        is_both = isinstance(self.schedule, AssetOrTimeSchedule)
        return condition(self.schedule.assets if is_both else self.schedule)

    @property
    def misplaced_arguments(self) -> list[str]:
        """The keys of default_args that are arguments of a DAG, and of no task."""
        of_a_dag = self.CHECKS.keys() - TASK_ARGUMENTS - INERT
        return [name for name in self.default_args if OLD_NAMES.get(name, name) in of_a_dag]

    def ignored_keys(self) -> dict[str, str]:
        """Each key of default_args that no task takes, with a sentence about it."""
        found = {}
        for name in self.default_args.keys() - TASK_ARGUMENTS - INERT - NOT_MODELLED.keys():
            hint = suggest(name, sorted(TASK_ARGUMENTS))
            if name in self.misplaced_arguments:
                hint = "It is an argument of the DAG, so write it in DAG(...)."
            found[name] = (
                f"The key {name!r} in default_args is ignored in {self.dag_id}. Airflow ignores a "
                f"key that no task takes too, silently. {hint}"
            )
        return found

    def get_task(self, task_id: str) -> Task:
        """The task with this id."""
        if isinstance(task_id, Task):
            raise LabError(
                f"Name the task by its id, {task_id.task_id!r}, in place of {task_id!r}."
            )
        if not isinstance(task_id, str) or task_id not in self.task_dict:
            raise unknown("task", task_id, self.task_dict)
        return self.task_dict[task_id]

    def parents(self, task_id: str) -> Collection[str]:
        """The ids of a task's direct parents."""
        return self.graph.pred[task_id]  # type: ignore[no-any-return]

    def children(self, task_id: str) -> Collection[str]:
        """The ids of a task's direct children, in the order they were wired."""
        return self.graph.succ[task_id]  # type: ignore[no-any-return]

    def add_task(self, task: Task) -> None:
        """Take in a new task. Making a task calls this."""
        self.claim(task.task_id)
        self.task_dict[task.task_id] = task
        self.editable_graph().add_node(task.task_id)

    def add_edges(self, edges: Iterable[tuple[str, str]]) -> None:
        """Add edges, each from a parent's id to a child's."""
        edges = list(edges)
        self.editable_graph().add_edges_from(edges)
        if self.bridges:
            self.bridges = self.bridges.difference(edges)

    def editable_graph(self) -> nx.DiGraph:
        """The networkx graph of task ids, made this DAG's own if a copy shares it."""
        if nx.is_frozen(self.graph):
            self.graph = nx.DiGraph(self.graph)
        return self.graph

    def copy(self) -> DAG:
        """An independent copy. The two share a frozen graph until one of them is rewired."""
        twin = self._twin(default_args=dict(self.default_args), pools=dict(self.pools))
        nx.freeze(self.graph)
        twin.groups = {name: list(members) for name, members in self.groups.items()}
        twin.task_dict = {name: task._twin(dag=twin) for name, task in self.task_dict.items()}
        return twin

    def validate(self) -> list[str]:
        """Refuse what Airflow refuses on import. Returns the task ids, parents first."""
        try:
            order = list(nx.topological_sort(self.graph))
        except nx.NetworkXUnfeasible:
            loop = [parent for parent, _ in nx.find_cycle(self.graph)]
            path = " >> ".join([*loop, loop[0]])
            text = f"{self.dag_id} has a cycle: {path}. Remove one edge of it."
            raise Refused(text, [*loop, loop[0]]) from None
        for task in self.task_dict.values():
            if task.trigger_rule != R.ALL_SUCCESS:
                self._check_rule(task)
        return order

    def _check_rule(self, task: Task) -> None:
        """fail_fast and setups allow hardly any rule other than all_success."""
        name, rule = task.task_id, known_rule(task.trigger_rule)
        if self.fail_fast and rule is not R.ALL_DONE_SETUP_SUCCESS:
            raise Refused(
                f"Airflow refuses this DAG (FailFastDagInvalidTriggerRule): {name} has the "
                f"rule {rule}, but fail_fast allows only all_success and "
                "all_done_setup_success. Change the rule, or turn fail_fast off.",
                [name],
            )
        setups = [parent for parent in self.parents(name) if self.task_dict[parent].is_setup]
        if setups and not task.is_teardown:
            raise Refused(
                f"Airflow refuses this DAG: {name} directly follows the setup {setups[0]}, so "
                f"its rule must be all_success, not {rule}. Change the rule, or remove that edge.",
                [setups[0], name],
            )
