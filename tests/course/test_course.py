"""What counts as solved, progress, the drill, and exercises of one's own."""

import json
import re
import threading
import time
from collections import Counter
from datetime import datetime, timedelta
from html import unescape
from pathlib import Path

import pytest

from tests.course import check, sheet, text
from tests.lessons import run_magic
from trigger_lab import DAG, LabError, Task, Wait, load
from trigger_lab.course import (
    course_map,
    drill,
    exercise,
    experiment,
    following,
    my_airflow,
    panels,
    pick_airflow,
    predict,
    progress,
    repair,
    write,
)
from trigger_lab.course.drill import question
from trigger_lab.course.lessons import find, lessons
from trigger_lab.course.variants import EVERYDAY, variant
from trigger_lab.course.waiting import waiting
from trigger_lab.pictures import run_graph

NIGHT, FAILURE = "00.the_night", "01.a_failure"
FILE = """
from airflow.sdk import DAG, task

with DAG("mine"):

    @task
    def load(): ...

    @task
    def tidy(): ...

    load() >> tidy()
"""
MENDED = FILE.replace("@task\n    def tidy", '@task(trigger_rule="all_done")\n    def tidy')
GOALS = {"`tidy` runs whatever `load` does": lambda run: run.ran("tidy")}


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    panels._on_my_airflow.clear()  # each test is a notebook of its own


def standing(name):
    return progress.standing(progress.histories().get(name, []))


def right_answer(panel):
    attempt = sheet(panel).attempt
    return attempt.asked.solve(attempt.airflow)[0]


def miss(panel):
    return check(panel, dict.fromkeys(right_answer(panel), "running"))


def test_answers_progress_and_version_come_back():
    pick_airflow().dropdowns["airflow"].value = "2.11"
    check(exercise(NIGHT), {"run": "success"})
    again = exercise(NIGHT)
    assert (again.dropdowns["run"].value, my_airflow()) == ("success", "2.11")
    assert "You have solved" in text(again) and "Airflow 2.11" in text(again)


def test_a_miss_gets_a_nudge_a_second_the_answer_and_then_only_a_variant_solves():
    panel = exercise(NIGHT)
    assert check(panel, {"run": "failed"}) is False
    assert "Most people say so" in text(panel) and "success" not in panel.page.status
    assert "cleanup: ?" in panel.page.main.alt and standing(NIGHT) == "tried"
    panel = exercise(NIGHT)  # reopening gives no new tries
    check(panel, {"run": "running"})
    assert "the DAG run is success" in text(panel) and "cleanup: success" in panel.page.main.alt
    assert check(panel, {"run": "success"}) and standing(NIGHT) == "seen"
    assert "does not count" in text(panel)
    panel.act("variant")
    assert right_answer(panel) != {"run": "success"} and panel.dropdowns["run"].value == ""
    assert miss(panel) is False and check(panel, right_answer(panel)) and standing(NIGHT) == "seen"
    panel.act("variant")
    assert check(panel, right_answer(panel)) and standing(NIGHT) == "later"


@pytest.mark.parametrize("first", [miss, lambda panel: panel.act("hint")])
def test_a_right_answer_after_a_miss_or_a_hint_is_solved_later(first):
    first(panel := exercise(NIGHT))
    assert check(panel, {"run": "success"}) and standing(NIGHT) == "later"


def test_every_wrong_pick_is_echoed_and_the_evidence_is_about_the_first():
    panel = exercise(FAILURE)
    wrong = right_answer(panel) | {"merge": "skipped", "report": "failed"}
    miss(panel), check(panel, wrong)
    assert "You said skipped for merge." in text(panel) and "failed for report." in text(panel)
    assert panel.page.focus == "merge"


@pytest.mark.parametrize("name", [NIGHT, "11.no_sales"])
def test_the_same_answer_twice_is_one_try(name):
    panel = exercise(name)
    [(key, right)] = (answer := right_answer(panel)).items()
    wrong = next(v for v in panel.model.choices()[key].options.values() if v not in ("", right))
    for each in (panel, panel, exercise(name)):
        assert check(each, {key: wrong}) is False and "one more try" in text(each)
    assert check(panel, answer) and check(panel, answer) and standing(name) == "later"
    assert [entry.right for entry in progress.entries()] == [False, True]


