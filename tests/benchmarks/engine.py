"""The simulator's own speed, and how it grows."""

import gc
import time
import timeit
import tracemalloc

from tests.shapes import chain_of, fan, layered
from trigger_lab import simulate, to_airflow
from trigger_lab.course.lessons import NUMBERS, exercises_of


def seconds(work, repeat=5):
    return min(timeit.repeat(work, "gc.enable()", number=1, repeat=repeat, globals={"gc": gc}))


def peak(work):
    tracemalloc.start()
    work()
    size = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return size


def growth(label, small, large):
    (a, b), (c, d) = ((cost(small), cost(large)) for cost in (seconds, peak))
    return label, f"{a * 1e3:.0f} to {b * 1e3:.0f} ms ({b / a:.1f}x), memory {d / c:.1f}x"


def measure():
    rows = []
    for size in (10, 50):
        dag, outcomes = layered(size), {"task_0": "failed", "task_1": "skipped"}
        works = {
            "simulate": lambda d=dag, o=outcomes: simulate(d, o),
            "simulate and why": lambda d=dag, o=outcomes: simulate(d, o).why(d.tasks[-1]),
            "to_airflow": lambda d=dag, o=outcomes: to_airflow(d, o),
        }
        rows += [(f"{k}, {size} tasks", f"{seconds(w, 50) * 1e3:.2f} ms") for k, w in works.items()]
    for shape in (chain_of, fan, layered):
        works = [lambda dag=shape(size): simulate(dag) for size in (1_000, 10_000)]  # noqa: B008
        rows.append(growth(f"1,000 to 10,000 tasks, {shape(3).dag_id}", *works))
    dag = chain_of(5, depends_on_past=True)
    works = [lambda runs=runs: simulate(dag, runs=runs) for runs in (100, 1_000)]
    rows.append(growth("100 to 1,000 runs", *works))
    checks = []
    for task in (task for number in NUMBERS for task in exercises_of(number).values()):
        answer, _ = task.solve(version := task.airflow or "3.4")
        start = time.perf_counter()
        task.judge(answer, version)
        checks.append(time.perf_counter() - start)
    return [*rows, ("judging the slowest exercise", f"{max(checks) * 1e3:.0f} ms")]
