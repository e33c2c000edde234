"""A class's results as tables of plain text, for the board, the terminal and CSV."""

import csv
import io
import textwrap
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from ...course import progress
from .files import Learner, Room
from .results import Place, Result, answers, in_words, is_first_try, known, place, results

EXERCISES = ["Exercise", "Tried", "First try", "Solved", "Commonest wrong answer"]
EXERCISES += ["Misconception", "Show next"]
LEARNERS = ["Learner", "Solved", "At", "Standing", "Now"]
CSV_START = "learner,exercise,".encode("utf-8-sig")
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
        *map(str, row[1:4]),
        wrong,
        row.misconception[:LONGEST],
        row[-1],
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
    learners, lines = named(room, names), []
    for row in map(exercise_row, results(learners)):
        lines.append(f"{row[0]}: {row[1]} tried, {row[2]} right at the first try, {row[3]} solved")
        for title, text in zip(EXERCISES[4:], row[4:], strict=True):
            if text:
                lines += textwrap.wrap(
                    f"{title}: {text}", 100, initial_indent="    ", subsequent_indent="      "
                )
    lines.append("")
    for name, solved, at, standing, now in map(learner_row, places(learners)):
        where = f", last at {at} ({standing})" if at else ""
        lines.append(f"{name}: {solved} solved{where}{f', {now}' if now else ''}")
    lines += [] if learners else ["No progress files were found."]
    lines += [f"Left out: {each}" for each in left_out(room, names)]
    # A control character in a learner's text could steer the terminal.
    return "\n".join("".join(c if c.isprintable() else ascii(c)[1:-1] for c in s) for s in lines)


def left_out(room: Room, names: bool) -> list[str]:
    return room.left_out if names else [each.rpartition(": ")[2] for each in room.left_out]


def as_csv(room: Room, names: bool = True) -> bytes:
    """A row for each learner and exercise, as a spreadsheet opens it."""
    writer = csv.writer(out := io.StringIO())
    for row in csv_rows(named(room, names)):
        # A spreadsheet would run a cell that starts like a formula.
        writer.writerow(
            f"'{c}" if str(c).lstrip().startswith(("=", "+", "-", "@")) else c for c in row
        )
    return out.getvalue().encode("utf-8-sig", "backslashreplace")


def csv_rows(learners: Sequence[Learner]) -> Iterator[Sequence[object]]:
    yield (
        "learner",
        "exercise",
        "standing",
        "right_at_first_try",
        "answers",
        "hints",
        "first_answer",
        "last_code",
        "first_time",
        "last_time",
    )
    tasks = {name: known(name) for name in {n for each in learners for n in each.histories}}
    for learner in learners:
        for name, history in learner.histories.items():
            if name.startswith("drill.") or all(entry.event == "next" for entry in history):
                continue
            given, hints = answers(history), sum(entry.event == "hint" for entry in history)
            first = in_words(given[0], tasks[name]) if given else ""
            code = given[-1].code if given else ""
            row = (learner.name, name, progress.standing(history), int(is_first_try(history)))
            yield (*row, len(given), hints, first, code, history[0].time, history[-1].time)
