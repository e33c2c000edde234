"""A DAG object as plain data. It only reports: `convert.py` says what the facts mean."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import datetime, timedelta, timezone
from inspect import signature
from itertools import islice
from types import FunctionType
from typing import Any

from .attributes import attribute, held, parameters, raw
from .code import describe_code
from .comments import comments, key_places, users_modules
from .places import CALLS, LOST_RULES, MADE_AT, WIRED_AT
from .report import (
    NO_FUNCTION,
    AssetReport,
    DagReport,
    Expansion,
    GroupReport,
    ListReport,
    Names,
    TaskReport,
)
from .schedules import asset_of, schedule_of
from .sources import SOURCES


def _can_be_called(function: Any, name: str) -> bool:
    """Not by `callable`: a notifier whose base class is not installed would fail that."""
    if type(function) is FunctionType and name.endswith("_callback"):
        try:
            signature(function, follow_wrapped=False).bind("the context")
        except TypeError:
            return False
    return type(function) not in (str, int, float, bool, dict)


def plain(name: str, value: Any) -> Any:
    if name in ("deadline", "sla_miss_callback"):
        return True
    if name.endswith(("_callback", "_execute")):
        functions = value if isinstance(value, (list, tuple)) else [value]
        is_usable = all(_can_be_called(each, name) for each in functions)
        return (is_usable or NO_FUNCTION) if value else None
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, datetime):
        utc = value.astimezone(timezone.utc) if value.tzinfo else value
        return utc.isoformat()[:19]
    if isinstance(value, (list, tuple, set, range)):
        return [plain("", item) for item in islice(value, 256)]
    value = getattr(value, "value", value)
    if type(value).__module__ == "airflow.task.priority_strategy":  # _UpstreamPriority...
        return type(value).__name__[1:].split("Priority")[0].lower()
    return value if isinstance(value, (str, int, float, type(None))) else type(value).__name__


def arguments(owner: Any, names: list[str]) -> dict[str, Any]:
    if hasattr(owner, "expand_input"):
        values = ((name, raw(owner, name)) for name in names)
    else:
        values = ((name, attribute(owner, name)) for name in held(owner, names))
    return {name: plain(name, value) for name, value in values if value is not None}


def list_of(value: Any) -> ListReport:
    """One list that is mapped over: its length, or the tasks that return it and how."""
    if isinstance(value, (list, tuple, Mapping)):
        return {"length": len(value)}
    if hasattr(value, "operator"):
        return {"task": value.operator.task_id}
    if hasattr(value, "arg"):  # .map()
        return list_of(value.arg)
    if hasattr(value, "args") and type(value).__name__ == "ConcatXComArg":
        return {"sum": [list_of(part) for part in value.args]}
    if hasattr(value, "args"):  # .zip(), which a fill value makes as long as its longest list
        parts = [list_of(part) for part in value.args]
        return {"min": parts} if type(value.fillvalue).__name__ == "ArgNotSet" else {"max": parts}
    return {}


def expansion(owner: Any, value: Any, are_arguments: bool) -> Expansion:
    """What a task or a group is mapped over, and which of the operator's arguments that sets."""
    by_name = isinstance(value, dict)
    rows = [value] if by_name else value if isinstance(value, (list, tuple)) else []
    names = [name for row in rows if isinstance(row, dict) and are_arguments for name in row]
    return {
        "lists": [list_of(items) for items in (value.values() if by_name else [value])],
        "sources": list(dict.fromkeys(task.task_id for task in owner.iter_mapped_dependencies())),
        "sets": list(dict.fromkeys(names)),
    }


def groups_of(task: Any) -> list[Any]:
    """The outermost comes first."""
    groups, group = [], task.task_group
    while group is not None and group.group_id:
        groups.append(group)
        group = group.parent_group
    return groups[::-1]


def describe_group(group: Any) -> GroupReport:
    mapped = getattr(group, "_expand_input", None)
    return {
        "is_loop": hasattr(group, "max_iterations"),
        "expansion": expansion(group, mapped.value, False) if mapped else None,
    }


def outlets_of(task: Any) -> list[AssetReport]:
    given = raw(task, "outlets")
    return list(
        filter(None, map(asset_of, given if type(given) in (list, tuple, set) else [given]))
    )


def describe_task(dag: Any, task: Any, names: list[str]) -> TaskReport:
    mapped = None
    if hasattr(task, "expand_input"):
        is_decorated = hasattr(task, "op_kwargs_expand_input")
        mapped = expansion(task, task._get_specified_expand_input().value, not is_decorated)
    classes = [base.__name__ for base in task.operator_class.__mro__]
    written = [name for name in getattr(task, "_BaseOperator__init_kwargs", ()) if name in names]
    return {
        "task_id": task.task_id,
        "classes": classes,
        "arguments": arguments(task, names),
        "written": written,
        "parents": sorted(task.upstream_task_ids),
        "groups": [group.group_id for group in groups_of(task)],
        "expansion": mapped,
        "outlets": outlets_of(task),
        "code": describe_code(task, is_branch="BranchMixIn" in classes),
        "lost_rule": LOST_RULES.get(id(task), (task, ""))[1],
        "place": MADE_AT.get((dag.dag_id, task.task_id), ""),
        "calls": CALLS.get((dag.dag_id, task.task_id), []),
    }


def is_taken(name: str, tasks: list[Any]) -> bool:
    """Whether some operator, or the function of a @task, takes this key of default_args."""
    kinds = {kind for task in tasks for kind in task.operator_class.__mro__}
    codes = (getattr(raw(task, "python_callable"), "__code__", None) for task in tasks)
    return any(name in parameters(kind) for kind in kinds) or any(
        name in code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
        for code in codes
        if code
    )


def default_args_of(dag: Any, names: Names) -> dict[str, Any]:
    """Those that the simulator needs, and those that no task takes."""
    tasks = dag.tasks
    return {
        str(name): plain(str(name), value)
        for name, value in dag.default_args.items()
        if name in names["task"] or not is_taken(name, tasks)
    }


def describe(dag: Any, names: Names) -> DagReport:
    """What the simulator needs of a DAG."""
    tasks = [describe_task(dag, task, names["task"]) for task in dag.tasks]
    groups = {group.group_id: group for task in dag.tasks for group in groups_of(task)}
    defaults = default_args_of(dag, names)
    files = {*SOURCES, *(file for task in tasks for file, _, _ in task["calls"])}
    keys = key_places(sorted(files), defaults.keys() - names["task"])
    files.update(file for file, _ in keys.values())
    return {
        "dag_id": dag.dag_id,
        "arguments": arguments(dag, names["dag"]),
        "schedule": schedule_of(dag, [*files, *users_modules()]),
        "default_args": defaults,
        "tasks": tasks,
        "groups": {name: describe_group(group) for name, group in groups.items()},
        "edges": [(*edge, at) for edge, at in WIRED_AT[dag.dag_id].items()],
        "comments": [comment for file in sorted(files) for comment in comments(file, dag.dag_id)],
        "keys": keys,
        "caveats": list(getattr(dag, "caveats", {}).values()),
    }
