"""The graph, the timeline and the grid, without a browser."""

import random
import re
import subprocess
import sys
from functools import cache
from importlib.resources import files
from itertools import combinations
from xml.etree import ElementTree

import matplotlib as mpl
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.transforms import Bbox

from tests.conformance.mixed_scenarios import make_scenario
from tests.conformance.predict import build
from tests.engine.test_properties import random_run
from tests.lessons.build import picture as opening
from tests.shapes import chain_of, fan, layered, mixed
from trigger_lab import DAG, LabError, Task, TaskGroup, simulate
from trigger_lab.course.lessons import lessons
from trigger_lab.dag.states import State
from trigger_lab.dag.trigger_rule import R
from trigger_lab.pictures import backend, svg
from trigger_lab.pictures.folding import around
from trigger_lab.pictures.graph import Card, draw_graph
from trigger_lab.pictures.grid import draw_grid
from trigger_lab.pictures.marks import Box, Font, Line, Pen, Theme, text_width
from trigger_lab.pictures.of_run import DRAWINGS, graph_of
from trigger_lab.pictures.style import LOOKS, labelled
from trigger_lab.pictures.timeline import draw_timeline
from trigger_lab.why.tasks import causes, most_telling


def words(picture):
    return [item.text for item in picture.items if item.text]


def extent(item):
    """The room that a text or a box takes, with half of its stroke."""
    shape, x, y, text = item
    if isinstance(shape, Box):
        return Bbox.from_bounds(x, y, *shape[:2]).padded(shape.stroke / 2)
    width = text_width(text, shape)
    share = {"left": 0, "center": 0.5, "right": 1}[shape.align]
    return Bbox.from_bounds(x - share * width, y - 9.5, width, 12.5)


def rings(picture):
    boxes = (item for item in picture.items if isinstance(item.shape, Box))
    return [extent(item) for item in boxes if item.shape.fill == "none"]


def ringed(picture):
    """The name and the run of each spot whose middle lies in a ring."""
    middles = {s: (s.x + s.width / 2, s.y + s.height / 2) for s in picture.spots}
    return [(s.name, s.run) for s, at in middles.items() for r in rings(picture) if r.contains(*at)]


def holds(outer, inner):
    return outer.padded(0.01).count_contains(inner.get_points()) == 2


def assert_readable(picture):
    """No text is cut off, meets another, or straddles the outline of a box or a ring."""
    texts = [extent(item) for item in picture.items if item.text]
    boxes = [extent(item) for item in picture.items if isinstance(item.shape, Box)]
    page = Bbox.from_bounds(0, 0, picture.width, picture.height)
    assert all(holds(page, each) for each in texts + boxes), picture.alt
    assert all(text.count_overlaps(texts) == 1 for text in texts), picture.alt
    for text in texts:
        assert all(holds(box, text) for box in boxes if box.fully_overlaps(text)), picture.alt


def assert_untangled(picture):
    """No cards overlap, and no edge passes behind one."""
    cards = [Bbox.from_bounds(*spot[1:5]) for spot in picture.spots]
    assert not any(a.fully_overlaps(b) for a, b in combinations(cards, 2))
    lines = (item for item in picture.items if isinstance(item.shape, Line))
    curves = ((curve, (x, y)) for line, x, y, _ in lines for curve, _ in line.path().iter_bezier())
    points = [point + at for curve, at in curves for point in curve([0.1, 0.3, 0.5, 0.7, 0.9])]
    assert not any(card.padded(-1).count_contains(points) for card in cards)


@cache
def random_runs():
    return [random_run(number) for number in range(25)]


def regions():
    """Nested and mapped groups. eu and us feed each other."""
    with DAG("regions") as dag:
        with TaskGroup("eu"):
            with TaskGroup("raw"):
                first = Task("a")
                first >> Task("b")
            last = Task("c")
        with TaskGroup("us"):
            first >> Task("x") >> last
        with TaskGroup("each").expand([1, 2]) as each:
            Task("p") >> Task("q")
        Task("start") >> [first, each]
    return dag


def wired(size, share):
    rng = random.Random(size)
    with DAG("wired") as dag:
        for number in range(size):
            [task for task in dag.tasks if rng.random() < share] >> Task(f"task_{number}")
    return dag


