"""Write a DAG as a file that real Airflow runs."""

import re
from collections import Counter
from collections.abc import Mapping
from datetime import timedelta
from itertools import pairwise
from shlex import quote
from typing import Any

from ..dag.arguments import INERT
from ..dag.between import linked
from ..dag.errors import NotModelled
from ..dag.outcomes import Outcome, steps
from ..dag.tasks import (
    HOOKS,
    Branch,
    Empty,
    ExternalTaskSensor,
    LatestOnly,
    Sensor,
    ShortCircuit,
    Task,
    TriggerDagRun,
)
from ..dag.trigger_rule import R
from ..engine.plan import Plan
from ..engine.scenario import Scenario
from ..why.words import plain
from .acting import Acting, items
from .header import calendar_arguments
from .source import Code, Source, call, indented
from .spelling import Spelling
from .steps import Nesting, in_blocks, wiring

DECORATORS = {
    Branch: "task.branch",
    ShortCircuit: "task.short_circuit",
    Sensor: "task.sensor",
    Task: "task",
}
# These have no function to decorate, and @task.sensor cannot defer.
OPERATORS = {
    Empty: ("operators.empty", "EmptyOperator"),
    LatestOnly: ("operators.latest_only", "LatestOnlyOperator"),
    ExternalTaskSensor: ("sensors.external_task", "ExternalTaskSensor"),
    TriggerDagRun: ("operators.trigger_dagrun", "TriggerDagRunOperator"),
    Sensor: ("sensors.filesystem", "FileSensor"),
}
TIMEDELTAS = ("retry_delay", "max_retry_delay", "execution_timeout", "dagrun_timeout")
# These are said in another way: by the task's code, its class or a method.
NOT_ARGUMENTS = {"duration", "outcome", "deferrable", "is_setup", "is_teardown"}
NOT_ARGUMENTS |= {"on_failure_fail_dagrun", "may_skip", *INERT}
LIMITS = {"pool", "pool_slots", "max_active_tis_per_dag", "max_active_tis_per_dagrun"}


def export(plan: Plan, bodies: bool = True) -> str:
    """`to_airflow` for a scenario that is already checked. Without `bodies`, each one is `...`."""
    if plan.version.covers_only:
        raise NotModelled(f"No code is written for Airflow {plan.version.name}. Pick a newer one.")
    plans = {each.scenario.dag: each for each in [plan, *plan.others]}
    together = next(group for group in linked(plans) if plan.scenario.dag in group)
    source, notes = Source(), [f"Written for Airflow {plan.version.name}."]
    blocks = [Exporter(plans[dag], bodies, source, notes).block() for dag in together]
    for dag in (dag for dag in plans if dag not in together):
        notes.append(f"The DAG {dag.dag_id} runs at the same time, and needs its own file.")
    return source.text(list(dict.fromkeys(notes)), "\n\n".join(blocks))


def _marks(task: Task) -> dict[str, dict[str, Any]]:
    """@setup or @teardown, with its arguments."""
    if task.is_teardown:
        return {"teardown": {"on_failure_fail_dagrun": True} if task.on_failure_fail_dagrun else {}}
    return {"setup": {}} if task.is_setup else {}


