"""A name from a package that is not installed, or from a part of Airflow that builds no graph."""

from __future__ import annotations

import re
import sys
from functools import cache
from types import FunctionType
from typing import Any, Self

from ...dag.groups import where
from ...dag.wiring import Graph, Node
from ..reader.places import is_users
from .dags import DAG, TAKES
from .decorators import TaskFunction
from .operators import BaseOperator, OperatorType, operator
from .reading import FILE
from .unknown import NO_GUESS, REAL, Unknown, guess_of

# Calling into these makes no task.
NO_TASKS = {"airflow", "azure", "boto3", "botocore", "docker", "google", "kubernetes", "numpy"}
NO_TASKS |= {"pandas", "pendulum", "pytz", "requests", "sqlalchemy", "structlog", "yaml", "jinja2"}
NO_TASKS |= {"dateutil", "dotenv", "kubernetes_asyncio", "pytest", "tenacity", "backoff"}

OWN_FOLDERS = ("include", "plugins", "dags")  # in a repository of DAGs
# These parts of Airflow's providers may: a group, or a function among the operators or utils.
MAKES_TASKS = re.compile(r"Group$|^airflow\.providers\..*\.(operators|utils)\.\w+\.[a-z]\w*$")


@cache
def guessed(path: str) -> Any:
    """A class for an operator that is not in the table. Its name suggests its kind."""
    name = path.rpartition(".")[2]
    base, words = "BaseOperator", "an ordinary task"
    if "Sensor" in name:
        base, words = "BaseSensorOperator", "a sensor"
    elif "Branch" in name:
        base, words = "BaseBranchOperator", "a branch"

    class Guessed(operator(base)):  # type: ignore[misc]
        is_strict = is_known = False

        def __init__(self, **arguments: Any) -> None:
            if "task_id" not in arguments and "task_id" not in arguments["default_args"]:
                # The missing class works the id out, most often from a name.
                own = arguments.get("name")
                arguments["task_id"] = own if isinstance(own, str) else type(self).__name__
                self.is_decorated = True  # so that a second one gets a number
            super().__init__(**arguments)
            self._follow(arguments)  # any of them may be a template

        def _id_for(self, given: str, group: Any) -> str:
            text = f"`{path}` is not available here, so it is simulated as {words}. {advice(path)}"
            if not any(text in caveat for caveat in (self.dag or FILE).caveats.values()):
                FILE.doubt(text, self.dag)
            return str(super()._id_for(given, group))

    return type(name, (Guessed,), {})


def advice(path: str) -> str:
    package = path.partition(".")[0]
    if package == "airflow":
        return REAL
    if FILE.is_cell and package in OWN_FOLDERS:
        return f"A cell cannot see your `{package}` folder. Read your DAG file with load(PATH)."
    if package in OWN_FOLDERS:
        return f"Keep the file in the repository that has `{package}`, or set PYTHONPATH."
    if FILE.is_cell:
        return f"Install `{package}`. If it is your own code, read your file with load(PATH)."
    return f"Install `{package}`, or add its folder to PYTHONPATH."


def note_missing(module: str, error: Exception) -> bool:
    """Whether this error says that the module itself is missing. If so, the user is told."""
    if not isinstance(error, ModuleNotFoundError) or not f"{module}.".startswith(f"{error.name}."):
        return False
    FILE.missing[f"`{error.name}` is not installed. {advice(module)}"] = None
    return True


