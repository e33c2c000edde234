"""Each kind of exercise in the answer key."""

from html import escape
from itertools import product
from string import ascii_uppercase

from ...course.cases import DAG_RUN
from ...course.exercises import Exercise, Mystery, TellApart
from ...course.markup import table
from ...course.repairs import Change, FixCode, Write
from ...panels.explorer import verdict_in_words
from ...why.words import html, listing
from .evidence import code
from .settings import Sentence, sentences

ANY = "(any)"
Row = tuple[tuple[str, ...], ...]  # for each sentence, the endings of which any one will do


def answer(task: Exercise, airflow: str) -> str:
    """The answer, its reason, and the misconception that the exercise aims at."""
    airflow = task.airflow or airflow
    page = f"<p><b>{escape(task.name)}</b> · {task.KIND} (Airflow {airflow})</p>"
    if isinstance(task, Mystery):
        page += _mystery(task, airflow)
    elif isinstance(task, FixCode):
        before = None if isinstance(task, Write) else task.dag
        label = "One answer, with new lines in bold." if before else "One answer."
        page += _line("Any other that meets the goals is right too.", label)
        page += code(task.solution, before) + _line(task.reason)
    elif isinstance(task, Change):
        page += _change(task, airflow) + _line(task.reason)
    else:
        page += _line(task.solve(airflow)[1], "Answer:")
        if isinstance(task, TellApart):
            page += _list([verdict_in_words(rule, task.solution, airflow) for rule in task.rules])
        page += _line(task.reason)
    if task.misconception:
        page += _line(f"“{task.misconception}”", "A common belief, which is false:")
    then = answer(task.then, airflow) if isinstance(task, Mystery) and task.then else ""
    return f"<section>{page}</section>\n{then}"


def _line(text: str, label: str = "") -> str:
    return f"<p>{label and f'<b>{label}</b> '}{html(text)}</p>"


def _list(items: list[str]) -> str:
    return f"<ul>{''.join(f'<li>{html(item)}</li>' for item in items)}</ul>"


def _mystery(task: Mystery, airflow: str) -> str:
    cause, others = "", []
    for letter, suspect in zip(ascii_uppercase, task.suspects, strict=False):
        words = f"{letter}, {suspect.text}. {suspect.comment}"
        if task.is_guilty(suspect, airflow):
            cause = _line(f"{words} {task.reason}", "The cause:")
        else:
            others.append(f"Not {words}")
    run = task.play(task.scenario(airflow))
    why = run.why(None if task.explain == DAG_RUN else task.explain)
    story = _line("", "What happened:") + _list([*why.lines, *why.notes])
    return cause + story + _line("", "The other suspects:") + _list(others)


def _change(task: Change, airflow: str) -> str:
    """Whoever marks a paper has no simulator at hand, so this lists every right answer."""
    asked = sentences(task, airflow)
    rows = _right_answers(task, asked, airflow)
    cells = [list(map(_endings, asked.values(), row)) for row in rows]
    if len(cells) == 1:
        pairs = zip(asked.values(), *cells, strict=True)
        told = " ".join(f"{each.start} {cell}." for each, cell in pairs if cell != ANY)
        return _line(told + (" The rest does not matter." if ANY in cells[0] else ""), "Answer:")
    head = [html(f"{each.start} …") for each in asked.values()]
    lead = _line("each row is right, and nothing else is.", "Answers:")
    return lead + table(head, [map(html, row) for row in cells])


def _endings(sentence: Sentence, right: tuple[str, ...]) -> str:
    return ANY if len(right) == len(sentence.endings) else listing(right, len(right), "or")


def _right_answers(task: Change, asked: dict[str, Sentence], airflow: str) -> list[Row]:
    rows: list[Row] = []
    for ticked in product(*(each.endings for each in asked.values())):
        given = {key: asked[key].endings[words] for key, words in zip(asked, ticked, strict=True)}
        if task.judge(given, airflow).right:
            rows.append(tuple((words,) for words in ticked))
    for column in reversed(range(len(asked))):  # rows that differ in this column alone become one
        alike: dict[tuple[Row, Row], tuple[str, ...]] = {}
        for row in rows:
            rest = row[:column], row[column + 1 :]
            alike[rest] = alike.get(rest, ()) + row[column]
        rows = [(*before, endings, *after) for (before, after), endings in alike.items()]
    return rows
