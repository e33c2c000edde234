"""What the search may vary, and what it takes as given."""

from collections.abc import Mapping
from typing import Any

from ..dag.outcomes import PerItem, Script, steps, to_script, with_duration
from ..dag.states import FAILED
from ..dag.tasks import Branch, Empty, LatestOnly, Sensor, ShortCircuit, Task
from ..dag.trigger_rule import R
from ..engine.scenario import Scenario
from ..run import Run
from ..why.words import what_it_does

Case = Mapping[str, Any]  # the tasks that do something other than the usual


def always_fails(script: Script) -> bool:
    tries = steps(script)
    return bool(tries) and all(getattr(step, "ending", None) is FAILED for step in tries)


def watchers(scenario: Scenario) -> list[str]:
    """The tasks that a failure starts, and whose code is known to fail."""
    return [
        name
        for name, task in scenario.dag.task_dict.items()
        if task.trigger_rule in (R.ONE_FAILED, R.ALL_FAILED) and scenario.dag.parents(name)
        if always_fails(scenario.script(name))
    ]


def alternatives(scenario: Scenario, task: Task, watching: list[str]) -> list[Any]:
    """What else this task's code could do."""
    children = list(scenario.dag.graph[task.task_id])
    is_meant_to_fail = task.task_id in watching or (always_fails(task.outcome) and not children)
    if task.task_id in scenario.outcomes or isinstance(task, Empty) or is_meant_to_fail:
        return []
    found: list[Any] = ["success", "failed"]
    if isinstance(task, Branch):
        picks = [[child] for child in children if child not in watching]
        if len(picks) == 1:  # the choice is whether to run it
            picks.append([])
        found += [pick for pick in picks if tuple(pick) != task.picks()]
    elif isinstance(task, ShortCircuit | LatestOnly):
        found.append(False)
    if task.may_skip or (isinstance(task, Sensor) and task.soft_fail):
        found.append("skipped")
    if task.outcome == Task.outcome and (task.map_length or 0) > 1:
        found.append(PerItem("failed", *["success"] * ((task.map_length or 0) - 1)))
    usual = what_it_does(task, task.outcome)
    return [option for option in found if what_it_does(task, to_script(option)) != usual]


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
