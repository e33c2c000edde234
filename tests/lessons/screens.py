"""Checks that what a lesson tells the learner to click or look at is on the screen beside it.

The prose needs no marks for this. Each section is held against its own panels.
"""

import re
from html import unescape

from tests.course import check, sheet
from tests.lessons import run_magic
from tests.lessons.build import NOTES
from tests.lessons.claims import MARK, When, names_of
from trigger_lab.course.lessons import Experiment
from trigger_lab.course.repairs import FixCode
from trigger_lab.goals import has
from trigger_lab.panels.lab import LabModel
from trigger_lab.panels.viewer import Viewer

ELSEWHERE = re.compile(r"real Airflow\.\*\*|Airflow's (UI|\*)|On 3\.4, open|lab's|sandbox|`%%dag")
NAMED = re.compile(
    r"(?:[Pp]ress|[Cc]lick|[Dd]rag|[Pp]ick|[Oo]pen|then|and) (?:the )?\*+([A-Z][\w ]+)\*"
    r"|\*([\w ]+)\*+ (?:tab|dropdown|button|shows)"
    r"|(?:row|column|pick|[Ff]rom) [“\"](.+?)[”\"]"
    r"|the (time) slider"
)
VIEW = re.compile(r"\b(?:[Oo]n|[Ii]n|of) the (timeline|grid)\b|\b[Tt]he (timeline|grid) under")


def viewer(panel):
    model = panel.model
    while model and not isinstance(model, Viewer):
        model = model.inner
    return model


def words_on(panel):
    """All that the panel says now, with its dropdowns and the words in its picture."""
    page = panel.page
    main = page.main if isinstance(page.main, str) else page.main.svg()
    offers = [f"{each.label} {' '.join(each.options)}" for each in panel.model.choices().values()]
    html = " ".join([page.bar, main, page.why, page.below, *offers])
    labels = re.findall('aria-label="(.*?)"', html)
    return " ".join(unescape(" ".join([re.sub("<[^>]*>", " ", html), *labels])).split()).lower()


def states_of(panel):
    """The panel as it opens, with its states shown, and once its exercise is solved."""
    yield words_on(panel)
    panel.act("states")
    yield words_on(panel)
    if "trigger-lab-exercise" in panel._dom_classes:
        task = sheet(panel).attempt.asked
        solution, cell = task.solve(sheet(panel).airflow)
        panel = run_magic(cell) if isinstance(task, FixCode) else panel
        assert check(panel, {} if isinstance(task, FixCode) else solution)
        yield words_on(panel)
    if (shown := viewer(panel)) and "what_if" in shown.offered_views:
        panel.act("view", "what_if")
        yield words_on(panel)


def broken_promises(prose, panels):
    """What this text names, and none of these panels has."""
    text = "\n".join(line for line in prose.splitlines() if not ELSEWHERE.search(line))
    viewers = [each for each in map(viewer, panels) if each]
    for view in map("".join, VIEW.findall(text)):
        if viewers and all(each.open_view != view for each in viewers):
            yield f"the {view}"
    before, click, _ = text.lower().partition("click a task")
    if click and "show the states" not in before and all(each.hidden for each in viewers):
        yield "a task to click"
    wanted = {"".join(groups).lower() for groups in NAMED.findall(text)}
    screens = (words for panel in panels for words in states_of(panel))
    while wanted and (words := next(screens, None)):
        wanted = {name for name in wanted if name not in words}
    yield from sorted(wanted)


def out_of_reach(lesson):
    """The settings that the answer to a Try uses, and that its lab has no dropdown for."""
    text = lesson.text.partition(NOTES)[0]
    for question, answer in re.findall(
        r"\*\*Try:\*\*(.*?)\n.*?<details>(.*?)</details>", text, re.S
    ):
        if re.search(r"Shift\+Enter|run the cell", question):  # the learner edits the code
            continue
        for words, case in MARK.findall(answer):
            claim = eval(case, names_of(lesson))
            if isinstance(claim, When) and isinstance(claim.case, Experiment):
                yield from ((words, key) for key in not_offered(claim))


def not_offered(claim):
    start = claim.case.scenario("3.4")
    lab = LabModel(start, claim.case.controls)
    for key, value in claim.settings.items():
        lab.on_task(
            start.locate(key).owner if start.locate(key).owner in start.dag.task_dict else ""
        )
        offers = lab.setting_choices().get(key)
        values = [start.get(key), *(offers.options.values() if offers else ())]
        if not any(has(start.changed({key: each}), key, value) for each in values):
            yield key
