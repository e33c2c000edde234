"""The instructor's guide agrees with the course, and its commands work as printed."""

import re
import shlex
from itertools import accumulate
from pathlib import Path

import pytest

from tests.course import text
from tests.lessons import FOLDER, cells, run_cells
from trigger_lab import cli
from trigger_lab.course import board
from trigger_lab.course.exercises import Exercise, Mystery
from trigger_lab.course.lessons import SOURCES, Lesson, lessons
from trigger_lab.course.repairs import FixCode

GUIDE = (Path(__file__).parents[2] / "docs/instructors.md").read_text("utf-8")
WORKSHOP = Lesson(SOURCES / "workshop.md")


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    Path("class").mkdir()


def timetable(title):
    section = GUIDE.partition(f"## {title}\n")[2].partition("\n## ")[0]
    rows = [line.strip("| ").split(" | ") for line in re.findall(r"^\| \d:.*", section, re.M)]
    starts = accumulate((int(row[1]) for row in rows[:-1]), initial=0)
    assert [row[0] for row in rows] == [f"{start // 60}:{start % 60:02}" for start in starts]
    return rows


def test_the_instructors_page_has_the_workshops_sections_and_exercises_in_order():
    page = Lesson(SOURCES / "instructor.md")
    ours, theirs = (
        re.findall(r"^## (\S+) · (.*) \((\d+) min", each.text, re.M) for each in (page, WORKSHOP)
    )
    starts = list(accumulate((int(minutes) for *_, minutes in ours), initial=0))
    assert ours == theirs and starts.pop() == 90
    assert [row[0] for row in ours] == [f"{start // 60}:{start % 60:02}" for start in starts]
    asked = [each for block in WORKSHOP.blocks for each in WORKSHOP.shown(block)]
    assert re.findall(r'"(\d\d\.\w+)"', page.text) == [each.name for each in asked]
    assert sum(isinstance(each, FixCode) for each in asked) >= 2
    assert all(isinstance(each, Exercise) for each in asked) and isinstance(asked[-1], Mystery)


def test_the_buttons_that_the_guide_and_the_page_name_are_in_the_panels():
    shown = " ".join(map(text, run_cells(cells(FOLDER / "instructor.ipynb", "code"))))
    shown += text(board("class"))
    page = GUIDE.partition("## When a laptop")[0] + (SOURCES / "instructor.md").read_text("utf-8")
    assert [name for name in re.findall(r"\*\*(.*?)\*\*", page) if name not in shown] == []


def test_the_half_day_gives_each_lesson_the_minutes_that_it_names():
    rows = [row for row in timetable("Half a day") if row[2][:2] in lessons()]
    assert {row[2][:2] for row in rows} >= {n for n, each in lessons().items() if each.is_core}
    for _, minutes, title in rows[1:]:
        lesson = lessons()[title[:2]]
        assert title.startswith(lesson.title.replace(" · ", " "))
        assert re.search(r"(?:In|Allow) (\d+) minutes", lesson.text)[1] == minutes, title


def test_any_cell_of_the_workshop_can_be_left_out():
    first, *others = cells(FOLDER / "workshop.ipynb", "code")
    for cell in others:
        [panel] = run_cells([first, cell])
        assert panel.error is None


def test_its_commands_and_cells_work_as_printed():
    blocks = re.findall(r"```(sh|python)\n(.*?)```", GUIDE, re.S)
    commands = [line for kind, code in blocks if kind == "sh" for line in code.splitlines()]
    for line in commands:
        assert line.startswith("python bootstrap.py trigger-lab "), line
        assert cli.run(shlex.split(line, comments=True)[3:]) == 0, line
    assert Path("teaching/workshop.ipynb").exists() and Path("class.csv").exists()
    for panel in run_cells(code for kind, code in blocks if kind == "python"):
        assert panel.error is None and text(panel)
        panel.close()
