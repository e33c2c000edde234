"""The checks for traps. tests/dagfile/test_fixes.py has those that need a DAG file."""

import subprocess
import sys
from datetime import datetime

import pytest

from tests.lessons import FOLDER, cells
from tests.test_docs import ROOT
from tests.work.brute_force import random_dag, wrongly_called_dead
from trigger_lab import (
    DAG,
    Branch,
    Empty,
    ExternalTaskSensor,
    LabError,
    LatestOnly,
    Sensor,
    ShortCircuit,
    Task,
    WhatIf,
    chain,
    load,
    simulate,
    traps,
)
from trigger_lab.dagfile.load import read_cell
from trigger_lab.work.traps import CHECKS, KINDS, UPGRADE_CHECKS

JOIN = "none_failed_min_one_success"


def made(shape, **arguments):
    with DAG("example", **arguments) as dag:
        shape()
    return dag


def claims(findings):
    return {(each.label, *each.task_ids) for each in findings}


def cleanup_leaf():
    chain(Task("a"), Task("b"), Task("c"), Task("cleanup", trigger_rule="all_done"))


def join(rule=JOIN, kind=Task):
    branch, last = Branch("choose"), kind("join", trigger_rule=rule)
    branch >> [Task("a"), Task("b")] >> last
    return branch, last


def watched_chain():
    chain(*(tasks := [Task("a"), Task("b"), Task("cleanup", trigger_rule="all_done")]))
    tasks >> Task("watcher", trigger_rule="one_failed", outcome="failed")


def setup_and_teardown():
    (setup := Task("setup")) >> Task("work") >> Task("teardown").as_teardown(setups=setup)


def needs_two_picks():
    Branch("x") >> [Task("x1"), x2 := Task("x2")]
    Branch("y") >> [Task("y1"), y2 := Task("y2")]
    [x2, y2] >> Task("both")
    x2.dag.tasks >> Task("watcher", trigger_rule="one_failed", outcome="failed")


SOUND = [
    lambda: None,
    lambda: Task("a") >> [Task("b"), Task("c")] >> Task("d"),
    lambda: ShortCircuit("gate") >> Task("a"),
    lambda: Task("load").expand(Task("files")) >> Task("report"),
    join,
    watched_chain,
    setup_and_teardown,
    needs_two_picks,
]


@pytest.mark.parametrize("airflow", ["3.4", "3.1", "2.11"])
@pytest.mark.parametrize("shape", SOUND)
def test_sound_shapes_have_no_finding(shape, airflow):
    found = traps(made(shape), airflow=airflow)
    assert found == [] and found.full and found.title == "`example`: no traps found"


def direct_edge():
    (branch := Branch("choose")) >> [work := Task("work"), last := Task("join")]
    work >> last
    return branch


def two_maps():
    copy = Task("copy").expand(Task("files"))
    Task("parse", trigger_rule="all_done").expand(copy)


def with_alert(shape):
    shape()
    dag = Task("watcher", trigger_rule="one_failed", outcome="failed").dag
    dag.tasks[:-1] >> dag.tasks[-1]


TRAPS = [
    (cleanup_leaf, {("hidden_failure", "a", "b", "c")}),
    (two_maps, {("hidden_failure", "copy")}),
    (
        lambda: [Task("a"), Task("b")] >> Task("read", trigger_rule="one_success"),
        {("hidden_failure", "a", "b")},
    ),
    (
        lambda: Task("a") >> Task("alert", trigger_rule="one_failed"),
        {("possible hidden_failure", "a")},
    ),
    (lambda: Task("a") >> Empty("no", trigger_rule="one_failed"), {("hidden_failure", "a")}),
    (lambda: join("all_success")[1] >> Task("report"), {("never_runs", "join", "report")}),
    (lambda: join("all_success", Empty), {("never_runs", "join")}),
    (
        lambda: Branch("choose") >> [Empty("a"), Empty("b")] >> Empty("end"),
        {("possible never_runs", "end")},
    ),
    (lambda: Task("a", pool="absent") >> Task("b"), {("never_runs", "a")}),
    (
        lambda: with_alert(lambda: Task("a") >> Task("b", trigger_rule="all_skipped")),
        {("possible never_runs", "b")},
    ),
    (direct_edge, {("pick_is_skipped", "join")}),
    (lambda: Task("alert", trigger_rule="one_failed"), {("handler_without_parent", "alert")}),
    (
        lambda: Branch("outer") >> [Task("other"), join("none_failed")[0]],
        {("possible passes_gate", "join")},
    ),
    (
        lambda: LatestOnly("gate") >> Task("a") >> Task("b", trigger_rule="none_failed"),
        {("possible passes_gate", "b")},
    ),
    (
        lambda: ShortCircuit("gate") >> Task("a") >> Task("b", trigger_rule="none_failed"),
        {("possible forced_skip", "b")},
    ),
    (
        lambda: with_alert(
            lambda: [Task("a"), Task("b")] >> Task("c") >> Task("tidy", trigger_rule="all_done")
        ),
        {("possible early_cleanup", "tidy")},
    ),
    (
        lambda: with_alert(lambda: Task("a") >> Task("b", trigger_rule="always")),
        {("possible starts_at_once", "b")},
    ),
]


