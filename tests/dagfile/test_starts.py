"""Assets, triggers, timetables and moving dates, in both readers."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.dagfile.real import VERSIONS, load_each, write
from trigger_lab import (
    Asset,
    AssetOrTimeSchedule,
    CronDataIntervalTimetable,
    CronTriggerTimetable,
    DeltaDataIntervalTimetable,
    DeltaTriggerTimetable,
    LabError,
    Now,
)
from trigger_lab.dag.dag import OtherSchedule

pytestmark = pytest.mark.parametrize("by_airflow", [False, True], scope="module")
COMMON = """import pendulum
from datetime import date, datetime, time, timedelta
from airflow.timetables.interval import CronDataIntervalTimetable, DeltaDataIntervalTimetable
from airflow.timetables.trigger import CronTriggerTimetable
def work(): ...
a, b, c = Asset("a"), Asset("b"), Asset("c")
"""
HEADS = {
    "3.4": """from airflow.sdk import DAG, Asset, AssetAlias, AssetAll, AssetAny, asset, task
from airflow.providers.standard.operators.trigger_dagrun import TriggerDagRunOperator
from airflow.timetables.assets import AssetOrTimeSchedule
from airflow.timetables.trigger import DeltaTriggerTimetable
def both(timetable, assets): return AssetOrTimeSchedule(timetable=timetable, assets=assets)
""",
    "2.11": """from airflow import DAG
from airflow.datasets import Dataset as Asset, DatasetAlias as AssetAlias
from airflow.datasets import DatasetAll as AssetAll, DatasetAny as AssetAny
from airflow.decorators import task
from airflow.operators.trigger_dagrun import TriggerDagRunOperator
from airflow.timetables.datasets import DatasetOrTimeSchedule
def both(timetable, assets): return DatasetOrTimeSchedule(timetable=timetable, datasets=assets)
""",
}
A, B, C = map(Asset, "abc")
HOUR, BERLIN = timedelta(hours=1), "Europe/Berlin"
SCHEDULES = {
    "a": A,
    "[a]": A,
    "[a, b]": A & B,
    "(a | b) & c": (A | B) & C,
    "AssetAny(AssetAll(a, b), c)": (A & B) | C,
    "[]": None,
    "CronTriggerTimetable('0 6 * * *', timezone='Europe/Berlin')": CronTriggerTimetable(
        "0 6 * * *", BERLIN
    ),
    "CronDataIntervalTimetable('0 6 * * *', pendulum.timezone('Europe/Berlin'))": (
        CronDataIntervalTimetable("0 6 * * *", BERLIN)
    ),
    "DeltaDataIntervalTimetable(timedelta(hours=1))": DeltaDataIntervalTimetable(HOUR),
    "both(CronTriggerTimetable('0 6 * * *', timezone='UTC'), [a, b])": AssetOrTimeSchedule(
        timetable=CronTriggerTimetable("0 6 * * *"), assets=A & B
    ),
    "CronTriggerTimetable('0 6 * * *', timezone='UTC', interval=timedelta(1))": OtherSchedule(
        "CronTriggerTimetable"
    ),
    "type('Mine', (CronTriggerTimetable,), {})('@daily', timezone='UTC')": OtherSchedule("Mine"),
}
ONLY_3 = {
    "DeltaTriggerTimetable(timedelta(hours=1))": DeltaTriggerTimetable(HOUR),
    "[a | b, c]": (A | B) & C,
    "[Asset.ref(name='a'), Asset(name='b', uri='s3://b/')]": A & B,
}
START_DATES = {
    "datetime(2025, 3, 1)": None,
    "datetime.now() - timedelta(minutes=5)": Now(timedelta(minutes=5)),
    "pendulum.now('Asia/Tokyo').subtract(hours=1)": Now(HOUR),
    "pendulum.today('UTC').add(days=-2)": Now(timedelta(2), midnight=True),
    "datetime.combine(YESTERDAY, time())": Now(timedelta(1), midnight=True),
}
OUTLETS = {"[a, b]": (A, B), "a": (A,), "['a']": (), "[AssetAlias('x'), c]": (C,), "(a, b)": (A, B)}
TRIGGERS = {
    "": {},
    "wait_for_completion=True, poke_interval=5, deferrable=True, failed_states=[]": {
        "wait_for_completion": True,
        "poke_interval": 5,
        "deferrable": True,
        "failed_states": (),
    },
    "logical_date='{{ds}}', reset_dag_run=True": {
        "logical_date": "{{ ds }}",
        "reset_dag_run": True,
    },
    "logical_date=datetime(2026, 3, 1), allowed_states=['success', 'failed']": {
        "logical_date": datetime(2026, 3, 1),
        "allowed_states": ("success", "failed"),
    },
    "trigger_run_id='one', skip_when_already_exists=True": {
        "trigger_run_id": "one",
        "skip_when_already_exists": True,
    },
    "trigger_run_id='{{ run_id }}', logical_date='{{ macros.ds_add(ds, 1) }}'": {},
}
DECORATED = """
@asset(schedule="@daily", uri="s3://raw")
def raw(self, context): ...

