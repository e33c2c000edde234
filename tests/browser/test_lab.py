"""The panels in real JupyterLab, with real keys and clicks, on a projector's screen."""

from pathlib import Path

import psutil
import pytest
from playwright.sync_api import expect

from tests.browser.jupyter import command, panel, run_all, wait_for_kernel
from tests.browser.panels import (
    ORDERS,
    assert_accessible,
    assert_fits,
    in_view,
    pick,
    press,
    sees,
    spot,
    states,
)
from tests.lessons import FOLDER

MORE_DAGS = """
with DAG("mapped") as mapped:
    Task("list") >> Task("load").expand([1, 2]) >> Task("tidy", trigger_rule="all_done")
with DAG("large") as large:
    groups = []
    for number in range(20):
        with TaskGroup(f"g{number}") as group:
            chain(*(Task(f"t{n}") for n in range(25)))
        groups.append(group)
    chain(*groups)
"""
# The least that an exercise is made of.
QUESTION = """
from trigger_lab.panels import parts
from trigger_lab.panels.lab import LabModel
from trigger_lab.panels.model import Model
from trigger_lab.panels.panel import Panel
from trigger_lab.run import scenario_of

class Question(Model):
    status, inner = "", LabModel(scenario_of(dag, None, None), free=False, view="timeline")

    def on_check(self):
        self.status = "A verdict of some length. " * 8

    def page(self):
        page = self.inner.page()
        below = parts.button("Check", "check", look="primary") + page.below
        return page._replace(above="A line.<br>" * 5, below=below, status=self.status)

Panel(Question())
"""
CELLS = {
    "lab": "lab(dag, controls=['full'])",
    "all controls": "lab(dag)",
    "keys": "lab(dag, controls=['full'])",
    "player": "lab(dag, controls=[])",
    "timeline": "lab(mapped, {'load': PerItem('success', 'failed')}, view='timeline')",
    "grid": "lab(mapped, {'list': PerRun('failed', 'success')}, runs=2, view='grid')",
    "code": "lab(dag, view='code')",
    "hidden": "lab(dag, {'full': 'failed'}, hide=True, controls=[])",
    "large": "lab(large)",
    "explorer": "explore_rules()",
    "chooser": "choose_rule()",
    "traps": "traps(mapped)",
    "question": QUESTION,
}
# The browser hangs once, just as anywidget loads the panel's script.
STALL = """() => {
  const usual = URL.createObjectURL;
  URL.createObjectURL = blob => {
    for (const start = Date.now(); Date.now() - start < 2200; );
    return (URL.createObjectURL = usual)(blob);
  };
}"""
NOTEBOOK = """() => {
  const notebook = jupyterapp.shell.currentWidget.content;
  const cells = notebook.widgets.map(cell => [cell.model.type, cell.model.sharedModel.source]);
  return [notebook.activeCellIndex, notebook.mode, cells];
}"""


@pytest.fixture(scope="module")
def page(server):
    """One notebook with all of `CELLS`. An error in a script fails the last test."""
    page = server.new(ORDERS + MORE_DAGS, *CELLS.values(), "simulate(dag).why()", size=(1280, 640))
    expect(page.locator(".tl-stage")).to_have_count(len(CELLS))
    page.set_default_timeout(30_000)
    errors = []
    page.on("pageerror", lambda error: errors.append(error.stack))
    yield page
    server.close(page)
    assert not [stack for stack in errors if "blob:" in stack]


def named(page, name):
    return panel(page, list(CELLS).index(name))


def explains(within, text):
    expect(within.locator(".tl-why li").first).to_contain_text(text)


def test_every_panel_fits_in_every_view(page):
    assert_fits(page, *page.locator(".trigger-lab").all())
    for view in ("Timeline", "Grid", "Airflow code", "As text", "Graph"):
        press(lab := named(page, "all controls"), view)
        expect(lab.get_by_role("button", name=view)).to_have_attribute("aria-pressed", "true")
        assert_fits(page, lab)


@pytest.mark.parametrize(
    "damage",
    [
        "panel.style.cssText = 'max-height: none; height: 700px'",
        "panel.querySelector('.tl-below').style.height = '700px'",
        "panel.querySelector('svg').style.cssText += 'min-width: 0; width: 200px'",
        "panel.querySelector('code:nth-of-type(2)').style.cssText = "
        "'display: block; width: 50px; white-space: normal'",
        "panel.querySelector('svg').innerHTML += '<text>none_failed_<tspan>min_one</tspan></text>'",
    ],
)
def test_assert_fits_sees_each_kind_of_fault(page, damage):
    named(page, "player").evaluate(
        f"""original => {{ const panel = original.cloneNode(true);
        panel.id = 'copy'; original.after(panel); {damage} }}"""
    )
    with pytest.raises(AssertionError):
        assert_fits(page, page.locator("#copy"))
    page.locator("#copy").evaluate("copy => copy.remove()")


