"""The worksheet, its key and the cheat sheet, as text. tests/browser/test_paper.py prints them."""

import os
import re
import subprocess
from html import unescape
from itertools import product

import pytest

from tests.lessons import FOLDER, cells, run_cells
from trigger_lab import DAG, Task, cli
from trigger_lab.course import cheat_sheet, mystery, predict, reach, repair, tell_apart, write
from trigger_lab.course.exercises import Mystery
from trigger_lab.course.lessons import DEFINED, lessons
from trigger_lab.course.progress import COURSE_VERSIONS
from trigger_lab.dag.errors import LabError
from trigger_lab.engine.versions import VERSIONS
from trigger_lab.teach.printables import worksheet, write_worksheet
from trigger_lab.teach.printables.answers import answer
from trigger_lab.teach.printables.questions import question
from trigger_lab.why.words import plain

FILE = """from airflow.sdk import DAG, task

with DAG("night"):

    @task
    def load(): ...

    @task
    def tidy(): ...

    load() >> tidy()
"""
MENDED = FILE.replace("@task\n    def tidy", '@task(trigger_rule="all_done")\n    def tidy')
TIDY = {"question": "See that:", "goals": {"`tidy` runs": lambda run: run.ran("tidy")}}
SCREEN_WORDS = r"(?i)\b(?:drop-?downs?|cells?|click(?:ed|ing)?|press(?:es|ed|ing)?|shift\+enter)\b"


def text(page):
    page = re.sub(r"<style>.*?</style>|</?(code|b|i)\b[^>]*>", "", page, flags=re.DOTALL)
    return " ".join(unescape(re.sub("<[^>]*>", " ", page)).split())


def sections(path):
    found = re.findall("<section.*?</section>", path.read_text("utf-8"), re.DOTALL)
    return {text(each).split()[0]: text(each) for each in found}


@pytest.fixture(autouse=True)
def forget_our_exercises():
    yield
    for name in [name for name in DEFINED if name.startswith("paper.")]:
        del DEFINED[name]


@pytest.fixture(scope="module", params=COURSE_VERSIONS)
def course(request, tmp_path_factory):
    """The version, then the questions and the answers by the exercises' names."""
    files = write_worksheet(tmp_path_factory.mktemp("paper"), airflow=request.param)
    return request.param, *map(sections, files)


def test_each_exercise_is_asked_and_answered_and_a_mystery_is_followed_by_its_repair(course):
    airflow, asked, answered = course
    tasks = [task for lesson in lessons().values() for task in lesson.exercises()]
    assert list(asked) == list(answered) and asked.keys() == {task.name for task in tasks}
    for task in tasks:
        assert f"(Airflow {task.airflow or airflow})" in asked[task.name]
        assert f"which is false: “{plain(task.misconception)}”" in answered[task.name]
        if isinstance(task, Mystery) and task.then:
            assert list(asked)[list(asked).index(task.name) + 1] == task.then.name


def test_paper_speaks_of_no_screen(course):
    _, asked, answered = course
    pages = [*asked.items(), *answered.items()]
    found = {(name, word) for name, page in pages for word in re.findall(SCREEN_WORDS, page)}
    assert found == set(), "reword these in notebooks/sources"
    assert not [name for name, page in pages if "%%dag" in page]


def test_the_workshop_has_the_exercises_that_its_source_names(tmp_path, monkeypatch):
    first, second = (task.name for task in lessons()["03"].exercises()[:2])
    source = f'# Short\n\n```python reuse\n"{second}"\n"{first}"\n```\n'
    (tmp_path / "workshop.md").write_text(source)
    monkeypatch.setattr(worksheet, "SOURCES", tmp_path)
    for path in write_worksheet(tmp_path, ["Workshop"]):
        assert list(sections(path)) == [second, first]


@pytest.mark.parametrize(
    "typed",
    [["3", "5"], ["05", "03", "3"], ["3,5"], ["03_branching,", "05_fail_fast.ipynb"], ["3, 5"]],
)
def test_lessons_can_be_typed_in_many_ways(typed):
    assert list(worksheet.chosen(typed)) == ["03", "05"]


@pytest.mark.parametrize(
    ("typed", "airflow", "message"),
    [
        (["3", "99"], "3.4", "no lesson '99'. Choose from 00, "),
        (["03_pools"], "3.4", "no lesson '03_pools'"),
        ([","], "3.4", "Name a lesson"),
        ([], "2.2", "not written for Airflow 2.2. Choose .*2.11"),
    ],
)
def test_a_wrong_choice_is_named_and_nothing_is_written(tmp_path, typed, airflow, message):
    with pytest.raises(LabError, match=message):
        write_worksheet(tmp_path, typed, airflow)
    assert not list(tmp_path.iterdir())


