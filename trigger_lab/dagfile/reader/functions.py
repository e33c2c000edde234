"""A function of the user's: what its names stand for, and how it can raise. It is never run."""

from __future__ import annotations

import ast
import builtins
import re
from collections.abc import Iterable, Iterator
from functools import cache, partial
from inspect import getattr_static
from types import FunctionType, ModuleType
from typing import Any

from .outlines import bind_import, is_outline
from .places import is_users
from .sources import NOTHING, literal, nodes_in, statements

RAISES = {
    "AirflowSkipException": "skip",
    **dict.fromkeys(("AirflowFailException", "AirflowSensorTimeout"), "fail for good"),
    **dict.fromkeys(("TaskDeferred", "AirflowRescheduleException", "SystemExit"), "unknown"),
}
EXITS = ("sys.exit", "exit", "quit", "SystemExit")
LEAVES = re.compile(r"((sys|os)\.)?_?exit|quit|.+\.defer")  # these end a try with no `raise`
# All parts of these are evaluated at once.
EAGER: tuple[type, ...] = (
    ast.Expr,
    ast.Assign,
    ast.Return,
    ast.Raise,
    ast.Call,
    ast.keyword,
    ast.Attribute,
)
EAGER += (ast.Subscript, ast.BinOp, ast.UnaryOp, ast.Compare, ast.JoinedStr, ast.FormattedValue)
EAGER += (ast.List, ast.Tuple, ast.Dict)
OF_A_VIRTUALENV = ("virtualenv_string_args",)  # Airflow defines it there
OF_TASKS = {"function", "TaskFunction", "_TaskDecorator", "XComArg", "BaseOperator"}


class Function:
    """`owner` is the class of a method."""

    def __init__(self, function: FunctionType, owner: type | None = None) -> None:
        self.function, self.owner, self.code = function, owner, function.__code__
        self.lines = statements(self.code, self.code.co_filename)
        self.nodes = [node for line in self.lines or () for node in ast.walk(line)]
        count = self.code.co_argcount + self.code.co_kwonlyargcount
        self.parameters = set(self.code.co_varnames[:count])
        self.stores = [n for n in self.all(ast.Name) if isinstance(n.ctx, ast.Store)]
        self.stored = {name.id for name in self.stores}
        self.imported: dict[str, Any] = {}
        for line in self.all(ast.Import, ast.ImportFrom):
            bind_import(line, self.imported, function.__globals__.get("__package__") or "")

    def all(self, *kinds: type) -> list[Any]:
        return [node for node in self.nodes if isinstance(node, kinds)]

    def value(self, node: ast.expr) -> Any:
        """What a name or a dotted name stands for. A new object is known only by its class."""
        if isinstance(node, ast.Name):
            return self._named(node.id)
        if isinstance(node, ast.Call):
            made_by = self.value(node.func)
            return made_by if isinstance(made_by, type) else None
        if not isinstance(node, ast.Attribute):
            return None
        holder = self.value(node.value)
        if issubclass(type(holder), ModuleType):
            return getattr(holder, node.attr, None)
        return getattr_static(holder, node.attr, None)  # a property must not run

    def _named(self, name: str) -> Any:
        if name in self.stored:
            return self._class_held_in(name)
        if name in self.code.co_varnames + self.code.co_cellvars:
            return self.owner if name in ("self", "cls") else self.imported.get(name)
        if name not in self.code.co_freevars:
            return self.function.__globals__.get(name, getattr(builtins, name, None))
        cells = dict(zip(self.code.co_freevars, self.function.__closure__ or ()))
        try:
            return cells[name].cell_contents
        except ValueError:  # not assigned yet
            return None

    def _class_held_in(self, variable: str) -> type | None:
        """For a variable that is set once, as in `pager = Pager()`."""
        stores = [name for name in self.stores if name.id == variable]
        for line in self.all(ast.Assign):
            if line.targets == stores and isinstance(line.value, ast.Call):
                is_from_outside = ast.unparse(line.value.func).partition(".")[0] not in self.stored
                return self.value(line.value) if is_from_outside else None
        return None

    def is_undefined(self, node: ast.expr | None) -> bool:
        """Whether it is a name that the file forgot to import."""
        outside, code = self.function.__globals__, self.code
        if not isinstance(node, ast.Name) or node.id in outside or hasattr(builtins, node.id):
            return False
        is_local = node.id in code.co_varnames + code.co_cellvars + code.co_freevars
        is_starred = getattr(outside.get("__builtins__"), "starred", None)
        if is_local or is_starred or is_outline(outside) or node.id in OF_A_VIRTUALENV:
            return False
        declared = (line for line in nodes_in(code.co_filename) if isinstance(line, ast.Global))
        return not any(node.id in line.names for line in declared)

    def undefined_in(self, line: ast.stmt) -> list[str]:
        """The undefined names that this statement is sure to ask for."""
        names = (node for node in _always_evaluated(line) if isinstance(node, ast.Name))
        return [name.id for name in names if self.is_undefined(name)]

    def is_a_task(self, node: ast.expr | None) -> bool:
        """Whether this names a task, its function or its result."""
        value = self.value(node) if isinstance(node, ast.Name) else None
        return any(kind.__name__ in OF_TASKS for kind in type(value).__mro__)

    def helper(self, node: ast.expr) -> Function | None:
        """The function or the method of the user's that this names. For a class, its __init__."""
        value, owner = self.value(node), None
        if isinstance(value, type):
            value, owner = getattr_static(value, "__init__"), value
        elif isinstance(node, ast.Attribute):
            holder = self.value(node.value)
            owner = holder if isinstance(holder, type) else type(holder)
        return next((function_of(each, owner) for each in users_functions([value])), None)

    def raised(self, line: ast.Raise) -> str:
        """What Airflow makes of this exception: "fail", "skip", "fail for good" or "unknown"."""
        named = _class_in(line)
        if named is None:
            return "unknown"
        if exits_with_error(line.exc) or self.is_undefined(named):
            return "fail"
        kind = self.value(named)
        if isinstance(kind, type):
            return next((RAISES[c.__name__] for c in kind.__mro__ if c.__name__ in RAISES), "fail")
        return self._raised_by_name(ast.unparse(named).rpartition(".")[2])

    def _raised_by_name(self, name: str) -> str:
        """We cannot see this class's bases, and a NoDataException may well be a skip."""
        name = {alias.asname: alias.name for alias in self.all(ast.alias)}.get(name, name)
        is_local = name in [each.name for each in self.all(ast.ClassDef)]
        fails = re.fullmatch(r"(?!.*Skip)(\w*Error|Airflow\w*Exception)", name) and not is_local
        return RAISES.get(name, "fail" if fails else "unknown")

    def raises(self, nodes: list[ast.AST], seen: set[FunctionType]) -> Iterator[str]:
        """The ways in which these nodes, or functions of the user's that they name, can raise."""
        seen.add(self.function)
        for node in nodes:
            if isinstance(node, ast.Raise) and node.exc:
                yield self.raised(node)
            elif isinstance(node, ast.Call) and LEAVES.fullmatch(ast.unparse(node.func)):
                yield "fail" if exits_with_error(node) else "unknown"
            elif isinstance(node, (ast.Name, ast.Attribute)):
                helper = self.helper(node)
                if helper and helper.function not in seen:
                    yield from helper.raises(helper.nodes, seen)

    def may_skip(self, off: frozenset[str]) -> bool:
        """`off` has the tests that are false for this task, such as "self.skip"."""
        ifs = (each for each in self.all(ast.If) if ast.unparse(each.test) in off)
        dead = {node for each in ifs for line in each.body for node in ast.walk(line)}
        return "skip" in self.raises([node for node in self.nodes if node not in dead], set())

    def undefined_skips(self) -> list[str]:
        """Airflow's exception that it raises without an import, so that it fails instead."""
        classes = filter(None, map(_class_in, self.all(ast.Raise)))
        raised = [ast.unparse(each) for each in classes if self.is_undefined(each)]
        return [name for name in raised if RAISES.get(name) == "skip"]

    def returned_tasks(self) -> list[str]:
        values = (line.value for line in self.all(ast.Return))
        parts = (part for value in values for part in getattr(value, "elts", [value]))
        return [ast.unparse(part) for part in parts if self.is_a_task(part)]


