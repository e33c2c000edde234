"""A whole run at a glance: where each chain of causes begins, and what it held back."""

from collections import defaultdict

from ..dag.states import FAILED, SKIPPED, SUCCESS
from ..engine.snapshot import Snapshot
from ..engine.trace import Cause, Event, TaskInstance
from .real import needs_action
from .tasks import grounds, most_telling, scheduling, sentence
from .waits import no_instance
from .words import names

MOST_CAUSES = 12


def beginnings(view: Snapshot) -> dict[TaskInstance, Event]:
    """The first cause of each instance. One that ran is its own."""
    found: dict[TaskInstance, Event] = {}
    steps: dict[object, Event | None] = {}
    for event in view.newest.values():
        chain: dict[TaskInstance, None] = {}
        while event.ti not in found and event.ti not in chain:
            ti = event.ti
            chain[ti] = None
            # The items of a task have the same parents, so a thousand cost no more than one.
            kind = (ti.run, ti.task_id, event.state, event.cause, id(event.by))
            key = ti if ti.task.mapped_group else kind
            if key not in steps:
                steps[key] = _step_back(view, event)
            event = steps[key] or event
        found |= dict.fromkeys(chain, found.get(event.ti, event))
    return found


def _step_back(view: Snapshot, event: Event) -> Event | None:
    """A chain begins at a task that ran, or at one whose rule wanted something to go wrong."""
    by = () if scheduling(event) else grounds(view, event)
    went_well = all(e.state is SUCCESS and e.cause is not Cause.UNEXPLAINED for e in by)
    if not by or (event.cause is Cause.RULE and went_well):
        return None
    return most_telling(sorted(by, key=lambda each: each.ti.task_id))  # the API has no other order


def first_causes(view: Snapshot) -> list[tuple[Event | None, str]]:
    """Each with its line, the worst first. Items of one task that ended alike share a line."""
    starts = beginnings(view)
    alike: dict[object, dict[TaskInstance, Event]] = defaultdict(dict)
    held: dict[object, list[str]] = defaultdict(list)
    for name, event in view.newest.items():
        if event.state is not SUCCESS or event.cause is Cause.UNEXPLAINED or needs_action(event):
            first = starts[event.ti]
            key = (first.ti.run, first.ti.task_id, first.state, first.cause)
            alike[key][first.ti] = first
            held[key] += [] if first.ti is event.ti else [name]
    lines = []
    for kind, firsts in alike.items():
        first, *others = firsts.values()
        line = sentence(view, first, brief=True)
        line += f" Likewise {names([each.ti.name for each in others])}." if others else ""
        how = "That" if first.ti.run is view.dag_run else "By `depends_on_past`, that"
        line += f" {how} held back {names(held[kind], 8)}." if held[kind] else ""
        lines.append((first, line))
    lines.sort(key=lambda each: (_rank(each[0]), each[0].time, each[1]))
    told: list[tuple[Event | None, str]] = [*lines]
    absent = (name for name in view.plan.tasks if name not in view.by_task)
    told += [(None, no_instance(view, name)) for name in absent]
    if (more := len(told) - MOST_CAUSES) > 1:
        told[MOST_CAUSES:] = [(None, f"And {more} more. Name a task to see its cause.")]
    return told


def _rank(first: Event) -> int:
    if first.cause is Cause.DAGRUN_TIMEOUT:
        return 0
    if first.cause is Cause.UNEXPLAINED:
        return 2
    if first.state is SUCCESS:
        return 3 if needs_action(first) else 5
    return {FAILED: 1, SKIPPED: 4}.get(first.state, 3)
