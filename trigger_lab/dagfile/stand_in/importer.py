"""Run a DAG file with the stand-in for Airflow, and with placeholders for missing packages."""

import builtins
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any

from ...dag.errors import LabError
from ..reader.mistakes import describe_error
from ..reader.places import Repository, is_users, note_lost_rules
from ..reader.report import Job, Report
from .dags import DAG
from .guards import GUARDS, compiled
from .imports import check_import, check_spelling
from .missing import NO_TASKS, Missing, note_missing
from .names import Module
from .operators import READ
from .reading import FILE
from .results import XComArg
from .tables import AIRFLOW_2, NEWEST, is_standard, version
from .unknown import Unknown


class Builtins(dict[str, Any]):
    """The built-in names of one of the user's modules: our guards, and our way to import."""

    def __init__(self) -> None:
        super().__init__(vars(builtins), **GUARDS, __import__=self.bring)
        self.starred: list[Any] = []

    def __missing__(self, name: str) -> Any:
        """After `from a_placeholder import *`, any name may be one of its own."""
        for module in reversed(self.starred):
            airflow = version(NEWEST) if is_standard(module.__name__) else FILE.version
            if isinstance(module, Missing) or airflow.has_name(module.__name__, name):
                return getattr(module, name)
        raise KeyError(name)

    def bring(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> Any:
        if not level:
            _check(name, fromlist or ())
        # Python's search would test an unknown folder, and so raise a doubt at every import.
        sys.path[:] = [str.__str__(p) if isinstance(p, Unknown) else p for p in sys.path]
        try:
            module: Any = __import__(name, globals, locals, fromlist, level)
        except ModuleNotFoundError as error:
            if level or not note_missing(name, error):
                raise
            check_spelling(name)
            module = Missing(name if fromlist else name.partition(".")[0])
        if _may_hide_a_package(module, name):
            vars(module).setdefault("__getattr__", partial(_in_folder, module.__name__))
        if "*" in (fromlist or ()) and isinstance(module, Missing | Module):
            self.starred.append(module)
        return module


def _check(module: str, names: Sequence[str]) -> None:
    package = module.partition(".")[0]
    if package == "trigger_lab":
        raise LabError("This must be a real DAG file: import from airflow, not trigger_lab.")
    if package == "airflow":
        check_spelling(module)
        for name in names or [""]:
            check_import(module, name.strip("*"))


def _may_hide_a_package(module: Any, name: str) -> bool:
    """A folder of the user's, such as docker/, can have the name of a package that is missing."""
    if type(module) is not ModuleType or not any(map(is_users, getattr(module, "__path__", ()))):
        return False
    return name.partition(".")[0] in NO_TASKS or not getattr(module, "__file__", True)


def _in_folder(folder: str, name: str) -> Any:
    if name.startswith("__"):
        raise AttributeError(name)
    with suppress(ModuleNotFoundError):
        return import_module(f"{folder}.{name}")
    return Missing(folder)._part(name)


def execute(module: ModuleType, source: str | bytes, path: str) -> None:
    vars(module)["__builtins__"] = Builtins()
    exec(compiled(source, path), vars(module))


class UsersLoader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        execute(module, self.get_data(self.path), self.path)


class StandIn:
    """Answers `import airflow...`, and loads the user's own modules. It mirrors `RealAirflow`."""

    def __init__(self) -> None:
        sys.meta_path.insert(sys.meta_path.index(PathFinder), self)  # type: ignore[arg-type, unused-ignore]
        note_lost_rules(XComArg)
        version(AIRFLOW_2), version(NEWEST)  # read once, for all files

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name.partition(".")[0] == "airflow":
            return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]
        spec = PathFinder.find_spec(name, path) or Repository.find_spec(name, path)
        if spec and isinstance(spec.loader, SourceFileLoader) and is_users(spec.loader.path):
            spec.loader = UsersLoader(name, spec.loader.path)
        return spec

    def create_module(self, spec: ModuleSpec) -> Module:
        return Module(spec.name)

    def exec_module(self, module: Module) -> None: ...

    def run(self, module: ModuleType, source: str | bytes, job: Job) -> list[DAG]:
        FILE.chosen, FILE.is_cell = job["airflow"], job["text"] is not None
        READ.update(job["names"]["task"])
        READ.difference_update(job["names"]["lenient"])
        execute(module, source, job["path"])
        held = [value for value in vars(module).values() if isinstance(value, DAG)]
        dags = list(dict.fromkeys([*FILE.dags, *held]))
        for dag in dags:
            given = dag.default_args.items()
            dag.default_args = {k: v for k, v in given if not isinstance(v, Unknown)}
        return dags

    def facts(self) -> Report:
        own_imports = (FILE.named.import_of(name) for name in FILE.newer_names if FILE.chosen)
        return {
            "dags": [],
            "error": None,
            "version": FILE.chosen or FILE.version.name,
            "may_make_dags": FILE.may_make_dags,
            "caveats": list(FILE.caveats.values()),
            "missing": list(FILE.missing),
            "upgrade": [describe_error(each) for each in FILE.upgrade_mistakes if not FILE.is_3],
            "crons": {cron: describe_error(error) for cron, error in FILE.crons.items()},
            "own_imports": list(dict.fromkeys(filter(None, own_imports))) if FILE.is_newer else [],
        }
