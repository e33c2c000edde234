"""Exported files, in real Airflow."""

from dataclasses import replace

import pytest

from tests.airflow.cases import lessons, scenarios
from tests.airflow.real import VERSIONS, ask, write
from trigger_lab.airflow_io.convert import CALENDAR
from trigger_lab.airflow_io.export import export
from trigger_lab.airflow_io.load import dags_of, read
from trigger_lab.dag.arguments import INERT
from trigger_lab.dag.outcomes import steps, with_duration
from trigger_lab.dag.tasks import HOOKS, TASK_ARGUMENTS
from trigger_lab.engine.plan import Plan
from trigger_lab.run import play

pytestmark = pytest.mark.parametrize("version", VERSIONS)
# dag.test() runs one task at a time and knows no pools, so none of these depends on either.
SAMPLE = (
    *("odd_ids", "groups", "mapped", "setups", "sensors", "default_failure_cascade"),
    *("run_state_watcher_failure", "branch_joins", "short_circuit_ignore_rules_false"),
    *("retry_special_exceptions", "teardown_after_setup_fails", "hooks_raise", "mapped_empty_list"),
)
# Files that do warn, to show that we would hear it.
OUTDATED = {
    "2.11": "from airflow.operators.dummy import DummyOperator",
    "3.4": "from airflow.operators.empty import EmptyOperator",
}


def facts(dag, version):
    """All that a DAG file can tell, apart from its calendar."""

    def arguments(owner):
        given = {
            k: v for k, v in owner.given().items() if k not in {*CALENDAR, "duration", "outcome"}
        }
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
                task.expands_over or task.map_length,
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


@pytest.mark.parametrize("cases", [scenarios, lessons])
@pytest.mark.filterwarnings("ignore:The key .* in default_args")
def test_load_gives_back_the_exported_dag(airflow_python, version, cases, tmp_path):
    plans = {name: Plan(scenario) for name, scenario in cases(version).items()}
    paths = write(tmp_path, {name: export(plan) for name, plan in plans.items()})
    reports = read(list(paths.values()), airflow_python(version), 600)
    assert plans
    for (name, plan), report in zip(plans.items(), reports, strict=True):
        [dag] = dags_of(report, paths[name]).values()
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
