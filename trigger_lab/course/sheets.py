"""The model of an exercise's panel, for each kind: the question, a place to answer, a verdict."""

from contextlib import suppress
from math import inf
from typing import Any

from ..dag.errors import LabError
from ..panels import parts
from ..panels.explorer import Parents, parents_picture, verdict_in_words
from ..panels.lab import LabModel
from ..panels.model import Choice, Model, Page, choice
from ..panels.viewer import VIEWS, Viewer
from ..pictures.shapes import Picture
from ..pictures.style import badge
from ..run import Run
from ..why.words import plain
from . import statements
from .attempt import REST, Attempt
from .cases import DAG_RUN, THE_DAG_RUN, states_for
from .exercises import Answer, Exercise, Feedback, Mystery, Predict, TellApart
from .markup import render
from .progress import Entry, Event
from .repairs import Change, Fix, FixCode, Write

NO_CODE = [view for view in VIEWS if view != "code"]
WHILE_OPEN = [view for view in NO_CODE if view != "what_if"]  # the table would give the answer away
RESTORE = "Restore my answer"
EDITED = "<b class='tl-edited'>You edited the cell. Run it with Shift+Enter, then Check.</b>"
FILLED = "The text is now in the cell. Press Shift+Enter to run it, or Ctrl+Z there to undo."
COPY = "Copy this into a new cell, where you can edit it and run it."


class Sheet(Model):
    """What all kinds share. A kind gives its `inputs`, and shows the evidence of a verdict."""

    def __init__(self, attempt: Attempt) -> None:
        self.attempt, self.airflow = attempt, attempt.airflow
        self.start(attempt.asked)
        if attempt.drill:
            return
        entry = attempt.last_answer()
        if entry:
            self.restore(entry)
        if attempt.is_solved:
            attempt.recall(self.answer())
            self.show(attempt.feedback)

    def start(self, exercise: Any) -> None:
        """Set up the question that the attempt asks."""
        raise NotImplementedError

    def inputs(self) -> dict[Any, Choice]:
        """The dropdowns that hold the answer."""
        raise NotImplementedError

    def enter(self, key: Any, value: Any) -> None:
        raise NotImplementedError

    def answer(self) -> Answer:
        raise NotImplementedError

    def show(self, found: Feedback) -> None:
        raise NotImplementedError

    def restore(self, entry: Entry) -> None:
        """Set the dropdowns to a stored answer. Format 2 has their values, format 1 their words."""
        for key in [*entry.answer, *entry.labels]:
            for words, value in self.inputs().get(key, Choice("", {}, "")).options.items():
                kept = key, self.attempt.asked.kept(value)
                if kept in entry.answer.items() or (key, words) in entry.labels.items():
                    self.enter(key, value)

    def choices(self) -> dict[Any, Choice]:
        return self.inputs() | {k: v for k, v in super().choices().items() if v.under}

    def choose(self, key: Any, value: Any) -> None:
        if key in self.inputs():
            self.enter(key, value)
            self.attempt.forget_verdict()
        else:
            super().choose(key, value)

    def act(self, name: str, *values: str) -> None:
        self.attempt.ask_if_sure(False)  # any other button says no
        super().act(name, *values)

    def on_check(self) -> None:
        self.attempt.check(self.answer())
        self.show(self.attempt.feedback)

    def on_hint(self) -> None:
        self.attempt.hint()

    def on_ask_for_solution(self) -> None:
        if self.attempt.solution_costs:
            self.attempt.ask_if_sure(True)
        else:
            self.on_solution()

    def on_solution(self) -> None:
        self.attempt.show_solution()
        self.show(self.attempt.feedback)

    def on_variant(self) -> None:
        self.attempt.next_round()
        self.attempt.record(Event.NEXT)  # so that a cell that is run again stays in this round
        self.start(self.attempt.asked)

    def page(self) -> Page:
        attempt, page = self.attempt, self.work()
        is_judged = bool(attempt.feedback.run or attempt.feedback.right or attempt.screen.solution)
        above = statements.statement(attempt.asked, self.airflow, is_judged)
        return page._replace(above=above, below=self.buttons() + page.below, status=self.status())

    def buttons(self) -> str:
        attempt = self.attempt
        offers = attempt.needs_next_round and attempt.has_next_round
        buttons = parts.button("Check", "check", look="" if offers else "primary")
        buttons += parts.button("Hint", "hint") if attempt.asked.hints else ""
        buttons += parts.button("Solution", "ask_for_solution")
        return buttons + (self.next_round_button() if offers else "")

    def next_round_button(self) -> str:
        words = "Try a fresh variant" if self.attempt.has_variant else "Start again"
        return parts.button(words, "variant", look="primary")

    def work(self) -> Page:
        """The picture, with what stands around it."""
        return super().page()

    def status(self) -> str:
        attempt = self.attempt
        if attempt.screen.asks_if_sure:
            no = parts.button("Keep trying", "keep_trying", look="primary")
            yes = parts.button("Show the solution", "solution")
            return render("are_you_sure", hours=REST, buttons=no + yes)
        verdict = render(
            "verdict",
            feedback=attempt.feedback,
            solution=attempt.screen.solution and self.solution(),
            reason=attempt.asked.reason,
        )
        shown = attempt.hints_shown if attempt.screen.shows_hints else 0
        advice = render("advice", hints=attempt.asked.hints, shown=shown, remark=attempt.remark())
        return verdict + advice + parts.warning(attempt.trouble)

    def solution(self) -> str:
        return self.attempt.screen.solution


