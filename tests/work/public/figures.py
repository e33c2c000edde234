"""The figures for public DAG files and commits, from the labels beside this file.

python -m tests.work.public.figures [FOLDER]

FOLDER has a checkout of each repository at its commit, named OWNER+NAME. With it, the findings
that have no label are listed too. That runs the top-level code of those files.
"""

import csv
import json
import subprocess
import sys
from collections import Counter
from pathlib import Path


def table(name):
    with Path(__file__).with_name(name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def share(rows, column):
    return f"{sum(row[column] == 'yes' for row in rows)} of {len(rows)}"


def print_findings(rows):
    files = {(row["repository"], row["path"]): row["read"] for row in rows}
    print(f"{len(files)} files:", dict(Counter(files.values())))
    print("Refusals:", share([row for row in rows if row["read"] == "refused"], "true"), "true")
    sure = [row for row in rows if row["level"] == "sure"]
    groups = {
        "Sure": sure,
        "Sure, cannot do what it says": [row for row in sure if row["kind"] != "hidden_failure"],
        "Sure, hidden_failure": [row for row in sure if row["kind"] == "hidden_failure"],
        "Possible": [row for row in rows if row["level"] == "possible"],
    }
    for title, group in groups.items():
        print(f"{title}: {share(group, 'true')} true, {share(group, 'worth_acting_on')} worth it")


def print_commits(rows):
    print(f"{len(rows)} commits:", dict(Counter(row["read"] for row in rows)))
    for column in ("changes", "missed", "not_there"):
        print(f"{column}: {sum(int(row[column]) for row in rows if row['read'] != 'no')}")


def findings_in(file):
    """The copies that one line makes count once."""
    command = [sys.executable, "-m", "trigger_lab", "traps", "--json", str(file)]
    report = json.loads(subprocess.run(command, capture_output=True).stdout)
    for dag in report["dags"]:
        for level, key in (("sure", "findings"), ("possible", "possible")):
            for finding in dag[key]:
                if not finding["same_as_in"]:
                    yield dag["dag_id"], finding["task_id"], finding["kind"], level


def print_unlabelled(rows, folder):
    labelled = {}
    for row in rows:
        if row["read"] != "left_out":  # those contact a host on import
            file = folder / row["repository"].replace("/", "+") / row["path"]
            finding = row["dag_id"], row["task_id"], row["kind"], row["level"]
            labelled.setdefault(file, []).append(finding)
    present = [file for file in labelled if file.exists()]
    print(f"{folder} has {len(present)} of the {len(labelled)} files to check.")
    for file in present:
        for finding in findings_in(file):
            if finding not in labelled[file]:
                print("No label:", file, *finding)


if __name__ == "__main__":
    print_findings(table("findings.csv"))
    print_commits(table("commits.csv"))
    if sys.argv[1:]:
        print_unlabelled(table("findings.csv"), Path(sys.argv[1]))
