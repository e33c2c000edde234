"""Checks a lesson's `{{words :: case}}` marks: the words themselves say what is expected."""

import re
from dataclasses import dataclass, field, replace
from functools import cache
from types import SimpleNamespace

from trigger_lab import LabError, decide
from trigger_lab.course.cases import DAG_RUN, OTHER_DAG, Case, state
from trigger_lab.course.lessons import find
from trigger_lab.course.progress import COURSE_VERSIONS
from trigger_lab.course.repairs import Change

MARK = re.compile(r"\{\{((?:(?!\{\{).)+?) :: (.+?)\}\}(?!\})", re.DOTALL)
WORDS = {
    "upstream_failed": "upstream_failed",
    "success": "success|succeeds?|succeeded|successful|green",
    "failed": "fails?|failed|red",
    "skipped": "skipped|skips?",
    "running": "running",
    "none": "no state|waits?|waiting",
    "no instance": "no instance",
    "no run": "no run",
    "ran": "runs|run|ran|starts?|started",
    **{name: name for name in ("scheduled", "queued", "deferred", "removed")},
    **{name: name for name in ("up_for_retry", "up_for_reschedule")},
}
THE_RUN = r"(?:the|its|a|whole|DAG) run|(?<=green )run|(?<=red )run|(?<=failed )run"
TOKEN = re.compile(
    rf"`(?P<name>[^`]+)`|\b(?:(?P<run>{THE_RUN})|(?P<no>not|never|neither)|"
    + "|".join(f"(?P<s{n}>{pattern})" for n, pattern in enumerate(WORDS.values()))
    + r")\b",
    re.IGNORECASE,
)
NUMBERS = ["no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"]


def read(words, names, of=None):
    """(subject, state, whether it holds) for each statement in the words."""
    found, subjects, loose, holds = [], [], None, True
    for token in TOKEN.finditer(words):
        kind, text = token.lastgroup, token[token.lastgroup]
        if kind == "name" and text in WORDS and text not in names:
            kind = f"s{list(WORDS).index(text)}"
        if kind == "no":
            holds = False
        elif kind == "run" or (kind == "name" and text in names):
            subjects.append(DAG_RUN if kind == "run" else text)
        elif kind != "name":
            said = list(WORDS)[int(kind[1:])], holds
            found += [(name, *said) for name in subjects or ([of] if of else [])]
            loose, subjects, holds = None if subjects or of else said, [], True
    if subjects and not loose:
        raise AssertionError(f"“{words}” gives no state for {subjects}")
    return found + [(name, *loose) for name in subjects]


def versions_in(words, given):
    named = [v for v in COURSE_VERSIONS if v in words]
    named += [v for v in COURSE_VERSIONS if re.search(rf"Airflow {v[0]}(?!\.\d)", words)]
    return ([given] if isinstance(given, str) else given) or named or COURSE_VERSIONS


@dataclass
class When:
    case: Case
    settings: dict = field(default_factory=dict)
    solved: bool = False
    of: str | None = None
    on: str | tuple = ()
    says: object = None
    hide: tuple = ()

    def scenario(self, airflow):
        if self.solved and isinstance(self.case, Change):
            return self.case.answered(self.case.solve(airflow)[0], airflow).changed(self.settings)
        return self.case.scenario(airflow).changed(self.settings)

    def play(self, airflow):
        return self.case.play(self.scenario(airflow))

    def check(self, words):
        for airflow in versions_in(words, self.on):
            where = f"“{words}” on {airflow}"
            try:
                run = self.play(airflow)
            except LabError as error:
                assert "refuses" in words and "Airflow" in str(error), f"{where}: {error}"
                continue
            assert "refuses" not in words, f"{where}: it is accepted"
            if self.says:
                value = self.says(run)
                spelt = [value, NUMBERS[value]] if value in range(len(NUMBERS)) else [value]
                pattern = "|".join(re.escape(str(each)) for each in spelt)
                assert re.search(rf"(?<!\w)({pattern})(?!\w)", words, re.I), f"{where}: {value}"
                continue
            dags = run.trace.world.keys() - run.plan.tasks.keys()
            statements = read(words, {*run.plan.tasks, *run.states, *dags}, self.of)
            assert statements, f"{where} states nothing"
            for name, said, holds in statements:
                name = OTHER_DAG + name if name in dags else name
                is_so = said in states_of(run, name) or (said == "ran" and ran(run, name))
                assert is_so == holds, f"{where}: {name} is {states_of(run, name)}"


def states_of(run, name):
    """A mapped task has a state only if all its instances agree."""
    found = {event.state for event in run.by_task.get(name, ())} or {state(run, name)}
    return list(found) if len(found) == 1 else [" and ".join(sorted(found))]


def ran(run, name):
    if name in run.plan.tasks:
        return run.ran(name)
    return name in run.newest and any(event.state == "running" for event in run.history(name))


def when(what, settings=None, **more):
    """A run: of the exercise or experiment with this name, or of a DAG, with these settings."""
    own = {name: more.pop(name) for name in ("solved", "of", "on", "says", "hide") if name in more}
    if isinstance(what, When):
        changed = what.settings | (settings or {})
        return replace(what, case=replace(what.case, **more), settings=changed, **own)
    is_name = isinstance(what, str) and "\n" not in what
    case = replace(find(what), **more) if is_name else Case(dag=what, **more)
    return When(case, settings or {}, **own)


def seen(real):
    """A real run, as it was. It is its own recording."""
    case = SimpleNamespace(scenario=lambda airflow: real.plan.scenario, play=lambda _: real)
    return SimpleNamespace(check=When(case, on=real.dag.airflow).check)


@dataclass
class Rule:
    """What a rule does with these parents."""

    name: str
    parents: list
    on: str | tuple = ()

    def check(self, words):
        [(_, said, holds), *_] = read(words, (), "task")
        for airflow in versions_in(words, self.on):
            verdict = decide(self.name, self.parents, airflow).verdict
            is_so = {"run": "ran", "wait": "none"}.get(verdict, verdict) == said
            assert is_so == holds, f"“{words}” on {airflow}: {self.name} gives {verdict}"


@cache
def names_of(lesson):
    lesson.made
    names = lesson.namespace | {"when": when, "rule": Rule, "seen": seen}
    for block in lesson.blocks:
        if block.kind == "claims":
            exec(block.text, names)
    return names


def opening_of(lesson):
    return names_of(lesson).get("opening")


def claims_of(lesson):
    """Each marked piece of the prose and the teaching notes, with its case."""
    prose = "".join(block.text for block in lesson.blocks if block.kind == "prose")
    return [(words, eval(case, names_of(lesson))) for words, case in MARK.findall(prose)]
