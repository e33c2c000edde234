"""A class's results as tables of plain text, for the board, the terminal and CSV."""

import csv
import io
import textwrap
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from functools import cache
from hashlib import sha256
from pathlib import Path

from ...course import progress
from ...files import write_whole
from ..saving import write_or_beside
from .files import Learner, Room
from .results import Place, Result, answers, in_words, is_first_try, known, place, results

EXERCISES = ["Exercise", "Tried", "First try", "Solved", "Commonest wrong answer"]
EXERCISES += ["Misconception", "Show next"]
LEARNERS = ["Learner", "Solved", "At", "Standing", "Now"]
CSV_HEAD = ["learner", "exercise", "standing", "right_at_first_try", "answers", "hints"]
CSV_HEAD += ["first_answer", "last_code", "first_time", "last_time"]
DETAIL = textwrap.TextWrapper(100, initial_indent=" " * 4, subsequent_indent=" " * 6)
LONGEST = 300  # characters of a cell, since a learner's file can hold anything


def named(room: Room, names: bool) -> list[Learner]:
    """Without names, the order must not tell them either."""
    if names:
        return room.learners
    by_arrival = sorted(room.learners, key=lambda each: each.entries[0].time)
    return [Learner(f"Learner {n}", each.entries) for n, each in enumerate(by_arrival, 1)]


def exercise_row(row: Result) -> list[str]:
    wrong = row.wrong_answer and f"{row.wrong_answer[:LONGEST]} ({row.wrong})"
    return [
        row.exercise[:LONGEST],
        *map(str, (row.tried, row.first_try, row.solved)),
        wrong,
        row.misconception[:LONGEST],
        row.show_next,
    ]


def learner_row(row: Place) -> list[str]:
    now = f"quiet for {row.quiet_minutes} min" if row.quiet_minutes else ""
    now = f"stuck for {row.stuck_minutes} min" if row.stuck_minutes else now
    return [row.learner, str(row.solved), row.exercise[:LONGEST], row.standing, now]


def places(learners: Sequence[Learner]) -> list[Place]:
    """Who is stuck comes first."""
    now = datetime.now(UTC)
    return sorted((place(each, now) for each in learners), key=lambda row: -row.stuck_minutes)


def as_text(room: Room, names: bool = True) -> str:
    learners = named(room, names)
    lines = [line for row in results(learners, room.folders[0]) for line in exercise_lines(row)]
    lines += ["", *map(learner_line, places(learners))]
    if not learners:
        lines.append("No progress files were found.")
    lines += [f"Left out: {each}" for each in left_out(room, names)]
    return "\n".join(map(printable, lines))


def exercise_lines(row: Result) -> Iterator[str]:
    name, tried, first_try, solved, *details = exercise_row(row)
    yield f"{name}: {tried} tried, {first_try} right at the first try, {solved} solved"
    for title, text in zip(EXERCISES[-len(details) :], details, strict=True):
        if text:
            yield from DETAIL.wrap(f"{title}: {text}")


def learner_line(row: Place) -> str:
    name, solved, exercise, standing, now = learner_row(row)
    clauses = [f"{name}: {solved} solved"]
    if exercise:
        clauses.append(f"last at {exercise} ({standing})")
    if now:
        clauses.append(now)
    return ", ".join(clauses)


def printable(line: str) -> str:
    """A control character in a learner's text could steer the terminal."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in line)


def left_out(room: Room, names: bool) -> list[str]:
    return room.left_out if names else [each.rpartition(": ")[2] for each in room.left_out]


def as_csv(room: Room, names: bool = True) -> bytes:
    """A row for each learner and exercise, as a spreadsheet opens it."""
    out = io.StringIO()
    writer = csv.writer(out)
    writer.writerow(CSV_HEAD)
    for row in csv_rows(named(room, names)):
        writer.writerow(map(no_formula, row))
    return out.getvalue().encode("utf-8-sig", "backslashreplace")


def save_csv(wanted: Path, data: bytes) -> None:
    """A hidden file beside the table has its hash, which tells whether somebody has edited it."""

    def seal(path: Path) -> Path:
        return path.with_name(f".{path.name}.sha256")

    def is_untouched(path: Path) -> bool:
        old = path.read_bytes()
        return old == data or (seal(path).is_file() and seal(path).read_bytes() == _hash(old))

    target = write_or_beside(wanted, data, is_untouched)
    write_whole(seal(target), _hash(data))


def _hash(data: bytes) -> bytes:
    return sha256(data).hexdigest().encode()


def no_formula(cell: object) -> object:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{cell}" if str(cell).lstrip().startswith(("=", "+", "-", "@")) else cell


def csv_rows(learners: Sequence[Learner]) -> Iterator[Sequence[object]]:
    exercise_of = cache(known)
    for learner in learners:
        for name, history in learner.exercises.items():
            given = answers(history)
            yield (
                learner.name,
                name,
                progress.standing(history),
                int(is_first_try(history)),
                len(given),
                sum(entry.event == progress.Event.HINT for entry in history),
                in_words(given[0], exercise_of(name)) if given else "",
                given[-1].code if given else "",
                history[0].time,
                history[-1].time,
            )