@pytest.mark.parametrize(("shape", "expected"), TRAPS)
def test_each_trap_is_found_at_its_level(shape, expected):
    assert claims(traps(made(shape))) == expected


def test_the_ids_of_the_tasks_decide_nothing():
    for first, last in [("create_ec2", "terminate_ec2"), ("create_vm", "drop_duplicates")]:
        with DAG("d") as dag:
            Task(first) >> Task("work") >> Task(last)
        assert traps(dag) == []


@pytest.mark.parametrize("airflow", ["3.4", "3.1", "2.11"])
def test_a_timeout_of_the_run_skips_a_teardown(airflow):
    dag = made(setup_and_teardown, dagrun_timeout=3600)
    [found] = traps(dag, airflow=airflow)
    run = simulate(dag, found.outcomes, airflow)
    assert (found.label, found.task_id) == ("timeout_skips_teardown", "teardown")
    assert run.states["setup"] == "success" and not run.ran("teardown")


def test_an_argument_of_the_dag_in_default_args():
    def found(**own):
        with pytest.warns(match=r"'max_active_runs' .* write it in DAG\(\.\.\.\)\.$"):
            dag = made(lambda: Task("a"), default_args={"max_active_runs": 1}, **own)
        return [each.label for each in traps(dag)]

    assert found() == ["argument_is_ignored"]
    assert found(max_active_runs=1) == ["possible argument_is_ignored"]


def test_a_failure_that_stops_at_a_task_which_never_runs_is_told_with_it():
    [found] = traps(made(lambda: join("all_success")))
    assert (found.kind, found.effects) == ("never_runs", {"hidden_failure": ["a", "b"]})
    assert found.fix_code == f'trigger_rule="{JOIN}"' and traps(found.fixed) == []
    assert (
        "That changes 4 rows of the what-if table: if `choose` picks a, `join` ends as success;"
        in found.fix
    )


def test_no_rule_is_offered_that_would_stop_a_cleanup():
    [found] = traps(made(cleanup_leaf))
    assert (found.fix, found.fixed, found.outcomes) == ("", None, {"a": "failed"})
    [found] = traps(made(lambda: Task("a") >> Empty("end", trigger_rule="all_done")))
    assert traps(found.fixed) == []


def test_the_advice_fits_the_cause():
    def advice(build, **arguments):
        return traps(made(build, **arguments))[0].advice

    def chain():
        Task("a", duration=60) >> Task("b")

    assert "on_failure_callback" in advice(chain, fail_fast=True)
    assert "dagrun_timeout" in advice(chain, dagrun_timeout=30)
    assert "empty leaf" in advice(cleanup_leaf)


def test_a_teardown_that_is_the_leaf_is_where_the_failure_stops():
    def build():
        Task("work") >> Task("tidy").as_teardown(on_failure_fail_dagrun=True)

    assert "stops at a teardown" in traps(made(build))[0].sentence


def test_fail_fast_can_hide_a_failure():
    [found] = traps(made(lambda: Task("a") >> Task("b"), fail_fast=True))
    assert found.kind == "hidden_failure" and "`fail_fast` skips" in found.sentence


