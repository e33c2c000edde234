"""HTML for paper: in a notebook with a button that prints it, or as a file."""

import os
import sys
from hashlib import sha256
from html import escape
from itertools import count
from pathlib import Path
from typing import Any

from anywidget import AnyWidget
from traitlets import Unicode

from ...files import write_whole

LOOK = Path(__file__).with_name("look.css").read_text("utf-8")
PAGES = Path(__file__).with_name("pages.css").read_text("utf-8")
SEAL = b"<!-- Trigger Lab may replace this file while the text above has the SHA-256 "


class Printer(AnyWidget):
    """Shows `sheet` under a button that prints `document`."""

    _esm = Path(__file__).with_name("printer.js").read_text("utf-8")
    _css = LOOK
    sheet = Unicode().tag(sync=True)
    document = Unicode().tag(sync=True)


class Page(str):
    """HTML that shows in a notebook with a Print button, and that `save` writes to a file."""

    def __repr__(self) -> str:
        return "Run this cell in a notebook to see the page."

    def _sheet(self) -> str:
        # Without these classes, a notebook would typeset a pair of dollar signs as maths.
        return f"<div class='tl-print tex2jax_ignore mathjax_ignore'>{self}</div>"

    def _document(self, title: str) -> str:
        head = f"<meta charset='utf-8'><title>{escape(title)}</title><style>{LOOK}{PAGES}</style>"
        footer = "".join(c if c.isalnum() else f"\\{ord(c):06x} " for c in title)  # a CSS string
        head += f"<style>@page {{ @bottom-left {{ content: '{footer}' }} }}</style>"
        return f"<!doctype html>\n<html lang='en'>{head}\n{self._sheet()}\n"

    def _repr_html_(self) -> str:
        return f"<style>{LOOK}</style>{self._sheet()}"

    def _repr_mimebundle_(self, **kwargs: Any) -> Any:
        printer = Printer(sheet=self._sheet(), document=self._document("Trigger Lab"))
        return printer._repr_mimebundle_(**kwargs)

    def save(self, path: str | Path, title: str = "Trigger Lab") -> Path:
        """Write the page, to print from a browser. Returns the file's path.

        If a file of that name has someone's work in it, the page is written beside it.
        """
        wanted = target = Path(path).expanduser()
        others = (wanted.with_stem(f"{wanted.stem}-new{n if n > 1 else ''}") for n in count(1))
        while not _is_free(target):
            target = next(others)
        write_whole(target, _sealed(self._document(title).encode()))
        if target != wanted:
            why = "was changed, or is not ours, so it stays as it is"
            print(f"{wanted} {why}. The new one is {target.name}.", file=sys.stderr)
        return target


def _sealed(text: bytes) -> bytes:
    return text + SEAL + sha256(text).hexdigest().encode() + b" -->\n"


def _is_free(path: Path) -> bool:
    """Whether nothing is lost by writing here: there is no file, or just what we wrote."""
    if not os.path.lexists(path):
        return True
    if not path.is_file():
        return False
    data = path.read_bytes()
    return data in (b"", _sealed(data.rpartition(SEAL)[0]))
