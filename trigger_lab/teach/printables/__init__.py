"""Pages to print, made from the engine and the exercises so that they cannot drift."""

from .cheat import cheat_sheet
from .worksheet import write_worksheet

__all__ = ["cheat_sheet", "write_worksheet"]
