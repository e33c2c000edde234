"""What the search may vary, and what it takes as given."""

from collections.abc import Mapping
from typing import Any

from ..dag.outcomes import PerItem, Script, steps, to_script, with_duration
from ..dag.states import FAILED
from ..dag.tasks import Branch, Empty, LatestOnly, Sensor, ShortCircuit, Task
from ..dag.trigger_rule import R
from ..engine.scenario import Scenario
from ..run import Run

Case = Mapping[str, Any]  # the tasks that do something other than the usual


def watchers(scenario: Scenario) -> list[str]:
    """The one_failed leaf below every other task. Airflow allows none below a setup."""
    tasks, graph = scenario.dag.task_dict, scenario.dag.graph
    return [
        name
        for name, task in tasks.items()
        if task.trigger_rule == R.ONE_FAILED and not isinstance(task, Empty)
        if graph.pred[name] and not graph[name] and name not in scenario.outcomes
        if all(n == name or t.is_setup or n in graph.pred[name] for n, t in tasks.items())
    ]


def alternatives(scenario: Scenario, task: Task, watching: list[str]) -> list[Any]:
    """What else this task's code could do."""
    children = list(scenario.dag.graph[task.task_id])
    always_fails = task.outcome == to_script(FAILED) and not children
    if task.task_id in scenario.outcomes or isinstance(task, Empty) or always_fails:
        return []
    found: list[Any] = ["success", "failed"]
    if isinstance(task, Branch):
        picks = [[child] for child in children if child not in watching]
        if len(picks) == 1:  # the choice is whether to run it
            picks.append([])
        found += [pick for pick in picks if tuple(pick) != task.picks()]
    elif isinstance(task, ShortCircuit | LatestOnly):
        found.append(False)
    elif isinstance(task, Sensor) and task.soft_fail:
        found.append("skipped")
    if task.outcome == Task.outcome and (task.map_length or 0) > 1:
        found.append(PerItem("failed", *["success"] * ((task.map_length or 0) - 1)))
    return [option for option in found if to_script(option) != task.outcome]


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
