"""Which states does timing decide? Read off one trace, without trying other orders.

Four things open the door: all_success sees a failed and a skipped parent, a forced skip meets a
task that may have started, a rule disagrees with the task's list or setup, or fail_fast stops the
run. From there the doubt flows downstream.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache, partial
from math import inf
from typing import NamedTuple

import networkx as nx

from ..dag.outcomes import step_for
from ..dag.states import BAD, FAILED, FINAL, GOOD, NONE, SKIPPED, SUCCESS, UPSTREAM_FAILED, State
from ..dag.tasks import Empty, Sensor, Task
from ..dag.trigger_rule import R
from .attempts import End, attempt
from .gates import parents_of
from .plan import Plan
from .rules import IN_SETUP_SCOPE, NO_PARENTS, RUN, TEARDOWN, Clause, Clauses, first_match
from .scheduler import Scheduler
from .skips import reaches
from .trace import Cause, DagRun, TaskInstance, Trace

Need = tuple[TaskInstance, State | None]  # None: any final state


class Way(NamedTuple):
    """One way in which a task can reach a state, `passes` scheduler passes after its needs."""

    state: State
    needs: tuple[Need, ...] = ()
    ran: bool = False
    passes: int = 1
    clause: Clause = NO_PARENTS


def other_states(trace: Trace, run: DagRun) -> dict[str, set[State]]:
    """For each task that timing decides, the other states it could end in."""
    plan = trace.plan
    if plan.scenario.repairs:  # what timing decided before them stays in doubt
        before = Scheduler(plan.changed({":repairs": ()})).run()
        doubts = other_states(before, before.runs[run.index]) if before.runs[run.index :] else {}
        now = {ti.name: ti.state for ti in run.tis(run.instances)}
        return {name: states - {now[name]} for name, states in doubts.items() if name in now}
    if run.events[-1].cause is Cause.DAGRUN_TIMEOUT:
        return {}
    looks_back = any(task.looks_back for task in plan.tasks.values())
    found: dict[str, set[State]] = {}
    unsure: set[str] = set()
    for earlier in trace.runs[: run.index + 1] if looks_back else [run]:
        shaky = {name for name in plan.tasks if not unsure.isdisjoint(plan.looks_back_at(name))}
        if plan.dag.fail_fast:
            ends = _stopped(plan, earlier, shaky)
        else:
            ends = Doubt(plan, earlier, shaky).ends
        found = {ti.name: states - {ti.state} for ti, states in ends.items()}
        unsure = {t.task_id for t, s in ends.items() if len({x in GOOD for x in s}) > 1}
    return found


def own_end(plan: Plan, ti: TaskInstance) -> End:
    """How the task's last try ends, or would end if it were left to run."""
    for event in reversed(ti.events):
        if isinstance(event.detail, End) and event.state in FINAL:
            return event.detail
    if ti.task.is_mapped and not plan.length(ti.task, ti.run.index):
        return End(0, SKIPPED)
    trial = TaskInstance(ti.task, ti.run, ti.map_index)
    for number in range(1, ti.task.retries + 2):
        step = step_for(plan.scripts[ti.task_id], ti.run.index, ti.map_index, number)
        end = attempt(plan, trial, step, 0)
        if end.state is not FAILED or not end.may_retry:
            break
    return end


def _stopped(plan: Plan, run: DagRun, shaky: set[str]) -> dict[TaskInstance, set[State]]:
    """Under fail_fast, a task's state depends on how far it got before the first failure."""
    tis = run.tis(plan.order)
    if not shaky and not any(ti.state is FAILED for ti in tis):
        return {}
    own: dict[TaskInstance, State] = {}  # of those that can start while nothing has failed
    for ti in tis:
        parents = run.newest(plan.parents[ti.task_id])
        if ti.try_number or all(own.get(event.ti) is SUCCESS for event in parents):
            own[ti] = own_end(plan, ti).state
    failing = [ti for ti, state in own.items() if state is FAILED]
    ends: dict[TaskInstance, set[State]] = defaultdict(set)
    for ti in run.tis(shaky.union(*(nx.descendants(plan.graph, name) for name in shaky))):
        ends[ti] |= {NONE, own.get(ti, SKIPPED)}
    for first in failing[:8]:  # more failures add nothing new in practice
        name = first.task.task_id
        before, after = nx.ancestors(plan.graph, name), nx.descendants(plan.graph, name)
        if any(ti.task_id in before for ti in failing):
            continue
        for ti in tis:
            task_id = ti.task_id
            if ti is first or ti.task.is_teardown or task_id in before:
                continue
            may_wait = ti.task.retries or ti.task.pool != Task.pool or isinstance(ti.task, Sensor)
            if task_id in after or may_wait or not before.issuperset(plan.parents[task_id]):
                ends[ti].add(SKIPPED)
            if task_id not in after and ti in own:
                ends[ti] |= {own[ti]} if isinstance(ti.task, Empty) else {own[ti], FAILED}
            if plan.version.fail_fast_races_rule and name in plan.parents[task_id]:
                ends[ti].add(UPSTREAM_FAILED)
    for ti in (ti for ti in tis if ti.task.is_teardown):
        setups = [parent for parent in run.tis(plan.parents[ti.task_id]) if parent.task.is_setup]
        for state in {state for setup in setups for state in ends.get(setup, ())} - {NONE}:
            verdict = first_match(TEARDOWN, {state: 1}).verdict
            ends[ti].add(own_end(plan, ti).state if verdict is RUN else State(verdict))
    return {ti: ends[ti] | {ti.state} for ti in tis if ends[ti] - {ti.state}}


