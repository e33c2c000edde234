"""Checks for code that cannot do what it says, and for a failure that alerts nobody."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

import networkx as nx

from ...dag.arguments import OLD_NAMES
from ...dag.origin import Call
from ...dag.states import BAD, SCHEDULED, SKIPPED, SUCCESS
from ...dag.tasks import Branch
from ...dag.trigger_rule import R
from ...engine.plan import reach
from ...engine.trace import Cause
from ...possibilities import HANDLER_RULES, is_handler
from ...what_if import MOST_MIXES, PASS_A_FAILURE_ON, Row, has_code, in_words
from ...why.between import alert_of
from .check import Check, Trap

JOIN = R.NONE_FAILED_MIN_ONE_SUCCESS
MOST_WORK, FEWEST_MIXES = 10_000, 8  # to show that tasks never run; work is tasks times mixes


class NeverStarts(Check):
    kind, lesson = "never_starts", "07_past_and_dates"
    message = (
        "On Airflow {version}, the schedule never starts a run. The `start_date` is computed from "
        "the clock, so it moves each time that Airflow reads the file."
    )
    advice = "Write a fixed date, such as `start_date=datetime(2026, 1, 1)`."
    needs_whole_graph = False

    def find(self) -> Iterator[Trap]:
        if self.plan.calendar.is_never_due:
            yield Trap("", "start_date", self.table.usual, {"version": self.plan.version.name})

    def calls(self, trap: Trap) -> tuple[Call, ...]:
        return ()


class HiddenFailure(Check):
    kind, lesson = "hidden_failure", "04_cleanup_and_alerts"
    message = "If {event}, the DAG run still succeeds, and {who}. {why}{assumed}"
    advice = (
        "Add an empty leaf task directly downstream of the work. It is upstream_failed when the "
        "work fails, and that fails the run."
    )

    def find(self) -> Iterator[Trap]:
        for row in self.table.every_row:
            for name in self.first_failures(row) if row.hides_failure else ():
                stop, *others = self.stops(row, name)
                who = f"only {row.who_hears} is alerted" if row.heard_by else "nobody is alerted"
                is_own = row.possibility and row.possibility.is_failure
                event = row.words if is_own else f"`{name}` fails"
                details = {"event": event, "who": who, "why": self.why(row, stop)}
                details["assumed"] = self.assumed(row, name)
                unless = "that alert is enough" if row.heard_by else self.late_alert()
                yield Trap(name, stop, row, details, unless, others)

    def what_to_do(self, trap: Trap) -> str:
        if self.plan.dag.fail_fast:  # it would skip a new leaf too
            return "To get an alert, put an `on_failure_callback` in `default_args`."
        return self.advice

    def late_alert(self) -> str:
        """A task that does not succeed misses its SLA. A run that succeeds meets its deadline."""
        has_sla = alert_of(self.plan) == "sla_miss_callback"
        return "`sla_miss_callback`, which is not modelled, reports the failure" if has_sla else ""

    def first_failures(self, row: Row) -> list[str]:
        """Airflow leaves a teardown out of the run's state by design."""
        event, tasks = row.possibility, [self.plan.tasks[name] for name in row.failed]
        if event and event.is_failure:
            tasks = [task for task in tasks if task is event.task]
        return [task.task_id for task in tasks if not (task.is_teardown or is_handler(task))]

    def stops(self, row: Row, name: str) -> list[str]:
        """The tasks at which the failure stops spreading, the first one first."""
        plan = self.plan
        bad = {other for other, states in row.states.items() if set(states).intersection(BAD)}
        reached = {name, *reach(name, plan.children, bad.__contains__)}
        ends = {child for parent in reached for child in plan.children[parent]} - reached
        stops = [stop for stop in plan.order if stop in ends and not plan.tasks[stop].is_teardown]
        return [name] if plan.dag.fail_fast or not stops else stops

    def why(self, row: Row, stop: str) -> str:
        if self.plan.dag.fail_fast:
            return f"`{self.plan.version.fail_fast_name}` skips the tasks that have not started."
        if stop in row.failed:
            return "The failure stops at a teardown, which runs anyway."
        end = f"ends as {in_words(row.states[stop])}" if row.states[stop] else "is not in this run"
        return f"The failure stops at `{stop}` (`{self.plan.rule[stop]}`), which {end}."

    def assumed(self, row: Row, name: str) -> str:
        """Code that runs after a failure may need the failed task's result, or be the alert."""
        later = row.ran.intersection(nx.descendants(self.plan.graph, name))
        if not any(self.plan.tasks[each].assumed for each in later):
            return ""
        return " We assume that the remaining tasks succeed and send no alert."

    def better_rules(self, task_id: str) -> Sequence[R]:
        """Another rule would stop a clean-up or an alert, so it suits only tasks with no code."""
        family = [task_id, *nx.descendants(self.plan.graph, task_id)]
        return () if any(has_code(self.plan.tasks[name]) for name in family) else [JOIN]

    def mistake(self, trap: Trap) -> object:
        """One watcher is the fix for all the failures that one rule hides."""
        return self.plan.rule[trap.at]


