"""What the learner has done: one local file, to which lines are only ever added.

Adding a whole line in one write lets two notebooks share the file, and a line that a crash or a
full disk cut short costs only itself.
"""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, fields
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from functools import lru_cache
from pathlib import Path
from typing import Any, get_origin

from ..engine.versions import NEWEST, VERSIONS
from ..why.words import listing

FILE, FORMAT = "trigger-lab-progress.jsonl", 2
COURSE_VERSIONS = [name for name, version in VERSIONS.items() if not version.covers_only]
_unsaved: dict[Path, bytes] = {}


class Event(StrEnum):
    """What a line of the file records."""

    CHECK, VOTE = "check", "vote"  # an answer, outside a poll or in one
    HINT, SOLUTION = "hint", "solution"
    NEXT = "next"  # a new round begins, or the drill goes on
    NO_TRIES = "no_tries"  # the last try was a miss, and the answer was held back
    JOIN, LEAVE, REMOVED = "join", "leave", "removed"  # a class, and the copy that it had


END_A_ROUND = (Event.SOLUTION, Event.NO_TRIES, Event.VOTE)  # a vote does only if it is wrong


@dataclass(frozen=True)
class Entry:
    """One line. docs/api.md says what each field holds."""

    time: str = ""
    airflow: str = ""
    exercise: str = ""
    event: str = Event.CHECK
    variant: int = 0
    right: bool = False
    answer: dict[str, Any] = field(default_factory=dict)
    labels: dict[str, Any] = field(default_factory=dict)  # format 1 kept the dropdowns' words
    code: str = ""
    drill: str = ""  # the seed and the number of the question, if the drill asked it
    told: str = ""  # the feedback on a wrong answer
    goal: str = ""  # the words of the goal that it missed
    poll: str = ""  # the id of a vote's round
    folder: str = ""  # of a class's events: where the class's copy goes
    learner: str = ""  # and a random id, by which a report knows two copies of one file

    def age(self, now: datetime) -> timedelta:
        """Format 1 has no times, so its entries are long ago."""
        try:
            return now - datetime.fromisoformat(self.time)
        except (ValueError, TypeError):
            return timedelta.max


TYPES: dict[str, Any] = {each.name: get_origin(each.type) or each.type for each in fields(Entry)}


class Standing(StrEnum):
    """How far the learner is with an exercise. The first two count as solved."""

    FIRST_TRY, LATER, SEEN, TRIED, NEW = "first try", "later", "seen", "tried", "not tried"


SOLVED = (Standing.FIRST_TRY, Standing.LATER)


def path() -> Path:
    return Path.cwd() / FILE


def save(**entry: Any) -> str:
    """Add an entry. If that fails, it waits in memory for the next one, and this says why."""
    where, time = path(), datetime.now(UTC).isoformat(timespec="seconds")
    line = json.dumps({"format": FORMAT, "time": time, **entry}).encode()
    # The newline comes first, to end any line that was cut short.
    _unsaved[where] = _unsaved.get(where, b"") + b"\n" + line
    try:
        with where.open("ab") as file:
            file.write(_unsaved[where])
    except OSError as error:
        return f"Progress is not saved in {where.parent}: {error.strerror}."
    del _unsaved[where]
    return ""


def parse(data: bytes) -> list[Entry]:
    """A file's entries, of either format. `lost_part` names the lines that give none."""
    return [entry for entry in map(_entry, _lines(data)) if entry]


def lost_part(data: bytes) -> str:
    """What is wrong with a file, as a clause."""
    lines = _lines(data)
    if not any(lines):
        return "there is no text"
    lost = [str(number) for number, line in enumerate(lines, 1) if line and not _entry(line)]
    if not lost:
        return ""
    return f"{'line' if len(lost) == 1 else 'lines'} {listing(lost)} could not be read"


def _lines(data: bytes) -> list[bytes]:
    # We write only ASCII. An editor that saves it as UTF-16 adds just these bytes, and lines
    # that we add later lack them, so no one encoding would read the whole file.
    return [line.strip() for line in data.translate(None, b"\x00\xfe\xff").splitlines()]


