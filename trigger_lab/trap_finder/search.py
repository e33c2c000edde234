"""Simulate case after case, each one step from an earlier one, the most promising first.

Only a task that ran is varied, so a chain of n tasks has n + 1 cases and not 2^n. Durations are
varied only where the run shows that they could matter.
"""

import heapq
from collections.abc import Callable, Hashable, Iterator
from functools import reduce
from operator import and_, or_
from typing import Any, NamedTuple

from ..dag.errors import LabError
from ..dag.states import FAILED, NONE, SUCCESS, State
from ..dag.trigger_rule import R
from ..engine.plan import Plan
from ..engine.rules import possible
from ..engine.scenario import Scenario
from ..engine.trace import Cause
from ..run import Run, play
from .cases import Case, alternatives, slowed
from .kinds import Sign, cleanups, signs, timed_out, timing_decides

# The most cases to try: SMALL_LIMIT up to SMALL tasks, then WORK / tasks, and at least LEAST.
SMALL, SMALL_LIMIT, WORK, LEAST = 12, 10_000, 9_000, 160
LAST = 5  # the rank of a step that promises nothing new


class Witness(NamedTuple):
    """A case and its run."""

    case: Case
    run: Run
    red: Case | None = None  # for timing_decides: the same endings in an order that fails


class Search:
    """`seen` has the smallest case for each sign, and `ran` each task that some case started."""

    def __init__(self, scenario: Scenario, watching: list[str]) -> None:
        self.scenario, self.watching, self.usual = scenario, watching, play(scenario)
        self.plan = plan = self.usual.plan
        if not plan.dates:
            way_out = "Unpause it, or mend its dates."
            raise LabError(f"{plan.dag.dag_id} makes no run to search. {way_out}")
        self.above: dict[str, set[str]] = {}
        for name in plan.order:
            self.above[name] = set().union(*({p, *self.above[p]} for p in plan.parents[name]))
        self.options = {n: alternatives(scenario, plan.tasks[n], watching) for n in plan.order}
        size = len(plan.order)
        self.limit = SMALL_LIMIT if size <= SMALL else max(WORK // size, LEAST)
        self.queue: list[tuple[int, int, Case, Case]] = [(0, 0, {}, {})]
        self.claimed: set[Hashable] = set()
        self.colours: dict[str, dict[State, Witness]] = {}
        self.seen: dict[Sign, Witness] = {}
        self.fixed: dict[str, Plan] = {}  # the DAG with each change that was tried, by its words
        self.ran: set[str] = set()
        self.tried = self.offered = 0
        self.timed_out = False

    def run(self, progress: Callable[[int, int], object]) -> None:
        """Try cases until none is left, or the limit is reached."""
        for name, rule in self.plan.rule.items():  # one step at a time would take long to get here
            parents = [p for p in self.plan.parents[name] if "failed" in self.options[p]]
            if rule is not R.ALL_SUCCESS and len(parents) > 1 and name not in self.watching:
                self.offer(2, dict.fromkeys(parents, "failed"), {}, size=1)
        while self.queue and self.tried < self.limit:
            *_, endings, slow = heapq.heappop(self.queue)
            if self.is_new(key := repr(sorted(endings.items())), *sorted(slow.items())):
                self.visit(key, endings, slow)
                self.tried += 1
                if self.tried % 50 == 0:
                    progress(self.tried, self.limit)
        if self.tried >= 50:
            progress(self.limit, self.limit)

    def is_new(self, *key: Hashable) -> bool:
        known = len(self.claimed)
        self.claimed.add(key)
        return len(self.claimed) > known

    def offer(self, rank: int, endings: Case, slow: Case, size: int = 0) -> None:
        self.offered += 1
        heapq.heappush(self.queue, (rank + (size or len(endings)), self.offered, endings, slow))

    def visit(self, key: str, endings: Case, slow: Case) -> None:
        """Simulate one case, note its signs, and offer the cases that are one step further."""
        run = play(self.plan.changed(case := {**endings, **slow}))
        self.timed_out |= timed_out(run) and not slow
        ran = [n for n in self.plan.order if any(e.try_number for e in run.by_task.get(n, ()))]
        self.ran.update(filter(run.ran, set(ran) - self.ran))
        for sign in signs(run, self.above):
            self.note(sign, Witness(case, run))
        if (run.timing or slow) and not timed_out(run):
            (colours := self.colours.setdefault(key, {})).setdefault(run.state, Witness(case, run))
            if (green := colours.get(SUCCESS)) and (red := colours.get(FAILED)):
                self.note(timing_decides(green.run, red.run), green._replace(red=red.case))
        if self.is_new(key, "ends", hash((*run.states.values(), *ran))):
            self.vary_endings(run, endings, ran)
            suspects = list(self.not_waited_for(run, ran, len(case)))
            if racers := " ".join(run.timing):
                skippers = (n for n in ran if run.by_task[n][0].ti.skips)
                near = {*endings, *run.timing, *skippers}
                suspects += [(n, f"{run.state} {racers}" if n in near else "") for n in ran]
            for name, stake in suspects:
                rank = 0 if stake and self.is_new("slow", name, stake) else LAST
                if script := slowed(run, name):
                    self.offer(rank, endings, {**slow, name: script})

    def note(self, sign: Sign, witness: Witness) -> None:
        if sign not in self.seen or len(witness.case) < len(self.seen[sign].case):
            self.seen[sign] = witness

    def vary_endings(self, run: Run, endings: Case, ran: list[str]) -> None:
        """Varying the tasks after the last varied one reaches every case. Others are shortcuts."""
        later = not endings
        last = next((name for name in reversed(self.plan.order) if name in endings), None)
        free = set(ran).difference(endings, *(self.above[name] for name in endings))
        for name in self.plan.order:
            for option in self.options[name] if name in free else ():
                if (rank := self.rank(run, name, option)) < LAST or later:
                    self.offer(rank, {**endings, name: option}, {})
            later = later or name == last

    def rank(self, run: Run, name: str, option: Any) -> int:
        """Skips come first, then failures beside an unusual child, then failures before a join."""
        plan = self.plan
        if option != "failed":
            new = self.is_new("option", name, repr(option))
            return LAST if not new else 0 if option in self.options[name][:4] else 2
        children = [(c, run.states.get(c)) for c in plan.children[name] if c not in self.watching]
        if plan.rule[name] is not R.ALL_SUCCESS and self.is_new("unusual", name, run.state):
            return 0
        if not self.is_new("children", run.state, *children):
            return 3 if self.is_new("fails", name, run.state) else LAST
        if any(plan.rule[c] is not R.ALL_SUCCESS or s is not SUCCESS for c, s in children):
            return 0
        return 1 if any(len(plan.parents[child]) > 1 for child, _ in children) else 2

    def not_waited_for(self, run: Run, ran: list[str], size: int) -> Iterator[tuple[str, str]]:
        """Ancestors that a clean-up may not wait for, each with that clean-up if it is nearest."""
        plan = self.plan
        known = {s.task_id for s, w in self.seen.items() if s.other and len(w.case) <= size + 1}
        if not (open_cleanups := set(cleanups(run)).intersection(ran) - known):
            return
        bit = {name: 1 << index for index, name in enumerate(plan.order)}
        waits: dict[str, int] = {}  # the tasks that must end before this one does, as bits
        for name in plan.order:
            clauses, parents = plan.version.rules[plan.rule[name]], plan.parents[name]
            enough = [
                0 if plan.rule[name] is R.ALWAYS else waits[parent]
                for parent in parents
                for e in run.by_task.get(parent, ())
                if any(possible(clauses, [{e.state}, {NONE}]))
            ]
            for event in run.by_task.get(name, ()):
                if not event.try_number or event.cause in (Cause.FORCED_SKIP, Cause.FAIL_FAST):
                    by = event.by if event.cause is not Cause.RULE else ()
                    enough += [waits.get(e.ti.task_id, 0) for e in by]
            needs = (
                reduce(and_, enough) if enough else reduce(or_, map(waits.__getitem__, parents), 0)
            )
            waits[name] = needs | bit[name]
            if name in open_cleanups:
                loose = [n for n in ran[::-1] if n in self.above[name] and not bit[n] & needs]
                yield from ((n, name if index < 2 else "") for index, n in enumerate(loose))
