"""Refuse the arguments that this Airflow refuses: their names, types and values."""

from collections.abc import Collection, Mapping
from datetime import date, datetime, time, timedelta
from difflib import get_close_matches
from functools import cache
from types import FunctionType
from typing import Any, NamedTuple

from ...dag.errors import suggest
from ...dag.states import State
from ..reader.mistakes import Mistake
from .reading import FILE
from .tables import Version
from .unknown import inside

# What only some versions take, and what to write on the others.
INSTEAD = {
    "schedule_interval": "Write `schedule`.",
    "timetable": "Write `schedule`.",
    "concurrency": "Write `max_active_tasks`.",
    "task_concurrency": "Write `max_active_tis_per_dag`.",
    "fail_stop": "Write `fail_fast`.",
    "fail_fast": "Write `fail_stop`.",
    "execution_date": "Write `logical_date`.",
    "provide_context": "Remove it. Airflow passes the context by itself.",
    "none_failed_or_skipped": "Write `none_failed_min_one_success`.",
    "dummy": "Write `always`.",
}
HOMES = {
    "BaseOperator": "It is an argument of a task. For all tasks, put it in `default_args`.",
    "DAG": "It is an argument of the DAG.",
    "BaseSensorOperator": "Only a sensor takes it.",
}
# The types that the tables name. A subclass comes before its base.
TYPES = (bool, int, float, str, list, tuple, set, dict, timedelta, datetime, date, time)
# An error asks for the first of these that the argument takes.
WANTED = {
    "datetime": "a datetime, such as datetime(2026, 1, 1)",
    "timedelta": "a timedelta, such as timedelta(minutes=30)",
    "time": "a time, such as time(6, 30)",
    "function": "a function, with no () after its name",
    "int": "a whole number, with no quotes",
    "bool": "True or False, with no quotes",
    "str": "a string in quotes",
    "list": "a list",
    "dict": "a dict",
}
WEIGHT_RULES = ("downstream", "upstream", "absolute")
MODES = ("poke", "reschedule")
LEAST = {"pool_slots": 1, "poke_interval": 0, "timeout": 0}
RUN_STATES = ["success", "failed", "queued", "running"]
TASK_STATES = [str(state) for state in State if state is not State.NONE]
OF_A_TASK = ("external_task_id", "external_task_ids", "external_task_group_id")
# Airflow takes only one argument of each of these groups.
RIVALS = (
    ("schedule", "schedule_interval", "timetable"),
    ("soft_fail", "never_fail"),
    ("execution_delta", "execution_date_fn"),
    OF_A_TASK,
)


class Signature(NamedTuple):
    takes: frozenset[str]
    needs: frozenset[str]
    types: dict[str, str]


@cache
def signature(airflow: Version, *classes: str) -> Signature:
    """What these classes of the version's table take together."""
    rows = [airflow.signatures[name] for name in classes]
    return Signature(
        frozenset(name for row in rows for name in row.get("takes", "").split()),
        frozenset(name for row in rows for name in row["needs"].split()),
        {name: types for row in rows for name, types in row.get("types", {}).items()},
    )


def unknown_argument(name: str, owner: str, choices: Collection[str]) -> Mistake:
    """With the argument that was meant, or the place where this one belongs."""
    homes = (words for kind, words in HOMES.items() if name in signature(FILE.version, kind).takes)
    close = get_close_matches(name.lower(), choices, n=1, cutoff=0.7)
    usual = f"Did you mean {close[0]!r}?" if close else "Check its name, or remove it."
    advice = next(homes, usual)
    return Mistake(f"Unknown argument {name!r} for {owner}. {advice}", name)


def not_in_version(airflow: Version, name: str, owner: str, argument: str = "") -> Mistake:
    advice = INSTEAD.get(name, "Only other versions of Airflow have it.")
    return Mistake(f"{airflow} does not take `{name}` for {owner}. {advice}", argument or name)