def test_a_prediction_shows_no_state_and_has_a_grid_for_several_runs():
    one, several = (
        predict("paper.p", FILE, {"load": "failed"}, ask=["tidy", "run"], runs=runs).made
        for runs in (1, 3)
    )
    assert "Grid of runs" not in question(one, "3.4")
    assert "Grid of runs" in (page := question(several, "3.4")) and "failed" not in page
    assert text(page).endswith("tidy is the DAG run is")
    assert "tidy is upstream_failed and the DAG run is failed." in text(answer(one, "3.4"))


def test_settings_are_sentences_with_endings_to_tick():
    controls = {"load": None, "load.retries": [0, 1], "fail_fast": None, "pools.db": [1, 2]}
    controls |= {"load.duration": [10, 60], "repairs": None, "tidy.trigger_rule": None}
    more = {"controls": controls, "solution": {"load": "success"}, "pools": {"db": 1}}
    task = repair("paper.r", FILE, {"load": "failed"}, **TIDY, **more).made
    page = text(question(task, "2.11"))
    for sentence in (
        "If load runs, it … succeeds fails (as now) skips itself",
        "Set retries of load to … 0 (as now) 1",
        "Set fail_fast of the DAG to … False (as now) True",
        "The pool db … has 1 slot (as now) has 2 slots",
        "load takes … 10 s (as now) 1 min",
        "In Airflow's UI, you … do nothing (as now) clear load in run 1",
        "Give tidy the rule … all_success (as now) all_done",
    ):
        assert sentence in page
    assert "all_done_min_one_success" not in page
    assert "all_done_min_one_success" in question(task, "3.4")


def test_the_key_lists_just_the_answers_that_pass():
    controls = {"load": ["success", "failed"], "tidy.trigger_rule": ["all_success", "all_done"]}
    controls["load.retries"] = [0, 1]
    more = {"question": "Tidy up.", "controls": controls, "solution": {"load": "success"}}
    task = reach("paper.r", FILE, {"load": "failed"}, goal={"tidy": "success"}, **more).made
    rows = re.findall("<tr>(<td>.*?)</tr>", answer(task, "3.4"))
    assert list(map(text, rows)) == ["succeeds (any) (any)", "fails all_done (any)"]
    task.goal = {"load": "failed", "tidy": "success"}
    told = "Answer: If load runs, it fails. Give tidy the rule all_done. The rest does not matter."
    assert told in text(answer(task, "3.4"))


def test_code_is_printed_with_room_to_write_and_the_key_marks_what_changed():
    mend = repair("paper.c", FILE, {"load": "failed"}, solution=MENDED, **TIDY).made
    assert text(FILE) in text(page := question(mend, "3.4")) and "all_done" not in page
    marked = dict(re.findall("<span class='(new|gone)'> *(.*)\n", unescape(answer(mend, "3.4"))))
    assert marked == {"gone": "@task", "new": '@task(trigger_rule="all_done")'}
    fresh = write("paper.w", solution=MENDED, **TIDY).made
    assert question(fresh, "3.4").count("class='line'") >= 6
    assert text(MENDED) in text(answer(fresh, "3.4"))


def test_telling_apart_names_the_rules_and_the_key_says_what_each_does():
    rules = ("all_success", "none_failed")
    task = tell_apart("paper.t", rules, question="Find some.", solution=["skipped"]).made
    assert "With all_success, the task With none_failed, the task" in text(question(task, "3.4"))
    assert re.search("is skipped: all_success.*runs: none_failed", text(answer(task, "3.4")))


def a_mystery(words=""):
    suspects = [(f"no retry{words}", {"load.retries": 1}, f"It fails again.{words}")]
    suspects.append(("the rule", {"tidy.trigger_rule": "all_done"}, "It needs a success."))
    more = {"question": f"Why?{words}", "suspects": suspects, "explain": "tidy"}
    more |= {"cured": lambda run: run.ran("tidy"), "reason": words, "misconception": words}
    return mystery("paper.m", f"{FILE}# {words}", {"load": "failed"}, **more).made


