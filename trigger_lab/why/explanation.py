"""The text that `why` returns, and the notes that go with it."""

from collections.abc import Iterable, Sequence
from typing import Self

import networkx as nx

from ..engine.snapshot import Snapshot
from ..engine.states import NONE
from ..words import html, listing, plain


class Explanation(str):
    """Sentences, one a line: the answer first, then the chain of causes, then any notes."""

    lines: Sequence[str]
    notes: Sequence[str]
    edges: frozenset[tuple[str, str]]  # from each cause to its effect

    def __new__(
        cls, lines: Sequence[str], notes: Sequence[str] = (), edges: Iterable[tuple[str, str]] = ()
    ) -> Self:
        self = super().__new__(cls, plain("\n".join([*lines, *notes])))
        self.lines, self.notes, self.edges = lines, notes, frozenset(edges)
        return self

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        answer, *chain = map(html, self.lines)
        steps = "".join(f"<div style='margin-left:1em'>↳ {step}</div>" for step in chain)
        notes = "".join(f"<div>⚠ {html(note)}</div>" for note in self.notes)
        # Without the class, a notebook would typeset a pair of dollar signs as maths.
        return f"<div class='tex2jax_ignore mathjax_ignore'><div>{answer}</div>{steps}{notes}</div>"


def notes_on(view: Snapshot, task_id: str | None = None) -> list[str]:
    """What the learner must know before trusting the answer for this task, or for the run."""
    plan, notes = view.plan, []
    timed = [(n, s) for n, s in view.timing.items() if n in view.newest]
    timed.sort(key=lambda row: view.newest[row[0]].ti.task.task_id != task_id)
    parts = [
        f"`{name}` could end "
        + listing(
            [f"as {s}" if s is not NONE else "with no state" for s in sorted(states)], last="or"
        )
        if states
        else f"the code of `{name}` may or may not run"
        for name, states in timed
    ]
    if parts:
        notes.append(f"Timing decides: with other durations, {listing(parts, most=3)}.")
    if odd := [task for task in plan.tasks.values() if task.not_modelled]:
        reach = {task_id, *nx.ancestors(plan.graph, task_id)} if task_id else plan.tasks
        gaps = [f"`{task.task_id}` {task.not_modelled}" for task in odd if task.task_id in reach]
        notes += [f"Not modelled, and it could change this: {listing(gaps, most=3)}."] * bool(gaps)
    if plan.version.covers_only:
        notes.append(f"For {plan.version.name}, only {plan.version.covers_only} are modelled.")
    return notes
