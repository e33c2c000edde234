"""The lists that a task or a group is mapped over."""

from typing import Any

from .arguments import whole
from .errors import LabError

MAX_MAP_LENGTH = 1024  # Airflow's default too
USUAL_MAP_LENGTH = 3  # of a list that a task returns


def expansion(over: Any, lists: dict[str, Any]) -> tuple[int, list[Any]]:
    """The number of instances, one for each combination of items, and the tasks that give lists."""
    length, sources = 1, []
    for items in [*lists.values(), *([] if lists and over is None else [over])]:
        if hasattr(items, "map_length"):
            sources.append(items)
            length *= USUAL_MAP_LENGTH if items.map_length is None else items.map_length
        elif isinstance(items, list | tuple | range | dict):
            length *= len(items)
        else:
            raise LabError(f"expand() takes a task or a list, not {items!r}.")
    return whole(0, MAX_MAP_LENGTH)("The list's length", length), sources
