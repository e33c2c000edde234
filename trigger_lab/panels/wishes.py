"""Find the rules that start a task in just the cases that are wished for."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from itertools import combinations, product
from typing import Any, NamedTuple

from ..dag.dag import DAG
from ..dag.errors import LabError
from ..dag.outcomes import Outcome
from ..dag.tasks import Empty, Task
from ..dag.trigger_rule import R
from ..engine.decide import verdict
from ..engine.rules import RUN, Verdict
from ..engine.versions import get_version
from ..run import simulate

Parents = tuple[str, ...]
Wishes = Mapping[Parents, bool]  # whether the task should start
AS_STATE = {RUN: "success", Verdict.WAIT: "running"}
BLOCKED = "upstream_failed"
SHAPES = ((1,), (2,), (1, 1), (2, 1), (1, 2))  # how many empty tasks each layer has


class Answer(NamedTuple):
    """The task's rule, and the rules of the empty tasks before it, layer by layer."""

    rule: str
    layers: tuple[Parents, ...] = ()

    def gates(self) -> list[dict[str, str]]:
        """The rule of each empty task by its id, layer by layer."""
        prefixes = zip(("if", "then_if"), self.layers, strict=False)
        return [{f"{prefix}_{rule}": rule for rule in layer} for prefix, layer in prefixes]

    def dag(self) -> DAG:
        """`task` below `a` and `b`. The failure of `before_a` makes `a` upstream_failed."""
        with DAG("answer") as dag:
            above = [Task(f"before_{name}", duration=1) >> Task(name) for name in "ab"]
            for layer in self.gates():
                gates: list[Task] = [Empty(name, trigger_rule=rule) for name, rule in layer.items()]
                for gate in gates:
                    gate.set_upstream(above)
                above = gates
            Task("task", trigger_rule=self.rule).set_upstream(above)
        return dag


@cache
def state(rule: str, parents: Parents, airflow: str) -> str:
    """What becomes of an empty task with this rule."""
    found = verdict(rule, frozenset(parents), airflow)
    return AS_STATE.get(found, found)


def rules_of(airflow: str) -> list[str]:
    """The rules that you can give a task, as this version spells them."""
    version, found = get_version(airflow), dict[str, str]()
    for name in [*R, *version.old_rule_names]:
        with suppress(LabError):
            found.setdefault(version.rule(name), str(name))
    return [name for rule, name in found.items() if rule is not R.ALL_DONE_SETUP_SUCCESS]


def completed(wishes: Wishes) -> Wishes:
    """Whoever treats upstream_failed parents as failed ones means that beside any other parent."""
    if wishes.get(("failed", "failed"), ...) != wishes.get((BLOCKED, BLOCKED)):
        return wishes
    found = dict(wishes)
    for case, wish in wishes.items():
        if "failed" in case:
            at = case.index("failed")
            found.setdefault((*case[:at], BLOCKED, *case[at + 1 :]), wish)
    return found


def misses(wishes: Wishes, airflow: str, answer: Answer) -> Iterator[Parents]:
    """The cases that this answer gets wrong."""
    for case, wish in wishes.items():
        seen = case
        for layer in answer.layers:
            seen = tuple(state(rule, seen, airflow) for rule in layer)
        if (state(answer.rule, seen, airflow) == "success") != wish:
            yield case


def conflict(wishes: Wishes) -> tuple[Parents, Parents] | None:
    """A case that starts the task while a parent runs, and an end of it that should not have."""
    early = [case for case, wish in wishes.items() if wish and "running" in case]
    for case, (end, wish) in product(early, wishes.items()):
        if not wish and case[0] in end and "running" not in end:
            return case, end
    return None


def pattern(wishes: Wishes, airflow: str) -> Answer | None:
    """An answer with up to three empty tasks, as the simulator confirms."""
    rules = rules_of(airflow)
    for shape in SHAPES:
        for layers, rule in product(product(*(combinations(rules, n) for n in shape)), rules):
            answer = Answer(rule, layers)
            if not any(misses(wishes, airflow, answer)) and confirmed(wishes, airflow, answer):
                return answer
    return None


def outcomes_for(case: Parents, duration: float = 20) -> dict[str, Any]:
    """What puts `a` and `b` into these states, with `b` taking this long."""
    found: dict[str, Any] = {}
    for name, end, seconds in zip("ab", case, (10, duration), strict=True):
        if end == BLOCKED:
            found[f"before_{name}"] = Outcome("failed", duration=seconds)
        else:
            found[name] = (
                Outcome(duration=99) if end == "running" else Outcome(end, duration=seconds)
            )
    return found


def confirmed(wishes: Wishes, airflow: str, answer: Answer) -> bool:
    """Whether the answer does as wished, whichever parent ends first."""
    dag = answer.dag()
    return all(
        simulate(dag, outcomes_for(case, duration), airflow).at(50).ran("task") == wish
        for (case, wish), duration in product(wishes.items(), (5, 20))
    )