# SVG


@pytest.mark.parametrize("draw", DRAWINGS.values())
def test_a_live_picture_has_its_spots_and_only_it_follows_the_theme(draw):
    picture = draw(simulate(regions(), {"start": "failed"}))
    live, still = ElementTree.fromstring(picture.svg(live=True)), picture.svg()
    buttons = live.findall("{*}rect")
    assert len(buttons) == len(picture.spots)
    assert (live.get("role"), live.get("aria-label")) == ("group", picture.alt)
    assert len(live) == len(picture.elements(live=True))
    assert {(b.get("class"), b.get("role"), b.get("tabindex")) for b in buttons} == {
        ("tl-spot", "button", "-1")
    }
    [start] = [button for button in buttons if button.get("data-task") == "start"]
    assert re.fullmatch("start(, .*)?: failed", start.get("aria-label"))
    assert start.get("data-run") == (None if draw is graph_of else "0")
    assert "var(--tl-paper,#ffffff)" in live.get("style")
    assert (
        'role="img"' in still
        and not re.search("-tl-|tl-spot", still)
        and "background:#ffffff" in still
    )
    assert re.findall("font-size:(.*?);", picture.svg(live=True)) == ["12px"]


@pytest.fixture
def nothing_drawn_yet():
    caches = (backend.piece_of, svg._placed)
    for each in caches:
        each.cache_clear()
    yield
    for each in caches:
        each.cache_clear()


def test_a_change_to_an_artist_shows_in_a_panel_and_in_a_plot(monkeypatch, nothing_drawn_yet):
    def restyle(shape, **style):
        def artist(*arguments, usual=shape.artist):
            made = usual(*arguments)
            made.set(**style)
            return made

        monkeypatch.setattr(shape, "artist", artist)

    restyle(Pen, edgecolor="#123456")
    restyle(Font, color="#654321")
    run = simulate(chain_of(2))
    live, ax = graph_of(run).svg(live=True), run.plot().axes[0]
    assert set(re.findall("stroke:(.*?);", live)) == {"#123456"} and "fill:#654321" in live
    assert {mpl.colors.to_hex(patch.get_edgecolor()) for patch in ax.patches} == {"#123456"}
    assert {text.get_color() for text in ax.texts} == {"#654321"}


def test_each_distinct_shape_is_drawn_once(monkeypatch, nothing_drawn_yet):
    drawn, draw = [], PathPatch.draw
    monkeypatch.setattr(PathPatch, "draw", lambda *call: drawn.append(draw(*call)))
    for length in (10, 15):
        graph_of(simulate(chain_of(length))).svg(live=True)
        assert len(drawn) == 5  # an outline, a card with a rule and without, an edge, and its head


def test_the_light_theme_of_a_panel_has_the_colours_of_a_plot():
    css = (files("trigger_lab") / "panels/panel.css").read_text("utf-8")
    for color, variable in backend.VARIABLES.items():
        light, dark = re.findall(f"{variable}: (.*);", css)
        assert light == color != dark


def test_names_stay_text():
    name = '<b a="1">&$x$'
    picture = draw_graph({name: Card("success", tag=name, handles=(name,))}, ())
    root = ElementTree.fromstring(picture.svg(live=True))
    assert name in root.itertext()
    assert [root[-2].get("data-task"), root[-1].get("data-group")] == [name, name]


def test_a_change_of_states_leaves_all_other_elements_in_place():
    dag = layered(50)
    before, after = simulate(dag), simulate(dag, {"task_40": "failed"})
    old = graph_of(before).elements(live=True)
    new = graph_of(after, "task_40", after.why().edges).elements(live=True)
    changed = sum(state != "success" for state in after.states.values())
    assert len(old) == 2 + 2 * 50
    assert sum(a != b for a, b in zip(old, new, strict=True)) == 1 + 2 * changed


def test_every_state_is_readable_on_its_card():
    def light(color):
        parts = mpl.colors.to_rgb(color)
        r, g, b = (c / 12.92 if c < 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in parts)
        return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05

    themed = set(Theme)
    for look in LOOKS.values():
        assert (look.fill in themed) == (look.ink in themed)  # both follow the theme, or none
        assert not 1 / 4.5 < light(look.fill) / light(look.ink) < 4.5


