"""The candidates for the state of each task in a run, worked out from upstream to downstream."""

from collections import defaultdict
from collections.abc import Iterator

from ...dag.states import BAD, FINAL, NONE, SKIPPED, SUCCESS, UPSTREAM_FAILED, State
from ...dag.trigger_rule import R
from ..gates import parents_of
from ..plan import Plan
from ..rules import IN_SETUP_SCOPE, RUN, TEARDOWN, Clause, Clauses, possible
from ..skips import reaches
from ..trace import Cause, DagRun, TaskInstance
from .candidates import Candidate, Condition, PossibleStates, own_end
from .items import Twins, twins_in
from .passes import Passes


def states_in_races(plan: Plan, run: DagRun, may_wait_for_past: set[str]) -> PossibleStates:
    """The tasks that timing decides, each with all the states that it could end in."""
    tis = run.tis(plan.order)
    twins = twins_in(plan, tis)
    tis = [ti for ti in tis if ti not in twins]
    if not (may_wait_for_past or any(ti.skips or has_race(plan, ti) for ti in tis)):
        return {}
    races = Races(plan, tis, twins, may_wait_for_past)
    for ti in tis:
        races.visit(ti)
    flagged = races.flagged
    return flagged | {ti: flagged[twin] for ti, twin in twins.items() if twin in flagged}


def has_race(plan: Plan, ti: TaskInstance) -> bool:
    """Whether two verdicts compete for this task, given the states that its parents ended in."""
    setups = _indirect_setups(plan, ti)
    if setups and any(setup.state is not SUCCESS for setup in setups):
        return True  # its rule, against a setup further upstream
    if plan.rule[ti.task_id] is not R.ALL_SUCCESS:
        # Its rule, against its list: another parent can end first, or the list is lost.
        has_others = len(plan.parents[ti.task_id]) > 1
        sources = ti.run.tis(ti.task.expands_over)
        return any(has_others or source.state is not SUCCESS for source in sources)
    if ti.try_number:
        return False
    states = {parent.state for parent in parents_of(plan, ti)}
    return SKIPPED in states and not states.isdisjoint(BAD)


def _indirect_setups(plan: Plan, ti: TaskInstance) -> list[TaskInstance]:
    names = plan.indirect_setups.get(ti.task_id)
    return ti.run.beside(ti, names) if names else []


