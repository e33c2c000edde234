"""The trap finder, against a brute force that shares nothing with it but `simulate`."""

import re
import subprocess
import sys
from datetime import datetime
from pathlib import Path

import pytest

from tests.brute_force import brute_force, claims, random_dag, shown
from tests.lessons import FOLDER, cells
from trigger_lab import (
    DAG,
    Branch,
    Empty,
    ExternalTaskSensor,
    LabError,
    LatestOnly,
    PerItem,
    Sensor,
    ShortCircuit,
    Task,
    chain,
    load,
    simulate,
    traps,
)
from trigger_lab.airflow_io.load import read_cell
from trigger_lab.trap_finder import search
from trigger_lab.trap_finder.kinds import KINDS

JOIN = "none_failed_min_one_success"


@pytest.mark.parametrize("seed", range(40))
def test_nothing_that_brute_force_finds_is_missed(seed):
    dag, airflow = random_dag(seed, 4)
    found, expected = traps(dag, airflow=airflow), brute_force(dag, airflow)
    assert found.full
    assert claims(found) >= expected
    assert {claim for claim in claims(found) if claim[0] == "never_runs"} <= expected


@pytest.mark.parametrize("seed", range(40))
def test_each_finding_replays_and_each_fix_cures(seed):
    dag, airflow = random_dag(seed, 5 + seed % 3 if seed % 20 else 25)
    found = traps(dag, airflow=airflow)
    for f in found:
        run = simulate(dag, f.outcomes, airflow)
        if f.kind == "never_runs":
            assert not run.ran(f.task_id)
        elif f.kind == "pick_is_skipped":
            assert run.states.get(f.task_id, "skipped") == "skipped"
        elif f.kind in ("handler_without_parent", "join_starts_early", "starts_at_once"):
            assert run.ran(f.task_id)
        elif f.kind == "one_item_skips_all":
            assert {event.state for event in run.by_task[f.task_id]} == {"skipped"}
        elif f.kind == "outlives_cleanup":
            assert run.by_task[f.cause][0].time < run.by_task[f.task_id][-1].time
        elif f.kind == "timeout_is_a_skip":
            assert not run.ran(f.task_id)
        elif f.kind != "timing_decides":
            assert (f.kind, f.task_id) in shown(dag, run, airflow)
        if f.red_outcomes is not None:
            red = simulate(dag, f.red_outcomes, airflow)
            assert (run.state, red.state) == ("success", "failed")
        if f.fix and found.full:
            again = traps(f.fixed, airflow=airflow)
            assert (f.kind, f.cause) not in {(each.kind, each.cause) for each in again}


@pytest.mark.parametrize("seed", range(30))
def test_the_cases_that_are_left_out_show_nothing_more(seed, monkeypatch):
    dag, airflow = random_dag(seed, 6)
    found = claims(traps(dag, airflow=airflow))
    monkeypatch.setattr(search, "loud", lambda *_: set())
    monkeypatch.setattr(search, "twins", lambda plan, _: {name: [name] for name in plan.order})
    assert found == claims(traps(dag, airflow=airflow))


@pytest.mark.parametrize("seed", range(30))
def test_a_bounded_search_calls_no_task_dead_that_can_run(seed, monkeypatch):
    dag, airflow = random_dag(seed, 7)
    full = claims(traps(dag, airflow=airflow))
    monkeypatch.setattr(search, "SMALL_LIMIT", 1)
    assert {c for c in claims(traps(dag, airflow=airflow)) if c[0] == "never_runs"} <= full


def plain_chain():
    chain(*(Task(name) for name in "abcd"))


def diamond():
    Task("a") >> [Task("b"), Task("c")] >> Task("d")


def proper_join():
    Branch("choose") >> [Task("a"), Task("b")] >> Task("join", trigger_rule=JOIN)


def watched_chain():
    chain(*(tasks := [Task("a"), Task("b"), Task("cleanup", trigger_rule="all_done")]))
    tasks >> Task("watcher", trigger_rule="one_failed", outcome="failed")


def setup_and_teardown():
    (setup := Task("setup")) >> Task("work") >> Task("teardown").as_teardown(setups=setup)


def made(shape, **arguments):
    with DAG("example", **arguments) as dag:
        shape()
    return dag


@pytest.mark.parametrize("airflow", ["3.4", "3.1", "2.11"])
@pytest.mark.parametrize(
    "shape", [plain_chain, diamond, proper_join, watched_chain, setup_and_teardown]
)
def test_sound_shapes_raise_nothing(shape, airflow):
    found = traps(made(shape), airflow=airflow)
    assert found == []
    assert "Searched fully" in str(found)
    assert ("is a watcher" in str(found)) == (shape is watched_chain)


def cleanup_leaf():
    chain(Task("a"), Task("b"), Task("c"), Task("cleanup", trigger_rule="all_done"))


def test_one_cause_is_one_finding_with_the_smallest_case():
    (f,) = traps(made(cleanup_leaf))
    assert (f.kind, f.task_ids, f.outcomes) == ("hidden_failure", ["a", "b", "c"], {"a": "failed"})
    assert "watcher" in f.fix
    assert traps(f.fixed) == []


def test_given_outcomes_stay_fixed():
    dag = made(cleanup_leaf)
    assert traps(dag, dict.fromkeys("abc", "success")) == []
    (f,) = traps(dag, {"a": "success"})
    assert f.outcomes == {"a": "success", "b": "failed"}


def test_a_watcher_that_is_said_to_succeed_hides_failures():
    assert traps(made(watched_chain), {"watcher": "success"})[0].kind == "hidden_failure"


