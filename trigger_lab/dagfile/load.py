"""From real DAG files, or the text of one, to the simulator's DAGs."""

import os
import textwrap
import warnings
from collections.abc import Iterator
from dataclasses import replace
from glob import glob
from pathlib import Path
from typing import Any, NoReturn

from ..dag.dag import DAG
from ..dag.errors import LabError, suggest
from ..dag.origin import Call
from ..dag.wiring import LIST_TO_LIST
from ..engine.versions import nearest
from ..why.words import counted, listing, plain
from . import folders
from .convert import build
from .process import Reader, environment
from .reader.report import DagReport, ErrorReport, Report
from .readers import LACKS, PathLike, Readers, job
from .stand_in.tables import define

Found = dict[str, DAG] | LabError  # in one file
CELL = "Cell"
HINTS = LACKS | {": 'list' and 'list'": LIST_TO_LIST}
FROM_PLACEHOLDERS = ("TypeError", "AttributeError", "NameError", "KeyError", "ValueError")


class NoSuchDag(LabError, KeyError):
    __str__ = LabError.__str__  # a KeyError would put it in quotes


class Dags(dict[str, DAG]):
    """DAGs by id. `errors` has a message for each file of a folder that could not be read."""

    def __init__(self) -> None:
        super().__init__()
        self.errors: dict[Path, str] = {}

    def __missing__(self, dag_id: str) -> NoReturn:
        raise NoSuchDag(f"There is no DAG {dag_id!r} here. {suggest(dag_id, self)}")


def load(
    path: PathLike, python: PathLike | None = None, timeout: float = 60, airflow: str | None = None
) -> Dags:
    """The DAGs of a real DAG file, or of a folder, by dag_id. You need no Airflow.

    This runs each file's top-level code, as Airflow does, but never a task's.
    python: an interpreter whose Airflow should read the files. The default is this one if it has
        Airflow, and otherwise Trigger Lab's own reader.
    timeout: the seconds that a file may take to import.
    airflow: the version that reads the files and is simulated, if not that of the imports.
        With python=, it is only simulated.
    Where a missing package or Variable could change a graph, you get a warning with the line.
    """
    dags = Dags()
    if not all(isinstance(each, str | os.PathLike) for each in (path, python or "")):
        raise LabError("Give the file and python= as paths, such as load('dags/orders.py').")
    with Readers(python, timeout, airflow) as readers:
        for file, found in read(path, readers):
            if isinstance(found, LabError):
                dags.errors[file] = str(found)
            else:
                dags.update(found)
    if dags.errors and not dags:
        raise LabError("\n".join(list(dags.errors.values())[:10]))
    notes = [
        *readers.notes,
        *(f"This file was left out: {error}" for error in dags.errors.values()),
    ]
    for note in dict.fromkeys([*notes, *(each for dag in dags.values() for each in dag.caveats)]):
        warnings.warn(plain(note), stacklevel=2)
    return dags


def read(path: PathLike, readers: Readers) -> Iterator[tuple[Path, Found]]:
    """The DAGs of each file, as soon as it is read. In a folder, a bad file stops no other."""
    given = Path(os.path.abspath(Path(path).expanduser()))
    if "\n" in str(given):
        raise LabError("load() takes a path. Put a DAG's text in a cell that starts with %%dag.")
    if os.path.isdir(given):
        yield from _read_folder(folders.dag_folder(given), readers)
    elif os.path.exists(given):  # Path.exists raises for a name that is too long
        yield given, dags_of(readers.report(job(given, airflow=readers.airflow)), given.name)
    elif matches := sorted(glob(str(given), recursive=True)):  # Windows' shell leaves *.py to us
        yield from _read_files([Path(each) for each in matches], None, readers)
    else:
        raise LabError(f"There is no file or folder {given}. Check the path.")


def _read_folder(folder: Path, readers: Readers) -> Iterator[tuple[Path, Found]]:
    files, ignored = folders.dag_files(folder, readers.version())
    if ignored:
        names = listing([file.relative_to(folder).as_posix() for file in ignored], 3)
        readers.notes.append(
            f"Ignored by .airflowignore: {counted(len(ignored), 'file')} ({names})."
        )
    is_empty = True
    for found in _read_files(files, folder, readers):
        is_empty = False
        yield found
    if is_empty:
        raise LabError(f"No file in {folder} makes a DAG. Check the path, and its .airflowignore.")


def _read_files(
    files: list[Path], folder: Path | None, readers: Readers
) -> Iterator[tuple[Path, Found]]:
    """A file that makes no DAG is passed over."""
    homes: dict[str, tuple[Path, list[str]]] = {}
    jobs = [job(file, folder, airflow=readers.airflow) for file in files]
    for file, answer in zip(files, readers.start(jobs), strict=True):
        found: Found
        try:
            report = answer.result()
            if not (report["dags"] or report["error"] or report["may_make_dags"]):
                continue
            found = _new_among(dags_of(report, file.name), file, homes)
        except LabError as error:
            name = file.relative_to(folder or file.parent).as_posix()
            found = error if str(error).startswith(name) else LabError(f"{name}: {error}")
        yield file, found