class Doubt:
    """Every way each task of a run could go. `shaky` tasks look back at one that timing decides."""

    def __init__(self, plan: Plan, run: DagRun, shaky: set[str]) -> None:
        self.plan, self.run, self.shaky = plan, run, shaky
        self.order = run.tis(plan.order)
        self.ends: dict[TaskInstance, set[State]] = {}
        # Outside a mapped group, the items of a task have the same parents.
        samples = (ti for ti in self.order if ti.map_index < 1 or ti.task.mapped_group)
        if not (shaky or any(ti.skips for ti in self.order) or any(map(self.is_torn, samples))):
            return
        self.end = cache(partial(own_end, plan))
        self.position = {ti: index for index, ti in enumerate(self.order)}
        self.ways: dict[TaskInstance, list[Way]] = {}
        self.seen: dict[TaskInstance, set[State]] = {}  # also states that get overwritten later
        self.forcers: dict[str, list[Way]] = defaultdict(list)
        self.anchors: dict[TaskInstance, tuple[TaskInstance, int]] = {}
        self.lags: dict[TaskInstance, dict[Need, float]] = {}
        self.swept: dict[TaskInstance, int] = {}
        for ti in self.order:
            self.visit(ti)

    def is_torn(self, ti: TaskInstance) -> bool:
        """Whether two verdicts compete for this task."""
        names = self.plan.parents[name := ti.task_id]
        setups = self.run.beside(ti, self.plan.indirect_setups.get(name, ()))
        if any(setup.state is not SUCCESS for setup in setups):
            return True  # its rule, against a setup further up
        if self.plan.rule[name] is not R.ALL_SUCCESS:
            # Its rule, against its list: another parent can end first, or the list is lost.
            sources = self.run.tis(ti.task.expands_over)
            return any(len(names) > 1 or source.state is not SUCCESS for source in sources)
        states = {parent.state for parent in parents_of(self.plan, ti)} if not ti.try_number else ()
        return SKIPPED in states and any(state in states for state in BAD)

    def visit(self, ti: TaskInstance) -> None:
        """Find a task's ways from those of the tasks above it, and note if they end apart."""
        plan, name, version = self.plan, ti.task_id, self.plan.version
        parents = [parent for parent in parents_of(plan, ti) if parent in self.seen]
        # A task needs the list that it maps over in the same way as it needs its setups.
        lists = [source for source in self.run.tis(ti.task.expands_over) if source.map_index < 0]
        setups = self.run.beside(ti, plan.indirect_setups.get(name, ())) + lists
        forced = [way for way in self.forcers.get(name, []) if reaches(plan, way.needs[0][0], ti)]
        ways = [*self.by_setups(ti, setups), *self.by_rule(ti, parents, setups)]
        may_stall = name in self.shaky
        doubtful = may_stall or any(len(self.seen[p]) > 1 for p in parents + setups)
        sure = [w for w in forced if all(way.ran for way in self.ways[w.needs[0][0]])]
        if not ti.try_number and ti.events[-1].cause is Cause.WAITS_FOR_PAST and not may_stall:
            ways = [way._replace(state=NONE, ran=False) if way.ran else way for way in ways]
        if doubtful or forced or self.is_torn(ti):
            ways = self.not_forestalled(ways, sure) + forced
            blocked = any(NONE in self.seen[parent] for parent in parents)
            if not sure and (may_stall or (blocked and not any(map(self.is_certain, ways)))):
                ways.append(Way(NONE))
        else:
            ways = [way for way in ways if way.state is ti.state]
        state = ti.state if ti.state in FINAL else NONE
        if all(way.state is not state for way in ways):
            ways.append(Way(state, tuple((e.ti, None) for e in ti.events[-1].by if e.ti is not ti)))
        self.ways[ti], self.seen[ti] = ways, {way.state for way in ways}
        starts = any(way.ran for way in ways)
        survives = version.skip_spares_started or version.marked_task_can_finish
        ends = {w.state for w in ways if not sure or w in forced or (w.ran and survives)}
        if ends - {state} or (starts and not all(way.ran for way in ways)):
            self.ends[ti] = ends | {ti.state}
        if starts and forced and version.skip_spares_started:
            self.seen[ti].add(NONE)  # overruled while running, it can end the run as deadlocked
        for victim in self.end(ti).skips if starts else ():
            self.forcers[victim].append(Way(SKIPPED, ((ti, self.end(ti).state),), passes=0))
        self.anchor(ti)

    def anchor(self, ti: TaskInstance) -> None:
        """Tie a task that ends a fixed number of passes after another to the first such one."""
        last = ti.events[-1]
        prompt = last.cause is Cause.FORCED_SKIP or (
            isinstance(last.detail, Clause) and last.detail.early and last.state in FINAL
        )
        self.anchors[ti] = (ti, 0)
        if prompt and len(self.seen[ti]) == 1 and len(self.seen.get(last.by[0].ti, ())) == 1:
            anchor, lag = self.anchors[last.by[0].ti]
            self.anchors[ti] = (anchor, lag + (last.cause is not Cause.FORCED_SKIP))

    def by_setups(self, ti: TaskInstance, setups: list[TaskInstance]) -> Iterator[Way]:
        for clause, needs in self.matches(IN_SETUP_SCOPE, setups) if setups else ():
            if clause.verdict is not RUN:
                # Airflow asks the database about a list, so it can see a verdict of the same pass.
                passes = 0 if needs[0][0].task_id in ti.task.expands_over else 1
                yield Way(State(clause.verdict), needs, passes=passes, clause=clause)

    def by_rule(
        self, ti: TaskInstance, parents: list[TaskInstance], setups: list[TaskInstance]
    ) -> Iterator[Way]:
        rule = self.plan.rule[ti.task_id]
        own = self.run.beside(ti, self.plan.own_setups.get(ti.task_id, ()))
        for clause, needs in self.matches(self.plan.version.rules[rule], parents):
            for final in [c for c, _ in self.matches(TEARDOWN, own)] if own else [clause]:
                if final.verdict is not RUN:
                    yield Way(State(final.verdict), needs, clause=final)
                elif all(SUCCESS in self.seen[setup] for setup in setups):
                    all_needs = (*needs, *((setup, SUCCESS) for setup in setups))
                    yield Way(self.end(ti).state, all_needs, ran=True, clause=final)
            early = clause.early and clause.verdict is RUN and ti.task.expands_over
            if early and needs and needs[0][0] not in setups:
                yield Way(UPSTREAM_FAILED, needs)  # let through before its list exists

    def matches(
        self, clauses: Clauses, parents: list[TaskInstance]
    ) -> Iterator[tuple[Clause, tuple[Need, ...]]]:
        """Each clause that the parents can trigger, with what it needs of them."""
        if not parents:
            yield NO_PARENTS, ()
            return
        ruled_out = {NONE}
        for clause in clauses:
            hits = [(p, state) for p in parents for state in clause.states if state in self.seen[p]]
            if clause.early:
                yield from ((clause, (hit,)) for hit in hits) if clause.states else [(clause, ())]
            elif all(self.seen[p] - ruled_out for p in parents) and (hits or not clause.states):
                yield clause, tuple((parent, None) for parent in parents)
            ruled_out.update(clause.states)

    def is_certain(self, way: Way) -> bool:
        """Whether this way opens in every order, unless another comes first."""
        return bool(way.clause.early and way.clause.states) and all(
            self.seen[parent] <= set(way.clause.states) for parent, _ in way.needs[:1]
        )

    def not_forestalled(self, ways: list[Way], forced: list[Way]) -> list[Way]:
        """Drop the ways that always come later than a certain one to another state."""
        rivals: set[tuple[TaskInstance, float, State | None]]
        rivals = {(way.needs[0][0], 0.5, None) for way in forced}
        for way in ways:
            if way.needs and not way.ran and self.is_certain(way):
                anchor, lag = self.anchors[way.needs[0][0]]
                # Seen in the same pass, a rule's failure beats a skip. A list's may or may not.
                wins = way.state in BAD and way.passes > 0
                rivals.add((anchor, lag + (0.5 if wins else 1), way.state))
        return [
            way
            for way in ways
            if not any(
                (way.ran or state is not way.state) and self.lag(anchor, way) > lag
                for anchor, lag, state in rivals
            )
        ]

    def lag(self, anchor: TaskInstance, way: Way) -> float:
        """The fewest passes from the anchor's end to this way: -inf if it need not wait for it."""
        lags = self.lags.setdefault(anchor, {(anchor, state): 0 for state in (None, *FINAL)})

        def passes(way: Way) -> float:
            return way.passes + max((lags.get(need, -inf) for need in way.needs), default=-inf)

        start = self.swept.get(anchor, self.position[anchor] + 1)
        stop = max((self.position[ti] + 1 for ti, _ in way.needs), default=0)
        for ti in self.order[start:stop]:
            for known in self.ways[ti]:
                for need in ((ti, known.state), (ti, None)) if known.state is not NONE else ():
                    lags[need] = min(lags.get(need, inf), passes(known))
        self.swept[anchor] = max(start, stop)
        return passes(way)
