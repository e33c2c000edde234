"""Which code is the user's own, and which of its lines made each task."""

from __future__ import annotations

import os
import sys
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder
from types import FrameType
from typing import Any, ClassVar

NOT_THEIRS = (os.path.dirname(os.__file__), os.path.abspath(f"{__file__}/../../.."), "<")
DAG_FILES: set[str] = set()  # these count wherever they lie
# By DAG id and a task's id, or the two ids of an edge. The oldest comes first.
MADE_AT: dict[tuple[str, ...], str] = {}


@cache
def _is_library(file: str) -> bool:
    return file.startswith(NOT_THEIRS) or "site-packages" in file or "dist-packages" in file


def is_users(file: str) -> bool:
    return file in DAG_FILES or not _is_library(file)


class Repository:
    """Finds the user's own modules. It is asked last, so a folder such as google/ hides nothing."""

    folders: ClassVar[list[str]] = []

    @classmethod
    def find_spec(cls, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        return PathFinder.find_spec(name, cls.folders) if path is None else None


def place(file: str, line: int | None) -> str:
    return f"{os.path.basename(file)}, line {line}"


def here() -> str:
    """The line of the user's own code that is running now."""
    frame: FrameType | None = sys._getframe()
    while frame and not is_users(frame.f_code.co_filename):
        frame = frame.f_back
    return place(frame.f_code.co_filename, frame.f_lineno) if frame else ""
