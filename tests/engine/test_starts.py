"""Runs that assets, triggers and the clock start. tests/conformance has real schedulers' too."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from trigger_lab import (
    DAG,
    Asset,
    AssetOrTimeSchedule,
    CronDataIntervalTimetable,
    CronTriggerTimetable,
    ExternalTaskSensor,
    LabError,
    Now,
    Outcome,
    PerRun,
    Task,
    TriggerDagRun,
    simulate,
)

A, B, START = Asset("a"), Asset("b"), datetime(2026, 1, 1)
ALL = pytest.mark.parametrize("airflow", ["3.4", "3.1", "2.11"])


def one_task(dag_id, duration=10, **arguments):
    Task("work", dag=(dag := DAG(dag_id, **arguments)), duration=duration)
    return dag


def on_assets(schedule=(A,), rule="all_success", **arguments):
    with DAG("producer") as producer:
        Task("extract") >> Task("load", outlets=[A], trigger_rule=rule)
        Task("rates", outlets=[B], duration=100)
    return [producer, one_task("consumer", schedule=schedule, **arguments)]


def triggering(paused=False, **arguments):
    with DAG("first") as first:
        TriggerDagRun("start", trigger_dag_id="second", **arguments)
    with DAG("second", is_paused_upon_creation=paused) as second:
        Task("work", duration=70) >> Task("tidy", trigger_rule="all_done")
    return [first, second]


def dates(run):
    return [f"{each.logical_date:%m-%d %H:%M}" for each in run.runs]


@ALL
def test_a_success_starts_the_consumer(airflow):
    run = simulate(on_assets(), {}, airflow)
    consumer = run.of("consumer")
    assert run.emitted == ["a", "b"] and run.at(19).emitted == run.at(19).started == []
    assert [each.run_type for each in run.started] == ["asset_triggered"]
    assert consumer.history("work")[-1].time == 30
    on_2 = datetime(2026, 1, 2, 0, 0, 20, tzinfo=UTC)
    assert consumer.logical_date == (on_2 if airflow == "2.11" else None)
    assert "from load of the DAG producer at 0:20" in consumer.why()
    assert "load emitted an asset event for a, which started 1 run of consumer" in run.why("load")


@pytest.mark.parametrize(
    ("outcome", "words"), [("skipped", "load was skipped"), ("failed", "load is upstream_failed")]
)
def test_with_no_event_there_is_no_run(outcome, words):
    consumer = simulate(on_assets(), {"extract": outcome}).of("consumer")
    assert (consumer.runs, consumer.state, consumer.logical_date) == ([], "none", None)
    assert words in consumer.why() and "extract ran and" in consumer.why()
    assert words in consumer.why("work")


def test_a_mark_emits_nothing_and_a_clear_does():
    run = simulate(on_assets(), {"load": "failed"})
    assert "only marked successful" in run.mark_success("load").of("consumer").why()
    assert len(run.clear("load", outcome="success").of("consumer").runs) == 1


def test_all_done_announces_data_that_never_arrived():
    consumer = simulate(on_assets(rule="all_done"), {"extract": "failed"}).of("consumer")
    assert consumer.state == "success" and "although extract failed" in consumer.why()


def test_why_names_the_missing_asset_a_typo_and_a_pause():
    def why(*schedule, **more):
        return simulate(on_assets(*schedule, **more), {"rates": "failed"}).of("consumer").why()

    assert "has an event of a, but none of b" in why(A & B)
    assert "No simulated task has aa in its outlets. Did you mean 'a'?" in why([Asset("aa")])
    assert "during the pause is lost" in why(is_paused_upon_creation=True)


@pytest.mark.parametrize(
    ("schedule", "airflow", "count"),
    [([A], "3.4", 3), ([A], "3.1", 1), (A | B, "3.4", 6), (A | B, "2.11", 2), (A & B, "3.4", 1)],
)
def test_how_events_become_runs(schedule, airflow, count):
    consumer = simulate(on_assets(schedule), {}, airflow, runs=3).of("consumer")
    assert len(consumer.runs) == count
    assert ("Timing decides how many" in consumer.why()) == (count < 3)


def test_a_consumer_alone_gets_one_run_and_a_timetable_adds_its_own():
    assert "We assume that asset events" in simulate(on_assets()[1]).why()
    both = AssetOrTimeSchedule(timetable=CronTriggerTimetable("@daily"), assets=[A])
    runs = simulate(on_assets(both)).of("consumer").runs
    assert [run.run_type for run in runs] == ["scheduled", "asset_triggered"]


def test_a_loop_of_dags_is_cut_and_said_to_be():
    ping, pong = one_task("ping", schedule=[B]), one_task("pong", schedule=[A])
    ping.get_task("work").outlets, pong.get_task("work").outlets = [A], [B]
    run = simulate([ping, pong])
    assert len(run.runs) == 20 and "in a loop" in run.why()


@ALL
def test_a_trigger_that_waits_sees_only_the_state_of_the_run(airflow):
    run = simulate(triggering(wait_for_completion=True), {"work": "failed"}, airflow)
    assert (run.state, run.history("start")[-1].time) == ("success", 121)
    assert "did not see that work failed" in run.why("start")
    assert "start of the DAG first triggered this run" in run.of("second").why()
    failed = simulate(triggering(wait_for_completion=True), {"tidy": "failed"}, airflow)
    assert failed.state == "failed" and "failed_states" in failed.why("start")


def test_a_paused_target_stays_queued():
    run = simulate(triggering(paused=True))
    assert (run.state, run.of("second").state) == ("success", "queued")
    assert "paused" in run.of("second").why()
    for deferrable in (False, True):
        waiting = simulate(triggering(True, wait_for_completion=True, deferrable=deferrable))
        assert waiting.stuck and "since that DAG is paused" in waiting.why()


def test_a_trigger_that_does_not_run_starts_nothing():
    second = simulate(triggering(), {"start": "skipped"}).of("second")
    assert second.runs == [] and "start was skipped, so it has triggered nothing" in second.why()
    assert "is not simulated" in simulate(triggering()[0]).why("start")


@pytest.mark.parametrize(
    ("expression", "zone", "day", "wanted"),
    [
        ("0 2 * * *", "Europe/Berlin", datetime(2026, 10, 24, 12), ["10-25 01:00"]),
        ("30 2 * * *", "America/New_York", datetime(2026, 3, 7, 12), ["03-08 07:30"]),
    ],
)
def test_a_clock_change_gives_one_run(expression, zone, day, wanted):
    start = day.replace(tzinfo=ZoneInfo(zone))
    dag = one_task("d", schedule=expression, start_date=start, catchup=True)
    run = simulate(dag, today=day + timedelta(days=1))
    assert dates(run) == wanted and f"The clocks changed in {zone}" in run.why()


@pytest.mark.parametrize(
    ("expression", "is_marked"), [("0 2 * * *", False), ("*/20 2 * * *", True)]
)
def test_several_times_in_the_changed_hour_are_marked(expression, is_marked):
    start = datetime(2026, 3, 28, tzinfo=ZoneInfo("Europe/Berlin"))
    dag = one_task("d", schedule=expression, start_date=start, catchup=True)
    runs = simulate(dag, today=datetime(2026, 3, 30)).runs
    assert any("Not modelled" in run.why() for run in runs) == is_marked


def test_a_start_date_that_moves():
    def run(airflow, ago):
        dag = one_task("d", schedule="0 * * * *", start_date=Now() - timedelta(minutes=ago))
        return simulate(
            dag, {}, airflow, today=START.replace(minute=30), until=START.replace(hour=2)
        )

    assert run("2.11", 5).runs == [] and "No run is ever due" in run("2.11", 5).why()
    assert dates(run("2.11", 70)) == ["01-01 00:00", "01-01 01:00"]
    assert dates(run("3.4", 5)) == ["01-01 01:00", "01-01 02:00"]


@pytest.mark.parametrize("schedule", ["@once", "@daily", timedelta(hours=1)])
def test_with_no_start_date_airflow_3_takes_the_present(schedule):
    dag, today = one_task("d", schedule=schedule), datetime(2025, 3, 1)
    assert dates(simulate(dag, today=today)) == ["03-01 00:00"]
    with pytest.raises(LabError, match="no `start_date`"):
        simulate(dag, {}, "2.11", today=today)


def test_a_timetable_means_the_same_on_every_version():
    dag = one_task("d", schedule=CronDataIntervalTimetable("@daily"), start_date=START)
    run = simulate(dag, today=datetime(2026, 1, 5, 12))
    assert dates(run) == ["01-04 00:00"] and "due when that ends, 2026-01-05 UTC" in run.why()


def test_runs_fall_due_while_the_first_goes_on():
    def run(**arguments):
        dag = one_task("d", 9000, schedule="@hourly", start_date=START, **arguments)
        return dates(simulate(dag, today=START))

    assert run() == ["01-01 00:00", "01-01 01:00", "01-01 02:00"]
    assert run(max_active_runs=1) == ["01-01 00:00", "01-01 02:00"]


def test_a_sensor_sees_a_run_that_falls_due_later():
    with DAG("early", schedule="@daily", start_date=START) as early:
        ExternalTaskSensor("wait", external_dag_id="late", execution_delta=-timedelta(hours=6))
    run = simulate([early, one_task("late", schedule="0 6 * * *", start_date=START)], today=START)
    assert (run.state, len(run.runs), dates(run.of("late"))) == ("success", 1, ["01-01 06:00"])


def test_one_clear_over_several_runs():
    run = simulate(one_task("d"), {"work": PerRun("failed")}, runs=3).runs[1]

    def states(**more):
        return [each.state for each in run.clear("work", outcome="success", **more).runs]

    assert states(future=True) == ["failed", "success", "success"]
    assert states(past=True) == ["success", "success", "failed"]


def test_a_repair_acts_at_its_moment():
    with DAG("d") as dag:
        Task("a", duration=60) >> Task("b")
    run = simulate(dag, {"a": Outcome(duration=60)})
    marked = run.at(20).mark_failed("a")
    assert marked.states == {"a": "failed", "b": "upstream_failed"}
    assert marked.run_event.time == 20 and not marked.ran("b")
    assert marked.at(10).clear("a").history("b")[-1].time == 80


@pytest.mark.parametrize("today", [None, datetime(2026, 5, 5)])
def test_the_first_and_the_last_date_of_python_are_explained(today):
    dates = {"start_date": datetime.min, "end_date": datetime.max}
    Task("a", dag=(dag := DAG("d", schedule="@daily", **dates)))
    assert "logical date" in simulate(dag, today=today).why()
