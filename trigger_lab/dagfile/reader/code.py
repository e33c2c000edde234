"""What the code of a task does: its function, its hooks and the methods of its class."""

from __future__ import annotations

from functools import cache
from types import FunctionType
from typing import Any

from .attributes import raw
from .bodies import steps_of, unmeant_failures
from .choices import results_of
from .faults import unfilled_parameters
from .functions import Function, function_of, methods_of, users_functions
from .report import UNKNOWN, CodeReport, Steps

ARGUMENTS = ("python_callable", "pre_execute", "post_execute")
METHODS = ("execute", "poke", "choose_branch", "pre_execute")


def describe_code(task: Any, is_branch: bool) -> CodeReport:
    functions = _functions_of(task)
    read = dict(functions)
    if any(users_functions([getattr(task.operator_class, "execute_callable", None)])):
        read.pop("python_callable", None)  # the user's class decides what becomes of it
    steps: dict[str, Steps] = {n: (UNKNOWN,) for n in ARGUMENTS if raw(task, n) is not None}
    for name, function in read.items():
        steps[name] = steps_of(function, _from_context(task, function))
    return CodeReport(
        steps=steps,
        results={name: results_of(each, task) for name, each in read.items() if is_branch},
        may_skip=_may_skip(task, list(functions.values())),
        asks_a_person=any("request_input" in each.code.co_names for each in functions.values()),
        undefined=[name for each in functions.values() for name in unmeant_failures(each)][:1],
        returns_tasks=[name for each in read.values() for name in each.returned_tasks()][:1],
        unfilled=unfilled_parameters(task),
    )


def _functions_of(task: Any) -> dict[str, Function]:
    """Those that the user wrote."""
    found, kind = {}, task.operator_class
    for name in ARGUMENTS:
        value = raw(task, name)
        for function in users_functions([value]):
            owner: Any = type(getattr(value, "__self__", None))
            found[name] = function_of(function, owner)
    for name in METHODS:
        for function in users_functions([getattr(kind, name, None)]):
            found[f"self.{name}"] = function_of(function, kind)
    return found


def _from_context(task: Any, function: Function) -> set[str]:
    """The parameters that hold what Airflow's context has under their names."""
    if function.function is not raw(task, "python_callable"):
        return set()
    named, positional = raw(task, "op_kwargs"), raw(task, "op_args")
    given = set(named) if type(named) is dict else set()
    if type(positional) in (list, tuple):
        given.update(function.code.co_varnames[: len(positional)])
    return function.parameters - given - function.stored


def _may_skip(task: Any, functions: list[Function]) -> bool:
    given_false = (name for name, value in getattr(task, "__dict__", {}).items() if value is False)
    off = frozenset(f"self.{name}" for name in given_false if name.startswith("skip"))
    return (
        _is_condition(raw(task, "pre_execute"))
        or _class_may_skip(task.operator_class, off)
        or any(function.may_skip(off) for function in functions)
    )


def _is_condition(hook: Any) -> bool:
    """Whether `run_if` or `skip_if` made this hook."""
    return type(hook) is FunctionType and hook.__module__.endswith(("condition", "decorators"))


@cache
def _class_may_skip(kind: type, off: frozenset[str]) -> bool:
    """Any method counts, since `execute` can call any other."""
    return any(Function(method).may_skip(off) for method in methods_of(kind))
