"""What starts a DAG's runs, as plain data: its timetable, its assets and a moving start_date."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta, timezone
from typing import Any

from .report import AssetReport, ScheduleReport, TimetableReport, ZoneReport
from .sources import literal, nodes_in, source_of, text_of

# By the end of the name of a class or of its base, in any version. The first that fits counts.
ASSET_KINDS = {"Alias": "alias", "AliasCondition": "alias", "All": "all", "Any": "any"}
ASSET_KINDS |= dict.fromkeys(("Asset", "Dataset", "AssetRef"), "asset") | {"Unknown": "unknown"}
CRONS = ("CronTriggerTimetable", "CronDataIntervalTimetable")
DELTAS = ("DeltaTriggerTimetable", "DeltaDataIntervalTimetable")
CLOCKS = ("now", "utcnow", "today", "yesterday", "tomorrow", "days_ago")


def asset_of(value: Any) -> AssetReport | None:
    """An asset, an alias or a condition. None for anything else, such as a string."""
    if type(value) in (list, tuple, set):
        return {"kind": "all", "parts": list(filter(None, map(asset_of, value)))}
    classes = tuple(base.__name__ for base in type(value).__mro__)
    ends = (end for end in ASSET_KINDS if any(name.endswith(end) for name in classes))
    kind = ASSET_KINDS.get(next(ends, ""))
    if kind in ("all", "any"):
        return {"kind": kind, "parts": list(filter(None, map(asset_of, value.objects)))}
    if kind == "unknown":
        return {"kind": kind, "name": str.__str__(value)}
    if kind is None:
        return None
    uri: Any = getattr(value, "uri", None)
    return AssetReport(
        kind=kind if getattr(value, "is_known", True) else "unknown",
        name=getattr(value, "name", uri),
        uri=uri,
        watched=bool(getattr(value, "watchers", None)),
    )


def zone_of(zone: Any) -> ZoneReport:
    if isinstance(zone, str):
        return {"name": zone, "offset": 0}
    names = (getattr(zone, name, None) for name in ("key", "name", "zone"))
    offset = zone.utcoffset(datetime(2026, 1, 1)).total_seconds()
    return {"name": next(filter(None, names), "" if offset else "UTC"), "offset": offset}


def timetable_of(table: Any) -> TimetableReport | None:
    """None unless it is one of Airflow's cron and delta timetables, with its usual options."""

    def own(name: str) -> Any:
        return getattr(table, f"_{name}", getattr(table, name, None))

    kind = type(table).__name__
    if kind not in CRONS + DELTAS or own("interval") or own("run_immediately") or own("is_unknown"):
        return None
    if kind in CRONS:
        return {"kind": kind, "every": own("expression"), "zone": zone_of(own("timezone"))}
    is_fixed = isinstance(own("delta"), timedelta)  # a relativedelta is not
    return {"kind": kind, "every": own("delta").total_seconds(), "zone": None} if is_fixed else None


def _as_written(dag: Any) -> Any:
    """Airflow 2 keeps only a summary of a timetable, but makes just these from a plain schedule."""
    value, table = getattr(dag, "schedule_interval", None), dag.timetable
    if table is None or not hasattr(dag, "schedule_interval"):
        return dag.schedule
    kind = type(table).__name__
    if kind == "DatasetTriggeredTimetable":
        return table.dataset_condition
    is_cron = kind == "CronDataIntervalTimetable" and table._timezone == dag.timezone
    is_plain = kind in ("NullTimetable", "OnceTimetable", "ContinuousTimetable")
    return value if is_cron or is_plain or isinstance(value, timedelta) else table


def schedule_of(dag: Any, files: Iterable[str]) -> ScheduleReport:
    """`files` are those in which its start_date may be written."""
    value = _as_written(dag)
    found = ScheduleReport(
        value=None,
        timetable=timetable_of(value),
        assets=asset_of(value),
        other="",
        zone=zone_of(dag.timezone),
        moves=_how_it_moves(dag.start_date or dag.default_args.get("start_date"), files),
    )
    if type(value).__name__ in ("AssetOrTimeSchedule", "DatasetOrTimeSchedule"):
        assets = getattr(value, "asset_condition", None) or value.dataset_condition
        must_batch = getattr(assets, "requires_batching", False)
        is_usual = must_batch or not getattr(value, "batch_asset_events", False)
        if is_usual and timetable_of(value.timetable):
            found["timetable"], found["assets"] = timetable_of(value.timetable), asset_of(assets)
    if isinstance(value, timedelta):
        found["value"] = value.total_seconds()
    elif isinstance(value, str):
        found["value"] = value
    elif not (value is None or found["timetable"] or found["assets"]):
        found["other"] = type(value).__name__
    return found


def _how_it_moves(start: Any, files: Iterable[str]) -> tuple[float, bool] | None:
    """For a start_date from the clock: its seconds before the present, or before midnight."""
    if not isinstance(start, datetime) or not (start.microsecond or _is_computed(start, files)):
        return None
    now = datetime.now(timezone.utc).timestamp()
    then = start.replace(tzinfo=start.tzinfo or timezone.utc).timestamp()
    if start.microsecond or start.second or start.minute:
        return round((now - then) / 60) * 60, False  # the file took a moment to import
    return now - now % 86400 - then, True


def _is_computed(start: datetime, files: Iterable[str]) -> bool:
    """Whether a `start_date` in these files calls the clock, and none spells this date out."""
    texts = {file: text_of(source_of(file)) for file in files}
    files = [file for file, text in texts.items() if any(name in text for name in CLOCKS)]
    calls = [call for file in files for call in _calls_behind("start_date", file, set())]
    names = {getattr(call.func, "attr", getattr(call.func, "id", "")) for call in calls}
    dates = [list(map(literal, call.args[:3])) for call in calls]
    return not names.isdisjoint(CLOCKS) and [start.year, start.month, start.day] not in dates


def _calls_behind(name: str, file: str, seen: set[str]) -> Iterator[ast.Call]:
    """The calls in each value that the file gives this name, and in the variables of those."""
    seen.add(name)
    for node in (node for value in _values_of(name, file) for node in ast.walk(value)):
        if isinstance(node, ast.Call):
            yield node
        elif isinstance(node, ast.Name) and node.id not in seen:
            yield from _calls_behind(node.id, file, seen)


def _values_of(name: str, file: str) -> Iterator[ast.expr]:
    """As an argument, as the key of a dict or as a variable."""
    for node in nodes_in(file):
        if isinstance(node, ast.keyword) and node.arg == name:
            yield node.value
        elif isinstance(node, ast.Dict):
            pairs = zip(node.keys, node.values)
            yield from (value for key, value in pairs if getattr(key, "value", None) == name)
        elif isinstance(node, (ast.Assign, ast.AnnAssign)) and node.value:
            targets = getattr(node, "targets", None) or [node.target]  # type: ignore[union-attr]
            if any(getattr(target, "id", None) == name for target in targets):
                yield node.value
