"""Simulate case after case, each one step from an earlier one, the most promising first.

Only a task that ran is varied, so a chain of n tasks has n + 1 cases and not 2^n. Durations are
varied only where the run shows that they could matter.
"""

import heapq
from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple

from ..dag.errors import LabError
from ..dag.states import BAD, FAILED, NONE, SKIPPED, SUCCESS, State
from ..dag.trigger_rule import R
from ..engine.plan import Plan
from ..engine.rules import possible
from ..engine.trace import Cause
from ..run import Run, play
from .cases import Case, alternatives, loud, outcomes_of, slowed, twins, watchers
from .kinds import Sign, cleanups, signs, timed_out, timing_decides
from .roles import rented_by, takers_of, undoes

# The most cases to try: SMALL_LIMIT up to SMALL tasks, then WORK / tasks, and at least LEAST.
SMALL, SMALL_LIMIT, WORK, LEAST = 12, 10_000, 9_000, 100
LARGE = 100  # tasks: beyond this, races are guessed, since working them out doubles the time
LAST = 5  # the rank of a step that promises nothing new


class Witness(NamedTuple):
    """A case and its run."""

    case: Case
    run: Run
    red: Case | None = None  # for timing_decides: the same endings in an order that fails


Signs = Iterator[tuple[Sign, Witness]]


