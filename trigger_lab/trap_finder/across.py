"""Traps that one run on one version cannot show: sensors that pile up, stalls and upgrades."""

from dataclasses import replace
from math import ceil, inf

from ..airflow_io.origin import origin
from ..dag.outcomes import PerRun, PerTry, Wait
from ..dag.states import SCHEDULED, SUCCESS
from ..dag.tasks import Branch, Sensor
from ..dag.trigger_rule import R
from ..engine.plan import Plan
from ..engine.scenario import general
from ..engine.trace import Cause
from ..engine.versions import NEWEST
from ..run import Run, play
from .cases import Case, Gate
from .kinds import Sign
from .roles import reporter
from .search import Search, Signs, Witness

LONG_WAIT = 3600  # a sensor that gives up sooner holds no slot for long
MOST_RUNS, MOST_TASKS = 16, 8
BEFORE_UPGRADE = "2.11"


def in_runs(plan: Plan, runs: int, case: Case) -> Plan:
    """The plan with that many runs due at once."""
    return plan.changed({general("runs"): runs, general("catchup"): True, **case})


def piled_up(plan: Plan, wait: float) -> int:
    """How many runs are active at once, if each takes that long."""
    if plan.calendar.timetable() is None or len(dates := in_runs(plan, 2, {}).dates) < 2:
        return 1
    runs = ceil(wait / (dates[1] - dates[0]).total_seconds())
    # A sensor that gives up before the next run is due also lets a backlog drain.
    runs = MOST_RUNS if plan.dag.catchup and runs > 1 else runs
    return min(runs, plan.dag.max_active_runs, MOST_RUNS)


def full_slots(search: Search) -> Signs:
    """Poke sensors whose data is late, and that keep other tasks from a pool or the DAG's limit."""
    plan, waits = search.plan, dict[str, float]()
    for name, task in plan.tasks.items():
        if isinstance(task, Sensor) and task.mode == "poke" and not task.deferrable:
            wait = min(task.timeout, task.execution_timeout or inf, plan.dag.dagrun_timeout or inf)
            is_free = name not in plan.scenario.outcomes and not origin(task).waits_for_time
            if wait > LONG_WAIT and is_free:
                waits[name] = wait
    if not waits:
        return
    case = dict.fromkeys(waits, Wait())
    run = play(in_runs(plan, piled_up(plan, min(waits.values())), case))
    for then in run.at(LONG_WAIT).runs:
        for event in (event for event in then.newest.values() if event.state is SCHEDULED):
            limit, holders = then.obstacle(event.ti) or (None, [])
            sensors = list(dict.fromkeys(holder.ti.task_id for holder in holders))
            if limit and limit.name in ("pool", "max_active_tasks") and {*sensors} <= {*waits}:
                for name in sensors:
                    sign = Sign("sensors_fill_slots", name, (sensors[0],), event.ti.name)
                    yield sign, Witness(case, then)
                return


def stalls(search: Search) -> Signs:
    """One failure that holds back all later runs. It is meant if someone would hear of it."""
    plan = search.plan
    hidden = {sign.task_id for sign in search.seen if sign.kind == "hidden_failure"}
    lookers = [name for name in plan.order if plan.tasks[name].looks_back]
    free = [name for name in lookers if "failed" in search.options[name] and name in search.ran]
    # A sensor that gives up softly is skipped, which holds nothing back.
    free = [name for name in free if not getattr(plan.tasks[name], "soft_fail", False)]
    free.sort(key=lambda name: (_is_reported(plan, name), name not in hidden))
    for name in free[:MOST_TASKS]:
        usual = search.case_that_runs(name)
        case = {**usual, name: PerRun("failed", "success")}
        run = play(in_runs(plan, 2, case))
        if run.stuck and any(e.cause is Cause.WAITS_FOR_PAST for e in run.newest.values()):
            how = _is_noticed(run.runs[0], name)
            meant = how and f"`{name}` is told to wait for its past, and {how}"
            yield Sign("past_stall", name, (name,), "", meant), Witness(case, run)
            return


def _is_reported(plan: Plan, name: str) -> bool:
    """Authors who report each failure of the work seldom bother for a gate, which hardly fails."""
    task = plan.tasks[name]
    tasks = plan.dag.tasks if isinstance(task, Branch | Gate) else [task]
    return R.ONE_FAILED in plan.rule.values() or any(map(reporter, tasks))


def _is_noticed(run: Run, name: str) -> str:
    plan, is_red = run.plan, run.state is not SUCCESS
    if _is_reported(plan, name) or (is_red and plan.dag.on_failure_callback):
        return "a failure is reported"
    # Only a file tells that: the short spelling has no schedule by default.
    is_manual = plan.dag.schedule is None and origin(plan.tasks[name]).calls
    return "whoever starts a run sees it fail" if is_red and is_manual else ""


def versions(plan: Plan) -> tuple[str, str]:
    """The versions before and after an upgrade."""
    return BEFORE_UPGRADE, plan.version.name if plan.version.has_task_sdk else NEWEST


def both(plan: Plan, case: Case) -> list[Run]:
    scenario = plan.scenario.changed(case)
    return [play(replace(scenario, airflow=version)) for version in versions(plan)]


def differences(search: Search) -> Signs:
    """The cases of the search, and sensors that time out, which end apart on the two versions."""
    plan, found = search.plan, set[str]()
    cases = [case for colours in search.colours.values() for case in colours.values()]
    for name in plan.order:
        if isinstance(plan.tasks[name], Sensor) and search.options[name] and name in search.ran:
            usual = search.case_that_runs(name)
            cases += [{**usual, name: late} for late in (Wait(), PerTry(Wait(), "success"))]
    cases += [w.case for sign, w in search.seen.items() if w.run.plan.scenario.runs == 1]
    for case in sorted(cases, key=len):
        old, new = both(plan, case)
        differ = [name for name in plan.order if ends(old, name) != ends(new, name)]
        # Where timing decides on both, the two may just have broken a tie differently.
        sure = [name for name in differ if name not in old.timing or name not in new.timing]
        if sure and found.isdisjoint(sure):
            found.update(sure)
            yield Sign("version_differs", sure[0], (sure[0],)), Witness(case, new)


def ends(run: Run, name: str) -> list[str]:
    """The states of a task's instances, each once."""
    return sorted({str(event.state) for event in run.by_task.get(name, ())})
