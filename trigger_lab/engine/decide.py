"""Ask one trigger rule about one set of parents."""

from collections import Counter
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from ..dag.errors import LabError, NotModelled, unknown
from ..dag.states import FINAL, NONE, State
from ..dag.trigger_rule import R, TriggerRule
from .rules import Clause, Verdict, first_match, with_setups
from .versions import NEWEST, get_version

STATES = list(State)


class Decision(NamedTuple):
    """A rule's answer: `verdict` is "run", "wait", "skipped" or "upstream_failed"."""

    verdict: Verdict
    rule: TriggerRule
    clause: Clause

    def __repr__(self) -> str:
        return f"Decision(verdict={self.verdict!r}, rule={self.rule!r})"


def tally(states: Iterable[State]) -> Counter[State]:
    """Count states as a rule does: all unfinished ones are alike."""
    return Counter(state if state in FINAL else NONE for state in states)


def _states(names: Iterable[str | None]) -> list[State]:
    if isinstance(names, str) or not isinstance(names, Iterable):
        raise LabError(f"Give the parents' states as a list, such as ['failed'], not {names!r}.")
    words = [NONE if name is None else name for name in names]
    for word in words:
        if word not in STATES:
            raise unknown("task state", word, State)
        if word == State.REMOVED:
            raise NotModelled("A parent in the state 'removed' is not modelled. Leave it out.")
    return [State(word) for word in words]


def decide(
    rule: str,
    parents: Iterable[str | None],
    airflow: str = NEWEST,
    *,
    setups: Iterable[str | None] = (),
) -> Decision:
    """What `rule` does with a task whose direct parents are in these states.

    >>> decide("one_success", ["failed", "running"]).verdict
    'wait'

    The verdict is "run", "wait", "skipped" or "upstream_failed".
    airflow: "3.4", "3.1", "2.11" or "1.10".
    setups: the states of further parents that are setup tasks.
    """
    version = get_version(airflow)
    known, setup_states = version.rule(rule), _states(setups)
    clause = first_match(version.rules[known], tally(_states(parents) + setup_states))
    if known is R.ALL_DONE_SETUP_SUCCESS:
        clause = with_setups(clause, tally(setup_states))
    return Decision(clause.verdict, known, clause)


@cache
def verdict(rule: str, parents: frozenset[str], airflow: str) -> Verdict:
    """`decide` for searches that ask again and again. A rule asks only which states occur."""
    return decide(rule, parents, airflow).verdict
