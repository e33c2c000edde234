"""The scenarios that the export is tried on."""

import json
import warnings
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta

from tests.conformance.compare import RECORDINGS
from tests.conformance.predict import build
from tests.lessons import lesson_scenarios
from trigger_lab import (
    DAG,
    Branch,
    Empty,
    LabError,
    LatestOnly,
    Outcome,
    PerItem,
    Sensor,
    ShortCircuit,
    Task,
    TaskGroup,
    Wait,
    chain,
)
from trigger_lab.dagfile.export import export
from trigger_lab.engine.plan import Plan
from trigger_lab.run import scenario_of

ODD_IDS = (
    *("class", "None", "dag", "time", "DAG", "print", "PythonOperator", "task", "ti", "item"),
    *("a.b", "a-b", "a_b", "1st", "загрузка", "数据", "ﬁn", "fin", "x²", "-", "multi.time.x"),
)


def odd_ids():
    with DAG("odd.ids-2") as dag:
        pick = Branch("if")
        pick >> [Task(name) for name in ODD_IDS] >> Empty("else", trigger_rule="none_failed")
    return dag, {"if": ["загрузка", "a.b", "class"], "a.b": "skipped"}


def groups():
    with DAG("groups") as dag:
        start = Branch("start")
        with TaskGroup("outer") as outer:
            first = Task("first")
            with TaskGroup("inner"):
                deep = Task("outer.inner")
            with TaskGroup("bare", prefix_group_id=False), TaskGroup("class"):
                nested = Task("nested")
        other = Task("other")
        with outer:
            last = Task("last")
        first >> [deep, nested] >> last
        start >> [outer, other]
    return dag, {"start": ["outer"], "class.nested": "failed"}


def mapped():
    with DAG("mapped") as dag:
        with TaskGroup("late"):
            early = Task("made_before_its_list")
        files = Task("files")
        early.expand(files)
        each = Task("each").expand(files)
        Task("again", trigger_rule="none_failed").expand(early) >> Empty("end")
        Task("fixed").expand([1, 2]) >> Task("nothing").expand([])
        Sensor("arrived", soft_fail=True, timeout=30).expand(range(2)) >> each
        Empty("marks").expand([1, 2]) >> Empty("ticks").expand(files)
    return dag, {"each": PerItem("success", "failed", "skipped")}


def setups():
    with DAG("setups", fail_fast=True) as dag:
        create, work = Task("create"), Task("work")
        chain(create, work, Task("drop").as_teardown(setups=create, on_failure_fail_dagrun=True))
    return dag, {"drop": "failed"}


def sensors():
    with DAG("sensors") as dag:
        Sensor("third_poke", poke_interval=0.1)
        Sensor("gives_up", poke_interval=0.1, timeout=1, soft_fail=True) >> Task("after")
        Sensor("raises", poke_interval=0.1)
    waits = {"third_poke": Wait(pokes=3), "gives_up": Wait()}
    return dag, waits | {"raises": Wait(pokes=2, then="failed")}


def arguments():
    defaults = {"retries": 2, "retry_delay": timedelta(hours=1), "retrys": 5, "mode": "reschedule"}
    defaults |= {"on_failure_callback": print, "execution_timeout": 90, "owner": "data"}
    with warnings.catch_warnings(action="ignore"):  # of "retrys"
        dag = DAG(
            "arguments",
            default_args=defaults,
            max_active_tasks=3,
            max_active_runs=1,
            dagrun_timeout=86400,
            on_success_callback=print,
        )
    with dag:
        setup = Task("setup", retries=0, execution_timeout=None, on_failure_callback=None)
        chain(
            setup,
            Task("pooled", pool="db-1", pool_slots=2, weight_rule="absolute"),
            Task("ranked", priority_weight=-4, weight_rule="upstream", max_retry_delay=0.5),
            Task("limited", max_active_tis_per_dag=1, max_active_tis_per_dagrun=2),
            Task("past", depends_on_past=True, wait_for_downstream=True),
            Task("hooked", pre_execute=print, post_execute=print, on_retry_callback=print),
            ShortCircuit("near", ignore_downstream_trigger_rules=False),
            LatestOnly("latest"),
            Sensor("deferred", deferrable=True, mode="poke", timeout=600),
            Sensor("quiet", silent_fail=True, never_fail=True, poke_interval=5),
            Task("dies", outcome=Outcome(worker_dies=True)),
            last := Task("teardown").as_teardown(setups=setup),
        )
        last.trigger_rule = "all_done"
    return dag, {}


def no_tasks():
    return DAG("заказы"), {}


def scenarios(airflow):
    """By name: the cases above, and each designed scenario that this version takes."""
    found = {
        case.__name__: scenario_of(*case(), airflow)
        for case in (odd_ids, groups, mapped, setups, sensors, arguments, no_tasks)
    }
    files = (RECORDINGS / f"{name}.json" for name in ("designed", "features"))
    for spec in (spec for file in files for spec in json.loads(file.read_bytes())):
        refused = [v for v, seen in spec["observed"].items() if "import_error" in seen]
        if not any(version.startswith(airflow) for version in refused):
            world = {"runs": spec["runs"], "pools": spec["pools"]}
            found[spec["id"]] = scenario_of(*build(spec), airflow, **world)
    return found


def lessons(airflow):
    """The lessons' scenarios that this version takes, one for each distinct file."""
    found = {}
    for name, scenario in lesson_scenarios().items():
        with suppress(LabError):  # some lessons show what Airflow refuses
            plan = Plan(replace(scenario, airflow=airflow))
            found.setdefault(export(plan), (name, plan.scenario))
    return dict(found.values())
