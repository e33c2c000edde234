"""The simulator's own speed, and how it grows."""

import gc
import timeit
import tracemalloc
from functools import partial

from tests.shapes import chain_of, fan, layered, mixed
from trigger_lab import lab, simulate, to_airflow, traps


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
    for size, repeat in ((10, 50), (50, 50), (500, 5)):
        dag, outcomes = mixed(size), {"task_0": "failed", "task_1": "skipped"}
        works = {
            "simulate": partial(simulate, dag, outcomes),
            "simulate and why": lambda d=dag, o=outcomes: simulate(d, o).why(d.tasks[-1]),
            "to_airflow": partial(to_airflow, dag, outcomes),
            "lab, without a browser": partial(lab, dag, outcomes),
        }
        times = {name: seconds(work, repeat) for name, work in works.items()}
        times["plot, as a PNG"] = seconds(lambda d=dag: simulate(d).plot()._repr_png_(), 2)
        times["traps, default rules"] = seconds(partial(traps, mixed(size, 0)), 2)
        times["traps, mixed rules"] = seconds(partial(traps, dag), 2)
        rows += [(f"{name}, {size} tasks", f"{t * 1e3:.2f} ms") for name, t in times.items()]
    for shape in (chain_of, fan, layered):
        works = [lambda dag=shape(size): simulate(dag) for size in (1_000, 10_000)]  # noqa: B008
        rows.append(growth(f"1,000 to 10,000 tasks, {shape(3).dag_id}", *works))
    dag = chain_of(5, depends_on_past=True)
    works = [lambda runs=runs: simulate(dag, runs=runs) for runs in (100, 1_000)]
    rows.append(growth("100 to 1,000 runs", *works))
    return rows
