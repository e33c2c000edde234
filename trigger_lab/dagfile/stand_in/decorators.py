"""TaskFlow: @dag, @task and its variants, @task_group, @setup, @teardown and @asset."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator
from copy import copy
from functools import partial, wraps
from typing import Any, NoReturn, Self

from ...dag.errors import LabError, suggest
from ...dag.trigger_rule import R
from ..reader.mistakes import Mistake
from ..reader.places import users_line
from .assets import Asset, AssetAll
from .calls import Parameters
from .dags import DAG, TaskGroup
from .operators import Mappable, Partial, default_args, operator
from .reading import FILE
from .results import ExpandInput, XComArg, producers
from .signatures import signature, wrong_type
from .tables import OPERATORS, Version

Function = Callable[..., Any]


def dag(dag_id: Any = None, **arguments: Any) -> Any:
    if callable(dag_id) and not isinstance(dag_id, str):
        return dag(**arguments)(dag_id)

    def decorate(function: Function) -> Function:
        written_at = users_line()

        @wraps(function)
        def make(*args: Any, **kwargs: Any) -> DAG:
            call = inspect.signature(function).bind(*args, **kwargs)
            call.apply_defaults()
            with FILE.using(written_at):
                made = DAG(function.__name__ if dag_id is None else dag_id, **arguments)
            with made:
                function(**{name: made.param(name) for name in call.arguments})
            return made

        return make

    return decorate


class Decorated(Mappable):
    """A function that makes a task or a group each time it is called."""

    def __init__(self, function: Function, arguments: dict[str, Any]) -> None:
        if not callable(function):
            raise LabError(f"Give the decorator its arguments by name, not as {function!r}.")
        self.__name__, self.__doc__ = getattr(function, "__name__", ""), function.__doc__
        self.function, self.arguments, self.shared = function, arguments, dict[str, Any]()
        self.written_at = users_line()

    @property
    def __wrapped__(self) -> Function:
        return self.function

    def __rshift__(self, other: object) -> NoReturn:
        raise LabError(f"Only tasks and groups can be wired, not {self!r}. Call it first, with ().")

    __lshift__ = __rrshift__ = __rlshift__ = __rshift__

    def override(self, **arguments: Any) -> Self:
        twin = copy(self)
        twin.arguments, twin.written_at = self.arguments | arguments, users_line() + self.written_at
        return twin

    def partial(self, **shared: Any) -> Self:
        twin = self.override()
        twin.shared = self.shared | shared
        return twin


class TaskFunction(Decorated):
    """A @task."""

    is_setup = is_teardown = on_failure_fail_dagrun = False

    def __init__(self, kind: Any, function: Function, arguments: dict[str, Any]) -> None:
        super().__init__(function, arguments)
        self.kind = kind
        self.arguments = {"task_id": self.__name__} | arguments
        self.parameters = Parameters(function, self.__name__)
        FILE.check(self._wrong_types)

    def _wrong_types(self, airflow: Version) -> Mistake | None:
        types = signature(airflow, "@task").types
        owner = f"the task {self.arguments['task_id']}"
        found = (wrong_type(k, v, types.get(k), owner) for k, v in self.arguments.items())
        return next(filter(None, found), None)

    def override(self, **arguments: Any) -> Self:
        twin = super().override(**arguments)
        FILE.check(twin._wrong_types)
        return twin

    def __repr__(self) -> str:
        return f"the @task function {self.__name__}"

    def __call__(self, *args: Any, **kwargs: Any) -> XComArg:
        # A parameter also gets the value of its name in default_args.
        defaults = default_args(self.arguments)
        kwargs = {n: defaults[n] for n in self.parameters.by_name if n in defaults} | kwargs
        # A provider may fill in more parameters, and Airflow does not check a sensor's.
        if self.kind.is_strict and not issubclass(self.kind, operator("PythonSensor")):
            FILE.check(partial(self.parameters.wrong_call, args, kwargs))
        arguments = self._arguments() | {"op_args": args, "op_kwargs": kwargs}
        with FILE.using(self.written_at):
            return self._marked(self.kind(**arguments))

    def partial(self, **shared: Any) -> Self:
        FILE.check(partial(self.parameters.wrong_names, "partial", shared))
        return super().partial(**shared)

    def _expand(self, lists: ExpandInput) -> XComArg:
        if isinstance(lists.value, dict):
            FILE.check(partial(self.parameters.wrong_names, "expand", lists.value))
        arguments = self._arguments() | {"op_kwargs": self.shared}
        if arguments.get("trigger_rule") == R.ALWAYS and lists.whole_lists:
            raise LabError(
                f"Airflow cannot map {arguments['task_id']} over a result if its rule is always."
            )
        with FILE.using(self.written_at):
            task = Partial(self.kind, arguments)._expand(lists)
        task.op_kwargs_expand_input = lists
        return self._marked(task)

    def _arguments(self) -> dict[str, Any]:
        if self.is_teardown:
            if "trigger_rule" in self.arguments:
                raise LabError(
                    f"Airflow sets the rule of the teardown {self.arguments['task_id']} itself. "
                    "Remove its trigger_rule. To call it more than once, use .override() each time."
                )
            self.arguments["trigger_rule"] = R.ALL_DONE_SETUP_SUCCESS
        arguments = self.arguments | {"python_callable": self.function}
        arguments.pop("on_failure_fail_dagrun", None)
        return arguments

    def _marked(self, task: Any) -> XComArg:
        task.is_setup, task.is_teardown = self.is_setup, self.is_teardown
        counts = self.arguments.get("on_failure_fail_dagrun", self.on_failure_fail_dagrun)
        task.on_failure_fail_dagrun = counts
        return XComArg(task)


def _may_skip(context: Any) -> None:
    """The hook that `run_if` and `skip_if` add."""


def _stacked(airflow: Version) -> Mistake | None:
    if airflow.inner_decorator_wins:
        return None
    return Mistake(f"{airflow} takes only one @task on a function. Put all arguments in one.")


class Tasks:
    """The `task` decorator. Each variant, such as `task.branch`, is a row of the table."""

    def __getattr__(self, variant: str) -> Function:
        if variant.startswith("_"):
            raise AttributeError(variant)
        if f"@{variant}" in OPERATORS:
            kind = operator(f"@{variant}")
        else:
            close = suggest(variant, [name[1:] for name in OPERATORS if name.startswith("@")])
            if "Did you mean" in close:
                raise LabError(f"There is no @task.{variant}. {close}")
            FILE.doubt(
                f"@task.{variant} is not available here, so it is simulated as a plain @task."
            )
            lenient = {"is_strict": False, "is_known": False}  # it may take more
            kind = type("@python", (operator("@python"),), lenient)

        def decorate(python_callable: Function | None = None, **arguments: Any) -> Any:
            if python_callable is None:
                return partial(decorate, **arguments)
            if isinstance(python_callable, TaskFunction):
                FILE.check(_stacked)
                return python_callable
            return TaskFunction(kind, python_callable, arguments)

        return decorate

    def __call__(self, *args: Any, **arguments: Any) -> Any:
        return self.python(*args, **arguments)

    def run_if(self, condition: Function, skip_message: str | None = None) -> Function:
        def decorate(decorated: Any) -> TaskFunction:
            if not isinstance(decorated, TaskFunction):
                raise LabError("Put @task.run_if or @task.skip_if above @task, not below it.")
            decorated.arguments["pre_execute"] = _may_skip
            return decorated

        return decorate

    skip_if = run_if


task = Tasks()
DAG.task = property(lambda dag: partial(task, dag=dag))  # type: ignore[attr-defined]


def _as_task(function: Any) -> Any:
    if isinstance(function, GroupFunction):
        raise LabError("A group cannot be a setup or a teardown. Mark a task inside it.")
    return function if isinstance(function, TaskFunction) else task(function)


def setup(function: Any) -> Any:
    marked = _as_task(function)
    marked.is_setup = True
    return marked


def teardown(function: Any = None, *, on_failure_fail_dagrun: bool = False) -> Any:
    if function is None:
        return partial(teardown, on_failure_fail_dagrun=on_failure_fail_dagrun)
    marked = _as_task(function)
    marked.is_teardown, marked.on_failure_fail_dagrun = True, on_failure_fail_dagrun
    return marked


class MappedTaskGroup(TaskGroup):
    _expand_input: ExpandInput

    def iter_mapped_dependencies(self) -> Iterator[Any]:
        return self._expand_input.sources()


class GroupFunction(Decorated):
    """A @task_group. It gives what its function returns, or else the group."""

    def __repr__(self) -> str:
        return f"the @task_group function {self.__name__}"

    def _group(self, kind: Any = TaskGroup) -> Any:
        arguments = {"group_id": self.__name__} | self.arguments
        with FILE.using(self.written_at):
            return kind(**(arguments | {"add_suffix_on_collision": True}))

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        with self._group() as group:
            returned = self.function(*args, **kwargs)
        return group if returned is None else returned

    def _expand(self, lists: ExpandInput) -> Any:
        names = (
            lists.value
            if isinstance(lists.value, dict)
            else inspect.signature(self.function).parameters
        )
        with self._group(MappedTaskGroup) as group:
            group._expand_input = lists
            returned = self.function(**(dict.fromkeys(names, lists) | self.shared))
            for source in producers(lists):
                group.set_upstream(source)
        for inner in group.children.values():
            if getattr(inner, "trigger_rule", None) == R.ALWAYS:
                raise LabError(
                    f"Airflow refuses the rule always for {inner.task_id} in a mapped group."
                )
        return group if returned is None else returned

    def loop(self, *, max_iterations: int, until: Function | None = None) -> TaskGroup:
        """Airflow ends a loop with a task of its own, which decides whether to go round again."""
        with self._group() as group:
            group.max_iterations = max_iterations
            self.function(**self.shared)
            name = getattr(until, "__name__", "")
            group.leaves >> operator("BaseOperator")(
                task_id=name if name.isidentifier() else "__loop_gate"
            )
        FILE.doubt(
            f"Airflow moves the edges that leave the loop `{group.group_id}` to its last task."
        )
        return group  # type: ignore[no-any-return]


def task_group(python_callable: Function | None = None, **arguments: Any) -> Any:
    if not callable(python_callable):
        return partial(task_group, **arguments)
    return GroupFunction(python_callable, arguments)


def _asset_dag(dag_id: str, function: Any, outlets: list[Any], arguments: dict[str, Any]) -> None:
    """@asset makes a DAG with one task."""
    if "schedule" not in arguments:
        raise LabError("@asset needs a schedule, as in @asset(schedule=None).")
    with DAG(arguments.pop("dag_id", None) or dag_id, catchup=False, **arguments):
        if isinstance(function, TaskFunction):
            function.override(outlets=outlets)()
        else:  # this operator fills in each parameter of the function
            kind = type("_AssetMainOperator", (operator("PythonOperator"),), {})
            kind(task_id=function.__name__, python_callable=function, outlets=outlets)


def asset(**arguments: Any) -> Function:
    of_asset = ("name", "uri", "group", "extra", "watchers")
    own = {name: arguments.pop(name) for name in of_asset if name in arguments}

    def decorate(function: Function) -> Asset:
        made = Asset(**{"name": function.__name__} | own)
        _asset_dag(made.name, function, [made], dict(arguments))
        return made

    return decorate


def multi(*, outlets: Any, **arguments: Any) -> Function:
    def decorate(function: Function) -> AssetAll:
        _asset_dag(function.__name__, function, list(outlets), dict(arguments))
        return AssetAll(*outlets)

    return decorate


asset.multi = multi  # type: ignore[attr-defined]
