"""Loads the .html files of this folder. Each has the macros of the module with its name."""

from collections.abc import Callable
from pathlib import Path
from string import ascii_uppercase

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from ...course.markup import table, words
from ...pictures.style import badge
from ...why.words import clock, listing

_JINJA = Environment(
    loader=FileSystemLoader(Path(__file__).parent),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_JINJA.globals.update(table=table, letters=ascii_uppercase)
_JINJA.filters.update(words=words, clock=clock, listing=listing)
_JINJA.filters["badge"] = lambda *given: Markup(badge(*given))


class Macros:
    """The macros of one file, as methods."""

    def __init__(self, name: str) -> None:
        self._module = _JINJA.get_template(name).module

    def __getattr__(self, name: str) -> Callable[..., Markup]:
        macro: Callable[..., Markup] = getattr(self._module, name)
        return macro
