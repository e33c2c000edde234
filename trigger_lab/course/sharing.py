"""How a learner's progress reaches a class folder, and the instructor's notices come back.

CLASS/NAME/trigger-lab-progress.jsonl    a learner's copy, which only they write
CLASS/NAME/earlier-1.jsonl               their copy from before they started afresh
CLASS/.notices/class.json                which only the instructor writes
"""

import json
import re
import secrets
import time
from contextlib import suppress
from dataclasses import asdict, replace
from itertools import count
from pathlib import Path

from ..dag.errors import LabError
from ..files import write_whole
from . import notices, progress
from .notices import Notices
from .progress import FILE, FORMAT, Entry, Event

EARLIER = "earlier-*.jsonl"
HEARD = ".trigger-lab-notices"  # in the learner's folder: the notices, as they were last read
PATIENCE = 5  # minutes for which a class folder can be away before the learner works alone
_shared: dict[Path, int] = {}  # by progress file: how many of its entries the class has


class NameTaken(LabError):
    """The class has answers under this name that are not in this learner's progress file."""


def membership() -> Entry | None:
    """The entry by which this learner joined the class that they are in."""
    for entry in reversed(progress.entries()):
        if entry.event == Event.JOIN:
            return entry
        if entry.event == Event.LEAVE:
            break
    return None


def join(folder: str | Path, name: str, is_me: bool = False) -> None:
    """From now on, keep a copy of this folder's progress in the class folder.

    is_me: the answers that the class has under this name are this learner's, from an earlier start.
    """
    own = _own_folder(folder, name)
    joins = [entry for entry in progress.entries() if entry.event == Event.JOIN]
    ids = (entry.learner for entry in joins if Path(entry.folder).name == own.name)
    learner = next(ids, secrets.token_hex(8))
    if (own / FILE).is_file() and not _my_copies(own, learner):
        if not is_me:
            raise NameTaken(f"Somebody has already joined as {own.name}.")
        (own / FILE).rename(_unused(own / EARLIER))
    own.mkdir(exist_ok=True)
    trouble = progress.save(event=Event.JOIN, folder=str(own), learner=learner) or share()
    if trouble:
        progress.save(event=Event.LEAVE)
        raise LabError(trouble)
    my_notices()


def _own_folder(folder: str | Path, name: str) -> Path:
    folder, name = as_folder(folder), " ".join(name.split())
    if not folder.is_dir():
        raise LabError(f"There is no folder {folder}. Ask your instructor for the class folder.")
    if not name or name.startswith(".") or re.search(r'[/\\:*?"<>|]', name):
        raise LabError('Give a name that does not start with a dot, and has none of /\\:*?"<>|.')
    if (folder / name / FILE).resolve() == progress.path().resolve():
        raise LabError("That is your own folder. Ask your instructor for the class folder.")
    return folder / name


def as_folder(typed: str | Path) -> Path:
    """A file manager puts quotes around a path that it copies."""
    return Path(str(typed).strip().strip('"')).expanduser().resolve()


def _unused(pattern: Path) -> Path:
    numbered = (pattern.with_name(pattern.name.replace("*", str(n))) for n in count(1))
    return next(path for path in numbered if not path.exists())


def _my_copies(own: Path, learner: str) -> list[Path]:
    """The files that hold nothing but this learner's work, and so can be replaced or removed.

    Two people can have one id and one name, if one copied the other's lessons folder.
    """
    found = {path: progress.parse(path.read_bytes()) for path in sorted(own.glob("trigger-lab-*"))}
    mine = progress.entries()  # read last, since another kernel can add to both files
    return [
        path
        for path, entries in found.items()
        if progress.learner_in(entries) == learner and progress.is_part_of(entries, mine)
    ]


def _reach(own: Path) -> None:
    """A drive that is not connected can look like an empty folder."""
    with suppress(OSError):
        if own.is_dir() or any(own.parent.iterdir()):
            return
    raise LabError(f"The class folder {own.parent} cannot be reached.")


def share() -> str:
    """Renew the class's copy, if there is a class. If that fails, this says why."""
    if not (member := membership()):
        return ""
    own = Path(member.folder)
    try:
        _reach(own)
        free = _unused(own / FILE.replace(".", "-*.")) if (own / FILE).exists() else own / FILE
        copy, mine = next(iter(_my_copies(own, member.learner)), free), progress.entries()
        entries = [Entry(event=Event.JOIN, learner=member.learner, time=member.time)]
        entries += [entry for entry in mine if entry.exercise]
        data = "\n".join(map(_as_line, entries)).encode()
        if not copy.exists() or copy.read_bytes() != data:
            write_whole(copy, data)
    except (LabError, OSError) as error:
        return f"The class did not get this yet. It will be sent again automatically. {error}"
    _shared[progress.path()] = len(mine)
    return ""


def _as_line(entry: Entry) -> str:
    filled = {key: value for key, value in asdict(entry).items() if value}
    return json.dumps({"format": FORMAT, **filled})


def leave() -> str:
    """Share nothing more, and take the copy back. If that is not saved, this says why."""
    trouble = ""
    if member := membership():
        trouble = progress.save(event=Event.LEAVE, folder=member.folder, learner=member.learner)
    take_back()
    return trouble


def left_behind() -> dict[str, str]:
    """The folders that still hold answers of this learner, who has left. Each has their id."""
    found = {}
    for entry in progress.entries():
        if entry.event == Event.LEAVE and entry.folder:
            found[entry.folder] = entry.learner
        elif entry.folder:  # they have joined again, or the answers were removed
            found.pop(entry.folder, None)
    return found


def take_back() -> None:
    """Remove what is `left_behind`, as far as its folder can be reached."""
    for folder, learner in left_behind().items():
        own = Path(folder)
        with suppress(LabError, OSError):
            _reach(own)
            copies = _my_copies(own, learner)
            for path in [*own.glob(EARLIER), *copies] if copies else ():
                path.unlink()
            if learner not in _learners_in(own):
                progress.save(event=Event.REMOVED, folder=folder)


def _learners_in(own: Path) -> list[str]:
    return [progress.learner_in(progress.parse(path.read_bytes())) for path in own.glob("*.jsonl")]


def my_notices() -> Notices:
    """The notices of this learner's class. While its folder is away, the last ones are stale."""
    if not (member := membership()):
        return Notices()
    heard, before, minutes = progress.path().with_name(HEARD), Notices(), float(PATIENCE)
    with suppress(OSError, ValueError):
        before = notices.parse(heard.read_bytes())
        minutes = (time.time() - heard.stat().st_mtime) / 60
    try:
        _reach(Path(member.folder))
        found = notices.read(Path(member.folder).parent)
    except LabError:
        return replace(before, is_stale=True) if minutes < PATIENCE else Notices()
    if found != before or minutes > 0.5:
        with suppress(LabError):
            write_whole(heard, found.as_bytes())
    return found


def keep_up() -> Notices:
    """Do what a folder that was away has held up, and give the notices."""
    take_back()
    if _shared.get(progress.path()) != len(progress.entries()):
        share()
    return my_notices()
