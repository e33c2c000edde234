"""The text that `why` returns, and the notes that go with it."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Self

import networkx as nx

from ..dag.dag import DAG
from ..dag.states import NONE, State
from ..engine.plan import Plan
from ..engine.snapshot import Snapshot
from .real import unexplained_above, what_if_notes
from .words import counted, html, listing, names, plain, what_it_does

MOST_CAVEATS = 5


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
    timed = [name for name in view.timing if name in view.newest]
    timed.sort(key=lambda name: view.newest[name].ti.task_id != task_id)
    doubts = listing([_doubt(name, view.timing[name]) for name in timed], most=3)
    notes = [f"Timing decides: in another order of events, {doubts}."] if doubts else []
    return notes + what_if_notes(view) + unexplained_above(view, task_id) + gaps(view.plan, task_id)


def _doubt(name: str, states: set[State]) -> str:
    if not states:
        return f"the code of `{name}` may or may not run"
    ends = ["with no state" if state is NONE else f"as {state}" for state in sorted(states)]
    return f"`{name}` could end {listing(ends, last='or')}"


def caveats(plan: Plan) -> Iterator[str]:
    """Where a loaded DAG may differ from the real one."""
    yield from plan.dag.caveats[:MOST_CAVEATS]
    if (more := len(plan.dag.caveats) - MOST_CAVEATS) > 0:
        yield f"And {counted(more, 'such place')} more: the DAG's `caveats` has them all."


def assumptions(plan: Plan) -> list[str]:
    """For a loaded DAG: which outcomes its code gives, and which are only assumed."""
    loaded = [task for task in plan.tasks.values() if task.assumed is not None]
    free = [task for task in loaded if plan.scripts[task.task_id] == task.outcome]
    lines = []
    for title, assumed in (("Read from the code", False), ("Assumed", True)):
        alike: dict[str, list[str]] = {}
        for task in (task for task in free if task.assumed is assumed):
            count = f"has {counted(task.map_length or 0, 'item')} and " if task.is_mapped else ""
            words = what_it_does(task, task.outcome)
            alike.setdefault(words if words.startswith("has") else count + words, []).append(
                task.task_id
            )
        parts = [
            f"{'each of ' if len(ids) > 1 else ''}{names(ids, 6)} {words}"
            for words, ids in alike.items()
        ]
        if parts:
            lines.append(f"{title}: {'; '.join(parts[:6])}{'; and more' if parts[6:] else ''}.")
    if skippers := [task.task_id for task in loaded if task.may_skip]:
        lines.append(f"{names(skippers)} can raise `AirflowSkipException`.")
    return lines + own_imports(plan.dag)


def own_imports(dag: DAG) -> list[str]:
    """For a cell that has the imports of a newer Airflow than the one that is simulated."""
    if not dag.own_imports:
        return []
    lines = listing([f"`{line}`" for line in dag.own_imports], len(dag.own_imports))
    return [f"In a file for Airflow {dag.airflow}, write the imports as {lines}."]


def gaps(plan: Plan, task_id: str | None = None, of_states: bool = False) -> list[str]:
    """What the simulator leaves out that could change this task or the run, or just the states."""
    notes = list(caveats(plan))
    odd = [name for name, task in plan.tasks.items() if task.not_modelled]
    if of_states:
        odd = [name for name in odd if plan.tasks[name].may_end_otherwise]
    if odd and task_id:
        reach = {task_id, *nx.ancestors(plan.graph, task_id)}
        odd = [name for name in odd if name in reach]
    if odd:
        parts = [f"`{name}` {plan.tasks[name].not_modelled}" for name in odd]
        notes.append(f"Not modelled, and it could change this: {listing(parts, most=3)}.")
    if plan.version.covers_only:
        notes.append(f"For {plan.version.name}, only {plan.version.covers_only} are modelled.")
    return notes
