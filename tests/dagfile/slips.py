"""Seeded slips, as a learner makes them, in the course's solutions and in random programs.

    python -m tests.dagfile.slips AIRFLOW_PYTHON VERSION FIRST_SEED COUNT

prints each file that only one of real Airflow and our reader refuses.
"""

import ast
import random
import sys
import warnings
from collections import Counter
from functools import cache
from tempfile import TemporaryDirectory

from tests.dagfile.programs import program
from tests.dagfile.real import ask, load_each, write
from tests.lessons import everything
from trigger_lab import LabError
from trigger_lab.course.lessons import lessons
from trigger_lab.dagfile.stand_in.tables import version as table

HEAD = "from datetime import date, datetime, time, timedelta\n"
IMPORTS = """
from airflow.sdk import EmptyOperator
from airflow.sdk import AirflowSkipException
from airflow.sdk import TriggerRule
from airflow.sdk.exceptions import AirflowFailException
from airflow import DAG, task
from airflow import Dataset
from airflow.decorators import dag, task
from airflow.exceptions import AirflowSkipException
from airflow.exceptions import SkipException
from airflow.hooks.base import BaseHook
from airflow.hooks.base_hook import BaseHook
from airflow.models import Variable, BaseOperator
from airflow.models.baseoperator import chain
from airflow.operators import BashOperator
from airflow.operators.bash import BashOperator
from airflow.operators.bash_operator import BashOperator
from airflow.operators.dummy import DummyOperator
from airflow.operators.dummy_operator import DummyOperator
from airflow.operators.empty import DummyOperator
from airflow.operators.python import get_current_context
from airflow.operators.python_operator import PythonOperator
from airflow.operators.subdag import SubDagOperator
from airflow.sensors.base import PokeReturnValue
from airflow.sensors.external_task import ExternalTaskSensor
from airflow.utils import TriggerRule
from airflow.utils.dates import days_ago
from airflow.utils.decorators import apply_defaults
from airflow.utils.helpers import chain
from airflow.utils.state import State
from airflow.utils.task_group import TaskGroup
from airflow.utils.trigger_rule import TriggerRule
from airflow.utils.trigger_rules import TriggerRule
import airflow.utils.dates; airflow.utils.dates.days_ago(1)
""".strip().splitlines()
DATES = ["'2026-01-01'", "date(2026, 1, 1)", "datetime(2026, 1, 1)", "2026", "'soon'"]
TIMES = ["3600", "'1h'", "timedelta(hours=1)", "0.5", "None", "-1"]
COUNTS = ["2", "'2'", "0", "-1", "1.5", "True", "None", "'two'"]
FLAGS = ["True", "False", "'True'", "1", "None"]
SCHEDULES = ["'@daily'", "'daily'", "'@dayly'", "'0 2 * *'", "'0 25 * * *'", "'*/5 * * * *'", "60"]
SCHEDULES += ["'None'", "None", "timedelta(hours=1)", "'@continuous'", "'@midnight'", "['@daily']"]
OF_A_DAG = {
    **dict.fromkeys(("start_date", "end_date"), DATES),
    **dict.fromkeys(("schedule", "schedule_interval"), SCHEDULES),
    **dict.fromkeys(("catchup", "fail_fast", "fail_stop", "is_paused_upon_creation"), FLAGS),
    **dict.fromkeys(("max_active_runs", "max_active_tasks", "concurrency", "retries"), COUNTS),
    "dagrun_timeout": TIMES,
    "tags": ["'etl'", "['etl']", "3"],
    "description": ["'x'", "3"],
    "default_args": ["{}", "[]", "'x'"],
    "on_failure_callback": ["print", "'print'", "[print]"],
}
OF_A_TASK = {
    **dict.fromkeys(("execution_timeout", "retry_delay", "timeout", "poke_interval"), TIMES),
    **dict.fromkeys(("retries", "pool_slots", "priority_weight", "task_concurrency"), COUNTS),
    **dict.fromkeys(("max_active_tis_per_dag", "max_active_runs"), COUNTS),
    **dict.fromkeys(("depends_on_past", "wait_for_downstream", "soft_fail"), FLAGS),
    "provide_context": ["True"],
    "start_date": DATES,
    "pool": ["2", "'db'", "None", "['db']"],
    "queue": ["2", "'q'"],
    "mode": ["'reschedule'", "'rescedule'", "True"],
    "weight_rule": ["'upstrem'", "'upstream'", "'ABSOLUTE'", "2"],
    "trigger_rule": ["'all_done'", "'ALL_DONE'", "'dummy'", "'all_done_min_one_success'", "None"],
    "on_failure_callback": ["print", "'print'", "[print]"],
}
PARAMETERS = ["context", "ti", "ds", "execution_date", "rows", "ds='x'", "ti, rows", "self"]


