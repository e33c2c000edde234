"""How a setting is put into words: beside a dropdown, on paper, and in the text of a question."""

import re
from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from typing import Any, NamedTuple

from ..dag.arguments import moment, plain
from ..dag.outcomes import to_script
from ..engine.scenario import Key, Kind, Repair, Scenario, Setting
from .words import counted, day, listing, span, what_it_does

TIMES = ("duration", "timeout", "delay", "interval")  # how the names of such arguments end
TIMEDELTAS = ("retry_delay", "max_retry_delay", "execution_timeout", "dagrun_timeout")
REPAIRS = {
    "clear": "clear {task} in run {run}",
    "mark_success": "mark {task} as success in run {run}",
    "mark_failed": "mark {task} as failed in run {run}",
}


class Wording(NamedTuple):
    """Two beginnings, each of which the words for a value can follow."""

    label: str  # in front of a dropdown
    instruction: str  # on paper, in place of a dropdown


BY_KIND = {
    Kind.OUTCOME: Wording("if {owner} runs, it", "If `{owner}` runs, it"),
    Kind.POOL: Wording("pool {owner}", "The pool `{owner}`"),
    Kind.TASK: Wording("{whose} {name}", "Set `{name}` of `{owner}` to"),
    Kind.DAG: Wording("{name}", "Set `{name}` of the DAG to"),
    Kind.SCENARIO: Wording("{name}", "Set `{name}` to"),
}
BY_ARGUMENT = {
    "trigger_rule": Wording("{whose} rule", "Give `{owner}` the rule"),
    "duration": Wording("{owner} takes", "`{owner}` takes"),
    "airflow": Wording("Airflow", "Use Airflow"),
    "repairs": Wording("then you", "In Airflow's UI, you"),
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
    """A setting with its value, as a clause: "the pool `db` has 2 slots"."""
    kind, owner, argument = scenario.locate(key)
    if kind is Kind.SCENARIO:
        return _of_airflow(argument, value)
    words = value_in_words(scenario, key, value)
    if kind is Kind.POOL:
        return f"the pool `{owner}` {words}"
    if argument == "duration":
        return f"`{owner}` takes {words}"
    if kind is not Kind.OUTCOME:
        subject = f"`{owner}`" if kind is Kind.TASK else "the DAG"
        return f"{subject} has `{_as_code(argument, value)}`"
    if scenario.dag.task_dict[owner].execution_timeout:  # it may be stopped before it succeeds
        words = re.sub(r"succeeds after ([\d.]+ \w+)", r"needs \1", words)
    return f"`{owner}` {words}"


def settings_in_words(scenario: Scenario, settings: Mapping[Any, Any]) -> str:
    """Several settings. Arguments are written as code: `wait(deferrable=True, retries=1)`."""
    calls: dict[str, list[str]] = {}
    clauses = []
    for key, value in settings.items():
        kind, owner, argument = scenario.locate(key)
        if kind in (Kind.TASK, Kind.DAG) and argument != "duration":
            calls.setdefault(owner or "DAG", []).append(_as_code(argument, value))
        else:
            clauses.append(setting_in_words(scenario, key, value))
    code = [f"`{owner}({', '.join(arguments)})`" for owner, arguments in calls.items()]
    return "; ".join(code + clauses)


def _as_code(argument: str, value: Any) -> str:
    """An argument as it is written in a DAG file."""
    if isinstance(value, timedelta):
        value = _timedelta(value.total_seconds())
    elif isinstance(value, int | float) and argument in TIMEDELTAS:
        value = _timedelta(value)
    elif isinstance(value, date):
        fields = moment(argument, value).timetuple()[:5]
        value = f"datetime{fields if any(fields[3:]) else fields[:3]}"
    elif isinstance(plain(value), str):
        value = f'"{plain(value)}"'
    elif isinstance(value, tuple | list) and not hasattr(value, "_fields"):
        value = list(value)
    return f"{argument}={value}"


def _timedelta(seconds: float) -> str:
    for unit, size in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds and seconds % size == 0:
            return f"timedelta({unit}={seconds / size:g})"
    return f"timedelta(seconds={seconds:g})"


def _of_airflow(name: str, value: Any) -> str:
    """A setting that is not in the DAG file."""
    if name == "runs":
        return f"{value} runs are due at once" if value != 1 else "one run is due"
    if name == "today":
        return f"the DAG is unpaused at {moment('today', value):%Y-%m-%d %H:%M}"
    if name == "manual":
        dates = listing([day(moment("manual", each)) for each in value])
        return f"someone triggers a run dated {dates}" if value else "nobody triggers a run by hand"
    if name == "repairs":
        return f"then you {_repairs(value)}"
    return f"the version is Airflow {value}" if name == "airflow" else f"`{name}` is {value}"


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
