"""Airflow's DAG, its task groups and its edge labels."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from functools import partial
from graphlib import TopologicalSorter
from typing import Any

from ...dag import groups
from ...dag.arguments import INERT, NOT_MODELLED, key
from ...dag.errors import LabError, unknown
from ...dag.wiring import Graph, Node, nodes, put_below
from ..reader.mistakes import Mistake
from ..reader.places import WIRED_AT, here, note_task
from .assets import AssetAll
from .reading import FILE
from .results import Wired
from .schedules import wrong_schedule
from .signatures import signature, unknown_argument, wrong_argument, wrong_type
from .tables import AIRFLOW_2, NEWEST, Version, version
from .unknown import Unknown, inside, not_kept, settled, settled_id

SETTINGS = {"fail_fast", "fail_stop", "max_active_tasks", "max_active_runs", "dagrun_timeout"}
SETTINGS |= {"concurrency", "max_consecutive_failed_dag_runs"}
CALENDAR = {"schedule", "start_date", "end_date", "catchup", "is_paused_upon_creation"}
CALLBACKS = {"on_success_callback", "on_failure_callback"}
OLD = {"schedule_interval", "timetable", "full_filepath"}
TAKES = SETTINGS | CALENDAR | CALLBACKS | INERT | OLD | NOT_MODELLED.keys()
ALSO_HAS = {"fileloc", "folder", "log", "safe_dag_id", "task_count"}


def known(name: str, value: Any, owner: str, dag: Any) -> Any:
    """An argument that we read, with any unknown value settled."""
    if name.endswith(("_callback", "_execute")):
        return print if isinstance(value, Unknown) else value  # some function
    if name == "retry_policy":
        return value if value is None else True
    if name in ("start_date", "end_date") and isinstance(value, str):
        return None if isinstance(value, Unknown) else _parsed(name, value)
    return settled(value, f"the `{name}` of {owner}", dag)


def _parsed(name: str, text: str) -> datetime:
    try:
        return datetime.fromisoformat(text.replace("/", "-"))
    except ValueError:
        advice = "Write it as datetime(2026, 1, 1)."
        raise Mistake(f"The `{name}` {text!r} is not a date. {advice}", name) from None


def _wrong_dag(owner: str, given: dict[str, Any], airflow: Version) -> Mistake | None:
    if mistake := _wrong_for("DAG", owner, given, airflow):
        return mistake
    defaults = given.get("default_args")
    for name in ("start_date", "end_date"):
        value = defaults.get(name) if type(defaults) is dict else None
        if mistake := wrong_type(name, value, "None str datetime", "`default_args`"):
            return mistake
    return wrong_schedule(given, airflow)


def _wrong_for(kind: str, owner: str, given: dict[str, Any], airflow: Version) -> Mistake | None:
    """What is wrong with the arguments of a "DAG" or a "TaskGroup"."""
    takes = signature(airflow, kind)
    in_any = signature(version(AIRFLOW_2), kind).takes | signature(version(NEWEST), kind).takes
    for name in sorted(given.keys() - in_any):
        return unknown_argument(name, owner, takes.takes)
    return wrong_argument(airflow, takes, given, owner)


def _schedule(value: Any) -> Any:
    """One that we lack, such as a timetable or a Variable, is an object of a class of its name."""
    if isinstance(value, Unknown):
        return type(getattr(value, "__name__", "from an unknown value"), (), {})()
    if type(value) in (list, tuple, set):
        return AssetAll(*value)
    return value


def numbered(name: str, taken: Iterable[str], prefix: str = "") -> str:
    """The id for one more of the same: load__1, load__2 and so on."""
    stem = re.sub(r"__\d+$", "", name)
    start = f"{prefix}{stem}__"
    numbers = (other[len(start) :] for other in taken if other.startswith(start))
    return f"{stem}__{max((int(n) for n in numbers if n.isdecimal()), default=0) + 1}"


class DagParam:
    """A parameter of a @dag function: its value is known only to a running task."""

    def __repr__(self) -> str:
        return "a parameter of the DAG"


class Param:
    """A value in `params`. Only its default can shape the graph."""

    def __init__(self, default: Any = None, *args: Any, **schema: Any) -> None:
        self.value = default


class Params(dict[str, Any]):
    def __getitem__(self, name: str) -> Any:
        found = super().__getitem__(name)
        return found.value if isinstance(found, Param) else found

    def get(self, name: str, default: Any = None) -> Any:
        return self[name] if name in self else default  # noqa: SIM401


class TopGroup:
    """`dag.task_group`: what is in no other group."""

    group_id = None

    def __init__(self, dag: DAG) -> None:
        self.dag = dag

    @property
    def children(self) -> dict[str, Any]:
        everything = self.dag.task_dict | self.dag.task_group_dict
        return {name: node for name, node in everything.items() if node.task_group is None}

    def __getitem__(self, label: str) -> Any:
        return self.children[label]

    get_child_by_label = __getitem__


def placed(dag: Any, group: Any) -> tuple[Any, Any]:
    """Like `where`, for all that a file can give as a DAG or a group."""
    if isinstance(group, TopGroup):
        return group.dag, None
    return groups.where(dag._as_dag() if isinstance(dag, Unknown) else dag, group)


class DAG(Graph):
    """Holds tasks and edges, under the attribute names that Airflow's DAG has."""

    schedule: Any = None
    start_date = end_date = description = doc_md = catchup = None
    schedule_interval = timetable = None
    auto_register = True

    def __init__(self, dag_id: str, *description: str, **arguments: Any) -> None:
        self.caveats: dict[tuple[str, str], str] = {}
        self.dag_id = key("dag_id", settled_id(dag_id, "the DAG's id", self))
        if description[1:] or (description and FILE.is_3):
            raise LabError("Give the DAG its arguments by name, as in schedule=...")
        FILE.check(partial(_wrong_dag, f"the DAG {self.dag_id}", arguments))
        self.task_dict, self.groups = {}, {}
        self.task_group_dict: dict[str, TaskGroup] = {}
        params = arguments.pop("params", None)
        self.params: Any = params if isinstance(params, Unknown) else Params(params or {})
        self.task_group = TopGroup(self)
        self.tags: Any = []
        defaults = settled(arguments.pop("default_args", None), "`default_args`", self)
        self.default_args = dict(defaults or {})
        for name in self.default_args.keys() & {"start_date", "end_date"}:
            self.default_args[name] = known(name, self.default_args[name], "", self)
            setattr(self, name, self.default_args[name])
        is_scheduled = False
        for name, value in arguments.items():
            if name in SETTINGS | CALLBACKS or name.endswith("_date"):
                value = known(name, value, "the DAG", self)
            elif name in ("schedule", "schedule_interval", "timetable"):
                name, value = "schedule", _schedule(value)
            elif name in CALENDAR and isinstance(value, Unknown):
                value = None
            is_scheduled |= name == "schedule"
            if value is not None:
                setattr(self, "max_active_tasks" if name == "concurrency" else name, value)
        if not (is_scheduled or FILE.is_3):
            self.schedule = timedelta(days=1)  # the default of Airflow 2

    @property
    def timezone(self) -> Any:
        return getattr(self.start_date, "tzinfo", None) or UTC

    def __repr__(self) -> str:
        return f"<DAG {self.dag_id}>"

    def __getattr__(self, name: str) -> Any:
        return not_kept("DAG", name, TAKES | ALSO_HAS)

    def __exit__(self, *error: Any) -> None:
        super().__exit__(*error)
        if self.auto_register:
            FILE.dags.append(self)

    @property
    def tasks(self) -> list[Any]:
        return list(self.task_dict.values())

    @property
    def task_ids(self) -> list[str]:
        return list(self.task_dict)

    @property
    def roots(self) -> list[Any]:
        return [task for task in self.tasks if not task.upstream_task_ids]

    @property
    def leaves(self) -> list[Any]:
        return [task for task in self.tasks if not task.downstream_task_ids]

    @property
    def teardowns(self) -> list[Any]:
        return [task for task in self.tasks if task.is_teardown]

    def topological_sort(self) -> list[Any]:
        order = TopologicalSorter({name: sorted(self.parents(name)) for name in self.task_dict})
        return [self.task_dict[name] for name in order.static_order()]

    def parents(self, task_id: str) -> Collection[str]:
        return self.task_dict[task_id].upstream_task_ids  # type: ignore[no-any-return]

    def children(self, task_id: str) -> Collection[str]:
        return self.task_dict[task_id].downstream_task_ids  # type: ignore[no-any-return]

    def add_edges(self, edges: Iterable[tuple[str, str]]) -> None:
        place = here()
        for parent, child in edges:
            self.task_dict[parent].downstream_task_ids.add(child)
            self.task_dict[child].upstream_task_ids.add(parent)
            WIRED_AT[self.dag_id].setdefault((parent, child), place)

    def add_task(self, task: Any) -> None:
        if self.task_dict.get(task.task_id) is not task:
            self.claim(task.task_id)
            self.task_dict[task.task_id] = task
            note_task(self.dag_id, task)
            task.dag = self
            task.keep_within(self.start_date, self.end_date)

    def add_tasks(self, tasks: Iterable[Any]) -> None:
        for task in tasks:
            self.add_task(task)

    def has_task(self, task_id: str) -> bool:
        return task_id in self.task_dict

    def get_task(self, task_id: str) -> Any:
        if task_id not in self.task_dict:
            raise unknown("task", task_id, self.task_dict)
        return self.task_dict[task_id]

    def set_dependency(self, upstream_task_id: str, downstream_task_id: str) -> None:
        self.get_task(upstream_task_id) >> self.get_task(downstream_task_id)

    def param(self, name: str, default: Any = None) -> DagParam:
        return DagParam()

    def _changes_no_graph(self, *args: Any, **kwargs: Any) -> None: ...

    test = cli = clear = set_edge_info = add_result = _changes_no_graph