def test_the_learners_matplotlib_settings_neither_matter_nor_change():
    code = """
import matplotlib as mpl, sys
from tests.shapes import chain_of
from trigger_lab import simulate
from trigger_lab.pictures.of_run import graph_of
if sys.argv[1:]:
    mpl.rcParams.update({"text.usetex": True, "font.size": 30, "font.family": "serif",
                         "path.sketch": (1, 100, 2), "patch.linewidth": 9, "text.color": "y",
                         "lines.scale_dashes": False, "figure.dpi": 300})
before = dict(dict.items(mpl.rcParams))
print(ascii(graph_of(simulate(chain_of(2), {"task_0": "failed"})).svg(live=True)))
assert before == dict(dict.items(mpl.rcParams)) and "matplotlib.pyplot" not in sys.modules
"""
    plain, styled = (
        subprocess.run([sys.executable, "-c", code, *more], capture_output=True, check=True).stdout
        for more in ([], ["styled"])
    )
    assert plain == styled and b"<style" not in plain and b" id=" not in plain


# Fit


def test_all_pictures_of_random_runs_are_readable():
    for number, whole in enumerate(random_runs()):
        rng = random.Random(number)
        for run in (whole, whole.at(rng.choice(whole.trace.moments()))):
            name = rng.choice(list(run.plan.tasks))
            graph = graph_of(run, name)
            assert_untangled(graph)
            for picture in (graph, draw_timeline(run, name), draw_grid(run, selected=name)):
                assert_readable(picture)
            for line in graph.lines:
                assert labelled(line.split(": ")[1]) in words(graph)


def test_no_edge_passes_behind_a_card_and_no_cards_overlap():
    for dag in [build(make_scenario("layout", n))[0] for n in range(40)] + [layered(50)]:
        assert_untangled(graph_of(simulate(dag)))


def test_every_rule_and_state_is_whole_and_no_ring_covers_a_label():
    for state, rule in zip(State, [*R, *R], strict=False):
        card = Card(state, rule, "teardown", "↳ timing decides", handles=("eu",))
        for other in (card, card._replace(warning=""), Card(state, rule, warning="↳ timing")):
            picture = draw_graph({"a": other, "b": other}, (), selected=["a", "b"])
            assert_readable(picture)
            assert {f"rule: {rule}", labelled(state)} <= set(words(picture))


def test_a_lessons_pictures_fit_a_panel():
    with DAG("d") as dag:
        middle = [Task(name, pool="db") for name in ("full", "delta", "archive")]
        report = Task("report", trigger_rule="none_failed_min_one_success")
        Task("choose") >> middle >> report >> Task("mail") >> Task("clean")
    run = simulate(dag, {"full": "failed"}, runs=6, pools={"db": 2})
    assert graph_of(run).height <= 255
    pictures = [*(draw(run) for draw in DRAWINGS.values()), draw_grid(simulate(dag, runs=25))]
    pictures += [opening(each) for each in lessons().values() if each.is_core]
    assert max(picture.width for picture in pictures) <= 860


def test_cards_stay_put_for_a_short_rule_and_steady_ones_for_any():
    def places(rule, **more):
        dag = chain_of(3)
        dag.get_task("task_1").trigger_rule = rule
        return [spot[1:5] for spot in graph_of(simulate(dag), **more).spots]

    assert places("all_success") == places("one_failed") != places("none_failed_min_one_success")
    assert places("all_success", steady=["task_1"]) == places("none_failed_min_one_success")


# Hidden states


def test_a_guess_is_a_question_and_shows_only_on_a_hidden_card():
    guesses = {"task_0": "failed", "task_1": "skipped"}
    picture = graph_of(simulate(chain_of(2)), hidden=["task_1"], guesses=guesses)
    assert picture.lines == ["task_0: success", "task_1: ? (your guess is skipped)"]
    assert "skipped?" in words(picture) and LOOKS["skipped"].fill not in picture.svg()


def test_a_hidden_item_does_not_show_through_its_task():
    with DAG("d") as dag:
        Task("load").expand(list(range(9)))
    run = simulate(dag, {"load": "failed"})
    for draw in (graph_of, draw_grid):
        assert "failed" not in draw(run, hidden=["load[3]"]).svg(live=True)


