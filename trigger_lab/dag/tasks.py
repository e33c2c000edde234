"""The kinds of task."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any, Self

from .arguments import (
    ONLY_TIMES,
    Arguments,
    argument,
    delta,
    flag,
    key,
    moment,
    one_of,
    plain,
    pool_name,
    seconds,
    whole,
)
from .assets import Asset, outlet_list
from .errors import LabError
from .groups import TaskGroup, outside, where
from .mapping import MAX_MAP_LENGTH, expansion
from .origin import TaskOrigin
from .outcomes import SUCCEEDS, Each, PerItem, PerTry, Script, Wait, steps, to_script
from .states import FINAL
from .timetables import Now
from .trigger_rule import R, known_rule
from .wiring import Graph, Node, nodes


def _rule_name(name: str, value: Any) -> str:
    known_rule(value)
    return str(value)  # an old name stays as written: the version decides whether it works


class Task(Arguments, Node):
    """An ordinary task: any operator or `@task` function. `Task("load", retries=2)`

    The arguments are Airflow's own, and a time is a timedelta or seconds. Hooks, callbacks
    and `email` are only noted. Three arguments are the simulator's:
    duration: how long a try takes.
    outcome: what its code does unless `simulate` is told otherwise, such as "failed".
    may_skip: its code can raise AirflowSkipException, so `what_if` tries that too.
    """

    OWN = (
        "task_id",
        "dag",
        "expands_over",
        "map_length",
        "mapped_group",
        "not_modelled",
        "assumed",
        "place",
        "origin",
    )
    trigger_rule: str = argument(_rule_name, R.ALL_SUCCESS)
    retries: int = argument(whole(0, 1000), 0)
    retry_delay: float = argument(seconds, 300)
    max_retry_delay: float | None = argument(seconds)  # caps only a growing delay
    execution_timeout: float | None = argument(seconds)
    pool: str = argument(pool_name, "default_pool")
    pool_slots: int = argument(whole(1), 1)
    priority_weight: int = argument(whole(-(2**31)), 1)
    weight_rule: str = argument(one_of("downstream", "upstream", "absolute"), "downstream")
    max_active_tis_per_dag = max_active_tis_per_dagrun = argument(whole(0))
    depends_on_past = wait_for_downstream = argument(flag, False)
    start_date: datetime | None = argument(moment)
    end_date: datetime | None = argument(moment)
    is_setup = is_teardown = on_failure_fail_dagrun = argument(flag, False)
    pre_execute = on_execute_callback = post_execute = on_success_callback = argument()
    on_retry_callback = on_failure_callback = on_skipped_callback = argument()
    outlets: tuple[Asset, ...] = argument(outlet_list, ())
    email = argument()
    email_on_failure = argument(default=True)
    duration: float = argument(seconds, 10)
    outcome: Script = argument(lambda _, value: to_script(value), SUCCEEDS)
    may_skip: bool = argument(flag, False)
    expands_over: tuple[str, ...] = ()
    map_length: int | None = None  # None: not mapped
    mapped_group = ""  # the id of the group whose items it shares, if it is mapped through one
    not_modelled = ""  # what the task does that the simulator leaves out
    assumed: bool | None = None  # of a loaded task: whether its outcome is a guess, or was read
    place = ""  # of a loaded task: the file and line that made it
    origin = TaskOrigin()

    def __init__(
        self,
        task_id: str,
        *,
        dag: Graph | None = None,
        task_group: TaskGroup | None = None,
        **arguments: Any,
    ) -> None:
        self.dag, group = where(dag, task_group)
        if self.dag is None:
            raise outside(task_id)
        self.task_id = key("task_id", task_id)
        self.task_id = key("task_id", group.child_id(task_id)) if group else task_id
        defaults = self.dag.default_args | (group.default_args if group else {})
        self._take_arguments(arguments, defaults)
        if self.is_teardown and "trigger_rule" not in arguments:
            self.as_teardown()
        self.dag.add_task(self)
        for group_id in group.lineage if group else ():
            self.dag.groups[group_id].append(self.task_id)

    def _take_arguments(self, arguments: dict[str, Any], defaults: dict[str, Any]) -> None:
        """As in Airflow, a default that this kind of task does not have is ignored."""
        taken = {name: value for name, value in defaults.items() if name in self.CHECKS}
        if isinstance(taken.get("start_date"), Now):  # the DAG has taken it
            del taken["start_date"]
        for name, value in (taken | arguments).items():
            self._set(name, value)
        gaps = self.gaps(defaults | arguments)
        if gaps:
            self.not_modelled = " and ".join(gaps)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.task_id}>"

    @property
    def is_mapped(self) -> bool:
        """Whether `expand` has given this task an instance for each item of a list."""
        return self.map_length is not None

    @property
    def counts_for_run(self) -> bool:
        """Whether this task can be a leaf. A teardown is one only if it asks."""
        return bool(not self.is_teardown or self.on_failure_fail_dagrun)

    @property
    def may_end_otherwise(self) -> bool:
        """Whether what is not modelled of it could change a state, and not only a time."""
        return bool(self.not_modelled) and not ONLY_TIMES.issuperset(
            self.not_modelled.split(" and ")
        )

    @property
    def looks_back(self) -> bool:
        """Whether the previous run can hold this task back."""
        return bool(self.depends_on_past or self.wait_for_downstream)

    def as_setup(self) -> Self:
        """Mark this task as a setup: the work below it needs it, whatever that work's rule."""
        self.is_setup = True
        return self

    def as_teardown(
        self, *, setups: Task | Sequence[Task] = (), on_failure_fail_dagrun: bool | None = None
    ) -> Self:
        """Mark this task as the teardown of `setups`. Its rule becomes all_done_setup_success."""
        self.is_teardown, self.trigger_rule = True, R.ALL_DONE_SETUP_SUCCESS
        if on_failure_fail_dagrun is not None:
            self.on_failure_fail_dagrun = on_failure_fail_dagrun
        self.set_upstream(setups)
        for setup in nodes(setups):
            for task in setup.leaves:
                task.as_setup()
        return self

    def expand(
        self, over: Task | Sequence[Any] | None = None, **lists: Task | Sequence[Any]
    ) -> Self:
        """Map this task over a list, or over the list that the task `over` returns.

        A returned list has three items, unless a `PerItem` outcome says otherwise. A mapped
        task gives one for each item that succeeds. Lists that are given by name, as in Airflow,
        make an instance for each combination of their items.
        """
        self.map_length, sources = expansion(over, lists)
        self.set_upstream(sources)
        self.expands_over += tuple(source.task_id for source in sources)
        return self

    def check_script(self, script: Script) -> None:
        """Refuse an outcome that this kind of task cannot have."""
        if isinstance(script, Each):
            self._check_items(script)
            for part in script:
                self.check_script(part)
        elif isinstance(script, Wait):
            if not isinstance(self, Sensor):
                raise LabError(f"Only a Sensor can Wait, and {self.task_id} is not one.")
            if isinstance(script.until, str):
                self.dag.get_task(script.until)
        elif script.returns is not None and not self._can_return(script.returns):
            raise LabError(
                f"{self.task_id} is a {type(self).__name__}, so it cannot return that. A Branch "
                "takes a list of task ids, a ShortCircuit True or False, and any task 'success', "
                "'failed' or 'skipped'."
            )

    def _check_items(self, script: Each) -> None:
        if isinstance(script, PerItem):
            if not self.is_mapped:
                raise LabError(f"{self.task_id} is not mapped, so PerItem needs its expand().")
            whole(0, MAX_MAP_LENGTH)(f"The length of {self.task_id}", len(script))
        if isinstance(script, PerTry) and PerItem() in script[1:] and script[0] != PerItem():
            raise LabError(
                f"The first try of {self.task_id} has made its items, so a later one cannot be "
                "PerItem(). Put PerTry inside PerItem."
            )

    def _can_return(self, value: Any) -> bool:
        return False


