"""Each kind of exercise as a question on paper, with room to answer."""

from markupsafe import Markup

from ...course import statements
from ...course.exercises import Exercise, Mystery, Predict, TellApart
from ...course.repairs import Change, FixCode, Write
from ...panels.explorer import MOST_PARENTS, PARENT_STATES
from .evidence import code, known_run, unknown_run
from .settings import sentences
from .templates import Macros

HTML = Macros("questions.html")


def question(exercise: Exercise, airflow: str, follows: Mystery | None = None) -> Markup:
    """A repair that `follows` a mystery would give the cause away, so it has a new page."""
    airflow = exercise.airflow or airflow
    statement = Markup(statements.statement(exercise, airflow))
    page = HTML.section(statement, _work(exercise, airflow, follows), follows)
    if isinstance(exercise, Mystery) and exercise.then:
        page += question(exercise.then, airflow, follows=exercise)
    return page


def _work(exercise: Exercise, airflow: str, follows: Mystery | None) -> Markup:
    """The evidence, and the room to answer."""
    if isinstance(exercise, TellApart):
        return HTML.tell_apart(exercise.rules, MOST_PARENTS, list(PARENT_STATES))
    if isinstance(exercise, Write):
        added = set(exercise.solution.splitlines()) - set(exercise.dag.splitlines())
        return HTML.write(code(exercise.dag, airflow), len(added) + 2)
    assert isinstance(exercise, Predict | Mystery | Change)
    scenario = exercise.scenario(airflow)
    run = exercise.play(scenario)
    if isinstance(exercise, Predict):
        return HTML.predict(unknown_run(run), map(exercise.subject, exercise.ask))
    if isinstance(exercise, Mystery):
        return HTML.mystery(
            exercise, known_run(run, exercise.view), code(exercise.code(airflow), airflow)
        )
    if isinstance(exercise, FixCode):
        return HTML.repair_code(known_run(run, exercise.view), code(exercise.dag, airflow))
    was_drawn = follows and follows.dag == exercise.dag
    picture = "" if was_drawn else known_run(run, exercise.view)
    return HTML.change(picture, statements.givens(scenario), sentences(exercise, airflow).values())
