"""From a user's DAG to its run (`simulate`) or to its real code (`to_airflow`)."""

from __future__ import annotations

import warnings
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date
from math import inf
from typing import TYPE_CHECKING, Any

from .dag.between import as_one
from .dag.dag import DAG
from .dag.errors import LabError, NotModelled, unknown
from .dag.parameters import check_types
from .dagfile.convert import from_airflow
from .dagfile.export import export
from .engine.plan import Plan
from .engine.scenario import Repair, Scenario
from .engine.scheduler import Scheduler
from .engine.snapshot import Snapshot
from .engine.versions import NEWEST
from .why import Explanation, explain_run, explain_task
from .why.real import what_if_notes
from .why.words import plain

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class Run(Snapshot):
    """A simulated DAG run: `states`, `state`, `why()`, `plot()`, `at(seconds)` and `runs`."""

    def __repr__(self) -> str:
        return f"<Run of {self.plan.dag.dag_id}: {self.state} {self.states}>"

    def why(self, task_id: str | None = None) -> Explanation:
        """Why this task is in its state, back to the first cause. With no task: why the run is."""
        if task_id is None:
            return explain_run(self)
        name = getattr(task_id, "task_id", task_id)
        check_types(task_id=name)
        is_own = name in self.plan.tasks or name in self.states
        if is_own or self.trace.world.keys() <= {self.plan.dag.dag_id}:
            return explain_task(self, name)
        dags = {dag_id: trace.plan.dag for dag_id, trace in self.trace.world.items()}
        dag_id, name = find_task(dags, name)
        return explain_task(self.of(dag_id), name)

    def of(self, dag_id: str) -> Run:
        """Where several DAGs were simulated together: the last run of that one."""
        check_types(dag_id=dag_id)
        if dag_id not in self.trace.world:
            raise unknown("DAG", dag_id, self.trace.world)
        trace = self.trace.world[dag_id]
        return self if trace is self.trace else Run(trace, -1, self.time)

    def plot(self, ax: Axes | None = None, view: str = "graph") -> Figure:
        """The "graph", "timeline" or "grid" as a matplotlib figure, drawn on `ax` if given."""
        from .pictures.of_run import plot  # matplotlib loads only when a picture is wanted

        return plot(self, view, ax)

    def clear(
        self,
        task_id: str,
        *,
        downstream: bool = True,
        outcome: Any = None,
        past: bool = False,
        future: bool = False,
    ) -> Run:
        """What follows if you clear this task in this run. `outcome` is what it does this time.

        `past` and `future` clear it in the runs with earlier or later logical dates too.
        """
        repair = Repair("clear", task_id, self.index, downstream, outcome, past, future)
        return self._repaired(repair)

    def mark_success(self, task_id: str) -> Run:
        """What follows if you mark this task successful in this run."""
        return self._repaired(Repair("mark_success", task_id, self.index))

    def mark_failed(self, task_id: str) -> Run:
        """What follows if you mark this task failed in this run."""
        return self._repaired(Repair("mark_failed", task_id, self.index))

    def _repaired(self, repair: Repair) -> Run:
        scenario = self.plan.scenario
        if len(self.trace.world) > 1 and not scenario.others:
            raise NotModelled(
                "Only the first of several DAGs can be repaired. List this one first."
            )
        if self.time == inf:
            return play(replace(scenario, repairs=(*scenario.repairs, repair)))
        before = scenario.repairs[: bisect_right(self.trace.repaired_at, self.time)]
        return play(replace(scenario, repairs=(*before, repair._replace(at=self.time))))


def scenario_of(
    dag: Any, outcomes: Mapping[str, Any] | None, airflow: str | None, **world: Any
) -> Scenario:
    """Check the arguments that the public functions share. The DAG is copied, never changed.

    world: further fields of the scenario. One that is None is not given.
    """
    check_types(outcomes=outcomes, pools=world.get("pools"))
    if isinstance(dag, list | tuple) and dag:
        return _together([scenario_of(each, None, airflow, **world) for each in dag], outcomes)
    given = {name: value for name, value in world.items() if value is not None}
    if isinstance(dag, Run):
        start = dag.plan.scenario
        if "runs" in given and given.get("today", start.today):
            raise LabError("With today=, the schedule decides the runs. Leave runs= out.")
    else:
        dag = _as_dag(dag)
        # A file does not tell which pools exist. They are assumed only if the user lists none.
        is_listed = "pools" in given and not dag.real_run
        start = Scenario(dag, airflow=dag.airflow or NEWEST, pools={} if is_listed else dag.pools)
    given["outcomes"] = {**start.outcomes, **(outcomes or {})}
    pools = {**start.pools, **given.get("pools", {})}
    given["pools"] = {name: size for name, size in pools.items() if size is not None}
    return replace(start, dag=start.dag.copy(), airflow=airflow or start.airflow, **given)


