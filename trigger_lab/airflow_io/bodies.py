"""The Python functions with which an exported DAG acts out its outcomes."""

from typing import cast

from ..engine.outcomes import Each, Outcome, PerItem, PerRun, PerTry, Script, Wait, steps
from ..engine.plan import Plan
from ..engine.states import FAILED, SKIPPED, SUCCESS
from ..engine.tasks import Branch, Sensor, ShortCircuit, Task
from .source import Code, Source, literal

SHARED_NAMES = {SUCCESS: "succeed", FAILED: "fail", SKIPPED: "skip"}


class Bodies:
    def __init__(self, plan: Plan, source: Source) -> None:
        self.plan, self.source = plan, source
        self.notes: list[str] = []
        tasks = plan.tasks.values()
        tries = [step for script in plan.scripts.values() for step in steps(script)]
        self.feeds = {name: task for task in tasks for name in task.expands_over}
        self.awaited = {s.until for s in tries if isinstance(s, Wait) and isinstance(s.until, str)}
        # Ten seconds a task would only make the reader wait, unless time is part of the case.
        self.sleeps = bool(
            plan.dag.dagrun_timeout
            or any(task.execution_timeout or "duration" in task.given() for task in tasks)
            or any(isinstance(step, Outcome) and step.duration is not None for step in tries)
        )

    def function_for(self, task: Task) -> Code:
        script = self.plan.scripts[task.task_id]
        body = self.lines(task, script) or ["pass"]
        text = "\n".join(body)
        parameters = ["item"] * (task.map_length is not None)
        parameters += [name for name in ("ti", "dag_run") if f"{name}." in text]
        plain = type(task) is Task and not parameters and len(body) == 1 and "return" not in text
        wanted = f"run_{task.task_id}"
        if plain and isinstance(script, Outcome) and script.retry and "sleep" not in text:
            wanted = SHARED_NAMES[script.ending]  # type: ignore[index]
        return self.source.function(wanted, ", ".join(parameters), body)

    def lines(self, task: Task, script: Script) -> list[str]:
        if isinstance(script, Wait):
            return self.poke(task, script)
        if isinstance(script, Outcome):
            return self.work(task, script)
        days = [f"{date:%Y-%m-%d}" for date in self.plan.dates] or [""]
        parts = [self.lines(task, part) or ["return"] for part in script]
        parts = parts[: len(days)] if isinstance(script, PerRun) else parts
        lines = []
        for index, part in enumerate(parts[:-1]):
            if part != parts[-1]:
                tests: dict[type[Each], str] = {
                    PerTry: f"ti.try_number == {index + 1}",
                    PerItem: f"item == {index}",
                    PerRun: f'f"{{dag_run.logical_date:%F}}" == "{days[min(index, len(days) - 1)]}"',
                }
                ends = part[-1].startswith(("return", "raise"))
                lines += [f"if {tests[type(script)]}:", *(f"    {line}" for line in part)]
                lines += [] if ends else ["    return"]
        return lines + [line for part in parts[-1:] for line in part if line != "return"]

    def work(self, task: Task, step: Outcome) -> list[str]:
        duration = task.duration if step.duration is None else step.duration
        lines = [f"time.sleep({duration})"] if self.sleeps and duration else []
        if task.task_id in self.awaited:
            lines.append('ti.xcom_push("ended", True)')
        if step.worker_dies:
            return [*lines, "os.kill(os.getppid(), 9)  # the process that sends the heartbeats"]
        if step.ending is not SUCCESS and step.raised_in == "execute":
            return [*lines, self.raises(step)]
        if isinstance(task, Branch):
            chosen = self.plan.children[task.task_id][:1] if step.returns is None else step.returns
            lines.append(f"return {literal(chosen[0] if len(chosen) == 1 else chosen)}")
        elif isinstance(task, ShortCircuit | Sensor):
            lines.append(f"return {step.returns is not False}")
        elif mapped := self.feeds.get(task.task_id):
            lengths = [self.plan.length(mapped, run) for run in range(len(self.plan.dates) or 1)]
            length = str(lengths[0])
            if len(set(lengths)) > 1:
                by_day = {f"{d:%Y-%m-%d}": n for d, n in zip(self.plan.dates, lengths, strict=True)}
                length = f'{literal(by_day)}[f"{{dag_run.logical_date:%F}}"]'
            lines.append(f"return [[item] for item in range({length})]")
        return lines

    def raises(self, step: Outcome) -> str:
        if step.ending is FAILED and step.retry:
            return 'raise RuntimeError("This task fails on purpose.")'
        name = "AirflowFailException" if step.ending is FAILED else "AirflowSkipException"
        message = "No retry would help." if step.ending is FAILED else "Nothing to do."
        return f'raise {self.source.use(self.plan.version.exceptions_module, name)}("{message}")'

    def poke(self, task: Task, wait: Wait) -> list[str]:
        lines = []
        elapsed = "time.time() - dag_run.start_date.timestamp()"
        if wait.pokes:  # pokes share no memory, so the clock stands in for a count
            due = (wait.pokes - 1) * cast(Sensor, task).poke_interval
            last = self.work(task, cast(Outcome, wait.then))[-1]
            lines = [f"if time.time() - ti.start_date.timestamp() >= {due}:", f"    {last}"]
        if isinstance(wait.until, str):
            pulled = f'ti.xcom_pull(task_ids={literal(wait.until)}, key="ended")'
            return [*lines, f"return bool({pulled})"]
        return [
            *lines,
            "return False" if wait.until is None else f"return {elapsed} >= {wait.until}",
        ]

    def hook(self, name: str) -> Code:
        return self.source.function(name, "context, *_", [f'print("{name} fired")'])

    def raising_hooks(self, task: Task) -> dict[str, Code]:
        return {
            step.raised_in: self.source.function(
                "raise_in_hook", "context, *_", [self.raises(step)]
            )
            for step in steps(self.plan.scripts[task.task_id])
            if isinstance(step, Outcome) and step.raised_in != "execute" and step.ending != SUCCESS
        }

    def file_to_wait_for(self, task: Task) -> str:
        path = f"{task.task_id}.ready"
        self.notes.append(f"{task.task_id} waits for a file {path}, through connection fs_default.")
        return path
