"""From a control's change to the new picture, in real JupyterLab, beside `interact` + `nx.draw`."""

import random
import tempfile
from collections import defaultdict
from itertools import product
from pathlib import Path
from statistics import median

from tests.browser.jupyter import jupyter
from tests.shapes import mixed
from trigger_lab import to_airflow

ROUNDS, SVG = 25, "svg[aria-label]"
SETUP = f"""
import sys; sys.path.insert(0, {str(Path(__file__).parents[2])!r})
from tests.shapes import layered, mixed
from trigger_lab import *
"""
BASELINE = """
import itertools, matplotlib.pyplot as plt, networkx as nx
from ipywidgets import HTML, Dropdown, VBox, interact

def baseline(size):
    graph = nx.DiGraph(layered(size).graph)
    pos = nx.multipartite_layout(graph, dict(enumerate(nx.topological_generations(graph))))
    colours = {"success": "green", "failed": "red", "skipped": "pink"}

    def draw(a, b, c):
        fills = [colours[(a, b, c)[n % 3]] for n in range(size)]
        plt.figure(figsize=(9.2, 3.3))
        nx.draw(graph, pos, with_labels=True, node_color=fills)
        plt.show()

    interact(draw, a=list(colours), b=list(colours), c=list(colours))

def floor():
    pick, out, empty = Dropdown(options=range(13)), HTML(), "<svg aria-label='{}' height='1'/>"
    pick.observe(lambda change: setattr(out, "value", empty.format(change.new)), "index")
    return VBox([pick, out])

def after_skips(size):
    dag, last = layered(size), f"task_{size - 1}"
    dag.get_task(last).trigger_rule = "none_failed"
    return dag, dict.fromkeys(dag.parents(last), "skipped")

def ready_made(panel):
    pages = []
    for outcome in ("failed", "skipped", "success"):
        panel.dropdowns["task_0"].value = outcome
        pages.append(panel.model.page())
    panel.model.page, panel.model.choose = itertools.cycle(pages).__next__, lambda *_: None
    return panel

def forgetful(panel):
    # Each opening of the tab works the table out again.
    open_view = panel.model.on_view
    panel.model.on_view = lambda view: (setattr(panel.model, "tab", None), open_view(view))
    return panel

def whole(panel):
    with panel.changing():
        panel.model.extent.whole = True
    return panel
"""
# Ready means: in the page, decoded if it is an image, and laid out. A panel changes its picture in
# place, all in one go, so the first change inside it is seen only after the last.
CHANGE = """async ([area, control, index, picture]) => {
  const current = () => [...area.querySelectorAll(picture)].at(-1);
  const before = current();
  const ready = new Promise((resolve, reject) => {
    const watch = new MutationObserver(async changes => {
      const now = current();
      if (!now || (now === before && !changes.some(each => now.contains(each.target)))) return;
      watch.disconnect();
      if (now.decode) await now.decode();
      (now.lastElementChild ?? now).getBoundingClientRect();
      resolve(performance.now());
    });
    watch.observe(area, {childList: true, subtree: true, attributes: true, characterData: true});
    setTimeout(() => reject(Error(`no new picture in: ${area.innerText.slice(0, 500)}`)), 10000);
  });
  const spot = area.querySelector(`[data-task=task_${index}]`);
  const slider = area.querySelector("[type=range]");
  const select = area.querySelectorAll("select")[control], start = performance.now();
  if (control === "click") {
    spot.dispatchEvent(new MouseEvent("click", {bubbles: true}));
  } else if (control === "tab") {
    area.querySelector(`[data-act=view][data-value=${index}]`).click();
  } else if (control === "slider") {
    slider.value = index % 2 ? 0 : slider.max;
    slider.dispatchEvent(new Event("input", {bubbles: true}));
  } else {
    select.selectedIndex = index;
    select.dispatchEvent(new Event("change", {bubbles: true}));
  }
  return await ready - start;
}"""


def outcome_changes():
    """A walk over three three-way dropdowns that never returns to a mix it has seen."""
    at, walk = [0, 0, 0], []
    for a, b, c in list(product(range(3), repeat=3))[1:]:
        b = 2 - b if a % 2 else b
        mix = [a, b, 2 - c if (a + b) % 2 else c]
        walk += [(n, mix[n]) for n in range(3) if mix[n] != at[n]]
        at = mix
    return walk[:ROUNDS]


def one_dropdown(count):
    order = random.Random(1).sample(range(1, count), count - 1) + [0]
    return [(0, order[n % count]) for n in range(ROUNDS)]


