"""The panels in real JupyterLab, read off the page."""

import json
import os
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.browser.jupyter import command, panel, run_all, states, wait_for_kernel
from tests.lessons import FOLDER
from trigger_lab.course.exercises import Diagnose, Fix, Predict, Reach, TellApart
from trigger_lab.course.lessons import NUMBERS, exercises_of
from trigger_lab.course.panels import ExercisePanel

expect.set_options(timeout=30_000)
ORDERS = """
from trigger_lab import *
with DAG("orders") as dag:
    report = Task("report", trigger_rule="none_failed_min_one_success")
    Branch("choose") >> [Task("full"), Task("delta")] >> report
"""
EXERCISE = "from trigger_lab.course import exercise\nexercise({!r})"


def pick(within, label, option):
    within.get_by_label(label).first.select_option(label=option)


def sees(within, text):
    expect(within.locator(f"svg[aria-label*='{text}']").first).to_be_visible()


def press(within, name):
    within.get_by_role("button", name=name, exact=True).first.click()


def test_a_pasted_dag_gets_a_live_lab(server):
    page = server.open("sandbox.ipynb")
    cell = page.locator(".jp-CodeCell .cm-content").nth(1)
    cell.click()
    page.keyboard.press("Control+a")
    page.keyboard.insert_text("%%dag mine\n" + (FOLDER / "examples/shop_sync.py").read_text())
    page.keyboard.press("Shift+Enter")
    sees(panel(page), "publish: skipped")
    pick(panel(page), "if choose runs", "picks load_all and load_changes")
    sees(panel(page), "publish: success")
    expect(panel(page)).to_contain_text("Assumed: each of")
    run_all(page)
    expect(page.locator("[data-mime-type='application/vnd.jupyter.stderr']")).to_have_count(0)
    server.close(page)


def test_dropdowns_redraw_one_lab_and_not_the_other(server):
    page = server.new(ORDERS, "lab(dag)", "lab(dag)", "explore_rules()")
    first, second, explorer = (panel(page, n) for n in range(3))
    pick(first, "if choose runs", "picks delta")
    pick(first, "delta", "fails")
    sees(first, "report: upstream_failed")
    assert states(first) == {
        "choose": "success",
        "report": "upstream_failed",
        "full": "skipped",
        "delta": "failed",
    }
    expect(first).to_contain_text("but delta failed at 0:20")
    assert states(second)["report"] == "success"
    pick(first, "report's rule", "all_done_min_one_success")
    pick(first, "Airflow", "2.11")
    expect(first.get_by_role("alert")).to_contain_text("came with Airflow 3.1")
    press(first, "Reset")
    sees(first, "report: success")
    pick(explorer, "the task's rule", "one_failed")
    sees(explorer, "task: running")
    server.close(page)


def test_quick_changes_during_run_all_end_on_the_last_choice(server):
    busy = "import matplotlib.pyplot as plt\nfor _ in range(15):\n    plt.plot([1, 2]); plt.show()"
    page = server.new(ORDERS, "lab(dag, controls=['full'])", busy, run=False)
    page.evaluate("() => { window.jupyterapp.commands.execute('notebook:run-all-cells') }")
    for option in ["fails", "succeeds", "skips itself"] * 8 + ["fails"]:
        pick(panel(page), "full", option)
    expect(page.locator(".jp-RenderedImage")).to_have_count(15)
    page.wait_for_timeout(1500)
    assert states(panel(page))["report"] == "upstream_failed"
    server.close(page)


def test_the_player_and_the_keyboard_move_through_time(server):
    page = server.new(ORDERS, "lab(dag, controls=[])")
    lab = panel(page)
    lab.get_by_role("slider").press("Home")
    sees(lab, "choose: running")
    lab.locator(".widget-play button").first.press("Enter")
    sees(lab, "full: running")
    sees(lab, "report: success")
    lab.get_by_role("button", name="Timeline").press("Enter")
    sees(lab, "Timeline")
    press(lab, "Airflow code")
    expect(lab).to_contain_text("@task.branch")
    server.close(page)


def test_a_reload_a_second_run_and_a_restart_each_leave_a_working_lab(server):
    page = server.new(ORDERS, "lab(dag, controls=['full'])")
    restart = "window.jupyterapp.shell.currentWidget.sessionContext.restartKernel().then(() => 0)"
    for step in ("reload", "twice", "restart"):
        if step == "reload":
            command(page, "docmanager:save")
            page.reload()
        elif step == "restart":
            page.evaluate(restart)
        wait_for_kernel(page)
        if step != "reload":
            run_all(page)
        pick(panel(page), "full", "fails")
        sees(panel(page), "report: upstream_failed")
    server.close(page)


