"""Time the simulator and the loader against real Airflow 3.4.

AIRFLOW_PYTHON_3_4=/path/to/python python -m tests.benchmarks.against_airflow
"""

import os
import subprocess
from statistics import median
from tempfile import TemporaryDirectory
from timeit import repeat, timeit

from tests.airflow.real import ask, environment, write
from trigger_lab import DAG, Branch, Task, simulate, to_airflow
from trigger_lab.airflow_io.load import load

REPEATS = 7


def ten_tasks():
    with DAG("ten_tasks") as dag:
        join = Task("join", trigger_rule="none_failed_min_one_success")
        Task("start") >> Branch("choose") >> [Task("full"), Task("delta")] >> join
        join >> [Task(f"load_{n}") for n in range(4)] >> Task("report", trigger_rule="all_done")
    return dag


def measure() -> list[tuple[str, str]]:
    """Medians. The first dag.test() and the first import only warm up."""
    python, dag = os.environ["AIRFLOW_PYTHON_3_4"], ten_tasks()
    with TemporaryDirectory() as folder, TemporaryDirectory() as home:
        [path] = write(folder, {"ten_tasks": to_airflow(dag)}).values()
        real = ask(python, "run", folder, REPEATS + 1)["ten_tasks"]
        assert real["states"] == simulate(dag).states
        tested = median(real["seconds"][1:])
        simulated = median(repeat(lambda: simulate(dag).states, number=1, repeat=201))

        def bare():
            subprocess.run([python, path], env=environment(home, folder), check=True)

        pairs = [
            (timeit(bare, number=1), timeit(lambda: load(path, python), number=1))
            for _ in range(REPEATS + 1)
        ]
        imported, loaded = map(median, zip(*pairs[1:], strict=True))
    return [
        ("warm dag.test(), 10 tasks", f"{tested * 1000:.0f} ms"),
        ("simulate, 10 tasks", f"{simulated * 1000:.2f} ms"),
        ("dag.test() / simulate (goal: at least 500x)", f"{tested / simulated:.0f}x"),
        ("bare import of the file", f"{imported:.2f} s"),
        ("load", f"{loaded:.2f} s"),
        ("load / bare import (goal: at most 1.3x)", f"{loaded / imported:.2f}x"),
    ]


if __name__ == "__main__":
    for label, figure in measure():
        print(f"{label}: {figure}")
