"""Bring recordings/lessons.json up to date with the lessons, keeping the recordings it has.

python -m tests.conformance.lesson_scenarios
"""

import hashlib
import json
from collections import Counter
from datetime import datetime, time, timedelta

from tests.conformance.compare import RECORDINGS
from tests.conformance.predict import KINDS, SNAPSHOT
from tests.lessons import lesson_scenarios
from trigger_lab import Asset, Branch, LabError, Outcome, ShortCircuit, Wait
from trigger_lab.course.progress import COURSE_VERSIONS
from trigger_lab.dag.arguments import moment
from trigger_lab.dag.assets import AssetAll
from trigger_lab.dag.outcomes import step_for, steps, to_script
from trigger_lab.dag.tasks import HOOKS
from trigger_lab.dag.timetables import CronTimetable, DeltaTimetable
from trigger_lab.run import play

FILE, LONGEST = RECORDINGS / "lessons.json", 240
ENDINGS = {"success": "succeed", "failed": "fail", "skipped": "skip"}
NOT_ARGUMENTS = {"duration", "outcome", "may_skip", *HOOKS}
LIMITS = ("fail_fast", "max_active_tasks", "max_active_runs", "dagrun_timeout")


class Inexpressible(Exception):
    """The scenario format has no way to say this."""


def refuse(condition, reason):
    if condition:
        raise Inexpressible(reason)


def ending(step):
    if step.raised_in != "execute":
        return "succeed"
    return ENDINGS[step.ending] if step.retry else "fail_no_retry"


