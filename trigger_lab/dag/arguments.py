"""Checks for the arguments of a DAG and of a task, which keep Airflow's names."""

import re
from collections.abc import Callable, Mapping
from datetime import UTC, date, datetime, time, timedelta
from enum import Enum
from inspect import Parameter, Signature, signature
from typing import Any, ClassVar, NamedTuple, Self

from .errors import LabError, NotModelled, unknown

Check = Callable[[str, Any], Any]
LONGEST = 10 * 365 * 86400

OLD_NAMES = {
    "concurrency": "max_active_tasks",
    "task_concurrency": "max_active_tis_per_dag",
    "fail_stop": "fail_fast",
    "schedule_interval": "schedule",
}
# Airflow takes these and they change no state, so they are accepted and dropped.
INERT = {
    *("owner", "email_on_retry", "queue", "executor", "resources"),
    *("executor_config", "run_as_user", "params", "do_xcom_push", "multiple_outputs", "inlets"),
    *("sla", "sla_miss_callback", "deadline", "description", "tags", "doc", "doc_md"),
    *("doc_json", "doc_yaml", "doc_rst", "task_display_name", "dag_display_name", "logger_name"),
    *("map_index_template", "allow_nested_operators", "render_template_as_native_obj"),
    *("template_searchpath", "template_undefined", "user_defined_macros", "user_defined_filters"),
    *("jinja_environment_kwargs", "access_control", "owner_links", "default_view", "orientation"),
    *("auto_register", "disable_bundle_versioning", "rerun_with_latest_version", "max_wait"),
    "allowed_run_types",
    "conf",
}
# These do change states, and we leave them out. Each acts only beside the argument named, if any.
NOT_MODELLED = {
    "retry_exponential_backoff": "retries",
    "retry_policy": "",
    "exponential_backoff": "poke_interval",
    "wait_for_past_depends_before_skipping": "looks_back",
    "ignore_first_depends_on_past": "looks_back",
    "max_consecutive_failed_dag_runs": "max_active_runs",
}
ONLY_TIMES = {"uses retry_exponential_backoff", "uses exponential_backoff"}  # as `gaps` has them


def plain(value: Any) -> Any:
    """A member of one of Airflow's own enums as its string, and any other value as it is."""
    return value.value if isinstance(value, Enum) else value


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool):
        raise LabError(f"{name} must be True or False, not {value!r}.")
    return value


def whole(low: int, high: int = 2**31 - 1) -> Check:
    def check(name: str, value: Any) -> int:
        if isinstance(value, bool) or not isinstance(value, int) or not low <= value <= high:
            raise LabError(f"{name} must be a whole number from {low} to {high:,}, not {value!r}.")
        return value

    return check


def seconds(name: str, value: Any) -> float:
    number = value.total_seconds() if isinstance(value, timedelta) else value
    is_number = isinstance(number, int | float) and not isinstance(number, bool)
    if not (is_number and 0 <= number <= LONGEST):
        raise LabError(f"{name} must be seconds or a timedelta, 0 to ten years, not {value!r}.")
    return int(number) if number == int(number) else number


def delta(name: str, value: Any) -> timedelta:
    """Like `seconds`, but it can be below zero."""
    is_negative = isinstance(value, timedelta) and value < timedelta(0)
    is_negative |= isinstance(value, int | float) and value < 0
    size = timedelta(seconds=seconds(name, -value if is_negative else value))
    return -size if is_negative else size


def moment(name: str, value: Any) -> datetime:
    if not isinstance(value, date):
        raise LabError(f"{name} must be a datetime, such as datetime(2026, 3, 1), not {value!r}.")
    full = value if isinstance(value, datetime) else datetime.combine(value, time())
    return full.astimezone(UTC).replace(tzinfo=None) if full.tzinfo else full


def key(name: str, value: Any) -> str:
    if not isinstance(value, str) or not re.fullmatch(r"[\w.-]{1,250}", value):
        raise LabError(
            f"{name} {value!r} is not allowed. As in Airflow, use 1 to 250 letters, digits, "
            "dashes, dots or underscores."
        )
    return value


def pool_name(name: str, value: Any) -> str:
    if not isinstance(value, str) or not re.fullmatch(r"[^<>$`\\\x00-\x1f]{1,256}", value):
        raise LabError(f"{name} must be a name without < > $ ` or \\, not {value!r}.")
    return value


def one_of(*choices: str) -> Check:
    def check(name: str, value: Any) -> str:
        if value not in choices:
            raise unknown(name, value, choices)
        return str(value)

    return check


class Argument(NamedTuple):
    check: Check
    default: Any


def argument(check: Check = lambda name, value: value, default: Any = None) -> Any:
    """Declare an argument in the body of a subclass of `Arguments`."""
    return Argument(check, default)


class Arguments:
    """An object whose arguments are checked whenever they are set.

    Defaults become class attributes, so the instance holds just what the user gave.
    """

    CHECKS: ClassVar[dict[str, Check]] = {}
    OWN: ClassVar[tuple[str, ...]] = ()  # attributes that are not arguments
    __signature__: ClassVar[Signature]  # lists every argument at Shift+Tab

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        for name, value in list(vars(cls).items()):
            if isinstance(value, Argument):
                cls.CHECKS = cls.CHECKS | {name: value.check}
                setattr(cls, name, value.default)
        named = signature(cls.__init__).parameters
        more = [Parameter(n, Parameter.KEYWORD_ONLY, default=getattr(cls, n)) for n in cls.CHECKS]
        own = [each for each in named.values() if each.kind is not each.VAR_KEYWORD][1:]
        takes_more = len(own) < len(named) - 1
        cls.__signature__ = Signature(own + [p for p in more if takes_more and p.name not in named])

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self.OWN:
            self.__dict__[name] = value
        else:
            self._set(name, value)

    def _set(self, name: str, value: Any) -> None:
        if name in self.CHECKS:
            self.__dict__[name] = self.checked(name, value)
        elif name in OLD_NAMES:
            raise LabError(f"{name!r} is an old name. Write {OLD_NAMES[name]!r}.")
        elif name in NOT_MODELLED and value:
            raise NotModelled(f"Airflow's argument {name!r} is not modelled. Leave it out.")
        elif name not in INERT and name not in NOT_MODELLED:
            raise unknown(f"{type(self).__name__} argument", name, self.CHECKS)

    def checked(self, name: str, value: Any) -> Any:
        """The value as this argument would hold it, such as seconds for a timedelta."""
        optional = value is None and getattr(type(self), name) is None
        return None if optional else self.CHECKS[name](name, plain(value))

    def gaps(self, arguments: Mapping[str, Any]) -> list[str]:
        """Words for each of Airflow's arguments that would act here, and that we leave out."""
        return [
            f"uses {name}"
            for name, beside in NOT_MODELLED.items()
            if arguments.get(name) and (not beside or getattr(self, beside, None))
        ]

    def given(self) -> dict[str, Any]:
        """The arguments that differ from their defaults."""
        mine, kind = self.__dict__.items(), type(self)
        return {k: v for k, v in mine if k in self.CHECKS and v != getattr(kind, k)}

    def _twin(self, **changes: Any) -> Self:
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__, **changes)
        return twin
