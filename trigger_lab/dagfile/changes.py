"""The user's own file: where a task's arguments are written, and the file with other values."""

import ast
import re
import tokenize
from collections.abc import Iterator, Mapping
from datetime import timedelta
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from ..dag.dag import DAG
from ..engine.scenario import Kind, Setting
from ..engine.versions import get_version
from ..why.words import names
from .export import NOT_ARGUMENTS, TIMEDELTAS
from .load import CELL
from .source import literal

Function = ast.FunctionDef | ast.AsyncFunctionDef
SIMULATED = ("duration", "outcome", "may_skip")  # no file has these


class Place(NamedTuple):
    """Where a task or a DAG is made. `node` takes its arguments: a call, or a bare decorator."""

    file: str
    lines: range
    node: ast.expr | None = None


def is_cell(dag: DAG, file: str) -> bool:
    return bool(dag.origin.cell) and Path(file).name == CELL


def text_of(dag: DAG, file: str) -> str:
    """It is empty if the file can no longer be read."""
    if is_cell(dag, file):
        return dag.origin.cell
    try:
        with tokenize.open(file) as opened:
            return opened.read()
    except (OSError, SyntaxError, UnicodeError):
        return ""


def place_of(dag: DAG, task_id: str) -> Place | None:
    task = dag.task_dict[task_id]
    if not task.origin.calls:
        return None
    file, line, _ = task.origin.calls[0]
    return _task_place(file, text_of(dag, file), line, task_id)


def _dag_place(dag: DAG) -> Place | None:
    for file in dict.fromkeys(call.file for task in dag.tasks for call in task.origin.calls):
        ids: dict[ast.expr, ast.expr | None] = {}
        for node in ast.walk(_tree(text_of(dag, file))):
            if isinstance(node, ast.Call) and ast.unparse(node.func).split(".")[-1] == "DAG":
                ids[node] = _keywords(node).get("dag_id") or next(iter(node.args), None)
            elif isinstance(node, Function):
                ids |= _decorators(node, "dag")
        if found := _with_id(ids, dag.dag_id):
            return Place(file, range(found.lineno, found.lineno + 1), found)
    return None


@lru_cache(maxsize=16)
def _tree(text: str) -> ast.AST:
    try:
        return ast.parse(re.sub("^%%", "##", text))
    except (SyntaxError, ValueError):
        return ast.parse("")


@lru_cache(maxsize=4096)
def _task_place(file: str, text: str, line: int, task_id: str) -> Place:
    """An operator's call on this line, or the decorator of a function that the line uses."""
    nodes = [node for node in ast.walk(_tree(text)) if isinstance(node, ast.Call)]
    calls = [call for call in nodes if _spans(call, line)]
    ids: dict[ast.expr, ast.expr | None] = {}
    functions = {function.name: function for function in _functions(_tree(text), line)}
    for call in calls:
        if "task_id" in _keywords(call):
            ids[call] = _keywords(call)["task_id"]
        elif _first_name(call) in functions:
            ids |= _decorators(functions[_first_name(call)], "task")
    if not (node := _with_id(ids, task_id)):
        return Place(file, range(line, line + 1))
    heads = (each.lineno for each in functions.values() if node in each.decorator_list)
    return Place(file, range(node.lineno, next(heads, node.end_lineno or line) + 1), node)


def _spans(node: ast.expr | ast.stmt, line: int) -> bool:
    return node.lineno <= line <= (node.end_lineno or node.lineno)


def _functions(scope: ast.AST, line: int) -> Iterator[Function]:
    """Those that this line can see. A later one hides an earlier one."""
    for node in ast.iter_child_nodes(scope):
        if isinstance(node, Function) and node.lineno <= line:
            yield node
        if not isinstance(node, Function) or _spans(node, line):
            yield from _functions(node, line)


def _first_name(node: ast.expr) -> str:
    return re.split(r"\W", ast.unparse(node))[0]


def _keywords(node: ast.AST | None) -> dict[str | None, ast.expr]:
    return {each.arg: each.value for each in node.keywords} if isinstance(node, ast.Call) else {}


def _decorators(function: Function, kind: str) -> dict[ast.expr, ast.expr | None]:
    """Its `@task` or `@dag`, with the id that this gives it."""
    own = ast.Constant(function.name)
    found = (each for each in function.decorator_list if _first_name(each) == kind)
    return {each: _keywords(each).get(f"{kind}_id", own) for each in found}


def _with_id(ids: Mapping[ast.expr, ast.expr | None], wanted: str) -> ast.expr | None:
    """The only node that has this id, or else the only one whose id is computed."""
    written = {node: str(id.value) for node, id in ids.items() if isinstance(id, ast.Constant)}
    # A group puts its own id in front, and a second call of a function adds a number.
    found = [
        n for n, id in written.items() if re.fullmatch(rf"(.+\.)?{re.escape(id)}(__\d+)?", wanted)
    ]
    found = found or [node for node in ids if node not in written]
    return found[0] if len(found) == 1 else None