def test_a_watcher_need_not_be_below_every_task_nor_a_leaf():
    def shape():
        watcher = Task("watcher", trigger_rule="one_failed", outcome="failed")
        Task("a") >> watcher >> Task("page", trigger_rule="none_failed")
        Task("apart")

    assert traps(made(shape)) == []


def handlers_in_a_row(*rules):
    work = Task("work")
    work >> Task("publish")
    chain(work, *(Task(name, trigger_rule=rule) for name, rule in zip("abc", rules, strict=False)))


@pytest.mark.parametrize("airflow", ["3.4", "3.1", "2.11"])
@pytest.mark.parametrize("first", ["one_failed", "all_failed"])
@pytest.mark.parametrize("second", ["one_failed", "all_failed"])
def test_a_handler_below_a_handler_is_skipped(first, second, airflow):
    (f,) = traps(made(lambda: handlers_in_a_row(first, second)), airflow=airflow)
    assert (f.kind, f.task_id, f.outcomes) == ("handler_below_handler", "b", {"work": "failed"})
    assert f.sentence == (
        f"`b` (`{second}`) is skipped when work fails: it sees only its direct parents, and the "
        "handler `a` runs and succeeds."
    )
    assert f.fix_code == 'trigger_rule="none_skipped"' and traps(f.fixed, airflow=airflow) == []
    assert not simulate(f.fixed, {}, airflow).ran("b")
    for ending in ("success", "failed"):
        assert simulate(f.fixed, {"work": "failed", "a": ending}, airflow).ran("b")


def test_a_row_of_handlers_is_one_finding():
    (f,) = traps(made(lambda: handlers_in_a_row(*["one_failed"] * 3)))
    assert f.task_ids == ["b", "c"]
    assert simulate(f.fixed, f.outcomes).ran("c")


def test_a_handler_below_two_handlers_is_fixed_to_follow_either():
    def shape():
        page = Task("page", trigger_rule="one_failed")
        for name in "ab":
            (work := Task(name)) >> Task(f"undo_{name}", trigger_rule="one_failed") >> page
            work >> Task(f"publish_{name}")

    (f,) = traps(made(shape))
    assert f.fix_code == 'trigger_rule="one_done"'
    assert all(simulate(f.fixed, {name: "failed"}).ran("page") for name in "ab")


def test_a_handler_that_sees_the_work_or_a_watcher_is_sound():
    dag = made(lambda: handlers_in_a_row("one_failed", "one_failed"))
    assert traps(dag, {"a": "failed"}) == []
    dag.get_task("work") >> dag.get_task("b")
    assert traps(dag) == []


def test_a_handler_below_a_fallback_is_set_aside():
    def shape():
        main, mirror = Task("main"), Task("mirror", trigger_rule="all_failed")
        main >> mirror >> Task("page", trigger_rule="one_failed")
        [main, mirror] >> Task("load", trigger_rule="one_success")

    found = traps(made(shape))
    assert found == [] and "handler_below_handler" in [f.kind for f in found.set_aside]


def test_a_task_that_may_skip_is_tried_as_skipped():
    def shape(may_skip):
        return made(lambda: [Task("a", may_skip=may_skip), Task("load")] >> Task("report"))

    assert traps(shape(False)) == []
    assert "no task skips itself" in traps(shape(False)).title
    assert [f.task_id for f in traps(shape(True))] == ["load"]


def test_a_skip_and_a_failure_race_for_the_leaf():
    dag = made(lambda: [Sensor("wait", soft_fail=True), Task("load")] >> Task("report"))
    (f,) = traps(dag)
    assert (f.kind, f.effects) == ("hidden_failure", {"timing_decides": ["report"]})
    assert simulate(dag, f.red_outcomes).state == "failed"
    assert traps(f.fixed) == []
    assert not simulate(f.fixed, {"wait": "skipped"}).ran("report")


def test_an_empty_list_can_hide_a_slow_failure():
    dag = made(lambda: [Task("load").expand(Task("files")), Task("prices")] >> Task("publish"))
    (f,) = traps(dag)
    assert (f.kind, f.task_id, f.outcomes["load"]) == ("hidden_failure", "prices", PerItem())
    assert f.lesson.startswith("10_")


def test_maps_over_one_list_are_empty_together():
    def shape():
        files = Task("files")
        [Task("copy").expand(files), Task("scan").expand(files)] >> Task("publish")

    assert traps(made(shape)) == []


def test_a_teardown_starts_early_only_before_airflow_3_4():
    with DAG("cluster") as dag:
        up = Task("up")
        up >> [Task("a"), Task("b")] >> Task("merge") >> Task("down").as_teardown(setups=up)
    assert traps(dag, airflow="3.4") == []
    (f,) = traps(dag, airflow="2.11")
    assert (f.kind, f.task_id) == ("early_cleanup", "down")
    assert traps(f.fixed, airflow="2.11") == []


def test_latest_only_skips_as_in_an_older_run():
    dag = made(lambda: [LatestOnly("latest"), Task("a")] >> Task("tell", trigger_rule="all_done"))
    (f,) = (f for f in traps(dag) if f.kind == "forced_skip")
    assert simulate(dag, f.outcomes).states["tell"] == "skipped"


