"""Turn a reader's description of a real DAG into a DAG of the simulator."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import pairwise
from math import inf, prod
from typing import Any

from ..dag import tasks
from ..dag.arguments import NOT_MODELLED
from ..dag.dag import DAG
from ..dag.errors import LabError, Refused
from ..dag.mapping import MAX_MAP_LENGTH, USUAL_MAP_LENGTH
from ..dag.origin import Call, Comment, DagOrigin, TaskOrigin
from ..dag.timetables import Now
from ..engine.plan import DEFAULT_POOL_SLOTS
from ..engine.versions import get_version, nearest
from ..why.words import listing
from .outcomes import Code
from .reader.describe import describe
from .reader.report import (
    NO_FUNCTION,
    DagReport,
    Expansion,
    GroupReport,
    ListReport,
    Names,
    TaskReport,
)
from .starts import Starts, zone

Arguments = dict[str, Any]
Groups = dict[str, GroupReport]
OURS = {"duration", "outcome", "may_skip", "outlets"}  # a report has a field for the last
# An operator's own arguments, which may be unknown without changing the graph.
OF_OPERATORS = ["bash_command", "skip_on_exit_code", "do_xcom_push", "_defer"]
OF_TRIGGERS = ["trigger_dag_id", "trigger_run_id", "logical_date", "execution_date", "run_after"]
OTHER_TARGETS = ["execution_date_fn", "external_task_group_id", "external_task_ids"]
NAMES: Names = {
    "dag": sorted({*DAG.CHECKS, "fail_stop", "allowed_run_types", *NOT_MODELLED} - {"schedule"}),
    "task": sorted(
        {*(tasks.TASK_ARGUMENTS - OURS), *NOT_MODELLED, *OF_OPERATORS, *OF_TRIGGERS, *OTHER_TARGETS}
    ),
    "lenient": ["bash_command", "do_xcom_push", *OF_TRIGGERS],
}
TIME_SENSORS = {"TimeSensor", "TimeDeltaSensor", "DateTimeSensor", "WaitSensor"}
# Our kind of task for each of Airflow's base classes. The first match counts.
KINDS = {
    "LatestOnlyOperator": tasks.LatestOnly,
    "ShortCircuitOperator": tasks.ShortCircuit,
    **dict.fromkeys(("BranchMixIn", "BranchSQLOperator"), tasks.Branch),
    "SubDagOperator": tasks.Task,  # a sensor by its class, but it does work
    "TriggerDagRunOperator": tasks.TriggerDagRun,
    "ExternalTaskSensor": tasks.ExternalTaskSensor,
    "BaseSensorOperator": tasks.Sensor,
    "EmptyOperator": tasks.Empty,
}


def from_airflow(dag: Any) -> DAG:
    """The simulator's copy of a live Airflow DAG object."""
    from airflow import __version__

    return build(describe(dag, NAMES), __version__, [])


def build(spec: DagReport, release: str, caveats: list[str]) -> DAG:
    """The DAG that a description stands for. What a file cannot tell gets a usual value."""
    try:
        dag = _build(spec, release)
        dag.validate()
    except Refused as error:
        raise LabError(f"{_blame(spec, error.path)}{error}") from None
    dag.caveats = (*caveats, *spec["caveats"], *dag.caveats, *dag.origin.faults)
    dag.origin = replace(
        dag.origin,
        is_fully_read=not (caveats or spec["caveats"]),
        comments=[Comment(*comment) for comment in spec["comments"]],
        places={key: Call(*place) for key, place in spec["keys"].items()},
    )
    return dag


def _blame(spec: DagReport, path: Any) -> str:
    """The user's lines: the one that made the last task on the path, and the last edge of it."""
    edges = set(pairwise(path))
    wired = [place for parent, child, place in spec["edges"] if (parent, child) in edges][-1:]
    made = [task["place"] for task in spec["tasks"] if task["task_id"] == path[-1]]
    is_cycle = len(path) > 1 and path[0] == path[-1]
    places = list(dict.fromkeys(filter(None, (wired or made) if is_cycle else made + wired)))
    return " and ".join(places) + ": " if places else ""


