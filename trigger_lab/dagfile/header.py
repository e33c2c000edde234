"""The schedule and the dates of an exported DAG."""

from datetime import UTC, datetime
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
        found["schedule"] = None
    if len(dates) > 1 and not calendar.now:  # a closed range, so that there are just these runs
        repeats = found["schedule"] and calendar.timetable()
        found["schedule"] = found["schedule"] if repeats else "@daily"
        found |= {"start_date": dates[0], "end_date": dates[-1], "catchup": True}
        if any(isinstance(task, LatestOnly) for task in dag.tasks):
            notes.append("Change the dates so that they end today. Only today's run is the latest.")
    elif found["schedule"] is not None:
        needs_one = plan.version.schedule_needs_start_date or calendar.catchup or not calendar.now
        if start := dag.moving_start or dag.start_date or (needs_one and FIRST_DAY):
            found["start_date"] = start
        if dag.catchup is None and not (calendar.now or dag.airflow):
            found["catchup"] = False
    is_fixed = isinstance(found.get("start_date"), datetime)
    if isinstance(dag.timezone, ZoneInfo) and is_fixed:  # a cron is read in that zone
        local = found["start_date"].replace(tzinfo=UTC).astimezone(dag.timezone)
        zone = f"{source.use('zoneinfo', 'ZoneInfo')}({literal(dag.timezone.key)})"
        found["start_date"] = Code(f"{literal(local)[:-1]}, tzinfo={zone})")
    elif dag.timezone is not UTC and "start_date" in found:
        notes.append(f"The dates are in UTC, but the schedule is meant for {dag.timezone}.")
    notes += [f"Trigger a run with the logical date {day(d)}." for d in sorted(calendar.manual)]
    return found
