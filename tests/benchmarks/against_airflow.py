"""The simulator and the loader, beside real Airflow 3.4."""

import os
import subprocess
from functools import partial
from statistics import median
from tempfile import TemporaryDirectory
from timeit import repeat, timeit

from tests.dagfile.real import ask, environment, write
from tests.shapes import mixed
from trigger_lab import DAG, Branch, Task, load, simulate, to_airflow

REPEATS = 5
AT_WORK = """import pendulum
from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator
from airflow.sdk import dag, task

@dag(schedule="@daily", start_date=pendulum.datetime(2026, 1, 1, tz="UTC"))
def at_work():
    @task
    def check(rows):
        print(rows)

    for n in range(5):
        check(SQLExecuteQueryOperator(task_id=f"query_{n}", sql="select 1").output)

at_work()
"""


def ten_tasks():
    with DAG("ten_tasks") as dag:
        join = Task("join", trigger_rule="none_failed_min_one_success")
        Task("start") >> Branch("choose") >> [Task("full"), Task("delta")] >> join
        join >> [Task(f"load_{n}") for n in range(4)] >> Task("report", trigger_rule="all_done")
    return dag


def ratio(first, second):
    """Medians of interleaved runs, after one of each to warm up."""
    pairs = [(timeit(first, number=1), timeit(second, number=1)) for _ in range(REPEATS + 1)]
    a, b = map(median, zip(*pairs[1:], strict=True))
    return f"{a:.3f} s, {b:.2f} s ({b / a:.1f}x)"


def measure():
    python, dag = os.environ["AIRFLOW_PYTHON_3_4"], ten_tasks()
    with TemporaryDirectory() as folder, TemporaryDirectory() as home:
        write(folder, {"ten_tasks": to_airflow(dag)})
        real = ask(python, "run", folder, REPEATS + 1)["ten_tasks"]
        assert real["states"] == simulate(dag).states
        tested = median(real["seconds"][1:])
        simulated = median(repeat(lambda: simulate(dag).states, number=1, repeat=201))
        yield "warm dag.test(); simulate", f"{tested * 1e3:.0f} ms, {simulated * 1e3:.2f} ms"

        run = partial(subprocess.run, env=environment(home, folder), capture_output=True)
        importing = partial(run, [python, "-c", "import airflow"], check=True)
        yield "import airflow", f"{median(repeat(importing, number=1)):.2f} s"
        for size in (10, 50, 500):
            [path] = write(folder, {f"size_{size}": to_airflow(mixed(size))}).values()
            bare = partial(run, [python, path], check=True)
            yield f"load; Airflow's import, {size} tasks", ratio(partial(load, path), bare)
            real = partial(load, path, python)
            yield f"load with python=; Airflow's import, {size} tasks", ratio(real, bare)
        [path] = write(folder, {"at_work": AT_WORK}).values()
        bare = partial(run, [python, path], check=True)
        yield (
            "load; Airflow's import, with pendulum and a provider",
            ratio(partial(load, path), bare),
        )