class NeverRuns(Check):
    kind, lesson = "never_runs", "03_branching"
    message = "{task} never runs, on any path and after any failure. For example, if {event}, {why}"
    advice = "Give the task a trigger rule that its parents can meet, or change its parents."

    def find(self) -> Iterator[Trap]:
        idle, parents = self.table.idle, self.plan.parents
        ran = self.plan.tasks.keys() - idle
        firsts = [name for name in idle if ran.issuperset(parents[name])]
        share = MOST_WORK // (len(self.plan.tasks) * len(firsts) or 1)
        found = {name: self.at(name, min(max(share, FEWEST_MIXES), MOST_MIXES)) for name in firsts}
        for name in idle:
            if name not in found and self.plan.rule[name] is R.ALL_SUCCESS:  # it needs each parent
                found[name] = next(filter(None, map(found.get, parents[name])), None)
        for name, first in found.items():
            if first:
                yield replace(first, task_id=name)

    def what_to_do(self, trap: Trap) -> str:
        end = trap.row.run.run_event
        if end and end.cause is Cause.DAGRUN_TIMEOUT:
            return "Raise the DAG's `dagrun_timeout`, or make the upstream tasks faster."
        return self.advice

    def is_fixed(self, task_ids: list[str]) -> bool:
        return set(self.table.idle).isdisjoint(task_ids)

    def at(self, name: str, most_mixes: int) -> Trap | None:
        """No row runs the task, but several events together might. So each mix of them is tried."""
        graph, usual = self.plan.graph, self.table.usual
        family = [name, *nx.ancestors(graph, name)]
        rules = {each: self.plan.rule[each] for each in family}
        if any(usual.states[each] in ((), (SCHEDULED,)) for each in family):
            return None  # its dates or a pool decide, and not its rule
        if R.ALL_FAILED in rules.values():
            return None  # enough failures start it
        tolerant = [each for each in family if rules[each] not in PASS_A_FAILURE_ON]
        may_fail = set[str]().union(*(nx.ancestors(graph, each) for each in tolerant))
        mixes = self.table.mixes_upstream(name, may_fail)
        if any(may_run(row, name) for row in islice(mixes, most_mixes)):
            return None
        unless = ""
        if next(mixes, None):
            unless = (
                f"several events together start the task. Only {most_mixes} combinations were tried"
            )
        elif R.ALL_SKIPPED in rules.values():
            unless = "an upstream task skips itself in code that could not be read"
        elif any(self.plan.tasks[each].may_end_otherwise for each in family):
            unless = "a part that is not modelled starts the task"
        elif self.is_harmless(name):
            unless = "nothing relies on that empty task"
        row = max(self.table.paths, key=lambda row: len(row.ran.intersection(family)))
        return Trap(
            name, name, row, {"event": row.words, "why": row.run.why(name).lines[0]}, unless
        )

    def is_harmless(self, name: str) -> bool:
        """An empty leaf only marks the end, unless its skip hides a failure."""
        is_marker = name in self.plan.leaves and not has_code(self.plan.tasks[name])
        return is_marker and not any(row.hides_failure for row in self.table.every_row)

    def better_rules(self, task_id: str) -> Sequence[R]:
        return () if is_handler(self.plan.tasks[task_id]) else [JOIN]


def may_run(row: Row, name: str) -> bool:
    """Whether the task starts in this row, or would in another order of events."""
    others = [ends for ti, ends in row.run.timing.items() if ti.partition("[")[0] == name]
    return name in row.ran or any(SUCCESS in ends or not ends for ends in others)


class NeverGetsSlot(Check):
    kind, lesson = "never_runs", "06_pools"
    message = "{task} never gets a slot, so the DAG run does not succeed. {why}"
    advice = "Create the pool, or raise the limit."

    def find(self) -> Iterator[Trap]:
        for row in self.table.paths:
            for name in (name for name in self.table.idle if SCHEDULED in row.states[name]):
                yield Trap(name, name, row, {"why": row.run.why(name).lines[0]})

    def mistake(self, trap: Trap) -> object:
        return self.plan.tasks[trap.at].pool


