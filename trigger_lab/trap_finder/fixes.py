"""Changes that may cure a trap: in words, as Airflow code, and as an edit of our DAG."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from ..airflow_io.origin import origin
from ..airflow_io.source import literal
from ..dag.dag import DAG
from ..dag.outcomes import to_script
from ..dag.states import FAILED, SKIPPED, SUCCESS
from ..dag.tasks import Branch, Empty, Sensor, ShortCircuit, Task
from ..dag.trigger_rule import R
from ..engine.plan import Plan
from ..engine.trace import Cause
from ..engine.versions import Version
from ..run import Run
from ..why.tasks import causes
from ..why.words import counted, names
from . import roles
from .cases import Gate
from .kinds import Sign, skip_began, skipper_of
from .search import Search

AT_THE_END = (
    "Put this below the finished DAG, and any import at the top of the file. Name the DAG `dag` "
    "first, as in `with DAG(...) as dag` or `dag = your_function()`:"
)
RAISE = 'raise RuntimeError("A task above has failed.")'
FLAG = "ignore_downstream_trigger_rules"


class Fix(NamedTuple):
    """`moves` are the tasks that, with those below them, are meant to run in other cases now."""

    text: str
    code: str
    edit: Callable[[DAG], object]
    moves: Sequence[str] = ()


def candidates(search: Search, sign: Sign, task_ids: list[str]) -> Iterator[Fix]:
    """The changes that are worth trying, the most fitting first."""
    plan, run, name, cause = search.plan, search.seen[sign].run, sign.task_id, sign.causes[0]
    if sign.kind == "hidden_failure" and cause in plan.tasks:
        yield from _for_hidden_failure(search, run, cause, task_ids)
    elif sign.kind == "timing_decides":
        yield from _watchers(search)
    elif sign.kind == "never_runs" and (task := plan.tasks[cause]).pool not in plan.pools:
        slots = max(other.pool_slots for other in plan.tasks.values() if other.pool == task.pool)
        text = f"Create the pool `{task.pool}`, with {counted(slots, 'slot')} or more."
        yield Fix(
            text, "", lambda dag: setattr(dag, "pools", dag.pools | {task.pool: slots}), task_ids
        )
    elif sign.kind == "never_runs":
        for join in dict.fromkeys([_where_the_skip_won(search, run, cause), cause]):
            if plan.rule[join] is R.ALL_SUCCESS and len(plan.parents[join]) > 1:
                yield _argument([join], "trigger_rule", R.NONE_FAILED_MIN_ONE_SUCCESS)
    elif sign.kind in ("passes_gate", "pick_is_skipped", "join_starts_early"):
        joins = [n for n in task_ids if n == name or n in plan.children[cause]]
        yield _argument(joins, "trigger_rule", R.NONE_FAILED_MIN_ONE_SUCCESS)
    elif sign.kind == "one_item_skips_all":
        yield _argument(task_ids, "trigger_rule", R.NONE_FAILED_MIN_ONE_SUCCESS)
    elif sign.kind == "forced_skip" and name not in plan.children[cause]:
        yield _argument([cause], FLAG, False)._replace(moves=task_ids)
    elif sign.kind == "forced_skip" and not getattr(plan.tasks[cause], FLAG, False):
        yield _gap(plan, cause, name)
    elif sign.kind == "blocked_cleanup":
        yield _as_teardown(name, sign.other)._replace(moves=[name])
    elif sign.kind == "early_cleanup":
        # An edge from a task that skips its children would put the clean-up at its mercy.
        further = search.above[name].difference(plan.parents[name])
        plain = {n for n in further if not isinstance(plan.tasks[n], Branch | Gate | Empty)}
        work = [n for n in plan.order if n in plain | {sign.other} and not plan.tasks[n].is_setup]
        yield _edges(f"Make `{name}` a direct child of the work further up too.", work, name)
    elif sign.kind == "handler_below_handler":
        # Under either rule it follows a handler that ran, and is skipped on a good night.
        needs_one = any(plan.rule[n] is R.ONE_FAILED and len(plan.parents[n]) > 1 for n in task_ids)
        yield _argument(task_ids, "trigger_rule", R.ONE_DONE if needs_one else R.NONE_SKIPPED)
    elif sign.kind == "outlives_cleanup":
        yield _edges(f"Make `{cause}` a child of that work too.", task_ids, cause, [cause])
    elif sign.kind == "unwatched_failure" and plan.rule[cause] is R.ALL_FAILED:
        if search.above[cause].issuperset(task_ids):
            yield _argument([cause], "trigger_rule", R.ONE_FAILED)
    elif sign.kind == "unwatched_failure":
        yield (edges := _watch_too(cause, task_ids))
        # Below a last step, a handler that succeeds would be the leaf, and turn the run green.
        if last := [other for other in task_ids if not plan.children[other]]:
            ends = _leaves(plan, last)
            text = f"{edges.text.removesuffix(AT_THE_END)}{ends.text}"
            code = f"{ends.code}\n{edges.code}"
            yield Fix(text, code, lambda dag: [fix.edit(dag) for fix in (ends, edges)], [cause])
    elif sign.kind == "sensors_fill_slots":
        sensors = [n for n in search.seen[sign].case if isinstance(plan.tasks[n], Sensor)]
        yield _argument(sensors, "mode", "reschedule")


def _for_hidden_failure(search: Search, run: Run, stop: str, failing: list[str]) -> Iterator[Fix]:
    plan, task = search.plan, search.plan.tasks[stop]
    tells = plan.rule[stop] is R.ONE_FAILED or roles.reports(task)
    if run.ran(stop) and roles.releases(task):
        yield from _teardown(search, stop)
    elif run.ran(stop) and all(isinstance(plan.tasks[p], Gate) for p in plan.parents[stop]):
        yield _argument([stop], "trigger_rule", R.ALL_SUCCESS)
    elif run.ran(stop) and roles.joins_paths(plan, stop) and not tells:
        yield _argument([stop], "trigger_rule", R.NONE_FAILED_MIN_ONE_SUCCESS)
    elif run.ran(stop) and isinstance(task, Empty) and plan.rule[stop] is R.ALL_DONE:
        yield _argument([stop], "trigger_rule", R.NONE_FAILED)
    elif _is_skipped_join(run, stop):
        yield _argument([stop], "trigger_rule", R.NONE_FAILED_MIN_ONE_SUCCESS)
    is_alert = plan.rule[stop] is R.ONE_FAILED and stop in plan.leaves
    # With retries, an alert that raises would be sent again and again.
    if is_alert and type(task) is Task and origin(task).has_function and not task.retries:
        text = f"End the code of `{stop}` with this line, so that it is a watcher:"
        yield Fix(text, RAISE, lambda dag: setattr(dag.task_dict[stop], "outcome", FAILED))
    for watcher in search.watching:
        unseen = [name for name in failing if name not in plan.parents[watcher]]
        yield _watch_too(watcher, unseen)
    yield from _watchers(search)
    if work := [p for p in plan.parents[stop] if not isinstance(plan.tasks[p], Branch | Gate)]:
        yield _leaves(plan, work)


def _is_skipped_join(run: Run, name: str) -> bool:
    """Whether it joins paths by the default rule, and one that was not picked skips it."""
    is_join = run.plan.rule[name] is R.ALL_SUCCESS and len(run.plan.parents[name]) > 1
    return is_join and isinstance(skipper_of(run, name), Branch)


def _argument(task_ids: list[str], name: str, value: object) -> Fix:
    def edit(dag: DAG) -> None:
        for task_id in task_ids:
            setattr(dag.task_dict[task_id], name, value)

    text = f"Give {names(task_ids, 12)} this argument:"
    return Fix(text, f"{name}={literal(value)}", edit, task_ids if name == "trigger_rule" else ())


def _get(task_id: str) -> str:
    return f"dag.get_task({literal(task_id)})"


def _edges(text: str, parents: list[str], child: str, moves: Sequence[str] = ()) -> Fix:
    return Fix(
        f"{text} {AT_THE_END}",
        f"for task_id in {literal(parents)}:\n    dag.get_task(task_id) >> {_get(child)}",
        lambda dag: dag.add_edges((parent, child) for parent in parents),
        moves,
    )


def _watch_too(handler: str, unseen: list[str]) -> Fix:
    return _edges(f"Let `{handler}` watch {names(unseen)} too.", unseen, handler, [handler])


def _teardown(search: Search, name: str) -> Iterator[Fix]:
    """The setup is the task above whose name says so, and is most like the clean-up's."""
    plan, own = search.plan, roles.words_in(search.plan.tasks[name])
    above = (plan.tasks[other] for other in plan.order if other in search.above[name])
    setups = [t for t in above if type(t) is Task and roles.acquires(t)]
    if setups and not plan.tasks[name].is_teardown:
        setup = max(setups, key=lambda task: len(own & roles.words_in(task))).task_id
        yield _as_teardown(name, setup)


