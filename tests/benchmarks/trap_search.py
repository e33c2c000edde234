"""How long `traps` takes, beside the time that importing Airflow takes.

Run with: python -m tests.benchmarks.trap_search
AIRFLOW_PYTHON_3_4 names a Python that has Airflow 3.4.
"""

import os
import random
import subprocess
import tempfile
from statistics import median
from timeit import repeat

from trigger_lab import DAG, Branch, Task
from trigger_lab.trap_finder import traps

RULES = ["all_done", "one_success", "one_failed", "none_failed", "none_failed_min_one_success"]


def layered(size, odd):
    """Layers of five tasks. The share `odd` has another rule, and half as many are branches."""
    rng = random.Random(size)
    with DAG("layers") as dag:
        for number in range(size):
            kind = Branch if rng.random() < odd / 2 else Task
            rule = rng.choice(RULES) if rng.random() < odd else "all_success"
            above = dag.tasks[max(number // 5 - 1, 0) * 5 : number // 5 * 5]
            rng.sample(above, min(len(above), 2)) >> kind(f"t{number}", trigger_rule=rule)
    return dag


def seconds(work):
    return median(repeat(work, number=1, repeat=3))


def measure() -> list[tuple[str, str]]:
    with tempfile.TemporaryDirectory() as home:
        command = [os.environ["AIRFLOW_PYTHON_3_4"], "-c", "import airflow"]
        environment = os.environ | {"AIRFLOW_HOME": home}
        base = seconds(lambda: subprocess.run(command, env=environment, check=True))
    rows = [("import airflow (3.4)", f"{base:.2f} s")]
    for size in (50, 500):
        for label, odd in (("default rules", 0), ("mixed rules and branches", 0.2)):
            dag = layered(size, odd)
            took = seconds(lambda dag=dag: traps(dag))
            rows.append(
                (f"traps, {size} tasks, {label}", f"{took:.2f} s, {took / base:.1f} imports")
            )
    return rows


if __name__ == "__main__":
    for row in measure():
        print(*row, sep=": ")