class Races:
    """Visit each task, parents first. `flagged` then has those that timing decides."""

    def __init__(
        self, plan: Plan, tis: list[TaskInstance], twins: Twins, may_wait_for_past: set[str]
    ) -> None:
        self.plan, self.twins, self.may_wait_for_past = plan, twins, may_wait_for_past
        self.flagged: PossibleStates = {}
        self.found: dict[TaskInstance, list[Candidate]] = {}
        self.visible: PossibleStates = {}  # the states that a child may see, if only for a while
        self.unsure: set[TaskInstance] = set()  # those with several such states
        self.forced_skips: dict[str, list[Candidate]] = defaultdict(list)  # by the skipped task
        self.passes = Passes(plan, tis, twins, self.candidates, self.visible)

    def visit(self, ti: TaskInstance) -> None:
        """Most tasks are in no race, and need no search."""
        skips = self.forced_skips.get(ti.task_id, ())
        forced = [skip for skip in skips if reaches(self.plan, skip.trigger, ti)]
        if forced or self._is_open(ti):
            self._search(ti, forced)
        else:
            self.visible[ti] = {_real_state(ti)}
            self._note_skips(ti, ti.state, ti.skips)
        if len(self.visible[ti]) == 1:
            self.passes.note(ti)
        else:
            self.unsure.add(ti)

    def candidates(self, ti: TaskInstance) -> list[Candidate]:
        """Those of a task that was visited. If it is in no race, they are found on first use."""
        if ti not in self.found:
            fitting = [each for each in self._by_gates(ti) if each.state is ti.state]
            self.found[ti] = fitting or [self._what_happened(ti)]
        return self.found[ti]

    def _is_open(self, ti: TaskInstance) -> bool:
        """Whether a race starts at this task, or reaches it from upstream or the previous run."""
        if self.unsure and not self.unsure.isdisjoint(
            parents_of(self.plan, ti) + self._required(ti)
        ):
            return True
        return ti.task_id in self.may_wait_for_past or has_race(self.plan, ti)

    def _search(self, ti: TaskInstance, forced: list[Candidate]) -> None:
        """Find a task's candidates. `forced` are the skips that may reach it."""
        certain = [skip for skip in forced if self._always_runs(skip.trigger)]
        candidates = self.passes.in_time(self._by_gates(ti), certain) + forced
        if not certain and self._may_get_no_state(ti, candidates):
            candidates.append(Candidate(NONE))
        visible, real = {each.state for each in candidates}, _real_state(ti)
        if real not in visible:
            candidates.append(self._what_happened(ti))
        self.found[ti], self.visible[ti] = candidates, visible | {real}

        states = self._final_states(candidates, forced, certain)
        may_run = any(each.ran for each in candidates)
        if states - {real} or (may_run and not self._always_runs(ti)):
            self.flagged[ti] = states | {ti.state}
        if may_run:
            end = own_end(self.plan, ti)
            self._note_skips(ti, end.state, end.skips)
        if may_run and forced and self.plan.version.skip_spares_started:
            self.visible[ti].add(NONE)  # overruled while running, it can end the run as deadlocked

    def _always_runs(self, ti: TaskInstance) -> bool:
        return all(each.ran for each in self.candidates(ti))

    def _final_states(
        self, candidates: list[Candidate], forced: list[Candidate], certain: list[Candidate]
    ) -> set[State]:
        """A certain skip overwrites all else, except on versions where a started task survives."""
        if not certain:
            return {each.state for each in candidates}
        version = self.plan.version
        survives = version.skip_spares_started or version.marked_task_can_finish
        return {each.state for each in candidates if each in forced or (each.ran and survives)}

    def _note_skips(self, ti: TaskInstance, state: State, names: frozenset[str]) -> None:
        for name in names:
            self.forced_skips[name].append(Candidate(SKIPPED, (Condition(ti, state),), passes=0))

    def _required(self, ti: TaskInstance) -> list[TaskInstance]:
        """What must succeed whatever the task's rule: its setups, and the sources of its list."""
        sources = [source for source in ti.run.tis(ti.task.expands_over) if source.map_index < 0]
        return self._visited(_indirect_setups(self.plan, ti)) + sources

    def _visited(self, tis: list[TaskInstance]) -> list[TaskInstance]:
        return [ti for ti in tis if ti in self.visible]

    def _may_get_no_state(self, ti: TaskInstance, candidates: list[Candidate]) -> bool:
        if ti.task_id in self.may_wait_for_past:
            return True
        parents = parents_of(self.plan, ti)
        parent_may_not_end = any(NONE in self.visible.get(parent, ()) for parent in parents)
        return parent_may_not_end and not any(map(self.passes.is_certain, candidates))

    def _by_gates(self, ti: TaskInstance) -> list[Candidate]:
        """The candidates that the checks of `gates.py` can give."""
        parents, required = self._visited(parents_of(self.plan, ti)), self._required(ti)
        candidates = list(self._by_required(ti, required)) if required else []
        candidates += self._by_rule(ti, parents, required)
        waits_for_past = not ti.try_number and ti.events[-1].cause is Cause.WAITS_FOR_PAST
        if not waits_for_past or ti.task_id in self.may_wait_for_past:
            return candidates
        return [each._replace(state=NONE, ran=False) if each.ran else each for each in candidates]

    def _by_required(self, ti: TaskInstance, required: list[TaskInstance]) -> Iterator[Candidate]:
        for clause, conditions in self._matches(IN_SETUP_SCOPE, required):
            if clause.verdict is not RUN:
                # Airflow asks the database about a list, so it can see a verdict of the same pass.
                passes = 0 if conditions[0].ti.task_id in ti.task.expands_over else 1
                yield Candidate(State(clause.verdict), conditions, passes=passes, clause=clause)

    def _by_rule(
        self, ti: TaskInstance, parents: list[TaskInstance], required: list[TaskInstance]
    ) -> Iterator[Candidate]:
        clauses = self.plan.version.rules[self.plan.rule[ti.task_id]]
        successes = tuple(Condition(other, SUCCESS) for other in required)
        can_start = all(SUCCESS in self.visible[other] for other in required)
        for clause, conditions in self._matches(clauses, parents):
            for deciding in self._teardown_clauses(ti) or [clause]:
                if deciding.verdict is not RUN:
                    yield Candidate(State(deciding.verdict), conditions, clause=deciding)
                elif can_start:
                    state = own_end(self.plan, ti).state
                    yield Candidate(state, conditions + successes, ran=True, clause=deciding)
            starts_early = clause.early and clause.verdict is RUN and conditions
            if starts_early and ti.task.expands_over and conditions[0].ti not in required:
                yield Candidate(UPSTREAM_FAILED, conditions)  # let through before its list exists

    def _teardown_clauses(self, ti: TaskInstance) -> list[Clause]:
        """For a teardown with setups: what those can decide, in place of its rule."""
        names = self.plan.own_setups.get(ti.task_id)
        setups = self._visited(ti.run.beside(ti, names)) if names else []
        return [clause for clause, _ in self._matches(TEARDOWN, setups)] if setups else []

    def _matches(
        self, clauses: Clauses, parents: list[TaskInstance]
    ) -> Iterator[tuple[Clause, tuple[Condition, ...]]]:
        """Each clause that the parents can trigger, with what must happen to them first."""
        for clause in possible(clauses, [self.visible[parent] for parent in parents]):
            if not clause.early:
                yield clause, tuple(Condition(parent, None) for parent in parents)
            elif not clause.states:
                yield clause, ()
            else:
                for state in clause.states:
                    triggers = (parent for parent in parents if state in self.visible[parent])
                    yield from ((clause, (Condition(parent, state),)) for parent in triggers)

    def _what_happened(self, ti: TaskInstance) -> Candidate:
        """The candidate that won in the order of events that was simulated."""
        causes = {self.twins.get(event.ti, event.ti) for event in ti.events[-1].by} - {ti}
        return Candidate(_real_state(ti), tuple(Condition(cause, None) for cause in causes))


def _real_state(ti: TaskInstance) -> State:
    return ti.state if ti.state in FINAL else NONE
