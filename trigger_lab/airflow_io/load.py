"""Turn real Airflow DAGs into DAGs of the simulator. `reader.py` is the half that meets Airflow."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from math import inf, prod
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psutil  # type: ignore[import-untyped, unused-ignore]

from ..engine import tasks
from ..engine.arguments import seconds
from ..engine.dag import DAG
from ..engine.errors import LabError
from ..engine.outcomes import MAX_MAP_LENGTH
from ..engine.versions import VERSIONS
from . import reader

# The calendar is left out, so that a loaded DAG always makes one ordinary run.
CALENDAR = {"schedule", "start_date", "end_date", "catchup", "is_paused_upon_creation"}
NAMES = (
    sorted(DAG.CHECKS.keys() - CALENDAR),
    sorted(tasks.TASK_ARGUMENTS - CALENDAR - {"duration", "outcome"}),
)
POOL_SLOTS, MAP_LENGTH = 128, 3  # for what a file cannot tell
SETTINGS = ("AIRFLOW__", "AIRFLOW_CONFIG")  # these could point at the user's database and logs
HINTS = {
    "provide_context": "Remove provide_context=True: Airflow passes the context by itself.",
    "No module named": "Install it in that Python, or add its folder to PYTHONPATH.",
    "Variable ": "No database is read: set a Variable in the environment, as AIRFLOW_VAR_<NAME>.",
    "no such table": "No database is read: move that query into a task.",
    "": "Mend that, or name the Python in which your Airflow imports this file.",
}
PathLike = str | os.PathLike[str]


def load(path: PathLike, python: PathLike | None = None, timeout: float = 60) -> dict[str, DAG]:
    """The DAGs of a real DAG file, by dag_id. This runs the file's top-level code, as Airflow does.

    python: an interpreter that has Airflow 2 or 3. The default is this one.
    timeout: the seconds that Airflow and the file may take to import.
    No task runs and no database is needed. The schedule and dates are left out. Each pool gets
    128 slots and a list that a task returns has 3 items, until you say otherwise.
    """
    return dags_of(read([path], python, timeout)[0], path)


def from_airflow(dag: Any) -> DAG:
    """The simulator's copy of a live Airflow DAG object."""
    return build(reader.describe(dag, *NAMES))


def read(paths: Sequence[PathLike], python: PathLike | None, timeout: float) -> list[Any]:
    """The reader's report on each file, from one subprocess."""
    if not all(isinstance(path, str | os.PathLike) for path in [*paths, python or ""]):
        raise LabError("Give the file and python= as paths, such as load('dags/orders.py').")
    files = [Path(path).expanduser().absolute() for path in paths]
    for file in files:
        if file.is_dir():
            raise LabError(f"{file} is a folder. Give the path of one DAG file in it.")
        if not file.is_file():
            raise LabError(f"There is no file {file}. Check the path.")
    way_out = "Name the Python that has your Airflow, or install Trigger Lab's airflow extra."
    if not (program := shutil.which(os.path.expanduser(python or sys.executable))):
        raise LabError(f"{python} is not a program. {way_out}")
    limit = seconds("timeout", timeout)
    with TemporaryDirectory(prefix="trigger-lab-", ignore_cleanup_errors=True) as home:
        request, answer, log = (Path(home, name) for name in ("request", "answer", "log"))
        request.write_text(json.dumps([list(map(str, files)), NAMES]), encoding="ascii")
        env = {k: v for k, v in os.environ.items() if not k.startswith(SETTINGS)}
        env |= {"AIRFLOW_HOME": home, "AIRFLOW__CORE__DAGS_FOLDER": str(files[0].parent)}
        command = [os.path.abspath(program), "-Xutf8", reader.__file__, request, answer]
        with log.open("wb") as errors:
            quiet = dict.fromkeys(("stdin", "stdout"), subprocess.DEVNULL)
            process = psutil.Popen(command, cwd=home, env=env, stderr=errors, **quiet)
        try:
            process.wait(limit)
        except psutil.TimeoutExpired:
            raise LabError(
                f"{files[0].name} was still importing after {limit:g} s, and was stopped. Move "
                "slow top-level code into a task, or raise timeout=."
            ) from None
        finally:
            end_tree(process)
        if answer.exists():
            return list(json.loads(answer.read_bytes()))
        last = log.read_text("utf-8", "replace").strip().rpartition("\n")[2][:300]
    if "No module named 'airflow'" in last:
        raise LabError(f"{program} has no Airflow. {way_out}")
    raise LabError(
        f"{program} stopped with exit code {process.returncode} before it had read "
        f"{files[0].name}. Run the file with it to see why. {last}".strip()
    )


