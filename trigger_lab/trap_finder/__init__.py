"""Search a DAG for the cases in which its trigger rules do what nobody meant."""

from collections.abc import Callable, Mapping
from typing import Any

from ..engine.scenario import Scenario
from ..why.explanation import gaps
from ..why.words import counted, names
from .cases import watchers
from .findings import Finding, Findings
from .kinds import Sign
from .proof import cannot_run
from .search import Search, Witness

__all__ = ["Finding", "Findings", "find_traps"]
KINDS = ("hidden_failure", "never_runs", "forced_skip", "early_cleanup", "timing_decides")


def find_traps(
    scenario: Scenario, progress: Callable[[int, int], object] | None = None
) -> Findings:
    """The scenario's traps, worst first. Its outcomes stay fixed."""
    outcomes = scenario.outcomes
    watching = watchers(scenario)
    search = Search(scenario, watching)
    search.run(progress or (lambda done, total: None))
    plan, dead = search.plan, cannot_run(search)
    tops: dict[str, str] = {}
    for name in filter(dead.__contains__, plan.order):
        tops[name] = next((tops[p] for p in plan.parents[name] if p in dead), name)
        search.seen[Sign("never_runs", name, (tops[name],))] = Witness({}, search.usual)
    found = [Finding(search, group) for group in _by_cause(search)]
    title = f"`{plan.dag.dag_id}`: {counted(len(found), 'trap') if found else 'no traps'} found"
    title += " in what could be read" if plan.dag.caveats else ""
    return Findings(found, title, not search.queue, _notes(search, dead, outcomes))


def _notes(search: Search, dead: set[str], outcomes: Mapping[str, Any]) -> list[str]:
    """How far the search went, and what it took as given."""
    plan = search.plan
    notes = [f"Searched fully, on Airflow {plan.version.name}: {search.tried:,} cases."]
    if search.queue:
        notes[0] = (
            f"The search was bounded, on Airflow {plan.version.name}: the {search.tried:,} most "
            "promising cases. A trap that needs another case is missed."
        )
    if unsure := [name for name in plan.order if name not in search.ran and name not in dead]:
        notes.append(f"No case that was tried ran {names(unsure)}.")
    skippers = [name for name, task in plan.tasks.items() if task.may_skip]
    also = f" and {names(skippers)} skip themselves" if skippers else " skips itself"
    notes.append(f"Assumed: a branch picks one child, and only a `soft_fail` sensor{also}.")
    notes += [f"`{name}` is a watcher: its code always fails." for name in search.watching]
    if outcomes:
        notes.append(f"Fixed as given: {names(list(outcomes))}.")
    return notes + gaps(plan)


def _by_cause(search: Search) -> list[list[Sign]]:
    """Signs that share a cause, the worst kind and the smallest case first."""
    order = {name: index for index, name in enumerate(search.plan.order)}

    def rank(sign: Sign) -> tuple[int, ...]:
        follows = sign.kind == "early_cleanup" and sign.causes != (sign.task_id,)
        size = len(search.seen[sign].case)
        return KINDS.index(sign.kind), follows, size, len(sign.causes), order[sign.task_id]

    groups: dict[tuple[str, str], list[Sign]] = {}
    for sign in sorted(search.seen, key=rank):
        keys = [(sign.kind, cause) for cause in sign.causes]
        group = next((groups[key] for key in keys if key in groups), [])
        group.append(sign)
        groups |= {key: group for key in keys if key not in groups and len(group) == 1}
    return list({id(group): group for group in groups.values()}.values())