def test_a_second_tab_follows_the_dropdown_as_well_as_the_picture(server):
    first = server.new(ORDERS, "lab(dag, controls=['full'])")
    command(first, "docmanager:save")
    second = server.open(first.evaluate("jupyterapp.shell.currentWidget.context.path"), run=False)
    sees(panel(second), "report: success")
    pick(panel(first), "full", "fails")
    sees(panel(second), "report: upstream_failed")
    expect(panel(second).get_by_label("full").first).to_have_value("fails")
    second.context.close()
    server.close(first)


def test_one_exercise_of_each_kind_and_progress_after_a_restart(server):
    tasks = [
        t
        for n in NUMBERS
        for t in exercises_of(n).values()
        if not callable(getattr(t, "solution", 0))
    ]
    chosen = [
        next(t for t in tasks if type(t) is k) for k in (Predict, Reach, Fix, TellApart, Diagnose)
    ]
    page = server.new(*(EXERCISE.format(task.name) for task in chosen))
    for index, task in enumerate(chosen):
        area = page.locator(".jp-OutputArea-output").nth(index)
        press(area, "Check")
        expect(area.get_by_role("status")).to_contain_text("then press Check")
        twin, (answer, _) = ExercisePanel(task), task.solve(task.airflow or "3.4")
        if parents := answer.get("parents"):
            answer = {"parents": len(parents)} | {
                f"parent_{n}": s for n, s in enumerate(parents, 1)
            }
        for key, value in answer.items():
            twin.inputs[key].value = value
            select = area.locator("select").nth(list(twin.inputs).index(key))
            select.select_option(label=twin.inputs[key].label)
        page.wait_for_timeout(500)
        area.get_by_role("button", name="Check").first.press("Enter")
        expect(area.get_by_role("status").first).to_contain_text("Right.")
    server.close(page)
    page = server.new(EXERCISE.format(chosen[0].name))
    expect(panel(page)).to_contain_text("You have solved this one")
    server.close(page)


@pytest.mark.parametrize("name", sorted(path.name for path in FOLDER.glob("*.ipynb")))
def test_run_all_shows_every_panel_without_an_error(server, name):
    page = server.open(name)
    notebook = page.locator(".jp-Notebook")
    expect(notebook).not_to_contain_text("Loading widget")
    for trouble in ("Traceback", "LabError", "went wrong:", "Error displaying widget"):
        assert not any(trouble in text for text in page.locator(".jp-OutputArea").all_inner_texts())
    prompts = page.locator(".jp-CodeCell .jp-InputPrompt").all_inner_texts()
    assert all(any(map(str.isdigit, prompt)) for prompt in prompts)
    server.close(page)


@pytest.mark.parametrize("theme", ["JupyterLab Light", "JupyterLab Dark"])
def test_axe_finds_nothing_serious_in_our_outputs(server, need, theme):
    axe = need(os.environ.get("AXE_CORE"), "set AXE_CORE to the path of axe.min.js")
    labs = [
        f"lab(dag, {{'full': 'failed'}}, runs=2, view={v!r})" for v in ("timeline", "grid", "code")
    ]
    course = "from trigger_lab.course import *\n"
    others = ["explore_rules()", "choose_rule()", "traps(dag)", "simulate(dag).why('report')"]
    others += [
        course + call for call in ("course_map()", "pick_airflow()", "cheat_sheet()", "drill()")
    ]
    page = server.new(ORDERS, *labs, *others, EXERCISE.format("01.green_and_empty"))
    command(page, "apputils:change-theme", theme=theme)
    page.wait_for_timeout(3000)
    for button in page.get_by_role("button", name="Solution").all():
        button.click()
    page.wait_for_timeout(1000)
    page.evaluate(Path(axe).read_text("utf-8") + ";0")
    result = page.evaluate("axe.run('.jp-OutputArea-output')")
    serious = [v for v in result["violations"] if v["impact"] in ("serious", "critical")]
    found = {v["id"]: sorted({node["html"][:120] for node in v["nodes"]}) for v in serious}
    assert not found and result["passes"], json.dumps(found, indent=1)
    server.close(page)