def reopen(name):
    panel = exercise(name)
    if "← The mystery" in text(panel):
        panel.act("turn")
    return panel


def let_pass(hours):
    lines = [json.loads(line) for line in Path(progress.FILE).read_text().split("\n")[1:]]
    for line in lines:
        line["time"] = (datetime.fromisoformat(line["time"]) - timedelta(hours=hours)).isoformat()
    Path(progress.FILE).write_text("".join(f"\n{json.dumps(line)}" for line in lines))


@pytest.mark.parametrize(
    "name",
    ["03.the_join", "01.green_and_empty", "11.no_sales", "06.missing_pool", "02.look_alikes"],
)
def test_solution_warns_first_and_a_rest_gives_the_exercise_back(name):
    panel = exercise(name)
    panel.act("ask_for_solution")
    assert "Are you sure?" in text(panel) and "wait 12 hours" in text(panel)
    panel.act("keep_trying")
    assert "Are you sure?" not in text(panel) and standing(name) == "not tried"
    panel.act("solution")
    assert check(panel, right_answer(panel)) and standing(name) == "seen"
    let_pass(11)
    early = reopen(name)
    assert "come back in 1 hour " in text(early) and "Start again" not in early.page.below
    let_pass(1)
    later = reopen(name)
    assert "Start again" in later.page.below
    later.act("variant")
    later.act("check")
    assert "then press Check" in text(later)  # the old answer is gone
    assert check(later, right_answer(later)) and standing(name) == "later"


def test_solution_needs_no_warning_where_a_variant_is_at_hand():
    (panel := exercise(NIGHT)).act("ask_for_solution")
    assert "the DAG run is success" in text(panel) and "Try a fresh variant" in panel.page.below


def shown_cell(panel):
    return unescape(re.search("<pre.*?>(.*)</pre>", panel.page.main, re.S)[1])


def test_a_written_dag_starts_again_from_its_starter():
    task = find("02.postage")
    run_magic(task.cell(task.dag)).act("solution")
    let_pass(24)
    pasted = run_magic(task.cell(task.solution))
    assert check(pasted, {}) and standing(task.name) == "seen"
    pasted.act("again")
    assert shown_cell(pasted) == task.cell(task.dag) and check(pasted, {}) is None
    assert check(run_magic(task.cell(task.solution)), {}) and standing(task.name) == "later"


def test_an_answer_is_restored_only_if_the_cell_has_lost_it():
    task = repair("own.tidy", FILE, question="So that:", goals=GOALS, solution=MENDED).made
    wrong = MENDED.replace("all_done", "one_failed")

    def offered(code):
        panel = run_magic(task.cell(code))
        if "Restore my answer" not in text(panel):
            return None
        panel.act("restore")
        return shown_cell(panel)

    assert offered(FILE) is None
    check(run_magic(task.cell(wrong)), {})
    assert [offered(FILE), offered(wrong), offered(MENDED)] == [task.cell(wrong), None, None]
    check(run_magic(task.cell(MENDED)), {})
    assert {offered(code) for code in (FILE, wrong, "a slip(")} == {task.cell(MENDED)}
    assert offered(MENDED) is None


def test_a_cell_that_waits_tells_its_standing_from_the_progress_file():
    task = repair("own.tidy", FILE, question="So that:", goals=GOALS, solution=MENDED).made
    wrong = MENDED.replace("all_done", "one_failed")
    assert "not checked this code" in text(waiting(task.name, wrong))
    check(run_magic(task.cell(wrong)), {})
    assert "last check said: This goal is missed" in text(waiting(task.name, wrong))
    check(run_magic(task.cell(MENDED)), {})
    assert "You have solved" in text(waiting(task.name, MENDED))
    other = text(waiting(task.name, wrong))
    assert "with another answer" in other and "Restore my answer" in other and "So that:" in other


