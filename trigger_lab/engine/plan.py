"""What can be known about a scenario before it runs: checked inputs and facts of the graph."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from copy import copy
from math import prod
from typing import Any

from ..dag.arguments import pool_name, whole
from ..dag.errors import LabError, NotModelled
from ..dag.outcomes import fails_to_the_end, map_length
from ..dag.tasks import Sensor, Task
from ..dag.trigger_rule import R
from .calendar import Calendar
from .scenario import Scenario
from .versions import get_version

MAX_INSTANCES, MAX_EDGES, MAX_TRIES = 300_000, 3_000_000, 600_000
DEFAULT_POOL_SLOTS = 128


class Plan:
    """A scenario made ready for the scheduler."""

    def __init__(self, scenario: Scenario) -> None:
        self.scenario, self.dag = scenario, scenario.dag
        self.version = get_version(scenario.airflow)
        if self.dag.bridges and not self.version.empty_group_passes_edges_on:
            self.dag = self.dag.copy()
            self.dag.editable_graph().remove_edges_from(self.dag.bridges)
        self.order = self.dag.validate()
        self.tasks, self.graph = self.dag.task_dict, self.dag.graph
        self.parents = {name: list(pred) for name, pred in self.graph.pred.items()}
        self.children = {name: list(succ) for name, succ in self.graph.adjacency()}
        self.position = {name: index for index, name in enumerate(self.tasks)}
        self.depth = {name: index for index, name in enumerate(self.order)}
        names = dict.fromkeys(task.trigger_rule for task in self.tasks.values())
        rules = {name: self.version.rule(name) for name in names}
        self.rule = {name: rules[task.trigger_rule] for name, task in self.tasks.items()}
        self.scripts = {name: task.outcome for name, task in self.tasks.items()}
        own = [name for name, task in self.tasks.items() if task.outcome is not Task.outcome]
        self.scripts |= {name: scenario.script(name) for name in [*own, *scenario.outcomes]}
        self.pools = {Task.pool: DEFAULT_POOL_SLOTS} | {
            pool_name("A pool's name", name): whole(-1)(f"The size of pool {name}", size)
            for name, size in scenario.pools.items()
        }
        whole(1)("parallelism", scenario.parallelism)
        self.calendar = Calendar(scenario, self.version)
        self.dates = self.calendar.dates
        self._refuse_excess()
        self._refuse_unsupported()
        self.leaves = self._leaves()
        self.weight = self._weights()
        self.also_wakes: dict[str, list[str]] = defaultdict(list)  # besides a task's children
        self._find_setups()
        self._find_groups()
        self.others = [Plan(other) for other in scenario.of_others()]

    def changed(self, settings: Mapping[Any, Any]) -> "Plan":
        """The plan with other settings. If they are all outcomes, the graph's facts still hold."""
        scenario = self.scenario.changed(settings)
        if not settings.keys() <= self.tasks.keys():
            return Plan(scenario)
        twin = copy(self)
        twin.scenario = scenario
        twin.scripts = self.scripts | {name: scenario.script(name) for name in settings}
        twin._refuse_excess()
        return twin

    def _refuse_excess(self) -> None:
        runs, tasks = len(self.dates), self.tasks.values()
        items = {t: sum(self.length(t, run) for run in range(runs)) for t in tasks if t.is_mapped}
        instances = runs * len(tasks) + sum(items.values())
        if instances > MAX_INSTANCES or runs * sum(map(len, self.parents.values())) > MAX_EDGES:
            raise LabError(
                f"All runs together may have {MAX_INSTANCES:,} task instances and {MAX_EDGES:,} "
                f"edges. {'Ask for fewer runs' if runs > 1 else 'Map over shorter lists'}."
            )
        failing = (t for t in tasks if t.retries and fails_to_the_end(self.scripts[t.task_id]))
        if instances + sum(t.retries * items.get(t, runs) for t in failing) > MAX_TRIES:
            raise LabError(f"The tasks may make {MAX_TRIES:,} tries in all. Use fewer retries.")

    def _refuse_unsupported(self) -> None:
        tasks = self.tasks.values()
        needy = (task for task in tasks if task.expands_over or task.mapped_group)
        if any(self.rule[task.task_id] is R.ALWAYS for task in needy):
            raise NotModelled(
                "A task that maps over a result, or is in a mapped group, cannot use always."
            )
        if self.version.covers_only:
            modern = ("is_setup", "is_teardown", "deferrable", "ignore_downstream_trigger_rules")
            used = [name for task in tasks for name in task.given() if name in modern]
            used += ["fail_fast"] if self.dag.fail_fast else []
            used += ["expand()" for task in tasks if task.is_mapped]
            if used:
                raise LabError(f"Airflow {self.version.name} has no {used[0]}. Pick a newer one.")
        if any(isinstance(t, Sensor) and t.soft_fail and t.never_fail for t in tasks):
            raise LabError("Airflow refuses a sensor with both soft_fail and never_fail. Keep one.")

    def length(self, task: Task, run: int, count: Callable[[Task], int] | None = None) -> int:
        """How many instances a mapped task has in that run.

        count: how many items a mapped task above gives it. Without that, all above goes well.
        """
        names = self.dag.groups[task.mapped_group] if task.mapped_group else [task.task_id]
        said = [map_length(self.scripts[name], run, -1) for name in names]
        if 0 in said:
            return 0
        mapped = [self.tasks[name] for name in task.expands_over if self.tasks[name].is_mapped]
        if not mapped:
            return (task.map_length or 0) if max(said) < 0 else max(said)
        others = (task.map_length or 0) // (prod(source.map_length or 0 for source in mapped) or 1)
        items = (count(source) if count else self.length(source, run) for source in mapped)
        return max(others, 1) * prod(items)

    def looks_back_at(self, name: str) -> list[str]:
        """The tasks of the previous run that can hold this one back."""
        if self.tasks[name].wait_for_downstream:
            return [name, *self.children[name]]
        return [name] if self.tasks[name].depends_on_past else []

    def _leaves(self) -> list[str]:
        """The tasks that decide the run's state. Teardowns are left out, unless they ask."""
        counts = {name for name, task in self.tasks.items() if task.counts_for_run}
        leaves = [n for n in self.tasks if n in counts and counts.isdisjoint(self.children[n])]
        return leaves or [name for name in self.tasks if not self.children[name]]

    def _weights(self) -> dict[str, int]:
        """Each task's priority: its own weight plus that of all its descendants, by default."""
        weights = {name: task.priority_weight for name, task in self.tasks.items()}
        directions = {
            "downstream": (self.order[::-1], self.children, self.parents),
            "upstream": (self.order, self.parents, self.children),
        }
        for rule in {task.weight_rule for task in self.tasks.values()} - {"absolute"}:
            for name, total in self._sum_over_relatives(*directions[rule]).items():
                if self.tasks[name].weight_rule == rule:
                    weights[name] = total
        return weights

    def _sum_over_relatives(
        self, order: list[str], relatives: Mapping[str, list[str]], users: Mapping[str, list[str]]
    ) -> dict[str, int]:
        # Sets of tasks are the bits of an int: nx.descendants for every task would be quadratic.
        families: dict[str, int] = {}
        weighing: dict[int, int] = defaultdict(int)
        readers, totals = {name: len(users[name]) for name in order}, {}
        for bit, name in enumerate(order):
            family = 1 << bit
            weight = self.tasks[name].priority_weight
            while weight:  # in powers of two, so that there are few sets to count
                part = (weight & -weight) * (1 if weight > 0 else -1)
                weighing[part] |= family
                weight -= part
            for relative in relatives[name]:
                readers[relative] -= 1
                family |= families[relative] if readers[relative] else families.pop(relative)
            if readers[name]:
                families[name] = family
            totals[name] = sum(w * (family & bits).bit_count() for w, bits in weighing.items())
        return totals

    def _find_setups(self) -> None:
        """Note the tasks other than parents that setups and teardowns make a task wait for."""
        self.own_setups: dict[str, list[str]] = defaultdict(list)  # the parents that TEARDOWN asks
        self.scope_of: dict[str, set[str]] = {}  # of a setup: the tasks up to its teardowns
        self.indirect_setups: dict[str, list[str]] = defaultdict(list)
        self.teardown_scope: dict[str, list[str]] = defaultdict(list)
        depth = self.depth
        for setup in (name for name in self.order if self.tasks[name].is_setup):
            for name in self.children[setup]:
                if self.rule[name] is R.ALL_DONE_SETUP_SUCCESS:
                    self.own_setups[name].append(setup)
            teardowns = [name for name in self.children[setup] if self.tasks[name].is_teardown]
            last = max((depth[name] for name in teardowns), default=len(depth))
            below = reach(setup, self.children, lambda name, last=last: depth[name] <= last)  # type: ignore[misc]
            scopes = {name: reach(name, self.parents, below.__contains__) for name in teardowns}
            scope = self.scope_of[setup] = set().union(*scopes.values()) if teardowns else below
            for name in sorted(scope.difference(self.children[setup])):
                if not self.tasks[name].is_teardown and self.rule[name] is not R.ALWAYS:
                    self.indirect_setups[name].append(setup)
                    self.also_wakes[setup].append(name)
            for teardown in teardowns if self.version.teardown_waits_for_scope else ():
                for name in sorted(scopes[teardown].difference(self.parents[teardown])):
                    self.teardown_scope[teardown].append(name)
                    self.also_wakes[name].append(teardown)

    def _find_groups(self) -> None:
        """Split the parents of each task in a mapped group into those inside it and outside."""
        self.inner_parents: dict[str, list[str]] = {}
        self.outer_parents: dict[str, list[str]] = {}
        members = [task for task in self.tasks.values() if task.mapped_group]
        groups = self.dag.groups.items() if members else ()
        self.innermost = {name: group for group, names in groups for name in names}
        for task in members:
            name, parents = task.task_id, self.parents[task.task_id]
            inner = [p for p in parents if self.tasks[p].mapped_group == task.mapped_group]
            self.inner_parents[name] = inner
            self.outer_parents[name] = [parent for parent in parents if parent not in inner]
            for source in set(task.expands_over).difference(parents):
                self.also_wakes[source].append(name)


def reach(start: str, steps: Mapping[str, list[str]], allowed: Callable[[str], bool]) -> set[str]:
    """The tasks that can be reached from this one through allowed tasks alone."""
    found, todo = set[str](), [start]
    while todo:
        new = [name for name in steps[todo.pop()] if name not in found and allowed(name)]
        found.update(new)
        todo += new
    return found
