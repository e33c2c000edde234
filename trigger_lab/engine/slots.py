"""A limited number of slots, and a line of tasks that wait for them."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from ..dag.states import HOLDS_SLOT, State


@dataclass(eq=False, slots=True)
class Limit:
    """A number of slots. `name` is Airflow's setting, and a pool that is missing has no size."""

    name: str
    size: float | None
    pool: str = ""
    held_in: tuple[State, ...] = HOLDS_SLOT  # the states in which a task takes slots
    used: int = 0
    blocked: list[WaitingLine] = field(default_factory=list)  # those it holds back, best first

    def has_room(self, slots: int = 1) -> bool:
        return self.size is not None and self.used + slots <= self.size


class Waiter(NamedTuple):
    """A scheduled task instance. The fields are in Airflow's order, so the smallest goes first."""

    minus_weight: int
    logical_date: datetime
    map_index: int
    position_in_dag: int
    arrival: int  # no two are equal
    ti: Any  # a TaskInstance, which in turn refers to its line


@dataclass(eq=False, slots=True)
class WaitingLine:
    """Scheduled tasks that need the same slots: if the first does not fit, none does."""

    needs: dict[Limit, int]  # how many slots each task takes of each limit
    waiting: list[Waiter] = field(default_factory=list)  # a heap
    blocked_by: Limit | None = None
    held_by: list[tuple[float, Limit]] = field(default_factory=list)  # since when, for `why`

    def first(self) -> Waiter:
        return self.waiting[0]

    def obstacle(self) -> Limit | None:
        """The first limit that has no room for one more task of this line."""
        for limit, slots in self.needs.items():
            if not limit.has_room(slots):
                return limit
        return None

    def move(self, old: State, new: State) -> None:
        """Take or free slots for a task of this line whose state changes."""
        for limit, slots in self.needs.items():
            if (new in limit.held_in) != (old in limit.held_in):
                limit.used += slots if new in limit.held_in else -slots
