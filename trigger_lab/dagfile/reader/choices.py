"""Read what a branch's code can return. The code is never run."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from inspect import getargs
from itertools import chain, repeat
from typing import Any

from .attributes import raw
from .functions import Function
from .report import Results
from .sources import NOTHING, literal

SEVERAL = object()  # a list of ids that we cannot tell


def results_of(body: Function, task: Any) -> Results:
    values = [value for line in _returns(body) for value in values_of(body, line.value, set())]
    known = [value for value in values if value is not NOTHING and value is not SEVERAL]
    if _tests_any(body, _given_constants(body, task)):  # that test may rule a result out
        ids = {*task.dag.task_dict, *task.dag.task_group_dict}
        known = [value for value in known if type(value) is not str or value in ids]
    are_all = len(known) == len(values) and always_ends(body.lines or [])
    return Results(known=known, are_all=are_all, several=SEVERAL in values)


def _returns(body: Function) -> list[ast.Return]:
    inner = body.all(ast.FunctionDef, ast.AsyncFunctionDef)
    of_inner = {node for function in inner for node in ast.walk(function)}
    return [line for line in body.all(ast.Return) if line not in of_inner]


def _given_constants(body: Function, task: Any) -> set[str]:
    """The parameters that get a constant from `op_args` or `op_kwargs`."""
    positional, named = raw(task, "op_args"), raw(task, "op_kwargs")
    names, starred, double_starred = getargs(body.code)
    by_position = chain(names[: body.code.co_argcount], repeat(starred))
    given = list(zip(by_position, positional)) if type(positional) in (list, tuple) else []
    for name, value in named.items() if type(named) is dict else ():
        given.append((name if name in names else double_starred, value))
    return {name for name, value in given if name and type(value) in (str, int, bool)}


def _tests_any(body: Function, names: set[str]) -> bool:
    """Whether its path may depend on these: they are in a test, or are kept for later."""
    used = [getattr(node, field, None) for node in body.nodes for field in ("test", "subject")]
    used += body.all(ast.Assign, ast.AnnAssign, ast.NamedExpr, ast.For, ast.With, ast.Try)
    nodes = (node for part in used if part and names for node in ast.walk(part))
    return any(isinstance(node, ast.Name) and node.id in names for node in nodes)


def always_ends(block: list[ast.stmt]) -> bool:
    last = block[-1] if block else None
    if isinstance(last, ast.If):
        return always_ends(last.body) and always_ends(last.orelse)
    if isinstance(last, ast.Try):
        handlers = (always_ends(handler.body) for handler in last.handlers)
        return always_ends(last.body + last.orelse) and all(handlers)
    return isinstance(last, (ast.Return, ast.Raise))


def values_of(body: Function, node: ast.expr | None, seen: set[str]) -> Iterator[Any]:
    """What an expression can stand for. `seen` has the variables that led here."""
    if isinstance(node, ast.IfExp):
        yield from values_of(body, node.body, seen)
        yield from values_of(body, node.orelse, seen)
    elif isinstance(node, ast.Name) and node.id in body.stored - seen:
        yield from _variable(body, node.id, seen | {node.id})
    elif (value := literal(node)) is not NOTHING:
        yield value
    elif node and type(body.value(node)) is str:  # a constant of the file
        yield body.value(node)
    else:
        makes_list = isinstance(node, ast.Call) and ast.unparse(node.func) in ("list", "sorted")
        is_list = isinstance(node, (ast.List, ast.Tuple, ast.Set)) and len(node.elts) > 1
        is_built = isinstance(node, (ast.ListComp, ast.SetComp))
        yield SEVERAL if makes_list or is_list or is_built else NOTHING


def _variable(body: Function, name: str, seen: set[str]) -> Iterator[Any]:
    """Each value that the function gives it. A list may be added to later."""
    stores = [store for store in body.stores if store.id == name]
    for line in body.all(ast.Assign, ast.AnnAssign):
        target = line.targets[0] if isinstance(line, ast.Assign) else line.target
        if line.value and target in stores:
            stores.remove(target)
            for value in values_of(body, line.value, seen):
                # A first None or "" only stands in until the choice is made.
                yield SEVERAL if isinstance(value, list) else value or NOTHING
    if stores or name in body.parameters:  # it is set in some other way too
        yield NOTHING
