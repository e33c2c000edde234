"""Finds and reads the progress files in some folders. Nothing in them is trusted or run."""

import os
import re
import time
import zipfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from ...course import notices, progress
from ...course.progress import FILE, Entry
from ...course.sharing import EARLIER
from ...dag.errors import LabError

LARGEST = 5_000_000  # bytes. A learner who finishes the course has written a twentieth of that.
TOO_LARGE = f"it is over {LARGEST // 10**6} MB"
USUAL = {"trigger-lab-lessons", "notebooks"}  # such a folder's name says nothing about its owner
ARCHIVES = {".7z", ".rar", ".tar", ".gz", ".tgz", ".xz", ".bz2"}
OUR_NAME = re.compile(r"(trigger-lab-progress|earlier)(-\d+)?\.", re.IGNORECASE)
Stamp = tuple[int, int]


@dataclass
class Learner:
    name: str
    entries: list[Entry]
    path: Path = Path()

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


Found = Learner | str  # or else what was left out, as "path: reason"


class Room:
    """`learners` are as of the last `read`. `left_out` names what else is there, and why."""

    def __init__(self, folders: Sequence[str | Path]) -> None:
        self.folders = [Path(folder).expanduser().resolve() for folder in folders]
        for folder in self.folders:
            if not folder.exists():
                raise LabError(f"There is no folder {folder}. Create it, or name another.")
        if not self.folders:
            raise LabError("Name the folder that holds the class's progress files.")
        self._known: dict[Path, tuple[Stamp, list[Found]]] = {}
        self.read()

    def read(self) -> None:
        """Read the files that have changed, and those that gave no learner last time."""
        old, self._known = self._known, {}
        for path, stamp in stamps(self.folders).items():
            before, found = old.get(path, (None, []))
            if before != stamp or not any(isinstance(each, Learner) for each in found):
                found = list(self._read(path))
            self._known[path] = stamp, found
        found = [each for _, some in self._known.values() for each in some]
        self.left_out = [each for each in found if isinstance(each, str)]
        learners = self._without_copies([each for each in found if isinstance(each, Learner)])
        self.learners = _numbered(_with_earlier_work(learners))

    def _read(self, path: Path) -> Iterator[Found]:
        try:
            if path.is_symlink():
                yield f"{path}: it is a link. To include it, name it after the class folder"
            elif path.is_dir():
                os.listdir(path)  # it may be locked, which is the better reason
                yield f"{path}: there is no progress file in it"
            elif not path.is_file():
                yield f"{path}: it is not a regular file"
            elif path.suffix.lower() in ARCHIVES:
                yield f"{path}: unpack it first"
            elif path.suffix.lower() == ".zip":
                yield from self._unzip(path)
            else:
                with path.open("rb") as file:
                    yield from self._parse(path, file.read(LARGEST + 1))
        except OSError as error:
            yield f"{path}: {error.strerror}"

    def _unzip(self, path: Path) -> list[Found]:
        found: list[Found] = []
        try:
            with zipfile.ZipFile(path) as archive:
                for name in filter(_may_be_handed_in, map(Path, archive.namelist())):
                    with archive.open(name.as_posix()) as file:
                        inside = path.joinpath(*name.relative_to(name.anchor).parts)
                        found += self._parse(inside, file.read(LARGEST + 1))
        except Exception:  # each kind of damage, password and compression has its own error
            found.append(f"{path}: it could not be opened, so unpack it first")
        return found or [f"{path}: there is no progress file in it"]

    def _parse(self, path: Path, data: bytes) -> Iterator[Found]:
        if len(data) > LARGEST:
            yield f"{path}: {TOO_LARGE}"
        elif entries := progress.parse(data):
            yield Learner(self._name(path), entries, path)
            if lost := progress.lost_part(data):
                yield f"A part of {path}: {lost}"
        else:
            yield f"{path}: it is not a progress file"

    def _name(self, path: Path) -> str:
        """The folders between the class's and the file, and the file's name if it was given one."""
        top = next(folder for folder in self.folders if path.is_relative_to(folder))
        *folders, _ = path.relative_to(top.parent if top.is_file() else top).parts
        words = [part.removesuffix(".zip") for part in folders]
        words += [] if OUR_NAME.match(path.name) else [path.stem]
        name = "/".join(word for word in dict.fromkeys(words) if word not in USUAL)
        return name or next(each.name for each in path.parents if each.name not in USUAL)

    def _without_copies(self, learners: list[Learner]) -> list[Learner]:
        """A learner who joined a class has two files with one id. The one with more work counts."""
        by_id: dict[object, list[Learner]] = {}
        for each in sorted(learners, key=lambda each: -sum(map(len, each.histories.values()))):
            kept = by_id.setdefault(progress.learner_in(each.entries) or id(each), [])
            same = [other for other in kept if progress.is_part_of(each.entries, other.entries)]
            if not same:
                kept.append(each)
            elif same[0].name != each.name:
                self.left_out.append(f"{each.path} (like {same[0].name}): it is a copy")
        return [each for kept in by_id.values() for each in kept]


