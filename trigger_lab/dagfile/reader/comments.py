"""What only the text of a DAG's files tells: comments to us, and where a key is written."""

from __future__ import annotations

import ast
import re
import sys
from collections.abc import Iterator
from functools import cache
from io import StringIO
from tokenize import COMMENT, NEWLINE, TokenInfo, generate_tokens
from types import ModuleType

from .places import CALLS, is_users
from .sources import keys_in, source_of, text_of, tree_of

TO_US = re.compile(r"#\s*trigger[-_]lab\s*:(.*)", re.IGNORECASE)


def comments(file: str, dag_id: str) -> Iterator[tuple[str, int, str, bool]]:
    """The fields of an `origin.Comment`, for each comment that starts with `trigger-lab:`."""
    for line, text, blocks in _comments_in(_text(file)):
        owners = (_dags_made_in(file, block) for block in blocks)
        yield file, line, text, dag_id not in next(filter(None, owners), {dag_id})


def key_places(files: list[str], keys: set[str]) -> dict[str, tuple[str, int]]:
    """The one line that has each key in a dict: in these files, or else in a module they import."""
    found = {}
    for key in keys:
        places = _places_of(key, files) or _places_of(key, users_modules())
        if len(places) == 1:
            found[key] = places[0]
    return found


def _places_of(key: str, files: list[str]) -> list[tuple[str, int]]:
    return [(file, line) for file in files if key in _text(file) for line in keys_in(file)[key]]


@cache
def users_modules() -> list[str]:
    modules = (each for each in list(sys.modules.values()) if type(each) is ModuleType)
    files = (vars(module).get("__file__") for module in modules)
    return [file for file in files if type(file) is str and file.endswith(".py") and is_users(file)]


@cache  # each file is read in a process of its own
def _text(file: str) -> str:
    return text_of(source_of(file))


@cache
def _comments_in(text: str) -> list[tuple[int, str, list[range]]]:
    found, last_line = [], 0
    for token in generate_tokens(StringIO(text).readline) if TO_US.search(text) else ():
        match = TO_US.search(token.string) if token.type == COMMENT else None
        if match:
            found.append((token.start[0], match[1].strip(), _blocks(text, token, last_line)))
        if token.type == NEWLINE:
            last_line = token.start[0]
    return found


def _blocks(text: str, comment: TokenInfo, last_line: int) -> list[range]:
    """The lines of each statement around a comment, the innermost first.

    last_line: where the statement before it ends. An indented comment still belongs to that block.
    """
    (line, column), found = comment.start, []
    is_alone = comment.line.lstrip().startswith("#")
    for node in (node for node in ast.walk(tree_of(text)) if isinstance(node, ast.stmt)):
        first = min(each.lineno for each in [node, *getattr(node, "decorator_list", ())])
        lines = range(first, (node.end_lineno or first) + 1)
        if line in lines or (is_alone and last_line == lines[-1] and column > node.col_offset):
            found.append(lines)
    return sorted(found, key=len)


def _dags_made_in(file: str, lines: range) -> set[str]:
    return {
        dag_id
        for (dag_id, _), calls in CALLS.items()
        if any(path == file and line in lines for path, line, _ in calls)
    }
