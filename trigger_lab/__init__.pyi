from .airflow_io.load import load as load
from .engine.dag import DAG as DAG
from .engine.decide import decide as decide
from .engine.errors import LabError as LabError, NotModelled as NotModelled
from .engine.outcomes import Outcome as Outcome, Wait as Wait
from .engine.outcomes import PerItem as PerItem, PerRun as PerRun, PerTry as PerTry
from .engine.rules import TriggerRule as TriggerRule
from .engine.scenario import Repair as Repair
from .engine.states import State as State
from .engine.tasks import Branch as Branch, Empty as Empty, LatestOnly as LatestOnly
from .engine.tasks import Sensor as Sensor, ShortCircuit as ShortCircuit, Task as Task
from .engine.wiring import TaskGroup as TaskGroup, chain as chain
from .run import Run as Run, simulate as simulate, to_airflow as to_airflow
from .trap_finder import traps as traps
from .views.chooser import choose_rule as choose_rule
from .views.explorer import explore_rules as explore_rules
from .views.lab import lab as lab