def _as_teardown(name: str, setup: str) -> Fix:
    return Fix(
        f"Make `{setup}` a setup and `{name}` its teardown, which runs if the setup succeeded "
        f"and does not count for the run's state. {AT_THE_END}",
        f"{_get(name)}.as_teardown(setups={_get(setup)})",
        lambda dag: dag.task_dict[name].as_teardown(setups=dag.task_dict[setup]),
    )


def _watchers(search: Search) -> Iterator[Fix]:
    """Airflow refuses a watcher right below a setup, and a gate would skip one."""
    plan, name = search.plan, _unused(search.plan, "watcher")
    apart = [n for n, task in plan.tasks.items() if task.is_setup or isinstance(task, Gate)]
    watched = (
        f"[t for t in dag.tasks if t.task_id not in {literal(apart)}]" if apart else "dag.tasks"
    )
    module = "airflow.sdk" if plan.version.has_task_sdk else "airflow.decorators"
    code = f'from {module} import task\n\n@task(dag=dag, trigger_rule="one_failed", retries=0)\n'
    code += f"def {name}():\n    {RAISE}\n\n{watched} >> {name}()"

    def add(dag: DAG) -> None:
        work = [task for task in dag.tasks if task.task_id not in apart]
        work >> Task(name, dag=dag, trigger_rule=R.ONE_FAILED, retries=0, outcome=FAILED)

    yield (plain := Fix(f"Add a watcher, which fails if any work does. {AT_THE_END}", code, add))
    if far := [
        n for n in apart if isinstance(t := plan.tasks[n], ShortCircuit) and getattr(t, FLAG)
    ]:
        flag = _argument(far, FLAG, False)
        text = f"Give {names(far, 12)} the argument `{flag.code}`, so that it spares a watcher."
        yield Fix(f"{text} {plain.text}", code, lambda dag: [f.edit(dag) for f in (flag, plain)])


