"""Search a DAG for the cases in which its trigger rules do what nobody meant."""

from collections.abc import Callable, Iterator

from ..airflow_io.origin import origin
from ..dag.tasks import Branch, ExternalTaskSensor, Task
from ..dag.trigger_rule import R
from ..engine.plan import Plan
from ..engine.scenario import Scenario
from ..why.explanation import gaps
from ..why.words import counted, listing, names
from . import across
from .accepted import comments_of
from .blind_spots import blind_spots
from .cases import in_one_run
from .causes import grouped
from .findings import Finding, Findings
from .kinds import Sign
from .proof import cannot_run, starved
from .search import Search, Witness
from .slips import slips
from .trial import Trials

__all__ = ["Finding", "Findings", "find_traps"]
EVERY = 50  # cases between two calls of `progress`


def find_traps(
    scenario: Scenario, progress: Callable[[int, int], object] | None = None, upgrade: bool = False
) -> Findings:
    """The scenario's traps, worst first. Its outcomes stay fixed."""
    comments, search = comments_of(scenario.dag), Search(Plan(in_one_run(scenario)))
    for count in search.steps():
        if progress and count % EVERY == 0:
            progress(count, search.limit)
    dead = _note_dead(search)
    for look in (slips, blind_spots, across.full_slots, across.stalls):
        search.seen |= dict(look(search))
    search.seen |= dict(across.differences(search)) if upgrade else {}
    trials, found = Trials(search), Findings()
    found.dag_id, found.set_aside = scenario.dag.dag_id, []
    for group in grouped(search, comments):
        if group.reason:
            found.set_aside.append(Finding(search, group, None))
        else:
            found.append(Finding(search, group, trials.fix_for(group)))
    if progress and search.count >= EVERY:
        progress(search.limit, search.limit)

    found.full, found.doubts = search.is_full, list(_doubts(search))
    found.notes = [f"Set aside, since {f.reason}: {f.sentence}" for f in found.set_aside]
    found.notes += _notes(search, dead, upgrade)
    if trials.are_cut_short:
        found.notes.append("Fixes were sought for the first findings only. Mend those first.")
    return found


def _note_dead(search: Search) -> set[str]:
    """A task that never runs shares the cause of the topmost such task above it."""
    plan, dead = search.plan, cannot_run(search)
    hungry, tops, firsts = starved(plan), dict[str, str](), dict[str, str]()
    for name in filter(dead.__contains__, plan.order):
        top = firsts.setdefault(hungry[name], name) if name in hungry else name
        tops[name] = next((tops[p] for p in plan.parents[name] if p in dead), top)
        search.seen[Sign("never_runs", name, (tops[name],))] = Witness({}, search.usual)
    return dead


def _doubts(search: Search) -> Iterator[str]:
    """Each thing that could hide a trap from this search, in a few words."""
    plan, tasks = search.plan, search.plan.tasks
    if not search.is_full:
        yield "in a bounded search"
    if plan.dag.caveats:
        yield "in what could be read"
    if any(task.not_modelled for task in tasks.values()) or plan.version.covers_only:
        yield "with parts not modelled"
    if len(search.usual.by_task) < len(tasks):
        yield "in the first run only"
    if plan.scenario.outcomes:
        yield "with outcomes fixed"
    # A skip that we do not know of matters where it meets another parent or another rule.
    meets = [n for n in tasks if len(plan.parents[n]) > 1 or plan.rule[n] is not R.ALL_SUCCESS]
    near = (tasks[name] for name in set[str]().union(*(search.above[name] for name in meets)))
    branches = (task for task in tasks.values() if isinstance(task, Branch))
    assumed = {
        "a branch picks one child": any(not origin(task).choices.are_all for task in branches),
        "no task skips itself unseen": any(_might_skip(search, task) for task in near),
        "the runs it waits for exist": any(type(t) is ExternalTaskSensor for t in tasks.values()),
        "its pools exist": any(plan.pools.get(n) == size for n, size in plan.dag.pools.items()),
    }
    if any(assumed.values()):
        yield f"assuming that {listing([words for words, holds in assumed.items() if holds])}"


def _might_skip(search: Search, task: Task) -> bool:
    options = search.options[task.task_id]
    return "failed" in options and "skipped" not in options and task.assumed is not False


def _notes(search: Search, dead: set[str], upgrade: bool) -> list[str]:
    """How far the search went, and what it took as given."""
    plan, cases = search.plan, counted(search.count, "case")
    notes = [f"Searched fully, on Airflow {plan.version.name}: {cases}."]
    if not search.is_full:
        notes[0] = (
            f"The search was bounded, on Airflow {plan.version.name}: the most promising {cases}. "
            "A trap that needs another case is missed."
        )
    if absent := [name for name in plan.order if name not in search.usual.by_task]:
        notes.append(f"The dates of {names(absent)} do not include the run that was searched.")
    if unsure := [name for name in plan.order if name not in search.ran and name not in dead]:
        notes.append(f"No case that was tried ran {names(unsure)}.")
    if skippers := [name for name, options in search.options.items() if "skipped" in options]:
        notes.append(f"Tried as skipping itself: {names(skippers)}.")
    notes += [f"`{name}` is a watcher: its code always fails." for name in search.watching]
    if plan.scenario.outcomes:
        notes.append(f"Fixed as given: {names(list(plan.scenario.outcomes))}.")
    if upgrade:
        notes.append(
            "Task states were compared on Airflow {} and {}.".format(*across.versions(plan))
        )
        if plan.dag.catchup is None and plan.dag.start_date and plan.calendar.timetable():
            notes.append(
                "`catchup` is not set: Airflow 2 makes up for missed runs, and 3 does not."
            )
    return notes + gaps(plan)
