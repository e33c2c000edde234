"""From the facts of a real run to a DAG, and to what each task's own code did."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import timedelta
from typing import Any

import networkx as nx

from ...dag.dag import DAG
from ...dag.errors import LabError
from ...dag.mapping import MAX_MAP_LENGTH, USUAL_MAP_LENGTH
from ...dag.outcomes import ENDINGS, Outcome, PerItem, PerRun, PerTry
from ...dag.states import FAILED, SKIPPED, SUCCESS
from ...dag.tasks import Branch, Empty, LatestOnly, Sensor, ShortCircuit, Task
from ...dag.trigger_rule import R
from ...engine.plan import DEFAULT_POOL_SLOTS
from ...engine.scenario import Scenario
from ...engine.versions import get_version
from ...why.words import listing, names
from .facts import Incident, Instance, RunFacts, TaskFacts, drawable
from .kinds import SKIPPERS, kind_of

ByTask = dict[str, list[Instance]]
ARGUMENTS = {"trigger_rule", "depends_on_past", "wait_for_downstream", "retry_delay"}
ARGUMENTS |= {"pool_slots", "priority_weight"}


def by_task(run: RunFacts) -> ByTask:
    """The instances of each task, by index. Of a loop, they are those of its last pass."""
    found: ByTask = defaultdict(list)
    for ti in sorted(run.instances, key=lambda ti: (-(ti.iteration or 0), ti.map_index)):
        if not found[ti.task_id] or found[ti.task_id][0].iteration == ti.iteration:
            found[ti.task_id].append(ti)
    # Airflow 3.1 can leave an unexpanded instance behind, beside the items.
    return {name: [ti for ti in tis if ti.map_index >= 0] or tis for name, tis in found.items()}


def may_fail_fast(dag: DAG) -> bool:
    """The API does not show fail_fast. But Airflow allows it only with these rules."""
    return all(task.is_teardown or task.trigger_rule == R.ALL_SUCCESS for task in dag.tasks)


def scenario_from(incident: Incident, airflow: str, file: DAG | None) -> Scenario:
    """The case that gives this run, as far as outcomes can."""
    runs = incident.runs or [RunFacts()]
    last = by_task(runs[-1])
    dag = file.copy() if file else _dag(incident, last, airflow)
    dag.airflow, dag.pools = airflow, _pools(incident, dag, last)
    dag.caveats = (*incident.unknown, *_changes(incident, runs[-1], file), *dag.caveats)
    for run in runs:
        for name, tis in by_task(run).items():
            if name not in dag.task_dict:
                Task(name, dag=dag).not_modelled = "is not in the DAG as it is now"
            _fit(dag.task_dict[name], tis, run)
    each, outcomes = [outcomes_of(dag, run) for run in runs], {}
    for name, task in dag.task_dict.items():
        is_seen = name in each[-1] or isinstance(task, Empty)
        task.assumed = None if is_seen else task.assumed is not False
        if any(name in run for run in each):
            scripts = [run.get(name, task.outcome) for run in each]
            outcomes[name] = PerRun(*scripts) if scripts[1:] != scripts[:-1] else scripts[0]
    dates = [run.logical_date.replace(tzinfo=None) for run in runs if run.logical_date]
    if not file and dates[1:]:
        dag.schedule = max(dates[1] - dates[0], timedelta(seconds=1))
    return Scenario(dag, outcomes, airflow, len(runs), dag.pools, since=next(iter(dates), None))


def _pools(incident: Incident, dag: DAG, run: ByTask) -> dict[str, int]:
    sizes = {drawable(pool.name): max(pool.slots, -1) for pool in incident.pools or ()}
    for task in dag.tasks:  # a pool in which something ran was there, at that time
        if incident.pools is None or any(ti.start_date for ti in run.get(task.task_id, ())):
            sizes.setdefault(task.pool, -1)
    if sizes.get(Task.pool) in (-1, DEFAULT_POOL_SLOTS):
        del sizes[Task.pool]
    return sizes


def _changes(incident: Incident, run: RunFacts, file: DAG | None) -> Iterator[str]:
    """Where the DAG that ran may not be the one that we have, or that Airflow has now."""
    then, now = run.version, incident.dag and incident.dag.version
    changed = [
        f"`{task.task_id}` had `{task.trigger_rule}` and now has `{task.rule_now}`"
        for task in incident.tasks
        if task.rule_now not in (None, task.trigger_rule)
    ]
    if changed:
        yield f"The answer uses the run's trigger rules, which have changed: {listing(changed)}."
    if then and now and then != now and not (file or any(t.rule_now for t in incident.tasks)):
        yield (
            f"This run began on version {then} of the DAG, and the API gives the rules and edges "
            f"of version {now}. Add the DAG file of version {then}."
        )
    other = [task.task_id for task in incident.tasks if file and not _is_in(file, task)]
    if other:
        yield f"The DAG file is used, but Airflow has other rules or edges for {names(other)}."


def _is_in(file: DAG, task: TaskFacts) -> bool:
    own = file.task_dict.get(task.task_id)
    if not own or own.trigger_rule != task.trigger_rule:
        return False
    return set(task.downstream_task_ids) == set(file.children(task.task_id))


def _dag(incident: Incident, run: ByTask, airflow: str) -> DAG:
    """The DAG that the API describes. Setups and fail_fast are not in it."""
    if incident.runs and not incident.tasks:
        raise LabError(
            "These files do not have the rules and edges. Add the DAG file (--dag, or dag=), or "
            "the reply that lists the DAG's tasks."
        )
    dag = DAG(incident.dag_id)
    if given := incident.dag:
        dag.dagrun_timeout = (
            given.dag_run_timeout.total_seconds() if given.dag_run_timeout else None
        )
        dag.max_active_tasks = given.max_active_tasks or dag.max_active_tasks
        dag.max_active_runs = given.max_active_runs or dag.max_active_runs
    for facts in incident.tasks:
        _add_task(dag, facts, run.get(facts.task_id, []), airflow)
    edges = sorted((t.task_id, child) for t in incident.tasks for child in t.downstream_task_ids)
    dag.add_edges((parent, child) for parent, child in edges if child in dag.task_dict)
    for task in (task for task in dag.tasks if task.is_mapped and task.trigger_rule != R.ALWAYS):
        _find_list(task, run)
    _find_groups(dag, run)
    return dag


def _add_task(dag: DAG, facts: TaskFacts, tis: list[Instance], airflow: str) -> None:
    kind = kind_of(facts.class_name)
    if issubclass(kind, Sensor):
        kind = Sensor
    if kind not in SKIPPERS:  # a class of the user's own shows its kind by what it stored
        stored = [ti.decision for ti in tis if ti.decision]
        kind = Branch if any(each.followed is not None for each in stored) else kind
        kind = ShortCircuit if any(each.skipped for each in stored) else kind
    arguments = facts.model_dump(include=ARGUMENTS, exclude_defaults=True)
    arguments["pool"] = drawable(facts.pool)
    if not tis:  # its dates may be why
        arguments |= facts.model_dump(include={"start_date", "end_date"})
    task = kind(facts.task_id, dag=dag, retries=min(facts.retries, 1000), **arguments)
    task.is_teardown = get_version(airflow).rule(task.trigger_rule) is R.ALL_DONE_SETUP_SUCCESS
    if facts.is_mapped or any(ti.has_empty_list for ti in tis):
        task.map_length = USUAL_MAP_LENGTH


def _find_list(task: Task, run: ByTask) -> None:
    """Airflow expands a literal list at once. So a task without items maps over a parent's result.

    If it has several parents, it is one of those that did not succeed, for all that we know.
    """
    if any(ti.map_index < 0 and not ti.has_empty_list for ti in run.get(task.task_id, ())):
        parents = tuple(task.dag.parents(task.task_id))
        lost = [p for p in parents if any(ti.state is not SUCCESS for ti in run.get(p, ()))]
        task.expands_over = tuple(lost) or parents


def _find_groups(dag: DAG, run: ByTask) -> None:
    """A task that has items, and is not mapped itself, is in a mapped group.

    The API does not say in which. Neighbours with as many items are judged item by item.
    """
    have_items = (name for name, tis in run.items() if tis[0].map_index >= 0)
    members = [n for n in have_items if n in dag.task_dict and not dag.task_dict[n].is_mapped]
    graph = nx.Graph(dag.graph.subgraph(members))
    graph.remove_edges_from([(a, b) for a, b in graph.edges if len(run[a]) != len(run[b])])
    for part in map(sorted, nx.connected_components(graph)):
        dag.groups[f"{part[0]}_group"] = part
        for name in part:
            dag.task_dict[name].mapped_group = f"{part[0]}_group"


def _fit(task: Task, tis: list[Instance], run: RunFacts) -> None:
    """Give the task the number of items, the duration and the reach that it had."""
    if tis[0].map_index >= 0:
        task.map_length = min(len(tis), MAX_MAP_LENGTH)
    if tis[0].iteration:
        task.not_modelled = "is in a loop, of which only the last pass is shown"
    # A task that was stopped has no end. It needed at least until the end of the run.
    spans = [(ti.start_date, ti.end_date or run.end_date) for ti in tis if ti.was_tried]
    seconds = [(end - start).total_seconds() for start, end in spans if start and end]
    if seconds and not isinstance(task, Empty):
        task.duration = max(round(max(seconds), 1), 0.1)
    stored = next((ti.decision.skipped for ti in tis if ti.decision and ti.decision.skipped), None)
    if stored and isinstance(task, ShortCircuit):
        below = nx.descendants(task.dag.graph, task.task_id)
        far = {name for name in below if not task.dag.task_dict[name].is_teardown}
        if not far <= set(stored):
            task.ignore_downstream_trigger_rules = False


def outcomes_of(dag: DAG, facts: RunFacts) -> dict[str, Any]:
    """What the code of each task did, for those whose code ended."""
    found, run = {}, by_task(facts)
    for name, tis in run.items():
        task = dag.task_dict[name]
        each = [outcome(task, ti, run, facts) for ti in tis[:MAX_MAP_LENGTH]]
        if tis[0].map_index >= 0 and any(one is not None for one in each):
            found[name] = PerItem(*("success" if one is None else one for one in each))
        elif each[0] is not None and not task.is_mapped:
            found[name] = each[0]
        elif tis[0].has_empty_list and task.is_mapped:
            found[name] = PerItem()
    return found


def has_ended(ti: Instance) -> bool:
    """Whether its state is how a try of its own ended."""
    return bool(ti.was_tried and ti.end_date) and ti.state in ENDINGS


def outcome(task: Task, ti: Instance, run: ByTask, facts: RunFacts) -> Any:
    """What one instance's code did on each try since it was last cleared. None if nothing shows."""
    last: Any
    limit = task.dag.dagrun_timeout
    tries = (ti.try_number or 1) - max(ti.max_tries - task.retries, 0)
    if isinstance(task, Empty):
        return None
    if limit and ti.try_number and facts.cut_off(ti, limit):
        last = Outcome(duration=limit + 1)  # it needed longer than it got
    elif not has_ended(ti):
        return None
    elif ti.state is FAILED and ti.try_number and tries <= task.retries:
        last = Outcome(FAILED, retry=False)  # such as AirflowFailException, or a sensor's timeout
    elif ti.state is FAILED:
        return "failed"
    else:
        said = returned(task, ti, run) if ti.state is SUCCESS else None
        last = str(ti.state) if said is None else said
    return PerTry(*["failed"] * (tries - 1), last) if 1 < tries <= task.retries + 1 else last


