"""Airflow's BaseOperator, and the classes that the table of operators makes from it."""

from __future__ import annotations

import inspect
import sys
from abc import ABCMeta
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime, timedelta
from difflib import get_close_matches
from functools import cache, partial, wraps
from typing import Any, ClassVar, Self

from ...dag.arguments import key
from ...dag.errors import LabError
from ...dag.trigger_rule import R, known_rule
from ...dag.wiring import nodes
from ..reader.attributes import parameters
from ..reader.mistakes import Mistake
from ..reader.places import is_users, users_line
from .dags import Params, known, numbered, placed
from .reading import FILE
from .results import ExpandInput, Wired, XComArg, producers
from .scopes import Scope
from .signatures import Signature, not_in_version, signature, unknown_argument, wrong_argument
from .tables import OPERATORS, Version
from .unknown import REAL, Unknown, inside, settled, settled_id

READ: set[str] = set()  # the arguments that the simulator will ask for
OF_SENSORS = set(OPERATORS["BaseSensorOperator"]["takes"].split())
STORED_AS = {"pre_execute": "_pre_execute_hook", "post_execute": "_post_execute_hook"}
# What the user's own code finds where it gave no argument. Any other is None.
USUAL: dict[str, Callable[[], Any]] = {
    **dict.fromkeys(("inlets", "outlets"), list),
    "executor_config": dict,
    "params": Params,
    "owner": lambda: "airflow",
    "retry_delay": lambda: timedelta(minutes=5),
}


def default_args(arguments: dict[str, Any]) -> dict[str, Any]:
    """Those of the DAG, then the group's, then the task's own."""
    dag, group = placed(arguments.get("dag"), arguments.get("task_group"))
    own = settled(arguments.get("default_args"), "`default_args`", dag)
    return {
        **(dag.default_args if dag else {}),
        **(group.default_args if group else {}),
        **(own or {}),
    }


def with_defaults(init: Callable[..., None]) -> Callable[..., None]:
    """As in Airflow, an __init__ gets from default_args what it names, and the last one wires."""
    names = inspect.signature(init).parameters
    takes_any = any(each.kind is each.VAR_KEYWORD for each in names.values())

    @wraps(init)
    def wrapper(self: BaseOperator, *args: Any, **arguments: Any) -> None:
        if args:
            raise LabError(f"Give {type(self).__name__} its arguments by name, as in task_id=...")
        shared = default_args(arguments)
        dag, group = placed(arguments.get("dag"), arguments.get("task_group"))
        named = {name: value for name, value in shared.items() if name in names}
        place = {"dag": dag, "task_group": group} if dag else {}
        if not (FILE.is_3 or takes_any):  # Airflow 2 does not pass these on
            place = {name: value for name, value in place.items() if name in names}
        init(self, **(named | arguments | place | {"default_args": shared}))
        if type(self).__init__ is wrapper:
            self._follow([getattr(self, field, None) for field in self.template_fields])
            self._is_made = True

    return wrapper


def _is_asked_by_user() -> bool:
    return is_users(sys._getframe(2).f_code.co_filename)


def _unknown_attribute(kind: Any, name: str) -> Unknown:
    """What the user's own code asks of a real class, and our stand-in lacks."""
    is_real = name == "log" or not kind.is_strict
    if is_real and is_users(sys._getframe(2).f_code.co_filename) and not name.startswith("__"):
        return Unknown(f"`{kind.__name__}.{name}`", REAL)
    raise AttributeError(f"{kind.__name__} has no attribute {name!r}")


class OperatorType(ABCMeta):
    def __getattr__(cls, name: str) -> Any:
        return _unknown_attribute(cls, name)


class SkipMixin: ...


class BranchMixIn(SkipMixin): ...