class Empty(Task):
    """Airflow's EmptyOperator: it succeeds at once and needs no slot, unless it has callbacks."""

    duration: float = 0

    @property
    def needs_slot(self) -> bool:
        """Whether Airflow runs it after all, for its callbacks or its outlets."""
        return bool(self.on_execute_callback or self.on_success_callback or self.outlets)

    def check_script(self, script: Script) -> None:
        """Refuse any outcome of code, since there is none. A hook can still raise."""
        if any(s != SUCCEEDS and getattr(s, "raised_in", "") not in HOOKS for s in steps(script)):
            raise LabError(f"{self.task_id} is Empty and has no code. Make it a Task instead.")


class Branch(Task):
    """A task that picks which children run. Its outcome is a list of task ids; [] picks none."""

    def picks(self, returned: tuple[str, ...] | None = None) -> tuple[str, ...]:
        """The ids that its code returns: its first child, unless an outcome says otherwise."""
        return tuple(self.dag.children(self.task_id))[:1] if returned is None else returned

    def _can_return(self, value: Any) -> bool:
        return isinstance(value, tuple) and all(isinstance(name, str) for name in value)


class ShortCircuit(Task):
    """A task that skips everything below it when its outcome is False.

    With ignore_downstream_trigger_rules=False it skips only its direct children.
    """

    ignore_downstream_trigger_rules: bool = argument(flag, True)

    def _can_return(self, value: Any) -> bool:
        return isinstance(value, bool)


