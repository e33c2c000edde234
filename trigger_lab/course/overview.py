"""Lesson 00's two panels: the choice of version, and the map of the course."""

from typing import Any

from markupsafe import Markup, escape

from ..panels import parts
from ..panels.model import Choice, Model, Page, choice
from ..panels.panel import Panel
from . import progress
from .following import follow
from .lessons import lessons
from .markup import table
from .panels import follow_my_airflow
from .progress import SOLVED, Standing

MARKS = dict(zip(Standing, "★●◐○·", strict=True))
MARK = Markup('<span role="img" aria-label="{0}" title="{0}">{1}</span>')
LEGEND = (
    "★ solved at the first try, ● solved later, ◐ answer seen (open it for another chance), "
    "○ tried, · not tried"
)


class MyAirflow(Model):
    trouble = ""

    def choices(self) -> dict[Any, Choice]:
        return {"airflow": choice("My Airflow", progress.COURSE_VERSIONS, progress.my_airflow())}

    def choose(self, key: Any, value: Any) -> None:
        self.trouble = progress.save(airflow=value)
        follow_my_airflow()

    def page(self) -> Page:
        return Page(status=escape(self.trouble))


def pick_airflow() -> Panel[Any]:
    """A dropdown for the Airflow version of this page, and of each lesson that opens later."""
    return Panel(MyAirflow())


class CourseMap(Model):
    def page(self) -> Page:
        histories, rows = progress.histories(), []
        for lesson in lessons().values():
            names = lesson.exercise_names
            found = {name: progress.standing(histories.get(name, [])) for name in names}
            marks = Markup(" ").join(
                MARK.format(f"{name}: {each}", MARKS[each]) for name, each in found.items()
            )
            count = f"{sum(each in SOLVED for each in found.values())} of {len(found)} solved"
            rows.append((lesson.title, "core" if lesson.is_core else "", count, marks))
        shown = table(["Lesson", "Path", "Solved", "Exercises"], rows)
        return Page(main=shown, below=parts.note(LEGEND), status=parts.warning(progress.damage()))


def course_map() -> Panel[Any]:
    """The lessons, with how you did in each exercise. It keeps itself up to date."""
    path = progress.path()
    return follow(Panel(CourseMap()), lambda: path.is_file() and path.stat().st_size)
