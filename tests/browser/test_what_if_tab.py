"""The "What if" tab in real JupyterLab, with real keys and clicks."""

import pytest
from playwright.sync_api import expect

from tests.benchmarks.redraw import SETUP
from tests.browser.jupyter import command, panel
from tests.browser.panels import ORDERS, assert_accessible, assert_fits, in_view, pick, press, sees
from trigger_lab.course.lessons import find

# The table of the last lab takes as long as the file `wait` exists.
SLOW = """
import os, time
from trigger_lab.panels import what_if_tab

def slowly(scenario, progress, make=what_if_tab.WhatIf):
    while scenario.dag.dag_id == "mixed" and os.path.exists("wait"):
        progress(3, 9)
        time.sleep(0.05)
    return make(scenario, progress)

what_if_tab.WhatIf = slowly
lab(mixed(8))
"""
WATCHER = find("04.watcher")
CELLS = {
    "small": "lab(dag)",
    "large": "lab(layered(50), view='what_if')",
    "repair": WATCHER.cell(WATCHER.solution),
    "slow": SLOW,
}


@pytest.fixture(scope="module")
def page(server):
    page = server.new(SETUP + ORDERS, *CELLS.values(), "what_if(layered(50))")
    expect(page.locator(".tl-stage")).to_have_count(len(CELLS))
    page.set_default_timeout(30_000)
    yield page
    server.close(page)


def named(page, name):
    return panel(page, list(CELLS).index(name))


def row(within, event):
    return within.get_by_role("button", name=f"If {event}:")


def test_a_click_or_a_key_on_a_row_sets_the_dropdowns_and_a_rule_marks_rows(page):
    press(lab := named(page, "small"), "What if")
    row(lab, "delta fails").dblclick()
    expect(lab.get_by_label("if choose runs")).to_have_value("picks delta")
    expect(lab.get_by_label("if delta runs")).to_have_value("fails")
    expect(lab.locator(".tl-why")).to_contain_text("delta failed")
    lab.get_by_role("button", name="As text").focus()
    page.keyboard.press("Tab")
    page.keyboard.press("ArrowDown")
    expect(row(lab, "delta fails")).to_be_focused()
    page.keyboard.press("ArrowUp")
    page.keyboard.press("Enter")
    expect(lab.get_by_label("if full runs")).to_have_value("fails")
    expect(row(lab, "full fails")).to_be_focused()
    pick(lab, "report's rule", "all_done")
    expect(lab.get_by_role("button", name="Changed. Before: report")).to_have_count(3)
    assert_fits(page, lab)


def test_a_large_table_keeps_its_heading_and_its_events_in_sight(page):
    lab = named(page, "large")
    assert_fits(page, lab)
    pane, title = lab.locator(".tl-main"), lab.locator(".tl-heading text").nth(1)
    row(lab, "nothing goes wrong").focus()
    for key in ["ArrowDown"] * 40 + ["ArrowUp"] * 20 + ["Enter"]:
        page.keyboard.press(key)
    expect(lab.locator(".tl-why")).to_contain_text("The run failed")
    assert pane.evaluate("pane => [pane.scrollTop > 0, pane.scrollLeft]") == [True, 0]
    heading = lab.locator(".tl-heading").bounding_box()
    focused = lab.locator(".tl-spot:focus").bounding_box()
    assert in_view(title) and focused["y"] >= heading["y"] + heading["height"] - 3


def test_a_right_repair_shows_what_it_changed(page):
    repair = named(page, "repair")
    expect(repair.get_by_role("button", name="What if")).to_have_count(0)
    press(repair, "Check")
    sees(repair, "Changed. Before: watcher skipped")
    assert_fits(page, repair)


def test_a_slow_table_shows_a_progress_bar_and_then_itself(page, server, need):
    (server.folder / "wait").touch()
    press(lab := named(page, "slow"), "What if")
    expect(lab.get_by_role("progressbar")).to_have_attribute("value", "3")
    assert_accessible(page, need)
    press(lab, "Graph")
    sees(lab, "Graph")
    press(lab, "What if")
    expect(lab.get_by_role("progressbar")).to_be_visible()
    (server.folder / "wait").unlink()
    sees(lab, "What-if table")


@pytest.mark.parametrize("theme", ["JupyterLab Light", "JupyterLab Dark"])
def test_axe_finds_nothing_in_a_table(page, need, theme):
    expect(page.locator("img[alt^='What-if table']")).to_be_visible()
    command(page, "apputils:change-theme", theme=theme)
    expect(page.locator("body")).to_have_attribute("data-jp-theme-name", theme)
    expect(page.locator("#jupyterlab-splash")).to_have_count(0)
    assert_accessible(page, need)
