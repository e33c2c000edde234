"""Every way in which each task of a run could end, from the top of the graph down."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache, partial

from ...dag.states import BAD, FINAL, NONE, SKIPPED, SUCCESS, UPSTREAM_FAILED, State
from ...dag.trigger_rule import R
from ..gates import parents_of
from ..plan import Plan
from ..rules import IN_SETUP_SCOPE, RUN, TEARDOWN, Clause, Clauses, possible
from ..skips import reaches
from ..trace import Cause, DagRun, TaskInstance
from .order import Order
from .ways import Need, Way, own_end


class Doubt:
    """`ends` has the tasks that timing decides. `shaky` ones look back at such a task."""

    def __init__(self, plan: Plan, run: DagRun, shaky: set[str]) -> None:
        self.plan, self.run, self.shaky = plan, run, shaky
        self.ends: dict[TaskInstance, set[State]] = {}
        tis = run.tis(plan.order)
        # Outside a mapped group, the items of a task have the same parents.
        samples = (ti for ti in tis if ti.map_index < 1 or ti.task.mapped_group)
        if not (shaky or any(ti.skips for ti in tis) or any(map(self.is_torn, samples))):
            return
        self.end = cache(partial(own_end, plan))
        self.ways: dict[TaskInstance, list[Way]] = {}
        self.seen: dict[TaskInstance, set[State]] = {}  # what a child may see, if only for a while
        self.skips: dict[str, list[Way]] = defaultdict(list)  # forced skips, by their victim
        self.order = Order(tis, self.ways, self.seen)
        for ti in tis:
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
        version, state = self.plan.version, ti.state if ti.state in FINAL else NONE
        forced = [
            w for w in self.skips.get(ti.task_id, ()) if reaches(self.plan, w.needs[0][0], ti)
        ]
        sure = [way for way in forced if all(own.ran for own in self.ways[way.needs[0][0]])]
        ways = self.ways_of(ti, forced, sure)
        if all(way.state is not state for way in ways):  # what did happen is a way too
            ways.append(Way(state, tuple((e.ti, None) for e in ti.events[-1].by if e.ti is not ti)))
        self.ways[ti], self.seen[ti] = ways, {way.state for way in ways}

        may_run = any(way.ran for way in ways)
        survives = version.skip_spares_started or version.marked_task_can_finish
        ends = {w.state for w in ways if not sure or w in forced or (w.ran and survives)}
        if ends - {state} or (may_run and not all(way.ran for way in ways)):
            self.ends[ti] = ends | {ti.state}
        if may_run and forced and version.skip_spares_started:
            self.seen[ti].add(NONE)  # overruled while running, it can end the run as deadlocked
        for victim in self.end(ti).skips if may_run else ():
            self.skips[victim].append(Way(SKIPPED, ((ti, self.end(ti).state),), passes=0))
        self.order.note(ti)

    def ways_of(self, ti: TaskInstance, forced: list[Way], sure: list[Way]) -> list[Way]:
        """`forced` are the skips that may reach the task, and `sure` those that always do."""
        parents = [parent for parent in parents_of(self.plan, ti) if parent in self.seen]
        # A task needs the list that it maps over in the same way as it needs its setups.
        lists = [source for source in self.run.tis(ti.task.expands_over) if source.map_index < 0]
        setups = self.run.beside(ti, self.plan.indirect_setups.get(ti.task_id, ())) + lists
        ways = [*self.by_setups(ti, setups), *self.by_rule(ti, parents, setups)]
        may_stall = ti.task_id in self.shaky
        if not ti.try_number and ti.events[-1].cause is Cause.WAITS_FOR_PAST and not may_stall:
            ways = [way._replace(state=NONE, ran=False) if way.ran else way for way in ways]
        is_doubtful = may_stall or not all(map(self.order.is_sure, parents + setups))
        if not (is_doubtful or forced or self.is_torn(ti)):
            return [way for way in ways if way.state is ti.state]
        ways = self.order.in_time(ways, sure) + forced
        may_wait = any(NONE in self.seen[parent] for parent in parents)
        if not sure and (may_stall or (may_wait and not any(map(self.order.is_certain, ways)))):
            ways.append(Way(NONE))
        return ways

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
        for clause in possible(clauses, [self.seen[parent] for parent in parents]):
            if not clause.early:
                yield clause, tuple((parent, None) for parent in parents)
            elif not clause.states:
                yield clause, ()
            for state in clause.states if clause.early else ():
                yield from ((clause, ((p, state),)) for p in parents if state in self.seen[p])
