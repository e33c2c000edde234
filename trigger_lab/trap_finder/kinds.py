"""What each kind of trap looks like in a run. A rule's verdict always comes from `decide`."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from ..dag.states import BAD, FAILED, RUNNING, SKIPPED, SUCCESS, UPSTREAM_FAILED
from ..dag.tasks import Branch, Empty, Task
from ..dag.trigger_rule import R
from ..engine.decide import decide
from ..engine.plan import reach
from ..engine.rules import Verdict
from ..engine.trace import Cause, Event
from ..run import Run
from . import intent, roles
from .cases import HANDLER_RULES, Gate, always_fails
from .roles import Ancestors


class Sign(NamedTuple):
    """A trap seen in a run. Signs of one kind that share a cause are one finding."""

    kind: str
    task_id: str
    causes: tuple[str, ...]
    other: str = ""  # the ancestor that still runs, the gate that said no, or the like
    meant: str = ""  # why its author seems to want it


class Kind(NamedTuple):
    """A kind of trap, with the lesson that teaches it.

    find: gives its signs in one run. `above` has each task's ancestors.
    sentence: {task} is the sign's task with its rule, {cause} and {other} are the sign's, and
        {also} names fellow sufferers. Without one, `findings.py` works the words out.
    """

    lesson: str
    find: Callable[[Run, Ancestors], Iterator[Sign]] | None = None
    sentence: str = ""


def cleanups(run: Run) -> list[str]:
    """The tasks that are meant to come after all the work above them."""
    plan = run.plan
    return [
        name
        for name in plan.order
        if plan.rule[name] is R.ALL_DONE
        or plan.tasks[name].is_teardown
        or (plan.rule[name] is R.ONE_FAILED and roles.undoes(plan.tasks[name]))
    ]


def signs(run: Run, above: Ancestors) -> Iterator[Sign]:
    """The traps that one run is enough to show."""
    for kind in KINDS.values():
        yield from kind.find(run, above) if kind.find else ()


def hidden_failures(run: Run, above: Ancestors) -> Iterator[Sign]:
    """The causes are the tasks at which the failure stops spreading."""
    plan, tasks = run.plan, run.plan.tasks
    if run.state is not SUCCESS:
        return
    bad = {name: e for name, events in run.by_task.items() for e in events if e.state in BAD}
    for name in bad:
        own = (e.state is FAILED and e.cause is not Cause.FAIL_FAST for e in run.by_task[name])
        if any(own) and not tasks[name].is_teardown:
            reached = {name, *reach(name, plan.children, bad.__contains__)}
            ends = {child for parent in reached for child in plan.children[parent]} - reached
            stops = sorted(ends, key=lambda stop: (len(above[stop]), plan.position[stop]))
            stops = [stop for stop in stops if not tasks[stop].is_teardown] or stops
            causes = ("fail_fast",) if plan.dag.fail_fast else (*stops,) or (name,)
            yield Sign(
                "hidden_failure", name, causes, "", intent.tolerated(run, name, stops, above)
            )


def bad_choices(run: Run, above: Ancestors) -> Iterator[Sign]:
    for event in run.newest.values():
        if event.cause is Cause.BAD_CHOICE:
            wrong = set(event.detail.returned).difference(run.plan.tasks, run.plan.dag.groups)
            yield Sign("bad_choice", event.ti.task_id, (event.ti.task_id,), min(wrong))


def blocked_cleanups(run: Run, above: Ancestors) -> Iterator[Sign]:
    """Something is rented, and a later failure keeps it from being handed back."""
    plan = run.plan
    for name, (event, *_) in run.by_task.items():
        if event.state is not UPSTREAM_FAILED:
            continue
        for taker in roles.rented_by(plan, name, above):
            if run.states.get(taker) is not SUCCESS:
                continue
            others = filter(run.ran, run.by_task)
            if not any(taker in roles.rented_by(plan, other, above) for other in others):
                meant = intent.may_stay(plan, name, taker)
                yield Sign("blocked_cleanup", name, (name,), taker, meant)


def skipped_picks(run: Run, above: Ancestors) -> Iterator[Sign]:
    """A branch picks a join by its direct edge, and the skip of its other path then skips it."""
    for name, (end, *_) in run.by_task.items():
        is_choice = isinstance(end.ti.task, Branch) and end.ti.skips
        for pick in getattr(end.detail, "returned", ()) if is_choice else ():
            for event in run.by_task.get(pick, ())[:1]:
                if event.cause is Cause.RULE and skip_began(event).ti is end.ti:
                    yield Sign("pick_is_skipped", pick, (name,))


def skip_began(event: Event) -> Event:
    """The end of the task whose code began a skip."""
    while event.state is SKIPPED and event.by and event.cause in (Cause.RULE, Cause.FORCED_SKIP):
        event = event.by[0]
    return event


def skipper_of(run: Run, name: str) -> Task | None:
    """The task whose code began this one's skip. None if it is not skipped."""
    events = run.by_task.get(name)
    return skip_began(events[0]).ti.task if events and events[0].state is SKIPPED else None


