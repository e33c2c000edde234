"""What the person may have missed: a repair that had no effect, or a default."""

from collections.abc import Iterator

import networkx as nx

from ..dag.states import BAD, FAILED, FINAL, NONE, SKIPPED, State
from ..dag.tasks import ExternalTaskSensor
from ..engine.external import states_seen, wanted_date
from ..engine.gates import left_over, sees_all_items
from ..engine.snapshot import Snapshot
from ..engine.trace import Cause, Event, TaskInstance
from .links import what_it_started
from .starts import no_run
from .waits import is_other_item
from .words import day, listing, names, time_of, told


def missed(view: Snapshot, event: Event, ruling: Event) -> Iterator[str]:
    """Sentences about the task of this event, its newest. `ruling` started or ended the task."""
    task = event.ti.task
    yield from _parents_changed_since(view, event.ti, ruling)
    yield from _skipped_again(event)
    yield from what_it_started(view, event)
    if isinstance(task, ExternalTaskSensor):
        yield from _other_dag(view, event, task)
    yield from _counted_other_items(view, event.ti, ruling)
    yield from _left_over_parents(view, event)
    starts = [e for e in event.ti.events if e.cause is Cause.STARTED and e.time <= view.time]
    if starts:
        yield from _failure_did_not_stop(view, event, starts[-1])


def _parents_changed_since(view: Snapshot, ti: TaskInstance, ruling: Event) -> Iterator[str]:
    if ruling.state is NONE:
        return
    changed = []
    for then in ruling.by:
        now = then.ti.at(view.time)
        if then.ti is not ti and now.state is not then.state:
            changed.append(now)
    causes = {event.cause for now in changed for event in now.ti.events}
    if causes & {Cause.CLEARED, Cause.MARKED}:
        yield (
            f"Since then {told(changed)}, but `{ti.name}` was not cleared, so it keeps its state. "
            f"Clear `{ti.name}` too."
        )
    elif changed:
        yield f"Since then {told(changed)}."


def _skipped_again(event: Event) -> Iterator[str]:
    if event.cause is not Cause.FORCED_SKIP or event.by[0].time >= event.time:
        return
    if any(each.cause is Cause.CLEARED and each.time <= event.time for each in event.ti.events):
        skipper = event.by[0].ti.name
        yield (
            f"`{event.ti.name}` was cleared, but the stored decision of `{skipper}` applies again. "
            f"Clear `{skipper}` to get a new decision."
        )


def _counted_other_items(view: Snapshot, ti: TaskInstance, ruling: Event) -> Iterator[str]:
    if ruling.cause is not Cause.RULE or not ti.task.mapped_group or ti.map_index < 0:
        return
    others = [event.ti.name for event in ruling.by if is_other_item(event.ti, ti)]
    if others and sees_all_items(view.plan, ti):
        version = view.plan.version.name
        yield f"On Airflow {version} this rule counts every item, including {names(others)}."


def _left_over_parents(view: Snapshot, event: Event) -> Iterator[str]:
    if event.state is not NONE:
        return
    for whole in left_over(view.plan, event.ti):
        yield (
            f"When Airflow {view.plan.version.name} expanded `{whole.task_id}`, it kept one extra "
            "instance. That instance ends as removed, and the `none_failed` rules never accept it."
        )


def _other_dag(view: Snapshot, event: Event, task: ExternalTaskSensor) -> Iterator[str]:
    """What the sensor looks for in the other DAG, and what is there."""
    dag_id = task.external_dag_id
    if not dag_id or not event.ti.try_number or view.real:
        return
    if dag_id not in view.trace.world:
        yield f"The sensor waits for `{dag_id}`, which is not simulated. Give `simulate` both DAGs."
        return
    what = f"`{task.external_task_id}`" if task.external_task_id else "the run"
    waits = f"The sensor waits for {what} of `{dag_id}`, dated {day(wanted_date(event.ti))}"
    time = event.time if event.state in FINAL else view.time
    states = states_seen(event.ti, view.trace.world[dag_id], time)
    if states is None:
        yield _no_such_run(view, waits, dag_id)
    elif not states:
        yield f"{waits}, but that run has no such task."
    else:
        yield _found(event, task, waits, states)


def _no_such_run(view: Snapshot, waits: str, dag_id: str) -> str:
    other = type(view)(view.trace.world[dag_id], -1, view.time)
    if not other.runs:
        return f"{waits}, but that DAG has no run. {no_run(other)}"
    dates = [run.dag_run.ds for run in other.runs if run.dag_run and run.logical_date]
    if not dates:
        return f"{waits}, but the runs of that DAG have no logical date, so none can match."
    return f"{waits}, but the runs of that DAG are dated {listing(dates)}. Set `execution_delta`."


def _found(event: Event, task: ExternalTaskSensor, waits: str, states: list[State]) -> str:
    found = ["with no state" if state is NONE else state for state in dict.fromkeys(states)]
    text = f"{waits}, and found it {listing(found)}."
    if event.state is FAILED and any(state in task.failed_states for state in states):
        return f"{text} That state is in `failed_states`, so the sensor raised an error."
    named = {*task.allowed_states, *task.failed_states, *task.skipped_states}
    if any(state in FINAL and state not in named for state in states):
        return (
            f"{text} A sensor stops early only for a state in `failed_states` or `skipped_states`."
        )
    return text


def _failure_did_not_stop(view: Snapshot, event: Event, start: Event) -> Iterator[str]:
    """The task went on, although a task that is not upstream of it failed meanwhile."""
    plan = view.plan
    if plan.dag.fail_fast or event.state in (*BAD, SKIPPED):
        return
    failed = [other for other in view.newest.values() if other.state is FAILED]
    upstream = nx.ancestors(plan.graph, event.ti.task_id) if failed else ()
    for other in (other for other in failed if other.ti.task_id not in upstream):
        if event is start or start.time <= other.time <= event.time:
            yield (
                f"`{other.ti.name}` failed at {time_of(other)}. A failure does not stop parallel "
                f"tasks, unless the DAG has `{plan.version.fail_fast_name}=True`."
            )
            return
