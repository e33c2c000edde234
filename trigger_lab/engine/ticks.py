"""The moments at which a cron expression or a timedelta ticks. All times here are UTC."""

from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta, tzinfo
from functools import cached_property
from typing import Any

from ..dag.arguments import moment
from ..dag.errors import LabError

DAY, EPOCH, INSTANT = timedelta(days=1), datetime(1970, 1, 1), timedelta(microseconds=1)
DAILY = "0 0 * * *"
PRESETS = {"@daily": DAILY, "@quarterly": "0 0 1 */3 *"}  # croniter knows the others


@dataclass(frozen=True)
class Cron:
    """Ticks at set times of the clock in `zone`."""

    expression: str
    zone: tzinfo
    at_interval_end: bool  # whether a run is due at the tick after its date

    def after(self, date: datetime) -> datetime:
        """The first tick that is later."""
        if self._is_utc_midnight:
            return datetime.combine(date, time()) + DAY
        return self._neighbour(date, "get_next")

    def before(self, date: datetime) -> datetime:
        """The last tick that is earlier."""
        if self._is_utc_midnight:
            return datetime.combine(date - INSTANT, time())
        tick = self._neighbour(date, "get_prev")
        # A clock change can move a tick to after that date.
        return tick if tick < date else self.before(date - timedelta(minutes=30))

    def first_from(self, date: datetime) -> datetime:
        following = self.after(date)
        return date if self.before(following) == date else following

    def newest(self, now: datetime) -> datetime:
        """The logical date of the newest run that is due."""
        last = self.before(now)
        last = now if self.after(last) == now else last
        return self.before(last) if self.at_interval_end else last

    @cached_property
    def _is_utc_midnight(self) -> bool:
        """The usual schedule needs no croniter, which is slow to load."""
        return self.zone is UTC and PRESETS.get(self.expression, self.expression) == DAILY

    @cached_property
    def _cron(self) -> Any:
        from croniter import croniter

        return croniter(PRESETS.get(self.expression, self.expression))

    def _neighbour(self, date: datetime, direction: str) -> datetime:
        """Airflow reads the expression on a wall clock that knows no clock changes."""
        local = date.replace(tzinfo=UTC).astimezone(self.zone).replace(tzinfo=None, fold=0)
        try:
            self._cron.set_current(local, force=True)
            tick: datetime = getattr(self._cron, direction)(datetime)
        except ValueError:
            raise LabError(
                f"The schedule {self.expression!r} gives no times. Write a cron expression such "
                "as '0 6 * * *', a preset such as '@daily', a timedelta or None."
            ) from None
        if self._cron.expanded[1] == ["*"]:  # it ticks in every hour, also in a repeated one
            return date + (tick - local)
        # A repeated time counts the second time, and a missing one moves forward by the gap.
        return max(moment("tick", tick.replace(tzinfo=self.zone, fold=fold)) for fold in (0, 1))


@dataclass(frozen=True)
class Every:
    """Ticks a fixed time apart, from wherever they start."""

    step: timedelta
    at_interval_end: bool

    def after(self, date: datetime) -> datetime:
        return date + self.step

    def first_from(self, date: datetime) -> datetime:
        return date

    def newest(self, now: datetime) -> datetime:
        """The present itself, or else the last whole step, counted from 1970."""
        return now - (now - EPOCH) % self.step - self.step if self.at_interval_end else now