@pytest.mark.parametrize(("code", "is_unread"), [("print(rows)", False), ("rows.post()", True)])
def test_a_hidden_failure_says_what_it_assumes_of_code_that_was_not_read(tmp_path, code, is_unread):
    (tmp_path / "orders.py").write_text(
        "from airflow.sdk import DAG, task\n"
        "@task\n"
        "def extract(): return 1\n"
        "@task(trigger_rule='all_done')\n"
        f"def status(rows): {code}\n"
        "with DAG('orders'): status(extract())\n"
    )
    (found,) = traps(load(tmp_path / "orders.py")["orders"])
    assert ("We assume that the remaining tasks" in found.sentence) is is_unread


def test_given_outcomes_stay_fixed():
    found = traps(made(cleanup_leaf), {"a": "success", "c": "success"})
    assert claims(found) == {("hidden_failure", "b")} and "those that you gave" in str(found)


def test_sure_traps_come_first_and_the_title_counts_both():
    found = traps(
        made(lambda: (join("all_success"), Task("c") >> Task("d", trigger_rule="always")))
    )
    assert [bool(each.unless) for each in found] == [False, False, True]
    assert found.title == "`example`: 2 traps and 1 possible trap found"


def test_a_task_that_only_its_dates_or_its_own_past_hold_back_is_not_called_dead():
    with DAG("d", start_date=datetime(2026, 1, 1)) as dag:
        Task("report", start_date=datetime(2026, 2, 1)) >> Task("send")
        ExternalTaskSensor("past", external_dag_id="d", execution_delta=86400) >> Task("load")
    found = traps(dag)
    assert found == [] and not found.full and "No single event starts report and send" in str(found)


def test_a_task_with_too_many_mixes_upstream_is_only_possibly_dead():
    def build():
        branch, _ = join("all_success")
        [Task(f"t{n}") for n in range(9)] >> Task("gather", trigger_rule="all_done") >> branch

    [found] = [each for each in traps(made(build)) if each.kind == "never_runs"]
    assert "Only 256 combinations" in found.unless


def test_an_upgrade_is_checked_on_request():
    dag = made(lambda: Sensor("wait", deferrable=True, soft_fail=True, retries=1) >> Task("load"))
    assert traps(dag, airflow="3.1") == []
    [found] = traps(dag, airflow="3.1", upgrade=True)
    assert "`wait` ends as skipped on Airflow 2.11, but as failed on 3.1" in found.sentence


def test_a_large_dag_with_default_rules_takes_one_run():
    found = traps(made(lambda: chain(*(Task(f"t{n}") for n in range(2000)))))
    assert found == [] and len(found.table.every_row) == 1


def test_traps_deep_in_a_large_dag_are_found_with_progress():
    with DAG("large") as dag:
        for n in range(36):
            top = Branch(f"top{n}") if n == 20 else Task(f"top{n}")
            dag.tasks[-2:-1] >> top >> [Task(f"a{n}"), Task(f"b{n}")] >> Task(f"join{n}")
    calls = []
    found = traps(dag, progress=lambda done, total: calls.append((done, total)))
    assert ("never_runs", "join20") in {(each.label, each.task_id) for each in found}
    assert calls == sorted(calls) and calls[-1][0] == calls[-1][1]


def test_bad_input_is_refused():
    with pytest.raises(LabError, match="Did you mean 'cleanup'"):
        traps(made(cleanup_leaf), {"clean_up": "failed"})
    with pytest.raises(LabError, match=r"starts no run.*paused"):
        traps(made(cleanup_leaf, is_paused_upon_creation=True))
    with pytest.raises(LabError, match=r"starts no run.*max_active_runs"):
        traps(made(cleanup_leaf, max_active_runs=0))


@pytest.mark.parametrize("seed", range(60))
def test_a_task_that_is_surely_dead_runs_in_no_case_at_all(seed):
    assert not wrongly_called_dead(*random_dag(seed, 4))[0]


