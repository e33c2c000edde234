"""A real Airflow on 127.0.0.1, behind a path prefix, with a live scheduler and two logins."""

import json
import os
import re
import shutil
import socket
import sqlite3
import subprocess
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import psutil
import requests

from tests.conformance.record import listening, wait_for
from tests.dagfile.real import environment
from tests.work.real_runs.mock import PASSWORD, instances_path

HERE = Path(__file__).parent
# Tasks and parsers are forks, so what is imported here is paid for once.
MAIN = "from airflow.__main__ import main; import {}.operators.python; main()"
SET_UP = """
import sys
from airflow.cli.cli_parser import get_parser

for line in sys.argv[1:]:
    given = get_parser().parse_args(line.split())
    given.func(given)
"""


class Airflow:
    """`ask` calls the REST API as the admin. The tests log in as the viewer."""

    def __init__(self, python, version, home, page_size):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.python, self.version, self.home, self.processes = python, version, home, {}
        self.is_2, self.dags = version == "2.11", home / "dags"
        self.root = f"http://127.0.0.1:{self.port}/team/airflow"
        self.api = self.root + ("/api/v1" if self.is_2 else "/api/v2")
        parser = "SCHEDULER" if self.is_2 else "DAG_PROCESSOR"
        settings = {
            "API__MAXIMUM_PAGE_LIMIT": page_size,
            "API__BASE_URL": self.root,
            "WEBSERVER__BASE_URL": self.root,
            "API_AUTH__JWT_SECRET": os.urandom(64).hex(),
            "DATABASE__SQL_ALCHEMY_CONN": f"sqlite:///{home}/airflow.db?timeout=120",
            "CORE__EXECUTOR": "faulty_executor.FaultyExecutor",
            "CORE__PARALLELISM": 8,
            "CORE__DAGBAG_IMPORT_TIMEOUT": 120,
            "CORE__SIMPLE_AUTH_MANAGER_USERS": "viewer:viewer,admin:admin",
            "CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE": home / "logins.json",
            "CORE__HOSTNAME_CALLABLE": "socket.gethostname",
            "CORE__MIN_SERIALIZED_DAG_UPDATE_INTERVAL": 0,
            "CORE__MIN_SERIALIZED_DAG_FETCH_INTERVAL": 0,
            "WORKERS__EXECUTION_API_TIMEOUT": 60,
            f"{parser}__MIN_FILE_PROCESS_INTERVAL": 86400,
            f"{parser}__STALE_DAG_THRESHOLD": 25,
            "SCHEDULER__PARSING_CLEANUP_INTERVAL": 5,
            "SCHEDULER__DAG_DIR_LIST_INTERVAL" if self.is_2 else f"{parser}__REFRESH_INTERVAL": 5,
            "SCHEDULER__SCHEDULE_AFTER_TASK_EXECUTION": False,
            "SCHEDULER__ALLOWED_RUN_ID_PATTERN": ".*",
            "FAB__AUTH_RATE_LIMITED": False,  # each test logs in anew
            "USAGE_DATA_COLLECTION__ENABLED": False,
        }
        self.env = environment(home, self.dags)
        self.env |= {f"AIRFLOW__{name}": str(value) for name, value in settings.items()}
        self.env |= {
            "_AIRFLOW__SKIP_DATABASE_EXECUTOR_COMPATIBILITY_CHECK": "1",  # 2.11, with SQLite
            "PATH": os.path.dirname(python) + os.pathsep + self.env["PATH"],
            "PYTHONPATH": str(home / "lib"),
            "no_proxy": "127.0.0.1",
        }

    def start(self, files):
        for folder in ("dags", "lib"):
            (self.home / folder).mkdir()
        for name, text in files.items():
            (self.dags / name).write_text(text)
        for file in (HERE / "faulty_executor.py", HERE.parents[1] / "conformance/record.py"):
            shutil.copy(file, self.home / "lib")
        logins = dict.fromkeys(["viewer", "admin"], PASSWORD)
        (self.home / "logins.json").write_text(json.dumps(logins))
        users = [
            f"users create -u {name} -p {PASSWORD} -r {name.title()} -f A -l B -e {name}@x.example"
            for name in logins
        ]
        self.command("db migrate", *(["sync-perm", *users] if self.is_2 else []))
        self.sql("pragma journal_mode = wal")
        where = ["-H", "127.0.0.1", "-p", str(self.port)]
        self.spawn("webserver" if self.is_2 else "api-server", "-w", "1", *where)
        self.spawn("scheduler", "--skip-serve-logs")
        if not self.is_2:
            self.spawn("dag-processor")
        self.wait("the server", lambda: listening(self.port))
        self.admin = self.log_in("admin")

    def command(self, *lines):
        """Lines for Airflow's command line, in one process. Gives what they print."""
        words = [self.python, "-c", SET_UP, *lines]
        done = subprocess.run(words, env=self.env, cwd=self.home, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr[-3000:]
        return done.stdout

    def spawn(self, name, *options):
        code = MAIN.format("airflow" if self.is_2 else "airflow.providers.standard")
        with (self.home / f"{name}.log").open("wb") as log:
            self.processes[name] = psutil.Popen(
                [self.python, "-c", code, name, *options],
                env=self.env, cwd=self.home, stdin=subprocess.DEVNULL, stdout=log, stderr=log,
            )  # fmt: skip

    def stop(self, name):
        parent = self.processes.pop(name)
        with suppress(psutil.NoSuchProcess):
            parent.suspend()  # or it would replace its workers
            for process in [*parent.children(recursive=True), parent]:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
        parent.wait()

    def wait(self, what, test):
        def is_done():
            for name, process in self.processes.items():
                assert process.poll() is None, (self.home / f"{name}.log").read_text()[-3000:]
            return test()

        wait_for(what, is_done, 300)

    def log_in(self, user):
        session, login = requests.Session(), {"username": user, "password": PASSWORD}
        session.trust_env = False
        if self.is_2:
            form = session.get(f"{self.root}/login/").text
            login["csrf_token"] = re.search('name="csrf_token"[^>]* value="([^"]+)"', form)[1]
            session.post(f"{self.root}/login/", data=login, allow_redirects=False)
        else:
            token = session.post(f"{self.root}/auth/token", json=login).json()["access_token"]
            session.headers["Authorization"] = f"Bearer {token}"
        return session

    def ask(self, method, path, **body):
        for _ in range(20):
            reply = self.admin.request(method, self.api + path, json=body or None)
            if reply.status_code < 500 and "database lock" not in reply.text:
                break
            time.sleep(1)  # SQLite takes one writer at a time
        assert reply.ok, (path, reply.text)
        return reply.json() if reply.content else None

    def sql(self, query, *values):
        with closing(sqlite3.connect(self.home / "airflow.db", timeout=120)) as db, db:
            return db.execute(query, values).fetchall()

    def runs(self, dag_id):
        """The state of each run by its id, oldest first."""
        return dict(
            self.sql("select run_id, state from dag_run where dag_id = ? order by id", dag_id)
        )

    def wait_for_dags(self, *dag_ids):
        query = "select dag_id from dag join serialized_dag using (dag_id)"
        self.wait("the DAGs", lambda: {row[0] for row in self.sql(query)} >= {*dag_ids})

    def wait_for_runs(self, dag_id, *states):
        self.wait((dag_id, states), lambda: [*self.runs(dag_id).values()] == [*states])

    def wait_for_task(self, dag_id, task_id, state):
        query = "select 1 from task_instance where dag_id = ? and task_id = ? and state = ?"
        self.wait((dag_id, task_id, state), lambda: self.sql(query, dag_id, task_id, state))

    def pause(self, *dag_ids, is_paused=True):
        for dag_id in dag_ids:
            self.ask("PATCH", f"/dags/{dag_id}", is_paused=is_paused)

    def unpause(self, *dag_ids):
        self.pause(*dag_ids, is_paused=False)

    def first_run(self, dag_id):
        return next(iter(self.runs(dag_id)))

    def task_path(self, dag_id, task_id):
        return f"{instances_path(dag_id, self.first_run(dag_id))}/{task_id}"

    def clear(self, dag_id, task_id, downstream):
        which = {"dag_run_id": self.first_run(dag_id), "task_ids": [task_id]}
        how = {"only_failed": False, "include_downstream": downstream, "reset_dag_runs": True}
        self.ask("POST", f"/dags/{dag_id}/clearTaskInstances", dry_run=False, **which, **how)

    def mark(self, dag_id, task_id, state):
        for_real = {"dry_run": False} if self.is_2 else {}
        self.ask("PATCH", self.task_path(dag_id, task_id), new_state=state, **for_real)

    def rewrite(self, dag_id, text):
        """Give the DAG's file this text, and have it parsed now."""
        dag = self.ask("GET", f"/dags/{dag_id}")
        Path(dag["fileloc"]).write_text(text)
        self.ask("PUT", f"/parseDagFile/{dag['file_token']}")


@contextmanager
def running(python, version, home, files, page_size=100):
    """An Airflow with these DAG files, each a name and its text."""
    airflow = Airflow(python, version, Path(home), page_size)
    try:
        airflow.start(files)
        yield airflow
    finally:
        for name in list(airflow.processes):
            airflow.stop(name)