@lru_cache(maxsize=4096)
def _entry(line: bytes) -> Entry | None:
    try:
        data = json.loads(line)
    except (ValueError, RecursionError):
        return None
    if not isinstance(data, dict) or data.get("format") not in (1, FORMAT):
        return None
    if data.get("event", Event.CHECK) not in list(Event):
        return None
    if data["format"] == 1:
        data = _from_format_1(data)
    if "goal" not in data:
        data["goal"] = _goal_of_an_older_line(data)
    return Entry(**{k: v for k, v in data.items() if isinstance(v, TYPES.get(k, ()))})


def _from_format_1(data: dict[str, Any]) -> dict[str, Any]:
    words = str(data.get("exercise")).split(".", 2)
    drill = words[-1] if words[0] == "drill" else ""
    return data | {"answer": {}, "labels": data.get("answer"), "drill": drill}


def _goal_of_an_older_line(data: dict[str, Any]) -> str:
    """Before lines had a `goal`, it was stored only in this sentence of the feedback."""
    _, _, sentence = str(data.get("told")).partition("This goal is missed")
    quoted = re.match("[^“]*“(.*)”", sentence)
    return quoted[1] if quoted else ""


def entries() -> list[Entry]:
    """Everything in this folder's file, oldest first."""
    saved = b""
    with suppress(OSError):
        saved = path().read_bytes()
    return parse(saved + _unsaved.get(path(), b""))


def damage() -> str:
    """What could not be read of this folder's file, and what to do about it."""
    try:
        lost = lost_part(path().read_bytes())
    except FileNotFoundError:
        return ""
    except OSError as error:
        return f"Your progress is not shown: {path()} could not be read ({error.strerror})."
    if not lost:
        return ""
    return (
        f"Some of your progress may be missing. In {path()}, {lost}. "
        "Restore the file from a copy if you have one. If not, delete the damaged lines."
    )


def histories(of: Iterable[Entry] | None = None) -> dict[str, list[Entry]]:
    """The entries of each exercise: these, or else this folder's."""
    found: dict[str, list[Entry]] = {}
    for entry in entries() if of is None else of:
        if entry.exercise:
            found.setdefault(entry.exercise, []).append(entry)
    return found


def learner_in(entries: Iterable[Entry]) -> str:
    """The id with which the owner of these entries last joined a class."""
    return next((entry.learner for entry in reversed(list(entries)) if entry.learner), "")


def is_part_of(some: Iterable[Entry], whole: Iterable[Entry]) -> bool:
    """Whether `whole` has all the work that is in `some`."""

    def work(entries: Iterable[Entry]) -> set[object]:
        return {(e.time, e.exercise, e.event, str(e.answer), e.code) for e in entries if e.exercise}

    return work(some) <= work(whole)


def is_over(history: Iterable[Entry], variant: int) -> bool:
    """Whether this round can no longer be solved. In a poll, only the last vote counts."""
    ends = [entry for entry in history if entry.variant == variant and entry.event in END_A_ROUND]
    return any(entry.event != Event.VOTE for entry in ends) or bool(ends and not ends[-1].right)


def work_in(history: Iterable[Entry]) -> list[Entry]:
    """The entries in which the learner did something, without the votes that they replaced."""
    work = [entry for entry in history if entry.event != Event.NEXT]
    last = {entry.poll: place for place, entry in enumerate(work)}
    return [e for place, e in enumerate(work) if not e.poll or last[e.poll] == place]


def standing(history: Iterable[Entry]) -> Standing:
    """A right answer counts unless the answer to that very question was shown before."""
    now, is_faultless = Standing.NEW, True
    before: list[Entry] = []
    shown = set[int]()  # the rounds that can no longer count
    for entry in work_in(history):
        is_right = entry.event == Event.CHECK and entry.right
        if is_right and entry.variant not in shown and not is_over(before, entry.variant):
            return Standing.FIRST_TRY if is_faultless else Standing.LATER
        if is_right or entry.event == Event.SOLUTION:
            shown.add(entry.variant)
        if entry.event != Event.HINT:
            now = Standing.SEEN if shown else Standing.TRIED
        is_faultless &= entry.right
        before.append(entry)
    return now


def my_airflow() -> str:
    """The Airflow version that you picked in lesson 00, or else the newest."""
    picked = [entry.airflow for entry in entries() if not entry.exercise]
    return next((name for name in reversed(picked) if name in COURSE_VERSIONS), NEWEST)
