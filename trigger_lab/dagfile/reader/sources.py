"""The text of the user's files, and the parts of its syntax tree."""

from __future__ import annotations

import ast
import json
import linecache
from collections import defaultdict
from contextlib import suppress
from functools import cache
from io import StringIO
from types import CodeType
from typing import Any

SOURCES: dict[str, str | bytes] = {}  # of the DAG files; a notebook's cell is on no disk
NOTHING = object()


def source_of(file: str) -> str | bytes:
    return SOURCES.get(file) or "".join(linecache.getlines(file))


def text_of(source: str | bytes) -> str:
    text = source if isinstance(source, str) else source.decode("utf-8-sig", "replace")
    return StringIO(text, None).read()


tree_of = cache(ast.parse)


def module_of(file: str) -> Any:
    with suppress(SyntaxError):  # code that exec() ran can have the name of any file
        return tree_of(source_of(file))
    return tree_of("")


@cache
def nodes_in(file: str) -> list[ast.AST]:
    return list(ast.walk(module_of(file)))


@cache
def keys_in(file: str) -> dict[object, list[int]]:
    """By key: the lines on which a dict has it, written as {"pool": ...} or as dict(pool=...)."""
    found: dict[object, list[int]] = defaultdict(list)
    for node in nodes_in(file):
        if isinstance(node, ast.Dict):
            for key in node.keys:
                if isinstance(key, ast.Constant):
                    found[key.value].append(key.lineno)
        elif isinstance(node, ast.Call) and getattr(node.func, "id", "") == "dict":
            for keyword in node.keywords:
                found[keyword.arg].append(keyword.lineno)
    return found


@cache
def functions_in(file: str) -> dict[tuple[int, str], Any]:
    """By their first line and their name. Only a block can hold one, so no expression is read."""
    found, blocks = {}, [module_of(file)]
    for node in blocks:
        for field in ("body", "orelse", "handlers", "finalbody", "cases"):
            blocks += getattr(node, field, ())
        if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
            found[min(each.lineno for each in [node, *node.decorator_list]), node.name] = node
    return found


@cache
def lambdas_in(file: str) -> dict[int, list[ast.Lambda]]:
    """By their line."""
    found = defaultdict(list)
    for node in nodes_in(file):
        if isinstance(node, ast.Lambda):
            found[node.lineno].append(node)
    return found


@cache
def statements(code: CodeType, file: str) -> list[ast.stmt] | None:
    """The body that this code was compiled from, if it can be told."""
    if code.co_name != "<lambda>":
        function = functions_in(file).get((code.co_firstlineno, code.co_name))
        return list(function.body) if function else None
    nodes = lambdas_in(file)[code.co_firstlineno]
    if len(nodes) > 1:
        starts = {(line, column) for line, _, column, _ in getattr(code, "co_positions", list)()}
        nodes = [node for node in nodes if (node.body.lineno, node.body.col_offset) in starts]
    return [ast.Return(nodes[0].body)] if len(nodes) == 1 else None


def literal(node: ast.expr | None) -> Any:
    """The value of a literal or of list(range(n)), as JSON would give it. NOTHING otherwise."""
    try:
        if isinstance(node, ast.Call) and (n := filled("list(range({}))", node)) is not NOTHING:
            return list(range(min(n, 10_000)))
        return json.loads(json.dumps(node and ast.literal_eval(node), default=sorted))
    except (ValueError, TypeError):
        return NOTHING


def filled(pattern: str, node: ast.expr) -> Any:
    """The literal that stands in the pattern's {} in this expression, or NOTHING."""
    before, after = pattern.split("{}")
    text = ast.unparse(node)
    if not (text.startswith(before) and text.endswith(after)):
        return NOTHING
    try:
        value = ast.literal_eval(text[len(before) : len(text) - len(after)])
    except (ValueError, SyntaxError):
        return NOTHING
    return value if type(value) in (int, float, str) else NOTHING
