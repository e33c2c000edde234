"""How rules, states, times and lists are put into words. `Backticks` mark a name."""

import re
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from html import escape
from typing import Any

from ..dag.outcomes import Each, Outcome, PerItem, PerRun, Script, Wait, to_script
from ..dag.states import FAILED, NONE, SKIPPED, SUCCESS, State
from ..dag.tasks import Branch, LatestOnly, ShortCircuit, Task
from ..dag.trigger_rule import R, TriggerRule
from ..engine.rules import RULES, TABLE, Clause, Verdict
from ..engine.trace import Cause, DagRun, Event
from ..engine.versions import Version

PAST = {  # of one task, and of several
    SUCCESS: ("succeeded", "succeeded"),
    FAILED: ("failed", "failed"),
    SKIPPED: ("was skipped", "were skipped"),
    NONE: ("has not started", "have not started"),
}
DOES = {SUCCESS: "succeeds", FAILED: "fails", SKIPPED: "skips itself"}
SYMBOLS = {
    SUCCESS: "✓",
    FAILED: "✕",
    State.UPSTREAM_FAILED: "↑",
    SKIPPED: "»",
    State.RUNNING: "▸",
    State.QUEUED: "…",
    State.SCHEDULED: "‖",
    State.UP_FOR_RETRY: "↻",
    State.UP_FOR_RESCHEDULE: "◔",
    State.DEFERRED: "☾",
    NONE: "○",
}
VERDICT = {
    Verdict.RUN: "runs",
    Verdict.WAIT: "waits",
    Verdict.SKIPPED: "is skipped",
    Verdict.UPSTREAM_FAILED: "is upstream_failed",
}


def clock(seconds: float) -> str:
    """0:20, 1:05:00 or 7d 0:00:00."""
    minutes, second = divmod(round(seconds), 60)
    hours, minute = divmod(minutes, 60)
    days, hour = divmod(hours, 24)
    if not hours:
        return f"{minute}:{second:02}"
    return (f"{days}d " if days else "") + f"{hour}:{minute:02}:{second:02}"


def time_in(run: DagRun | None, seconds: float) -> str:
    """A moment of a simulated run as `clock` has it, or of a real one as 02:14:07 UTC."""
    if not (run and run.real):
        return clock(seconds)
    time = run.real.began + timedelta(seconds=seconds)
    date = "" if time.date() == run.real.today else f" on {time:%Y-%m-%d}"
    return f"{time:%H:%M:%S} UTC{date}"


def time_of(event: Event) -> str:
    return time_in(event.ti.run, event.time)


def day(date: datetime) -> str:
    """A date, with its time unless that is midnight."""
    return f"{date:%Y-%m-%d %H:%M}".removesuffix(" 00:00")


def span(seconds: Any) -> str:
    """45 s, 5 min, 2 h or 7 days."""
    for unit, size, fewest in (("days", 86400, 2), ("h", 3600, 1), ("min", 60, 1)):
        if seconds >= fewest * size and seconds % size == 0:
            return f"{seconds / size:g} {unit}"
    return f"{seconds:g} s"


def listing(items: Sequence[str], most: int = 4, last: str = "and") -> str:
    """a, b and c; or a, b, c and 7 more."""
    if len(items) > most:
        items = [*items[: most - 1], f"{len(items) - most + 1} more"]
    return f" {last} ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def counted(number: float, noun: str) -> str:
    """1 slot, 2 slots."""
    return f"{number} {noun}{'' if number == 1 else 's'}"


def names(items: Sequence[str], most: int = 4) -> str:
    """A listing of names, each in backticks."""
    return listing([f"`{item}`" for item in items], most)


def told(events: Iterable[Event]) -> str:
    """What happened to the tasks of these events."""
    return happened([(event.ti.name, event.state) for event in events])


def told_with_time(events: Sequence[Event]) -> str:
    """Like `told`, with the time if there is only one event, and it is a task's own end."""
    if len(events) != 1 or events[0].state not in (SUCCESS, FAILED, SKIPPED):
        return told(events)
    if events[0].cause is Cause.UNEXPLAINED:  # a mark keeps the old time
        return told(events)
    return f"{told(events)} at {time_of(events[0])}"


def happened(states: Sequence[tuple[str, State]]) -> str:
    """`a` and `b` succeeded, and `c` was skipped."""
    groups: dict[State, list[str]] = {}
    for name, state in states:
        groups.setdefault(state, []).append(name)
    parts = []
    for state, members in groups.items():
        one, several = PAST.get(state, (f"is {state}", f"are {state}"))
        verb = one if len(members) == 1 else several
        parts.append(f"{names(members)} {verb}")
    return listing(parts, most=9)


