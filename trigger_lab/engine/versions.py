"""Everything that differs between Airflow versions. No other module compares versions."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from ..dag.errors import LabError
from ..dag.parameters import check_types
from ..dag.states import SUCCESS
from ..dag.trigger_rule import OLD_RULE_NAMES, R, TriggerRule, known_rule
from .rules import RULES, RUN, SKIP, TABLE, Clauses, as_soon_as, when_done


def _number(version: str) -> int:
    major, minor = version.split(".")[:2]
    return 100 * int(major) + int(minor)


@dataclass(frozen=True, eq=False)
class Version:
    """How one Airflow version behaves. The defaults describe the newest."""

    name: str
    old_rule_names: tuple[str, ...] = ()
    rules: Mapping[TriggerRule, Clauses] = field(default_factory=lambda: RULES)
    # Forced skips
    skip_spares_started: bool = True
    marked_task_can_finish: bool = False
    skips_reach_all_descendants: bool = False  # those of soft_fail and LatestOnly
    skip_is_remembered: bool = True
    # Mapping
    branch_skips_items: bool = True  # a plain task's decision reaches a mapped child's items
    short_circuit_skips_items: bool = True
    short_circuit_reaches_far_in_group: bool = True
    early_rules_see_own_item: bool = True
    join_in_group_waits_for_items: bool = True
    join_in_group_is_skipped: bool = False
    # Stopping a run
    fail_fast_overwrites_upstream_failed: bool = False
    fail_fast_races_rule: bool = False
    timeout_skips_unstarted: bool = True
    # Repairs
    marking_twice_is_refused: bool = True
    clear_alone_takes_setups: bool = True
    # Tries and hooks
    try_counts_before_retry: bool = True
    post_execute_after_skipping: bool = False
    success_callback_after_skip: bool = False
    # Sensors
    sensor_timeout_is_retried: bool = False
    reschedule_clock_spans_tries: bool = False
    deferred_timeout_is_retried: bool = False
    deferred_timeout_honours_soft_fail: bool = True
    deferred_timeout_honours_never_fail: bool = True
    execution_timeout_ends_deferral: bool = False
    # Scheduling
    teardown_waits_for_scope: bool = True
    max_active_tasks_per_run: bool = True
    deferred_counts_as_active: bool = True
    # Starting runs
    run_starts_at_interval_end: bool = False
    catchup_by_default: bool = False
    schedule_needs_start_date: bool = False
    run_for_each_asset_event: bool = True  # unless the condition has an AND
    asset_run_has_date: bool = False
    latest_only_needs_interval: bool = False  # with a trigger timetable, no run is the latest
    # TriggerDagRunOperator
    triggered_run_is_manual: bool = False
    trigger_can_fail_when_paused: bool = True
    existing_run_is_retried: bool = False
    reset_needs_same_id: bool = True
    failed_target_is_retried: bool = True
    trigger_retry_reconnects: bool = True
    trigger_wait_times_out: bool = False
    # Spelling in a DAG file
    has_task_sdk: bool = True
    empty_group_passes_edges_on: bool = True
    exceptions_module: str = "airflow.sdk.exceptions"
    fail_fast_name: str = "fail_fast"
    # Set where only part of the version is modelled
    covers_only: str = ""

    @cached_property
    def rule_names(self) -> list[str]:
        """The rules that this version has, by today's names."""
        number = _number(self.name)
        return [rule.value for rule in R if _number(TABLE[rule].since or "1.0") <= number]

    def rule(self, name: str) -> TriggerRule:
        """The rule of that name, if this version takes the name."""
        check_types(rule=name)
        if name in self.old_rule_names:
            return OLD_RULE_NAMES[name]
        if name in OLD_RULE_NAMES:
            raise LabError(
                f"Airflow {self.name} does not take the trigger rule {name!r}. "
                f"Its name today is {OLD_RULE_NAMES[name]!r}."
            )
        rule = known_rule(name)
        if rule not in self.rule_names:
            old = [old for old in self.old_rule_names if OLD_RULE_NAMES[old] is rule]
            raise LabError(
                f"Airflow {self.name} has no trigger rule {rule!r}: it came with Airflow "
                f"{TABLE[rule].since}. "
                + (f"Here it is called {old[0]!r}." if old else "Pick another rule or version.")
            )
        return rule


V3_4 = Version("3.4")
V3_1 = replace(
    V3_4,
    name="3.1",
    skip_spares_started=False,
    branch_skips_items=False,
    short_circuit_skips_items=False,
    short_circuit_reaches_far_in_group=False,
    early_rules_see_own_item=False,
    join_in_group_waits_for_items=False,
    clear_alone_takes_setups=False,
    deferred_timeout_honours_never_fail=False,
    fail_fast_overwrites_upstream_failed=True,
    timeout_skips_unstarted=False,
    try_counts_before_retry=False,
    deferred_timeout_honours_soft_fail=False,
    teardown_waits_for_scope=False,
    deferred_counts_as_active=False,
    run_for_each_asset_event=False,
    triggered_run_is_manual=True,
    trigger_can_fail_when_paused=False,
    failed_target_is_retried=False,
    trigger_retry_reconnects=False,
    exceptions_module="airflow.exceptions",
)
V2_11 = replace(
    V3_1,
    name="2.11",
    old_rule_names=("dummy", "none_failed_or_skipped"),
    marked_task_can_finish=True,
    fail_fast_races_rule=True,
    post_execute_after_skipping=True,
    success_callback_after_skip=True,
    reschedule_clock_spans_tries=True,
    deferred_timeout_is_retried=True,
    deferred_timeout_honours_soft_fail=True,
    max_active_tasks_per_run=False,
    run_starts_at_interval_end=True,
    catchup_by_default=True,
    schedule_needs_start_date=True,
    asset_run_has_date=True,
    latest_only_needs_interval=True,
    existing_run_is_retried=True,
    reset_needs_same_id=False,
    failed_target_is_retried=True,
    trigger_wait_times_out=True,
    marking_twice_is_refused=False,
    short_circuit_skips_items=True,
    join_in_group_is_skipped=True,
    clear_alone_takes_setups=True,
    execution_timeout_ends_deferral=True,
    empty_group_passes_edges_on=False,
    has_task_sdk=False,
    fail_fast_name="fail_stop",
)
V1_10 = replace(
    V2_11,
    name="1.10",
    old_rule_names=("dummy",),
    rules={
        **RULES,
        R.NONE_FAILED: RULES[R.NONE_FAILED_MIN_ONE_SUCCESS],
        R.ONE_SUCCESS: (as_soon_as(SUCCESS, then=RUN), when_done(then=SKIP)),
    },
    skips_reach_all_descendants=True,
    skip_is_remembered=False,
    sensor_timeout_is_retried=True,
    covers_only="the trigger rules, forced skips and sensor timeouts of 1.10.5",
)
VERSIONS = {version.name: version for version in (V3_4, V3_1, V2_11, V1_10)}
NEWEST = V3_4.name


def get_version(name: object) -> Version:
    """The version of that name, such as "3.4"."""
    if isinstance(name, str) and name in VERSIONS:
        return VERSIONS[name]
    choices = ", ".join(map(repr, VERSIONS))
    raise LabError(f"Unknown Airflow version {name!r}. Choose one of these strings: {choices}.")


def nearest(release: str) -> str:
    """The modelled version that is nearest to a real release, such as "3.0.6"."""
    return min(VERSIONS, key=lambda name: abs(_number(name) - _number(release)))
