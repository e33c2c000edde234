"""Checks for the move from Airflow 2.11 to Airflow 3."""

from collections.abc import Iterator
from dataclasses import replace

from ...dag.origin import Call
from ...engine.plan import Plan
from ...engine.versions import NEWEST
from ...what_if import WhatIf, in_words
from .check import Check, Trap

OLD = "2.11"


def versions(plan: Plan) -> tuple[str, str]:
    """The versions before and after an upgrade."""
    return OLD, plan.version.name if plan.version.has_task_sdk else NEWEST


class RefusedByAirflow3(Check):
    kind, lesson = "refused_by_airflow_3", "13_upgrading"
    message = "Airflow 3 does not import this file. {note}"
    advice = "Change that line before you upgrade."
    can_be_meant = needs_whole_graph = False

    def find(self) -> Iterator[Trap]:
        for note in self.plan.dag.upgrade_notes:
            yield Trap("", "*", self.table.usual, {"note": note})

    def calls(self, trap: Trap) -> tuple[Call, ...]:
        place = self.plan.dag.origin.places.get(trap.details["note"])
        return (place,) if place else ()

    def mistake(self, trap: Trap) -> object:
        return trap.details["note"]


class VersionDiffers(Check):
    kind, lesson = "version_differs", "13_upgrading"
    message = "If {event}, {task} ends as {before} on Airflow {old}, but as {after} on {new}."
    advice = "Replay it on both versions, and decide which result you want."

    def find(self) -> Iterator[Trap]:
        old, new = versions(self.plan)
        tables = [WhatIf(replace(self.table.scenario, airflow=name)) for name in (old, new)]
        for difference in tables[1].differences(tables[0]):
            before, after = difference.before, difference.after
            # Where timing decides on both, the two may just have broken a tie differently.
            sure = [n for n in difference.tasks if n not in before.timing or n not in after.timing]
            for name in sure[:1]:
                ends = {
                    "before": in_words(before.states[name]),
                    "after": in_words(after.states[name]),
                }
                yield Trap(name, name, after, {"event": after.words, "old": old, "new": new} | ends)