def one_try(run, task, step, number=1):
    if getattr(task, "deferrable", False):
        refuse(getattr(step, "pokes", 0) or isinstance(getattr(step, "until", 0), str), "a trigger")
        if isinstance(step, Wait):
            spent = (number - 1) * (task.timeout + task.retry_delay)  # by the tries before
            return {"true_after": step.until and round(max(step.until - spent, 15))}
        return {"true_after": 15, "outcome": ending(step)}
    if isinstance(step, Wait):
        spec = {"true_at_poke": None}
        if isinstance(step.until, str):
            spec = {"true_after_task": step.until}
        elif step.until is not None:
            started = next((e.time for e in run.history(task.task_id) if e.state == "running"), 0)
            spec = {"true_at_poke": 1 + max(0, -int((started - step.until) // task.poke_interval))}
        if step.pokes and step.then.ending == "success":
            return {"true_at_poke": step.pokes}
        return spec | (
            {"outcome": ending(step.then), "outcome_at_poke": step.pokes} if step.pokes else {}
        )
    spec = {
        "outcome": ending(step),
        "duration": task.duration if step.duration is None else step.duration,
    }
    spec |= {"worker_dies": True} if step.worker_dies else {}
    if task.execution_timeout:  # the recorder would wait for a sleep that is cut short anyway
        spec["duration"] = min(spec["duration"], task.execution_timeout + 60)
    dag = run.plan.dag
    if isinstance(task, Branch):
        picks = run.plan.children[task.task_id][:1] if step.returns is None else step.returns
        spec["returns"] = [n for p in picks for n in (dag.roots_of(p) if p in dag.groups else [p])]
    elif isinstance(task, ShortCircuit):
        spec["returns"] = step.returns is not False
    return spec


def steps_of(whole, task, run):
    """What each try does in one run. Items that differ are listed in it."""
    plan, script = whole.plan, whole.plan.scripts[task.task_id]
    items = range(plan.length(task, run) if task.is_mapped else 1)
    found = []
    for number in range(1, task.retries + 2):
        each = [
            one_try((whole.runs or [whole])[0], task, step_for(script, run, i, number), number)
            for i in items
        ]
        found.append({"items": each} if any(s != each[0] for s in each) else dict(*each[:1]))
    for below in (each for each in plan.tasks.values() if task.task_id in each.expands_over):
        for step in found:  # an item of 0 leaves the outcome to the mapped task's own steps
            step["returns"] = 0 if task.is_mapped else [0] * plan.length(below, run)
    return found


def expansion(task):
    refuse(len(task.expands_over) > 1, "a map over two lists")
    return (
        {"expand_over": task.expands_over[0]} if task.expands_over else {"expand": task.map_length}
    )


def first_date(whole):
    plans = [whole.plan, *(trace.plan for trace in whole.trace.world.values())]
    return next(plan.dates[0] for plan in plans if plan.dates)


def task_spec(whole, task):
    plan, name = whole.plan, task.task_id
    arguments = {k: v for k, v in task.given().items() if k not in NOT_ARGUMENTS}
    refuse(any(arguments.get(k, 0) > LONGEST for k in ("timeout", "retry_delay")), "a long wait")
    today = plan.scenario.today
    first = datetime.combine(today, time()) - timedelta(days=1) if today else first_date(whole)
    for key in {"start_date", "end_date"} & arguments.keys():
        arguments[key] = (arguments[key] - first).days
    if task.outlets:
        arguments["outlets"] = [asset.name for asset in task.outlets]
    if isinstance(arguments.get("logical_date"), datetime):
        arguments["logical_date"] = (arguments["logical_date"] - first).days
    kind = next(kind for kind, cls in KINDS.items() if cls is type(task))
    spec = {"task_id": name, "kind": kind, "upstream": plan.parents[name], "args": arguments}
    if kind == "external":
        refuse(task.external_dag_id not in whole.trace.world, "a DAG that is not simulated")
        # The recorder gives all DAGs one schedule, so it gets the delta that is left over.
        apart = plan.dates[0] - whole.trace.world[task.external_dag_id].plan.dates[0]
        if delta := arguments.pop("execution_delta", timedelta()) - apart:
            arguments["execution_delta"] = delta.total_seconds()
        return spec
    if kind == "trigger":
        refuse(task.trigger_dag_id not in whole.trace.world, "a DAG that is not simulated")
        refuse(plan.scripts[name] != Outcome(), "a trigger task with an outcome")
        return spec
    tries = steps(plan.scripts[name])
    hooks = {s.raised_in: ENDINGS[s.ending] for s in tries if isinstance(s, Outcome)}
    spec |= {"hooks": hooks} if hooks and "execute" not in hooks else {}
    if task.mapped_group:
        spec["group"] = task.mapped_group
    elif task.is_mapped:
        spec |= {"kind": "mapped" if kind == "task" else kind, **expansion(task)}
    runs = 1 if plan.scenario.today else len(plan.dates or whole.runs[:9]) or 1
    return spec | {"does": [steps_of(whole, task, run) for run in range(runs)]}


def calendar(scenario):
    """The schedule, with dates in hours from the start of the day that the DAG is switched on."""
    dag, midnight = scenario.dag, datetime.combine(scenario.today, time())

    def hours(date):
        return (moment("date", date) - midnight) / timedelta(hours=1)

    refuse("PerRun" in repr(scenario.outcomes), "outcomes by run on a calendar")
    refuse(scenario.until, "runs that fall due later")
    schedule, spec = getattr(dag.schedule, "timetable", dag.schedule), {}
    if isinstance(schedule, CronTimetable | DeltaTimetable):
        spec["timetable"] = type(schedule).__name__
        schedule = schedule.cron if isinstance(schedule, CronTimetable) else schedule.delta
    zone = getattr(dag.schedule, "zone", dag.timezone)
    refuse(str(zone) != "UTC", "a time zone, whose clock changes on another day")
    is_delta = isinstance(schedule, timedelta)
    spec["schedule"] = int(schedule.total_seconds()) if is_delta else schedule
    if dag.moving_start:
        refuse(dag.moving_start.midnight, "a start_date that moves by whole days")
        spec["start_ago"] = dag.moving_start.ago.total_seconds()
    spec |= {
        key: hours(dag.given()[key]) for key in dag.given().keys() & {"start_date", "end_date"}
    }
    spec |= {} if dag.catchup is None else {"catchup": dag.catchup}
    return spec | ({"manual": [hours(date) for date in scenario.manual]} if scenario.manual else {})


def repair_spec(whole, repair):
    spec = {key: getattr(repair, key) for key in ("action", "task_id", "run", "downstream")}
    spec |= {key: getattr(repair, key) for key in ("past", "future", "at") if getattr(repair, key)}
    if repair.outcome is not None:
        task = whole.plan.tasks[repair.task_id.partition("[")[0]]
        spec["then"] = one_try(whole, task, to_script(repair.outcome))
    return spec


def condition_spec(condition):
    if isinstance(condition, Asset):
        return condition.name
    return {
        "all" if isinstance(condition, AssetAll) else "any": [*map(condition_spec, condition.parts)]
    }


def dag_spec(whole):
    plan, scenario, dag = whole.plan, whole.plan.scenario, whole.plan.dag
    spec = {
        "dag": {key: value for key, value in dag.given().items() if key in LIMITS},
        "pools": dict(scenario.pools),
        "runs": 1 if scenario.today else len(plan.dates) or scenario.runs,
        "tasks": [task_spec(whole, plan.tasks[name]) for name in plan.order],
    }
    groups = {t.mapped_group: expansion(t) for t in plan.tasks.values() if t.mapped_group}
    more = {"groups": groups, "repairs": [repair_spec(whole, each) for each in scenario.repairs]}
    waits = plan.calendar.only_waits
    more["calendar"] = scenario.today and not waits and calendar(scenario)
    if dag.asset_condition and (waits or scenario.today):
        more["assets"] = condition_spec(dag.asset_condition)
    more["triggered"] = waits and not dag.asset_condition
    refuse(any(run.started_by for run in whole.runs) and not waits, "runs of two kinds")
    if dag.is_paused_upon_creation and (scenario.today or waits):
        spec["dag"]["is_paused_upon_creation"] = True
    return spec | {key: value for key, value in more.items() if value}


def specs_of(scenario):
    """Each DAG of the scenario in the recorder's format, with an id that follows from them all."""
    run = play(scenario)
    is_counted = not (scenario.today or run.plan.calendar.only_waits)
    refuse(any(trace.is_cut for trace in run.trace.world.values()), "a loop of DAGs")
    refuse(is_counted and len(run.plan.dates) < scenario.runs, "runs that are dropped")
    refuse(scenario.parallelism != 32, "parallelism")
    refuse(run.plan.version.covers_only, "Airflow 1.10")
    specs = {dag_id: dag_spec(run.of(dag_id)) for dag_id in run.trace.world}
    dies = "worker_dies" in json.dumps(specs)  # the recorder waits for the heartbeat's timeout
    refuse(not dies and any(LONGEST < t <= SNAPSHOT for t in run.trace.moments()), "a long wait")
    first, *others = specs.values()
    content = json.dumps(specs if others else first, sort_keys=True)
    name = f"lesson_{hashlib.sha256(content.encode()).hexdigest()[:10]}"
    if not others:
        return {run.plan.dag.dag_id: {"id": name, **first}}
    for task in (task for spec in specs.values() for task in spec["tasks"]):
        for key in task["args"].keys() & {"external_dag_id", "trigger_dag_id"}:
            task["args"][key] = f"{name}_{task['args'][key]}"
    return {key: {"id": f"{name}_{key}", **spec, "together": name} for key, spec in specs.items()}


def sort_out():
    """The scenarios that can be recorded, each with its specs, and for each other the reason."""
    recordable, others = {}, {}
    for name, scenario in lesson_scenarios().items():
        try:
            recordable[name] = scenario, specs_of(scenario)
        except Inexpressible as reason:
            others[name] = str(reason)
        except LabError:
            others[name] = "Airflow refuses the DAG"
    return recordable, others


if __name__ == "__main__":
    old = {s["id"]: s for s in json.loads(FILE.read_bytes())} if FILE.exists() else {}
    recordable, others = sort_out()
    new = {
        spec["id"]: old.get(spec["id"], {**spec, "about": name, "observed": {}})
        for name, (_, specs) in recordable.items()
        for spec in specs.values()
    }
    FILE.write_text("[\n" + ",\n".join(map(json.dumps, new.values())) + "\n]\n", encoding="utf-8")
    lacking = [name for name, s in new.items() if len(s["observed"]) < len(COURSE_VERSIONS)]
    print("To record:", "|".join(lacking) or "nothing")
    print(f"{len(recordable)} cases; beyond the format: {dict(Counter(others.values()))}")