def test_dropdowns_redraw_one_lab_and_not_the_other(page):
    first, height = named(page, "all controls"), named(page, "lab").bounding_box()["height"]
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
    assert states(named(page, "lab"))["report"] == "success"
    pick(first, "report's rule", "all_done_min_one_success")
    pick(first, "Airflow", "2.11")
    expect(first.get_by_role("alert")).to_contain_text("came with Airflow 3.1")
    press(first, "Reset")
    sees(first, "report: success")
    pick(named(page, "lab"), "full", "fails")
    sees(named(page, "lab"), "report: upstream_failed")
    assert named(page, "lab").bounding_box()["height"] == height
    press(named(page, "lab"), "Reset")


def test_a_click_explains_a_task_and_offers_its_dropdowns_and_a_step_lights_its_task(page):
    lab = named(page, "lab")
    spot(lab, "delta").click()
    explains(lab, "delta was skipped by choose")
    lab.locator(".tl-why li").nth(1).hover()
    expect(lab.locator(".tl-lit")).to_have_attribute("data-task", "choose")
    lab.locator(".tl-why li").first.focus()
    expect(lab.locator(".tl-lit")).to_have_attribute("data-task", "delta")
    spot(lab, "choose").click()
    pick(lab, "if choose runs", "picks delta")
    sees(lab, "delta: success")
    spot(lab, "report").click()
    expect(lab.get_by_label("report's rule")).to_have_value("none_failed_min_one_success")
    pick(lab, "report's rule", "all_success")
    explains(lab, "report was skipped by its own rule")
    lab.get_by_role("button", name="DAG run").click()
    explains(lab, "The run succeeded")


def test_bars_items_and_cells_can_be_clicked(page):
    timeline, grid = named(page, "timeline"), named(page, "grid")
    spot(timeline, "load[1]").click()
    explains(timeline, "load[1] ran and failed")
    press(timeline, "Graph")
    sees(timeline, "Graph")
    spot(timeline, "load[0]").click()
    explains(timeline, "load[0] ran and succeeded")
    grid.locator("[data-task=list][data-run='0']").click()
    explains(grid, "list ran and failed")
    grid.locator("[data-task=''][data-run='1']").click()
    explains(grid, "The run succeeded")


def test_keys_in_a_panel_leave_the_notebook_alone(page):
    lab = named(page, "keys")
    lab.click(position={"x": 500, "y": 4})  # its bare background
    before = page.evaluate(NOTEBOOK)
    places = ["select", ".tl-tabs button", ".tl-main", ".tl-spot", ".tl-why", "[type=range]"]
    for place in [None, *places]:
        if place:
            lab.locator(place).first.focus()
        for key in ["ArrowDown", "ArrowUp", "ArrowLeft", *"abrddmxjk1", "Enter", "Enter", "Space"]:
            page.keyboard.press(key)
        if place == "select":
            page.keyboard.press("Enter")  # closes the list that Space opened
        assert page.evaluate(NOTEBOOK) == before, place
        assert lab.evaluate("panel => panel.contains(document.activeElement)"), place
    with page.expect_request(lambda sent: sent.method == "PUT" and "/api/contents/" in sent.url):
        page.keyboard.press("Control+s")
    page.keyboard.press("Escape")
    page.keyboard.press("ArrowDown")
    page.wait_for_function(f"({NOTEBOOK})()[0] === {before[0] + 1}")
    lab.locator("select").last.focus()
    page.keyboard.press("Tab")
    assert not lab.evaluate("panel => panel.contains(document.activeElement)")


def test_the_keyboard_does_what_the_mouse_does(page):
    lab = named(page, "keys")
    press(lab, "Reset")
    pick(lab, "explain", "report")
    explains(lab, "report ran")
    lab.get_by_label("if full runs").first.press("ArrowDown")
    sees(lab, "full: failed")
    lab.get_by_role("button", name="As text").focus()
    for key in ("Tab", "ArrowLeft", "ArrowLeft", "ArrowLeft", "Enter"):
        page.keyboard.press(key)
    explains(lab, "choose ran and succeeded")
    expect(spot(lab, "choose")).to_be_focused()
    page.keyboard.press("Tab")
    expect(lab.locator(".tl-why")).to_be_focused()