class PredictSheet(Sheet):
    """A click on a task that is asked about opens a menu of states."""

    inner: Viewer

    def start(self, exercise: Predict) -> None:
        self.exercise, self.picks = exercise, dict.fromkeys(exercise.ask, "")
        self.clicked: str | None = None  # a picture calls the DAG run ""
        run = exercise.play(exercise.scenario(self.airflow))
        self.inner = Viewer(run, views=["graph"], hidden=run.plan.tasks, guesses={})

    def inputs(self) -> dict[Any, Choice]:
        return {name: self._dropdown(name) for name in self.picks}

    def _dropdown(self, name: str) -> Choice:
        states = {state: state for state in states_for(self.exercise.task_of(name))}
        label = plain(self.exercise.subject(name))
        return choice(label, {"pick a state": ""} | states, self.picks[name])

    def enter(self, key: Any, value: Any) -> None:
        self.picks[key] = value
        self.inner.guesses = {
            self._drawn_as(name): pick for name, pick in self.picks.items() if pick
        }

    def answer(self) -> Answer:
        return self.picks

    def show(self, found: Feedback) -> None:
        if found.run:
            self.inner = Viewer(found.run, found.task_id, self.exercise.view)

    def on_task(self, name: str, run: str = "") -> None:
        if self.inner.hidden:
            self.clicked = name
        else:
            self.inner.on_task(name, run)

    def on_dismiss(self) -> None:
        self.clicked = None

    def on_pick(self, state: str) -> None:
        if self._asked_at(self.clicked):
            self.choose(self._asked_at(self.clicked)[0], state)
        self.clicked = None

    def _drawn_as(self, name: str) -> str:
        return self.exercise.task_of(name) or ""

    def _asked_at(self, card: str | None) -> list[str]:
        """A hidden mapped task is one card, which takes its items' answers in turn."""
        names = [name for name in self.picks if self._drawn_as(name).partition("[")[0] == card]
        return sorted(names, key=lambda name: bool(self.picks[name]))

    def work(self) -> Page:
        page = self.inner.page()
        if not self.inner.hidden:
            return page
        bar = page.bar
        if asked := self._asked_at(self.clicked):
            asks = self._dropdown(asked[0])
            options = {state: badge(state) for state in asks.options.values() if state}
            menu = parts.menu(
                self.clicked or "", f"{asks.label} is", "pick", options, self.picks[asked[0]]
            )
            page = page._replace(menu=menu)
        elif self.clicked:
            bar += parts.note(f"`{self.clicked}` is not part of the question.")
        elif any(map(self.exercise.task_of, self.picks)):
            bar += parts.note("Answer with the dropdowns, or click a task.")
        return page._replace(bar=bar)


