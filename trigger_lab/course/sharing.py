"""How a learner's progress reaches a class folder, and the instructor's notices come back.

CLASS/NAME/trigger-lab-progress.jsonl    a learner's copy, which only they write
CLASS/.notices/class.json                which only the instructor writes
"""

import json
import re
import secrets
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ..dag.errors import LabError
from ..files import write_whole
from . import progress
from .progress import FILE, FORMAT, Entry

NOTICES = Path(".notices", "class.json")
SHARED = (
    "your name, your Airflow version, and for each exercise your answers and code, hints, "
    "Solution and their times, from before you joined too"
)


def membership() -> Entry | None:
    """The entry by which this learner joined the class that they are in."""
    last = [entry for entry in progress.entries() if entry.event in ("join", "leave")][-1:]
    return last[0] if last and last[0].event == "join" else None


def join(folder: str | Path, name: str) -> None:
    """From now on, keep a copy of this folder's progress below the class's folder."""
    folder, name = Path(str(folder).strip()).expanduser().resolve(), " ".join(name.split())
    if not folder.is_dir():
        raise LabError(f"There is no folder {folder}. Ask your instructor for the class's folder.")
    if not name or name.startswith(".") or re.search(r'[/\\:*?"<>|]', name):
        raise LabError('Give a name that does not start with a dot, and has none of /\\:*?"<>|.')
    own = [entry.learner for entry in progress.entries() if entry.event == "join"]
    learner, copy = own[0] if own else secrets.token_hex(8), folder / name / FILE
    if copy.resolve() == progress.path().resolve():
        raise LabError("That is your own folder. Ask your instructor for the class's folder.")
    there = progress.parse(copy.read_bytes()) if copy.is_file() else []
    if there and not any(entry.learner == learner for entry in there):
        raise LabError(f"Somebody has joined as {name} already. Add a letter to your name.")
    if trouble := progress.save(event="join", folder=str(copy.parent), learner=learner) or share():
        progress.save(event="leave")
        raise LabError(trouble)


def leave() -> None:
    """Share nothing more, and take the copy back."""
    if member := membership():
        progress.save(event="leave")
        (Path(member.folder) / FILE).unlink(missing_ok=True)


def share() -> str:
    """Renew the class's copy, if there is a class. If that fails, this says why."""
    if not (member := membership()):
        return ""
    entries = [Entry(event="join", learner=member.learner, time=member.time)]
    entries += [entry for entry in progress.entries() if entry.exercise]
    filled = ({k: v for k, v in asdict(entry).items() if v} for entry in entries)
    text = "\n".join(json.dumps({"format": FORMAT, **fields}) for fields in filled)
    try:
        if not Path(member.folder).parent.is_dir():
            raise LabError(f"{Path(member.folder).parent} is not there.")
        write_whole(Path(member.folder) / FILE, text.encode())
    except LabError as error:
        return f"The class did not get this, and will with your next answer. {error}"
    return ""


def notices(folder: Path | None = None) -> dict[str, Any]:
    """What the instructor has said: "hold" for Solution, and the open "poll" with its "round"."""
    if folder is None and (member := membership()):
        folder = Path(member.folder).parent
    with suppress(OSError, ValueError):
        if folder and isinstance(found := json.loads((folder / NOTICES).read_bytes()), dict):
            return found
    return {}


def announce(folder: Path, **changes: Any) -> None:
    write_whole(folder / NOTICES, json.dumps(notices(folder) | changes).encode())
