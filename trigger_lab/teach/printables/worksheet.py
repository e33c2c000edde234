"""The worksheet and its answer key, for some lessons or the workshop."""

from collections.abc import Callable, Sequence
from pathlib import Path

from markupsafe import Markup

from ...course.cases import NO_INSTANCE, RUN_STATES, TASK_STATES
from ...course.exercises import Exercise
from ...course.lessons import SOURCES, Lesson, lessons
from ...course.progress import COURSE_VERSIONS
from ...dag.errors import LabError
from ...engine.versions import NEWEST
from ...why.words import listing
from .answers import answer
from .page import Page
from .questions import question
from .templates import Macros

HTML = Macros("worksheet.html")
HOW_TO_ANSWER = HTML.how_to_answer([s for s in TASK_STATES if s != NO_INSTANCE], RUN_STATES)


def chosen(typed: Sequence[str]) -> dict[str, Lesson]:
    """The lessons that were typed as "3", "03" or "03_branching", in the course's order."""
    known = lessons() | {path.stem: Lesson(path) for path in SOURCES.glob("workshop*.md")}
    wanted, way_out = set(), f"Choose from {', '.join(known)}."
    words = " ".join(typed).replace(",", " ").split()
    if not words:
        raise LabError(f"Name a lesson after --lessons. {way_out}")
    for word in words:
        name = Path(word).stem.lower() if word.endswith((".ipynb", ".md")) else word.lower()
        found = [k for k, each in known.items() if name.zfill(2) in (k, each.path.stem)]
        if not found:
            raise LabError(f"There is no lesson {word!r}. {way_out}")
        wanted.update(found)
    return {key: lesson for key, lesson in known.items() if key in wanted}


def write_worksheet(folder: Path, typed: Sequence[str] = (), airflow: str = NEWEST) -> list[Path]:
    """Write the exercises of these lessons, or of all, and their key. Returns the two files."""
    if airflow not in COURSE_VERSIONS:
        offered = listing(COURSE_VERSIONS, 9, "or")
        raise LabError(f"The course is not written for Airflow {airflow}. Choose {offered}.")
    if folder.is_file():
        raise LabError(f"{folder} is a file. Name a folder for the worksheet and its key.")
    some = chosen(typed) if typed else {}
    # The names tell one choice from another, so that a folder can hold several handouts.
    ending = "".join(f"-{part}" for part in some)
    ending += "" if airflow == NEWEST else f"-airflow-{airflow}"

    def write(name: str, introduction: str, section: Callable[[Exercise, str], Markup]) -> Path:
        title = f"Trigger Lab {name} · Airflow {airflow}"
        parts = [
            (lesson.title, [section(each, airflow) for each in exercises_of(lesson)])
            for lesson in (some or lessons()).values()
        ]
        page = Page(HTML.handout(title, introduction, parts))
        return page.save(folder / f"{name.replace(' ', '-')}{ending}.html", title)

    return [write("worksheet", HOW_TO_ANSWER, question), write("answer key", "", answer)]


def exercises_of(lesson: Lesson) -> list[Exercise]:
    shown = (each for block in lesson.blocks for each in lesson.shown(block))
    return [each for each in shown if isinstance(each, Exercise)]
