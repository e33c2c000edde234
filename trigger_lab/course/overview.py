"""Lesson 00's two panels: the choice of version, and the map of the course."""

import ipywidgets as widgets

from ..panels.controls import button, row
from ..panels.markup import sheet, table
from ..panels.panel import Panel
from . import progress
from .lessons import NOTEBOOKS, NUMBERS, exercises_of

CORE = NUMBERS[1:8]


def pick_airflow() -> widgets.Dropdown:
    """A dropdown for the Airflow version that every lesson will use."""
    dropdown = widgets.Dropdown(
        description="My Airflow", options=progress.COURSE_VERSIONS, value=progress.my_airflow()
    )
    dropdown.observe(lambda change: progress.save(airflow=change.new), "value")
    return dropdown


class CourseMap(Panel):
    def __init__(self) -> None:
        super().__init__()
        self.children = [self.screen, row([button("Update", self.refresh)])]
        self.refresh()

    def redraw(self) -> None:
        solved, rows = progress.solved(), []
        for notebook, title in NOTEBOOKS.items():
            number = notebook[:2]
            done = [name in solved for name in exercises_of(number)]
            marks = "".join("●" if each else "○" for each in done)
            count = f"{sum(done)} of {len(done)} solved <span aria-hidden='true'>{marks}</span>"
            rows.append((f"{number} {title}", "core" if number in CORE else "", count))
        self.screen.value = sheet(table(rows))


def course_map() -> CourseMap:
    """The lessons, with the exercises that you have solved in each."""
    return CourseMap()
