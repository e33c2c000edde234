"""Each kind of exercise as a question on paper, with room to answer."""

from html import escape
from string import ascii_uppercase

from ...course import statements
from ...course.cases import subject
from ...course.exercises import Exercise, Mystery, Predict, TellApart
from ...course.repairs import Change, FixCode, Write
from ...panels.explorer import MOST_PARENTS, PARENT_STATES
from ...why.words import html, listing
from .evidence import code, known_run, unknown_run
from .settings import sentences

BLANK, LINE = "<span class='blank'></span>", "<div class='line'></div>"


def question(task: Exercise, airflow: str, mystery: Mystery | None = None) -> str:
    """The repair of a `mystery` would give its cause away, so it begins on the next page."""
    airflow = task.airflow or airflow
    if isinstance(task, Predict):
        work = _predict(task, airflow)
    elif isinstance(task, TellApart):
        work = _tell_apart(task)
    elif isinstance(task, Mystery):
        work = _mystery(task, airflow)
    elif isinstance(task, Write):
        work = _write(task)
    elif isinstance(task, FixCode):
        work = _repair_code(task, airflow)
    else:
        assert isinstance(task, Change)
        work = _change(task, airflow, is_drawn=not mystery or mystery.dag != task.dag)
    asked = f"<div class='question'>{statements.statement(task, airflow)}</div>"
    if mystery:
        asked = _note(f"This follows the mystery `{mystery.name}`, on the page before.") + asked
    name = f"<code class='name'>{escape(task.name)}</code>"
    page = f"<section class='{'overleaf' if mystery else ''}'>{name}{asked}{work}</section>\n"
    if isinstance(task, Mystery) and task.then:
        page += question(task.then, airflow, task)
    return page


def _beside(file: str, room: str) -> str:
    return f"<div class='beside'>{code(file)}<div>{room}</div></div>"


def _note(text: str) -> str:
    return f"<p class='tl-note'>{html(text)}</p>"


def _blanks(starts: list[str]) -> str:
    return f"<div class='blanks'>{''.join(f'<span>{html(s)} {BLANK}</span>' for s in starts)}</div>"


def _predict(task: Predict, airflow: str) -> str:
    run = task.play(task.scenario(airflow))
    return unknown_run(run) + _blanks([f"{subject(name)} is" for name in task.ask])


def _tell_apart(task: TellApart) -> str:
    how = f"The rules are `{task.rules[0]}` and `{task.rules[1]}`. Give up to {MOST_PARENTS} "
    how += f"parents a state each: {listing(list(PARENT_STATES), 9, 'or')}."
    parents = _blanks([f"parent {n + 1} is" for n in range(MOST_PARENTS)])
    return _note(how) + parents + _blanks([f"With `{rule}`, the task" for rule in task.rules])


def _mystery(task: Mystery, airflow: str) -> str:
    suspects = "<p><b>Tick the cause.</b></p>"
    for letter, suspect in zip(ascii_uppercase, task.suspects, strict=False):
        suspects += f"<p class='tick'>{letter}. {html(suspect.text)}</p>"
    suspects += f"<p>How does it lead to the complaint?</p>{LINE * 2}"
    suspects += _note("Decide before you look at the next page.") if task.then else ""
    seen = known_run(task.play(task.scenario(airflow)), task.view)
    return seen + _beside(task.code(airflow), suspects)


def _write(task: Write) -> str:
    added = set(task.solution.splitlines()) - set(task.dag.splitlines())
    return code(task.dag) + LINE * (len(added) + 2)


def _repair_code(task: FixCode, airflow: str) -> str:
    seen = known_run(task.play(task.scenario(airflow)), task.view)
    how = _note("Mark your changes in the code, and write any new lines here.")
    return seen + _beside(task.dag, how + LINE * 4)


def _change(task: Change, airflow: str, is_drawn: bool) -> str:
    case = task.scenario(airflow)
    page = known_run(task.play(case), task.view) if is_drawn else ""
    page += _note(statements.givens(case))
    page += "<p><b>Tick one ending for each sentence.</b></p>"
    for start, endings, now in sentences(task, airflow).values():
        ticks = (html(words) + (" <i>(as now)</i>" if words == now else "") for words in endings)
        options = "".join(f"<span class='tick'>{tick}</span>" for tick in ticks)
        page += f"<div class='setting'><span>{html(start)} …</span>{options}</div>"
    return page