@pytest.mark.parametrize("number", [1, 2])
def test_a_variant_keeps_its_exercises_point(number):
    def run_of(name):
        task = find(name)
        fresh = variant(task, name, task.ask, number, "3.4")
        return fresh.scenario("3.4"), fresh.play(fresh.scenario("3.4"))

    case, run = run_of("09.late_file")
    assert isinstance(case.script("has_file"), Wait) and run.states["has_file"] == "failed"
    assert run_of("04.always")[0].get("delete.trigger_rule") == "always"
    assert run_of("07.never_ran")[1].state == "running"


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "utf-8-sig"])
def test_progress_that_an_editor_saved_opens_whole_and_grows(encoding):
    check(exercise(NIGHT), {"run": "success"})
    file = Path(progress.FILE)
    file.write_text(file.read_text().strip(), encoding, newline="\r\n")
    exercise(FAILURE).act("solution")
    assert (standing(NIGHT), standing(FAILURE), progress.damage()) == ("first try", "seen", "")


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda file: file.write_bytes(file.read_bytes()[:-9]), "line 2 could not be read"),
        (lambda file: file.write_bytes(b"PK\x03\n[1]"), "lines 1 and 2 could not be read"),
        (lambda file: file.write_bytes(b"\0" * 99), "there is no text"),
        (lambda file: (file.unlink(), file.mkdir()), "could not be read (Is a directory)"),
    ],
)
def test_what_cannot_be_read_of_the_progress_file_is_named(spoil, words):
    check(exercise(NIGHT), {"run": "success"})
    spoil(Path(progress.FILE))
    for panel in (course_map(), exercise(NIGHT), drill()):
        assert words in text(panel) and progress.FILE in text(panel)
        panel.close()


def test_a_prediction_is_answered_on_the_graph():
    panel = exercise(FAILURE)
    panel.act("task", "orders")
    assert not panel.page.menu and "not part of the question" in text(panel) and not panel.page.why
    panel.act("task", "merge")
    assert "upstream_failed" in panel.page.menu
    panel.act("pick", "skipped")
    assert panel.dropdowns["merge"].value == "skipped" and not panel.page.menu


def test_a_repair_shows_its_result_only_after_check():
    panel = exercise("03.the_join")
    assert "publish: skipped" in panel.page.main.alt
    panel.dropdowns["publish.trigger_rule"].value = "all_done"
    assert "publish: ?" in panel.page.main.alt and not panel.page.why
    assert check(panel, {}) is False and "publish: success" in panel.page.main.alt


def test_solved_is_not_said_of_a_dag_that_is_broken_now():
    task = repair("own.tidy", FILE, question="So that:", goals=GOALS, solution=MENDED).made
    mended = run_magic(task.cell(MENDED))
    assert "tidy: ?" in mended.page.main.alt and check(mended, {})
    assert 'trigger_rule="all_done"' in progress.entries()[-1].code
    assert "You have solved" in text(run_magic(task.cell(MENDED)))
    assert "with another answer" in text(run_magic(task.cell(FILE)))


def test_a_solved_mystery_reopens_on_its_unfinished_repair():
    panel = exercise("11.no_sales")
    assert not panel.page.why and "Now repair it" not in text(panel)
    assert check(panel, right_answer(panel)) and panel.page.why and "Now repair it" in text(panel)
    again = exercise("11.no_sales")
    assert sheet(again).attempt.exercise is find("11.no_sales").then
    assert "You have solved" not in text(again)


def test_format_1_opens_whole_and_damaged_lines_cost_only_themselves():
    Path(progress.FILE).write_bytes(
        b'{"format": 1, "airflow": "3.1"}\r\n\xff\xfe\n[1]\n{"format": 1, "exercise": []}\n'
        b'{"format": 1, "exercise": "01.a_failure", "right": false, "answer": {"merge": ["x"]}}\n'
        b'{"format": 1, "exercise": "01.green_and_empty", "right": true, "answer": '
        b'{"orders": "succeeds", "refunds": "skips itself", "merge": "succeeds"}}\n'
        b'{"format": 1, "exercise": "drill.one_done.0.7", "right": true, "answer": {}}\n'
        b'{"format": 1, "exercise": "01.gr'
    )
    check(exercise(NIGHT), {"run": "success"})
    assert (standing(NIGHT), standing(FAILURE), my_airflow()) == ("first try", "tried", "3.1")
    reach = exercise("01.green_and_empty")
    assert reach.dropdowns["refunds"].value == "skipped" and "You have solved" in text(reach)
    assert "Question 8" in text(drill()) and "1 of 1 right" in text(drill())


