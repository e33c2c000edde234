"""Endless predictions. They bring back what this learner missed, here and in the lessons."""

import random
from collections import Counter
from typing import Any

from ..dag.dag import DAG
from ..dag.tasks import Task
from ..dag.trigger_rule import R
from ..engine.rules import TABLE
from ..engine.versions import get_version
from ..panels import parts
from ..panels.model import Model, Page
from ..panels.panel import Panel
from ..possibilities import outcomes_to_try
from ..run import simulate
from . import progress
from .attempt import Attempt
from .cases import DAG_RUN, Case, name_of_run
from .exercises import Exercise, Predict, TellApart
from .lessons import lessons
from .progress import SOLVED, Entry, Event, Standing
from .sheets import Sheet, sheet_for
from .variants import EVERYDAY, variant

SOURCES, CANDIDATES = ("orders", "stock", "prices"), 16
MISSED = (Standing.TRIED, Standing.SEEN)


def first_tries(entries: list[Entry]) -> dict[str, Entry]:
    """The first answer to each question of the drill, or Solution. A correction is no hit."""
    found: dict[str, Entry] = {}
    for entry in entries:
        if entry.drill and entry.event in (Event.CHECK, Event.SOLUTION):
            found.setdefault(entry.drill, entry)
    return found


def of_lessons_begun(kind: str = "define") -> list[Exercise]:
    """The exercises of the lessons in which this learner has done something."""
    numbers = {name[:2] for name in progress.histories()}
    begun = [lesson for number, lesson in lessons().items() if number in numbers]
    return [exercise for lesson in begun for exercise in lesson.exercises(kind)]


def weights(airflow: str) -> dict[str, float]:
    """A miss triples a rule's chance, and a hit takes one back. Everyday rules count as missed."""
    misses: Counter[str] = Counter()
    histories = progress.histories()
    for task in (task for task in of_lessons_begun() if isinstance(task, TellApart)):
        if progress.standing(histories.get(task.name, [])) in MISSED:
            misses.update(task.rules)
    for entry in first_tries(progress.entries()).values():
        rule = entry.exercise.removeprefix("drill.").partition(".")[0]
        misses[rule] = max(0, misses[rule] + (-1 if entry.right else 1))
    misses.update(EVERYDAY)
    return {rule: 3 ** min(misses[rule], 3) for rule in get_version(airflow).rule_names}


def small_dag(rule: str, rng: random.Random) -> tuple[DAG, dict[str, str]]:
    with DAG("drill") as dag:
        report = Task("report", trigger_rule=rule)
        for name in SOURCES[: rng.randint(2, 3)]:
            fetch = Task(f"fetch_{name}")
            (fetch >> Task(f"clean_{name}") if rng.random() < 0.5 else fetch) >> report
        if rng.random() < 0.5:  # a second leaf, so that the run need not follow `report`
            fetch >> Task("archive")
    free = [name for name in dag.task_dict if name.startswith(("fetch", "archive"))]
    outcomes = {name: rng.choice(outcomes_to_try(dag.task_dict[name])) for name in free}
    return dag, outcomes | {"report": rng.choice(["success", "success", "failed"])}


def question(seed: int, number: int, airflow: str) -> Predict:
    """The same seed, number and past mistakes give the same question."""
    rng, chances = random.Random(f"{seed}/{number}"), weights(airflow)
    rule = rng.choices(list(chances), list(chances.values()))[0]
    by_answer: dict[tuple[str, str], tuple[DAG, dict[str, str]]] = {}
    while not by_answer:
        for dag, outcomes in (small_dag(rule, rng) for _ in range(CANDIDATES)):
            if not (run := simulate(dag, outcomes, airflow)).timing:  # it has one right answer
                by_answer.setdefault((run.states["report"], run.state), (dag, outcomes))
    # Each answer gets the same chance, so that no habit pays.
    dag, outcomes = rng.choice(list(by_answer.values()))
    return Predict(
        name=f"drill.{rule}.{seed}.{number}",
        question="How do `report` and the run end?",
        dag=dag,
        outcomes=outcomes,
        ask=["report", DAG_RUN],
        hints=[
            "Work out the state of each direct parent first.",
            f"`{rule}` {TABLE[R(rule)].meaning}.",
        ],
    )


def revision(task: Exercise, airflow: str) -> Exercise | None:
    """What the drill asks in place of an exercise of a lesson that was missed."""
    if isinstance(task, Predict):
        return task
    if not isinstance(task, Case) or not (run := task.play(task.scenario(airflow))).states:
        return None
    name = task.explain if task.explain in run.states else list(run.states)[-1]
    return variant(task, f"drill.{task.name}", [name, name_of_run(run.plan.dag)], 1, airflow)


def missed_exercises() -> list[Exercise]:
    """What was missed and not made up for in the drill. What has waited longest comes first."""
    histories = progress.histories()
    asked_at = {entry.exercise: n for n, entry in enumerate(progress.entries()) if entry.drill}

    def is_missed(exercise: Exercise) -> bool:
        in_lesson = progress.standing(histories.get(exercise.name, []))
        in_drill = progress.standing(histories.get(f"drill.{exercise.name}", []))
        return in_lesson in MISSED and in_drill not in SOLVED

    def last_asked(exercise: Exercise) -> int:
        return max(asked_at.get(exercise.name, -1), asked_at.get(f"drill.{exercise.name}", -1))

    exercises = [*of_lessons_begun(), *of_lessons_begun("drill")]
    return sorted(filter(is_missed, exercises), key=last_asked)


def from_the_lessons(airflow: str) -> Exercise | None:
    """What was missed, or else what only the drill asks, from a lesson that was begun."""
    for missed in missed_exercises():
        found = revision(missed, missed.airflow or airflow)
        if found:
            return found
    tried = progress.histories()
    return next((each for each in of_lessons_begun("drill") if each.name not in tried), None)


class Drill(Model):
    """`inner` is the question on screen."""

    inner: Sheet

    def __init__(self, seed: int) -> None:
        self.seed, self.origin = seed, ""
        places = (entry.drill.partition(".") for entry in progress.entries())
        numbers = [int(n) for of, _, n in places if of == str(seed) and n.isdecimal()]
        self.number = max(numbers, default=0)
        self._ask()

    @property
    def place(self) -> str:
        return f"{self.seed}.{self.number}"

    def _ask(self) -> None:
        self.number += 1
        airflow = progress.my_airflow()
        task = from_the_lessons(airflow) if self.number % 2 == 0 else None
        self.origin = f" · from lesson {task.name.removeprefix('drill.')[:2]}" if task else ""
        attempt = Attempt(task or question(self.seed, self.number, airflow), self.place)
        if attempt.history and isinstance(task, Predict):
            attempt.next_round()
        self.inner = sheet_for(attempt)

    def on_next(self) -> None:
        self.inner.attempt.record(Event.NEXT)
        self._ask()

    def page(self) -> Page:
        page, tries = self.inner.page(), list(first_tries(progress.entries()).values())
        tally = f"{sum(entry.right for entry in tries)} of {len(tries)} right at the first try"
        above = parts.note(f"Question {self.number}{self.origin} · {tally}") + page.above
        is_answered = any(entry.drill == self.place for entry in tries)
        onwards = parts.button("Next question", "next", look="primary" if is_answered else "")
        return page._replace(above=above, below=onwards + page.below)


def drill(seed: int = 0) -> Panel[Any]:
    """Prediction questions without end. A class that shares a seed starts on the same question."""
    return Panel(Drill(seed), "trigger-lab-exercise")