class ChangeSheet(Sheet):
    """The broken run shows. A change hides its result until the learner commits to it."""

    inner: LabModel

    def __init__(self, attempt: Attempt, own: Answer) -> None:
        self.own = own  # the DAG of the learner's cell, and its text
        super().__init__(attempt)

    def start(self, exercise: Change) -> None:
        self.exercise, case = exercise, exercise.scenario(self.airflow, self.own.get("dag"))
        names = (DAG_RUN, THE_DAG_RUN, *case.dag.task_dict)
        explain = exercise.explain if exercise.explain in names else None
        looks: dict[str, Any] = {"view": exercise.view, "free": False}
        looks["at"] = exercise.at if exercise.at < inf else None
        try:
            self.inner = LabModel(case, exercise.controls, explain, **looks)
        except LabError:  # our outcomes do not fit the learner's tasks, which Check will say
            self.inner = LabModel(case.as_written(), exercise.controls, explain, **looks)
        self.inner.index = exercise.run
        if isinstance(exercise, Fix) and not isinstance(exercise, Write):
            self.inner.before = exercise.scenario(self.airflow).as_written()
        self._hide_if_changed()

    def _hide_if_changed(self) -> None:
        is_changed = not self.exercise.is_untouched(self.answer(), self.airflow)
        self.inner.hidden = self.inner.start.tasks if is_changed else ()

    def inputs(self) -> dict[Any, Choice]:
        return self.inner.setting_choices()

    def enter(self, key: Any, value: Any) -> None:
        self.inner.choose(key, value)
        self._hide_if_changed()

    def answer(self) -> Answer:
        picks = {key: each.options[each.picked] for key, each in self.inputs().items()}
        return {**self.own, **picks}

    def show(self, found: Feedback) -> None:
        if self.attempt.screen.solution and isinstance(self.exercise.solution, dict):
            self.inner.load(self.exercise.solution)
            self.inner.hidden = ()
        elif found.right is not None:
            self.inner.hidden = ()
        if found.run:
            self.inner.show(found.run, found.task_id)
            self.inner.view = found.view or self.inner.view

    def on_check(self) -> None:
        """A right repair opens the table, if that can show what it has changed."""
        super().on_check()
        if self.attempt.feedback.right and self.inner.before and self.exercise.view == "graph":
            self.inner.show_changed_rows()

    def buttons(self) -> str:
        if "code" not in self.own:
            return super().buttons()
        # Check would judge the cell's old text, so panel.css puts this in its place after an edit.
        return EDITED + super().buttons()

    def on_reset(self) -> None:
        self.inner.load()
        self.attempt.forget_verdict()
        self._hide_if_changed()

    def work(self) -> Page:
        self.inner.views = NO_CODE if self.attempt.feedback.right else WHILE_OPEN
        page = self.inner.page()
        if self.inner.hidden:
            page = page._replace(bar=page.bar + parts.note("Press Check to see what happens."))
        return page


class CodeSheet(ChangeSheet):
    """A repair or a DAG to write, which the learner answers in a `%%dag` cell."""

    exercise: FixCode
    instead: Page | None = None  # in the picture's place, until the cell is run again

    def start(self, exercise: Change) -> None:
        super().start(exercise)
        if not exercise.is_untouched(self.answer(), self.airflow):
            # It is judged while the cell runs, so that Check is instant. Check shows any error.
            with suppress(Exception):
                self.attempt.judge(self.answer())

    def buttons(self) -> str:
        saved = self.attempt.saved_code(self.own.get("code", ""))
        return super().buttons() + (parts.cell_button(RESTORE, "restore", saved) if saved else "")

    def next_round_button(self) -> str:
        return parts.cell_button("Start again", "again", self.exercise.starter_cell, "primary")

    def on_restore(self, filled: str = "") -> None:
        self._hand_over(self.attempt.saved_code(self.own.get("code", "")), filled)

    def on_again(self, filled: str = "") -> None:
        self.on_variant()
        self._hand_over(self.exercise.starter_cell, filled)

    def _hand_over(self, cell: str, filled: str) -> None:
        """The cell has this text now, or else the learner must put it there."""
        self.attempt.forget_verdict()
        self.own = {"code": cell.partition("\n")[2]}
        if filled:
            self.instead = Page(bar=parts.note(FILLED))
        else:
            self.instead = Page(bar=parts.note(COPY), main=parts.code(cell))

    def choices(self) -> dict[Any, Choice]:
        is_drawn = "dag" in self.own and self.inner.start.tasks and not self.attempt.screen.solution
        return super().choices() if is_drawn else {}

    def answer(self) -> Answer:
        return super().answer() if "dag" in self.own else {}

    def solution(self) -> str:
        return "Copy this, put it in place of the whole cell, and run it."

    def work(self) -> Page:
        if self.attempt.screen.solution:
            return Page(main=parts.code(self.attempt.screen.solution))
        if self.instead:
            return self.instead
        if not self.own:
            return Page(bar=parts.note(COPY), main=parts.code(self.exercise.starter_cell))
        if not self.inner.start.tasks:
            return Page(bar=parts.note("Write the tasks in the cell, and press Shift+Enter."))
        return super().work()


