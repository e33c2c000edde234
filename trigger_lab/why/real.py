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
LACKS_FILE = "The API does not show setups or how tasks are mapped. Add the DAG file."
NEVER_RAN = "The task has no try, so its code never ran. Someone may have marked it."
NOT_YET = "The API shows no reason to wait. The scheduler may be slow, or `parallelism` is reached."
CHANGED_LATER = "But its state changed long after its try ended. Someone may have marked it."
STOPPED = "But `fail_fast`, a timeout or a person may have stopped the task."
AFTER_A_FAILURE = (
    "Another task had failed, so `fail_fast` may have skipped this task. Or someone marked the "
    "run as failed. The API does not show either cause. Add the DAG file."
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
    because = f", because {told(by)}" if by else ""
    if verdict is Verdict.WAIT and by:
        because = f" for {names([each.ti.name for each in by])}"
    elif cause is Cause.FORCED_SKIP:
        because = f", because `{by[0].ti.name}` decided to skip it"
    elif cause is Cause.WAITS_FOR_PAST:
        because = " for the previous run"
    elif isinstance(clause, Clause) and cause is Cause.RULE and by:
        rule = event.ti.task.trigger_rule
        because = ": " + ruling_in_words(rule, view.plan.version, clause, told(by), ())
    return f"{state}, which is unexplained. The trigger rules would {gives}{because}. {hint}"


def unexplained_run(view: Snapshot, end: RunEvent) -> str:
    leaves = [event for name in view.plan.leaves for event in view.by_task.get(name, ())]
    gives = "failed" if any(event.state in BAD for event in leaves) else "success"
    if any(event.state not in FINAL for event in view.newest.values()):
        gives = "running"
    text = (
        f"The run is {end.state}, which is unexplained: the states of its tasks would make it "
        f"{gives}. Someone may have marked the run, or marked a task after the run ended."
    )
    if any(task.is_teardown for task in view.plan.tasks.values()):
        text += " Or a teardown has `on_failure_fail_dagrun`, which the API does not show."
    return text


def unexplained_above(view: Snapshot, task_id: str | None) -> list[str]:
    """A note, if the answer for this task rests on a state that is unexplained."""
    if not (view.real and task_id):
        return []
    above = nx.ancestors(view.plan.graph, task_id)
    events = (event for event in view.newest.values() if event.cause is Cause.UNEXPLAINED)
    odd = [event.ti.name for event in events if event.ti.task_id in above]
    return [f"Upstream, the state of {names(odd)} is unexplained."] if odd else []