# The timeline and the grid


def test_the_timeline_names_every_present_state_and_holder():
    for whole in random_runs():
        for time in whole.trace.moments()[:6]:
            picture, run = draw_timeline(whole.at(time)), whole.at(time)
            for spot in (s for s in picture.spots if s.run == run.index and run.run_event):
                row = (i.text for i in picture.items if spot.y < i.y < spot.y + spot.height)
                assert spot.name not in run.states or run.states[spot.name] in " ".join(row)


def test_states_and_holders_that_have_just_begun_are_named():
    with DAG("d", default_args={"pool": "db"}) as dag:
        Task("orders", priority_weight=3), Task("stock", priority_weight=2), Task("late")
    picture = draw_timeline(simulate(dag, pools={"db": 2}).at(0))
    assert picture.lines[-1] == "pool db (2 slots): held by orders since 0:00, stock since 0:00"
    rows = [{item.text for item in picture.items if item.y == name.y} for name in picture.names[1:]]
    assert {"orders", "running"} <= rows[0] and {"late", "scheduled"} <= rows[2]
    assert {"pool db, slot 1 of 2", "orders"} <= rows[3] and "stock" in rows[4]
    assert "now 0:00" in words(picture)


def test_holders_of_another_dag_or_run_are_named():
    with DAG("mine") as mine:
        Task("load", pool="db")
    with DAG("theirs") as theirs:
        Task("a_very_long_rebuild_of_everything", pool="db", priority_weight=9, duration=15)
    run = simulate([mine, theirs], pools={"db": 1})
    other = "a_very_long_rebuild_of_everything of theirs"
    assert other in words(draw_timeline(run.at(0)))
    assert (
        draw_timeline(run.at(15)).lines[-1].endswith(f"{other} from 0:00 to 0:15, load since 0:15")
    )
    many = simulate(chain_of(30, pool="db"), runs=2, pools={"db": 1}).at(0)
    assert re.search(r"held by task_0 · \w+ 01 since 0:00$", draw_timeline(many).lines[-1])


def test_each_hourly_run_has_its_own_row():
    with DAG("d", schedule="@hourly", catchup=True) as dag:
        Task("load")
    picture = draw_timeline(simulate(dag, runs=3))
    assert [spot.run for spot in picture.spots] == [0, 1, 2]
    assert len({spot.label for spot in picture.spots}) == 3


@pytest.mark.parametrize("draw", [draw_timeline, draw_grid])
def test_the_selected_task_is_drawn_and_ringed_in_its_own_run(draw):
    assert ringed(draw(simulate(chain_of(3), runs=2), selected="task_1")) == [("task_1", 1)]
    large = draw(simulate(chain_of(80)), selected="task_70")
    assert ringed(large) == [("task_70", 0)] and "50 of 80" in large.lines[-1]


def test_the_grid_has_a_spot_for_each_run_and_cell():
    spots = draw_grid(simulate(chain_of(1), runs=2)).spots
    assert [(s.name, s.run) for s in spots] == [("", 0), ("", 1), ("task_0", 0), ("task_0", 1)]


# Large DAGs


def test_a_folded_group_is_one_card_that_shows_a_failure():
    run = simulate(regions(), {"eu.raw.b": "failed"})
    picture = graph_of(run, "eu.c", folded=["eu", "eu.raw", "each"])
    assert picture.lines == [
        "eu: failed (a folded group, in 1 of 3 tasks)",
        "us.x: success",
        "each: success (a folded group, 2 tasks)",
        "start: success",
    ]
    assert [spot.name for spot in picture.spots if spot.group] == ["eu", "us", "each"]
    assert ringed(picture) == [("eu", None)]
    busy = run.at(30)  # eu.c still runs
    assert busy.states["eu.c"] == "running"
    assert graph_of(busy, folded=["eu"], only=["eu.c"]).lines == picture.lines[:1]


