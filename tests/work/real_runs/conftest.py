import pytest

from tests.work.real_runs.mock import TOKEN, instances_path, serving


@pytest.fixture(params=["3.4", "2.11"])
def airflow(request, monkeypatch):
    """A mock of each version, behind a path prefix. Its token is set."""
    monkeypatch.setenv("AIRFLOW_TOKEN", TOKEN)
    with serving(request.param, prefix="/team/a") as server:
        server.version = request.param
        # The API searches by updated_at, and does not give it. A timeout has set it on these.
        [run] = server.replies["/dags/waits_too_long/dagRuns"]["dag_runs"]
        path = instances_path("waits_too_long", run["dag_run_id"])
        for row in server.replies[path]["task_instances"]:
            row["updated_at"] = run["end_date"]
        yield server
