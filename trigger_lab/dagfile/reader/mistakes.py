"""An error in a user's file, and the line on which its cause is written."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from traceback import walk_tb

from ...dag.errors import LabError
from .places import is_users, place, running_lines
from .report import ErrorReport, Line
from .sources import keys_in, nodes_in, source_of, text_of

LONGEST_QUOTE = 200


class Mistake(LabError):
    """Something that Airflow refuses. `argument` is the name of the argument at fault, if any."""

    def __init__(self, text: str, argument: str = "") -> None:
        super().__init__(text)
        self.argument = argument
        self.lines = running_lines()
        # Where the arguments were written, if that was before their use, as in @task(...).
        self.written_at: list[Line] = []


def describe_error(error: BaseException) -> ErrorReport:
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
        "undefined": _undefined_name(error),
        "argument": getattr(error, "argument", ""),
        "quote": _quote(*innermost) if innermost else "",
        "type": type(error).__name__,
        "is_explained": isinstance(error, LabError),
        "text": text,
    }


def _undefined_name(error: BaseException) -> str:
    return (getattr(error, "name", None) or "") if isinstance(error, NameError) else ""


def _lines_of(error: BaseException) -> list[Line]:
    """The innermost comes first."""
    if isinstance(error, Mistake):
        return _lines_of_mistake(error)
    first = error.__cause__ if isinstance(error, LabError) and error.__cause__ else error
    lines = [(frame.f_code.co_filename, line) for frame, line in walk_tb(first.__traceback__)]
    if isinstance(error, SyntaxError) and is_users(error.filename or "<"):
        return [(str(error.filename), error.lineno or 1)]
    return lines[::-1]


def _lines_of_mistake(mistake: Mistake) -> list[Line]:
    theirs = [line for line in mistake.written_at + mistake.lines if is_users(line[0])]
    for line in _lines_with(mistake.argument, theirs):
        return [line]
    return mistake.written_at[:1] or mistake.lines


def _lines_with(argument: str, lines: list[Line]) -> Iterator[Line]:
    """Where an argument can be written: in a call on these lines, or else in an earlier dict."""
    for file, number in lines:
        around = [(len(call), at) for call, at in _keywords_in(file)[argument] if number in call]
        if around:
            yield file, min(around)[1]
    for file, number in lines:
        earlier = [at for at in keys_in(file)[argument] if at <= number]
        if earlier:
            yield file, max(earlier)


@cache
def _keywords_in(file: str) -> dict[str | None, list[tuple[range, int]]]:
    """By the name of an argument: the lines of each call that has it, and its own line."""
    found = defaultdict(list)
    for call in (node for node in nodes_in(file) if isinstance(node, ast.Call)):
        lines = range(call.lineno, (call.end_lineno or call.lineno) + 1)
        for keyword in call.keywords:
            found[keyword.arg].append((lines, keyword.lineno))
    return found


def _quote(file: str, number: int) -> str:
    lines = text_of(source_of(file)).split("\n")
    return "".join(lines[number - 1 : number]).strip()[:LONGEST_QUOTE]


@cache
def _conditional_imports(file: str) -> set[int]:
    blocks = (node for node in nodes_in(file) if isinstance(node, (ast.Try, ast.If)))
    inside = (node for block in blocks for node in ast.walk(block))
    return {node.lineno for node in inside if isinstance(node, (ast.Import, ast.ImportFrom))}


def is_in_conditional_import(mistake: Mistake) -> bool:
    """An import inside `try` or `if` is how one file serves several Airflow versions."""
    file, number = next((line for line in mistake.lines if is_users(line[0])), ("", 0))
    return number in _conditional_imports(file)
