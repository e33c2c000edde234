"""Explaining a run of 2,000 instances on a real Airflow 3.4, against only fetching its pages."""

import os
import statistics
import time
from tempfile import TemporaryDirectory

from tests.work.real_runs.mock import instances_path
from tests.work.real_runs.servers import running
from trigger_lab import replay

BIG = """
from airflow.sdk import DAG, task

with DAG("big"):

    @task
    def first(item): ...

    @task
    def second(item): ...

    first.expand(item=list(range(1000))) >> second.expand(item=list(range(1000)))
"""


def finished_run(airflow):
    """The scheduler is stopped, and the states are written: 2,000 real tasks take too long."""
    airflow.wait_for_dags("big")
    airflow.stop("scheduler")
    airflow.stop("dag-processor")
    airflow.ask("POST", "/dags/big/dagRuns", dag_run_id="big+1", logical_date=None)
    times = "start_date = datetime('now'), end_date = datetime('now', '+1 second')"
    airflow.sql(f"update task_instance set state = 'success', try_number = 1, {times}")
    seventh = "task_id = 'second' and region_index = 7"
    airflow.sql(f"update task_instance set state = 'failed' where {seventh}")
    airflow.sql("update dag_run set state = 'failed'")


def measure():
    python = os.environ["AIRFLOW_PYTHON_3_4"]
    with TemporaryDirectory() as home, running(python, "3.4", home, {"big.py": BIG}) as airflow:
        finished_run(airflow)
        root, session = airflow.root, airflow.log_in("viewer")
        os.environ["AIRFLOW_TOKEN"] = session.headers["Authorization"]

        def pages():
            path = f"{root}/api/v2{instances_path('big', 'big+1')}?limit=100&offset="
            replies = [session.get(f"{path}{offset}").json() for offset in range(0, 2000, 100)]
            assert sum(len(reply["task_instances"]) for reply in replies) == 2000

        def explain():
            real = replay(f"{root}/dags/big/runs/big+1")
            assert "second[7] ran and failed" in real.why() and not real.unexplained

        times = {pages: [], explain: []}
        for job in [pages, explain] * 6:
            start = time.perf_counter()
            job()
            times[job].append(time.perf_counter() - start)
    floor, ours = (statistics.median(each[1:]) for each in times.values())
    yield (
        "2,000 instances: pages alone, explained",
        f"{floor:.2f} s, {ours:.2f} s: {ours / floor:.2f}x",
    )
