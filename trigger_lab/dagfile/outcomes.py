"""From the steps of a task's code, as `reader/bodies.py` found them, to its outcome."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import date, time, timedelta
from functools import cache
from typing import Any, NamedTuple

from ..dag.arguments import LONGEST
from ..dag.dag import DAG
from ..dag.origin import Choices
from ..dag.outcomes import SUCCEEDS, Each, Outcome, PerItem, PerRun, PerTry, Script, Wait, steps
from ..dag.states import FAILED, SKIPPED, SUCCESS
from ..dag.tasks import Branch, Empty, LatestOnly, Sensor, ShortCircuit, Task
from .reader.report import UNKNOWN, Results, Step, Steps, TaskReport
from .stand_in.tables import OPERATORS, define, fill_in, nearest_table

RAISED = {
    "fail": Outcome(FAILED),
    "fail for good": Outcome(FAILED, retry=False),
    "skip": Outcome(SKIPPED),
}
# The first of these that a task has decides its outcome.
MAIN_FUNCTIONS = ("self.execute", "self.choose_branch", "self.poke", "python_callable")
MOST_RUNS = 100  # an `if` about a later day is not followed
# These run the function in another process, where any exception is only a failure.
ELSEWHERE = re.compile("Virtualenv|ExternalPython|Docker|Kubernetes")
LEAVES = re.compile(r"\b(exit|exec|trap)\b|#.*\Z")  # or the last line is a comment


class Moment(NamedTuple):
    """What an `if` in a task's code may ask about. None is not known."""

    day: str | None = None
    item: int | None = None
    try_number: int | None = None

    def get(self, fact: str) -> object:
        return {"day": self.day, "item": self.item, "try": self.try_number}[fact]


class Path(NamedTuple):
    """One way through a function."""

    end: Step
    slept: float | None  # seconds
    is_plain: bool  # nothing before its end could fail


def follow(block: Steps, moment: Moment) -> Path:
    """An `if` about the number of pokes ends a path, with all that follows it as `otherwise`."""
    todo, slept, is_plain = list(block[::-1]), None, True
    while todo:
        step = todo.pop()
        if step.kind == "sleep":
            slept = min((slept or 0) + step.value, LONGEST)
        elif step.kind == "work":
            is_plain = False
        elif step.kind != "if":
            return Path(step, slept, is_plain)
        elif step.fact == "poke":
            return Path(step._replace(otherwise=(*step.otherwise, *todo[::-1])), slept, is_plain)
        elif moment.get(step.fact) is None:
            return Path(UNKNOWN, slept, False)
        else:
            todo += (step.then if moment.get(step.fact) == step.value else step.otherwise)[::-1]
    return Path(Step("return"), slept, is_plain)


def every(block: Steps) -> Iterator[Step]:
    for step in block:
        yield step
        yield from every(step.then + step.otherwise)


@cache
def days_from(first: date) -> list[str]:
    return [str(first + timedelta(n)) for n in range(MOST_RUNS)]


def picks(value: Any) -> list[str] | None:
    """The ids that a branch names by returning this. None if Airflow would refuse it."""
    ids = [] if value is None else [value] if isinstance(value, str) else value
    is_choice = isinstance(ids, list | dict) and all(isinstance(id_, str) for id_ in ids)
    return list(ids) if is_choice else None


