"""Which DAG runs Airflow creates: the logical dates that a schedule gives."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta, tzinfo
from itertools import islice, takewhile
from typing import NamedTuple

from ..dag.arguments import moment, whole
from ..dag.dag import DAG
from ..dag.errors import LabError, NotModelled
from ..dag.tasks import Task
from .scenario import Scenario
from .versions import Version

MAX_RUNS = 5_000
DAY, FIRST_DAY, EPOCH = timedelta(days=1), datetime(2026, 1, 1), datetime(1970, 1, 1)
ONCE = "@once"
PRESETS = {"@daily": "0 0 * * *", "@quarterly": "0 0 1 */3 *"}  # croniter knows the others


class Cron(NamedTuple):
    """Ticks at set times of the clock in `zone`. All other times here are UTC."""

    expression: str
    zone: tzinfo

    def ticks(self, start: datetime, backwards: bool = False) -> Iterator[datetime]:
        """From this moment on, itself included."""
        from croniter import CroniterError, croniter  # most simulations need no cron

        nudge = timedelta(seconds=1 if backwards else -1)
        local = (start.replace(microsecond=0) + nudge).replace(tzinfo=UTC).astimezone(self.zone)
        try:
            cron = croniter(self.expression, local)
            while True:
                yield moment("tick", (cron.get_prev if backwards else cron.get_next)(datetime))
        except CroniterError:
            raise LabError(
                f"The schedule {self.expression!r} gives no times. Write a cron expression such "
                "as '0 6 * * *', a preset such as '@daily', a timedelta or None."
            ) from None

    def newest(self, now: datetime, at_interval_end: bool) -> datetime:
        """The logical date of the newest run that is due."""
        return next(islice(self.ticks(now, backwards=True), at_interval_end, None))


class Every(NamedTuple):
    """Ticks a fixed time apart, from wherever they start."""

    step: timedelta

    def ticks(self, start: datetime) -> Iterator[datetime]:
        while True:
            yield start
            start += self.step

    def newest(self, now: datetime, at_interval_end: bool) -> datetime:
        """Airflow 3 starts at once. Airflow 2 takes the last whole step, counted from 1970."""
        return now - (now - EPOCH) % self.step - self.step if at_interval_end else now


def _first_date(dag: DAG) -> datetime | None:
    """The DAG's start_date, or else the earliest of its tasks."""
    starts = (task.start_date for task in dag.tasks if task.start_date)
    return dag.start_date or min(starts, default=None)


def _last_date(dag: DAG) -> datetime:
    """The DAG's end_date, or the latest of its tasks if that is earlier."""
    of_tasks = max((task.end_date or datetime.max for task in dag.tasks), default=datetime.max)
    return min(of_tasks, dag.end_date or datetime.max)


