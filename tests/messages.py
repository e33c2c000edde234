"""Print 200 random messages, each with its screen, for someone who has never seen Trigger Lab.

python -m tests.messages SEED
"""

import os
import random
import re
import sys
import warnings
from collections import Counter
from html import unescape
from tempfile import TemporaryDirectory

from tests.dagfile import slips
from tests.dagfile.real import write
from tests.lessons import exercises_of, lesson_scenarios, run_magic
from tests.lessons.test_answers import WRONG
from tests.work.real_runs.mock import TOKEN, serving
from trigger_lab import LabError, load, replay, traps, what_if
from trigger_lab.course import exercise
from trigger_lab.course.lessons import find, lessons
from trigger_lab.course.repairs import FixCode
from trigger_lab.run import play


def graph(run):
    parents = run.plan.parents
    cards = (
        f"  {name} (rule {task.trigger_rule}; after {', '.join(parents[name]) or 'nothing'})"
        for name, task in run.plan.tasks.items()
    )
    states = ", ".join(f"{name}: {state}" for name, state in run.states.items())
    return "\n".join([f"A graph on Airflow {run.plan.version.name}:", *cards, f"States: {states}"])


def text(panel):
    """The task, the explanation and the feedback, with a line for each block."""
    html = "\n".join([panel.page.above, panel.page.why, panel.page.status])
    return unescape(re.sub("<[^>]*>", "", re.sub("<(p|li|div|pre)", r"\n<", html)))


def explanation(rng, scenarios):
    whole = play(rng.choice(scenarios).changed({"airflow": rng.choice(["3.4", "3.1", "2.11"])}))
    run = whole.of(rng.choice(list(whole.trace.world)))
    name = rng.choice([None, *run.plan.tasks])
    return f"{graph(run)}\nYou click {name or 'the DAG run'}.", run.why(name)


def table(rng, scenarios):
    scenario = rng.choice(scenarios)
    return f"{graph(play(scenario))}\nYou ask for the what-if table.", what_if(scenario.dag)


def finding(rng, scenarios):
    scenario = rng.choice(scenarios)
    return f"{graph(play(scenario))}\nYou look for traps.", traps(scenario.dag) or ""


def error(rng, _):
    [source] = slips.files(rng.choice(["3.4", "2.11"]), [rng.randrange(10**6)]).values()
    with TemporaryDirectory() as folder:
        try:
            load(write(folder, {"my_dag": source})["my_dag"])
        except LabError as refusal:
            return "You load your DAG file, my_dag.py.", refusal
    return "", ""


def feedback(rng, _):
    task = rng.choice([each for number in lessons() for each in exercises_of(number)])
    if isinstance(task, FixCode):
        name, edits, _ = rng.choice(WRONG)
        task, source = find(name), find(name).dag
        for old, new in edits.items():
            source = source.replace(old, new)
        panel, screen = run_magic(task.cell(source)), f"You ran this cell:\n{source}"
    else:
        panel = exercise(task.name)
        for dropdown in panel.dropdowns.values():
            dropdown.index = rng.randrange(len(dropdown.options))
        picks = (f"{each.description}: {each.label}" for each in panel.dropdowns.values())
        screen = f"An exercise, with a picture that is left out. You picked {'; '.join(picks)}."
    panel.act("check")
    return f"{screen}\nYou press Check.", text(panel)


def real_run(rng, _):
    with serving(rng.choice(["3.4", "2.11"])) as server:
        dag = rng.choice([path for path in server.replies if path.endswith("/tasks")])
        address = server.root + dag.removesuffix("/tasks")
        return f"You run: trigger-lab why {address}", replay(address).why()


SHARES = {explanation: 80, feedback: 45, error: 30, real_run: 20, finding: 15, table: 10}


def sample(seed):
    rng, scenarios = random.Random(seed), list(lesson_scenarios().values())
    found, counts = {}, Counter()
    for kind, share in SHARES.items():
        while counts[kind] < share:
            try:
                screen, message = kind(rng, scenarios)
            except LabError:  # not every case fits every version
                continue
            if str(message) and str(message) not in found:
                found[str(message)] = screen
                counts[kind] += 1
    return rng.sample(list(found.items()), len(found))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    os.environ["AIRFLOW_TOKEN"] = TOKEN
    with TemporaryDirectory() as progress:
        os.chdir(progress)
        for number, (message, screen) in enumerate(sample(int(sys.argv[1])), 1):
            print(f"=== {number}\nSCREEN\n{screen}\nMESSAGE\n{message}\n")
