"""Keep unknown values out of Python's own functions, which would crash on them or lose them.

The user's code is compiled with each call, lookup, f-string and `is None` wrapped in a guard.
`int(Variable.get("n"))` then stays unknown, and `open(unknown)` opens nothing.
"""

import ast
import operator
import os
import re
import sys
from collections.abc import Callable
from functools import partial
from glob import glob
from importlib import import_module
from types import CodeType
from typing import Any

from ...dag.wiring import Node
from ..reader.workplace import look_for
from .missing import NO_TASKS, Missing, note_missing
from .reading import FILE
from .unknown import NO_GUESS, Unknown, guess_of, inside

# These look at their caller, or only store what they are given.
UNGUARDED = {"super", "globals", "locals", "vars", "dir", "eval", "exec", "_getframe", "type"}
UNGUARDED |= {"append", "extend", "insert", "add", "update", "setdefault", "setattr", "getattr"}
UNGUARDED |= {"dict", "partial", "map", "filter", "reduce", "wraps", "SimpleNamespace", "field"}
# For a path that does not exist, these find nothing, and raise no error.
FILE_SYSTEM = {"glob", "os", "pathlib", "genericpath", "posixpath", "ntpath"}
LEAVES = {ast.Name, ast.Constant}
CONTAINER = re.compile(r"/opt/airflow/|/usr/local/airflow/|/home/airflow/gcs/")


def guard_call(function: Any) -> Any:
    only_stores = isinstance(function, type) and issubclass(function, Node | BaseException)
    if only_stores or isinstance(function, Unknown | partial):
        return function
    of_environment = getattr(function, "__self__", None) is os.environ
    if function is os.getenv or (of_environment and function.__name__ == "get"):
        return _from_environment
    package = _package(function)
    is_plumbing = package in sys.stdlib_module_names or package in NO_TASKS
    if not is_plumbing or package == "inspect" or getattr(function, "__name__", "") in UNGUARDED:
        return function
    return partial(_call, function)


def _unset(key: str, guess: Any = NO_GUESS) -> Unknown:
    FILE.missing[f"{key} is not set. Set it in the environment."] = None
    return Unknown(f"the environment variable `{key}`", "Set it in the environment.", guess)


def _from_environment(key: str, default: Any = None) -> Any:
    """`os.getenv`: what is not set here may well be set where Airflow runs."""
    name = str.__str__(key)
    return os.environ[name] if name in os.environ else _unset(name, guess_of(default))


def _package(function: Any) -> str:
    return (getattr(function, "__module__", None) or "builtins").partition(".")[0]


def _in_repository(value: Any) -> Any:
    """A path inside Airflow's container, if the repository has what it names."""
    if type(value) is not str:
        return value
    look_for(value)  # Python tells no audit hook of os.path.exists
    found = CONTAINER.match(value)
    if not found or os.path.exists(found[0]):
        return value
    own = os.path.join(os.environ["AIRFLOW_HOME"], value[found.end() :])
    return own if glob(own, recursive=True) else value


