"""Which of two ways always comes first? Time is counted in scheduler passes.

A skip travels one edge a pass, and no task's code is that quick. So below a branch, the skip of
the other path reaches the join before the chosen path can fail, whatever the durations.
"""

from math import inf
from typing import NamedTuple

from ...dag.states import BAD, FINAL, NONE, State
from ..rules import Clause
from ..trace import Cause, TaskInstance
from .ways import Need, Way


class Rival(NamedTuple):
    """Something that is sure to happen, `passes` passes after the task `start` has ended."""

    start: TaskInstance
    passes: float  # with a half for one that wins a tie
    state: State | None  # None: a forced skip, which no way survives


class Order:
    """`ways` and `seen` belong to the caller, who fills them for each task, parents first."""

    def __init__(
        self,
        tis: list[TaskInstance],
        ways: dict[TaskInstance, list[Way]],
        seen: dict[TaskInstance, set[State]],
    ) -> None:
        self.tis, self.ways, self.seen = tis, ways, seen
        self.position = {ti: index for index, ti in enumerate(tis)}
        # For each task: the first one that it follows without fail, and by how many passes.
        self.follows: dict[TaskInstance, tuple[TaskInstance, int]] = {}
        # For each start: the fewest passes to each need, and how far that has been worked out.
        self.fewest: dict[TaskInstance, dict[Need, float]] = {}
        self.worked_out: dict[TaskInstance, int] = {}

    def note(self, ti: TaskInstance) -> None:
        """Note whether this task's end follows at once from another's."""
        last = ti.events[-1]
        is_forced = last.cause is Cause.FORCED_SKIP
        is_early = isinstance(last.detail, Clause) and last.detail.early and last.state in FINAL
        self.follows[ti] = (ti, 0)
        if (is_forced or is_early) and self.is_sure(ti) and self.is_sure(last.by[0].ti):
            start, passes = self.follows[last.by[0].ti]
            self.follows[ti] = (start, passes + (0 if is_forced else 1))

    def is_sure(self, ti: TaskInstance) -> bool:
        return len(self.seen.get(ti, ())) == 1

    def is_certain(self, way: Way) -> bool:
        """Whether this way opens in every order, unless another comes first."""
        return bool(way.clause.early and way.clause.states) and all(
            self.seen[parent] <= set(way.clause.states) for parent, _ in way.needs[:1]
        )

    def in_time(self, ways: list[Way], forced: list[Way]) -> list[Way]:
        """The ways that do not always come later than a certain one to another state."""
        rivals = {Rival(way.needs[0][0], 0.5, None) for way in forced}
        for way in ways:
            if way.needs and not way.ran and self.is_certain(way):
                start, passes = self.follows[way.needs[0][0]]
                # Seen in the same pass, a rule's failure beats a skip. A list's may or may not.
                wins_ties = way.state in BAD and way.passes > 0
                rivals.add(Rival(start, passes + (0.5 if wins_ties else 1), way.state))
        return [way for way in ways if not any(self.loses(way, rival) for rival in rivals)]

    def loses(self, way: Way, rival: Rival) -> bool:
        differs = way.ran or rival.state is not way.state
        return differs and self.passes_after(rival.start, way) > rival.passes

    def passes_after(self, start: TaskInstance, way: Way) -> float:
        """The fewest passes from that task's end to this way: -inf if it need not wait for it."""
        fewest = self.fewest.setdefault(start, {(start, state): 0 for state in (None, *FINAL)})

        def passes(way: Way) -> float:
            return way.passes + max((fewest.get(need, -inf) for need in way.needs), default=-inf)

        first = self.worked_out.get(start, self.position[start] + 1)
        last = max((self.position[ti] + 1 for ti, _ in way.needs), default=0)
        for ti in self.tis[first:last]:
            for known in (known for known in self.ways[ti] if known.state is not NONE):
                for need in ((ti, known.state), (ti, None)):
                    fewest[need] = min(fewest.get(need, inf), passes(known))
        self.worked_out[start] = max(first, last)
        return passes(way)
