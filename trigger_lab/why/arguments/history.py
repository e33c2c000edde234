"""What an account reads."""

from collections.abc import Callable
from typing import Any

from ...dag.states import FINAL, SCHEDULED
from ...engine.attempts import End
from ...engine.snapshot import Snapshot
from ...engine.trace import Cause, Event

TOLD = ""  # the account of an argument that the rest of the answer already explains


class History:
    """The events of one task instance, since it was last cleared.

    `event` is the newest of them, and `ruling` started or ended the task.
    """

    def __init__(self, view: Snapshot, event: Event, ruling: Event) -> None:
        self.view, self.event, self.ruling, self.ti = view, event, ruling, event.ti
        self.task: Any = self.ti.task  # each account knows its kind of task
        whole = self.ti.run.unexpanded.get(self.ti.task_id) if self.ti.map_index >= 0 else None
        events = [
            e for e in (whole.events if whole else []) + self.ti.events if e.time <= view.time
        ]
        cleared = [index for index, each in enumerate(events) if each.cause is Cause.CLEARED]
        self.events = events[max(cleared, default=0) :]
        self.ends: list[End] = [  # of its tries
            e.detail for e in self.events if isinstance(e.detail, End) and e.state is not SCHEDULED
        ]

    def caused_by(self, cause: Cause) -> list[Event]:
        return [event for event in self.events if event.cause is cause]

    @property
    def was_scheduled(self) -> bool:
        return any(event.state is SCHEDULED for event in self.events)

    @property
    def is_over(self) -> bool:
        """Whether the task or its run has ended."""
        return self.event.state in FINAL or self.view.state in FINAL

    @property
    def end(self) -> End | None:
        """The end of the try that gave the task its state, if a try did."""
        return self.ends[-1] if self.ends and self.event.detail is self.ends[-1] else None


Accounts = dict[str, Callable[[History, str], str]]
