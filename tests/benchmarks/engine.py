"""The simulator's own speed, and how it grows."""

import gc
import timeit
import tracemalloc
from functools import partial

from tests.shapes import chain_of, fan, layered, mixed
from trigger_lab import DAG, Branch, PerItem, Task, TaskGroup, lab, simulate, to_airflow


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


def queued_runs(size):
    with DAG("queued", max_active_runs=size) as dag:
        Task("a", pool="one") >> Task("b", pool="one")
    return lambda: simulate(dag, runs=size, pools={"one": 1}).why()


def map_below_map(size):
    with DAG("maps") as dag:
        Task("a").expand(range(size)) >> Task("b").expand(range(size))
    return lambda: simulate(dag).why()


def race_in_maps(size):
    with DAG("race") as dag:
        Task("a").expand(range(size)) >> Task("b").expand(range(size))
    outcomes = {"a": PerItem(*["failed", "skipped"] * (size // 2))}
    return lambda: simulate(dag, outcomes).why()


def many_branches(size):
    with DAG("branches") as dag:
        last = Task("last")
        for n in range(size):
            Branch(f"pick_{n}") >> [Task(f"a_{n}", outcome="failed"), Task(f"b_{n}")] >> last
    return lambda: simulate(dag).why()


def setups_in_a_row(size):
    with DAG("setups") as dag:
        last = Task("first")
        for n in range(size):
            setup = Task(f"setup_{n}")
            last = last >> setup >> Task(f"work_{n}") >> Task(f"down_{n}").as_teardown(setups=setup)
    return lambda: simulate(dag).why()


def mapped_group(size):
    with DAG("group") as dag, TaskGroup("g").expand(range(size)):
        Task("a") >> Task("b") >> Task("c", trigger_rule="one_success")
    return lambda: simulate(dag).why()


def odd_shapes():
    races = (race_in_maps, many_branches)
    for shape in (queued_runs, map_below_map, *races, setups_in_a_row, mapped_group):
        small, large = (min(timeit.repeat(shape(size), number=1, repeat=3)) for size in (100, 1000))
        yield (
            f"{shape.__name__}, 100 to 1,000",
            f"{small * 1e3:.0f} to {large * 1e3:.0f} ms ({large / small:.1f}x)",
        )


def measure():
    yield from odd_shapes()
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
        rows += [(f"{name}, {size} tasks", f"{t * 1e3:.2f} ms") for name, t in times.items()]
    for shape in (chain_of, fan, layered):
        works = [lambda dag=shape(size): simulate(dag) for size in (1_000, 10_000)]  # noqa: B008
        rows.append(growth(f"1,000 to 10,000 tasks, {shape(3).dag_id}", *works))
    dag = chain_of(5, depends_on_past=True)
    works = [lambda runs=runs: simulate(dag, runs=runs) for runs in (100, 1_000)]
    rows.append(growth("100 to 1,000 runs", *works))
    yield from rows
