"""What each dropdown is called and what it offers."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from ..dag.dag import DAG
from ..dag.errors import LabError
from ..dag.outcomes import to_script
from ..dag.tasks import Empty, Task
from ..dag.trigger_rule import TriggerRule
from ..engine.plan import Plan
from ..engine.scenario import Key, Kind, Repair, Scenario, general
from ..engine.versions import VERSIONS
from ..goals import value_of
from ..possibilities import outcomes_to_try
from ..why.settings import value_in_words

Controls = Sequence[str] | Mapping[str, Any]
USUAL: dict[str, Sequence[Any]] = {
    "airflow": list(VERSIONS),
    "trigger_rule": [rule.value for rule in TriggerRule],
    "mode": ["poke", "reschedule"],
    "weight_rule": ["downstream", "upstream", "absolute"],
    "catchup": [True, False],
    "retries": [0, 1, 2, 3],
    "priority_weight": [1, 5, 10, 100],
    "duration": [5, 10, 30, 60, 300],
    "retry_delay": [10, 60, 300],
    "poke_interval": [10, 60, 300],
    "timeout": [60, 300, 3600, 7 * 86400],
    **dict.fromkeys(("execution_timeout", "dagrun_timeout"), (None, 5, 30, 60, 600)),
    **dict.fromkeys(("max_active_tis_per_dag", "max_active_tis_per_dagrun"), (None, 1, 2, 3)),
    **dict.fromkeys(("max_active_tasks", "max_active_runs", "parallelism"), (1, 2, 3, 16)),
    **dict.fromkeys(("runs", "pool_slots"), (1, 2, 3, 4, 5)),
}


def owner_of(scenario: Scenario, key: Key) -> tuple[Scenario, Key]:
    """The DAG that a setting such as "billing.charge" belongs to, and its name there."""
    if isinstance(key, str) and scenario.others and not scenario.has(key):
        for other in scenario.of_others():
            if key.startswith(prefix := f"{other.dag.dag_id}."):
                return other, key.removeprefix(prefix)
    return scenario, key


def changed(scenario: Scenario, settings: Mapping[Any, Any]) -> Scenario:
    """`Scenario.changed`, for the settings of the other DAGs too."""
    by_dag: dict[DAG, dict[Key, Any]] = defaultdict(dict)
    for key, value in settings.items():
        owner, own = owner_of(scenario, key)
        by_dag[owner.dag][own] = value
    others = (other.changed(by_dag[other.dag]) for other in scenario.of_others())
    own_changes = scenario.changed(by_dag[scenario.dag])
    return replace(own_changes, others=tuple((each.dag, each.outcomes) for each in others))


def usual_controls(plan: Plan, one_task: str | None) -> list[Any]:
    """The outcome and rule of one task. For None: of every task, then the shared controls."""
    if one_task:
        return [one_task, f"{one_task}.trigger_rule"]
    keys = [name for name in plan.order if not isinstance(plan.tasks[name], Empty)]
    keys += [f"{name}.trigger_rule" for name in plan.order if plan.parents[name]]
    return keys + shared_controls(plan)


def shared_controls(plan: Plan) -> list[Any]:
    """The pools and the version."""
    pools = sorted({task.pool for task in plan.tasks.values()} - {Task.pool})
    keys = [f"pools.{pool}" for pool in pools[:4]]
    others = ["fail_fast", "airflow"] if plan.dag.fail_fast else ["airflow"]
    return [*keys, *(general(name) if name in plan.tasks else name for name in others)]


def options(scenario: Scenario, key: Key, given: Any = None) -> tuple[dict[str, Any], str]:
    """A dropdown's values by their words, and the words for the present value."""
    scenario, key = owner_of(scenario, key)
    now, (kind, _, _) = value_of(scenario, key), scenario.locate(key)
    if isinstance(given, Mapping):
        found = dict(given)
    else:
        values = _usual(scenario, key) if given is None else given
        found = {value_in_words(scenario, key, value): value for value in values}
    for words, value in found.items():
        if (to_script(value) if kind is Kind.OUTCOME else value) == now:
            return found, words
    words = value_in_words(scenario, key, now)
    return ({words: now} | found if words not in found else found | {words: now}), words


def _usual(scenario: Scenario, key: Key) -> Sequence[Any]:
    kind, owner, argument = scenario.locate(key)
    if kind is Kind.OUTCOME:
        return outcomes_to_try(scenario.dag.task_dict[owner], scenario.runs)
    if kind is Kind.POOL:
        return [None, 0, 1, 2, 3, 4]
    if argument == "pool":
        return [Task.pool, *scenario.pools]
    if argument == "repairs":
        return _usual_repairs(scenario)
    if argument in USUAL:
        return USUAL[argument]
    if isinstance(scenario.get(key), bool):
        return [False, True]
    raise LabError(f"Say which values {key} should offer: controls={{{key!r}: [...]}}.")


def _usual_repairs(scenario: Scenario) -> list[tuple[Repair, ...]]:
    """None at all, then a clear of each task that has an outcome, then a mark of each."""
    named = [(name, run) for name in scenario.outcomes for run in range(min(scenario.runs, 5))]
    clears = [(Repair("clear", name, run, outcome="success"),) for name, run in named]
    marks = [(Repair("mark_success", name, run),) for name, run in named]
    return [(), *clears, *marks]
