"""Describe real Airflow DAGs as plain data: python reader.py REQUEST ANSWER

This runs in the user's Airflow interpreter, so it imports only the standard library and Airflow.
"""

from __future__ import annotations

import inspect
import json
import os
import sys
import traceback
from collections.abc import Sized
from datetime import timedelta
from importlib import import_module
from math import inf
from pathlib import Path
from types import ModuleType
from typing import Any

REGISTRY = ("airflow.models.dag", "airflow.sdk.definitions._internal.contextmanager")
# Our kind of task for each of Airflow's base classes. The first match counts.
KINDS = {
    "LatestOnlyOperator": "LatestOnly",
    "ShortCircuitOperator": "ShortCircuit",
    **dict.fromkeys(("BranchMixIn", "BranchSQLOperator"), "Branch"),
    "BaseSensorOperator": "Sensor",
    "EmptyOperator": "Empty",
}
ODD_GROUPS = {"MappedTaskGroup": "is in a mapped task group", "LoopTaskGroup": "is in a loop"}
# Arguments that we drop, each with the one without which it has no effect.
DROPPED = {
    "retry_exponential_backoff": "retries",
    "retry_policy": "task_id",
    "exponential_backoff": "poke_interval",
    "wait_for_past_depends_before_skipping": "depends_on_past",
}


def plain(name: str, value: Any) -> Any:
    if name.endswith(("_callback", "_execute")):
        return bool(value) or None
    if isinstance(value, timedelta):
        return value.total_seconds()
    value = getattr(value, "value", value)
    if type(value).__module__ == "airflow.task.priority_strategy":  # _UpstreamPriority...
        return type(value).__name__[1:].split("Priority")[0].lower()
    return value if isinstance(value, (str, int, float, type(None))) else type(value).__name__


def argument(owner: Any, name: str) -> Any:
    attribute = f"_{name}_hook" if name.endswith("_execute") else name
    mapped = getattr(owner, "partial_kwargs", {})
    return plain(name, mapped.get(name, getattr(owner, attribute, None)))


def describe_task(task: Any, names: list[str]) -> dict[str, Any]:
    bases = [base.__name__ for base in task.operator_class.__mro__]
    kind = next((kind for base, kind in KINDS.items() if base in bases), "Task")
    arguments = {name: argument(task, name) for name in names}
    if kind == "Sensor" and bases[0].endswith("Async"):
        arguments["deferrable"] = True
    gaps = [
        f"uses {n}" for n, needs in DROPPED.items() if argument(task, n) and argument(task, needs)
    ]
    if kind == "Task" and "SkipMixin" in bases:
        gaps.append(f"can skip other tasks in its own way ({bases[0]})")
    if kind != "Sensor" and argument(task, "deferrable"):
        gaps.append("gives up its slot while it defers")
    groups, group = [], task.task_group
    while group is not None and group.group_id:
        groups.append(group.group_id)
        gaps += [gap for name, gap in ODD_GROUPS.items() if group.__class__.__name__ == name]
        group = group.parent_group
    lengths, sources = None, []
    if hasattr(task, "expand_input"):
        value = task._get_specified_expand_input().value
        lists = value if isinstance(value, dict) else {"": value}
        lengths = [len(items) if isinstance(items, Sized) else None for items in lists.values()]
        sources = list(dict.fromkeys(source.task_id for source in task.iter_mapped_dependencies()))
        gaps += [f"maps over its {name}" for name in lists if name in names]
    return {
        "task_id": task.task_id,
        "kind": kind,
        "arguments": arguments,
        "gaps": gaps,
        "parents": list(task.upstream_task_ids),
        "groups": groups[::-1],
        "lengths": lengths,
        "sources": sources,
        "start_date": task.start_date.timestamp() if task.start_date else -inf,
        "end_date": task.end_date.timestamp() if task.end_date else inf,
    }


def describe(dag: Any, dag_names: list[str], task_names: list[str]) -> dict[str, Any]:
    """What the simulator needs of a DAG. The names are the arguments to read."""
    from airflow import __version__

    bases = {base for task in dag.tasks for base in task.operator_class.__mro__}
    taken = {name for base in bases for name in inspect.signature(base.__init__).parameters}
    arguments = {name: argument(dag, name) for name in dag_names}
    arguments["fail_fast"] = arguments["fail_fast"] or getattr(dag, "fail_stop", False)
    defaults = {str(name): plain(str(name), value) for name, value in dag.default_args.items()}
    return {
        "dag_id": dag.dag_id,
        "version": __version__,
        "arguments": arguments,
        "default_args": {k: v for k, v in defaults.items() if k in task_names or k not in taken},
        "tasks": [describe_task(task, task_names) for task in dag.tasks],
    }


def dags_in(path: Path, name: str) -> list[Any]:
    """Import a file as Airflow does. The registry also has the DAGs that no variable holds."""
    from airflow import DAG, __version__

    context = import_module(REGISTRY[__version__ >= "3"]).DagContext
    context.autoregistered_dags.clear()
    context.current_autoregister_module_name = name
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(path)
    sys.path.append(str(path.parent))
    exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
    found = [dag for dag, _ in context.autoregistered_dags] + list(vars(module).values())
    dags = {dag.dag_id: dag for dag in found if isinstance(dag, DAG)}
    for dag in dags.values():
        dag.validate()
    return [dags[dag_id] for dag_id in sorted(dags)]


def failure(error: BaseException, path: Path) -> dict[str, str]:
    """The error, and the last line of the user's own code on the way to it."""
    places = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    text = " ".join(str(error).strip().splitlines()[:2])[:300]
    if isinstance(error, SyntaxError):
        places, text = [*places, (error.filename or "", error.lineno)], error.msg
    near = [(Path(file), n) for file, n in places[2:] if n and path.parent in Path(file).parents]
    own = [(file, n) for file, n in near if file == path or "site-packages" not in file.parts]
    where = f"{own[-1][0].name}, line {own[-1][1]}" if own else path.name
    return {"where": where, "error": f"{type(error).__name__}: {text}"}


def main(request: str, answer: str) -> None:
    del sys.path[0]  # our own modules must not hide the user's
    paths, names = json.loads(Path(request).read_bytes())
    import airflow  # noqa: F401

    sys.dont_write_bytecode = True  # no __pycache__ in the user's folder
    reports: list[Any] = []
    for index, path in enumerate(map(Path, paths)):
        try:
            reports.append([describe(dag, *names) for dag in dags_in(path, f"dag_file_{index}")])
        except BaseException as error:  # sys.exit() too
            reports.append(failure(error, path))
    Path(answer).write_text(json.dumps(reports), encoding="ascii")
    os._exit(0)  # a thread that the file started must not keep us waiting


if __name__ == "__main__":
    main(*sys.argv[1:])
