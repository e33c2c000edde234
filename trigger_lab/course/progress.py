"""What the learner has done: one local file, to which lines are only ever added.

Adding a whole line in one write lets two notebooks share the file, and a line that a crash cut
short costs only itself.
"""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..engine.versions import NEWEST, VERSIONS

FILE, FORMAT = "trigger-lab-progress.jsonl", 1
COURSE_VERSIONS = [name for name, version in VERSIONS.items() if not version.covers_only]
_unsaved: dict[Path, list[dict[str, Any]]] = {}


def save(**entry: Any) -> bool:
    """Add an entry. If the folder cannot be written, it lasts as long as the kernel: False."""
    path = Path.cwd() / FILE
    try:
        with path.open("ab", buffering=0) as file:
            # The newline comes first, to end any line that was cut short.
            file.write(b"\n" + json.dumps({"format": FORMAT, **entry}).encode())
    except OSError:
        _unsaved.setdefault(path, []).append(entry)
        return False
    return True


def entries(key: str) -> list[dict[str, Any]]:
    """The entries that have a string under this key, oldest first."""
    path, found = Path.cwd() / FILE, []
    with suppress(OSError):
        for line in path.read_bytes().splitlines():
            with suppress(ValueError, RecursionError):
                entry = json.loads(line)
                if isinstance(entry, dict) and entry.get("format") == FORMAT:
                    found.append(entry)
    return [entry for entry in found + _unsaved.get(path, []) if isinstance(entry.get(key), str)]


def solved() -> set[str]:
    return {entry["exercise"] for entry in entries("exercise") if entry.get("right") is True}


def last_answer(name: str) -> dict[str, Any]:
    """The last right answer to an exercise, or else the last one tried."""
    tries = [entry for entry in entries("exercise") if entry["exercise"] == name]
    tries.sort(key=lambda entry: entry.get("right") is True)
    return next((t["answer"] for t in reversed(tries) if isinstance(t.get("answer"), dict)), {})


def my_airflow() -> str:
    """The Airflow version that you picked in lesson 00, or else the newest."""
    picked = [entry["airflow"] for entry in entries("airflow")]
    return next((name for name in reversed(picked) if name in COURSE_VERSIONS), NEWEST)