def end_tree(process: Any) -> None:
    with suppress(psutil.NoSuchProcess):
        for member in [process, *process.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                member.kill()
    process.wait()


def dags_of(report: Any, path: PathLike) -> dict[str, DAG]:
    if isinstance(report, dict):
        hint = next(hint for sign, hint in HINTS.items() if sign in report["error"])
        raise LabError(f"{report['where']}: {report['error']}\n{hint}")
    if not report:
        raise LabError(
            f"{Path(path).name} makes no DAG when it is imported. Give the file that has "
            "`with DAG(...)`, or call its @dag function at the top level."
        )
    return {spec["dag_id"]: build(spec) for spec in report}


def build(spec: dict[str, Any]) -> DAG:
    def number(version: str) -> int:
        major, minor = version.split(".")[:2]
        return 100 * int(major) + int(minor)

    defaults = spec["default_args"]
    ignored = {k: v for k, v in defaults.items() if k not in tasks.TASK_ARGUMENTS}
    given = {name: value for name, value in spec["arguments"].items() if value is not None}
    dag = DAG(spec["dag_id"], default_args=ignored, **given)
    dag.airflow = min(VERSIONS, key=lambda name: abs(number(name) - number(spec["version"])))
    first = min((task["start_date"] for task in spec["tasks"]), default=0)
    last = max((task["end_date"] for task in spec["tasks"]), default=0)
    for task in spec["tasks"]:
        if task["start_date"] > first or task["end_date"] < last:
            task["gaps"].append("is absent from some runs by its start_date or end_date")
        add_task(dag, task)
    # Children in the order they were made, since a branch picks its first by default.
    edges = [(p, task["task_id"]) for task in spec["tasks"] for p in sorted(task["parents"])]
    dag.editable_graph().add_edges_from(edges)
    used = {k: v for k, v in defaults.items() if any(t.given().get(k, inf) == v for t in dag.tasks)}
    dag.default_args = used | ignored
    dag.pools = {t.pool: POOL_SLOTS for t in dag.tasks if t.pool != tasks.Task.pool}
    # A file does not tell durations, and our guess must not trip a timeout.
    count = sum(task.map_length or 1 for task in dag.tasks)
    for task in dag.tasks:
        room = min(task.execution_timeout or inf, (dag.dagrun_timeout or inf) / count)
        if room <= task.duration:
            task.duration = room / 2
    dag.validate()
    return dag


def add_task(dag: DAG, spec: dict[str, Any]) -> None:
    task, gaps = getattr(tasks, spec["kind"])(spec["task_id"], dag=dag), spec["gaps"]
    for name, value in spec["arguments"].items():
        if name in task.CHECKS and value not in (None, getattr(task, name)):
            try:
                setattr(task, name, value)
            except LabError:
                gaps.append(f"has {name}={value!r}")
    for group_id in spec["groups"]:
        dag.groups.setdefault(group_id, []).append(task.task_id)
    if spec["lengths"] is not None:
        task.expands_over = tuple(spec["sources"])
        # A task that maps over a mapped task has an instance for each of that one's.
        known = (dag.task_dict[name].map_length for name in task.expands_over)
        guess = next((length for length in known if length is not None), MAP_LENGTH)
        length = prod(guess if length is None else length for length in spec["lengths"])
        task.map_length = min(length, MAX_MAP_LENGTH)
        gaps += [f"has more than {MAX_MAP_LENGTH:,} instances"] * (length > MAX_MAP_LENGTH)
    task.not_modelled = " and ".join(dict.fromkeys(gaps))
