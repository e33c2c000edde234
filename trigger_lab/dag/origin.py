"""What a DAG file tells of a task or a DAG, besides its arguments."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple


class Call(NamedTuple):
    """A place in the user's code."""

    file: str
    line: int
    instruction: int = 0  # tells apart two calls on one line


class Choices(NamedTuple):
    """The task ids that its code can return, as a branch's does."""

    known: Sequence[list[str]] = ()
    are_all: bool = False
    several: bool = False  # it builds a list, which may hold more than one id


class Comment(NamedTuple):
    """A comment that starts with `trigger-lab:`, and its text after that."""

    file: str
    line: int
    text: str
    is_in_other_dag: bool  # it stands in code that makes the tasks of other DAGs only


@dataclass(frozen=True)
class TaskOrigin:
    calls: tuple[Call, ...] = ()  # the user's calls that led to the task, the innermost first
    choices: Choices = field(default_factory=Choices)
    lost_rule: str = ""  # one that was set on its result, and so has no effect
    has_fixed_length: bool = False  # it maps over lists that are written out
    returns_literal: bool = False  # a list whose length the file tells
    waits_for_time: bool = False  # a sensor that waits for the clock, and not for data


@dataclass(frozen=True)
class DagOrigin:
    is_fully_read: bool = True  # no placeholder could have changed the graph
    cell: str = ""  # the text of its `%%dag` cell, with the first line
    comments: Sequence[Comment] = ()
    start_gaps: Sequence[str] = ()  # not modelled, and could change which DAG runs start
    faults: Sequence[str] = ()  # mistakes that Airflow imports, and that show only in a run
    # Where each of its `upgrade_notes` and `misplaced_arguments` is written, if that is known.
    places: Mapping[str, Call] = field(default_factory=dict)
