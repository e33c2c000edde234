"""Keep unknown values out of Python's own functions, which would crash on them or lose them.

The user's code is compiled with each call, lookup and `is None` wrapped in a guard.
`int(Variable.get("n"))` then stays unknown, and `open(unknown)` opens nothing.
"""

import ast
import operator
import os
import sys
from collections.abc import Callable
from functools import partial
from types import CodeType
from typing import Any

from ...dag.wiring import Node
from .missing import NO_TASKS
from .reading import FILE
from .unknown import NO_GUESS, Unknown, inside

# These look at their caller, or only store what they are given.
UNGUARDED = {"super", "globals", "locals", "vars", "dir", "eval", "exec", "_getframe", "type"}
UNGUARDED |= {"append", "extend", "insert", "add", "update", "setdefault", "setattr", "getattr"}
UNGUARDED |= {"dict", "partial", "map", "filter", "reduce", "wraps", "SimpleNamespace", "field"}


def guard_call(function: Any) -> Any:
    is_operator = isinstance(function, type) and issubclass(function, Node)
    if is_operator or isinstance(function, Unknown | partial):
        return function
    package = (getattr(function, "__module__", None) or "builtins").partition(".")[0]
    is_plumbing = package in sys.stdlib_module_names or package in NO_TASKS
    if not is_plumbing or package == "inspect" or getattr(function, "__name__", "") in UNGUARDED:
        return function
    return partial(_call, function)


def _call(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    for value in (*args, *kwargs.values()):
        if isinstance(value, Unknown):
            return value._then(function, *args, **kwargs)
    try:
        return function(*args, **kwargs)
    except Exception as error:
        unknown = inside(f"{error} {args!r} {kwargs!r}")
        if unknown is None or unknown._guess is not NO_GUESS:
            raise
        return unknown


class GuardItem:
    def __init__(self, owner: Any) -> None:
        self.owner = owner

    def __getitem__(self, key: Any) -> Any:
        if self.owner is os.environ and not isinstance(key, Unknown) and key not in os.environ:
            FILE.missing[f"{key} is not in the environment here: set it."] = None
            return Unknown(f"the environment's `{key}`", "Set it in the environment.")
        if isinstance(key, Unknown) and not isinstance(self.owner, type):
            return key._then(operator.getitem, self.owner, key)
        return self.owner[key]


def guard_identity(value: Any) -> Any:
    if not isinstance(value, Unknown):
        return value
    value._doubt("this tests")
    return value if value._guess is NO_GUESS else value._guess


GUARDS = {"__call_it__": guard_call, "__look_up__": GuardItem, "__test_it__": guard_identity}


def compiled(source: str | bytes, path: str) -> CodeType:
    tree = ast.parse(source, path)
    nodes: list[Any] = [tree]
    for node in nodes:
        for field, value in ast.iter_fields(node):
            if field not in ("annotation", "returns"):
                parts = value if isinstance(value, list) else [value]
                nodes += [part for part in parts if isinstance(part, ast.AST) and part._fields]
        if isinstance(node, ast.Call):
            node.func = _wrapped("__call_it__", node.func)
        elif isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Load):
            node.value = _wrapped("__look_up__", node.value)
        elif isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.Is | ast.IsNot):
            node.left = _wrapped("__test_it__", node.left)
    return compile(tree, path, "exec", dont_inherit=True)


def _wrapped(guard: str, node: ast.expr) -> ast.Call:
    name = ast.copy_location(ast.Name(guard, ast.Load()), node)
    return ast.copy_location(ast.Call(name, [node], []), node)
