"""Why a DAG run is in its state."""

import networkx as nx

from ..dag.states import BAD, FAILED, FINAL, NONE, SUCCESS, State
from ..engine.snapshot import Snapshot
from ..engine.trace import Cause
from .explanation import Explanation, notes_on
from .first_causes import first_causes
from .real import unexplained_run
from .tasks import causes, explain_task, most_telling, sentence
from .waits import no_run, run_exists, run_slot
from .words import names, span, time_in, told


def explain_run(view: Snapshot) -> Explanation:
    """The answer for the run as a whole."""
    notes, end = notes_on(view), view.run_event
    if end is None:
        return Explanation([no_run(view)], notes)
    if end.state is State.QUEUED:
        return Explanation([f"The run is queued. {run_slot(view)}"], notes)
    if (missing := len(view.plan.dates) - len(view.trace.runs)) > 0:
        notes.append(f"Later runs that are due but never created: {missing}. {run_slot(view)}")
    events, more = list(view.newest.values()), [*_marked_since(view), *run_exists(view)]
    unfinished = [event for event in events if event.state not in FINAL]
    follow = None
    if end.cause is Cause.DAGRUN_TIMEOUT:
        limit = span(view.plan.dag.dagrun_timeout or 0)
        lines = [f"The run failed: it was not finished within its `dagrun_timeout` of {limit}."]
    elif end.cause is Cause.DEADLOCK:
        when = time_in(view.dag_run, end.time)
        lines = [f"The run failed at {when} as deadlocked: no task could ever start."]
        overruled = [e for e in events if e.cause is Cause.FORCED_SKIP and e.try_number]
        follow = next(iter(overruled + unfinished), None)
    elif end.cause is Cause.UNEXPLAINED:
        lines = [unexplained_run(view, end)]
    elif end.cause is Cause.LEAVES:
        lines = [_by_leaves(view)]
        failed = [event for event in events if event.state is FAILED and event.time <= end.time]
        if end.state is FAILED:
            follow = most_telling(end.by)
        elif failed:
            lines[0] += f" That hides a failure: {told(failed)}."
            if not view.real:
                return _hidden_failure(view, lines, more, notes)
    else:
        stuck = view.stuck and view.time >= view.trace.moments()[-1]
        how = "stuck: it stays running until someone steps in" if stuck else "running"
        left = names([e.ti.name for e in unfinished]) or "no task"
        lines = [f"The run is {how}. Unfinished: {left}."]
        first = {name: index for index, name in enumerate(view.plan.order)}
        follow = min(unfinished, key=lambda e: (e.state is NONE, first[e.ti.task_id]), default=None)
    if view.real:
        return Explanation([*lines, *(line for _, line in first_causes(view))], notes)
    if follow is None:
        return Explanation([*lines, *more], notes)
    below = explain_task(view, follow.ti.name)
    return Explanation([*lines, *more, *below.lines], notes, below.edges)


def _marked_since(view: Snapshot) -> list[str]:
    end = view.run_event
    late = [
        e for e in view.newest.values() if e.cause is Cause.MARKED and end and e.time > end.time
    ]
    if not late or view.state not in FINAL:
        return []
    return [
        f"{names([e.ti.name for e in late])} was marked afterwards, but that cleared no task, so "
        "Airflow did not look at the run again. Mark the run too, or clear a task."
    ]


def _by_leaves(view: Snapshot) -> str:
    assert view.run_event
    leaves = told(view.run_event.by)
    aside = "" if all(task.counts_for_run for task in view.plan.dag.tasks) else ", teardowns aside"
    return (
        f"The run {'succeeded' if view.state is SUCCESS else 'failed'}: only its leaves count "
        f"(tasks with no children{aside}), and {leaves or 'it has none'}."
    )


def _hidden_failure(
    view: Snapshot, lines: list[str], more: list[str], notes: list[str]
) -> Explanation:
    """Show the step at which the failure stopped spreading."""
    plan, bad = view.plan, (event for event in view.newest.values() if event.state in BAD)
    children = (child for event in bad for child in plan.children[event.ti.task_id])
    below = (event for child in children for event in view.by_task.get(child, ()))
    stops = [e for e in below if e.state not in BAD and e.ti.task.counts_for_run]
    # A failure that also passes a stop by another path is hidden further down.
    ids = {each.ti.task_id for each in stops}
    lowest = (e for e in stops if ids.isdisjoint(nx.descendants(plan.graph, e.ti.task_id)))
    stop = next(lowest, None)
    if stop is None:
        lines.append("A failed teardown counts only with `on_failure_fail_dagrun=True`.")
        return Explanation([*lines, *more], notes)
    lines.append(sentence(view, stop))
    if stop.ti.task.is_teardown:
        lines.append("`on_failure_fail_dagrun=True` makes it the leaf, in place of the work.")
    elif not plan.dag.fail_fast:
        lines.append(
            "To see failures in the run's state, add a task that always fails, with `one_failed`, "
            "below all others. Or make a clean-up task a teardown."
        )
    return Explanation([*lines, *more], notes, causes(view, stop)[1])
