"""Write a DAG as a file that real Airflow runs."""

from collections.abc import Mapping
from datetime import datetime
from shlex import quote
from typing import Any

from ..engine.arguments import INERT
from ..engine.dag import DAG
from ..engine.errors import NotModelled
from ..engine.plan import Plan
from ..engine.tasks import (
    HOOKS,
    TASK_ARGUMENTS,
    Branch,
    Empty,
    LatestOnly,
    Sensor,
    ShortCircuit,
    Task,
)
from ..run import scenario_of
from .bodies import Bodies
from .source import Code, Source, call, literal

OPERATORS = {
    Task: ("operators.python", "PythonOperator"),
    Branch: ("operators.python", "BranchPythonOperator"),
    ShortCircuit: ("operators.python", "ShortCircuitOperator"),
    Empty: ("operators.empty", "EmptyOperator"),
    LatestOnly: ("operators.latest_only", "LatestOnlyOperator"),
    Sensor: ("sensors.python", "PythonSensor"),
}
TIMEDELTAS = ("retry_delay", "max_retry_delay", "execution_timeout", "dagrun_timeout")
NOT_ARGUMENTS = ("duration", "outcome", "is_setup", "is_teardown", "on_failure_fail_dagrun")


def to_airflow(
    dag: DAG,
    outcomes: Mapping[str, Any] | None = None,
    airflow: str | None = None,
    *,
    runs: int = 1,
    pools: Mapping[str, int] | None = None,
) -> str:
    """The text of a DAG file that real Airflow runs, with tasks that act out the outcomes.

    It takes what `simulate` takes. Tasks sleep only where a duration or a timeout was given.
    """
    return export(Plan(scenario_of(dag, outcomes, airflow, runs=runs, pools=pools)))


def export(plan: Plan) -> str:
    if plan.version.covers_only:
        raise NotModelled(f"No code is written for Airflow {plan.version.name}. Pick a newer one.")
    return Exporter(plan).text()


