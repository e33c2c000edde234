"""What a DAG file says of a task, besides what the simulator needs."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

from ..dag.tasks import Task

TIME_SENSORS = {"TimeSensor", "TimeDeltaSensor", "DateTimeSensor", "WaitSensor"}


class Call(NamedTuple):
    file: str
    line: int
    instruction: int  # tells apart two calls on one line


class Clues(NamedTuple):
    """What a task's code tells of failures above it. It is read only where that can matter."""

    results: Sequence[str] = ()  # the tasks whose results it reads
    copes: bool = False  # it allows for a result that is missing
    reads_states: bool = False  # it asks what became of other tasks
    can_raise: bool = False
    comment: int = 0  # the line on which its author explains its rule
    expects_to_go_on: bool = False  # that comment says that it runs after a failure too
    wants_green: bool = False  # or that some failure is not to fail the run


class Choices(NamedTuple):
    """The task ids that its code can return, as a branch's does."""

    known: Sequence[list[str]] = ()
    are_all: bool = False
    several: bool = False  # it builds a list, which may hold more than one id


class Origin(str):
    """A task's `place` in words, with the facts behind it."""

    calls: tuple[Call, ...] = ()  # the user's calls that led to the task, the innermost first
    written: frozenset[str] = frozenset()  # the arguments that its author wrote out
    comments: Sequence[tuple[str, int, str]] = ()  # those addressed to us, in the DAG's files
    has_function = True  # its code is a function of the author's
    callback = ""  # what its failure callback does, if known: "logs" and no more, or "tidies"
    mails = False  # its failure sends an e-mail
    expires = False  # what it makes, such as a cluster, ends by itself after a time
    lost_rule = ""  # one that was set on its result, and so has no effect
    clues, choices = Clues(), Choices()
    has_fixed_length = False  # it maps over lists that are written out
    waits_for_time = False  # a sensor that waits for the clock, and not for data
    returns_literal = False  # a list whose length the file tells

    @classmethod
    def of(cls, spec: dict[str, Any], comments: Sequence[tuple[str, int, str]]) -> Self:
        """From a reader's description of a task."""
        self = cls(spec["place"])
        self.calls = tuple(Call(*call) for call in spec["calls"])
        self.written, self.comments = frozenset(spec["written"]), comments
        self.has_function = "PythonOperator" in spec["classes"]
        self.waits_for_time = not TIME_SENSORS.isdisjoint(spec["classes"])
        self.callback = spec["callback"]
        self.mails, self.clues = spec["mails"], Clues(**spec["clues"])
        self.lost_rule, self.expires = spec["lost_rule"], spec["expires"]
        return self


def origin(task: Task) -> Origin:
    """A task in the short spelling holds just the arguments that it was given."""
    if isinstance(task.place, Origin):
        return task.place
    found = Origin()
    found.written = frozenset(vars(task))
    return found