def cases(size):
    """(what changes, the cell, the changes, the picture to wait for)."""
    three = "[f'task_{n}' for n in (0, 1, 2)]"
    lab = f"lab(layered({size}), "
    failed = lab + "{'task_0': 'failed'}, "
    yield "interact + nx.draw", f"baseline({size})", outcome_changes(), "img"
    yield "a widget round trip that draws nothing", "floor()", one_dropdown(13), SVG
    ready = f"ready_made(whole({lab}controls=['task_0'])))"
    yield "a ready-made page, with nothing simulated", ready, [(0, 1)] * ROUNDS, SVG
    yield "outcome", f"{lab}controls={three})", outcome_changes(), SVG
    endings = f"dict.fromkeys({three}, ['success', 'failed', 'skipped'])"
    odd = f"lab(mixed({size}), controls={endings})"
    yield "outcome, with branches and other rules", odd, outcome_changes(), SVG
    yield "rule", f"{failed}controls=['task_{size - 1}.trigger_rule'])", one_dropdown(13), SVG
    versions = [(0, 3 * (1 - n % 2)) for n in range(ROUNDS)]  # other pairs draw the same picture
    yield "version", f"lab(*after_skips({size}), controls=['airflow'])", versions, SVG
    clicks = [("click", 3 * n % size) for n in range(ROUNDS)]
    yield "click on a task", f"{failed}controls={three})", clicks, SVG
    yield "time slider", f"{lab}controls=[])", [("slider", n + 1) for n in range(ROUNDS)], SVG
    yield "timeline", f"{lab}controls={three}, view='timeline')", outcome_changes(), SVG
    yield "grid, 5 runs", f"{lab}controls={three}, view='grid', runs=5)", outcome_changes(), SVG
    if size == 8:
        yield "rule explorer", "explore_rules()", one_dropdown(13), SVG
        week = (
            "with DAG('d') as d:\n    Sensor('s', mode='reschedule', outcome=Wait()) >> Task('t')\n"
        )
        yield (
            "seven-day sensor",
            f"{week}lab(d, controls=['t.trigger_rule'])",
            one_dropdown(13),
            SVG,
        )


SHIFT_ENTER = """([cell, picture]) => {
  const before = cell.querySelector(picture);
  window.took = new Promise(resolve => addEventListener("keydown", event => {
    if (event.key !== "Enter") return;
    new MutationObserver((_, watch) => {
      const now = cell.querySelector(picture);
      if (!now || now === before) return;
      watch.disconnect();
      now.getBoundingClientRect();
      resolve(performance.now() - event.timeStamp);
    }).observe(cell, {childList: true, subtree: true});
  }, true));
}"""


def dag_cell(server):
    """From Shift+Enter on a ten-task %%dag cell to its picture, beside the 8-task baseline."""
    source = f"%%dag\n{to_airflow(mixed(10))}"
    page = server.new(SETUP + BASELINE, "baseline(8)", source, "", scale=2)
    area, cell = page.locator(".jp-Cell-outputArea").nth(1), page.locator(".jp-Cell").nth(2)
    base, ours = [], []
    for change in outcome_changes():
        area.scroll_into_view_if_needed()
        page.wait_for_timeout(300)
        base.append(page.evaluate(CHANGE, [area.element_handle(), *change, "img"]))
        cell.locator(".cm-line").last.click()
        page.wait_for_timeout(300)
        page.evaluate(SHIFT_ENTER, [cell.element_handle(), SVG])
        page.keyboard.press("Shift+Enter")
        ours.append(page.evaluate("window.took"))
    server.close(page)
    figure = f"{median(ours):.0f} ms ({median(ours) / median(base):.2f} baseline redraws)"
    return "a %%dag cell of 10 tasks", figure


def what_if_table(server, size=50):
    """From a click on the tab, and from a change of rule, to the table, beside the baseline."""
    rule = {f"task_{size - 1}.trigger_rule": ["all_success", "all_done", "one_failed"]}
    cells = [f"baseline({size})", f"forgetful(lab(layered({size})))"]
    cells.append(f"lab(layered({size}), controls={rule}, view='what_if')")
    page = server.new(SETUP + BASELINE, *cells, scale=2)
    base, tab, rules = page.locator(".jp-Cell-outputArea").element_handles()[1:4]
    times = defaultdict(list)
    for number, outcome in enumerate(outcome_changes()):
        steps = {
            "baseline": (base, *outcome, "img"),
            "opening the What if tab": (tab, "tab", "what_if", SVG),
            "back to the graph": (tab, "tab", "graph", SVG),
            "a change of rule in the What if tab": (rules, 0, 1 + number % 2, SVG),
        }
        for name, step in steps.items():
            step[0].scroll_into_view_if_needed()
            page.wait_for_timeout(150)
            times[name].append(page.evaluate(CHANGE, list(step)))
    server.close(page)
    for name in (name for name in times if "What if" in name):
        took, redraw = median(times[name]), median(times["baseline"])
        yield f"{size} tasks, {name}", f"{took:.0f} ms ({took / redraw:.2f} baseline redraws)"


def measure(sizes=(8, 50, 200)):
    rows = []
    with tempfile.TemporaryDirectory() as folder, jupyter(folder) as server:
        rows += [dag_cell(server), *what_if_table(server)]
        for size in sizes:
            names, cells, walks, pictures = zip(*cases(size), strict=True)
            cells = [f"whole({cell})" if cell.startswith("lab(") else cell for cell in cells]
            page = server.new(SETUP + BASELINE, *cells, scale=2)
            page.wait_for_timeout(2000)
            areas = page.locator(".jp-Cell-outputArea").element_handles()[1:]
            times = {name: [] for name in names}
            for step in range(ROUNDS):  # interleaved, so that all share the machine's moods
                for name, area, walk, picture in zip(names, areas, walks, pictures, strict=True):
                    area.scroll_into_view_if_needed()
                    page.wait_for_timeout(150)
                    times[name].append(page.evaluate(CHANGE, [area, *walk[step], picture]))
            base, floor = (median(times[name]) for name in names[:2])
            for name, took in zip(times, map(median, times.values()), strict=True):
                ratios = f"{base / took:.1f}x, {took / floor:.2f} empty round trips"
                rows.append((f"{size} tasks, {name}", f"{took:.1f} ms ({ratios})"))
            server.close(page)
    return rows
