"""Airflow's built-in timetables, and a start_date that moves."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass, replace
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Any, ClassVar
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from .assets import condition
from .errors import LabError


@dataclass(frozen=True)
class CronTimetable:
    at_interval_end: ClassVar[bool]  # whether a run starts at the tick after its logical date
    cron: str
    timezone: Any = "UTC"

    def __post_init__(self) -> None:
        if not isinstance(self.cron, str):
            raise LabError(f"Give a cron expression, such as '0 6 * * *', not {self.cron!r}.")
        _ = self.zone

    @property
    def zone(self) -> tzinfo:
        """The time zone in which the cron expression is read."""
        if self.timezone == "UTC":
            return UTC
        try:
            return self.timezone if isinstance(self.timezone, tzinfo) else ZoneInfo(self.timezone)
        except (TypeError, ValueError, OSError, ZoneInfoNotFoundError):
            text = f"Unknown timezone {self.timezone!r}. Write a name such as 'Europe/Berlin'."
            raise LabError(text) from None


@dataclass(frozen=True)
class DeltaTimetable:
    at_interval_end: ClassVar[bool]
    delta: timedelta

    def __post_init__(self) -> None:
        if not isinstance(self.delta, timedelta) or self.delta <= timedelta(0):
            raise LabError(f"The schedule must be a timedelta above zero, not {self.delta}.")


class CronTriggerTimetable(CronTimetable):
    """A run starts at each tick, and has that date. A cron string means this on Airflow 3."""

    at_interval_end = False


class CronDataIntervalTimetable(CronTimetable):
    """A run starts one tick after its date. A cron string means this on Airflow 2."""

    at_interval_end = True


class DeltaTriggerTimetable(DeltaTimetable):
    """A run starts after each step, and has that date. A timedelta means this on Airflow 3."""

    at_interval_end = False


class DeltaDataIntervalTimetable(DeltaTimetable):
    """A run starts one step after its date. A timedelta means this on Airflow 2."""

    at_interval_end = True


@dataclass(frozen=True)
class AssetOrTimeSchedule:
    """Runs by a timetable, and further runs by assets."""

    _: KW_ONLY
    timetable: CronTimetable | DeltaTimetable
    assets: Any

    def __post_init__(self) -> None:
        if not isinstance(self.timetable, CronTimetable | DeltaTimetable):
            text = f"timetable= takes one such as CronTriggerTimetable, not {self.timetable!r}."
            raise LabError(text)
        if not condition(self.assets):
            raise LabError(f"assets= takes a list such as [Asset('orders')], not {self.assets!r}.")
        object.__setattr__(self, "assets", condition(self.assets))


@dataclass(frozen=True)
class Now:
    """A start_date that is computed each time the file is read: `Now() - timedelta(minutes=5)`.

    It stands for `datetime.now()`. With midnight=True it stands for the start of that day, in
    UTC, as `days_ago` gives it.
    """

    ago: timedelta = timedelta(0)
    _: KW_ONLY
    midnight: bool = False

    def __sub__(self, step: timedelta) -> Now:
        return replace(self, ago=self.ago + step)

    def __add__(self, step: timedelta) -> Now:
        return self - -step

    def at(self, now: datetime) -> datetime:
        """The date that the file gives when it is read at this moment."""
        if self.midnight:
            now = now.replace(hour=0, minute=0, second=0, microsecond=0)
        return now - self.ago
