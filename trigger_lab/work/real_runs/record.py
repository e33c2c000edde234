"""Write a real run as a trace: each instance with its real states, its times and their causes."""

from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import pairwise
from math import inf
from typing import Any

import networkx as nx

from ...dag.dag import DAG
from ...dag.outcomes import Outcome
from ...dag.states import BAD, FAILED, FINAL, NONE, QUEUED, RUNNING, SCHEDULED, SUCCESS, State
from ...dag.tasks import Empty, Sensor, Task
from ...engine import skips
from ...engine.attempts import End, choose
from ...engine.capacity import Capacity
from ...engine.clock import Clock
from ...engine.gates import WAIT
from ...engine.ledger import Ledger
from ...engine.plan import Plan
from ...engine.scenario import Scenario
from ...engine.slots import Limit
from ...engine.trace import Cause, DagRun, Event, Real, RunEvent, TaskInstance, Trace
from ...why import real as hints
from ...why.real import Report, Unexplained
from ...why.words import day, names, span, time_in, told
from .facts import Holder, Incident, Instance, RunFacts, TaskFacts, drawable
from .holds import hold_on_run
from .infer import by_task, returned
from .judge import Judge, has_run, outdated
from .kinds import SKIPPERS, kind_of
from .reports import Reporter


def trace_of(incident: Incident, scenario: Scenario, has_file: bool) -> Trace:
    plan = Plan(scenario)
    plan.calendar.latest = datetime.min  # what LatestOnly did is known, in every run
    ledger, capacity = Ledger(plan, Clock()), Capacity(plan)
    ledger.trace.world = {incident.dag_id: ledger.trace}
    times = [time for run in incident.runs for time in times_in(run)]
    began = min(times, default=incident.seen or datetime.now(UTC))
    add_holders(ledger.trace, capacity, incident.holders, began)
    recorders = [
        Recorder(incident, run, ledger, capacity, began, has_file) for run in incident.runs
    ]
    for recorder in recorders:
        recorder.record_tasks()
    for recorder in recorders:  # now that it is known who has the slots
        recorder.record_waits()
        recorder.record_end()
    ledger.trace.events.sort(key=lambda event: event.time)
    return ledger.trace


def times_in(run: RunFacts) -> list[datetime]:
    tries = (each for ti in run.instances for each in (*ti.earlier_tries, ti))
    times = [time for ti in tries for time in (ti.decided, ti.start_date, ti.end_date)]
    return [time for time in (run.start_date, run.end_date, *times) if time]


def add_holders(trace: Trace, capacity: Capacity, holders: list[Holder], began: datetime) -> None:
    """Each other run that has slots of our pools, as a DAG of just those tasks."""
    runs: dict[str, list[Holder]] = defaultdict(list)
    for holder in holders:
        runs[f"{holder.dag_id} {holder.dag_run_id}"].append(holder)
    for key, own in runs.items():
        dag = DAG(own[0].dag_id)
        for holder in {holder.task_id: holder for holder in own}.values():
            kind = Sensor if issubclass(kind_of(holder.operator), Sensor) else Task
            kind(holder.task_id, dag=dag, pool=drawable(holder.pool), pool_slots=holder.pool_slots)
        ledger = Ledger(Plan(replace(trace.plan.scenario, dag=dag, outcomes={}, runs=1)), Clock())
        run = new_run(ledger, own[0].logical_date or began, Real(began))
        for holder in own:
            ledger.add(ti := TaskInstance(dag.task_dict[holder.task_id], run, holder.map_index))
            capacity.join(ti)
            ledger.set_state(ti, RUNNING, Cause.STARTED)
        ledger.trace.world, trace.world[key] = trace.world, ledger.trace


def new_run(ledger: Ledger, date: datetime, real: Real) -> DagRun:
    trace, naive = ledger.trace, date.replace(tzinfo=None)
    run = trace.add(DagRun(ledger.plan, len(trace.runs), naive, day(date), naive, real=real))
    ledger.set_run_state(run, RUNNING, Cause.STARTED)
    return run


