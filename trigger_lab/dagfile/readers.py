"""Hand DAG files to the readers, and collect their reports."""

import os
import sys
from collections import defaultdict
from concurrent.futures import Future, ThreadPoolExecutor
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Self

from ..dag.arguments import seconds
from ..engine.versions import get_version, nearest
from . import folders
from .convert import NAMES
from .process import NoAirflow, Reader
from .reader.report import ErrorReport, Job, Report

PathLike = str | os.PathLike[str]
FILES_PER_READER = 20  # fewer do not repay the start of another reader
MOST_READERS = min(os.cpu_count() or 1, 8)
# What a real Airflow may lack, though our own reader can do without it.
LACKS = {
    "No module named": "Install it in that Python, or add its folder to PYTHONPATH.",
    "Variable ": "Airflow's database is not read. Set the Variable as AIRFLOW_VAR_<NAME>.",
    "conn_id": "Airflow's database is not read. Set the connection as AIRFLOW_CONN_<ID>.",
    "no such table": "Airflow's database is not read. Move that query into a task.",
    "KeyError": "",
    "ImportError": "",
    "OptionalProviderFeature": "",
    "task decorator": "",
}


class Readers:
    """The subprocesses of one load. Each starts when it is needed, and again after a crash."""

    def __init__(self, python: PathLike | None, timeout: float, airflow: str | None) -> None:
        self.python, self.is_named = os.fspath(python) if python else _own_airflow(), bool(python)
        self.timeout = seconds("timeout", timeout)
        self.airflow = None if airflow is None else get_version(airflow).name
        self.notes: list[str] = []  # what the user must know about the reading as a whole
        self.started: list[Reader] = []
        self.idle: dict[str | None, list[Reader]] = defaultdict(list)  # by their Python
        self.threads: list[ThreadPoolExecutor] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for threads in self.threads:
            threads.shutdown(wait=False, cancel_futures=True)
        for reader in list(self.started):
            reader.kill()  # so that no thread waits for a slow file
        for threads in self.threads:
            threads.shutdown()
        for reader in self.started:
            reader.close()

    def start(self, jobs: list[Job]) -> list[Future[Report]]:
        """Read these files side by side, while the caller puts the first ones to use."""
        threads = ThreadPoolExecutor(min(len(jobs) // FILES_PER_READER + 1, MOST_READERS))
        self.threads.append(threads)
        return [threads.submit(self.report, each) for each in jobs]

    def version(self) -> str | None:
        """The version of the real Airflow, or else the one that was asked for."""
        real = self.python and self._ask_first(job(Path.cwd() / "Airflow", text=""))["version"]
        return str(real) if self.python else self.airflow

    def ask(self, python: str | None, request: Job) -> Report:
        reader = self._take(python)
        try:
            return _with_crons_checked(reader.read(request, self.timeout))
        finally:
            self.idle[python].append(reader)

    def _take(self, python: str | None) -> Reader:
        """A reader that no other thread is using."""
        try:
            reader = self.idle[python].pop()
        except IndexError:
            reader = Reader(python)
            self.started.append(reader)
            return reader
        if not reader.is_used_up:
            return reader
        self.started.remove(reader)
        reader.close()
        return self._take(python)

    def _ask_first(self, request: Job) -> Report:
        """Ask the real Airflow, if there is one. One that the user did not name may be broken."""
        if self.python is None:
            return self.ask(None, request)
        try:
            return self.ask(self.python, request)
        except NoAirflow as error:
            if self.is_named:
                raise
            self.notes.append(f"{error.cause} Trigger Lab used its own reader instead.")
            self.python = None
            return self.ask(None, request)

    def report(self, request: Job) -> Report:
        """What the real Airflow makes of the file, or our own reader if there is none."""
        report = self._ask_first(request)
        if self.python and report["error"]:
            report = self._second_opinion(request, report["version"], report["error"]) or report
        report["version"] = self.airflow or report["version"]
        return report

    def _second_opinion(self, request: Job, release: str, real: ErrorReport) -> Report | None:
        """Our reader can do without what a real Airflow lacks, and can say what to write."""
        said = f"{real['type']}: {real['text']}".rstrip(".")
        ours = self.ask(None, {**request, "airflow": nearest(release)})
        if ours["dags"] and any(sign in said for sign in LACKS):
            note = f"{real['where']}: your Airflow stopped with {said}."
            ours["caveats"].insert(0, f"{note} Trigger Lab used its own reader instead.")
            return ours
        if ours["error"] and ours["error"]["is_explained"] and not real["is_explained"]:
            ours["error"]["text"] += f" Your Airflow says: {said}."
            return ours
        return None


def job(
    file: Path, folder: Path | None = None, text: str | None = None, airflow: str | None = None
) -> Job:
    """What a reader needs to be told about one file."""
    modules, data = folders.surroundings(file, folder)
    return Job(path=str(file), text=text, airflow=airflow, names=NAMES, modules=modules, data=data)


def _with_crons_checked(report: Report) -> Report:
    for cron, error in report["crons"].items():
        from croniter import croniter  # Airflow asks it too. Most files need none

        if not (report["error"] or croniter.is_valid(cron)):
            report["dags"], report["error"] = [], error
    return report


def _own_airflow() -> str | None:
    try:
        return version("apache-airflow") and sys.executable
    except PackageNotFoundError:
        return None
