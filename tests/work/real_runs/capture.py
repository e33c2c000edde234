"""Stage the incidents on a real scheduler, and save what the REST API tells a viewer of them.

    python -m tests.work.real_runs.capture 3.4

It needs AIRFLOW_PYTHON_3_4, or AIRFLOW_PYTHON_2_11. The replies go to replies/VERSION.json.gz.
"""

import gzip
import json
import os
import sys
from tempfile import TemporaryDirectory

from tests.work.real_runs import staging
from tests.work.real_runs.mock import instances_path, key_of
from tests.work.real_runs.servers import HERE, running

# These name the machine that made the recording.
LOCAL = {"hostname", "unixname", "fileloc", "file_token", "doc_md"}


class Replies(dict):
    """All that `replay` could ask for, each reply under its `key_of`."""

    def __init__(self, airflow):
        self.airflow, self.viewer = airflow, airflow.log_in("viewer")
        for path in ("/version", "/pools", "/health" if airflow.is_2 else "/monitor/health"):
            self.read(path)

    def read(self, path, **query):
        reply = self.viewer.get(self.airflow.api + path, params=query)
        if reply.status_code == 404:
            return {}
        assert reply.ok, (path, reply.text)
        text = reply.text.replace(str(self.airflow.home), "/airflow")
        text = text.replace(os.path.dirname(os.path.dirname(self.airflow.python)), "/python")
        found = json.loads(text, object_hook=self.without_local_names)
        self[key_of(path, {name: [value] for name, value in query.items()})] = found
        return found

    def without_local_names(self, fields):
        is_dag = "fileloc" in fields  # its file leads to its import error
        return fields | dict.fromkeys(LOCAL.intersection(fields) - {is_dag and "fileloc"}, "x")

    def read_dag(self, dag_id):
        dag, is_2 = f"/dags/{dag_id}", self.airflow.is_2
        details = self.read(f"{dag}/details")
        if is_2:
            self.read(dag)
        else:
            self.read("/backfills", dag_id=dag_id)
        if details.get("dataset_expression" if is_2 else "asset_expression"):
            self.read(f"{dag}/datasets/queuedEvent" if is_2 else f"{dag}/assets/queuedEvents")
            self.read("/datasets" if is_2 else "/assets", dag_ids=dag_id)
        for task in self.read(f"{dag}/tasks").get("tasks", ()):
            if (details.get("latest_dag_version") or {}).get("version_number", 1) > 1:
                self.read(f"{dag}/tasks/{task['task_id']}", version_number=1)
        for run in self.read(f"{dag}/dagRuns")["dag_runs"]:
            path = instances_path(dag_id, run["dag_run_id"])
            for ti in self.read(path)["task_instances"]:
                self.read_instance(f"{path}/{ti['task_id']}", ti)

    def read_instance(self, path, ti):
        region = {key: ti[key] for key in ("region_id", "region_index") if ti.get("in_loop")}
        if ti["try_number"] > 1:
            item = f"/{ti['map_index']}" if ti["map_index"] >= 0 else ""
            self.read(f"{path}{item}/tries", **region)
        for key in ("skipmixin_key", "trigger_run_id") if ti["try_number"] else ():
            which = region | {"map_index": ti["map_index"], "stringify": "false"}
            self.read(f"{path}/xcomEntries/{key}", **which)

    def save(self, name):
        text = json.dumps(self, indent=0).encode()
        (HERE / f"replies/{name}.json.gz").write_bytes(gzip.compress(text, mtime=0))


def python_of(version):
    return os.environ["AIRFLOW_PYTHON_" + version.replace(".", "_")]


def main(version):
    with (
        TemporaryDirectory() as home,
        running(python_of(version), version, home, staging.FILES) as airflow,
    ):
        staging.on_call(airflow)
        staging.more_tasks(airflow)
        replies = Replies(airflow)
        replies.read("/dags/~/dagRuns/~/taskInstances", state="running")
        replies.read("/importErrors")
        for (dag_id,) in airflow.sql("select dag_id from dag"):
            replies.read_dag(dag_id)
        run_id = airflow.first_run("sales_report")
        printed = airflow.command(f"tasks states-for-dag-run sales_report {run_id} -o json")
        rows = next(line for line in printed.splitlines() if line.startswith("[{"))
        replies["states-for-dag-run"] = json.loads(rows)
        staging.scheduler_dies(airflow)
        later = Replies(airflow)
        later.read_dag("rates")
        replies["once the scheduler has died"] = later
        replies.save(version)


if __name__ == "__main__":
    main(sys.argv[1])
