"""Print the simulator's answer to each scenario of a file. docs/recordings.md has the format.

python -m tests.conformance.predict FILE --airflow 3.4
"""

import argparse
import json
from copy import deepcopy
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

import trigger_lab
from tests.conformance.record import asset_condition, calendar_arguments, dated, is_started
from trigger_lab import (
    DAG,
    Asset,
    AssetOrTimeSchedule,
    Branch,
    Empty,
    ExternalTaskSensor,
    LabError,
    LatestOnly,
    NotModelled,
    Now,
    Outcome,
    PerItem,
    PerRun,
    PerTry,
    Repair,
    Sensor,
    ShortCircuit,
    Task,
    TaskGroup,
    TriggerDagRun,
    Wait,
)
from trigger_lab.run import play, scenario_of
from trigger_lab.why.links import link_notes

KINDS = {
    "task": Task,
    "mapped": Task,
    "empty": Empty,
    "branch": Branch,
    "short_circuit": ShortCircuit,
    "sensor": Sensor,
    "external": ExternalTaskSensor,
    "latest_only": LatestOnly,
    "trigger": TriggerDagRun,
}
ENDINGS = {"succeed": "success", "fail": "failed", "fail_no_retry": "failed", "skip": "skipped"}
FIRST_DAY = datetime(2026, 1, 1)
SNAPSHOT = 3600  # a recording of a stuck run is a snapshot
LAUNCH = 1  # a real task takes a moment even if its code does not


def with_dates(arguments, first=FIRST_DAY):
    dates = arguments.keys() & {"start_date", "end_date", "logical_date"}
    numbers = {key: arguments[key] for key in dates if isinstance(arguments[key], int)}
    return arguments | {key: first + timedelta(days=days) for key, days in numbers.items()}


def one_try(task, step, item=None):
    outcome, hooks = item or step.get("outcome", "succeed"), task.get("hooks", {})
    returns = None
    if task["kind"] == "branch":
        returns = step.get("returns") or []
        returns = [returns] if isinstance(returns, str) else returns
    elif task["kind"] == "short_circuit":
        returns = bool(step.get("returns"))

    def ending(outcome):
        raised_in = "execute"
        if hooks.get("pre_execute", "succeed") != "succeed":
            outcome, raised_in = hooks["pre_execute"], "pre_execute"
        elif outcome == "succeed" and hooks.get("post_execute", "succeed") != "succeed":
            outcome, raised_in = hooks["post_execute"], "post_execute"
        duration = None if task["kind"] == "empty" else step.get("duration", 0) + LAUNCH
        retry = outcome != "fail_no_retry"
        return Outcome(
            ENDINGS[outcome],
            worker_dies=step.get("worker_dies", False),
            returns=returns,
            duration=duration,
            retry=retry,
            raised_in=raised_in,
        )

    if task["kind"] != "sensor" or ending(outcome).raised_in == "pre_execute":
        return ending(outcome)
    if task["args"].get("deferrable"):
        after = step.get("true_after")
        if after and after > task["args"].get("timeout", after):
            return Wait()  # the recorder's trigger starts afresh in each try
        pokes = after and 1 + after  # it pokes every second, in build()
        return Wait(pokes=pokes, then=ending(outcome))
    until = step.get("true_after_task")
    true_at = None if until else step.get("true_at_poke", 1)
    raises_at = None if outcome == "succeed" else step.get("outcome_at_poke", 1)
    if raises_at is None or (true_at and true_at < raises_at):
        raises_at, outcome = true_at, "succeed"
    if raises_at == 1:
        return ending(outcome)
    return Wait(until, pokes=raises_at, then=ending(outcome))


def for_item(step, index):
    items = step.get("items") or [{}]
    return step | items[min(index, len(items) - 1)]


def script(task, scenario):
    def tries(of, run):
        does = [[{}]] if of["kind"] in ("empty", "latest_only") else of.get("does", [[{}]])
        return does[min(run, len(does) - 1)]

    def in_run(run):
        mapped = scenario["groups"][task["group"]] if "group" in task else task
        if not mapped.keys() & {"expand", "expand_over"}:
            return PerTry(*(one_try(task, step) for step in tries(task, run)))
        items = listed(mapped, run)
        said = items if "group" not in task else [None] * len(items)
        by_item = [[for_item(step, n) for step in tries(task, run)] for n in range(len(items))]
        return PerItem(
            *(
                PerTry(*(one_try(task, s, i) for s in steps))
                for steps, i in zip(by_item, said, strict=True)
            )
        )

    def listed(mapped, run):
        """The items, each of which can name its own outcome."""
        if "expand" in mapped:
            return [None] * mapped["expand"]
        source = next(t for t in scenario["tasks"] if t["task_id"] == mapped["expand_over"])
        if source.keys() & {"expand", "expand_over"}:
            return ["succeed"] * len(listed(source, run))
        mended = [
            r["then"]
            for r in scenario.get("repairs", [])
            if r["task_id"] == source["task_id"] and "then" in r
        ]
        good = (s for s in tries(source, run) + mended if s.get("outcome", "succeed") == "succeed")
        return next(good, {}).get("returns") or []

    runs = max(scenario["runs"], len(task.get("does", ())))
    return PerRun(*map(in_run, range(runs)))


