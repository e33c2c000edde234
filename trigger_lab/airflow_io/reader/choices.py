"""Read what a branch's code can return. The code is never run."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import Any

from .attributes import raw
from .bodies import NOTHING, Body, literal

SEVERAL = object()  # a list of ids that we cannot tell


def results_of(body: Body, task: Any) -> dict[str, Any]:
    """The "known" results, whether those are "all", and whether another may hold "several" ids."""
    inner = (n for n in body.nodes if isinstance(n, (ast.FunctionDef, ast.AsyncFunctionDef)))
    not_its = {node for function in inner for node in ast.walk(function)}
    returns = [n for n in body.nodes if isinstance(n, ast.Return) and n not in not_its]
    values = [value for node in returns for value in values_of(body, node.value, set())]
    known = [value for value in values if value is not NOTHING and value is not SEVERAL]
    # The file's own arguments may rule a result out, or it may be only their default.
    given = [raw(task, "op_args"), raw(task, "op_kwargs")]
    parts = [p.values() if type(p) is dict else p for p in given if type(p) in (dict, list, tuple)]
    if any(type(value) in (str, int, bool) for part in parts for value in part):
        ids = {*task.dag.task_dict, *task.dag.task_group_dict}
        known = [value for value in known if type(value) is not str or value in ids]
    is_all = len(known) == len(values) and always_ends(body.lines or [])
    return {"known": known, "all": is_all, "several": SEVERAL in values}


def always_ends(block: list[ast.stmt]) -> bool:
    last = block[-1] if block else None
    if isinstance(last, ast.If):
        return always_ends(last.body) and always_ends(last.orelse)
    if isinstance(last, ast.Try):
        handlers = (always_ends(handler.body) for handler in last.handlers)
        return always_ends(last.body + last.orelse) and all(handlers)
    return isinstance(last, (ast.Return, ast.Raise))


def values_of(body: Body, node: ast.expr | None, seen: set[str]) -> Iterator[Any]:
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


def _variable(body: Body, name: str, seen: set[str]) -> Iterator[Any]:
    """Each value that the function gives it. A list may be added to later."""
    plain: set[ast.AST] = set()
    for line in body.nodes:
        if isinstance(line, (ast.Assign, ast.AnnAssign)) and line.value:
            target = line.targets[0] if isinstance(line, ast.Assign) else line.target
            if isinstance(target, ast.Name) and target.id == name:
                plain.add(target)
                for value in values_of(body, line.value, seen):
                    # A first None or "" only stands in until the choice is made.
                    yield SEVERAL if isinstance(value, list) else value or NOTHING
    uses = (n for n in body.nodes if isinstance(n, ast.Name) and n.id == name and n not in plain)
    if name in body.parameters or any(isinstance(use.ctx, ast.Store) for use in uses):
        yield NOTHING
