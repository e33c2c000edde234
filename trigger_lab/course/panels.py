"""Opens an exercise or an experiment by its name."""

from math import inf
from typing import Any

from ..dag.errors import LabError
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


def model_for(found: Exercise, from_cell: dict[str, Any] | None = None, drill: str = "") -> Model:
    """The panel's model for an exercise. A mystery with a repair gets two steps.

    from_cell: the "dag" and the "code" of the learner's cell, which only a repair uses.
    """
    sheet = sheet_for(Attempt(found, drill), from_cell)
    if isinstance(found, Mystery) and isinstance(sheet, MysterySheet) and found.then:
        return TwoSteps(sheet, found.then)
    return sheet


def lab_for(found: Experiment, dag: Dags | None) -> Lab:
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
    return Lab(model)


def unanswered(name: str, error: LabError, code: str) -> Panel[Any]:
    """The exercise with its goals and hints, where its cell gives an error in place of a DAG."""
    if not isinstance(task := find(name), FixCode):
        raise error
    sheet = CodeSheet(Attempt(task), {"code": code})
    sheet.instead = Page(error=error)
    sheet.attempt.forget_verdict()
    return Panel(sheet, "trigger-lab-exercise")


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
    if isinstance(found, Experiment):
        return lab_for(found, dag)
    own = {key: value for key, value in {"dag": dag, "code": code}.items() if value}
    if isinstance(found, Predict):
        polled = Polled(PredictSheet(Attempt(found)), found)
        return follow(Panel(polled, "trigger-lab-exercise"), sharing.keep_up, polled.notices)
    return Panel(model_for(found, own), "trigger-lab-exercise")
