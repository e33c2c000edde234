"""What we keep of Airflow's replies, under Airflow's own names. A saved run holds just this."""

from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, Literal, TypeVar

from pydantic import (
    AfterValidator,
    AliasChoices,
    AliasPath,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from ...dag.errors import LabError
from ...dag.states import FAILED, NONE, SKIPPED, UPSTREAM_FAILED, State

FORMAT = 2  # it only adds fields to format 1
DECISION_KEY = "skipmixin_key"  # the XCom in which a branch or a short circuit stores its decision


def printable(text: str, without: str = "`") -> str:
    """Text that a terminal will not obey, and that cannot pass for our own markup."""
    return "".join(char if char.isprintable() and char not in without else "?" for char in text)


def drawable(text: str) -> str:
    """Text that is safe in a figure too."""
    return printable(text, without="`<>$\\")


def _utc(time: datetime) -> datetime:
    if not 1900 < time.year < 3000:
        raise ValueError("the year is out of range")
    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)


def _span(value: Any) -> Any:
    if isinstance(value, dict):
        return f"P{value.get('days', 0)}DT{value.get('seconds', 0)}S"
    return value


def _at(*places: str, default: Any = None, saved: bool = True) -> Any:
    """A field that the replies have in one of these places, such as "class_ref.class_name"."""
    steps = ([int(step) if step.isdigit() else step for step in p.split(".")] for p in places)
    paths = (AliasPath(str(first), *rest) for first, *rest in steps)
    return Field(default, validation_alias=AliasChoices(*paths), exclude=not saved)


Id = Annotated[str, Field(pattern=r"^[\w.-]+$", max_length=250)]
Key = str  # we send it back to Airflow as it is, so it needs `printable` before it is shown
Text = Annotated[str, AfterValidator(lambda text: printable(text))]  # with one parameter
Time = Annotated[datetime, AfterValidator(_utc)]
Span = Annotated[timedelta, BeforeValidator(_span)]
Count = Annotated[int, Field(ge=0, le=2**31)]


