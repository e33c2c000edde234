"""Traps: checks over a DAG's what-if table. `sure.py` and `possible.py` have the checks."""

from collections.abc import Iterator, Mapping
from typing import Any

from ...dag.dag import DAG
from ...dag.errors import LabError
from ...dag.parameters import check_types
from ...dag.tasks import Branch, ExternalTaskSensor
from ...engine.scenario import Scenario
from ...progress_bar import Progress, ProgressBar
from ...run import scenario_of
from ...what_if import WhatIf, left_out
from ...why.between import absent_targets, world_of
from ...why.words import counted, listing, names, plain
from . import possible, sure
from .accepted import NOT_READ, Accepted
from .check import Check, Trap
from .finding import Finding
from .upgrade import RefusedByAirflow3, VersionDiffers, versions

# The worst comes first.
CHECKS: list[type[Check]] = [
    sure.NeverStarts,
    sure.HiddenFailure,
    sure.NeverRuns,
    sure.NeverGetsSlot,
    sure.BadChoice,
    sure.PickIsSkipped,
    sure.TimeoutSkipsTeardown,
    sure.HandlerWithoutParent,
    sure.RuleIsIgnored,
    sure.ArgumentIsIgnored,
    possible.PassesGate,
    possible.GoesOnAfterFailure,
    possible.ForcedSkip,
    possible.EarlyCleanup,
    possible.StartsAtOnce,
]
UPGRADE_CHECKS: list[type[Check]] = [RefusedByAirflow3, VersionDiffers]
KINDS = list(dict.fromkeys(check.kind for check in CHECKS + UPGRADE_CHECKS))
PARTLY_READ = "the part of the file that could not be read changes this result"


class Findings(list[Finding]):
    """The findings: the sure ones first, and then the worst. In a notebook, buttons replay each.

    set_aside: the findings that a comment accepts.
    is_read: False if a missing package or Variable could change the graph.
    full: whether it is known of every task if it can run.
    doubts: what was not checked, each in a few words.
    """

    def __init__(
        self, scenario: Scenario, progress: Progress | None = None, upgrade: bool = False
    ) -> None:
        self.table = WhatIf(scenario, progress, plain_failures=False)
        self.dag_id, self.upgrade = scenario.dag.dag_id, upgrade
        has_run = bool(self.table.usual.run.dag_run)
        if not (has_run or self.table.plan.calendar.is_never_due):
            why = self.table.usual.run.why()
            raise LabError(f"The DAG {self.dag_id} starts no run, so it cannot be checked. {why}")
        self.accepted, self.is_read = Accepted(scenario.dag, KINDS), is_read(scenario.dag)
        checks = CHECKS + UPGRADE_CHECKS if upgrade else CHECKS
        checks = checks if has_run else [sure.NeverStarts]
        found = _with_effects([each for check in checks for each in self._find(check(self.table))])
        found.sort(key=lambda finding: bool(finding.unless))
        super().__init__(finding for finding in found if not finding.reason)
        self.set_aside = [finding for finding in found if finding.reason]
        dead = {name for each in found if each.kind == "never_runs" for name in each.task_ids}
        self.unreached = [name for name in self.table.idle if has_run and name not in dead]
        self.full, self.doubts = not self.unreached, list(self._doubts())

    def _find(self, check: Check) -> Iterator[Finding]:
        alike: dict[tuple[object, str, str], list[Trap]] = {}
        for trap in check.find():
            trap.unless = trap.unless or check.unless
            if check.needs_whole_graph and not self.is_read:
                trap.unless = trap.unless or PARTLY_READ
            reason = self.accepted.reason(check.kind, [trap.at, *trap.also_at])
            alike.setdefault((check.mistake(trap), trap.unless, reason), []).append(trap)
        for (_, _, reason), traps in alike.items():
            yield Finding(check, traps, reason)

    def _doubts(self) -> Iterator[str]:
        plan = self.table.plan
        tasks = plan.dag.tasks
        yield "runs with more than one failure or skip"
        if any(task.assumed and not task.may_skip for task in tasks):
            yield "skips in code that could not be read"
        if any(isinstance(task, Branch) and not task.origin.choices.are_all for task in tasks):
            yield "a branch that picks several tasks, where its code does not show it"
        if any(isinstance(task, ExternalTaskSensor) for task in tasks):
            yield "whether the runs that a sensor waits for exist"
        if any(plan.pools.get(name) == size for name, size in plan.dag.pools.items()):
            yield "whether the pools exist"
        if self.unreached:
            yield "tasks that no single event starts"
        if any(task.may_end_otherwise for task in tasks) or plan.version.covers_only:
            yield "parts that are not modelled"
        if absent_targets(tasks, world_of(plan)):
            yield "the DAGs that a task triggers"
        if plan.dag.deadline:
            yield "the alerts of `deadline`"
        if plan.dag.sla_miss_callback:
            yield "the alerts of `sla_miss_callback`, which only Airflow 2 calls"
        if plan.dag.origin.start_gaps:
            yield f"which runs start, with {listing(plan.dag.origin.start_gaps, 2)}"
        if plan.scenario.outcomes:
            yield "outcomes other than those that you gave"

    @property
    def title(self) -> str:
        """What was found."""
        possible = sum(bool(finding.unless) for finding in self)
        title = f"`{self.dag_id}`: {tally(len(self) - possible, possible)} found"
        title += "" if self.is_read else " in what could be read"
        return title + (f", {len(self.set_aside)} set aside" if self.set_aside else "")

    @property
    def notes(self) -> list[str]:
        """What is set aside, and what was not checked."""
        plan = self.table.plan
        notes = [f"Set aside, because {each.reason}: {each.sentence}" for each in self.set_aside]
        notes += [f"No single event starts {names(self.unreached)}."] if self.unreached else []
        if self.upgrade:
            notes.append("States were compared on Airflow {} and {}.".format(*versions(plan)))
        if self.upgrade and plan.dag.catchup is None and plan.calendar.timetable():
            notes.append(
                "`catchup` is not set. Airflow 2 then creates missed runs, and Airflow 3 does not."
            )
        return [*notes, *left_out(plan), not_checked(self.doubts)]

    def __repr__(self) -> str:
        found = [f"{n}. {each}\n    Lesson: {each.lesson}" for n, each in enumerate(self, 1)]
        return "\n\n".join([plain(self.title), *found, plain("\n".join(self.notes))])

    def model(self) -> Any:
        """The findings as the model of a panel."""
        from .panel import FindingsModel  # a terminal need not wait for the widgets

        return FindingsModel(self, self.title, self.notes)

    def panel(self) -> Any:
        """The findings as a widget."""
        from ...panels.panel import Panel

        return Panel(self.model())

    def _repr_mimebundle_(self, **kwargs: Any) -> dict[str, Any]:
        return dict(self.panel()._repr_mimebundle_(**kwargs)) | {"text/plain": repr(self)}