@dataclass
class Recorder:
    """For one run. Times in the trace are seconds since `began`."""

    incident: Incident
    facts: RunFacts
    ledger: Ledger
    capacity: Capacity
    began: datetime
    has_file: bool

    def __post_init__(self) -> None:
        incident, facts, ledger, began = self.incident, self.facts, self.ledger, self.began
        self.plan, self.by_task, self.tasks = ledger.plan, by_task(facts), incident.tasks_by_id
        self.limit = self.plan.dag.dagrun_timeout
        self.ended = self.seconds(facts.end_date or max(times_in(facts), default=began))
        hold, today = hold_on_run(incident, facts), (incident.runs[-1].start_date or began).date()
        real = Real(began, today, hold.cause if hold else "")
        self.is_left_alone = bool(hold) or facts.state == QUEUED or facts.timed_out(self.limit)
        self.run = new_run(ledger, facts.logical_date or facts.start_date or began, real)
        self.judge = Judge(self.plan, facts, ledger.trace.before(self.run), self.has_file)
        self.real: dict[TaskInstance, Instance] = {}
        for name in self.plan.order:
            if name not in self.by_task:
                ledger.count_absent(self.run, name)
            for instance in self.by_task.get(name, ()):
                ledger.add(ti := TaskInstance(self.plan.tasks[name], self.run, instance.map_index))
                self.real[ti] = instance

    def seconds(self, time: datetime | None, unknown: float = 0) -> float:
        return (time - self.began).total_seconds() if time else unknown

    def in_words(self, time: datetime | None) -> str:
        return time_in(self.run, self.seconds(time)) if time else "an unknown time"

    def reporter(self, ti: TaskInstance, real: Instance) -> Reporter:
        task = self.tasks.get(ti.task_id) or TaskFacts(task_id=ti.task_id)
        return Reporter(self.incident, self.facts.dag_run_id, task, real, self.in_words)

    def set(self, ti: TaskInstance, time: float, state: State, *cause: Any) -> None:
        self.ledger.clock.now = max(time, ti.events[-1].time)
        self.ledger.set_state(ti, state, *cause)

    def tell(self, ti: TaskInstance, time: float, state: State, why: Report | Unexplained) -> None:
        """Set a state whose cause is not one of the simulator's."""
        cause = Cause.REPORTED if isinstance(why, Report) else Cause.UNEXPLAINED
        self.set(ti, time, state, cause, (), why)

    def record_tasks(self) -> None:
        """Upstream tasks first. The first failure comes early, as fail_fast reaches sideways."""
        failed = {ti: real for ti, real in self.real.items() if real.state is FAILED}
        ends = {
            ti: real.end_date for ti, real in failed.items() if real.was_tried and real.end_date
        }
        first = min(ends, key=lambda ti: ends[ti], default=None)
        upstream = nx.ancestors(self.plan.graph, first.task_id) if first else ()
        for ti in sorted(self.real, key=lambda ti: (ti.task_id not in upstream, ti is not first)):
            real = self.real[ti]
            self.record_earlier_tries(ti, real)
            ti.try_number = real.try_number or int(real.was_tried)
            if self.facts.cut_off(real, self.limit):
                self.record_timeout(ti, real)
            elif has_run(ti, real):
                self.record_try(ti, real)
            elif real.state is not NONE:
                self.record_verdict(ti, real)
            if ti is first:
                self.judge.first_failure = ti.events[-1]

    def record_earlier_tries(self, ti: TaskInstance, real: Instance) -> None:
        for old, following in pairwise([*real.earlier_tries, real]):
            ti.try_number, was_cleared = old.try_number or 0, following.max_tries != old.max_tries
            report = Report(f"was {old.state} after try {ti.try_number}.")
            state = old.state if was_cleared else State.UP_FOR_RETRY
            self.tell(ti, self.seconds(old.end_date), state, report)
            if was_cleared:
                self.set(ti, self.seconds(following.decided, self.ended), NONE, Cause.CLEARED)

    def record_timeout(self, ti: TaskInstance, real: Instance) -> None:
        """The slow tasks are those that the scheduler had let start. The others waited for them."""
        parents = self.run.newest(self.plan.parents[ti.task_id])
        by = () if real.try_number else tuple(e for e in parents if e.cause is Cause.DAGRUN_TIMEOUT)
        if real.was_tried and real.start_date:
            self.record_start(ti, real)
        detail = None if by else self.reporter(ti, real).too_slow(span(self.limit))
        self.set(ti, self.ended, real.state, Cause.DAGRUN_TIMEOUT, by, detail)

    def record_verdict(self, ti: TaskInstance, real: Instance) -> None:
        """A state that no try of its own gave it."""
        decided = self.seconds(real.end_date, inf)
        ruling = self.judge.fitting(ti, real, decided)
        now = ruling or self.judge.now(ti)
        time = max(self.seconds(real.end_date), self.judge.time_of(now))
        if not ruling:
            odd = Unexplained(self.judge.with_awaited(ti, now), self.judge.hint(ti, real))
            self.tell(ti, time, real.state, odd)
        elif old := outdated(ruling):
            parents, since = names([e.ti.name for e in old]), told(e.ti.events[-1] for e in old)
            report = self.reporter(ti, real).left_behind(parents, told(old), since)
            self.tell(ti, time, real.state, report)
        else:
            self.set(ti, time, real.state, *ruling[1:])

    def record_start(self, ti: TaskInstance, real: Instance) -> Unexplained | None:
        """Schedule it, and start it if it has started. Gives what is unexplained about that."""
        decided, time = self.seconds(real.decided, inf), self.seconds(real.decided)
        if real.state not in FINAL:
            self.capacity.join(ti)
        ruling = self.judge.fitting(ti, real, decided)
        if not ruling:
            ruling = self.judge.with_awaited(ti, self.judge.now(ti), decided)
            odd = Unexplained(ruling, self.judge.hint(ti, real))
            self.tell(ti, time, SCHEDULED, odd)
            return odd
        self.set(ti, max(time, self.judge.time_of(ruling)), SCHEDULED, *ruling[1:])
        has_started = real.start_date and real.state not in (SCHEDULED, QUEUED)
        if real.state is RUNNING or (has_started and not isinstance(ti.task, Empty)):
            self.set(ti, self.seconds(real.start_date), RUNNING, Cause.STARTED)
        hint = self.judge.doubt(ti, real)
        return Unexplained(ruling, hint) if hint else None

    def record_try(self, ti: TaskInstance, real: Instance) -> None:
        odd, failure = self.record_start(ti, real), self.judge.first_failure
        end, why = self.choice(ti, real), odd or self.reporter(ti, real).report()
        time = self.seconds(real.queued_when)
        if real.state in FINAL:
            time = self.seconds(real.end_date, self.ended)
        if self.plan.dag.fail_fast and failure and real.state is FAILED and not real.end_date:
            self.set(ti, failure.time, FAILED, Cause.FAIL_FAST, (failure,))
        elif why and real.state is not SCHEDULED:
            self.tell(ti, time, real.state, why)
        elif real.state is SUCCESS:
            cause = Cause.EMPTY if isinstance(ti.task, Empty) else Cause.CODE
            self.set(ti, time, SUCCESS, cause, (), end)
        skips.store(self.plan, ti, end.skips)
        for other in self.run.tis(end.skips):
            if skips.written(self.plan, ti, other):
                self.judge.written.setdefault(other, ti.events[-1])

    def choice(self, ti: TaskInstance, real: Instance) -> End:
        """What a successful branch or short circuit returned, and which tasks that skips."""
        if real.state is not SUCCESS or not isinstance(ti.task, SKIPPERS):
            return End(0, SUCCESS)
        said = Outcome(returns=returned(ti.task, real, self.by_task))
        value, skipped = choose(self.plan, ti, said)
        if real.decision and real.decision.skipped:
            skipped = frozenset(real.decision.skipped).intersection(self.plan.tasks)
        return End(0, SUCCESS, returned=value, skips=skipped or frozenset())

    def record_waits(self) -> None:
        """Find what holds each task that has no state, or that is scheduled."""
        is_deadlocked = self.facts.state == FAILED and not (
            self.run.deadlock_exempt or self.run.in_flight
        )
        was_cut_short = self.facts.state in FINAL and not (is_deadlocked or self.is_left_alone)
        for ti in self.real:
            if ti.state not in (NONE, SCHEDULED) or ti.events[-1].cause is Cause.UNEXPLAINED:
                continue
            ruling, limit = self.judge.now(ti), ti.line.obstacle() if ti.line else None
            if ti.state is NONE and ruling.verdict is WAIT and not was_cut_short:
                self.set(ti, self.ended, NONE, *ruling[1:])
            elif ti.line and limit and self.knows(limit):
                ti.line.held_by.append((self.ended, limit))
            elif not self.is_left_alone:
                hint = hints.DIFFERS if was_cut_short else hints.NOT_YET
                self.tell(ti, self.ended, ti.state, Unexplained(ruling, hint))

    def knows(self, limit: Limit) -> bool:
        """Whether the size of this limit is Airflow's own, and not the simulator's default."""
        if limit.pool:
            return self.incident.pools is not None
        return limit.name != "parallelism" and bool(self.incident.dag or self.has_file)

    def record_end(self) -> None:
        """Give the run its real state, and the cause if its tasks show one."""
        run, leaves = self.run, self.run.newest(self.plan.leaves)
        bad, newest = [event for event in leaves if event.state in BAD], run.newest(run.instances)
        by_leaves = RUNNING if run.unfinished else FAILED if bad else SUCCESS
        state, by = State(self.facts.state or by_leaves), tuple[Event, ...]()
        waits = [e.state is NONE and e.cause is not Cause.UNEXPLAINED for e in newest]
        if state is RUNNING:
            return
        if state is QUEUED:
            cause = Cause.WAITS_FOR_RUN_SLOT
        elif self.facts.timed_out(self.limit):
            cause = Cause.DAGRUN_TIMEOUT
        elif state is by_leaves:
            cause, by = Cause.LEAVES, tuple(bad or leaves)
        elif run.unfinished and sum(waits) == run.unfinished:
            cause = Cause.DEADLOCK
        else:
            cause = Cause.UNEXPLAINED
        run.state = state
        run.events.append(RunEvent(max([self.ended, *(e.time for e in newest)]), state, cause, by))