def wrong_argument(
    airflow: Version, takes: Signature, given: Mapping[str, Any], owner: str
) -> Mistake | None:
    """The first of these arguments that the version lacks, or whose type or value it refuses."""
    for name, value in given.items():
        if name not in takes.takes:
            return not_in_version(airflow, name, owner)
        if mistake := wrong_type(name, value, takes.types.get(name), owner):
            return mistake
        if _is_known(value) and (mistake := wrong_value(airflow, name, value, owner)):
            return mistake
    for group in RIVALS:
        both = [name for name in group if _is_known(given.get(name)) and given.get(name)]
        if len(both) > 1:
            return Mistake(f"Give {owner} `{both[0]}` or `{both[1]}`, but not both.", both[1])
    if "trigger_dag_id" in given:  # it allows a state in both lists
        alone = (
            {name: given[name]} for name in ("allowed_states", "failed_states") if name in given
        )
        return next(
            filter(None, (_wrong_states({"allowed_states": []} | e, owner) for e in alone)), None
        )
    return _wrong_states(given, owner) if "external_dag_id" in given else None


def _wrong_states(given: Mapping[str, Any], owner: str) -> Mistake | None:
    """Those that an ExternalTaskSensor waits for: of a task, or else of a DAG run."""
    is_of_a_task = any(given.get(name) is not None for name in OF_A_TASK)
    choices, seen = TASK_STATES if is_of_a_task else RUN_STATES, set[str]()
    for name in ("allowed_states", "skipped_states", "failed_states"):
        states = given.get(name, ["success"] if name == "allowed_states" else [])
        items = states if isinstance(states, list | tuple | set) else ()
        known = [state for state in items if isinstance(state, str) and _is_known(state)]
        for state in known:
            if state not in choices:
                text = f"{state!s} is not a state of {'a task' if is_of_a_task else 'a DAG run'}"
                return Mistake(f"In `{name}` of {owner}, {text}. {suggest(state, choices)}", name)
            if state in seen:
                return Mistake(f"{state!s} is in two of the lists of states of {owner}.", name)
        seen.update(known)
    return None


def wrong_type(name: str, value: Any, types: str | None, owner: str) -> Mistake | None:
    if types is None or _type_of(value) in (None, *types.split()):
        return None
    wanted = next(words for kind, words in WANTED.items() if kind in types.split())
    if name == "schedule":
        wanted = 'a cron string, a preset such as "@daily", a timedelta, a list of assets or None'
    shown = "a function" if isinstance(value, FunctionType) else repr(value)[:80]
    return Mistake(f"The `{name}` of {owner} must be {wanted}, not {shown}.", name)


def wrong_value(airflow: Version, name: str, value: Any, owner: str) -> Mistake | None:
    is_text, is_number = isinstance(value, str), isinstance(value, int | float)
    if name == "trigger_rule" and is_text and value not in airflow.rules:
        if value in INSTEAD or value == "all_done_min_one_success":
            return not_in_version(airflow, str(value), owner, name)
        return _not_among(name, value, airflow.rules, owner)
    # A name with a dot is that of a class in a plugin.
    if name == "weight_rule" and is_text and value not in WEIGHT_RULES and "." not in value:
        return _not_among(name, value, WEIGHT_RULES, owner)
    if name == "mode" and is_text and value not in MODES:
        return _not_among(name, value, MODES, owner)
    if name == "retries" and is_text and not value.strip().removeprefix("-").isdecimal():
        return wrong_type(name, value, "int", owner)
    if name in LEAST and is_number and value < LEAST[name]:
        return Mistake(f"The `{name}` of {owner} must be {LEAST[name]} or more, not {value}.", name)
    return None


def _not_among(name: str, value: str, choices: Collection[str], owner: str) -> Mistake:
    words = name.replace("_", " ")
    return Mistake(f"Unknown {words} {str(value)!r} for {owner}. {suggest(value, choices)}", name)


def _is_known(value: Any) -> bool:
    return not isinstance(value, str) or inside(value) is None


def _type_of(value: Any) -> str | None:
    """Its type in the tables' words. None if their samples say nothing about this value."""
    if value is None:
        return "None"
    if isinstance(value, FunctionType):
        return "function"
    kind = next((kind for kind in TYPES if isinstance(value, kind)), None)
    if kind is None or not _is_known(value) or not value:
        return None
    items = value.values() if kind is dict else value if kind in (list, tuple, set) else ()
    is_plain = all(type(item) in (str, int) for item in items)
    return kind.__name__ if is_plain else None
