"""The cheat sheet."""

from markupsafe import Markup

from ...course import progress
from ...course.markup import NOTHING, words
from ...dag.trigger_rule import TriggerRule
from ...engine.rules import TABLE, Clause
from ...engine.versions import get_version
from ...panels.explorer import shown_as
from ...pictures.style import badge
from ...why.words import clause_in_words, meaning
from .page import Page
from .templates import Macros

HTML = Macros("cheat.html")
CHECKLIST = {
    "no run": "Is the DAG paused? Is a run due (`start_date`, `end_date`, `catchup`)? "
    "Did each asset's task run and succeed (lesson 16)? Is `max_active_runs` used up?",
    "no instance": "Is the run's date outside the task's own `start_date` or `end_date`?",
    "none": "Is a parent unfinished, or waiting to retry? Does `depends_on_past` or "
    "`wait_for_downstream` see a failure in the previous run?",
    "scheduled": "Is its pool full, missing or too small? Is `max_active_tasks`, "
    "`max_active_tis_per_dag` or `parallelism` reached?",
    "skipped": "First its rule and its parents. Then: a branch that did not pick it, a short "
    "circuit upstream, LatestOnly, an empty list to map, `{fail_fast}`, `dagrun_timeout`.",
    "upstream_failed": "Go upstream to the first failed task. A failed setup, or a failed task "
    "that gives the list to map, counts even if it is not a parent.",
    "success": "Did the run succeed with a failed task? Only leaf tasks count, without teardowns.",
}


def _clause(clause: Clause) -> Markup:
    return HTML.clause(shown_as(clause.verdict), clause.verdict, clause_in_words(clause))


def cheat_sheet(airflow: str | None = None) -> Page:
    """Every rule on one page, with a checklist and a Print button. `.save(path)` writes a file."""
    version = get_version(airflow or progress.my_airflow())
    rules = []
    for rule in map(TriggerRule, version.rule_names):
        about = HTML.rule(rule, TABLE[rule].since, meaning(rule, version))
        rules.append((about, NOTHING.join(map(_clause, version.rules[rule]))))
    checklist = [
        (Markup(badge(state)), words(text.format(fail_fast=version.fail_fast_name)))
        for state, text in CHECKLIST.items()
    ]
    return Page(HTML.sheet(version.name, rules, checklist))
