"""Airflow's built-in timetables, and the schedules that this Airflow refuses."""

from collections.abc import Mapping
from datetime import timedelta
from typing import Any
from zoneinfo import available_timezones

from ...dag.errors import LabError, suggest
from ..reader.mistakes import Mistake
from .assets import AssetAll, BaseAsset, Joined
from .reading import FILE
from .tables import AIRFLOW_2, Version
from .unknown import Unknown, inside

ARGUMENTS = ("schedule", "schedule_interval", "timetable")
PRESETS = ["@once", "@continuous", "@hourly", "@daily", "@weekly", "@monthly", "@quarterly"]
PRESETS += ["@yearly"]


class CronDataIntervalTimetable:
    def __init__(self, cron: Any, timezone: Any) -> None:
        self.expression, self.timezone = cron, timezone
        texts = [each for each in (cron, timezone) if isinstance(each, str)]
        self.is_unknown = any(inside(text) is not None for text in texts)
        if self.is_unknown:
            return
        if not isinstance(cron, str):
            raise LabError(f"This timetable needs a cron, such as '0 6 * * *', not {cron!r}.")
        _check_later(cron, "cron")
        if isinstance(timezone, str) and timezone.upper() != "UTC":
            zones = available_timezones()
            if timezone not in zones:
                raise LabError(f"Unknown timezone {timezone!r}. {suggest(timezone, zones)}")


class CronTriggerTimetable(CronDataIntervalTimetable):
    def __init__(
        self, cron: Any, *, timezone: Any, interval: Any = None, run_immediately: Any = False
    ) -> None:
        super().__init__(cron, timezone)
        self.interval = isinstance(interval, Unknown) or interval
        self.run_immediately = run_immediately is not False


class DeltaDataIntervalTimetable:
    def __init__(self, delta: Any) -> None:
        if isinstance(delta, timedelta) and delta <= timedelta(0):
            raise LabError(f"This timetable needs a timedelta above zero, not {delta}.")
        self.delta = delta


class DeltaTriggerTimetable(DeltaDataIntervalTimetable):
    def __init__(self, delta: Any, *, interval: Any = None) -> None:
        super().__init__(delta)
        self.interval = isinstance(interval, Unknown) or interval


class AssetOrTimeSchedule:
    def __init__(self, *, timetable: Any, assets: Any, batch_asset_events: Any = False) -> None:
        is_one = isinstance(assets, BaseAsset | Unknown)
        self.timetable, self.batch_asset_events = timetable, batch_asset_events
        self.asset_condition = AssetAll(assets) if is_one else AssetAll(*assets)


class DatasetOrTimeSchedule(AssetOrTimeSchedule):
    def __init__(self, *, timetable: Any, datasets: Any) -> None:
        super().__init__(timetable=timetable, assets=datasets)


def wrong_schedule(given: Mapping[str, Any], airflow: Version) -> Mistake | None:
    """`given` has the arguments of a DAG."""
    name = next((name for name in ARGUMENTS if given.get(name) is not None), None)
    if name is None or (isinstance(given[name], str) and inside(given[name]) is not None):
        return None
    schedule = given[name]
    if isinstance(schedule, str):
        _check_later(schedule, name)
    parts = schedule if isinstance(schedule, list | tuple | set) else ()
    if airflow.name == AIRFLOW_2 and any(isinstance(each, Joined) for each in parts):
        return Mistake(f"{airflow} does not take & or | inside a list. Remove the [ ].", name)
    if schedule == "@continuous" and given.get("max_active_runs", 16) not in (0, 1):
        return Mistake('The schedule "@continuous" needs `max_active_runs=1`.', name)
    if _has_start_date(given):
        return None
    if airflow.name == AIRFLOW_2 and schedule:
        return Mistake(f"{airflow} needs a `start_date` for a DAG with a schedule. Add one.", name)
    if given.get("catchup") is True and schedule:
        return Mistake("`catchup=True` needs a `start_date`. Give the DAG one.", "catchup")
    return None


def _check_later(cron: str, argument: str) -> None:
    if cron not in PRESETS:
        if_wrong = Mistake(f"{cron!r} is not a schedule. {_advice(cron)}", argument)
        FILE.crons.setdefault(str(cron), if_wrong)


def _has_start_date(given: Mapping[str, Any]) -> bool:
    defaults = given.get("default_args")
    if isinstance(defaults, str):  # an unknown value, which may hold one
        return True
    return given.get("start_date") is not None or "start_date" in (defaults or {})


def _advice(text: str) -> str:
    if text.strip().lower().removeprefix("@") == "none":
        return "For no schedule, write None with no quotes."
    if len(text.split()) == 1:
        return suggest(f"@{text.removeprefix('@')}", PRESETS)
    return 'A cron has five fields: minute, hour, day, month and weekday, as in "30 2 * * *".'
