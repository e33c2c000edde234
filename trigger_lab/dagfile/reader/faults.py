"""Mistakes that Airflow imports without a word, and that fail a task as soon as it runs."""

from __future__ import annotations

import inspect
from types import FunctionType
from typing import Any

from .attributes import raw
from .mistakes import Mistake
from .places import CALLS

DELTAS = {"ExternalTaskSensor": "execution_delta", "TimeDeltaSensor": "delta"}
CALLERS = ("PythonOperator", "PythonSensor")


def check_delta(task: Any) -> None:
    for base in task.operator_class.__mro__:
        name = DELTAS.get(base.__name__, "")
        if name and type(value := raw(task, name)) in (int, float, str):
            wanted = "a timedelta, such as timedelta(minutes=30)"
            text = f"The `{name}` of the task {task.task_id} must be {wanted}, not {value!r}."
            mistake = Mistake(f"{text} Airflow imports it, and then fails the task.", name)
            calls = CALLS.get((task.dag.dag_id, task.task_id), [])
            mistake.lines = [(file, line) for file, line, _ in calls]
            raise mistake


def unfilled_parameters(task: Any) -> list[str]:
    """Those of the task's function that have no default, and for which the file gives no value."""
    function = raw(task, "python_callable")
    is_plain = type(function) is FunctionType and "__wrapped__" not in vars(function)
    is_called = _is_one_of(task, *CALLERS) and not _is_one_of(task, "_AssetMainOperator")
    given = _given(task) if is_plain and is_called else None
    if given is None:
        return []
    count, names = given
    rest = list(inspect.signature(function).parameters.values())[count:]
    by_name = (p for p in rest if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY))
    return [p.name for p in by_name if p.default is p.empty and p.name not in names]


def _given(task: Any) -> tuple[int, set[str]] | None:
    """How many values the function gets by position, and which by name. None if we cannot tell."""
    positional, named = raw(task, "op_args"), raw(task, "op_kwargs")
    positional = () if positional is None else positional
    named = {} if named is None else named
    mapped = task._get_specified_expand_input().value if hasattr(task, "expand_input") else {}
    are_known = type(positional) in (list, tuple) and type(named) is type(mapped) is dict
    if not are_known or {"op_args", "op_kwargs"} & mapped.keys():
        return None
    names = {*named, *mapped}
    if mapped or _is_one_of(task, "DecoratedOperator"):
        names.update(task.dag.default_args, getattr(task.task_group, "default_args", ()))
    return len(positional), names


def _is_one_of(task: Any, *classes: str) -> bool:
    return any(base.__name__ in classes for base in task.operator_class.__mro__)
