"""Assets, which Airflow 2 calls datasets, and conditions on them."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from .errors import LabError


class Condition:
    """What a DAG waits for: an asset, or several that are joined by `&` and `|`."""

    has_and = False

    @property
    def assets(self) -> list[Asset]:
        """Each asset that it names, once."""
        raise NotImplementedError

    def is_met(self, updated: Collection[Asset]) -> bool:
        """Whether an event of each of these assets is enough."""
        raise NotImplementedError

    def __and__(self, other: Condition) -> AssetAll:
        return AssetAll(self, other)

    def __or__(self, other: Condition) -> AssetAny:
        return AssetAny(self, other)


@dataclass(frozen=True, repr=False)
class Asset(Condition):
    """Data that a task updates, and that can start a DAG: `orders = Asset("orders")`.

    The producer has `Task("load", outlets=[orders])`, and the consumer has `schedule=[orders]`.
    A list or `a & b` needs an event of each asset, and `a | b` needs one.
    """

    name: str
    uri: str | None = field(default=None, compare=False)  # of a loaded asset

    def __post_init__(self) -> None:
        if not (isinstance(self.name, str) and self.name.strip()):
            raise LabError(f"An Asset needs a name, such as Asset('orders'), not {self.name!r}.")

    def __repr__(self) -> str:
        return f"Asset({self.name!r})"

    def __str__(self) -> str:
        return self.name

    @property
    def assets(self) -> list[Asset]:
        """This asset alone."""
        return [self]

    def is_met(self, updated: Collection[Asset]) -> bool:
        """Whether this asset is among those."""
        return self in updated


class Joined(Condition):
    SIGN = ""

    def __init__(self, *parts: Condition) -> None:
        if not all(isinstance(part, Condition) for part in parts):
            raise LabError(f"Expected assets, such as [Asset('orders')], not {list(parts)!r}.")
        nested = (part.parts if isinstance(part, type(self)) else [part] for part in parts)
        self.parts: tuple[Condition, ...] = tuple(each for inner in nested for each in inner)
        self.has_and = isinstance(self, AssetAll) or any(part.has_and for part in self.parts)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and self.parts == other.parts

    def __hash__(self) -> int:
        return hash(self.parts)

    def __repr__(self) -> str:
        return f"({self.SIGN.join(map(repr, self.parts))})"

    def __str__(self) -> str:
        return self.SIGN.join(f"({p})" if isinstance(p, Joined) else str(p) for p in self.parts)

    @property
    def assets(self) -> list[Asset]:
        return list(dict.fromkeys(asset for part in self.parts for asset in part.assets))


class AssetAll(Joined):
    SIGN = " & "

    def is_met(self, updated: Collection[Asset]) -> bool:
        return all(part.is_met(updated) for part in self.parts)


class AssetAny(Joined):
    SIGN = " | "

    def is_met(self, updated: Collection[Asset]) -> bool:
        return any(part.is_met(updated) for part in self.parts)


def condition(schedule: Any) -> Condition | None:
    """What a schedule asks of assets, if anything. A list asks for all of them."""
    if type(schedule) in (list, tuple, set) and schedule:
        joined = AssetAll(*schedule)
        return joined if len(joined.parts) > 1 else joined.parts[0]
    return schedule if isinstance(schedule, Condition) else None


def outlet_list(name: str, value: Any) -> tuple[Asset, ...]:
    """As in Airflow, an outlet of another kind is taken, and makes no event."""
    given = value if isinstance(value, list | tuple | set) else [value] if value else []
    for each in given:
        if isinstance(each, Joined):
            raise LabError(f"{name} takes a list such as [Asset('orders')], not {value!r}.")
    return tuple(dict.fromkeys(each for each in given if isinstance(each, Asset)))
