"""Why a DAG run is in its state."""

from collections.abc import Iterable, Sequence
from itertools import islice

from ..dag.states import BAD, FAILED, FINAL, NONE, SUCCESS, State
from ..engine.snapshot import Snapshot
from ..engine.trace import Cause, Event, RunEvent
from .explanation import Explanation, notes_on
from .first_causes import first_causes
from .links import silent_starters, waiting_events, what_it_started
from .real import unexplained_run
from .starts import no_run, run_exists, run_slot
from .tasks import causes, explain_task, most_telling, sentence
from .waits import no_instance
from .words import names, span, time_in, told

MOST_LINKS = 4


def explain_run(view: Snapshot) -> Explanation:
    """The answer for the run as a whole."""
    notes, end = notes_on(view), view.run_event
    if end is None:
        return Explanation([no_run(view), *_why_silent(view)], notes)
    if end.state is State.QUEUED:
        origin = [] if view.real else run_exists(view)
        return Explanation([f"The run is queued. {run_slot(view)}", *origin], notes)
    missing = len(view.plan.dates) - sum(not run.started_by for run in view.trace.runs)
    if missing > 0:
        notes.append(f"Later runs that are due but never created: {missing}. {run_slot(view)}")
    condition = view.plan.dag.asset_condition
    if condition and view.stuck and condition.is_met(waiting_events(view)):
        notes.append(f"Later asset events wait, and start no run. {run_slot(view)}")
    answer = _answer(view, end)
    if view.real:
        return Explanation([answer, *(line for _, line in first_causes(view))], notes)
    lines, edges = _course(view, end)
    lines = [answer, *_marked_since(view, end), *lines, *_links(view), *run_exists(view)]
    return Explanation(list(dict.fromkeys(lines)), notes, edges)


def _course(view: Snapshot, end: RunEvent) -> tuple[Sequence[str], Iterable[tuple[str, str]]]:
    """How the run came to its state, and the edges along which it did."""
    if not view.by_task:
        return [no_instance(view, name) for name in view.plan.order[:1]], ()
    if _hidden_failures(view, end):
        return _where_it_stopped(view)
    event = _event_to_follow(view, end)
    if event is None:
        return [], ()
    of_task = explain_task(view, event.ti.name, in_full=False)
    return of_task.lines, of_task.edges


def _links(view: Snapshot) -> list[str]:
    """What the run has done to other DAGs."""
    lines = (line for event in view.newest.values() for line in what_it_started(view, event))
    return list(islice(lines, MOST_LINKS))


def _why_silent(view: Snapshot) -> list[str]:
    """Follow the first task that should have started this DAG, in its own DAG."""
    for task, other in silent_starters(view)[:1]:
        if task.task_id not in other.by_task:
            return [f"In the DAG `{task.dag.dag_id}`, {no_instance(other, task.task_id)}"]
        chain, _ = causes(other, most_telling(other.by_task[task.task_id]))
        return [sentence(other, event, brief=True) for event in chain[:MOST_LINKS]]
    return []


def _answer(view: Snapshot, end: RunEvent) -> str:
    """The first line. `end` is the newest change in the run's state."""
    match end.cause:
        case Cause.DAGRUN_TIMEOUT:
            limit = span(view.plan.dag.dagrun_timeout or 0)
            return f"The run failed: it was not finished within its `dagrun_timeout` of {limit}."
        case Cause.DEADLOCK:
            when = time_in(view.dag_run, end.time)
            return f"The run failed at {when} as deadlocked: no task could ever start."
        case Cause.UNEXPLAINED:
            return unexplained_run(view, end)
        case Cause.LEAVES:
            return _by_leaves(view, end)
    left = names([event.ti.name for event in _unfinished(view)]) or "no task"
    if view.stuck and view.time >= view.trace.moments()[-1]:
        return f"The run is stuck: it stays running until someone acts. Unfinished: {left}."
    return f"The run is running. Unfinished: {left}."


def _event_to_follow(view: Snapshot, end: RunEvent) -> Event | None:
    """The task that says most about the run's state, if one does."""
    if end.cause is Cause.DAGRUN_TIMEOUT:
        return None
    if end.cause is Cause.LEAVES:
        return most_telling(end.by) if end.state is FAILED else None
    if end.cause is Cause.DEADLOCK:
        skipped = (event for event in view.newest.values() if event.cause is Cause.FORCED_SKIP)
        overruled = [event for event in skipped if event.try_number]
        return next(iter(overruled + _unfinished(view)), None)
    return min(
        _unfinished(view),
        key=lambda event: (event.state is NONE, view.plan.depth[event.ti.task_id]),
        default=None,
    )


def _unfinished(view: Snapshot) -> list[Event]:
    return [event for event in view.newest.values() if event.state not in FINAL]


def _hidden_failures(view: Snapshot, end: RunEvent) -> list[Event]:
    """The tasks that had failed when the run succeeded."""
    if end.cause is not Cause.LEAVES or end.state is FAILED:
        return []
    failed = (event for event in view.newest.values() if event.state is FAILED)
    return [event for event in failed if event.time <= end.time]


def _marked_since(view: Snapshot, end: RunEvent) -> list[str]:
    marked = (event for event in view.newest.values() if event.cause is Cause.MARKED)
    late = [event.ti.name for event in marked if event.time > end.time]
    if not late or end.state not in FINAL:
        return []
    return [
        f"{names(late)} was marked afterwards, but that cleared no task, so "
        "Airflow did not look at the run again. Mark the run too, or clear a task."
    ]


def _by_leaves(view: Snapshot, end: RunEvent) -> str:
    aside = (
        "" if all(task.counts_for_run for task in view.plan.dag.tasks) else ", apart from teardowns"
    )
    text = (
        f"The run {'succeeded' if end.state is SUCCESS else 'failed'}: only its leaves count "
        f"(tasks with no children{aside}), and {told(end.by) or 'it has none'}."
    )
    hidden = _hidden_failures(view, end)
    return f"{text} That hides a failure: {told(hidden)}." if hidden else text


def _where_it_stopped(view: Snapshot) -> tuple[list[str], set[tuple[str, str]]]:
    """Sentences on the step at which a hidden failure stopped spreading, and the edges to it."""
    stop = _last_stop(view)
    if stop is None:
        return ["A failed teardown counts only with `on_failure_fail_dagrun=True`."], set()
    lines = [sentence(view, stop)]
    if stop.ti.task.is_teardown:
        lines.append("`on_failure_fail_dagrun=True` makes it the leaf, in place of the work.")
    elif not view.plan.dag.fail_fast:
        lines.append(
            "To make such a run fail, add a last task downstream of all the others. Give it the "
            "rule `one_failed`, and let it raise an error. Or make a clean-up task a teardown."
        )
    _, edges = causes(view, stop)
    return lines, edges


def _last_stop(view: Snapshot) -> Event | None:
    """A task that did not fail although a parent did, and has no such task downstream."""
    plan = view.plan
    failed = [event.ti.task_id for event in view.newest.values() if event.state in BAD]
    children = dict.fromkeys(child for name in failed for child in plan.children[name])
    events = (event for child in children for event in view.by_task.get(child, ()))
    stops = [event for event in events if event.state not in BAD and event.ti.task.counts_for_run]
    ids = {stop.ti.task_id for stop in stops}
    upstream: set[str] = set()
    for name in reversed(plan.order):
        if name in ids or name in upstream:
            upstream.update(plan.parents[name])
    return next((stop for stop in stops if stop.ti.task_id not in upstream), None)
