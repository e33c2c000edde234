"""What kind of value each parameter of the public functions takes.

A parameter's name means the same in every function, so one table serves them all. Whether a
value of the right kind makes sense, such as the id of a task that exists, is checked at its use.
"""

from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import NamedTuple

from .errors import LabError
from .tasks import Task


class Expected(NamedTuple):
    fits: Callable[[object], bool]
    words: str
    may_be_none: bool = True


def _is_name(value: object) -> bool:
    return isinstance(value, str)


def _is_dict(value: object) -> bool:
    return isinstance(value, Mapping)


def _is_flag(value: object) -> bool:
    return value in (True, False)


def _are_names(value: object) -> bool:
    """One name or several. An iterator is not looked into, since that would use it up."""
    if isinstance(value, list | tuple):
        return all(isinstance(each, Hashable) for each in value)
    return isinstance(value, Iterable)


ONE_TASK = "the id of one task, such as 'load'"
EXPECTED = {
    "task_id": Expected(_is_name, ONE_TASK, may_be_none=False),
    "explain": Expected(_is_name, ONE_TASK),
    "dag_id": Expected(_is_name, "the id of one DAG, such as 'orders'", may_be_none=False),
    "rule": Expected(_is_name, "the name of one rule, such as 'all_done'", may_be_none=False),
    "run": Expected(lambda value: isinstance(value, int), "a number from 0", may_be_none=False),
    "outcomes": Expected(_is_dict, "a dict such as {'load': 'failed'}"),
    "pools": Expected(_is_dict, "a dict such as {'db': 2}"),
    "vary": Expected(_is_dict, "a dict such as {'load': ['success', 'failed']}"),
    "controls": Expected(_are_names, "a list such as ['load', 'report.trigger_rule'], or a dict"),
    "rules": Expected(_are_names, "a list such as ['all_done', 'one_failed']"),
    "allow": Expected(_are_names, "a list such as ['timing']", may_be_none=False),
    "hide": Expected(lambda value: _is_flag(value) or _are_names(value), "True or a list of ids"),
    "downstream": Expected(_is_flag, "True or False"),
    "upgrade": Expected(_is_flag, "True or False"),
    "progress": Expected(callable, "a function"),
}


def check_types(**arguments: object) -> None:
    """Refuse an argument of the wrong kind: `check_types(explain=explain, vary=vary)`."""
    for name, value in arguments.items():
        expected = EXPECTED[name]
        if not (expected.may_be_none if value is None else expected.fits(value)):
            text = f"{name} must be {expected.words}, not {value!r:.200}."
            if isinstance(value, Task):
                text += f" Name a task by its id, such as {value.task_id!r}."
            raise LabError(text)