def _call(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    takes_paths = _package(function) in FILE_SYSTEM
    if takes_paths or function is open:
        args = tuple(map(_in_repository, args))
    for value in (*args, *kwargs.values()):
        if isinstance(value, Unknown):
            return value._then(function, *args, **kwargs)
        if takes_paths and isinstance(value, str) and inside(value) is not None:
            return inside(value)
    count = len(FILE.printed)
    if getattr(function, "__qualname__", "") == "str.join" and len(args) == 1:
        args = (list(args[0]),)  # it would take their text without telling them
        FILE.printed += [part for part in args[0] if isinstance(part, Unknown)]
    return guard_text(count, _result(function, args, kwargs))


def _result(function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """It is unknown if the made-up text of an unknown value decided it."""
    try:
        result = function(*args, **kwargs)
    except Exception as error:
        if function is import_module and args and note_missing(args[0], error):
            return Missing(args[0])
        unknown = inside(f"{error} {args!r} {kwargs!r}")
        if unknown is None or unknown._guess is not NO_GUESS:
            raise
        return unknown
    owner = getattr(function, "__self__", None)
    if type(owner) is str and type(result) is not str and inside(owner) is not None:
        return inside(owner)  # made-up text says nothing of how the real one splits or starts
    return result


class GuardItem:
    def __init__(self, owner: Any) -> None:
        self.owner = owner

    def __getitem__(self, key: Any) -> Any:
        if self.owner is os.environ and not isinstance(key, Unknown) and key not in os.environ:
            return _unset(key)
        if isinstance(key, Unknown) and not isinstance(self.owner, type):
            # As in tasks[table], inside a loop over unknown tables.
            for stored, value in self.owner.items() if isinstance(self.owner, dict) else ():
                if isinstance(stored, Unknown) and str.__eq__(stored, key):
                    return value
            return key._then(operator.getitem, self.owner, key)
        return self.owner[key]


def guard_identity(value: Any) -> Any:
    if not isinstance(value, Unknown):
        return value
    value._doubt("this condition depends on")
    return value if value._guess is NO_GUESS else value._guess


def guard_text(count: int, text: Any) -> Any:
    """Text that was made from defaults is unknown too. Made-up text is found later, by `inside`."""
    used = FILE.printed[count:] if type(text) is str else []
    if used and all(value._guess is not NO_GUESS for value in used):
        return used[0]._giving(text)
    return text


def guard_division(left: Any, right: Any) -> Any:
    """A Path would take an unknown value for a plain name."""
    unknown = inside(right) if isinstance(right, str) else None
    if unknown is None:
        return left / right
    return unknown._then(operator.truediv, left, unknown)


def guard_member(value: Any, container: Any) -> Any:
    """A set or a dict would only say no."""
    if container is os.environ and type(value) is str and value not in container:
        return _unset(value, False)
    if isinstance(value, Unknown) and isinstance(container, set | frozenset | dict | str):
        return value._then(operator.contains, container, value)
    return value in container


def guard_choice(test: Any, yes: Any, no: Any) -> Any:
    """A choice between constants changes the graph only if its result does."""
    if isinstance(test, Unknown):
        return test._then(guard_choice, test, yes, no)
    return yes if test else no


def guard_check(count: int, test: Any) -> bool:
    """A check that can only stop the file is taken to pass, if it is about an unknown value."""
    stops = bool(test)
    return not FILE.take_back(count) and stops


def guard_unpacking(value: Any, shape: tuple[Any, ...]) -> Any:
    """For `a, (b, c) = value`, the shape is ((), ((), ()))."""
    if shape and isinstance(value, Unknown):
        value = value._unpacked(len(shape))
    if any(shape) and isinstance(value, list | tuple) and len(value) == len(shape):
        return tuple(map(guard_unpacking, value, shape))
    return value


def guard_loop(items: Any, shape: tuple[Any, ...]) -> Any:
    return (guard_unpacking(item, shape) for item in items)


GUARDS = {
    "__unpack__": guard_unpacking,
    "__unpack_each__": guard_loop,
    "__call_it__": guard_call,
    "__look_up__": GuardItem,
    "__test_it__": guard_identity,
    "__text__": guard_text,
    "__divide__": guard_division,
    "__is_in__": guard_member,
    "__choose__": guard_choice,
    "__or_else__": lambda value, other: guard_choice(value, value, other),
    "__check__": guard_check,
    "__printed__": lambda: len(FILE.printed),
    "__doubted__": lambda: len(FILE.doubted),
}


def compiled(source: str | bytes, path: str) -> CodeType:
    tree = ast.parse(source, path)
    # Each node, with its parent's list or attributes and its key there.
    found: list[tuple[Any, Any, Any]] = [(tree, [tree], 0)]
    for node, _, _ in found:
        for field, value in ast.iter_fields(node):
            if isinstance(value, list):
                found += [(part, value, n) for n, part in enumerate(value) if _has_parts(part)]
            elif _has_parts(value) and field not in ("annotation", "returns"):
                found.append((value, vars(node), field))
    for node, holder, key in reversed(found):  # the innermost first
        if key != "format_spec":
            holder[key] = _guarded(node)
    return compile(tree, path, "exec", dont_inherit=True)


def _has_parts(node: Any) -> bool:
    return isinstance(node, ast.AST) and bool(node._fields) and type(node) not in LEAVES


def _shape(target: ast.expr) -> ast.expr:
    parts = target.elts if isinstance(target, ast.Tuple | ast.List) else []
    is_fixed = not any(isinstance(part, ast.Starred) for part in parts)
    shapes = [_shape(part) for part in parts] if is_fixed else []
    return ast.copy_location(ast.Tuple(shapes, ast.Load()), target)


def _guarded(node: Any) -> Any:
    def guard(name: str, *parts: ast.expr) -> ast.Call:
        place = node.iter if isinstance(node, ast.comprehension) else node
        function = ast.copy_location(ast.Name(name, ast.Load()), place)
        return ast.copy_location(ast.Call(function, list(parts), []), place)

    match node:
        case ast.Call():
            node.func = guard("__call_it__", node.func)
        case ast.Subscript(ctx=ast.Load()):
            node.value = guard("__look_up__", node.value)
        case ast.Compare(ops=[ast.Is() | ast.IsNot(), *_]):
            node.left = guard("__test_it__", node.left)
        case ast.Compare(ops=[ast.In()]):
            return guard("__is_in__", node.left, *node.comparators)
        case ast.Compare(ops=[ast.NotIn()]):
            is_in = guard("__is_in__", node.left, *node.comparators)
            return ast.copy_location(ast.UnaryOp(ast.Not(), is_in), node)
        case ast.JoinedStr() | ast.BinOp(op=ast.Mod()):
            return guard("__text__", guard("__printed__"), node)
        case ast.BinOp(op=ast.Div()):
            return guard("__divide__", node.left, node.right)
        case ast.IfExp(body=ast.Constant(), orelse=ast.Constant()):
            return guard("__choose__", node.test, node.body, node.orelse)
        case ast.BoolOp(op=ast.Or(), values=[_, ast.Constant()]):
            return guard("__or_else__", *node.values)
        case ast.If(body=[ast.Raise()] | [ast.Expr(), ast.Raise()], orelse=[]):
            node.test = guard("__check__", guard("__doubted__"), node.test)
        case ast.Assign(targets=[ast.Tuple() | ast.List() as target]):
            node.value = guard("__unpack__", node.value, _shape(target))
        case ast.For(target=ast.Tuple()) | ast.comprehension(target=ast.Tuple(), is_async=0):
            node.iter = guard("__unpack_each__", node.iter, _shape(node.target))
        case ast.Assert():
            fails = ast.copy_location(ast.UnaryOp(ast.Not(), node.test), node)
            stops = guard("__check__", guard("__doubted__"), fails)
            node.test = ast.copy_location(ast.UnaryOp(ast.Not(), stops), node)
    return node