@pytest.mark.parametrize(
    "gate",
    [
        lambda: LatestOnly("gate"),
        lambda: Sensor("gate", soft_fail=True),
        lambda: ShortCircuit("gate", ignore_downstream_trigger_rules=False),
        lambda: Branch("gate"),
    ],
)
def test_a_join_can_leak_past_any_gate(gate):
    def shape():
        publish = Task("publish", trigger_rule="none_failed")
        gate() >> Branch("p") >> [Task("a"), Task("b")] >> publish

    (f,) = traps(dag := made(shape))
    assert (f.kind, f.task_id) == ("passes_gate", "publish") and "`gate` called off" in f.sentence
    assert simulate(dag, f.outcomes).ran("publish")
    assert not simulate(f.fixed, f.outcomes).ran("publish")


def test_a_join_that_is_picked_by_its_direct_edge_needs_a_rule():
    def shape():
        (pick := Branch("pick")) >> Task("resize") >> (publish := Task("publish"))
        pick >> publish

    (f,) = traps(made(shape))
    assert (f.kind, f.outcomes) == ("pick_is_skipped", {"pick": ["publish"]})
    assert simulate(f.fixed, f.outcomes).ran("publish") and traps(f.fixed) == []


def test_a_gate_is_meant_to_hold_back_the_work_below_it():
    def shape():
        chain(ShortCircuit("gate"), Task("a"), Empty("m", trigger_rule="none_failed"), Task("b"))

    assert traps(made(shape)) == []


def test_a_row_of_tasks_with_one_wrong_rule_is_one_finding():
    def shape():
        chain(Task("a"), *(Task(name, trigger_rule="none_skipped") for name in "bcd"))

    (f,) = traps(made(shape))
    assert f.task_ids == ["a", "b", "c"] and traps(f.fixed) == []


def test_no_fix_deploys_when_the_gate_said_no():
    found = traps(made(lambda: ShortCircuit("gate") >> Task("deploy", trigger_rule="all_done")))
    assert [f.kind for f in found] == ["hidden_failure"]
    assert [f.kind for f in found.set_aside] == ["forced_skip"]
    assert not any(simulate(found[0].fixed, {"gate": o}).ran("deploy") for o in (False, "failed"))


def test_no_fix_spares_a_clean_up_if_that_lets_other_work_through():
    def shape():
        join = Task("deploy", trigger_rule="none_failed")
        ShortCircuit("gate") >> Branch("p") >> [Task("a"), Task("b")] >> join
        join >> Task("cleanup", trigger_rule="all_done")

    found = traps(made(shape))
    assert {f.kind: f.fix for f in found}["forced_skip"] == ""
    assert not any(simulate(f.fixed, {"gate": False}).ran("deploy") for f in found if f.fix)


@pytest.mark.parametrize("outside", [False, True])
def test_fixes_below_a_short_circuit_come_to_an_end(outside):
    def shape():
        cleanup = Task("cleanup", trigger_rule="all_done")
        ShortCircuit("gate") >> Task("work") >> cleanup
        if outside:
            Task("other") >> cleanup

    dag = made(shape)
    for _ in range(2):
        dag = found[0].fixed if (found := traps(dag)) else dag
    assert traps(dag) == []


def test_a_flag_that_is_written_out_is_meant():
    def shape(**flag):
        gate = ShortCircuit("gate", **flag)
        gate >> Task("work") >> Task("tell", trigger_rule="none_failed")

    assert [f.kind for f in traps(made(shape))] == ["forced_skip"]
    found = traps(made(lambda: shape(ignore_downstream_trigger_rules=True)))
    assert found == [] and found.title.endswith("1 set aside") and "written out" in str(found)


@pytest.mark.parametrize("rule", ["one_success", "all_done"])
def test_a_rule_that_tolerates_failures_is_meant(rule):
    found = traps(made(lambda: [Task("a"), Task("b")] >> Task("m", trigger_rule=rule) >> Task("z")))
    assert found == [] and found.set_aside[0].task_ids == ["a", "b"]


def test_no_fix_turns_a_failure_red_that_is_meant_to_be_tolerated():
    def shape():
        read = Task("read", trigger_rule="one_success")
        [Task("eu"), Task("us")] >> read >> Task("delete", trigger_rule="all_done")

    dag = made(shape)
    for _ in range(2):
        dag = traps(dag)[0].fixed
    assert traps(dag) == []
    assert [simulate(dag, {name: "failed"}).state for name in ("eu", "read")] == [
        "success",
        "failed",
    ]


def test_all_done_on_the_join_of_a_branch_is_not_meant():
    def shape():
        Branch("p") >> [Task("a"), Task("b")] >> Task("m", trigger_rule="all_done") >> Task("z")

    (f,) = found = traps(made(shape))
    assert found.set_aside == [] and f.fix_code == f'trigger_rule="{JOIN}"'


def test_a_loop_gives_one_finding_and_one_fix():
    def shape():
        for n in range(17):
            Branch(f"p{n}") >> [Task(f"a{n}"), Task(f"b{n}")] >> Task(f"join{n}")

    (f,) = traps(made(shape))
    assert (f.kind, len(f.task_ids)) == ("never_runs", 17)
    assert all(map(simulate(f.fixed).ran, f.task_ids))


@pytest.mark.parametrize("size", [3, 13, 200])
def test_a_missing_pool_is_found_at_any_size(size):
    def shape():
        work = [Task(f"t{n}", retries=n % 7) for n in range(size)]
        [*work, Task("query", pool="db")] >> Task(
            "end", trigger_rule="one_failed", outcome="failed"
        )

    (f,) = traps(made(shape))
    assert (f.kind, f.task_id, f.lesson) == ("never_runs", "query", "06_pools.ipynb")
    assert "does not exist" in f.sentence and simulate(f.fixed).ran("query")


