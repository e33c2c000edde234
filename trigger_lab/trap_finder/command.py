"""`trigger-lab traps`: search each DAG of some files and folders, and report as text or JSON."""

import json
import os
import pickle
import sys
from argparse import Namespace
from collections.abc import Hashable, Iterator
from pathlib import Path
from typing import Any

from ..airflow_io.load import read
from ..airflow_io.readers import Readers
from ..dag.dag import DAG
from ..dag.errors import LabError
from ..dag.trigger_rule import R
from ..run import scenario_of
from ..shipped import NOTEBOOKS
from ..why.words import counted, plain
from . import Finding, Findings, find_traps
from .findings import tally


class Report:
    """What is found, DAG by DAG. Text is printed at once, and JSON at the end."""

    def __init__(self, as_json: bool, strict: bool) -> None:
        self.as_json, self.strict = as_json, strict
        self.dags: list[dict[str, Any]] = []
        self.errors: list[dict[str, str | None]] = []
        self.firsts: dict[Hashable, str] = {}  # the DAG in which each mistake was first seen

    def error(self, file: Path, dag_id: str | None, text: str) -> None:
        self.errors.append({"file": shown(file), "dag_id": dag_id, "message": text})
        where = f"{shown(file)}: {dag_id}: " if dag_id else ""
        print(f"trigger-lab: {where}{text}", file=sys.stderr)

    def add(self, file: Path, dag_id: str, found: Findings) -> None:
        entries, texts = [], [f"{shown(file)}: {plain(found.title)}"]
        for finding in found:
            first = self.first_seen(finding, dag_id)
            entries.append(entry := as_entry(finding, file) | {"same_as_in": first})
            place = ":".join(str(entry[key]) for key in ("file", "line") if entry[key])
            if first:
                texts.append(f"{place}: {finding.label}: the same as in {first}.")
            else:
                texts.append(f"{place}: {finding}")
                lines = dict.fromkeys(f"{shown(call.file)}:{call.line}" for call in finding.calls)
                texts += [f"    Called from {line}" for line in [*lines][1:2]]
                texts.append(f"    Lesson: {NOTEBOOKS / finding.lesson}")
            texts.append(f"    If it is meant, add to the file: {finding.accept}: your reason")
        notes = [plain(note) for note in found.notes]
        facts = {"title": plain(found.title), "full": found.full, "doubts": found.doubts}
        lists = {
            "findings": [entry for entry in entries if not entry["unless"]],
            "possible": [entry for entry in entries if entry["unless"]],
            "set_aside": [as_entry(finding, file) for finding in found.set_aside],
            "notes": notes,
        }
        self.dags.append({"file": shown(file), "dag_id": dag_id, **facts, **lists})
        if not self.as_json:
            is_plain = len(notes) == 1 and not found
            print(*texts, *([] if is_plain else [*notes, ""]), sep="\n", flush=True)

    def first_seen(self, finding: Finding, dag_id: str) -> str | None:
        """The earlier DAG that has this mistake from the same line, or a copy of its code."""
        if not finding.calls:
            return None
        keys: list[Hashable] = [(finding.kind, finding.calls)]
        keys.append((finding.kind, finding.calls[0], finding.cause))
        keys.append((finding.kind, finding.cause, finding.fix_code or finding.sentence))
        keys += [(finding.kind, finding.other_calls[0])] if finding.other_calls else []
        rule = finding.scenario.dag.task_dict[finding.subjects[0]].trigger_rule
        keys += [(finding.kind, finding.calls[0], rule)] if rule != R.ALL_SUCCESS else []
        firsts = [self.firsts.setdefault((key, not finding.unless), dag_id) for key in keys]
        return next((first for first in firsts if first != dag_id), None)

    def end(self) -> int:
        """Print what is left to say, and give the exit status."""
        sure, possible = (
            sum(not entry["same_as_in"] for dag in self.dags for entry in dag[part])
            for part in ("findings", "possible")
        )
        if self.as_json:
            print(json.dumps({"dags": self.dags, "errors": self.errors}, indent=2))
        elif len(self.dags) > 1:
            unsure = sum(bool(dag["doubts"]) for dag in self.dags)
            parts = [f"{tally(sure, possible)} in {counted(len(self.dags), 'DAG')}"]
            aside = sum(len(dag["set_aside"]) for dag in self.dags)
            parts += [f"{aside} set aside"] if aside else []
            parts += [f"{unsure} searched with limits or assumptions"] if unsure else []
            parts += [counted(len(self.errors), "error")] if self.errors else []
            print(f"In all: {'; '.join(parts)}.")
        return 2 if self.errors else int(bool(sure or (self.strict and possible)))


def shown(file: str | Path) -> str:
    """A path from the working folder, if it lies below that."""
    path = Path(os.path.abspath(file))
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def as_entry(finding: Finding, file: Path) -> dict[str, Any]:
    return finding.as_dict() | {"file": shown(finding.file or file)}


def show_progress(done: int, total: int) -> None:
    if sys.stderr.isatty():
        text = f"Searching: {done} of {total}" if done < total else ""
        print(text.ljust(40), end="\r", file=sys.stderr, flush=True)


def pools_of(given: list[str]) -> dict[str, int]:
    found = {}
    for text in given:
        name, _, slots = text.rpartition("=")
        if not (name and slots.removeprefix("-").isdecimal()):
            raise LabError(f"Write --pool as NAME=SLOTS, such as db=4, not {text!r}.")
        found[name] = int(slots)
    return found


def each_dag(given: Namespace, report: Report) -> Iterator[tuple[Path, DAG]]:
    with Readers(given.python, 60, given.airflow) as readers:
        for path in given.files:
            try:
                for file, found in read(path, readers):
                    if isinstance(found, LabError):
                        report.error(file, None, str(found))
                    else:
                        yield from ((file, dag) for dag in found.values())
            except (LabError, OSError) as error:
                report.error(path, None, str(error))


def all_but_id(dag: DAG) -> bytes:
    """Equal for DAGs that must have the same traps."""
    twin = dag.copy()
    if all(getattr(task, "external_dag_id", None) != dag.dag_id for task in dag.tasks):
        twin.dag_id = "any"
    return pickle.dumps(twin)


def search_files(given: Namespace) -> int:
    """Gives 1 on a sure trap and 2 on an error. A bad file or DAG stops no other."""
    report, pools = Report(given.json, given.strict), pools_of(given.pool)
    last, found = b"", Findings()
    for file, dag in each_dag(given, report):
        dag.pools = {} if pools else dag.pools  # once some pools are listed, there are no others
        try:
            if (own := all_but_id(dag)) != last:  # a loop often makes the same DAG many times
                scenario = scenario_of(dag, None, given.airflow, pools=pools)
                found, last = find_traps(scenario, show_progress, given.upgrade), own
            found.dag_id = dag.dag_id
        except LabError as error:
            report.error(file, dag.dag_id, str(error))
        except Exception as error:  # a traceback would exit with 1, which means a finding
            report.error(file, dag.dag_id, f"Trigger Lab went wrong: {error!r}")
        else:
            report.add(file, dag.dag_id, found)
    return report.end()
