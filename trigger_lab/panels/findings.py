"""The findings of `traps`, each with buttons that replay it in a lab."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any

import ipywidgets as widgets
import networkx as nx

from ..dag.tasks import Branch
from ..trap_finder import Finding, Findings
from ..why.words import html
from .controls import button, make, row
from .lab import Lab
from .markup import sheet
from .panel import Panel


def replay(finding: Finding, fixed: bool = False) -> Lab:
    """The finding's case, with dropdowns for what it turns on."""
    scenario, red = finding.scenario, finding.red_outcomes
    controls: dict[str, Any] = dict.fromkeys(list(finding.outcomes)[-3:])
    for name in {**finding.outcomes, **red} if red else ():
        both = [case.get(name, "success") for case in (finding.outcomes, red or {})]
        controls[name] = both if both[0] != both[1] else None
    if finding.kind == "never_runs":
        above = nx.ancestors(scenario.dag.graph, finding.task_id)
        branches = [task.task_id for task in scenario.dag.tasks if isinstance(task, Branch)]
        controls |= dict.fromkeys([name for name in branches if name in above][:8])
    if fixed and finding.fixed:
        scenario = replace(scenario, dag=finding.fixed)
    explain = "run" if finding.kind == "hidden_failure" else finding.task_id
    view = "timeline" if finding.kind in ("early_cleanup", "timing_decides") else "graph"
    return Lab(scenario, controls, explain, view=view)


class FindingsPanel(Panel):
    """Below each finding there is room for one lab. It stays open, so the page never jumps."""

    def __init__(self, findings: Findings) -> None:
        super().__init__()
        self.texts = [sheet(f"<b>{html(findings.title)}</b>")]
        parts = [make(widgets.HTML, value=self.texts[0])]
        for number, finding in enumerate(findings, 1):
            lines = [f"<b>{number}. {finding.kind}</b>", *map(html, finding.lines)]
            self.texts.append(sheet("<br>".join(lines)))
            place = widgets.VBox()
            play = partial(self._replay, place, cache(partial(replay, finding)))
            buttons = [button("Replay it", partial(play, False))]
            buttons += [button("Replay with the fix", partial(play, True))] if finding.fix else []
            parts += [make(widgets.HTML, value=self.texts[-1]), row(buttons), place]
        self.texts.append(sheet("<br>".join(map(html, findings.notes))))
        self.children = [*parts, self.screen]
        self.refresh()

    def _replay(self, place: widgets.VBox, lab_for: Callable[[bool], Lab], fixed: bool) -> None:
        with self.changing():
            place.children = [lab := lab_for(fixed)]
            with lab.changing():  # it may have been opened and played with before
                lab.subject.value, lab.view.value = lab.opening
                lab.load()

    def redraw(self) -> None:
        self.screen.value = self.texts[-1]

    def fallback(self) -> str:
        return "".join(self.texts)