def midnight(now):
    return now.replace(hour=0, minute=0, second=0)


def first_day(scenario, now):
    """The date of run number 0. A calendar's dates count from the day of `now`."""
    return midnight(now) - timedelta(days=scenario["runs"]) if now else FIRST_DAY


def schedule_arguments(scenario, now):
    arguments = {"start_date": first_day(scenario, now)}
    if "calendar" in scenario:
        today, timetable = midnight(now).isoformat(), partial(getattr, trigger_lab)
        arguments = calendar_arguments(scenario["calendar"], today, timetable, Now())
    elif not is_started(scenario):
        return arguments | {"catchup": True}
    if "assets" not in scenario:
        return arguments
    schedule = asset_condition(scenario["assets"], Asset)
    if arguments.get("schedule"):
        schedule = AssetOrTimeSchedule(timetable=arguments["schedule"], assets=schedule)
    return arguments | {"schedule": schedule}


def build(scenario, now=None):
    """The scenario as a DAG and its outcomes. With a calendar, it is switched on `now`."""
    now = now or (FIRST_DAY if "calendar" in scenario else None)
    arguments, first = schedule_arguments(scenario, now), first_day(scenario, now)
    with DAG(scenario["id"], **arguments, **with_dates(scenario["dag"])) as dag:
        groups = {
            name: TaskGroup(name, prefix_group_id=False) for name in scenario.get("groups", ())
        }

        def over(spec):
            return range(spec["expand"]) if "expand" in spec else dag.get_task(spec["expand_over"])

        for spec in scenario["tasks"]:
            given = with_dates(spec["args"], first) | {"task_group": groups.get(spec.get("group"))}
            given["outlets"] = [Asset(name) for name in given.get("outlets", ())]
            task = KINDS[spec["kind"]](spec["task_id"], **given)
            if task.is_teardown:
                task.as_teardown()
            if "hooks" in spec:
                task.on_success_callback = print
            if spec["args"].get("deferrable") and spec["kind"] != "trigger":
                task.poke_interval = 1
            [dag.get_task(parent) for parent in spec["upstream"]] >> task
            if spec.keys() & {"expand", "expand_over"}:
                task.expand(over(spec))
        for name, group in groups.items():
            group.expand(over(scenario["groups"][name]))
    coded = (task for task in scenario["tasks"] if task["kind"] not in ("external", "trigger"))
    return dag, {task["task_id"]: script(task, scenario) for task in coded}


def repairs(scenario):
    tasks = {task["task_id"]: task for task in scenario["tasks"]}
    for each in scenario.get("repairs", []):
        then = each.get("then") and one_try(tasks[each["task_id"].partition("[")[0]], each["then"])
        yield Repair(**{key: each[key] for key in each.keys() - {"then"}}, outcome=then)


def diary(last, scenario, names):
    """(run, task id, "start" or "end") for the code of these tasks, in order."""
    kinds = {task["task_id"]: task["kind"] for task in scenario["tasks"]}
    running, entries = set(), []
    for event in last.events:
        name = event.ti.task.task_id
        if name not in names or kinds[name] in ("empty", "latest_only", "sensor"):
            continue
        if event.state == "running":
            running.add(event.ti)
            entries.append((event.ti.run.index, name, "start"))
        elif event.ti in running:
            running.remove(event.ti)
            entries.append((event.ti.run.index, name, "end"))
    return entries


def calls(run, spec):
    names = [name for name in run.states if name.split("[")[0] == spec["task_id"]]
    fired = [call for name in names for call in run.calls(name) if call != "on_kill"]
    if spec["kind"] in ("empty", "latest_only", "sensor"):  # their code is Airflow's, not noted
        fired = [call for call in fired if call != "execute"]
    return fired if "hooks" in spec else [call for call in fired if call == "execute"]


