"""A simulation of a real run has the real states and tries, or says that it cannot."""

import warnings
from collections import Counter

import pytest

from tests.test_docs import ROOT
from tests.work.real_runs import what_ifs
from tests.work.real_runs.mock import TOKEN
from tests.work.real_runs.servers import HERE
from tests.work.real_runs.test_explaining import latest, rows
from trigger_lab import PerItem, simulate


def notes_of(*arguments):
    """The simulation, and its warnings, which `why` must have too."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        run = simulate(*arguments)
    notes = [str(each.message) for each in caught]
    assert all(note in run.why() for note in notes)
    return run, " ".join(notes)


@pytest.mark.parametrize(
    "dag_id", ["sales_report", "gives_up", "too_slow", "no_list", "labels", "died"]
)
def test_with_nothing_changed_it_has_the_real_states_and_tries(airflow, dag_id):
    real = latest(airflow, dag_id)
    for again, notes in (notes_of(real), notes_of(real.dag, real.outcomes)):
        assert (again.states, again.tries, again.state) == (real.states, real.tries, real.state)
        assert notes == ""


def test_a_timeout_between_tries_or_pokes_fails_the_simulated_run_too(airflow):
    real = latest(airflow, "waits_too_long")
    again, _ = notes_of(real)
    assert (again.states, again.state) == (real.states, "failed")


@pytest.mark.parametrize(
    ("dag_id", "words"),
    [
        ("invoices", "check_totals was success and is now upstream_failed"),
        ("cleared_alone", "load ended on try 2 and now on try 1"),
        ("stops", "whether the DAG has fail_fast. Add the DAG file"),
        ("features", "which setups delete has"),
        ("stock_levels", "The real run had not ended"),
    ],
)
def test_otherwise_it_says_that_it_cannot(airflow, dag_id, words):
    assert words in notes_of(latest(airflow, dag_id))[1]


@pytest.mark.parametrize("dag_id", ["stops", "features"])
def test_the_dag_file_that_it_asks_for_gives_the_real_states(airflow, dag_id):
    real = latest(airflow, dag_id, dag=HERE / "incidents.py")
    again, notes = notes_of(real)
    assert (again.states, again.tries, notes) == (real.states, real.tries, "")


def test_a_list_that_was_never_made_gets_no_items(airflow):
    real = latest(airflow, "no_list")
    real.dag.get_task("each").trigger_rule = "all_done"
    run, notes = notes_of(real)
    assert (run.states["each"], notes) == ("upstream_failed", "")
    assert "each has 3 items" in notes_of(real, {"make_list": "success"})[1]
    assert notes_of(real, {"make_list": "success", "each": PerItem("success")})[1] == ""


def test_with_two_parents_it_asks_for_the_file_that_says_which_makes_the_list(airflow):
    tasks, facts = airflow.replies["/dags/no_list/tasks"]["tasks"], rows(airflow, "no_list")
    tasks.append(next(t for t in tasks if t["task_id"] == "make_list") | {"task_id": "other"})
    page = next(r for p, r in airflow.replies.items() if "no_list/" in p and "task_instances" in r)
    page["task_instances"].append(facts["make_list"] | {"task_id": "other", "state": "success"})
    real = latest(airflow, "no_list")
    assert "all_success needs" in real.why("each") and notes_of(real)[0].states == real.states
    real.dag.get_task("each").trigger_rule = "all_done"
    run, notes = notes_of(real)
    assert run.states["each"] == "upstream_failed" and "how each is mapped" in notes


def test_a_task_that_never_ran_is_assumed_to_succeed_unless_the_user_says(airflow):
    real = latest(airflow, "sales_report")
    assert "full_load succeeds" in notes_of(real, {"pick_load": ["full_load"]})[1]
    assert notes_of(real, {"pick_load": ["full_load"], "full_load": "success"})[1] == ""


def test_of_30_random_dags_none_differs_in_silence_and_the_manual_has_the_figures(monkeypatch):
    monkeypatch.setenv("AIRFLOW_TOKEN", TOKEN)
    found = list(what_ifs.comparisons("3.4"))
    assert [each for each in found if each[2] in (what_ifs.SILENT, what_ifs.UNEXPLAINED)] == []
    counts = Counter((title, verdict) for title, _, verdict in found)
    manual = (ROOT / "docs/checks.md").read_text("utf-8").lower()
    for title in {title for title, _ in counts if "changed" in title}:
        same, said = counts[title, what_ifs.SAME], counts[title, what_ifs.SAID]
        assert same + said == 30 and f"| {title.lower()} | {same} | {said} | 0 |" in manual
