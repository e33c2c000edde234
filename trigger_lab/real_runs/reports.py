"""What Airflow's replies say of a task instance's own try, and what to do about it."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from ..dag.states import FAILED, QUEUED, RUNNING, SKIPPED, SUCCESS, State
from ..dag.tasks import Task
from ..why.real import Report
from ..why.words import names
from .address import page_of
from .facts import Incident, Instance, TaskFacts
from .kinds import is_a, kind_of

FIX = "Read its log and fix the cause. Then clear the task, with its downstream tasks."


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
                "Look in the scheduler's log for why the executor lost it. Then clear the task.",
                self.log,
            )
        return self._with_target(self._of_a_person() or self._of_its_state())

    def _of_a_person(self) -> Report | None:
        ti, kind = self.ti, self.task.class_name
        skipped = ti.decision.skipped if ti.decision else None
        if ti.state is State.AWAITING_INPUT or (
            ti.state is State.DEFERRED and is_a(kind, "HITLOperator")
        ):
            cause = f"is {ti.state}: it waits for a person's answer."
            return Report(cause, "Answer it under Required Actions, or ask who should.", self.log)
        if ti.state is SUCCESS and skipped and is_a(kind, "ApprovalOperator"):
            cause = f"got the answer Reject, and so succeeded at {self.at(ti.end_date)} and skipped {names(skipped)}."
            return Report(cause, "To ask again, clear it with its downstream tasks.", self.log)
        if ti.state is SUCCESS and skipped and kind_of(kind) is Task:
            return Report(
                f"ran and succeeded at {self.at(ti.end_date)}, and skipped {names(skipped)}."
            )
        return None

    def _of_its_state(self) -> Report | None:
        ti, ended = self.ti, self.at(self.ti.end_date)
        if ti.state is FAILED and self.task.class_name == "LoopGateOperator":
            return Report(
                f"is the gate of a loop, and failed at {ended}: `until` was still false at "
                "`max_iterations`, or it raised an error.",
                "Its log says which. Fix the loop's work or its limit, and clear the gate.",
                self.log,
            )
        if ti.state is FAILED:
            return Report(
                f"ran and failed at {ended}{self._which_try()}. Its log says why.", FIX, self.log
            )
        if ti.state is SKIPPED:
            action = "If it should have done its work, read its log."
            return Report(f"ran and skipped itself at {ended}. Its log says why.", action, self.log)
        if ti.state is QUEUED:
            cause = f"has been queued since {self.at(ti.queued_when)}: it has its slot, and waits for a worker."
            return Report(
                cause, "If that lasts, see whether the workers of its queue are up.", self.log
            )
        if ti.state is State.UP_FOR_RETRY:
            return self._retry()
        if ti.state in (SUCCESS, RUNNING):
            return None
        cause = f"has started, and is {ti.state}, which no child counts as finished."
        return Report(cause, "Its log says what it waits for.", self.log)

    def _which_try(self) -> str:
        number, most = self.ti.try_number, self.ti.max_tries + 1
        if not number or max(number, most) == 1:
            return ""
        return (
            f", on try {number} of {most}, and was not retried"
            if number < most
            else f", on try {number}"
        )

    def _retry(self) -> Report:
        ti, task = self.ti, self.task
        # Airflow 3.4 has already made the next try, which has no end. Older ones show the last.
        failed = (ti.try_number or 1) - (ti.end_date is None)
        due = "after its `retry_delay`"
        if ti.retry_at:
            due = f"at {self.at(ti.retry_at)}"
        elif ti.end_date and not task.retry_exponential_backoff:
            due = f"at {self.at(ti.end_date + task.retry_delay)}"
        cause = f"is up_for_retry: try {failed} of {ti.max_tries + 1} failed, and the next is due {due}."
        return Report(
            cause, f"Read the log of try {failed}. Wait, or clear the task to try now.", self.log
        )

    def _with_target(self, own: Report | None) -> Report | None:
        """A TriggerDagRunOperator, if the DAG that it triggers has failed or stands still."""
        target = self.ti.triggered
        if not target:
            return own
        page = page_of(self.incident, target.dag_run_id, dag_id=target.dag_id)
        text = (
            f"{own.cause if own else f'is {self.ti.state}.'} It triggers the DAG `{target.dag_id}`"
        )
        if target.state == "failed":
            return Report(
                f"{text}, whose run failed.", f"Ask why that run of `{target.dag_id}` failed.", page
            )
        if target.is_paused and target.state != "success":
            return Report(f"{text}, which is paused.", f"Unpause `{target.dag_id}`.", page)
        if self.ti.state is SUCCESS:
            return Report(f"{text}, whose run is {target.state or 'unknown'}.")
        if target.state in ("queued", "running"):
            return Report(
                f"{text}, whose run is {target.state}.",
                f"Ask what holds that run of `{target.dag_id}`.",
                page,
            )
        return own._replace(cause=f"{text}.") if own else None

    def too_slow(self, limit: str) -> Report:
        ti = self.ti
        since = (
            f"had been running since {self.at(ti.start_date)}"
            if ti.was_tried
            else "had not finished"
        )
        return Report(
            f"{since} when the run hit its `dagrun_timeout` of {limit}, so Airflow skipped it.",
            "Find out from its log why it was slow, or raise `dagrun_timeout`. Then clear it.",
            self.log,
        )

    def left_behind(self, parents: str, then: str, now: str) -> Report:
        """Its state is from an earlier try of these parents."""
        return Report(
            f"is {self.ti.state} because {then} on an earlier try. Then {parents} was cleared "
            f"without it, and now {now}.",
            f"Clear `{self.ti.name}`, with its downstream tasks.",
            self.log,
        )
