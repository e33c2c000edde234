"""The bodies with which an exported DAG's tasks act out their outcomes.

`reader/bodies.py` reads each of these forms back.
"""

import re
from typing import cast

from ..dag.outcomes import Outcome, PerRun, PerTry, Script, Wait, steps
from ..dag.states import FAILED, SKIPPED, SUCCESS
from ..dag.tasks import Branch, Sensor, ShortCircuit, Task
from ..engine.plan import Plan
from .reader.bodies import COUNT_POKES, SAYS_ENDED, TESTS, WAITS
from .source import Code, Source, indented, literal


def idiom(pattern: str, value: object = None) -> str:
    return pattern.replace("'", '"').format(literal(value))


def _lengths(plan: Plan, runs: int) -> dict[str, list[int]]:
    """For each task that returns a list, its length by run.

    Several lists multiply, so all but a task's first have one item.
    """
    mapped = [task for task in plan.tasks.values() if task.expands_over]
    found = {name: [1] for task in mapped for name in task.expands_over[1:]}
    for task in mapped:
        found[task.expands_over[0]] = [plan.length(task, run) for run in range(runs)]
    return found


def _has_times(plan: Plan) -> bool:
    timed = (task.execution_timeout or "duration" in task.given() for task in plan.tasks.values())
    return bool(plan.dag.dagrun_timeout) or any(timed)


def _duration(task: Task, step: Outcome) -> object:
    return task.duration if step.duration is None else step.duration


class Acting:
    """Writes the function of each task. Its imports go to `source`."""

    def __init__(self, plan: Plan, source: Source) -> None:
        self.plan, self.source = plan, source
        self.days = [f"{date:%Y-%m-%d}" for date in plan.dates] or [""]
        self.day_test = TESTS["day"]
        if len(set(self.days)) < len(self.days):
            self.days = [f"{date:%Y-%m-%dT%H:%M}" for date in plan.dates]
            self.day_test = "ts[:16] == {}"
        tries = [step for script in plan.scripts.values() for step in steps(script)]
        self.awaited = {step.until for step in tries if isinstance(step, Wait)}
        self.lengths = _lengths(plan, len(self.days))
        # Ten seconds a task would only make the reader wait, unless time is part of the case.
        has_durations = any(isinstance(s, Outcome) and s.duration is not None for s in tries)
        self.sleeps = has_durations or _has_times(plan)

    def function(self, task: Task) -> tuple[list[str], list[str]]:
        """The parameters that Airflow fills in, and the body."""
        script = self.plan.scripts[task.task_id]
        by_run = self.lengths.get(task.task_id, [])
        if len(set(by_run)) > 1 and not isinstance(script, PerRun):
            script = PerRun(script)
        body = self.lines(task, script, 0) or ["pass"]
        if task.may_skip:
            skip = self.raises(Outcome(SKIPPED))
            body = ["if False:  # say when there is nothing to do", *indented([skip]), *body]
        code = re.sub(r'"(\\.|[^"])*"', "", "\n".join(body))
        return [
            name for name in ("ti", "ds", "ts", "dag_run") if re.search(rf"\b{name}\b", code)
        ], body

    def lines(self, task: Task, script: Script, run: int) -> list[str]:
        """The body that acts out a script: an `if` for each run, try or item that differs."""
        if isinstance(script, Wait):
            return self.poke(task, script)
        if isinstance(script, Outcome):
            return self.work(task, script, run)
        if isinstance(script, PerRun):
            tests = [idiom(self.day_test, day) for day in self.days]
            parts = [
                self.lines(task, script[min(n, len(script) - 1)], n) for n in range(len(tests))
            ]
        else:
            fact, first = ("try", 1) if isinstance(script, PerTry) else ("item", 0)
            tests = [idiom(TESTS[fact], n + first) for n in range(len(script))]
            parts = [self.lines(task, part, run) for part in script] or [[]]
        lines = []
        for test, part in zip(tests, parts, strict=False):
            if part != parts[-1]:
                ends = part and part[-1].startswith(("return", "raise"))
                lines += [f"if {test}:", *indented(part if ends else [*part, "return"])]
        return lines + parts[-1]

    def work(self, task: Task, step: Outcome, run: int = 0) -> list[str]:
        lines = [f"time.sleep({_duration(task, step)})"] if self.sleeps else []
        if task.task_id in self.awaited:
            lines.append(idiom(SAYS_ENDED))
        if step.worker_dies:
            return [*lines, "time.sleep(3600)  # stop the worker now, to miss its heartbeats"]
        if step.ending is not SUCCESS and step.raised_in == "execute":
            return [*lines, self.raises(step)]
        if isinstance(task, Branch):
            chosen = task.picks(step.returns)
            lines.append(f"return {literal(chosen[0] if len(chosen) == 1 else chosen)}")
        elif isinstance(task, ShortCircuit | Sensor):
            lines.append(f"return {step.returns is not False}")
        elif by_run := self.lengths.get(task.task_id):
            length = by_run[min(run, len(by_run) - 1)]
            lines.append(f"return {True if task.is_mapped else items(length)}")
        return lines

    def raises(self, step: Outcome) -> str:
        if step.ending is FAILED and step.retry:
            return 'raise RuntimeError("This task fails on purpose.")'
        name = "AirflowFailException" if step.ending is FAILED else "AirflowSkipException"
        message = "No retry would help." if step.ending is FAILED else "Nothing to do."
        return f'raise {self.source.use(self.plan.version.exceptions_module, name)}("{message}")'

    def poke(self, task: Task, wait: Wait) -> list[str]:
        pattern = WAITS[isinstance(wait.until, str)]
        ready = f"return {False if wait.until is None else idiom(pattern, wait.until)}"
        if not wait.pokes:
            return [ready]
        module = "airflow.sdk" if self.plan.version.has_task_sdk else "airflow.models"
        self.source.use(module, "Variable")
        self.source.define("count_pokes", "ti", COUNT_POKES)
        then = self.work(task, cast(Outcome, wait.then))[-1]
        return [f"if {idiom(TESTS['poke'], wait.pokes)}:", *indented([ready]), then]

    def operator(self, task: Task, name: str) -> str:
        """An operator has no function, so a subclass of it takes the time, or raises."""
        step = next(iter(steps(self.plan.scripts[task.task_id])), None)
        if not isinstance(step, Outcome):
            return name
        body = [f"time.sleep({time})"] if self.sleeps and (time := _duration(task, step)) else []
        if step.ending is not SUCCESS and step.raised_in == "execute":
            body.append(self.raises(step))
        elif body:
            body.append("return super().execute(context)")
        else:
            return name
        method = ["def execute(self, context):", *indented(body)]
        return self.source.define(f"Acting{name.removesuffix('Operator')}", name, method, "class")

    def hook(self, name: str, step: Outcome | None = None) -> Code:
        """A hook that raises as the step says, or else only says that it fired."""
        line = self.raises(step) if step else f'print("{name} fired")'
        parameters = "context, result" if name == "post_execute" else "context"
        return self.source.define(name, parameters, [line])


def items(count: int) -> Code:
    return Code(literal(list(range(count))) if count <= 5 else f"list(range({count}))")
