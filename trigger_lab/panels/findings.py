"""The findings of `traps`, each with buttons that replay it in a lab."""

from dataclasses import replace
from typing import Any

import networkx as nx

from ..dag.tasks import Branch
from ..engine.scenario import general
from ..trap_finder import Finding, Findings
from ..trap_finder.fixes import AT_THE_END
from ..why.words import html
from . import parts
from .lab import LabModel
from .model import Model, Page

VIEWS = dict.fromkeys(("early_cleanup", "timing_decides", "sensors_fill_slots"), "timeline")
VIEWS |= {"starts_at_once": "timeline", "outlives_cleanup": "timeline", "past_stall": "grid"}


def replay(finding: Finding, fixed: bool = False) -> LabModel:
    """The finding's case, with dropdowns for what it turns on."""
    scenario, red = finding.scenario, finding.red_outcomes
    controls: dict[Any, Any] = dict.fromkeys(list(finding.outcomes)[-3:])
    for name in {**finding.outcomes, **red} if red else ():
        both = [case.get(name, "success") for case in (finding.outcomes, red or {})]
        controls[name] = both if both[0] != both[1] else None
    if finding.kind == "never_runs":
        above = nx.ancestors(scenario.dag.graph, finding.task_id)
        branches = [task.task_id for task in scenario.dag.tasks if isinstance(task, Branch)]
        controls |= dict.fromkeys([name for name in branches if name in above][:8])
    if fixed and finding.fixed:
        pools = {**finding.fixed.pools, **scenario.pools}
        scenario = replace(scenario, dag=finding.fixed, pools=pools)
    others = {"hidden_failure": "run", "unwatched_failure": finding.cause}
    explain = others.get(finding.kind, finding.task_id)
    if finding.kind == "version_differs":
        controls[general("airflow")] = None
    view = VIEWS.get(finding.kind, "graph")
    also = [finding.task_id, finding.cause, *list(finding.outcomes)[-3:]]
    known = [name for name in also if name in scenario.dag.task_dict]
    return LabModel(scenario, controls, explain, view=view, also=known)


class FindingsModel(Model):
    """The list of findings, or one of them above its lab."""

    inner: LabModel | None = None

    def __init__(self, findings: Findings) -> None:
        self.findings = findings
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
            change = finding.fix.partition(AT_THE_END)[0].strip()
            change += f" `{finding.fix_code}`" if change.endswith(":") else ""
            said = f"With the fix: {change}" if self.fixed else finding.sentence
            back = parts.button("← All findings", "list") + self._buttons(self.open)
            above = f"<b>{self.open + 1}. {finding.label}.</b> {html(said)}"
            return page._replace(above=above, below=back + page.below)
        items = ""
        for number, finding in enumerate(self.findings):
            lines = [f"<b>{number + 1}. {finding.label}</b>", *map(html, finding.lines)]
            items += f"<div class='tl-finding'><p>{'<br>'.join(lines)}</p>"
            items += parts.code(finding.fix_code) if finding.fix_code else ""
            lesson = f"<a href='{finding.lesson}' target='_blank'>Lesson {finding.lesson[:2]}</a>"
            items += f"<div class='tl-row'>{self._buttons(number)}{lesson}</div></div>"
        notes = "".join(map(parts.note, self.findings.notes))
        return Page(above=f"<b>{html(self.findings.title)}</b>", main=items + notes)
