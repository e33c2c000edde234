"""Several DAGs in one picture, and in one lab."""

from datetime import timedelta

import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.transforms import Bbox

from tests.pictures.test_pictures import assert_readable, ringed, words
from trigger_lab import DAG, Asset, PerRun, Task, TriggerDagRun, lab, simulate
from trigger_lab.panels import what_if_tab
from trigger_lab.pictures.marks import Line, Theme
from trigger_lab.pictures.of_run import DRAWINGS, figure_of, graph_of
from trigger_lab.pictures.style import look

ORDERS, RATES = Asset("orders"), Asset("rates")


def dags():
    with DAG("sales") as sales:
        Task("load", outlets=[ORDERS]) >> TriggerDagRun("bill", trigger_dag_id="billing")
        Task("get_rates", outlets=[RATES], duration=timedelta(seconds=5))
    with DAG("dashboard", schedule=[ORDERS, RATES]) as dashboard:
        Task("refresh")
    with DAG("billing") as billing:
        Task("charge") >> Task("refresh")
    return [sales, dashboard, billing]


def links(picture):
    lines = (item.shape for item in picture.items if isinstance(item.shape, Line))
    return [line for line in lines if len(line.points) == 6]


@pytest.mark.parametrize("outcomes", [{}, {"load": "failed"}, {"charge": "failed"}])
@pytest.mark.parametrize("step", [1, -1])
def test_every_picture_is_readable_and_no_link_crosses_a_card(outcomes, step):
    whole = simulate(dags()[::step], outcomes, runs=2)
    for run in (whole, whole.at(7)):
        for draw in DRAWINGS.values():
            assert_readable(draw(run))
        cards = [Bbox.from_bounds(*spot[1:5]).padded(-1) for spot in graph_of(run).spots]
        assert len(links(graph_of(run))) == 3
        for line in links(graph_of(run)):
            assert not any(line.path().intersects_bbox(card, filled=False) for card in cards)


@pytest.mark.parametrize("end", ["success", "failed"])
def test_a_card_has_its_colour_though_a_title_had_that_colour_first(end):
    picture = graph_of(simulate(dags(), {"load": end}))
    canvas = FigureCanvasAgg(figure_of(picture, None))
    canvas.draw()
    card = next(spot for spot in picture.spots if spot.name == "load")
    pixels = canvas.buffer_rgba()
    colour = (pixels[int(card.y) + 12, int(card.x) + 6, channel] for channel in range(3))
    assert f"#{bytes(colour).hex()}" == look(end).fill


def test_the_what_if_tab_says_what_each_row_starts_and_started_before(monkeypatch):
    monkeypatch.setattr(what_if_tab, "AFTER", 600)  # however slow the machine, a table is ready
    panel = lab(dags(), view="what_if", controls={"bill.trigger_rule": None})
    assert "Assets and next DAGs" in words(panel.page.main)
    panel.dropdowns["bill.trigger_rule"].value = "all_done"
    [row] = [line for line in panel.page.main.lines if line.startswith("If load fails")]
    assert "next DAGs: emits rates; starts billing" in row and row.endswith("DAGs: emits rates")


def test_the_graph_says_which_asset_came_and_which_dag_has_no_run():
    picture = graph_of(simulate(dags(), {"load": "skipped"}))
    assert picture.lines[4:] == [
        "DAG dashboard: no run (schedule: orders & rates)",
        "asset orders: no event",
        "asset rates: emitted",
        "refresh: not created",
        "DAG billing: no run",
        "charge: not created",
        "refresh: not created",
    ]
    assert [line.edge for line in links(picture)] == [Theme.LINE, Theme.LINE, Theme.ACCENT]


def test_each_run_is_shown_with_the_run_that_it_started():
    outcomes = {
        "load": PerRun("success", "success", "failed"),
        "charge": PerRun("failed", "success"),
    }
    said = [line for run in simulate(dags(), outcomes, runs=3).runs for line in graph_of(run).lines]
    assert [line for line in said if line.startswith("DAG billing")] == [
        "DAG billing: failed (run 1 of 2)",
        "DAG billing: success (run 2 of 2)",
        "DAG billing: success (run 2 of 2; started by another run than the one shown)",
    ]


@pytest.mark.parametrize("view", ["graph", "grid"])
def test_hidden_states_tell_nothing_of_the_next_dag(view):
    panels = [lab(dags(), {"load": end}, hide=True, view=view) for end in ("success", "failed")]
    assert panels[0].rendered == panels[1].rendered


@pytest.mark.parametrize("view", ["graph", "grid"])
def test_a_click_on_a_dag_with_no_run_says_why(view):
    panel = lab(dags(), {"load": "failed"}, view=view)
    assert "DAG dashboard" in [spot.name for spot in panel.page.main.spots]
    panel.act("task", "DAG dashboard")
    assert "No run has started" in panel.page.why and "<code>load</code>" in panel.page.why


@pytest.mark.parametrize("view", ["grid", "timeline"])
def test_runs_that_start_later_or_have_no_date_are_drawn_and_can_be_clicked(view):
    panel = lab(dags(), {"billing.refresh": PerRun("failed", "success")}, runs=2, view=view)
    assert ("dashboard.refresh", 0) in [(spot.name, spot.run) for spot in panel.page.main.spots]
    panel.act("task", "billing.refresh", "0")
    assert "ran and failed" in panel.page.why
    assert ringed(panel.page.main) == [("billing.refresh", 0)]


def test_a_task_of_the_next_dag_gets_its_dropdowns():
    panel = lab(dags())
    panel.act("task", "billing.charge")
    panel.dropdowns["billing.charge"].label = "fails"
    panel.act("task", "billing.refresh")
    panel.dropdowns["billing.refresh.trigger_rule"].value = "all_done"
    assert panel.run.of("billing").states == {"charge": "failed", "refresh": "success"}
    assert "rule: all_done" in words(panel.page.main) and "You also changed" in panel.page.why
