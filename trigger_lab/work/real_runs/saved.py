"""A run in files: our own, replies saved from a browser, or what Airflow's command line prints."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ...dag.errors import LabError
from ...engine.versions import NEWEST
from ...files import write_whole
from .facts import DECISION_KEY, FORMAT, Incident, checked, printable

MARK = "trigger_lab_run"
# A field that tells each kind of reply. The first that a file has counts.
SIGNS = [MARK, "tasks", "task_instances", "dag_runs", "pools", "run_type", "is_paused"]
SIGNS += ["git_version", "key"]
Reply = dict[str, Any]


def save(incident: Incident, path: Path) -> None:
    """One line for each task and each instance. It replaces only a saved run of the same DAG."""
    if path.exists():
        if not (path.is_file() and MARK.encode() in path.read_bytes()[:40]):
            raise LabError(f"{path} exists, and is not a saved run. Use another file name.")
        other = read_files([path]).dag_id
        if other != incident.dag_id:
            raise LabError(f"{path} has a run of another DAG, {other}. Use another file name.")
    text = json.dumps({MARK: FORMAT} | incident.model_dump(mode="json", exclude_defaults=True))
    write_whole(path, re.sub(r'(?=\{"task_id")', "\n", text).replace(" \n", "\n").encode() + b"\n")


def read_files(paths: Sequence[Path]) -> Incident:
    """The run in these files. A folder stands for the JSON files in it."""
    files = [
        f for path in paths for f in (sorted(path.glob("*.json")) if path.is_dir() else [path])
    ]
    replies: dict[str, list[Reply]] = {sign: [] for sign in SIGNS}
    for file in files:
        reply = _reply_in(file)
        replies[next(sign for sign in SIGNS if sign in reply)].append(reply)
    source = ", ".join(map(str, paths))
    if not replies[MARK]:
        try:
            return checked(Incident, _assembled(replies), source)
        except (TypeError, KeyError, AttributeError):
            raise LabError(
                f"{source} is not in Airflow's format. Save the replies again."
            ) from None
    if len(files) > 1:
        raise LabError(f"{source} holds a saved run among other files. Give that one file alone.")
    [saved] = replies[MARK]
    if saved[MARK] not in range(1, FORMAT + 1):
        raise LabError(f"{source} has an unknown format. If a newer Trigger Lab saved it, upgrade.")
    return checked(Incident, saved | {MARK: FORMAT, "root": ""}, source)


def _reply_in(file: Path) -> Reply:
    try:
        data = file.read_bytes()
    except OSError as error:
        # It may be an address that lacks its start, and the query could hold a secret.
        name = printable(str(file).partition("?")[0].rpartition("@")[2])
        raise LabError(
            f"Cannot read {name}: {error.strerror}. Give a saved file, or an address with https://."
        ) from None
    printed = re.search(rb'^\[\{"dag_id".*', data, re.MULTILINE)  # it may follow lines of a log
    try:
        reply = json.loads(printed[0] if printed else data)
    except (ValueError, RecursionError) as error:
        raise LabError(f"{file} is not JSON: {error}. Save the raw reply, not the page.") from None
    if isinstance(reply, list):
        return {"task_instances": reply}
    if not isinstance(reply, dict) or reply.keys().isdisjoint(SIGNS):
        raise LabError(f"{file} is neither a saved run nor a supported reply of Airflow's API.")
    return reply


def _add_decision(rows: list[Reply], xcom: Reply) -> None:
    """Give a branch's or a gate's stored choice to the task instance that made it."""
    for row in rows:
        if all(row.get(key) == xcom.get(key) for key in ("task_id", "map_index")):
            row["decision"] = xcom["value"]


def _assembled(replies: dict[str, list[Reply]]) -> Reply:
    rows, unknown = _instances(replies["task_instances"]), []
    first = rows[0]

    def is_ours(reply: Reply, run_id: str = "dag_run_id") -> bool:
        return reply["dag_id"] == first["dag_id"] and reply.get(run_id) == first.get("dag_run_id")

    runs = [
        *replies["run_type"],
        *(run for page in replies["dag_runs"] for run in page["dag_runs"]),
    ]
    dated = {key: first.get(key) for key in ("dag_run_id", "logical_date", "execution_date")}
    run = next(filter(is_ours, runs), dated)
    details = next((d for d in replies["is_paused"] if d["dag_id"] == first["dag_id"]), None)
    for xcom in (x for x in replies["key"] if x["key"] == DECISION_KEY):
        if is_ours(xcom, "run_id") or "run_id" not in xcom:
            _add_decision(rows, xcom)
    guess = {"version": "2.11" if "execution_date" in first else NEWEST}
    release = next(iter(replies["git_version"]), guess)
    lacking = {
        "the tries of each task": "try_number" not in first,
        "the run's own state, which is worked out from its tasks": run is dated,
        "whether the DAG is paused": not details,
        "the scheduler's health, other runs, who holds the pools, earlier tries and marks": True,
    }
    unknown.append(f"Not in these files: {'; '.join(k for k, v in lacking.items() if v)}.")
    return {
        "airflow": release,
        "dag_id": first["dag_id"],
        "dag": details,
        "tasks": [task for reply in replies["tasks"][:1] for task in reply["tasks"]],
        "runs": [run | {"instances": rows}],
        "pools": [pool for page in replies["pools"] for pool in page["pools"]] or None,
        "unknown": unknown,
    }


def _instances(pages: list[Reply]) -> list[Reply]:
    """The rows of all pages, which must be the whole of one run."""
    rows = [row for page in pages for row in page["task_instances"]]
    if not rows:
        raise LabError("No file lists task instances. Save the run's taskInstances reply too.")
    if len({(row["dag_id"], row.get("dag_run_id")) for row in rows}) > 1:
        raise LabError(
            "These files have task instances of several runs. Give the files of one run."
        )
    keys = ("task_id", "map_index", "region_index")  # the last tells the passes of a loop apart
    rows = list({tuple(map(row.get, keys)): row for row in rows}.values())
    if len(rows) < (total := max(page.get("total_entries") or 0 for page in pages)):
        raise LabError(
            f"These files have {len(rows)} of the run's {total} task instances. Save the next "
            f"page too: add ?limit=100&offset={len(rows)} to its address."
        )
    return rows
