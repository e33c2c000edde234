"""What a class has done: a row for each exercise, and one for each learner."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from functools import cache
from typing import Any, NamedTuple

from ...course import progress
from ...course.exercises import Exercise, Mystery, Predict
from ...course.lessons import find, lessons
from ...course.progress import SOLVED, Entry, Standing
from ...course.repairs import Change
from ...dag.errors import LabError
from ...engine.scenario import general
from ...engine.versions import NEWEST
from ...panels import choices
from ...why.words import plain
from .files import Learner

STUCK, GONE = timedelta(minutes=3), timedelta(hours=1)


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
    """The answers to the exercise itself, and not to a variant."""
    return [entry for entry in history if entry.event in ("check", "vote") and not entry.variant]


def is_first_try(history: Sequence[Entry]) -> bool:
    first = next(entry for entry in history if entry.event != "next")
    return first.right and not first.variant


def known(name: str) -> Exercise | None:
    with suppress(LabError):
        if isinstance(found := find(name), Exercise):
            return found
    return None


def results(learners: Sequence[Learner]) -> list[Result]:
    """In the order of the course, and then the instructor's own exercises."""
    by_name: dict[str, list[list[Entry]]] = {}
    for learner in learners:
        for name, history in learner.histories.items():
            if not name.startswith("drill.") and any(e.event != "next" for e in history):
                by_name.setdefault(name, []).append(history)
    begun = [lessons()[n] for n in lessons() if any(name.startswith(f"{n}.") for name in by_name)]
    order = [task.name for lesson in begun for task in lesson.exercises() if task.name in by_name]
    names = dict.fromkeys([*order, *sorted(by_name)])
    return [result(name, by_name[name]) for name in names]


def result(name: str, histories: list[list[Entry]]) -> Result:
    solved = sum(progress.standing(history) in SOLVED for history in histories)
    row = Result(name, len(histories), sum(map(is_first_try, histories)), solved)
    task, counts, example = known(name), Counter[str](), dict[str, Entry]()
    for history in histories:
        wrong = {in_words(entry, task): entry for entry in answers(history) if not entry.right}
        counts.update(wrong.keys())  # a learner who repeats an answer counts once
        example |= wrong
    if not counts:
        return row
    words, count = min(counts.items(), key=lambda item: (-item[1], item[0]))
    belief = plain(misconception(example[words], task))
    return Result(*row[:4], words, count, belief, show_next(task) if solved < row.tried else "")


def in_words(entry: Entry, task: Exercise | None) -> str:
    """An answer of either format. One in code is told by its fault."""
    picks = entry.answer or entry.labels
    if isinstance(task, Mystery):
        return next((plain(s.text) for s in task.suspects if is_picked(s.text, entry, task)), "?")
    if not picks:
        goal = re.search("“.*”", entry.told)
        return plain(f"misses {goal[0]}" if goal else entry.told) or "a DAG in code"
    words = {k: v if isinstance(v, str) else json.dumps(v) for k, v in sorted(picks.items())}
    if isinstance(task, Change) and "repairs" in words:
        words["repairs"] = repairs_of(task.name).get(words["repairs"], words["repairs"])
    return "; ".join(f"{key}: {value}" for key, value in words.items())


@cache
def repairs_of(name: str) -> dict[str, str]:
    """The words of each repair that an exercise offers, by what a progress file keeps of it."""
    task: Any = find(name)
    given = task.controls.get("repairs") if isinstance(task.controls, dict) else None
    offers, _ = choices.options(task.scenario(task.airflow or NEWEST), general("repairs"), given)
    return {task.kept(value): words for words, value in offers.items()}


def is_picked(cause: str, entry: Entry, task: Mystery) -> bool:
    in_format_1 = entry.labels.get("cause") == plain(cause)
    return in_format_1 or bool(entry.answer.get("cause") == task.kept(cause))


def misconception(entry: Entry, task: Exercise | None) -> str:
    """The belief that the exercise aims at, and what the learner was told of that mistake."""
    if task is None:
        return f"They were told: {entry.told}" if entry.answer and entry.told else ""
    picks = entry.answer or entry.labels
    found = task.known(lambda key, value: picks.get(key) == task.kept(value))
    if isinstance(task, Mystery):
        found = [({}, s.comment) for s in task.suspects if is_picked(s.text, entry, task)]
    belief = [f"A false belief: {task.misconception}"] if task.misconception else []
    return " ".join([*belief, *(f"They were told: {text}" for _, text in found[:1])])


def show_next(task: Exercise | None) -> str:
    if task is None:
        return ""
    what = f"poll({task.name!r})" if isinstance(task, Predict) else "it from your own notebook"
    return f"Project {what}." + (f" Its first hint: {plain(task.hints[0])}" if task.hints else "")


def place(learner: Learner, now: datetime) -> Place:
    """Stuck is who has worked at one exercise for minutes, and has not got it right."""
    own = {n: h for n, h in learner.histories.items() if not n.startswith("drill.")}
    solved = sum(progress.standing(history) in SOLVED for history in own.values())
    if not (work := [entry for entry in learner.entries if entry.exercise]):
        return Place(learner.name, solved)
    last = first = work[-1]
    for entry in reversed(work):
        if entry.exercise != last.exercise or entry.right or entry.age(now) > GONE:
            break
        first = entry
    standing = progress.standing(learner.histories[last.exercise])
    row = Place(learner.name, solved, "drill" if last.drill else last.exercise, standing)
    if last.age(now) > GONE:
        return row
    is_open = standing not in (*SOLVED, Standing.SEEN) and not last.right and last.event != "vote"
    if is_open and not last.drill and first.age(now) >= STUCK:
        return row._replace(stuck_minutes=first.age(now) // timedelta(minutes=1))
    if last.age(now) >= STUCK:
        return row._replace(quiet_minutes=last.age(now) // timedelta(minutes=1))
    return row
