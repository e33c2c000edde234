"""Fresh predictions on a DAG that the learner has seen: the same point, another answer."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import fields
from itertools import islice
from typing import Any

from ..dag.errors import LabError
from ..dag.outcomes import Outcome
from ..dag.states import FAILED, FINAL, SKIPPED
from ..dag.trigger_rule import R
from ..engine.plan import Plan
from ..engine.scenario import Scenario
from ..panels import choices
from ..run import Run
from .cases import NO_INSTANCE, Case, state
from .exercises import Predict

EVERYDAY = [R.ALL_SUCCESS, R.ALL_DONE, R.NONE_FAILED_MIN_ONE_SUCCESS, R.ONE_FAILED, R.ONE_SUCCESS]
TRIES = 80
HINT = "Read what each task's code does. Then work out the states, from the first task on."


def variant(case: Case, name: str, ask: Sequence[str], number: int, airflow: str) -> Predict | None:
    """Variant `number`, from 1. Its answer is neither the case's own nor the last variant's."""
    found = next(islice(_variants(case, name, ask, airflow), number - 1, None), None)
    if found is None:
        return None
    same = {each.name: getattr(case, each.name) for each in fields(Case)}
    same |= {"settings": {**case.settings, **found}, "explain": None}
    question = "This is another run of a DAG that you know. Read the facts and the picture again."
    return Predict(name=name, question=question, ask=ask, hints=[HINT], airflow=airflow, **same)


def _variants(case: Case, name: str, ask: Sequence[str], airflow: str) -> Iterator[dict[str, Any]]:
    start, rng = case.scenario(airflow), random.Random(name)
    original = case.play(start)
    offers, rules, point = _offers(start), _rules(original.plan), _marks(original, ask)

    def answer(settings: dict[str, Any]) -> list[str] | None:
        try:
            run = case.play(start.changed(settings))
        except LabError:  # Airflow would refuse this mix
            return None
        if any(each.timing for each in run.runs) or not point <= _marks(run, ask):
            return None
        if any(state(run, name) == NO_INSTANCE for name in ask):
            return None
        return [state(run, name) for name in ask]

    own = last = [state(original, name) for name in ask]
    failures = 0
    while failures < TRIES:
        # The rules are what the lesson is about, so they change only if nothing else helps.
        free = offers | rules if failures > TRIES // 4 else offers
        some = rng.sample(list(free), min(len(free), rng.randint(1, 3)))
        settings = {key: rng.choice(free[key]) for key in some}
        found, failures = answer(settings), failures + 1
        # With only two possible answers, the case's own has to come round again.
        if found and found != last and (found != own or failures > TRIES // 2):
            last, failures = found, 0
            yield settings


def _marks(run: Run, ask: Sequence[str]) -> set[object]:
    """What a variant must show too: each cause, such as a timeout, and any trouble or waiting."""
    marks: set[object] = {event.cause for event in run.trace.events}
    if any(event.state in (FAILED, SKIPPED) for event in run.trace.events):
        marks.add("trouble")
    if any(state(run, name) not in FINAL for name in ask):
        marks.add("waiting")
    return marks


def _offers(start: Scenario) -> dict[str, list[Any]]:
    """Other outcomes and pool sizes. A script keeps its kind, so a late file stays late."""
    keys = [*start.dag.task_dict, *(f"pools.{pool}" for pool in start.pools)]
    offers = {key: list(choices.options(start, key)[0].values()) for key in keys}
    for name in start.dag.task_dict:
        kind = type(start.script(name))
        if kind is not Outcome:
            offers[name] = [each for each in offers[name] if isinstance(each, kind)]
    return {key: values for key, values in offers.items() if len(values) > 1}


def _rules(plan: Plan) -> dict[str, list[Any]]:
    """Other rules, for the tasks that were given none."""
    usual = [name for name, task in plan.tasks.items() if task.trigger_rule == R.ALL_SUCCESS]
    rules = [rule.value for rule in EVERYDAY]
    return {f"{name}.trigger_rule": rules for name in usual if plan.parents[name]}
