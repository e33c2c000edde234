"""Refuse the schedules that this Airflow refuses."""

from collections.abc import Mapping
from typing import Any

from ...dag.errors import suggest
from ..reader.mistakes import Mistake
from .reading import FILE
from .tables import AIRFLOW_2, Version
from .unknown import inside

ARGUMENTS = ("schedule", "schedule_interval", "timetable")
PRESETS = ["@once", "@continuous", "@hourly", "@daily", "@weekly", "@monthly", "@quarterly"]
PRESETS += ["@yearly"]


def wrong_schedule(given: Mapping[str, Any], airflow: Version) -> Mistake | None:
    """`given` has the arguments of a DAG."""
    name = next((name for name in ARGUMENTS if given.get(name) is not None), None)
    if name is None or (isinstance(given[name], str) and inside(given[name]) is not None):
        return None
    schedule = given[name]
    if isinstance(schedule, str) and schedule not in PRESETS:
        if_wrong = Mistake(f"{schedule!r} is not a schedule. {_advice(schedule)}", name)
        FILE.crons.setdefault(str(schedule), if_wrong)
    if schedule == "@continuous" and given.get("max_active_runs", 16) not in (0, 1):
        return Mistake('The schedule "@continuous" needs `max_active_runs=1`.', name)
    if _has_start_date(given):
        return None
    if airflow.name == AIRFLOW_2 and schedule:
        return Mistake(f"{airflow} needs a `start_date` for a DAG with a schedule. Add one.", name)
    if given.get("catchup") is True and schedule:
        return Mistake("`catchup=True` needs a `start_date`. Give the DAG one.", "catchup")
    return None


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
