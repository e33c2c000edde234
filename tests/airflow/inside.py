"""Runs in an Airflow interpreter: python inside.py ACTION FOLDER ANSWER [REPEATS]

`warnings` imports each file of the folder; `run` also calls its dag.test(), on SQLite.
"""

import json
import runpy
import sys
import time
import warnings
from pathlib import Path

import airflow


def import_warnings(path):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        runpy.run_path(str(path))
    # Airflow's libraries warn about each other too; those warnings point at their own files.
    ours = [w for w in caught if w.filename == str(path) or "airflow" in w.category.__module__]
    return [f"{w.category.__name__}: {w.message}" for w in ours]


def run(path, repeats):
    dag, took = runpy.run_path(str(path))["dag"], []
    for _ in range(repeats):
        start = time.perf_counter()
        dag_run = dag.test()
        took.append(time.perf_counter() - start)
    states = {
        ti.task_id + (f"[{ti.map_index}]" if ti.map_index >= 0 else ""): ti.state
        for ti in dag_run.get_task_instances()
    }
    return {"state": dag_run.state, "states": states, "seconds": took}


def main(action, folder, answer, repeats="1"):
    paths = sorted(Path(folder).glob("*.py"))
    if action == "run":
        airflow.settings.configure_orm()
        from airflow.utils.db import initdb

        initdb()
        answers = {path.stem: run(path, int(repeats)) for path in paths}
    else:
        answers = {path.stem: import_warnings(path) for path in paths}
    Path(answer).write_text(json.dumps(answers))


if __name__ == "__main__":
    main(*sys.argv[1:])
