"""A finding: the traps that one mistake makes, in words, with another rule that fixes them."""

from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

from ...dag.dag import DAG
from ...dag.errors import LabError
from ...possibilities import does
from ...what_if import KEEPS_RUNS_UP_TO, WhatIf, in_words
from ...why.words import counted, listing, names, plain
from .accepted import START
from .check import Check, Trap

IN_JSON = ("kind", "task_id", "task_ids", "effects", "file", "line", "lesson", "accept", "fix_code")
WORDS_IN_JSON = ("sentence", "unless", "advice", "fix", "reason")


class Fix(NamedTuple):
    text: str = ""
    code: str = ""
    dag: DAG | None = None


class Finding:
    """One trap. `simulate(dag, finding.outcomes)` replays it.

    kind, sentence, advice, lesson: what can happen, what to do, and the notebook that teaches it.
    task_id, task_ids: the task that suffers; and with it, all others that suffer from the cause.
    effects: the hidden failures that follow from it, as task ids by kind.
    file, line: where the task to look at is made, if the DAG was read from a file.
    unless: for a trap that is only possible, what would make it none. "" for a sure one.
    accept: the comment that accepts it. `reason` says why it is set aside, if it is.
    """

    def __init__(self, check: Check, traps: list[Trap], reason: str = "") -> None:
        first = traps[0]
        self.check, self.traps, self.row, self.reason = check, traps, first.row, reason
        self.kind, self.unless, self.advice = check.kind, first.unless, check.what_to_do(first)
        self.label = f"possible {self.kind}" if self.unless else self.kind
        self.lesson = f"{check.lesson}.ipynb"
        self.task_id = first.task_id
        self.task_ids = list(dict.fromkeys(trap.task_id for trap in traps if trap.task_id))
        self.subjects = list(dict.fromkeys(trap.at for trap in traps))
        self.effects: dict[str, list[str]] = {}
        self.accept = f"{START} {self.kind} {' '.join(self.subjects)}"
        self.outcomes, self.runs = self.row.outcomes, self.row.plan.scenario.runs
        self.calls = check.calls(first)
        self.file = self.calls[0].file if self.calls else None
        self.line = self.calls[0].line if self.calls else None
        rule = check.plan.rule.get(first.at)
        self.sentence = check.message.format(
            task=f"`{first.task_id}`", at=f"`{first.at}`", rule=f"`{rule}`", **first.details
        )

    @property
    def lines(self) -> list[str]:
        """All its text, with names in backticks."""
        lines = [self.sentence]
        if self.task_ids[1:]:
            lines.append(f"The same applies to {names(self.task_ids[1:])}.")
        for failing in self.effects.values():
            lines.append(
                f"Because of this trap, {names(failing)} can fail in a DAG run that succeeds."
            )
        if self.outcomes and (len(self.outcomes) > 1 or self.row.words not in self.sentence):
            tasks = self.row.plan.tasks
            case = [does(tasks[name], outcome) for name, outcome in self.outcomes.items()]
            lines.append(f"Case: {listing(case, 6)}.")
        if self.row.timing:
            lines.append(f"In that case, timing decides the state of {names(self.row.timing)}.")
        if self.unless:
            lines.append(f"This is not a trap if {self.unless}.")
        return [*lines, f"Fix: {self.fix}" if self.fix else f"What to do: {self.advice}"]

    @property
    def fix(self) -> str:
        """Another rule that ends the trap, and the rows that it changes. "" if there is none."""
        return self._fix.text

    @property
    def fix_code(self) -> str:
        """That rule, as an argument."""
        return self._fix.code

    @property
    def fixed(self) -> DAG | None:
        """The DAG with that rule."""
        return self._fix.dag

    @cached_property
    def _fix(self) -> Fix:
        if len(self.check.table.tasks) > KEEPS_RUNS_UP_TO:
            return Fix()  # each rule that is tried costs a table
        offers = [self.check.better_rules(name) for name in self.subjects]
        for rule in (rule for rule in offers[0] if all(rule in offer for offer in offers)):
            with suppress(LabError):  # Airflow refuses that rule here
                settings = {f"{name}.trigger_rule": rule.value for name in self.subjects}
                after = WhatIf(self.check.table.scenario.changed(settings))
                if type(self.check)(after).is_fixed(self.subjects):
                    code = f'trigger_rule="{rule}"'
                    text = f"Give {names(self.subjects)} `{code}`. {self._rows_changed(after)}"
                    return Fix(text.strip(), code, after.scenario.dag)
        return Fix()

    def _rows_changed(self, after: WhatIf) -> str:
        differences, told = after.differences(self.check.table), []
        for each in differences[:2]:
            before, now = each.before, each.after
            ends = [f"`{name}` ends as {in_words(now.states[name])}" for name in each.tasks[:1]]
            ends += [f"the DAG run ends as {now.state}"] if now.state is not before.state else []
            told.append(
                f"if {now.words}, {listing(ends) or 'the alerts or the DAGs that start change'}"
            )
        more = "; and so on" if differences[2:] else ""
        count = counted(len(differences), "row")
        return (
            f"That changes {count} of the what-if table: {'; '.join(told)}{more}." if told else ""
        )

    def as_dict(self) -> dict[str, Any]:
        """What JSON can hold of it."""
        found = {name: getattr(self, name) for name in IN_JSON}
        found |= {name: plain(getattr(self, name)) for name in WORDS_IN_JSON}
        return found | {"lines": [plain(line) for line in self.lines]}

    def __repr__(self) -> str:
        return plain(f"{self.label}: " + "\n    ".join(self.lines))
