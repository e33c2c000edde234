"""Which runs the clock makes due: the logical dates that a schedule gives. All times are UTC."""

from datetime import datetime, timedelta
from functools import cached_property
from typing import NamedTuple

from ..dag.arguments import moment, whole
from ..dag.dag import DAG, OtherSchedule
from ..dag.errors import LabError, NotModelled
from ..dag.tasks import Task
from ..dag.timetables import AssetOrTimeSchedule, CronTimetable, DeltaTimetable
from .scenario import Scenario
from .ticks import DAY, Cron, Every
from .versions import Version

MAX_RUNS, LOOK_AHEAD = 5_000, 200
FIRST_DAY, ONCE = datetime(2026, 1, 1), "@once"
LAST_READ = timedelta(seconds=1)  # the scheduler knows a file as it was read a moment ago


class Due(NamedTuple):
    """A scheduled run: its logical date, and when Airflow creates it."""

    date: datetime
    at: datetime


def _first_date(dag: DAG) -> datetime | None:
    """The DAG's start_date, or else the earliest of its tasks."""
    starts = (task.start_date for task in dag.tasks if task.start_date)
    return dag.start_date or min(starts, default=None)


def _last_date(dag: DAG) -> datetime:
    """The DAG's end_date, or the latest of its tasks if that is earlier."""
    of_tasks = max((task.end_date or datetime.max for task in dag.tasks), default=datetime.max)
    return min(of_tasks, dag.end_date or datetime.max)


