"""Why a trap is no finding, though nobody asked for it: it does little harm, or may not happen.

Unlike what its author wants, a fix for another finding is free to change it.
"""

from ..airflow_io.origin import origin
from ..dag.states import BAD, FAILED, SUCCESS
from ..dag.tasks import Branch, Empty
from ..run import Run
from . import roles
from .cases import HANDLER_RULES, Gate
from .kinds import Sign, skipper_of
from .roles import Ancestors


def excuse(run: Run, sign: Sign, above: Ancestors) -> str:
    """Why what happens in this run does little harm."""
    if sign.kind == "early_cleanup":
        return is_lost_anyway(run, sign)
    if sign.kind == "blocked_cleanup":
        return may_be_handed_back(run)
    if sign.kind == "passes_gate":
        return is_explained(run, sign.task_id)
    if sign.kind != "hidden_failure" or (stop := sign.causes[0]) not in run.plan.tasks:
        return ""
    reason = is_explained(run, stop) if run.ran(stop) else is_not_needed(run, sign, above)
    return reason or ("" if blind_report(run, stop, above) else is_heard(run, sign.task_id))


def code_decides(run: Run, sign: Sign, above: Ancestors) -> str:
    """Why code that the search only guesses at may end the run red, or allow for a failure."""
    if sign.kind != "hidden_failure":
        return ""
    plan = run.plan
    if (first := skipper_of(run, sign.causes[0])) and origin(first).choices.several:
        return f"`{first.task_id}` builds a list, and may never pick just that"
    bad = {name for name, event in run.newest.items() if event.state in BAD}
    for name in (name for name in plan.order if sign.task_id in above[name] and run.ran(name)):
        clues = origin(plan.tasks[name]).clues
        if clues.reads_states and clues.can_raise:
            return f"the code of `{name}` looks at the states of other tasks, and can raise"
        if name not in sign.causes:
            continue
        if plan.rule[name] in HANDLER_RULES:
            if clues.can_raise:
                return f"the code of `{name}` can raise, and then it is a watcher"
        elif clues.can_raise and clues.results and not roles.releases(plan.tasks[name]):
            return f"the code of `{name}` can raise on the results that it reads"
        elif lost := [other for other in clues.results if other in bad]:
            if not clues.copes:
                return f"`{name}` reads the result of `{lost[0]}`, and may fail for want of it"
            if not is_last_step(run, name):
                return f"the code of `{name}` allows for a missing result of `{lost[0]}`"
    return ""


def is_last_step(run: Run, name: str) -> bool:
    """A clean-up or a report is to run come what may, but that is no wish for a green run."""
    task = run.plan.tasks[name]
    return roles.sums_up(task) or not (roles.is_work(run.plan, name) or isinstance(task, Empty))


def blind_report(run: Run, stop: str, above: Ancestors) -> str:
    """A report from here on that runs as on a good day, and so may say that all is well."""
    for name in (name for name in run.by_task if name == stop or stop in above[name]):
        is_report = roles.reports(task := run.plan.tasks[name]) or roles.sums_up(task)
        if is_report and run.ran(name) and run.plan.rule[name] not in HANDLER_RULES:
            return name
    return ""


def is_explained(run: Run, stop: str) -> str:
    """Why its author wants this task to run and succeed here."""
    plan, task = run.plan, run.plan.tasks[stop]
    if plan.rule[stop] in HANDLER_RULES and task.on_success_callback:
        return f"`{stop}` is meant to succeed, since its `on_success_callback` reports the failure"
    if (line := origin(task).clues.comment) and not is_last_step(run, stop):
        return f"the comment on line {line} explains the rule of `{stop}`"
    return ""


def is_not_needed(run: Run, sign: Sign, above: Ancestors) -> str:
    """The failed task only hands data to work that this run leaves out anyway."""
    plan, stop = run.plan, run.plan.tasks[sign.causes[0]]
    first = skipper_of(run, stop.task_id)
    if first is None or first.task_id in above[sign.task_id]:
        return ""
    is_step = sign.task_id in plan.parents[stop.task_id] and plan.children[stop.task_id]
    feeds = is_step or sign.task_id in origin(stop).clues.results
    if isinstance(first, Branch | Gate) and feeds:
        return f"`{first.task_id}` calls `{stop.task_id}` off in that run anyway"
    if stop.is_mapped and first.is_mapped:
        return f"`{stop.task_id}` has no items in that run anyway"
    return ""


def is_heard(run: Run, name: str) -> str:
    """A DAG's own callbacks go by the run's state, so there that still matters."""
    dag, task = run.plan.dag, run.plan.tasks[name]
    if run.state is SUCCESS and (dag.on_failure_callback or dag.on_success_callback):
        return ""
    way = roles.reporter(task)
    return way and f"`{name}` reports its failure by {way}"


def failures(run: Run) -> list[str]:
    """The tasks of which some instance failed, each once."""
    failed = (event.ti.task_id for event in run.newest.values() if event.state is FAILED)
    return list(dict.fromkeys(failed))


def may_be_handed_back(run: Run) -> str:
    tidies = any(origin(run.plan.tasks[name]).callback == "tidies" for name in failures(run))
    return "the failed task's `on_failure_callback` stops or deletes something" if tidies else ""


def is_lost_anyway(run: Run, sign: Sign) -> str:
    """An early clean-up cuts work short in a run that someone must repeat in any case."""
    if roles.acquires(run.plan.tasks[sign.other]):
        return ""  # what is taken after the clean-up stays taken
    heard = next(filter(None, (is_heard(run, name) for name in failures(run))), "")
    return heard and f"that takes a failure, and {heard}"
