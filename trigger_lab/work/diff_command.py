"""`trigger-lab diff`: compare two files or folders, or git and the disk."""

import ast
import json
import os
import subprocess
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import networkx as nx

from ..dag.between import graph_of
from ..dag.dag import DAG
from ..dag.errors import LabError
from ..dag.tasks import Branch
from ..engine.plan import Plan
from ..what_if import left_out
from ..why.words import markdown, names, plain
from .diff import TITLES, Sections, diff, with_changed_start
from .reading import ERROR, Reading, shown
from .traps import is_read

MOST_LINES = 12  # of a section; JSON has them all
PARTLY_READ = "The DAG was read only in part, so a change may be missed."


class Found(NamedTuple):
    file: Path
    dag: DAG
    graph: nx.DiGraph  # of all the DAGs on its side


Side = dict[str, Found]


@dataclass
class Entry:
    """A DAG that differs. `notes` say what could not be read of it, or is not modelled."""

    dag_id: str
    file: str | None
    changes: Sections
    notes: list[str] = field(default_factory=list)


def compare_files(given: Namespace) -> int:
    """Gives 0 if nothing differs, 1 if something does, and 2 on an error."""
    if len(given.files) != (1 if given.since else 2):
        raise LabError("Write `trigger-lab diff OLD NEW`, or `trigger-lab diff --since REV PATH`.")
    reading, new = Reading(given), given.files[-1].expanduser()
    with TemporaryDirectory() as folder:
        old = (
            checked_out(given.since, new.resolve(), Path(folder)) if given.since else given.files[0]
        )
        may_be_absent = bool(given.since) and (old.exists() or new.exists())
        reading.prefix = f"at {given.since}: " if given.since else "in the old version: "
        before = {} if may_be_absent and not old.exists() else read_side(old, reading)
        reading.prefix = ""
        after = {} if may_be_absent and not new.exists() else read_side(new, reading)
        entries = sorted(
            compared(before, after, reading),
            key=lambda each: [*TITLES].index(next(iter(each.changes))),
        )
    reading.bar.clear()
    if given.json:
        whole = {"dags": [*map(as_dict, entries)], "errors": reading.errors, "notes": reading.notes}
        print(json.dumps(whole, indent=2))
    elif entries or reading.has_doubts or (reading.errors and given.markdown):
        print(*(as_markdown if given.markdown else as_text)(entries, reading), sep="\n")
    return ERROR if reading.errors else int(bool(entries))


def checked_out(revision: str, path: Path, folder: Path) -> Path:
    """That path in a copy of the whole repository at that commit, since DAGs import from it."""
    inside = next(each for each in (path, *path.parents) if each.is_dir())
    top = Path(git(inside, "rev-parse", "--show-toplevel")).resolve()
    try:
        tree = git(top, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{tree}}")
    except LabError:
        raise LabError(f"git has no commit {revision!r}. Check the name, or fetch it.") from None
    copy, index = folder / top.name, str(folder / ".index")  # the user's own index stays as it is
    (copy / ".git").mkdir(parents=True)  # marks the top, as in the original
    git(top, "read-tree", tree, GIT_INDEX_FILE=index)
    git(top, "checkout-index", "--all", f"--prefix={copy}{os.sep}", GIT_INDEX_FILE=index)
    return copy / path.relative_to(top)


def git(folder: Path, *words: str, **variables: str) -> str:
    try:
        done = subprocess.run(
            ["git", *words], cwd=folder, env=os.environ | variables, capture_output=True
        )
    except FileNotFoundError:
        raise LabError("--since needs git. Install it, or compare two folders.") from None
    if done.returncode:
        raise LabError(
            f"--since could not read {folder}. git says: {os.fsdecode(done.stderr).strip()}"
        )
    return os.fsdecode(done.stdout).strip()


def read_side(path: Path, reading: Reading) -> Side:
    found = list(reading.dags([path]))
    graph = graph_of(dag for _, dag in found)
    return {dag.dag_id: Found(file, dag, graph) for file, dag in found}


