"""Words for a run that really happened: what we cannot explain, and what we do not know."""

from typing import NamedTuple

import networkx as nx

from ..dag.states import BAD, FINAL, NONE
from ..engine.gates import Ruling
from ..engine.rules import Clause, Verdict
from ..engine.snapshot import Snapshot
from ..engine.trace import Cause, Event, RunEvent
from .words import names, ruling_in_words, told

# Why a state is unexplained. None of these claims to know the cause.
DIFFERS = "Someone may have marked or cleared a task, or the DAG may have changed."
LACKS_FILE = "The API also leaves out setups and how tasks are mapped: add the DAG file."
NEVER_RAN = "It has no try, so its code never ran: someone may have marked it."
NOT_YET = "Nothing that we can see holds it. The scheduler may be late, or at its `parallelism`."
CHANGED_LATER = "But it was changed well after its try had ended: someone may have marked it."
STOPPED = "But it may have been stopped from outside: by `fail_fast`, a timeout or a mark."
AFTER_A_FAILURE = (
    "A task had failed, so `fail_fast` may have skipped it, or someone marked the run failed. "
    "The API shows neither: add the DAG file."
)


class Report(NamedTuple):
    """A cause in words, what to do about it, and the address of the page to open."""

    cause: str
    action: str = ""
    page: str = ""


class Unexplained(NamedTuple):
    """The detail of such an event: what the rules alone give, and a hint."""

    ruling: Ruling
    hint: str


def needs_action(event: Event) -> bool:
    return isinstance(event.detail, Report) and bool(event.detail.action)


def what_if_notes(view: Snapshot) -> list[str]:
    """Where a simulation of a real run rests on something that is not known."""
    origin = view.plan.dag.real_run
    return list(origin.notes_on(view)) if origin and not view.real else []


def unexplained(view: Snapshot, event: Event) -> str:
    """The real state, and beside it what the rules alone give."""
    (verdict, cause, by, clause), hint = event.detail
    state = "has no state" if event.state is NONE else f"is {event.state}"
    gives = {Verdict.RUN: "let it run", Verdict.WAIT: "make it wait"}.get(
        verdict, f"make it {verdict}"
    )
    because = f", as {told(by)}" if by else ""
    if verdict is Verdict.WAIT and by:
        because = f" for {names([each.ti.name for each in by])}"
    elif cause is Cause.FORCED_SKIP:
        because = f", as `{by[0].ti.name}` passed it over"
    elif cause is Cause.WAITS_FOR_PAST:
        because = " for the previous run"
    elif isinstance(clause, Clause) and cause is Cause.RULE and by:
        rule = event.ti.task.trigger_rule
        because = ": " + ruling_in_words(rule, view.plan.version, clause, told(by), ())
    return f"{state}, which is unexplained. The rules alone {gives}{because}. {hint}"


def unexplained_run(view: Snapshot, end: RunEvent) -> str:
    leaves = [event for name in view.plan.leaves for event in view.by_task.get(name, ())]
    gives = "failed" if any(event.state in BAD for event in leaves) else "success"
    if any(event.state not in FINAL for event in view.newest.values()):
        gives = "running"
    text = (
        f"The run is {end.state}, which is unexplained: its tasks alone make it {gives}. "
        "Someone may have marked it, or a task after it had ended."
    )
    if any(task.is_teardown for task in view.plan.tasks.values()):
        text += " Or a teardown has `on_failure_fail_dagrun`, which the API leaves out."
    return text


def unexplained_above(view: Snapshot, task_id: str | None) -> list[str]:
    """A note, if the answer for this task rests on a state that is unexplained."""
    if not (view.real and task_id):
        return []
    above = nx.ancestors(view.plan.graph, task_id)
    events = (event for event in view.newest.values() if event.cause is Cause.UNEXPLAINED)
    odd = [event.ti.name for event in events if event.ti.task_id in above]
    return [f"Upstream, the state of {names(odd)} is unexplained."] if odd else []
