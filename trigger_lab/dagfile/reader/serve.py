"""Import DAG files as Airflow does: one line of JSON comes in for each, and one goes out."""

from __future__ import annotations

import json
import os
import sys
from functools import partial
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from . import apart, places, workplace
from .describe import describe
from .faults import check_delta
from .mistakes import describe_error
from .report import Job, Report, empty_report
from .sources import SOURCES

REGISTRY = ("airflow.models.dag", "airflow.sdk.definitions._internal.contextmanager")
RESULTS = ("airflow.models.xcom_arg", "airflow.sdk.definitions.xcom_arg")


class RealAirflow:
    """Runs a file with the Airflow of this interpreter."""

    def __init__(self) -> None:
        import airflow

        self.version: str = airflow.__version__
        self.kind, add_task = airflow.DAG, airflow.DAG.add_task
        self.registry = import_module(REGISTRY[self.version >= "3"]).DagContext

        def add_and_note(dag: Any, task: Any) -> None:
            add_task(dag, task)
            places.note_task(dag.dag_id, task)

        self.kind.add_task = add_and_note
        places.note_lost_rules(import_module(RESULTS[self.version >= "3"]).PlainXComArg)

    def run(self, module: ModuleType, source: str | bytes, job: Job) -> list[Any]:
        """The file's DAGs. Airflow's registry also has those that no variable holds."""
        vars(import_module("airflow.settings"))["DAGS_FOLDER"] = job["modules"][0]
        self.registry.current_autoregister_module_name = module.__name__
        exec(compile(source, job["path"], "exec", dont_inherit=True), vars(module))
        found = [dag for dag, _ in self.registry.autoregistered_dags] + list(vars(module).values())
        dags = list({id(dag): dag for dag in found if isinstance(dag, self.kind)}.values())
        for dag in dags:
            try:
                dag.validate()
            except Exception as error:  # our own check of the rules can name the task and the line
                if "trigger rule" not in str(error).lower():
                    raise
        return dags

    def facts(self) -> Report:
        """What holds for the whole of the file that was run."""
        return empty_report(self.version)


def serve(kind: Any) -> None:
    """Answer until the requests end. The file's own input and output go nowhere."""
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "w", 1)
    for stream in (0, 1):
        os.dup2(os.open(os.devnull, os.O_RDWR), stream)
    airflow = kind()
    sys.meta_path.append(places.Repository)
    sys.dont_write_bytecode = True  # no __pycache__ in the user's folder
    print(json.dumps(airflow.facts()), file=answers)
    for line in requests:
        job = json.loads(line)
        read = partial(report, airflow, job)
        if not apart.CAN_FORK:
            print(json.dumps({**read(), "is_last": True}), file=answers)
            break
        found = apart.in_a_copy(read, job["timeout"], [requests, answers])
        libraries = found.pop("libraries", [])
        print(json.dumps(found), file=answers)
        apart.import_libraries(libraries)
    os._exit(0)  # a thread that a file started must not keep the process alive


def report(airflow: Any, job: Job) -> Report:
    """The DAGs of one file, or its error. After this, the process is good for no other file."""
    os.environ["AIRFLOW__CORE__DAGS_FOLDER"] = job["modules"][0]
    places.Repository.folders = job["modules"]
    module = sys.modules["dag_file"] = ModuleType("dag_file")
    module.__file__ = path = job["path"]
    sys.argv = [path]
    places.DAG_FILES.add(path)
    try:
        workplace.move_in(job["data"])
        source = SOURCES[path] = Path(path).read_bytes() if job["text"] is None else job["text"]
        dags = sorted(airflow.run(module, source, job), key=lambda dag: dag.dag_id)
        for task in (task for dag in dags for task in dag.tasks):
            check_delta(task)
        described = [describe(dag, job["names"]) for dag in dags]
        found: Report = airflow.facts()
        found["dags"] = described
    except BaseException as error:  # sys.exit() too
        found = airflow.facts()
        found["error"] = failure = describe_error(error)
        failure["where"] = failure["where"] or os.path.basename(path)
    workplace.move_out()
    return found
