"""Which of two candidates always comes first? Time is counted in scheduler passes.

A skip travels one edge a pass, and no task's code is that quick. So after a branch, the skip of
the other path reaches the join before the chosen path can fail, whatever the durations.
"""

from math import inf
from typing import NamedTuple

from ...dag.states import BAD, FINAL, NONE, State
from ..rules import Clause
from ..trace import Cause, TaskInstance
from .candidates import Candidate, Condition, PossibleStates


class Deadline(NamedTuple):
    """A task is certain to have `state`, `passes` passes after the task `start` has ended."""

    start: TaskInstance
    passes: float  # half a pass earlier if it wins a tie
    state: State | None  # None: a forced skip, which beats every later candidate


class Passes:
    """`candidates` and `visible` belong to `Races`, which fills them in, parents first."""

    def __init__(
        self,
        tis: list[TaskInstance],
        candidates: dict[TaskInstance, list[Candidate]],
        visible: PossibleStates,
    ) -> None:
        self.tis, self.candidates, self.visible = tis, candidates, visible
        self.position = {ti: index for index, ti in enumerate(tis)}
        # For each task: the first one that it follows without fail, and by how many passes.
        self.follows: dict[TaskInstance, tuple[TaskInstance, int]] = {}
        # For each start: the fewest passes to each condition, and how many of `tis` that covers.
        self.fewest: dict[TaskInstance, dict[Condition, float]] = {}
        self.covered: dict[TaskInstance, int] = {}

    def note(self, ti: TaskInstance) -> None:
        """Note whether this task's end follows at once from another's."""
        last = ti.events[-1]
        is_forced = last.cause is Cause.FORCED_SKIP
        is_early = isinstance(last.detail, Clause) and last.detail.early and last.state in FINAL
        self.follows[ti] = (ti, 0)
        if (is_forced or is_early) and self.has_one_state(ti) and self.has_one_state(last.by[0].ti):
            start, passes = self.follows[last.by[0].ti]
            self.follows[ti] = (start, passes + (0 if is_forced else 1))

    def has_one_state(self, ti: TaskInstance) -> bool:
        """Whether its children see the same state in every order of events."""
        return len(self.visible.get(ti, ())) == 1

    def is_certain(self, candidate: Candidate) -> bool:
        """Whether its clause applies in every order of events, unless another comes first."""
        clause = candidate.clause
        if not (clause.early and clause.states):
            return False
        return self.visible[candidate.trigger] <= set(clause.states)

    def in_time(self, candidates: list[Candidate], skips: list[Candidate]) -> list[Candidate]:
        """Drop each candidate that always comes after a certain one, or after one of `skips`."""
        deadlines = {Deadline(skip.trigger, 0.5, None) for skip in skips}
        for each in candidates:
            if not each.ran and self.is_certain(each):
                deadlines.add(self._deadline_of(each))
        return [each for each in candidates if not any(self._misses(each, d) for d in deadlines)]

    def _deadline_of(self, certain: Candidate) -> Deadline:
        start, passes = self.follows[certain.trigger]
        # Seen in the same pass, a rule's failure beats a skip. A list's may or may not.
        wins_ties = certain.state in BAD and certain.passes > 0
        return Deadline(start, passes + (0.5 if wins_ties else 1), certain.state)

    def _misses(self, candidate: Candidate, deadline: Deadline) -> bool:
        differs = candidate.ran or deadline.state is not candidate.state
        return differs and self._passes_after(deadline.start, candidate) > deadline.passes

    def _passes_after(self, start: TaskInstance, candidate: Candidate) -> float:
        """The fewest passes from that task's end to this candidate: -inf if it need not wait."""
        if start not in self.fewest:
            self.fewest[start] = {Condition(start, state): 0 for state in (None, *FINAL)}
            self.covered[start] = self.position[start] + 1
        fewest, covered = self.fewest[start], self.covered[start]
        needed = max((self.position[each.ti] + 1 for each in candidate.conditions), default=0)
        for ti in self.tis[covered:needed]:
            self._add_fewest(ti, fewest)
        self.covered[start] = max(covered, needed)
        return _earliest(candidate, fewest)

    def _add_fewest(self, ti: TaskInstance, fewest: dict[Condition, float]) -> None:
        """Work out how soon this task can end, in each of its states and in any."""
        for candidate in self.candidates[ti]:
            if candidate.state is not NONE:
                passes = _earliest(candidate, fewest)
                for condition in (Condition(ti, candidate.state), Condition(ti, None)):
                    fewest[condition] = min(fewest.get(condition, inf), passes)


def _earliest(candidate: Candidate, fewest: dict[Condition, float]) -> float:
    """A candidate comes after the last of its conditions."""
    met = (fewest.get(condition, -inf) for condition in candidate.conditions)
    return max(met, default=-inf) + candidate.passes