def _build(spec: DagReport, release: str) -> DAG:
    faults = [*_drop_wrong_callbacks(spec), *_drop_idle_waits(spec)]
    starts = Starts(get_version(nearest(release)).has_task_sdk)
    dag = _empty_dag(spec, release, starts)
    codes = {task["task_id"]: Code(task, dag) for task in spec["tasks"]}
    absent = _absent(spec["tasks"])
    for task in spec["tasks"]:
        name, code = task["task_id"], codes[task["task_id"]]
        if "TriggerDagRunOperator" in task["classes"]:
            task["arguments"] = starts.trigger(task)
        _add_task(dag, task, spec["groups"], name in absent)
        if task["outlets"]:
            dag.task_dict[name].outlets = tuple(starts.outlets(task))
        dag.task_dict[name].place, dag.task_dict[name].origin = task["place"], _origin(task, code)
        faults += (f"{task['place']}: `{name}` {fault}" for fault in code.faults)
    dag.origin = DagOrigin(faults=faults, start_gaps=list(dict.fromkeys(starts.gaps)))
    # Children in the order they were made, since a branch picks its first by default.
    dag.add_edges([(p, task["task_id"]) for task in spec["tasks"] for p in task["parents"]])
    _set_outcomes(dag, spec, codes)
    dag.default_args = _defaults_in_use(dag, spec["default_args"]) | dag.default_args
    dag.pools = {t.pool: DEFAULT_POOL_SLOTS for t in dag.tasks if t.pool != tasks.Task.pool}
    _fit_durations(dag, codes)
    return dag


def _drop_wrong_callbacks(spec: DagReport) -> list[str]:
    """Airflow logs an error for such a callback and goes on, so no one hears. Gives the faults."""
    owners = [("the DAG", spec["arguments"])]
    owners += [(f"`{task['task_id']}`", task["arguments"]) for task in spec["tasks"]]
    wrong: dict[str, list[str]] = {}
    for owner, arguments in owners:
        for name in [n for n in arguments if n.endswith("_callback")]:
            if arguments[name] == NO_FUNCTION:
                del arguments[name]
                wrong.setdefault(name, []).append(owner)
    advice = "Give it a function with one parameter, as in `def alert(context):`."
    return [f"Airflow cannot call the `{n}` of {listing(o)}. {advice}" for n, o in wrong.items()]


def _drop_idle_waits(spec: DagReport) -> Iterator[str]:
    """It needs depends_on_past, which it turns on, but not in a mapped operator on Airflow 3."""
    for task in spec["tasks"]:
        arguments = task["arguments"]
        if arguments.get("wait_for_downstream") and not arguments.get("depends_on_past"):
            del arguments["wait_for_downstream"]
            yield (
                f"{task['place']}: on Airflow 3, `wait_for_downstream` has no effect on the mapped "
                f"`{task['task_id']}`, so we leave it out. Add `depends_on_past=True`."
            )


def _empty_dag(spec: DagReport, release: str, starts: Starts) -> DAG:
    """Each task reports what default_args gave it, so this gets only the keys that none took."""
    defaults, given = spec["default_args"], spec["arguments"]
    ignored = {k: v for k, v in defaults.items() if k not in NAMES["task"]}
    dag = DAG(spec["dag_id"], default_args=ignored)
    dag.airflow = nearest(release)
    dag.schedule, dag.timezone = starts.schedule(spec["schedule"]), zone(spec["schedule"]["zone"])
    dates = {k: v for k, v in defaults.items() if k in ("start_date", "end_date") and v}
    given = dates | given | {"fail_fast": given.get("fail_fast") or given.get("fail_stop", False)}
    gaps = _set_all(dag, given) + dag.gaps(given)
    if moves := spec["schedule"]["moves"]:
        _let_start_move(dag, Now(timedelta(seconds=moves[0]), midnight=moves[1]), spec["tasks"])
    if given.get("allowed_run_types"):
        starts.gaps.append("`allowed_run_types`")
    dag.caveats = tuple(f"Not modelled: the DAG {gap}." for gap in gaps)
    return dag


