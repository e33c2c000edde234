"""The panels' models and widgets, without a browser."""

import re
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import ipywidgets
import pytest

from tests.shapes import chain_of, layered
from trigger_lab import DAG, LabError, PerItem, Task, TaskGroup, chain, explore_rules, lab, simulate
from trigger_lab.engine.scenario import Scenario
from trigger_lab.engine.versions import VERSIONS
from trigger_lab.panels import lab as lab_module
from trigger_lab.panels import parts
from trigger_lab.panels.explorer import verdict_in_words
from trigger_lab.panels.panel import Panel
from trigger_lab.panels.picker import Picker
from trigger_lab.panels.viewer import SUBJECT, VIEWS, WHICH_RUN, Viewer
from trigger_lab.why.words import plain


def shown(panel):
    return dict(line.split(": ") for line in panel.page.main.lines)


def sent(panel):
    """All that the browser is told."""
    dropdowns = [(d.description, d.options) for row in panel.rows for d in row.children]
    return str([panel.above.value, panel.rendered | {"count": 0}, dropdowns])


def words(html):
    return re.sub("<.*?>", "", html)


def viewing(panel, key):
    return Panel.dropdowns.fget(panel)[key]


def widget_count():
    return len(ipywidgets.widgets.widget._instances)


def test_dropdowns_redraw_and_leave_the_dag_and_other_labs_alone():
    dag = chain_of(3)
    panel, other = lab(dag), lab(dag)
    panel.dropdowns["task_0"].value = "failed"
    assert shown(panel)["task_2"] == "upstream_failed"
    assert "never ran" in panel.dropdowns["task_1"].description
    panel.dropdowns["task_1.trigger_rule"].value = "all_done"
    assert shown(panel)["task_2"] == "success" and "although a task failed" in sent(panel)
    assert dag.get_task("task_1").trigger_rule == "all_success"
    assert set(shown(other).values()) == {"success"}
    panel.act("reset")
    assert panel.page == other.page and panel.dropdowns["task_0"].value == "success"


def test_an_invalid_choice_replaces_the_picture_until_it_is_undone():
    panel = lab(chain_of(2), controls=["task_1.trigger_rule", "fail_fast"], view="timeline")
    panel.dropdowns["fail_fast"].value = True
    panel.dropdowns["task_1.trigger_rule"].value = "all_done"
    assert "Airflow refuses" in sent(panel) and "Reset" in sent(panel)
    assert "<svg" not in sent(panel) and not panel.rendered["shapes"]
    panel.dropdowns["fail_fast"].value = False
    assert panel.error is None and panel.page.main.title == "Timeline"


def test_a_bug_in_a_callback_shows_in_the_panel_and_the_old_picture_never_returns(monkeypatch):
    panel = lab(chain_of(2))
    monkeypatch.setattr(lab_module, "play", lambda _: {}["<b>"])
    panel.dropdowns["task_0"].value = "failed"
    assert "KeyError('&lt;b&gt;')" in panel.rendered["html"] and "<svg" not in sent(panel)
    panel.act("view", "grid")
    assert "<svg" not in sent(panel)


def test_play_starts_on_the_first_moment_and_stops_on_the_last():
    panel = lab(chain_of(2), at=12)
    assert shown(panel) == {"task_0": "success", "task_1": "running"}
    assert 'aria-valuetext="0:12"' in panel.page.below
    panel.act("time", "3")
    panel.act("play")
    seen = [shown(panel)]
    while step := re.search(r'data-act="step" data-value="(\d+)"', panel.page.below):
        panel.act("step", step[1])
        panel.act("step", step[1])  # as from a second tab
        seen.append(shown(panel))
    assert [each["task_1"] for each in seen] == ["none", "running", "running", "success"]
    assert 'aria-valuetext="0:20, the end"' in panel.page.below


def test_a_step_that_arrives_after_pause_is_dropped():
    panel = lab(chain_of(2))
    for action in (["play"], ["play"], ["step", "1"]):
        panel.act(*action)
    assert shown(panel)["task_0"] == "running"


def test_a_click_explains_a_task_and_offers_its_dropdowns():
    panel = lab(chain_of(3), controls=["airflow"])
    panel.act("task", "task_1")
    assert words(panel.page.why).startswith("task_1 ran and succeeded")
    assert list(panel.dropdowns) == ["airflow", "task_1", "task_1.trigger_rule"]
    panel.dropdowns["task_1"].value = "failed"
    panel.act("task", "task_2")
    assert panel.dropdowns["task_2"].value == "success" and "task_1" not in panel.dropdowns
    assert re.findall('data-lights="(.*?)"', panel.page.why) == ["task_2", "task_1"]
    assert "You also changed: if task_1 runs, it fails." in words(panel.page.why)
    panel.act("task", "task_1")
    assert panel.dropdowns["task_1"].value == "failed"


