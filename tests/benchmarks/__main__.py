"""Time what users wait for: python -m tests.benchmarks [PART...]"""

import sys
from importlib import import_module

PARTS = ("redraw", "lesson_controls", "kernel", "engine", "against_airflow", "trap_search")

for part in sys.argv[1:] or PARTS:
    for label, figure in import_module(f"tests.benchmarks.{part}").measure():
        print(f"| {label} | {figure} |", flush=True)
