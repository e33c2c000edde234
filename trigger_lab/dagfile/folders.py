"""A repository of DAGs: which files Airflow would read, and where their imports lie."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

from pathspec import GitIgnoreSpec

ROOT_SIGNS = (".git", ".astro", "dags", "plugins", "include", "airflow.cfg", "pyproject.toml")
NOT_SOURCE = {"__pycache__", "node_modules", "site-packages"}
# What a regular expression can have, and a glob would not.
REGEX_ONLY = re.compile(r"[\\^$+|(]|\.\*.")
Ignore = tuple[Path, list[str]]  # an .airflowignore's folder, and its patterns


def root_of(folder: Path) -> Path:
    """The top of the repository: the folder that holds dags/, or one that looks like a top."""
    upwards = [each for each in (folder, *folder.parents) if each not in Path.home().parents]
    named = (each.parent for each in upwards if each.name == "dags")
    marked = (each for each in upwards if any(os.path.exists(each / sign) for sign in ROOT_SIGNS))
    return next(named, None) or next(marked, folder)


class Surroundings(NamedTuple):
    modules: list[str]  # the folders in which a DAG file's imports are found
    data: list[str]  # those that its relative paths may mean


def surroundings(file: Path, given: Path | None = None) -> Surroundings:
    root = root_of(given or file.parent)
    above = [each for each in file.parents if each == root or root in each.parents]
    dags = [each for each in above if each.name == "dags"] or [given or file.parent]
    usual = [root / "plugins", root / "config", root, root / "include", root / "src"]
    if (root / "__init__.py").is_file() or (root.parent / "pyproject.toml").is_file():
        usual.append(root.parent)  # dags/ lies in a package
    return Surroundings(_existing([*dags, *usual, *above]), _existing([root, Path.cwd(), *dags]))


def _existing(folders: list[Path]) -> list[str]:
    return [str(each) for each in dict.fromkeys(folders) if os.path.isdir(each)]


def dag_folder(folder: Path) -> Path:
    """Of a whole repository, Airflow reads only dags/."""
    return folder / "dags" if folder.name != "dags" and (folder / "dags").is_dir() else folder


class Listing(NamedTuple):
    """The files of a folder that Airflow would run, and those that .airflowignore leaves out."""

    files: list[Path]
    ignored: list[Path]


def dag_files(folder: Path, airflow: str | None) -> Listing:
    """A file counts if it mentions Airflow and DAGs, as Airflow asks.

    So does a file or a folder that cannot be read, for which the reader then gives the error.
    """
    found, root = Listing([], []), root_of(folder)
    parents = folder.parents if "dags" in folder.parts[:-1] else ()
    above = takewhile(lambda each: each != root, parents)
    inherited = [ignore for each in list(above)[::-1] for ignore in _ignore_in(each)]
    for path, ignores in _walk(folder, inherited, set()):
        if _may_make_dags(path):
            (found.ignored if _ignored(path, ignores, airflow) else found.files).append(path)
    return found


def _may_make_dags(path: Path) -> bool:
    try:
        text = path.read_bytes().lower()
    except OSError:
        return True
    return b"airflow" in text and (b"dag" in text or b"asset" in text)


def _ignore_in(folder: Path) -> list[Ignore]:
    if not (folder / ".airflowignore").is_file():
        return []
    lines = (folder / ".airflowignore").read_text("utf-8-sig", "replace").splitlines()
    patterns = [line.partition("#")[0].strip() for line in lines]
    return [(folder, [pattern for pattern in patterns if pattern])]


def _walk(
    folder: Path, ignores: list[Ignore], seen: set[Path]
) -> Iterator[tuple[Path, list[Ignore]]]:
    """Each Python file, and whatever cannot be read, with the ignore files that apply to it."""
    if folder.resolve() in seen or os.path.exists(folder / "pyvenv.cfg"):
        return
    seen.add(folder.resolve())
    try:
        paths, ignores = sorted(folder.iterdir()), [*ignores, *_ignore_in(folder)]
    except OSError as error:
        yield Path(error.filename), ignores
        return
    for path in paths:
        if os.path.isdir(path):
            if not path.name.startswith(".") and path.name not in NOT_SOURCE:
                yield from _walk(path, ignores, seen)
        elif path.suffix == ".py" and os.path.isfile(path):
            yield path, ignores


@cache
def _globs(patterns: tuple[str, ...]) -> GitIgnoreSpec:
    usable: list[Any] = []
    for pattern in patterns:
        with suppress(ValueError):  # a regular expression need not be a glob
            usable += GitIgnoreSpec.from_lines([pattern]).patterns
    return GitIgnoreSpec(usable)


def _ignored(file: Path, ignores: list[Ignore], airflow: str | None) -> bool:
    """The patterns are globs, and some may be regular expressions too."""
    verdict = False
    for folder, patterns in ignores:
        name = file.relative_to(folder).as_posix()
        if (said := _globs(tuple(patterns)).check_file(name).include) is not None:
            verdict = said
        for pattern in patterns:
            with suppress(re.error):
                whole = file.relative_to(ignores[0][0]).as_posix()
                if _is_regex(pattern, airflow) and re.search(pattern, whole):
                    return True
    return verdict


def _is_regex(pattern: str, airflow: str | None) -> bool:
    """Airflow 2 reads each so: its test_* ignores latest.py. We do not assume that version."""
    return bool(REGEX_ONLY.search(pattern)) if airflow is None else airflow < "3"
