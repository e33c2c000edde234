"""Runs in an Airflow interpreter: python inside.py ACTION FOLDER ANSWER [REPEATS]

`warnings` imports each file of the folder; `run` also calls its dag.test(), on SQLite.
`refusals` gives the import error that Airflow would show for each file, or None.
"""

import importlib
import json
import multiprocessing
import runpy
import sys
import time
import warnings
from pathlib import Path

import airflow

WARM_UP = """from airflow import DAG
from airflow.decorators import task
from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator
with DAG("warm_up", schedule=None):
    task(lambda: 1, task_id="a")() >> SQLExecuteQueryOperator(task_id="b", sql="x")
"""


def import_warnings(path):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        runpy.run_path(str(path))
    # Airflow's libraries warn about each other too; those warnings point at their own files.
    ours = [w for w in caught if w.filename == str(path) or "airflow" in w.category.__module__]
    return [f"{w.category.__name__}: {w.message}" for w in ours]


def as_the_processor_does(dag):
    """What comes after a file's import, and can give an import error too."""
    from airflow.serialization import serialized_objects

    dag.validate()
    if hasattr(dag, "check_cycle"):
        dag.check_cycle()
    else:
        importlib.import_module("airflow.utils.dag_cycle_tester").check_cycle(dag)
    serializer = getattr(serialized_objects, "DagSerialization", None)
    (serializer or serialized_objects.SerializedDAG).to_dict(dag)


def refusal(path):
    """Airflow's own DagBag reads the file."""
    home = "dag_processing" if airflow.__version__ >= "3.2" else "models"
    bag = importlib.import_module(f"airflow.{home}.dagbag").DagBag(str(path), safe_mode=False)
    try:
        for dag in bag.dags.values():
            as_the_processor_does(dag)
    except Exception as error:
        return repr(error)
    errors = [text.strip()[-300:] for text in bag.import_errors.values()]
    return errors[0] if errors else None if bag.dags else "It makes no DAG."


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
    elif action == "refusals":
        warm_up = Path(answer).with_name("warm_up.py")
        warm_up.write_text(WARM_UP)
        assert refusal(warm_up) is None
        # A file that fails can leave a group open, so each gets a process, as in Airflow.
        with multiprocessing.get_context("fork").Pool(1, maxtasksperchild=1) as pool:
            found = pool.map(refusal, paths, chunksize=1)
        answers = dict(zip((path.stem for path in paths), found, strict=True))
    else:
        answers = {path.stem: import_warnings(path) for path in paths}
    Path(answer).write_text(json.dumps(answers))


if __name__ == "__main__":
    main(*sys.argv[1:])
