from .dagfile.load import load as load
from .dag.dag import DAG as DAG
from .engine.decide import decide as decide
from .dag.errors import LabError as LabError, NotModelled as NotModelled
from .dag.outcomes import Outcome as Outcome, Wait as Wait
from .dag.outcomes import PerItem as PerItem, PerRun as PerRun, PerTry as PerTry
from .dag.trigger_rule import TriggerRule as TriggerRule
from .engine.scenario import Repair as Repair
from .dag.states import State as State
from .dag.tasks import Branch as Branch, Empty as Empty, LatestOnly as LatestOnly
from .dag.tasks import Sensor as Sensor, ShortCircuit as ShortCircuit, Task as Task
from .dag.tasks import ExternalTaskSensor as ExternalTaskSensor
from .dag.tasks import TriggerDagRun as TriggerDagRun
from .dag.assets import Asset as Asset
from .dag.timetables import AssetOrTimeSchedule as AssetOrTimeSchedule, Now as Now
from .dag.timetables import CronDataIntervalTimetable as CronDataIntervalTimetable
from .dag.timetables import CronTriggerTimetable as CronTriggerTimetable
from .dag.timetables import DeltaDataIntervalTimetable as DeltaDataIntervalTimetable
from .dag.timetables import DeltaTriggerTimetable as DeltaTriggerTimetable
from .dag.groups import TaskGroup as TaskGroup
from .dag.wiring import chain as chain
from .run import Run as Run, simulate as simulate, to_airflow as to_airflow
from .what_if import WhatIf as WhatIf, what_if as what_if
from .goals import Counterexample as Counterexample, assert_always as assert_always
from .work.real_runs import Replay as Replay, replay as replay
from .work.traps import traps as traps
from .panels.chooser import choose_rule as choose_rule
from .panels.explorer import explore_rules as explore_rules
from .panels.lab import lab as lab