def stamps(folders: Sequence[Path]) -> dict[Path, Stamp]:
    """Each path to read or to name, with what changes when it does."""
    found = {}
    for path in sorted(path for folder in folders for path in _paths_in(folder)):
        with suppress(FileNotFoundError):  # a learner has just left
            stat = path.lstat()
            found[path] = stat.st_mtime_ns, stat.st_size
    return found


def look_at(folders: Sequence[Path]) -> object:
    """What changes when a board or a poll must be redrawn. Who is stuck changes with the clock."""
    return stamps(folders), notices.look(folders[0] if folders else Path.cwd()), time.time() // 20


def _may_be_handed_in(path: Path) -> bool:
    """By its name. A mail program or an editor can change the ending."""
    is_hidden = any(part.startswith(".") for part in path.parts)
    endings = {each.lower() for each in path.suffixes}
    is_likely = "progress" in path.name or endings & {".jsonl", ".json", ".txt", ".zip", *ARCHIVES}
    return bool(is_likely) and not is_hidden and path.parent.name != "examples"


def _paths_in(top: Path) -> Iterator[Path]:
    """What could hold progress. Anything else at the top is given too, so that it is named."""
    try:
        entries = [top] if (top / FILE).exists() else list(top.iterdir())
    except OSError:  # it is a file, or `Room._read` will give the reason
        entries = [top]
    for entry in entries:
        if entry == top or not (entry.name.startswith(".") or entry.suffix == ".csv"):
            yield from _paths_under(entry) if entry.is_dir() and not entry.is_symlink() else [entry]


def _paths_under(folder: Path) -> list[Path]:
    found, locked, is_empty = list[Path](), list[OSError](), True
    for place, inner, names in os.walk(folder, onerror=locked.append):
        inner[:] = [name for name in inner if not name.startswith(".")]
        files = [Path(place, name) for name in names if not name.startswith(".")]
        found += [each for each in files if _may_be_handed_in(each.relative_to(folder))]
        found += [Path(place, name) for name in inner if Path(place, name).is_symlink()]
        is_empty = is_empty and not files
    found += [Path(error.filename) for error in locked]
    return found or ([] if is_empty else [folder])


def _with_earlier_work(learners: list[Learner]) -> list[Learner]:
    """A learner who started afresh and joined again has several files in one folder."""
    by_path = {each.path: each for each in learners}
    for path in sorted((path for path in by_path if path.match(EARLIER)), reverse=True):
        if later := by_path.get(path.with_name(FILE)):
            by_path[later.path] = replace(later, entries=by_path.pop(path).entries + later.entries)
    return list(by_path.values())


def _numbered(learners: list[Learner]) -> list[Learner]:
    """In the order of their names. The second Ann is "Ann (2)"."""
    seen, found = Counter[str](), []
    for each in sorted(learners, key=lambda each: (each.name.casefold(), each.path.stem)):
        seen[each.name] += 1
        number = seen[each.name]
        found.append(replace(each, name=f"{each.name} ({number})") if number > 1 else each)
    return found
