"""Import DAG files as Airflow does: one line of JSON comes in for each, and one goes out."""

from __future__ import annotations

import json
import os
import sys
from contextlib import suppress
from importlib import import_module, invalidate_caches
from types import ModuleType
from typing import Any

from . import places
from .bodies import SOURCES
from .describe import describe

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

    def run(self, module: ModuleType, source: str | bytes, job: dict[str, Any]) -> list[Any]:
        """The file's DAGs. Airflow's registry also has those that no variable holds."""
        vars(import_module("airflow.settings"))["DAGS_FOLDER"] = job["modules"][0]
        self.registry.autoregistered_dags.clear()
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

    def facts(self) -> dict[str, Any]:
        """What holds for the whole of the file that was last run."""
        return {"version": self.version, "caveats": [], "missing": [], "may_make_dags": False}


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
        path, modules, settings = list(sys.path), set(sys.modules), dict(os.environ)
        print(json.dumps(report(airflow, json.loads(line))), file=answers)
        sys.path[:] = path
        os.environ.clear()  # what one file sets must not shape the next one's DAG
        os.environ.update(settings)
        forget_users_modules(set(sys.modules) - modules)
    os._exit(0)  # a thread that a file started must not keep the process alive


def report(airflow: Any, job: dict[str, Any]) -> dict[str, Any]:
    """The DAGs of one file, or its error."""
    move_in(job)
    module = sys.modules["dag_file"] = ModuleType("dag_file")
    module.__file__ = path = job["path"]
    sys.argv = [path]
    places.DAG_FILES.add(path)
    places.MADE_AT.clear()
    places.CALLS.clear()
    places.LOST_RULES.clear()
    try:
        if (source := job["text"]) is None:
            with open(path, "rb") as file:
                source = file.read()
        SOURCES[path] = source
        dags = sorted(airflow.run(module, source, job), key=lambda dag: dag.dag_id)
        found: dict[str, Any] = {"dags": [describe(dag, job["names"]) for dag in dags]}
    except BaseException as error:  # sys.exit() too
        found = failure(error, path)
    return {**found, **airflow.facts()}


def move_in(job: dict[str, Any]) -> None:
    """Work in a new folder of links: relative paths can be read, and new files are not kept."""
    os.environ.update(AIRFLOW_HOME=job["home"], AIRFLOW__CORE__DAGS_FOLDER=job["modules"][0])
    places.Repository.folders = job["modules"]
    invalidate_caches()
    if not os.path.isdir(job["home"]):
        os.makedirs(job["home"])
        for folder in job["data"]:
            with suppress(OSError):
                for name in set(os.listdir(folder)) - set(os.listdir(job["home"])):
                    os.symlink(os.path.join(folder, name), os.path.join(job["home"], name))
    os.chdir(job["home"] if os.listdir(job["home"]) else job["data"][0])  # Windows may not link


def forget_users_modules(names: set[str]) -> None:
    """Each file imports its helpers afresh, as in Airflow."""
    files = {name: getattr(sys.modules[name], "__dict__", {}) for name in names}
    folders = {name: list(names.get("__path__", ())) for name, names in files.items()}
    for name, attributes in files.items():
        if any(
            places.is_users(path) for path in [attributes.get("__file__"), *folders[name]] if path
        ):
            del sys.modules[name]


def failure(error: BaseException, path: str) -> dict[str, Any]:
    """The error, and the last line of the user's own code on the way to it."""
    from traceback import walk_tb

    text = " ".join(str(error).strip().splitlines()[:2])
    text = text if len(text) < 400 else f"{text[:200]} ... {text[-150:]}"
    first = error.__cause__ if type(error).__name__ == "LabError" and error.__cause__ else error
    lines = [(frame.f_code.co_filename, line) for frame, line in walk_tb(first.__traceback__)]
    if isinstance(error, SyntaxError):
        lines, text = [*lines, ("<", 0), (error.filename or "<", error.lineno or 0)], error.msg
    where = places.place(lines[::-1]) or os.path.basename(path)
    return {"where": where, "type": type(error).__name__, "error": text}
