"""Time what users wait for: python -m tests.benchmarks [PART[:NOTEBOOKS]...]"""

import os
import sys
from importlib import import_module

BESIDE_AIRFLOW = ("against_airflow", "real_run", "traps")
PARTS = ("redraw", "lesson_controls", "kernel", "engine", "report", *BESIDE_AIRFLOW)

for part, *pattern in (word.split(":") for word in sys.argv[1:] or PARTS):
    if part not in PARTS:
        sys.exit(f"Unknown part {part!r}. Choose from: {' '.join(PARTS)}")
    if part in BESIDE_AIRFLOW and "AIRFLOW_PYTHON_3_4" not in os.environ:
        sys.exit(f"For {part}, set AIRFLOW_PYTHON_3_4 to a Python that has Airflow 3.4.")
    for label, figure in import_module(f"tests.benchmarks.{part}").measure(*pattern):
        print(f"| {label} | {figure} |", flush=True)