class BaseOperator(Wired, metaclass=OperatorType):
    """It keeps every argument as an attribute."""

    takes: ClassVar[set[str]] = set(OPERATORS["BaseOperator"]["takes"].split())
    defaults: ClassVar[dict[str, Any]] = {}
    adjusts: ClassVar[set[str]] = set()
    is_strict: ClassVar[bool] = True  # whether `takes` is sure to be complete
    is_known: ClassVar[bool] = True  # whether the tables have it, and all its bases
    is_decorated: ClassVar[bool] = False
    template_fields: Any = ()
    template_ext: Any = ()
    template_fields_renderers: ClassVar[dict[str, str]] = {}
    operator_extra_links = ui_color = ()
    dag: Any = None
    task_group: Any = None
    trigger_rule: Any = R.ALL_SUCCESS
    is_setup = is_teardown = on_failure_fail_dagrun = _is_made = False
    start_date = end_date = None
    retries, priority_weight, pool_slots, pool = 0, 1, 1, "default_pool"

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "__init__" in vars(cls):
            cls.__init__ = with_defaults(cls.__init__)  # type: ignore[method-assign]
        if isinstance(cls.template_fields, str):
            cls.template_fields = [cls.template_fields]

    def __class_getitem__(cls, _: object) -> type:
        return cls

    @with_defaults
    def __init__(self, **arguments: Any) -> None:
        shared = arguments.pop("default_args")
        self.dag, group = placed(arguments.pop("dag", None), arguments.pop("task_group", None))
        self.task_group, self.upstream_task_ids, self.downstream_task_ids = (
            None,
            set[str](),
            set[str](),
        )
        if (task_id := arguments.pop("task_id", shared.get("task_id"))) is None:
            raise LabError(f"This {type(self).__name__} needs a task_id.")
        self.task_id = self.node_id = self._id_for(task_id, group)
        self._refuse_unknown(arguments)
        taken = {name: value for name, value in shared.items() if name in self.takes}
        if self.is_known:
            FILE.check(partial(self._wrong_arguments, taken, arguments))
        arguments = taken | arguments
        if not isinstance(arguments.get("start_date"), datetime | Unknown):
            arguments.pop("start_date", None)  # Airflow 2 passes over any other value
        if not FILE.is_3 and "task_concurrency" in arguments:  # the old name
            arguments.setdefault("max_active_tis_per_dag", arguments["task_concurrency"])
        if not FILE.is_3 and type(arguments.get("outlets")) in (tuple, set):
            arguments["outlets"] = [arguments["outlets"]]  # one outlet, which is not an asset
        self.__init_kwargs = arguments
        for name, value in (self.defaults | arguments).items():
            setattr(self, STORED_AS.get(name, name), value)
        for name in self.adjusts - arguments.keys():
            text = f"`{type(self).__name__}` may set its `{name}` itself. Give it a value."
            FILE.doubt(text, self.dag)
        if self.dag:
            self.dag.add_task(self)
        if group:
            group.add(self)
        Scope.add_task(self)

    def _id_for(self, given: str, group: Any) -> str:
        label = key("task_id", settled_id(given, "this task's id", self.dag))
        prefix = group.child_id("") if group else ""
        # A function can be called twice, and two unknown ids need not be the same.
        is_taken = self.dag and prefix + label in self.dag.task_dict
        if is_taken and (self.is_decorated or inside(given) is not None):
            label = numbered(label, self.dag.task_dict, prefix)
        return key("task_id", prefix + label)

    def _refuse_unknown(self, arguments: dict[str, Any]) -> None:
        """A provider's class may be newer than our table, so there only a near miss is refused."""
        for name in sorted(arguments.keys() - self.takes):
            if self.is_strict or get_close_matches(name, BaseOperator.takes, cutoff=0.9):
                raise unknown_argument(name, f"the task {self.task_id}", self.takes)

    def _wrong_arguments(
        self, defaults: dict[str, Any], written: dict[str, Any], airflow: Version
    ) -> Mistake | None:
        """Airflow passes over a key of default_args that it does not take."""
        takes, judged = _signature_of(self.operator_class, airflow)
        given = {name: value for name, value in defaults.items() if name in takes.takes} | written
        missing = sorted(takes.needs - given.keys() - defaults.keys())
        # A mapped task gets more when it runs, and the user's own __init__ may skip a base's.
        if (
            missing
            and not isinstance(self, Mapped)
            and type(self).__init__ is BaseOperator.__init__
        ):
            kind = self.task_type.replace("@", "@task.")
            return Mistake(f"The {kind} {self.task_id} needs the argument `{missing[0]}`.")
        given = {name: value for name, value in given.items() if name in judged}
        return wrong_argument(airflow, takes, given, f"the task {self.task_id}")

    def __setattr__(self, name: str, value: Any) -> None:
        is_own = name in OF_SENSORS and name not in self.takes  # such as a query's `timeout`
        if (name in READ and not is_own) or name in STORED_AS.values():
            owner = f"`{getattr(self, 'task_id', 'this task')}`"
            value = known(name.removesuffix("_hook"), value, owner, self.dag)
            if name == "trigger_rule":
                value = known_rule(value or R.ALL_SUCCESS)
            elif name == "retries":
                value = int(value or 0)
            elif name == "wait_for_downstream" and value:
                self.depends_on_past = True
        super().__setattr__(name, value)
        if name == "dag" and value and self._is_made:
            value.add_task(self)
        if self._is_made and name in self.template_fields:
            self._follow(value)

    def __getattr__(self, name: str) -> Any:
        if name in USUAL and _is_asked_by_user():
            return vars(self).setdefault(name, USUAL[name]())
        if name == "timeout" and name in self.takes and _is_asked_by_user():  # Airflow's setting
            return Unknown(f"`{type(self).__name__}.timeout`", REAL)
        return None if name in self.takes or name in READ else _unknown_attribute(type(self), name)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.task_id}>"

    def __enter__(self) -> Scope:
        return Scope([self]).__enter__()

    def __exit__(self, *_: object) -> None:
        Scope([self]).__exit__()

    def _follow(self, value: Any) -> None:
        if parents := list(producers(value)):
            self.set_upstream(parents)

    def _share_dag(self, other: BaseOperator) -> None:
        """A task that has no DAG joins that of the task it is wired to."""
        if not (dag := self.dag or other.dag):
            raise LabError(f"Neither {self!r} nor {other!r} is in a DAG. Give them dag=.")
        for task in (self, other):
            if not task.dag:
                dag.add_task(task)
        super()._share_dag(other)

    def keep_within(self, start: datetime | None, end: datetime | None) -> None:
        """A task's dates are cut to its DAG's."""
        for name, limit, pick in (("start_date", start, max), ("end_date", end, min)):
            dates = [date for date in (getattr(self, name), limit) if isinstance(date, datetime)]
            in_utc = (date if date.tzinfo else date.replace(tzinfo=UTC) for date in dates)
            setattr(self, name, pick(in_utc, default=None))

    @property
    def operator_class(self) -> type:
        return type(self)

    @property
    def task_type(self) -> str:
        return type(self).__name__

    operator_name = task_type

    @property
    def label(self) -> str:
        return self.task_id.removeprefix(self.task_group.child_id("") if self.task_group else "")

    @property
    def dag_id(self) -> str:
        return str(self.dag.dag_id)

    @property
    def output(self) -> XComArg:
        return XComArg(self)

    @property
    def upstream_list(self) -> list[Any]:
        return [self.dag.task_dict[name] for name in sorted(self.upstream_task_ids)]

    @property
    def downstream_list(self) -> list[Any]:
        return [self.dag.task_dict[name] for name in sorted(self.downstream_task_ids)]

    def get_direct_relatives(self, upstream: bool = False) -> list[Any]:
        return self.upstream_list if upstream else self.downstream_list

    def get_flat_relatives(self, upstream: bool = False) -> list[Any]:
        found = self.get_direct_relatives(upstream)
        for task in found:
            found += [each for each in task.get_direct_relatives(upstream) if each not in found]
        return found

    def get_direct_relative_ids(self, upstream: bool = False) -> set[str]:
        return {task.task_id for task in self.get_direct_relatives(upstream)}

    def get_flat_relative_ids(self, upstream: bool = False) -> set[str]:
        return {task.task_id for task in self.get_flat_relatives(upstream)}

    def add_inlets(self, assets: Any) -> None: ...

    def add_outlets(self, assets: Any) -> None:
        self.outlets: Any = [*(self.outlets or ()), *assets]

    def get_dag(self) -> Any:
        return self.dag

    def has_dag(self) -> bool:
        return self.dag is not None

    def as_setup(self) -> Self:
        self.is_setup = True
        return self

    def as_teardown(self, *, setups: Any = (), on_failure_fail_dagrun: bool | None = None) -> Self:
        self.is_teardown, self.trigger_rule = True, R.ALL_DONE_SETUP_SUCCESS
        if on_failure_fail_dagrun is not None:
            self.on_failure_fail_dagrun = on_failure_fail_dagrun
        for setup in nodes(setups or ()):
            for task in setup.leaves:
                task.is_setup = True
            setup >> self
        return self

    def execute(self, context: Any) -> None: ...

    @classmethod
    def partial(cls, **arguments: Any) -> Partial:
        dag, group = placed(arguments.get("dag"), arguments.get("task_group"))
        return Partial(cls, arguments | {"dag": dag, "task_group": group})