class Calendar:
    """`dates` are the runs to create, oldest first, and `manual` those that a person starts.

    A scheduled run at or after `latest` counts as the latest. `passed_over` says that earlier
    ones are left out for want of catchup, and `next_due` is when the first would start, if none is.
    """

    def __init__(self, scenario: Scenario, version: Version) -> None:
        dag = scenario.dag
        self.dag, self.version = dag, version
        self.now = moment("today", scenario.today) if scenario.today else None
        self.passed_over = False
        self.next_due: datetime | None = None
        self.latest = datetime.min
        self.catchup = version.catchup_by_default if dag.catchup is None else dag.catchup
        self.start, self.end = _first_date(dag), _last_date(dag)
        self.since = scenario.since
        count = whole(1, MAX_RUNS)("runs", scenario.runs)
        self.manual = self._manual(scenario)
        scheduled = self._scheduled(count)
        self.is_paused = bool(dag.is_paused_upon_creation and (self.now or not dag.airflow))
        self.dates = [] if self.is_paused else sorted({*scheduled, *self.manual})
        self.has_times = any(date.hour or date.minute for date in self.dates)
        if self.manual and scheduled:
            self._refuse_past_across_manual_runs()

    def _refuse_past_across_manual_runs(self) -> None:
        if self.catchup and any(task.looks_back for task in self.dag.tasks):
            raise NotModelled("depends_on_past across manual runs is not modelled with catchup.")

    def _scheduled(self, count: int) -> list[datetime]:
        if self.now:
            return self._due(self.now)
        if self.dag.airflow:
            return self._ordinary(count)
        return self._all_due_at_once(count)

    def _ordinary(self, count: int) -> list[datetime]:
        """For a loaded DAG: runs from the date on which all its tasks have begun."""
        starts = [task.start_date for task in self.dag.tasks if task.start_date]
        dates = self._counted(max([*starts, self.since or self.start or FIRST_DAY]), count)
        self.latest, self.catchup = dates[-1], True
        return dates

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
        """The short spelling is daily unless it says otherwise."""
        return vars(self.dag).get("schedule", "@daily")

    def timetable(self) -> Cron | Every | None:
        """None if nothing that we model makes runs again and again."""
        schedule = self.schedule
        if isinstance(schedule, timedelta):
            if schedule <= timedelta(0):
                raise LabError(f"The schedule must be a time above zero, not {schedule}.")
            return Every(schedule)
        if not isinstance(schedule, str) or schedule in (ONCE, "@continuous"):
            return None
        return Cron(PRESETS.get(schedule, schedule), self.dag.timezone)

    def _counted(self, start: datetime, count: int) -> list[datetime]:
        """The first runs. With no timetable, they are started in some other way, a day apart."""
        timetable = self.timetable() or Every(DAY)
        at_midnight = start == start.replace(hour=0, minute=0, second=0, microsecond=0)
        if timetable == Cron(PRESETS["@daily"], UTC) and at_midnight:
            timetable = Every(DAY)  # the same, without loading croniter for every lab
        return list(islice(timetable.ticks(start), count))

    def _all_due_at_once(self, count: int) -> list[datetime]:
        """`runs=` for a DAG that was not loaded from a file, and that has no `today`.

        Only a catchup=False that is written out drops any: it keeps the last.
        """
        dates = self._counted(self.since or self.start or FIRST_DAY, count)
        self.latest, self.catchup = dates[-1], self.dag.catchup is not False
        self.passed_over = count > 1 and not self.catchup
        return [date for date in dates[-1 if self.passed_over else 0 :] if date <= self.end]

    def _due(self, now: datetime) -> list[datetime]:
        """The runs that are due when the DAG is switched on."""
        start, timetable = self.start or FIRST_DAY, self.timetable()
        if self.schedule == ONCE:
            self.next_due = start
            return [start] if start <= min(now, self.end) else []
        if self.schedule is None:
            return []
        if timetable is None:
            raise NotModelled(
                f"The schedule {self.schedule} is not modelled: only cron, a timedelta, @once and "
                "None are. Leave today= out for one ordinary run."
            )
        return self._due_by(timetable, start, now)

    def _due_by(self, timetable: Cron | Every, start: datetime, now: datetime) -> list[datetime]:
        at_interval_end = self.version.run_starts_at_interval_end
        if at_interval_end and self.start is None and "schedule" in vars(self.dag):
            raise LabError(
                f"Airflow {self.version.name} refuses a schedule with no `start_date`. Give it one."
            )
        first, second = islice(timetable.ticks(start), 2)
        self.next_due = second if at_interval_end else first
        if self.next_due > now or self._waits_for_next_tick(timetable, now):
            return []
        if self.catchup:
            return self._caught_up(timetable, start, now)
        self.latest = max(first, timetable.newest(now, at_interval_end))
        self.passed_over = self.latest > first
        return [self.latest] if self.latest <= self.end else []

    def _waits_for_next_tick(self, timetable: Cron | Every, now: datetime) -> bool:
        """With no start_date, Airflow 3 takes the last tick only if that was a moment ago."""
        if self.start or self.version.run_starts_at_interval_end or isinstance(timetable, Every):
            return False
        last = timetable.newest(now, at_interval_end=False)
        self.next_due = next(timetable.ticks(now))
        return now - last > max((self.next_due - last) / 10, timedelta(minutes=5))

    def _caught_up(self, timetable: Cron | Every, start: datetime, now: datetime) -> list[datetime]:
        """A run for every tick so far. On Airflow 2, a run is due at the tick after its own."""
        at_interval_end = self.version.run_starts_at_interval_end
        if isinstance(timetable, Cron):
            last = timetable.newest(now, at_interval_end)
        else:
            last = now - timetable.step if at_interval_end else now
        ticks = takewhile(lambda tick: tick <= min(last, self.end), timetable.ticks(start))
        dates = list(islice(ticks, MAX_RUNS + 1))
        if len(dates) > MAX_RUNS:
            raise LabError(f"The number of runs due must be at most {MAX_RUNS:,}. Move start_date.")
        self.latest = datetime.max  # if end_date cuts the runs short, none is the latest
        if dates:
            _, following = islice(timetable.ticks(dates[-1]), 2)
            if following > last:
                self.latest = dates[-1]
        return dates

    def includes(self, task: Task, date: datetime) -> bool:
        """Whether a run of this date has the task."""
        is_ordinary = self.dag.airflow and not self.now
        return bool(is_ordinary) or self.spans(task, date)

    def spans(self, task: Task, date: datetime) -> bool:
        """Whether this date lies between the task's start_date and end_date, and its DAG's."""
        starts = (start for start in (task.start_date, self.dag.start_date) if start)
        ends = (end for end in (task.end_date, self.dag.end_date) if end)
        return max(starts, default=date) <= date <= min(ends, default=date)

    def label(self, date: datetime) -> str:
        """A logical date, with its time if some run needs that."""
        return f"{date:%Y-%m-%d %H:%M}" if self.has_times else f"{date:%Y-%m-%d}"
