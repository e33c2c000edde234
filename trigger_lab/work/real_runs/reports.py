"""What Airflow's replies say of a task instance's own try, and what to do about it."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from ...dag.states import FAILED, FINAL, QUEUED, RUNNING, SKIPPED, SUCCESS, State
from ...dag.tasks import Task
from ...why.real import Report
from ...why.words import names
from .address import page_of
from .facts import Incident, Instance, TaskFacts
from .kinds import is_a, kind_of

FIX = "Read the task's log and fix the cause. Then clear the task, with its downstream tasks."


@dataclass
class Reporter:
    """For one instance. Each cause is the rest of a sentence that starts with its name."""

    incident: Incident
    run_id: str
    task: TaskFacts
    ti: Instance
    at: Callable[[datetime | None], str]  # a time in words

    @property
    def log(self) -> str:
        return page_of(self.incident, self.run_id, self.ti)

    def report(self) -> Report | None:
        """None where the simulator's own words say it all."""
        if self.ti.died_in_queue:
            return Report(
                f"was queued at {self.at(self.ti.queued_when)}, and failed before a worker had "
                "started it. Its code did not run.",
                "Read in the scheduler's log why the executor lost the task. Then clear the task.",
                self.log,
            )
        return self._with_target(self._of_a_person() or self._of_its_state())

    def _of_a_person(self) -> Report | None:
        ti, kind = self.ti, self.task.class_name
        is_asking = ti.state is State.DEFERRED and is_a(kind, "HITLOperator")  # before Airflow 3.3
        if ti.state is State.AWAITING_INPUT or is_asking:
            cause = f"is {ti.state}: it waits for a person's answer."
            return Report(cause, "Answer under Required Actions, or find out who should.", self.log)
        if ti.decision and ti.decision.skipped and is_a(kind, "ApprovalOperator"):
            cause = f"succeeded at {self.at(ti.end_date)} with the answer Reject."
            return Report(cause, "To ask again, clear the task and its downstream tasks.", self.log)
        return None

    def _of_its_state(self) -> Report | None:
        ti, ended = self.ti, self.at(self.ti.end_date)
        if ti.state is FAILED and self.task.class_name == "LoopGateOperator":
            return Report(
                f"is the gate of a loop, and failed at {ended}: `until` was still false at "
                "`max_iterations`, or it raised an error.",
                "Read its log. Then fix the tasks in the loop, or raise `max_iterations`.",
                self.log,
            )
        if ti.state is FAILED:
            cause = f"ran and failed at {ended}{self._which_try()}. Its log says why."
            return Report(cause, FIX, self.log)
        if ti.state is SKIPPED:
            action = "If the task should have done its work, read its log."
            return Report(f"ran and skipped itself at {ended}. Its log says why.", action, self.log)
        if ti.state is QUEUED:
            cause = f"has been queued since {self.at(ti.queued_when)}, and waits for a worker."
            return Report(cause, "If it stays queued, check that its queue has workers.", self.log)
        if ti.state is State.UP_FOR_RETRY and ti.try_number:
            return self._retry()
        if ti.decision and ti.decision.skipped and kind_of(self.task.class_name) is Task:
            return Report(
                f"ran and succeeded at {ended}, and skipped {names(ti.decision.skipped)}."
            )
        if ti.state in (SUCCESS, RUNNING):
            return None
        cause = f"has started, and is {ti.state}. For its children, it is unfinished."
        return Report(cause, "The task's log says what it waits for.", self.log)

    def _which_try(self) -> str:
        number, most = self.ti.try_number or 1, self.ti.max_tries + 1
        if number < most:
            return f", on try {number} of {most}, and was not retried"
        return f", on try {number}" if number > 1 else ""

    def _retry(self) -> Report:
        ti, task = self.ti, self.task
        # Airflow 3.4 has already made the next try, which has no end. Older ones show the last.
        failed = (ti.try_number or 1) - (ti.end_date is None)
        due = ti.retry_at
        if not due and ti.end_date and task.retry_exponential_backoff == 0:
            due = ti.end_date + task.retry_delay
        when = f"at {self.at(due)}" if due else "after its retry delay"
        return Report(
            f"is up_for_retry: try {failed} of {ti.max_tries + 1} failed. The next is due {when}.",
            f"Read the log of try {failed}. Wait, or clear the task to try now.",
            self.log,
        )

    def _with_target(self, own: Report | None) -> Report | None:
        """A TriggerDagRunOperator names the DAG that it triggers, and how that one stands."""
        target = self.ti.triggered
        if not target:
            return own
        dag, state = f"`{target.dag_id}`", target.state
        page = page_of(self.incident, target.dag_run_id, dag_id=target.dag_id)
        own = own or Report("succeeded." if self.ti.state is SUCCESS else "is running.")
        text = f"{own.cause} It triggers the DAG {dag}"
        if state == "failed":
            return Report(f"{text}, whose run failed.", f"Ask why that run of {dag} failed.", page)
        if target.is_paused and state != "success":
            return Report(f"{text}, which is paused.", f"Unpause {dag}.", page)
        if state in ("queued", "running") and self.ti.state not in FINAL:
            return Report(
                f"{text}, whose run is {state}.", "Ask why that run has not finished.", page
            )
        return own._replace(cause=f"{text}.")

    def too_slow(self, limit: str) -> Report:
        since = "had not finished"
        if self.ti.was_tried and self.ti.start_date:
            since = f"had started at {self.at(self.ti.start_date)}, and had not finished"
        return Report(
            f"{since} when the run hit its `dagrun_timeout` of {limit}, so Airflow skipped it.",
            "Read in its log why the task was slow, or raise `dagrun_timeout`. Then clear it.",
            self.log,
        )

    def left_behind(self, parents: str, then: str, now: str) -> Report:
        """Its state is from an earlier try of these parents."""
        return Report(
            f"is {self.ti.state} because {then} on an earlier try. Then {parents} was cleared "
            f"without its downstream tasks, and now {now}.",
            f"Clear `{self.ti.name}`, with its downstream tasks.",
            self.log,
        )