class Slipper:
    """Each `slip_` method makes one change. It raises IndexError if there is no place for it."""

    def __init__(self, text, seed):
        self.tree, self.pick = ast.parse(HEAD + text), random.Random(seed).choice

    def some(self, kind, fits=lambda node: True):
        return self.pick([n for n in ast.walk(self.tree) if isinstance(n, kind) and fits(n)])

    def call(self, *words):
        return self.some(ast.Call, lambda call: ast.unparse(call.func).endswith(words))

    def function(self):
        return self.some(ast.FunctionDef, _is_a_task)

    def use(self):
        names = {n.name for n in ast.walk(self.tree) if _is_a_task(n)}
        return self.some(ast.Call, lambda call: ast.unparse(call.func) in names)

    def misspelt(self, word):
        at = self.pick(range(1, len(word)))
        return self.pick([word[:at] + word[at + 1 :], f"{word}s", word[:at] + word[at - 1 :]])

    def give(self, call, choices):
        name = self.pick(sorted(choices))
        value = ast.parse(self.pick(choices[name]), mode="eval").body
        call.keywords = [k for k in call.keywords if k.arg != name] + [ast.keyword(name, value)]

    def slip_import(self):
        self.tree.body.insert(1, ast.parse(self.pick(IMPORTS)))

    def slip_module(self):
        line = self.some(ast.ImportFrom)
        parts = line.module.split(".")
        at = self.pick(range(2 if "providers.common" in line.module else len(parts)))
        line.module = ".".join([*parts[:at], self.misspelt(parts[at]), *parts[at + 1 :]])

    def slip_name(self):
        alias = self.pick(self.some(ast.ImportFrom, lambda n: "common" not in n.module).names)
        alias.name, alias.asname = self.misspelt(alias.name), alias.name

    def slip_keyword(self):
        keyword = self.some(ast.keyword, lambda each: len(each.arg or "") > 3)
        keyword.arg = self.misspelt(keyword.arg)

    def slip_missing_keyword(self):
        call = self.some(ast.Call, lambda call: call.keywords)
        call.keywords.remove(self.pick(call.keywords))

    def slip_dag_argument(self):
        self.give(self.call("DAG", "dag"), OF_A_DAG)

    def slip_operator_argument(self):
        self.give(self.call("Operator", "Sensor", ".override", "Operator.partial"), OF_A_TASK)

    def slip_decorator_argument(self):
        decorators = self.function().decorator_list
        if not isinstance(decorators[-1], ast.Call):
            decorators[-1] = ast.Call(decorators[-1], [], [])
        self.give(decorators[-1], OF_A_TASK)

    def slip_default_argument(self):
        self.give(defaults := ast.parse("dict()", mode="eval").body, OF_A_TASK)
        self.give(self.call("DAG", "dag"), {"default_args": [ast.unparse(defaults)]})

    def slip_group_argument(self):
        self.give(self.call("TaskGroup", "task_group"), OF_A_TASK)

    def slip_argument_in_the_call(self):
        self.give(self.use(), OF_A_TASK)

    def slip_value_in_the_call(self):
        self.use().args += [ast.Constant(1)] * self.pick([1, 2])

    def slip_parameter(self):
        more = ast.parse(f"def f({self.pick(PARAMETERS)}): ...").body[0].args
        own = self.function().args
        own.args, own.defaults = own.args + more.args, own.defaults + more.defaults

    def slip_mapping(self):
        names = ["other", "trigger_rule", "ti", "x", "y", "retries"]
        self.give(self.call(".expand", ".partial"), dict.fromkeys(names, ("[1]", "1", "'ab'")))

    def slip_stacked_decorator(self):
        outer = self.pick(["task(retries=5)", "task.branch", "task(trigger_rule='all_done')"])
        self.function().decorator_list.insert(0, ast.parse(outer, mode="eval").body)


def _is_a_task(node):
    names = [ast.unparse(each) for each in getattr(node, "decorator_list", ())]
    return any(name.startswith("task") and not name.startswith("task_group") for name in names)


def slipped(text, seed):
    """The file with one slip, and the kind of that slip."""
    slipper = Slipper(text, seed)
    while True:
        kind = slipper.pick([name for name in dir(Slipper) if name.startswith("slip_")])
        try:
            getattr(slipper, kind)()
        except IndexError:
            continue
        return ast.unparse(ast.fix_missing_locations(slipper.tree)), kind


def for_version(text, version):
    """A lesson's file, with each name imported from where that version has it."""
    tree, homes = ast.parse(text), table(version).homes
    for line in list(tree.body):
        if isinstance(line, ast.ImportFrom) and line.module.startswith("airflow"):
            own = [ast.ImportFrom(homes.get(n.name, line.module), [n], 0) for n in line.names]
            at = tree.body.index(line)
            tree.body[at : at + 1] = own
    text = ast.unparse(tree)
    return text.replace("fail_fast=", "fail_stop=") if version == "2.11" else text


@cache
def solutions():
    every = (each for number in lessons() for each in everything(number))
    texts = (getattr(each, "solution", None) for each in every)
    return [text for text in texts if isinstance(text, str) and "airflow" in text]


def files(version, seeds):
    """By name. Two in three come from the solutions, which take turns."""
    found = {}
    for seed in seeds:
        text = for_version(solutions()[seed % len(solutions())], version)
        is_random = random.Random(-seed).random() < 1 / 3
        text, kind = slipped(program(seed, version) if is_random else text, seed)
        found[f"{kind}_{seed}"] = text
    return found


def refusals(python, version, texts):
    """For each file: why real Airflow refuses it, and why we do. None for one that is read."""
    with TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        paths = write(folder, texts)
        real, dags_in = ask(python, "refusals", folder), load_each(paths.values(), None, version)

        def ours(path):
            try:
                dags_in(path)
            except LabError as error:
                return str(error)
            return None

        return {name: (real[name], ours(path)) for name, path in paths.items()}


if __name__ == "__main__":
    python, version, first, count = sys.argv[1:]
    texts = files(version, range(int(first), int(first) + int(count)))
    counts = Counter()
    for name, (real, ours) in refusals(python, version, texts).items():
        word = ["both read", "only we refuse", "only we read", "both refuse"][
            2 * bool(real) + bool(ours)
        ]
        counts[word] += 1
        if word.startswith("only"):
            print(f"{word}: {name}: {' '.join((ours or real[-170:]).split())[:260]}")
    print(dict(counts))
