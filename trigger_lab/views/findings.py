"""The findings of `traps`, each with buttons that replay it in a lab."""

from dataclasses import replace
from functools import partial
from typing import Any

import ipywidgets as widgets

from ..engine.tasks import Branch
from ..trap_finder import Finding, Findings
from ..words import html
from .lab import Lab
from .panel import Panel, button, close_all, row, sheet


def replay(finding: Finding, fixed: bool = False) -> Lab:
    """The finding's case, with dropdowns for what it turns on."""
    scenario, red = finding.scenario, finding.red_outcomes
    controls: dict[str, Any] = dict.fromkeys(list(finding.outcomes)[-3:])
    for name in {**finding.outcomes, **red} if red else ():
        both = [case.get(name, "success") for case in (finding.outcomes, red or {})]
        controls[name] = both if both[0] != both[1] else None
    if finding.kind == "never_runs":
        branches = [task.task_id for task in scenario.dag.tasks if isinstance(task, Branch)]
        controls |= dict.fromkeys(branches[:8])
    if fixed and finding.fixed:
        scenario = replace(scenario, dag=finding.fixed)
    explain = "run" if finding.kind == "hidden_failure" else finding.task_id
    view = "timeline" if finding.kind in ("early_cleanup", "timing_decides") else "graph"
    return Lab(scenario, controls, explain, view=view)


class FindingsPanel(Panel):
    """One lab at a time is open, below the finding that it replays."""

    def __init__(self, findings: Findings) -> None:
        super().__init__()
        self.lab: Lab | None = None
        self.parts = [widgets.HTML(sheet(f"<b>{html(findings.title)}</b>"))]
        for number, finding in enumerate(findings, 1):
            text = f"<b>{number}. {finding.kind}</b><br>" + "<br>".join(map(html, finding.lines))
            show = partial(self._replay, finding, len(self.parts) + 2)
            buttons = [button("Replay it", partial(show, False))]
            buttons += [button("Replay with the fix", partial(show, True))] if finding.fix else []
            self.parts += [widgets.HTML(sheet(text)), row(buttons)]
        self.notes = sheet("<br>".join(map(html, findings.notes)))
        self.children = [*self.parts, self.screen]
        self.refresh()

    def _replay(self, finding: Finding, place: int, fixed: bool) -> None:
        with self.changing():
            old, self.lab = self.lab, replay(finding, fixed)
            self.children = [*self.parts[:place], self.lab, *self.parts[place:], self.screen]
            close_all([old] if old else [])

    def redraw(self) -> None:
        self.screen.value = self.notes

    def fallback(self) -> str:
        return "".join(getattr(part, "value", "") for part in self.parts) + self.notes
