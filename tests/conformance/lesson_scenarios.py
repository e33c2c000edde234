"""Bring recordings/lessons.json up to date with the lessons, keeping the recordings it has.

python -m tests.conformance.lesson_scenarios
"""

import hashlib
import json
from collections import Counter

from tests.conformance.compare import RECORDINGS
from tests.conformance.predict import KINDS, SNAPSHOT
from tests.lessons import lesson_scenarios
from trigger_lab import Branch, Outcome, ShortCircuit, Wait
from trigger_lab.dag.outcomes import step_for
from trigger_lab.dag.tasks import HOOKS
from trigger_lab.run import play

FILE, LONGEST = RECORDINGS / "lessons.json", 240
ENDINGS = {"success": "succeed", "failed": "fail", "skipped": "skip"}
NOT_ARGUMENTS = {"duration", "outcome", *HOOKS}


class Inexpressible(Exception):
    """The scenario format has no way to say this."""


def refuse(condition, reason):
    if condition:
        raise Inexpressible(reason)


def ending(step):
    refuse(step.worker_dies, "a worker dies")
    if step.raised_in != "execute":
        return "succeed"
    return ENDINGS[step.ending] if step.retry else "fail_no_retry"


def one_try(run, task, step):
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
    if task.execution_timeout:  # the recorder would wait for a sleep that is cut short anyway
        spec["duration"] = min(spec["duration"], task.execution_timeout + 60)
    dag = run.plan.dag
    if isinstance(task, Branch):
        picks = run.plan.children[task.task_id][:1] if step.returns is None else step.returns
        spec["returns"] = [n for p in picks for n in (dag.roots_of(p) if p in dag.groups else [p])]
    elif isinstance(task, ShortCircuit):
        spec["returns"] = step.returns is not False
    return spec


def task_spec(whole, task):
    plan, name = whole.plan, task.task_id
    refuse(getattr(task, "deferrable", False), "a deferred sensor")
    refuse(task.map_length is not None and not task.expands_over, "a literal list")
    arguments = {k: v for k, v in task.given().items() if k not in NOT_ARGUMENTS}
    refuse(any(arguments.get(k, 0) > LONGEST for k in ("timeout", "retry_delay")), "a long wait")
    for key in {"start_date", "end_date"} & arguments.keys():
        arguments[key] = (arguments[key] - plan.dates[0]).days
    kind = next(kind for kind, cls in KINDS.items() if cls is type(task))
    spec = {"task_id": name, "kind": kind, "upstream": plan.parents[name], "args": arguments}
    does, first = [], whole.runs[0]
    for run in range(len(plan.dates)):
        script = (
            plan.scripts[name] if plan.length(task, run) or not task.expands_over else Outcome()
        )
        tries = [step_for(script, run, 0, n + 1) for n in range(task.retries + 1)]
        does.append([one_try(first, task, step) for step in tries])
        hooks = {s.raised_in: ENDINGS[s.ending] for s in tries if isinstance(s, Outcome)}
        spec |= {"hooks": hooks} if hooks and "execute" not in hooks else {}
        for mapped in (t for t in plan.tasks.values() if name in t.expands_over):
            script, numbers = plan.scripts[mapped.task_id], range(1, mapped.retries + 2)
            items = [
                {step_for(script, run, i, n) for n in numbers}
                for i in range(plan.length(mapped, run))
            ]
            durations = {step.duration for steps in items for step in steps}
            refuse(
                any(len(steps) > 1 for steps in items) or len(durations) > 1, "items that differ"
            )
            for step in does[-1]:
                step["returns"] = [ending(*steps) for steps in items]
    spec |= {"kind": "mapped", "expand_over": task.expands_over[0]} if task.expands_over else {}
    return spec | {"does": does}


def spec_of(scenario):
    """The scenario in the recorder's format, with an id that follows from its content."""
    run = play(scenario)
    plan, dag = run.plan, scenario.dag
    refuse(scenario.repairs, "a task is cleared or marked")
    refuse(not plan.dates or dag.catchup is False or scenario.today, "which runs are created")
    refuse(scenario.parallelism != 32, "parallelism")
    refuse(plan.version.covers_only, "Airflow 1.10")
    refuse(any(LONGEST < time <= SNAPSHOT for time in run.trace.moments()), "a long wait")
    limits = ("fail_fast", "max_active_tasks", "max_active_runs", "dagrun_timeout")
    spec = {
        "dag": {key: value for key, value in dag.given().items() if key in limits},
        "pools": dict(scenario.pools),
        "runs": len(plan.dates),
        "tasks": [task_spec(run, plan.tasks[name]) for name in plan.order],
    }
    digest = hashlib.sha256(json.dumps(spec, sort_keys=True).encode()).hexdigest()
    return {"id": f"lesson_{digest[:10]}", **spec}


def sort_out():
    """The scenarios that can be recorded, each with its spec, and for each other the reason."""
    recordable, others = {}, {}
    for name, scenario in lesson_scenarios().items():
        try:
            recordable[name] = scenario, spec_of(scenario)
        except Inexpressible as reason:
            others[name] = str(reason)
    return recordable, others


if __name__ == "__main__":
    old = {s["id"]: s for s in json.loads(FILE.read_bytes())} if FILE.exists() else {}
    recordable, others = sort_out()
    new = {
        spec["id"]: old.get(spec["id"], {**spec, "about": name, "observed": {}})
        for name, (_, spec) in recordable.items()
    }
    FILE.write_text("[\n" + ",\n".join(map(json.dumps, new.values())) + "\n]\n", encoding="utf-8")
    print("To record:", "|".join(name for name, s in new.items() if not s["observed"]) or "nothing")
    print(f"{len(recordable)} cases; beyond the format: {dict(Counter(others.values()))}")