def passed_gates(run: Run, above: Ancestors) -> Iterator[Sign]:
    """Work that runs below nothing but skips, which a gate or an outer branch began.

    A join needs its rule for the branch above it, so it is a trap if that branch was skipped too.
    """
    plan = run.plan
    skipped: dict[str, str] = {}  # each with the topmost branch that was skipped on the way to it
    for name in filter(run.by_task.get, plan.order):
        task, parents = plan.tasks[name], plan.parents[name]
        branch = next(filter(None, map(skipped.get, parents)), "")
        if run.by_task[name][0].state is SKIPPED:
            skipped[name] = branch or (name if isinstance(task, Branch) else "")
        if plan.rule[name] not in (R.NONE_FAILED, R.ALL_DONE) or not parents:
            continue
        if not (all(parent in skipped for parent in parents) and run.ran(name)):
            continue
        is_harmless = isinstance(task, Empty) and not work_below(run, name, above)
        if is_harmless or roles.releases(task):
            continue
        gate = skip_began(run.by_task[branch or parents[0]][0]).ti.task
        if not branch and isinstance(gate, Branch):
            # A notice on one path of a branch tells of that path, also when the other is picked.
            if plan.rule[name] is R.NONE_FAILED and roles.reports(task):
                yield Sign("passes_gate", name, (name,), gate.task_id)
        elif branch or isinstance(gate, Gate):
            meant = (
                "" if branch else f"`{plan.rule[name]}` on `{name}` seems written to pass that gate"
            )
            yield Sign("passes_gate", name, (name,), gate.task_id, meant)


def work_below(run: Run, name: str, above: Ancestors) -> list[str]:
    """The work below this task that ran."""
    below = (other for other in run.plan.order if name in above[other])
    return [other for other in below if run.ran(other) and roles.is_work(run.plan, other)]


def forced_skips(run: Run, above: Ancestors) -> Iterator[Sign]:
    """Tasks that were skipped from outside, although their own rule would have run them."""
    plan = run.plan
    for name, (event, *_) in run.by_task.items():
        if event.cause is not Cause.FORCED_SKIP or plan.rule[name] is R.ALL_SUCCESS:
            continue
        skipper, parents = event.by[0].ti.task, plan.parents[name]
        outside = intent.outside_parents(plan, name, skipper.task_id, above)
        states = [e for parent in parents for e in run.by_task.get(parent, ())]
        work, setups = ([e.state for e in states if e.ti.task.is_setup is s] for s in (False, True))
        wanted = decide(plan.tasks[name].trigger_rule, work, plan.version.name, setups=setups)
        counts = isinstance(skipper, Gate) or (outside and isinstance(skipper, Branch))
        if wanted.verdict is Verdict.RUN and counts:
            meant = intent.held_back(run, name, skipper.task_id, above)
            yield Sign("forced_skip", name, (skipper.task_id,), "", meant)


def early_joins(run: Run, above: Ancestors) -> Iterator[Sign]:
    """The success of a parent further up is enough, so the parent below it is never waited for."""
    plan = run.plan
    for name in (name for name in run.by_task if plan.rule[name] is R.ONE_SUCCESS):
        good = [parent for parent in plan.parents[name] if run.states.get(parent) is SUCCESS]
        for late in good if run.ran(name) and roles.matters(plan, name) else ():
            if not above[late].isdisjoint(good):
                yield Sign("join_starts_early", name, (name,), late)
                break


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
                    first = (s.task_id for s in found if s.other == other and not s.meant)
                    cause = next(filter(above[name].__contains__, first), name)
                    meant = intent.need_not_wait(run.plan, name, other, above)
                    found.append(Sign("early_cleanup", name, (cause,), other, meant))
                    break
        if event.state is RUNNING:
            running.add(name)
        elif event.ti.map_index < 0:
            running.discard(name)
    yield from found


