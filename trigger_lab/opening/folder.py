"""Files around a notebook that a shipped cell might run, though the kit does not ship them."""

from collections.abc import Iterator
from pathlib import Path

from ..dagfile.folders import surroundings
from ..shipped import NOTEBOOKS

CODE = (".py", ".pyw", ".pyc", ".pyd", ".so")
# Libraries read these from the kernel's folder, and load the code that they name.
SETTINGS = (".dist-info", ".egg-info", "matplotlibrc")
# No library imports these names, so code can lie in them.
SHELVES = ("dags", "examples", "sources")


def importable(folder: Path) -> Path | None:
    """A file that the kernel, or the reader of a `%%dag` cell, could import from around here.

    Any name counts, as libraries try many imports that they can do without.
    """
    if folder == NOTEBOOKS.resolve():
        return None
    own = (Path.home().resolve(), NOTEBOOKS.resolve().parent)  # no stranger's, if they lie above
    for place in map(Path, surroundings(folder / "cell").modules):
        is_above = place in folder.parents
        if place == folder or (place if is_above else place.parent) not in own:
            shelves = [folder / name for name in SHELVES]
            if found := next(_code_in(place, shelves), None):
                return found
    return None


def changed_example(folder: Path) -> Path | None:
    """Code in examples/ that is not the kit's. To load one example may import the others."""
    for path in _code_in(folder / "examples", []):
        ours = NOTEBOOKS / path.relative_to(folder)
        if not (ours.is_file() and path.is_file() and ours.read_bytes() == path.read_bytes()):
            return path
    return None


def _code_in(folder: Path, shelves: list[Path]) -> Iterator[Path]:
    for path in sorted(folder.iterdir()) if folder.is_dir() else ():
        if path.name.lower().endswith(CODE + SETTINGS):
            yield path
        elif path.name.isidentifier() and path.name != "__pycache__" and path not in shelves:
            if path.is_symlink() and path.is_dir():  # it could lead anywhere, or in circles
                yield path
            else:
                yield from _code_in(path, shelves)