@pytest.mark.parametrize(
    ("arguments", "world", "is_found"),
    [
        ({}, {"airflow": "2.11"}, True),
        ({}, {"airflow": "3.4"}, False),  # there the DAG's limit counts within each run
        ({"pool": "p"}, {"pools": {"p": 8}}, True),
        ({"pool": "p", "mode": "reschedule"}, {"pools": {"p": 8}}, False),
        ({"pool": "p", "timeout": 7200}, {"pools": {"p": 8}}, False),  # over before the next run
    ],
)
def test_poke_sensors_can_fill_the_slots_across_runs(arguments, world, is_found):
    dag = made(lambda: [Sensor(f"s{n}", **arguments) >> Task(f"t{n}") for n in range(4)])
    found = traps(dag, **world)
    assert [f.kind for f in found] == ["sensors_fill_slots"] * is_found
    for f in found:
        before, after = (simulate(d, f.outcomes, runs=f.runs, **world) for d in (dag, f.fixed))
        assert before.at(3630).states["s0"] == "scheduled" != after.at(3630).states["s0"]


def test_a_stall_is_a_trap_unless_someone_hears_of_it():
    def shape(**more):
        return made(lambda: Task("a", depends_on_past=True, **more) >> Task("b"))

    (f,) = traps(shape())
    assert f.label == "possible past_stall" and simulate(shape(), f.outcomes, runs=f.runs).stuck
    found = traps(shape(on_failure_callback=print))
    assert found == [] and [f.kind for f in found.set_aside] == ["past_stall"]


def test_a_sensor_on_its_own_earlier_run_leaves_no_task_dead():
    def shape():
        wait = ExternalTaskSensor("wait", external_dag_id="example", execution_delta=86400)
        wait >> Task("load")

    assert traps(made(shape)) == []


def test_an_upgrade_is_checked_on_request():
    dag = made(lambda: Sensor("wait", deferrable=True, retries=1) >> Task("load"))
    assert traps(dag) == [] == traps(made(proper_join), upgrade=True)
    (f,) = traps(dag, upgrade=True)
    assert f.sentence == "`wait` ends as success on Airflow 2.11, but as failed on 3.4."
    assert [simulate(dag, f.outcomes, v).state for v in ("2.11", "3.4")] == ["success", "failed"]


def test_a_task_that_its_dates_let_run_later_is_not_dead():
    def shape():
        Task("late", start_date=datetime(2026, 1, 4)) >> Task("report")

    dag = made(shape, start_date=datetime(2026, 1, 1))
    assert sum(run.ran("report") for run in simulate(dag, runs=6).runs) == 3
    assert traps(dag) == [] and "first run only" in traps(dag).title


def test_only_a_sure_result_reads_as_a_plain_all_clear(monkeypatch):
    dag = made(plain_chain)
    assert traps(dag).title == "`example`: no traps found" and traps(dag).doubts == []
    assert "outcomes fixed" in traps(dag, {"a": "success"}).title
    assert "a branch picks one child" in traps(made(proper_join)).title
    dag.get_task("b").not_modelled = "is in a loop"
    assert "not modelled" in traps(dag).title
    monkeypatch.setattr(search, "SMALL_LIMIT", 1)
    assert "bounded" in traps(made(watched_chain)).title


def test_each_lesson_that_a_finding_names_exists():
    source = "".join(path.read_text() for path in Path(search.__file__).parent.glob("*.py"))
    named = set(re.findall(r'"(\d\d_\w+)"', source))
    assert named > {kind.lesson for kind in KINDS.values()}
    assert [name for name in named if not (FOLDER / f"{name}.ipynb").exists()] == []


def test_traps_deep_in_a_large_dag_are_found_within_the_bound():
    with DAG("large") as dag:
        for n in range(30):
            top = Branch(f"top{n}") if n == 20 else Task(f"top{n}")
            dag.tasks[-2:-1] >> top >> [Task(f"a{n}"), Task(f"b{n}")] >> Task(f"join{n}")
        dag.get_task("join9") >> Task("cleanup", trigger_rule="all_done")
    calls = []
    found = traps(dag, progress=lambda done, total: calls.append((done, total)))
    expected = {("never_runs", "join20"), ("early_cleanup", "cleanup")}
    assert {(f.kind, f.task_id) for f in found} >= expected
    assert not found.full and "bounded" in str(found)
    assert calls == sorted(calls) and calls[-1][0] == calls[-1][1]


def test_what_is_not_modelled_is_named_on_the_finding():
    dag = made(cleanup_leaf)
    dag.get_task("b").not_modelled = "is in a loop"
    assert "b is in a loop" in str(traps(dag)[0])


def test_bad_input_is_refused():
    with pytest.raises(LabError, match="Did you mean 'cleanup'"):
        traps(made(cleanup_leaf), {"clean_up": "failed"})
    with pytest.raises(LabError, match="no run to search"):
        traps(made(cleanup_leaf, is_paused_upon_creation=True))
    with pytest.raises(LabError, match="Raise its max_active_runs"):
        traps(made(cleanup_leaf, max_active_runs=0))


def test_a_long_chain_is_searched_fully():
    assert traps(made(lambda: chain(*(Task(f"t{n}") for n in range(50))))).full


