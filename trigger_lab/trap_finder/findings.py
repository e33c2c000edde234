"""Findings, and the report that lists them."""

from ..dag.outcomes import to_script
from ..dag.states import SUCCESS
from ..dag.tasks import Branch
from ..run import Run
from ..why.explanation import gaps
from ..why.words import listing, names, outcome_in_words, plain
from .cases import Case
from .fixes import confirmed_fix
from .kinds import Sign
from .search import Search


class Finding:
    """One trap. `simulate(dag, finding.outcomes)` replays it.

    kind, task_id: the task is the one that fails unseen, never runs, is skipped, starts early or
        is raced for. `task_ids` adds the others that suffer from the same cause.
    red_outcomes: for timing_decides, the durations that turn the green run red.
    fix, fixed: a change that the simulator has confirmed ("" if none), and the DAG with it.
    """

    def __init__(self, search: Search, group: list[Sign]) -> None:
        sign, (case, run, red) = group[0], search.seen[group[0]]
        self.kind, self.task_id, self.cause = sign.kind, sign.task_id, sign.causes[0]
        self.task_ids = list(dict.fromkeys(sign.task_id for sign in group))
        self.scenario = scenario = run.plan.scenario
        self.outcomes = dict(scenario.outcomes)
        self.red_outcomes = red and dict(search.scenario.changed(red).outcomes)
        self.sentence = _sentence(run, sign, self.task_ids[1:])
        self.fix, self.fixed = confirmed_fix(search, group)
        words = f"green if {_words(case)}; red if {_words(red)}." if red else f"{_words(case)}."
        if self.kind == "never_runs":
            words += " " + run.why(self.task_id).lines[0]
        self.lines = [self.sentence, f"Case: {words}"] + ([f"Fix: {self.fix}"] if self.fix else [])
        whole_run = self.kind in ("hidden_failure", "timing_decides")
        self.lines += gaps(run.plan, None if whole_run else self.task_id)

    def __repr__(self) -> str:
        return plain(f"{self.kind}: " + "\n    ".join(self.lines))


class Findings(list[Finding]):
    """The findings, worst first. `full` says whether the search left no case out."""

    def __init__(self, found: list[Finding], title: str, full: bool, notes: list[str]) -> None:
        super().__init__(found)
        self.title, self.full, self.notes = title, full, notes

    def __repr__(self) -> str:
        found = [f"{number}. {finding}" for number, finding in enumerate(self, 1)]
        return plain("\n\n".join([self.title, *found, "\n".join(self.notes)]))


def _words(case: Case) -> str:
    parts = [f"`{name}` {outcome_in_words(to_script(o))}" for name, o in case.items()]
    return listing(parts, 6) or "an ordinary run"


def _sentence(run: Run, sign: Sign, others: list[str]) -> str:
    plan, name, cause = run.plan, sign.task_id, sign.causes[0]
    task = f"`{name}` (`{plan.rule[name]}`)"
    also = f" (the same goes for {names(others)})" if others else ""
    if sign.kind == "hidden_failure":
        why = f"`{plan.version.fail_fast_name}` skips the tasks below it"
        if not plan.dag.fail_fast:
            end = "has no instance in this run"
            if events := run.by_task.get(cause):
                end = "succeeds" if events[0].state is SUCCESS else "is skipped"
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
        return f"Finishing order decides what becomes of {task}, and so whether the run is green."
    branches = any(isinstance(other, Branch) for other in plan.tasks.values())
    paths = " and whichever single path is picked" if branches else ""
    return f"{task} never runs{also}, whatever fails{paths}."
