"""What can be known about a scenario before it runs: checked inputs and facts of the graph."""

from collections import defaultdict
from collections.abc import Mapping
from copy import copy
from datetime import datetime, timedelta
from typing import Any

import networkx as nx

from ..dag.arguments import moment, pool_name, whole
from ..dag.errors import LabError, NotModelled
from ..dag.outcomes import map_length
from ..dag.tasks import Sensor, Task
from ..dag.trigger_rule import R
from .scenario import Scenario
from .versions import get_version

MAX_RUNS, MAX_INSTANCES, MAX_EDGES = 5_000, 300_000, 3_000_000
DEFAULT_POOL_SLOTS = 128
DAY, FIRST_DAY = timedelta(days=1), datetime(2026, 1, 1)


class Plan:
    """A scenario made ready for the scheduler."""

    def __init__(self, scenario: Scenario) -> None:
        self.scenario, self.dag = scenario, scenario.dag
        self.version = get_version(scenario.airflow)
        self.order = self.dag.validate()
        self.tasks, self.graph = self.dag.task_dict, self.dag.graph
        self.parents = {name: list(pred) for name, pred in self.graph.pred.items()}
        self.children = {name: list(succ) for name, succ in self.graph.adjacency()}
        self.position = {name: index for index, name in enumerate(self.tasks)}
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
        self.dates, self.latest = self._dates()
        self._refuse_excess()
        self._refuse_unsupported()
        self.leaves = self._leaves()
        self.weight = self._weights()
        self._find_setups()

    def changed(self, settings: Mapping[str, Any]) -> "Plan":
        """The plan with other settings. If they are all outcomes, the graph's facts still hold."""
        scenario = self.scenario.changed(settings)
        if not settings.keys() <= self.tasks.keys():
            return Plan(scenario)
        twin = copy(self)
        twin.scenario = scenario
        twin.scripts = self.scripts | {name: scenario.script(name) for name in settings}
        twin._refuse_excess()
        return twin

    def _dates(self) -> tuple[list[datetime], datetime]:
        """The logical dates of the runs to create, and that of the newest interval due."""
        dag, scenario, tasks = self.dag, self.scenario, self.tasks.values()
        starts = [task.start_date for task in tasks if task.start_date]
        ends = [task.end_date for task in tasks if task.end_date]
        first = dag.start_date or min(starts, default=FIRST_DAY)
        count = whole(1, MAX_RUNS)("runs", scenario.runs)
        dated = scenario.today or (count > 1 and (starts or ends or dag.end_date))
        if dated and dag.schedule not in (None, "@daily", DAY):
            raise NotModelled("Dates are modelled on a daily schedule only. Use '@daily'.")
        if scenario.today:
            days = (moment("today", scenario.today) - first).days
            count = days + (not self.version.run_starts_at_interval_end)
        latest = first + (count - 1) * DAY
        all_end = [max(ends)] if ends and len(ends) == len(tasks) else []
        last = min([latest, *all_end, *([dag.end_date] if dag.end_date else [])])
        if dag.catchup is False:
            first = max(first, latest)
        count = 0 if dag.is_paused_upon_creation else (last - first).days + 1
        whole(0, MAX_RUNS)("The number of runs due", max(count, 0))
        return [first + day * DAY for day in range(count)], latest

    def _refuse_excess(self) -> None:
        runs, tasks = len(self.dates), self.tasks.values()
        mapped = [task for task in tasks if task.is_mapped]
        size = runs * len(tasks) + sum(self.length(t, run) for t in mapped for run in range(runs))
        if size > MAX_INSTANCES or runs * sum(map(len, self.parents.values())) > MAX_EDGES:
            raise LabError(
                f"All runs together may have {MAX_INSTANCES:,} task instances and {MAX_EDGES:,} "
                "edges. Ask for fewer runs."
            )

    def _refuse_unsupported(self) -> None:
        tasks = self.tasks.values()
        if any(task.expands_over and self.rule[task.task_id] is R.ALWAYS for task in tasks):
            raise NotModelled("A task that maps over another's output cannot use the rule always.")
        if self.version.covers_only:
            modern = ("is_setup", "is_teardown", "deferrable", "ignore_downstream_trigger_rules")
            used = [name for task in tasks for name in task.given() if name in modern]
            used += ["fail_fast"] if self.dag.fail_fast else []
            used += ["expand()" for task in tasks if task.is_mapped]
            if used:
                raise LabError(f"Airflow {self.version.name} has no {used[0]}. Pick a newer one.")
        if any(isinstance(t, Sensor) and t.soft_fail and t.never_fail for t in tasks):
            raise LabError("Airflow refuses a sensor with both soft_fail and never_fail. Keep one.")

    def length(self, task: Task, run: int) -> int:
        """How many instances a mapped task has in that run."""
        return map_length(self.scripts[task.task_id], run, task.map_length or 0)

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
        self.indirect_setups: dict[str, list[str]] = defaultdict(list)
        self.teardown_scope: dict[str, list[str]] = defaultdict(list)
        self.also_wakes: dict[str, list[str]] = defaultdict(list)
        for setup in (name for name in self.order if self.tasks[name].is_setup):
            for name in self.children[setup]:
                if self.rule[name] is R.ALL_DONE_SETUP_SUCCESS:
                    self.own_setups[name].append(setup)
            below = nx.descendants(self.graph, setup)
            teardowns = [name for name in self.children[setup] if self.tasks[name].is_teardown]
            scopes = {name: below & nx.ancestors(self.graph, name) for name in teardowns}
            scope = set().union(*scopes.values()) if teardowns else below
            for name in sorted(scope.difference(self.children[setup])):
                if not self.tasks[name].is_teardown and self.rule[name] is not R.ALWAYS:
                    self.indirect_setups[name].append(setup)
                    self.also_wakes[setup].append(name)
            for teardown in teardowns if self.version.teardown_waits_for_scope else ():
                for name in sorted(scopes[teardown].difference(self.parents[teardown])):
                    self.teardown_scope[teardown].append(name)
                    self.also_wakes[name].append(teardown)