class Calendar:
    """`dates` are the runs that are due at the start, oldest first. A person starts `manual` ones.

    `now` is when the DAG is switched on, if the scenario says. `passed_over` says that earlier
    runs are left out for want of catchup. A DAG that `only_waits` is left to others to start.
    """

    def __init__(self, scenario: Scenario, version: Version, only_waits: bool = False) -> None:
        dag = scenario.dag
        self.dag, self.version, self.only_waits = dag, version, only_waits
        self.now = moment("today", scenario.today) if scenario.today else None
        self.passed_over = False
        self.latest = datetime.min  # with no `now`, the runs from this date on are the latest
        self.catchup = version.catchup_by_default if dag.catchup is None else dag.catchup
        self.start, self.end = _first_date(dag), _last_date(dag)
        self.since = scenario.since
        count = whole(1, MAX_RUNS)("runs", scenario.runs)
        self.manual = self._manual(scenario)
        self.scheduled = self._scheduled(count)
        is_ordinary = dag.airflow and not (self.now or only_waits)
        self.is_paused = dag.is_paused_upon_creation and not is_ordinary
        self.dates = [] if self.is_paused else sorted({*self.scheduled, *self.manual})
        following = self.now and self.next_run(max(self.scheduled, default=None), self.now)
        dates = [*self.dates, following.date] if following else self.dates
        self.has_times = any(date.hour or date.minute for date in dates)
        if self.manual and self.scheduled:
            self._refuse_past_across_manual_runs()

    def _refuse_past_across_manual_runs(self) -> None:
        if self.catchup and any(task.looks_back for task in self.dag.tasks):
            raise NotModelled("depends_on_past across manual runs is not modelled with catchup.")

    def _scheduled(self, count: int) -> list[datetime]:
        if self.only_waits:
            return []
        if self.now:
            return self._due(self.now)
        if self.dag.airflow:
            return self._ordinary(count)
        return [] if self.is_never_due else self._all_due_at_once(count)

    def _manual(self, scenario: Scenario) -> set[datetime]:
        if not isinstance(scenario.manual, list | tuple):
            raise LabError(f"manual must be a list of logical dates, not {scenario.manual!r}.")
        dates = {moment("A manual run's date", date) for date in scenario.manual}
        if dates and not self.now:
            raise LabError("Manual runs need today=, which says which scheduled runs are due too.")
        if self.now and max(dates, default=self.now) > self.now:
            raise NotModelled("A manual run with a date after `today` is not modelled.")
        whole(0, MAX_RUNS)("The number of manual runs", len(dates))
        return dates

    @property
    def schedule(self) -> object:
        """The short spelling is daily unless it says otherwise, or another DAG starts it."""
        return vars(self.dag).get("schedule", None if self.only_waits else "@daily")

    def timetable(self) -> Cron | Every | None:
        """None if nothing that we model makes runs again and again."""
        return self._timetable

    @cached_property
    def _timetable(self) -> Cron | Every | None:
        schedule, at_end = self.schedule, self.version.run_starts_at_interval_end
        if isinstance(schedule, AssetOrTimeSchedule):
            schedule = schedule.timetable
        if isinstance(schedule, CronTimetable):
            return Cron(schedule.cron, schedule.zone, schedule.at_interval_end)
        if isinstance(schedule, DeltaTimetable):
            return Every(schedule.delta, schedule.at_interval_end)
        if isinstance(schedule, timedelta):
            return Every(DeltaTimetable(schedule).delta, at_end)
        if isinstance(schedule, str) and schedule not in (ONCE, "@continuous"):
            return Cron(schedule, self.dag.timezone, at_end)
        return None

    # With no `today`, we ask for a number of runs

    def _ordinary(self, count: int) -> list[datetime]:
        """For a loaded DAG: runs from the date on which all its tasks have begun."""
        starts = [task.start_date for task in self.dag.tasks if task.start_date]
        dates = self._counted(max([*starts, self.since or self.start or FIRST_DAY]), count)
        self.latest, self.catchup = dates[-1], True
        return dates

    def _counted(self, start: datetime, count: int) -> list[datetime]:
        """The first runs. With no timetable, they are started in some other way, a day apart."""
        timetable = self.timetable() or Every(DAY, at_interval_end=False)
        dates = [timetable.first_from(start)]
        while len(dates) < count:
            dates.append(timetable.after(dates[-1]))
        return dates

    def _all_due_at_once(self, count: int) -> list[datetime]:
        """`runs=` for a DAG that was not loaded from a file.

        Only a catchup=False that is written out drops any: it keeps the last.
        """
        dates = self._counted(self.since or self.start or FIRST_DAY, count)
        self.latest, self.catchup = dates[-1], self.dag.catchup is not False
        self.passed_over = count > 1 and not self.catchup
        return [date for date in dates[-1 if self.passed_over else 0 :] if date <= self.end]

    # With `today`, the timetable decides

    def _due(self, now: datetime) -> list[datetime]:
        """The runs that are due when the DAG is switched on."""
        self._refuse_schedule()
        dates: list[datetime] = []
        while (due := self.next_run(dates[-1] if dates else None, now)) and due.at <= now:
            dates.append(due.date)
            if len(dates) > MAX_RUNS:
                raise LabError(
                    f"The number of runs due must be at most {MAX_RUNS:,}. Move start_date."
                )
        timetable, start = self.timetable(), self.start_at(now)
        if dates and timetable and start:
            self.passed_over = dates[0] > timetable.first_from(start)
        return dates

    def _refuse_schedule(self) -> None:
        if isinstance(self.schedule, OtherSchedule) or self.schedule == "@continuous":
            raise NotModelled(
                f"The schedule {self.schedule} is not modelled. Leave today= out for one ordinary "
                "run."
            )
        if self.start or self.dag.moving_start or not (self.timetable() or self.schedule == ONCE):
            return
        if self.version.schedule_needs_start_date or self.catchup:
            what = "a schedule" if self.version.schedule_needs_start_date else "`catchup=True`"
            if "schedule" in vars(self.dag):
                raise LabError(
                    f"Airflow {self.version.name} refuses {what} with no `start_date`. Give it one."
                )
            self.start = FIRST_DAY  # part of the short spelling's daily schedule

    def start_at(self, now: datetime) -> datetime | None:
        """The start_date, as the scheduler knows it at that moment."""
        return self.dag.moving_start.at(now - LAST_READ) if self.dag.moving_start else self.start

    def due_at(self, date: datetime) -> datetime:
        """When the scheduled run of this date is due."""
        timetable = self.timetable()
        return timetable.after(date) if timetable and timetable.at_interval_end else date

    def next_run(self, last: datetime | None, now: datetime) -> Due | None:
        """The run after the one dated `last`, as the timetable sees it at this moment."""
        timetable, start = self.timetable(), self.start_at(now)
        if timetable is None:
            is_due_once = self.schedule == ONCE and last is None
            dates = [start or now] if is_due_once else []
        else:
            dates = [] if self.catchup else [timetable.newest(now)]
            if last:
                dates.append(timetable.after(last))
            if start:
                dates.append(timetable.first_from(start))
            elif not last and isinstance(timetable, Cron) and not timetable.at_interval_end:
                dates.append(_first_with_no_start(timetable, now))
        if not dates or max(dates) > self.end:
            return None
        return Due(max(dates), self.due_at(max(dates)))

    def first_due(self, now: datetime) -> Due | None:
        """The first run from this moment on. A start_date that moves can put it off for ever."""
        for _ in range(LOOK_AHEAD):
            due = self.next_run(None, now)
            if due is None or due.at <= now:
                return due
            now = due.at
        return None

    @cached_property
    def is_never_due(self) -> bool:
        """Whether a start_date that moves keeps every run of the schedule from being due."""
        is_timed = self.timetable() or self.schedule == ONCE
        if not (self.dag.moving_start and is_timed) or self.end < datetime.max:
            return False
        return self.first_due(self.now or FIRST_DAY) is None

    def is_latest(self, date: datetime, seconds: float) -> bool:
        """Whether the scheduled run of this date is the newest, so many seconds in."""
        timetable = self.timetable()
        if timetable and not timetable.at_interval_end and self.version.latest_only_needs_interval:
            return False
        if not (self.now and timetable):
            return date >= self.latest
        return self.now + timedelta(seconds=seconds) < self.due_at(timetable.after(date))

    # Tasks and dates

    def includes(self, task: Task, date: datetime | None) -> bool:
        """Whether a run of this date has the task."""
        is_ordinary = self.dag.airflow and not self.now
        return bool(is_ordinary) or self.spans(task, date)

    def spans(self, task: Task, date: datetime | None) -> bool:
        """Whether this date lies between the task's start_date and end_date, and its DAG's."""
        starts = (start for start in (task.start_date, self.dag_start) if start)
        ends = (end for end in (task.end_date, self.dag.end_date) if end)
        return date is None or max(starts, default=date) <= date <= min(ends, default=date)

    @cached_property
    def dag_start(self) -> datetime | None:
        """The DAG's own start_date. One that moves is taken as it is at the start."""
        is_known = self.dag.moving_start and self.now
        return self.start_at(self.now or FIRST_DAY) if is_known else self.dag.start_date

    def label(self, date: datetime) -> str:
        """A date, with as much of its time as some run needs."""
        if date.second:
            return f"{date:%Y-%m-%d %H:%M:%S}"
        has_time = self.has_times or date.hour or date.minute
        return f"{date:%Y-%m-%d %H:%M}" if has_time else f"{date:%Y-%m-%d}"


def _first_with_no_start(cron: Cron, now: datetime) -> datetime:
    """Airflow 3 takes the last tick only if that was a moment ago."""
    last, following = cron.newest(now), cron.first_from(now)
    return last if now - last <= max((following - last) / 10, timedelta(minutes=5)) else following
