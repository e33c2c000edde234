"""Changes that may cure a trap. One is offered only after the simulator has tried it."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

from ..dag.dag import DAG
from ..dag.errors import LabError
from ..dag.states import FAILED, SKIPPED, SUCCESS
from ..dag.tasks import Empty, Sensor, ShortCircuit, Task
from ..dag.trigger_rule import R
from ..engine.plan import Plan
from ..engine.trace import Cause
from ..run import Run, play
from ..why.tasks import causes
from ..why.words import names
from .kinds import Sign, early_cleanups
from .search import Search

Edit = Callable[[DAG], object]


def confirmed_fix(search: Search, group: list[Sign]) -> tuple[str, DAG | None]:
    """The first change that cures the finding's first case, and its last too if that may differ."""
    cases = {group[0], group[-1 if group[0].kind == "hidden_failure" else 0]}
    for text, edit in _candidates(search, group[0]):
        with suppress(LabError):  # Airflow would refuse the changed DAG
            if text not in search.fixed:  # many findings try the same change
                edit(dag := search.scenario.dag.copy())
                search.fixed[text] = Plan(replace(search.scenario, dag=dag))
            if all(_cured(search, search.fixed[text], sign) for sign in cases):
                return text, search.fixed[text].dag.copy()
    return "", None


def _cured(search: Search, fixed: Plan, sign: Sign) -> bool:
    case, _, red = search.seen[sign]
    run = play(fixed.changed(case))
    if sign.kind in ("hidden_failure", "timing_decides"):
        return run.state is FAILED and (red is None or play(fixed.changed(red)).state is FAILED)
    early = [s.task_id for s in early_cleanups(run, search.above)] if sign.other else []
    return run.ran(sign.task_id) and sign.task_id not in early


def _candidates(search: Search, sign: Sign) -> Iterator[tuple[str, Edit]]:
    plan, name, cause = search.plan, sign.task_id, sign.causes[0]

    def setting(task_id: str, argument: str, value: object) -> tuple[str, Edit]:
        text = f"Set `{argument}={value!r}` on `{task_id}`."
        return text, lambda dag: setattr(dag.task_dict[task_id], argument, value)

    if sign.kind == "early_cleanup":
        # An edge from a task that skips its children would put the clean-up at its mercy.
        above = search.above[name].difference(plan.parents[name])
        plain = {n for n in above if type(plan.tasks[n]) in (Task, Sensor)} | {sign.other}
        work = [n for n in plan.order if n in plain and not plan.tasks[n].is_setup]
        yield (
            f"Make `{name}` a direct child of the work further up too: add {names(work)}.",
            lambda dag: dag.task_dict[name].set_upstream([dag.task_dict[n] for n in work]),
        )
    elif sign.kind == "forced_skip":
        flag = getattr(plan.tasks[cause], "ignore_downstream_trigger_rules", False)
        text, edit = setting(cause, "ignore_downstream_trigger_rules", False)
        if name in plan.children[cause]:
            gap = f"Put an empty task between `{cause}` and `{name}`, to take the skip."
            yield f"{text} {gap}" if flag else gap, partial(_add_gap, cause, name)
        elif flag:
            yield text, edit
    elif cause == "fail_fast" and plan.dag.fail_fast:
        yield f"Turn `{plan.version.fail_fast_name}` off.", lambda d: setattr(d, "fail_fast", False)
    else:
        for join in dict.fromkeys([_where_the_skip_won(search.seen[sign].run, cause), cause]):
            if plan.rule[join] is R.ALL_SUCCESS and len(plan.parents[join]) > 1:
                yield setting(join, "trigger_rule", R.NONE_FAILED_MIN_ONE_SUCCESS)
        for alert in (n for n in sign.causes if n in plan.leaves and plan.rule[n] is R.ONE_FAILED):
            text = f"Let `{alert}` raise an error as its last step, so that it is a watcher."
            yield text, setting(alert, "outcome", "failed")[1]
        if sign.kind != "never_runs":
            text = "Add a watcher: a task that always fails, with `one_failed`, below all others."
            yield text, _add_watcher


def _where_the_skip_won(run: Run, name: str) -> str:
    """The topmost task on the way to this one that its rule skipped beside a successful parent."""
    chain = [link for event in run.by_task.get(name, ())[:1] for link in causes(run, event)[0]]
    for event in chain:
        beside = event.ti.run.tis(run.plan.parents[event.ti.task_id])
        by_rule = event.state is SKIPPED and event.cause is Cause.RULE
        if by_rule and any(parent.state is SUCCESS for parent in beside):
            name = event.ti.task_id
    return name


def _unused(dag: DAG, name: str) -> str:
    return _unused(dag, name + "_") if name in dag.task_dict or name in dag.groups else name


def _add_gap(skipper: str, name: str, dag: DAG) -> None:
    dag.editable_graph().remove_edge(skipper, name)
    gap = Empty(_unused(dag, "gap"), dag=dag, trigger_rule=R.ALL_SUCCESS)
    (top := dag.task_dict[skipper]) >> gap >> dag.task_dict[name]
    if isinstance(top, ShortCircuit):
        top.ignore_downstream_trigger_rules = False


def _add_watcher(dag: DAG) -> None:
    work = [task for task in dag.tasks if not task.is_setup]
    work >> Task(_unused(dag, "watcher"), dag=dag, trigger_rule=R.ONE_FAILED, outcome=FAILED)
