"""Assets, timetables and a start_date that moves, as an exported file writes them."""

from typing import Any

from ..dag.assets import Asset, AssetAll, Condition, Joined, condition
from ..dag.errors import LabError
from ..dag.timetables import AssetOrTimeSchedule, CronTimetable, DeltaTimetable, Now
from ..engine.versions import Version
from .source import Code, Source, literal
from .stand_in.tables import nearest_table


class Spelling:
    """Writes them for one version. Their imports go to `source`."""

    def __init__(self, version: Version, source: Source) -> None:
        self.version, self.source = version, source
        self.word = "Asset" if version.has_task_sdk else "Dataset"

    def of(self, value: Any) -> Any:
        """The value of an argument. One of any other kind stays as it is."""
        if isinstance(value, list | tuple):
            return [self.of(each) for each in value]
        if isinstance(value, Condition):
            return self._condition(value)
        if isinstance(value, AssetOrTimeSchedule):
            timetable = f"timetable={self.of(value.timetable)}"
            assets = f"{self.word.lower()}s={literal(self.schedule(value.assets))}"
            return self._call(f"{self.word}OrTimeSchedule", timetable, assets)
        if isinstance(value, CronTimetable):
            zone = literal(getattr(value.zone, "key", str(value.zone)))
            return self._call(type(value).__name__, literal(value.cron), f"timezone={zone}")
        if isinstance(value, DeltaTimetable):
            return self._call(type(value).__name__, literal(value.delta))
        return self._moving(value) if isinstance(value, Now) else value

    def schedule(self, value: Any) -> Any:
        """Assets that must all come are a list."""
        wanted = condition(value)
        parts = wanted.parts if isinstance(wanted, AssetAll) else [wanted]
        return self.of(parts if all(isinstance(part, Asset) for part in parts) else wanted or value)

    def _condition(self, value: Condition) -> Code:
        if isinstance(value, Asset):
            has_own_uri = self.version.has_task_sdk and value.uri not in (None, value.name)
            uri = [f"uri={literal(value.uri)}"] if has_own_uri else []
            return self._call(self.word, literal(value.name), *uri)
        joined: Any = value
        parts = (f"({self.of(p)})" if isinstance(p, Joined) else self.of(p) for p in joined.parts)
        return Code(joined.SIGN.join(parts))

    def _moving(self, start: Now) -> Code:
        now = "datetime.now(timezone.utc)"
        if start.midnight:
            now += ".replace(hour=0, minute=0, second=0, microsecond=0)"
        return Code(f"{now} - {literal(start.ago)}" if start.ago else now)

    def _call(self, name: str, *arguments: str) -> Code:
        home = nearest_table(self.version.name).homes.get(name)
        if not home:
            raise LabError(f"Airflow {self.version.name} has no {name}. Pick a newer version.")
        return Code(f"{self.source.use(home, name)}({', '.join(arguments)})")
