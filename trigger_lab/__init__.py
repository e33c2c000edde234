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
    from .views.explorer import explore_rules
    from .views.lab import lab

__all__ = [
    *("DAG", "Task", "Branch", "ShortCircuit", "Sensor", "LatestOnly", "Empty", "TaskGroup"),
    *("chain", "Outcome", "Wait", "PerTry", "PerRun", "PerItem", "Repair", "State", "TriggerRule"),
    *("decide", "simulate", "Run", "lab", "explore_rules", "to_airflow", "LabError", "NotModelled"),
]
# These load matplotlib and ipywidgets, which a script that only simulates need not wait for.
_PANELS = {"lab": "lab", "explore_rules": "explorer"}


def __getattr__(name: str) -> Any:
    if name not in _PANELS:
        raise AttributeError(f"module 'trigger_lab' has no attribute {name!r}")
    return getattr(import_module(f".views.{_PANELS[name]}", __name__), name)


def __dir__() -> list[str]:
    return __all__
