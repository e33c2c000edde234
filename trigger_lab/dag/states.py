"""The states of a task instance and of a DAG run."""

from enum import StrEnum


class Word(StrEnum):
    """A string enum that prints as its string, so that a dict of them is easy to read."""

    def __repr__(self) -> str:
        return repr(self.value)


class State(Word):
    """Airflow's task states. A DAG run uses queued, running, success and failed."""

    NONE = "none"
    SCHEDULED = "scheduled"
    QUEUED = "queued"
    RUNNING = "running"
    UP_FOR_RETRY = "up_for_retry"
    UP_FOR_RESCHEDULE = "up_for_reschedule"
    DEFERRED = "deferred"
    RESTARTING = "restarting"
    AWAITING_INPUT = "awaiting_input"
    SUCCESS = "success"
    FAILED = "failed"
    UPSTREAM_FAILED = "upstream_failed"
    SKIPPED = "skipped"
    REMOVED = "removed"


NONE, SCHEDULED, QUEUED, RUNNING = State.NONE, State.SCHEDULED, State.QUEUED, State.RUNNING
SUCCESS, SKIPPED = State.SUCCESS, State.SKIPPED
FAILED, UPSTREAM_FAILED = State.FAILED, State.UPSTREAM_FAILED

FINAL = (SUCCESS, FAILED, UPSTREAM_FAILED, SKIPPED)
BAD = (FAILED, UPSTREAM_FAILED)
GOOD = (SUCCESS, SKIPPED)  # what the next run needs, if it looks back
HOLDS_SLOT = (QUEUED, RUNNING)
SCHEDULABLE = (NONE, State.UP_FOR_RETRY, State.UP_FOR_RESCHEDULE)


def concern(state: str) -> int:
    """A sort key that puts the most worrying state first. All unfinished states are alike."""
    order: tuple[str, ...] = (FAILED, UPSTREAM_FAILED, NONE, SKIPPED, SUCCESS)
    return order.index(state if state in FINAL else NONE)
