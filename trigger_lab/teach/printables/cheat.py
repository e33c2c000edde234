"""The cheat sheet."""

from ...course import progress
from ...course.markup import table
from ...dag.trigger_rule import TriggerRule
from ...engine.rules import TABLE, Clause
from ...engine.versions import get_version
from ...panels.explorer import shown_as
from ...pictures.style import badge
from ...why.words import clause_in_words, html, meaning
from .page import Page

CHECKLIST = {
    "no run": "Is the DAG paused? Is a run due (`start_date`, `end_date`, `catchup`)? "
    "Is `max_active_runs` used up by a stuck run?",
    "no instance": "Is the run's date outside the task's own `start_date` or `end_date`?",
    "none": "Is a parent unfinished, or waiting to retry? Does `depends_on_past` or "
    "`wait_for_downstream` see a failure in the previous run?",
    "scheduled": "Is its pool full, missing or too small? Is `max_active_tasks`, "
    "`max_active_tis_per_dag` or `parallelism` reached?",
    "skipped": "Its rule and direct parents first. Then: a branch that passed it over, a short "
    "circuit anywhere above, LatestOnly, an empty list to map, `fail_fast`, `dagrun_timeout`.",
    "upstream_failed": "Follow the failed parents up to the first failed task. A failed setup "
    "and a failed list to map count from further away, whatever the rule.",
    "success": "A green run with a failed task? Only leaves count, teardowns aside.",
}


def _clause(clause: Clause) -> str:
    verdict = badge(shown_as(clause.verdict), clause.verdict)
    return f"<div class='tl-clause'>{verdict} {clause_in_words(clause)}</div>"


def cheat_sheet(airflow: str | None = None) -> Page:
    """Every rule on one page, with a checklist and a Print button. `.save(path)` writes a file."""
    version = get_version(airflow or progress.my_airflow())
    rules = []
    for rule in map(TriggerRule, version.rule_names):
        since = f" (since {TABLE[rule].since})" if TABLE[rule].since else ""
        clauses = "".join(map(_clause, version.rules[rule]))
        rules.append((f"<b>{rule}</b>{since}<br>{meaning(rule, version)}", clauses))
    checks = [
        (badge(state), html(text.replace("fail_fast", version.fail_fast_name)))
        for state, text in CHECKLIST.items()
    ]
    return Page(
        f"<div class='tl-cheat'><h2>Trigger rules in Airflow {version.name}</h2><p class='tl-note'>"
        "The first line that matches decides; until then the task waits. Only direct parents "
        "count, and a task with no parents runs. A teardown with no successful setup does not run."
        f"</p>{table(['Rule', 'What becomes of the task'], rules)}"
        f"<h2>Why is my task not running?</h2>{table(['You see', 'Check'], checks)}</div>"
    )
