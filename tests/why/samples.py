"""Seeded random runs in which every argument of every kind of task is written somewhere."""

import random
from datetime import datetime

from trigger_lab import (
    DAG,
    Asset,
    Branch,
    Empty,
    ExternalTaskSensor,
    LabError,
    LatestOnly,
    Outcome,
    PerRun,
    PerTry,
    Sensor,
    ShortCircuit,
    Task,
    TriggerDagRun,
    Wait,
    simulate,
)
from trigger_lab.dag.tasks import HOOKS

KINDS = [Task, Task, Empty, Branch, ShortCircuit, LatestOnly, Sensor, Sensor, ExternalTaskSensor]
KINDS += [TriggerDagRun] * 2
FLAGS = "depends_on_past wait_for_downstream deferrable soft_fail silent_fail never_fail"
FLAGS += " wait_for_completion reset_dag_run skip_when_already_exists fail_when_dag_is_paused"
VALUES = {
    **{name: [True] for name in FLAGS.split()},
    **{name: [print] for name in HOOKS},
    "trigger_rule": ["all_done", "one_success", "one_failed", "none_failed", "always"],
    "retries": [1, 2],
    "retry_delay": [5],
    "max_retry_delay": [3],
    "execution_timeout": [8, 45],
    "pool": ["db", "db", "db", "missing"],
    "pool_slots": [2],
    "priority_weight": [-3, 100],
    "weight_rule": ["absolute", "upstream"],
    "max_active_tis_per_dag": [1],
    "max_active_tis_per_dagrun": [1],
    "start_date": [datetime(2026, 1, 2)],
    "end_date": [datetime(2026, 1, 2)],
    "is_teardown": [True],
    "on_failure_fail_dagrun": [True],
    "email": ["team@example.com"],
    "email_on_failure": [False],
    "ignore_downstream_trigger_rules": [False],
    "mode": ["reschedule"],
    "poke_interval": [12],
    "timeout": [30],
    "external_dag_id": ["other", "other", "target", "consumer", "absent"],
    "external_task_id": ["x", "absent"],
    "execution_delta": [86400],
    "allowed_states": [["failed"]],
    "failed_states": [["failed"]],
    "skipped_states": [["failed"]],
    "outlets": [[Asset("orders")]],
    "trigger_dag_id": ["target"] * 4 + ["absent"],
    "trigger_run_id": ["fixed"],
    "logical_date": [None, "{{ logical_date }}", datetime(2025, 5, 1)],
}
ENDS = ["success"] * 5 + ["failed", "skipped", PerTry("failed", "success")]
ENDS += [PerRun("failed", "success"), Outcome("failed", retry=False)]
WAITS = [Wait(), Wait(20), Wait(pokes=2, then="failed"), "success", "failed"]


def arguments(rng, kind):
    likely = {"pool", "timeout", "external_dag_id", *kind.CHECKS.keys() - Task.CHECKS.keys()}
    names = [n for n in VALUES if n in kind.CHECKS and rng.random() < (0.4 if n in likely else 0.1)]
    names += ["trigger_dag_id"] if kind is TriggerDagRun else []
    return {name: rng.choice(VALUES[name]) for name in names}


def outcome(rng, task):
    children = list(task.dag.children(task.task_id))
    own = {
        Empty: ["success"],
        Branch: [[], children[:1], children[-1:], ["no_such"], "failed"],
        ShortCircuit: [True, False, False, "failed"],
        Sensor: WAITS,
        ExternalTaskSensor: ["success"] * 4 + [Wait()],
    }
    return rng.choice(own.get(type(task), ENDS))


def attempt(rng):
    with DAG("other") as other:
        Task("x", outcome=rng.choice(["success", "failed"]))
    with DAG("target", is_paused_upon_creation=rng.random() < 0.2) as target:
        Task("y", duration=30, outcome=rng.choice(["success", "failed"]))
    with DAG("consumer", schedule=[Asset("orders")]) as consumer:
        Task("z")
    with DAG("d", max_active_tasks=rng.choice([2, 16, 16])) as dag:
        for number in range(5):
            kind, earlier = rng.choice(KINDS), dag.tasks
            task = kind(f"t{number}", **arguments(rng, kind))
            rng.sample(earlier, min(number, rng.choice([0, 1, 1, 2]))) >> task
            if rng.random() < 0.15:
                task.expand(range(rng.choice([0, 2, 2])))
    dag.fail_fast, dag.dagrun_timeout = rng.random() < 0.2, rng.choice([None] * 5 + [25])
    outcomes = {task.task_id: outcome(rng, task) for task in dag.tasks}
    version = rng.choice(["3.4", "3.1", "2.11"])
    dags = [dag, other, target, consumer]
    run = simulate(dags, outcomes, version, runs=rng.choice([1, 2]), pools={"db": 2})
    if run.states and rng.random() < 0.2:
        repair = rng.choice([run.clear, run.mark_success, run.mark_failed])
        return repair(rng.choice(list(run.states)))
    return run


def sample(seed):
    rng = random.Random(seed)
    while True:
        try:
            return attempt(rng)
        except LabError:  # Airflow refuses some mixes of arguments
            continue


def answers(seeds):
    """(run, name, answer) for every task instance, at the end and at two earlier moments."""
    for seed in seeds:
        whole = sample(seed)
        moments = whole.trace.moments()
        for time in {0, moments[len(moments) // 2], moments[-1]}:
            for run in whole.at(time).runs:
                yield from ((run, name, run.why(name)) for name in run.states)
