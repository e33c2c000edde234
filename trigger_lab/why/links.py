"""What one DAG does to the next: asset events and triggers, and why none came."""

from collections.abc import Iterator
from typing import cast

from ..dag.assets import Asset
from ..dag.errors import suggest
from ..dag.states import BAD, FAILED, FINAL, SUCCESS
from ..dag.tasks import Task, TriggerDagRun
from ..engine.plan import starters_of
from ..engine.snapshot import Snapshot
from ..engine.starts import MOST_RUNS_IN_A_LOOP
from ..engine.trace import Cause, DagRun, Event, TaskInstance, Trace
from .words import counted, listing, names, time_of, told


def task_of(ti: TaskInstance) -> str:
    return f"`{ti.name}` of the DAG `{ti.run.plan.dag.dag_id}`"


def _assets(assets: list[Asset] | tuple[Asset, ...]) -> str:
    return names([asset.name.replace("`", "'") for asset in assets])


# Seen from the DAG that waits


def silent_starters(view: Snapshot) -> list[tuple[Task, Snapshot]]:
    """The tasks that have not sent what this DAG waits for, each with the last run of its DAG."""
    world, missing = view.trace.world, set(_missing(view))
    tasks = starters_of(view.plan.dag, (trace.plan.dag for trace in world.values()))
    return [
        (task, type(view)(world[task.dag.dag_id], -1, view.time))
        for task in (tasks if len(world) > 1 else ())
        if isinstance(task, TriggerDagRun) or missing.intersection(task.outlets)
    ]


def waiting_events(view: Snapshot) -> set[Asset]:
    """The assets with an event that has arrived, and has started no run so far."""
    queued = {asset for asset, event in view.trace.queue if event.time <= view.time}
    return queued | {
        asset
        for run in view.trace.runs
        for event in run.started_by
        if event.time <= view.time < run.events[0].time
        for asset in event.ti.task.outlets
    }


def _missing(view: Snapshot) -> list[Asset]:
    condition, queued = view.plan.dag.asset_condition, waiting_events(view)
    return [asset for asset in (condition.assets if condition else ()) if asset not in queued]


def why_not_started(view: Snapshot) -> Iterator[str]:
    """What became of each task that could have started this DAG."""
    condition, missing = view.plan.dag.asset_condition, _missing(view)
    arrived = [asset for asset in (condition.assets if condition else ()) if asset not in missing]
    if arrived and missing:
        yield f"It has an event of {_assets(arrived)}, but none of {_assets(missing)}."
    for task, other in silent_starters(view)[:3]:
        yield _silence(task, other)
    plans = [trace.plan for trace in view.trace.world.values()]
    outlets = {asset for plan in plans for task in plan.tasks.values() for asset in task.outlets}
    for asset in [asset for asset in missing if asset not in outlets][:3]:
        hint = suggest(asset.name, sorted(each.name for each in outlets))
        advice = hint if hint.startswith("Did") else "Give `simulate` the DAG that emits it too."
        yield f"No simulated task has {_assets([asset])} in its `outlets`. {advice}"


def _silence(task: Task, other: Snapshot) -> str:
    events = other.by_task.get(task.task_id, [])
    if not events:
        fact = f"`{task.task_id}` has no instance" if other.run_event else "there is no run"
    elif events[0].cause is Cause.MARKED and events[0].state is SUCCESS:
        fact = f"`{task.task_id}` was only marked successful"
    else:
        fact = told(events)
    if isinstance(task, TriggerDagRun):
        return f"In the DAG `{task.dag.dag_id}`, {fact}, so it has triggered nothing."
    return (
        f"In the DAG `{task.dag.dag_id}`, {fact}. A task emits {_assets(task.outlets)} only when "
        "it runs and succeeds."
    )


def asset_events(view: Snapshot, run: DagRun) -> Iterator[str]:
    """The events that started this run, and how this version counts them."""
    condition, version = view.plan.dag.asset_condition, view.plan.version
    if not (condition and run.started_by):
        yield f"We assume that asset events started this run. The schedule is `{condition}`."
        return
    sources = list(dict.fromkeys(f"{task_of(e.ti)} at {time_of(e)}" for e in run.started_by))
    yield f"Asset events started this run, from {listing(sources)}."
    for event in run.started_by[:3]:
        yield from _announces_nothing(event)
    if len(run.started_by) > 1:
        why = "With an AND" if condition.has_and else f"On Airflow {version.name}"
        yield f"{why}, one run takes all the events that wait."
    elif len(view.trace.runs) > 1 and version.run_for_each_asset_event:
        yield f"On Airflow {version.name}, each event gets a run of its own."


def _announces_nothing(success: Event) -> Iterator[str]:
    ti = success.ti
    parents = (each.at(success.time) for each in ti.run.tis(ti.run.plan.parents[ti.task_id]))
    failed = [event for event in parents if event.state in BAD]
    if failed:
        yield (
            f"The rule of `{ti.name}` let it run although {told(failed)}, so its event may "
            "announce data that never arrived."
        )