def meaning(rule: TriggerRule, version: Version) -> str:
    """What a rule needs on that version. An old one may need what another rule needs today."""
    clauses = version.rules[rule]
    same = (other for other in RULES if RULES[other] == clauses != RULES[rule])
    return TABLE[next(same, rule)].meaning


def ruling_in_words(
    name: str, version: Version, clause: Clause, facts: str, unfinished: Sequence[str]
) -> str:
    """A rule, the `facts` about the parents that decided it, and those it did not wait for."""
    rule = version.rule(name)
    needs = meaning(rule, version)
    if rule is R.ALWAYS:
        return f"`{name}` {needs}"
    and_or_but = "and" if clause.verdict is Verdict.RUN else "but"
    sentences = [f"`{name}` {needs}, {and_or_but} {facts}"]
    if clause.early and unfinished:
        sentences.append(f"It did not wait for {names(unfinished)}")
    is_old_skip = clause.verdict is Verdict.SKIPPED and version.rules[rule] != RULES[rule]
    if is_old_skip or needs != TABLE[rule].meaning:
        sentences.append(f"This is the behaviour of Airflow {version.name}")
    return ". ".join(sentences)


def clause_in_words(clause: Clause) -> str:
    """When a clause applies: as soon as a parent is skipped."""
    which = listing(["successful" if s is SUCCESS else s for s in clause.states], last="or")
    if clause.early:
        return f"as soon as a parent is {which}" if which else "at once"
    return "when all parents are done" + (f" and one is {which}" if which else "")


def outcome_in_words(script: Outcome | Wait | Each) -> str:
    """What a task does, to follow the word "it"."""
    if isinstance(script, Each):
        return _each_in_words(script)
    if isinstance(script, Wait):
        return _wait_in_words(script)
    hook = "" if script.raised_in == "execute" else f" in {script.raised_in}"
    duration = "" if script.duration is None else f" after {span(script.duration)}"
    return f"{_ending_in_words(script)}{hook}{duration}"


def _each_in_words(script: Each) -> str:
    parts = [outcome_in_words(part) for part in script]
    if isinstance(script, PerItem):
        has = f"has {counted(len(parts), 'item')}"
        return f"{has}: {', '.join(parts[:6])}" if parts else has
    unit = "run" if isinstance(script, PerRun) else "try"
    whens = [f"in {unit} {n}" for n in range(1, len(parts))] + [f"from {unit} {len(parts)} on"]
    steps = zip(parts, whens, strict=True)
    unusual = [f"{part} {when}" for part, when in steps if part != DOES[SUCCESS]]
    return listing(unusual, 9) or DOES[SUCCESS]


def _wait_in_words(wait: Wait) -> str:
    if isinstance(wait.until, str):
        return f"waits for {wait.until}"
    if wait.until is not None:
        return f"is true after {span(wait.until)}"
    if wait.pokes:
        return f"{outcome_in_words(to_script(wait.then))} at poke {wait.pokes}"
    return "is never true"


def _ending_in_words(outcome: Outcome) -> str:
    if outcome.worker_dies:
        return "loses its worker"
    if not outcome.retry:
        return "raises AirflowFailException"
    if outcome.ending is not SUCCESS or outcome.returns is None:
        return DOES[State(outcome.ending)]
    if isinstance(outcome.returns, tuple):
        return f"picks {listing(outcome.returns) or 'nothing'}"
    return f"returns {outcome.returns}"


def what_it_does(task: Task, script: Script) -> str:
    """Like `outcome_in_words`, with what plain success means for this kind of task."""
    if script == Task.outcome and isinstance(task, Branch | ShortCircuit):
        script = to_script(task.picks() if isinstance(task, Branch) else True)
    words = outcome_in_words(script)
    older = isinstance(task, LatestOnly)
    return words.replace("returns False", "is not in the latest run") if older else words


def plain(text: str) -> str:
    """The text without its marks, for a terminal."""
    return text.replace("`", "")


def markdown(text: str) -> str:
    """One line of Markdown in which only the `names` are code, and all else stays text."""
    parts = " ".join(text.split()).replace("|", r"\|").split("`")
    escaped = [re.sub(r"[][*_<>&#@~$!]|\\(?!\|)", r"\\\g<0>", part) for part in parts]
    return "".join(f"`{parts[n]}`" if n % 2 and parts[n] else escaped[n] for n in range(len(parts)))


def html(text: Any) -> str:
    """Escape the text, then set its `names` as code."""
    return re.sub("`([^`]*)`", r"<code>\1</code>", escape(str(text), quote=False))