class LatestOnly(Task):
    """A task that skips its direct children in every run but the latest.

    The outcome False makes it act as in an older run.
    """

    def _can_return(self, value: Any) -> bool:
        return value is False


class Sensor(Task):
    """A task that pokes until something is true. Give it a `Wait` outcome to make it wait."""

    mode: str = argument(one_of("poke", "reschedule"), "poke")
    poke_interval: float = argument(seconds, 60)
    timeout: float = argument(seconds, 7 * 86400)
    deferrable = soft_fail = silent_fail = never_fail = argument(flag, False)


def _states(name: str, value: Any) -> tuple[str, ...]:
    if not isinstance(value, list | tuple):
        raise LabError(f"{name} must be a list of states, such as ['failed'], not {value!r}.")
    return tuple(one_of(*FINAL)(name, plain(state)) for state in value)


class ExternalTaskSensor(Sensor):
    """A sensor that waits for a task of another DAG, or for its whole run.

    It looks at the run whose logical date is its own, less `execution_delta`. Give both DAGs
    to `simulate`; on its own, it is an ordinary sensor.
    """

    external_dag_id = external_task_id = argument(key)
    execution_delta: timedelta | None = argument(delta)
    allowed_states: tuple[str, ...] = argument(_states, ("success",))
    failed_states = skipped_states = argument(_states, ())


NOW, OWN_DATE, OWN_DAY = "now", "{{ logical_date }}", "{{ ds }}"


def _run_date(name: str, value: Any) -> datetime | str | None:
    if isinstance(value, str):
        return one_of(NOW, OWN_DATE, OWN_DAY)(name, value)  # type: ignore[no-any-return]
    return None if value is None else moment(name, value)


def _run_states(name: str, value: Any) -> tuple[str, ...]:
    return tuple(one_of("success", "failed")(name, state) for state in _states(name, value))


class TriggerDagRun(Task):
    """Airflow's TriggerDagRunOperator: it starts a run of the DAG `trigger_dag_id`.

    Give both DAGs to `simulate`; on its own, it is an ordinary task. That run's `logical_date` is
    the present, unless you give a datetime, "{{ logical_date }}", "{{ ds }}" or None.
    """

    duration: float = 1  # until it triggers
    trigger_dag_id: str | None = argument(key)
    trigger_run_id: str | None = argument(pool_name)
    logical_date: datetime | str | None = argument(_run_date, NOW)
    wait_for_completion = deferrable = fail_when_dag_is_paused = argument(flag, False)
    reset_dag_run = skip_when_already_exists = argument(flag, False)
    poke_interval: float = argument(seconds, 60)
    allowed_states: tuple[str, ...] = argument(_run_states, ("success",))
    failed_states: tuple[str, ...] = argument(_run_states, ("failed",))


TASK_ARGUMENTS = {*ExternalTaskSensor.CHECKS, *ShortCircuit.CHECKS, *TriggerDagRun.CHECKS}
HOOKS = [name for name in Task.CHECKS if name.endswith(("_execute", "_callback"))]
