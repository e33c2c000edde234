"""The DAG file behind the saved replies and the lesson's saved runs. It suits Airflow 2 and 3."""

import time
from datetime import UTC, datetime, timedelta

from airflow import __version__
from airflow.timetables.interval import CronDataIntervalTimetable

if __version__.startswith("2."):
    from airflow import DAG
    from airflow import Dataset as Asset
    from airflow.decorators import task, task_group
    from airflow.exceptions import AirflowFailException, AirflowSkipException
    from airflow.operators.empty import EmptyOperator
    from airflow.operators.python import BranchPythonOperator, get_current_context
    from airflow.operators.trigger_dagrun import TriggerDagRunOperator
else:
    from airflow.exceptions import AirflowFailException, AirflowSkipException
    from airflow.providers.standard.operators.empty import EmptyOperator
    from airflow.providers.standard.operators.hitl import ApprovalOperator
    from airflow.providers.standard.operators.python import BranchPythonOperator
    from airflow.providers.standard.operators.trigger_dagrun import TriggerDagRunOperator
    from airflow.sdk import DAG, Asset, get_current_context, task, task_group

TODAY = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)


def nights(count):
    schedule = CronDataIntervalTimetable("0 0 * * *", timezone="UTC")
    return {"schedule": schedule, "start_date": TODAY - timedelta(days=count), "catchup": True}


def work(name, seconds=0, error=None, **arguments):
    @task(task_id=name, **arguments)
    def body():
        time.sleep(seconds)
        if error:
            raise error("as planned")

    return body()


with DAG("sales_report", **nights(1)):

    @task.branch
    def pick_load():
        return "delta_load"

    loads = [work("full_load"), work("delta_load")]
    pick_load() >> loads >> work("merge") >> (report := work("send_report"))
    work("fetch_rates", error=ConnectionError) >> (prices := work("update_prices"))
    [report, prices] >> work("cleanup", trigger_rule="all_done")

with DAG("partner_feed", **nights(1)):

    @task.sensor(pool="warehouse", poke_interval=30)
    def wait_for_file():
        return False

    wait_for_file()

with DAG("stock_levels", **nights(2)):

    @task(depends_on_past=True)
    def add_to_totals(logical_date=None):
        if logical_date < TODAY - timedelta(days=1):
            raise ValueError("as planned")

    @task.branch
    def is_recount_due(logical_date=None):
        return None if logical_date < TODAY - timedelta(days=1) else "recount"

    work("read_stock") >> [totals := add_to_totals(), due := is_recount_due()]
    due >> (recount := work("recount", pool="warehouse"))
    [totals, recount] >> work("publish", trigger_rule="none_failed")

with DAG("invoices", **nights(1)):
    work("export", error=ConnectionError) >> work("check_totals") >> work("send_invoices")

with DAG("mended", **nights(1)):
    work("marked", error=ValueError) >> work("after_marked")
    work("cleared") >> work("after_cleared")

with DAG("cleared_alone", **nights(1)):

    @task
    def load(ti=None):
        if ti.try_number == 1:
            raise ValueError("as planned")

    load() >> EmptyOperator(task_id="report")


class OurOwnChoice(BranchPythonOperator):
    pass


with DAG("features", **nights(1)):

    @task
    def some(count):
        return list(range(count))

    @task
    def each(item):
        if item == 1:
            raise AirflowSkipException("as planned")

    @task_group
    def per_item(item):
        each(item) >> EmptyOperator(task_id="then")

    @task.short_circuit
    def gate():
        return False

    each.expand(item=some(2)) >> EmptyOperator(task_id="gather")
    each.override(task_id="of_nothing").expand(item=some.override(task_id="nothing")(0))
    per_item.expand(item=[0, 1])
    gate() >> work("near") >> work("far", trigger_rule="all_done")
    choice = OurOwnChoice(task_id="choose", python_callable=lambda: "left")
    choice >> [EmptyOperator(task_id="left"), EmptyOperator(task_id="right")]
    create = work("create", error=OSError, retries=1, retry_delay=timedelta(seconds=1))
    create >> work("use") >> work("delete").as_teardown(setups=create)

with DAG("stops", **nights(1), **{"fail_stop" if __version__[0] == "2" else "fail_fast": True}):
    work("breaks", 5, ValueError)
    work("slow", 90) >> work("after_slow")

with DAG("too_slow", **nights(1), dagrun_timeout=timedelta(seconds=30)):
    work("slow", 90) >> work("after_slow")

with DAG("waits_too_long", **nights(1), dagrun_timeout=timedelta(seconds=30)):
    work("flaky", error=ValueError, retries=3, retry_delay=timedelta(days=1))

    @task.sensor(mode="reschedule", poke_interval=600)
    def file():
        return False

    file()

for name in ("paused", "never_on", "target_paused"):
    with DAG(name, **nights(1) if name == "paused" else {"schedule": None}):
        EmptyOperator(task_id="only")

with DAG("orders", **nights(1)):
    work("export_orders", outlets=[Asset("orders")])

with DAG("rates", schedule=None):
    work("export_rates", outlets=[Asset("rates")])

with DAG("needs_both", schedule=[Asset("orders"), Asset("rates")], start_date=TODAY):
    EmptyOperator(task_id="only")

with DAG("deadlock", **nights(3), max_active_runs=2):
    work("add_up", error=ValueError, depends_on_past=True)

with DAG("by_hand", schedule=None):
    EmptyOperator(task_id="only")

with DAG("died", **nights(1)):
    work("no_worker") >> EmptyOperator(task_id="after")

with DAG("target_fails", schedule=None):
    work("breaks", error=ValueError)

with DAG("starts_failing", **nights(1)):
    TriggerDagRunOperator(
        task_id="start", trigger_dag_id="target_fails", wait_for_completion=True, poke_interval=2
    )

with DAG("starts_paused", **nights(1)):
    TriggerDagRunOperator(task_id="start", trigger_dag_id="target_paused")

with DAG("retrying", **nights(1)):
    work("flaky", error=ValueError, retries=3, retry_delay=timedelta(days=1))

with DAG("gives_up", **nights(1)):
    fatal = work("fatal", error=AirflowFailException, retries=3)
    [fatal, work("skips", 30, AirflowSkipException)] >> EmptyOperator(task_id="child")

with DAG("no_list", **nights(1)):
    each.expand(item=work("make_list", error=ValueError))

with DAG("labels", **nights(1)):

    @task(map_index_template="{{ country }}")
    def send(country):
        get_current_context()["country"] = country
        if country == "Peru":
            raise ValueError("as planned")

    send.expand(country=["Chile", "Peru"]) >> EmptyOperator(task_id="after")

if not __version__.startswith("2."):
    with DAG("backfilled", **nights(9) | {"catchup": False}, max_active_runs=5):
        work("flaky", error=ValueError, retries=1, retry_delay=timedelta(days=1))

    for name in ("asks", "rejected"):
        with DAG(name, **nights(1)):
            ApprovalOperator(task_id="approve", subject="Go?") >> EmptyOperator(task_id="deploy")

    with DAG("looping", **nights(1)):

        @task_group
        def refine():
            @task.branch
            def pick():
                return "refine.left"

            sides = [EmptyOperator(task_id="left"), EmptyOperator(task_id="right")]
            pick() >> sides >> EmptyOperator(task_id="join", trigger_rule="none_failed")

        refine.loop(max_iterations=2, until=lambda: False) >> EmptyOperator(task_id="after")
