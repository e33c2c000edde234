"""Finds and reads the progress files below some folders. Nothing in them is trusted or run."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ...course import progress
from ...course.progress import FILE, Entry
from ...dag.errors import LabError

LARGEST = 5_000_000  # bytes. Who finishes the course has written a twentieth of that.
USUAL = {"trigger-lab-lessons", "notebooks"}  # such a folder's name says nothing about its owner
Stamp = tuple[int, int]


@dataclass
class Learner:
    name: str
    entries: list[Entry]
    damage: str = ""  # what could not be read of the file

    @cached_property
    def histories(self) -> dict[str, list[Entry]]:
        return progress.histories(self.entries)

    @cached_property
    def exercises(self) -> dict[str, list[Entry]]:
        """The histories of the exercises that they worked on, without the drill's own questions."""
        return {
            name: history
            for name, history in self.histories.items()
            if not name.startswith("drill.") and progress.work_in(history)
        }


class Room:
    """`learners` are as of the last `read`. `left_out` names what else is there, and why."""

    def __init__(self, folders: Sequence[str | Path]) -> None:
        self.folders = [Path(folder).expanduser().resolve() for folder in folders]
        for folder in self.folders:
            if not folder.exists():
                raise LabError(f"There is no folder {folder}. Make it, or name another.")
        if not self.folders:
            raise LabError("Name the folder that holds the class's progress files.")
        self._known: dict[Path, tuple[Stamp, Learner | str]] = {}
        self.read()

    def look(self) -> dict[Path, Stamp]:
        """Each file, with what changes when it does."""
        self._unreadable: list[str] = []
        found = {path: path.lstat() for folder in self.folders for path in self._below(folder)}
        return {path: (stat.st_mtime_ns, stat.st_size) for path, stat in sorted(found.items())}

    def _below(self, folder: Path) -> Iterator[Path]:
        if folder.is_file():
            yield folder
            return

        def note(error: OSError) -> None:
            self._unreadable.append(f"{error.filename}: {error.strerror}")

        for place, inner, names in os.walk(folder, onerror=note):
            inner[:] = [name for name in inner if not name.startswith(".")]
            for name in names:
                if ".jsonl" in name.lower() and not name.startswith("."):
                    yield Path(place, name)

    def read(self) -> None:
        """Read the files that have changed."""
        old, self._known = self._known, {}
        for path, stamp in self.look().items():
            is_same = path in old and old[path][0] == stamp
            self._known[path] = old[path] if is_same else (stamp, self._one(path, stamp[1]))
        found = [each for _, each in self._known.values()]
        troubles = [each if isinstance(each, str) else each.damage for each in found]
        self.left_out = self._unreadable + [each for each in troubles if each]
        learners = without_copies([each for each in found if isinstance(each, Learner)])
        self.learners = sorted(learners, key=lambda each: each.name.casefold())

    def _one(self, path: Path, size: int) -> Learner | str:
        if path.is_symlink() or not path.is_file():
            return f"{path}: a link or a special file"
        if size > LARGEST:
            return f"{path}: over {LARGEST // 10**6} MB"
        try:
            data = path.read_bytes()
        except OSError as error:
            return f"{path}: {error.strerror}"
        entries = progress.parse(data)
        if not entries:
            return f"{path}: no progress file"
        lost = progress.lost_part(data)
        return Learner(self._name(path), entries, lost and f"A part of {path}: {lost}")

    def _name(self, path: Path) -> str:
        """The folders between the class's and the file, and the file's name if it was given one."""
        top = next(folder for folder in self.folders if path.is_relative_to(folder))
        words = [part for part in path.relative_to(top).parts[:-1] if part not in USUAL]
        words += [path.stem] if path.name.lower() != FILE else []
        return "/".join(words) or next(p.name for p in path.parents if p.name not in USUAL)


def without_copies(learners: list[Learner]) -> list[Learner]:
    """A learner who joined a class has two files with one id. The one with more work counts."""
    by_id: dict[object, Learner] = {}
    for learner in sorted(learners, key=work_done):
        ids = (entry.learner for entry in learner.entries if entry.learner)
        by_id[next(ids, id(learner))] = learner
    return list(by_id.values())


def work_done(learner: Learner) -> int:
    return sum(bool(entry.exercise) for entry in learner.entries)
