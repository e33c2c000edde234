"""What `replay` says of runs that real schedulers made, and of those runs with one fact changed."""

from datetime import datetime, timedelta

import pytest

from tests.course import check, text
from tests.work.real_runs import on_call
from tests.work.real_runs.mock import TOKEN, serving
from tests.work.real_runs.servers import HERE
from trigger_lab import LabError, PerItem, lab, replay, simulate
from trigger_lab.course import predict
from trigger_lab.panels.viewer import VIEWS
from trigger_lab.shipped import NOTEBOOKS


def latest(airflow, dag_id, **options):
    return replay(f"{airflow.root}/dags/{dag_id}", **options)


def rows(airflow, dag_id):
    """The replies' task instances of the DAG's latest run, by task id, to be changed."""
    pages = [
        r for p, r in airflow.replies.items() if f"/{dag_id}/" in p and p.endswith("Instances")
    ]
    return {row["task_id"]: row for row in pages[-1]["task_instances"]}


def tasks(airflow, dag_id):
    return {task["task_id"]: task for task in airflow.replies[f"/dags/{dag_id}/tasks"]["tasks"]}


def last_run(airflow, dag_id):
    return airflow.replies[f"/dags/{dag_id}/dagRuns"]["dag_runs"][-1]


def later(time, seconds):
    return (datetime.fromisoformat(time) + timedelta(seconds=seconds)).isoformat()


def test_first_causes_what_they_held_back_and_a_hidden_failure(airflow):
    real, facts = latest(airflow, "sales_report"), rows(airflow, "sales_report")
    failed, picked = (facts[name]["end_date"][11:19] for name in ("fetch_rates", "pick_load"))
    cause, action, page, *rest = real.why().splitlines()
    assert cause == (
        f"fetch_rates ran and failed at {failed} UTC. Its log says why. "
        "As a result, update_prices is upstream_failed."
    )
    assert action.startswith("Read the task's log") and "fetch_rates" in page
    assert rest[:2] == [
        "The run succeeded: only its leaves count (tasks with no children), and cleanup "
        "succeeded. That hides a failure: fetch_rates failed.",
        f"pick_load ran and succeeded at {picked} UTC, and picked delta_load. "
        "As a result, full_load, merge and send_report were skipped.",
    ]
    assert rest[2].startswith("The next run is due at") and repr(real) == real.why()
    assert cause.partition(" ran")[2][:20] in real._repr_html_()
    assert real.states == {name: row["state"] for name, row in facts.items()}
    assert (real.unexplained, real.dag.airflow) == ([], airflow.version)


def run_ids(airflow, dag_id):
    return [run["dag_run_id"] for run in airflow.replies[f"/dags/{dag_id}/dagRuns"]["dag_runs"]]


def test_each_incident_gets_its_cause_what_to_do_and_a_page(airflow, capsys):
    for case in on_call.cases_of(airflow.version):
        on_call.check(case, airflow.root, run_ids(airflow, case.dag_id), airflow.version, capsys)


def test_a_dead_scheduler_comes_first_unless_the_run_that_is_named_has_ended(airflow, capsys):
    airflow.replies |= airflow.replies["once the scheduler has died"]
    case = on_call.SCHEDULER_DOWN
    on_call.check(case, airflow.root, run_ids(airflow, "rates"), airflow.version, capsys)
    for dag_id in ("paused", "broken", "deadlock", "sales_report"):
        assert latest(airflow, dag_id).why().startswith("The scheduler is down")
    ended = latest(airflow, f"paused/runs/{run_ids(airflow, 'paused')[0]}")
    assert ended.why().startswith("The run succeeded") and "paused" not in ended.why().lines[1]


def test_a_dag_that_has_no_run_and_nothing_that_holds_it(airflow):
    airflow.replies["/dags/never_on/details"]["is_paused"] = False
    real = latest(airflow, "never_on")
    assert real.why().startswith("The DAG has no run yet") and real.why("only") == real.why()
    assert (real.state, real.unexplained, real.outcomes) == ("none", [], {})
    airflow.replies["/dags/never_on/details"]["scheduling_state"] = "draining"
    assert latest(airflow, "never_on").why().startswith("The DAG is draining")


