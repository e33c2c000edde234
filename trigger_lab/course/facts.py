"""Sentences for a `Goal`'s facts: what a picture of one task in one run does not make plain."""

from collections.abc import Callable

from ..dag.states import RUNNING
from ..run import Run
from ..why.words import clock, counted, listing


def times(*task_ids: str) -> Callable[[Run], str]:
    """When these tasks ran, in every run of every DAG. The first try of each is enough."""

    def facts(run: Run) -> str:
        spans = []
        for dag_id in run.trace.world:
            runs = run.of(dag_id).at(float("inf")).runs
            for each, name in ((each, name) for each in runs for name in task_ids):
                if name in each.states and each.ran(name):
                    where = f" of `{dag_id}`" if dag_id != run.plan.dag.dag_id else ""
                    where += f" in run {each.index + 1}" if runs[1:] else ""
                    spans.append(_span(each, name, where))
        return f"{listing([words for _, words in sorted(spans)], 9) or 'None of them ran'}."

    return facts


def _span(run: Run, name: str, where: str) -> tuple[float, str]:
    events = run.history(name)
    start = next((event for event in events if event.state is RUNNING), events[-1])
    later = events[events.index(start) + 1 :]
    until = f"to {clock(later[0].time)}" if later else "on"
    return start.time, f"`{name}`{where} ran from {clock(start.time)} {until}"


def called(run: Run) -> list[tuple[str | None, str]]:
    """Each callback that is set and that Airflow called, after its task, or None for the DAG."""
    dag = run.plan.dag
    found: list[tuple[str | None, str]] = [
        (name, call)
        for name in dag.task_dict
        for call in dict.fromkeys(run.calls(name) if name in run.newest else ())
        if getattr(dag.task_dict[name], call, None)
    ]
    return found + [(None, call) for call in run.calls() if getattr(dag, call)]


def callbacks(run: Run) -> str:
    calls = [f"the `{call}` of {f'`{name}`' if name else 'the DAG'}" for name, call in called(run)]
    return f"Airflow called {listing(calls, 9) or 'no callback'}."


def dates(run: Run) -> str:
    """Which runs exist."""
    days = [each.dag_run.ds for each in run.runs if each.dag_run]
    if not days:
        return "Airflow created no run."
    return f"Airflow created {counted(len(days), 'run')}, dated {listing(days)}."


def started(run: Run) -> str:
    """Which tasks of this run started a run of another DAG."""
    starts = [(other.started_by[-1], other.plan.dag.dag_id) for other in run.started]
    clauses = [f"`{by.ti.name}` started `{dag_id}` at {clock(by.time)}" for by, dag_id in starts]
    return f"{listing(clauses, 9) or 'This run started no other DAG'}."
