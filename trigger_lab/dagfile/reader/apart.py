"""Give each DAG file a process of its own, so that it cannot change how another file is read."""

from __future__ import annotations

import gc
import json
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from math import ceil
from typing import IO, Any

from .places import is_users
from .report import Report

CAN_FORK = hasattr(os, "fork")  # Windows cannot, so there a reader serves one file
# Files use these often, and importing them changes no DAG. So the next file gets them ready.
SHARED = {"airflow", "pendulum", "yaml", "requests", "numpy", "pandas", "kubernetes"}
SHARED |= {"boto3", "sqlalchemy", "jinja2", *getattr(sys, "stdlib_module_names", ())}
SPARE_SECONDS = 10


def in_a_copy(read: Callable[[], Report], timeout: float, pipes: list[IO[Any]]) -> dict[str, Any]:
    """Call `read` in a copy of this process. A copy that gives no report has an "exit_code"."""
    with open("report.json", "w+", encoding="utf-8") as answer:  # in the reader's own folder
        pid = os.fork()
        if pid == 0:
            _work(read, answer, timeout, pipes)
        try:
            status = os.waitpid(pid, 0)[1]
        finally:
            with suppress(OSError):
                os.killpg(pid, signal.SIGKILL)  # whatever the file started
        answer.seek(0)
        text = answer.read()
    if status or not text:
        return {"exit_code": os.waitstatus_to_exitcode(status)}
    return dict(json.loads(text))


def _work(
    read: Callable[[], Report], answer: IO[str], timeout: float, pipes: list[IO[Any]]
) -> None:
    """This never returns."""
    code, own_pid, known = 1, os.getpid(), set(sys.modules)
    try:
        gc.set_threshold(100_000)  # a syntax tree is many objects, and none of them is garbage
        os.setpgid(0, 0)
        signal.alarm(ceil(timeout) + SPARE_SECONDS)  # for when no one is left to end it
        for pipe in pipes:  # a process that outlives the file must not hold these open
            os.close(pipe.fileno())
        report = read()
        if os.getpid() == own_pid:  # the file may have forked
            answer.write(json.dumps({**report, "libraries": _libraries_beyond(known)}))
            answer.flush()
        code = 0
    finally:
        os._exit(code)  # a thread that the file started must not keep the process alive


def _libraries_beyond(known: set[str]) -> list[str]:
    shared = (n for n in list(sys.modules) if n not in known and n.partition(".")[0] in SHARED)
    files = {name: vars(sys.modules[name]).get("__file__") for name in shared if sys.modules[name]}
    return [name for name, file in files.items() if file and not is_users(file)]


def import_libraries(names: list[str]) -> None:
    for name in names:
        with suppress(Exception):  # the file that needs it will meet the error itself
            import_module(name)
