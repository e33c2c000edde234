"""What the search may vary, what it need not, and what it takes as given."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from ..airflow_io.origin import origin
from ..dag.outcomes import PerItem, Script, Wait, steps, to_script, with_duration
from ..dag.states import FAILED, SKIPPED, SUCCESS
from ..dag.tasks import Branch, Empty, ExternalTaskSensor, LatestOnly, Sensor, ShortCircuit, Task
from ..dag.trigger_rule import R
from ..engine.plan import Plan
from ..engine.scenario import Scenario
from ..run import Run
from ..why.words import what_it_does

Case = Mapping[str, Any]  # the tasks that do something other than the usual
Options = Mapping[str, list[Any]]
Gate = ShortCircuit | LatestOnly
HANDLER_RULES = (R.ONE_FAILED, R.ALL_FAILED)
NO_ITEMS = "no items"  # an option of the task that returns a list, which empties all its maps


def always_fails(script: Script) -> bool:
    tries = steps(script)
    return bool(tries) and all(getattr(step, "ending", None) is FAILED for step in tries)


def does(task: Task, outcome: Any) -> str:
    """What a task does, as a clause."""
    script = to_script(outcome)
    words = "maps over an empty list" if script == PerItem() else what_it_does(task, script)
    return f"`{task.task_id}` {words}"


def fails(option: Any) -> bool:
    """Whether some try or item of this option fails."""
    tries = [] if option is NO_ITEMS else steps(to_script(option))
    return any(getattr(step, "ending", None) is FAILED for step in tries)


def watchers(scenario: Scenario) -> list[str]:
    """The tasks that a failure starts, and whose code is known to fail."""
    return [
        name
        for name, task in scenario.dag.task_dict.items()
        if task.trigger_rule in HANDLER_RULES and scenario.dag.parents(name)
        if always_fails(scenario.script(name))
    ]


def in_one_run(scenario: Scenario) -> Scenario:
    """A sensor that waits for an earlier run of its own DAG is taken to find it."""
    found = {
        name: Wait(0)
        for name, task in scenario.dag.task_dict.items()
        if isinstance(task, ExternalTaskSensor) and task.execution_delta
        if task.external_dag_id == scenario.dag.dag_id and name not in scenario.outcomes
    }
    return scenario.changed(found)


def maps_over(plan: Plan, name: str) -> list[str]:
    """The tasks that map over this one's list, and whose outcomes are free."""
    near = [*plan.children[name], *plan.also_wakes.get(name, ())]
    free = (plan.tasks[n] for n in near if n not in plan.scenario.outcomes)
    return [t.task_id for t in free if name in t.expands_over and not origin(t).has_fixed_length]


def alternatives(plan: Plan, task: Task, watching: list[str]) -> list[Any]:
    """What else this task's code could do."""
    name, children = task.task_id, plan.children[task.task_id]
    is_meant_to_fail = name in watching or (always_fails(task.outcome) and not children)
    if name in plan.scenario.outcomes or isinstance(task, Empty) or is_meant_to_fail:
        return []
    found: list[Any] = ["success"] if isinstance(task, LatestOnly) else ["success", "failed"]
    if isinstance(task, Branch):
        known, are_all, several = origin(task).choices
        paths = [child for child in children if child not in watching]
        picks = [[child] for child in paths]
        if len(paths) == 1:  # the choice is whether to run it
            picks.append([])
        elif several:
            picks.append(paths)
        picks += [pick for pick in known if pick not in picks]
        found += [pick for pick in picks if tuple(pick) != task.picks()]
        if are_all and len(known) > 1:  # a single one may well be a stub's
            found = ["failed", *known]
    elif isinstance(task, Gate):
        found.append(False)
    if task.may_skip or (isinstance(task, Sensor) and (task.soft_fail or task.never_fail)):
        found.append("skipped")
    if task.outcome == Task.outcome and (task.map_length or 0) > 1:
        found.append(PerItem("failed", *["success"] * ((task.map_length or 0) - 1)))
    usual = what_it_does(task, task.outcome)
    found = [option for option in found if what_it_does(task, to_script(option)) != usual]
    may_be_empty = maps_over(plan, name) and not (task.is_mapped or origin(task).returns_literal)
    return [*found, NO_ITEMS] if may_be_empty else found


