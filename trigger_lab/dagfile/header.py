"""The schedule and the dates of an exported DAG."""

from datetime import UTC
from typing import Any
from zoneinfo import ZoneInfo

from ..dag.dag import OtherSchedule
from ..dag.tasks import LatestOnly
from ..engine.calendar import FIRST_DAY
from ..engine.plan import Plan
from ..why.words import day
from .source import Code, Source, literal


def calendar_arguments(plan: Plan, source: Source, notes: list[str]) -> dict[str, Any]:
    """Those with which Airflow makes the plan's runs. What they cannot say goes into `notes`."""
    dag, dates, calendar = plan.dag, plan.dates, plan.calendar
    found: dict[str, Any] = {"schedule": calendar.schedule if calendar.now else dag.schedule}
    if isinstance(dag.schedule, OtherSchedule):
        notes.append(f"Left out: the schedule {dag.schedule}.")
        found["schedule"] = None
    if len(dates) > 1 and not calendar.now:  # a closed range, so that there are just these runs
        repeats = found["schedule"] and calendar.timetable()
        found["schedule"] = found["schedule"] if repeats else "@daily"
        found |= {"start_date": dates[0], "end_date": dates[-1], "catchup": True}
        if any(isinstance(task, LatestOnly) for task in dag.tasks):
            notes.append("Move the dates to end today: only today's run is the latest.")
    elif found["schedule"] is not None:
        found["start_date"] = dag.start_date or FIRST_DAY
        if dag.catchup is None and not (calendar.now or dag.airflow):
            found["catchup"] = False
    if isinstance(dag.timezone, ZoneInfo) and "start_date" in found:  # a cron is read in that zone
        local = found["start_date"].replace(tzinfo=UTC).astimezone(dag.timezone)
        zone = f"{source.use('zoneinfo', 'ZoneInfo')}({literal(dag.timezone.key)})"
        found["start_date"] = Code(f"{literal(local)[:-1]}, tzinfo={zone})")
    elif dag.timezone is not UTC and "start_date" in found:
        notes.append(f"Its dates are in UTC. Its schedule is meant for {dag.timezone}.")
    notes += [f"Trigger a run with the logical date {day(d)}." for d in sorted(calendar.manual)]
    return found
