"""DAGs of any size, for tests and benchmarks."""

import random

from trigger_lab import DAG, Task, chain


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
