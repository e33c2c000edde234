"""Trigger Lab: see what Apache Airflow's trigger rules do, and read why."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .airflow_io.export import to_airflow
from .engine.dag import DAG, TaskGroup, chain
from .engine.decide import decide
from .engine.errors import LabError, NotModelled
from .engine.outcomes import Outcome, PerItem, PerRun, PerTry, Wait
from .engine.rules import TriggerRule
from .engine.scenario import Repair
from .engine.states import State
from .engine.tasks import Branch, Empty, LatestOnly, Sensor, ShortCircuit, Task
from .run import Run, simulate

if TYPE_CHECKING:
    from .airflow_io.load import load
    from .trap_finder import traps
    from .views.chooser import choose_rule
    from .views.explorer import explore_rules
    from .views.lab import lab

__all__ = [
    "DAG",
    "Branch",
    "Empty",
    "LabError",
    "LatestOnly",
    "NotModelled",
    "Outcome",
    "PerItem",
    "PerRun",
    "PerTry",
    "Repair",
    "Run",
    "Sensor",
    "ShortCircuit",
    "State",
    "Task",
    "TaskGroup",
    "TriggerRule",
    "Wait",
    "chain",
    "choose_rule",
    "decide",
    "explore_rules",
    "lab",
    "load",
    "simulate",
    "to_airflow",
    "traps",
]
# These load on first use: a script that only simulates need not wait for matplotlib.
_LAZY = {
    "lab": "views.lab",
    "explore_rules": "views.explorer",
    "choose_rule": "views.chooser",
    "load": "airflow_io.load",
    "traps": "trap_finder",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'trigger_lab' has no attribute {name!r}")
    return getattr(import_module(f".{_LAZY[name]}", __name__), name)


def __dir__() -> list[str]:
    return __all__
