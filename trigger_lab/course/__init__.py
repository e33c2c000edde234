"""The course: exercises, progress, the drill and things to print."""

from .drill import drill
from .overview import course_map, pick_airflow
from .panels import exercise
from .printables import cheat_sheet
from .progress import my_airflow

__all__ = ["cheat_sheet", "course_map", "drill", "exercise", "my_airflow", "pick_airflow"]
