"""The findings of `traps`, each with buttons that replay it in a lab."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import networkx as nx

from ...dag.tasks import Branch
from ...engine.scenario import general
from ...panels import parts
from ...panels.lab import LabModel
from ...panels.model import Model, Page
from ...why.words import names
from .finding import Finding

render = parts.templates_beside(__file__)


def replay(finding: Finding, fixed: bool = False) -> LabModel:
    """The finding's case, with dropdowns for what it turns on."""
    scenario = finding.row.plan.scenario
    tasks = scenario.dag.task_dict
    controls: dict[Any, Any] = dict.fromkeys(list(finding.outcomes)[-3:])
    shown = [name for name in (finding.task_id, finding.subjects[0], *controls) if name in tasks]
    if finding.kind == "never_runs":
        upstream = nx.ancestors(scenario.dag.graph, finding.task_id)
        branches = [name for name in tasks if name in upstream and isinstance(tasks[name], Branch)]
        controls |= dict.fromkeys(branches[:8])
    if finding.kind == "version_differs":
        controls[general("airflow")] = None
    if fixed and finding.fixed:
        scenario = replace(scenario, dag=finding.fixed)
    explain = finding.task_id if finding.task_id and finding.kind != "hidden_failure" else "run"
    return LabModel(scenario, controls, explain, view=finding.check.view, also=shown)


class FindingsModel(Model):
    """The list of findings, or one of them above its lab."""

    inner: LabModel | None = None

    def __init__(self, findings: Sequence[Finding], title: str, notes: list[str]) -> None:
        self.findings, self.title, self.notes = findings, title, notes
        self.open, self.fixed = 0, False

    def on_replay(self, number: str, fixed: bool = False) -> None:
        self.open, self.fixed = int(number), fixed
        self.inner = replay(self.findings[self.open], fixed)

    def on_fixed(self, number: str) -> None:
        self.on_replay(number, True)

    def on_list(self) -> None:
        self.inner = None

    def _buttons(self, number: int) -> str:
        down = (not self.fixed, self.fixed) if self.inner else (None, None)
        buttons = parts.button("Replay it", "replay", number, "", down[0])
        if self.findings[number].fix:
            buttons += parts.button("Replay with the fix", "fixed", number, "", down[1])
        return buttons

    def page(self) -> Page:
        if self.inner:
            page, finding = self.inner.page(), self.findings[self.open]
            said = finding.sentence
            if self.fixed:
                said = f"With the fix: {names(finding.subjects)} with `{finding.fix_code}`."
            back = parts.button("← All findings", "list") + self._buttons(self.open)
            above = render("opened", number=self.open + 1, finding=finding, sentence=said)
            return page._replace(above=above, below=back + page.below)
        items = "".join(
            render("listed", number=number + 1, finding=finding, buttons=self._buttons(number))
            for number, finding in enumerate(self.findings)
        )
        notes = "".join(map(parts.note, self.notes))
        return Page(above=render("title", text=self.title), main=items + notes)