@pytest.mark.parametrize(
    ("condition", "missing"),
    [
        ({"any": ["orders", "rates"]}, None),
        ({"all": ["orders", {"any": ["rates", "taxes"]}]}, "(rates or taxes)"),
        ({"any": ["taxes", {"all": ["orders", "rates"]}]}, "taxes or rates"),
    ],
)
def test_only_the_assets_that_are_missing_are_named(airflow, condition, missing):
    details = airflow.replies["/dags/needs_both/details"]
    details["asset_expression"] = details["dataset_expression"] = condition
    cause = latest(airflow, "needs_both").why().splitlines()[0]
    assert f"waits for the asset {missing}." in cause if missing else "waits" not in cause


def test_a_backfill_and_the_dags_other_runs_have_limits_of_their_own(monkeypatch):
    monkeypatch.setenv("AIRFLOW_TOKEN", TOKEN)
    with serving("3.4") as airflow:
        airflow.replies["/dags/backfilled/details"]["max_active_runs"] = 1
        last_run(airflow, "backfilled")["state"] = "queued"
        assert "Nothing that we can see holds it" in latest(airflow, "backfilled").why()
        airflow.replies["/backfills?dag_id=backfilled"]["backfills"][0]["is_paused"] = True
        second = latest(airflow, f"backfilled/runs/{run_ids(airflow, 'backfilled')[1]}")
        assert "its backfill is paused" in second.why().splitlines()[0]


def test_runs_that_are_still_at_work_are_not_a_deadlock(airflow):
    rows(airflow, "deadlock")["add_up"] |= {"state": "running", "try_number": 1}
    cause = latest(airflow, f"deadlock/runs/{run_ids(airflow, 'deadlock')[0]}").why().lines[0]
    assert "`max_active_runs` is 2" in cause and "deadlock" not in cause


def test_a_rule_that_has_changed_is_read_as_it_was_where_the_release_can(monkeypatch):
    monkeypatch.setenv("AIRFLOW_TOKEN", TOKEN)
    with serving("3.4") as airflow:
        real = latest(airflow, "changed")
        assert "second had all_failed and now has all_done" in real.why()
        assert simulate(real).states == real.states and not real.unexplained
        airflow.replies["/version"]["version"] = (
            "3.0.6"  # which ignores the version that we ask for
        )
        real = latest(airflow, "changed")
        assert real.unexplained == ["second"] and "began on version 1" in real.why()


def test_every_answer_for_every_dag_and_task_can_be_given(airflow):
    for dag_id in [path.split("/")[2] for path in airflow.replies if path.endswith("/dagRuns")]:
        real = latest(airflow, dag_id)
        for moment in (real, *map(real.at, real.trace.moments())):
            assert all(moment.why(name) for name in [None, *moment.states])
        assert not real.unexplained or dag_id in ("invoices", "stops", "changed", "mended")


def test_what_the_api_leaves_out_is_inferred(airflow):
    real = latest(airflow, "features")
    assert real.outcomes == {
        "some": "success",
        "nothing": "success",
        "create": "failed",
        "gate": False,
        **dict.fromkeys(["each", "per_item.each"], PerItem("success", "skipped")),
        "of_nothing": PerItem(),
        "choose": ["left"],  # a branch of a class that we do not know
    }
    assert "was skipped by gate" in real.why("far") and "create failed" in real.why("delete")
    assert "per_item.each[1] was skipped" in real.why("per_item.then[1]")


def test_fail_fast_is_not_guessed_and_the_dag_file_has_it(airflow):
    real = latest(airflow, "stops")
    assert real.unexplained == ["slow", "after_slow"] and real.outcomes == {"breaks": "failed"}
    assert "fail_fast may have skipped this task" in real.why("after_slow")
    assert "Add the DAG file" in real.why("after_slow")
    real = latest(airflow, "stops", dag=HERE / "incidents.py")
    assert real.unexplained == [] and "=True, and breaks failed" in real.why("slow")


def test_a_run_that_someone_marked_failed_is_not_taken_for_fail_fast(airflow):
    facts, run = rows(airflow, "stops"), last_run(airflow, "stops")
    run["end_date"] = run["last_scheduling_decision"] = facts["after_slow"]["end_date"]
    facts["slow"]["end_date"] = later(run["end_date"], 0.1)
    real = latest(airflow, "stops")
    assert sorted(real.unexplained) == ["after_slow", "slow"] and not real.dag.fail_fast


def test_a_mark_is_unexplained_and_the_tasks_below_follow_from_it(airflow):
    real = latest(airflow, "invoices")
    assert (real.unexplained, real.states["check_totals"]) == (["check_totals"], "success")
    assert "The trigger rules would make it upstream_failed" in real.why("check_totals")
    assert "the state of check_totals is unexplained" in real.why("send_invoices")


