"""An error in a user's file, and the line on which its cause is written."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from traceback import walk_tb
from typing import Any

from ...dag.errors import LabError
from .bodies import source_of, text_of, tree_of
from .places import Line, is_users, place, running_lines

LONGEST_QUOTE = 200


class Mistake(LabError):
    """Something that Airflow refuses. `argument` is the name of the argument at fault, if any."""

    def __init__(self, text: str, argument: str = "") -> None:
        super().__init__(text)
        self.argument = argument
        self.lines = running_lines()
        # Where the arguments were written, if that was before their use, as in @task(...).
        self.written_at: list[Line] = []


def describe_error(error: BaseException) -> dict[str, Any]:
    """The error, with the line of the user's own code to change and the text of that line."""
    text = " ".join(str(error).strip().splitlines()[:2])
    if len(text) > 400 and not isinstance(error, LabError):
        text = f"{text[:200]} ... {text[-150:]}"
    if isinstance(error, SyntaxError):
        text = error.msg
    lines = _lines_of(error)
    innermost = next((line for line in lines if is_users(line[0])), None)
    return {
        "where": place(lines),
        "line": innermost,
        "argument": getattr(error, "argument", ""),
        "quote": _quote(*innermost) if innermost else "",
        "type": type(error).__name__,
        "is_explained": isinstance(error, LabError),
        "error": text,
    }


def _lines_of(error: BaseException) -> list[Line]:
    """The innermost comes first."""
    if isinstance(error, Mistake):
        lines = [line for line in error.written_at + error.lines if is_users(line[0])]
        argument = next(_lines_with(error.argument, lines), None)
        return [argument] if argument else error.written_at[:1] or error.lines
    first = error.__cause__ if isinstance(error, LabError) and error.__cause__ else error
    lines = [(frame.f_code.co_filename, line) for frame, line in walk_tb(first.__traceback__)]
    if isinstance(error, SyntaxError) and is_users(error.filename or "<"):
        return [(str(error.filename), error.lineno or 1)]
    return lines[::-1]


def _lines_with(argument: str, lines: list[Line]) -> Iterator[Line]:
    """Where an argument can be written: in a call on these lines, or else in an earlier dict."""
    for file, number in lines:
        keywords = _arguments_in(file).get(argument, [])
        around = [(len(span), at) for span, at in keywords if number in span]
        if around:
            yield file, min(around)[1]
    for file, number in lines:
        keys = [at for span, at in _arguments_in(file).get(argument, []) if not span]
        if earlier := [at for at in keys if at <= number]:
            yield file, max(earlier)


@cache
def _arguments_in(file: str) -> dict[str, list[tuple[range, int]]]:
    """By name: the lines of each call that has this argument, and its own. A dict has no lines."""
    found: dict[str, list[tuple[range, int]]] = {}
    for node in _nodes_in(file):
        if isinstance(node, ast.Call):
            is_dict = isinstance(node.func, ast.Name) and node.func.id == "dict"
            span = range(0) if is_dict else range(node.lineno, (node.end_lineno or 0) + 1)
            for keyword in node.keywords:
                found.setdefault(keyword.arg or "**", []).append((span, keyword.lineno))
        elif isinstance(node, ast.Dict):
            for key in node.keys:
                if isinstance(key, ast.Constant) and isinstance(key.value, str):
                    found.setdefault(key.value, []).append((range(0), key.lineno))
    return found


def _nodes_in(file: str) -> list[ast.AST]:
    with suppress(SyntaxError):  # the name of code that exec() ran can be any file's
        return list(ast.walk(tree_of(source_of(file))))
    return []


def _quote(file: str, number: int) -> str:
    lines = text_of(source_of(file)).split("\n")
    return "".join(lines[number - 1 : number]).strip()[:LONGEST_QUOTE]


@cache
def _conditional_imports(file: str) -> set[int]:
    blocks = (node for node in _nodes_in(file) if isinstance(node, (ast.Try, ast.If)))
    inside = (node for block in blocks for node in ast.walk(block))
    return {node.lineno for node in inside if isinstance(node, (ast.Import, ast.ImportFrom))}


def is_in_conditional_import(mistake: Mistake) -> bool:
    """An import inside `try` or `if` is how one file serves several Airflow versions."""
    file, number = next((line for line in mistake.lines if is_users(line[0])), ("", 0))
    return number in _conditional_imports(file)
