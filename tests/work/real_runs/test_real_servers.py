"""On the real servers and schedulers of Airflow 3.4 and 2.11, as a viewer, five rows to a page.

Each version starts once. The tests change it as they go, so their order matters.
"""

from urllib.parse import quote_plus

import pytest

from tests.work.real_runs import on_call, staging
from tests.work.real_runs.mock import PASSWORD
from tests.work.real_runs.servers import running
from trigger_lab import LabError, replay, simulate
from trigger_lab.cli import main

VIEWER = ("--user", "viewer", "--timeout", "120")


@pytest.fixture(scope="module", params=["3.4", "2.11"])
def live(request, airflow_python, tmp_path_factory):
    version, home = request.param, tmp_path_factory.mktemp("home")
    with running(airflow_python(version), version, home, staging.FILES, page_size=5) as airflow:
        staging.on_call(airflow)
        yield airflow


@pytest.fixture(autouse=True)
def typed(monkeypatch):
    monkeypatch.delenv("AIRFLOW_TOKEN", raising=False)
    monkeypatch.setattr("trigger_lab.work.real_runs.client.getpass", lambda prompt: PASSWORD)


def latest(live, dag_id):
    return replay(f"{live.root}/dags/{dag_id}", user="viewer", timeout=120)


def check(live, case, capsys):
    run_ids = list(live.runs(case.dag_id))
    return on_call.check(case, live.root, run_ids, live.version, capsys, *VIEWER)


def test_each_incident_gets_its_cause_what_to_do_and_a_page_that_opens(live, capsys):
    viewer = live.log_in("viewer")
    for case in on_call.cases_of(live.version):
        page = check(live, case, capsys)
        if live.is_2:  # Airflow 3 sends the same HTML for every address
            assert viewer.get(page, allow_redirects=False).status_code == 200, page


@pytest.mark.parametrize("dag_id", ["gives_up", "too_slow", "no_list"])
def test_with_nothing_changed_a_simulation_repeats_the_run(live, dag_id):
    real = latest(live, dag_id)
    again = simulate(real)
    assert (again.states, again.tries, again.state) == (real.states, real.tries, real.state)


def test_a_mark_on_a_task_that_ran_is_seen(live):
    for table in ("task_instance", "dag_run"):
        names = ["start_date", "end_date", "updated_at"]
        names += ["queued_dttm", *["scheduled_dttm"] * (not live.is_2)] * (table != "dag_run")
        earlier = ", ".join(
            f"{n} = strftime('%Y-%m-%d %H:%M:%f000', {n}, '-1 hour')" for n in names
        )
        live.sql(f"update {table} set {earlier} where dag_id = 'sales_report'")
    live.mark("sales_report", "cleanup", "failed")
    real = latest(live, "sales_report")
    assert real.unexplained == ["cleanup"] and "may have marked it" in real.why("cleanup")


def test_the_addresses_that_airflow_links_to(live, tmp_path, capsys):
    run_id, file = list(live.runs("stock_levels"))[-1], tmp_path / "run.json"
    page = f"runs/{run_id}/tasks/recount"
    if live.is_2:
        date = run_id.removeprefix("scheduled__").replace("T", " ")
        page = f"grid?execution_date={quote_plus(date, safe=':')}&task_id=recount"
    assert main(["why", f"{live.root}/dags/stock_levels/{page}", *VIEWER, "--save", str(file)]) == 0
    assert capsys.readouterr().out.startswith("recount is scheduled")
    assert "previous run" in replay(file).why("add_to_totals")
    assert PASSWORD not in file.read_text() and "127.0.0.1" not in file.read_text()


def test_a_token_works_and_a_wrong_login_or_address_is_named(live, monkeypatch):
    page = f"{live.root}/dags/sales_report"
    with pytest.raises(LabError, match=r"has no run never of sales_report \(404\)"):
        replay(f"{page}/runs/never", user="viewer")
    monkeypatch.setattr("trigger_lab.work.real_runs.client.getpass", lambda prompt: "wrong")
    for user in (None, "viewer"):
        with pytest.raises(LabError, match=r"\(40[13]\)\. .*AIRFLOW_TOKEN"):
            replay(page, user=user)
    if not live.is_2:
        monkeypatch.setenv("AIRFLOW_TOKEN", live.log_in("viewer").headers["Authorization"])
        assert replay(f"{page}/runs").states["merge"] == "skipped"


def test_what_it_says_to_do_works(live):
    live.clear("cleared_alone", "report", downstream=True)
    live.clear("retrying", "flaky", downstream=False)
    live.unpause("target_paused")
    raised = staging.FILES["incidents.py"].replace("max_active_runs=2", "max_active_runs=3")
    live.rewrite("deadlock", raised)
    live.wait_for_runs("cleared_alone", "success")
    live.wait_for_runs("target_paused", "success")
    live.wait_for_runs("deadlock", "failed", "running", "running")  # the first has run again
    live.wait("try 2", lambda: "try 2 of 5 failed" in latest(live, "retrying").why())
    assert "add_up of 20" in latest(live, "deadlock").why().splitlines()[0]
    if not live.is_2:
        live.clear("rejected", "approve", downstream=True)
        live.wait_for_task("rejected", "approve", "awaiting_input")


def test_a_dead_scheduler_and_a_run_id_with_odd_signs(live, capsys):
    staging.scheduler_dies(live)
    check(live, on_call.SCHEDULER_DOWN, capsys)
    assert staging.ODD_ID in latest(live, "rates").heading