@pytest.mark.parametrize("seed", range(60))
def test_each_finding_replays_and_each_fix_cures(seed):
    dag, airflow = random_dag(seed, 5 + seed % 3 if seed % 20 else 25)
    for found in traps(dag, airflow=airflow):
        run = simulate(dag, found.outcomes, airflow)
        if found.kind == "hidden_failure":
            assert run.state == "success" and run.any_in(found.task_id, "failed")
        elif found.kind in ("pick_is_skipped", "forced_skip"):
            assert run.all_in(found.task_id, "skipped")
        else:
            assert run.ran(found.task_id) != (found.kind == "never_runs")
        if found.fix:
            again = [
                each for each in traps(found.fixed, airflow=airflow) if each.kind == found.kind
            ]
            assert all(set(each.subjects).isdisjoint(found.subjects) for each in again)


@pytest.mark.parametrize("seed", range(60))
def test_the_failures_that_are_left_out_show_nothing_more(seed, monkeypatch):
    dag, airflow = random_dag(seed, 7)
    found = str(traps(dag, airflow=airflow))
    monkeypatch.setattr(WhatIf, "_plain_failures", lambda _: set())
    assert found == str(traps(dag, airflow=airflow))


def test_each_kind_has_a_lesson_and_a_row_in_the_manual():
    page = (ROOT / "docs/traps.md").read_text("utf-8")
    assert [kind for kind in KINDS if f"\n| `{kind}` |" not in page] == []
    assert all((FOLDER / f"{check.lesson}.ipynb").exists() for check in CHECKS + UPGRADE_CHECKS)


def test_the_commands_load_no_drawing_library():
    code = "import sys, trigger_lab.work.diff_command, trigger_lab.work.tables\n"
    code += "print({'matplotlib', 'ipywidgets'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize("shape", [shape for shape, _ in TRAPS])
def test_every_button_opens_a_lab_on_the_case(shape):
    dag = made(shape)
    panel = (found := traps(dag)).panel()
    for number, each in enumerate(found):
        for action, shows in [("replay", dag), ("fixed", each.fixed)][: 1 + bool(each.fix)]:
            panel.act("list")
            assert f'data-act="{action}" data-value="{number}"' in panel.page.main
            panel.act(action, str(number))
            expected = simulate(shows, each.outcomes)
            assert panel.error is None and panel.model.inner.run.states == expected.states


def test_replay_returns_to_the_finding_after_the_lab_was_played_with():
    panel = traps(made(cleanup_leaf)).panel()
    panel.act("replay", "0")
    before = panel.page
    panel.act("time", "0")
    assert panel.page != before
    panel.act("replay", "0")
    assert panel.page == before


def test_a_replay_in_a_large_dag_draws_the_task_that_failed():
    def build():
        chain(*(Task(f"t{n}") for n in range(70)), Task("tidy", trigger_rule="all_done"))

    [finding] = found = traps(made(build))
    (panel := found.panel()).act("replay", "0")
    assert {f"{finding.task_id}: failed", "tidy: success"} <= set(panel.page.main.lines)
    assert len(panel.page.main.lines) < 20


def test_a_notebook_gets_the_panel_and_a_still_copy():
    bundle = traps(made(cleanup_leaf))._repr_mimebundle_()
    assert "application/vnd.jupyter.widget-view+json" in bundle
    assert "<code>cleanup</code>" in bundle["text/html"]


def test_lesson_12_finds_the_same_in_the_file(reader):
    [cell] = [c for c in cells(FOLDER / "12_your_own_dag.ipynb", "code") if "%%dag --traps" in c]
    [in_cell] = read_cell(cell.partition("\n")[2]).values()
    in_file = load(FOLDER / "examples/shop_sync.py", reader, 600)["shop_sync"]
    assert set(in_file.graph.edges) == set(in_cell.graph.edges)
    assert (
        {each.label for each in traps(in_file)} == {each.label for each in traps(in_cell)} != set()
    )


@pytest.mark.parametrize(("airflow", "kinds"), [("3.4", []), ("2.11", ["early_cleanup"])])
def test_a_teardown_starts_early_only_before_airflow_3_4(airflow, kinds):
    with DAG("d") as dag:
        setup = Task("setup")
        teardown = Task("teardown").as_teardown(setups=setup)
        setup >> [Task("a"), Task("b")] >> Task("merge") >> teardown
    assert [each.kind for each in traps(dag, airflow=airflow)] == kinds
