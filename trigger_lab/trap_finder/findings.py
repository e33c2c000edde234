"""Findings, and the report that lists them."""

from dataclasses import dataclass, field
from typing import Any

from ..engine.dag import DAG
from ..engine.outcomes import to_script
from ..engine.states import SUCCESS
from ..run import Run
from ..words import listing, names, outcome_in_words, plain
from .cases import NOT_LATEST, Case, replay
from .fixes import confirmed_fix
from .kinds import Sign
from .search import Search


@dataclass(frozen=True)
class Finding:
    """One trap. `simulate(dag, finding.outcomes)` replays it.

    task_id: the task that fails unseen, never runs, is skipped, starts early or is raced for.
    task_ids: that task, and the others that suffer from the same cause.
    runs: 2 if it takes a run that is not the latest: see `simulate(..., runs=2).runs[0]`.
    red_outcomes: for timing_decides, the durations that turn the green run red.
    fix, fixed: a change that the simulator has confirmed ("" if none), and the DAG with it.
    """

    kind: str
    task_id: str
    task_ids: list[str]
    outcomes: dict[str, Any]
    runs: int
    red_outcomes: dict[str, Any] | None
    sentence: str
    case: str
    fix: str
    fixed: DAG | None = field(compare=False)
    notes: list[str]
    scenario: Any = field(compare=False)

    def lines(self) -> list[str]:
        fix = [f"Fix: {self.fix}"] * bool(self.fix)
        return [self.sentence, f"Case: {self.case}", *fix, *self.notes]

    def __repr__(self) -> str:
        return plain(f"{self.kind}: " + "\n    ".join(self.lines()))


class Findings(list[Finding]):
    """The findings, worst first. `full` says whether the search left no case out."""

    def __init__(self, found: list[Finding], dag_id: str, full: bool, notes: list[str]) -> None:
        super().__init__(found)
        self.dag_id, self.full, self.notes = dag_id, full, notes

    @property
    def title(self) -> str:
        return f"`{self.dag_id}`: {len(self) or 'no'} trap{'s' * (len(self) != 1)} found"

    def __repr__(self) -> str:
        found = [f"{number}. {finding}" for number, finding in enumerate(self, 1)]
        return plain("\n\n".join([self.title, *found, "\n".join(self.notes)]))

    def _repr_mimebundle_(self, **kwargs: Any) -> dict[str, Any]:
        from ..views.findings import FindingsPanel  # a terminal need not wait for the widgets

        return FindingsPanel(self)._repr_mimebundle_(**kwargs) | {"text/plain": repr(self)}


def finding(search: Search, group: list[Sign]) -> Finding:
    """The finding for signs with one cause. The first has the smallest case."""
    sign, given = group[0], search.scenario.outcomes
    case, red = search.seen[sign]
    run, affected = replay(search.scenario, case), list(dict.fromkeys(s.task_id for s in group))
    text, words = _sentence(run, sign, affected[1:]), _in_words(case)
    red_outcomes = None
    if sign.kind == "timing_decides":
        words = f"green if {words}; red if {_in_words(red)}"
        red_outcomes = {**given, **{n: o for n, o in red.items() if o is not NOT_LATEST}}
    near = {sign.task_id, *search.above[sign.task_id]}
    odd = [
        f"`{name}` {task.not_modelled}"
        for name, task in run.plan.tasks.items()
        if task.not_modelled and (name in near or sign.kind in ("hidden_failure", "timing_decides"))
    ]
    notes = [f"Not modelled, and it could change this: {listing(odd, 3)}."] * bool(odd)
    scenario = run.plan.scenario
    return Finding(
        *(sign.kind, sign.task_id, affected, dict(scenario.outcomes), scenario.runs, red_outcomes),
        *(text, words + ".", *confirmed_fix(search, group), notes, scenario),
    )


def _in_words(case: Case) -> str:
    parts = [
        "the run is not the latest"
        if o is NOT_LATEST
        else f"`{n}` {outcome_in_words(to_script(o))}"
        for n, o in case.items()
    ]
    return listing(parts, 6) or "every task does what it usually does"


def _sentence(run: Run, sign: Sign, others: list[str]) -> str:
    plan, name, cause = run.plan, sign.task_id, sign.causes[0]
    task = f"`{name}` (`{plan.rule[name]}`)"
    also = f" (the same goes for {names(others)})" * bool(others)
    if sign.kind == "hidden_failure":
        why = f"`{plan.version.fail_fast_name}` skips the tasks below it"
        if not plan.dag.fail_fast:
            end = "succeeds" if run.by_task[cause][0].state is SUCCESS else "is skipped"
            why = f"the failure stops at `{cause}` (`{plan.rule[cause]}`), which {end}"
        return f"`{name}` can fail while the run ends as success{also}: {why}."
    if sign.kind == "forced_skip":
        return f"`{cause}` can skip {task} although that rule would run it{also}."
    if sign.kind == "early_cleanup":
        return (
            f"{task} can start while `{sign.other}` still runs{also}: it waits only for its "
            "direct parents, and they can end early."
        )
    if sign.kind == "timing_decides":
        return f"Finishing order decides the state of {task}, and so whether the run is green."
    return f"{task} never runs, whatever fails and whichever one child a branch picks{also}."
