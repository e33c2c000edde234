"""Endless prediction questions that lean towards the rules this learner gets wrong."""

import random
from collections import Counter

import ipywidgets as widgets

from ..dag.dag import DAG
from ..dag.tasks import Task
from ..engine.scenario import Scenario
from ..engine.versions import get_version
from ..panels.controls import button, close_all, row
from ..run import play
from ..why.words import MEANING
from . import progress
from .exercises import RUN, Predict
from .panels import ExercisePanel

SOURCES = ("orders", "stock", "prices")


def weights(airflow: str) -> dict[str, float]:
    """A miss triples a rule's chance, and a hit takes one miss back."""
    misses: Counter[str] = Counter()
    for entry in progress.entries("exercise"):
        if entry["exercise"].startswith("drill."):
            rule = entry["exercise"].split(".")[1]
            misses[rule] = max(0, misses[rule] + (-1 if entry.get("right") else 1))
    return {rule: 3 ** min(misses[rule], 3) for rule in get_version(airflow).rule_names}


def question(seed: int, number: int, airflow: str) -> Predict:
    """The same seed, number and past mistakes give the same question."""
    rng, chances = random.Random(f"{seed}/{number}"), weights(airflow)
    rule = rng.choices(list(chances), list(chances.values()))[0]
    while True:
        with DAG("drill") as dag:
            report = Task("report", trigger_rule=rule)
            for name in SOURCES[: rng.randint(2, 3)]:
                fetch = Task(f"fetch_{name}")
                (fetch >> Task(f"clean_{name}") if rng.random() < 0.5 else fetch) >> report
        fetches = [name for name in dag.task_dict if name.startswith("fetch")]
        outcomes = {name: rng.choice(["success", "failed", "skipped"]) for name in fetches}
        case = Scenario(dag, outcomes, airflow)
        if not play(case).timing:  # a fair question has one answer
            break
    return Predict(
        name=f"drill.{rule}.{seed}.{number}",
        question=f"Question {number}: how do `report` and the run end?",
        misconception="",
        case=case,
        ask=["report", RUN],
        hints=["Work out the state of each direct parent first.", f"`{rule}` {MEANING[rule]}."],  # type: ignore[index]
        reason="",
    )


def drill(seed: int = 0) -> widgets.VBox:
    """Prediction questions without end. A class that shares a seed starts on the same question."""
    box = widgets.VBox()
    asked = [e["exercise"].split(".") for e in progress.entries("exercise")]
    number = len({name[3] for name in asked if name[0] == "drill" and name[2:3] == [str(seed)]})

    def ask() -> None:
        nonlocal number
        number, old = number + 1, box.children[:1]
        box.children = [ExercisePanel(question(seed, number, progress.my_airflow())), following]
        close_all(old)

    following = row([button("Next question", ask)])
    ask()
    return box
