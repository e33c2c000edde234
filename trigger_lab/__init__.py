"""Trigger Lab: see what Apache Airflow's trigger rules do, and read why."""

from .engine.dag import DAG, TaskGroup, chain
from .engine.decide import decide
from .engine.errors import LabError, NotModelled
from .engine.outcomes import Outcome, PerItem, PerRun, PerTry, Wait
from .engine.rules import TriggerRule
from .engine.states import State
from .engine.tasks import Branch, Empty, LatestOnly, Sensor, ShortCircuit, Task
from .run import Run, simulate