def lengths_offered(panel, name):
    """The number of items that the task has, for each option of its dropdown."""
    lengths, dropdown = set(), panel.dropdowns[name]
    for label, _ in dropdown.options:
        dropdown.label = label
        assert panel.error is None
        lengths.add(sum(each.startswith(f"{name}[") for each in panel.run.states))
    return lengths


@pytest.mark.parametrize("length", [0, 1, 2, 5])
def test_a_map_over_a_literal_list_is_offered_only_its_own_length(length):
    with DAG("d") as dag:
        Task("next").expand(Task("load").expand(list(range(length))))
    for name in ("load", "next"):
        assert lengths_offered(lab(dag), name) == {length}


def test_a_map_over_a_returned_list_is_offered_the_lengths_that_it_could_have():
    with DAG("d") as dag:
        Task("load").expand(source := Task("list"))
        Task("pairs").expand(a=source, b=[1, 2])
    assert lengths_offered(lab(dag), "load") == {0, 1, 3}
    assert lengths_offered(lab(dag), "pairs") == {0, 6}


def test_the_parts_escape_their_values_and_can_be_joined_to_plain_strings():
    text = '"><x>'
    made = [parts.button("<b>ok</b>", text, text), parts.note(text), parts.code(text, text)]
    made += [parts.menu(text, text, "pick", {text: "ok"}), parts.cell_button("ok", "fill", text)]
    assert all("<x>" not in each and "&lt;x&gt;" in each for each in made)
    assert all(("<p>" + each).startswith("<p><") for each in made) and "<b>ok</b>" in made[0]


def test_the_dropdowns_do_all_that_a_click_does():
    with DAG("d") as dag:
        Task("load").expand(Task("list"))
    clicked, picked = (lab(dag, {"load": PerItem("success", "failed")}, runs=2) for _ in "ab")
    clicked.act("task", "load[1]", "0")
    viewing(picked, SUBJECT).label, viewing(picked, WHICH_RUN).label = "load[1]", "1"
    assert sent(clicked) == sent(picked) and "load[1] ran and failed" in words(picked.page.why)
    picked.dropdowns["load"].label = "has 1 item: succeeds"
    assert viewing(picked, SUBJECT).label == "load" and picked.error is None
    clicked.act("task", "")
    assert words(clicked.page.why).startswith("The run failed")


@pytest.mark.parametrize("view", VIEWS)
def test_whatever_is_clicked_hidden_states_leave_no_trace(view):
    # The two differ only in what is hidden.
    one, other = (
        lab(chain_of(2), {"task_0": ending}, hide=True, view=view, controls=["airflow"])
        for ending in ("failed", "success")
    )
    for action in (["task", "task_0"], ["task", "task_1"], ["task", ""], ["view", "timeline"]):
        one.act(*action), other.act(*action)
        assert sent(one) == sent(other) and one.fallback() == other.fallback()
    one.show_states()
    assert "upstream_failed" in sent(one)


def test_a_viewer_can_show_the_states_and_keep_the_reasons():
    run = simulate(chain_of(2), {"task_0": "failed"})
    panel = Panel(Viewer(run, explains=False, views=["graph", "grid"]))
    panel.act("task", "task_1")
    assert shown(panel)["task_1"] == "upstream_failed" and not panel.dropdowns
    assert panel.page.why == "" and "Timeline" not in sent(panel) and "Grid" in sent(panel)


def test_a_large_dag_opens_on_a_part_and_a_task_is_found_by_name():
    panel = lab(chain_of(300))
    panel.act("find", "K_19")
    assert panel.page.focus == "task_19" and "1 of 11" in panel.page.below
    panel.act("find", "K_19")
    assert panel.page.focus == "task_190"
    panel.dropdowns["task_190"].value = "failed"
    panel.act("find", "task_200")
    assert shown(panel)["task_190"] == "failed" and len(shown(panel)) < 10
    panel.act("find", "nothing")
    assert panel.page.focus == "task_200" and "no such task" in panel.page.below
    panel.act("whole")
    assert len(shown(panel)) == 300


def grouped(groups, size):
    with DAG("grouped") as dag:
        made = []
        for number in range(groups):
            with TaskGroup(f"g{number}") as group:
                chain(*(Task(f"t{n}") for n in range(size)))
            made.append(group)
        chain(*made, Task("last"))
    return dag


def test_a_large_dag_opens_with_its_groups_folded_until_one_is_needed():
    panel = lab(grouped(20, 25))
    assert len(shown(panel)) == 21
    panel.act("group", "g3")
    assert "g3.t7" in shown(panel)
    panel.act("group", "g3")
    panel.act("find", "g9.t4")
    assert "g9.t4" in shown(panel) and "g3.t7" not in shown(panel)


