"""A class of learners on a real JupyterHub on loopback. docs/jupyterhub.md has the method."""

import argparse
import os
import platform
import random
import statistics
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from math import inf
from pathlib import Path

import psutil

from tests.hub.hub import AVAILABLE, MISSING, hub
from trigger_lab.course import board
from trigger_lab.course.lessons import find
from trigger_lab.teach.classroom.results import results

LESSON, PAUSE, MOST_MB = "01_defaults.ipynb", 3, 350
# The first task bears the learner's name, so a picture tells whose kernel drew it.
GRAPH = """
from trigger_lab import DAG, Task, lab, simulate
OUTCOMES = ["success", "failed", "skipped"]
with DAG("eight") as eight:
    join = Task("join", trigger_rule="none_failed")
    Task(ME) >> Task("clean") >> [Task("north"), Task("south"), Task("west")] >> join
    join >> Task("report") >> Task("tidy", trigger_rule="all_done")
"""
OURS = "lab(eight, controls={ME: OUTCOMES})"
BASELINE = """
import matplotlib.pyplot as plt, networkx as nx
from ipywidgets import interact
graph = nx.DiGraph(eight.graph.edges)
places = nx.multipartite_layout(graph, dict(enumerate(nx.topological_generations(graph))))
PAINT = {"success": "green", "failed": "red", "skipped": "pink", "upstream_failed": "orange"}
states = {outcome: simulate(eight, {ME: outcome}).states for outcome in OUTCOMES}
@interact(outcome=OUTCOMES)
def draw(outcome):
    plt.figure(figsize=(9, 3.3))
    nx.draw(graph, places, with_labels=True, node_color=[PAINT[states[outcome][n]] for n in graph])
    plt.show()
"""
STATES = ["success", "failed", "skipped"]


def show(learner, code):
    """Run the cell, and return its first dropdown."""
    before = set(learner.widgets)
    learner.execute(f"ME = {learner.name!r}{GRAPH}{code}")
    dropdowns = [d for d in learner.find(_model_name="DropdownModel") if d not in before]
    return next(d for d in dropdowns if len(learner.widgets[d]["_options_labels"]) == len(STATES))


def baseline(learner):
    learner.log_in()
    learner.start_kernel("baseline.ipynb")
    dropdown, times = show(learner, BASELINE), []
    for move in range(1, 25):
        time.sleep(0.3)
        answers = learner.choose(dropdown, move % len(STATES))
        times.append(next(took for took, said in answers if "image/png" in said.get("data", {})))
    learner.stop_server()
    return times[3:]  # the first few warm matplotlib up


def arrive(learner):
    learner.log_in()
    learner.open_lesson(LESSON)
    return show(learner, OURS)


def work(learner, dropdown, start, seconds):
    """Returns the reply times, and the answers checked, each with the time of its Check."""
    rng, times, given = random.Random(f"{learner.name}{start}"), [], []
    first = start + rng.uniform(0, PAUSE)
    for move in count(1):
        due = first + (move - 1) * PAUSE
        if max(due, time.monotonic()) >= start + seconds:
            break
        time.sleep(max(0, due - time.monotonic()))
        index = (learner.widgets[dropdown]["index"] + 1) % len(STATES)
        learner.widgets[dropdown]["index"] = index
        answers = learner.choose(dropdown, index)
        took, picture = next((took, str(said)) for took, said in answers if "<svg" in str(said))
        if f"{learner.name}: {STATES[index]}" not in picture:
            raise RuntimeError(f"{learner.name} got a picture of something else")
        times.append(took)
        if move % 5 == 2:
            given.append((learner.answer(rng), time.monotonic()))
    return times, given


def together(learners, dropdowns, seconds):
    """Everyone works at once. Returns all reply times, and each learner's answers."""
    with ThreadPoolExecutor(len(learners)) as pool:
        pairs, start = zip(learners, dropdowns, strict=True), time.monotonic()
        jobs = [pool.submit(work, *pair, start, seconds) for pair in pairs]
    times, answers = zip(*(job.result() for job in jobs), strict=True)
    return [took for own in times for took in own], answers


def watched_board(folder):
    """A live board, and for each of its redraws the time and each learner's number of Checks."""
    panel, redraws = board(folder), []
    page = panel.model.page

    def noting():
        found = page()
        counts = {each.name: len(checks_of(each)) for each in panel.model.room.learners}
        redraws.append((time.monotonic(), counts))
        return found

    panel.model.page = noting
    return panel, redraws


