"""Everything that one simulation is given."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from enum import Enum
from typing import Any, NamedTuple

from ..dag.arguments import flag, one_of, seconds
from ..dag.dag import DAG
from ..dag.errors import LabError, unknown
from ..dag.outcomes import Script, to_script, with_duration
from ..dag.parameters import check_types
from ..dag.tasks import Branch
from .versions import NEWEST


class Repair(NamedTuple):
    """Something a person does once nothing else moves: `Repair("clear", "load", run=1)`.

    action: "clear", "mark_success" or "mark_failed".
    run: which DAG run, counted from 0.
    downstream: whether a clear takes the downstream tasks along.
    outcome: what the task's code does from then on.
    past, future: whether a clear takes the runs with earlier or later logical dates along.
    at: the second at which it is done, if that is while things still move.
    """

    action: str
    task_id: str
    run: int = 0
    downstream: bool = True
    outcome: Any = None
    past: bool = False
    future: bool = False
    at: float | None = None

    def check(self) -> None:
        """Refuse fields of the wrong kind."""
        one_of("clear", "mark_success", "mark_failed")("repair", self.action)
        check_types(task_id=self.task_id, run=self.run, downstream=self.downstream)
        flag("past", self.past), flag("future", self.future), seconds("at", self.at or 0)


class Kind(Enum):
    OUTCOME, TASK, DAG, POOL, SCENARIO = range(5)


class Setting(NamedTuple):
    """One thing that a dropdown can change. `owner` is a task or a pool."""

    kind: Kind
    owner: str = ""
    argument: str = ""


Key = str | Setting
FIELDS = ("airflow", "runs", "parallelism", "today", "until", "manual", "repairs")


def general(name: str) -> Setting:
    """A field of the scenario or an argument of the DAG, even if a task has that name too."""
    return Setting(Kind.SCENARIO if name in FIELDS else Kind.DAG, "", name)


@dataclass(frozen=True)
class Scenario:
    """A DAG, what its tasks do, and the Airflow around it. See `simulate` for the fields."""

    dag: DAG
    outcomes: Mapping[str, Any] = field(default_factory=dict)
    airflow: str = NEWEST
    runs: int = 1
    pools: Mapping[str, int] = field(default_factory=dict)
    parallelism: int = 32
    today: date | None = None
    until: date | None = None
    manual: Sequence[date] = ()
    repairs: tuple[Repair, ...] = ()
    others: tuple[tuple[DAG, Mapping[str, Any]], ...] = ()  # on the same scheduler, with outcomes
    since: datetime | None = None  # where the runs of several DAGs begin, unless `today` decides

    def of_others(self) -> list[Scenario]:
        """Each other DAG, in the same Airflow."""
        alone = replace(self, manual=(), repairs=(), others=()) if self.others else self
        return [replace(alone, dag=dag, outcomes=outcomes) for dag, outcomes in self.others]

    def script(self, task_id: str) -> Script:
        """What this task's code does."""
        task = self.dag.get_task(task_id)
        try:
            script = to_script(self.outcomes[task_id]) if task_id in self.outcomes else task.outcome
        except LabError as error:
            hint = " A branch's choice goes in a list." if isinstance(task, Branch) else ""
            raise LabError(f"Outcome of {task_id}: {error}{hint}") from None
        task.check_script(script)
        return script

    def locate(self, key: Key) -> Setting:
        """Read the name of a setting, as users write it.

        "load" is a task's outcome, "load.retries" its argument, "fail_fast" the DAG's,
        "pools.db" a pool's size, and "airflow" or "runs" a field of the scenario.
        """
        if isinstance(key, Setting):
            return key
        if not isinstance(key, str):
            example = getattr(key, "task_id", "load")
            raise LabError(
                f"Name a task or a setting by a string, such as {example!r}, not {key!r}."
            )
        owner, _, argument = key.rpartition(".")
        if key in self.dag.task_dict:
            return Setting(Kind.OUTCOME, key)
        if owner in self.dag.task_dict:
            checks = self.dag.task_dict[owner].CHECKS
            if argument not in checks:
                raise unknown(f"argument of {owner}", argument, checks)
            return Setting(Kind.TASK, owner, argument)
        if key.startswith("pools."):
            return Setting(Kind.POOL, key.removeprefix("pools."))
        if key in DAG.CHECKS or key in FIELDS:
            return general(key)
        raise unknown("task or setting", owner or key, [*self.dag.task_dict, *DAG.CHECKS, *FIELDS])

    def has(self, key: Key) -> bool:
        """Whether there is such a setting."""
        try:
            self.locate(key)
        except LabError:
            return False
        return True

    def as_written(self) -> Scenario:
        """A copy in which each task does what its own code says."""
        return replace(self, outcomes={})

    def get(self, key: Key) -> Any:
        """The present value of a setting."""
        kind, owner, argument = self.locate(key)
        if kind is Kind.OUTCOME:
            return self.script(owner)
        if kind is Kind.POOL:
            return self.pools.get(owner)
        holders = {Kind.DAG: self.dag, Kind.SCENARIO: self}
        return getattr(holders.get(kind) or self.dag.task_dict[owner], argument)

    def changed(self, settings: Mapping[Any, Any]) -> Scenario:
        """A copy with these settings. A pool of size None does not exist."""
        values: dict[Kind, dict[Setting, Any]] = {kind: {} for kind in Kind}
        for key, value in settings.items():
            setting = self.locate(key)
            values[setting.kind][setting] = value
        fields = {setting.argument: value for setting, value in values[Kind.SCENARIO].items()}
        outcomes = {**self.outcomes, **_by_owner(values[Kind.OUTCOME])}
        pools = {**self.pools, **_by_owner(values[Kind.POOL])}
        pools = {name: size for name, size in pools.items() if size is not None}
        dag = self._dag_with(values[Kind.DAG] | values[Kind.TASK])
        for (_, name, argument), value in values[Kind.TASK].items():
            if argument == "duration" and name in outcomes:  # or the outcome's own would win
                outcomes[name] = with_duration(to_script(outcomes[name]), value)
        return replace(self, dag=dag, outcomes=outcomes, pools=pools, **fields)

    def _dag_with(self, arguments: Mapping[Setting, Any]) -> DAG:
        """The DAG with these arguments of its own and of its tasks: a copy, if there are any."""
        dag = self.dag.copy() if arguments else self.dag
        for (kind, name, argument), value in arguments.items():
            setattr(dag if kind is Kind.DAG else dag.task_dict[name], argument, value)
        return dag


def _by_owner(values: Mapping[Setting, Any]) -> dict[str, Any]:
    return {setting.owner: value for setting, value in values.items()}
