"""Changes that may cure a trap. One is offered only after the simulator has tried it."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from ..engine.dag import DAG
from ..engine.errors import LabError
from ..engine.rules import R
from ..engine.states import FAILED, SUCCESS
from ..engine.tasks import Empty, ShortCircuit, Task
from ..words import names
from .cases import replay
from .kinds import Sign, early_cleanups
from .search import Search

Edit = Callable[[DAG], object]


def confirmed_fix(search: Search, group: list[Sign]) -> tuple[str, DAG | None]:
    """The first change that cures the smallest and the largest case, and keeps a good run green."""
    for text, edit in _candidates(search, group[0]):
        scenario = replace(search.scenario, dag=search.scenario.dag.copy())

        def cures(sign: Sign, scenario=scenario) -> bool:  # type: ignore[no-untyped-def]
            case, other = search.seen[sign]
            run = replay(scenario, case)
            if sign.kind == "hidden_failure":
                return run.state is FAILED
            if sign.kind == "timing_decides":
                return run.state is replay(scenario, other).state is FAILED
            if sign.kind == "early_cleanup":
                early = {s.task_id for s in early_cleanups(run, search.above)}
                return run.ran(sign.task_id) and sign.task_id not in early
            return run.ran(sign.task_id)

        same = [s for s in group if s.kind == "hidden_failure" or s.task_id == group[0].task_id]
        try:
            edit(scenario.dag)
            if all(map(cures, {same[0], same[-1]})) and (
                group[0].kind != "hidden_failure"
                or replay(scenario, {}).state in (SUCCESS, search.usual.state)
            ):
                return text, scenario.dag
        except LabError:  # Airflow would refuse the changed DAG
            continue
    return "", None


def _candidates(search: Search, sign: Sign) -> Iterator[tuple[str, Edit]]:
    plan, name, cause = search.plan, sign.task_id, sign.causes[0]

    def setting(task_id: str, argument: str, value: object) -> tuple[str, Edit]:
        text = f"Give `{task_id}` `{argument}={value!r}`."
        return text, lambda dag: setattr(dag.task_dict[task_id], argument, value)

    if sign.kind == "early_cleanup":
        above = search.above[name].difference(plan.parents[name])
        work = [n for n in plan.order if n in above and not plan.tasks[n].is_setup]
        yield (
            f"Make `{name}` a direct child of all the work above it: add {names(work)}.",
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
        if plan.rule[cause] is R.ALL_SUCCESS and len(plan.parents[cause]) > 1:
            yield setting(cause, "trigger_rule", R.NONE_FAILED_MIN_ONE_SUCCESS)
        if (
            sign.kind == "hidden_failure"
            and plan.rule[cause] is R.ALL_DONE
            and cause in plan.leaves
        ):
            yield (
                f"Make `{cause}` a teardown, with `.as_teardown()`: a teardown is not a leaf.",
                lambda dag: dag.task_dict[cause].as_teardown(),
            )
        if sign.kind != "never_runs" and not search.watching:
            text = "Add a watcher: a `one_failed` task below every other task, whose code fails."
            yield text, _add_watcher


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