def measure(last, scenario, what, tasks=()):
    if what == "dag_calls":
        return [call for run in last.runs for call in run.calls()]
    if what == "calls":
        specs = [spec for spec in scenario["tasks"] if spec["task_id"] in tasks]
        return [call for run in last.runs for spec in specs for call in calls(run, spec)]
    entries = diary(last, scenario, tasks)
    if what == "start_order":
        return [[run, name] for run, name, kind in entries if kind == "start"]
    if what == "peak_running":
        now = peak = 0
        for _, _, kind in entries:
            now += 1 if kind == "start" else -1
            peak = max(peak, now)
        return peak
    order = [entry[1:] for entry in entries]
    start, end = (tasks[0], "start"), (tasks[1], "end")
    return start in order and (end not in order or order.index(start) < order.index(end))


def as_recorded(last, scenario):
    return {
        "runs": [
            {
                "dag_state": run.state,
                "states": {k: None if v == "none" else v for k, v in run.states.items()},
                "tries": run.tries,
                **origin(run, scenario),
            }
            for run in last.runs
        ],
        "may_vary": sorted({name.split("[")[0] for run in last.runs for name in run.timing}),
    }


def switched_on(team, now):
    """When DAGs of which one has a calendar were recorded. None if none has."""
    if not any("calendar" in each for each in team):
        return None
    return datetime.fromisoformat(now) if now else FIRST_DAY + timedelta(hours=12)


def as_loaded(scenario, airflow):
    """The recorder maps operators, where `load` drops a lone wait_for_downstream on Airflow 3."""
    scenario = deepcopy(scenario)
    for task in scenario["tasks"]:
        is_mapped = task.keys() & {"expand", "expand_over"}
        if is_mapped and airflow != "2.11" and not task["args"].get("depends_on_past"):
            task["args"].pop("wait_for_downstream", None)
    return scenario


def simulated(scenario, airflow, now=None, beside=()):
    """`now` is when a scenario with a calendar was recorded, and `beside` what ran with it."""
    # Only the first of several DAGs can be repaired.
    team = sorted([scenario, *beside], key=lambda each: "repairs" not in each)
    first, now = team[0], switched_on(team, now)
    world = {"runs": first["runs"], "pools": first["pools"], "repairs": (*repairs(first),)}
    world["parallelism"] = first.get("parallelism", 32)
    if now:
        calendar = first.get("calendar", {})
        manual = [midnight(now) + timedelta(hours=n) for n in calendar.get("manual", [])]
        until = now + timedelta(seconds=calendar.get("watch", 0))
        world |= {"today": now, "until": until, "manual": manual}
    built = [build(as_loaded(each, airflow), now) for each in team]
    if not beside:
        return play(scenario_of(*built[0], airflow, **world))
    outcomes = {f"{dag.dag_id}.{k}": v for dag, own in built for k, v in own.items()}
    whole = play(scenario_of([dag for dag, _ in built], outcomes, airflow, **world))
    return whole.of(scenario["id"])


def origin(run, scenario):
    """What the recorder notes of a run's start, and of its asset events."""
    found, date, calendar = {}, run.dag_run.logical_date, run.plan.calendar
    if is_started(scenario):
        kind = "manual" if run.dag_run.is_manual else run.run_type
        kind = kind if run.plan.version.has_task_sdk else kind.replace("asset", "dataset")
        found = {"run_type": kind, "dated": dated(date, first_day(scenario, calendar.now))}
    elif "calendar" in scenario:
        found = {"logical_date": f"{date:%Y-%m-%dT%H:%M}"}
    if any("outlets" in task["args"] for task in scenario["tasks"]):
        found["emitted"] = sorted(event.ti.task_id for _, event in run.dag_run.emitted)
    return found


def predict(scenario, airflow, now=None, beside=()):
    try:
        whole = simulated(scenario, airflow, now, beside)
    except NotModelled as error:
        return {"not_modelled": str(error)}
    except LabError as error:
        return {"import_error": str(error)}
    last = whole.at(SNAPSHOT)
    answer = as_recorded(last, scenario) | {"runs_may_vary": any(link_notes(last))}
    if "measure" in scenario:
        asked = [question for question in scenario["measure"] if question["what"] != "pokes"]
        answer["facts"] = [{**q, "value": measure(last, scenario, **q)} for q in asked]
    return answer


def partners(scenario, scenarios):
    """The other DAGs that were recorded together with this one."""
    team = scenario.get("together")
    return [
        s for s in scenarios if team and s.get("together") == team and s["id"] != scenario["id"]
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file", type=Path)
    parser.add_argument("--airflow", default="3.4")
    options = parser.parse_args()
    scenarios = json.loads(options.file.read_bytes())
    print(
        json.dumps(
            {s["id"]: predict(s, options.airflow, None, partners(s, scenarios)) for s in scenarios},
            indent=1,
        )
    )


if __name__ == "__main__":
    main()
