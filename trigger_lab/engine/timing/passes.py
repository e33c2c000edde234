"""Which of two candidates always comes first? Time is counted in scheduler passes.

A skip travels one edge a pass, and no task's code is that quick. So after a branch, the skip of
the other path reaches the join before the chosen path can fail, whatever the durations.
"""

from collections.abc import Callable
from functools import cached_property, reduce
from math import inf
from operator import or_
from typing import NamedTuple

from ...dag.states import BAD, FINAL, NONE, State
from ..plan import Plan
from ..rules import Clause
from ..trace import Cause, TaskInstance
from .candidates import Candidate, Condition, PossibleStates
from .items import Twins


class Deadline(NamedTuple):
    """A task is certain to have `state`, `passes` passes after the task `start` has ended."""

    start: TaskInstance
    passes: float  # half a pass earlier if it wins a tie
    state: State | None  # None: a forced skip, which beats every later candidate


class Limits(NamedTuple):
    """The deadlines that a candidate must meet."""

    passes: dict[TaskInstance, float]  # by their start
    first: int  # the position of the first start
    tasks: int  # the tasks of the starts, as a bit set like those of `Passes.family`


class Passes:
    """`candidates` and `visible` belong to `Races`, which fills them in, parents first."""

    def __init__(
        self,
        plan: Plan,
        tis: list[TaskInstance],
        twins: Twins,
        candidates: Callable[[TaskInstance], list[Candidate]],
        visible: PossibleStates,
    ) -> None:
        self.plan, self.twins, self.candidates, self.visible = plan, twins, candidates, visible
        self.position = {ti: index for index, ti in enumerate(tis)}
        # For a task: the first one that it follows without fail, and by how many passes.
        self.follows: dict[TaskInstance, tuple[TaskInstance, int]] = {}

    def note(self, ti: TaskInstance) -> None:
        """Note whether this task, which has only one possible state, follows another at once."""
        last = ti.events[-1]
        is_forced = last.cause is Cause.FORCED_SKIP
        if is_forced or (
            isinstance(last.detail, Clause) and last.detail.early and last.state in FINAL
        ):
            cause = self.twins.get(last.by[0].ti, last.by[0].ti)
            if len(self.visible.get(cause, ())) == 1:
                start, passes = self.follows.get(cause, (cause, 0))
                self.follows[ti] = (start, passes + (0 if is_forced else 1))

    def is_certain(self, candidate: Candidate) -> bool:
        """Whether its clause applies in every order of events, unless another comes first."""
        clause = candidate.clause
        if not (clause.early and clause.states):
            return False
        return self.visible[candidate.trigger].issubset(clause.states)

    def in_time(self, candidates: list[Candidate], skips: list[Candidate]) -> list[Candidate]:
        """Drop each candidate that always comes after a certain one, or after one of `skips`."""
        deadlines = [Deadline(skip.trigger, 0.5, None) for skip in skips]
        deadlines += [self._deadline_of(c) for c in candidates if not c.ran and self.is_certain(c)]
        if not deadlines:
            return candidates
        kinds = {(each.ran, each.state) for each in candidates}
        limits = {kind: self._limits(deadlines, *kind) for kind in kinds}
        return [c for c in candidates if not self._is_late(c, limits[c.ran, c.state])]

    def _deadline_of(self, certain: Candidate) -> Deadline:
        start, passes = self.follows.get(certain.trigger, (certain.trigger, 0))
        # Seen in the same pass, a rule's failure beats a skip. A list's may or may not.
        wins_ties = certain.state in BAD and certain.passes > 0
        return Deadline(start, passes + (0.5 if wins_ties else 1), certain.state)

    def _limits(self, deadlines: list[Deadline], ran: bool, state: State) -> Limits:
        """A deadline binds the candidates that would give the task another end."""
        limits: dict[TaskInstance, float] = {}
        for start, passes, given in deadlines:
            if ran or given is not state:
                limits[start] = min(limits.get(start, inf), passes)
        first = min(map(self.position.__getitem__, limits), default=0)
        return Limits(limits, first, sum({1 << self.plan.depth[ti.task_id] for ti in limits}))

    @cached_property
    def family(self) -> dict[str, int]:
        """Each task with its upstream tasks, as a bit set: an int with a bit for each task."""
        family: dict[str, int] = {}
        for bit, name in enumerate(self.plan.order):
            family[name] = reduce(or_, map(family.__getitem__, self.plan.parents[name]), 1 << bit)
        return family

    def _is_late(self, candidate: Candidate, limits: Limits) -> bool:
        if not any(limits.tasks & self.family[ti.task_id] for ti, _ in candidate.conditions):
            return False  # it waits for no start
        upstream = self._upstream(candidate, limits.first)
        for index, start in enumerate(upstream):
            if start in limits.passes:
                fewest = self._fewest_passes(start, upstream[index + 1 :])
                if _earliest(candidate, fewest) > limits.passes[start]:
                    return True
        return False

    def _upstream(self, candidate: Candidate, first: int) -> list[TaskInstance]:
        """The tasks that a candidate may have to wait for, from that position on, parents first."""
        found: set[TaskInstance] = set()
        todo = [candidate]
        while todo:
            for ti, _ in todo.pop().conditions:
                if ti not in found and self.position.get(ti, -1) >= first:
                    found.add(ti)
                    todo += self.candidates(ti) if self.position[ti] > first else ()
        return sorted(found, key=self.position.__getitem__)

    def _fewest_passes(
        self, start: TaskInstance, later: list[TaskInstance]
    ) -> dict[Condition, float]:
        """How soon after `start` each later task can end, in each of its states and in any."""
        fewest: dict[Condition, float] = {Condition(start, s): 0 for s in (None, *FINAL)}
        for ti in later:
            for candidate in self.candidates(ti):
                if candidate.state is not NONE:
                    passes = _earliest(candidate, fewest)
                    for condition in (Condition(ti, candidate.state), Condition(ti, None)):
                        fewest[condition] = min(fewest.get(condition, inf), passes)
        return fewest


def _earliest(candidate: Candidate, fewest: dict[Condition, float]) -> float:
    """A candidate comes after the last of its conditions: -inf if it need not wait for `start`."""
    met = (fewest.get(condition, -inf) for condition in candidate.conditions)
    return max(met, default=-inf) + candidate.passes