class Code:
    """The code of one loaded task. `is_sure` turns false where its outcome is a guess."""

    def __init__(self, spec: TaskReport, dag: DAG) -> None:
        code = spec["code"]
        self.classes, self.arguments = spec["classes"], spec["arguments"]
        self.functions = {name: Step.from_json(rows) for name, rows in code["steps"].items()}
        self.may_skip, self.is_sure = code["may_skip"], True
        self.source = next((name for name in MAIN_FUNCTIONS if name in self.functions), "")
        self.choices = self.choices_among(code["results"].get(self.source))
        self.is_bash = "BashOperator" in self.classes and self.source in ("", "python_callable")
        unfilled = _unfilled(spec, dag)
        self.faults = list(_faults(spec, unfilled, str(dag.airflow)))
        self.body = (Step("raise", "fail"),) if unfilled else self.main_steps()
        self.sleeps = any(step.kind == "sleep" for step in every(self.body))
        self.days = _days_of(dag)
        named = [self.days.index(day) for day in self.tested("day") if day in self.days]
        self.runs = max(named, default=-1) + 2  # enough to reach a day that is not named

    def main_steps(self) -> Steps:
        if self.is_bash and not self.source:
            return (Step("return", self.arguments.get("bash_command")),)
        return self.functions.get(self.source, (UNKNOWN,))

    def choices_among(self, results: Results | None) -> Choices:
        """Each choice that a branch can make, once, as far as these results of its code tell."""
        if not results or self.source == "self.execute" or not self.returns_count:
            return Choices()
        found = [picks(value) for value in results["known"]]
        known = [ids for n, ids in enumerate(found) if ids is not None and ids not in found[:n]]
        return Choices(known, results["are_all"] and None not in found, results["several"])

    def tested(self, fact: str) -> list[Any]:
        return [step.value for step in every(self.body) if step.fact == fact]

    def tries_that_differ(self) -> list[int]:
        """In order: the first, each that the code asks about, and the one after that."""
        asked = [n for n in self.tested("try") if isinstance(n, int) and n > 0]
        return sorted({1, *asked, *(n + 1 for n in asked)})

    def moment(self, run: int, item: int = -1, try_number: int = 1) -> Moment:
        return Moment(self.days[run] if run < len(self.days) else None, item, try_number)

    def length(self, run: int) -> int | None:
        """The length of the list that it returns, if that is a literal."""
        if not self.returns_count or self.arguments.get("do_xcom_push") is False:
            return None
        for number in self.tries_that_differ():
            end = follow(self.body, self.moment(run, try_number=number)).end
            if end.kind == "return" and isinstance(end.value, list | dict):
                return len(end.value)
        return None

    @property
    def returns_count(self) -> bool:
        """Whether the operator's result is what the function returns. For @task.sql it is not."""
        wraps = {"PythonOperator", "PythonSensor", "_DockerDecoratedOperator"} & {*self.classes}
        return bool(wraps or self.source.startswith("self."))

    def apply(self, task: Task, lengths: list[int]) -> None:
        """Give the task its outcome. `lengths` has its number of instances, run by run."""
        if isinstance(task, Empty | LatestOnly) and not self.functions:
            return
        runs = range(max(self.runs, len(lengths)))
        script = _row(PerRun, [self.one_run(task, run, lengths) for run in runs])
        if isinstance(script, Outcome) and script.duration is not None:
            task.duration, script = script.duration, replace(script, duration=None)  # type: ignore[assignment]
        if isinstance(task, Empty):  # a subclass's code never runs
            return
        if script == SUCCEEDS and isinstance(task, Branch):
            script = self.usual_pick(task)
        if script != SUCCEEDS:
            task.outcome = script
        if self.may_skip and not _skips(script):
            task.may_skip = True
        task.assumed = not self.is_sure

    def usual_pick(self, branch: Branch) -> Outcome:
        """Its first child, unless its code can return only others."""
        first_child = list(branch.dag.children(branch.task_id))[:1]
        if first_child in self.choices.known or not self.choices.are_all:
            return SUCCEEDS
        return Outcome(returns=next(iter(self.choices.known), None))

    def one_run(self, task: Task, run: int, lengths: list[int]) -> Script:
        items_differ = self.tested("item") or len(set(lengths)) > 1
        if not (lengths and items_differ):
            return self.one_instance(task, run, -1)
        count = lengths[min(run, len(lengths) - 1)]
        return PerItem(*(self.one_instance(task, run, item) for item in range(count)))

    def one_instance(self, task: Task, run: int, item: int) -> Script:
        last = min(max(self.tries_that_differ()), task.retries + 2)
        moments = (self.moment(run, item, number) for number in range(1, last + 1))
        return _row(PerTry, [self.one_try(task, moment) for moment in moments])

    def one_try(self, task: Task, moment: Moment) -> Outcome | Wait:
        before, after = self.hook("pre_execute"), self.hook("post_execute")
        if before is not None:
            return before
        found = self.ending(task, self.body, moment)
        if after and isinstance(found, Outcome) and found.ending is SUCCESS:
            return replace(after, returns=found.returns, duration=found.duration)
        return found

    def hook(self, name: str) -> Outcome | None:
        """The outcome of a hook that always raises."""
        path = follow(self.functions.get(f"self.{name}", self.functions.get(name, ())), Moment())
        if path.end.kind == "raise":
            return replace(RAISED[path.end.value], raised_in=name)
        self.is_sure &= path.is_plain and path.end.kind == "return"
        return None

    def ending(self, task: Task, block: Steps, moment: Moment) -> Outcome | Wait:
        path = follow(block, moment)
        found = self.ending_of(task, path, moment)
        self.is_sure &= found is not None and (path.is_plain or path.end.kind == "raise")
        found = found or SUCCEEDS
        return replace(found, duration=path.slept) if isinstance(found, Outcome) else found

    def ending_of(self, task: Task, path: Path, moment: Moment) -> Outcome | Wait | None:
        """None if the code does not tell."""
        end = path.end
        if end.kind == "raise":
            is_elsewhere = self.source == "python_callable" and ELSEWHERE.search(str(self.classes))
            return RAISED["fail" if is_elsewhere else end.value]
        if end.kind == "return" and self.is_bash:
            return self.command(end.value)
        if end.kind == "return":
            return self.result(task, end.value, path.is_plain)
        return self.waiting(task, end, moment) if isinstance(task, Sensor) else None

    def waiting(self, sensor: Sensor, end: Step, moment: Moment) -> Wait | None:
        if end.kind == "wait":
            exists = not isinstance(end.value, str) or end.value in sensor.dag.task_dict
            return Wait(end.value) if exists else None
        if end.kind == "if" and isinstance(end.value, int):  # it counts its pokes
            early = self.ending(sensor, end.then, moment)
            later = self.ending(sensor, end.otherwise, moment)
            if isinstance(early, Wait) and isinstance(later, Outcome):
                return Wait(early.until, pokes=max(end.value, 1), then=later)
        return None

    def result(self, task: Task, value: Any, is_plain: bool) -> Outcome | Wait | None:
        """What returning this literal means for this kind of task."""
        if not self.returns_count or (self.source == "self.execute" and type(task) is not Task):
            return None
        if not is_plain and value is None:  # it does its work in some other way
            return None
        if isinstance(task, Branch):
            ids = picks(value)
            return Outcome(FAILED) if ids is None else Outcome(returns=ids)
        if isinstance(task, ShortCircuit):
            return SUCCEEDS if value else Outcome(returns=False)
        return Wait() if isinstance(task, Sensor) and not value else SUCCEEDS

    def command(self, text: Any) -> Outcome | None:
        """The outcome of a Bash command that ends with `exit N`, where that settles it."""
        codes = self.arguments.get("skip_on_exit_code", [])
        skips = (
            {codes} if isinstance(codes, int) else set(codes) if isinstance(codes, list) else set()
        )
        text = text if isinstance(text, str) else ""
        self.may_skip |= any(int(n) in skips for n in re.findall(r"\bexit +(\d{1,3})\b", text))
        # A plain `echo` before it is a print.
        echo = r"""echo(?: +(?:[\w.,:!-]+|"[^"`$\\{]*"|'[^'{]*'))* *(?:;|&&|\n)\s*"""
        if not (found := re.fullmatch(r"(.*)\bexit +(\d{1,3})[\s;]*", text, re.S)):
            return None
        before, status = found[1], int(found[2]) % 256
        ending = SKIPPED if status in skips else FAILED if status else SUCCESS
        # Other commands before it can only fail too, unless they leave the script themselves.
        is_reached = re.search(r"[^&|\\\s] *[;\n]\s*\Z", before) and not LEAVES.search(before)
        is_sure = re.fullmatch(rf"\s*(?:{echo})*", before) or (ending is FAILED and is_reached)
        return Outcome(ending) if is_sure else None


