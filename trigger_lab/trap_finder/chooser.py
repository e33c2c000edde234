"""Find the rules that start a task in just the cases that are wished for."""

from collections.abc import Mapping
from contextlib import suppress
from itertools import combinations, product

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


def misses(wishes: Wishes, airflow: str, rule: str, gates: Parents = ()) -> list[Parents]:
    """The cases that this rule gets wrong. With gates, the task is below those."""
    seen = {case: tuple(state(gate, case, airflow) for gate in gates) or case for case in wishes}
    return [c for c in wishes if (state(rule, seen[c], airflow) == "success") != wishes[c]]


def pattern(wishes: Wishes, airflow: str) -> tuple[str, Parents] | None:
    """The task's rule and those of one or two empty tasks before it, as the simulator confirms."""
    rules = rules_of(airflow)
    for count in (1, 2):
        for rule, gates in product(rules, combinations(rules, count)):
            if not misses(wishes, airflow, rule, gates) and confirmed(wishes, airflow, rule, gates):
                return rule, gates
    return None


def confirmed(wishes: Wishes, airflow: str, rule: str, gates: Parents) -> bool:
    """Whether the pattern does as wished, whichever parent ends first."""
    with DAG("pattern") as dag:
        parents, task = [Task("a"), Task("b")], Task("task", trigger_rule=rule)
        for gate in gates:
            parents >> Empty(gate, trigger_rule=gate) >> task
    for ((first, second), wish), duration in product(wishes.items(), (5, 20)):
        other = Outcome(duration=99) if second == "running" else Outcome(second, duration=duration)
        if simulate(dag, {"a": first, "b": other}, airflow).at(50).ran("task") != wish:
            return False
    return True
