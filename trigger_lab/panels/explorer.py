"""One task, its rule and its parents' states, beside what every other rule would do."""

from collections.abc import Sequence

from ..dag.arguments import plain
from ..dag.errors import LabError
from ..dag.states import FINAL, NONE, RUNNING, State
from ..dag.trigger_rule import TriggerRule, known_rule
from ..engine.decide import decide
from ..engine.rules import Clause, Verdict
from ..engine.versions import NEWEST, VERSIONS, get_version
from ..pictures.graph import Card, draw_graph
from ..pictures.shapes import Picture
from ..pictures.style import HIDDEN, badge, labelled
from ..why.words import MEANING, VERDICT, clause_in_words, happened, html
from .controls import row, show
from .markup import framed, sheet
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
    verdict, known, clause = decide(rule, parents, airflow)
    states = {f"parent_{n}": State(state) for n, state in enumerate(parents, 1)}
    facts = happened([(name, states[name]) for name in _deciders(clause, list(states), parents)])
    text = f"With `{rule}` the task {VERDICT[verdict]}. The rule {MEANING[known]}"
    text += f", {'and' if verdict is Verdict.RUN else 'but'} {facts}." if facts else "."
    if clause.early and clause.states and RUNNING in parents:
        text += f" It decides {clause_in_words(clause)}, and does not wait for the others."
    return text


class ParentsPanel(Panel):
    """A panel with dropdowns for the number of parents and for the state of each."""

    def __init__(self, parents: Sequence[str]) -> None:
        decide(TriggerRule.ALL_DONE, parents)
        if not 1 <= len(parents) <= MOST_PARENTS:
            raise LabError(f"Give 1 to {MOST_PARENTS} parents here. decide() takes any number.")
        super().__init__()
        start = [state if state in FINAL else RUNNING for state in parents]
        start += [State.SUCCESS] * MOST_PARENTS
        self.count = self.dropdown("parents", range(1, MOST_PARENTS + 1), value=len(parents))
        self.states = [
            self.dropdown(f"parent_{n + 1}", PARENT_STATES, value=start[n])
            for n in range(MOST_PARENTS)
        ]

    @property
    def parents(self) -> list[str]:
        return [dropdown.value for dropdown in self.states[: self.count.value]]

    def show_dropdowns_in_use(self) -> None:
        for number, dropdown in enumerate(self.states):
            show(dropdown, number < self.count.value)


class Explorer(ParentsPanel):
    """The panel of `explore_rules`."""

    def __init__(
        self, rule: str, parents: Sequence[str], airflow: str, rules: Sequence[str] | None
    ) -> None:
        get_version(airflow).rule(rule)
        for name in rules or ():
            known_rule(name)
        super().__init__(parents)
        self.rules = list(
            dict.fromkeys(str(plain(name)) for name in [*(rules or TriggerRule), rule])
        )
        self.rule = self.dropdown("the task's rule", self.rules, value=str(plain(rule)))
        self.airflow = self.dropdown("Airflow", list(VERSIONS), value=airflow)
        self.children = [row([self.rule, self.count, self.airflow]), row(self.states), self.screen]
        self.refresh()

    def redraw(self) -> None:
        rule, parents, airflow = self.rule.value, self.parents, self.airflow.value
        self.picture = parents_picture(parents, [rule], airflow)
        self.text = html(verdict_in_words(rule, parents, airflow))
        table = "".join(self._other(other, parents, airflow) for other in self.rules)
        self.screen.value = sheet(
            "<div style='display:flex;flex-wrap:wrap;gap:4px 28px'>"
            "<div style='flex:1 1 320px;max-width:460px'>"
            f"{framed(self.picture, 260)}{self.text}</div>"
            "<div style='font-size:13px;line-height:1.7'>"
            f"<b>Each rule, with these parents</b>{table}"
            "</div></div>"
        )
        self.show_dropdowns_in_use()

    def _other(self, rule: str, parents: list[str], airflow: str) -> str:
        try:
            state = shown_as(found := decide(rule, parents, airflow).verdict)
            words = labelled(state).replace(state, VERDICT[found].removeprefix("is "))
            answer = badge(state, words)
        except LabError:
            answer = f"not in Airflow {airflow}"
        weight = "bold" if rule == self.rule.value else "normal"
        name = f"<span style='display:inline-block;width:18em;font-weight:{weight}'>{rule}</span>"
        return f"<div>{name}{answer}</div>"

    def fallback(self) -> str:
        return f"{self.picture.img()}<p>{self.text}</p>"


def explore_rules(
    rule: str = TriggerRule.ALL_SUCCESS,
    parents: Sequence[str] = ("success", "failed"),
    airflow: str = NEWEST,
    *,
    rules: Sequence[str] | None = None,
) -> Explorer:
    """A live panel: pick a task's rule and its parents' states, and see every rule's answer.

    parents: one to four of "success", "failed", "upstream_failed", "skipped" and "running".
    rules: offer only these rules.
    """
    return Explorer(rule, parents, airflow, rules)
