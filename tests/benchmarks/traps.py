"""The time of a what-if table and of its checks: on one DAG, and on a folder beside Airflow."""

import os
import random
import subprocess
import sys
import time
from functools import partial
from tempfile import TemporaryDirectory

from tests.benchmarks.against_airflow import ratio
from tests.dagfile.real import environment, write
from tests.shapes import mixed
from trigger_lab import traps, what_if

HEAD = """import pendulum
from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG, task

def job(name, **more):
    return BashOperator(task_id=name, bash_command=f"run {{name}}", **more)

with DAG("dag_{0}", schedule="@daily", start_date=pendulum.datetime(2026, 1, 1)) as dag:
    last = job("extract")
"""
CHAIN = '    last = last >> job("step_{0}")\n'
FAN = '    last = last >> [job(f"load_{0}_{{n}}") for n in range(4)] >> job("merge_{0}")\n'
BRANCH = """    @task.branch
    def choose(): ...
    last = last >> choose() >> [job("full"), job("delta")] >> job("join", trigger_rule="{0}")
"""
CLEANUP = '    last >> job("cleanup", trigger_rule="all_done")\n'
PARSE = """import sys
from airflow.dag_processing.dagbag import DagBag
assert len(DagBag(sys.argv[1]).dags) == 200
"""


def ordinary(number):
    """About ten tasks. Three files in ten have a branch or a clean-up, and half of those a trap."""
    rng, text = random.Random(number), HEAD.format(number)
    for step in range(rng.randint(2, 6)):
        text += rng.choice([CHAIN, CHAIN, CHAIN, FAN]).format(step)
    sound, dead = (BRANCH.format(rule) for rule in ("none_failed_min_one_success", "all_success"))
    return text + [sound, sound, sound, dead, CLEANUP, CLEANUP, *[""] * 14][number % 20]


def cpu_seconds(work):
    """The least of three, with the processes that it starts."""

    def once():
        before = time.process_time() + sum(os.times()[2:4])
        work()
        return time.process_time() + sum(os.times()[2:4]) - before

    return min(once() for _ in range(3))


def report_on(dag):
    return str(traps(dag))


def table_of(dag):
    return str(what_if(dag))


def measure():
    for size in (10, 50, 200):
        for words, dag in (("default rules", mixed(size, 0)), ("mixed rules", mixed(size))):
            for name, work in (("what_if", table_of), ("traps", report_on)):
                yield f"{name}, {words}, {size} tasks", f"{cpu_seconds(partial(work, dag)):.3f} s"
    with TemporaryDirectory() as folder, TemporaryDirectory() as home:
        write(folder, {f"dag_{number}": ordinary(number) for number in range(200)})
        run = partial(subprocess.run, env=environment(home, folder), capture_output=True)

        def search():
            said = run([sys.executable, "-m", "trigger_lab", "traps", folder]).stdout
            assert b"traps in 200 DAGs" in said

        parse = partial(run, [os.environ["AIRFLOW_PYTHON_3_4"], "-c", PARSE, folder], check=True)
        yield "200 files: trigger-lab traps; Airflow's DagBag", ratio(search, parse)
        yield "the same in CPU time", f"{cpu_seconds(search):.1f} s, {cpu_seconds(parse):.1f} s"
