"""What an exercise or an experiment is about: a DAG, what its tasks do, and where to look."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cache
from math import inf
from typing import Any

from ..dag.dag import DAG
from ..dag.states import FAILED, FINAL, NONE, RUNNING, SUCCESS, State
from ..dagfile.load import read_cell
from ..engine.scenario import Scenario
from ..run import Run, play, scenario_of

# Where a task id is expected, both stand for the DAG run. The first gives way to a task `run`.
DAG_RUN, THE_DAG_RUN = "run", "the DAG run"
OTHER_DAG = "DAG "  # with a DAG's id after it, this stands for that DAG's last run
NO_INSTANCE, NO_RUN = "no instance", "no run"
WAITING = (State.SCHEDULED, RUNNING, State.UP_FOR_RETRY, State.UP_FOR_RESCHEDULE, State.DEFERRED)
TASK_STATES = [*(state.value for state in (*FINAL, NONE, *WAITING)), NO_INSTANCE]
RUN_STATES = [state.value for state in (SUCCESS, FAILED, RUNNING)]
Settings = Mapping[str, Any]
Dags = DAG | list[DAG] | tuple[DAG, ...] | str | Run


@cache
def read(code: str) -> list[DAG]:
    """The DAGs that the text of a DAG file makes."""
    return list(read_cell(code).values())


def dags_in(given: Dags) -> list[DAG]:
    if isinstance(given, str):
        return read(given)
    if isinstance(given, Run):
        return [given.plan.dag]
    return [*given] if isinstance(given, list | tuple) else [given]


@dataclass(kw_only=True)
class Case:
    """The arguments of `simulate`, then `settings` to change, and the run and moment to show."""

    dag: Dags
    dag_id: str | None = None  # which of several DAGs it is about, if not the first
    outcomes: Settings = field(default_factory=dict)
    settings: Settings = field(default_factory=dict)
    runs: int | None = None
    pools: Mapping[str, int] | None = None
    parallelism: int | None = None
    today: date | None = None
    manual: Sequence[date] | None = None
    explain: str | None = None
    view: str = "graph"
    run: int = -1
    at: float = inf

    def dags(self, given: Dags) -> list[DAG]:
        """Those DAGs, starting with the one that the case is about."""
        return sorted(dags_in(given), key=lambda dag: dag.dag_id != self.dag_id)

    def scenario(self, airflow: str, own: Dags | None = None) -> Scenario:
        """The case on this version. With the learner's `own` DAG, as far as it has our tasks."""
        dags = self.dags(self.dag if own is None else own)
        outcomes, settings = self.outcomes, self.settings
        if own is not None:
            outcomes, settings = fitting(outcomes, dags), fitting(settings, dags)
        world = {name: getattr(self, name) for name in ("runs", "pools", "parallelism", "today")}
        shown: Any = dags[0] if len(dags) == 1 else dags
        if own is None and isinstance(self.dag, Run):  # such as a real one, with its outcomes
            shown = self.dag
        start = scenario_of(shown, outcomes, airflow, manual=self.manual, **world)
        return start.changed(settings)

    def play(self, scenario: Scenario) -> Run:
        return Run(play(scenario).trace, self.run, self.at)

    def task_of(self, name: str | None) -> str | None:
        """The task that this name stands for, or None for the DAG run."""
        return task_of(name, self.dags(self.dag)[0])

    def subject(self, name: str) -> str:
        """That task or the DAG run, as a sentence names it. Among several DAGs, it says which."""
        first, *others = self.dags(self.dag)
        return subject(self.task_of(name) or (OTHER_DAG + first.dag_id if others else None))


def fitting(settings: Settings, dags: Sequence[DAG]) -> dict[str, Any]:
    """The settings that these DAGs have, since a learner may rename or remove a task."""
    others = {f"{dag.dag_id}.{name}" for dag in dags for name in dag.task_dict}
    others |= {name for dag in dags for name in dag.task_dict}
    first = Scenario(dags[0])
    return {key: value for key, value in settings.items() if key in others or first.has(key)}


def task_of(name: str | None, dag: DAG) -> str | None:
    """The task that this name stands for in the DAG, or None for the DAG run."""
    if name in (DAG_RUN, THE_DAG_RUN) and name not in dag.task_dict:
        return None
    return name


def name_of_run(dag: DAG) -> str:
    """The name that stands for a run of this DAG."""
    return THE_DAG_RUN if DAG_RUN in dag.task_dict else DAG_RUN


def state(run: Run, name: str) -> str:
    """The state of a task instance, of the DAG run, or of another DAG's run."""
    if name.startswith(OTHER_DAG):
        run = run.of(name.removeprefix(OTHER_DAG))
        return run.state if run.runs else NO_RUN
    task_id = task_of(name, run.plan.dag)
    return run.states.get(task_id, NO_INSTANCE) if task_id else run.state


def subject(task_id: str | None) -> str:
    """A task, or with None the DAG run, as a sentence names it."""
    if task_id and task_id.startswith(OTHER_DAG):
        return f"the DAG `{task_id.removeprefix(OTHER_DAG)}`"
    return f"`{task_id}`" if task_id else THE_DAG_RUN


def is_or_has(state: str) -> str:
    return f"has {state}" if state in (NO_INSTANCE, NO_RUN) else f"is {state}"


def states_for(task_id: str | None) -> list[str]:
    """What a prediction offers for a task, or with None for the DAG run."""
    if task_id and task_id.startswith(OTHER_DAG):
        return [*RUN_STATES, State.QUEUED.value, NO_RUN]
    return TASK_STATES if task_id else RUN_STATES


def waited(run: Run, task_id: str, *others: str) -> bool:
    """For a goal: the task started, if at all, only once these others had finished."""
    instances = (event.ti for event in run.by_task.get(task_id, ()))
    start = min((e.time for ti in instances for e in ti.events if e.state is RUNNING), default=None)
    if start is None:
        return True
    then = run.at(start).by_task
    return all(event.state in FINAL for name in others for event in then.get(name, ()))
