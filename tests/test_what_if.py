"""The what-if table."""

import subprocess
import sys

import pytest

from tests.shapes import chain_of
from trigger_lab import (
    DAG,
    Branch,
    Empty,
    LabError,
    Sensor,
    ShortCircuit,
    Task,
    progress_bar,
    simulate,
    what_if,
)


def orders(rule="all_done", **arguments):
    with DAG("orders", **arguments) as dag:
        paths = [Task("delta"), Task("full", on_failure_callback=print)]
        report = Task("report", trigger_rule="none_failed_min_one_success")
        Branch("pick") >> paths >> report >> Task("cleanup", trigger_rule=rule)
    return dag


def by_event(dag, *arguments):
    return {row.event: row for row in what_if(dag, *arguments)}


def test_the_text_has_every_state_and_hidden_failures_come_first():
    assert str(what_if(orders())).splitlines() == [
        "What if           pick  delta  full  report  cleanup │ DAG run  who is alerted",
        "pick fails         ✕      ↑     ↑      ↑        ✓    │ success  nobody",
        "delta fails        ✓      ✕     »      ↑        ✓    │ success  nobody",
        "full fails         ✓      »     ✕      ↑        ✓    │ success  "
        "the on_failure_callback of full",
        "report fails       ✓      ✓     »      ✕        ✓    │ success  nobody",
        "pick picks delta   ✓      ✓     »      ✓        ✓    │ success",
        "pick picks full    ✓      »     ✓      ✓        ✓    │ success",
        "cleanup fails      ✓      ✓     »      ✓        ✕    │ failed   nobody",
        "",
        "✓ success   ✕ failed   ↑ upstream_failed   » skipped",
    ]


def test_a_wide_table_names_the_states_in_each_row():
    text = str(what_if(chain_of(20)))
    assert "failed: task_18; upstream_failed: task_19" in text
    assert max(map(len, text.splitlines())) < 130


def test_each_kind_of_event_has_a_row():
    with DAG("all", dagrun_timeout=3600) as dag:
        files = Task("files", may_skip=True)
        Sensor("wait", soft_fail=True, timeout=60) >> ShortCircuit("gate") >> files
        Task("load").expand(files)
    assert list(by_event(dag)) == [
        "nothing goes wrong",
        "wait gives up waiting",
        "gate returns False or files skips itself",
        "files returns an empty list",
        "wait fails",
        "gate fails",
        "files fails",
        "load fails",
        "one item of load fails",
        "the run times out after 1 h",
    ]


def test_rows_that_end_alike_are_merged():
    with DAG("d") as dag:
        Sensor("wait") >> Task("load")
    assert "wait fails or wait gives up waiting" in by_event(dag)


def test_a_task_fails_on_a_path_where_it_runs():
    with DAG("d") as dag:
        a, b = [Task("a1"), Task("a2")], [Task("b1"), Task("b2")]
        Branch("a") >> a
        Branch("b") >> b
        [a[1], b[1]] >> Task("both")
    row = by_event(dag)["both fails"]
    assert row.outcomes == {"a": ["a2"], "b": ["b2"], "both": "failed"}
    assert simulate(dag, row.outcomes).states == row.run.states


def test_who_hears_of_a_failure():
    with DAG("d", on_failure_callback=print) as dag:
        quiet = Task("quiet", email="ops@example.com", email_on_failure=False)
        [Task("mails", email="ops@example.com"), quiet] >> Empty("any", trigger_rule="one_failed")
        Task("load") >> Task("alert", trigger_rule="one_failed") >> Task("page")
        Task("leaf")
    rows = by_event(dag)
    assert rows["mails fails"].heard_by == ["the `email` of `mails`"]
    assert rows["quiet fails"].who_hears == "nobody"
    assert rows["load fails"].heard_by == ["the task `alert`", "the task `page`"]
    assert rows["leaf fails"].heard_by == ["the `on_failure_callback` of the DAG"]
    assert rows["nothing goes wrong"].who_hears == ""


def test_a_row_that_timing_decides_says_so():
    with DAG("d") as dag:
        [Task("skips"), Task("load")] >> Task("report")
    table = what_if(dag, {"skips": "skipped"})
    assert [(row.event, row.timing) for row in table if row.timing] == [("load fails", ["report"])]
    assert "Timing decides the state of report." in str(table)


def test_given_outcomes_stay_fixed():
    rows = by_event(orders(), {"pick": ["full"]})
    assert list(rows) == ["full fails", "report fails", "pick picks full", "cleanup fails"]
    with pytest.raises(LabError, match="Did you mean 'pick'"):
        what_if(orders(), {"pik": ["full"]})


def test_two_tables_tell_which_rows_differ():
    before, after = what_if(orders()), what_if(orders("all_success"))
    changed = [row.event for row in after.changed_rows(before)]
    assert changed == ["pick fails", "delta fails", "full fails", "report fails"]
    for each in after.differences(before):
        assert (each.before.state, each.after.state) == ("success", "failed")
        assert each.tasks == ["cleanup"]
    assert before.changed_rows(before) == before.differences(before) == []


def test_a_bar_shows_only_once_the_table_has_taken_a_while(monkeypatch, capsys):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    what_if(orders())
    assert capsys.readouterr().err == ""
    monkeypatch.setattr(progress_bar, "AFTER", 0)
    what_if(orders())
    assert capsys.readouterr().err.startswith("Simulating [####   ")


def test_the_name_is_the_function_even_after_its_module_is_imported():
    code = "import trigger_lab.what_if\nfrom trigger_lab import what_if\nassert callable(what_if)"
    subprocess.run([sys.executable, "-c", code], check=True)