def test_progress_keeps_times_hints_solution_and_values_not_labels():
    panel = exercise("01.green_and_empty")
    panel.act("hint"), check(panel, {"refunds": "failed"}), panel.act("solution")
    lines = [json.loads(line) for line in Path(progress.FILE).read_text().split("\n")[1:]]
    assert [line["event"] for line in lines] == ["hint", "check", "solution"]
    assert lines[1]["answer"] == {"orders": "success", "refunds": "failed", "merge": "success"}
    assert all(line["time"] for line in lines)


def test_a_full_disk_is_named_and_the_answer_is_saved_later(tmp_path):
    resource = pytest.importorskip("resource")
    limits, panel = resource.getrlimit(resource.RLIMIT_FSIZE), exercise(NIGHT)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20, limits[1]))  # a part of the line still fits
    try:
        check(panel, {"run": "success"})
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "Progress is not saved" in text(panel) and "File too large" in text(panel)
    exercise(FAILURE).act("hint")
    saved = progress.parse(Path(progress.FILE).read_bytes())
    assert [entry.exercise for entry in saved] == [NIGHT, FAILURE]


def test_the_course_map_follows_by_itself():
    panel = course_map()
    check(exercise(NIGHT), {"run": "success"})
    exercise(FAILURE).act("solution")
    for _ in range(300):
        if f"{FAILURE}: seen" in panel.page.main:
            break
        time.sleep(0.1)
    panel.close()
    assert f"{NIGHT}: first try" in panel.page.main and f"{FAILURE}: seen" in panel.page.main


def test_the_drill_repeats_with_its_seed_leans_towards_misses_and_rewards_no_habit():
    def questions():
        return [question(7, n, "2.11") for n in range(80)]

    def rules():
        return Counter(each.dag.get_task("report").trigger_rule for each in questions())

    before = rules()
    assert before == rules() and len(before) > 10 and before.most_common(1)[0][0] in EVERYDAY
    answers = Counter(tuple(each.solve("2.11")[0].values()) for each in questions())
    assert max(answers.values()) <= 80 / 3
    for place in ("7.1", "7.2"):
        progress.save(exercise=f"drill.one_done.{place}", drill=place, right=False)
        progress.save(exercise=f"drill.one_done.{place}", drill=place, right=True)
    assert rules()["one_done"] > 2 * before["one_done"]


def test_the_drill_keeps_a_miss_in_its_tally_and_resumes_after_a_skip():
    panel = drill()
    miss(panel), check(panel, right_answer(panel))
    assert "0 of 1 right" in text(panel)
    panel.act("next"), panel.act("next")
    assert check(panel, right_answer(panel)) and "Question 3" in text(panel)
    assert "Question 4" in text(drill()) and "1 of 2 right" in text(drill())


def test_the_drill_brings_back_what_was_missed_in_a_lesson():
    exercise(NIGHT).act("solution"), exercise("03.the_join").act("solution")
    panel = drill()
    for lesson in ("00", "03"):
        panel.act("next")
        assert f"from lesson {lesson}" in text(panel) and check(panel, right_answer(panel))
        panel.act("next")
    assert standing(NIGHT) == "later" and standing("03.the_join") == "seen"


def test_the_manuals_own_exercises_work_as_it_says():
    page = (Path(__file__).parents[2] / "docs/writing-lessons.md").read_text("utf-8")
    names = {}
    for code in re.findall(r"```python\n(.*?)```", page, re.S):
        exec(code, names)
    assert check(exercise("team.silent_night"), {"report": "upstream_failed", "run": "success"})
    find("team.red_night").verify("3.4")
    assert "%%dag --exercise team.red_night" in text(exercise("team.red_night"))
    assert check(run_magic(find("team.red_night").solve("3.4")[1]), {})


def test_an_exercise_takes_a_loaded_dag_and_keeps_its_authors_text_as_text():
    Path("mine.py").write_text(FILE)
    asked = predict(
        "own.a", load("mine.py")["mine"], {"load": "failed"}, ask="tidy", question="<i>"
    )
    assert "&lt;i&gt;" in asked.panel().page.above
    assert check(asked.panel(), {"tidy": "upstream_failed"}) and standing("own.a") == "first try"


