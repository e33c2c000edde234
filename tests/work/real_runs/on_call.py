"""What `why` must say of each staged incident, on a real server and on its saved replies."""

import re
from typing import NamedTuple
from urllib.parse import quote, quote_plus

from trigger_lab.cli import main


class Case(NamedTuple):
    """Patterns for the first three lines. That of the address is in Airflow 3's form."""

    dag_id: str
    cause: str
    action: str
    page: str
    run: int | None = None  # the run whose page is given, from the oldest. None gives the DAG's
    task: str = ""
    only_on: str = ""


LOG = "/dags/{}/runs/[^/]+/tasks/{}$"
DEADLOCK = (
    r"max_active_runs is 2. Still running: \S+ and \S+\. This is a deadlock",
    "^Raise max_active_runs by one",
    "/dags/deadlock/runs/[^/]+$",
)
CASES = [
    Case("broken", "has an import error.*No module named 'no_such_package'", "^Fix the file", "/$"),
    Case("paused", "^The DAG is paused", "^Unpause the DAG", "/dags/paused$"),
    Case("never_on", "^The DAG is paused", "^Unpause the DAG", "/dags/never_on$"),
    Case("gone", "^The DAG is stale", "^Deploy the DAG file again", "(/dags/gone|/)$"),
    Case("needs_both", "waits for the asset rates. .*only orders", "the DAG rates", "/dags/rates$"),
    Case("deadlock", *DEADLOCK),
    Case("deadlock", *DEADLOCK, run=0),
    Case("deadlock", *DEADLOCK, run=1, task="add_up"),
    Case(
        "backfilled",
        "backfill's own max_active_runs is 1. Still running: backfill\\S+$",
        "^Wait",
        "/backfills$",
        run=1,
        only_on="3.4",
    ),
    Case("by_hand", "queued until its (run_after|logical date), .* 2099-01-01", "^Wait", "/later$"),
    Case(
        "died",
        "^no_worker was queued .* code did not run",
        "scheduler's log",
        LOG.format("died", "no_worker"),
    ),
    Case(
        "cleared_alone",
        "^report is upstream_failed because load failed on an earlier try",
        "^Clear report",
        LOG.format("cleared_alone", "report"),
    ),
    Case(
        "changed",
        "^second was skipped by its own rule .* all_failed",
        "change the DAG",
        "/second$",
        only_on="3.4",
    ),
    Case(
        "changed",
        "^second is skipped, which is unexplained.*DAG may have changed",
        "DAG file",
        "/second$",
        only_on="2.11",
    ),
    Case(
        "starts_failing",
        "the DAG target_fails, whose run failed",
        "of target_fails",
        "/dags/target_fails/runs/manual",
    ),
    Case(
        "starts_paused",
        "the DAG target_paused, which is paused",
        "^Unpause target_paused",
        "/dags/target_paused/runs/",
    ),
    Case(
        "retrying",
        r"try 1 of 4 failed. The next is due at \S+ UTC on 20",
        "log of try 1",
        "/flaky$",
    ),
    Case(
        "too_slow", "^slow had started .* dagrun_timeout of 30 s", "why the task was slow", "/slow$"
    ),
    Case("too_slow", "^after_slow .*dagrun_timeout", "", "", task="after_slow"),
    Case(
        "waits_too_long",
        "^file .* dagrun_timeout of 30 s",
        "why the task was slow",
        "/file$",
        task="file",
    ),
    Case(
        "waits_too_long",
        "^flaky .* dagrun_timeout of 30 s",
        "why the task was slow",
        "/flaky$",
        task="flaky",
    ),
    Case(
        "asks",
        "^approve is awaiting_input: it waits for a person",
        "^Answer under",
        "/approve$",
        only_on="3.4",
    ),
    Case(
        "rejected",
        "with the answer Reject. As a result, deploy was skipped",
        "ask again",
        "/approve$",
        only_on="3.4",
    ),
    Case(
        "looping",
        r"gate \(pass 2\) is the gate of a loop.* As a result, after is upstream_failed",
        "raise max_iterations",
        "_gate$",
        only_on="3.4",
    ),
    Case(
        "labels",
        r"^send\[1\] \(Peru\) ran and failed",
        "^Read the task's log",
        "/tasks/send/mapped/1$",
    ),
    Case(
        "gives_up",
        "^fatal .* on try 1 of 4, and was not retried",
        "^Read the task's log",
        "/fatal$",
    ),
    Case(
        "sales_report",
        "^send_report was skipped, because pick_load .* picked delta_load",
        "join's trigger rule",
        "/pick_load$",
        task="send_report",
    ),
    Case(
        "stock_levels",
        "wait_for_file of the DAG partner_feed holds 1",
        "^Free a slot",
        "/pools$",
        task="recount",
    ),
]
SCHEDULER_DOWN = Case("rates", "^The scheduler is down", "restart it", "/$", run=0)


def cases_of(version):
    return [case for case in CASES if case.only_on in ("", version)]


def as_on_3(address):
    """One of Airflow 2's addresses, as Airflow 3 has it."""
    for pattern, new in [
        ("/home$", "/"),
        ("/pool/list/$", "/pools"),
        ("/grid$", ""),
        (r"/grid\?dag_run_id=", "/runs/"),
        ("&task_id=(.*)&tab=logs", r"/tasks/\1"),
        ("&map_index=", "/mapped/"),
    ]:
        address = re.sub(pattern, new, address)
    return address


def check(case, root, run_ids, version, capsys, *options):
    """Ask as the user does. Gives the address that the answer names."""
    address = f"{root}/dags/{case.dag_id}"
    if case.run is not None and version == "2.11":
        address += f"/grid?dag_run_id={quote_plus(run_ids[case.run])}"
    elif case.run is not None:
        address += f"/runs/{quote(run_ids[case.run], safe='')}"
    assert main(["why", address, *filter(None, [case.task]), *options]) == 0
    text = capsys.readouterr().out
    cause, action, page = text.splitlines()[:3]
    assert re.search(case.cause, cause) and re.search(case.action, action), text
    assert page.startswith(root) and re.search(case.page, as_on_3(page)), text
    assert "Unknown, as" not in text, text  # a viewer may read all that we ask for
    return page
