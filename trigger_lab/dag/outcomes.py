"""What a task's own code does if it gets to run."""

from dataclasses import KW_ONLY, dataclass, replace
from datetime import timedelta
from typing import Any, Self

from .arguments import flag, one_of, seconds, whole
from .errors import LabError, unknown
from .states import FAILED, SKIPPED, SUCCESS, State

ENDINGS = (SUCCESS, FAILED, SKIPPED)


@dataclass(frozen=True)
class Outcome:
    """One try in detail: `Outcome("failed", duration=90)`.

    ending: "success", "failed" or "skipped" (the code raises AirflowSkipException).
    returns: a branch's list of task ids, or a short circuit's True or False.
    duration: seconds or a timedelta. The default is the task's own duration.
    retry: False makes a failure an AirflowFailException, which is never retried.
    worker_dies: the worker goes silent after `duration`, until the heartbeat timeout.
    raised_in: "pre_execute" or "post_execute", if a hook raises in place of the code.
    """

    ending: str = SUCCESS
    _: KW_ONLY
    returns: Any = None
    duration: float | timedelta | None = None
    retry: bool = True
    worker_dies: bool = False
    raised_in: str = "execute"

    def __post_init__(self) -> None:
        if self.ending not in ENDINGS:
            if self.ending in list(State):
                raise LabError(
                    f"A task cannot choose {self.ending!r}: only the scheduler sets that state. "
                    "Its own code ends as 'success', 'failed' or 'skipped'."
                )
            raise unknown("outcome", self.ending, ENDINGS)
        flag("retry", self.retry)
        one_of("execute", "pre_execute", "post_execute")("raised_in", self.raised_in)
        ending = FAILED if flag("worker_dies", self.worker_dies) else State(self.ending)
        object.__setattr__(self, "ending", ending)
        if self.duration is not None:
            object.__setattr__(self, "duration", seconds("duration", self.duration))
        if isinstance(self.returns, list):
            object.__setattr__(self, "returns", tuple(self.returns))


@dataclass(frozen=True)
class Wait:
    """A sensor whose pokes say "not yet". `Wait()` never turns true.

    until: it turns true this many seconds into the run, or once this task's code has ended.
    pokes: this poke, counted over all tries, ends as `then`.
    """

    until: float | timedelta | str | None = None
    _: KW_ONLY
    pokes: int | None = None
    then: str | Outcome = SUCCESS

    def __post_init__(self) -> None:
        if not isinstance(self.until, str | None):
            object.__setattr__(self, "until", seconds("until", self.until))
        if self.pokes is not None:
            whole(1)("pokes", self.pokes)
        if not isinstance(self.then, Outcome):
            object.__setattr__(self, "then", Outcome(self.then))


class Each(tuple[Any, ...]):
    """Outcomes in a row, of which one applies."""

    def __new__(cls, *outcomes: Any) -> Self:
        if not outcomes and cls is not PerItem:
            raise LabError(f"{cls.__name__} needs at least one outcome.")
        return super().__new__(cls, outcomes)

    def __getnewargs__(self) -> tuple[Any, ...]:
        return tuple(self)

    def __eq__(self, other: object) -> bool:
        return type(self) is type(other) and super().__eq__(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return super().__hash__()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(repr, self))})"


class PerTry(Each):
    """An outcome for each try; the last repeats. `PerTry("failed", "success")`"""


class PerRun(Each):
    """An outcome for each DAG run; the last repeats. `PerRun("success", "failed", "success")`"""


class PerItem(Each):
    """An outcome for each instance of a mapped task. `PerItem()` is the empty list."""


Script = Outcome | Wait | Each
PLAIN = {ending.value: Outcome(ending) for ending in ENDINGS}
SUCCEEDS = PLAIN[SUCCESS]


def to_script(value: Any) -> Script:
    """Spell out the short forms: an ending, a branch's list, a short circuit's bool."""
    if isinstance(value, str):
        return PLAIN.get(value) or Outcome(value)
    if isinstance(value, Outcome | Wait):
        return value
    if isinstance(value, Each):
        return type(value)(*map(to_script, value))
    if isinstance(value, bool | list | tuple):
        return Outcome(returns=value)
    raise LabError(
        f"{value!r} is not an outcome. Give 'success', 'failed' or 'skipped', a list of task ids "
        "for a branch ([] for none), or True or False for a short circuit."
    )


def steps(script: Script) -> list[Outcome | Wait]:
    """Every single try that the script describes."""
    return [s for part in script for s in steps(part)] if isinstance(script, Each) else [script]


def step_for(script: Script, run: int, item: int, try_number: int) -> Outcome | Wait:
    """The step for one try of one task instance."""
    while isinstance(script, Each):
        index = {PerRun: run, PerItem: item, PerTry: try_number - 1}[type(script)]
        script = script[min(index, len(script) - 1)]
    return script


def map_length(script: Script, run: int, default: int) -> int:
    """How many instances a mapped task has in this run."""
    while isinstance(script, PerRun | PerTry):
        script = script[min(run, len(script) - 1) if isinstance(script, PerRun) else 0]
    return len(script) if isinstance(script, PerItem) else default


def fails_to_the_end(script: Script) -> bool:
    """Whether some instance uses up all its retries."""
    if isinstance(script, Each):
        return any(map(fails_to_the_end, script[-1:] if isinstance(script, PerTry) else script))
    return isinstance(script, Outcome) and script.ending is FAILED and script.retry


def with_duration(script: Script, duration: float) -> Script:
    """The same script, with each try taking this long."""
    if isinstance(script, Each):
        return type(script)(*(with_duration(part, duration) for part in script))
    return replace(script, duration=duration) if isinstance(script, Outcome) else script