@pytest.mark.parametrize(
    ("make", "error"),
    [
        (lambda: repair("x", MENDED, question="", goals=GOALS, solution=MENDED), "solved before"),
        (lambda: repair("x", FILE, question="", goals=GOALS, solution=FILE + "#"), "solution of x"),
        (lambda: predict("x", FILE, ask=["tidi"]), "Did you mean 'tidy'"),
        (lambda: predict("x", FILE, ask=["tidy"], hint="a"), "Did you mean 'hints'"),
        (lambda: predict(FILE, FILE, ask=["tidy"]), "The name comes first"),
    ],
)
def test_an_unsound_exercise_is_refused_in_its_authors_cell(make, error):
    with pytest.raises(LabError, match=error):
        make().panel()


@pytest.mark.parametrize(
    ("old", "new", "right", "words"),
    [
        ("all_done", "none_skipped", True, "Right"),
        ("all_done", "one_failed", False, "when nothing goes wrong"),
        ("tidy", "clean", False, "must have tidy"),
        ("def load(): ...", "def load(): raise ValueError", False, "As it is written, load fails"),
        ('"mine"', '"mine", on_failure_callback="page"', False, "Give it a function"),
        (
            '"all_done"',
            '"all_done", retries=1, retry_exponential_backoff=True',
            None,
            "cannot be judged",
        ),
    ],
)
def test_written_code_is_judged_by_what_it_does(old, new, right, words):
    task = write("own.write", question="Write `load`.", goals=GOALS, solution=MENDED).made
    panel = run_magic(task.cell(MENDED.replace(old, new)))
    assert check(panel, {}) is right and words in text(panel)


def test_an_experiment_outlives_a_renamed_task():
    experiment("own.lab", FILE, {"load": "failed"}, controls=["load", "tidy"], hide=["load"])
    panel = run_magic("%%dag --lab own.lab\n" + FILE.replace("load", "fetch"))
    assert list(panel.dropdowns) == ["tidy"] and panel.run.states["fetch"] == "success"


@pytest.mark.parametrize(("rule", "right"), [("none_failed", True), ("one_success", False)])
def test_a_repair_takes_a_dag_in_the_short_spelling(rule, right):
    with DAG("mine") as dag:
        [Task("orders"), Task("refunds")] >> Task("merge", trigger_rule=rule) >> Task("report")
    assert check(exercise("01.no_refunds", dag), {}) is right


def test_a_cell_with_an_error_keeps_its_goals_and_hints_and_costs_no_try():
    task = find("03.old_prices")
    panel = run_magic(task.cell(task.solution.replace("none_failed_min", "none_fail_min")))
    panel.act("check"), panel.act("hint")
    assert "Did you mean" in str(panel.error) and "nothing was picked" in text(panel)
    assert [entry.event for entry in progress.entries()] == ["hint"] and "Hint 1" in text(panel)


def test_a_task_named_run_is_asked_about_apart_from_the_dag_run():
    with DAG("own") as dag:
        Task("first") >> Task("run") >> Task("tidy", trigger_rule="all_done")
    panel = predict("own.run", dag, {"first": "failed"}, ask=["run", "the DAG run"]).panel()
    assert [each.description for each in panel.dropdowns.values()] == ["run", "the DAG run"]
    assert check(panel, {"run": "success", "the DAG run": "success"}) is False
    assert "You said success for run." in text(panel) and "Look again at run" in text(panel)
    panel.act("task", "run"), panel.act("pick", "upstream_failed"), panel.act("check")
    assert "✓ Right" in text(panel) and "run is upstream_failed" in text(panel)


def test_only_an_argument_lets_timing_decide_an_answer():
    with DAG("own", fail_fast=True) as dag:
        Task("load", duration=20), Task("slow", duration=60)
    given = {"ask": ["slow"], "question": "Mind the timing."}
    with pytest.raises(LabError, match="timing_is_given=True"):
        predict("own.race", dag, {"load": "failed"}, **given).verify()
    panel = predict("own.race", dag, {"load": "failed"}, **given, timing_is_given=True).panel()
    assert check(panel, {"slow": "failed"})