def _new_among(
    dags: dict[str, DAG], file: Path, homes: dict[str, tuple[Path, list[str]]]
) -> dict[str, DAG]:
    """Leave out a DAG that came with an import of another DAG file, and refuse a real twin."""
    new = {}
    for dag_id, dag in dags.items():
        places = [task.place for task in dag.tasks]
        home, known = homes.setdefault(dag_id, (file, places))
        if home == file:
            new[dag_id] = dag
        elif "unknown_" in dag_id and dag.caveats:  # two unknown ids need not be the same
            new[f"{dag_id} in {file.name}"] = dag
        elif known != places or home.name == file.name:
            raise LabError(
                f"{home} also has a DAG {dag_id}. Airflow keeps only one of them, so rename one."
            )
    return new


def dags_of(report: Report, name: str) -> dict[str, DAG]:
    """The DAGs in a reader's report, or its error with advice."""
    lacking = plain(" ".join(report["missing"][-3:]))
    if report["error"]:
        raise LabError(_message(report["error"], lacking, nearest(report["version"])))
    if not report["dags"]:
        advice = "Make one with `with DAG(...)`, or call its @dag function at the top level."
        cause = plain(" ".join(report["caveats"][:3])) or lacking
        raise LabError(f"{name} makes no DAG when it is imported. {advice} {cause}".strip())
    specs = _by_id(report["dags"], name)
    dags = {key: build(spec, report["version"], report["caveats"]) for key, spec in specs.items()}
    for dag in dags.values():
        dag.own_imports = tuple(report["own_imports"])
        _note_upgrade(dag, report["upgrade"])
    return dags


def _message(error: ErrorReport, lacking: str, release: str) -> str:
    """`lacking` names the packages and Variables for which placeholders stood."""
    text, hint = error["text"], ""
    if not error["is_explained"]:
        text = f"{error['type']}: {text}"
        hint = next((hint for sign, hint in HINTS.items() if sign in text), "")
    if lacking and not hint and error["type"] in FROM_PLACEHOLDERS:
        hint = f"This may be the cause: {lacking}"
    if error["undefined"] and not hint:
        hint = define(error["undefined"], release)
    quote = error["quote"] and f"    {error['quote']}"
    return "\n".join(filter(None, [f"{error['where']}: {text}", quote, hint]))


def _by_id(specs: list[DagReport], name: str) -> dict[str, DagReport]:
    """Airflow keeps any one of the DAGs that share an id, which is no matter if they are alike."""
    kept = {spec["dag_id"]: spec for spec in specs}
    others = (spec for spec in specs if spec is not kept[spec["dag_id"]])
    twice = sorted({s["dag_id"] for s in others if _facts(s) != _facts(kept[s["dag_id"]])})
    if twice:
        raise LabError(f"{name} makes the DAG {listing(twice)} twice. Give each its own id.")
    return kept


def _note_upgrade(dag: DAG, errors: list[ErrorReport]) -> None:
    distinct: dict[object, ErrorReport] = {}  # a loop makes the same mistake again and again
    for error in errors:
        distinct.setdefault((error["where"], error["argument"] or error["text"]), error)
    notes = {f"{error['where']}: {error['text']}": error["line"] for error in distinct.values()}
    places = {note: Call(*line) for note, line in notes.items() if line}
    dag.upgrade_notes = tuple(notes)
    dag.origin = replace(dag.origin, places={**dag.origin.places, **places})


def _facts(spec: DagReport) -> list[Any]:
    """All that shapes its runs, but for dates, which may come from the clock."""
    shape = [
        (t["task_id"], t["classes"], t["parents"], t["code"], t["outlets"]) for t in spec["tasks"]
    ]
    arguments = [spec["arguments"], *(task["arguments"] for task in spec["tasks"])]
    undated = [{k: v for k, v in given.items() if not k.endswith("_date")} for given in arguments]
    return [spec["schedule"], shape, undated]


_spare: list[Reader] = []


def read_cell(text: str, airflow: str | None = None, timeout: float = 60) -> Dags:
    """The DAGs that a notebook's cell makes, by our own reader."""
    with Readers(None, timeout, airflow) as readers:
        if _spare:
            spare = _spare.pop()
            readers.started, readers.idle[None] = [spare], [spare]
            spare.is_used_up = (
                spare.started_with != environment() or spare.process.poll() is not None
            )
        request = job(Path.cwd() / CELL, text=textwrap.dedent(text), airflow=readers.airflow)
        report = readers.ask(None, request)
    dags = Dags()
    dags.update(dags_of(report, "The cell"))
    return dags


def prepare_for_a_cell() -> None:
    """Start the next cell's reader now, so that the cell need not wait for it."""
    if not _spare:
        _spare.append(Reader())
