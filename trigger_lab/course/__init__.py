"""The course: exercises and how to write them, progress and the drill.

It also offers the instructor's panels and `cheat_sheet`, which load from `teach` on first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from . import facts
from .authoring import experiment, mystery, predict, reach, repair, tell_apart, write
from .cases import waited
from .drill import drill
from .joining import join_class
from .overview import course_map, pick_airflow
from .panels import exercise
from .progress import my_airflow
from .repairs import Goal

if TYPE_CHECKING:
    from ..teach.classroom.board import board
    from ..teach.classroom.desk import class_board, class_poll, pick_class
    from ..teach.classroom.poll import poll
    from ..teach.printables import cheat_sheet

_IN_TEACH = {"board": "classroom.board", "poll": "classroom.poll", "cheat_sheet": "printables"}
_IN_TEACH |= dict.fromkeys(["class_board", "class_poll", "pick_class"], "classroom.desk")

__all__ = [
    "Goal",
    "board",
    "cheat_sheet",
    "class_board",
    "class_poll",
    "course_map",
    "drill",
    "exercise",
    "experiment",
    "facts",
    "join_class",
    "my_airflow",
    "mystery",
    "pick_airflow",
    "pick_class",
    "poll",
    "predict",
    "reach",
    "repair",
    "tell_apart",
    "waited",
    "write",
]


def __getattr__(name: str) -> object:
    if name not in _IN_TEACH:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"trigger_lab.teach.{_IN_TEACH[name]}"), name)


def __dir__() -> list[str]:
    return __all__