def outcomes_of(plan: Plan, endings: Case) -> dict[str, Any]:
    """The options that were picked, as `simulate` takes them."""
    sources = [name for name, option in endings.items() if option is NO_ITEMS]
    emptied = {name: PerItem() for source in sources for name in maps_over(plan, source)}
    return {name: option for name, option in endings.items() if name not in sources} | emptied


def skippers(plan: Plan, options: Options) -> Iterator[str]:
    """The tasks at which a skip can begin."""
    for name, task in plan.tasks.items():
        own = steps(script := plan.scripts[name])
        skips = script is not Task.outcome and not all(
            getattr(step, "ending", SKIPPED) is not SKIPPED for step in own
        )
        may_be_empty = task.is_mapped and (task.expands_over or not (own and task.map_length))
        if skips or may_be_empty or isinstance(task, Branch | Gate) or "skipped" in options[name]:
            yield name


def loud(run: Run, options: Options, above: Mapping[str, set[str]]) -> set[str]:
    """The tasks whose failure is sure to turn the run red, and starts no task on its way.

    No trap needs one of them to fail. In an ordinary DAG that is every task.
    """
    plan, tasks = run.plan, run.plan.tasks
    if plan.dag.fail_fast or plan.version.covers_only or run.state is not SUCCESS:
        return set()

    def at_or_below(names: Iterable[str]) -> set[str]:
        tops = set(names)
        return {name for name in tasks if name in tops or not tops.isdisjoint(above[name])}

    joins = {n for n in tasks if plan.rule[n] in (R.NONE_FAILED, R.NONE_FAILED_MIN_ONE_SUCCESS)}
    joins -= {name for name in joins if tasks[name].is_mapped or name in plan.indirect_setups}
    odd = {n for n in tasks if plan.rule[n] is not R.ALL_SUCCESS and n not in joins}
    odd |= {n for n, t in tasks.items() if t.mapped_group or t.is_teardown or n not in run.by_task}
    near_skip = at_or_below(skippers(plan, options))
    near_circuit = at_or_below(name for name in tasks if isinstance(tasks[name], ShortCircuit))
    # After another rule, a task can start before the skip that overwrites its state.
    unsure = odd | (near_skip & at_or_below(odd)) | (near_circuit & at_or_below(joins))

    def passes_on(name: str) -> bool:
        """Whether a failed parent decides this task, with no skip to get there first."""
        parents = plan.parents[name]
        is_forced = any(isinstance(tasks[parent], Branch | Gate) for parent in parents)
        return len(parents) == 1 or name not in near_skip or (name in joins and not is_forced)

    plain, found = set[str](), set[str]()
    for name in reversed(plan.order):
        children = plan.children[name]
        if plain.issuperset(children) and odd.isdisjoint(children):
            plain.add(name)
            is_mixed = tasks[name].is_mapped and "skipped" in options[name]
            is_heard = not is_mixed and any(c in found and passes_on(c) for c in children)
            if name not in unsure and (is_heard or not children):
                found.add(name)
    return found


def twins(plan: Plan, options: Options) -> dict[str, list[str]]:
    """For each task, all that differ from it in name alone, in the order of the plan."""
    alike: dict[object, list[str]] = {}
    for name in plan.order:
        task, parents = plan.tasks[name], plan.parents[name]
        is_picked = any(isinstance(plan.tasks[parent], Branch) for parent in parents)
        is_single = is_picked or task.is_mapped or not options[name] or maps_over(plan, name)
        edges = frozenset(parents), frozenset(plan.children[name])
        key = name if is_single else (type(task), *edges, repr(task.given()))
        alike.setdefault(key, []).append(name)
    return {name: names for names in alike.values() for name in names}


def slowed(run: Run, name: str) -> Script | None:
    """The task's outcome, outlasting all else in this run. None if its duration is not free."""
    task, script = run.plan.tasks[name], run.plan.scripts[name]
    if isinstance(task, Empty) or any(getattr(s, "duration", 0) is not None for s in steps(script)):
        return None
    # A skip may have cut another task's retries short in this run.
    others = (run.plan.tasks[other] for other in run.plan.scenario.outcomes if other != name)
    retrying = sum(other.retries * (other.retry_delay + other.duration) for other in others)
    seconds = ((run.trace.events[-1].time + retrying) // 60 + 1) * 60
    return with_duration(script, min(seconds, task.execution_timeout or seconds))