def test_a_mystery_has_evidence_code_and_suspects_and_only_its_key_says_why():
    task = a_mystery()
    asked, key = text(question(task, "3.4")), text(answer(task, "3.4"))
    assert re.search("✕ failed.*def tidy.*A. no retry B. the rule", asked)
    assert "The cause: B, the rule. It needs a success." in key
    assert "Not A, no retry. It fails again." in key
    for line in map(plain, task.play(task.scenario("3.4")).why("tidy").lines):
        assert line in key and line not in asked


def test_an_authors_text_stays_text(tmp_path):
    words = "</pre></style><img src=x> &amp; '"
    for page in (question(a_mystery(words), "3.4"), answer(a_mystery(words), "3.4")):
        assert "<img" not in page and text(page).count(words) >= 3
    assert "<img" not in cheat_sheet("3.4").save(tmp_path / "a.html", words).read_text("utf-8")


def test_a_graph_wider_than_the_page_becomes_a_table_with_its_arrows():
    with DAG("long") as dag:
        Task("a") >> Task("b") >> Task("c") >> Task("d") >> Task("e", trigger_rule="all_done")
    page = question(predict("paper.p", dag, {"a": "failed"}, ask="e").made, "3.4")
    assert "<svg" not in page and "d c all_success ? e d all_done ?" in text(page)


def test_only_a_file_that_is_ours_and_unchanged_is_replaced(tmp_path, capsys):
    path = tmp_path / "rules.html"
    assert cheat_sheet("2.11").save(path) == cheat_sheet("3.4").save(str(path)) == path
    ours = path.read_bytes()
    assert b"Airflow 3.4" in ours and not capsys.readouterr().err
    for theirs in (ours.replace(b"Why is", b"How is"), ours + b"More", b"\xff my own"):
        path.write_bytes(theirs)
        assert cheat_sheet("3.4").save(path).name == "rules-new.html"
        assert path.read_bytes() == theirs and "rules-new.html" in capsys.readouterr().err
    (tmp_path / "rules-new.html").write_text("Mine too")
    (tmp_path / "rules-new2.html").mkdir()
    assert cheat_sheet("3.4").save(path).name == "rules-new3.html"
    assert (tmp_path / "rules-new.html").read_text() == "Mine too"


def test_the_cheat_sheet_has_just_the_rules_of_its_version():
    for (name, version), rule in product(VERSIONS.items(), VERSIONS["3.4"].rule_names):
        assert (f"<b>{rule}</b>" in cheat_sheet(name)) == (rule in version.rule_names)
    assert "fail_stop" in cheat_sheet("2.11") and "fail_fast" in cheat_sheet("3.4")


def test_the_cheat_sheet_is_saved_as_its_notebook_says(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    notebook = FOLDER / "cheat_sheet.ipynb"
    (typed,) = re.findall("run `(.*?)` in a new cell", "".join(cells(notebook, "markdown")))
    page, path = run_cells([*cells(notebook, "code"), typed])
    assert page in (tmp_path / "cheat-sheet.html").read_text("utf-8") and path.is_file()


def test_the_guides_commands_fill_one_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    guide = (FOLDER.parent / "docs" / "instructors.md").read_text("utf-8")
    commands = set(re.findall("trigger-lab (worksheet .*)\n", guide.partition("## On paper")[2]))
    assert [cli.main(command.split()) for command in commands] == [0, 0, 0]
    assert len(list((tmp_path / "handouts").iterdir())) == 6
    assert len(sections(tmp_path / "handouts" / "worksheet-workshop.html")) >= 8


def test_the_printed_code_imports_on_the_version_of_the_worksheet(airflow_python, tmp_path):
    airflow = "2.11"
    pages = write_worksheet(tmp_path / "paper", airflow=airflow)
    html = "".join(path.read_text("utf-8") for path in pages)
    ours = re.findall(rf"<section(?:(?!</section).)*\(Airflow {airflow}\).*?</section>", html, re.S)
    blocks = re.findall("<pre>(.*?)</pre>", "".join(ours), re.S)
    kept = (re.sub("<span class='gone'>.*?</span>|<.*?>", "", each, flags=re.S) for each in blocks)
    files = [code for code in map(unescape, kept) if "import" in code]
    for number, code in enumerate(files):
        (tmp_path / f"file_{number}.py").write_text(code)
    script = f"import runpy\nfor n in range({len(files)}): runpy.run_path(f'file_{{n}}.py')"
    home = os.environ | {"AIRFLOW_HOME": str(tmp_path / "home")}
    subprocess.run([airflow_python(airflow), "-c", script], cwd=tmp_path, env=home, check=True)
    assert len(files) > 30 and "airflow.sdk" not in "".join(files)