class TaskGroup(Wired, groups.TaskGroup):
    """Our own group, with the rest of what DAG files ask of Airflow's."""

    def __init__(self, group_id: str, prefix_group_id: bool = True, **arguments: Any) -> None:
        FILE.check(partial(_wrong_for, "TaskGroup", f"the group {group_id}", arguments))
        dag, parent = placed(arguments.get("dag"), arguments.get("parent_group"))
        arguments |= {"dag": dag, "parent_group": parent}
        is_unknown = isinstance(group_id, str) and inside(group_id) is not None
        group_id = settled_id(group_id, "this group's id", dag)
        if is_unknown and dag:  # two unknown ids need not be the same
            prefix, taken = parent.child_id("") if parent else "", {*dag.groups, *dag.task_dict}
            group_id = numbered(group_id, taken, prefix) if prefix + group_id in taken else group_id
        # Airflow 2 looks for the id without its prefix.
        full = parent.child_id(group_id) if parent and FILE.is_3 else group_id
        if arguments.pop("add_suffix_on_collision", False) and dag:
            taken = {*dag.groups, *dag.task_dict}
            group_id = numbered(group_id, taken) if full in taken else group_id
        if "." in str(group_id):
            raise LabError(f"Airflow allows no dot in the group id {group_id!r}. Use _ or -.")
        arguments["default_args"] = settled(arguments.get("default_args"), "`default_args`", dag)
        super().__init__(group_id, prefix_group_id=prefix_group_id, **arguments)
        self.label, self.node_id, self.task_group = group_id, self.group_id, parent
        self.dag_id, self.tooltip = self.dag.dag_id, arguments.get("tooltip", "")
        self.children: dict[str, Any] = {}
        self.dag.task_group_dict[self.group_id] = self
        if parent:
            parent.children[self.group_id] = self

    def __iter__(self) -> Iterator[Any]:
        return iter([self.dag.task_dict[name] for name in self.dag.groups[self.group_id]])

    def __getitem__(self, label: str) -> Any:
        return self.children[self.child_id(label)]

    get_child_by_label, iter_tasks = __getitem__, __iter__

    def has_task(self, task: Any) -> bool:
        return task.task_id in self.dag.groups[self.group_id]

    def get_roots(self) -> list[Any]:
        return self.roots

    def get_leaves(self) -> list[Any]:
        return self.leaves

    def add(self, task: Any) -> Any:
        """Take in a task that is in no group. It keeps its id."""
        operator = getattr(task, "operator", task)
        if operator.task_id not in self.children:
            if operator.task_group not in (None, self):
                raise LabError(f"{operator.task_id} is already in a group. Make it in this one.")
            operator.task_group, self.children[operator.task_id] = self, operator
            for group_id in self.lineage:
                self.dag.groups[group_id].append(operator.task_id)
        return task

    def set_downstream(self, task_or_task_list: Any, edge_modifier: Any = None) -> None:
        # From a group with nothing in or above it, Airflow 3 goes up to the leaves of the DAG.
        ends = self.ends() if FILE.is_3 else self.leaves
        is_empty = not (ends or self.dag.caveats)  # a missing package may have filled it
        everything = self.dag.task_dict if FILE.is_3 and is_empty else ()
        put_below(ends or groups.leaves_among(self.dag, everything), task_or_task_list)


