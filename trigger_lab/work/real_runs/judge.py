"""Which ruling gives an instance its real state. The engine's gates judge the real states."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from math import inf

import networkx as nx

from ...dag.states import BAD, FAILED, FINAL, SKIPPED, SUCCESS, UPSTREAM_FAILED
from ...dag.tasks import Sensor
from ...engine import gates
from ...engine.decide import tally
from ...engine.gates import WAIT, Ruling
from ...engine.plan import Plan
from ...engine.rules import BLOCK, RUN, SKIP, first_match
from ...engine.trace import Cause, DagRun, Event, TaskInstance
from ...why import real as hints
from .facts import Instance, RunFacts
from .infer import may_fail_fast

SKEW = 5  # seconds by which the clocks and writes of workers and scheduler may be out of order


@dataclass
class Judge:
    """For one run. Ask about an instance only when all those upstream have their real states."""

    plan: Plan
    facts: RunFacts
    previous: DagRun | None
    has_file: bool
    written: dict[TaskInstance, Event] = field(default_factory=dict)  # skips, by who wrote them
    first_failure: Event | None = None
    # The items of a mapped task share these, so that a thousand cost no more than one.
    shared: gates.Shared = field(default_factory=dict)
    earlier: dict[object, list[Ruling]] = field(default_factory=dict)
    latest: dict[int, tuple[Ruling, float]] = field(default_factory=dict)

    def now(self, ti: TaskInstance) -> Ruling:
        """What the simulator would do with the task, as the other tasks stand today."""
        ruling = gates.judge(self.plan, ti, self.previous, self.shared)
        knows_list = self.has_file or len(self.plan.parents[ti.task_id]) == 1
        if ruling.cause is not Cause.NO_LIST or knows_list:
            return ruling
        # We do not know which parent makes its list. So its rule is the cause, if it can be.
        own = gates.trigger_rule(self.plan, ti)
        return own if own.verdict == ruling.verdict else ruling

    def time_of(self, ruling: Ruling) -> float:
        """When the last of its causes happened."""
        if id(ruling) not in self.latest:
            self.latest[id(ruling)] = ruling, max((event.time for event in ruling.by), default=0)
        return self.latest[id(ruling)][1]

    def fitting(self, ti: TaskInstance, real: Instance, decided: float) -> Ruling | None:
        """A ruling that gives the real state, from causes that came before it was decided."""
        wanted, now = RUN if has_run(ti, real) else real.state, self.now(ti)
        rulings = [*self._beside_its_rule(ti, real, now, decided), now]
        if not any(r.verdict == wanted and self.time_of(r) <= decided for r in rulings):
            rulings += self._rule_back_then(ti, real, wanted, decided)
        fits = [ruling for ruling in rulings if ruling.verdict == wanted]
        if wanted is not RUN and now.verdict == wanted:
            # A task that is cleared and gets the same state again keeps its old time.
            return self._first_by(decided, [r for r in fits if not outdated(r)]) or fits[0]
        return self._first_by(decided, fits)

    def _first_by(self, time: float, rulings: list[Ruling]) -> Ruling | None:
        in_time = (r for limit in (time, time + SKEW) for r in rulings if self.time_of(r) <= limit)
        return next(in_time, None)

    def _beside_its_rule(
        self, ti: TaskInstance, real: Instance, now: Ruling, time: float
    ) -> Iterator[Ruling]:
        """What else could have settled the task, though the gates do not know of it."""
        failure = self.first_failure if self.plan.dag.fail_fast else None
        if real.has_empty_list and ti.task.is_mapped and now.verdict is not WAIT:
            yield Ruling(SKIP, Cause.EMPTY_LIST)
        if ti in self.written:
            yield Ruling(SKIP, Cause.FORCED_SKIP, (self.written[ti],))
        if failure and failure.time <= time and not ti.task.is_teardown:
            yield Ruling(SKIP, Cause.FAIL_FAST, (failure,))
        # Only its setups keep a teardown from running, whichever of its parents those are.
        if ti.task.is_teardown and now.verdict is RUN and not self.has_file:
            for verdict, states in ((BLOCK, BAD), (SKIP, (SKIPPED,))):
                by = tuple(event for event in now.by if event.state in states)
                if self._begin_at_one({event.ti.task_id for event in by}):
                    yield Ruling(verdict, Cause.SETUP, by)

    def _begin_at_one(self, names: set[str]) -> bool:
        """Whether one of these tasks is upstream of all the others."""
        return any(names <= {name, *nx.descendants(self.plan.graph, name)} for name in names)

    def _rule_back_then(
        self, ti: TaskInstance, real: Instance, wanted: str, time: float
    ) -> list[Ruling]:
        """The task's own rule, asked about its parents as they were when it was decided."""
        key = ti if ti.task.mapped_group else (ti.task_id, wanted, real.try_number)
        if key not in self.earlier:
            clauses = self.plan.version.rules[self.plan.rule[ti.task_id]]
            # Of a skipped and a failed parent, the scheduler may have seen either one first.
            seen_first = tuple(c for c in clauses if c.early and c.verdict == wanted)
            self.earlier[key] = []
            for asked, at in ((clauses, time), (clauses, time + SKEW), (seen_first, time + SKEW)):
                seen = [parent.at(at) for parent in gates.parents_of(self.plan, ti)]
                clause = first_match(asked, tally(event.state for event in seen))
                self.earlier[key].append(gates.ruling_of(clause, Cause.RULE, seen))
        return self.earlier[key]

    def with_awaited(self, ti: TaskInstance, ruling: Ruling, time: float = inf) -> Ruling:
        """For the words of an unexplained state: what the rule had to wait for at that time."""
        parents = (parent.at(time) for parent in gates.parents_of(self.plan, ti))
        awaited = tuple(event for event in parents if event.state not in FINAL)
        is_allowed_later = ruling.verdict is RUN and self.time_of(ruling) > time
        if awaited and (ruling.verdict is WAIT or is_allowed_later):
            return Ruling(WAIT, Cause.WAITS_FOR_PARENTS, awaited)
        return ruling

    def hint(self, ti: TaskInstance, real: Instance) -> str:
        """For a state that no ruling gives."""
        if real.state in (SUCCESS, FAILED) and not real.was_tried:
            return hints.NEVER_RAN
        if self.has_file or not (ti.task.mapped_group or real.state in (SKIPPED, UPSTREAM_FAILED)):
            return hints.DIFFERS
        if real.state is SKIPPED and self._may_have_failed_fast():
            return hints.AFTER_A_FAILURE
        return f"{hints.DIFFERS} {hints.LACKS_FILE}"

    def doubt(self, ti: TaskInstance, real: Instance) -> str:
        """For a try that the rules allow: a hint if it did not end by itself, or may not have."""
        if real.changed_later:
            return hints.CHANGED_LATER
        if real.state not in FINAL or real.died_in_queue:
            return ""
        if not (real.start_date and real.end_date):  # a try that ends by itself writes its times
            return hints.STOPPED
        # Marking a run, or its timeout, stops its running tasks in the same second as the run.
        lag = (real.end_date - self.facts.end_date).total_seconds() if self.facts.end_date else inf
        run_state = FAILED if real.state is SKIPPED else real.state
        if self.facts.state == run_state and 0 <= lag < 1:
            return hints.STOPPED
        # A skip between two tries or two pokes keeps the times of the last one.
        can_rest = isinstance(ti.task, Sensor) or real.max_tries > 0
        was_halted = self._may_have_failed_fast() or self.facts.timed_out(
            self.plan.dag.dagrun_timeout
        )
        could_stop = ti in self.written or (can_rest and was_halted)
        return hints.STOPPED if real.state is SKIPPED and could_stop else ""

    def _may_have_failed_fast(self) -> bool:
        is_on = self.plan.dag.fail_fast if self.has_file else may_fail_fast(self.plan.dag)
        return bool(self.first_failure) and is_on


def has_run(ti: TaskInstance, real: Instance) -> bool:
    """Whether its state is that of a try since it was last cleared. A clear raises max_tries."""
    tries_at_clear = real.max_tries - ti.task.retries
    is_old = real.state is SKIPPED and 0 < (real.try_number or 0) <= tries_at_clear
    return real.was_tried and not is_old


def outdated(ruling: Ruling) -> list[Event]:
    """Those of its causes that a later try has replaced."""
    return [event for event in ruling.by if event is not event.ti.events[-1]]
