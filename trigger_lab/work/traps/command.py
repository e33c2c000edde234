"""`trigger-lab traps`: check each DAG of some files and folders, and report as text or JSON."""

import json
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...dag.dag import DAG
from ...why.words import counted, names, plain
from ..reading import ERROR, Reading, shown
from . import Findings, not_checked, tally
from .accepted import NOT_READ, START
from .finding import Finding

MOST_CAVEATS = 5


@dataclass
class Mistake:
    """A finding, with the DAGs that get it from the same line."""

    finding: Finding
    entry: dict[str, Any]
    subjects: dict[str, list[str]] = field(default_factory=dict)  # the tasks to accept, by DAG


class Report:
    """What is found in all the DAGs."""

    def __init__(self, reading: Reading) -> None:
        self.reading = reading
        self.dags: list[dict[str, Any]] = []
        self.mistakes: dict[object, Mistake] = {}
        self.made_in: dict[str, set[str]] = {}  # the DAGs that each file makes tasks for
        self.caveats: dict[str, None] = {}  # of the DAGs that were read only in part
        self.remarks: dict[str, str] = {}  # ignored keys, and mistakes that show only in a run

    def add(self, file: Path, dag: DAG, found: Findings) -> None:
        for source in {str(file), *(call.file for task in dag.tasks for call in task.origin.calls)}:
            self.made_in.setdefault(shown(source), set()).add(dag.dag_id)
        entries = [self.entry(finding, file, dag.dag_id) for finding in found]
        self.dags.append(
            {
                "file": shown(file),
                "dag_id": dag.dag_id,
                "title": plain(found.title),
                "is_read": found.is_read,
                "full": found.full,
                "doubts": found.doubts,
                "findings": [entry for entry in entries if not entry["unless"]],
                "possible": [entry for entry in entries if entry["unless"]],
                "set_aside": [as_entry(finding, file) for finding in found.set_aside],
                "notes": [plain(note) for note in found.notes],
            }
        )
        self.caveats |= {} if found.is_read else dict.fromkeys(dag.caveats[:1])
        for key, text in dag.ignored_keys().items():
            if key not in dag.misplaced_arguments:
                self.remarks.setdefault(key, text)
        self.remarks |= {text: text for text in dag.origin.faults}

    def entry(self, finding: Finding, file: Path, dag_id: str) -> dict[str, Any]:
        """A copy is made by the same calls, or by the same line for a task with the same id."""
        entry, kind = as_entry(finding, file), (finding.kind, finding.unless)
        keys: list[object] = [(kind, entry["file"], entry["line"], finding.subjects[0])]
        if not finding.task_id:  # one line can have two such mistakes
            keys = [(keys[0], finding.sentence)]
        elif finding.calls:
            keys.append((kind, finding.calls))
        known = [self.mistakes[key] for key in keys if key in self.mistakes]
        mistake = known[0] if known else Mistake(finding, entry)
        self.mistakes |= dict.fromkeys(keys, mistake)
        mistake.subjects.setdefault(dag_id, []).extend(finding.subjects)
        return entry | {"same_as_in": next(iter(mistake.subjects)) if known else None}

    def count(self, part: str) -> int:
        return sum(not entry["same_as_in"] for dag in self.dags for entry in dag[part])

    def accept(self, mistake: Mistake) -> str:
        """The comment names its DAGs if the file has others, so that it holds for no other."""
        is_for_all = mistake.subjects.keys() >= self.made_in.get(mistake.entry["file"], set())
        subjects = [
            name if is_for_all else f"{dag_id}.{name}"
            for dag_id, own in mistake.subjects.items()
            for name in own
        ]
        return f"{START} {mistake.finding.kind} {' '.join(dict.fromkeys(subjects))}: your reason"

    def lines(self) -> Iterator[str]:
        unique = {id(mistake): mistake for mistake in self.mistakes.values()}
        for mistake in sorted(unique.values(), key=lambda each: bool(each.finding.unless)):
            finding, entry = mistake.finding, mistake.entry
            place = f"{entry['file']}:{entry['line']}" if entry["line"] else entry["file"]
            first, *others = finding.lines
            yield f"{place}: {finding.label}: {first}"
            if len(self.dags) > 1:
                yield f"    It is in {names([*mistake.subjects])}."
            yield from (f"    {line}" for line in others)
            yield f"    To learn more, run: trigger-lab open {finding.lesson[:2]}"
            if finding.check.can_be_meant:
                yield f"    If you want this behaviour, add to the file: {self.accept(mistake)}"
            yield ""
        yield from self.summary()

    def summary(self) -> Iterator[str]:
        read = [dag for dag in self.dags if dag["is_read"]]
        clean = [dag["dag_id"] for dag in read if not (dag["findings"] or dag["possible"])]
        if clean:
            yield f"Found no traps in {names(clean, 6)}."
        partly = [dag["dag_id"] for dag in self.dags if not dag["is_read"]]
        if partly:
            yield f"These DAGs were read only in part, so a trap may be missed: {names(partly, 6)}."
            yield from (f"    {caveat}" for caveat in [*self.caveats][:MOST_CAVEATS])
            comment = f"{START} {NOT_READ} {partly[0]}: your reason"
            yield f"    To accept that, add to the DAG's file: {comment}"
        yield from self.remarks.values()
        yield from self.reading.notes
        if self.dags:
            yield not_checked([*dict.fromkeys(each for dag in self.dags for each in dag["doubts"])])
        found = tally(self.count("findings"), self.count("possible"))
        parts = [f"{found} in {counted(len(self.dags), 'DAG')}" if self.dags else "no DAG checked"]
        aside = sum(len(dag["set_aside"]) for dag in self.dags)
        parts += [f"{aside} set aside"] if aside else []
        parts += [f"{len(partly)} read only in part"] if partly else []
        parts += [counted(len(self.reading.errors), "error")] if self.reading.errors else []
        yield f"In all: {'; '.join(parts)}."

    def status(self, strict: bool) -> int:
        if self.reading.errors:
            return ERROR
        if self.count("findings") or (strict and self.count("possible")):
            return 1
        return 0 if all(dag["is_read"] for dag in self.dags) else ERROR


def as_entry(finding: Finding, file: Path) -> dict[str, Any]:
    return finding.as_dict() | {"file": shown(finding.file or file)}


def check_files(given: Namespace) -> int:
    """Gives 1 on a sure trap, and 2 if a DAG could not be read. A bad one stops no other."""
    reading = Reading(given)
    report = Report(reading)
    for file, dag in reading.dags(given.files):
        with reading.going_on(file, dag.dag_id):
            found = Findings(reading.scenario(dag), reading.progress(dag.dag_id), given.upgrade)
            report.add(file, dag, found)
    reading.bar.clear()
    if given.json:
        whole = {"dags": report.dags, "errors": reading.errors, "notes": reading.notes}
        print(json.dumps(whole, indent=2))
    else:
        print(plain("\n".join(report.lines())))
    return report.status(given.strict)
