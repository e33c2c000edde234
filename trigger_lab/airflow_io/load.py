"""Have the user's own Airflow read a DAG file, in a process that has a home folder of its own."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psutil  # type: ignore[import-untyped, unused-ignore]

from ..dag.arguments import seconds
from ..dag.dag import DAG
from ..dag.errors import LabError
from . import reader
from .convert import NAMES, build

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


@contextmanager
def loading(paths: Sequence[Path], python: str | None) -> Iterator[list[Future[dict[str, DAG]]]]:
    """For a command: load files side by side, each in an Airflow of its own, until interrupted."""
    with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:
        try:
            yield [pool.submit(load, path, python) for path in paths]
        except BaseException:
            pool.shutdown(wait=False, cancel_futures=True)
            end_all(psutil.Process().children(recursive=True))
            raise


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
            with suppress(psutil.NoSuchProcess):  # with any process that the file started
                end_all([process, *process.children(recursive=True)])
            process.wait()
        if answer.exists():
            return list(json.loads(answer.read_bytes()))
        last = log.read_text("utf-8", "replace").strip().rpartition("\n")[2][:300]
    if "No module named 'airflow'" in last:
        raise LabError(f"{program} has no Airflow. {way_out}")
    raise LabError(
        f"{program} stopped with exit code {process.returncode} before it had read "
        f"{files[0].name}. Run the file with it to see why. {last}".strip()
    )


def end_all(processes: list[Any]) -> None:
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def dags_of(report: Any, path: PathLike) -> dict[str, DAG]:
    """The DAGs in one report of the reader, or its error with a way out."""
    if isinstance(report, dict):
        hint = next(hint for sign, hint in HINTS.items() if sign in report["error"])
        raise LabError(f"{report['where']}: {report['error']}\n{hint}")
    if not report:
        raise LabError(
            f"{Path(path).name} makes no DAG when it is imported. Give the file that has "
            "`with DAG(...)`, or call its @dag function at the top level."
        )
    return {spec["dag_id"]: build(spec) for spec in report}
