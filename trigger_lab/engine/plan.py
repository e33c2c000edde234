"""What can be known about a scenario before it runs: checked inputs and facts of the graph."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from copy import copy
from math import prod
from typing import Any

from ..dag.arguments import pool_name, whole
from ..dag.dag import DAG
from ..dag.errors import LabError, NotModelled
from ..dag.outcomes import Script, fails_to_the_end, map_length
from ..dag.tasks import Sensor, Task, TriggerDagRun
from ..dag.timetables import AssetOrTimeSchedule
from ..dag.trigger_rule import R, TriggerRule
from .calendar import Calendar
from .scenario import Scenario
from .versions import get_version
from .weights import priority_weights

MAX_INSTANCES, MAX_EDGES, MAX_TRIES = 300_000, 3_000_000, 600_000
DEFAULT_POOL_SLOTS = 128


class Plan:
    """A scenario made ready for the scheduler."""

    def __init__(self, scenario: Scenario, only_waits: bool = False) -> None:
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
        self.rule = self._rules()
        self.scripts = self._scripts()
        self.pools = self._pools()
        whole(1)("parallelism", scenario.parallelism)
        waiting = only_waiting([scenario.dag, *(dag for dag, _ in scenario.others)])
        self.calendar = Calendar(scenario, self.version, only_waits or scenario.dag in waiting)
        self.dates = self.calendar.dates
        self._refuse_excess()
        self._refuse_unsupported()
        self.leaves = self._leaves()
        self.weight = priority_weights(self.tasks, self.order, self.parents, self.children)
        self.also_wakes: dict[str, list[str]] = defaultdict(list)  # besides a task's children
        self._find_setups()
        self._find_groups()
        self.others = [Plan(other, other.dag in waiting) for other in scenario.of_others()]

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

    def _rules(self) -> dict[str, TriggerRule]:
        written = dict.fromkeys(task.trigger_rule for task in self.tasks.values())
        rules = {name: self.version.rule(name) for name in written}
        return {name: rules[task.trigger_rule] for name, task in self.tasks.items()}

    def _scripts(self) -> dict[str, Script]:
        """What each task's code does. Only what differs from plain success needs a check."""
        scripts = {name: task.outcome for name, task in self.tasks.items()}
        own = [name for name, script in scripts.items() if script is not Task.outcome]
        for name in [*own, *self.scenario.outcomes]:
            scripts[name] = self.scenario.script(name)
        return scripts

    def _pools(self) -> dict[str, int]:
        pools = {Task.pool: DEFAULT_POOL_SLOTS}
        for name, size in self.scenario.pools.items():
            pool_name("A pool's name", name)
            pools[name] = whole(-1)(f"The size of pool {name}", size)
        return pools

    def _refuse_excess(self) -> None:
        """Refuse a scenario that is too big, before any time is spent on it."""
        runs, instances, retries = len(self.dates), 0, 0
        for name, task in self.tasks.items():
            count = runs
            if task.is_mapped:
                count = sum(self.length(task, run) for run in range(runs))
                instances += runs  # the instance that stands for the items until they exist
            instances += count
            if task.retries and fails_to_the_end(self.scripts[name]):
                retries += task.retries * count
        if instances > MAX_INSTANCES or runs * sum(map(len, self.parents.values())) > MAX_EDGES:
            raise LabError(
                f"All runs together may have {MAX_INSTANCES:,} task instances and {MAX_EDGES:,} "
                f"edges. {'Ask for fewer runs' if runs > 1 else 'Map over shorter lists'}."
            )
        if instances + retries > MAX_TRIES:
            raise LabError(f"The tasks may make {MAX_TRIES:,} tries in all. Use fewer retries.")

    def _refuse_unsupported(self) -> None:
        tasks = self.tasks.values()
        for task in tasks:
            if (task.expands_over or task.mapped_group) and self.rule[task.task_id] is R.ALWAYS:
                raise NotModelled(
                    "A task that maps over a result, or is in a mapped group, cannot use always."
                )
        if self.version.covers_only:
            self._refuse_newer_features()
        if any(isinstance(task, Sensor) and task.soft_fail and task.never_fail for task in tasks):
            raise LabError("Airflow refuses a sensor with both soft_fail and never_fail. Keep one.")
        for task in tasks:
            if isinstance(task, TriggerDagRun):
                self._check_trigger(task)

    def _check_trigger(self, task: TriggerDagRun) -> None:
        if task.fail_when_dag_is_paused and not self.version.trigger_can_fail_when_paused:
            raise LabError(
                f"Airflow {self.version.name} refuses `fail_when_dag_is_paused`, which "
                f"{task.task_id} has. Leave it out, or pick a newer version."
            )

    def _refuse_newer_features(self) -> None:
        tasks = self.tasks.values()
        newer = ("is_setup", "is_teardown", "deferrable", "ignore_downstream_trigger_rules")
        used = [name for task in tasks for name in task.given() if name in newer]
        if self.dag.fail_fast:
            used.append("fail_fast")
        if self.dag.asset_condition or any(task.outlets for task in tasks):
            used.append("assets")
        if any(task.is_mapped for task in tasks):
            used.append("expand()")
        if used:
            raise LabError(f"Airflow {self.version.name} has no {used[0]}. Pick a newer one.")

    def length(self, task: Task, run: int, count: Callable[[Task], int] | None = None) -> int:
        """How many instances a mapped task has in that run.

        count: how many items a mapped source gives it. Without that, all its items succeed.
        """
        scripted = self._scripted_length(task, run)
        if scripted == 0:
            return 0
        sources = [self.tasks[name] for name in task.expands_over if self.tasks[name].is_mapped]
        if sources:
            items = (count(source) if count else self.length(source, run) for source in sources)
            return _length_of_other_lists(task, sources) * prod(items)
        return scripted or task.map_length or 0

    def _scripted_length(self, task: Task, run: int) -> int | None:
        """The length that a PerItem outcome gives the task, or its mapped group."""
        names = self.dag.groups[task.mapped_group] if task.mapped_group else [task.task_id]
        lengths = {map_length(self.scripts[name], run, -1) for name in names} - {-1}
        return 0 if 0 in lengths else max(lengths, default=None)

    def teardowns_of(self, setup: str) -> list[str]:
        return [name for name in self.children[setup] if self.tasks[name].is_teardown]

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

    def _find_setups(self) -> None:
        """Note the tasks other than parents that setups and teardowns make a task wait for."""
        self.own_setups: dict[str, list[str]] = defaultdict(list)  # the parents that TEARDOWN asks
        self.scope_of: dict[str, set[str]] = {}  # of a setup: the tasks up to its teardowns
        self.indirect_setups: dict[str, list[str]] = defaultdict(list)
        self.teardown_scope: dict[str, list[str]] = defaultdict(list)
        for name in self.order:
            if self.tasks[name].is_setup:
                self._add_setup(name)

    def _add_setup(self, setup: str) -> None:
        for name in self.children[setup]:
            if self.rule[name] is R.ALL_DONE_SETUP_SUCCESS:
                self.own_setups[name].append(setup)
        self.scope_of[setup], work_before = self._scopes(setup)
        for name in sorted(self.scope_of[setup].difference(self.children[setup])):
            if not self.tasks[name].is_teardown and self.rule[name] is not R.ALWAYS:
                self.indirect_setups[name].append(setup)
                self.also_wakes[setup].append(name)
        if self.version.teardown_waits_for_scope:
            for teardown, work in work_before.items():
                for name in sorted(work.difference(self.parents[teardown])):
                    self.teardown_scope[teardown].append(name)
                    self.also_wakes[name].append(teardown)

    def _scopes(self, setup: str) -> tuple[set[str], dict[str, set[str]]]:
        """The tasks between a setup and its teardowns: all of them, and those of each teardown."""
        teardowns = self.teardowns_of(setup)
        if not teardowns:
            return reach(setup, self.children, lambda name: True), {}
        last = max(self.depth[name] for name in teardowns)
        downstream = reach(setup, self.children, lambda name: self.depth[name] <= last)
        each = {name: reach(name, self.parents, downstream.__contains__) for name in teardowns}
        return set().union(*each.values()), each

    def _find_groups(self) -> None:
        """Split the parents of each task in a mapped group into those inside it and outside."""
        self.inner_parents: dict[str, list[str]] = {}
        self.outer_parents: dict[str, list[str]] = {}
        self.innermost: dict[str, str] = {}  # the group that a task is directly in
        members = [task for task in self.tasks.values() if task.mapped_group]
        if members:
            for group, names in self.dag.groups.items():
                self.innermost |= dict.fromkeys(names, group)
        for task in members:
            self._split_parents(task)

    def _split_parents(self, task: Task) -> None:
        name, parents = task.task_id, self.parents[task.task_id]
        inner = [each for each in parents if self.tasks[each].mapped_group == task.mapped_group]
        self.inner_parents[name] = inner
        self.outer_parents[name] = [parent for parent in parents if parent not in inner]
        for source in set(task.expands_over).difference(parents):
            self.also_wakes[source].append(name)