class Facts(BaseModel):
    """Fields that are not declared are dropped, and an empty one takes its default."""

    model_config = ConfigDict(defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return {name: value for name, value in given.items() if value is not None and value != ""}


class Release(Facts):
    version: Annotated[str, Field(pattern=r"^[0-9]{1,2}\.[0-9]{1,3}(\.[0-9a-zA-Z.+-]{1,40})?$")]

    @property
    def number(self) -> tuple[int, ...]:
        return tuple(map(int, self.version.split(".")[:2]))


class Health(Facts):
    status: Text | None = _at("status", "scheduler.status")
    heartbeat: Time | None = _at("heartbeat", "scheduler.latest_scheduler_heartbeat")


class Condition(Facts):
    """The assets that start a DAG: `all` or `any` of these parts, or one asset by its name."""

    all: list["Part"] = []
    any: list["Part"] = []
    name: Text = _at(
        "name", "asset.name", "asset_ref.name", "asset_ref.uri", "alias.name", "alias", default=""
    )


Part = Annotated[Condition, BeforeValidator(lambda p: {"name": p} if isinstance(p, str) else p)]


class Asset(Facts):
    id: int
    name: Text = _at("name", "uri", default="")
    uri: Text = _at("uri", default="", saved=False)
    producer: Id | None = _at("producer", "producing_tasks.0.dag_id")


class QueuedEvent(Facts):
    asset_id: int | None = None
    uri: Text | None = None  # Airflow 2 names the asset by this


class BrokenFile(Facts):
    filename: Text
    stack_trace: str


class DagFacts(Facts):
    is_paused: bool = False
    is_stale: bool = False
    is_active: bool = True  # Airflow 2's word for "not stale"
    has_import_errors: bool = False
    scheduling_state: Text = "active"
    file: Text = _at("relative_fileloc", "fileloc", default="", saved=False)
    next_run: Time | None = _at("next_run", "next_dagrun_run_after", "next_dagrun_create_after")
    asset_expression: Part | None = _at("asset_expression", "dataset_expression")
    catchup: bool = False
    max_active_tasks: Count | None = None
    max_active_runs: Count | None = None
    dag_run_timeout: Span | None = None
    version: int | None = _at("version", "latest_dag_version.version_number")

    @property
    def is_gone(self) -> bool:
        return self.is_stale or not self.is_active


class Backfill(Facts):
    max_active_runs: Count
    is_paused: bool = False
    completed_at: Time | None = None


class TaskFacts(Facts):
    task_id: Id
    class_name: Text = _at("class_name", "class_ref.class_name", default="")
    downstream_task_ids: list[Id] = []
    trigger_rule: Text = "all_success"
    rule_now: Text | None = None  # set if this is the task of an older version of the DAG
    is_mapped: bool = False
    depends_on_past: bool = False
    wait_for_downstream: bool = False
    retries: Count = 0
    retry_delay: Span = timedelta(minutes=5)
    retry_exponential_backoff: float | None = None
    pool: Key = "default_pool"
    pool_slots: int = 1
    priority_weight: int = 1
    start_date: Time | None = None
    end_date: Time | None = None


class Decision(Facts):
    """A branch stores what it `followed`, a short circuit what it `skipped`, or else nothing."""

    followed: list[Id] | None = None
    skipped: list[Id] | None = None


class Triggered(Facts):
    """What a TriggerDagRunOperator started."""

    dag_id: Id
    dag_run_id: Key = ""
    state: Text = ""
    is_paused: bool = False


class Instance(Facts):
    task_id: Id
    map_index: Annotated[int, Field(ge=-1)] = -1
    label: Text = _at("rendered_map_index", default="", saved=False)
    state: State = NONE
    try_number: Count | None = None
    max_tries: int = 0
    scheduled_when: Time | None = None
    queued_when: Time | None = None
    start_date: Time | None = None
    end_date: Time | None = None
    retry_at: Time | None = None
    version: int | None = _at("dag_version.version_number", saved=False)
    iteration: int | None = _at("iteration", "loop_iteration.iteration")
    region_id: Key | None = _at("region_id", saved=False)  # these two name a pass of a loop
    region_index: int | None = _at("region_index", saved=False)
    trigger_dag_id: Any = _at("rendered_fields.trigger_dag_id", saved=False)
    # From other replies
    changed_later: bool = False  # well after its end, by a mark or by the run's timeout
    decision: Decision | None = None  # None: it was not asked for, or not given
    earlier_tries: list["Instance"] = []
    triggered: Triggered | None = None

    @property
    def name(self) -> str:
        return self.task_id if self.map_index < 0 else f"{self.task_id}[{self.map_index}]"

    @property
    def was_tried(self) -> bool:
        """Whether its state is that of a try, and not one that was only written onto it."""
        if self.state in (NONE, UPSTREAM_FAILED, State.REMOVED) or self.try_number == 0:
            return False
        return self.state is not SKIPPED or self.start_date != self.end_date

    @property
    def decided(self) -> datetime | None:
        """When the scheduler let it start, or else gave it its state."""
        if not self.was_tried:
            return self.end_date
        return self.scheduled_when or self.queued_when or self.start_date

    @property
    def died_in_queue(self) -> bool:
        has_started = self.start_date not in (None, self.end_date)
        return self.state is FAILED and bool(self.queued_when) and not has_started

    @property
    def has_empty_list(self) -> bool:
        """Airflow skips a task whose list is empty without writing a time, unlike any other."""
        is_bare = not (self.start_date or self.end_date or self.try_number)
        return self.state is SKIPPED and self.map_index < 0 and is_bare


class Holder(Facts):
    """A task instance, of any DAG, that has slots of a pool."""

    dag_id: Id
    dag_run_id: Key
    logical_date: Time | None = _at("logical_date", "execution_date")
    task_id: Id
    map_index: int = -1
    operator: Text = ""
    pool: Key
    pool_slots: int = 1
    start_date: Time | None = None


class Pool(Facts):
    name: Key
    slots: int
    include_deferred: bool = False


class RunFacts(Facts):
    dag_run_id: Key = ""
    logical_date: Time | None = _at("logical_date", "execution_date")
    run_after: Time | None = None
    run_type: Text = "scheduled"
    state: Literal["queued", "running", "success", "failed"] | None = None
    start_date: Time | None = None
    end_date: Time | None = None
    last_scheduling_decision: Time | None = None
    version: int | None = _at("version", "dag_versions.0.version_number")
    instances: list[Instance] = []

    def timed_out(self, limit: float | None) -> bool:
        if not (limit and self.state == "failed" and self.start_date and self.end_date):
            return False
        return (self.end_date - self.start_date).total_seconds() >= limit

    def cut_off(self, ti: Instance, limit: float | None) -> bool:
        """Whether this instance was skipped as the run timed out. Airflow 2 writes no time then."""
        if not (ti.state is SKIPPED and limit and self.start_date and self.timed_out(limit)):
            return False
        if ti.end_date is None:
            return bool(ti.try_number or ti.start_date)
        return ti.changed_later or (ti.end_date - self.start_date).total_seconds() >= limit


class Incident(Facts):
    """One run, last in `runs`, after those earlier ones that it waits for. A DAG may have none."""

    trigger_lab_run: int = FORMAT
    airflow: Release
    seen: Time | None = None
    dag_id: Id
    is_about_dag: bool = False  # the address named no run, so this is the latest
    health: Health | None = None
    dag: DagFacts | None = None
    tasks: list[TaskFacts] = []
    runs: list[RunFacts]
    running_runs: Count | None = None  # how many count against the same limit as a queued run
    running: list[RunFacts] = []
    backfill: Backfill | None = None
    assets: list[Asset] = []
    queued_assets: list[Text] | None = None
    pools: list[Pool] | None = None
    holders: list[Holder] = []
    unknown: list[Text] = []  # a sentence for each thing that could not be found out
    root: Text = _at("root", default="", saved=False)  # the address of this Airflow
    import_error: Text = _at("import_error", default="", saved=False)

    @property
    def tasks_by_id(self) -> dict[str, TaskFacts]:
        return {task.task_id: task for task in self.tasks}

    def looks_back(self, run: RunFacts) -> bool:
        """Whether a task of this run has no state, and depends on the previous run."""
        names = {t.task_id for t in self.tasks if t.depends_on_past or t.wait_for_downstream}
        return any(ti.state is NONE and ti.task_id in names for ti in run.instances)


Some = TypeVar("Some", bound=Facts)


def checked(kind: type[Some], given: Any, source: str) -> Some:
    """These facts, or one line on what is wrong with them, which quotes no value."""
    try:
        return kind.model_validate(given)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"][:8])) or "its content"
        text = f"{source} is not in Airflow's format: {place}: {first['msg']}."
        raise LabError(printable(text)) from None