class Exporter:
    def __init__(self, plan: Plan) -> None:
        self.plan, self.dag, self.version = plan, plan.dag, plan.version
        self.source = Source()
        self.variable = {name: self.source.new_name(name) for name in plan.tasks}
        self.bodies = Bodies(plan, self.source)
        self.root = "airflow.providers.standard" if self.version.has_task_sdk else "airflow"

    def text(self) -> str:
        lines = [f"with {self.header()} as dag:", *self.tasks(), "", *self.wiring()]
        body = "\n".join(lines if self.plan.tasks else [lines[0], "    pass"]).rstrip()
        return self.source.text(self.notes(), body)

    def notes(self) -> list[str]:
        used = dict.fromkeys(task.pool for task in self.plan.tasks.values())
        notes = [f"Written for Airflow {self.version.name}."]
        for pool in used:
            if pool in self.plan.scenario.pools:
                size = self.plan.pools[pool]
                notes.append(f"First create its pool: airflow pools set {quote(pool)} {size} ''")
            elif pool != Task.pool:
                notes.append(f"The pool {quote(pool)} does not exist, so its tasks never start.")
        gaps = [f"{t.task_id} {t.not_modelled}" for t in self.dag.tasks if t.not_modelled]
        return notes + [f"Left out: {gap}." for gap in gaps] + self.bodies.notes

    def values(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        written = dict(arguments)
        for name, value in arguments.items():
            if name in TIMEDELTAS and isinstance(value, int | float):
                unit, size = ("minutes", 60) if value and value % 60 == 0 else ("seconds", 1)
                written[name] = Code(f"timedelta({unit}={value / size:.15g})")
            elif name in HOOKS:
                written[name] = self.bodies.hook(name)
            elif name == "trigger_rule":
                written[name] = str(self.version.rule(value))
        return written

    def header(self) -> str:
        dag, plan = self.dag, self.plan
        arguments = {"schedule": None} | dag.given()
        several = len(plan.dates) > 1 or any(isinstance(t, LatestOnly) for t in dag.tasks)
        if several and plan.dates:  # a closed range, so that Airflow makes just these runs
            arguments = {"start_date": plan.dates[0], "catchup": True} | arguments
            arguments |= {"schedule": dag.schedule or "@daily"}
            if len(plan.dates) > 1:
                arguments.setdefault("end_date", plan.dates[-1])
        if arguments["schedule"] is not None:
            arguments.setdefault("start_date", datetime(2026, 1, 1))
            arguments.setdefault("catchup", False)
        if arguments.pop("fail_fast", False):
            arguments[self.version.fail_fast_name] = True
        defaults = {k: v for k, v in dag.default_args.items() if k not in (*NOT_ARGUMENTS, *INERT)}
        # A misspelt key is kept: to find it is the lesson.
        known = self.values({k: v for k, v in defaults.items() if k in TASK_ARGUMENTS})
        arguments |= {"default_args": defaults | known} if defaults else {}
        name = self.source.use("airflow.sdk" if self.version.has_task_sdk else "airflow", "DAG")
        return call(name, [dag.dag_id], self.values(arguments), indent="")

    def tasks(self) -> list[str]:
        lines, inside = [], list[str]()
        groups: dict[str, list[str]] = {name: [] for name in self.plan.tasks}
        for group_id, members in self.dag.groups.items():
            for name in members:
                groups[name].append(group_id)
        for name in self.in_order():
            for depth, group_id in enumerate(groups[name]):
                if inside[depth : depth + 1] != [group_id]:
                    inside[depth:] = [group_id]
                    lines.append("    " * (depth + 1) + f"with {self.group(inside, name)}:")
            inside = list(groups[name])
            prefix = next((f"{g}." for g in inside[::-1] if name.startswith(f"{g}.")), "")
            lines.append(self.task(self.plan.tasks[name], prefix, "    " * (len(inside) + 1)))
        return lines

    def in_order(self) -> list[str]:
        """As written, except that a list is made before the task that maps over it."""
        names = list(self.plan.tasks)
        at = self.plan.position
        late = any(at[s] > at[n] for n in names for s in self.plan.tasks[n].expands_over)
        return self.plan.order if late else names

    def group(self, inside: list[str], member: str) -> str:
        module = "airflow.sdk" if self.version.has_task_sdk else "airflow.utils.task_group"
        own = inside[-1].removeprefix(f"{inside[-2]}." if inside[1:] else "")
        options = {} if member.startswith(f"{inside[-1]}.") else {"prefix_group_id": False}
        return call(self.source.use(module, "TaskGroup"), [own], options, indent="")

    def task(self, task: Task, prefix: str, indent: str) -> str:
        module, operator = next(OPERATORS[kind] for kind in type(task).__mro__ if kind in OPERATORS)
        arguments: dict[str, Any] = {"task_id": task.task_id.removeprefix(prefix)}
        if isinstance(task, Sensor) and task.deferrable:  # PythonSensor cannot defer
            module, operator = "sensors.filesystem", "FileSensor"
            arguments["filepath"] = self.bodies.file_to_wait_for(task)
        elif not isinstance(task, Empty | LatestOnly):
            arguments["python_callable"] = self.bodies.function_for(task)
        inherited = {k: v for k, v in self.dag.default_args.items() if k in task.CHECKS}
        own = {k: getattr(task, k) for k in [*task.given(), *inherited] if k not in NOT_ARGUMENTS}
        own = {
            k: v for k, v in own.items() if k not in inherited or v != task.checked(k, inherited[k])
        }
        if task.is_teardown:
            own.pop("trigger_rule", None)
        arguments |= self.values(own) | self.bodies.raising_hooks(task)
        name, tail = self.source.use(f"{self.root}.{module}", operator), ""
        if task.map_length is not None:
            lists = [f"{self.variable[source]}.output" for source in task.expands_over]
            items = lists[0] if lists else literal([[n] for n in range(self.plan.length(task, 0))])
            name, tail = f"{name}.partial", f".expand(op_args={items})"
        if task.is_setup:
            tail += ".as_setup()"
        elif task.is_teardown:
            tail += f".as_teardown({'on_failure_fail_dagrun=True' * task.on_failure_fail_dagrun})"
        return call(f"{indent}{self.variable[task.task_id]} = {name}", [], arguments, indent) + tail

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
            if (
                line is None
                or sum(len(self.variable[n]) + 4 for s in [*line, children] for n in s) > 84
            ):
                lines.append(line := [parents])
            line.append(sorted(children, key=self.plan.position.__getitem__))
            ending_in[frozenset(children)] = line

        def step(names: list[str]) -> str:
            text = ", ".join(self.variable[name] for name in names)
            return f"[{text}]" if len(names) > 1 else text

        return ["    " + " >> ".join(map(step, line)) for line in lines]