class Changes:
    """What to do in a loaded DAG's files, so that it has these settings of its tasks and itself.

    files: the new text of each file that changes.
    by_hand: a sentence for each setting that has no single place in the code.
    """

    def __init__(self, dag: DAG, settings: Mapping[Setting, Any]) -> None:
        self.dag, self.by_hand = dag, list[str]()
        self.places = {name: place_of(dag, name) for name in dag.task_dict}
        self.edits: dict[str, dict[ast.expr, dict[str, str]]] = {}
        for (kind, owner, argument), value in settings.items():
            if kind in (Kind.TASK, Kind.DAG) and argument not in SIMULATED:
                self._add(owner, argument, value)
        self.files = {file: _edited(text_of(dag, file), e) for file, e in self.edits.items()}

    def _add(self, task_id: str, argument: str, value: Any) -> None:
        if argument == "fail_fast" and self.dag.airflow:
            argument = get_version(self.dag.airflow).fail_fast_name
        if argument in TIMEDELTAS and isinstance(value, int | float):
            value = timedelta(seconds=value)
        place = self.places[task_id] if task_id else _dag_place(self.dag)
        others = [name for name, at in self.places.items() if at == place and name != task_id]
        is_plain = isinstance(value, str | int | float | timedelta | None)
        if (
            place
            and place.node
            and is_plain
            and not others
            and self._decides(place, task_id, argument)
        ):
            self.edits.setdefault(place.file, {}).setdefault(place.node, {})[argument] = literal(
                value
            )
            return
        owner = f"`{task_id}`" if task_id else "the DAG"
        sentence = f"Give {owner} the argument `{argument}={literal(value)}`."
        if place:
            sentence += f" It is made in {Path(place.file).name}, line {place.lines[0]}."
        if place and place.node and others:
            sentence += f" That line also makes {names(others)}."
        self.by_hand.append(sentence)

    def _decides(self, place: Place, task_id: str, argument: str) -> bool:
        """Whether a value that is written in this place is sure to take effect."""
        is_teardown = task_id and self.dag.task_dict[task_id].is_teardown
        if argument in NOT_ARGUMENTS or (is_teardown and argument == "trigger_rule"):
            return False
        for node in ast.walk(_tree(text_of(self.dag, place.file))):
            match node:
                case ast.Attribute(attr=name, ctx=ast.Store()) if name == argument:
                    return False
                case ast.Call(func=ast.Attribute(attr="override")) if node is not place.node:
                    if {argument, None} & _keywords(node).keys():
                        return False
        return None not in _keywords(place.node)  # `**arguments` may hold it too


def _edited(text: str, edits: Mapping[ast.expr, Mapping[str, str]]) -> str:
    """The text in which each call or decorator has these arguments."""
    code = text.encode()  # a node's columns count bytes
    lines = code.splitlines(keepends=True)

    def offset(line: int | None, column: int | None) -> int:
        return sum(map(len, lines[: (line or 1) - 1])) + (column or 0)

    pieces = []
    for node, arguments in edits.items():
        given = _keywords(node)
        for name in arguments.keys() & given.keys():
            old = given[name]
            start, end = (
                offset(old.lineno, old.col_offset),
                offset(old.end_lineno, old.end_col_offset),
            )
            pieces.append((start, end, arguments[name]))
        if new := [f"{name}={value}" for name, value in arguments.items() if name not in given]:
            back, words = _addition(text, node, new)
            at = offset(node.end_lineno, node.end_col_offset) - back
            pieces.append((at, at, words))
    if any("timedelta(" in words for *_, words in pieces) and (line := _import_line(text)):
        pieces.append((offset(line, 0), offset(line, 0), "from datetime import timedelta\n"))
    for start, end, words in sorted(pieces, reverse=True):
        code = code[:start] + words.encode() + code[end:]
    return code.decode()


def _addition(text: str, node: ast.expr, new: list[str]) -> tuple[int, str]:
    """The text that adds arguments, and how far before the node's end it goes."""
    if not isinstance(node, ast.Call):
        return 0, f"({', '.join(new)})"
    last = [None, *node.args, *node.keywords][-1]
    if last is None:
        return 1, ", ".join(new)
    source = ast.get_source_segment(text, node) or ""
    tail = source.rpartition(ast.get_source_segment(text, last) or ",")[2]
    if not re.match(r"[\s)]*,", tail):
        return 1, "".join(f", {each}" for each in new)
    if "\n" not in tail:
        return 1, f" {', '.join(new)}"
    return len(tail.rpartition("\n")[2]), "".join(f"{' ' * last.col_offset}{e},\n" for e in new)


def _import_line(text: str) -> int:
    """The line before which to import `timedelta`, or 0 if the file imports it."""
    body = ast.iter_child_nodes(_tree(text))
    imports = [node for node in body if isinstance(node, ast.Import | ast.ImportFrom)]
    if any((each.asname or each.name) == "timedelta" for node in imports for each in node.names):
        return 0
    return next((n.lineno for n in imports if getattr(n, "module", "") != "__future__"), 2)