def _with_effects(found: list[Finding]) -> list[Finding]:
    """A failure that stops at a task which never runs is told with that task's finding."""
    causes = [
        each for each in found if each.kind == "never_runs" and (each.reason or not each.unless)
    ]
    cause_of = {name: each for each in causes for name in each.task_ids}
    kept = []
    for finding in found:
        is_effect = finding.kind == "hidden_failure" and cause_of.keys() >= {*finding.subjects}
        if is_effect and not finding.reason:
            effects = cause_of[finding.subjects[0]].effects
            effects.setdefault(finding.kind, []).extend(finding.task_ids)
        else:
            kept.append(finding)
    return kept


def is_read(dag: DAG) -> bool:
    """Whether the whole graph is known, or a comment accepts that it is not."""
    return dag.origin.is_fully_read or bool(Accepted(dag, KINDS).reason(NOT_READ, [dag.dag_id]))


def tally(sure: int, possible: int) -> str:
    counts = {"trap": sure, "possible trap": possible}
    return listing([counted(count, noun) for noun, count in counts.items() if count]) or "no traps"


def not_checked(doubts: list[str]) -> str:
    return f"Not checked: {'; '.join(doubts)}."


def traps(
    dag: DAG,
    outcomes: Mapping[str, Any] | None = None,
    airflow: str | None = None,
    *,
    pools: Mapping[str, int] | None = None,
    progress: Progress | None = None,
    upgrade: bool = False,
) -> Findings:
    """Check the DAG's `what_if` table for traps. Each has a sentence, advice and a case to replay.

    docs/traps.md has the kinds.
    outcomes, airflow, pools: as for `what_if`.
    progress: called with (rows simulated, rows in all), in place of the progress bar.
    upgrade: also find what changes from Airflow 2.11 to 3.
    """
    check_types(progress=progress, upgrade=upgrade)
    scenario = scenario_of(dag, outcomes, airflow, pools=pools)
    return Findings(scenario, progress or ProgressBar("Simulating"), upgrade)
