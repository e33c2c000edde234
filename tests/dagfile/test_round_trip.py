"""Exported files, in real Airflow."""

from dataclasses import replace

import pytest

from tests.dagfile.cases import lessons, scenarios
from tests.dagfile.real import VERSIONS, ask, load_each, write
from trigger_lab.dag.arguments import INERT
from trigger_lab.dag.outcomes import Wait, step_for, steps, with_duration
from trigger_lab.dag.tasks import HOOKS, TASK_ARGUMENTS, LatestOnly
from trigger_lab.dagfile.export import export
from trigger_lab.engine.plan import Plan
from trigger_lab.run import play
from trigger_lab.why.words import what_it_does

pytestmark = pytest.mark.parametrize("version", VERSIONS)
# dag.test() runs one task at a time and knows no pools, so none of these depends on either.
SAMPLE = (
    *("odd_ids", "groups", "mapped", "setups", "sensors", "default_failure_cascade"),
    *("run_state_watcher_failure", "branch_joins", "short_circuit_ignore_rules_false"),
    *("retry_special_exceptions", "teardown_after_setup_fails", "hooks_raise", "mapped_empty_list"),
)
CALENDAR = {"schedule", "start_date", "end_date", "catchup", "is_paused_upon_creation"}
# Files that do warn, to show that we would hear it.
OUTDATED = {
    "2.11": "from airflow.operators.dummy import DummyOperator",
    "3.4": "from airflow.operators.empty import EmptyOperator",
}


def facts(dag, version):
    """All that a DAG file can tell, apart from its calendar."""

    def arguments(owner):
        left_out = {*CALENDAR, "duration", "outcome", "may_skip"}
        given = {k: v for k, v in owner.given().items() if k not in left_out}
        return given | {name: True for name in given if name in HOOKS}

    return {
        "dag": (dag.dag_id, arguments(dag)),
        "misspelt": dag.default_args.keys() - TASK_ARGUMENTS - INERT,
        "edges": set(dag.graph.edges),
        "groups": {name: set(members) for name, members in dag.groups.items()},
        "tasks": {
            task.task_id: (
                type(task),
                arguments(task)
                # Airflow renames old rules, and wait_for_downstream turns depends_on_past on.
                | {"trigger_rule": version.rule(task.trigger_rule)}
                | {"depends_on_past": task.looks_back},
                task.expands_over or task.is_mapped,
                task.mapped_group,
            )
            for task in dag.tasks
        },
    }


@pytest.mark.parametrize("cases", [scenarios, lessons])
def test_exports_import_without_warnings(airflow_python, version, cases, tmp_path):
    paths = write(tmp_path, {name: export(Plan(s)) for name, s in cases(version).items()})
    write(tmp_path, {"outdated": OUTDATED[version]})
    found = ask(airflow_python(version), "warnings", tmp_path)
    assert found.pop("outdated")
    assert found == {name: [] for name in paths}


def behaviour(plan, task):
    """What each try of each instance does in each run. A file cannot act out the first two."""
    script = plan.scripts[task.task_id]
    if getattr(task, "deferrable", False) or isinstance(task, LatestOnly):
        return None
    sources = (step for name in task.expands_over for step in steps(plan.scripts[name]))
    if any(step.ending != "success" for step in sources):  # then no list is written
        return None
    found = []
    for run in range(len(plan.dates)):
        for item in range(plan.length(task, run) if task.is_mapped else 1):
            for number in range(1, min(task.retries, 5) + 2):
                step = step_for(script, run, item, number)
                if getattr(step, "worker_dies", False):
                    return None
                found.append(what_it_does(task, _timeless(step)))
    return found


def _timeless(step):
    if isinstance(step, Wait):
        return replace(step, then=_timeless(step.then))
    return replace(step, duration=None, returns=None if step.returns is True else step.returns)


@pytest.mark.parametrize("by_airflow", [False, True], ids=["ours", "real"])
@pytest.mark.parametrize("cases", [scenarios, lessons])
@pytest.mark.filterwarnings("ignore:The key .* in default_args")
def test_reading_gives_back_the_exported_dag_and_outcomes(
    request, by_airflow, version, cases, tmp_path
):
    python = request.getfixturevalue("airflow_python")(version) if by_airflow else None
    plans = {name: Plan(scenario) for name, scenario in cases(version).items()}
    paths = write(tmp_path, {name: export(plan) for name, plan in plans.items()})
    dags_in = load_each(paths.values(), python)
    assert plans
    for name, plan in plans.items():
        dag = dags_in(paths[name])[plan.dag.dag_id]
        world = {"dag": dag, "outcomes": {}, "today": None, "manual": ()}
        world["runs"] = max(len(plan.dates), 1)
        again = Plan(replace(plan.scenario, **world))
        # Outcomes by run are tied to dates, which manual runs would not get again.
        for task in plan.dag.tasks if plan.dates and not plan.scenario.manual else ():
            if (meant := behaviour(plan, task)) is not None:
                assert behaviour(again, dag.get_task(task.task_id)) == meant, (name, task)
        for task_id, script in plan.scripts.items():  # an outcome that a hook raises adds the hook
            for hook in {getattr(step, "raised_in", None) for step in steps(script)} & set(HOOKS):
                setattr(plan.tasks[task_id], hook, print)
        assert facts(dag, plan.version) == facts(plan.dag, plan.version), name
        assert dag.airflow == version


def at_once(scenario):
    """The scenario with no time spent in tasks or between tries."""
    names = scenario.dag.task_dict
    instant = {
        name: with_duration(scenario.script(name), 0) for name in names if names[name].duration
    }
    return replace(scenario, outcomes=instant).changed({f"{n}.retry_delay": 0 for n in names})


def test_exports_end_as_simulated(airflow_python, version, tmp_path):
    everything = scenarios(version)
    runs = {name: play(at_once(everything[name])) for name in SAMPLE}
    write(tmp_path, {name: export(run.plan) for name, run in runs.items()})
    real = ask(airflow_python(version), "run", tmp_path)
    for name, run in runs.items():
        assert not run.timing, f"{name} is no fit sample: timing decides it"
        assert (real[name]["state"], real[name]["states"]) == (run.state, run.states), name
