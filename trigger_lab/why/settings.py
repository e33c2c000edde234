"""How a setting is put into words: beside a dropdown, on paper, and in the text of a question."""

import re
from collections.abc import Sequence
from datetime import date
from typing import Any, NamedTuple

from ..dag.arguments import moment, plain
from ..dag.outcomes import to_script
from ..engine.scenario import Key, Kind, Repair, Scenario, Setting
from .words import counted, day, listing, span, what_it_does

TIMES = ("duration", "timeout", "delay", "interval")  # how the names of such arguments end
REPAIRS = {
    "clear": "clear {task} in run {run}",
    "mark_success": "mark {task} successful in run {run}",
    "mark_failed": "mark {task} failed in run {run}",
}


class Wording(NamedTuple):
    """Three beginnings, each of which the words for a value can follow."""

    label: str  # in front of a dropdown
    instruction: str  # on paper, in place of a dropdown
    statement: str  # says what holds


BY_KIND = {
    Kind.OUTCOME: Wording("if {owner} runs, it", "If `{owner}` runs, it", "`{owner}`"),
    Kind.POOL: Wording("pool {owner}", "The pool `{owner}`", "pool {owner}"),
    Kind.TASK: Wording("{whose} {name}", "Set `{name}` of `{owner}` to", "{whose} {name} is"),
    Kind.DAG: Wording("{name}", "Set `{name}` of the DAG to", "{name} is"),
    Kind.SCENARIO: Wording("{name}", "Set `{name}` to", "{name} is"),
}
BY_ARGUMENT = {
    "trigger_rule": Wording("{whose} rule", "Give `{owner}` the rule", "{whose} rule is"),
    "duration": Wording("{owner} takes", "`{owner}` takes", "{owner} takes"),
    "airflow": Wording("Airflow", "Use Airflow", "Airflow is"),
    "repairs": Wording("then you", "In Airflow's UI, you", "then you"),
}


def wording(setting: Setting) -> Wording:
    """The beginnings for this setting, with its names filled in."""
    kind, owner, argument = setting
    whose = f"{owner}'" if owner.endswith("s") else f"{owner}'s"
    templates = BY_ARGUMENT.get(argument, BY_KIND[kind])
    return Wording(*(each.format(owner=owner, whose=whose, name=argument) for each in templates))


def label_of(scenario: Scenario, key: Key, ran: bool = True) -> str:
    """The words in front of a dropdown. `ran` says whether the setting's task did."""
    setting = scenario.locate(key)
    if setting.kind is Kind.OUTCOME and not ran:
        return f"{setting.owner} never ran; if it does, it"
    return wording(setting).label


def value_in_words(scenario: Scenario, key: Key, value: Any) -> str:
    """One value of a setting, as a dropdown offers it."""
    kind, owner, argument = scenario.locate(key)
    if kind is Kind.OUTCOME:
        return what_it_does(scenario.dag.task_dict[owner], to_script(value))
    if kind is Kind.POOL:
        return _pool_size(value)
    if argument == "repairs":
        return _repairs(value)
    if isinstance(value, int | float) and argument.endswith(TIMES):
        return span(value)
    if isinstance(value, date):
        return f"{value:%Y-%m-%d}"
    return str(plain(value))


def setting_in_words(scenario: Scenario, key: Key, value: Any) -> str:
    """A setting with its value, as a clause: "pool db has 2 slots"."""
    setting = scenario.locate(key)
    if setting.argument == "runs":
        return f"{counted(value, 'run')} due at once"
    if setting.argument == "today":
        return f"the DAG is switched on at {moment('today', value):%Y-%m-%d %H:%M}"
    if setting.argument == "manual":
        dates = listing([day(moment("manual", each)) for each in value])
        return f"someone starts a run dated {dates}" if value else "nobody starts a run by hand"
    words = value_in_words(scenario, key, value)
    if setting.kind is Kind.OUTCOME and scenario.dag.task_dict[setting.owner].execution_timeout:
        words = re.sub(r"succeeds after ([\d.]+ \w+)", r"needs \1", words)  # it may be stopped
    return f"{wording(setting).statement} {words}"


def _pool_size(size: int | None) -> str:
    if size is None:
        return "does not exist"
    return "has no limit" if size == -1 else f"has {counted(size, 'slot')}"


def _repairs(repairs: Sequence[Repair]) -> str:
    done = []
    for repair in repairs:
        repair.check()
        done.append(REPAIRS[repair.action].format(task=repair.task_id, run=repair.run + 1))
    return " and ".join(done) or "do nothing"