def test_a_menu_opens_at_a_task_for_mouse_and_keyboard(page):
    explorer = named(page, "explorer")
    spot(explorer, "parent_2").click()
    expect(menu := explorer.get_by_role("menu")).to_be_visible()
    assert in_view(menu)
    menu.get_by_role("menuitemradio", name="skipped").click()
    sees(explorer, "task: skipped")
    expect(spot(explorer, "parent_2")).to_be_focused()
    page.keyboard.press("Space")
    expect(menu.get_by_role("menuitemradio", name="skipped")).to_be_focused()
    page.keyboard.press("ArrowUp")
    page.keyboard.press("Enter")
    sees(explorer, "parent_2: upstream_failed")
    expect(explorer.get_by_label("parent_2", exact=True)).to_have_value("upstream_failed")
    for leave in (lambda: page.keyboard.press("Escape"), explorer.locator(".tl-verdict").click):
        spot(explorer, "task").click()
        expect(menu).to_be_visible()
        assert in_view(menu)
        leave()
        expect(menu).to_have_count(0)
    explorer.get_by_role("button", name="one_failed ▸ runs").click()
    sees(explorer, "task: running")


def test_the_player_shows_every_moment_and_the_slider_says_the_time(page):
    lab = named(page, "player")
    slider = lab.get_by_role("slider")
    slider.evaluate(
        """slider => { window.times = []; new MutationObserver(() =>
        times.push(slider.ariaValueText)).observe(slider, {attributeFilter: ['value']}) }"""
    )
    lab.get_by_role("button", name="Play").press("Enter")
    page.wait_for_function("times.length === 4")
    assert page.evaluate("times") == ["0:00", "0:10", "0:20", "0:30, the end"]
    expect(lab.get_by_role("button", name="Play")).to_be_focused()
    for key in ("Home", "ArrowRight", "ArrowRight", "ArrowLeft"):
        slider.press(key)
    expect(slider).to_have_attribute("aria-valuetext", "0:10")
    expect(slider).to_have_value("1")
    sees(lab, "full: running")


def test_the_code_can_be_copied_and_saved(page):
    lab = named(page, "code")
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    press(lab, "Copy")
    expect(lab.get_by_role("button", name="Copied")).to_be_visible()
    with page.expect_download() as download:
        press(lab, "Save")
    code = Path(download.value.path()).read_text("utf-8")
    assert "@task.branch" in code and download.value.suggested_filename == "orders.py"
    assert page.evaluate("navigator.clipboard.readText()") == code


def test_hidden_states_wait_for_their_button(page):
    lab = named(page, "hidden")
    spot(lab, "report").click()
    expect(lab.locator(".tl-main")).to_have_attribute("data-focus", "report")
    assert "upstream_failed" not in lab.inner_html()
    press(lab, "Show the states")
    explains(lab, "report is upstream_failed")
    assert lab.evaluate("panel => panel.contains(document.activeElement)")


def test_in_500_tasks_a_group_unfolds_and_a_task_is_found_and_scrolled_to(page):
    lab = named(page, "large")
    lab.locator("[data-group=g1]").click()
    sees(lab, "g1.t24: success")
    expect(lab.locator("[data-group=g1]")).to_be_focused()
    page.keyboard.press("Enter")
    expect(spot(lab, "g1.t24")).to_have_count(0)
    lab.get_by_role("searchbox").press_sequentially("g7.t13")
    explains(lab, "g7.t13 ran")
    page.wait_for_timeout(200)
    assert in_view(spot(lab, "g7.t13"))
    scrolled = lab.locator(".tl-main").evaluate("pane => pane.scrollLeft")
    pick(lab, "if g7.t13 runs", "fails")
    sees(lab, "g7.t14: upstream_failed")
    assert lab.locator(".tl-main").evaluate("pane => pane.scrollLeft") == scrolled > 0
    assert_fits(page, lab)


def test_a_picture_fades_while_the_kernel_does_not_answer(page):
    lab, stage = named(page, "grid"), named(page, "grid").locator(".tl-stage")
    kernel = page.evaluate("jupyterapp.shell.currentWidget.sessionContext.session.kernel.id")
    [process] = [p for p in psutil.Process().children(True) if kernel in " ".join(p.cmdline())]
    process.suspend()
    try:
        pick(lab, "Airflow", "3.1")  # which changes nothing in the picture
        expect(stage).to_have_css("opacity", "0.2")
        press(named(page, "chooser"), "Try it")
        expect(named(page, "chooser").get_by_role("status")).to_contain_text("has not answered")
    finally:
        process.resume()
    press(named(page, "chooser"), "← The questions")
    expect(named(page, "chooser").get_by_role("status")).to_be_empty()
    expect(stage).to_have_css("opacity", "1")