def import_empty(version: Version) -> str:
    """The import of the empty operator, as this version spells it."""
    if version.covers_only:
        return "from airflow.operators.dummy_operator import DummyOperator as EmptyOperator\n"
    package = "providers.standard.operators" if version.has_task_sdk else "operators"
    return f"from airflow.{package}.empty import EmptyOperator\n"


def _leaves(plan: Plan, parents: list[str]) -> Fix:
    ends = {parent: _unused(plan, f"{parent}_done") for parent in parents}
    lines = [
        f"{_get(p)} >> EmptyOperator(task_id={literal(end)}, dag=dag)" for p, end in ends.items()
    ]
    return Fix(
        f"Add a leaf that shares the fate of {names(parents)}. {AT_THE_END}",
        "\n".join([import_empty(plan.version), *lines]),
        lambda dag: [dag.task_dict[parent] >> Empty(end, dag=dag) for parent, end in ends.items()],
    )


def _gap(plan: Plan, skipper: str, name: str) -> Fix:
    gap = _unused(plan, f"before_{name}")

    def edit(dag: DAG) -> None:
        top = dag.task_dict[skipper]
        picks = top.picks(getattr(top.outcome, "returns", None)) if isinstance(top, Branch) else ()
        if name in picks:
            top.outcome = to_script([gap if pick == name else pick for pick in picks])
        dag.editable_graph().remove_edge(skipper, name)
        top >> Empty(gap, dag=dag) >> dag.task_dict[name]

    text = f"Remove the edge from `{skipper}` to `{name}`, and let an empty task take the skip."
    if isinstance(plan.tasks[skipper], Branch):
        text += f" Where the branch returns `{name}`, let it return `{gap}`."
    code = f"{_get(skipper)} >> EmptyOperator(task_id={literal(gap)}, dag=dag) >> {_get(name)}"
    return Fix(f"{text} {AT_THE_END}", f"{import_empty(plan.version)}\n{code}", edit, [name])


def _where_the_skip_won(search: Search, run: Run, name: str) -> str:
    """The topmost join on the way to this task that its rule skipped beside a successful path."""
    chain = [link for event in run.by_task.get(name, ())[:1] for link in causes(run, event)[0]]
    for event in chain:
        beside = event.ti.run.tis(run.plan.parents[event.ti.task_id])
        by_rule = event.state is SKIPPED and event.cause is Cause.RULE
        if by_rule and event.by:
            before = search.above[skip_began(event).ti.task_id]  # these only hand data on
            if any(ti.state is SUCCESS and ti.task_id not in before for ti in beside):
                name = event.ti.task_id
    return name


def _unused(plan: Plan, name: str) -> str:
    return _unused(plan, name + "_") if name in plan.tasks or name in plan.dag.groups else name
