"""Write a DAG as a file that real Airflow runs."""

from collections.abc import Mapping
from datetime import timedelta
from itertools import pairwise
from shlex import quote
from typing import Any

from ..dag.arguments import INERT
from ..dag.errors import NotModelled
from ..dag.outcomes import Outcome, steps
from ..dag.tasks import HOOKS, Branch, Empty, LatestOnly, Sensor, ShortCircuit, Task
from ..dag.trigger_rule import R
from ..engine.plan import FIRST_DAY, Plan
from ..engine.scenario import Scenario
from .bodies import Bodies
from .source import Source, call

OPERATORS = {
    Task: ("operators.python", "PythonOperator"),
    Branch: ("operators.python", "BranchPythonOperator"),
    ShortCircuit: ("operators.python", "ShortCircuitOperator"),
    Empty: ("operators.empty", "EmptyOperator"),
    LatestOnly: ("operators.latest_only", "LatestOnlyOperator"),
    Sensor: ("sensors.python", "PythonSensor"),
}
TIMEDELTAS = ("retry_delay", "max_retry_delay", "execution_timeout", "dagrun_timeout")
# These are said in another way: by the task's code, its class or a method.
NOT_ARGUMENTS = {"duration", "outcome", "deferrable", "is_setup", "is_teardown"}
NOT_ARGUMENTS |= {"on_failure_fail_dagrun", *INERT}


def export(plan: Plan) -> str:
    """`to_airflow` for a scenario that is already checked."""
    if plan.version.covers_only:
        raise NotModelled(f"No code is written for Airflow {plan.version.name}. Pick a newer one.")
    return Exporter(plan).text()


