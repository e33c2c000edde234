"""DAGs of any size, for tests and benchmarks."""

import random

from trigger_lab import DAG, Branch, Task, chain


def chain_of(size, **arguments):
    with DAG("chain") as dag:
        chain(*(Task(f"task_{n}", **arguments) for n in range(size)))
    return dag


def fan(size):
    with DAG("fan") as dag:
        Task("task_0") >> [Task(f"task_{n}") for n in range(1, size - 1)] >> Task("last")
    return dag


def layered(size, width=None, seed=1):
    """Layers of equal width, each task with one or two parents in the layer before."""
    rng, width = random.Random(seed), width or max(3, round((size / 2) ** 0.5))
    with DAG("layered") as dag:
        tasks = [Task(f"task_{n}") for n in range(size)]
        for n in range(width, size):
            start = (n // width - 1) * width
            rng.sample(tasks[start : start + width], rng.choice([1, 2])) >> tasks[n]
    return dag


def mixed(size, odd=0.2):
    """Layers of five tasks. The share `odd` has another rule, and half as many are branches."""
    rng = random.Random(size)
    rules = ["all_done", "one_success", "one_failed", "none_failed", "none_failed_min_one_success"]
    with DAG("mixed") as dag:
        for number in range(size):
            kind = Branch if rng.random() < odd / 2 else Task
            rule = rng.choice(rules) if rng.random() < odd else "all_success"
            above = dag.tasks[max(number // 5 - 1, 0) * 5 : number // 5 * 5]
            rng.sample(above, min(len(above), 2)) >> kind(f"task_{number}", trigger_rule=rule)
    return dag
