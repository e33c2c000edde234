"""Using a panel as a learner does, and reading it off the page."""

import json
import os
from pathlib import Path

from playwright.sync_api import expect

from trigger_lab import TriggerRule

expect.set_options(timeout=30_000)
ORDERS = """
from trigger_lab import *
with DAG("orders") as dag:
    report = Task("report", trigger_rule="none_failed_min_one_success")
    Branch("choose") >> [Task("full"), Task("delta")] >> report
"""
# Whether an element lies wholly inside all that clips or scrolls it.
IN_VIEW = """element => {
  const box = element.getBoundingClientRect();
  for (let around = element; (around = around.parentElement) !== document.body; ) {
    const frame = around.getBoundingClientRect(), style = getComputedStyle(around);
    if (style.overflow === "visible" || style.display === "contents") continue;
    if (box.top < frame.top - 1 || box.bottom > frame.bottom + 1) return false;
    if (box.left < frame.left - 1 || box.right > frame.right + 1) return false;
  }
  return box.height > 0;
}"""
UNREADABLE = """(panel, rules) => {
  const faults = [], names = new RegExp(`\\\\b(${rules.join("|")})\\\\b`, "g");
  const walk = document.createTreeWalker(panel, NodeFilter.SHOW_TEXT);
  let before = "";
  while (walk.nextNode()) {
    const text = walk.currentNode, parent = text.parentElement;
    if (parent.closest("svg")) {
      const { a, b } = parent.getScreenCTM();
      const size = parseFloat(getComputedStyle(parent).fontSize) * Math.hypot(a, b);
      if (size < 11.99) faults.push(`${size} px: ${text.data}`);
      const isCut = rule => rule.startsWith(before) && rule !== before
        && rule.startsWith(before + text.data);
      if (before && rules.some(isCut)) faults.push(`broken: ${before} ${text.data}`);
      before = text.data;
    } else for (const found of text.data.matchAll(names)) {
      const range = new Range();
      range.setStart(text, found.index);
      range.setEnd(text, found.index + found[0].length);
      const lines = new Set([...range.getClientRects()].map(box => Math.round(box.top)));
      if (lines.size > 1) faults.push(`broken: ${found[0]}`);
    }
  }
  return faults;
}"""
SPILLS = "p => ({down: p.scrollHeight - p.clientHeight, sideways: p.scrollWidth - p.clientWidth})"


def pick(within, label, option):
    within.get_by_label(label).first.select_option(label=option)


def press(within, name):
    within.get_by_role("button", name=name, exact=True).first.click()


def spot(within, task):
    """The first card, bar or cell of that task."""
    return within.locator(f"[data-task='{task}']").first


def sees(within, text):
    """Wait for a picture that says this."""
    expect(within.locator(f"svg[aria-label*='{text}']").first).to_be_visible()


def states(within):
    """The states on a panel's graph, as the text inside its picture gives them."""
    texts = within.locator("svg").first.locator("text")
    cards = texts.evaluate_all("all => all.map(t => [...t.childNodes].map(n => n.textContent))")
    return {card[0]: card[1][2:] for card in cards if card[1:] and card[1][1:2] == " "}


def in_view(element):
    return element.evaluate(IN_VIEW)


def assert_fits(page, *panels):
    """Once scrolled to, each whole panel is in the notebook's visible area, and can be read.

    No text of a picture is under 12 px and no rule's name is broken, at 150% zoom too.
    """
    size, rules = page.viewport_size, [rule.value for rule in TriggerRule]

    def check(condition, panel, fault):
        assert condition, f"{fault}, in the panel: {panel.inner_text()[:150]!r}"

    _settle(page)
    for panel in panels:
        panel.evaluate("panel => panel.scrollIntoView({block: 'center'})")
        check(in_view(panel), panel, "taller than the notebook")
        check(max((spills := panel.evaluate(SPILLS)).values()) <= 1, panel, f"spills {spills}")
        check(not (faults := panel.evaluate(UNREADABLE, rules)), panel, faults)
    # Zooming in is the same page in a window of fewer CSS pixels.
    page.set_viewport_size({side: round(length / 1.5) for side, length in size.items()})
    try:
        _settle(page)
        for panel in panels:
            check(not (faults := panel.evaluate(UNREADABLE, rules)), panel, f"at 150%: {faults}")
    finally:
        page.set_viewport_size(size)
        _settle(page)


def _settle(page):
    """JupyterLab lays itself out again a frame after the window has changed."""
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")


def assert_accessible(page, need):
    """axe-core finds nothing in any output of the page."""
    axe = need(os.environ.get("AXE_CORE"), "set AXE_CORE to the path of axe.min.js")
    page.evaluate(Path(axe).read_text("utf-8") + ";0")
    result = page.evaluate("axe.run('.jp-OutputArea-output')")
    found = {v["id"]: sorted({n["html"][:120] for n in v["nodes"]}) for v in result["violations"]}
    assert not found and result["passes"], json.dumps(found, indent=1)
