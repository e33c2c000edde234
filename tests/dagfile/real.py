"""Hand files to a real Airflow, many to a subprocess."""

import json
import os
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from trigger_lab.dagfile.load import dags_of
from trigger_lab.dagfile.process import SETTINGS
from trigger_lab.dagfile.readers import Readers, job

VERSIONS = ("3.4", "2.11")


def environment(home, folder):
    return {k: v for k, v in os.environ.items() if not k.startswith(SETTINGS)} | {
        "AIRFLOW_HOME": str(home),
        "AIRFLOW__CORE__DAGS_FOLDER": str(folder),
        "AIRFLOW__CORE__LOAD_EXAMPLES": "False",
        "AIRFLOW__METRICS__TIMER_UNIT_CONSISTENCY": "True",  # or 2.11 warns, whatever the DAG
        "DO_NOT_TRACK": "1",  # DAG Factory's plugin would report each DAG run to its makers
    }


def write(folder, texts):
    """Write a DAG file for each name, and return their paths."""
    paths = {name: Path(folder, f"{name}.py") for name in texts}
    for name, path in paths.items():
        path.write_text(texts[name], encoding="utf-8")
    return paths


def ask(python, action, folder, repeats=1):
    """What inside.py says of each file in the folder."""
    with TemporaryDirectory() as home:
        script, answer = Path(__file__).with_name("inside.py"), Path(home, "answer.json")
        command = [python, script, action, folder, answer, str(repeats)]
        env = environment(home, folder)
        done = subprocess.run(command, env=env, cwd=home, capture_output=True, timeout=1200)
        assert done.returncode == 0, done.stderr.decode(errors="replace")[-3000:]
        return json.loads(answer.read_bytes())


def load_each(paths, python=None, airflow=None):
    """Read files in one subprocess. Gives a function from a path to its DAGs, which may raise."""
    with Readers(python, 600, airflow) as readers:
        reports = {path: readers.report(job(path, airflow=readers.airflow)) for path in paths}
    return lambda path: dags_of(reports[path], path.name)
