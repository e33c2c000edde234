"""Print the simulator's answer to each scenario of a file. docs/recordings.md has the format.

python -m tests.conformance.predict FILE --airflow 3.4
"""

import argparse
import json
from datetime import datetime, timedelta
from pathlib import Path

from trigger_lab import (
    DAG,
    Branch,
    Empty,
    LabError,
    LatestOnly,
    NotModelled,
    Outcome,
    PerItem,
    PerRun,
    PerTry,
    Sensor,
    ShortCircuit,
    Task,
    Wait,
    simulate,
)

KINDS = {
    "task": Task,
    "mapped": Task,
    "empty": Empty,
    "branch": Branch,
    "short_circuit": ShortCircuit,
    "sensor": Sensor,
    "latest_only": LatestOnly,
}
ENDINGS = {"succeed": "success", "fail": "failed", "fail_no_retry": "failed", "skip": "skipped"}
FIRST_DAY = datetime(2026, 1, 1)
SNAPSHOT = 3600  # a recording of a stuck run is a snapshot
LAUNCH = 1  # a real task takes a moment even if its code does not


def with_dates(arguments):
    dates = ("start_date", "end_date")
    return {k: FIRST_DAY + timedelta(days=v) if k in dates else v for k, v in arguments.items()}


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
            ENDINGS[outcome], returns=returns, duration=duration, retry=retry, raised_in=raised_in
        )

    if task["kind"] != "sensor" or ending(outcome).raised_in == "pre_execute":
        return ending(outcome)
    until = step.get("true_after_task")
    true_at = None if until else step.get("true_at_poke", 1)
    raises_at = None if outcome == "succeed" else step.get("outcome_at_poke", 1)
    if raises_at is None or (true_at and true_at < raises_at):
        raises_at, outcome = true_at, "succeed"
    if raises_at == 1:
        return ending(outcome)
    return Wait(until, pokes=raises_at, then=ending(outcome))


def script(task, scenario):
    def tries(of, run):
        does = [[{}]] if of["kind"] in ("empty", "latest_only") else of.get("does", [[{}]])
        return does[min(run, len(does) - 1)]

    def in_run(run):
        if task["kind"] != "mapped":
            return PerTry(*(one_try(task, step) for step in tries(task, run)))
        source = next(t for t in scenario["tasks"] if t["task_id"] == task["expand_over"])
        good = (step for step in tries(source, run) if step.get("outcome", "succeed") == "succeed")
        items = next(good, {}).get("returns") or []
        return PerItem(*(PerTry(*(one_try(task, s, i) for s in tries(task, run))) for i in items))

    return PerRun(*map(in_run, range(scenario["runs"])))


def build(scenario):
    """The scenario as a DAG and its outcomes."""
    arguments = {"start_date": FIRST_DAY, "catchup": True} | with_dates(scenario["dag"])
    with DAG(scenario["id"], **arguments) as dag:
        for spec in scenario["tasks"]:
            task = KINDS[spec["kind"]](spec["task_id"], **with_dates(spec["args"]))
            if task.is_teardown:
                task.as_teardown()
            if "hooks" in spec:
                task.on_success_callback = print
            [dag.get_task(parent) for parent in spec["upstream"]] >> task
            if "expand_over" in spec:
                task.expand(dag.get_task(spec["expand_over"]))
    return dag, {task["task_id"]: script(task, scenario) for task in scenario["tasks"]}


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


def as_recorded(last):
    return {
        "runs": [
            {
                "dag_state": run.state,
                "states": {k: None if v == "none" else v for k, v in run.states.items()},
                "tries": run.tries,
            }
            for run in last.runs
        ],
        "may_vary": sorted({name.split("[")[0] for run in last.runs for name in run.timing}),
    }


def predict(scenario, airflow):
    try:
        dag, outcomes = build(scenario)
        whole = simulate(dag, outcomes, airflow, runs=scenario["runs"], pools=scenario["pools"])
    except NotModelled as error:
        return {"not_modelled": str(error)}
    except LabError as error:
        return {"import_error": str(error)}
    last = whole.at(SNAPSHOT)
    answer = as_recorded(last)
    if "measure" in scenario:
        asked = [question for question in scenario["measure"] if question["what"] != "pokes"]
        answer["facts"] = [{**q, "value": measure(last, scenario, **q)} for q in asked]
    return answer


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file", type=Path)
    parser.add_argument("--airflow", default="3.4")
    options = parser.parse_args()
    scenarios = json.loads(options.file.read_bytes())
    print(json.dumps({s["id"]: predict(s, options.airflow) for s in scenarios}, indent=1))


if __name__ == "__main__":
    main()
