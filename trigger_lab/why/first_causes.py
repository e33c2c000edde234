"""A whole run at a glance: where each chain of causes begins, and what it held back."""

from collections import defaultdict
from dataclasses import dataclass, field

from ..dag.states import FAILED, NONE, SUCCESS, concern
from ..engine.snapshot import Snapshot
from ..engine.trace import Cause, Event, TaskInstance
from .real import needs_action
from .tasks import grounds, most_telling, scheduling, sentence
from .waits import no_instance
from .words import names, told

MOST_CAUSES = 12


@dataclass
class FirstCause:
    """The instances of one task that ended alike, and those that they held back."""

    events: dict[TaskInstance, Event] = field(default_factory=dict)
    held_back: list[Event] = field(default_factory=list)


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
    found = [_with_line(view, cause) for cause in _grouped(view)]
    found.sort(key=lambda each: (_worst_first(each[0]), each[0].time, each[1]))
    absent = [name for name in view.plan.tasks if name not in view.by_task]
    lines: list[tuple[Event | None, str]] = [*found]
    lines += [(None, no_instance(view, name)) for name in absent]
    more = len(lines) - MOST_CAUSES
    if more > 1:
        lines[MOST_CAUSES:] = [
            (None, f"There are {more} more causes. Name a task to see its cause.")
        ]
    return lines


def _grouped(view: Snapshot) -> list[FirstCause]:
    """The first causes of every instance that did not simply succeed."""
    starts = beginnings(view)
    causes: dict[object, FirstCause] = defaultdict(FirstCause)
    for event in view.newest.values():
        if event.state is not SUCCESS or event.cause is Cause.UNEXPLAINED or needs_action(event):
            first = starts[event.ti]
            cause = causes[first.ti.run, first.ti.task_id, first.state, first.cause]
            cause.events[first.ti] = first
            if first.ti is not event.ti:
                cause.held_back.append(event)
    return list(causes.values())


def _with_line(view: Snapshot, cause: FirstCause) -> tuple[Event, str]:
    first, *others = cause.events.values()
    sentences = [sentence(view, first, brief=True)]
    if others:
        sentences.append(f"The same applies to {names([other.ti.name for other in others])}.")
    if cause.held_back:
        so = "As a result," if first.ti.run is view.dag_run else "Because of `depends_on_past`,"
        sentences.append(f"{so} {told(cause.held_back)}.")
    return first, " ".join(sentences)


def _worst_first(first: Event) -> float:
    """The order of the states, with three causes that matter more than their state says."""
    if first.cause is Cause.DAGRUN_TIMEOUT:
        return concern(FAILED) - 0.5  # before the failures
    if first.cause is Cause.UNEXPLAINED:
        return concern(FAILED) + 0.5  # just after them
    if first.state is SUCCESS and needs_action(first):
        return concern(NONE)
    return concern(first.state)