class Exporter:
    """Writes the `with DAG(...)` block, and collects the notes that go above it."""

    def __init__(self, plan: Plan) -> None:
        self.plan, self.dag, self.version = plan, plan.dag, plan.version
        self.source = Source()
        self.variable = {n: self.source.new_name(n) for n in [*plan.tasks, *plan.dag.groups]}
        self.bodies = Bodies(plan, self.source)
        self.sdk = "airflow.sdk" if self.version.has_task_sdk else ""
        self.notes = [f"Written for Airflow {self.version.name}."]

    def text(self) -> str:
        lines = [self.header(), *(self.tasks() or ["    pass"]), "", *self.wiring()]
        for pool in dict.fromkeys(task.pool for task in self.dag.tasks):
            if (size := self.plan.pools.get(pool)) is None:
                self.notes.append(f"Its tasks in the missing pool {quote(pool)} never start.")
            elif pool in self.plan.scenario.pools:
                command = f"airflow pools set {quote(pool)} {size} ''"
                self.notes.append(f"First create its pool: {command}")
        if self.plan.scenario.parallelism != Scenario.parallelism:
            self.notes.append(f"Set [core] parallelism to {self.plan.scenario.parallelism}.")
        for task in (task for task in self.dag.tasks if task.not_modelled):
            self.notes.append(f"Left out: {task.task_id} {task.not_modelled}.")
        return self.source.text(self.notes, "\n".join(lines).rstrip())

    def values(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """Our arguments as Airflow takes them."""
        written = {name: value for name, value in arguments.items() if name not in NOT_ARGUMENTS}
        for name, value in written.items():
            if name in TIMEDELTAS and isinstance(value, int | float):
                written[name] = timedelta(seconds=value)
            elif name in HOOKS and value:
                written[name] = self.bodies.hook(name)
            elif name == "trigger_rule":
                written[name] = self.version.rule(value)
        return written

    def header(self) -> str:
        dag, dates = self.dag, self.plan.dates
        arguments = {"dag_id": dag.dag_id, "schedule": dag.schedule}
        if len(dates) > 1:  # a closed range, so that Airflow makes just these runs
            arguments |= {"schedule": dag.schedule or "@daily", "start_date": dates[0]}
            arguments |= {"end_date": dates[-1], "catchup": True}
            if any(isinstance(task, LatestOnly) for task in dag.tasks):
                self.notes.append("Move the dates to end today: only today's run is the latest.")
        elif dag.schedule is not None:
            arguments |= {"start_date": FIRST_DAY, "catchup": False}
        arguments |= {k: v for k, v in dag.given().items() if v is not None}
        if arguments.pop("fail_fast", False):
            arguments[self.version.fail_fast_name] = True
        # A misspelt key is kept: to find it is the lesson.
        if defaults := self.values(dag.default_args):
            arguments["default_args"] = defaults
        name = self.source.use(self.sdk or "airflow", "DAG")
        return call(f"with {name}", self.values(arguments), " as dag:")

    def tasks(self) -> list[str]:
        """The lines that make the tasks, each inside the `with` blocks of its groups."""
        plan, lines, inside, made = self.plan, [], list[str](), set[str]()
        lineage: dict[str, list[str]] = {name: [] for name in plan.tasks}
        for group_id, members in self.dag.groups.items():
            for name in members:
                lineage[name].append(group_id)
        pairs = [pair for name, groups in lineage.items() for pair in pairwise([*groups, name])]
        bare = {group for group, child in pairs if not child.startswith(f"{group}.")}
        own = {child: child[len(group) + 1 :] for group, child in pairs if group not in bare}
        # As written, unless a task would come before the list that it maps over.
        at = plan.position
        late = any(at[s] > at[n] for n, task in plan.tasks.items() for s in task.expands_over)
        for name in plan.order if late else plan.tasks:
            for depth, group in enumerate(lineage[name], 1):
                if inside[depth - 1 : depth] == [group]:
                    continue
                inside[depth - 1 :], head = [group], "    " * depth + "with "
                arguments = {"group_id": own.get(group, group)}
                options = {"prefix_group_id": False} if group in bare else {}
                kind = self.source.use(self.sdk or "airflow.utils.task_group", "TaskGroup")
                new = call(head + kind, arguments | options, f" as {self.variable[group]}:")
                lines.append(f"{head}{self.variable[group]}:" if group in made else new)
                made.add(group)
            inside = list(lineage[name])
            head = "    " * (len(inside) + 1) + self.variable[name]
            lines.append(self.task(plan.tasks[name], own.get(name, name), head))
        return lines

    def task(self, task: Task, task_id: str, head: str) -> str:
        module, operator = next(OPERATORS[kind] for kind in type(task).__mro__ if kind in OPERATORS)
        arguments: dict[str, Any] = {"task_id": task_id}
        if isinstance(task, Sensor) and task.deferrable:  # PythonSensor cannot defer
            module, operator, path = "sensors.filesystem", "FileSensor", f"{task.task_id}.ready"
            arguments |= {"filepath": path, "deferrable": True}
            self.notes.append(f"{task.task_id} waits for the file {path} of connection fs_default.")
        elif not isinstance(task, Empty | LatestOnly):
            arguments["python_callable"] = self.bodies.function_for(task)
        shared = self.dag.default_args
        inherited = {k: task.checked(k, v) for k, v in shared.items() if k in task.CHECKS}
        own = {k: getattr(task, k) for k in [*task.given(), *inherited]}
        arguments |= self.values({k: v for k, v in own.items() if (k, v) not in inherited.items()})
        for step in steps(self.plan.scripts[task.task_id]):
            if isinstance(step, Outcome) and step.raised_in in HOOKS and step.ending != "success":
                arguments[step.raised_in] = self.bodies.hook(step.raised_in, step)
        root = "airflow.providers.standard" if self.sdk else "airflow"
        name, tail = self.source.use(f"{root}.{module}", operator), ""
        if task.is_mapped:
            lists = [f"{self.variable[source]}.output" for source in task.expands_over]
            items = lists[0] if lists else f"[[n] for n in range({self.plan.length(task, 0)})]"
            name, tail = f"{name}.partial", f".expand(op_args={items})"
            if "python_callable" not in arguments:
                count = f"[{{}}] * {self.plan.length(task, 0)}"
                tail = f".expand_kwargs({f'{items}.map(lambda _: {{}})' if lists else count})"
        tail += ".as_setup()" if task.is_setup else ""
        if task.is_teardown:  # as_teardown() sets the rule, so another one must come after it
            arguments.pop("trigger_rule", None)
            counts = "on_failure_fail_dagrun=True" if task.on_failure_fail_dagrun else ""
            tail += f".as_teardown({counts})"
            if (rule := self.plan.rule[task.task_id]) is not R.ALL_DONE_SETUP_SUCCESS:
                tail += f'\n{head}.trigger_rule = "{rule}"'
        return call(f"{head} = {name}", arguments, tail)

    def wiring(self) -> list[str]:
        """Join tasks with the same parents into a list, and steps that follow on into a line."""
        together: dict[frozenset[str], list[str]] = {}
        for name in self.plan.order:
            if parents := self.plan.parents[name]:
                together.setdefault(frozenset(parents), []).append(name)
        lines: list[list[list[str]]] = []
        ending_in: dict[frozenset[str], list[list[str]]] = {}
        for above, children in together.items():
            parents = sorted(above, key=self.plan.position.__getitem__)
            if len(parents) > 1 and len(children) > 1:  # Python has no list >> list
                lines += [[parents, [child]] for child in children]
                continue
            line = ending_in.pop(above, None)
            names = [name for step in [*(line or ()), children] for name in step]
            if line is None or sum(len(self.variable[name]) + 4 for name in names) > 84:
                lines.append(line := [parents])
            line.append(sorted(children, key=self.plan.position.__getitem__))
            ending_in[frozenset(children)] = line

        def step(names: list[str]) -> str:
            text = ", ".join(self.variable[name] for name in names)
            return f"[{text}]" if len(names) > 1 else text

        return ["    " + " >> ".join(map(step, line)) for line in lines]
