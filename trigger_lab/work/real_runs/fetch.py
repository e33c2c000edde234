"""Which replies one answer needs, and no others."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from heapq import nlargest
from itertools import pairwise
from typing import Any
from urllib.parse import quote

from ...dag.errors import LabError
from ...dag.states import FINAL, SCHEDULED, SKIPPED, SUCCESS
from . import facts
from .client import Client, Forbidden, NotFound
from .facts import Incident, Instance, RunFacts, Some, TaskFacts, checked, printable
from .kinds import SKIPPERS, is_a, kind_of, may_skip_others

Progress = Callable[[int, int], None]
PAGE, MOST_ROWS = 1000, 300_000  # a server gives at most its own maximum_page_limit at once
MOST_RUNS, MOST_LOOKUPS = 17, 50  # in one run, we ask for the tries or targets of so many instances
MARKING = timedelta(seconds=30)  # a task's own writes are over this long after its end


class Fetcher:
    """Reads the DAG and the run at the client's address."""

    def __init__(self, client: Client, release: facts.Release, progress: Progress) -> None:
        self.client, self.address, self.progress = client, client.address, progress
        self.dag, self.is_2 = f"/dags/{self.address.dag_id}", client.api == "/api/v1"
        self.date = "execution_date" if self.is_2 else "logical_date"
        self.found = Incident(airflow=release, dag_id=self.address.dag_id, runs=[])
        self.found.root, self.found.seen = client.root, datetime.now(UTC)
        self.found.is_about_dag = not (self.address.run_id or self.address.date)

    def incident(self) -> Incident:
        found = self.found
        run = self.named_run() if self.add_dag() else None
        if run:
            self.add_runs(run)
            self.add_pools()
        if found.is_about_dag or not run or run.state in ("queued", "running"):
            with self.optional("whether the scheduler is alive"):
                found.health = self.one(facts.Health, "/health" if self.is_2 else "/monitor/health")
            self.add_import_error()
        if found.is_about_dag and found.dag and found.dag.asset_expression:
            with self.optional("which assets the DAG waits for"):
                self.add_assets()
        if queued := next((run for run in reversed(found.runs) if run.state == "queued"), None):
            self.add_running_runs(queued)
        found.unknown = list(dict.fromkeys(found.unknown))
        return found

    @contextmanager
    def optional(self, what: str) -> Iterator[None]:
        try:
            yield
        except Forbidden:
            self.found.unknown.append(f"Unknown, because your role cannot read it (403): {what}.")
        except NotFound:
            self.found.unknown.append(
                f"Unknown, because this Airflow does not provide it (404): {what}."
            )

    def one(self, kind: type[Some], path: str, what: str = "details", **query: Any) -> Some:
        return checked(kind, self.client.read(path, what, **query), f"The reply with the {what}")

    def rows(self, kind: type[Some], reply: dict[str, Any], key: str) -> list[Some]:
        if not isinstance(reply.get(key), list):
            raise LabError(f"The reply of {self.client.root} has no {key}. Check the address.")
        return [checked(kind, row, f"The list of {key}") for row in reply[key]]

    def pages(self, kind: type[Some], path: str, key: str, **query: Any) -> list[Some]:
        """The whole list, or an error."""
        found, page, what = list[Some](), list[Some](), key.replace("_", " ")
        while True:
            reply = self.client.read(path, what, limit=PAGE, offset=len(found), **query)
            before, page, total = page, self.rows(kind, reply, key), reply.get("total_entries")
            if not isinstance(total, int) or total > MOST_ROWS:
                raise LabError(f"The list of {what} has no count, or over {MOST_ROWS:,} rows.")
            if len(found) < total and page in ([], before):
                raise LabError(
                    f"{self.client.root} gives only {len(found):,} of {total:,} {what}: its next "
                    "page is empty or the same. Try again, or ask if a proxy drops the `offset`."
                )
            found += page
            if kind is Instance and total > len(page):
                self.progress(len(found), total)
            if len(found) >= total:
                return found

    def add_dag(self) -> bool:
        """Gives whether Airflow has the DAG's tasks. Airflow 2 forgets those of a stale DAG."""
        found, what = self.found, f"DAG {self.found.dag_id}"
        try:
            found.tasks = self.rows(TaskFacts, self.client.read(f"{self.dag}/tasks", what), "tasks")
        except NotFound as error:
            with suppress(NotFound):
                found.dag = self.one(facts.DagFacts, self.dag)
            if found.dag and found.dag.is_gone:
                return False
            hint = "A new DAG is also missing while its file has an import error."
            raise LabError(f"{error} {hint}") from None
        with self.optional("the DAG's details: its limits, its timeout and whether it is paused"):
            found.dag = self.one(facts.DagFacts, f"{self.dag}/details")
        return True

    def add_import_error(self) -> None:
        dag = self.found.dag
        if dag and dag.has_import_errors:
            with self.optional("the import error"):
                for error in self.pages(facts.BrokenFile, "/importErrors", "import_errors"):
                    if error.filename == dag.file:
                        last_line = error.stack_trace.strip().rpartition("\n")[2]
                        self.found.import_error = printable(last_line[:200])

    def add_assets(self) -> None:
        found, key = self.found, "datasets" if self.is_2 else "assets"
        found.assets = self.pages(facts.Asset, f"/{key}", key, dag_ids=found.dag_id)
        path = f"{self.dag}/{'datasets/queuedEvent' if self.is_2 else 'assets/queuedEvents'}"
        events = []
        with suppress(NotFound):  # Airflow 2's reply for an empty queue
            events = self.rows(facts.QueuedEvent, self.client.read(path, key), "queued_events")
        queued = {event.uri or event.asset_id for event in events}
        found.queued_assets = [a.name for a in found.assets if a.id in queued or a.uri in queued]

    def newest_runs(self, order: str, **query: str) -> list[RunFacts]:
        reply = self.client.read(f"{self.dag}/dagRuns", "DAG runs", order_by=f"-{order}", **query)
        return self.rows(RunFacts, reply, "dag_runs")

    def named_run(self) -> RunFacts | None:
        run_id, date = self.address.run_id, self.address.date
        if run_id:
            what = f"run {printable(run_id)} of {self.found.dag_id}"
            return self.one(RunFacts, self.path(run_id), what)
        dates = {f"{self.date}_{side}": date for side in ("gte", "lte") if date}
        runs = self.newest_runs(self.date if self.is_2 else "run_after", limit="1", **dates)
        if date and not runs:
            raise LabError(f"{self.found.dag_id} has no run of that date. Check the address.")
        return runs[0] if runs else None

    def path(self, run_id: str, dag_id: str = "") -> str:
        return f"/dags/{dag_id or self.found.dag_id}/dagRuns/{quote(run_id, safe='')}"

    def add_runs(self, run: RunFacts) -> None:
        """This run, and before it each previous run that a task may be waiting for."""
        self.add_instances(run)
        self.use_tasks_of(run)
        self.found.runs = [self.with_details(run)]
        while len(self.found.runs) < MOST_RUNS and (earlier := self.awaited(self.found.runs[0])):
            self.add_instances(earlier)
            self.found.runs.insert(0, self.with_details(earlier))

    def awaited(self, run: RunFacts) -> RunFacts | None:
        """With catchup, a manual run does not count as the previous one."""
        if not (run.logical_date and self.found.looks_back(run)):
            return None
        before = {f"{self.date}_lte": (run.logical_date - timedelta(microseconds=1)).isoformat()}
        earlier = self.newest_runs(self.date, limit="50", **before)
        catchup = self.found.dag and self.found.dag.catchup
        return next((run for run in earlier if not (catchup and run.run_type == "manual")), None)

    def add_instances(self, run: RunFacts) -> None:
        path = f"{self.path(run.dag_run_id)}/taskInstances"
        for _ in range(3):  # rows can move between pages while the run goes on
            run.instances = self.pages(Instance, path, "task_instances")
            if len({(ti.name, ti.iteration) for ti in run.instances}) == len(run.instances):
                return
        raise LabError("Airflow listed a task twice, because the run is changing. Try again.")

    def use_tasks_of(self, run: RunFacts) -> None:
        """From 3.4, the API has each task as it was in the DAG version that its instance used."""
        found = self.found
        latest = found.dag.version if found.dag else None
        if found.airflow.number < (3, 4) or latest in (None, run.version):
            return
        now, found.tasks = {task.task_id: task for task in found.tasks}, []
        versions = dict.fromkeys(now, run.version) | {t.task_id: t.version for t in run.instances}
        for done, (name, version) in enumerate(versions.items(), 1):
            with suppress(NotFound):  # that version does not have the task
                path = f"{self.dag}/tasks/{name}"
                task = self.one(TaskFacts, path, "task", version_number=version or run.version)
                task.rule_now = now.get(name, task).trigger_rule
                found.tasks.append(task)
            self.progress(done, len(versions))

    def with_details(self, run: RunFacts) -> RunFacts:
        """Add what the list of instances leaves out, for those where it can matter."""
        path, tasks = f"{self.path(run.dag_run_id)}/taskInstances", self.found.tasks_by_id
        skipped = {ti.task_id for ti in run.instances if ti.state is SKIPPED}
        deciders, cleared, triggers = [], [], []
        for ti in (ti for ti in run.instances if ti.task_id in tasks):
            task = tasks[ti.task_id]
            is_suspect = may_skip_others(task.class_name) and skipped & {*task.downstream_task_ids}
            if ti.state is SUCCESS and (is_suspect or kind_of(task.class_name) in SKIPPERS):
                deciders.append(ti)
            if ti.max_tries > task.retries and task.downstream_task_ids:
                cleared.append(ti)
            if ti.trigger_dag_id and is_a(task.class_name, "TriggerDagRunOperator"):
                triggers.append(ti)
        self.find_late_changes(path, run)
        with self.optional(f"what branches decided (the XCom {facts.DECISION_KEY})"):
            for ti in deciders:
                ti.decision = self.decision(path, ti)
        with self.optional("the earlier tries of tasks that were cleared"):
            for ti in cleared[:MOST_LOOKUPS]:
                ti.earlier_tries = self.earlier_tries(path, ti)
        for ti in triggers[:MOST_LOOKUPS]:
            with self.optional(f"the run that {ti.task_id} triggered"):
                self.add_triggered(path, ti)
        return run

    def find_late_changes(self, path: str, run: RunFacts) -> None:
        """A mark or a timeout keeps the times of the last try. Only `updated_at` can show them.

        People mark while a run stands still, so it is enough to ask at its longest pauses.
        """
        ends = sorted(ti.end_date for ti in run.instances if ti.end_date)
        pauses = [(after - end, end) for end, after in pairwise([*ends, datetime.now(UTC)])]
        longest = nlargest(4, (pause for pause in pauses if pause[0] > MARKING))
        searches = [(["success", "failed"], end, end + MARKING) for _, end in longest]
        limit = self.found.dag.dag_run_timeout if self.found.dag else None
        if limit and run.start_date and run.timed_out(limit.total_seconds()):
            searches.append((["skipped"], run.start_date + limit, run.start_date + limit))
        by_key = {(ti.name, ti.iteration): ti for ti in run.instances}
        for states, ended, changed in searches:
            query = {"end_date_lte": ended.isoformat(), "updated_at_gte": changed.isoformat()}
            for ti in self.pages(Instance, path, "task_instances", state=states, **query):
                by_key.get((ti.name, ti.iteration), ti).changed_later = True

    def xcom(self, path: str, ti: Instance, key: str) -> Any:
        """Its value, or None if the task has not stored one."""
        query = {"map_index": ti.map_index, "stringify": "false"} | _loop_pass(ti)
        with suppress(NotFound):
            return self.client.read(f"{path}/{ti.task_id}/xcomEntries/{key}", "XCom", **query).get(
                "value"
            )
        return None

    def decision(self, path: str, ti: Instance) -> facts.Decision | None:
        value = self.xcom(path, ti, facts.DECISION_KEY)
        with suppress(LabError):  # an XCom backend of the user's own leaves only a reference here
            return checked(facts.Decision, value or {}, "The XCom")
        return None

    def earlier_tries(self, path: str, ti: Instance) -> list[Instance]:
        path += f"/{ti.task_id}" + (f"/{ti.map_index}" if ti.map_index >= 0 else "")
        reply = self.client.read(f"{path}/tries", "tries", **_loop_pass(ti))
        tries = [each for each in self.rows(Instance, reply, "task_instances") if each.end_date]
        # Airflow 2 leaves a cleared task the number of its last try, until it is scheduled.
        last = (ti.try_number or 0) + (self.is_2 and not ti.was_tried)
        tries = [each for each in tries if each.was_tried and (each.try_number or 0) < last]
        return sorted(tries, key=lambda each: each.try_number or 0)

    def add_triggered(self, path: str, ti: Instance) -> None:
        with suppress(ValueError):  # a template that gave no valid id
            ti.triggered = facts.Triggered(dag_id=ti.trigger_dag_id)
        if target := ti.triggered:
            target.is_paused = self.one(facts.DagFacts, f"/dags/{target.dag_id}/details").is_paused
            if isinstance(run_id := self.xcom(path, ti, "trigger_run_id"), str):
                run = self.one(RunFacts, self.path(run_id, target.dag_id), "run")
                target.dag_run_id, target.state = run_id, run.state or ""

    def add_running_runs(self, queued: RunFacts) -> None:
        """Those that count against the queued run's limit. On Airflow 3 a backfill has its own."""
        found = self.found
        running = self.pages(RunFacts, f"{self.dag}/dagRuns", "dag_runs", state="running")
        is_backfill = queued.run_type == "backfill"
        found.running = [
            r for r in running if self.is_2 or (r.run_type == "backfill") == is_backfill
        ]
        found.running_runs = len(found.running)
        if is_backfill and not self.is_2:
            with self.optional("the backfill's own limit"):
                backfills = self.pages(
                    facts.Backfill, "/backfills", "backfills", dag_id=found.dag_id
                )
                found.backfill = next((each for each in backfills if not each.completed_at), None)
        for run in found.running[:MOST_RUNS] if found.looks_back(queued) else ():
            self.add_instances(run)
            run.instances = [ti for ti in run.instances if ti.state not in FINAL]

    def add_pools(self) -> None:
        """The pools that the DAG uses, and the holders of those that a task is waiting for."""
        found = self.found
        pool_of = {task.task_id: task.pool for task in found.tasks}
        waiting = (ti for run in found.runs for ti in run.instances if ti.state is SCHEDULED)
        wanted = {pool_of.get(ti.task_id) for ti in waiting}
        if not wanted and set(pool_of.values()) <= {"default_pool"}:
            return
        with self.optional("the sizes of the pools, and so whether one is full"):
            pools = self.pages(facts.Pool, "/pools", "pools")
            found.pools = [pool for pool in pools if pool.name in pool_of.values()]
        own = {(found.dag_id, run.dag_run_id) for run in found.runs}
        for pool in (pool for pool in found.pools or () if pool.name in wanted):
            states = ["running", "queued", *(["deferred"] if pool.include_deferred else [])]
            with self.optional("which tasks of other runs hold the pools"):
                path = "/dags/~/dagRuns/~/taskInstances"
                holders = self.pages(
                    facts.Holder, path, "task_instances", pool=pool.name, state=states
                )
                found.holders += [h for h in holders if (h.dag_id, h.dag_run_id) not in own]


def _loop_pass(ti: Instance) -> dict[str, Any]:
    return {"region_id": ti.region_id, "region_index": ti.region_index} if ti.iteration else {}
