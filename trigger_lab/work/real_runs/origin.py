"""Where a simulation of a real run rests on something that the real run does not show."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import networkx as nx

from ...dag.states import FAILED, FINAL, SUCCESS
from ...dag.tasks import Empty, ShortCircuit, Task
from ...dag.trigger_rule import R
from ...engine.attempts import End
from ...engine.scenario import Scenario
from ...engine.snapshot import Snapshot
from ...engine.trace import Cause
from ...run import play
from ...why.words import counted, listing, what_it_does
from .facts import Incident, Instance
from .infer import by_task, has_ended, may_fail_fast


@dataclass(eq=False)
class Origin:
    """The real run behind a DAG. `start` is its case, with nothing changed."""

    incident: Incident
    start: Scenario
    has_file: bool

    @cached_property
    def real(self) -> dict[str, Instance]:
        runs = self.incident.runs[-1:]
        return {ti.name: ti for run in runs for tis in by_task(run).values() for ti in tis}

    def notes_on(self, view: Snapshot) -> Iterator[str]:
        if not self.incident.runs:
            yield "There is no real run to start from, so every outcome is assumed."
            return
        view = Snapshot(view.trace, view.index)  # at its end
        add_file = "" if self.has_file else " Add the DAG file (dag=)."
        if self.incident.runs[-1].state in ("queued", "running"):
            yield "The real run had not ended. This simulates it unpaused, with no other DAGs."
        if self.differences:
            yield (
                "Even with nothing changed, a simulation cannot repeat the real run: "
                f"{listing(self.differences, most=3)}. A simulation ignores tasks that were marked "
                f"or cleared by hand, and time spent in the queue.{add_file}"
            )
        if assumed := list(self._assumed(view)):
            text = listing(assumed, most=6)
            yield f"Assumed, because the real run does not show what this code does: {text}."
        rules = {name: task.trigger_rule for name, task in self.start.dag.task_dict.items()}
        is_same = view.states == {name: ti.state for name, ti in self.real.items()}
        is_same &= all(task.trigger_rule == rules.get(task.task_id) for task in view.plan.dag.tasks)
        if add_file and not is_same and (left_out := list(self._left_out(view))):
            text = listing(left_out, last="or")
            yield f"The real result may differ, because the API does not say {text}.{add_file}"

    @cached_property
    def differences(self) -> list[str]:
        """Between what had ended in the real run, and a simulation with nothing changed."""
        again, found, state = play(self.start), [], self.incident.runs[-1].state
        states, tries = again.states, again.tries
        for name, ti in self.real.items():
            if ti.state not in FINAL and state not in FINAL:
                continue
            if states.get(name) != ti.state:
                found.append(f"`{name}` was {ti.state} and is now {states.get(name, 'absent')}")
            elif ti.try_number not in (None, tries[name]):
                found.append(f"`{name}` ended on try {ti.try_number} and now on try {tries[name]}")
        if state in FINAL and again.state != state:
            found.append(f"the run was {state} and is now {again.state}")
        return found

    def _assumed(self, view: Snapshot) -> Iterator[str]:
        """Each task whose code ends here, though neither the real run nor the user says how."""
        run, limit = self.incident.runs[-1], self.start.dag.dagrun_timeout
        ended = (ti for ti in self.real.values() if has_ended(ti))
        known = {ti.name for ti in ended if not run.cut_off(ti, limit)}
        for name, events in view.by_task.items():
            task, script = view.plan.tasks[name], view.plan.scripts[name]
            is_given = name not in self.start.dag.task_dict or script != self.start.script(name)
            is_given |= name in view.plan.scenario.outcomes and name not in self.start.outcomes
            is_new = any(e.ti.name not in known and isinstance(e.detail, End) for e in events)
            if is_new and not is_given and not isinstance(task, Empty):
                has_items = task.is_mapped and name in self.real
                items = f"has {counted(len(events), 'item')} and " if has_items else ""
                yield f"`{name}` {items}{what_it_does(task, task.outcome)}"

    def _left_out(self, view: Snapshot) -> Iterator[str]:
        """The settings that are only in the DAG file, and that could decide this simulation."""
        dag, events = view.plan.dag, view.newest.values()
        unsuccessful = {event.ti.task_id for event in events if event.state is not SUCCESS}
        if may_fail_fast(dag) and any(event.state is FAILED for event in events):
            yield "whether the DAG has `fail_fast`"
        for task in dag.tasks:
            yield from _left_out_of(task, unsuccessful)
        showed = {ti.task_id for ti in self.real.values() if ti.decision and ti.decision.skipped}
        for event in events:
            ti = event.ti
            if event.cause is Cause.SENSOR_TIMEOUT:
                yield f"the `timeout` and `soft_fail` of `{ti.name}`"
            if ti.skips and isinstance(ti.task, ShortCircuit) and ti.task_id not in showed:
                yield f"which tasks `{ti.name}` skips"


def _left_out_of(task: Task, unsuccessful: set[str]) -> Iterator[str]:
    """What only the DAG file tells of a teardown or a mapped task, where that could matter."""
    dag, name = task.dag, task.task_id
    if task.is_teardown and unsuccessful & {name, *nx.ancestors(dag.graph, name)}:
        yield f"which setups `{name}` has"
    if task.is_teardown and name in unsuccessful:
        yield f"whether `{name}` has `on_failure_fail_dagrun`"
    has_bad_parent = not unsuccessful.isdisjoint(dag.parents(name))
    knows_list = task.expands_over and len(dag.parents(name)) == 1
    needs_list = task.is_mapped and task.trigger_rule != R.ALL_SUCCESS
    if has_bad_parent and (task.mapped_group or (needs_list and not knows_list)):
        yield f"how `{name}` is mapped"
