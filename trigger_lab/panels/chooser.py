"""Say what should happen in which case, and get the rules that do it."""

from typing import Any

from ..dag.trigger_rule import known_rule
from ..dagfile.source import literal
from ..engine.rules import TABLE
from ..engine.versions import NEWEST, VERSIONS, Version, get_version
from ..run import scenario_of
from ..why.words import html, listing
from . import parts
from .lab import LabModel
from .model import Choice, Model, Page, choice
from .panel import Panel
from .wishes import BLOCKED, Answer, Parents, Wishes, completed, conflict, misses, pattern, rules_of

CASES: list[Parents] = [
    ("success", "success"),
    ("success", "failed"),
    ("success", "skipped"),
    ("failed", "failed"),
    (BLOCKED, BLOCKED),
    ("failed", "skipped"),
    ("skipped", "skipped"),
    ("success", "running"),
    ("failed", "running"),
]
ONE = {"success": "succeeded", "failed": "failed", "skipped": "was skipped"}
ONE |= {BLOCKED: "is upstream_failed", "running": "still runs"}
ALL = ONE | {"skipped": "were skipped", BLOCKED: "are upstream_failed"}
ANSWERS = {"start": True, "do not start": False, "either will do": None}
OWN = "say it myself"
DOES_WRONG = {True: "does not start", False: "starts"}
DONE = {case for case in CASES if "running" not in case}
GOOD = {case for case in CASES if "success" in case}
BAD = {case for case in CASES if "failed" in case or BLOCKED in case}
EXAMPLES = {  # the cases in which the task starts
    "join the paths of a branch": (DONE & GOOD) - BAD,
    "clean up whatever happened": DONE,
    "alert at the first failure": BAD,
    "run if one succeeded, but wait for all": DONE & GOOD,
    "alert on a failure, but wait for all": DONE & BAD,
    "start only if no parent succeeded": DONE - GOOD,
}


def answers_of(example: str) -> dict[Parents, bool | None]:
    return {case: None if example == OWN else case in EXAMPLES[example] for case in CASES}


def in_words(case: Parents) -> str:
    first, second = case
    if first == second:
        return f"all parents {ALL[first]}"
    return f"one parent {ONE[first]} and one {ONE[second]}"


def advice(wishes: Wishes, airflow: str) -> tuple[str, list[Answer]]:
    """The advice as HTML, and the answers that its buttons open."""
    wishes = completed(wishes)
    rules = map(Answer, rules_of(airflow))
    wrong = {answer: list(misses(wishes, airflow, answer)) for answer in rules}
    fewest = min(map(len, wrong.values()))
    answers = [answer for answer, cases in wrong.items() if len(cases) == fewest]
    sentences = [_what_it_does(answer, wrong[answer], wishes) for answer in answers]
    clash = found = None
    if fewest:
        clash = conflict(wishes)
        found = None if clash else pattern(wishes, airflow)
    if found:
        answers.insert(0, found)
    text = parts.render(
        "advice",
        is_exact=not fewest,
        sentences=sentences,
        conflict=[in_words(case) for case in clash or ()],
        pattern=found,
        source=code(found, airflow) if found else "",
    )
    return text, answers


def _what_it_does(answer: Answer, missed: list[Parents], wishes: Wishes) -> str:
    meaning = f"`{answer.rule}` {TABLE[known_rule(answer.rule)].meaning}."
    faults = [f"{DOES_WRONG[wishes[case]]} if {in_words(case)}" for case in missed]
    return f"{meaning} But it {listing(faults, 4, 'and it')}." if faults else meaning


def import_empty(version: Version) -> str:
    """The import of the empty operator, as this version spells it."""
    if version.covers_only:
        return "from airflow.operators.dummy_operator import DummyOperator as EmptyOperator\n"
    package = "providers.standard.operators" if version.has_task_sdk else "operators"
    return f"from airflow.{package}.empty import EmptyOperator\n"


def code(answer: Answer, airflow: str) -> str:
    """The empty tasks and their edges, from `parents` to `your_task`."""
    lines, above = [import_empty(get_version(airflow))], "parents"
    for layer in answer.gates():
        for name, rule in layer.items():
            lines.append(
                f"{name} = EmptyOperator(task_id={literal(name)}, trigger_rule={literal(rule)})"
            )
            lines.append(f"{above} >> {name}")
        above = f"[{', '.join(layer)}]" if len(layer) > 1 else name
    return "\n".join([*lines, f"{above} >> your_task"])


class Chooser(Model):
    """The model of `choose_rule`: the questions, or the lab of one answer."""

    def __init__(self, airflow: str) -> None:
        self.airflow = get_version(airflow).name
        self.answers = answers_of(next(iter(EXAMPLES)))

    @property
    def example(self) -> str:
        return next((wish for wish in EXAMPLES if answers_of(wish) == self.answers), OWN)

    def advice(self) -> tuple[str, list[Answer]]:
        wishes = {case: wish for case, wish in self.answers.items() if wish is not None}
        return advice(wishes, self.airflow)

    def on_try(self, number: str) -> None:
        for answer in self.advice()[1][int(number) :][:1]:
            controls: dict[str, Any] = dict.fromkeys(["a", "b"])
            controls |= {
                "b.duration": [10, 60],
                **dict.fromkeys(["before_a", "before_b"], ("success", "failed")),
            }
            self.inner = LabModel(scenario_of(answer.dag(), None, self.airflow), controls, "task")

    def on_back(self) -> None:
        self.inner = None

    def choices(self) -> dict[Any, Choice]:
        if self.inner:
            return self.inner.choices()
        found: dict[Any, Choice] = {
            "example": choice("I want to", [OWN, *EXAMPLES], self.example),
            "airflow": choice("Airflow", list(VERSIONS), self.airflow),
        }
        for case, answer in self.answers.items():
            found[case] = choice(f"if {in_words(case)}", ANSWERS, answer)
        return found

    def choose(self, key: Any, value: Any) -> None:
        if self.inner:
            self.inner.choose(key, value)
        elif key == "airflow":
            self.airflow = value
        elif key == "example":
            self.answers = answers_of(value)
        else:
            self.answers[key] = value

    def page(self) -> Page:
        if not self.inner:
            return Page(main=self.advice()[0])
        page = self.inner.page()
        above = html("`task` is your task. Let `before_a` fail, and `a` is upstream_failed.")
        return page._replace(
            above=above, below=parts.button("← The questions", "back") + page.below
        )


def choose_rule(airflow: str = NEWEST) -> Panel[Chooser]:
    """A live panel: say for each mix of parents whether the task should start, and get the rule.

    Where no single rule does it, you get the nearest ones and a pattern of empty tasks that does.
    Each answer has a lab to try it in.
    """
    return Panel(Chooser(airflow), "tl-columns")