def test_a_finding_is_replayed(page):
    findings = named(page, "traps")
    press(findings, "Replay it")
    expect(findings).to_contain_text("although a task failed")
    assert_fits(page, findings)
    press(findings, "← All findings")
    expect(findings).to_contain_text("What to do:")


def test_a_verdict_comes_into_view_from_below_the_window(page):
    question = named(page, "question")
    check, status = question.get_by_role("button", name="Check"), question.get_by_role("status")
    for _ in ("a new verdict", "the same again"):
        check.evaluate("button => button.scrollIntoView({block: 'end'})")
        assert not in_view(status)
        check.click()
        expect(status).to_be_in_viewport(ratio=1)
    assert_fits(page, question)


@pytest.mark.parametrize("theme", ["JupyterLab Light", "JupyterLab Dark"])
def test_axe_finds_nothing_in_our_outputs(page, need, theme):
    command(page, "apputils:change-theme", theme=theme)
    expect(page.locator("body")).to_have_attribute("data-jp-theme-name", theme)
    expect(page.locator("#jupyterlab-splash")).to_have_count(0)
    spot(named(page, "explorer"), "task").click()
    expect(page.get_by_role("menu")).to_be_visible()
    assert_accessible(page, need)
    page.keyboard.press("Escape")


def test_in_a_narrow_window_the_text_goes_below_a_picture_that_stays_whole(server):
    page = server.new(ORDERS, "lab(dag)", size=(1060, 1200))
    sees(shown := panel(page), "report")
    assert shown.locator(".tl-why").bounding_box()["y"] > spot(shown, "delta").bounding_box()["y"]
    assert in_view(spot(shown, "full")) and in_view(spot(shown, "delta"))
    server.close(page)


def test_a_pasted_dag_gets_a_live_lab(server):
    page = server.open("sandbox.ipynb")
    cell = page.locator(".jp-CodeCell .cm-content", has_text="%%dag").first
    cell.click()
    page.keyboard.press("Control+a")
    page.keyboard.insert_text("%%dag mine\n" + (FOLDER / "examples/shop_sync.py").read_text())
    page.keyboard.press("Shift+Enter")
    sees(panel(page), "publish: skipped")
    pick(panel(page), "if choose runs", "picks load_all and load_changes")
    sees(panel(page), "publish: success")
    expect(panel(page)).to_contain_text("Assumed, in case a task gets to run: each of")
    run_all(page)
    expect(page.locator("[data-mime-type='application/vnd.jupyter.stderr']")).to_have_count(0)
    server.close(page)


def test_a_lab_works_during_run_all_in_a_second_tab_after_a_reload_and_after_a_restart(server):
    busy = "import matplotlib.pyplot as plt\nfor _ in range(15):\n    plt.plot([1, 2]); plt.show()"
    page = server.new(ORDERS, "lab(dag, controls=['full'])", busy, run=False)
    page.evaluate(STALL)
    page.evaluate("() => { window.jupyterapp.commands.execute('notebook:run-all-cells') }")
    for option in ["fails", "succeeds", "skips itself"] * 8 + ["fails"]:
        pick(panel(page), "full", option)
    expect(page.locator(".jp-RenderedImage")).to_have_count(15)
    page.wait_for_timeout(1500)
    assert states(panel(page))["report"] == "upstream_failed"

    command(page, "docmanager:save")
    second = server.open(page.evaluate("jupyterapp.shell.currentWidget.context.path"), run=False)
    sees(panel(second), "report: upstream_failed")
    pick(panel(page), "full", "skips itself")
    sees(panel(second), "report: skipped")
    expect(panel(second).get_by_label("full").first).to_have_value("skips itself")
    second.context.close()

    page.reload()
    wait_for_kernel(page)
    spot(panel(page), "full").click()
    explains(panel(page), "full ran and skipped itself")

    page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel().then(() => 0)")
    wait_for_kernel(page)
    press(panel(page), "Reset")
    expect(panel(page).get_by_role("status")).to_contain_text("run this cell again")
    run_all(page)
    sees(panel(page), "report: success")
    pick(panel(page), "full", "fails")
    sees(panel(page), "report: upstream_failed")
    server.close(page)
