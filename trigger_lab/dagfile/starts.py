"""From a reader's description to the simulator: schedules, outlets and triggers of other DAGs."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from ..dag import timetables
from ..dag.assets import Asset, AssetAll, AssetAny, Condition
from ..dag.dag import OtherSchedule
from ..dag.tasks import NOW, OWN_DATE, OWN_DAY
from .reader.report import AssetReport, ScheduleReport, TaskReport, TimetableReport, ZoneReport

OWN_DATES = dict.fromkeys(
    ("logical_date", "dag_run.logical_date", "execution_date", "ts"), OWN_DATE
)
OWN_DATES["ds"] = OWN_DAY


def zone(spec: ZoneReport) -> tzinfo:
    try:
        return UTC if spec["name"] == "UTC" else ZoneInfo(spec["name"])
    except (ValueError, OSError, ZoneInfoNotFoundError):
        return timezone(timedelta(seconds=spec["offset"]))


def _timetable(spec: TimetableReport) -> Any:
    kind, every = getattr(timetables, spec["kind"]), spec["every"]
    if not spec["zone"]:
        return kind(timedelta(seconds=float(every)))
    found = zone(spec["zone"])
    return kind(every, "UTC" if found is UTC else getattr(found, "key", found))


class Starts:
    """Reads one DAG. `gaps` collects what could start other runs than the simulator starts."""

    def __init__(self, has_task_sdk: bool) -> None:
        self.has_task_sdk = has_task_sdk
        self.gaps: list[str] = []

    def schedule(self, spec: ScheduleReport) -> Any:
        assets = self.condition(spec["assets"]) if spec["assets"] else None
        if spec["other"]:
            self.gaps.append(f"the schedule `{spec['other']}`")
            return OtherSchedule(spec["other"])
        if spec["timetable"]:
            table = _timetable(spec["timetable"])
            return (
                timetables.AssetOrTimeSchedule(timetable=table, assets=assets) if assets else table
            )
        value = spec["value"]
        return timedelta(seconds=value) if isinstance(value, int | float) else value or assets

    def condition(self, spec: AssetReport) -> Condition | None:
        """An alias is taken for an asset that no task updates."""
        if "parts" in spec:
            parts = list(filter(None, map(self.condition, spec["parts"])))
            joined = AssetAll if spec["kind"] == "all" else AssetAny
            return joined(*parts) if parts[1:] else next(iter(parts), None)
        name = spec["name"]
        if spec["kind"] == "alias":
            self.gaps.append(f"the asset alias `{name}`")
        elif spec["kind"] == "unknown":
            self.gaps.append(f"the asset `{name}`, whose real name is unknown here")
        elif spec["watched"]:
            self.gaps.append(f"the watchers of the asset `{name}`")
        return Asset(name, spec.get("uri"))

    def outlets(self, spec: TaskReport) -> list[Asset]:
        found = [(each["kind"], self.condition(each)) for each in spec["outlets"]]
        return [asset for kind, asset in found if isinstance(asset, Asset) and kind != "alias"]

    def trigger(self, spec: TaskReport) -> dict[str, Any]:
        """The arguments of a TriggerDagRunOperator, without those that only a run can tell."""
        given = dict(spec["arguments"])
        given["deferrable"] = given.pop("_defer", given.get("deferrable", False))
        given["allowed_states"] = given.get("allowed_states") or ["success"]
        given["logical_date"] = self._run_date(spec)
        if given.pop("run_after", "ArgNotSet") != "ArgNotSet":
            self.gaps.append(f"the `run_after` of `{spec['task_id']}`")
        for name in ("trigger_dag_id", "trigger_run_id"):
            if "{" in str(given.get(name)):
                self.gaps.append(f"the template in the `{name}` of `{spec['task_id']}`")
                del given[name]
        return given

    def _run_date(self, spec: TaskReport) -> datetime | str | None:
        given = spec["arguments"]
        date = given.get("logical_date", given.get("execution_date"))
        if date is None and self.has_task_sdk and "logical_date" in spec["written"]:
            return None
        if date in (None, "ArgNotSet"):
            return NOW
        template = re.fullmatch(r"\{\{\s*(\S+?)\s*\}\}", str(date))
        if template and template[1] in OWN_DATES:
            return OWN_DATES[template[1]]
        try:
            return datetime.fromisoformat(str(date))
        except ValueError:
            self.gaps.append(f"the `logical_date` of `{spec['task_id']}`")
            return NOW