@cache
def _signature_of(kind: Any, airflow: Version) -> tuple[Signature, set[str]]:
    """What this version takes for the class, and the arguments of which that is the whole truth.

    A provider has versions of its own, and may give one of Airflow's names another meaning.
    """
    ours = [base for base in kind.__mro__ if "takes" in vars(base)]
    rows = airflow.signatures
    core = next(base for base in ours if "takes" in rows.get(base.__name__, ()))
    of_providers = [base.__name__ for base in ours[: ours.index(core)]]
    own = {name for each in of_providers for name in OPERATORS[each]["takes"].split()}
    needs = signature(airflow, ours[0].__name__).needs if ours[0].__name__ in rows else frozenset()
    takes = signature(airflow, "BaseOperator", core.__name__)._replace(needs=needs)
    filled = {"python_callable", "op_args", "op_kwargs"} if kind.is_decorated else set()
    return takes, (core.takes | {"provide_context"}) - own - filled


# A subclass may look here to learn which arguments it can pass on.
BaseOperator.__init__.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
    [
        inspect.Parameter("self", inspect.Parameter.POSITIONAL_OR_KEYWORD),
        *(
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None)
            for name in sorted(BaseOperator.takes)
        ),
    ]
)


class Mappable:
    """Something with `expand` and `expand_kwargs`."""

    def _expand(self, lists: ExpandInput) -> Any:
        raise NotImplementedError

    def expand(self, **lists: Any) -> Any:
        if not lists:
            raise LabError("expand() needs a list to map over, as in expand(item=[1, 2]).")
        return self._expand(ExpandInput({k: _mappable(v, k) for k, v in lists.items()}))

    def expand_kwargs(self, kwargs: Any, *, strict: bool = True) -> Any:
        return self._expand(ExpandInput(_mappable(kwargs, "expand_kwargs")))