def skipped_handlers(run: Run, above: Ancestors) -> Iterator[Sign]:
    """Handlers that look only at other handlers, whose success tells them that all is well.

    Those further down a row share the cause of the first that is skipped.
    """
    plan = run.plan
    handlers = [n for n in plan.order if plan.rule[n] in HANDLER_RULES and plan.parents[n]]
    quiet = {name for name in handlers if not always_fails(plan.tasks[name].outcome)}
    cause: dict[str, str] = {}
    handled_by: dict[str, str] = {}
    for name in filter(run.by_task.get, handlers):
        parents, event = plan.parents[name], run.by_task[name][0]
        if not quiet.issuperset(parents):
            continue
        cause[name] = next(filter(None, map(cause.get, parents)), name)
        above_it = (p if run.states.get(p) is SUCCESS else handled_by.get(p) for p in parents)
        first = next(filter(None, above_it), "")
        if first and event.state is SKIPPED and event.cause is Cause.RULE:
            handled_by[name] = first
            meant = intent.falls_back(plan, first) or intent.may_well_fail(plan, first)
            yield Sign("handler_below_handler", name, (cause[name],), first, meant)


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


# The worst comes first. Those with no `find` are in `slips.py`, `blind_spots.py` or `across.py`.
KINDS = {
    "hidden_failure": Kind("04_cleanup_and_alerts", hidden_failures),
    "bad_choice": Kind(
        "03_branching",
        bad_choices,
        "{task} can return `{other}`, which is no task or group of the DAG, and then it fails. "
        "In a group, an id starts with the group's.",
    ),
    "not_a_branch": Kind(
        "03_branching",
        sentence="{task} returns the id of one of its children, but it is no branch, so they all "
        "run{also}. Use `@task.branch` or `BranchPythonOperator`.",
    ),
    "rule_is_ignored": Kind(
        "02_the_rules",
        sentence="{task} keeps its rule{also}: `{other}` is set on the result of its `@task` call, "
        "where Airflow never looks. Pass it to `@task(...)` or `.override(...)`.",
    ),
    "rule_defies_comment": Kind(
        "02_the_rules",
        sentence="{task} does not run once a parent has failed{also}, though the comment on line "
        "{other} says that it does. `all_done` would.",
    ),
    "handler_without_parent": Kind(
        "04_cleanup_and_alerts",
        sentence="{task} runs at the start of every run{also}: with no parent, a rule is not "
        "asked. Put it below the work that it is to watch.",
    ),
    "timeout_is_a_skip": Kind(
        "09_sensors",
        sentence="{task} does not run when `{other}` times out{also}: `soft_fail` makes that a "
        "skip, and no failure. Take `soft_fail` off the sensor.",
    ),
    "never_runs": Kind("03_branching"),
    "pick_is_skipped": Kind(
        "03_branching",
        skipped_picks,
        "`{cause}` can pick {task}, which is skipped all the same{also}.",
    ),
    "passes_gate": Kind(
        "03_branching",
        passed_gates,
        "{task} runs although `{other}` called off the work above it{also}.",
    ),
    "forced_skip": Kind(
        "03_branching",
        forced_skips,
        "`{cause}` can skip {task} although that rule would run it{also}.",
    ),
    "one_item_skips_all": Kind(
        "10_mapping_and_groups",
        sentence="If one item of `{other}` skips itself, {task} is skipped for all items{also}.",
    ),
    "join_starts_early": Kind(
        "03_branching",
        early_joins,
        "{task} does not wait for its parent `{other}`{also}: another parent, further up, has "
        "succeeded before that starts.",
    ),
    "blocked_cleanup": Kind(
        "04_cleanup_and_alerts",
        blocked_cleanups,
        "{task} does not run if work fails after `{other}`{also}, so nothing is handed back.",
    ),
    "starts_at_once": Kind(
        "02_the_rules",
        sentence="{task} starts at once, before its parents have run{also}. `all_done` waits "
        "for them, however they end.",
    ),
    "outlives_cleanup": Kind(
        "04_cleanup_and_alerts",
        sentence="`{cause}` does not wait for {task}{also}, which is below `{other}` and may need "
        "what that makes.",
    ),
    "early_cleanup": Kind(
        "04_cleanup_and_alerts",
        early_cleanups,
        "{task} can start while `{other}` still runs{also}: it waits only for its direct parents, "
        "and they can end early.",
    ),
    "handler_below_handler": Kind(
        "04_cleanup_and_alerts",
        skipped_handlers,
        "{task} is skipped when work fails{also}: it sees only its direct parents, and the "
        "handler `{other}` runs and succeeds.",
    ),
    "unwatched_failure": Kind(
        "04_cleanup_and_alerts",
        sentence="If {task} fails{also}, the handler `{cause}` does not run: {other}.",
    ),
    "timing_decides": Kind(
        "02_the_rules",
        sentence="Finishing order decides what becomes of {task}, and so the run's state.",
    ),
    "sensors_fill_slots": Kind("09_sensors"),
    "past_stall": Kind("07_past_and_dates"),
    "version_differs": Kind("13_upgrading"),
}
