"""Every case of a small random DAG. It shares nothing with the traps' checks but `simulate`.

python -m tests.work.brute_force SIZE COUNT compares the two on more DAGs than the tests do.
"""

import random
import sys
from itertools import product

from trigger_lab import (
    DAG,
    Branch,
    Empty,
    LatestOnly,
    Outcome,
    PerItem,
    Sensor,
    ShortCircuit,
    Task,
    TriggerRule,
    simulate,
    traps,
)

RULES = [r for r in TriggerRule if r not in ("all_done_setup_success", "all_done_min_one_success")]
KINDS = [Task] * 7 + [Branch, Branch, ShortCircuit, LatestOnly, Sensor, Empty]


def random_dag(seed, size, ids="abcdefghijklmnopqrstuvwxyz"):
    rng = random.Random(seed)
    fail_fast, usual = rng.random() < 0.08, rng.choice([12, 12, 60])
    with DAG("random", fail_fast=fail_fast) as dag:
        for number in range(size - (seed % 4 == 3)):
            kind = rng.choice(KINDS)
            rule = rng.choice(["all_success"] * usual + ["all_done", "none_failed"] * 3 + RULES)
            parents = rng.sample(dag.tasks, min(number, rng.choice([0, 1, 1, 2, 2, 3])))
            more = {"soft_fail": True} if kind is Sensor else {}
            name = ids[number] * 2
            task = kind(name, trigger_rule="all_success" if fail_fast else rule, **more)
            parents >> task
            lists = [p for p in parents if type(p) is Task and not (p.is_mapped or p.is_teardown)]
            if kind is Task and rng.random() < 0.1:
                task.as_teardown()
            elif kind is Task and lists and rule != "always" and rng.random() < 0.25:
                task.expand(lists[0])
            task.may_skip = kind is Task and rng.random() < 0.1
            task.retries = int(rng.random() < 0.1)
    for task in dag.tasks:
        children = [dag.get_task(name) for name in dag.graph[task.task_id]]
        allowed = all(c.is_teardown or c.trigger_rule == "all_success" for c in children)
        is_plain = type(task) is Task and not (task.is_teardown or task.is_mapped)
        task.is_setup = is_plain and allowed and rng.random() < 0.2
    if len(dag.tasks) < size:  # the last is a twin of another
        task = rng.choice(dag.tasks)
        twin = type(task)("twin", dag=dag, **task.given())
        dag.add_edges([(name, "twin") for name in dag.parents(task.task_id)])
        dag.add_edges([(twin.task_id, name) for name in dag.children(task.task_id)])
    return dag, rng.choice(["3.4", "3.4", "3.1", "2.11"])


def endings_of(dag, task):
    """What its code can do, as (ending, returned value)."""
    picks = [[child] for child in dag.graph[task.task_id]]
    returns = [None]
    if isinstance(task, Branch):
        returns += picks + [[]] * (len(picks) == 1)
    returns += [False] * isinstance(task, ShortCircuit | LatestOnly)
    returns += ["nothing"] * any(task.task_id in other.expands_over for other in dag.tasks)
    endings = [("success", value) for value in returns]
    endings += [("failed", None)] * (not isinstance(task, LatestOnly))
    return endings + [("skipped", None)] * (isinstance(task, Sensor) or task.may_skip)


def can_run(dag, airflow):
    """The tasks that some mix of endings starts, with some mix of short and long durations."""
    options = {t.task_id: endings_of(dag, t) for t in dag.tasks if not isinstance(t, Empty)}
    ran = set()
    for endings in product(*options.values()):
        empty = {name for name, end in zip(options, endings, strict=True) if end[1] == "nothing"}
        emptied = {t.task_id: PerItem() for t in dag.tasks if empty.intersection(t.expands_over)}
        for durations in product((10, 997), repeat=len(options)):
            outcomes = {
                name: Outcome(ending, returns=None if name in empty else value, duration=duration)
                for name, (ending, value), duration in zip(options, endings, durations, strict=True)
            }
            ran |= set(filter(simulate(dag, outcomes | emptied, airflow).ran, dag.graph))
            if len(ran) == len(dag.tasks):
                return ran
    return ran


def wrongly_called_dead(dag, airflow):
    """The tasks that a sure `never_runs` names and that can run, and how many it names in all."""
    sure = [f for f in traps(dag, airflow=airflow) if f.kind == "never_runs" and not f.unless]
    dead = {name for finding in sure for name in finding.task_ids}
    return dead and dead & can_run(dag, airflow), len(dead)


if __name__ == "__main__":
    size, count = map(int, sys.argv[1:])
    total = 0
    for seed in range(count):
        wrong, named = wrongly_called_dead(*random_dag(seed, size))
        total += named
        if wrong:
            print(f"Seed {seed}: {wrong} can run", flush=True)
    print(f"{total} tasks of {count} DAGs were said never to run.")
