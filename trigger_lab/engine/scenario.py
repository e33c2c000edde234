"""Everything that one simulation is given."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from typing import Any, NamedTuple

from ..dag.dag import DAG
from ..dag.errors import LabError, unknown
from ..dag.outcomes import Script, to_script, with_duration
from ..dag.tasks import Branch
from .versions import NEWEST


class Repair(NamedTuple):
    """Something a person does once nothing else moves: `Repair("clear", "load", run=1)`.

    action: "clear", "mark_success" or "mark_failed".
    run: which DAG run, counted from 0.
    downstream: whether a clear takes the tasks below along.
    outcome: what the task's code does from then on.
    """

    action: str
    task_id: str
    run: int = 0
    downstream: bool = True
    outcome: Any = None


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

    def locate(self, key: str) -> tuple[str, str, str]:
        """Split the name of a setting into what it belongs to, its owner and its argument.

        "load" is a task's outcome, "load.retries" its argument, "fail_fast" the DAG's,
        "pools.db" a pool's size, and "airflow" or "runs" a field of the scenario.
        """
        if not isinstance(key, str):
            example = getattr(key, "task_id", "load")
            raise LabError(
                f"Name a task or a setting by a string, such as {example!r}, not {key!r}."
            )
        owner, _, argument = key.rpartition(".")
        if key in self.dag.task_dict:
            return "outcome", key, ""
        if owner in self.dag.task_dict:
            if argument not in (checks := self.dag.task_dict[owner].CHECKS):
                raise unknown(f"argument of {owner}", argument, checks)
            return "task", owner, argument
        if key.startswith("pools."):
            return "pool", key.removeprefix("pools."), ""
        key = key.removeprefix(":")  # ":runs" gets past a task that is called "runs"
        if key in DAG.CHECKS:
            return "dag", "", key
        if key in (fields := ("airflow", "runs", "parallelism", "today", "manual", "repairs")):
            return "scenario", "", key
        raise unknown("task or setting", owner or key, [*self.dag.task_dict, *DAG.CHECKS, *fields])

    def get(self, key: str) -> Any:
        """The present value of a setting."""
        kind, owner, argument = self.locate(key)
        if kind == "outcome":
            return self.script(owner)
        if kind == "pool":
            return self.pools.get(owner)
        holders = {"dag": self.dag, "scenario": self}
        return getattr(holders.get(kind) or self.dag.task_dict[owner], argument)

    def changed(self, settings: Mapping[str, Any]) -> Scenario:
        """A copy with these settings. A pool of size None does not exist."""
        located = [(*self.locate(key), value) for key, value in settings.items()]
        dag = self.dag.copy() if any(row[0] in ("task", "dag") for row in located) else self.dag
        outcomes, pools, fields = dict(self.outcomes), dict(self.pools), {}
        for kind, owner, argument, value in sorted(located, key=lambda row: row[0] != "outcome"):
            if kind == "outcome":
                outcomes[owner] = value
            elif kind == "pool":
                pools[owner] = value
            elif kind == "scenario":
                fields[argument] = value
            else:
                setattr(dag if kind == "dag" else dag.task_dict[owner], argument, value)
                if argument == "duration" and owner in outcomes:
                    outcomes[owner] = with_duration(to_script(outcomes[owner]), value)
        pools = {name: size for name, size in pools.items() if size is not None}
        return replace(self, dag=dag, outcomes=outcomes, pools=pools, **fields)
