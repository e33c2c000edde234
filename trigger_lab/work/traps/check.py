"""What a check is, and what it reports."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

from ...dag.origin import Call
from ...dag.trigger_rule import R
from ...what_if import Row, WhatIf


@dataclass
class Trap:
    """One place at which a check has found something.

    task_id: the task that suffers.
    at: the task to look at. A comment that names it, or one of `also_at`, accepts the trap.
    row: a row that shows it.
    details: the other values of the check's message.
    unless: what would make it no trap, if this one is only possible.
    """

    task_id: str
    at: str
    row: Row
    details: Mapping[str, str] = field(default_factory=dict)
    unless: str = ""
    also_at: Sequence[str] = ()


class Check:
    """One kind of trap. `find` yields each that a what-if table shows.

    message: it may hold {task}, {at}, {rule} (that of `at`) and the trap's details.
    unless: what would make it no trap. A check with none is sure.
    view: the view of the lab that shows it best.
    """

    kind: ClassVar[str]
    lesson: ClassVar[str]
    message: ClassVar[str]
    advice: ClassVar[str]
    unless: ClassVar[str] = ""
    view: ClassVar[str] = "graph"
    can_be_meant: ClassVar[bool] = True
    needs_whole_graph: ClassVar[bool] = True  # it may be wrong if a part could not be read

    def __init__(self, table: WhatIf) -> None:
        self.table, self.plan = table, table.plan

    def find(self) -> Iterator[Trap]:
        raise NotImplementedError

    def what_to_do(self, trap: Trap) -> str:
        return self.advice

    def better_rules(self, task_id: str) -> Sequence[R]:
        """The rules to try as a fix for a trap at this task."""
        return ()

    def is_fixed(self, task_ids: list[str]) -> bool:
        """Whether this table has no such trap at these tasks."""
        return not any(trap.at in task_ids for trap in self.find())

    def calls(self, trap: Trap) -> tuple[Call, ...]:
        """The user's lines that lead to the trap, the innermost first."""
        return self.plan.tasks[trap.at].origin.calls

    def mistake(self, trap: Trap) -> object:
        """Traps for which this is equal are one finding, such as the copies that a loop makes."""
        return self.calls(trap) or trap.at
