"""The kinds of task."""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy
from datetime import datetime
from typing import Any, ClassVar, Self

from . import arguments as check
from .dag import DAG, Node, where
from .errors import LabError
from .outcomes import MAX_MAP_LENGTH, Each, PerItem, Script, Wait, steps, to_script
from .rules import R
from .states import SUCCESS
from .versions import known_rule

HOOKS = (
    *("pre_execute", "on_execute_callback", "post_execute", "on_success_callback"),
    *("on_retry_callback", "on_failure_callback", "on_skipped_callback"),
)


def _rule_name(name: str, value: Any) -> str:
    known_rule(value)
    return str(value)  # an old name stays as written: the version decides whether it works


class Task(check.Arguments, Node):
    """An ordinary task: any operator or `@task` function. `Task("load", retries=2)`

    Airflow's arguments: trigger_rule, retries, retry_delay, execution_timeout, pool, pool_slots,
    priority_weight, weight_rule, max_active_tis_per_dag, max_active_tis_per_dagrun,
    depends_on_past, wait_for_downstream, start_date, end_date, hooks and callbacks.
    The simulator's own: `duration` (10 seconds) and `outcome` (what its code usually does).
    """

    OWN = ("task_id", "dag", "expands_over", "map_length", "not_modelled")
    CHECKS: ClassVar[dict[str, check.Check]] = {
        "trigger_rule": _rule_name,
        "retries": check.whole(0, 1000),
        **dict.fromkeys(("retry_delay", "max_retry_delay", "execution_timeout"), check.seconds),
        "pool": check.pool_name,
        "pool_slots": check.whole(1),
        "priority_weight": check.whole(-(2**31)),
        "weight_rule": check.one_of("downstream", "upstream", "absolute"),
        **dict.fromkeys(("max_active_tis_per_dag", "max_active_tis_per_dagrun"), check.whole(0)),
        **dict.fromkeys(("depends_on_past", "wait_for_downstream"), check.flag),
        **dict.fromkeys(("start_date", "end_date"), check.moment),
        **dict.fromkeys(("is_setup", "is_teardown", "on_failure_fail_dagrun"), check.flag),
        **dict.fromkeys(HOOKS, check.anything),
        "duration": check.seconds,
        "outcome": lambda _, value: to_script(value),
    }
    trigger_rule: str = R.ALL_SUCCESS
    retries = 0
    retry_delay: float = 300
    max_retry_delay: float | None = None  # caps only a growing delay
    execution_timeout: float | None = None
    pool = "default_pool"
    pool_slots = priority_weight = 1
    weight_rule = "downstream"
    max_active_tis_per_dag: int | None = None
    max_active_tis_per_dagrun: int | None = None
    depends_on_past = wait_for_downstream = False
    start_date: datetime | None = None
    end_date: datetime | None = None
    is_setup = is_teardown = on_failure_fail_dagrun = False
    pre_execute = on_execute_callback = post_execute = on_success_callback = None
    on_retry_callback = on_failure_callback = on_skipped_callback = None
    duration: float = 10
    outcome: Script = to_script(SUCCESS)
    expands_over: tuple[str, ...] = ()
    map_length: int | None = None  # None: not mapped
    not_modelled = ""  # what a loaded task does that the simulator leaves out

    def __init__(self, task_id: str, *, dag: DAG | None = None, **arguments: Any) -> None:
        self.dag, group = where(dag, check.key("task_id", task_id))
        self.task_id = check.key("task_id", (group.prefix if group else "") + task_id)
        defaults = {k: v for k, v in self.dag.default_args.items() if k in self.CHECKS}
        self.set_arguments(defaults | arguments)
        if self.is_teardown and "trigger_rule" not in arguments:
            self.as_teardown()
        self.dag.claim(self.task_id)
        self.dag.task_dict[self.task_id] = self
        self.dag.editable_graph().add_node(self.task_id)
        for group_id in group.lineage if group else ():
            self.dag.groups[group_id].append(self.task_id)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.task_id}>"

    def roots(self) -> list[str]:
        return [self.task_id]

    leaves = roots

    def copy_into(self, dag: DAG) -> Self:
        twin = copy(self)
        twin.__dict__["dag"] = dag
        return twin

    @property
    def looks_back(self) -> bool:
        """Whether the previous run can hold this task back."""
        return self.depends_on_past or self.wait_for_downstream

    def as_setup(self) -> Self:
        """Mark this task as a setup."""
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
        for setup in [setups] if isinstance(setups, Task) else setups:
            setup.as_setup()
        return self

    def expand(self, over: Task | Sequence[Any]) -> Self:
        """Map this task over a list, or over the list that the task `over` returns.

        A returned list has three items, unless a `PerItem` outcome says otherwise.
        """
        if isinstance(over, Task):
            over >> self
            self.expands_over, self.map_length = (*self.expands_over, over.task_id), 3
        elif isinstance(over, list | tuple | range):
            self.map_length = check.whole(0, MAX_MAP_LENGTH)("The list's length", len(over))
        else:
            raise LabError(f"expand() takes a task or a list, not {over!r}.")
        return self

    def check_script(self, script: Script) -> None:
        """Refuse an outcome that this kind of task cannot have."""
        if isinstance(script, PerItem):
            if self.map_length is None:
                raise LabError(f"{self.task_id} is not mapped, so PerItem needs its expand().")
            check.whole(0, MAX_MAP_LENGTH)(f"The length of {self.task_id}", len(script))
        if isinstance(script, Each):
            for part in script:
                self.check_script(part)
        elif isinstance(script, Wait):
            if not isinstance(self, Sensor):
                raise LabError(f"Only a Sensor can Wait, and {self.task_id} is not one.")
            if isinstance(script.until, str):
                self.dag.get_task(script.until)
        elif script.returns is not None and not self.can_return(script.returns):
            raise LabError(
                f"{self.task_id} is a {type(self).__name__}, so it cannot return that. A Branch "
                "takes a list of task ids, a ShortCircuit True or False, and any task 'success', "
                "'failed' or 'skipped'."
            )

    def can_return(self, value: Any) -> bool:
        return False


