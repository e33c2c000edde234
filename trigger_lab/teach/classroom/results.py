"""What a class has done: a row for each exercise, and one for each learner."""

import json
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from ...course import progress
from ...course.exercises import Exercise, Mystery, Predict, Suspect, first_comment
from ...course.lessons import find, lessons
from ...course.progress import SOLVED, Entry, Event, Standing
from ...course.repairs import Change
from ...dag.errors import LabError
from ...engine.scenario import general
from ...engine.versions import NEWEST
from ...panels import choices
from ...why.words import plain
from .files import Learner

MINUTE = timedelta(minutes=1)
STUCK, GONE = 3 * MINUTE, 60 * MINUTE


class Result(NamedTuple):
    exercise: str
    tried: int
    first_try: int
    solved: int
    wrong_answer: str = ""  # the commonest, given by `wrong` learners
    wrong: int = 0
    misconception: str = ""
    show_next: str = ""


class Place(NamedTuple):
    learner: str
    solved: int
    exercise: str = ""  # the last that they worked on
    standing: str = ""
    stuck_minutes: int = 0
    quiet_minutes: int = 0


def answers(history: Sequence[Entry]) -> list[Entry]:
    """The answers to the exercise itself: no variant, replaced vote, or verdict on a vote."""
    work = progress.work_in(history)
    given = [e for e in work if e.event in (Event.CHECK, Event.VOTE) and not e.variant]
    pairs = pairwise([Entry(), *given])
    return [e for last, e in pairs if e.poll or not last.poll or e.answer != last.answer]


def is_first_try(history: Sequence[Entry]) -> bool:
    first = progress.work_in(history)[0]
    return first.right and not first.variant


def known(name: str) -> Exercise | None:
    """None if the exercise is an instructor's own, which this process has not defined."""
    with suppress(LabError):
        found = find(name)
        if isinstance(found, Exercise):
            return found
    return None


def results(learners: Sequence[Learner], folder: Path | None = None) -> list[Result]:
    """folder: the class folder, for the advice to open a poll."""
    by_name: dict[str, list[list[Entry]]] = {}
    for learner in learners:
        for name, history in learner.exercises.items():
            by_name.setdefault(name, []).append(history)
    return [result(name, by_name[name], folder) for name in in_order(by_name)]


def in_order(names: Collection[str]) -> list[str]:
    """In the order of the course, and then the instructor's own exercises."""
    numbers = {name.partition(".")[0] for name in names}
    begun = [lesson for number, lesson in lessons().items() if number in numbers]
    ours = [each.name for lesson in begun for each in lesson.exercises() if each.name in names]
    return ours + sorted(set(names).difference(ours))


def result(name: str, histories: list[list[Entry]], folder: Path | None) -> Result:
    solved = sum(progress.standing(history) in SOLVED for history in histories)
    row = Result(name, len(histories), sum(map(is_first_try, histories)), solved)
    exercise, counts, example = known(name), Counter[str](), dict[str, Entry]()
    for history in histories:
        wrong = {in_words(entry, exercise): entry for entry in answers(history) if not entry.right}
        counts.update(wrong.keys())  # a learner who repeats an answer counts once
        example |= wrong
    if not counts:
        return row
    words, count = min(counts.items(), key=lambda item: (-item[1], item[0]))
    belief = plain(misconception(example[words], exercise))
    advice = show_next(exercise, folder) if solved < row.tried else ""
    return row._replace(wrong_answer=words, wrong=count, misconception=belief, show_next=advice)


def in_words(entry: Entry, exercise: Exercise | None) -> str:
    """An answer of either format. One in code is told by its fault."""
    if isinstance(exercise, Mystery):
        suspect = picked_suspect(entry, exercise)
        return plain(suspect.text) if suspect else "?"
    if entry.answer or entry.labels:
        return picks_in_words(entry.answer or entry.labels, exercise)
    if entry.goal:
        return plain(f"misses the goal “{entry.goal}”")
    return plain(entry.told) or "a DAG in code"


def picks_in_words(picks: dict[str, Any], exercise: Exercise | None) -> str:
    clauses = []
    for key, value in sorted(picks.items()):
        words = value if isinstance(value, str) else json.dumps(value)
        if key == "repairs" and isinstance(exercise, Change):
            words = repairs_of(exercise.name).get(words, words)
        clauses.append(f"{key}: {words}")
    return "; ".join(clauses)


@cache
def repairs_of(name: str) -> dict[str, str]:
    """The words of each repair that an exercise offers, by what a progress file keeps of it."""
    exercise: Any = find(name)
    given = exercise.controls.get("repairs") if isinstance(exercise.controls, dict) else None
    scenario = exercise.scenario(exercise.airflow or NEWEST)
    offers, _ = choices.options(scenario, general("repairs"), given)
    return {exercise.kept(value): words for words, value in offers.items()}


def picked_suspect(entry: Entry, exercise: Mystery) -> Suspect | None:
    for suspect in exercise.suspects:
        in_format_1 = entry.labels.get("cause") == plain(suspect.text)
        if in_format_1 or entry.answer.get("cause") == exercise.kept(suspect.text):
            return suspect
    return None


def misconception(entry: Entry, exercise: Exercise | None) -> str:
    """The belief that the exercise aims at, and its comment on that mistake."""
    sentences = []
    if exercise and exercise.misconception:
        sentences.append(f"A false belief: {exercise.misconception}")
    comment = comment_on(entry, exercise)
    if comment:
        sentences.append(f"The comment on this answer: {comment}")
    return " ".join(sentences)


def comment_on(entry: Entry, exercise: Exercise | None) -> str:
    if exercise is None:
        return entry.told if entry.answer else ""
    if isinstance(exercise, Mystery):
        suspect = picked_suspect(entry, exercise)
        return suspect.comment if suspect else ""
    picks = entry.answer or entry.labels
    mistakes = exercise.mistakes_in(lambda key, value: picks.get(key) == exercise.kept(value))
    return first_comment(mistakes)


def show_next(exercise: Exercise | None, folder: Path | None) -> str:
    if exercise is None:
        return ""
    advice = "Project it from your own notebook."
    if isinstance(exercise, Predict):
        arguments = [exercise.name, *([str(folder)] if folder and not folder.is_file() else [])]
        advice = f"Project poll({', '.join(map(repr, arguments))})."
    if exercise.hints:
        advice += f" Its first hint: {plain(exercise.hints[0])}"
    return advice


def place(learner: Learner, now: datetime) -> Place:
    """Where a learner is in the course, and whether they are stuck or quiet there."""
    solved = sum(progress.standing(history) in SOLVED for history in learner.exercises.values())
    work = [entry for entry in learner.entries if entry.exercise]
    if not work:
        return Place(learner.name, solved)
    last = work[-1]
    standing = progress.standing(learner.histories[last.exercise])
    row = Place(learner.name, solved, "drill" if last.drill else last.exercise, standing)
    trying = time_trying(work, now) if standing in (Standing.NEW, Standing.TRIED) else timedelta()
    if trying >= STUCK:
        return row._replace(stuck_minutes=trying // MINUTE)
    if STUCK <= last.age(now) <= GONE:
        return row._replace(quiet_minutes=last.age(now) // MINUTE)
    return row


def time_trying(work: list[Entry], now: datetime) -> timedelta:
    """For how long, in the last hour, a learner has tried their last exercise without success."""
    last, trying = work[-1], timedelta()
    if last.drill or last.event == Event.VOTE:
        return trying
    for entry in reversed(work):
        if entry.exercise != last.exercise or entry.right or entry.age(now) > GONE:
            break
        trying = entry.age(now)
    return trying