function_of = cache(Function)


def _always_evaluated(node: ast.AST) -> Iterator[ast.AST]:
    """The parts of a statement that run whenever it does, unless an earlier part raises."""
    yield node
    if isinstance(node, (ast.If, ast.While, ast.IfExp, ast.Assert)):
        parts: list[Any] = [node.test]
    elif isinstance(node, ast.BoolOp):
        parts = node.values[:1]
    elif isinstance(node, ast.For):
        parts = [node.iter]
    elif isinstance(node, ast.With):
        parts = [node.items[0].context_expr]
    else:
        parts = list(ast.iter_child_nodes(node)) if isinstance(node, EAGER) else []
    for part in parts:
        yield from _always_evaluated(part)


def _class_in(line: ast.Raise) -> ast.expr | None:
    return line.exc.func if isinstance(line.exc, ast.Call) else line.exc


def exits_with_error(node: ast.AST | None) -> bool:
    """Every version fails a task for `sys.exit(1)`. They differ on `sys.exit(0)`."""
    if not (isinstance(node, ast.Call) and ast.unparse(node.func) in EXITS and node.args):
        return False
    status = node.args[0]
    return isinstance(status, ast.JoinedStr) or literal(status) not in (NOTHING, 0, None)


def users_functions(values: Iterable[Any]) -> Iterator[FunctionType]:
    for value in values:
        while type(value) is partial:
            value = value.func
        if type(value).__name__ in ("method", "staticmethod", "classmethod"):
            value = value.__func__
        while type(value) is FunctionType and is_airflows_wrapper(value):
            value = vars(value)["__wrapped__"]
        if type(value) is FunctionType and is_users(value.__code__.co_filename):
            yield value


def methods_of(kind: type) -> Iterator[FunctionType]:
    """Those that the user wrote, in this class or its bases."""
    return users_functions(value for base in kind.__mro__ for value in vars(base).values())


def is_airflows_wrapper(function: FunctionType) -> bool:
    """Airflow wraps each `execute` and `__init__`."""
    module = function.__globals__.get("__name__", "")
    return "__wrapped__" in vars(function) and module.startswith(("airflow.", "trigger_lab."))