class Empty(Task):
    """Airflow's EmptyOperator: it succeeds at once and needs no slot, unless it has callbacks."""

    duration: float = 0

    def check_script(self, script: Script) -> None:
        plain = Task.outcome
        if any(step != plain and getattr(step, "raised_in", "execute") == "execute"
               for step in steps(script)):  # fmt: skip
            raise LabError(f"{self.task_id} is Empty and has no code. Make it a Task instead.")


class Branch(Task):
    """A task that picks which children run. Its outcome is a list of task ids; [] picks none."""

    def can_return(self, value: Any) -> bool:
        return isinstance(value, tuple) and all(isinstance(name, str) for name in value)


class ShortCircuit(Task):
    """A task that skips everything below it when its outcome is False.

    With ignore_downstream_trigger_rules=False it skips only its direct children.
    """

    CHECKS: ClassVar = Task.CHECKS | {"ignore_downstream_trigger_rules": check.flag}
    ignore_downstream_trigger_rules = True

    def can_return(self, value: Any) -> bool:
        return isinstance(value, bool)


class LatestOnly(Task):
    """A task that skips its direct children in every run but the latest.

    The outcome False makes it act as in an older run.
    """

    def can_return(self, value: Any) -> bool:
        return value is False


class Sensor(Task):
    """A task that pokes until something is true. Give it a `Wait` outcome to make it wait.

    Further arguments: mode ("poke" or "reschedule"), deferrable, poke_interval, timeout,
    soft_fail, silent_fail, never_fail.
    """

    CHECKS: ClassVar = Task.CHECKS | {
        "mode": check.one_of("poke", "reschedule"),
        **dict.fromkeys(("poke_interval", "timeout"), check.seconds),
        **dict.fromkeys(("deferrable", "soft_fail", "silent_fail", "never_fail"), check.flag),
    }
    mode = "poke"
    poke_interval: float = 60
    timeout: float = 7 * 86400
    deferrable = soft_fail = silent_fail = never_fail = False


TASK_ARGUMENTS = Sensor.CHECKS.keys() | ShortCircuit.CHECKS.keys()
