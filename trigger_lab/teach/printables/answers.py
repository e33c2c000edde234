"""Each kind of exercise in the answer key."""

from itertools import product
from string import ascii_uppercase

from markupsafe import Markup

from ...course.exercises import Exercise, Mystery, TellApart
from ...course.markup import words
from ...course.repairs import Change, FixCode, Write
from ...panels.explorer import verdict_in_words
from ...why.words import listing
from .evidence import code
from .settings import Sentence, sentences
from .templates import Macros

HTML = Macros("answers.html")
ANY = "(any)"
Row = tuple[tuple[str, ...], ...]  # for each sentence, the endings of which any one will do


def answer(exercise: Exercise, airflow: str) -> Markup:
    """The answer, its reason, and the misconception that the exercise aims at."""
    airflow = exercise.airflow or airflow
    page = HTML.section(exercise, airflow, _right_answer(exercise, airflow))
    if isinstance(exercise, Mystery) and exercise.then:
        page += answer(exercise.then, airflow)
    return page


def _right_answer(exercise: Exercise, airflow: str) -> Markup:
    if isinstance(exercise, Mystery):
        return _mystery(exercise, airflow)
    if isinstance(exercise, FixCode):
        before = None if isinstance(exercise, Write) else exercise.dag
        return HTML.in_code(code(exercise.solution, airflow, before), exercise.reason, bool(before))
    if isinstance(exercise, Change):
        return _change(exercise, airflow)
    details = []
    if isinstance(exercise, TellApart):
        details = [verdict_in_words(rule, exercise.solution, airflow) for rule in exercise.rules]
    return HTML.in_words(exercise.solve(airflow)[1], exercise.reason, details)


def _mystery(exercise: Mystery, airflow: str) -> Markup:
    cause, others = "", []
    for letter, suspect in zip(ascii_uppercase, exercise.suspects, strict=False):
        text = f"{letter}, {suspect.text}. {suspect.comment}"
        if exercise.is_guilty(suspect, airflow):
            cause = text
        else:
            others.append(text)
    why = exercise.play(exercise.scenario(airflow)).why(exercise.task_of(exercise.explain))
    return HTML.mystery(cause, exercise.reason, [*why.lines, *why.notes], others)


def _change(exercise: Change, airflow: str) -> Markup:
    """Whoever marks a paper has no simulator at hand, so this lists every right answer."""
    asked = sentences(exercise, airflow)
    right = _merged(_right_answers(exercise, asked, airflow), len(asked))
    rows = [list(map(_endings, asked.values(), row)) for row in right]
    if len(rows) != 1:
        head = [words(f"{each.start} …") for each in asked.values()]
        return HTML.in_a_table(head, [map(words, row) for row in rows], exercise.reason)
    pairs = zip(asked.values(), rows[0], strict=True)
    text = " ".join(f"{each.start} {ending}." for each, ending in pairs if ending != ANY)
    if ANY in rows[0]:
        text += " The rest does not matter."
    return HTML.in_words(text, exercise.reason)


def _endings(sentence: Sentence, right: tuple[str, ...]) -> str:
    return ANY if len(right) == len(sentence.endings) else listing(right, len(right), "or")


def _right_answers(exercise: Change, asked: dict[str, Sentence], airflow: str) -> list[Row]:
    rows: list[Row] = []
    for ticked in product(*(each.endings for each in asked.values())):
        given = {key: asked[key].endings[text] for key, text in zip(asked, ticked, strict=True)}
        if exercise.judge(given, airflow).right:
            rows.append(tuple((text,) for text in ticked))
    return rows


def _merged(rows: list[Row], columns: int) -> list[Row]:
    """Rows that differ in only one column become one row."""
    for column in reversed(range(columns)):
        alike: dict[tuple[Row, Row], tuple[str, ...]] = {}
        for row in rows:
            rest = row[:column], row[column + 1 :]
            alike[rest] = alike.get(rest, ()) + row[column]
        rows = [(*before, endings, *after) for (before, after), endings in alike.items()]
    return rows
