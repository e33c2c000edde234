"""What keeps a DAG or a run from going on, in the order in which an engineer on call asks."""

from datetime import datetime

from ...dag.states import NONE
from ...why.real import Report
from ...why.words import listing, names
from .address import page, page_of
from .facts import Condition, DagFacts, Incident, RunFacts, printable


def moment(time: datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M:%S} UTC"


def hold_on_everything(incident: Incident) -> Report | None:
    """What stops both new runs and unfinished ones."""
    dag, health = incident.dag or DagFacts(), incident.health
    if health and health.status == "unhealthy":
        since = f" since {moment(health.heartbeat)}" if health.heartbeat else ""
        return Report(
            f"The scheduler is down: it has sent no heartbeat{since}, so nothing starts.",
            "Read the scheduler's log and restart it, or call the people who run this Airflow.",
            page(incident, "/", "/home"),
        )
    if dag.is_gone:
        return _import_error(incident) or Report(
            "The DAG is stale: Airflow no longer finds it in a DAG file, so no task starts.",
            "Deploy the DAG file again, or check whether the `dag_id` was changed.",
            page(incident, f"/dags/{incident.dag_id}", "/home"),  # Airflow 2 has no page for it
        )
    if dag.is_paused:
        cause = "The DAG is paused, so the scheduler starts none of its tasks."
        return Report(cause, "Unpause the DAG.", page_of(incident))
    return None


def hold_on_new_runs(incident: Incident) -> Report | None:
    hold = hold_on_everything(incident) or _import_error(incident)
    if not hold and incident.dag and incident.dag.scheduling_state == "draining":
        cause = "The DAG is draining: it gets no new runs, and is paused once its runs have ended."
        return Report(cause, "Make the DAG active again.", page_of(incident))
    return hold


def _import_error(incident: Incident) -> Report | None:
    if not (incident.dag and incident.dag.has_import_errors):
        return None
    error = f": {incident.import_error}" if incident.import_error else "."
    return Report(
        f"The DAG's file has an import error, so the scheduler does not run the DAG{error}",
        "Fix the file and deploy it again. Airflow's home page has the whole error.",
        page(incident, "/", "/home"),
    )


def awaited_assets(incident: Incident) -> Report | None:
    """The assets that must still be updated before the DAG gets its next run."""
    queued = incident.queued_assets
    if not (incident.dag and incident.dag.asset_expression) or queued is None:
        return None
    here = {*queued, *(asset.uri for asset in incident.assets if asset.name in queued)}
    missing = _missing(incident.dag.asset_expression, here)
    if not missing:
        return None
    updated = f"only {names(queued)} got an update" if queued else "no asset got an update"
    absent = (asset for asset in incident.assets if asset.name not in queued)
    producers = list(dict.fromkeys(asset.producer for asset in absent if asset.producer))
    where = (
        f"the DAG {names(producers)}" if producers else "the system that should update the asset"
    )
    return Report(
        f"The DAG waits for the asset {missing}. For the next run, {updated}.",
        f"Look at {where}. A task updates an asset only if it runs and succeeds.",
        page_of(incident, dag_id=producers[0] if producers else ""),
    )


def _missing(condition: Condition, queued: set[str]) -> str:
    """The part of the condition that is not met, in words."""
    parts = [_missing(part, queued) for part in condition.all or condition.any]
    parts = [f"({part})" if " or " in part or " and " in part else part for part in parts]
    if condition.all:
        return listing([part for part in parts if part])
    if condition.any:
        return listing(parts, last="or") if all(parts) else ""
    return "" if condition.name in queued else f"`{condition.name}`"


def hold_on_run(incident: Incident, run: RunFacts) -> Report | None:
    """What keeps the scheduler from this run, if it has not ended."""
    if run.state in ("success", "failed"):
        return None
    hold = hold_on_everything(incident)
    return _queued(incident, run) if run.state == "queued" and not hold else hold


def _held_by_backfill(incident: Incident, text: str, others: str) -> Report | None:
    """On Airflow 3, a backfill's runs count only against its own limit."""
    backfill = incident.backfill
    backfills = page(incident, f"/dags/{incident.dag_id}/backfills", "")
    if backfill and backfill.is_paused:
        return Report(
            f"{text}, because its backfill is paused.", "Unpause the backfill.", backfills
        )
    if backfill and (incident.running_runs or 0) >= backfill.max_active_runs:
        limit = f"its backfill's own `max_active_runs` is {backfill.max_active_runs}"
        action = "Wait, or check what delays the running run. The DAG's limit does not apply here."
        return Report(f"{text}: {limit}. Still running: {others}.", action, backfills)
    return None


def _queued(incident: Incident, run: RunFacts) -> Report | None:
    due, own_page = run.run_after or run.logical_date, page_of(incident, run.dag_run_id)
    text = f"The run `{printable(run.dag_run_id)}` is queued"
    if due and incident.seen and due > incident.seen:
        name = "`run_after`" if run.run_after else "logical date"
        cause = f"{text} until its {name}, which is {moment(due)}."
        return Report(cause, "Wait, or trigger another run with no date in the future.", own_page)
    others = names([printable(each.dag_run_id) for each in incident.running]) or "other runs"
    taken = incident.running_runs or 0
    if run.run_type == "backfill" and incident.airflow.number >= (3, 0):
        return _held_by_backfill(incident, text, others)
    most = incident.dag.max_active_runs if incident.dag else None
    if most is None or taken < most:
        return None
    text += f": `max_active_runs` is {most}. Still running: {others}."
    if incident.running and all(_waits_for(incident, each, run) for each in incident.running):
        return Report(
            f"{text} This is a deadlock: `depends_on_past` makes them wait for the queued run.",
            "Raise `max_active_runs` by one, so that the earlier run can start.",
            own_page,
        )
    first = incident.running[0].dag_run_id if incident.running else ""
    action = "Wait, check what delays the running runs, or raise `max_active_runs`."
    return Report(text, action, page_of(incident, first))


def _waits_for(incident: Incident, later: RunFacts, queued: RunFacts) -> bool:
    """Whether a later run has nothing left to do but wait for the past."""
    its, ours = later.logical_date, queued.logical_date
    if not (its and ours and its > ours):
        return False
    return incident.looks_back(later) and all(ti.state is NONE for ti in later.instances)