def test_a_mark_on_a_task_that_ran_is_unexplained(airflow):
    facts = rows(airflow, "mended")
    facts["marked"]["updated_at"] = later(facts["marked"]["end_date"], 3600)
    assert latest(airflow, "mended").unexplained == ["marked"]


def test_a_task_that_ran_is_judged_by_the_try_that_its_parent_had_then(airflow):
    facts = rows(airflow, "mended")
    for name in ("scheduled_when", "queued_when", "start_date", "end_date"):
        facts["cleared"][name] = later(facts["cleared"]["end_date"], 3600)
    assert "after_cleared" not in latest(airflow, "mended").unexplained
    airflow.faults["/tries"] = 403
    assert "make it wait for cleared" in latest(airflow, "mended").why("after_cleared")


def test_a_run_whose_tasks_give_another_state_is_unexplained(airflow):
    last_run(airflow, "sales_report")["state"] = "failed"
    real = latest(airflow, "sales_report")
    assert real.state == "failed" and "its tasks would make it success" in real.why()


def test_a_time_of_another_day_has_its_date(airflow):
    path = next(p for p in airflow.replies if "/stock_levels/" in p and p.endswith("Instances"))
    earlier = airflow.replies["/dags/stock_levels/dagRuns"]["dag_runs"][0]
    for row in [earlier, *airflow.replies[path]["task_instances"]]:
        times = ("scheduled_when", "queued_when", "start_date", "end_date")
        row |= {key: later(row[key], -86400) for key in times if row.get(key)}
    real = latest(airflow, "stock_levels")
    assert "UTC on 2027-01-03. Its log says why. Because of depends_on_past" in real.why()
    assert "UTC on" not in real.why("read_stock") and real.unexplained == []


def test_a_limit_that_the_api_does_not_give_is_not_blamed(airflow):
    airflow.replies["/dags/stock_levels/details"]["max_active_tasks"] = 100
    airflow.replies["/pools"]["pools"] = [{"name": "warehouse", "slots": 99}]
    [holder] = (everywhere := airflow.replies["/dags/~/dagRuns/~/taskInstances"])["task_instances"]
    everywhere["task_instances"] = [holder | {"map_index": index} for index in range(40)]
    assert latest(airflow, "stock_levels").unexplained == ["recount"]


def test_with_catchup_a_manual_run_is_not_the_previous_one(airflow):
    airflow.replies["/dags/stock_levels/dagRuns"]["dag_runs"][0]["run_type"] = "manual"
    assert latest(airflow, "stock_levels").unexplained == ["add_to_totals"]


def test_a_dag_that_has_changed_since(airflow):
    now = tasks(airflow, "sales_report")
    now["merge"]["trigger_rule"] = "none_failed"
    listed = airflow.replies["/dags/sales_report/tasks"]["tasks"]
    listed[listed.index(now["fetch_rates"])] = now["cleanup"] | {"task_id": "new"}
    real = latest(airflow, "sales_report")
    assert sorted(real.unexplained) == ["merge", "new", "update_prices"]
    assert real.states["merge"] == "skipped" and "DAG may have changed" in real.why("merge")
    assert "fetch_rates is not in the DAG as it is now" in real.why()


def test_a_running_run_waits_for_the_previous_one_and_for_a_pool(airflow):
    real = latest(airflow, "stock_levels")
    assert (real.state, real.stuck, real.unexplained) == ("running", False, [])
    assert "previous run (2027-01-02). In that run, add_to_totals failed" in real.why(
        "add_to_totals"
    )
    assert "wait_for_file of the DAG partner_feed holds 1" in real.why("recount")
    assert "running and poking since" in latest(airflow, "partner_feed").why()


@pytest.mark.parametrize(
    ("is_paused", "slots", "words", "unexplained"),
    [
        (True, 2, "The DAG is paused", []),
        (False, 2, "The API shows no reason to wait", ["recount"]),
        (False, None, "the pool warehouse does not exist", []),
    ],
)
def test_what_else_holds_a_scheduled_task(airflow, is_paused, slots, words, unexplained):
    airflow.replies["/dags/stock_levels/details"]["is_paused"] = is_paused
    airflow.replies["/pools"]["pools"] = [{"name": "warehouse", "slots": slots}] * bool(slots)
    real = latest(airflow, "stock_levels")
    assert words in real.why("recount") and real.unexplained == unexplained


