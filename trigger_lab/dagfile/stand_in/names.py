"""What `import airflow...` gives. A name means the same in every module that has it."""

import json
import os
import re
import sys
from datetime import UTC, datetime, timedelta
from enum import EnumType, StrEnum
from functools import cache, partial, wraps
from importlib import import_module
from types import ModuleType, SimpleNamespace
from typing import Any

from ...dag.errors import suggest
from ...dag.groups import where
from ...dag.states import BAD, FINAL, GOOD, State
from ...dag.trigger_rule import OLD_RULE_NAMES, TriggerRule
from ...dag.wiring import chain
from ..reader.places import is_users
from ..reader.schedules import CRONS, DELTAS
from . import assets, dags, decorators, schedules
from .imports import NoAttribute, check_import
from .missing import Missing
from .operators import MIXINS, operator
from .reading import FILE
from .results import XComArg
from .scopes import ScopeOfMany
from .tables import OPERATORS
from .unknown import NO_GUESS, Unknown, guess_of, settled_id


class Variable:
    """Airflow finds a Variable in the environment too. Any other one is unknown."""

    @staticmethod
    def get(key: str, default: Any = NO_GUESS, deserialize_json: bool = False, **more: Any) -> Any:
        setting = f"AIRFLOW_VAR_{f'{key}'.upper()}"
        if setting in os.environ:
            return json.loads(os.environ[setting]) if deserialize_json else os.environ[setting]
        FILE.missing[f"The Variable {key} is not set. Set {setting} in the environment."] = None
        guess = guess_of(more.get("default_var", default))
        advice = f"Set {setting} in the environment (in a notebook, with `%env`)."
        return Unknown(f"the Variable `{key}`", advice, guess)

    setdefault = get

    @staticmethod
    def set(*args: Any, **kwargs: Any) -> None: ...

    update = delete = set


def days_ago(n: Any, **time: int) -> Any:
    if isinstance(n, Unknown):
        return n._then(days_ago, n, **time)
    midnight = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
    return midnight.replace(**time) - timedelta(days=n)  # type: ignore[arg-type]


class WordsType(EnumType):
    def __getattr__(cls, name: str) -> Any:
        close = "" if name.startswith("_") else suggest(name, list[str](cls.__members__))
        raise AttributeError(f"{cls.__name__} has no {name}. {close}")


class Words(StrEnum, metaclass=WordsType): ...


def words(name: str, values: list[str]) -> Any:
    return Words(name, {value.upper(): str(value) for value in values})  # type: ignore[call-arg]


@cache
def exception(name: str) -> type:
    return type(
        name, (Exception if name == "AirflowException" else exception("AirflowException"),), {}
    )


def same(decorated: Any) -> Any:
    return decorated


def provide_session(function: Any) -> Any:
    """It wraps the function, so that a `session` parameter needs no other value."""
    return wraps(function)(lambda *args, **kwargs: function(*args, **kwargs))


def import_string(path: str) -> Any:
    module, _, name = str(settled_id(path, "this class")).rpartition(".")
    try:
        return getattr(import_module(module), name)
    except ModuleNotFoundError:
        return getattr(Missing(module), name)


