"""What the commands share: they read DAG files, go on after a bad one, and end with notes."""

import os
import sys
import warnings
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import networkx as nx

from ..dag.between import with_next
from ..dag.dag import DAG
from ..dag.errors import LabError
from ..dagfile.load import read
from ..dagfile.readers import Readers
from ..engine.scenario import Scenario
from ..progress_bar import Progress, ProgressBar
from ..run import scenario_of

ERROR = 2  # the exit status


class Reading:
    """`errors` has what could not be read or checked, and `notes` the reader's own remarks."""

    def __init__(self, given: Namespace) -> None:
        self.python, self.airflow, self.pools = given.python, given.airflow, pools_of(given.pool)
        self.errors: list[dict[str, str | None]] = []
        self.notes: list[str] = []
        self.has_doubts = False  # whether the notes matter even if nothing is found
        self.prefix = ""  # of each error
        self.bar, self.count = ProgressBar(""), 0

    def dags(self, paths: Sequence[Path]) -> Iterator[tuple[Path, DAG]]:
        """Each DAG with its file. A file that is named twice counts once."""
        seen: set[Path] = set()
        with Readers(self.python, 60, self.airflow) as readers, warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="trigger_lab")  # a loop would repeat each
            for path in paths:
                try:
                    for file, found in read(path, readers):
                        if file in seen:
                            continue
                        seen.add(file)
                        if isinstance(found, LabError):
                            self.error(file, None, str(found))
                        else:
                            yield from ((file, dag) for dag in found.values())
                except (LabError, OSError) as error:
                    self.error(path, None, str(error))
            self.notes += [note for note in readers.notes if note not in self.notes]

    def progress(self, dag_id: str) -> Progress:
        """One bar stays on screen for all the DAGs, until `bar.clear()`."""
        self.count += 1
        self.bar.title = f"DAG {self.count}, {dag_id:.20}"
        return lambda done, total: self.bar(min(done, total - 1), total)

    def scenario(self, dag: DAG, graph: nx.DiGraph | None = None) -> Scenario:
        """With a `graph_of` all the DAGs, it has those that this one can start."""
        dags = with_next(dag, graph) if graph else [dag]
        return scenario_of(dags if dags[1:] else dag, None, self.airflow, pools=self.pools or None)

    @contextmanager
    def going_on(self, file: Path, dag_id: str) -> Iterator[None]:
        """Note an error in one DAG. A traceback would exit with 1, which means a finding."""
        try:
            yield
        except BrokenPipeError:
            raise
        except LabError as error:
            self.error(file, dag_id, str(error))
        except Exception as error:
            self.error(
                file, dag_id, f"This is a bug in Trigger Lab, and not in your file: {error!r}"
            )

    def error(self, file: Path, dag_id: str | None, text: str) -> None:
        self.bar.clear()
        text = self.prefix + text
        self.errors.append({"file": shown(file), "dag_id": dag_id, "message": text})
        where = f"{shown(file)}: {dag_id}: " if dag_id else ""
        print(f"trigger-lab: {where}{text}", file=sys.stderr)


def shown(file: str | Path) -> str:
    """A path from the working folder, if it is inside that."""
    path = Path(os.path.abspath(file))
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def pools_of(given: list[str]) -> dict[str, int]:
    found = {}
    for text in given:
        name, _, slots = text.rpartition("=")
        if not (name and slots.removeprefix("-").isdecimal()):
            raise LabError(f"Write --pool as NAME=SLOTS, such as db=4, not {text!r}.")
        found[name] = int(slots)
    return found
