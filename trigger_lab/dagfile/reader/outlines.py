"""What a task imports only when it runs. Such a module is not run: we take just its outline."""

from __future__ import annotations

import ast
import sys
from contextlib import suppress
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import resolve_name
from pathlib import Path
from types import ModuleType
from typing import Any

from .places import Repository, is_users

OUTLINES: dict[str, ModuleType] = {}
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


def bind_import(line: ast.Import | ast.ImportFrom, names: dict[str, Any], package: str) -> None:
    """Put into `names` what this import gives, as far as it can be known."""
    for alias in line.names:
        with suppress(ImportError, AttributeError, SyntaxError, OSError):
            if isinstance(line, ast.Import):
                top = alias.name.partition(".")[0]
                module = _module(alias.name)
                names[alias.asname or top] = module if alias.asname else _module(top)
            else:
                source = resolve_name("." * line.level + (line.module or ""), package)
                names[alias.asname or alias.name] = _member(source, alias.name)


def is_outline(names: dict[str, Any]) -> bool:
    """Whether these are the global names of an outline, which lacks the module's variables."""
    return names.get("__name__") in OUTLINES


def _member(module: str, name: str) -> Any:
    try:
        return getattr(_module(module), name)
    except AttributeError:
        return _module(f"{module}.{name}")


def _module(name: str) -> ModuleType:
    if name in sys.modules or name in OUTLINES:
        return sys.modules.get(name) or OUTLINES[name]
    if name.startswith("airflow.") and name.endswith(".exceptions"):
        return import_module(name)
    parent, _, child = name.rpartition(".")
    path = _module(parent).__path__ if parent else None
    module = _outline(name, _users_module(child, path))
    if parent in OUTLINES:
        setattr(OUTLINES[parent], child, module)
    return module


def _users_module(name: str, path: Any) -> ModuleSpec:
    spec = PathFinder.find_spec(name, path) or Repository.find_spec(name, path)
    places = (spec.submodule_search_locations or [spec.origin or ""]) if spec else []
    if spec is None or not all(map(is_users, places)):
        raise ImportError(name)
    return spec


def _outline(name: str, spec: ModuleSpec) -> ModuleType:
    """A module with only the imports, functions and classes of the real one."""
    module = OUTLINES[name] = ModuleType(name)
    module.__package__ = name.rpartition(".")[0]
    if spec.submodule_search_locations is not None:
        module.__path__, module.__package__ = list(spec.submodule_search_locations), name
    vars(module)["__decorated__"] = _decorated
    lines = ast.parse(Path(spec.origin).read_bytes()).body if spec.origin else []
    for line in lines:
        if isinstance(line, (ast.Try, ast.If)):
            lines += [n for n in ast.walk(line) if isinstance(n, (ast.Import, ast.ImportFrom))]
    for line in sorted(lines, key=lambda line: line.lineno):
        if isinstance(line, (ast.Import, ast.ImportFrom)):
            bind_import(line, vars(module), module.__package__)
        elif isinstance(line, (*FUNCTIONS, ast.ClassDef)):
            with suppress(Exception):  # a base class that we do not have
                code = compile(ast.Module([_bare(line)], []), str(spec.origin), "exec")
                exec(code, vars(module))
    return module


def _bare(node: Any) -> Any:
    """A definition without the parts that would run: decorators, defaults and attributes."""
    if isinstance(node, ast.ClassDef):
        methods = [_bare(line) for line in node.body if isinstance(line, FUNCTIONS)]
        node.body, node.decorator_list, node.keywords = methods or [ast.Pass()], [], []
        node.bases = [base for base in node.bases if isinstance(base, (ast.Name, ast.Attribute))]
        return ast.fix_missing_locations(node)
    # A function is found again by its first line, which is that of its first decorator.
    stand_ins = (ast.Name("__decorated__", ast.Load()) for _ in node.decorator_list)
    node.decorator_list = list(map(ast.copy_location, stand_ins, node.decorator_list))
    node.args.defaults, node.args.kw_defaults = [], [None] * len(node.args.kwonlyargs)
    node.returns = None
    for parameter in ast.walk(node.args):
        if isinstance(parameter, ast.arg):
            parameter.annotation = None
    return node


def _decorated(function: Any) -> Any:
    function.may_be_wrapped = True
    return function
