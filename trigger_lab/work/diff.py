"""What a change does to a DAG's behaviour: the rows that differ, what tasks wait for, new traps."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import combinations

import networkx as nx

from ..dag.assets import Condition, Joined, condition
from ..dag.dag import DAG
from ..dag.states import FAILED, FINAL, RUNNING, SKIPPED, SUCCESS
from ..dag.tasks import Task, TriggerDagRun
from ..dag.trigger_rule import R
from ..engine.decide import verdict
from ..engine.plan import Plan, reach
from ..engine.scenario import Scenario
from ..possibilities import Ending
from ..progress_bar import Progress
from ..what_if import Difference, WhatIf, changes, in_words
from ..why.words import listing, meaning, names
from .traps import Findings
from .traps.finding import Finding

Sections = dict[str, list[str]]  # sentences, by the keys of TITLES
TITLES = {
    "red_to_green": "DAG runs that failed, and now succeed",
    "rows": "Rows that change",
    "waits": "Tasks that wait for something else",
    "tasks": "Tasks and events that are new or removed",
    "traps": "New traps",
}


def diff(before: Scenario | None, after: Scenario, progress: Progress | None = None) -> Sections:
    """Each change in behaviour. It is empty if there is none. A new DAG has no `before`."""
    if before is None:
        found = {"tasks": ["The DAG is new."], "traps": list(new_traps(None, after))}
    elif _shape(before) == _shape(after):
        found = {}
    else:
        old, new = WhatIf(before, progress), WhatIf(after, progress)
        differences = new.differences(old)
        worst = [d for d in differences if (d.before.state, d.after.state) == (FAILED, SUCCESS)]
        others = [each for each in differences if each not in worst]
        found = {
            "red_to_green": list(changes_in_words(worst)),
            "rows": list(changes_in_words(others)),
            "waits": list(changed_waits(old, new)),
            "tasks": [*changed_tasks(old.plan, new.plan), *changed_events(old, new)],
            "traps": list(new_traps(before, after)),
        }
    return {key: lines for key, lines in found.items() if lines}


def _shape(scenario: Scenario) -> object:
    """Equal for two DAGs that need no simulation to be compared, as most in a repository are."""
    dag = scenario.dag
    tasks = [
        (type(task), vars(task) | {"dag": 0, "place": 0, "origin": replace(task.origin, calls=())})
        for task in dag.tasks
    ]
    arguments = scenario.airflow, dag.given(), dag.moving_start, dag.default_args
    return arguments, dag.groups, [*dag.graph.edges], tasks, [*map(_shape, scenario.of_others())]


def changes_in_words(differences: Iterable[Difference]) -> Iterator[str]:
    """Events that change in the same way share a sentence."""
    events: dict[str, list[str]] = {}
    for each in sorted(differences, key=lambda each: each.before.state is each.after.state):
        events.setdefault("; ".join(_effects(each)), []).append(each.after.words)
    for effects, words in events.items():
        yield f"If {listing([*dict.fromkeys(words)], 4, 'or')}: {effects}."


def _effects(difference: Difference) -> Iterator[str]:
    before, after = difference.before, difference.after
    if before.state is not after.state:
        yield f"the DAG run goes from {before.state} to {after.state}"
    alike: dict[str, list[str]] = {}
    for name in difference.tasks:
        change = f"from {in_words(before.states[name])} to {in_words(after.states[name])}"
        alike.setdefault(change, []).append(name)
    for change, ids in alike.items():
        yield f"{names(ids)} {'go' if ids[1:] else 'goes'} {change}"
    yield from _gained_and_lost("sets off", before.heard_by, after.heard_by)
    for verb, was, now in (
        ("emits", before.emitted, after.emitted),
        ("starts", before.started, after.started),
    ):
        yield from _gained_and_lost(
            verb, [f"`{name}`" for name in was], [f"`{name}`" for name in now]
        )
    if after.hides_failure and not after.heard_by:
        yield "nobody is alerted"
    if set(difference.tasks).intersection([*before.timing, *after.timing]):
        yield "timing decides some of these states"


def _gained_and_lost(verb: str, before: list[str], after: list[str]) -> Iterator[str]:
    for when, these, others in (("now", after, before), ("no longer", before, after)):
        if only := [each for each in these if each not in others]:
            yield f"the run {when} {verb} {listing(only, 3)}"


def with_changed_start(changes: Sections, old: DAG, new: DAG) -> Sections:
    """A table takes its run as given, so no row shows a change in what starts the run."""
    if _starters(old).keys() != _starters(new).keys():
        was, now = (listing([*_starters(dag).values()], last="or") for dag in (old, new))
        line = f"The DAG now waits for {now}. Before, it waited for {was}."
        changes = changes | {"waits": [line, *changes.get("waits", ())]}
    return {key: changes[key] for key in TITLES if key in changes}


def _starters(dag: DAG) -> dict[object, str]:
    found: dict[object, str] = {}
    if dag.schedule and not condition(dag.schedule):
        found["time"] = "its timetable"
    if dag.asset_condition:
        found[_in_any_order(dag.asset_condition)] = f"`{dag.asset_condition}`"
    return found or {None: "a trigger"}


def _in_any_order(assets: Condition) -> object:
    if isinstance(assets, Joined):
        return assets.SIGN, frozenset(map(_in_any_order, assets.parts))
    return assets


def changed_waits(old: WhatIf, new: WhatIf) -> Iterator[str]:
    """Final states do not tell when a task starts: all_done and always can give the same."""
    for name in (name for name in new.tasks if name in old.plan.tasks):
        parts = []
        if _rules_differ(old, new, name):
            was, now = old.plan.rule[name], new.plan.rule[name]
            parts.append(f"has `{now}` instead of `{was}`, so it {meaning(now, new.plan.version)}")
        gained, lost = _only_in(new.plan, old.plan, name), _only_in(old.plan, new.plan, name)
        parts += [f"now waits for {listing(gained, 6)}"] if gained else []
        parts += [f"no longer waits for {listing(lost, 6)}"] if lost else []
        if parts:
            yield f"`{name}` {'; it '.join(parts)}."


def _rules_differ(old: WhatIf, new: WhatIf, name: str) -> bool:
    """Whether the two rules disagree on some mix of the states that the parents can be in."""
    plan, rules = new.plan, {old.plan.rule[name], new.plan.rule[name]}
    parents = [plan.tasks[parent] for parent in plan.parents[name]]
    if len(rules) == 1 or not parents:
        return False
    states = {state for row in new.every_row for p in parents for state in row.states[p.task_id]}
    if any(plan.tasks[each].assumed for each in nx.ancestors(plan.graph, name)):
        states.add(SKIPPED)  # code that could not be read may skip
    states = {RUNNING, *states.intersection(FINAL)}
    most = sum(len(states) if parent.is_mapped else 1 for parent in parents)
    mixes = (mix for size in range(most) for mix in combinations(states, size + 1))
    version = {old.plan.rule[name]: old.plan.version.name, plan.rule[name]: plan.version.name}
    return any(len({verdict(r, frozenset(mix), version[r]) for r in rules}) > 1 for mix in mixes)


def _only_in(plan: Plan, other: Plan, name: str) -> list[str]:
    """What a task waits for in one DAG, and not in the other."""
    parents = set(plan.parents[name]).difference(other.parents[name])
    if parents and plan.rule[name] is R.ALL_SUCCESS and other.rule[name] is R.ALL_SUCCESS:
        # An edge adds nothing to a chain of tasks that each need all their parents.
        chain = reach(name, other.parents, lambda each: other.rule[each] is R.ALL_SUCCESS)
        parents -= chain.union(*(other.parents[each] for each in chain))
    found = [f"`{parent}`" for parent in plan.order if parent in parents]
    if set(plan.looks_back_at(name)).difference(other.looks_back_at(name)):
        found.append("the previous run")
    if _waits_for_run(plan.tasks[name]) and not _waits_for_run(other.tasks[name]):
        found.append("the run that it triggers")
    return found


def _waits_for_run(task: Task) -> bool:
    return isinstance(task, TriggerDagRun) and task.wait_for_completion


def changed_tasks(old: Plan, new: Plan) -> Iterator[str]:
    added: dict[str, list[str]] = {}
    for name in (name for name in new.order if name not in old.tasks):
        after = f" after {names(new.parents[name])}" if new.parents[name] else ""
        added.setdefault(f"with `{new.rule[name]}`{after}", []).append(name)
    for place, ids in added.items():
        yield f"New: {names(ids, 6)}, {place}."
    removed = [name for name in old.order if name not in new.tasks]
    if removed:
        yield f"Removed: {names(removed, 6)}."


def changed_events(old: WhatIf, new: WhatIf) -> Iterator[str]:
    """The skips, gates and picks that the code of a task allows in just one of the two DAGs."""
    for table, other, title in ((new, old, "New"), (old, new, "Removed")):
        for row in table.paths:
            event = row.possibility
            twin = other.plan.tasks.get(event.task.task_id) if event else None
            if event and twin and _is_ruled_out(event.ending, event.outcomes, event.task, twin):
                yield f"{title}: {row.words} ({changes(row, table.usual) or 'no state changes'})."


def _is_ruled_out(ending: Ending, outcomes: object, task: Task, twin: Task) -> bool:
    if ending is Ending.SKIPS_ITSELF:
        return task.may_skip and not twin.may_skip
    if ending is Ending.PICKS and all(each.origin.choices.are_all for each in (task, twin)):
        picks = [{task.task_id: pick} for pick in twin.origin.choices.known]
        return len(picks) > 1 and len(task.origin.choices.known) > 1 and outcomes not in picks
    return ending is Ending.CLOSES_GATE and type(task) is not type(twin)


def new_traps(before: Scenario | None, after: Scenario) -> Iterator[str]:
    old = Findings(before) if before else None
    found = [*old, *old.set_aside] if old is not None else []
    known = {(each.kind, trap.task_id or trap.at) for each in found for trap in each.traps}
    known |= {
        (kind, name) for each in found for kind in each.effects for name in each.effects[kind]
    }
    for finding in Findings(after):
        traps = [t for t in finding.traps if (finding.kind, t.task_id or t.at) not in known]
        if traps:
            new = Finding(finding.check, traps)
            also = f" The same applies to {names(new.task_ids[1:])}." if new.task_ids[1:] else ""
            yield f"{new.label}: {new.sentence}{also}"
