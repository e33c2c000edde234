"""The working folder of a DAG file: where its relative paths lead."""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from typing import Any

READS = {"open", "os.listdir", "os.scandir", "glob.glob"}
FOLDERS: list[str] = []  # the repository's root, and the other folders that a path may mean
MADE: list[str] = []  # the new files and folders that it made by a relative path


def move_in(folders: list[str]) -> None:
    """Work in the first of these folders, as Airflow works in its home."""
    FOLDERS[:] = folders
    os.environ["AIRFLOW_HOME"] = folders[0]
    os.chdir(folders[0])
    sys.addaudithook(_before)


def look_for(path: str) -> None:
    """Move to the folder that has the start of this path, if the present one does not."""
    first = os.path.normpath(path).split(os.sep)[0]
    if os.path.isabs(path) or os.path.lexists(first):
        return
    for folder in FOLDERS:
        if os.path.lexists(os.path.join(folder, first)):
            os.chdir(folder)
            return


def _before(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in READS and event != "os.mkdir":
        return
    path = os.fspath(arguments[0]) if isinstance(arguments[0], (str, os.PathLike)) else None
    if not isinstance(path, str) or os.path.isabs(path):
        return
    creates = event == "os.mkdir" or (event == "open" and arguments[2] & os.O_CREAT)
    if not creates:
        look_for(path)
    elif not os.path.lexists(path):
        MADE.append(os.path.abspath(path))


def move_out() -> None:
    """Leave the user's folder as it was, for the user and for the next file."""
    for path in reversed(MADE):
        with suppress(OSError):
            (os.rmdir if os.path.isdir(path) else os.remove)(path)