def test_the_tasks_that_an_answer_must_have_can_be_declared():
    goals = {"it is tidied up": lambda run: run.ran("tidy")}
    task = write("own.w", question="Not `load`.", goals=goals, solution=MENDED, tasks=["tidy"]).made
    assert check(run_magic(task.cell(MENDED.replace("load", "fetch"))), {})
    assert check(panel := run_magic(task.cell(MENDED.replace("tidy", "clean"))), {}) is False
    assert "must have tidy" in text(panel)


def test_the_course_map_reads_the_names_that_each_lesson_defines():
    for lesson in lessons().values():
        assert lesson.exercise_names == [each.name for each in lesson.exercises()]


def test_live_panels_share_one_thread_which_ends_with_the_last_of_them(monkeypatch):
    monkeypatch.setattr(following, "_followers", followers := [])
    before = set(threading.enumerate())
    panels = [course_map() for _ in range(5)]
    [thread] = set(threading.enumerate()) - before
    for panel in panels:
        panel.close()
    thread.join(30)
    assert not thread.is_alive() and not followers


@pytest.mark.parametrize(("airflow", "cause"), [("3.4", "fetch[0]"), ("2.11", "fetch[1]")])
def test_the_bold_arrow_of_an_item_comes_from_the_item_that_decided(airflow, cause, monkeypatch):
    drawn = []
    monkeypatch.setattr(run_graph, "draw_graph", lambda *given: drawn.extend(given))
    run = find("10.shops").play(find("10.shops").scenario(airflow))
    run_graph.RunGraph(run, causes=run.why("shop.alert[0]").edges).draw()
    _, arrows, bold, _ = drawn
    assert {edge for edge in bold if edge[0] != "names"} == {(f"shop.{cause}", "shop.alert[0]")}
    assert (f"shop.{cause}", "shop.alert[0]") in arrows


def test_the_version_picker_changes_the_panels_of_its_page_and_keeps_what_was_entered():
    asked, pinned, lab = exercise(NIGHT), exercise("13.late_file"), exercise("00.nightly")
    task = find("06.after_the_outage")
    old_name = task.solution.replace("max_active_tis_per_dag", "task_concurrency")
    old_name = old_name.replace(
        ".sdk import DAG, task", " import DAG\nfrom airflow.decorators import task"
    )
    written = run_magic(task.cell(old_name))
    asked.dropdowns["run"].label = "failed"
    lab.dropdowns["cleanup.trigger_rule"].label = "all_success"
    assert written.error
    pick_airflow().dropdowns["airflow"].label = "2.11"
    assert "Airflow 2.11" in text(asked) and asked.dropdowns["run"].label == "failed"
    assert "Airflow 3.4" in text(pinned) and check(written, {})
    assert (lab.run.plan.version.name, lab.run.state) == ("2.11", "failed") and lab.model.hidden


def test_what_a_question_has_told_is_not_repeated_and_the_rest_is_code():
    with DAG("told", fail_fast=True) as dag:
        Task("load", retries=1, retry_delay=45, duration=30) >> Task("report")
    asked = predict("mine.told", dag, {"load": "failed"}, ask="run", told=["load", "retries"])
    shown = text(asked.panel())
    assert "DAG(fail_fast=True); load(retry_delay=timedelta(seconds=45));" in shown
    assert "load takes 30 s" in shown and "load fails" not in shown
    assert "Settings" not in text(exercise("06.who_first"))
    fresh = variant(find(FAILURE), FAILURE, find(FAILURE).ask, 1, "3.4")
    assert find(FAILURE).told and not fresh.told
    with pytest.raises(LabError, match="laod"):
        predict("mine.told", dag, ask="run", told="laod").verify()


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("08.silent_pager", "Airflow called no callback. So nobody was paged."),
        ("06.two_teams", "of `marketing` ran from 0:00 to 0:30, `charge` ran from 0:15 to"),
        ("07.the_stall", "This goal is missed when `balance` fails in run 2:"),
        ("13.monday", "Airflow created 1 run, dated 2026-01-03."),
        ("14.bike_billing", "which is upstream_failed"),
    ],
)
def test_a_missed_goal_says_what_it_found(name, words):
    found = find(name).fault(find(name).scenario("3.4"))
    assert words in found.text, found.text