def _unfilled(spec: TaskReport, dag: DAG) -> list[str]:
    """The parameters of its function that nothing fills in."""
    # The class of a provider or of the user may fill in more.
    if not (spec["code"]["unfilled"] and OPERATORS.get(spec["classes"][0], {}).get("core")):
        return []
    airflow = nearest_table(str(dag.airflow))
    return [name for name in spec["code"]["unfilled"] if not airflow.fills_in(name)]


def _faults(spec: TaskReport, unfilled: list[str], release: str) -> Iterator[str]:
    """Why a task fails that its author did not write to fail."""
    for name in spec["code"]["undefined"]:
        advice = define(name, release)
        yield f"fails at `{name}`, which the file does not import or define. {advice}"
    for name in spec["code"]["returns_tasks"] if "BranchMixIn" in spec["classes"] else ():
        yield f"fails when it returns `{name}`. A branch must return a task's id, in quotes."
    for name in unfilled[:1]:
        yield f"fails, because its function gets no value for `{name}`. {fill_in(name)}"


def _days_of(dag: DAG) -> list[str]:
    """The `ds` of each run, if there is one at each midnight."""
    if dag.schedule == "@daily" and dag.start_date and dag.start_date.time() == time():
        return days_from(dag.start_date.date())
    return []


def _skips(script: Script) -> bool:
    endings = (step.then if isinstance(step, Wait) else step for step in steps(script))
    return any(isinstance(each, Outcome) and each.ending is SKIPPED for each in endings)


def _row(kind: type[Each], parts: list[Script]) -> Script:
    """The last outcome repeats, so equal ones at the end are one."""
    while len(parts) > 1 and parts[-1] == parts[-2]:
        parts.pop()
    return kind(*parts) if len(parts) > 1 else parts[0]