class BadChoice(Check):
    kind, lesson = "bad_choice", "03_branching"
    message = "{task} can return `{choice}`, and then it fails. No task or group has that id."
    advice = "Return the id of one of its children. In a group, an id starts with the group's id."

    def find(self) -> Iterator[Trap]:
        for row in self.table.paths:
            for event in (event for name in row.failed for event in row.run.by_task[name]):
                if event.cause is Cause.BAD_CHOICE:
                    name, known = event.ti.task_id, {*self.plan.tasks, *self.plan.dag.groups}
                    wrong = [choice for choice in event.detail.returned if choice not in known]
                    yield Trap(name, name, row, {"choice": wrong[0]})


class PickIsSkipped(Check):
    kind, lesson = "pick_is_skipped", "03_branching"
    message = (
        "{branch} can pick {task}, but that task is still skipped, because of its rule {rule}."
    )
    advice = "Give the task a trigger rule that allows a skipped parent."

    def find(self) -> Iterator[Trap]:
        for branch, pick in self.plan.graph.edges:
            is_join = len(self.plan.parents[pick]) > 1 and pick not in self.table.idle
            if is_join and isinstance(self.plan.tasks[branch], Branch):
                for row in self.table.paths:
                    if row.states[pick] == (SKIPPED,) and self.skips_own_pick(row, branch, pick):
                        yield Trap(pick, pick, row, {"branch": f"`{branch}`"}, also_at=[branch])

    def skips_own_pick(self, row: Row, branch: str, pick: str) -> bool:
        """Whether the branch picked the task, and the skip of its other path reached it."""
        if row.states[branch] != (SUCCESS,):
            return False
        end, event = row.run.by_task[branch][0], row.run.by_task[pick][0]
        while event.state is SKIPPED and event.cause in (Cause.RULE, Cause.FORCED_SKIP):
            event = event.by[0]
        return event.ti is end.ti and pick in (getattr(end.detail, "returned", None) or ())

    def better_rules(self, task_id: str) -> Sequence[R]:
        return [JOIN]


class TimeoutSkipsTeardown(Check):
    kind, lesson = "timeout_skips_teardown", "04_cleanup_and_alerts"
    message = "If {event}, the teardown {task} does not run. `dagrun_timeout` stops every task."
    advice = "Give the work tasks an `execution_timeout`, and remove the DAG's `dagrun_timeout`."

    def find(self) -> Iterator[Trap]:
        # A row without a possibility has no event in any task: the run simply takes too long.
        for row in (row for row in self.table.every_row if row.times_out and not row.possibility):
            for name in (name for name in self.plan.order if self.plan.tasks[name].is_teardown):
                setups = self.plan.own_setups.get(name, ())
                is_set_up = all(row.states[setup] == (SUCCESS,) for setup in setups)
                if is_set_up and name in self.table.usual.ran and name not in row.ran:
                    yield Trap(name, name, row, {"event": row.words})

    def mistake(self, trap: Trap) -> object:
        return "dagrun_timeout"


class HandlerWithoutParent(Check):
    kind, lesson = "handler_without_parent", "04_cleanup_and_alerts"
    message = "{task} runs at the start of every DAG run. With no parent, {rule} has no effect."
    advice = "Put this task downstream of the tasks that it should watch."

    def find(self) -> Iterator[Trap]:
        shared = self.plan.dag.default_args.get("trigger_rule")
        for name, rule in self.plan.rule.items():
            if rule in HANDLER_RULES and rule != shared and not self.plan.parents[name]:
                yield Trap(name, name, self.table.usual)


class RuleIsIgnored(Check):
    kind, lesson = "rule_is_ignored", "02_the_rules"
    message = "{task} keeps {rule}. Airflow ignores `{lost}` on the result of a `@task` call."
    advice = "Pass the rule to `@task(...)` or to `.override(...)`."
    needs_whole_graph = False

    def find(self) -> Iterator[Trap]:
        for name, task in self.plan.tasks.items():
            if task.origin.lost_rule not in ("", task.trigger_rule) and self.plan.parents[name]:
                yield Trap(name, name, self.table.usual, {"lost": task.origin.lost_rule})


class ArgumentIsIgnored(Check):
    kind, lesson = "argument_is_ignored", "07_past_and_dates"
    message = "Airflow ignores {at} in `default_args`, because it is an argument of the DAG."
    advice = "Move it to `DAG(...)` or `@dag(...)`, or delete it."
    needs_whole_graph = False

    def find(self) -> Iterator[Trap]:
        dag = self.plan.dag
        for key in dag.misplaced_arguments:
            is_set_too = OLD_NAMES.get(key, key) in dag.given()
            unless = "the DAG's own value is the one that you want" if is_set_too else ""
            yield Trap("", key, self.table.usual, unless=unless)

    def calls(self, trap: Trap) -> tuple[Call, ...]:
        place = self.plan.dag.origin.places.get(trap.at)
        return (place,) if place else ()
