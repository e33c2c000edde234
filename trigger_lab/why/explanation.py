"""The text that `why` returns, and the notes that go with it."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Self

import networkx as nx

from ..dag.dag import DAG
from ..dag.outcomes import PerItem
from ..dag.states import NONE, State
from ..dag.tasks import Task
from ..engine.plan import Plan
from ..engine.snapshot import Snapshot
from .between import around, gaps_between, world_of
from .links import link_notes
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
    # The task that was asked about comes first.
    timed.sort(key=lambda name: view.newest[name].ti.task_id != task_id)
    ends = listing([_other_ends(name, view.timing[name]) for name in timed], most=3)
    notes = [f"Timing decides: if tasks were faster or slower, {ends}."] if ends else []
    notes += link_notes(view)
    world = [trace.plan.dag for trace in view.trace.world.values()] or [view.plan.dag]
    notes += what_if_notes(view) + unexplained_above(view, task_id)
    notes += gaps(view.plan, task_id, world=world)
    return notes if task_id else [*notes, *around(view.plan, world)]


def _other_ends(name: str, states: set[State]) -> str:
    if not states:
        return f"the code of `{name}` may or may not run"
    ends = ["with no state" if state is NONE else f"as {state}" for state in sorted(states)]
    return f"`{name}` could end {listing(ends, last='or')}"


def caveats(plan: Plan) -> Iterator[str]:
    """Where a loaded DAG may differ from the real one."""
    yield from plan.dag.caveats[:MOST_CAVEATS]
    more = len(plan.dag.caveats) - MOST_CAVEATS
    if more > 0:
        yield f"This list leaves out {counted(more, 'note')}. `dag.caveats` has all the notes."


def assumptions(plan: Plan) -> list[str]:
    """For a loaded DAG: which outcomes its code gives, and which are only assumed."""
    loaded = [task for task in plan.tasks.values() if task.assumed is not None]
    unchanged = [task for task in loaded if plan.scripts[task.task_id] == task.outcome]
    lines = []
    for title, assumed in (("Read from the code", False), ("Assumed", True)):
        tasks = [task for task in unchanged if task.assumed is assumed]
        if tasks:
            lines.append(f"{title}, in case a task gets to run: {_what_they_do(tasks)}.")
    skippers = [task.task_id for task in loaded if task.may_skip]
    if skippers:
        lines.append(f"{names(skippers)} can raise `AirflowSkipException`.")
    return lines + own_imports(plan.dag)


def _what_they_do(tasks: list[Task]) -> str:
    """Tasks that do the same share a clause."""
    alike: dict[str, list[str]] = {}
    for task in tasks:
        words = what_it_does(task, task.outcome)
        if task.is_mapped and not isinstance(task.outcome, PerItem):
            words = f"has {counted(task.map_length or 0, 'item')} and {words}"
        alike.setdefault(words, []).append(task.task_id)
    clauses = []
    for words, ids in alike.items():
        subject = f"each of {names(ids, 6)}" if len(ids) > 1 else names(ids)
        clauses.append(f"{subject} {words}")
    if len(clauses) > 6:
        clauses[6:] = ["and more"]
    return "; ".join(clauses)


def own_imports(dag: DAG) -> list[str]:
    """For a cell that has the imports of a newer Airflow than the one that is simulated."""
    if not dag.own_imports:
        return []
    lines = listing([f"`{line}`" for line in dag.own_imports], len(dag.own_imports))
    return [f"In a file for Airflow {dag.airflow}, write the imports as {lines}."]


def gaps(
    plan: Plan, task_id: str | None = None, of_states: bool = False, world: Sequence[DAG] = ()
) -> list[str]:
    """What the simulator leaves out that could change this task or the run, or just the states.

    world: all the DAGs that are simulated, if the plan is not that of the first.
    """
    notes = list(caveats(plan))
    tasks = _not_modelled(plan, task_id)
    if of_states:
        tasks = [task for task in tasks if task.may_end_otherwise]
    if tasks:
        parts = [f"`{task.task_id}` {task.not_modelled}" for task in tasks]
        notes.append(f"Not modelled, and it could change this result: {listing(parts, most=3)}.")
    notes += gaps_between(plan, task_id, world or world_of(plan))
    if plan.version.covers_only:
        notes.append(f"For {plan.version.name}, only {plan.version.covers_only} are modelled.")
    return notes


def _not_modelled(plan: Plan, task_id: str | None) -> list[Task]:
    """The tasks with a part that is not modelled: all, or this one and its upstream tasks."""
    tasks = [task for task in plan.tasks.values() if task.not_modelled]
    if not (tasks and task_id):
        return tasks
    relevant = {task_id, *nx.ancestors(plan.graph, task_id)}
    return [task for task in tasks if task.task_id in relevant]
