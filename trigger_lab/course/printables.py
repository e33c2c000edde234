"""Pages to print, made from the engine and the exercises so that they cannot drift."""

from pathlib import Path

from ..dag.trigger_rule import TriggerRule
from ..engine.rules import Clause
from ..engine.versions import NEWEST, RULE_SINCE, get_version
from ..panels import choices
from ..panels.explorer import shown_as
from ..panels.markup import framed, sheet, table
from ..pictures.of_run import graph_of
from ..pictures.style import badge
from ..why.words import MEANING, clause_in_words, html, listing
from . import progress, statements
from .exercises import Diagnose, Exercise, Predict, TellApart, WithControls, subject
from .lessons import NOTEBOOKS, exercises_of

SMALL = 11.5  # pixels: the cheat sheet fits one page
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


class Page(str):
    """HTML that shows in a notebook, and that `save` writes as a page to print."""

    def _repr_html_(self) -> str:
        return sheet(self)

    def __repr__(self) -> str:
        return "Run this cell in a notebook to see the page."

    def save(self, path: str | Path, title: str = "Trigger Lab") -> Path:
        """Write the page to a file. Open it in a browser to print it."""
        style = """body{font:13px/1.35 sans-serif;max-width:960px;margin:auto}
            section{break-inside:avoid;border-top:1px solid #999;padding:8px 0}
            html{print-color-adjust:exact}svg{min-width:0!important}
            pre{white-space:pre-wrap}@page{margin:12mm}"""
        head = f"<meta charset='utf-8'><title>{html(title)}</title><style>{style}</style>"
        Path(path).write_text(f"<!doctype html><html lang='en'>{head}{self}", encoding="utf-8")
        return Path(path)


def _clause(clause: Clause) -> str:
    return f"{badge(shown_as(clause.verdict), clause.verdict)} {clause_in_words(clause)}"


def cheat_sheet(airflow: str | None = None) -> Page:
    """Every rule on one page, with a checklist. `cheat_sheet().save("rules.html")` is to print."""
    version = get_version(airflow or progress.my_airflow())
    rules = []
    for rule in map(TriggerRule, version.rule_names):
        since = f" (since {RULE_SINCE[rule]})" if rule in RULE_SINCE else ""
        clauses = "<br>".join(map(_clause, version.rules[rule]))
        rules.append((f"<b>{rule}</b>{since}<br>{MEANING[rule]}", clauses))
    return Page(
        f"<h3 style='margin:4px 0'>Trigger rules in Airflow {version.name}</h3>"
        "The first line that matches decides; until then the task waits. Only direct parents "
        "count, and a task with no parents runs. A teardown with no successful setup does not run."
        f"{table(rules, SMALL)}<h3 style='margin:8px 0 4px'>Why is my task not running?</h3>"
        + table([(badge(state), html(text)) for state, text in CHECKLIST.items()], SMALL)
    )


def _blanks(task: Exercise, airflow: str) -> str:
    """What stands on paper in place of the dropdowns."""
    line = " ______________"
    if isinstance(task, Predict):
        return html("   ".join(f"{subject(name)}:{line}" for name in task.ask))
    if isinstance(task, Diagnose):
        return "<br>".join(f"☐ {html(suspect.text)}" for suspect in task.suspects)
    if isinstance(task, TellApart):
        return html(f"Parents' states on which `{'` and `'.join(task.rules)}` differ:{line * 3}")
    assert isinstance(task, WithControls)
    case = task.scenario({}, airflow)
    knobs = listing([choices.label(case, key) + " …" for key in task.controls], 9) or "the code"
    now = framed(graph_of(task.play(case)), 170) + statements.givens(case)
    return f"As it stands:{now}<br>You may change {html(knobs)}. Your answer:{line * 3}"


def write_worksheet(folder: Path, airflow: str = NEWEST) -> list[Path]:
    """Write every exercise as a worksheet, and their solutions as an answer key."""
    questions = answers = ""
    for notebook, title in NOTEBOOKS.items():
        heading = f"<h2 style='break-after:avoid'>{notebook[:2]} {title}</h2>"
        questions, answers = questions + heading, answers + heading
        for name, task in exercises_of(notebook[:2]).items():
            version, start = task.airflow or airflow, f"<section><code>{name}</code>"
            questions += f"{start}{statements.statement(task, version)}"
            questions += f"<p>{_blanks(task, version)}</p></section>"
            answers += f"{start} {statements.solution(task, version)}{html(task.reason)}"
            answers += f"<br><i>Aimed at: {html(task.misconception)}</i></section>"
    folder.mkdir(parents=True, exist_ok=True)
    pages = {"worksheet": questions, "answer-key": answers}
    return [
        Page(f"<h1>Trigger Lab {name}</h1>{text}").save(folder / f"{name}.html", name)
        for name, text in pages.items()
    ]