def _as_dag(given: Any) -> DAG:
    """One of our DAGs as it is, and one of Airflow's own converted."""
    if isinstance(given, DAG):
        return given
    if hasattr(given, "timetable") and not isinstance(given, type):
        return from_airflow(given)
    if callable(given):
        advice = "If it is a function that makes the DAG, call it first, with ()."
    elif isinstance(given, Mapping):
        advice = f"Pick one by its id, as in dags[{next(iter(given), 'orders')!r}]."
    else:
        advice = "Make one with `with DAG('name') as dag:`, a %%dag cell or load()."
    raise LabError(f"Expected a DAG, not {given!r:.200}. {advice}")


def _together(alone: list[Scenario], outcomes: Mapping[str, Any] | None) -> Scenario:
    """Several DAGs on one scheduler. The first is the one that is shown."""
    dags = {each.dag.dag_id: each.dag for each in alone}
    if len(dags) < len(alone):
        raise LabError("Two of these DAGs have the same id. Give each its own.")
    own: dict[str, dict[str, Any]] = {dag_id: {} for dag_id in dags}
    for name, outcome in (outcomes or {}).items():
        dag_id, task_id = find_task(dags, name)
        own[dag_id][task_id] = outcome
    first, *rest = alone
    starts = [dag.start_date for dag in dags.values() if dag.start_date]
    return replace(
        first,
        outcomes=own[first.dag.dag_id],
        others=tuple((each.dag, own[each.dag.dag_id]) for each in rest),
        pools={name: size for each in alone for name, size in each.pools.items()},
        since=max(starts, default=None),
    )


def find_task(dags: Mapping[str, DAG], name: str) -> tuple[str, str]:
    """The DAG and the task that are meant by a task's id, or by "dag_id.task_id"."""
    everything = {f"{d}.{t}": (d, t) for d, dag in dags.items() for t in dag.task_dict}
    found = [pair for full, pair in everything.items() if name in (full, pair[1])]
    if len(found) > 1:
        raise LabError(f"Several DAGs have a task {name!r}. Write {'.'.join(found[0])!r}.")
    if not found:
        raise unknown("task", name, everything)
    return found[0]


def play(case: Scenario | Plan) -> Run:
    """Simulate a scenario, or one that is already checked."""
    return Run(Scheduler(case if isinstance(case, Plan) else Plan(case)).run())


def simulate(
    dag: DAG | Sequence[DAG] | Run,
    outcomes: Mapping[str, Any] | None = None,
    airflow: str | None = None,
    *,
    runs: int | None = None,
    pools: Mapping[str, int] | None = None,
    parallelism: int | None = None,
    today: date | None = None,
    until: date | None = None,
    manual: Sequence[date] | None = None,
) -> Run:
    """Run the DAG as Airflow's scheduler would, and return the last DAG run.

    dag: one DAG, or a list of those that share the scheduler and its pools. You then get the run
        of the first, and `of(dag_id)` gives the others. One that waits for assets or a trigger
        gets only the runs that the others start. Or a run, such as one from `replay`:
        what you give then changes its case, and all else stays as it was.
    outcomes: what each task's code does if it gets to run, such as {"load": "failed"}:
        "success" (the default), "failed" or "skipped"; a list of task ids for a Branch;
        True or False for a ShortCircuit; or Outcome, Wait, PerTry, PerRun or PerItem.
    airflow: "3.4" (the default), "3.1", "2.11" or "1.10". A loaded DAG brings its own default.
    runs: how many runs are due at once. The default is 1.
    today: when the DAG is switched on. Its schedule, dates and catchup then decide the runs.
    until: with `today`, the moment up to which runs fall due. By default they do so for as long
        as the runs that were due on that day go on.
    manual: with `today`, the logical dates of runs that someone starts by hand.
    pools: the slots of each pool, such as {"db": 2}. A pool that is not listed does not exist.
    parallelism: how many tasks the whole of Airflow runs at once. The default is 32.
    """
    world = {"runs": runs, "pools": pools, "parallelism": parallelism, "today": today}
    run = play(scenario_of(as_one(dag), outcomes, airflow, until=until, manual=manual, **world))
    for note in what_if_notes(run):
        warnings.warn(plain(note), stacklevel=2)
    return run


def to_airflow(
    dag: DAG,
    outcomes: Mapping[str, Any] | None = None,
    airflow: str | None = None,
    *,
    runs: int | None = None,
    pools: Mapping[str, int] | None = None,
) -> str:
    """The text of a DAG file that real Airflow runs, with tasks that act out the outcomes.

    It takes what `simulate` takes. Tasks sleep only where a duration or a timeout was given.
    """
    return export(Plan(scenario_of(as_one(dag), outcomes, airflow, runs=runs, pools=pools)))
