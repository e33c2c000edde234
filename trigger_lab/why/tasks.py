"""Why a task is in its state: one sentence for each event, from the newest back to the first."""

from collections.abc import Iterable, Sequence

from ..dag.errors import unknown
from ..dag.states import FAILED, FINAL, NONE, SKIPPED, SUCCESS, State, concern
from ..engine.attempts import End
from ..engine.snapshot import Snapshot
from ..engine.trace import Cause, Event
from .arguments import accounts
from .decisions import not_skipped
from .explanation import Explanation, notes_on
from .missed import missed
from .real import Report, unexplained
from .tries import own_try, rule_and_parents, why_it_started
from .waits import no_instance, waiting
from .words import names, time_of, told, told_with_time

LONGEST_CHAIN = 5


def explain_task(view: Snapshot, name: str, in_full: bool = True) -> Explanation:
    """The answer for a task, or for one instance of a mapped task such as "load[1]".

    in_full: after the causes, also tell what could have changed its state, and did not.
    """
    if not isinstance(name, str) or (name not in view.newest and name not in view.plan.tasks):
        raise unknown("task", name, [*view.plan.tasks, *view.newest])
    if name not in view.newest and name not in view.by_task:
        return Explanation([no_instance(view, name)], notes_on(view, name))
    lines = []
    if name in view.newest:
        event = view.newest[name]
    else:
        instances = view.by_task[name]
        lines.append(f"`{name}` is mapped: {told(instances)}.")
        event = most_telling(instances)
    chain, edges = causes(view, event)
    lines.append(sentence(view, event))
    lines += _chain_in_words(view, chain[1:])
    ruling = scheduling(event) or event
    lines += missed(view, event, ruling)
    if in_full:
        lines += not_skipped(view, event) + accounts(view, event, ruling)
    return Explanation(lines, notes_on(view, event.ti.task_id), edges)


def _chain_in_words(view: Snapshot, chain: list[Event]) -> list[str]:
    """A sentence for each cause. Of a long chain, only the two ends are told."""
    if len(chain) <= LONGEST_CHAIN:
        return [sentence(view, event, brief=True) for event in chain]
    first, *last = (sentence(view, event, brief=True) for event in (chain[0], *chain[-2:]))
    return [first, f"The chain continues through {len(chain) - 3} more tasks.", *last]


def most_telling(events: Iterable[Event]) -> Event:
    """The one to follow: an unfinished task, since it holds things up, or else the worst end."""
    return min(events, key=lambda event: (event.state in FINAL, concern(event.state)))


def causes(view: Snapshot, event: Event) -> tuple[list[Event], set[tuple[str, str]]]:
    """The chain of events back to the first cause, and the edges along which they acted."""
    chain, met = [event], {id(event)}
    edges: set[tuple[str, str]] = set()
    while True:
        scheduled = scheduling(event)
        if scheduled and len(chain) > 1:
            break  # a task that ran is its own cause, unless it is the one that was asked about
        by = scheduled.by if scheduled else grounds(view, event)
        if not by:
            break
        if event.ti.run is view.dag_run:
            # A mapped task is drawn as one card or as one for each item, so it has both names.
            starts = {name for cause in by for name in (cause.ti.task_id, cause.ti.name)}
            edges |= {(a, b) for a in starts for b in (event.ti.task_id, event.ti.name)}
        event = most_telling(by)
        if id(event) in met or (scheduled and event.state is SUCCESS):
            break  # that a task ran after its parents succeeded needs no more words
        met.add(id(event))
        chain.append(event)
    return chain, edges


def grounds(view: Snapshot, event: Event) -> Sequence[Event]:
    """The events that gave a task this state, or that keep it waiting."""
    return waiting(view, event).held_by if is_waiting(event) else event.by


def is_waiting(event: Event) -> bool:
    states = (NONE, State.SCHEDULED, State.UP_FOR_RESCHEDULE, State.DEFERRED)
    return event.state in states and event.cause not in (Cause.REPORTED, Cause.UNEXPLAINED)


def scheduling(event: Event) -> Event | None:
    """For an event of a task's own try: the ruling that let the task start."""
    own = (Cause.STARTED, Cause.EMPTY, Cause.REPORTED)
    if event.cause not in own and not isinstance(event.detail, End):
        return None
    rulings = (e for e in reversed(event.ti.events) if e.cause in (Cause.RULE, Cause.TEARDOWN_RULE))
    return next((e for e in rulings if e.state is State.SCHEDULED and e.time <= event.time), None)