@asset(schedule=raw, name="cleaned")
@task(retries=2)
def clean(): ...

@asset.multi(schedule=clean | raw, outlets=[a, b], dag_id="two")
def split(raw): ...
"""
WRONG = {
    "string": "DAG('x', schedule=[a, 'b'], start_date=datetime(2026, 1, 1))",
    "joined": "a & 'b'",
    "no_name": "Asset('')",
    "reserved": "Asset('airflow://a')",
    "no_zone": "CronTriggerTimetable('0 6 * * *')",
    "zone": "CronTriggerTimetable('0 6 * * *', timezone='Europe/Berln')",
    "cron": "x = DAG('x', schedule=CronTriggerTimetable('0 6 *', timezone='UTC'), start_date=NOW)",
    "state": "TriggerDagRunOperator(task_id='t', trigger_dag_id='y', failed_states=['skipped'])",
}


def texts(version):
    schedules = SCHEDULES | (ONLY_3 if version == "3.4" else {})
    dag = "with DAG('d{}', schedule={}, start_date={}):\n    task(work)()\n".format
    one = "with DAG('d', schedule=None):\n"
    found = {
        "schedules": "".join(dag(n, s, "datetime(2026, 1, 1)") for n, s in enumerate(schedules)),
        "dates": "YESTERDAY = date.today() - timedelta(1)\n"
        + "".join(dag(n, "'@hourly'", start) for n, start in enumerate(START_DATES)),
        "defaults": "args = {'start_date': datetime.now()}\n"
        "with DAG('d', schedule='@hourly', default_args=args):\n    task(work)()\n",
        "outlets": one
        + "".join(f"    task(work, task_id='t{n}', outlets={o})()\n" for n, o in enumerate(OUTLETS))
        + "    task(lambda x: 1, task_id='each', outlets=[Asset('s3://x/y')]).expand(x=[1])\n",
        "triggers": one
        + "".join(
            f"    TriggerDagRunOperator(task_id='t{n}', trigger_dag_id='next', {given})\n"
            for n, given in enumerate(TRIGGERS)
        ),
        "decorated": DECORATED,
    }
    ready = "NOW = datetime(2026, 1, 1)\nfine = DAG('fine', schedule=None)\n"
    found |= {name: ready + line for name, line in WRONG.items()}
    return {name: HEADS[version] + COMMON + text for name, text in found.items()}


@pytest.fixture(scope="module", params=VERSIONS)
def version(request):
    return request.param


@pytest.fixture(scope="module")
def read(request, by_airflow, version, tmp_path_factory):
    python = request.getfixturevalue("airflow_python")(version) if by_airflow else None
    paths = write(tmp_path_factory.mktemp("starts"), texts(version))
    dags_in = load_each(paths.values(), python)
    return lambda name: dags_in(paths[name])


def test_schedules(read, version):
    dags, meant = read("schedules"), SCHEDULES | (ONLY_3 if version == "3.4" else {})
    assert {text: dags[f"d{n}"].schedule for n, text in enumerate(meant)} == meant
    assert dags[f"d{len(SCHEDULES) - 1}"].origin.start_gaps == ["the schedule `Mine`"]


def test_a_start_date_from_the_clock_moves(read):
    dags = read("dates")
    assert {text: dags[f"d{n}"].moving_start for n, text in enumerate(START_DATES)} == START_DATES
    [dag] = read("defaults").values()
    assert (dag.moving_start, dag.start_date, dag.tasks[0].start_date) == (Now(), None, None)
    assert dag.timezone is UTC


def test_outlets(read, version):
    meant = OUTLETS | ({"(a, b)": ()} if version == "2.11" else {})
    dag = read("outlets")["d"]
    assert {text: dag.get_task(f"t{n}").outlets for n, text in enumerate(OUTLETS)} == meant
    assert dag.get_task("each").outlets == (Asset("s3://x/y"),)
    assert dag.origin.start_gaps == ["the asset alias `x`"]


def test_triggers(read):
    dag = read("triggers")["d"]
    for task, meant in zip(dag.tasks, TRIGGERS.values(), strict=True):
        assert (task.given(), task.not_modelled) == ({"trigger_dag_id": "next", **meant}, "")
    assert len(dag.origin.start_gaps) == 2


def test_the_asset_decorator(read, version):
    if version == "2.11":
        with pytest.raises(LabError, match="asset"):
            read("decorated")
        return
    dags, raw, cleaned = read("decorated"), Asset("raw"), Asset("cleaned")
    found = {
        name: (dag.schedule, dag.tasks[0].task_id, dag.tasks[0].outlets, dag.caveats)
        for name, dag in dags.items()
    }
    assert found == {
        "raw": ("@daily", "raw", (raw,), ()),
        "cleaned": (raw, "clean", (cleaned,), ()),
        "two": (cleaned | raw, "split", (A, B), ()),
    }


@pytest.mark.parametrize("name", WRONG)
def test_what_airflow_refuses(read, name):
    with pytest.raises(LabError):
        read(name)