STATES, RULES = words("State", list(State)), words("TriggerRule", [*TriggerRule, *OLD_RULE_NAMES])
STATES.finished, STATES.failed_states, STATES.success_states = (
    frozenset(map(STATES, states)) for states in (FINAL, BAD, GOOD)
)
STATES.unfinished = frozenset(STATES) - STATES.finished
RULES.is_valid = frozenset(RULES).__contains__
NAMES: dict[str, Any] = {
    **{
        name: getattr(dags, name)
        for name in ("DAG", "TaskGroup", "Label", "Param", "chain_linear", "cross_downstream")
    },
    **{
        name: getattr(decorators, name)
        for name in ("dag", "task", "task_group", "setup", "teardown", "asset")
    },
    **{
        name: getattr(schedules, name)
        for name in (*CRONS, *DELTAS, "AssetOrTimeSchedule", "DatasetOrTimeSchedule")
    },
    **dict.fromkeys(("apply_defaults", "result"), same),
    "provide_session": provide_session,
    **dict.fromkeys(("State", "TaskInstanceState", "DagRunState"), STATES),
    "TriggerRule": RULES,
    "WeightRule": words("WeightRule", ["downstream", "upstream", "absolute"]),
    "EdgeModifier": dags.Label,
    "python_task": decorators.task,
    "setup_task": decorators.setup,
    "teardown_task": decorators.teardown,
    "context_wrapper": ScopeOfMany,
    "chain": chain,
    "XComArg": XComArg,
    "Variable": Variable,
    "days_ago": days_ago,
    "import_string": import_string,
    "DagContext": SimpleNamespace(get_current_dag=lambda: where()[0]),
    "get_parsing_context": lambda: SimpleNamespace(dag_id=None, task_id=None),
    "datetime": partial(datetime, tzinfo=UTC),
    "utcnow": lambda: datetime.now(UTC),
    "utc": UTC,
}
ASSETS = {
    f"{word}{end}": getattr(assets, f"Asset{end}")
    for word in ("Asset", "Dataset")
    for end in ("", "All", "Any", "Alias")
} | {"Dataset": assets.Dataset}
# A provider may have a class of such a name for something else, as OpenLineage has.
HAS_ASSETS = re.compile(r"airflow(?!\.providers)|.*\.compat\.(sdk|assets)")


def look_up(module: str, name: str) -> Any:
    """The stand-in for a name in one of Airflow's modules, or None."""
    version = f"{FILE.version.name}.0"
    if name == "dag" and module.endswith((".models", ".definitions")):
        return None  # the module of that name
    name = "EmptyOperator" if name == "DummyOperator" else name
    if name in ("AIRFLOW_HOME", "DAGS_FOLDER"):
        return os.environ.get(name) or os.environ["AIRFLOW__CORE__DAGS_FOLDER"]
    if name in NAMES:
        return NAMES[name]
    if name in ASSETS and HAS_ASSETS.match(module):
        return ASSETS[name]
    if name in OPERATORS or name in MIXINS:
        return operator(name)
    if name == "__version__" or (module, name) == ("airflow.version", "version"):
        return version
    if found := re.fullmatch(r"AIRFLOW_V_(\d+)_(\d+)_PLUS", name):
        return tuple(map(int, version.split("."))) >= tuple(map(int, found.groups()))
    return (
        exception(name)
        if re.fullmatch(r"[A-Z]\w*(Exception|Error|TaskTimeout|SensorTimeout)", name)
        else None
    )


def _is_asked_by_user() -> bool:
    """An installed library may probe for names, or need another version of Airflow."""
    frame = sys._getframe(2)
    while frame.f_back and frame.f_code.co_name in ("__getattr__", "__getattribute__"):
        frame = frame.f_back
    return is_users(frame.f_code.co_filename)


class Part(Missing):
    """A lower-case name in one of Airflow's modules: a function, or a module in turn."""

    def _part(self, name: str) -> Any:
        if self._path in FILE.version.modules and _is_asked_by_user():
            check_import(self._path, name, NoAttribute)
        found = look_up(self._path, name)
        return super()._part(name) if found is None else found

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if self._path.endswith("conf.get") and args[:2] == ("core", "dags_folder"):
            return look_up("airflow.settings", "DAGS_FOLDER")
        return super().__call__(*args, **kwargs)


class Module(ModuleType):
    """Any module of Airflow's."""

    __all__ = ()

    def __setattr__(self, name: str, value: Any) -> None:
        if not isinstance(value, Module):  # importing `airflow.sdk.task` must not hide `task`
            super().__setattr__(name, value)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") and name != "__version__":
            raise AttributeError(name)
        return Part(self.__name__)._part(name)