def sentence(view: Snapshot, event: Event, brief: bool = False) -> str:
    """One event and its cause. `brief` leaves out why a task that ran was allowed to."""
    ti = event.ti
    task = f"`{ti.name}`" if ti.run is view.dag_run else f"`{ti.name}` of {ti.run.ds}"
    if event.cause is Cause.UNEXPLAINED:
        return f"{task} {unexplained(view, event)}"
    if is_waiting(event):
        return f"{task} {waiting(view, event).words}"
    scheduled = scheduling(event)
    if isinstance(event.detail, Report):
        text = f"{task} {event.detail.cause}"
    elif scheduled:
        text = own_try(task, event)
    else:
        return SENTENCES.get(event.cause, _marked)(view, task, event)
    if scheduled and not brief:
        return " ".join([text, *why_it_started(view, scheduled)])
    return text


# A state that the task's own code did not give. `task` is the subject of the sentence.


def _by_rule(view: Snapshot, task: str, event: Event) -> str:
    rule = rule_and_parents(view, event)
    if event.state is SKIPPED:
        return f"{task} was skipped by its own rule and never ran: {rule}."
    return f"{task} is upstream_failed and never ran: {rule}."


def _by_setup(view: Snapshot, task: str, event: Event) -> str:
    facts = told_with_time(event.by)
    return f"{task} is {event.state}: with any trigger rule it needs its setup, and {facts}."


def _saw_no_item(view: Snapshot, task: str, event: Event) -> str:
    return (
        f"{task} is {event.state} and never ran. `{event.ti.task.trigger_rule}` needs a successful "
        f"parent, but Airflow {view.plan.version.name} checked the rule before it expanded the "
        "task, and counted no item of its parents."
    )


def _no_list(view: Snapshot, task: str, event: Event) -> str:
    if not event.by:
        facts = "the task that returns the list has no instance"
    elif event.by[0].cause is Cause.MARKED and event.by[0].state is SUCCESS:
        facts = f"`{event.by[0].ti.name}` was marked as success and returned nothing"
    else:
        facts = told_with_time(event.by)
    return f"{task} is {event.state}: with any trigger rule it needs its list, and {facts}."


def _empty_list(view: Snapshot, task: str, event: Event) -> str:
    text = f"{task} was skipped: the list that it maps over is empty."
    mapped = [name for name in event.ti.task.expands_over if view.plan.tasks[name].is_mapped]
    return f"{text} Only the successful items of {names(mapped)} count." if mapped else text


def _forced_skip(view: Snapshot, task: str, event: Event) -> str:
    text = (
        f"{task} was skipped by `{event.by[0].ti.name}` at {time_of(event)}. This skip is forced: "
        f"it ignores the task's trigger rule, `{event.ti.task.trigger_rule}`."
    )
    states = [each.state for each in event.ti.events if each.time <= event.time]
    before = next(state for state in reversed(states) if state is not SKIPPED)
    if before in (NONE, State.SCHEDULED):
        return text
    return f"{text} Airflow overwrote the earlier state, {before}."


def _fail_fast(view: Snapshot, task: str, event: Event) -> str:
    what = "marked as failed while it ran" if event.state is FAILED else "skipped"
    setting = f"{view.plan.version.fail_fast_name}=True"
    return f"{task} was {what}: the DAG has `{setting}`, and {told_with_time(event.by)}."


def _dagrun_timeout(view: Snapshot, task: str, event: Event) -> str:
    when = time_of(event)
    return f"{task} was skipped: it was unfinished when the run hit its `dagrun_timeout` at {when}."


def _marked(view: Snapshot, task: str, event: Event) -> str:
    marked = f"{task} was marked as {event.state} by hand at {time_of(event)}."
    return f"{marked} Marking a task does not run its code."


SENTENCES = {
    Cause.RULE: _by_rule,
    Cause.TEARDOWN_RULE: _by_rule,
    Cause.SETUP: _by_setup,
    Cause.SAW_NO_ITEM: _saw_no_item,
    Cause.NO_LIST: _no_list,
    Cause.EMPTY_LIST: _empty_list,
    Cause.FORCED_SKIP: _forced_skip,
    Cause.FAIL_FAST: _fail_fast,
    Cause.DAGRUN_TIMEOUT: _dagrun_timeout,
}
