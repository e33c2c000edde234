"""Checks for a true surprise, which the DAG's author may well want."""

from collections.abc import Iterator, Sequence
from itertools import islice

import networkx as nx

from ...dag.states import RUNNING, SKIPPED, SUCCESS
from ...dag.tasks import Branch, TriggerDagRun
from ...dag.trigger_rule import R
from ...engine.decide import decide
from ...engine.rules import RUN, Clause
from ...engine.trace import Cause, Event
from ...goals import slowed
from ...possibilities import Ending, is_handler
from ...what_if import Row, has_code
from ...why.words import names
from .check import Check, Trap
from .sure import JOIN


class PassesGate(Check):
    kind, lesson = "passes_gate", "03_branching"
    message = "If {event}, {task} ({rule}) runs although all its parents are skipped."
    advice = "Give the task a trigger rule that needs a successful parent."
    unless = "the task should run in that case"

    def find(self) -> Iterator[Trap]:
        for row in self.table.paths:
            for name in filter(row.ran.__contains__, self.suspects()):
                are_skipped = all(row.states[p] == (SKIPPED,) for p in self.plan.parents[name])
                if are_skipped and self.is_called_off(row, name) and self.does_work(row, name):
                    yield Trap(name, name, row, {"event": row.words})

    def suspects(self) -> Iterator[str]:
        """A leaf with all_done is written to run whatever happens."""
        for name, rule in self.plan.rule.items():
            is_loose = rule is R.NONE_FAILED or (rule is R.ALL_DONE and self.plan.children[name])
            if is_loose and self.plan.parents[name]:
                yield name

    def is_called_off(self, row: Row, name: str) -> bool:
        """A gate closed, or the branch whose paths this task joins was skipped itself."""
        upstream = [self.plan.tasks[each] for each in nx.ancestors(self.plan.graph, name)]
        event = row.possibility
        if event and event.ending is Ending.CLOSES_GATE and event.task in upstream:
            return True
        return any(isinstance(t, Branch) and row.states[t.task_id] == (SKIPPED,) for t in upstream)

    def does_work(self, row: Row, name: str) -> bool:
        family = row.ran.intersection([name, *nx.descendants(self.plan.graph, name)])
        return any(has_code(self.plan.tasks[each]) for each in family)

    def better_rules(self, task_id: str) -> Sequence[R]:
        return [JOIN] if self.plan.rule[task_id] is R.NONE_FAILED else []


class GoesOnAfterFailure(Check):
    kind, lesson = "goes_on_after_failure", "04_cleanup_and_alerts"
    message = (
        "If {event}, {task} ({rule}) still {effect}, so the next DAG starts without that work."
    )
    advice = "Move the outlet or the trigger to a task that runs only if the work succeeds."
    unless = "the next DAG should start after a failure too"

    def find(self) -> Iterator[Trap]:
        for name, task in self.plan.tasks.items():
            effect = "triggers a DAG" if isinstance(task, TriggerDagRun) else ""
            effect = f"emits {names([*map(str, task.outlets)])}" if task.outlets else effect
            upstream = (
                nx.ancestors(self.plan.graph, name) if effect and not is_handler(task) else set()
            )
            rows = (row for row in self.table.every_row if upstream.intersection(row.failed))
            for row in islice((row for row in rows if SUCCESS in row.states[name]), 1):
                yield Trap(name, name, row, {"event": row.words, "effect": effect})


