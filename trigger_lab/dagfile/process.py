"""The subprocess in which DAG files run, so that none can hang, end or change this one."""

import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Timer
from typing import Any, cast

import psutil  # type: ignore[import-untyped, unused-ignore]

from ..dag.errors import LabError
from .reader.apart import CAN_FORK
from .reader.report import Job, Report

START = Path(__file__).with_name("start.py")
SETTINGS = ("AIRFLOW__", "AIRFLOW_CONFIG")  # these could point at the user's database and logs
SECRETS = ("AIRFLOW_TOKEN",)  # for explaining a real run, which is no business of a DAG file
ADVICE = "Name the Python that has your Airflow, or leave it out to use Trigger Lab's own reader."


def environment() -> dict[str, str]:
    found = {k: v for k, v in os.environ.items() if not k.startswith(SETTINGS + SECRETS)}
    if "PYTHONPATH" in found:  # the subprocess works in another folder
        entries = found["PYTHONPATH"].split(os.pathsep)
        found["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, entries))
    return found


def _end(processes: list[Any]) -> None:
    """Parents come first: a file that outlived its child would go on, and report half its work."""
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
            if CAN_FORK:
                with suppress(OSError):
                    os.killpg(process.pid, signal.SIGKILL)  # those whose own parent has ended


class Stopped(LabError):
    """The subprocess ended, or was ended, before it answered."""


class NoAirflow(LabError):
    """The interpreter could not import its Airflow."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"{cause} {ADVICE}")
        self.cause = cause


class Reader:
    """One subprocess: with the real Airflow of `python`, or else with our stand-in for it."""

    def __init__(self, python: str | None = None) -> None:
        program = shutil.which(os.path.expanduser(python or sys.executable))
        if program is None:
            raise LabError(f"{python} is not a program. {ADVICE}")
        self.program, self.started_with = os.path.abspath(program), environment()
        self.folder = TemporaryDirectory(prefix="trigger-lab-", ignore_cleanup_errors=True)
        self.home, self.version = Path(self.folder.name), ""
        self.is_late = self.is_used_up = False
        with (self.home / "log").open("wb") as log:
            self.process = psutil.Popen(
                [self.program, "-Xutf8", START, *([] if python else ["stand-in"])],
                cwd=self.home,
                env=self.started_with | {"AIRFLOW_HOME": str(self.home), "TZ": "UTC"},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
            )

    def close(self) -> None:
        self.kill()
        with suppress(OSError):
            self.process.stdin.close()
        self.process.stdout.close()
        self.process.wait()
        self.folder.cleanup()

    def kill(self) -> None:
        """End it, with any process that a file started."""
        with suppress(psutil.NoSuchProcess):
            family = self.process.children(recursive=True)
            if CAN_FORK and family:  # the reader collects its copy, or that would stay a zombie
                _end(family)
                psutil.wait_procs(family[:1], timeout=1)
            _end([self.process, *family])

    def _time_out(self) -> None:
        self.is_late = self.is_used_up = True
        self.kill()

    def read(self, job: Job, timeout: float) -> Report:
        """The report on one file. Afterwards, `is_used_up` tells whether it can read another."""
        name, timer = os.path.basename(job["path"]), Timer(timeout, self._time_out)
        timer.start()
        try:
            with suppress(OSError):  # if it has ended, there is no answer either
                self.process.stdin.write(json.dumps({**job, "timeout": timeout}).encode() + b"\n")
                self.process.stdin.flush()
            self.version = self.version or self._answer().get("version", "")
            report = self._answer()
        finally:
            timer.cancel()
        self.is_used_up |= not report or "is_last" in report
        if report and "exit_code" not in report:
            return cast(Report, report)
        if self.is_late:
            raise Stopped(
                f"{name} was still importing after {timeout:g} s, and was stopped. Move slow "
                "top-level code into a task, or raise the timeout."
            )
        status = report["exit_code"] if report else self.process.wait()
        if self.version:
            raise Stopped(
                f"{self.program} stopped with exit code {status} before it had read {name}. "
                "To see why, run the file with that Python."
            )
        last = (self.home / "log").read_text("utf-8", "replace").strip().rpartition("\n")[2][:300]
        if "No module named 'airflow'" in last:
            raise NoAirflow(f"{self.program} has no Airflow.")
        raise NoAirflow(f"{self.program} could not import Airflow ({last}).")

    def _answer(self) -> dict[str, Any]:
        line = self.process.stdout.readline()
        while line and not line.startswith(b'{"'):  # a wrapper script may print a greeting
            line = self.process.stdout.readline()
        return dict(json.loads(line)) if line.endswith(b"\n") else {}