def _spared(task: Task, ti: Instance, run: ByTask) -> list[str]:
    """The children that this branch or gate did not skip."""
    children, stored = list(task.dag.children(task.task_id)), ti.decision
    if stored and stored.followed is not None:
        return [name for name in children if name in stored.followed]
    if stored and stored.skipped:
        return [name for name in children if name not in stored.skipped]
    if stored and not isinstance(task, Branch):
        return children
    return [name for name in children if not _looks_passed_over(task.dag, name, ti, run)]


def returned(task: Task, ti: Instance, run: ByTask) -> list[str] | bool | None:
    """What a task that can skip others decided: as stored, or else as its children show."""
    if not isinstance(task, SKIPPERS):
        return None
    dag, spared = task.dag, _spared(task, ti, run)
    children = list(dag.children(task.task_id))
    if isinstance(task, Branch):  # a join is spared with the task above it, without being picked
        joins = {name for name in spared if len(dag.parents(name)) > 1}
        below = {n for n in joins if not nx.ancestors(dag.graph, n).isdisjoint(spared)}
        return [name for name in spared if name not in below]
    stops = spared != children and all(dag.task_dict[name].is_teardown for name in spared)
    return False if stops else None if isinstance(task, LatestOnly) else True


def _looks_passed_over(dag: DAG, child: str, skipper: Instance, run: ByTask) -> bool:
    tis = run.get(child, [])
    if dag.task_dict[skipper.task_id].mapped_group:
        tis = [ti for ti in tis if ti.map_index in (-1, skipper.map_index)]
    return bool(tis) and all(ti.state is SKIPPED and not ti.was_tried for ti in tis)