def compared(old: Side, new: Side, reading: Reading) -> Iterator[Entry]:
    is_whole = not reading.errors  # if not, a DAG may only seem to be new or removed
    if is_whole and len(old) == len(new) == 1:  # its id may have changed
        old = dict(zip(new, old.values(), strict=True))
    for dag_id, found in new.items():
        with reading.going_on(found.file, dag_id):
            if dag_id in old:
                yield from compared_dag(old[dag_id], found, reading)
            elif is_whole:
                scenario = reading.scenario(found.dag, found.graph)
                changes = diff(None, scenario)
                yield Entry(dag_id, shown(found.file), changes, left_out(Plan(scenario)))
    for dag_id in old.keys() - new.keys() if is_whole else ():
        yield Entry(dag_id, None, {"tasks": ["The DAG was removed."]})


def compared_dag(old: Found, new: Found, reading: Reading) -> Iterator[Entry]:
    dag_id, scenarios = new.dag.dag_id, [reading.scenario(x.dag, x.graph) for x in (old, new)]
    changes = diff(scenarios[0], scenarios[1], reading.progress(dag_id))
    changes = with_changed_start(changes, old.dag, new.dag)
    if not changes and code_of(old.file) == code_of(new.file):
        return
    is_whole = is_read(new.dag) and (is_read(old.dag) or not new.dag.origin.is_fully_read)
    caveats = new.dag.caveats or old.dag.caveats
    notes = [] if is_whole else [f"{PARTLY_READ} {caveats[0]}"]
    if notes and not changes:
        raise LabError(plain(notes[0]))
    gaps = dict.fromkeys(note for each in scenarios for note in left_out(Plan(each)))
    notes += [note for note in gaps if note not in (*new.dag.caveats, *old.dag.caveats)]
    branches = [task for task in new.dag.tasks if isinstance(task, Branch)]
    if unread := [task.task_id for task in branches if not task.origin.choices.are_all]:
        notes.append(f"The ids that {names(unread)} can return could not all be read.")
    if changes:
        yield Entry(dag_id, shown(new.file), changes, notes)
    elif notes:
        reading.notes.append(f"No difference was found in `{dag_id}`. {' '.join(notes)}")
        reading.has_doubts = True


def code_of(file: Path) -> str:
    """A file without its comments and its layout."""
    return ast.dump(ast.parse(file.read_bytes()))


def as_dict(entry: Entry) -> dict[str, object]:
    changes = {key: [*map(plain, lines)] for key, lines in entry.changes.items()}
    return asdict(entry) | {"changes": changes, "notes": [*map(plain, entry.notes)]}


def outline(entries: list[Entry]) -> Iterator[tuple[int, str]]:
    """Each line with its depth. The DAGs of a loop, which change alike, are told once."""
    alike: dict[object, list[Entry]] = {}
    for entry in entries:
        alike.setdefault((entry.file, repr(entry.changes)), []).append(entry)
    for first, *others in alike.values():
        ids = names([entry.dag_id for entry in (first, *others)], 6)
        yield 0, f"{ids} in `{first.file}`" if first.file else ids
        for key, lines in first.changes.items():
            yield 1, TITLES[key]
            yield from ((2, line) for line in lines[:MOST_LINES])
            if lines[MOST_LINES:]:
                yield 2, f"There are {len(lines) - MOST_LINES} more. Add --json to see them all."
        if first.notes:
            yield from ((1, "Not checked"), *((2, note) for note in first.notes))


def as_text(entries: list[Entry], reading: Reading) -> Iterator[str]:
    for depth, line in outline(entries):
        yield "    " * depth + plain(line)
    yield from map(plain, reading.notes)


def as_markdown(entries: list[Entry], reading: Reading) -> Iterator[str]:
    """A pull request shows only this text, so it has the errors too."""
    lines = list(outline(entries))
    if reading.errors:
        lines += [(0, "Not compared"), *((2, str(error["message"])) for error in reading.errors)]
    for depth, line in lines:
        yield ("\n### {}", "\n**{}**\n", "- {}")[depth].format(markdown(line))
    yield from (f"\n{markdown(note)}" for note in reading.notes)
