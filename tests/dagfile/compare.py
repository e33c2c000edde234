"""Our own reader beside real Airflow, on any folders of DAG files:

    python -m tests.dagfile.compare AIRFLOW_PYTHON FOLDER...

It runs the top-level code of every file in them.
"""

import sys
import warnings
from collections import Counter
from pathlib import Path

from trigger_lab import LabError
from trigger_lab.dag.dag import OtherSchedule
from trigger_lab.dagfile import folders
from trigger_lab.dagfile.load import dags_of
from trigger_lab.dagfile.readers import Readers, job
from trigger_lab.engine.versions import get_version, nearest


def facts(dag):
    """All that the simulator takes from a DAG file."""
    found = {"edges": set(dag.graph.edges), "order": list(dag.task_dict)}
    found["arguments"] = {
        k: v for k, v in dag.given().items() if k not in ("schedule", "start_date", "catchup")
    }
    # Many files count their start from now, and we know another kind of schedule only by name.
    found["start"] = dag.start_date and dag.start_date.date(), str(dag.timezone)
    found["schedule"] = "other" if isinstance(dag.schedule, OtherSchedule) else dag.schedule
    usual = get_version(dag.airflow).catchup_by_default
    found["catchup"] = usual if dag.catchup is None else dag.catchup
    found["groups"] = {name: set(members) for name, members in dag.groups.items()}
    for task in dag.tasks:
        mapping = set(task.expands_over), task.map_length, task.mapped_group
        found[f"task {task.task_id}"] = (
            type(task).__name__,
            task.given(),
            mapping,
            task.not_modelled,
        )
    return found


def differences(real, ours):
    """By DAG id and subject: what real Airflow has, and what we have."""
    found = dict.fromkeys(real.keys() ^ ours.keys(), "in only one reading")
    for dag_id in real.keys() & ours.keys():
        theirs, mine = facts(real[dag_id]), facts(ours[dag_id])
        for key in theirs.keys() | mine.keys():
            a, b = theirs.get(key), mine.get(key)
            if a != b:
                found[f"{dag_id}: {key}"] = (a - b, b - a) if key == "edges" else (a, b)
    return found


def both_readings(python, files, folder=None, same_version=True):
    """For each file: the DAGs or the error of real Airflow, then ours."""

    def reading(which, file, airflow):
        try:
            report = readers.ask(which, job(file, folder, airflow=airflow))
            return dags_of(report, file.name) if report["dags"] or report["error"] else {}
        except LabError as error:
            return error

    with Readers(python, 120, None) as readers, warnings.catch_warnings(action="ignore"):
        version = nearest(readers.version()) if same_version else None
        return {file: (reading(python, file, None), reading(None, file, version)) for file in files}


def verdict(real, ours):
    if isinstance(ours, LabError):
        return "both refuse" if isinstance(real, LabError) else "only we refuse"
    if isinstance(real, LabError):
        return "only we read" if ours else "no DAG for us, and Airflow refuses"
    if not differences(real, ours):
        return "the same" if real else "no DAG"
    differing = [
        name for name in real if differences({0: real[name]}, {0: ours.get(name, real[name])})
    ]
    told = all(name in ours and ours[name].caveats for name in differing) and ours
    return "differs, with a message" if told else "DIFFERS IN SILENCE"


if __name__ == "__main__":
    for given in sys.argv[2:]:
        folder = folders.dag_folder(Path(given).resolve())
        counts = Counter()
        files = folders.dag_files(folder, None).files
        for file, (real, ours) in both_readings(sys.argv[1], files, folder, False).items():
            counts[word := verdict(real, ours)] += 1
            if word == "only we read":
                print(f"  {word}: {real}"[:200].splitlines()[0])
            elif isinstance(ours, LabError):
                print(f"  {word}: {file.name}: {ours}"[:400])
            elif word.lower().startswith("differs"):
                print(f"  {word}: {file.name}: {differences(real, ours)}"[:600])
        print(given, dict(counts), flush=True)