class Missing(Unknown, Node):
    """It can be called, subclassed and wired. Where that might make tasks, it says so."""

    OWN = ("OWN", "roots", "leaves", "set_upstream", "set_downstream")
    __all__: tuple[str, ...] = ()  # for `import *`
    __name__: str
    _path: str
    _label = ""
    _task: Any = None
    _dag: Any = None
    _dag_arguments: dict[str, Any] | None = None  # if a call that may make a DAG gave it

    def __new__(cls, path: str, guess: Any = NO_GUESS) -> Self:
        self = super().__new__(cls, f"`{path}`", advice(path), guess)
        self._path, self.__name__ = path, path.rpartition(".")[2]
        return self

    def _part(self, name: str) -> Any:
        if self._guess is not NO_GUESS or name == "keys":
            return super()._part(name)
        if re.fullmatch(r"[A-Z]\w*(Operator|Sensor)(Async)?", name):
            return guessed(f"{self._path}.{name}")
        return type(self)(f"{self._path}.{name}")

    def __getattr__(self, name: str) -> Any:
        """A private name of the missing package. Those that we have ourselves are found first."""
        if name.startswith("__") or not is_users(sys._getframe(1).f_code.co_filename):
            raise AttributeError(name)
        return self._part(name)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        is_inert = self._path.partition(".")[0] in NO_TASKS and not MAKES_TASKS.search(self._path)
        if "task_id" in kwargs and not is_inert and (kwargs.get("dag") or where()[0]):
            return self._as_task(kwargs)
        makes_dags = bool(re.search("dag", self.__name__, re.IGNORECASE)) or "dag_id" in kwargs
        values = [*args, *kwargs.values()]
        self._doubt_the_call(values, is_inert, makes_dags)
        result = Missing(self._path, guess_of(kwargs.get("fallback", NO_GUESS)))
        result._label = self._label
        if type(kwargs.get("group_id")) is str:
            result._label = kwargs["group_id"]
        if len(values) == 1 and isinstance(values[0], FunctionType):  # as a decorator
            result.__name__ = result._label = values[0].__name__
        if makes_dags and not is_inert:
            result._dag_arguments = self._of_a_dag(args, kwargs)
        return result

    def _as_task(self, arguments: dict[str, Any]) -> Any:
        path, _, method = self._path.rpartition(".")
        if method == "override":  # so it is a @task
            return TaskFunction(guessed(path), print, arguments)
        if method == "partial":
            return guessed(path).partial(**arguments)
        return guessed(self._path)(**arguments)

    def _doubt_the_call(self, values: list[Any], is_inert: bool, makes_dags: bool) -> None:
        dag = next((value for value in values if isinstance(value, Graph)), None)
        has_tasks = any(isinstance(value, Node) and not isinstance(value, str) for value in values)
        if dag or (not is_inert and (has_tasks or where()[0] or makes_dags)):
            self._doubt("tasks or dependencies may be added by", dag)
            FILE.may_make_dags |= makes_dags

    def _of_a_dag(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
        """The arguments of the plain DAG that stands for what this call gives."""
        dag_id = kwargs.get("dag_id", args[0] if args else None)
        taken = {name: kwargs[name] for name in kwargs.keys() & {*TAKES, "default_args"}}
        return taken | {"dag_id": dag_id if isinstance(dag_id, str) else self.__name__}

    def _as_dag(self) -> Any:
        """Once it is given tasks, a plain DAG stands for it."""
        if self._dag is None:
            self._dag = DAG(**(self._dag_arguments or {"dag_id": self.__name__}))
            self._doubt("a plain DAG is simulated instead of", self._dag)
            FILE.dags.append(self._dag)
        return self._dag

    def __enter__(self) -> Any:
        return self._as_dag().__enter__() if self._dag_arguments and not where()[0] else self

    def __exit__(self, *error: object) -> None:
        if self._dag:
            self._dag.__exit__(*error)

    @property
    def roots(self) -> list[Any]:
        """Once it is wired, one task stands for it, so that the rest stays connected."""
        if self._task is None:
            self._doubt("one task is simulated instead of")
            label = re.sub(r"\W", "_", self._label or self.__name__)
            self._task = type("Placeholder", (BaseOperator,), {"is_decorated": True})(task_id=label)
        return [self._task]

    def __mro_entries__(self, _: object) -> tuple[type]:
        return (Lenient(self.__name__, (MissingBase,), {"_missing": self}),)


def _any_attribute(owner: Any, name: str) -> Any:
    if isinstance(owner, BaseOperator) and not is_users(sys._getframe(1).f_code.co_filename):
        return BaseOperator.__getattr__(owner, name)  # it is we who ask an operator with a mixin
    if name.startswith("_") or name == "template_fields":
        raise AttributeError(name)
    return owner._missing._part(name)


class IsAnOperator(BaseException):
    """A missing base class got a task_id. An `except Exception` of the user's must not stop it."""


class Lenient(OperatorType):
    _missing: Missing
    __getattr__ = _any_attribute

    def __call__(cls, *args: Any, **kwargs: Any) -> Any:
        """The first object of a class shows whether it is an operator. If so, we start again."""
        if cls not in AS_OPERATORS:
            try:
                return super().__call__(*args, **kwargs)
            except IsAnOperator:
                members = {"__getattr__": BaseOperator.__getattr__, "_missing": cls._missing}
                AS_OPERATORS[cls] = type(cls.__name__, (cls, guessed(cls._missing._path)), members)
        return AS_OPERATORS[cls](*args, **kwargs)


AS_OPERATORS: dict[type, type] = {}


class MissingBase(metaclass=Lenient):
    """For a missing class that the user subclasses. It takes any arguments."""

    _missing: Missing
    __getattr__ = _any_attribute

    def __init_subclass__(cls, **options: Any) -> None: ...

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        if "task_id" not in kwargs:
            self._missing(*args, **kwargs)
        elif isinstance(self, BaseOperator):
            self.is_strict = self.is_known = False
            super().__init__(**kwargs)
        else:
            raise IsAnOperator
