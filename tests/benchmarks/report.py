"""`trigger-lab report` on classes that have finished the course."""

import contextlib
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.lessons import exercises_of
from trigger_lab.course import progress
from trigger_lab.course.attempt import Attempt
from trigger_lab.course.lessons import lessons
from trigger_lab.course.repairs import FixCode
from trigger_lab.teach.classroom import files, report


def finished_course():
    """The lines of a learner who made each exercise's first known mistake, then solved it."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for task in (task for number in lessons() for task in exercises_of(number)):
            attempt = Attempt(task)
            right, _ = task.solve(attempt.airflow)
            code = {"code": task.solution} if isinstance(task, FixCode) else {}
            attempt.check(right | code | dict(*[part for part, _ in task.mistakes[:1]]))
            attempt.hint()
            attempt.check(right | code)
        return progress.path().read_text().splitlines()


def measure():
    lines, rng = finished_course(), random.Random(1)
    for size in (30, 300):
        with tempfile.TemporaryDirectory() as folder:
            for number in range(size):  # no two lines are alike, so nothing is read only once
                own = (f'{line[:-1]}, "n": {rng.random()}}}' for line in lines if line)
                Path(folder, f"learner{number}.jsonl").write_text("\n".join(own))
            start = time.perf_counter()
            report.as_text(room := files.Room([folder])), report.as_csv(room)
            inside = time.perf_counter() - start
            command = ["-m", "trigger_lab", "report", folder, "--csv", f"{folder}/class.csv"]
            subprocess.run([sys.executable, *command], check=True, capture_output=True)
            whole = time.perf_counter() - start - inside
            yield f"{size} learners, {len(lines)} lines each", f"{whole:.2f} s; {inside:.2f} s"
