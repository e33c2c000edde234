"""Which code is the user's own, and which of its lines made each task."""

from __future__ import annotations

import os
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder
from itertools import dropwhile, islice, takewhile
from types import FrameType
from typing import Any, ClassVar

from .report import Line

NOT_THEIRS = (os.path.dirname(os.__file__), os.path.abspath(f"{__file__}/../../.."), "<")
DAG_FILES: set[str] = set()  # these count wherever they lie
MADE_AT: dict[tuple[str, str], str] = {}  # by DAG id and task id
# By DAG id, then by parent and child. The oldest edge comes first.
WIRED_AT: dict[str, dict[tuple[str, str], str]] = defaultdict(dict)
# By DAG id and task id: each call of the user's that led to the task, the innermost first.
CALLS: dict[tuple[str, str], list[tuple[str, int, int]]] = {}
# By a task's id(): the task, and a rule that was set on its result, where Airflow never looks.
LOST_RULES: dict[int, tuple[Any, str]] = {}


@cache
def _is_library(file: str) -> bool:
    is_installed = {"site-packages", "dist-packages"} & set(file.split(os.sep))
    return file.startswith(NOT_THEIRS) or bool(is_installed)


def is_users(file: str) -> bool:
    return file in DAG_FILES or not _is_library(file)


class Repository:
    """Finds the user's own modules. It is asked last, so a folder such as google/ hides nothing."""

    folders: ClassVar[list[str]] = []

    @classmethod
    def find_spec(cls, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if path is not None:
            return None
        spec = PathFinder.find_spec(name, cls.folders)
        if spec and spec.origin in DAG_FILES:  # sales/sales.py must not hide its own folder
            others = [each for each in cls.folders if each != os.path.dirname(spec.origin)]
            return PathFinder.find_spec(name, others) or spec
        return spec


_name_of = cache(os.path.basename)


def place(stack: Iterable[tuple[str, int | None]]) -> str:
    """From files and lines, the innermost first: the user's line, and their call above it."""
    theirs = takewhile(lambda at: is_users(at[0]), dropwhile(lambda at: not is_users(at[0]), stack))
    lines = [f"{_name_of(file)}, line {line}" for file, line in theirs]
    if not lines or lines[0] == lines[-1]:
        return "".join(lines[:1])
    return f"{lines[0]} (from {lines[-1].removeprefix(lines[0].rpartition(', ')[0] + ', ')})"


def _frames() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe(1)
    while frame:
        yield frame
        frame = frame.f_back


def running_lines() -> list[Line]:
    """The innermost comes first."""
    return [(frame.f_code.co_filename, frame.f_lineno) for frame in _frames()]


def users_line() -> list[Line]:
    """The innermost line of the user's own code that is running now, if there is one."""
    theirs = (frame for frame in _frames() if is_users(frame.f_code.co_filename))
    return [(frame.f_code.co_filename, frame.f_lineno) for frame in islice(theirs, 1)]


def here() -> str:
    """The line of the user's own code that is running now."""
    return place((frame.f_code.co_filename, frame.f_lineno) for frame in _frames())


def note_task(dag_id: str, task: Any) -> None:
    """Note where this task is being made. Its own __init__, or an add_task, is not that place."""

    def is_inside(frame: FrameType) -> bool:
        name = frame.f_code.co_name
        return name == "add_task" or (name == "__init__" and frame.f_locals.get("self") is task)

    frames = [(frame, frame.f_code.co_filename) for frame in _frames()]
    MADE_AT[dag_id, task.task_id] = place((file, frame.f_lineno) for frame, file in frames)
    calls = dropwhile(is_inside, (frame for frame, file in frames if is_users(file)))
    CALLS[dag_id, task.task_id] = [(f.f_code.co_filename, f.f_lineno, f.f_lasti) for f in calls]


def note_lost_rules(result_class: Any) -> None:
    """From now on, note each `result.trigger_rule = ...`."""
    set_it = result_class.__setattr__

    def set_and_note(result: Any, name: str, value: Any) -> None:
        set_it(result, name, value)
        if name == "trigger_rule" and hasattr(result, "operator"):
            LOST_RULES[id(result.operator)] = result.operator, str(getattr(value, "value", value))

    result_class.__setattr__ = set_and_note
