"""The lessons' data. Each module has OPENING, the run on its first picture, and EXERCISES."""

from importlib import import_module
from types import ModuleType

from ...dag.errors import unknown
from ..exercises import Diagnose, Exercise

NOTEBOOKS = {
    "00_start_here": "Start here",
    "01_defaults": "Defaults",
    "02_the_rules": "The rules",
    "03_branching": "Branching",
    "04_cleanup_and_alerts": "Clean-up and alerts",
    "05_fail_fast": "fail_fast",
    "06_pools": "Pools and concurrency",
    "07_past_and_dates": "depends_on_past and dates",
    "08_retries": "Retries, timeouts, callbacks",
    "09_sensors": "Sensors",
    "10_mapping_and_groups": "Mapped tasks and groups",
    "11_mysteries": "Mysteries",
    "12_your_own_dag": "Your own DAG",
}
NUMBERS = [name[:2] for name in NOTEBOOKS]


def lesson(number: str) -> ModuleType:
    if number not in NUMBERS:
        raise unknown("lesson", number, NUMBERS)
    return import_module(f".lesson_{number}", __name__)


def exercises_of(number: str) -> dict[str, Exercise]:
    """A lesson's exercises by name, such as "03.join", then the repairs of its mysteries."""
    listed: list[Exercise] = lesson(number).EXERCISES
    repairs = [each.then for each in listed if isinstance(each, Diagnose)]
    return {each.name: each for each in [*listed, *repairs]}


def find(name: str) -> Exercise:
    known = exercises_of(str(name)[:2])
    if name not in known:
        raise unknown("exercise", name, known)
    return known[name]
