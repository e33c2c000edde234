"""Lesson 00's two panels: the choice of version, and the map of the course."""

import ipywidgets as widgets

from ..views.panel import Panel, button, sheet
from . import progress
from .lessons import NOTEBOOKS, exercises_of

CORE = ("01", "07")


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
        update = button("Update")
        update.on_click(self.refresh)
        self.children = [self.screen, update]
        self.refresh()

    def redraw(self) -> None:
        solved, rows = progress.solved(), []
        for notebook, title in NOTEBOOKS.items():
            number = notebook[:2]
            done = [name in solved for name in exercises_of(number)]
            marks = "".join("●" if each else "○" for each in done)
            cells = (
                f"{number} {title}",
                "core" * (CORE[0] <= number <= CORE[1]),
                f"{sum(done)} of {len(done)} solved <span aria-hidden='true'>{marks}</span>",
            )
            rows.append("".join(f"<td style='padding-right:2em'>{cell}</td>" for cell in cells))
        self.screen.value = sheet(f"<table><tr>{'</tr><tr>'.join(rows)}</tr></table>")

    def fallback(self) -> str:
        return str(self.screen.value)


def course_map() -> CourseMap:
    """The lessons, with the exercises that you have solved in each."""
    return CourseMap()
