"""The life of a task from the moment it has a slot, and what its end does to other tasks."""

from collections.abc import Mapping
from functools import partial
from math import ceil
from typing import cast

from ..dag.outcomes import SUCCEEDS, Outcome, Script, Wait, step_for
from ..dag.states import FAILED, FINAL, QUEUED, RUNNING, SCHEDULED, SKIPPED, SUCCESS, State
from ..dag.tasks import ExternalTaskSensor, Sensor, TriggerDagRun
from . import external, skips, triggers
from .attempts import End, attempt, poke_interval
from .capacity import Capacity
from .ledger import Ledger
from .slots import WaitingLine
from .starts import Starter
from .trace import AssetEvent, Cause, DagRun, Event, TaskInstance


def _is_retried(ti: TaskInstance, end: End) -> bool:
    has_failed = end.state is FAILED or end.cause is Cause.SOFT_FAIL
    return has_failed and end.may_retry and ti.try_number - ti.first_try < ti.task.retries


class Worker:
    """Starts tasks and ends them."""

    def __init__(self, ledger: Ledger, capacity: Capacity, world: Mapping[str, Starter]) -> None:
        self.world, self.clock = world, ledger.clock
        self.others = world if len(world) > 1 else {}  # a DAG that is alone starts nothing
        self.ledger, self.capacity, self.plan = ledger, capacity, ledger.plan
        self.new_outcomes: dict[TaskInstance, Script] = {}  # given with a clear
        # The sensors that wait for a task's code to end, by the run's index and that task's id
        self.waiting_for: dict[tuple[int, str], dict[TaskInstance, None]] = {}
        self.watching: set[TaskInstance] = set()  # the sensors that listen to another DAG
        self.rescheduled: dict[WaitingLine, dict[TaskInstance, None]] = {}

    def step(self, ti: TaskInstance) -> Outcome | Wait:
        """What the task's code does in this try."""
        task, script = ti.task, self.new_outcomes.get(ti) or self.plan.scripts[ti.task_id]
        is_external = isinstance(task, ExternalTaskSensor) and task.external_dag_id in self.world
        if is_external and script == SUCCEEDS:
            return self._look_outside(ti, cast(ExternalTaskSensor, task))
        return step_for(script, ti.run.index, ti.map_index, ti.try_number)

    def _look_outside(self, ti: TaskInstance, task: ExternalTaskSensor) -> Wait:
        """What the next poke will find in the other DAG. If nothing yet, it looks again later."""
        other = self.world[task.external_dag_id].ledger
        ending = external.ending(ti, other.trace)
        if ending is None:
            if ti not in self.watching:
                self.watching.add(ti)
                other.on_end.append(partial(self._look_again, ti))
            return Wait()
        waited = ceil((self.clock.now - ti.poking_since) / poke_interval(task))
        return Wait(pokes=ti.pokes + 1 + waited, then=ending)

    def _look_again(self, sensor: TaskInstance) -> None:
        self.watching.discard(sensor)
        if sensor.alarm >= 0 and sensor.state is not State.UP_FOR_RETRY:
            end = attempt(self.plan, sensor, self.step(sensor), self.clock.now + 1e-6)
            self._await(sensor, end)

    def start(self, ti: TaskInstance) -> None:
        """Run a task that got its slot. A sensor that need not keep the slot gives it back."""
        ledger, scheduled = self.ledger, ti.events[-1]
        ledger.set_state(ti, QUEUED, Cause.SLOT)
        ledger.set_state(ti, RUNNING, Cause.STARTED, (scheduled,))
        ti.poking_since, ti.skips = self.clock.now, frozenset()
        step = self.step(ti)
        if isinstance(step, Wait) and isinstance(step.until, str):
            self.waiting_for.setdefault((ti.run.index, step.until), {})[ti] = None
        resumed = scheduled.cause is Cause.RESUMED
        end = scheduled.detail if resumed else attempt(self.plan, ti, step, self.clock.now)
        if isinstance(ti.task, Sensor) and end.pokes and end.after:
            self._give_slot_back(ti, ti.task)
        has_target = isinstance(ti.task, TriggerDagRun) and ti.task.trigger_dag_id in self.others
        if has_target and end.state is SUCCESS and not resumed:
            self.clock.set_alarm(ti, self.clock.now + end.after, partial(self._trigger, ti, end))
        else:
            self._await(ti, end)

    def _trigger(self, ti: TaskInstance, success: End) -> None:
        """Start the run of the other DAG, and then end or wait for it."""
        task = cast(TriggerDagRun, ti.task)
        end = triggers.trigger(ti, self.others[cast(str, task.trigger_dag_id)], success)
        if end:
            self.finish(ti, end)
            return
        if task.deferrable:
            self.ledger.set_state(ti, State.DEFERRED, Cause.POKE_SAID_NO)
        self._watch(ti, ti.events[-1], success)

    def _watch(self, ti: TaskInstance, waiting: Event, success: End) -> None:
        """Look at the triggered run now, and again at each change, while this try waits."""
        if ti.events[-1] is not waiting:
            return
        other = self.others[cast(DagRun, ti.target).plan.dag.dag_id].ledger
        other.on_end.append(partial(self._watch, ti, waiting, success))
        ti.alarm = -1
        end = triggers.end_of_wait(ti, success, self.clock.now)
        if end:
            self._await(ti, end)

    def _give_slot_back(self, ti: TaskInstance, sensor: Sensor) -> None:
        """After a poke that says no, only a sensor in poke mode keeps its slot."""
        if sensor.mode == "poke" and not sensor.deferrable:
            return
        if ti.timeout_from is None:
            ti.timeout_from = self.clock.now
        state = State.DEFERRED if sensor.deferrable else State.UP_FOR_RESCHEDULE
        self.ledger.set_state(ti, state, Cause.POKE_SAID_NO)

    def _await(self, ti: TaskInstance, end: End) -> None:
        """Set the alarm for the moment at which this try is decided."""
        at = ti.poking_since + end.after
        if ti.state is RUNNING:
            self.clock.set_alarm(ti, at, lambda: self.finish(ti, end))
        elif ti.state is State.DEFERRED:
            self.clock.set_alarm(ti, at, lambda: self._resume(ti, end))
        else:
            self.rescheduled.setdefault(cast(WaitingLine, ti.line), {})[ti] = None
            self.clock.set_alarm(ti, at, lambda: self._poke_again(ti))

    def _resume(self, ti: TaskInstance, end: End) -> None:
        self.ledger.set_state(ti, SCHEDULED, Cause.RESUMED, detail=end._replace(after=0))
        self.capacity.join(ti)

    def _poke_again(self, ti: TaskInstance) -> None:
        ti.pokes += round((self.clock.now - ti.poking_since) / poke_interval(cast(Sensor, ti.task)))
        self.ledger.to_judge[ti] = None

    def poke_if_slots_are_full(self) -> None:
        """Bring rescheduled sensors back for their next poke, if it would have to wait for a slot.

        While a slot is free, a poke that says no changes nothing, so it is not simulated.
        """
        for line in [line for line in self.rescheduled if line.obstacle()]:
            for ti in self.rescheduled.pop(line):
                if ti.state is State.UP_FOR_RESCHEDULE and ti.alarm >= 0:
                    interval = poke_interval(cast(Sensor, ti.task))
                    pokes = (self.clock.now - ti.poking_since) // interval + 1
                    at = ti.poking_since + pokes * interval
                    self.clock.set_alarm(ti, at, partial(self._poke_again, ti))

    def finish(self, ti: TaskInstance, end: End) -> None:
        """End a try: retry it or settle its state, then act on the tasks that it concerns."""
        ti.pokes += end.pokes
        state = State.UP_FOR_RETRY if _is_retried(ti, end) else end.state
        event = self.ledger.set_state(ti, state, end.cause, ti.events[-1].by, end)
        if state is State.UP_FOR_RETRY:
            self._await_retry(ti)
        elif end.skips:
            self._force_skips(event, end.skips)
        if state is SUCCESS:
            self._emit(event)
        if state is FAILED and self.plan.dag.fail_fast:
            # Its own alarm, so that tasks which end at the same instant keep their own endings.
            self.clock.set_alarm(ti, self.clock.now, partial(self._fail_fast, event))
        if end.cause not in (Cause.EXECUTION_TIMEOUT, Cause.HEARTBEAT_TIMEOUT):
            self._tell_sensors(ti)

    def _emit(self, success: Event) -> None:
        """Only a task's own success updates its outlets. A mark does not."""
        for asset in success.ti.task.outlets:
            success.ti.run.emitted.append(AssetEvent(asset, success))
            for consumer in self.others.values():
                consumer.receive(AssetEvent(asset, success))

    def _await_retry(self, ti: TaskInstance) -> None:
        if ti.tried and self.plan.version.try_counts_before_retry:
            ti.try_number, ti.tried = ti.try_number + 1, False
        is_deferrable = isinstance(ti.task, Sensor) and ti.task.deferrable
        if is_deferrable or not self.plan.version.reschedule_clock_spans_tries:
            ti.timeout_from = None
        at = self.clock.now + ti.task.retry_delay
        self.clock.set_alarm(ti, at, lambda: self.ledger.to_judge.update({ti: None}))

    def _tell_sensors(self, ti: TaskInstance) -> None:
        ti.run.code_ended.add(ti.task_id)
        for sensor in self.waiting_for.pop((ti.run.index, ti.task_id), ()):
            self._look_again(sensor)

    def _force_skips(self, by: Event, names: frozenset[str]) -> None:
        """A branch or short circuit writes skipped onto tasks without asking their rules."""
        skipper, run, version = by.ti, by.ti.run, self.plan.version
        self.ledger.wake(run, skips.store(self.plan, skipper, names), skipper)
        spared = (RUNNING, SUCCESS, FAILED, SKIPPED) if version.skip_spares_started else (SKIPPED,)
        for ti in run.tis(sorted(names, key=self.plan.position.__getitem__)):
            if ti.state not in spared and skips.written(self.plan, skipper, ti):
                self.ledger.set_state(ti, SKIPPED, Cause.FORCED_SKIP, (by,))

    def _fail_fast(self, by: Event) -> None:
        """Running tasks fail, waiting ones are skipped, and teardowns are left alone."""
        overwrites = self.plan.version.fail_fast_overwrites_upstream_failed
        spared = (SUCCESS, FAILED, SKIPPED) if overwrites else FINAL
        for ti in by.ti.run.tis(self.plan.tasks):
            if ti.state not in spared and not ti.task.is_teardown:
                state = FAILED if ti.state is RUNNING else SKIPPED
                self.ledger.set_state(ti, state, Cause.FAIL_FAST, (by,))