def test_the_finder_loads_no_drawing_library():
    code = (
        "import sys, trigger_lab.trap_finder; print({'matplotlib', 'ipywidgets'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize("seed", range(12))
def test_every_button_opens_a_lab_on_the_case(seed):
    dag, airflow = random_dag(seed, 7)
    if not seed:  # the kinds that take more than one run or version
        dag, airflow = made(odd_kinds), "2.11"
    found = traps(dag, airflow=airflow, upgrade=not seed)
    assert seed or len({f.kind for f in found}) == 3
    panel = found.panel()
    for number, f in enumerate(found):
        for action, shows in [("replay", dag), ("fixed", f.fixed)][: 1 + bool(f.fix)]:
            panel.act("list")
            assert f'data-act="{action}" data-value="{number}"' in panel.page.main
            panel.act(action, str(number))
            expected = simulate(shows, f.outcomes, f.scenario.airflow, runs=f.runs)
            assert panel.error is None and panel.model.inner.run.states == expected.states


def odd_kinds():
    [Sensor(f"s{n}") for n in range(4)]
    Sensor("wait", deferrable=True, retries=1), Task("sum", depends_on_past=True)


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


def test_a_failure_can_stop_at_a_task_that_its_dates_leave_out():
    with DAG("d", start_date=datetime(2026, 1, 1)) as dag:
        Task("load") >> Task("report", start_date=datetime(2026, 2, 1))
    assert "has no instance in this run" in traps(dag)[0].sentence


def test_a_skip_that_comes_from_a_join_further_up_is_mended_there():
    def build():
        merge = Task("merge")
        Branch("choose") >> [Task("full"), Task("delta")] >> merge
        [merge >> Task("store"), Task("other")] >> Task("report")

    fixes = {f.fix for f in traps(made(build))}
    assert fixes == {"Give `merge` this argument:"}


def test_a_notebook_gets_the_panel_and_a_still_copy():
    bundle = traps(made(cleanup_leaf))._repr_mimebundle_()
    assert "application/vnd.jupyter.widget-view+json" in bundle
    assert "<code>cleanup</code>" in bundle["text/html"]


def test_lesson_12_finds_the_same_in_the_file(reader):
    [cell] = [c for c in cells(FOLDER / "12_your_own_dag.ipynb", "code") if "%%dag --traps" in c]
    [in_cell] = read_cell(cell.partition("\n")[2]).values()
    in_file = load(FOLDER / "examples/shop_sync.py", reader, 600)["shop_sync"]
    assert set(in_file.graph.edges) == set(in_cell.graph.edges)
    assert claims(traps(in_file)) == claims(traps(in_cell)) != set()


def test_an_error_handler_that_no_branch_picks_is_meant_to_be_skipped():
    def shape():
        first, second = Branch("keep_a"), Branch("keep_b")
        first >> Task("a") >> second >> Task("b")
        [first, second] >> Task("set_error", trigger_rule="all_done")

    found = traps(made(shape))
    assert "forced_skip" in {f.kind for f in found.set_aside} - {f.kind for f in found}


def test_a_fallback_is_meant():
    def shape():
        (main := Task("main")) >> (mirror := Task("mirror", trigger_rule="one_failed"))
        [main, mirror] >> Task("load", trigger_rule="one_success")

    found = traps(made(shape))
    assert found == [] and "is a fallback" in found.set_aside[0].reason


def test_a_dead_end_is_not_mended_at_a_task_that_only_takes_data_from_above_the_branch():
    def shape():
        files, retry = Task("files"), Task("retry")
        files >> Branch("how") >> [Task("http"), ftp := Task("ftp")]
        [files, ftp] >> retry
        [retry, files.dag.get_task("http")] >> Task("end")

    assert [f.fix for f in traps(made(shape))] == ["Give `end` this argument:"]


@pytest.mark.parametrize("rule", [{}, {"trigger_rule": "none_failed"}])
def test_a_cluster_that_a_failure_leaves_running_is_found(rule):
    def shape(thing):
        chain(Task(f"create_{thing}"), Task("work"), Task(f"delete_{thing}", **rule))

    (f,) = traps(made(lambda: shape("cluster")))
    assert (f.kind, f.outcomes) == ("blocked_cleanup", {"work": "failed"})
    assert simulate(f.fixed, f.outcomes).ran("delete_cluster") and traps(f.fixed) == []
    assert traps(made(lambda: shape("table"))) == []  # often kept, to see what went wrong


def branching(result, edges):
    text = f"""
from airflow.sdk import DAG, task
with DAG("example"):
    @task.branch
    def pick(ds):
        return {result}
    a, b, c, join = (task(task_id=name)(print)() for name in ["a", "b", "c", "join"])
    pick() >> [a, b, c]
    {edges}
"""
    return traps(read_cell(text)["example"])


@pytest.mark.parametrize(
    "result", ['"x"', '"a" if ds else "x"', '["a", "x"] if ds else ["b", "c"]']
)
def test_a_branch_that_can_return_no_tasks_id_is_found(result):
    f = branching(result, "")[0]
    assert (f.kind, f.task_id) == ("bad_choice", "pick") and "can return `x`" in f.sentence


def test_a_branch_is_taken_to_pick_one_child_only_if_its_code_does_not_tell():
    both = branching('["a", "b"] if ds else ["a", "b", "c"]', "[a, b] >> join")
    assert both == [] and "one child" not in both.title
    unknown = branching("ds", "[a, b] >> join")
    assert [f.kind for f in unknown] == ["never_runs"] and "one child" in unknown.title


def test_no_fix_keeps_a_clean_up_from_running_after_a_failure():
    def shape():
        join = Task("join", trigger_rule="all_done")
        Branch("p") >> [Task("a"), Task("b")] >> join >> Task("cleanup")

    (f,) = traps(made(shape))
    assert simulate(f.fixed, {"a": "failed"}).ran("cleanup") and traps(f.fixed) == []


def test_a_handler_below_a_check_is_a_further_step():
    def shape():
        (work := Task("work")) >> Task("publish")
        chain(work, *(Task(name, trigger_rule="one_failed") for name in ("check_age", "page")))

    found = traps(made(shape))
    assert found == [] and found.set_aside[0].kind == "handler_below_handler"


def test_a_pick_that_the_code_never_returns_is_not_tried():
    found = branching('"b" if ds else "c"', "b >> a")
    assert "pick_is_skipped" not in [f.kind for f in found]
    assert [f.kind for f in branching("ds", "b >> a")] == ["pick_is_skipped"]


def test_a_row_with_none_skipped_is_one_finding_though_it_has_other_parents():
    def shape():
        first, row = Task("a"), [Task(name, trigger_rule="none_skipped") for name in "bcd"]
        first >> row
        chain(*row)

    (f,) = traps(made(shape))
    assert sorted(f.task_ids) == ["a", "b", "c"] and traps(f.fixed) == []


def test_an_empty_last_task_with_all_done_needs_only_another_rule():
    (f,) = traps(made(lambda: Task("a") >> Empty("finish", trigger_rule="all_done")))
    assert f.fix_code == 'trigger_rule="none_failed"'


def test_a_parent_on_a_path_that_was_not_taken_is_no_reason_to_run():
    def shape():
        drop, exists = Task("drop_first"), Branch("exists")
        Branch("mode") >> [drop, exists]
        [drop, exists] >> Task("create", trigger_rule=JOIN)
        exists >> Task("keep")

    found = traps(made(shape))
    assert found == [] and [f.kind for f in found.set_aside] == ["forced_skip"]


def test_a_gate_can_hide_the_failure_of_work_beside_it():
    dag = made(lambda: [ShortCircuit("gate") >> Task("run"), Task("other")] >> Task("publish"))
    assert [(f.kind, f.task_id) for f in traps(dag)] == [("hidden_failure", "other")]


def test_one_wrong_rule_on_work_all_over_a_dag_is_one_finding_with_one_fix():
    def shape():
        for first, second in ("ab", "cd", "ef"):
            Task(first) >> Task(second, trigger_rule="none_skipped")

    (f,) = traps(made(shape))
    assert f.task_ids == ["a", "c", "e"] and traps(f.fixed) == []


def test_the_last_of_a_row_that_carries_on_is_meant_too_unless_the_dag_waits_for_a_red_run():
    def shape():
        chain(Task("a"), *(Task(name, trigger_rule="all_done") for name in "bc"))

    assert traps(made(shape)) == []
    assert [f.task_ids for f in traps(made(shape, on_failure_callback=print))] == [["a", "b"]]


def test_an_alert_below_a_row_that_carries_on_is_meant():
    def shape():
        chain(*(row := [Task("a"), Task("b", trigger_rule="one_done")]))
        row >> Task("alert", trigger_rule="one_failed")

    assert traps(made(shape)) == []


@pytest.mark.parametrize(("last", "kinds"), [("end", []), ("publish", ["pick_is_skipped"])])
def test_a_skip_is_no_trap_where_nothing_is_left_to_do(last, kinds):
    def shape():
        (pick := Branch("pick")) >> Task("work") >> Task(last) << pick

    assert [f.kind for f in traps(made(shape))] == kinds


def test_one_success_does_not_wait_for_a_parent_below_another():
    def shape():
        join = Task("publish", trigger_rule="one_success")
        Branch("pick") >> [Task("resize"), join]
        join.dag.get_task("resize") >> join

    (f,) = traps(made(shape))
    assert (f.kind, f.effects) == ("join_starts_early", {"hidden_failure": ["resize"]})
    assert traps(f.fixed) == []


@pytest.mark.parametrize(("gate_first", "kinds"), [(True, []), (False, ["forced_skip"])])
def test_a_skipped_clean_up_matters_only_if_something_was_taken(gate_first, kinds):
    def shape():
        top = [ShortCircuit("gate"), Task("start_vm")][:: 1 if gate_first else -1]
        chain(*top, Task("work"), Task("stop_vm", trigger_rule="all_done"))

    assert [f.kind for f in traps(made(shape)) if f.kind != "hidden_failure"] == kinds


def test_a_clean_up_that_is_told_to_wait_for_success_is_meant():
    def shape():
        chain(Task("create_vm"), Task("work"), Task("delete_vm", trigger_rule="all_success"))

    assert "written out" in traps(made(shape)).set_aside[0].reason


def test_an_early_clean_up_is_no_trap_in_a_run_whose_failure_is_reported():
    def kinds(**shared):
        def shape():
            [Task("a"), Task("b")] >> Task("merge") >> Task("cleanup", trigger_rule="all_done")

        return [f.kind for f in traps(made(shape, default_args=shared))]

    assert "early_cleanup" in kinds() and kinds(on_failure_callback=print) == []


def test_a_clean_up_need_not_wait_for_work_that_does_not_use_what_it_removes():
    def shape():
        delete = Task("delete_vm", trigger_rule="all_done")
        Task("create_vm") >> Task("train") >> delete
        [Task("a"), Task("b")] >> Task("export") >> delete

    found = traps(made(shape))
    assert [f.kind for f in found] == ["hidden_failure"]
    assert "does not use what" in found.set_aside[0].reason


def test_retries_only_put_a_stall_off_and_a_soft_sensor_has_none():
    assert traps(made(lambda: Task("a", depends_on_past=True, retries=3)))[0].kind == "past_stall"
    assert traps(made(lambda: Sensor("a", depends_on_past=True, soft_fail=True))) == []


def test_a_list_beside_a_mapped_tasks_can_be_empty():
    def shape():
        Task("pair").expand(a=Task("split").expand(Task("files")), b=Task("kinds"))

    assert simulate(made(shape), {"pair": PerItem()}).states["pair"] == "skipped"
    assert traps(made(shape)) == []


def test_each_task_that_can_stall_needs_an_alert_of_its_own():
    def shape():
        Task("a", on_failure_callback=print) >> Task("b")

    (f,) = traps(made(shape, default_args={"depends_on_past": True}))
    assert (f.kind, f.task_id) == ("past_stall", "b")


def test_a_handler_that_reports_by_its_own_success_is_meant():
    tell = {"trigger_rule": "one_failed", "on_success_callback": print}
    found = traps(made(lambda: Task("a") >> Task("b", **tell)))
    assert found == [] and "is meant to succeed" in found.set_aside[0].reason


def test_a_rule_from_default_args_does_not_ask_to_get_past_a_gate():
    def shape():
        ShortCircuit("gate") >> Task("work", trigger_rule="all_success") >> Task("publish")

    found = traps(made(shape, default_args={"trigger_rule": "none_failed"}))
    assert found == [] and "only from `default_args`" in found.set_aside[0].reason


def test_an_empty_join_that_passes_a_gate_is_no_trap_if_no_work_follows_it_there():
    def shape():
        gate, join = LatestOnly("gate"), Empty("join", trigger_rule="none_failed")
        gate >> Branch("p") >> [Task("a"), Task("b")] >> join >> Task("send") << gate

    assert "passes_gate" not in [f.kind for f in traps(made(shape))]


def all_done(name):
    return Task(name, trigger_rule="all_done")


def gated(last):
    chain(ShortCircuit("gate"), Task("work"), Task(last, trigger_rule="none_failed"))


def leaking(join):
    join.trigger_rule = "none_failed"
    LatestOnly("gate") >> Branch("p") >> [Task("a"), Task("b")] >> join >> Task("send")


def items(is_mapped):
    fetch, save = Task("fetch", may_skip=True).expand(Task("regions")), Task("save")
    save.expand(fetch) if is_mapped else fetch >> save


def early(first):
    [Task(first), Task("b")] >> Task("merge") >> all_done("delete_vm")


@pytest.mark.parametrize(
    ("kind", "possible", "sure", "unless"),
    [
        (
            "hidden_failure",
            lambda: Task("a", on_failure_callback=print) >> all_done("drop") >> Task("notify"),
            lambda: Task("a") >> Task("b", on_failure_callback=print) >> all_done("notify"),
            "though `notify` runs as on a good day",
        ),
        ("forced_skip", lambda: gated("summary"), lambda: gated("notify"), "nothing left to do"),
        ("passes_gate", lambda: leaking(Empty("m")), lambda: leaking(Task("m")), "below `m`"),
        ("early_cleanup", lambda: early("a"), lambda: early("create_vm"), "need not wait"),
        ("one_item_skips_all", lambda: items(False), lambda: items(True), "needs every item"),
    ],
)
def test_a_trap_that_turns_on_its_authors_wish_is_only_possible(kind, possible, sure, unless):
    [maybe], [surely] = ([f for f in traps(made(s)) if f.kind == kind] for s in (possible, sure))
    assert unless in maybe.unless and str(maybe).startswith(f"possible {kind}")
    assert surely.unless == "" and "no trap if" not in str(surely)


def test_a_skip_that_the_graph_itself_allows_makes_a_sure_trap():
    for first in (
        lambda: Task("load").expand(Task("files")),
        lambda: Sensor("wait", soft_fail=True),
        lambda: Task("load", may_skip=True),
    ):
        (f,) = traps(made(lambda first=first: [first(), Task("prices")] >> Task("publish")))
        assert f.unless == ""


def test_sure_traps_come_first_and_the_title_counts_both():
    def shape():
        Task("a", on_failure_callback=print) >> all_done("notify")
        Task("create_vm") >> Task("work") >> Task("delete_vm")

    found = traps(made(shape))
    assert [f.label for f in found] == ["blocked_cleanup", "possible hidden_failure"]
    assert found.title.startswith("`example`: 1 trap and 1 possible trap found")
    assert "2. possible hidden_failure" in found.panel().page.main


def half_watched(**more):
    extract, alert = Task("extract"), Task("alert", trigger_rule="one_failed")
    extract >> [Task("load", **more), alert]


def test_work_that_the_handler_does_not_see_is_found():
    (f,) = traps(dag := made(half_watched))
    assert (f.kind, f.task_id, f.cause) == ("unwatched_failure", "load", "alert")
    assert not simulate(dag, f.outcomes).ran("alert")
    mended = simulate(f.fixed, f.outcomes)
    assert mended.ran("alert") and mended.state == "failed" and traps(f.fixed) == []


def test_work_that_tells_someone_itself_needs_no_handler():
    assert traps(made(lambda: half_watched(on_failure_callback=print))) == []
    assert traps(made(half_watched, on_failure_callback=print)) == []


@pytest.mark.parametrize(("name", "kinds"), [("rollback", ["early_cleanup"]), ("alert", [])])
def test_a_handler_that_undoes_work_does_not_wait_for_the_rest(name, kinds):
    def shape():
        (work := [Task("a"), Task("b")]) >> Task(name, trigger_rule="one_failed")
        work >> Task("end")

    found = traps(dag := made(shape))
    assert [f.kind for f in found] == kinds
    for f in found:
        run = simulate(dag, f.outcomes)
        assert "one failure is enough" in f.sentence
        assert run.by_task[name][0].time < max(run.by_task[n][0].time for n in "ab")


@pytest.mark.parametrize("names", [("work", "drop_old"), ("drop_old", "work")])
def test_an_early_start_that_is_set_aside_hides_no_other(names):
    found = traps(made(lambda: [*map(Task, names)] >> Task("merge") >> all_done("cleanup")))
    assert ["`work` still runs" in f.sentence for f in found if f.kind == "early_cleanup"] == [True]


def test_one_item_that_skips_itself_costs_the_others_their_next_step():
    (f,) = traps(dag := made(lambda: items(True)))
    assert not simulate(dag, f.outcomes).ran("save")
    assert [e.state for e in simulate(f.fixed, f.outcomes).by_task["save"]] == ["success"] * 2
    assert traps(f.fixed) == []


def test_a_handler_never_hears_of_a_soft_timeout():
    def shape(**soft):
        Sensor("wait", timeout=60, **soft) >> [Task("a"), Task("b", trigger_rule="one_failed")]

    (f,) = traps(dag := made(lambda: shape(soft_fail=True)))
    assert f.kind == "timeout_is_a_skip" and "Take `soft_fail` off" in f.sentence
    assert not simulate(dag, f.outcomes).ran("b")
    assert simulate(made(shape), f.outcomes).ran("b") and traps(made(shape)) == []


@pytest.mark.parametrize(("last", "kinds"), [("notify", ["passes_gate"]), ("publish", [])])
def test_a_notice_on_one_path_must_not_run_for_the_other(last, kinds):
    def shape():
        Branch("better") >> [register := Task("register"), Task("keep")]
        register >> Task(last, trigger_rule="none_failed")

    found = traps(made(shape))
    assert [f.kind for f in found] == kinds
    assert not any(simulate(f.fixed, f.outcomes).ran(last) for f in found)


def test_an_end_marker_does_not_carry_on():
    found = traps(made(lambda: Task("a") >> all_done("drop") >> all_done("end_pipeline")))
    assert found.set_aside == [] and found[0].task_ids == ["a", "drop"]


def test_a_wait_for_another_dag_is_an_assumption():
    dag = made(lambda: ExternalTaskSensor("wait", external_dag_id="other") >> Task("load"))
    assert traps(dag).title.endswith("assuming that the runs it waits for exist")


def test_an_alert_for_all_failed_is_silent_on_a_single_failure():
    def shape():
        (loads := [Task("a"), Task("b")]) >> Task("alert", trigger_rule="all_failed")
        loads >> Task("marts")

    (f,) = traps(made(shape), {"marts": "success"})
    assert (f.kind, f.task_ids) == ("unwatched_failure", ["a", "b"])
    assert f.fix_code == 'trigger_rule="one_failed"' and simulate(f.fixed, f.outcomes).ran("alert")


@pytest.mark.parametrize("is_marked", [True, False])
def test_work_that_its_clean_up_does_not_wait_for_is_found(is_marked):
    def shape():
        up, down = Task("create_vm"), all_done("delete_vm")
        up >> Task("a") >> [Task("b"), down]
        if is_marked:
            down.as_teardown(setups=up)

    dag = made(shape)
    (f,) = (f for f in traps(dag) if f.kind == "outlives_cleanup")
    ends = [simulate(each, f.outcomes).by_task for each in (dag, f.fixed or dag)]
    assert ends[0]["delete_vm"][0].time < ends[0]["b"][0].time
    # As the only leaf, a plain clean-up would hide the failure of `b`.
    assert (ends[1]["delete_vm"][0].time > ends[1]["b"][0].time) == is_marked


@pytest.mark.parametrize(("name", "is_sure"), [("cleanup", True), ("heartbeat", False)])
def test_always_does_not_wait(name, is_sure):
    def shape(rule="always"):
        Task("a") >> [Task(name, trigger_rule=rule), Task("b")]

    (f,) = traps(made(shape))
    assert (f.kind, not f.unless) == ("starts_at_once", is_sure) and "`all_done`" in f.sentence
    assert simulate(made(shape)).at(1).states[name] == "running"
    assert traps(made(lambda: shape("all_done"))) == []


def test_a_rule_from_default_args_tells_no_task_to_carry_on():
    (f,) = traps(made(plain_chain, default_args={"trigger_rule": "all_done"}))
    assert f.label == "possible hidden_failure" and "`default_args`" in f.unless
    assert "The work below goes on in that run: c and d." in str(f)


def test_a_finding_says_that_a_skip_spreads_on_a_good_night_too():
    def shape(rule="all_success"):
        [Task("load").expand(Task("files")), Task("prices")] >> Task("publish", trigger_rule=rule)

    (f,) = traps(made(shape))
    assert "A skip of load also skips publish when nothing fails" in str(f) and JOIN in str(f)
    mended = made(lambda: shape(JOIN))
    assert traps(mended) == [] and simulate(mended, {"load": PerItem()}).ran("publish")


def test_no_fix_watches_only_the_first_tasks_of_a_large_dag():
    def shape():
        (first := Task("extract")) >> Task("alert", trigger_rule="one_failed")
        chain(first, *(Task(f"t{n}") for n in range(200)))

    (f,) = traps(made(shape))
    assert (f.kind, f.fix) == ("unwatched_failure", "")


def test_a_dag_with_no_tasks_has_no_traps():
    assert traps(DAG("empty")) == []
