"""Opens an exercise or an experiment by its name."""

from math import inf
from typing import Any
from weakref import WeakKeyDictionary

from ..dag.errors import LabError
from ..dagfile.load import read_cell
from ..panels.lab import Lab, LabModel, as_list
from ..panels.model import Model, Page
from ..panels.panel import Panel
from ..run import scenario_of
from . import progress, sharing
from .attempt import Attempt
from .cases import DAG_RUN, THE_DAG_RUN, Dags, dags_in, fitting
from .exercises import Exercise, Mystery, Predict
from .following import follow
from .lessons import Experiment, find
from .repairs import Change, FixCode
from .sheets import CodeSheet, MysterySheet, PredictSheet, TwoSteps, sheet_for
from .voting import Polled

# The open panels that have no version of their own, each with what it was opened with.
_on_my_airflow = WeakKeyDictionary[Panel[Any], tuple[Exercise | Experiment, Any, str]]()


def model_for(found: Exercise, from_cell: dict[str, Any] | None = None, drill: str = "") -> Model:
    """The panel's model for an exercise. A mystery with a repair gets two steps.

    from_cell: the "dag" and the "code" of the learner's cell, which only a repair uses.
    """
    sheet = sheet_for(Attempt(found, drill), from_cell)
    if isinstance(found, Mystery) and isinstance(sheet, MysterySheet) and found.then:
        return TwoSteps(sheet, found.then)
    return sheet


def lab_for(found: Experiment, dag: Dags | None) -> LabModel:
    """On a DAG that the learner has edited, it drops what names a task that is gone."""
    case = found.scenario(found.airflow or progress.my_airflow(), dag)
    controls, tasks = found.controls, {DAG_RUN, THE_DAG_RUN, *case.dag.task_dict}
    if controls is not None:
        given = controls if isinstance(controls, dict) else dict.fromkeys(as_list(controls))
        controls = fitting(given, [case.dag])
    hide = found.hide if isinstance(found.hide, bool) else tasks.intersection(as_list(found.hide))
    explain = found.explain if (found.explain or "").partition("[")[0] in tasks else None
    model = LabModel(
        case, controls, explain, found.at if found.at < inf else None, found.view, hide
    )
    if found.run >= 0:
        model.index = found.run
    return model


def unanswered(name: str, error: LabError, code: str) -> Panel[Any]:
    """The exercise with its goals and hints, where its cell gives an error in place of a DAG."""
    if not isinstance(task := find(name), FixCode):
        raise error
    return _opened(task, _unread(task, error, code), None, code)


def _unread(task: FixCode, error: LabError, code: str) -> Model:
    sheet = CodeSheet(Attempt(task), {"code": code})
    sheet.instead = Page(error=error)
    sheet.attempt.forget_verdict()
    return sheet


def exercise(name: str, dag: Any = None, code: str = "") -> Panel[Any]:
    """Open an exercise, such as "01.a_failure". A repair also takes the DAG that is your answer.

    code: the text that made that DAG, which is kept with your progress.
    """
    found = find(name)
    if dag is not None:
        if not isinstance(found, Change | Experiment):
            raise LabError(
                f"The exercise {name} brings its own DAG. Open it with exercise({name!r})."
            )
        dag = [scenario_of(each, None, None).dag for each in dags_in(dag)]
    return _opened(found, _model(found, dag, code), dag, code)


def _model(found: Exercise | Experiment, dag: Any, code: str) -> Model:
    if isinstance(found, Experiment):
        return lab_for(found, dag)
    own = {key: value for key, value in {"dag": dag, "code": code}.items() if value}
    if isinstance(found, Predict):
        return Polled(PredictSheet(Attempt(found)), found)
    return model_for(found, own)


def _opened(found: Exercise | Experiment, model: Model, dag: Any, code: str) -> Panel[Any]:
    panel = Lab(model) if isinstance(model, LabModel) else Panel(model, "trigger-lab-exercise")
    if not found.airflow:
        _on_my_airflow[panel] = found, dag, code
    return follow(panel, sharing.keep_up, model.notices) if isinstance(model, Polled) else panel


def follow_my_airflow() -> None:
    """Put this notebook's panels on the version that is picked now. Their dropdowns stay."""
    for panel, opened_with in list(_on_my_airflow.items()):
        if panel.comm:
            with panel.changing():
                panel.model = _with_picks(_made_again(*opened_with), panel.model)


def _made_again(found: Exercise | Experiment, dag: Any, code: str) -> Model:
    """An answer in code is read again, since each version takes other arguments."""
    if isinstance(found, FixCode) and code:
        try:
            dag = list(read_cell(f"\n{code}", progress.my_airflow()).values())
        except LabError as error:
            return _unread(found, error, code)
    return _model(found, dag, code)


def _with_picks(new: Model, old: Model) -> Model:
    if isinstance(new, LabModel) and isinstance(old, LabModel):
        new.load(old.settings)
        new.hidden, new.view = old.hidden, old.view
    for key, was in old.choices().items():
        now = new.choices().get(key)
        if now and key != "airflow" and was.picked != now.picked and was.picked in now.options:
            new.choose(key, now.options[was.picked])
    return new