class Label(Node):
    """A text on an edge. It wires what is above it to what is below it."""

    def __init__(self, label: str | None = None) -> None:
        self.above: list[Any] = []
        self.below: list[Any] = []

    @property
    def roots(self) -> list[Any]:
        return [task for node in self.below for task in node.roots]

    @property
    def leaves(self) -> list[Any]:
        return [task for node in self.above for task in node.leaves]

    def _wired(self, tasks: Sequence[Any], above: bool) -> None:
        for task in tasks:
            (self.set_upstream if above else self.set_downstream)(task)

    def set_upstream(self, other: Any) -> None:
        self.above += nodes(other)
        self._cross_groups()
        for node in self.below:
            node.set_upstream(other)

    def set_downstream(self, other: Any) -> None:
        self.below += nodes(other)
        self._cross_groups()
        for node in self.above:
            node.set_downstream(other)

    def _cross_groups(self) -> None:
        """On an edge that leaves or enters a group, Airflow takes the whole group for its task."""
        ends = [getattr(node, "operator", node) for node in self.above + self.below]
        if self.above and self.below and len({getattr(n, "task_group", None) for n in ends}) > 1:
            self.above = [getattr(node, "task_group", None) or node for node in self.above]
            self.below = [getattr(node, "task_group", None) or node for node in self.below]


def chain_linear(*steps: Any) -> None:
    """Wire every item of each step to every item of the next."""
    if len(steps) < 2 or any(isinstance(step, Label) for step in steps):
        raise LabError("chain_linear() takes two steps or more, and no Label. For a list, use *.")
    for index in range(1, len(steps)):
        cross_downstream(nodes(steps[index - 1]), steps[index])


def cross_downstream(from_tasks: Iterable[Node], to_tasks: Any) -> None:
    for task in from_tasks:
        task.set_downstream(to_tasks)
