"""The trigger rules, as one table. A rule is a list of clauses, and the first match decides."""

from collections.abc import Iterator, Mapping, Sequence
from collections.abc import Set as AbstractSet
from typing import NamedTuple

from ..dag.states import BAD, FAILED, FINAL, NONE, SKIPPED, SUCCESS, State, Word
from ..dag.trigger_rule import R


class Verdict(Word):
    """What a rule does with its task."""

    RUN = "run"
    WAIT = "wait"
    SKIPPED = "skipped"
    UPSTREAM_FAILED = "upstream_failed"


class Clause(NamedTuple):
    """Gives `verdict` if a parent is in one of `states` (if any are listed).

    An early clause applies at once; any other waits until every parent has finished.
    """

    verdict: Verdict
    states: tuple[State, ...] = ()
    early: bool = False

    @property
    def counted(self) -> tuple[State, ...]:
        """The states of the parents that a match is due to."""
        return self.states or (() if self.early else FINAL)


def as_soon_as(*states: State, then: Verdict) -> Clause:
    return Clause(then, states, early=True)


def when_done(*states: State, then: Verdict) -> Clause:
    return Clause(then, states)


RUN, SKIP, BLOCK = Verdict.RUN, Verdict.SKIPPED, Verdict.UPSTREAM_FAILED
Clauses = tuple[Clause, ...]


class Rule(NamedTuple):
    """`meaning` follows the rule's name in a sentence. `since` is its first Airflow version."""

    meaning: str
    clauses: Clauses
    since: str = ""


TABLE = {
    R.ALL_SUCCESS: Rule(
        "needs every parent to succeed",
        (
            as_soon_as(*BAD, then=BLOCK),
            as_soon_as(SKIPPED, then=SKIP),
            when_done(then=RUN),
        ),
    ),
    R.ALL_DONE: Rule(
        "needs every parent to finish, in any state",
        (when_done(then=RUN),),
    ),
    R.NONE_FAILED_MIN_ONE_SUCCESS: Rule(
        "needs every parent to succeed or be skipped, with at least one success",
        (
            as_soon_as(*BAD, then=BLOCK),
            when_done(SUCCESS, then=RUN),
            when_done(then=SKIP),
        ),
        since="2.2",
    ),
    R.ONE_FAILED: Rule(
        "needs one parent that is failed or upstream_failed",
        (as_soon_as(*BAD, then=RUN), when_done(then=SKIP)),
    ),
    R.ONE_SUCCESS: Rule(
        "needs one successful parent",
        (
            as_soon_as(SUCCESS, then=RUN),
            when_done(*BAD, then=BLOCK),
            when_done(then=SKIP),
        ),
    ),
    R.NONE_FAILED: Rule(
        "needs every parent to succeed or be skipped",
        (as_soon_as(*BAD, then=BLOCK), when_done(then=RUN)),
    ),
    R.NONE_SKIPPED: Rule(
        "needs every parent to finish without being skipped",
        (as_soon_as(SKIPPED, then=SKIP), when_done(then=RUN)),
    ),
    R.ALL_FAILED: Rule(
        "needs every parent to be failed or upstream_failed",
        (as_soon_as(SUCCESS, SKIPPED, then=SKIP), when_done(then=RUN)),
    ),
    R.ALL_SKIPPED: Rule(
        "needs every parent to be skipped",
        (as_soon_as(SUCCESS, *BAD, then=SKIP), when_done(then=RUN)),
        since="2.3",
    ),
    R.ONE_DONE: Rule(
        "needs one parent that succeeded or failed (upstream_failed does not count)",
        (as_soon_as(SUCCESS, FAILED, then=RUN), when_done(then=SKIP)),
        since="2.5",
    ),
    R.ALL_DONE_MIN_ONE_SUCCESS: Rule(
        "needs every parent to finish without being skipped, with at least one success",
        (
            as_soon_as(SKIPPED, then=SKIP),
            when_done(SUCCESS, then=RUN),
            when_done(then=BLOCK),
        ),
        since="3.1",
    ),
    R.ALL_DONE_SETUP_SUCCESS: Rule(
        "needs every parent to finish, and one setup task (if it has any) to succeed",
        (when_done(then=RUN),),
        since="2.7",
    ),
    R.ALWAYS: Rule(
        "needs nothing, and does not wait for its parents",
        (as_soon_as(then=RUN),),
        since="2.2",
    ),
}
RULES = {name: rule.clauses for name, rule in TABLE.items()}
# Once all its parents are done, all_done_setup_success asks this of those that are setups.
TEARDOWN = (when_done(SUCCESS, then=RUN), when_done(*BAD, then=BLOCK), when_done(then=SKIP))
# A task between a setup and its teardown also asks this of the setups further up.
IN_SETUP_SCOPE = RULES[R.ALL_SUCCESS]

NO_PARENTS = Clause(RUN, early=True)
WAITING = Clause(Verdict.WAIT)


def first_match(clauses: Clauses, counts: Mapping[State, int]) -> Clause:
    """The clause that decides, given parents per final state and unfinished ones under NONE."""
    if not any(counts.values()):
        return NO_PARENTS
    for clause in clauses:
        due = clause.early or not counts.get(NONE)
        if due and (not clause.states or any(map(counts.get, clause.states))):
            return clause
    return WAITING


def with_setups(clause: Clause, setups: Mapping[State, int]) -> Clause:
    """Once a teardown's rule has let it through, its setups decide, if it has any."""
    return first_match(TEARDOWN, setups) if clause.verdict is RUN and setups else clause


def possible(clauses: Clauses, parents: Sequence[AbstractSet[State]]) -> Iterator[Clause]:
    """The clauses that can decide, if each parent may be in any of its states."""
    if not parents:
        yield NO_PARENTS
        return
    ruled_out = {NONE}  # with a parent in such a state, a late clause is not reached
    for clause in clauses:
        is_due = clause.early or all(states - ruled_out for states in parents)
        if is_due and (not clause.states or any(s & set(clause.states) for s in parents)):
            yield clause
        ruled_out.update(clause.states)
