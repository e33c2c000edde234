"""Make each incident of incidents.py happen on a real Airflow, as its people would."""

from datetime import UTC, datetime, timedelta

from tests.work.real_runs.servers import HERE

ODD_ID = "pay $5 & go+1"
FAR_AHEAD = "2099-01-01T00:00:00+00:00"
# A DAG in a file of its own, which is later changed, broken or deleted.
ALONE = """
from datetime import UTC, datetime

try:
    from airflow.providers.standard.operators.empty import EmptyOperator
    from airflow.sdk import DAG
except ImportError:
    from airflow import DAG
    from airflow.operators.empty import EmptyOperator

with DAG("{}", schedule="@once", start_date=datetime(2026, 1, 1, tzinfo=UTC)):
    EmptyOperator(task_id="first") >> EmptyOperator(task_id="second", trigger_rule="{}")
"""
FILES = {f"{name}.py": ALONE.format(name, "all_failed") for name in ("changed", "broken", "gone")}
FILES["incidents.py"] = (HERE / "incidents.py").read_text()
# These end by themselves, in this state.
ENDS = {
    "success": ["changed", "broken", "gone", "paused", "orders", "starts_paused"],
    "failed": ["died", "no_list", "labels", "cleared_alone", "starts_failing", "gives_up"],
}


def on_call(airflow):
    """What an engineer on call finds in the morning."""
    ends = [(dag_id, state) for state, dag_ids in ENDS.items() for dag_id in dag_ids]
    airflow.wait_for_dags("changed", "broken", "gone", "labels")
    airflow.ask("POST", "/pools", name="warehouse", slots=1, include_deferred=False)
    if not airflow.is_2:
        backfill(airflow)  # while the database is quiet
    airflow.unpause("needs_both", "target_fails", "by_hand", "partner_feed", "deadlock")
    airflow.unpause(*(dag_id for dag_id, _ in ends), "retrying", "sales_report")
    if not airflow.is_2:
        approvals_and_a_loop(airflow)
    airflow.wait_for_task("partner_feed", "wait_for_file", "running")
    airflow.unpause("stock_levels")
    for dag_id, state in [*ends, ("sales_report", "success")]:
        airflow.wait_for_runs(dag_id, state)
    airflow.unpause("too_slow", "waits_too_long")  # now that their tasks get a worker at once

    airflow.pause("paused")
    airflow.rewrite("changed", ALONE.format("changed", "all_done"))
    airflow.rewrite("broken", FILES["broken.py"] + "import no_such_package\n")
    (airflow.dags / "gone.py").unlink()
    airflow.clear("cleared_alone", "load", downstream=False)
    later = {"logical_date": FAR_AHEAD} | ({} if airflow.is_2 else {"run_after": FAR_AHEAD})
    airflow.ask("POST", "/dags/by_hand/dagRuns", dag_run_id="later", **later)
    airflow.wait_for_runs("deadlock", "failed", "running", "running")
    airflow.clear("deadlock", "add_up", downstream=True)

    airflow.wait_for_task("cleared_alone", "load", "success")
    airflow.wait_for_runs("cleared_alone", "failed")
    airflow.wait_for_task("retrying", "flaky", "up_for_retry")
    airflow.wait_for_task("stock_levels", "recount", "scheduled")
    airflow.wait_for_runs("stock_levels", "failed", "running")
    airflow.wait_for_runs("too_slow", "failed")
    airflow.wait_for_runs("waits_too_long", "failed")
    is_stale = "not is_active" if airflow.is_2 else "is_stale"
    stale = f"select dag_id from dag where {is_stale} order by 1"
    airflow.wait("stale DAGs", lambda: airflow.sql(stale) == [("broken",), ("gone",)])
    second = "/dags/changed/tasks/second"
    airflow.wait("a new rule", lambda: airflow.ask("GET", second)["trigger_rule"] == "all_done")


def backfill(airflow):
    airflow.unpause("backfilled")
    dates = [(datetime.now(UTC) - timedelta(days=days)).isoformat() for days in (8, 5)]
    limits = {"from_date": dates[0], "to_date": dates[1], "max_active_runs": 1}
    airflow.ask("POST", "/backfills", dag_id="backfilled", **limits)


def approvals_and_a_loop(airflow):
    airflow.unpause("asks", "rejected", "looping")
    for dag_id in ("asks", "rejected"):
        airflow.wait_for_task(dag_id, "approve", "awaiting_input")
    answer = airflow.task_path("rejected", "approve") + "/-1/hitlDetails"
    airflow.ask("PATCH", answer, chosen_options=["Reject"])
    airflow.wait_for_runs("rejected", "success")
    airflow.wait_for_runs("looping", "failed")


def more_tasks(airflow):
    """Marks, and the features that the API leaves out. Only the saved replies have these."""
    for dag_id in ("invoices", "mended", "features", "stops"):
        airflow.unpause(dag_id)
        airflow.wait_for_runs(dag_id, "failed")
    airflow.mark("invoices", "check_totals", "success")
    airflow.mark("mended", "marked", "success")
    airflow.clear("mended", "cleared", downstream=False)
    if airflow.is_2:  # its API marks a task without clearing those downstream, unlike its UI
        airflow.clear("invoices", "send_invoices", downstream=False)
        airflow.clear("mended", "after_marked", downstream=False)
    for dag_id in ("invoices", "mended"):
        airflow.wait_for_runs(dag_id, "success")


def scheduler_dies(airflow):
    """Then someone triggers a run, with an id that needs quoting."""
    airflow.stop("scheduler")
    airflow.unpause("rates")
    no_date = {} if airflow.is_2 else {"logical_date": None}
    airflow.ask("POST", "/dags/rates/dagRuns", dag_run_id=ODD_ID, **no_date)
    health = "/health" if airflow.is_2 else "/monitor/health"
    airflow.wait(
        "bad health", lambda: airflow.ask("GET", health)["scheduler"]["status"] != "healthy"
    )
