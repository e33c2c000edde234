"""The arguments that a DAG or a task was given, wherever Airflow keeps them."""

from __future__ import annotations

import inspect
from functools import cache
from typing import Any

ATTRIBUTES = {"pre_execute": "_pre_execute_hook", "post_execute": "_post_execute_hook"}


@cache
def parameters(kind: Any) -> dict[str, Any]:
    """What a class's own __init__ takes, with the defaults. The stand-in's classes list theirs."""
    named = inspect.signature(kind.__init__).parameters.values()
    found = {each.name: None if each.default is each.empty else each.default for each in named}
    return {**found, **dict.fromkeys(vars(kind).get("takes", ())), **vars(kind).get("defaults", {})}


def attribute(owner: Any, name: str) -> Any:
    return getattr(owner, ATTRIBUTES.get(name, name), None)


def held(owner: Any, names: list[str]) -> list[str]:
    """Those that it has. Most tasks have few, and to ask for one that is absent is slow."""
    own, of_class = vars(owner), _names_in(owner.__class__)
    return [name for name in names if name in own or name in of_class]


@cache
def _names_in(kind: Any) -> set[str]:
    return {*dir(kind), *ATTRIBUTES}


def raw(owner: Any, name: str) -> Any:
    """An argument of a DAG or a task. A mapped task gets its class's defaults only when it runs."""
    shared = getattr(owner, "partial_kwargs", {})
    value = shared[name] if name in shared else attribute(owner, name)
    if value is None and name not in shared and hasattr(owner, "expand_input"):
        for kind in owner.operator_class.__mro__:
            if name in parameters(kind) and name not in ("start_date", "end_date"):
                return owner.dag.default_args.get(name, parameters(kind)[name])
    return value