def _let_start_move(dag: DAG, start: Any, specs: list[TaskReport]) -> None:
    """The tasks have taken this date from the DAG, or have read the clock a moment later."""
    shared = f"{dag.start_date + timedelta(minutes=1):%Y-%m-%dT%H:%M:%S}"  # type: ignore[operator]
    for arguments in (spec["arguments"] for spec in specs):
        if arguments.get("start_date", "never") <= shared:
            del arguments["start_date"]
    dag.start_date = start


def _set_outcomes(dag: DAG, spec: DagReport, codes: dict[str, Code]) -> None:
    expansions = {task["task_id"]: task["expansion"] for task in spec["tasks"]}
    for name in dag.validate():  # parents first, since a list's length comes from upstream
        task = dag.task_dict[name]
        group = spec["groups"].get(task.mapped_group)
        expansion = group["expansion"] if group else expansions[name]
        codes[name].apply(task, _expand(task, codes, expansion) if expansion else [])


def _defaults_in_use(dag: DAG, defaults: Arguments) -> Arguments:
    given = [task.given() for task in dag.tasks] if defaults else []
    return {
        name: value
        for name, value in defaults.items()
        if not name.endswith("_date") and any(each.get(name, inf) == value for each in given)
    }


def _fit_durations(dag: DAG, codes: dict[str, Code]) -> None:
    """A file does not tell durations, and the usual one must not trip a timeout."""
    count = sum(task.map_length or 1 for task in dag.tasks)
    for task in dag.tasks:
        room = min(task.execution_timeout or inf, (dag.dagrun_timeout or inf) / count)
        if room <= task.duration and not codes[task.task_id].sleeps:
            task.duration = room / 2


def _set_all(owner: DAG | tasks.Task, arguments: Arguments) -> list[str]:
    """Set the arguments that we model. Returns words for each value that we cannot take."""
    gaps = []
    for name, value in arguments.items():
        if name in ("start_date", "end_date"):
            value = datetime.fromisoformat(value)
            if isinstance(owner, tasks.Task) and value == getattr(owner.dag, name):
                continue
        value = tuple(value) if isinstance(value, list) else value
        if name in owner.CHECKS and value != getattr(owner, name):
            try:
                setattr(owner, name, value)
            except LabError:
                gaps.append(f"has {name}={value!r}")
    return gaps


def _absent(specs: list[TaskReport]) -> set[str]:
    """The tasks whose dates are narrower than another task's."""
    starts = {spec["task_id"]: spec["arguments"].get("start_date", "") for spec in specs}
    ends = {spec["task_id"]: spec["arguments"].get("end_date", "never") for spec in specs}
    first, last = min(starts.values(), default=""), max(ends.values(), default="")
    return {
        name for name in starts if starts[name][:16] > first[:16] or ends[name][:16] < last[:16]
    }


def _add_task(dag: DAG, spec: TaskReport, groups: Groups, is_absent: bool) -> None:
    """Make one task. What the simulator cannot follow goes into its `not_modelled`."""
    kind = next((kind for base, kind in KINDS.items() if base in spec["classes"]), tasks.Task)
    task, arguments = kind(spec["task_id"], dag=dag), spec["arguments"]
    if len(ids := arguments.get("external_task_ids", ())) == 1:
        arguments = arguments | {"external_task_id": ids[0], "external_task_ids": []}
    if isinstance(task, tasks.Sensor) and spec["classes"][0].endswith("Async"):
        arguments = arguments | {"deferrable": True}
    gaps = [*_set_all(task, arguments), *_gaps(task, {**spec, "arguments": arguments}, groups)]
    gaps += ["is absent from some runs by its start_date or end_date"] if is_absent else []
    for group_id in spec["groups"]:
        dag.groups.setdefault(group_id, []).append(task.task_id)
        if groups[group_id]["expansion"] and not task.mapped_group:
            task.mapped_group = group_id
    if gaps:
        task.not_modelled = " and ".join(dict.fromkeys(gaps))
    try:
        get_version(task.dag.airflow).rule(task.trigger_rule)
    except LabError as error:
        raise Refused(f"{task.task_id}: {error}", [task.task_id]) from None


