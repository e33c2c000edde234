"""A limited number of slots, and a line of tasks that wait for them."""

from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from ..dag.states import HOLDS_SLOT, State

Waiter = TypeVar("Waiter")


@dataclass(eq=False, slots=True)
class Limit:
    """A number of slots. `name` is Airflow's setting, and a pool that is missing has no size."""

    name: str
    size: float | None
    pool: str = ""
    held_in: tuple[State, ...] = HOLDS_SLOT  # the states in which a task takes slots
    used: int = 0
    parked: list[Any] = field(default_factory=list)  # a heap of the lines that it holds back


@dataclass(eq=False, slots=True)
class Line(Generic[Waiter]):
    """Scheduled tasks that need the same slots, so that only the first needs to be asked."""

    needs: dict[Limit, int]
    waiting: list[tuple[tuple[Any, ...], int, Waiter]] = field(default_factory=list)
    held_by: list[tuple[float, Limit]] = field(default_factory=list)
    ticket: int = 0  # only the newest entry for it in a heap counts

    def obstacle(self) -> Limit | None:
        """The first limit that has no room for one more task of this line."""
        for limit, slots in self.needs.items():
            if limit.size is None or limit.used + slots > limit.size:
                return limit
        return None

    def move(self, old: State, new: State) -> None:
        """Take or free slots for a task of this line whose state changes."""
        for limit, slots in self.needs.items():
            if (new in limit.held_in) != (old in limit.held_in):
                limit.used += slots if new in limit.held_in else -slots
