"""The kind of task behind the name of an operator's class."""

import json
from functools import cache
from importlib.resources import files
from typing import Any

from ...dag.tasks import Branch, LatestOnly, ShortCircuit, Task
from ...dagfile.convert import KINDS

SKIPPERS = (Branch, ShortCircuit, LatestOnly)


@cache
def _table() -> dict[str, Any]:
    return dict(json.loads((files("trigger_lab.dagfile") / "stand_in/operators.json").read_bytes()))


@cache
def _lineage(name: str) -> set[str]:
    bases = _table().get(name, {}).get("bases", "").split()
    return {name}.union(*map(_lineage, bases))


@cache
def kind_of(class_name: str) -> type[Task]:
    """A class that is not Airflow's or a provider's is a plain task."""
    classes = _lineage(class_name)
    return next((kind for base, kind in KINDS.items() if base in classes), Task)


def is_a(class_name: str, base: str) -> bool:
    return base in _lineage(class_name)


def may_skip_others(class_name: str) -> bool:
    is_known = class_name in _table()
    return not is_known or kind_of(class_name) in SKIPPERS or is_a(class_name, "SkipMixin")