def test_any_groups_can_be_folded_and_each_that_shows_has_one_spot():
    run = simulate(regions(), {"eu.raw.a": "failed"})
    groups = list(run.plan.dag.groups)
    for folded in (each for size in range(5) for each in combinations(groups, size)):
        picture = graph_of(run, "eu.c", run.why("eu.c").edges, folded=folded)
        assert_readable(picture)
        assert_untangled(picture)
        expected = set(groups) - ({"eu.raw"} if "eu" in folded else set())
        assert sorted(spot.name for spot in picture.spots if spot.group) == sorted(expected)


def test_groups_that_feed_each_other_have_a_head_at_both_ends():
    picture = draw_graph({"a": Card("none"), "b": Card("none")}, (("a", "b"), ("b", "a")))
    a, b = picture.spots
    heads = [item.x for item in picture.backdrop if len(getattr(item.shape, "points", ())) == 3]
    assert sorted(heads) == [a.x + a.width + 1, b.x - 1]


def test_a_folded_group_keeps_hidden_states_hidden():
    shown = {
        graph_of(simulate(regions(), {"eu.c": outcome}), hidden=["eu.c"], folded=["eu"]).svg(
            "", True
        )
        for outcome in ("success", "failed", "skipped")
    }
    assert len(shown) == 1 and "eu: ?" in shown.pop()


def test_a_part_reaches_back_to_the_failure_and_counts_what_it_leaves_out():
    run = simulate(chain_of(500), {"task_3": "failed"})
    edges = run.why("task_400").edges
    only = around(run, "task_400", edges, also=["task_100"])
    assert only == [f"task_{n}" for n in (3, 100, 398, 399, 400, 401)]
    picture = graph_of(run, "task_400", edges, only=only)
    assert sorted(picture.lines[6:]) == ["297 tasks: not drawn", "96 tasks: not drawn"]
    assert [spot.name for spot in sorted(picture.spots, key=lambda spot: spot.x)] == only
    assert_readable(picture)


def test_a_part_holds_the_task_at_which_the_explanation_ends():
    failures = {f"task_{n}": "failed" for n in (8, 9, 10, 11)}
    large = [
        simulate(dag, failures) for dag in (layered(90, 4), mixed(90), fan(30), wired(40, 0.2))
    ]
    for run in large + random_runs():
        for name, events in run.by_task.items():
            chain, edges = causes(run, most_telling(events))
            if all(event.ti.run is run.dag_run for event in chain):
                assert chain[-1].ti.task_id in around(run, name, edges), run.why(name)


def test_a_dense_graph_is_refused_with_ways_out_that_work():
    run = simulate(wired(200, 0.3))
    with pytest.raises(LabError, match=r'too densely wired.*"timeline" or "grid"'):
        run.plot()
    assert run.plot(view="timeline").axes and run.plot(view="grid").axes
    assert len(graph_of(run, only=around(run, "task_99", run.why("task_99").edges)).spots) > 4


def test_a_large_plot_has_few_patches_and_a_bounded_area():
    figure = simulate(layered(500)).plot()
    assert len(figure.axes[0].patches) == 4
    assert figure.bbox.width * figure.bbox.height <= 12e6


def test_plot_keeps_every_label_inside_its_card_on_any_axes():
    with DAG("d") as dag:
        Task("W" * 40) >> Task("загрузить_заказы", trigger_rule="none_failed_min_one_success")
    figure = Figure((5, 3))
    ax = figure.subplots()
    with mpl.rc_context({"font.size": 30}):
        assert simulate(dag, {"W" * 40: "failed"}).plot(ax) is figure
    FigureCanvasAgg(figure).draw()
    cards = [patch.get_window_extent() for patch in ax.patches[-3:]]
    for text in ax.texts:
        corners = text.get_window_extent().get_points()
        assert any(card.count_contains(corners) == 2 for card in cards), text


@pytest.mark.parametrize(
    ("schedule", "heads"),
    [("6 0 * * *", "01 02 03"), ("@hourly", "00 01 02"), ("*/5 * * * *", "00 05 10")],
)
def test_the_heads_of_a_narrow_grid_tell_its_runs_apart(schedule, heads):
    Task("a", dag=(dag := DAG("d", schedule=schedule)))
    texts = re.findall(r">(\d\d)<", draw_grid(simulate(dag, runs=12)).svg())
    assert texts[:3] == heads.split()
