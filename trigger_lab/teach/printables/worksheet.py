"""The worksheet and its answer key, for some lessons or the workshop."""

from collections.abc import Sequence
from html import escape
from pathlib import Path

from ...course.exercises import Exercise
from ...course.lessons import SOURCES, Lesson, lessons
from ...course.progress import COURSE_VERSIONS
from ...course.sheets import states_for
from ...dag.errors import LabError
from ...engine.versions import NEWEST
from ...why.words import listing
from .answers import answer
from .page import Page
from .questions import BLANK, question

HOW = (
    f"<p>Name {BLANK}{BLANK}</p><p class='tl-note'>"
    f"A task is {listing(states_for('a task')[:-1], 20, 'or')}, or it has no instance. "
    f"A DAG run is {listing(states_for('run'), last='or')}. "
    "A repair must meet its goals on other nights too, not only on the one that is drawn.</p>"
)


def chosen(typed: Sequence[str]) -> dict[str, Lesson]:
    """The lessons that were typed as "3", "03" or "03_branching", in the course's order."""
    known = lessons() | {path.stem: Lesson(path) for path in SOURCES.glob("workshop*.md")}
    wanted, way_out = set(), f"Choose from {', '.join(known)}."
    if not (words := " ".join(typed).replace(",", " ").split()):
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
    questions = answers = ""
    for lesson in (some or lessons()).values():
        if tasks := exercises_of(lesson):
            title = f"<h2>{escape(lesson.title)}</h2>"
            questions += f"<article>{title}{''.join(question(t, airflow) for t in tasks)}</article>"
            answers += f"<article>{title}{''.join(answer(t, airflow) for t in tasks)}</article>"
    # The names tell one choice from another, so that a folder can hold several handouts.
    ending = "".join(f"-{part}" for part in some)
    ending += "" if airflow == NEWEST else f"-airflow-{airflow}"
    written = []
    for name, text in {"worksheet": HOW + questions, "answer key": answers}.items():
        path = folder / f"{name.replace(' ', '-')}{ending}.html"
        title = f"Trigger Lab {name} · Airflow {airflow}"
        written.append(Page(f"<h1>{title}</h1>{text}").save(path, title))
    return written


def exercises_of(lesson: Lesson) -> list[Exercise]:
    shown = (each for block in lesson.blocks for each in lesson.shown(block))
    return [each for each in shown if isinstance(each, Exercise)]
