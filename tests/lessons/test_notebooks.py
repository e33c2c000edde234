"""The notebooks are what their sources give, and can be worked through as they tell a learner."""

import json
import re
import shutil
from html import escape, unescape

import pytest

from tests.course import check, sheet, text
from tests.lessons import FOLDER, cells, exercises_of, run_cells, run_magic
from tests.lessons.build import NOTES_FILE, all_sources, notebook, notes, picture
from tests.lessons.claims import opening_of
from trigger_lab.course import exercise, progress
from trigger_lab.course.cases import states_for
from trigger_lab.course.exercises import Mystery, Predict
from trigger_lab.course.lessons import lessons
from trigger_lab.course.repairs import Change, FixCode
from trigger_lab.panels.lab import Lab
from trigger_lab.panels.panel import Panel

SOURCES = all_sources()
each_lesson = pytest.mark.parametrize("number", lessons(), ids="lesson_{}".format)
each_source = pytest.mark.parametrize("name", SOURCES, ids="lesson_{}".format)


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(FOLDER / "examples", "examples")


def standing(name):
    return progress.standing(progress.histories().get(name, []))


def test_all_that_is_made_from_the_sources_is_current():
    assert {path.stem for path in FOLDER.glob("*.ipynb")} == SOURCES.keys()
    for name, lesson in SOURCES.items():
        stored = json.loads((FOLDER / f"{name}.ipynb").read_bytes())
        assert stored == json.loads(notebook(lesson)), "run python -m tests.lessons.build"
        if opening_of(lesson):
            stored = (FOLDER / "pictures" / f"{lesson.number}.svg").read_text("utf-8")
            assert re.search('aria-label="(.*?)"', stored)[1] == escape(picture(lesson).alt)
    assert NOTES_FILE.read_text("utf-8") == notes()


@each_source
@pytest.mark.parametrize("airflow", ["3.4", "2.11"])
def test_a_notebook_opens_unsolved_and_each_choice_of_its_labs_draws(name, airflow):
    progress.save(airflow=airflow)
    shown = run_cells(cells(FOLDER / f"{name}.ipynb", "code"))
    for panel in (each for each in shown if isinstance(each, Panel)):
        assert panel.error is None
        if "trigger-lab-exercise" in panel._dom_classes:
            panel.act("check")
            assert "then press Check" in text(panel)
        if isinstance(panel, Lab):
            panel.show_states()
            for key, dropdown in panel.dropdowns.items():
                for index in range(len(dropdown.options)):
                    dropdown.index = index
                    assert panel.error is None or "Airflow" in str(panel.error), key
                panel.load({})
        panel.close()
    assert not progress.histories()


@each_lesson
def test_every_exercise_is_solved_through_its_panel(number):
    for task in exercises_of(number):
        solution, cell = task.solve(task.airflow or "3.4")
        panel = run_magic(cell) if isinstance(task, FixCode) else exercise(task.name)
        assert check(panel, {} if isinstance(task, FixCode) else solution), task.name
        assert standing(task.name) == "first try"
        again = run_magic(cell) if isinstance(task, FixCode) else exercise(task.name)
        if isinstance(task, Mystery) and task.then:
            assert sheet(again).attempt.exercise is task.then or standing(task.then.name)
        else:
            assert "You have solved this one" in text(again), task.name


@each_lesson
def test_a_shown_solution_passes_as_it_says_but_solves_nothing(number):
    for task in (task for task in exercises_of(number) if isinstance(task, Change)):
        panel = run_magic(task.cell(task.dag)) if isinstance(task, FixCode) else exercise(task.name)
        panel.act("solution")
        if isinstance(task, FixCode):
            assert "in place of the whole cell" in text(panel)
            panel = run_magic(unescape(re.search("<pre.*?>(.*)</pre>", panel.page.main, re.S)[1]))
        assert check(panel, {}) and standing(task.name) == "seen", task.name


@each_lesson
def test_answering_wrongly_and_copying_the_feedback_solves_nothing(number):
    for task in (task for task in exercises_of(number) if isinstance(task, Predict)):
        right, _ = task.solve(task.airflow or "3.4")
        states = {name: states_for(task.task_of(name)) for name in right}
        wrong = {n: next(s for s in states[n] if s != right[n]) for n in right}
        panel = exercise(task.name)
        check(
            panel,
            {n: next(s for s in states[n][::-1] if s != right[n]) for n in right},
        )
        for _ in range(4):
            if check(panel, wrong):
                break
            told = unescape(re.sub("<[^>]*>", "", panel.page.status))
            for name in task.ask:
                subject = re.escape(task.subject(name).replace("`", ""))
                if found := re.search(
                    rf"\b{subject} (?:is|has) ({'|'.join(states[name])})\b", told
                ):
                    wrong[name] = found[1]
        assert wrong == right and standing(task.name) == "seen", task.name