class TellApartSheet(Sheet):
    """Parents above two tasks whose states stay hidden until the learner checks."""

    inner: Parents

    def start(self, exercise: TellApart) -> None:
        self.exercise, self.inner = exercise, Parents(exercise.start)

    def inputs(self) -> dict[Any, Choice]:
        return self.inner.choices()

    def enter(self, key: Any, value: Any) -> None:
        self.inner.choose(key, value)

    def on_pick(self, state: str) -> None:
        self.inner.on_pick(state)
        self.attempt.forget_verdict()

    def restore(self, entry: Entry) -> None:
        try:
            self.inner = Parents(entry.answer["parents"])
        except (LookupError, LabError, TypeError):
            super().restore(entry)

    def answer(self) -> Answer:
        return {"parents": self.inner.parents}

    def show(self, found: Feedback) -> None:
        if self.attempt.screen.solution:
            self.inner = Parents(self.exercise.solution)

    def work(self) -> Page:
        parents, rules = self.inner.parents, self.exercise.rules
        hide = self.attempt.feedback.right is None and not self.attempt.screen.solution
        words = [] if hide else [verdict_in_words(rule, parents, self.airflow) for rule in rules]
        why = "".join(parts.render("sentence", text=each) for each in words)
        why = why or parts.note("Press Check to see.")
        picture = parents_picture(parents, rules, self.airflow, hide)
        return Page(main=picture, why=why, menu=self.inner.menu(), why_height=120)


class Evidence(Viewer):
    """A mystery's run. Its file is shown without the code that acts the outcomes out."""

    code = ""

    def _main(self, run: Run, view: str, *more: Any) -> Picture | str:
        return parts.code(self.code) if view == "code" else super()._main(run, view, *more)


class MysterySheet(Sheet):
    """Only what Airflow would show, until the cause is named."""

    inner: Evidence

    def start(self, exercise: Mystery) -> None:
        self.exercise, self.cause = exercise, ""
        self.inner = Evidence(exercise.play(exercise.scenario(self.airflow)), None, exercise.view)
        self.inner.explains, self.inner.code = False, exercise.code(self.airflow)

    def inputs(self) -> dict[Any, Choice]:
        causes = {"pick a cause": ""} | {plain(s.text): s.text for s in self.exercise.suspects}
        return {"cause": choice("the cause", causes, self.cause)}

    def enter(self, key: Any, value: Any) -> None:
        self.cause = value

    def answer(self) -> Answer:
        return {"cause": self.cause}

    def show(self, found: Feedback) -> None:
        if found.run or self.attempt.screen.solution:
            self.inner.explains = True
            self.inner.select(self.exercise.task_of(self.exercise.explain))


class TwoSteps(Model):
    """A mystery and its repair, one at a time. It opens on the first that is unfinished."""

    def __init__(self, first: MysterySheet, then: Exercise) -> None:
        self.first, self.second = first, sheet_for(Attempt(then))
        is_due = first.attempt.follow_up and not self.second.attempt.is_solved
        self.inner = self.second if is_due else first

    def on_turn(self) -> None:
        self.inner = self.second if self.inner is self.first else self.first

    def page(self) -> Page:
        page, turn = super().page(), ""
        if self.inner is self.second:
            turn = parts.button("← The mystery", "turn", look="quiet")
        elif self.first.attempt.follow_up:
            is_done = self.second.attempt.is_solved
            turn = parts.button("Now repair it →", "turn", look="quiet" if is_done else "primary")
        return page._replace(below=turn + page.below)


def sheet_for(attempt: Attempt, own: Answer | None = None) -> Sheet:
    if isinstance(attempt.exercise, FixCode):
        return CodeSheet(attempt, own or {})
    if isinstance(attempt.exercise, Change):
        return ChangeSheet(attempt, own or {})
    kinds = {Predict: PredictSheet, TellApart: TellApartSheet, Mystery: MysterySheet}
    return kinds[type(attempt.exercise)](attempt)
