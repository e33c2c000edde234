"""How a learner's progress reaches a class folder, and the instructor's notices come back.

CLASS/NAME/trigger-lab-progress.jsonl    a learner's copy, which only they write
CLASS/.notices/class.json                which only the instructor writes
"""

import json
import re
import secrets
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from ..dag.errors import LabError
from ..files import write_whole
from . import progress
from .progress import FILE, FORMAT, Entry, Event

NOTICES = Path(".notices", "class.json")
SHARED = (
    "your name, your Airflow version, and for each exercise your answers and code, hints, "
    "Solution and their times, from before you joined too"
)


@dataclass(frozen=True)
class Notices:
    """What the instructor has said to the class. `attempt.py` says what follows from it."""

    hold: bool = False  # Solution is held back
    poll: str = ""  # the exercise of the open poll
    round: str = ""  # the id of its open vote, if there is one


def membership() -> Entry | None:
    """The entry by which this learner joined the class that they are in."""
    for entry in reversed(progress.entries()):
        if entry.event == Event.JOIN:
            return entry
        if entry.event == Event.LEAVE:
            break
    return None


def join(folder: str | Path, name: str) -> None:
    """From now on, keep a copy of this folder's progress below the class's folder."""
    copy, learner = _path_of_copy(folder, name), _own_id()
    there = progress.parse(copy.read_bytes()) if copy.is_file() else []
    if there and not any(entry.learner == learner for entry in there):
        taken = copy.parent.name
        raise LabError(f"Somebody has joined as {taken} already. Add a letter to your name.")
    trouble = progress.save(event=Event.JOIN, folder=str(copy.parent), learner=learner) or share()
    if trouble:
        progress.save(event=Event.LEAVE)
        raise LabError(trouble)


def _path_of_copy(folder: str | Path, name: str) -> Path:
    folder, name = Path(str(folder).strip()).expanduser().resolve(), " ".join(name.split())
    if not folder.is_dir():
        raise LabError(f"There is no folder {folder}. Ask your instructor for the class's folder.")
    if not name or name.startswith(".") or re.search(r'[/\\:*?"<>|]', name):
        raise LabError('Give a name that does not start with a dot, and has none of /\\:*?"<>|.')
    copy = folder / name / FILE
    if copy.resolve() == progress.path().resolve():
        raise LabError("That is your own folder. Ask your instructor for the class's folder.")
    return copy


def _own_id() -> str:
    """The id with which this learner first joined a class, or else a new one."""
    ids = (entry.learner for entry in progress.entries() if entry.event == Event.JOIN)
    return next(ids, secrets.token_hex(8))


def leave() -> None:
    """Share nothing more, and take the copy back."""
    if member := membership():
        progress.save(event=Event.LEAVE)
        (Path(member.folder) / FILE).unlink(missing_ok=True)


def share() -> str:
    """Renew the class's copy, if there is a class. If that fails, this says why."""
    if not (member := membership()):
        return ""
    entries = [Entry(event=Event.JOIN, learner=member.learner, time=member.time)]
    entries += [entry for entry in progress.entries() if entry.exercise]
    text = "\n".join(map(_as_line, entries))
    try:
        if not Path(member.folder).parent.is_dir():
            raise LabError(f"{Path(member.folder).parent} is not there.")
        write_whole(Path(member.folder) / FILE, text.encode())
    except LabError as error:
        return f"The class did not get this, and will with your next answer. {error}"
    return ""


def _as_line(entry: Entry) -> str:
    filled = {key: value for key, value in asdict(entry).items() if value}
    return json.dumps({"format": FORMAT, **filled})


def notices(folder: Path) -> Notices:
    """The notices in a class's folder. A file that cannot be read has none."""
    with suppress(OSError, ValueError):
        found = json.loads((folder / NOTICES).read_bytes())
        if isinstance(found, dict):
            poll, vote = (str(found.get(key) or "") for key in ("poll", "round"))
            return Notices(bool(found.get("hold")), poll, vote)
    return Notices()


def my_notices() -> Notices:
    """The notices of the class that this learner is in."""
    member = membership()
    return notices(Path(member.folder).parent) if member else Notices()


def announce(folder: Path, **changes: Any) -> None:
    write_whole(folder / NOTICES, json.dumps(asdict(notices(folder)) | changes).encode())