class Exporter:
    """Writes the `with DAG(...)` block, and collects the notes that go above it."""

    def __init__(self, plan: Plan, bodies: bool, source: Source, notes: list[str]) -> None:
        self.plan, self.dag, self.version = plan, plan.dag, plan.version
        self.source, self.with_bodies, self.notes = source, bodies, notes
        self.spelling = Spelling(plan.version, source)
        self.name = {n: self.source.new_name(n) for n in [*plan.tasks, *plan.dag.groups]}
        self.acting = Acting(plan, self.source)
        self.sdk = "airflow.sdk" if self.version.has_task_sdk else ""
        self.steps = wiring(plan)
        groups = {task.mapped_group for task in plan.dag.tasks} - {""}
        self.inner_steps = {group: wiring(plan, group) for group in groups}
        lines = [*self.steps, *(line for inner in self.inner_steps.values() for line in inner)]
        self.uses = Counter(name for line in lines for step in line for name in step)
        self.uses.update(name for task in plan.dag.tasks for name in task.expands_over)
        self.inline = self.called_where_wired()
        self.nesting, self.made_groups = Nesting(plan.dag), set[str]()
        self.variable: dict[str, str] = {}  # what stands for each task in the wiring

    def called_where_wired(self) -> set[str]:
        """The tasks that need no variable. Where tasks compete for slots, their order must stay."""
        plan, tasks = self.plan, self.dag.tasks
        slots = min(self.dag.max_active_tasks, plan.scenario.parallelism, plan.pools[Task.pool])
        competes = len(tasks) * len(plan.dates) > slots or any(
            LIMITS & t.given().keys() for t in tasks
        )
        if competes or self.dag.groups or any(task.is_mapped for task in tasks):
            return set()
        return {name for name in plan.tasks if self.uses[name] == 1}

    def block(self) -> str:
        tasks = self.tasks() or ["    pass"]
        lines = [self.header(), *tasks, "", *map(self.wired, self.steps)]
        self.add_notes()
        return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).replace(":\n\n", ":\n").rstrip()

    def add_notes(self) -> None:
        for pool in dict.fromkeys(task.pool for task in self.dag.tasks):
            if (size := self.plan.pools.get(pool)) is None:
                self.notes.append(
                    f"The pool {quote(pool)} does not exist, so its tasks never start."
                )
            elif pool in self.plan.scenario.pools:
                command = f"airflow pools set {quote(pool)} {size} ''"
                self.notes.append(f"First create the pool: {command}")
        if self.plan.scenario.parallelism != Scenario.parallelism:
            self.notes.append(f"Set [core] parallelism to {self.plan.scenario.parallelism}.")
        self.notes += map(plain, self.dag.caveats)
        for task in (task for task in self.dag.tasks if task.not_modelled):
            self.notes.append(f"Left out: {task.task_id} {task.not_modelled}.")
        alerts = [f"`{name}`" for name in self.dag.given() if name in INERT]
        self.notes += [plain(f"Left out: {gap}.") for gap in [*self.dag.origin.start_gaps, *alerts]]

    def values(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """Our arguments as Airflow takes them."""
        written = {name: value for name, value in arguments.items() if name not in NOT_ARGUMENTS}
        for name, value in written.items():
            if name in TIMEDELTAS and isinstance(value, int | float):
                written[name] = timedelta(seconds=value)
            elif name in HOOKS and value:
                written[name] = self.acting.hook(name)
            elif name == "trigger_rule":
                written[name] = self.version.rule(value)
            elif name in ("outlets", "start_date"):
                written[name] = self.spelling.of(value)
            elif name == "schedule":
                written[name] = self.spelling.schedule(value)
        return written

    def header(self) -> str:
        dag = self.dag
        arguments: dict[str, Any] = {"": dag.dag_id, "schedule": None}
        arguments |= {name: value for name, value in dag.given().items() if value is not None}
        arguments |= calendar_arguments(self.plan, self.source, self.notes)
        if arguments.pop("fail_fast", False):
            arguments[self.version.fail_fast_name] = True
        # A misspelt key is kept: to find it is the lesson.
        if defaults := self.values(dag.default_args):
            arguments["default_args"] = defaults
        name = self.source.use(self.sdk or "airflow", "DAG")
        return call(f"with {name}", self.values(arguments), " as dag:")

    def tasks(self) -> list[str]:
        """The lines that make the tasks, each inside the `with` blocks of its groups."""
        lines: list[str] = []
        inside: list[str] = []  # the groups whose blocks are open
        for name, following in pairwise([*self.order(), ""]):
            task, groups = self.plan.tasks[name], self.nesting.groups_of[name]
            for depth, group in enumerate(groups, 1):
                if inside[:depth] != groups[:depth]:
                    lines += self.group_start(group, task, "    " * depth)
            inside = groups
            lines += self.task(task, self.nesting.label(name), len(groups) + 1)
            if task.mapped_group and task.mapped_group not in self.nesting.groups_of[following]:
                lines += self.group_end(task, "    " * (groups.index(task.mapped_group) + 1))
        return lines

    def order(self) -> list[str]:
        """As written, unless a task would come before the list that it maps over."""
        plan = self.plan
        if self.inner_steps:  # a function makes all tasks of a mapped group in one go
            return in_blocks(plan)
        for name, task in plan.tasks.items():
            if any(plan.position[source] > plan.position[name] for source in task.expands_over):
                return plan.order
        return list(plan.tasks)

    def group_start(self, group: str, first: Task, indent: str) -> list[str]:
        label, variable = self.nesting.label(group), self.name[group]
        options = {"prefix_group_id": False} if group in self.nesting.unprefixed else {}
        if group in self.inner_steps:
            return self.group_function(group, label, options, first.task_id, indent)
        if group in self.made_groups:
            return ["", f"{indent}with {variable}:"]
        self.made_groups.add(group)
        kind = self.source.use(self.sdk or "airflow.utils.task_group", "TaskGroup")
        return ["", call(f"{indent}with {kind}", {"": label} | options, f" as {variable}:")]

    def group_function(
        self, group: str, group_id: str, options: dict[str, Any], first: str, indent: str
    ) -> list[str]:
        decorator = self.source.use(self.sdk or "airflow.decorators", "task_group")
        arguments = ({} if self.name[group] == group_id else {"group_id": group_id}) | options
        head = call(f"{indent}@{decorator}", arguments) if arguments else f"{indent}@{decorator}"
        return [
            "",
            head,
            f"{indent}def {self.name[group]}({', '.join(self.lists(self.plan.tasks[first]))}):",
        ]

    def group_end(self, task: Task, indent: str) -> list[str]:
        """The edges inside a mapped group, and its expansion, which gives out the tasks to wire."""
        group, members = task.mapped_group, self.dag.groups[task.mapped_group]
        inner = [f"{indent}{self.wired(line)}" for line in self.inner_steps[group]]
        outside = {name for line in self.steps for step in line for name in step}
        outside |= {name for other in self.dag.tasks for name in other.expands_over}
        rim = ", ".join(self.variable[name] for name in members if name in outside)
        made = call(f"{self.name[group]}.expand", self.lists(task))
        return [
            *inner,
            *([f"{indent}    return {rim}"] if rim else []),
            "",
            f"{indent}{rim + ' = ' if rim else ''}{made}",
        ]

    def arguments(self, task: Task) -> dict[str, Any]:
        """What the task's decorator or operator is given, less what default_args gives it."""
        shared = self.dag.default_args
        inherited = {k: task.checked(k, v) for k, v in shared.items() if k in task.CHECKS}
        own = {k: getattr(task, k) for k in [*task.given(), *inherited]}
        arguments = self.values({k: v for k, v in own.items() if (k, v) not in inherited.items()})
        for step in steps(self.plan.scripts[task.task_id]):
            if isinstance(step, Outcome) and step.raised_in in HOOKS and step.ending != "success":
                arguments[step.raised_in] = self.acting.hook(step.raised_in, step)
        if task.is_teardown:  # Airflow sets a teardown's rule, so another one must come after it
            arguments.pop("trigger_rule", None)
        return arguments

    def task(self, task: Task, task_id: str, depth: int) -> list[str]:
        """The lines that make one task."""
        has_no_function = isinstance(task, Empty | LatestOnly | ExternalTaskSensor | TriggerDagRun)
        is_classic = has_no_function or getattr(task, "deferrable", False)
        lines = (self.operator if is_classic else self.decorated)(task, task_id, "    " * depth)
        rule = self.plan.rule[task.task_id]
        if task.is_teardown and self.has_odd_rule(task):
            operator = self.variable[task.task_id] + ("" if is_classic else ".operator")
            lines += indented([f'{operator}.trigger_rule = "{rule}"'], depth)
        return lines

    def lists(self, task: Task) -> dict[str, Code]:
        """What a mapped task's parameters are mapped over."""
        results = [self.variable[name] for name in task.expands_over]
        results = [r + (".output" if r in self.name.values() else "") for r in results]
        found = results or [items(self.plan.length(task, 0))]
        return {f"item_{n}" if n > 1 else "item": Code(each) for n, each in enumerate(found, 1)}

    def decorators(self, task: Task, task_id: str, indent: str) -> list[str]:
        own_id = {} if self.name[task.task_id] == task_id else {"task_id": task_id}
        arguments = own_id | self.arguments(task)
        decorator = next(DECORATORS[kind] for kind in type(task).__mro__ if kind in DECORATORS)
        marks = _marks(task)
        if arguments or decorator != "task" or not marks:
            marks[decorator] = arguments
        lines = []
        for mark, given in marks.items():
            self.source.use(self.sdk or "airflow.decorators", mark.partition(".")[0])
            lines.append(call(f"{indent}@{mark}", given) if given else f"{indent}@{mark}")
        return lines

    def decorated(self, task: Task, task_id: str, indent: str) -> list[str]:
        function, lines = self.name[task.task_id], ["", *self.decorators(task, task_id, indent)]
        lists = self.lists(task) if task.is_mapped and not task.mapped_group else {}
        filled, body = self.acting.function(task) if self.with_bodies else ([], [])
        head = f"{indent}def {function}({', '.join([*lists, *filled])}):"
        lines += [head + ("" if body else " ..."), *(f"{indent}    {line}" for line in body), ""]
        made = call(f"{function}.expand", lists) if lists else f"{function}()"
        needs_variable = task.is_teardown and self.has_odd_rule(task)
        if task.task_id in self.inline and not needs_variable:
            self.variable[task.task_id] = made
            return lines
        if self.uses[task.task_id] or needs_variable:
            self.variable[task.task_id] = self.source.new_name(f"{function.rstrip('_')}_task")
            made = f"{self.variable[task.task_id]} = {made}"
        return [*lines, indent + made]

    def has_odd_rule(self, teardown: Task) -> bool:
        return self.plan.rule[teardown.task_id] is not R.ALL_DONE_SETUP_SUCCESS

    def operator(self, task: Task, task_id: str, indent: str) -> list[str]:
        module, operator = next(OPERATORS[kind] for kind in type(task).__mro__ if kind in OPERATORS)
        arguments: dict[str, Any] = {"task_id": task_id}
        if isinstance(task, ExternalTaskSensor | TriggerDagRun):
            arguments |= {"deferrable": True} if task.deferrable else {}
        elif isinstance(task, Sensor):
            arguments |= {"filepath": (path := f"{task.task_id}.ready"), "deferrable": True}
            self.notes.append(f"{task.task_id} waits for the file {path} of connection fs_default.")
        elif any(
            getattr(s, "returns", None) is False for s in steps(self.plan.scripts[task.task_id])
        ):
            self.notes.append(
                f"{task.task_id} skips its children only in an older run, as in a backfill."
            )
        root = "airflow.providers.standard" if self.sdk else "airflow"
        name, tail = self.source.use(f"{root}.{module}", operator), ""
        if self.with_bodies:
            name = self.acting.operator(task, name)
        if task.is_mapped and not task.mapped_group:
            each = f"{self.lists(task)['item']}.map(lambda _: {{}})"
            rows = each if task.expands_over else f"[{{}}] * {self.plan.length(task, 0)}"
            name, tail = f"{name}.partial", f".expand_kwargs({rows})"
        tail += ".as_setup()" if task.is_setup else ""
        if task.is_teardown:
            counts = "on_failure_fail_dagrun=True" if task.on_failure_fail_dagrun else ""
            tail += f".as_teardown({counts})"
        self.variable[task.task_id] = variable = self.name[task.task_id]
        return [call(f"{indent}{variable} = {name}", arguments | self.arguments(task), tail)]

    def wired(self, line: list[list[str]]) -> str:
        texts = [", ".join(self.variable[name] for name in step) for step in line]
        lists = (
            f"[{text}]" if len(step) > 1 else text for text, step in zip(texts, line, strict=True)
        )
        return "    " + " >> ".join(lists)
