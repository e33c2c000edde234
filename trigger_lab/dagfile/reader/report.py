"""What a reader is asked about one file, and what it answers. Both travel as JSON."""

from __future__ import annotations

from typing import Any, NamedTuple, TypedDict

Line = tuple[str, int]  # a file, and the number of a line in it


class Names(TypedDict):
    """The arguments that the simulator needs."""

    dag: list[str]
    task: list[str]
    lenient: list[str]  # those of a task that may be unknown without changing the graph


class Job(TypedDict):
    path: str
    text: str | None  # of a notebook's cell, which is on no disk
    airflow: str | None  # the version that was named
    names: Names
    modules: list[str]  # the folders with the user's own modules, the DAG folder first
    data: list[str]  # the folders that a relative path may mean, the root first


class Step(NamedTuple):
    """One statement of a task's code.

    | kind    | value                                                                    |
    | raise   | "fail", "fail for good" or "skip"                                        |
    | return  | the literal that it returns                                              |
    | sleep   | seconds                                                                  |
    | wait    | the seconds or the task that a sensor waits for                          |
    | if      | what `fact` must be for `then`. It is the "try", "item", "day" or "poke" |
    | work    | none: any other statement that cannot leave the function                 |
    | unknown | none: a statement after which we cannot tell what happens                |
    """

    kind: str
    value: Any = None
    fact: str = ""
    then: tuple[Step, ...] = ()
    otherwise: tuple[Step, ...] = ()

    @classmethod
    def from_json(cls, rows: Any) -> tuple[Step, ...]:
        return tuple(
            cls(kind, value, fact, cls.from_json(then), cls.from_json(otherwise))
            for kind, value, fact, then, otherwise in rows
        )


Steps = tuple[Step, ...]
NO_FUNCTION = "no function"  # the value of a callback that Airflow cannot call
UNKNOWN, WORK = Step("unknown"), Step("work")


class Results(TypedDict):
    """What a function can return."""

    known: list[Any]
    are_all: bool
    several: bool  # another result may be a list of several task ids


class CodeReport(TypedDict):
    """Its keys name a function, such as "python_callable" or "self.execute"."""

    steps: dict[str, Steps]
    results: dict[str, Results]  # only of a task that may choose between its children
    may_skip: bool
    asks_a_person: bool
    undefined: list[str]  # a name that fails the task, because the file lacks it
    returns_tasks: list[str]  # each name of a task that it returns, where a branch needs an id
    unfilled: list[str]  # the parameters for which the file gives no value


class ListReport(TypedDict, total=False):
    """One list that is mapped over. It has one of these keys, or none if we cannot tell."""

    length: int
    task: str  # which returns it
    sum: list[ListReport]  # by concat()
    min: list[ListReport]  # by zip()
    max: list[ListReport]  # by zip() with a fill value


class Expansion(TypedDict):
    lists: list[ListReport]
    sources: list[str]  # the tasks that the expansion waits for
    sets: list[str]  # the operator's arguments that differ between items


class AssetReport(TypedDict, total=False):
    kind: str  # "asset", "alias" or "unknown", which have a name; or "all" or "any" of its parts
    parts: list[AssetReport]
    name: str
    uri: str | None
    watched: bool


class TaskReport(TypedDict):
    task_id: str
    classes: list[str]  # the operator's class, then its bases
    arguments: dict[str, Any]
    written: list[str]  # the arguments that were given, and are no defaults
    parents: list[str]
    groups: list[str]  # the outermost comes first
    expansion: Expansion | None
    outlets: list[AssetReport]
    code: CodeReport
    lost_rule: str  # one that was set on the task's result
    place: str  # the file and line that made it, in words
    calls: list[tuple[str, int, int]]  # the fields of each `origin.Call`


class GroupReport(TypedDict):
    is_loop: bool
    expansion: Expansion | None


class ZoneReport(TypedDict):
    name: str
    offset: float  # seconds from UTC, for a zone that has no name


class TimetableReport(TypedDict):
    kind: str  # its class
    every: str | float  # a cron, or seconds
    zone: ZoneReport | None  # of a cron


class ScheduleReport(TypedDict):
    value: str | float | None  # a cron or a preset, or the seconds of a timedelta
    timetable: TimetableReport | None
    assets: AssetReport | None
    other: str  # the class of any other kind of schedule
    zone: ZoneReport
    moves: tuple[float, bool] | None  # its start_date: the fields of a `timetables.Now`


class DagReport(TypedDict):
    dag_id: str
    arguments: dict[str, Any]
    schedule: ScheduleReport
    default_args: dict[str, Any]
    tasks: list[TaskReport]
    groups: dict[str, GroupReport]
    edges: list[tuple[str, str, str]]  # parent, child, and the place that wired them
    comments: list[tuple[str, int, str, bool]]  # the fields of each `origin.Comment`
    keys: dict[str, Line]  # where each ignored key of default_args is written
    caveats: list[str]


class ErrorReport(TypedDict):
    type: str
    text: str
    is_explained: bool  # the text is ours, and says what to write
    argument: str  # the one at fault, if any
    undefined: str  # the name of a NameError
    where: str  # the file and line, in words
    line: Line | None
    quote: str  # the text of that line


class Report(TypedDict):
    version: str
    dags: list[DagReport]
    error: ErrorReport | None
    caveats: list[str]  # where any of its DAGs may differ from the real one
    missing: list[str]  # each thing that we lack, with the way to supply it
    may_make_dags: bool  # by a call into a missing package
    upgrade: list[ErrorReport]  # what Airflow 3 would refuse
    crons: dict[str, ErrorReport]  # each cron, with the error to give if it is wrong
    own_imports: list[str]  # for the named version, if a cell has those of a newer one


def empty_report(version: str) -> Report:
    return Report(
        version=version,
        dags=[],
        error=None,
        caveats=[],
        missing=[],
        may_make_dags=False,
        upgrade=[],
        crons={},
        own_imports=[],
    )
