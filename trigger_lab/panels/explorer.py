"""One task, its rule and its parents' states, beside what every other rule would do."""

from collections.abc import Sequence
from typing import Any

from ..dag.arguments import plain
from ..dag.errors import LabError
from ..dag.parameters import check_types
from ..dag.states import FINAL, NONE, RUNNING, State
from ..dag.trigger_rule import TriggerRule, known_rule
from ..engine.decide import decide
from ..engine.rules import Clause, Verdict
from ..engine.versions import NEWEST, VERSIONS, get_version
from ..pictures.graph import Card, draw_graph
from ..pictures.shapes import Picture
from ..pictures.style import HIDDEN, badge, labelled
from ..why.words import VERDICT, happened, ruling_in_words
from . import parts
from .model import Choice, Model, Page, choice
from .panel import Panel

MOST_PARENTS = 4
PARENT_STATES = {**{state.value: state.value for state in FINAL}, "still running": RUNNING.value}
SHOWN_AS = {Verdict.RUN: RUNNING, Verdict.WAIT: NONE}


def shown_as(verdict: Verdict) -> State:
    return SHOWN_AS.get(verdict) or State(verdict)


def parents_picture(
    parents: Sequence[str], rules: Sequence[str], airflow: str, hide: bool = False
) -> Picture:
    """The parents, and one child for each rule."""
    cards = {f"parent_{n}": Card(state) for n, state in enumerate(parents, 1)}
    names, strong = list(cards), []
    for number, rule in enumerate(rules, 1):
        verdict, _, clause = decide(rule, parents, airflow)
        child = f"task_{number}" if len(rules) > 1 else "task"
        cards[child] = Card(HIDDEN if hide else shown_as(verdict), rule)
        if not hide:
            strong += [(name, child) for name in _deciders(clause, names, parents)]
    edges = tuple((name, child) for child in list(cards)[len(names) :] for name in names)
    return draw_graph(cards, edges, strong)


def _deciders(clause: Clause, names: list[str], parents: Sequence[str]) -> list[str]:
    if clause.verdict is Verdict.WAIT:
        return [name for name, state in zip(names, parents, strict=True) if state not in FINAL]
    return [name for name, state in zip(names, parents, strict=True) if state in clause.counted]


def verdict_in_words(rule: str, parents: Sequence[str], airflow: str) -> str:
    """Why the rule decides as it does."""
    verdict, _, clause = decide(rule, parents, airflow)
    states = {f"parent_{n}": State(state) for n, state in enumerate(parents, 1)}
    facts = happened([(name, states[name]) for name in _deciders(clause, list(states), parents)])
    late = [name for name, state in states.items() if state not in FINAL]
    reason = ruling_in_words(rule, get_version(airflow), clause, facts, late)
    return f"The task {VERDICT[verdict]}: {reason}."


class Parents(Model):
    """Dropdowns for the number of parents and the state of each, which a click also offers.

    A subclass draws the `parents`, and puts `menu()` on its page.
    """

    def __init__(self, parents: Sequence[str]) -> None:
        decide(TriggerRule.ALL_DONE, parents)
        if not 1 <= len(parents) <= MOST_PARENTS:
            raise LabError(f"Give 1 to {MOST_PARENTS} parents here. decide() takes any number.")
        start = [str(plain(state if state in FINAL else RUNNING)) for state in parents]
        start += [State.SUCCESS.value] * MOST_PARENTS
        self.count, self.clicked = len(parents), ""
        self.states = {f"parent_{n + 1}": start[n] for n in range(MOST_PARENTS)}

    @property
    def parents(self) -> list[str]:
        return list(self.states.values())[: self.count]

    def choices(self) -> dict[Any, Choice]:
        found = {"parents": choice("parents", range(1, MOST_PARENTS + 1), self.count)}
        for name in list(self.states)[: self.count]:
            found[name] = choice(name, PARENT_STATES, self.states[name])
        return found

    def choose(self, key: Any, value: Any) -> None:
        if key == "parents":
            self.count = value
        else:
            self.states[key] = value

    def on_task(self, name: str) -> None:
        self.clicked = name

    def on_dismiss(self) -> None:
        self.clicked = ""

    def on_pick(self, value: str) -> None:
        if key := self.clicked:
            self.clicked = ""
            self.choose(key, value)

    def menu(self) -> str:
        if (name := self.clicked) not in self.states:
            return ""
        options = {state: badge(state) for state in PARENT_STATES.values()}
        return parts.menu(name, f"{name} is", "pick", options, self.states[name])


class Explorer(Parents):
    """The model of `explore_rules`."""

    def __init__(
        self, rule: str, parents: Sequence[str], airflow: str, rules: Sequence[str] | None
    ) -> None:
        get_version(airflow).rule(rule)
        for name in rules or ():
            known_rule(name)
        super().__init__(parents)
        self.rule, self.airflow = str(plain(rule)), airflow
        self.rules = list(dict.fromkeys(str(plain(n)) for n in [*(rules or TriggerRule), rule]))

    def choices(self) -> dict[Any, Choice]:
        return {
            "task": choice("the task's rule", self.rules, self.rule),
            **super().choices(),
            "airflow": choice("Airflow", list(VERSIONS), self.airflow, under=True),
        }

    def choose(self, key: Any, value: Any) -> None:
        if key == "task":
            self.rule = value
        elif key == "airflow":
            self.airflow = value
        else:
            super().choose(key, value)

    def on_rule(self, rule: str) -> None:
        self.rule = rule

    def menu(self) -> str:
        if self.clicked != "task":
            return super().menu()
        return parts.menu("task", "Its rule", "pick", {r: r for r in self.rules}, self.rule)

    def page(self) -> Page:
        rule, parents, airflow = self.rule, self.parents, self.airflow
        badges = {each: self._badge(each) for each in self.rules}
        try:
            verdict = verdict_in_words(rule, parents, airflow)
        except LabError as error:  # this version lacks the rule
            return Page(error=error)
        return Page(
            bar=parts.render("verdict", text=verdict),
            main=parents_picture(parents, [rule], airflow),
            why=parts.render("every_rule", badges=badges, chosen=rule, airflow=airflow),
            menu=self.menu(),
            why_height=24 * len(self.rules) + 36,
        )

    def _badge(self, rule: str) -> str:
        """What this rule does with the parents. It is empty if the version lacks the rule."""
        try:
            verdict = decide(rule, self.parents, self.airflow).verdict
        except LabError:
            return ""
        state = shown_as(verdict)
        return badge(state, labelled(state).replace(state, VERDICT[verdict].removeprefix("is ")))


def explore_rules(
    rule: str = TriggerRule.ALL_SUCCESS,
    parents: Sequence[str] = ("success", "failed"),
    airflow: str = NEWEST,
    *,
    rules: Sequence[str] | None = None,
) -> Panel[Explorer]:
    """A live panel: pick a task's rule and its parents' states, and see every rule's answer.

    parents: one to four of "success", "failed", "upstream_failed", "skipped" and "running".
    rules: offer only these rules.
    """
    check_types(rule=rule, rules=rules)
    return Panel(Explorer(rule, parents, airflow, rules))
