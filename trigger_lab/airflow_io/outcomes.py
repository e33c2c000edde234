"""From the steps of a task's code, as `reader/bodies.py` found them, to its outcome."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import date, time, timedelta
from functools import cache
from typing import Any

from ..dag.arguments import LONGEST
from ..dag.dag import DAG
from ..dag.origin import Choices
from ..dag.outcomes import SUCCEEDS, Each, Outcome, PerItem, PerRun, PerTry, Script, Wait, steps
from ..dag.states import FAILED, SKIPPED, SUCCESS
from ..dag.tasks import Branch, Empty, LatestOnly, Sensor, ShortCircuit, Task
from .reader.bodies import Steps
from .stand_in.tables import OPERATORS, fill_in, version

RAISED = {
    "fail": Outcome(FAILED),
    "fail for good": Outcome(FAILED, retry=False),
    "skip": Outcome(SKIPPED),
}
UNKNOWN = ["unknown"]
MOST_RUNS = 100  # an `if` about a later day is not followed
# These run the function in another process, where any exception is only a failure.
ELSEWHERE = re.compile("Virtualenv|ExternalPython|Docker|Kubernetes")
LEAVES = re.compile(r"\b(exit|exec|trap)\b|#.*\Z")  # or the last line is a comment


def every(block: Steps) -> Iterator[list[Any]]:
    for step in block:
        yield step
        if step[0] == "if":
            yield from every(step[3] + step[4])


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

    def __init__(self, spec: dict[str, Any], dag: DAG) -> None:
        self.classes, self.arguments = spec["classes"], spec["arguments"]
        self.functions: dict[str, Steps] = spec["code"]["steps"]
        self.may_skip, self.is_sure = spec["code"]["may_skip"], True
        names = ("self.execute", "self.choose_branch", "self.poke", "python_callable")
        self.source = next((name for name in names if name in self.functions), "")
        self.body = self.functions.get(self.source, [UNKNOWN])
        self.faults = [
            f"raises {name}, which the file does not import. So it fails, and does not skip."
            for name in spec["code"]["undefined"]
        ]
        # The class of a provider or of the user may fill in more parameters.
        is_airflows = OPERATORS.get(self.classes[0], {}).get("core")
        unfilled = spec["code"]["unfilled"] if is_airflows else []
        for name in [name for name in unfilled if not _is_in_context(name, dag)][:1]:
            self.body = [["raise", "fail"]]
            self.faults.append(
                f"fails when it runs: its function gets no `{name}`. {fill_in(name)}"
            )
        self.choices = self.choices_among(spec["results"].get(self.source))
        self.is_bash = "BashOperator" in self.classes and self.source in ("", "python_callable")
        if self.is_bash and not self.source:
            self.body = [["return", self.arguments.get("bash_command")]]
        self.sleeps = any(step[0] == "sleep" for step in every(self.body))
        self.days: list[str] = []
        if dag.schedule == "@daily" and dag.start_date and dag.start_date.time() == time():
            self.days = days_from(dag.start_date.date())
        named = [self.days.index(day) for day in self.tested("day") if day in self.days]
        self.runs = max(named, default=-1) + 2  # enough to reach a day that is not named

    def choices_among(self, results: dict[str, Any] | None) -> Choices:
        """Each choice that a branch can make, once, as far as these results of its code tell."""
        if not results or self.source == "self.execute" or not self.returns_count:
            return Choices()
        found = [picks(value) for value in results["known"]]
        known = [ids for n, ids in enumerate(found) if ids is not None and ids not in found[:n]]
        return Choices(known, results["all"] and None not in found, results["several"])

    def tested(self, fact: str) -> list[Any]:
        return [step[2] for step in every(self.body) if step[:2] == ["if", fact]]

    def follow(self, block: Steps, facts: dict[str, Any]) -> tuple[list[Any], float | None, bool]:
        """The step that ends the block, the seconds slept, and whether all before it was plain."""
        todo, slept, is_plain = block[::-1], None, True
        while todo:
            step = todo.pop()
            if step[0] == "sleep":
                slept = min((slept or 0) + step[1], LONGEST)
            elif step[0] == "work":
                is_plain = False
            elif step[0] != "if" or step[1] == "poke":
                return step if step[0] != "if" else [*step, todo[::-1]], slept, is_plain
            elif facts.get(step[1]) is None:
                return UNKNOWN, slept, False
            else:
                todo += step[3 if facts[step[1]] == step[2] else 4][::-1]
        return ["return", None], slept, is_plain

    def facts(self, run: int, item: int = -1, try_number: int = 1) -> dict[str, Any]:
        return {"day": self.days[run] if self.days[run:] else None, "item": item, "try": try_number}

    def length(self, run: int) -> int | None:
        """The length of the list that it returns, if that is a literal."""
        tries = [1, *(n + 1 for n in self.tested("try") if isinstance(n, int))]
        ends = (self.follow(self.body, self.facts(run, try_number=n))[0] for n in tries)
        lists = (end[1] for end in ends if end[0] == "return" and isinstance(end[1], list | dict))
        is_pushed = self.returns_count and self.arguments.get("do_xcom_push") is not False
        return next(map(len, lists), None) if is_pushed else None

    @property
    def returns_count(self) -> bool:
        """Whether the operator's result is what the function returns. For @task.sql it is not."""
        wraps = {"PythonOperator", "PythonSensor", "_DockerDecoratedOperator"} & {*self.classes}
        return bool(wraps or self.source.startswith("self."))

    def apply(self, task: Task, lengths: list[int]) -> None:
        """Give the task its outcome. `lengths` has its number of instances, run by run."""
        if isinstance(task, Empty | LatestOnly) and not self.functions:
            return
        tries = max((n + 1 for n in self.tested("try") if isinstance(n, int)), default=1)
        by_item = self.tested("item") or len(set(lengths)) > 1

        def instance(run: int, item: int) -> Script:
            numbers = range(1, min(max(tries, 1), task.retries + 2) + 1)
            return _row(PerTry, [self.one_try(task, self.facts(run, item, n)) for n in numbers])

        def one_run(run: int) -> Script:
            if not (lengths and by_item):
                return instance(run, -1)
            count = lengths[min(run, len(lengths) - 1)]
            return PerItem(*(instance(run, item) for item in range(count)))

        script = _row(PerRun, [one_run(run) for run in range(max(self.runs, len(lengths)))])
        if isinstance(script, Outcome) and script.duration is not None:
            task.duration, script = script.duration, replace(script, duration=None)  # type: ignore[assignment]
        if isinstance(task, Empty):  # a subclass's code never runs
            return
        can_pick_first = [*task.dag.children(task.task_id)][:1] in self.choices.known
        is_told = isinstance(task, Branch) and self.choices.are_all
        if script == SUCCEEDS and is_told and not can_pick_first:
            script = Outcome(returns=next(iter(self.choices.known), None))
        if script != SUCCEEDS:
            task.outcome = script
        skips = any(getattr(getattr(s, "then", s), "ending", "") is SKIPPED for s in steps(script))
        if self.may_skip and not skips:
            task.may_skip = True
        task.assumed = not self.is_sure

    def one_try(self, task: Task, facts: dict[str, Any]) -> Outcome | Wait:
        before, after = self.hook("pre_execute"), self.hook("post_execute")
        if before is not None:
            return before
        found = self.ending(task, self.body, facts)
        if after and isinstance(found, Outcome) and found.ending is SUCCESS:
            return replace(after, returns=found.returns, duration=found.duration)
        return found

    def hook(self, name: str) -> Outcome | None:
        """The outcome of a hook that always raises."""
        block = self.functions.get(f"self.{name}", self.functions.get(name, []))
        end, _, is_plain = self.follow(block, {})
        if end[0] == "raise":
            return replace(RAISED[end[1]], raised_in=name)
        self.is_sure &= is_plain and end[0] == "return"
        return None

    def ending(self, task: Task, block: Steps, facts: dict[str, Any]) -> Outcome | Wait:
        end, slept, is_plain = self.follow(block, facts)
        found: Outcome | Wait | None = None
        if end[0] == "raise":
            elsewhere = self.source == "python_callable" and ELSEWHERE.search(
                " ".join(self.classes)
            )
            found, is_plain = RAISED["fail" if elsewhere else end[1]], True
        elif end[0] == "return":
            found = self.command(end[1]) if self.is_bash else self.result(task, end[1], is_plain)
        elif end[0] == "wait" and isinstance(task, Sensor):
            exists = not isinstance(end[1], str) or end[1] in task.dag.task_dict
            found = Wait(end[1]) if exists else None
        elif end[0] == "if" and isinstance(task, Sensor):  # it counts its pokes
            early, then = (
                self.ending(task, end[3], facts),
                self.ending(task, end[4] + end[5], facts),
            )
            if isinstance(early, Wait) and isinstance(then, Outcome) and isinstance(end[2], int):
                found = Wait(early.until, pokes=max(end[2], 1), then=then)
        self.is_sure &= is_plain and found is not None
        found = found or SUCCEEDS
        return replace(found, duration=slept) if isinstance(found, Outcome) else found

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


def _is_in_context(name: str, dag: DAG) -> bool:
    """`loop` is there too, for a task inside a loop."""
    return name == "loop" or name in version(max(str(dag.airflow), "2.11")).context


def _row(kind: type[Each], parts: list[Script]) -> Script:
    """The last outcome repeats, so equal ones at the end are one."""
    while len(parts) > 1 and parts[-1] == parts[-2]:
        parts.pop()
    return kind(*parts) if len(parts) > 1 else parts[0]