def _origin(spec: TaskReport, code: Code) -> TaskOrigin:
    return TaskOrigin(
        calls=tuple(Call(*call) for call in spec["calls"]),
        choices=code.choices,
        lost_rule=spec["lost_rule"],
        returns_literal=code.length(0) is not None,
        waits_for_time=not TIME_SENSORS.isdisjoint(spec["classes"]),
    )


def _gaps(task: tasks.Task, spec: TaskReport, groups: Groups) -> Iterator[str]:
    classes, arguments = spec["classes"], spec["arguments"]
    # This one's default differs between versions, so only a written value counts.
    written = "ignore_first_depends_on_past" in spec["written"]
    yield from task.gaps(arguments | {"ignore_first_depends_on_past": written})
    if type(task) is tasks.Task and "SkipMixin" in classes:
        yield f"can skip other tasks in its own way ({classes[0]})"
    if isinstance(task, tasks.ExternalTaskSensor):
        yield from (f"uses {name}" for name in OTHER_TARGETS if arguments.get(name))
    if "HITLOperator" in classes or spec["code"]["asks_a_person"]:
        yield "waits for a person's answer"
    if arguments.get("deferrable") and "deferrable" not in task.CHECKS:
        yield "releases its slot while it defers"
    yield from _gaps_of_mapping(task, spec, groups)


def _gaps_of_mapping(task: tasks.Task, spec: TaskReport, groups: Groups) -> Iterator[str]:
    if any(groups[name]["is_loop"] for name in spec["groups"]):
        yield "is in a loop"
    if sum(bool(groups[name]["expansion"]) for name in spec["groups"]) > 1:
        yield "is in a mapped group inside another"
    for name in spec["expansion"]["sets"] if spec["expansion"] else ():
        if name in task.CHECKS:
            yield f"maps over its {name}"


def _expand(task: tasks.Task, codes: dict[str, Code], expansion: Expansion) -> list[int]:
    """Make it a mapped task. Gives its number of instances, run by run."""

    def length_of(source: str, run: int) -> int | None:
        upstream = task.dag.task_dict[source]
        return codes[source].length(run) if upstream.map_length is None else upstream.map_length

    task.expands_over, lengths = tuple(expansion["sources"]), []
    for run in range(max([1, *(codes[source].runs for source in task.expands_over)])):
        known = [_length(each, run, length_of) for each in expansion["lists"]]
        lengths.append(prod(USUAL_MAP_LENGTH if n is None else n for n in known))
        codes[task.task_id].is_sure &= None not in known
    is_fixed = all("length" in each for each in expansion["lists"])
    task.origin = replace(task.origin, has_fixed_length=is_fixed)
    task.not_modelled = " and ".join(filter(None, [task.not_modelled, *_too_much(task, lengths)]))
    task.map_length = min(lengths[0], MAX_MAP_LENGTH)
    return [min(length, MAX_MAP_LENGTH) for length in lengths]


def _too_much(task: tasks.Task, lengths: list[int]) -> Iterator[str]:
    if max(lengths) > MAX_MAP_LENGTH:
        yield f"has more than {MAX_MAP_LENGTH:,} instances"
    sources = (task.dag.task_dict[name] for name in task.expands_over)
    if task.origin.has_fixed_length and any(source.is_mapped for source in sources):
        yield "maps over a list that holds a mapped task's result"


def _length(spec: ListReport, run: int, length_of: Callable[[str, int], int | None]) -> int | None:
    """The length of one list that is mapped over, if the file tells it."""
    if "task" in spec:
        return length_of(spec["task"], run)
    for parts, combine in ((spec.get("sum"), sum), (spec.get("min"), min), (spec.get("max"), max)):
        if parts:
            lengths: list[Any] = [_length(part, run, length_of) for part in parts]
            return None if None in lengths else int(combine(lengths))
    return spec.get("length")