def link_notes(view: Snapshot) -> Iterator[str]:
    """What could change which runs this DAG gets."""
    trace, dag = view.trace, view.plan.dag
    if any(each.is_cut for each in trace.world.values()):
        yield f"These DAGs start each other in a loop. We stop at {MOST_RUNS_IN_A_LOOP} runs."
    if len(trace.world) < 2 or view.real:
        return
    if count_may_vary(trace):
        yield "Timing decides how many runs there are: asset events came at the same moment."
    for task in starters_of(dag, (each.plan.dag for each in trace.world.values())):
        runs = type(view)(trace.world[task.dag.dag_id]).runs
        if any(e.ti.name in run.timing for run in runs for e in run.by_task.get(task.task_id, ())):
            yield f"Timing decides `{task.task_id}` of `{task.dag.dag_id}`, and so the runs here."
    for ti in view.dag_run.tis(view.by_task) if view.dag_run else ():
        other = ti.target if getattr(ti.task, "wait_for_completion", False) else None
        if other and type(view)(trace.world[other.plan.dag.dag_id], other.index).timing:
            yield f"Timing decides tasks in the run that `{ti.name}` waits for."


def count_may_vary(trace: Trace, within: float = 0) -> bool:
    """Whether a run that takes all waiting events could have come between two of them."""
    condition = trace.plan.dag.asset_condition
    if not condition or (trace.plan.version.run_for_each_asset_event and not condition.has_and):
        return False
    for run in trace.runs:
        events = list(dict.fromkeys(run.started_by))
        for late in events if len(events) > 1 else ():
            rest = {asset for e in events if e is not late for asset in e.ti.task.outlets}
            if run.events[0].time - late.time <= within and condition.is_met(rest):
                return True
    return False


# Seen from the task that starts it


def what_it_started(view: Snapshot, event: Event) -> Iterator[str]:
    """What the task's outlets and its trigger have done, or why they have not."""
    task = event.ti.task
    if view.real:
        return
    if isinstance(task, TriggerDagRun):
        yield from _trigger(view, event, task)
    if task.outlets and event.state in FINAL:
        yield from _outlets(view, event)


def _outlets(view: Snapshot, event: Event) -> Iterator[str]:
    ti, assets = event.ti, _assets(event.ti.task.outlets)
    own = [e for _, e in ti.run.emitted if e.ti is ti and e.time <= view.time]
    if not own:
        how = "was only marked as success" if event.state is SUCCESS else "did not succeed"
        yield f"`{ti.name}` {how}, so it emitted no asset event for {assets}, and starts no DAG."
        return
    started = [run for run in view.started if any(e.ti is ti for e in run.started_by)]
    dags = list(dict.fromkeys(run.plan.dag.dag_id for run in started))
    effect = f", which started {counted(len(started), 'run')} of {names(dags)}" if dags else ""
    yield f"`{ti.name}` emitted an asset event for {assets}{effect}."
    yield from _announces_nothing(own[-1])


def _trigger(view: Snapshot, event: Event, task: TriggerDagRun) -> Iterator[str]:
    run, dag_id = event.ti.target, task.trigger_dag_id
    if dag_id not in view.trace.world or len(view.trace.world) < 2:
        yield f"The run of `{dag_id}` that it triggers is not simulated. Give `simulate` both DAGs."
    if run is None or event.cause is Cause.RUN_EXISTS or run.events[0].time > view.time:
        return
    target = type(view)(view.trace.world[cast(str, dag_id)], run.index, view.time)
    paused = ", since that DAG is paused" if run.plan.calendar.is_paused else ""
    text = (
        f"`{event.ti.name}` triggered a run of `{dag_id}`, whose state is {target.state}{paused}."
    )
    failed = [each for each in target.newest.values() if each.state is FAILED]
    if not task.wait_for_completion:
        yield f"{text} With no `wait_for_completion`, it succeeds once that run exists."
    elif event.state not in FINAL:
        ends = listing([*task.allowed_states, *task.failed_states], last="or")
        yield f"{text} It waits until that state is {ends}."
    elif event.state is SUCCESS and target.state is SUCCESS and failed:
        yield f"{text} It asks only for that state, so it did not see that {told(failed)} there."
    else:
        yield text


def trigger_failure(event: Event) -> str:
    """Why a try of a trigger task did not succeed."""
    task = cast(TriggerDagRun, event.ti.task)
    dag, version = f"`{task.trigger_dag_id}`", event.ti.run.plan.version.name
    reason = {
        Cause.RUN_EXISTS: f"{dag} already has a run with that id or logical date",
        Cause.TARGET_FAILED: f"the run of {dag} ended in one of its `failed_states`",
        Cause.TARGET_PAUSED: f"{dag} is paused, and it has `fail_when_dag_is_paused`",
        Cause.NO_DATE: "its `logical_date` is a template of this run's date, and this run has none",
    }[event.cause]
    is_final = event.state is FAILED and task.retries and not event.detail.may_retry
    return f"{reason}, which Airflow {version} never retries" if is_final else reason