def _mappable(items: Any, name: str) -> Any:
    if isinstance(items, Unknown):
        return settled(items, "this list")
    if not isinstance(items, XComArg | ExpandInput | list | tuple | dict | range):
        raise LabError(f"expand() takes a list or a task's result for {name}, not {items!r}.")
    return list(items) if isinstance(items, range) else items


class Mapped:
    """What a mapped task has besides. It is made without the __init__ of its class."""

    expand_input: ExpandInput
    operator_class: Any

    def _get_specified_expand_input(self) -> ExpandInput:
        return self.expand_input

    def iter_mapped_dependencies(self) -> Iterator[Any]:
        return self.expand_input.sources()


class Partial(Mappable):
    """An operator's class with the arguments that all its instances share."""

    def __init__(self, kind: Any, arguments: dict[str, Any]) -> None:
        self.kind, self.arguments, self.written_at = kind, arguments, users_line()

    def __repr__(self) -> str:
        return f"{self.kind.__name__}.partial(...) with no .expand(...)"

    def _expand(self, lists: ExpandInput) -> Any:
        kind, arguments = self.kind, self.arguments
        own = {k: v for base in kind.__mro__[::-1] for k, v in parameters(base).items()}
        self._check_task()
        if isinstance(lists.value, dict) and not kind.is_decorated:
            self._check_mapped_names(lists.value, own)
        shared = self._defaults(own)
        written = {name: None for name, value in arguments.items() if value is None}
        task: Any = object.__new__(type(kind.__name__, (Mapped, kind), {"operator_class": kind}))
        with_scope, FILE.in_scope = FILE.in_scope, False  # Airflow leaves it out of a `with setup`
        task.__dict__.update(
            takes=set(own), defaults={}, expand_input=lists, partial_kwargs=written
        )
        with FILE.using(self.written_at):
            BaseOperator.__init__.__wrapped__(task, **(arguments | {"default_args": shared}))  # type: ignore[attr-defined]
        FILE.in_scope = with_scope
        if FILE.is_3 and not kind.is_decorated:  # here wait_for_downstream does not turn it on
            task.depends_on_past = (shared | arguments).get("depends_on_past")
        task._follow([lists.value, [arguments.get(field) for field in kind.template_fields]])
        return task

    def _check_task(self) -> None:
        group = placed(self.arguments.get("dag"), self.arguments.get("task_group"))[1]
        while group and not hasattr(group, "_expand_input"):
            group = group.parent_group
        if group:
            task_id = self.arguments["task_id"]
            raise LabError(
                f"Airflow cannot map {task_id} inside a mapped group. Map only one of them."
            )
        inherited = default_args(self.arguments) if self.kind.is_decorated and not FILE.is_3 else {}
        if "task_concurrency" in inherited | self.arguments:
            raise not_in_version(FILE.version, "task_concurrency", "a mapped task")

    def _check_mapped_names(self, names: Iterable[str], own: dict[str, Any]) -> None:
        for name in names:
            if name in self.arguments:
                raise Mistake(f"`{name}` is in both partial() and expand(). Remove one.", name)
            if name not in own and self.kind.is_strict:
                raise unknown_argument(name, f"expand() of {self.kind.__name__}", own)

    def _defaults(self, own: dict[str, Any]) -> dict[str, Any]:
        """Airflow 3 also takes a class's own default for one of BaseOperator's arguments."""
        usual = {k: v for k, v in own.items() if v is not None} if FILE.is_3 else {}
        found = usual | default_args(self.arguments)
        return {name: value for name, value in found.items() if name in BaseOperator.takes}


MIXINS = {kind.__name__: kind for kind in (BaseOperator, SkipMixin, BranchMixIn)}


@cache
def operator(name: str) -> Any:
    """The stand-in for a class in the table."""
    if name in MIXINS:
        return MIXINS[name]
    row = OPERATORS[name]
    bases = tuple(map(operator, row["bases"].split()))
    operators = [base for base in bases[::-1] if issubclass(base, BaseOperator)]
    attributes = {
        "takes": set(row["takes"].split()).union(*(base.takes for base in operators)),
        "defaults": {
            k: v
            for each in [*(b.defaults for b in operators), row.get("defaults", {})]
            for k, v in each.items()
        },
        "adjusts": set(row.get("adjusts", ())).union(*(base.adjusts for base in operators)),
        "template_fields": tuple(row["templates"].split()),
        "is_strict": row.get("core", False),
        "is_decorated": name.startswith("@"),
    }
    return type(name, bases, attributes)