def checks_of(learner):
    return [list(entry.answer.values()) for entry in learner.entries if entry.event == "check"]


def is_right(panel, given):
    """Whether the board has every answer, and counts as one would from what was sent."""
    learners, [row] = panel.model.room.learners, results(panel.model.room.learners)
    right = list(find(row.exercise).solve("3.4")[0].values())
    wrong = Counter(each for own in given.values() for each in {*map(tuple, own)} - {tuple(right)})
    counted = len(given), sum(own[0] == right for own in given.values()), max(wrong.values())
    has_all = {each.name: checks_of(each) for each in learners} == given
    return has_all and (row.tried, row.first_try, row.wrong) == counted


def megabytes(process):
    """Resident memory of a process and its descendants. Shared pages count in each."""
    family = [process, *process.children(recursive=True)]
    return sum(member.memory_info().rss for member in family) / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--learners", type=int, default=30, help="1 to 60")
    parser.add_argument("--seconds", type=int, default=120, help="10 to 600")
    options = parser.parse_args()
    if not (1 <= options.learners <= 60 and 10 <= options.seconds <= 600):
        parser.error("give 1 to 60 learners and 10 to 600 seconds")
    if not AVAILABLE:
        parser.error(MISSING)
    names = [f"learner{n:02}" for n in range(options.learners)]
    with tempfile.TemporaryDirectory() as folder, hub(Path(folder), names) as (process, learners):
        process = psutil.Process(process.pid)
        empty = megabytes(process)
        print("Measuring the baseline", flush=True)
        lone = statistics.median(baseline(learners[0]))
        print("Learners are logging in and running the lesson, four at a time", flush=True)
        began = time.monotonic()
        with ThreadPoolExecutor(4) as pool:
            dropdowns = list(pool.map(arrive, learners))
        print(f"All were ready after {time.monotonic() - began:.0f} s. Working alone", flush=True)
        alone, before = together(learners, dropdowns, options.seconds / 2)
        print("Working in a class, with the board open", flush=True)
        for learner in learners:
            learner.join_class()
        panel, redraws = watched_board(Path(folder) / "class")
        watched, after = together(learners, dropdowns, options.seconds / 2)
        time.sleep(3)
        panel.close()
        total, given, lags = megabytes(process), {}, []
        for name, old, new in zip(names, before, after, strict=True):
            given[name] = [answer for answer, _ in old + new]
            for number, (_, sent) in enumerate(new, len(old) + 1):
                shown = (at for at, counts in redraws if counts.get(name, 0) >= number)
                lags.append(next(shown, inf) - sent)
        lost = sum(learner.saved_answers() != given[learner.name] for learner in learners)

    times, answers = alone + watched, given.values()
    p95, each = statistics.quantiles(times, n=20, method="inclusive")[-1], total / len(names)
    print(
        f"{len(names)} learners, {options.seconds} s, {os.cpu_count()} {platform.machine()} cores"
    )
    print(f"{len(times)} moves, no error, every picture from the learner's own kernel")
    print(f"Change to reply: median {statistics.median(times) * 1e3:.0f} ms", end=", ")
    print(f"slowest {max(times) * 1e3:.0f} ms")
    print(f"Resident memory: {total:.0f} MB, of which the empty hub and proxy take {empty:.0f} MB")
    medians = (f"{statistics.median(each) * 1e3:.1f} ms" for each in (alone, watched))
    print("Median with no class, and with the board open:", *medians)
    verdicts = {
        "the board has every answer, and counts them rightly": is_right(panel, given),
        f"the board follows in {statistics.median(lags):.2f} s, at most {max(lags):.2f} s": (
            max(lags) < 2
        ),
        f"95th percentile {p95 * 1e3:.0f} ms; baseline's median {lone * 1e3:.0f} ms": p95 < lone,
        f"{each:.0f} MB a learner, with server and hub; limit {MOST_MB} MB": each < MOST_MB,
        f"{sum(map(len, answers))} answers checked; {lost} learners lost any": not lost,
    }
    for text, met in verdicts.items():
        print("met   " if met else "MISSED", text)
    return int(not all(verdicts.values()))


if __name__ == "__main__":
    raise SystemExit(main())