def starters_of(dag: DAG, dags: Iterable[DAG]) -> list[Task]:
    """The tasks of these DAGs that trigger this one, or emit an asset that it waits for."""
    assets = set(dag.asset_condition.assets if dag.asset_condition else ())
    return [
        task
        for other in dags
        for task in other.task_dict.values()
        if getattr(task, "trigger_dag_id", None) == dag.dag_id or assets.intersection(task.outlets)
    ]


def only_waiting(dags: list[DAG]) -> list[DAG]:
    """Of several DAGs, those that get no run but by an asset or a trigger.

    Something has to begin: if all of them wait, those that none of the others can start.
    """
    if len(dags) < 2:
        return []
    started = [dag for dag in dags if any(t.dag is not dag for t in starters_of(dag, dags))]
    waiting = [
        dag
        for dag in dags
        if not isinstance(dag.schedule, AssetOrTimeSchedule)
        and (dag.asset_condition or (dag.schedule is None and dag in started))
    ]
    if len(waiting) < len(dags):
        return waiting
    return started if len(started) < len(dags) else dags[1:]


def _length_of_other_lists(task: Task, sources: list[Task]) -> int:
    """How many combinations the task's lists give, leaving out these mapped sources."""
    of_sources = prod(source.map_length or 0 for source in sources) or 1
    return max((task.map_length or 0) // of_sources, 1)


def reach(start: str, steps: Mapping[str, list[str]], allowed: Callable[[str], bool]) -> set[str]:
    """The tasks that can be reached from this one through allowed tasks alone."""
    found, todo = set[str](), [start]
    while todo:
        new = [name for name in steps[todo.pop()] if name not in found and allowed(name)]
        found.update(new)
        todo += new
    return found
