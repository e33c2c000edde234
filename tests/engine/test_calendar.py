"""Which runs exist. tests/conformance holds this to real schedulers as well."""

from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from trigger_lab import DAG, LabError, NotModelled, Task, simulate, to_airflow
from trigger_lab.dagfile.load import read_cell

START, TODAY = datetime(2026, 1, 1), datetime(2026, 1, 5, 12)


def one_task(**arguments):
    Task("a", dag=(dag := DAG("d", **{"start_date": START} | arguments)))
    return dag


def dates(dag, airflow=None, **world):
    return [run.dag_run.ds[5:] for run in simulate(dag, {}, airflow, **world).runs]


@pytest.mark.parametrize(
    ("arguments", "world", "on_3", "on_2"),
    [
        ({"schedule": "@daily"}, {"today": TODAY}, ["01-05"], ["01-01", "01-02", "01-03", "01-04"]),
        ({"schedule": None}, {"today": TODAY}, [], []),
        ({"schedule": "@once"}, {"today": TODAY}, ["01-01"], ["01-01"]),
        ({"schedule": "@daily", "start_date": datetime(2025, 12, 31, 9)}, {}, ["01-01"], ["01-01"]),
        ({"schedule": "0 * * * *"}, {"runs": 2}, *[["01-01 00:00", "01-01 01:00"]] * 2),
        (
            {"schedule": timedelta(days=2), "catchup": True},
            {"today": TODAY},
            ["01-01", "01-03", "01-05"],
            ["01-01", "01-03"],
        ),
        (
            {"schedule": "0 6 * * *", "start_date": START.replace(tzinfo=ZoneInfo("Asia/Tokyo"))},
            {},
            *[["12-31 21:00"]] * 2,
        ),
    ],
)
def test_the_logical_dates(arguments, world, on_3, on_2):
    dag = one_task(**arguments)
    assert (dates(dag, "3.4", **world), dates(dag, "2.11", **world)) == (on_3, on_2)
    again = read_cell(to_airflow(dag))["d"]
    calendars = ((each.schedule, each.start_date, each.timezone) for each in (again, dag))
    assert next(calendars) == next(calendars)


def test_why_a_run_exists_or_does_not():
    def why(airflow="3.4", **more):
        world = {"today": more.pop("today", TODAY), "manual": more.pop("manual", ())}
        return simulate(one_task(**more), {}, airflow, **world).why()

    assert "catchup is False, the default on Airflow 3.4: only the newest" in why()
    assert "catchup is True, the default on Airflow 2.11" in why("2.11")
    assert "no schedule" in why(schedule=None)
    assert "the first starts on 2026-01-02" in why("2.11", today=date(2026, 1, 1))
    assert "end_date is 2026-01-02" in why(end_date=datetime(2026, 1, 2))
    early = why(start_date=datetime(2027, 1, 1), manual=[TODAY])
    assert "The run succeeded" in early and "before the DAG's start_date" in early


def test_a_loaded_dag_keeps_its_calendar_and_makes_one_ordinary_run():
    dag = read_cell(
        "from airflow.sdk import DAG, task\nimport pendulum\n"
        "with DAG('d', schedule='0 */12 * * *', start_date=pendulum.datetime(2026, 1, 4),\n"
        "         catchup=True, end_date=pendulum.datetime(2026, 1, 5)):\n    task(print)()"
    )["d"]
    assert (len(dates(dag)), len(dates(dag, runs=9))) == (1, 9)
    assert dates(dag, today=TODAY) == ["01-04 00:00", "01-04 12:00", "01-05 00:00"]


def test_what_is_not_modelled_is_refused():
    on_assets = read_cell("from airflow.sdk import *\nd = DAG('d', schedule=[Asset('x')])")["d"]
    assert simulate(on_assets).state == "success"
    with pytest.raises(NotModelled, match="@continuous"):
        simulate(one_task(schedule="@continuous"), today=TODAY)
    with pytest.raises(LabError, match="cron expression such as"):
        simulate(one_task(schedule="daily"))
    with pytest.raises(LabError, match="need today="):
        simulate(one_task(), manual=[TODAY])
