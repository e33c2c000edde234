"""HTML for paper: in a notebook with a button that prints it, or as a file."""

from hashlib import sha256
from pathlib import Path
from typing import Any

from anywidget import AnyWidget
from markupsafe import Markup
from traitlets import Unicode

from ..saving import write_or_beside
from .templates import Macros

HTML = Macros("page.html")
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

    def __html__(self) -> str:
        """Tells Jinja2 that this text is HTML already."""
        return str(self)

    def _document(self, title: str) -> str:
        footer = "".join(c if c.isalnum() else f"\\{ord(c):06x} " for c in title)  # a CSS string
        return str(HTML.document(self, Markup(LOOK + PAGES), title, footer))

    def _repr_html_(self) -> str:
        return str(HTML.in_a_notebook(self, Markup(LOOK)))

    def _repr_mimebundle_(self, **kwargs: Any) -> Any:
        printer = Printer(sheet=str(HTML.sheet(self)), document=self._document("Trigger Lab"))
        return printer._repr_mimebundle_(**kwargs)

    def save(self, path: str | Path, title: str = "Trigger Lab") -> Path:
        """Write the page, to print from a browser. Returns the file's path.

        If a file of that name has someone's work in it, the page is written beside it.
        """
        data = _sealed(self._document(title).encode())
        return write_or_beside(Path(path).expanduser(), data, _is_untouched)


def _sealed(text: bytes) -> bytes:
    return text + SEAL + sha256(text).hexdigest().encode() + b" -->\n"


def _is_untouched(path: Path) -> bool:
    data = path.read_bytes()
    return data == _sealed(data.rpartition(SEAL)[0])
