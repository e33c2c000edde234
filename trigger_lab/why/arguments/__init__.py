"""For each argument that is written on a task: whether it acted, and if it did not, why not.

Each argument has an account: a function that reads the task's events, and gives the rest of a
sentence that starts with the argument's name. Arguments with the same words share a sentence.
"""

from ...dag.tasks import Sensor, Task, TriggerDagRun
from ...engine.snapshot import Snapshot
from ...engine.trace import Cause, Event
from ..words import names
from . import sensors, slots, start, tries, triggers
from .history import Accounts, History

OF_EVERY_TASK = start.ACCOUNTS | slots.ACCOUNTS | tries.ACCOUNTS
# The simulator's own three, and one that acts only on other tasks.
WITHOUT_ACCOUNT = {"duration", "outcome", "may_skip", "is_setup"}


def accounts_of(kind: type[Task]) -> Accounts:
    """In the order in which they are told."""
    if issubclass(kind, TriggerDagRun):
        return OF_EVERY_TASK | triggers.ACCOUNTS
    return OF_EVERY_TASK | (sensors.ACCOUNTS if issubclass(kind, Sensor) else {})


def accounts(view: Snapshot, event: Event, ruling: Event) -> list[str]:
    """One line, if there is anything to say. A real run does not show enough for this."""
    given, table = event.ti.task.given(), accounts_of(type(event.ti.task))
    written = [name for name in table if name in given]
    if view.real or not written:
        return []
    history = History(view, event, ruling)
    alike: dict[str, list[str]] = {}
    for name in written:
        words = _too_early(history, name) or table[name](history, name)
        alike.setdefault(words, []).append(name)
    sentences = [f"{names(each, len(each))} {words}." for words, each in alike.items() if words]
    # The lines before this one can be about upstream tasks.
    return [f"Arguments of `{event.ti.name}`: {' '.join(sentences)}"] if sentences else []


def _too_early(history: History, name: str) -> str:
    """The account of an argument that acts at a step which the task did not reach."""
    if name in start.ACCOUNTS or history.caused_by(Cause.STARTED):
        return ""
    if history.caused_by(Cause.EMPTY):
        return "had no effect, because Airflow does not run an empty task"
    if name in slots.ACCOUNTS and history.was_scheduled:
        return ""
    again = " again" if history.caused_by(Cause.CLEARED) else ""
    if history.is_over:
        return f"had no effect, because the task did not start{again}"
    return f"had no effect so far, because the task has not started{again}"
