"""What each kind of trap looks like in a run. A rule's verdict always comes from `decide`."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ..dag.states import BAD, FAILED, RUNNING, SUCCESS
from ..dag.tasks import Branch, LatestOnly, ShortCircuit
from ..dag.trigger_rule import R
from ..engine.decide import decide
from ..engine.rules import Verdict
from ..engine.trace import Cause
from ..run import Run

Ancestors = Mapping[str, set[str]]


class Sign(NamedTuple):
    """A trap seen in a run. Signs of one kind that share a cause are one finding."""

    kind: str
    task_id: str
    causes: tuple[str, ...]
    other: str = ""  # the ancestor that still runs


def cleanups(run: Run) -> list[str]:
    """The tasks that are meant to come after all the work above them."""
    plan = run.plan
    return [n for n in plan.order if plan.rule[n] is R.ALL_DONE or plan.tasks[n].is_teardown]


def signs(run: Run, above: Ancestors) -> Iterator[Sign]:
    """The traps that one run is enough to show."""
    yield from hidden_failures(run)
    yield from forced_skips(run, above)
    yield from early_cleanups(run, above)


def hidden_failures(run: Run) -> Iterator[Sign]:
    """The causes are the tasks at which the failure stops spreading."""
    plan, tasks = run.plan, run.plan.tasks
    for name, events in run.by_task.items() if run.state is SUCCESS else ():
        own = (e.state is FAILED and e.cause is not Cause.FAIL_FAST for e in events)
        if any(own) and not tasks[name].is_teardown:
            reached, stops = {name}, []
            for child in plan.order:
                if not reached.isdisjoint(plan.parents[child]):
                    if any(event.state in BAD for event in run.by_task.get(child, ())):
                        reached.add(child)
                    else:
                        stops.append(child)
            stops = [stop for stop in stops if not tasks[stop].is_teardown] or stops
            yield Sign("hidden_failure", name, ("fail_fast",) if plan.dag.fail_fast else (*stops,))


def forced_skips(run: Run, above: Ancestors) -> Iterator[Sign]:
    """Tasks that were skipped from outside, although their own rule would have run them."""
    plan = run.plan
    for name, (event, *_) in run.by_task.items():
        if event.cause is not Cause.FORCED_SKIP or plan.rule[name] is R.ALL_SUCCESS:
            continue
        skipper, parents = event.by[0].ti.task, plan.parents[name]
        outside = any(skipper.task_id not in {parent, *above[parent]} for parent in parents)
        states = [e for parent in parents for e in run.by_task.get(parent, ())]
        work, setups = ([e.state for e in states if e.ti.task.is_setup is s] for s in (False, True))
        wanted = decide(plan.tasks[name].trigger_rule, work, plan.version.name, setups=setups)
        counts = isinstance(skipper, ShortCircuit | LatestOnly | Branch)
        if wanted.verdict is Verdict.RUN and counts and (outside or type(skipper) is not Branch):
            yield Sign("forced_skip", name, (skipper.task_id,))


def early_cleanups(run: Run, above: Ancestors) -> Iterator[Sign]:
    """A clean-up that is early only because one above it is shares that one's cause."""
    running: set[str] = set()
    unseen, found = set(cleanups(run)), list[Sign]()
    for event in run.trace.events if unseen else ():
        name = event.ti.task_id
        if event.ti.run is not run.dag_run:
            continue
        if name in unseen and event.cause in (Cause.STARTED, Cause.EMPTY):
            unseen.remove(name)
            for other in sorted(running & above[name]):
                if any(e.ti.at(event.time).state is RUNNING for e in run.by_task[other]):
                    first = (s.task_id for s in found if s.other == other)
                    cause = next(filter(above[name].__contains__, first), name)
                    found.append(Sign("early_cleanup", name, (cause,), other))
                    break
        if event.state is RUNNING:
            running.add(name)
        elif event.ti.map_index < 0:
            running.discard(name)
    yield from found


def timed_out(run: Run) -> bool:
    return run.trace.runs[0].events[-1].cause is Cause.DAGRUN_TIMEOUT


def timing_decides(green: Run, red: Run) -> Sign:
    """Two runs that differ only in durations. The cause is where they part, above the red leaf."""
    plan = red.plan
    differ = [e.ti.task_id for n, e in red.newest.items() if e.state != green.states.get(n)]
    # Skipped while it runs, a task can end the run as deadlocked with no state changed.
    cut = (e for e in red.newest.values() if e.try_number and e.cause is Cause.FORCED_SKIP)
    differ = differ or [event.ti.task_id for event in cut]
    name = next((n for n in differ if n in plan.leaves), [*differ, *plan.leaves][0])
    while above := [parent for parent in plan.parents[name] if parent in differ]:
        name = above[0]
    return Sign("timing_decides", name, ("fail_fast" if plan.dag.fail_fast else name,))
