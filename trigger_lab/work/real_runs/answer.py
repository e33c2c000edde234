"""The answer for someone on call: the cause, what to do, the page to open, and then the rest."""

import re

from ...dag.states import FINAL, NONE, RUNNING, SCHEDULED, SUCCESS, State
from ...engine.snapshot import Snapshot
from ...engine.trace import Cause, Event
from ...why import Explanation
from ...why.first_causes import beginnings, first_causes
from ...why.real import NOT_YET, Report, needs_action
from ...why.tasks import most_telling, sentence
from ...why.words import told
from .address import page, page_of
from .facts import Incident, Instance
from .holds import awaited_assets, hold_on_new_runs, hold_on_run, moment
from .infer import by_task

WAITING = (NONE, SCHEDULED, State.UP_FOR_RETRY, State.UP_FOR_RESCHEDULE)  # for the scheduler


def answer(
    view: Snapshot, incident: Incident, name: str | None, details: Explanation
) -> Explanation:
    """`details` is the explanation that a simulated run would get too."""
    lines = list(details.lines) if incident.runs else []
    lead = _about_dag(view, incident)
    if lead and any(lead.cause not in line for line in lines):
        lines.insert(0, f"The next lines are about the latest run, dated {view.trace.runs[-1].ds}.")
    elif not lead:
        lines += _next_run(incident)
    if not lead and name:
        lead = _about_task(view, incident, name, lines[0])
    lead = lead or _about_run(view, incident, lines[0])
    lines = [*filter(None, lead), *(line for line in lines if lead.cause not in line)]
    return Explanation(_with_labels(incident, lines), details.notes, details.edges)


def _about_dag(view: Snapshot, incident: Incident) -> Report | None:
    """Why nothing runs, if the address was the DAG's."""
    if not incident.runs:
        cause = " ".join(["The DAG has no run yet.", *_next_run(incident)])
        no_run = Report(
            cause, "Trigger the DAG, or check its `schedule` and dates.", page_of(incident)
        )
        return hold_on_new_runs(incident) or awaited_assets(incident) or no_run
    if not incident.is_about_dag:
        return None
    # Such a DAG nearly always waits for assets. That is not the news if its last run went wrong.
    went_well = all(state is SUCCESS for state in view.states.values())
    waits = view.state in FINAL and (went_well or incident.queued_assets)
    return hold_on_new_runs(incident) or (awaited_assets(incident) if waits else None)


def _next_run(incident: Incident) -> list[str]:
    if not (incident.is_about_dag and incident.dag):
        return []
    if incident.dag.next_run:
        return [f"The next run is due at {moment(incident.dag.next_run)}."]
    return ["Airflow shows no time for a next run."]


def _about_run(view: Snapshot, incident: Incident, state: str) -> Report:
    run = incident.runs[-1]
    own_page, causes = page_of(incident, run.dag_run_id), first_causes(view)
    if hold := hold_on_run(incident, run):
        return hold
    if run.state == "queued":
        return Report(
            state,
            "Ask again in a minute. If the run is still queued, read the scheduler's log.",
            own_page,
        )
    if view.run_event and view.run_event.cause is Cause.UNEXPLAINED:
        return Report(state, "Look in the audit log to see if someone marked the run.", own_page)
    first, line = causes[0] if causes else (None, "")
    if first:
        return _advice(incident, first, line)
    return Report(
        line or state, "" if line else "No task of this run is failed or skipped.", own_page
    )


def _about_task(view: Snapshot, incident: Incident, name: str, first_line: str) -> Report:
    if name not in view.newest and name not in view.by_task:
        return Report(first_line, page=page_of(incident, incident.runs[-1].dag_run_id))
    event = view.newest.get(name) or most_telling(view.by_task[name])
    hold = hold_on_run(incident, incident.runs[-1])
    if hold and event.state in WAITING:
        return hold
    first = beginnings(view)[event.ti]
    if first.ti is event.ti:
        return _advice(incident, first, sentence(view, event))
    return _advice(incident, first, f"{told([event])}, because {sentence(view, first, brief=True)}")


def _advice(incident: Incident, first: Event, cause: str) -> Report:
    """What to do about a first cause, which may be in an earlier run."""
    run = incident.runs[first.ti.run.index]
    hold = hold_on_run(incident, run)
    if hold and first.state in WAITING:
        return hold
    if needs_action(first):
        return Report(cause, first.detail.action, first.detail.page)
    if first.state is SCHEDULED and first.ti.line and first.ti.line.held_by:
        _, limit = first.ti.line.held_by[-1]
        if limit.pool:
            action = (
                "Free a slot, or add slots to the pool." if limit.size else "Add slots to the pool."
            )
            return Report(cause, action, page(incident, "/pools", "/pool/list/"))
        return Report(cause, f"Wait, or raise `{limit.name}`.", page_of(incident, run.dag_run_id))
    own = Instance(task_id=first.ti.task_id, map_index=first.ti.map_index)
    return Report(cause, _action(first), page_of(incident, run.dag_run_id, own))


def _action(first: Event) -> str:
    if first.cause is Cause.UNEXPLAINED and first.detail.hint == NOT_YET:
        return "Ask again in a minute. If the task still waits, read the scheduler's log."
    if first.cause is Cause.UNEXPLAINED:
        return "Look in the audit log for a marked or cleared task. Check if the DAG file changed."
    if first.state is RUNNING:
        return "Wait, or read the task's log to see what it is doing."
    if first.ti.skips:
        return "If a skipped task should have run, change that decision or the join's trigger rule."
    if first.state is SUCCESS:
        return "The task's log shows what it did."
    return "If the task should have run, change the DAG, and then clear the task."


def _with_labels(incident: Incident, lines: list[str]) -> list[str]:
    """After an instance's name, its label and its pass of a loop, if it has those."""
    labels = {}
    for tis in by_task(incident.runs[-1]).values() if incident.runs else ():
        for ti in tis:
            parts = [ti.label] if ti.label not in ("", str(ti.map_index)) else []
            parts += [f"pass {ti.iteration}"] if ti.iteration else []
            labels[f"`{ti.name}`"] = f" ({', '.join(parts)})" if parts else ""
    # "`load[1]` of 2026-01-01" is of another run, in which that item may be another.
    name = re.compile("`[^`]*`( of [0-9])?")
    return [name.sub(lambda found: found[0] + labels.get(found[0], ""), line) for line in lines]
