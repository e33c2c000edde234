"""The Python functions with which an exported DAG acts out its outcomes."""

import re
from typing import cast

from ..dag.outcomes import Outcome, PerRun, PerTry, Script, Wait, steps
from ..dag.states import FAILED, SUCCESS
from ..dag.tasks import Branch, Sensor, ShortCircuit, Task
from ..engine.plan import Plan
from .source import Code, Source, literal

# A shared function is named after the first of these marks that its code has.
VERBS = {"#": "hang", "Skip": "skip", "Fail": "fail_for_good", "raise": "fail", "": "succeed"}
DAY = 'dag_run.logical_date.strftime("%Y-%m-%d")'


class Bodies:
    """Defines a function for each task, in the file that `source` collects."""

    def __init__(self, plan: Plan, source: Source) -> None:
        self.plan, self.source = plan, source
        self.days = [f"{date:%Y-%m-%d}" for date in plan.dates] or [""]
        tasks = plan.tasks.values()
        tries = [step for script in plan.scripts.values() for step in steps(script)]
        self.feeds = {name: task for task in tasks for name in task.expands_over}
        self.awaited = {step.until for step in tries if isinstance(step, Wait)}
        # Ten seconds a task would only make the reader wait, unless time is part of the case.
        self.sleeps = (
            plan.dag.dagrun_timeout
            or any(task.execution_timeout or "duration" in task.given() for task in tasks)
            or any(isinstance(step, Outcome) and step.duration is not None for step in tries)
        )

    def function_for(self, task: Task) -> Code:
        script = self.plan.scripts[task.task_id]
        text = "\n".join(body := self.lines(task, script) or ["pass"])
        parameters = ["item"] if task.is_mapped else []
        parameters += [name for name in ("ti", "dag_run") if re.search(rf"\b{name}\.", text)]
        wanted = f"run_{task.task_id}"
        if not parameters and "return" not in text:  # tasks that do the same share a function
            wanted = next(verb for mark, verb in VERBS.items() if mark in text)
            wanted += "".join(f"_after_{n}s" for n in re.findall(r"sleep\((.+)\)", body[0]))
        return self.source.function(wanted, ", ".join(parameters), body)

    def lines(self, task: Task, script: Script) -> list[str]:
        """The body that acts out a script: an `if` for each run, try or item that differs."""
        if isinstance(script, Wait):
            return self.poke(task, script)
        if isinstance(script, Outcome):
            return self.work(task, script)
        if isinstance(script, PerRun):
            tests = [f'{DAY} == "{day}"' for day in self.days]
        elif isinstance(script, PerTry):
            tests = [f"ti.try_number == {n + 1}" for n in range(len(script))]
        else:
            tests = [f"item == {n}" for n in range(len(script))]
        *parts, last = [self.lines(task, part) for part in script[: len(tests)]] or [[]]
        lines = []
        for test, part in zip(tests, parts, strict=False):
            if part != last:
                ends = part and part[-1].startswith(("return", "raise"))
                lines += [f"if {test}:", *(f"    {line}" for line in part)]
                lines += [] if ends else ["    return"]
        return lines + last

    def work(self, task: Task, step: Outcome) -> list[str]:
        duration = task.duration if step.duration is None else step.duration
        lines = [f"time.sleep({duration})"] if self.sleeps and duration else []
        if task.task_id in self.awaited:
            lines.append('ti.xcom_push("ended", True)')
        if step.worker_dies:
            return [*lines, "time.sleep(3600)  # stop the worker now, to miss its heartbeats"]
        if step.ending is not SUCCESS and step.raised_in == "execute":
            return [*lines, self.raises(step)]
        if isinstance(task, Branch):
            chosen = task.picks(step.returns)
            lines.append(f"return {literal(chosen[0] if len(chosen) == 1 else chosen)}")
        elif isinstance(task, ShortCircuit | Sensor):
            lines.append(f"return {step.returns is not False}")
        elif mapped := self.feeds.get(task.task_id):
            by_day = {day: self.plan.length(mapped, run) for run, day in enumerate(self.days)}
            same = len(set(by_day.values())) == 1
            length = by_day[self.days[0]] if same else f"{literal(by_day)}[{DAY}]"
            items = f"[[item] for item in range({length})]"
            lines.append(f"return {items if not task.is_mapped else '[item]'}")
        return lines

    def raises(self, step: Outcome) -> str:
        if step.ending is FAILED and step.retry:
            return 'raise RuntimeError("This task fails on purpose.")'
        name = "AirflowFailException" if step.ending is FAILED else "AirflowSkipException"
        message = "No retry would help." if step.ending is FAILED else "Nothing to do."
        return f'raise {self.source.use(self.plan.version.exceptions_module, name)}("{message}")'

    def poke(self, task: Task, wait: Wait) -> list[str]:
        lines, ready = [], "False"
        if wait.pokes:
            module = "airflow.sdk" if self.plan.version.has_task_sdk else "airflow.models"
            self.source.use(module, "Variable")
            lines = [
                'key = f"pokes {ti.dag_id} {ti.task_id} {ti.run_id} {ti.map_index}"',
                "pokes = int(Variable.get(key, 0)) + 1  # pokes need not share a process",
                "Variable.set(key, str(pokes))",
                f"if pokes >= {wait.pokes}:",
                f"    {self.work(task, cast(Outcome, wait.then))[-1]}",
            ]
        if isinstance(wait.until, str):
            ready = f'bool(ti.xcom_pull(task_ids={literal(wait.until)}, key="ended"))'
        elif wait.until is not None:
            ready = f"time.time() - dag_run.start_date.timestamp() >= {wait.until}"
        return [*lines, f"return {ready}"]

    def hook(self, name: str, step: Outcome | None = None) -> Code:
        """A hook that raises as the step says, or else only says that it fired."""
        line = self.raises(step) if step else f'print("{name} fired")'
        parameters = "context, result" if name == "post_execute" else "context"
        return self.source.function(name, parameters, [line])
