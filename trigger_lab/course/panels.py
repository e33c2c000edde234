"""The panel of an exercise: the question, a place to answer, and Check, Hint and Solution."""

from collections.abc import Callable
from math import inf
from typing import Any

import ipywidgets as widgets

from ..dag.dag import DAG
from ..dag.errors import LabError
from ..dag.states import FAILED, FINAL, NONE, RUNNING, SUCCESS, State
from ..panels.controls import Dropdown, button, make, row
from ..panels.explorer import ParentsPanel
from ..panels.lab import Lab
from ..panels.markup import sheet
from ..panels.panel import Panel
from ..run import scenario_of
from ..why.words import html, plain
from . import exercises as kinds
from . import progress, statements
from .exercises import RUN, Answer, Exercise, Feedback, subject
from .lessons import find

WAITING = (State.SCHEDULED, RUNNING, State.UP_FOR_RETRY, State.UP_FOR_RESCHEDULE, State.DEFERRED)
VERDICTS = {True: "<b>✓ Right.</b> ", False: "<b>✕ Not yet.</b> ", None: ""}


class Comparison(ParentsPanel):
    """Parents above two tasks whose states stay hidden until the learner checks."""

    def __init__(self, exercise: kinds.TellApart, airflow: str) -> None:
        super().__init__(exercise.start)
        self.exercise, self.airflow = exercise, airflow
        self.children = [row([self.count, *self.states]), self.screen]
        self.refresh()

    def redraw(self) -> None:
        answer = {"parents": self.parents}
        self.screen.value = sheet(statements.compared(self.exercise, answer, self.airflow, True))
        self.show_dropdowns_in_use()


class ExercisePanel(Panel):
    """`inputs` are the widgets that hold the answer, and `feedback` is the last verdict."""

    def __init__(self, exercise: Exercise, dag: DAG | None = None) -> None:
        super().__init__("trigger-lab-exercise")
        self.exercise, self.airflow = exercise, exercise.airflow or progress.my_airflow()
        self.own = {"dag": scenario_of(dag, None, None).dag} if dag else {}
        self.feedback, self.hints_shown, self.message = Feedback(None, ""), 0, ""
        self.repair: Exercise | None = None  # of a mystery, once its cause is known
        self.question = statements.statement(exercise, self.airflow)
        work, self.inputs, self.answer = self._work_area()
        actions = {"Check": self.check, "Hint": self.hint, "Solution": self.reveal}
        buttons = [button(*each) for each in actions.items()]
        question = make(widgets.HTML, value=sheet(self.question))
        self.children = [question, work, row(buttons), self.screen]
        for key, label in progress.last_answer(exercise.name).items():
            if key in self.inputs and label in self.inputs[key]._options_labels:
                self.inputs[key].label = label
        for made in self.inputs.values():
            made.observe(self._answer_changed, "index")
        if exercise.name in progress.solved():
            self.message = "✓ You have solved this one."
        self.refresh()

    def _work_area(self) -> tuple[widgets.Widget, dict[str, Any], Callable[[], Answer]]:
        task, inputs = self.exercise, dict[str, Any]()
        if isinstance(task, kinds.WithControls):
            case = task.scenario(self.own, self.airflow)
            at = task.at if task.at < inf else None
            lab = Lab(case, task.controls, task.explain, at, task.view)
            if task.run >= 0:
                lab.which_run.index = task.run
            return lab, lab.dropdowns, lambda: {**self.own, **lab.settings}
        if isinstance(task, kinds.TellApart):
            pair = Comparison(task, self.airflow)
            inputs = {made.description: made for made in (pair.count, *pair.states)}
            return pair, inputs, lambda: {"parents": pair.parents}
        if isinstance(task, kinds.Predict):
            for name in task.ask:
                states = (SUCCESS, FAILED, RUNNING) if name == RUN else (*FINAL, NONE, *WAITING)
                options = [("pick a state", ""), *((state.value,) * 2 for state in states)]
                inputs[name] = make(Dropdown, description=plain(subject(name)), options=options)
        elif isinstance(task, kinds.Diagnose):
            options = [("pick a cause", ""), *((plain(s.text), s.text) for s in task.suspects)]
            inputs["cause"] = make(Dropdown, description="the cause", options=options)
        return row(list(inputs.values())), inputs, lambda: {k: w.value for k, w in inputs.items()}

    def _answer_changed(self, _change: object) -> None:
        with self.changing():
            self.message = ""  # a verdict on another answer would mislead

    def check(self) -> None:
        with self.changing():
            self.feedback = found = self.exercise.judge(answer := self.answer(), self.airflow)
            self.message = VERDICTS[found.right] + html(found.text)
            if found.right is not None:
                self.message += self._evidence(found, answer)
                labels = {key: made.label for key, made in self.inputs.items()}
                if not progress.save(exercise=self.exercise.name, right=found.right, answer=labels):
                    self.message += "<div>This folder is read-only, so progress is not kept.</div>"

    def hint(self) -> None:
        with self.changing():
            self.hints_shown = min(self.hints_shown + 1, len(self.exercise.hints))

    def reveal(self) -> None:
        with self.changing():
            answer, _ = self.exercise.solve(self.airflow)
            found = self.exercise.judge(answer, self.airflow)
            self.message = statements.solution(self.exercise, self.airflow) + html(found.text)
            self.message += self._evidence(found, answer)

    def _evidence(self, found: Feedback, answer: Answer) -> str:
        task = self.exercise
        if isinstance(task, kinds.Diagnose) and found.run:
            self.repair = task.then
            return statements.why(found.run, found.explain)._repr_html_()  # the graph is above
        if isinstance(task, kinds.TellApart):
            return statements.compared(task, answer, self.airflow)
        if found.run and isinstance(task, kinds.OnDag):
            return statements.pictures(found.run, task.view, found.explain)
        return ""

    def redraw(self) -> None:
        hints = self.exercise.hints
        shown = enumerate(hints[: self.hints_shown], 1)
        text = "".join(f"<div><b>Hint {n} of {len(hints)}.</b> {html(h)}</div>" for n, h in shown)
        text += f"<div role='status'>{self.message}</div>" if self.message else ""
        self.screen.value = text and sheet(text)
        if self.repair and self.children[-1] is self.screen:
            self.children += (ExercisePanel(self.repair),)

    def fallback(self) -> str:
        return self.question


def exercise(name: str, dag: DAG | None = None) -> ExercisePanel:
    """Open an exercise of the course, such as "01.two_parents". Some take the DAG that you edit."""
    found = find(name)
    if dag is not None and not isinstance(found, kinds.WithControls):
        raise LabError(f"The exercise {name} brings its own DAG. Leave the second argument out.")
    return ExercisePanel(found, dag)