class ForcedSkip(Check):
    kind, lesson = "forced_skip", "03_branching"
    message = "If {event}, {at} skips {task}, although its rule `{own_rule}` would run it."
    advice = (
        "For a short circuit, set `ignore_downstream_trigger_rules=False`. If the skipped task is "
        "a direct child of the task that skips it, put an empty task between them."
    )
    unless = "the task has nothing to do in that case"

    def find(self) -> Iterator[Trap]:
        ruled = [name for name in self.plan.order if self.plan.rule[name] is not R.ALL_SUCCESS]
        for row in self.table.paths:
            for name in (name for name in ruled if row.states[name] == (SKIPPED,)):
                event = row.run.by_task[name][0]
                if event.cause is Cause.FORCED_SKIP and self.is_overruled(row, name, event.by[0]):
                    details = {"event": row.words, "own_rule": self.plan.rule[name]}
                    yield Trap(name, event.by[0].ti.task_id, row, details)

    def is_overruled(self, row: Row, name: str, skip: Event) -> bool:
        parents, skipper = self.plan.parents[name], skip.ti.task
        own = {skipper.task_id, *nx.descendants(self.plan.graph, skipper.task_id)}
        if isinstance(skipper, Branch) and own.issuperset(parents):
            return False  # it is just on a path that was not picked
        states = [state for parent in parents for state in row.states[parent]]
        rule = self.plan.tasks[name].trigger_rule
        return decide(rule, states, self.plan.version.name).verdict is RUN


class EarlyCleanup(Check):
    kind, lesson = "early_cleanup", "04_cleanup_and_alerts"
    message = "If {event}, {task} ({rule}) can start while `{slow}` still runs."
    advice = "A task waits only for its direct parents. Add an edge from each task that it needs."
    unless = "the task does not need to wait for that upstream task"
    view = "timeline"

    def find(self) -> Iterator[Trap]:
        tasks = [task for task in self.plan.dag.tasks if has_code(task)]
        cleanups = [t.task_id for t in tasks if t.trigger_rule == R.ALL_DONE or t.is_teardown]
        upstream = {name: nx.ancestors(self.plan.graph, name) for name in cleanups}
        for row in (row for row in self.table.every_row if not row.times_out):
            for name in [name for name in upstream if name in row.ran]:
                trap = self.starts_early(row, name, upstream[name])
                if trap:
                    del upstream[name]
                    yield trap

    def starts_early(self, row: Row, name: str, upstream: set[str]) -> Trap | None:
        """An upstream task that did not lead to its start is made slow, to see if it waits."""
        ends = [
            end for parent in self.plan.parents[name] for end in row.run.by_task.get(parent, ())
        ]
        unawaited = row.ran.intersection(upstream) - causes_of(ends)
        with_code = [each for each in unawaited if has_code(self.plan.tasks[each])]
        other = min(with_code, key=self.plan.depth.__getitem__, default=None)
        script = slowed(row.run, other) if other else None
        if not (other and script):
            return None
        slow = self.table.row_for({**row.outcomes, other: script}, row.words)
        if name in slow.ran and is_running(slow, other, start_of(slow, name)):
            return Trap(name, name, slow, {"event": row.words, "slow": other})
        return None


def start_of(row: Row, name: str) -> Event:
    events = (event for end in row.run.by_task[name] for event in end.ti.events)
    return next(event for event in events if event.cause in (Cause.STARTED, Cause.EMPTY))


def is_running(row: Row, name: str, moment: Event) -> bool:
    return any(end.ti.at(moment.time).state is RUNNING for end in row.run.by_task[name])


def causes_of(events: list[Event]) -> set[str]:
    """The tasks of these events, and all that led to them: one parent, if a rule needs one."""
    seen, todo = dict[int, Event](), list(events)
    while todo:
        event = todo.pop()
        if id(event) not in seen:
            seen[id(event)] = event
            needs_one = isinstance(event.detail, Clause) and event.detail.early
            todo += event.by[:1] if needs_one else event.by
    return {event.ti.task_id for event in seen.values()}


class StartsAtOnce(Check):
    kind, lesson = "starts_at_once", "02_the_rules"
    message = "{task} starts at once, before its parents have run. {rule} waits for nothing."
    advice = "Use `all_done`, which waits until all parents have finished, in any state."
    unless = "the task does not need to wait for its parents"
    view = "timeline"

    def find(self) -> Iterator[Trap]:
        for name, task in self.plan.tasks.items():
            if self.plan.rule[name] is R.ALWAYS and self.plan.parents[name] and has_code(task):
                yield Trap(name, name, self.table.usual)

    def better_rules(self, task_id: str) -> Sequence[R]:
        return [R.ALL_DONE]
