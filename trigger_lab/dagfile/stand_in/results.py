"""A task's result, Airflow's XComArg. Passing one to a task makes an edge."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NoReturn, Self

from ...dag.errors import LabError
from ...dag.wiring import Node
from .reading import FILE
from .scopes import Scope

RETURNED = "return_value"


class ArgNotSet: ...


class Wired(Node):
    """The methods with Airflow's signatures. A label that is given this way is only a text."""

    def set_downstream(self, task_or_task_list: Any, edge_modifier: Any = None) -> None:
        super().set_downstream(task_or_task_list)

    def set_upstream(self, task_or_task_list: Any, edge_modifier: Any = None) -> None:
        super().set_upstream(task_or_task_list)


class XComArg(Wired):
    """The value that `operator` returns, or one `key` of it."""

    def __init__(self, operator: Any, key: str = RETURNED) -> None:
        self.operator, self.key = operator, key

    def __repr__(self) -> str:
        return f"<the result of {', '.join(task.task_id for task in self.roots)}>"

    @property
    def roots(self) -> list[Any]:
        return [self.operator]

    def __getitem__(self, key: str) -> XComArg:
        if not isinstance(key, str):
            raise LabError(f"Airflow takes only a string as a key of {self!r}, not {key!r}.")
        return XComArg(self.operator, key)

    def __iter__(self) -> NoReturn:
        raise LabError(
            f"{self!r} exists only after the task has run. To loop over it, use expand()."
        )

    def __enter__(self) -> Scope:
        return Scope(self.roots).__enter__()

    def __exit__(self, *_: object) -> None:
        Scope(self.roots).__exit__()

    def as_setup(self) -> Self:
        for task in self.roots:
            task.as_setup()
        return self

    def as_teardown(self, **arguments: Any) -> Self:
        for task in self.roots:
            task.as_teardown(**arguments)
        return self

    def map(self, function: Any) -> XComArg:
        return Combined([self])

    def zip(self, *others: Any, fillvalue: Any = ArgNotSet()) -> XComArg:  # noqa: B008
        return Combined([self, *others], fillvalue)

    def concat(self, *others: Any) -> XComArg:
        return ConcatXComArg([self, *others])


class Combined(XComArg):
    """Results that are read side by side."""

    def __init__(self, args: list[Any], fillvalue: Any = None) -> None:
        self.args, self.fillvalue = args, fillvalue

    @property
    def roots(self) -> list[Any]:
        return list(producers(self.args))


class ConcatXComArg(Combined):
    """Results that are read one after the other."""


class ExpandInput:
    """The lists that a task or a group is mapped over. In a mapped group it stands for an item."""

    def __init__(self, value: Any) -> None:
        for result in (result for result in results_in(value) if result.key != RETURNED):
            raise LabError(f"Airflow maps only over all of {result!r}, not its key {result.key!r}.")
        self.value = value
        lists = (
            value.values()
            if isinstance(value, dict)
            else value
            if isinstance(value, list)
            else [value]
        )
        self.whole_lists = [each for each in lists if isinstance(each, XComArg)]

    def sources(self) -> Iterator[Any]:
        """The tasks that the expansion waits for. Airflow 2 counts one that gives a single item."""
        return producers(self.whole_lists if FILE.is_3 else self.value)


def results_in(value: Any) -> Iterator[XComArg]:
    """The plain results that are anywhere in this value."""
    if isinstance(value, Combined):
        yield from results_in(value.args)
    elif isinstance(value, XComArg):
        yield value
    elif isinstance(value, ExpandInput):
        yield from results_in(value.whole_lists)
    elif isinstance(value, list | tuple | set | dict):
        for part in value.values() if isinstance(value, dict) else value:
            yield from results_in(part)
    elif not isinstance(value, str | type):
        for field in getattr(type(value), "template_fields", ()):
            yield from results_in(getattr(value, field, None))


def producers(value: Any) -> Iterator[Any]:
    return (result.operator for result in results_in(value))