class Search:
    """`seen` has the smallest case for each sign, and `ran` each task that some case started.

    `tried` has each mix of endings that was tried, with the tasks that it started.
    """

    def __init__(self, plan: Plan) -> None:
        if not plan.dates:
            way_out = "Unpause it, or mend its dates."
            raise LabError(f"{plan.dag.dag_id} makes no run to search. {way_out}")
        if not plan.dag.max_active_runs:
            raise LabError(f"{plan.dag.dag_id} starts no run to search. Raise its max_active_runs.")
        self.plan, self.usual, self.watching = plan, play(plan), watchers(plan.scenario)
        self.above: dict[str, set[str]] = {}
        for name in plan.order:
            parents = plan.parents[name]
            self.above[name] = set(parents).union(*(self.above[parent] for parent in parents))
        self.options = {n: alternatives(plan, plan.tasks[n], self.watching) for n in plan.order}
        self.loud = loud(self.usual, self.options, self.above)
        for name in (name for name in plan.order if rented_by(plan, name, self.above)):
            self.loud -= self.above[name]  # in a red run too, such a failure can be a trap
        self.twins = twins(plan, self.options)
        size = len(plan.order)
        self.limit = SMALL_LIMIT if size <= SMALL else max(WORK // size, LEAST)
        self.queue: list[tuple[int, int, Case, Case]] = [(0, 0, {}, {})]
        self.claimed: set[Hashable] = set()
        self.colours: dict[str, dict[State, Case]] = {}
        self.seen: dict[Sign, Witness] = {}
        self.tried: dict[str, tuple[Case, list[str]]] = {}
        self.ran: set[str] = set()
        self.count = self.offered = 0
        self.timed_out = self.has_guessed = False

    @property
    def is_full(self) -> bool:
        return not (self.queue or self.has_guessed)

    def steps(self) -> Iterator[int]:
        """Try cases until none is left, or the limit is reached. Yields the count after each."""
        for name, rule in self.plan.rule.items():  # one step at a time would take long to get here
            parents = [p for p in self.plan.parents[name] if "failed" in self.options[p]]
            if rule is not R.ALL_SUCCESS and len(parents) > 1 and name not in self.watching:
                self.offer(2, dict.fromkeys(parents, "failed"), {}, size=1)
        while self.queue and self.count < self.limit:
            *_, endings, slow = heapq.heappop(self.queue)
            if self.is_new(key := repr(sorted(endings.items())), *sorted(slow.items())):
                self.visit(key, endings, slow)
                yield self.count

    def case_that_runs(self, name: str) -> Case:
        """The first that was tried, or else the ordinary one."""
        return next((case for case, ran in self.tried.values() if name in ran), {})

    def is_new(self, *key: Hashable) -> bool:
        known = len(self.claimed)
        self.claimed.add(key)
        return len(self.claimed) > known

    def offer(self, rank: int, endings: Case, slow: Case, size: int = 0) -> None:
        self.offered += 1
        heapq.heappush(self.queue, (rank + (size or len(endings)), self.offered, endings, slow))

    def look(self, case: Case) -> tuple[Run, list[str]]:
        """Simulate one case and note its signs. Gives its run, and the tasks that it started."""
        run = play(self.plan.changed(case)) if case else self.usual
        self.count += 1
        started = {event.ti.task_id for event in run.newest.values() if event.try_number}
        self.ran.update(filter(run.ran, started - self.ran))
        for sign in signs(run, self.above):
            self.note(sign, Witness(case, run))
        return run, [name for name in self.plan.order if name in started]

    def visit(self, key: str, endings: Case, slow: Case) -> None:
        """Look at one case, and offer those that are one step further."""
        run, ran = self.look(case := {**outcomes_of(self.plan, endings), **slow})
        self.tried.setdefault(key, (case, ran))
        self.timed_out |= timed_out(run) and not slow
        colours = self.colours.setdefault(key, {})
        if run.state not in colours and not timed_out(run):
            colours[run.state] = case
            if SUCCESS in colours and FAILED in colours:
                green, red = (play(self.plan.changed(colours[end])) for end in (SUCCESS, FAILED))
                self.note(
                    timing_decides(green, red), Witness(colours[SUCCESS], green, colours[FAILED])
                )
        if self.is_new(key, "ends", hash((*run.states.values(), *ran))):
            self.vary_endings(run, endings, ran)
            suspects = [*self.not_waited_for(run, ran, len(case)), *self.racers(run, endings, ran)]
            for name, stake in suspects:
                rank = 0 if stake and self.is_new("slow", name, stake) else LAST
                if script := slowed(run, name):
                    self.offer(rank, endings, {**slow, name: script})

    def racers(self, run: Run, endings: Case, ran: list[str]) -> list[tuple[str, str]]:
        """The tasks whose duration could change a state, the likely ones with what is at stake."""
        skippers = [name for name in ran if run.by_task[name][0].ti.skips]
        if len(self.plan.order) <= LARGE:
            near, stake = {*endings, *run.timing, *skippers}, f"{run.state} {[*run.timing]}"
            return [(name, stake if name in near else "") for name in ran] if run.timing else []
        states = set(run.states.values())
        self.has_guessed |= SKIPPED in states or self.plan.dag.fail_fast
        is_torn = SKIPPED in states and not states.isdisjoint(BAD)
        return [(name, str(run.state)) for name in endings] if is_torn else []

    def note(self, sign: Sign, witness: Witness) -> None:
        if sign not in self.seen or len(witness.case) < len(self.seen[sign].case):
            self.seen[sign] = witness

    def vary_endings(self, run: Run, endings: Case, ran: list[str]) -> None:
        """Varying the tasks after the last varied one reaches every case. Others are shortcuts."""
        later = not endings
        last = next((name for name in reversed(self.plan.order) if name in endings), None)
        free = set(ran).difference(endings, *(self.above[name] for name in endings))
        for name in self.plan.order:
            # Of twins, it matters how many are varied, and not which.
            if name in free and name == next(twin for twin in self.twins[name] if twin in free):
                for option in self.options[name]:
                    if option == "failed" and name in self.loud:
                        continue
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

    def is_worst(self, early: Sign) -> bool:
        """Whether no other task that this clean-up does not wait for could matter more."""
        if takers := takers_of(self.plan, early.task_id, self.above):
            return early.other in takers
        return not (early.meant and undoes(self.plan.tasks[early.task_id]))

    def not_waited_for(self, run: Run, ran: list[str], size: int) -> Iterator[tuple[str, str]]:
        """Ancestors that a clean-up may not wait for, each with that clean-up if it is nearest."""
        plan = self.plan
        early = (item for item in self.seen.items() if item[0].kind == "early_cleanup")
        small = (sign for sign, witness in early if len(witness.case) <= size + 1)
        known = {sign.task_id for sign in small if self.is_worst(sign)}
        if not (open_cleanups := set(cleanups(run)).intersection(ran) - known):
            return
        waits: dict[str, set[str]] = {}  # the tasks that must end before this one does
        for name in plan.order:
            clauses, parents = plan.version.rules[plan.rule[name]], plan.parents[name]
            enough = [  # each is a way to end the task, with the tasks that it waits for
                set() if plan.rule[name] is R.ALWAYS else waits[parent]
                for parent in parents
                for e in run.by_task.get(parent, ())
                if any(possible(clauses, [{e.state}, {NONE}]))
            ]
            for event in run.by_task.get(name, ()):
                if not event.try_number or event.cause in (Cause.FORCED_SKIP, Cause.FAIL_FAST):
                    by = event.by if event.cause is not Cause.RULE else ()
                    enough += [waits.get(e.ti.task_id, set()) for e in by]
            if enough:
                waits[name] = set.intersection(*enough) | {name}
            else:
                waits[name] = {name}.union(*(waits[parent] for parent in parents))
            if name in open_cleanups:
                loose = [n for n in ran[::-1] if n in self.above[name] and n not in waits[name]]
                yield from ((n, name if index < 2 else "") for index, n in enumerate(loose))