def test_a_lab_takes_several_dags_that_share_a_pool():
    with DAG("other") as other:
        Task("hog", pool="db", priority_weight=9)
    panel = lab([chain_of(1, pool="db"), other], pools={"db": 1}, at=5)
    others = {"DAG chain": "running", "DAG other": "running", "hog": "running"}
    assert shown(panel) == others | {"task_0": "scheduled"} and "hog" in panel.page.why
    panel.dropdowns["pools.db"].value = 2
    assert shown(panel) == others | {"task_0": "running"}


@pytest.mark.parametrize("bad", [{"controls": ["task_0.retrys"]}, {"view": "x"}, {"hide": ["x"]}])
def test_bad_lab_arguments_raise_in_the_cell(bad):
    with pytest.raises(LabError, match="Unknown"):
        lab(chain_of(2), **bad)


def test_changes_from_many_threads_end_on_the_last_choice_and_make_no_widgets():
    panel, count = lab(layered(6)), widget_count()

    def move(name):
        for value in ["failed", "success"] * 10 + ["skipped"]:
            panel.dropdowns[name].value = value

    with ThreadPoolExecutor() as pool:
        list(pool.map(move, ["task_0", "task_1", "task_2"]))
    assert set(shown(panel).values()) == {"skipped"} and widget_count() == count


def test_panels_share_no_widget_and_a_closed_one_leaves_none():
    other, count = lab(chain_of(2)), widget_count()
    panel = Panel(Picker([chain_of(2), layered(8)], lambda dag: lab_module.LabModel(Scenario(dag))))
    panel.dropdowns["(DAG)"].value = "layered"
    assert len(shown(panel)) == 8
    panel.close()
    assert widget_count() == count and other.screen.layout.comm


def test_the_explorer_shows_every_rule_and_says_which_a_version_lacks():
    panel = explore_rules("one_success", ["failed", "skipped"])
    assert shown(panel)["task"] == "upstream_failed"
    panel.dropdowns["airflow"].value = "1.10"
    assert shown(panel)["task"] == "skipped" and "not in Airflow 1.10" in panel.page.why
    panel.dropdowns["parents"].value = 3
    assert shown(panel)["task"] == "running"
    panel.act("task", "parent_3")
    panel.act("pick", "running")
    assert shown(panel)["task"] == "none" and panel.dropdowns["parent_3"].label == "still running"


def test_on_1_10_none_failed_is_said_to_need_what_it_needs_there():
    said = verdict_in_words("none_failed", ["skipped", "skipped"], "1.10")
    assert "is skipped" in said and "with at least one success, but" in said


@pytest.mark.parametrize("airflow", VERSIONS)
def test_the_explorer_gives_a_rule_the_labs_words(airflow):
    endings = ["success", "failed", "skipped"]
    rules = [rule for rule in VERSIONS[airflow].rule_names if "setup" not in rule]
    for rule, ending in product(rules, endings):
        with DAG("d") as dag:
            Task("parent_1") >> Task("task", trigger_rule=rule)
        reason = plain(verdict_in_words(rule, [ending], airflow).partition(": ")[2])
        assert reason in re.sub(
            " at 0:10", "", simulate(dag, {"parent_1": ending}, airflow).why("task")
        )


def test_without_a_kernel_a_panel_is_a_still_picture_with_alt_text():
    still = lab(chain_of(2))._repr_mimebundle_()["text/html"]
    assert '<img alt="Graph of tasks. task_0: success' in still and "ran and succeeded" in still


def test_a_setting_can_go_back_to_none():
    panel = lab(chain_of(1, pool="db"), pools={"db": 1}, controls=["pools.db"])
    panel.dropdowns["pools.db"].label = "does not exist"
    assert shown(panel) == {"task_0": "scheduled"}


@pytest.mark.parametrize(
    "text", ["exchange rates", " Exchange-Rates", "rates fetch", "exchangerates"]
)
def test_find_takes_the_words_of_a_name(text):
    Task("fetch_exchange_rates", dag=(dag := chain_of(24)))
    (panel := lab(dag, explain="task_0")).act("find", text)
    assert panel.page.focus == "fetch_exchange_rates"


@pytest.mark.parametrize("ending", ["failed", "skipped"])
@pytest.mark.parametrize("explain", ["task_14", "task_0"])
def test_what_a_task_held_back_is_named(ending, explain):
    why = lab(chain_of(24), {"task_14": ending}, explain=explain).page.why
    said = why.partition(" did not run because of <code>task_14</code>")[0].rpartition("<p")[2]
    assert re.findall(r"task_(\d+)", said) == [str(n) for n in range(15, 24)]


def test_the_explorer_drops_its_verdict_for_a_rule_that_the_version_lacks():
    panel = explore_rules(airflow="2.11")
    panel.act("rule", "all_done_min_one_success")
    assert "The task" not in sent(panel) and "came with Airflow 3.1" in sent(panel)
    assert panel.dropdowns["task"].label == "all_done_min_one_success"