@pytest.mark.parametrize(("limit", "words"), [(1, "max_active_runs is 1"), (2, "Nothing that we")])
def test_a_queued_run(airflow, limit, words):
    first, second = airflow.replies["/dags/stock_levels/dagRuns"]["dag_runs"]
    first["state"], second["state"] = "running", "queued"
    airflow.replies["/dags/stock_levels/details"]["max_active_runs"] = limit
    assert words in latest(airflow, "stock_levels").why()


@pytest.mark.parametrize(
    "state",
    ["queued", "deferred", "up_for_retry", "up_for_reschedule", "restarting", "awaiting_input",
     "removed"],
)  # fmt: skip
def test_every_other_state_is_shown_as_it_is_at_each_moment(airflow, state):
    rows(airflow, "stock_levels")["recount"]["state"] = state
    real = latest(airflow, "stock_levels")
    assert real.states["recount"] == state and state in real.why("recount").lines[0]
    for moment in (real.at(time) for time in real.trace.moments()):
        assert all(moment.why(name) for name in [None, *moment.states])


@pytest.mark.parametrize(
    ("part", "dag_id", "unknown", "unexplained"),
    [
        ("xcomEntries", "sales_report", "what branches decided", []),
        ("xcomEntries", "features", "what branches decided", ["right"]),
        ("/pools", "stock_levels", "the sizes of the pools", ["recount"]),
        ("/~/", "stock_levels", "which tasks of other runs", ["recount"]),
    ],
)
def test_a_missing_permission_is_named(airflow, part, dag_id, unknown, unexplained):
    airflow.faults[part] = 403
    real = latest(airflow, dag_id)
    assert "(403): " in real.why() and unknown in real.why()
    assert real.unexplained == unexplained


def test_without_the_details_a_timeout_is_not_taken_for_the_tasks_own_skip(airflow):
    airflow.faults["/details"] = 403
    real = latest(airflow, "too_slow")
    assert "slow" in real.unexplained and "(403): the DAG's details" in real.why()


def test_the_dag_file_adds_what_the_api_lacks(airflow):
    real = latest(airflow, "features", dag=HERE / "incidents.py")
    assert real.unexplained == [] and real.dag.task_dict["each"].expands_over == ("some",)
    with pytest.raises(LabError, match="This is a run of stops, and that DAG is features"):
        latest(airflow, "stops", dag=real.dag)


def test_the_lab_opens_on_the_real_run_and_one_dropdown_asks_what_if(airflow):
    panel = lab(real := latest(airflow, "invoices"))
    assert panel.run.states == real.states and "Real run" in text(panel)
    rule = panel.dropdowns["send_invoices.trigger_rule"]
    rule.value = "none_failed"
    assert panel.run.states["send_invoices"] == "upstream_failed"
    assert "This is a simulation" in text(panel) and "Real run" not in text(panel)
    rule.value = "all_success"
    assert panel.run.states == real.states


@pytest.mark.parametrize("dag_id", ["features", "stock_levels", "stops", "too_slow"])
def test_each_view_of_a_real_run_draws(dag_id, monkeypatch):
    monkeypatch.setenv("AIRFLOW_TOKEN", TOKEN)
    with serving("3.4") as airflow:
        panel = lab(real := latest(airflow, dag_id))
    for view in VIEWS:
        panel.act("view", view)
        for place in (0, 3, 999):
            panel.act("time", str(place))
            assert panel.error is None and panel.page.main
    assert panel.run.states == real.states


def test_a_real_run_becomes_an_exercise_unless_the_rules_give_another_answer(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sales, invoices = (
        replay(NOTEBOOKS / f"examples/{n}.json") for n in ("sales_report", "invoices")
    )
    panel = predict("team.night", sales, ask=["merge", "run"]).panel()
    assert check(panel, {"merge": "skipped", "run": "success"})
    with pytest.raises(LabError, match="In the real run send_invoices is success"):
        predict("team.marked", invoices, ask=["send_invoices"]).panel()


def test_an_unexplained_task_is_not_said_to_wait_if_its_rule_is_met(airflow):
    tasks(airflow, "sales_report")["merge"]["trigger_rule"] = "one_success"
    rows(airflow, "sales_report")["merge"]["trigger_rule"] = "one_success"
    rows(airflow, "sales_report")["full_load"] |= {"state": "running", "end_date": None}
    assert "The trigger rules would let it run" in latest(airflow, "sales_report").why("merge")
