"""Errors that name the cause and the way out."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches


class LabError(ValueError):
    """The input is wrong, or real Airflow would refuse it."""

    def _render_traceback_(self) -> list[str]:
        # IPython shows this in place of a traceback through our code.
        return [f"{type(self).__name__}: {self}"]


class NotModelled(LabError):
    """Real Airflow would take the input, but the simulator does not cover it."""


class Refused(LabError):
    """Airflow would not import this DAG. `path` has the tasks at fault, each wired to the next."""

    def __init__(self, text: str, path: Sequence[str] = ()) -> None:
        super().__init__(text)
        self.path = path


def suggest(name: object, choices: Iterable[str]) -> str:
    """A sentence that names the nearest valid choice, or else some valid ones."""
    names = [str(choice) for choice in choices]
    if close := get_close_matches(str(name).strip().lower(), names, n=1):
        return f"Did you mean {close[0]!r}?"
    if not names:
        return "There are none to choose from."
    return f"Choose from: {', '.join(names[:14])}{', ...' if len(names) > 14 else ''}."


def unknown(what: str, name: object, choices: Iterable[str]) -> LabError:
    """The error for a name that is not among the choices."""
    return LabError(f"Unknown {what} {name!r}. {suggest(name, choices)}")
