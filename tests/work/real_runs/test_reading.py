"""Addresses, logins, what is asked for, and what goes wrong. All servers are our own."""

import re
import shutil
import socket
import ssl
import subprocess
import threading
import time
import traceback
from contextlib import suppress
from types import SimpleNamespace

import pytest

from tests.work.real_runs.mock import PASSWORD, TOKEN, serving
from trigger_lab import LabError, replay
from trigger_lab.cli import main
from trigger_lab.work.real_runs.address import Address, read_address

RUN, QUOTED = "manual__2027-01-04T00:00:00+00:00", "manual__2027-01-04T00%3A00%3A00%2B00%3A00"


@pytest.mark.parametrize("prefix", ["", "/team/airflow"])
@pytest.mark.parametrize(
    ("page", "named"),
    [
        ("/dags/d", ()),
        ("/dags/d/runs?state=failed", ()),
        ("/dags/d/tasks/t", ("", "", "t")),
        (f"/dags/d/runs/{RUN}/", (RUN,)),
        (f"/dags/d/runs/{QUOTED}/tasks/g.t/xcom?try_number=2#top", (RUN, "", "g.t")),
        (f"/dags/d/runs/{RUN}/tasks/t/mapped/3", (RUN, "", "t[3]")),
        (f"/dags/d/runs/{RUN}/tasks/t/mapped", (RUN, "", "t")),
        (f"/dags/d/runs/{RUN}/tasks/group/g", (RUN,)),
        (f"/api/v2/dags/d/dagRuns/{QUOTED}/taskInstances", (RUN,)),
        ("/dags/d/grid", ()),
        (f"/dags/d/grid?dag_run_id={QUOTED}&task_id=t&map_index=3&tab=logs", (RUN, "", "t[3]")),
        (f"/dags/d/grid?dag_run_id={RUN}&task_id=t&map_index=-1", (RUN, "", "t")),
        (
            "/dags/d/grid?execution_date=2027-01-04+18:50:31%2B00:00",
            ("", "2027-01-04T18:50:31+00:00"),
        ),
        ("/dags/d/grid?dag_run_id=pay+%245%2B1", ("pay $5+1",)),
        (f"/log?dag_id=d&task_id=t&execution_date={QUOTED[8:]}", ("", RUN[8:], "t")),
    ],
)
def test_an_address_as_copied_from_the_browser(prefix, page, named):
    root = f"https://airflow.example:8443{prefix}"
    assert read_address(f" {root}{page}\n") == Address(root, "d", *named)


@pytest.fixture
def offline(monkeypatch):
    for name in ("getaddrinfo", "create_connection"):
        monkeypatch.setattr(socket, name, lambda *a, **k: pytest.fail("it used the network"))
    monkeypatch.setenv("AIRFLOW_TOKEN", TOKEN)


def refusal(address, capsys, *options):
    """The one line of the command. Neither it nor the traceback may hold a secret."""
    assert main(["why", address, *options]) == 2
    out, line = capsys.readouterr()
    assert (out, line.count("\n")) == ("", 1) and "secret" not in line
    return line


@pytest.mark.parametrize(
    ("address", "words"),
    [
        ("http://airflow.example/dags/d", "plain HTTP"),
        ("http://127.0.0.1.example/dags/d", "plain HTTP"),
        ("http://192.0.2.1/dags/d", "plain HTTP"),
        ("https://me:secret@airflow.example/dags/d", "Remove the user and password"),
        ("https://airflow.example/home?token=secret", "names no DAG"),
        ("https://airflow.example/dags/..", "names no DAG"),
        ("https://airflow.example:port/dags/d", "no valid host"),
        ("https://console.cloud.google.com/composer/dags/us-central1/env/d/runs", "Airflow UI"),
        ("https://eu-west-1.console.aws.amazon.com/mwaa/home#environments/e", "Airflow UI"),
        ("ftp://airflow.example/dags/d", "must start with https://"),
        ("airflow.example/dags/d?token=secret", "an address with https://"),
    ],
)
def test_an_address_that_is_refused_before_any_connection(offline, capsys, address, words):
    assert words in refusal(address, capsys)


def test_no_password_is_asked_for_over_plain_http(offline, capsys, monkeypatch):
    monkeypatch.setattr("trigger_lab.work.real_runs.client.getpass", pytest.fail)
    assert "plain HTTP" in refusal("http://airflow.example/dags/d", capsys, "--user", "me")


def test_the_user_can_insist_on_plain_http(airflow, monkeypatch):
    monkeypatch.setattr(Address, "is_private", False)
    assert main(["why", page := f"{airflow.root}/dags/invoices"]) == 2 and not airflow.asked
    assert main(["why", page, "--allow-http"]) == 0


def test_it_only_reads_and_only_what_it_needs(airflow):
    for path in [path for path in airflow.replies if path.endswith("/dagRuns")]:
        replay(airflow.root + path)
    lists = "version|health|importErrors|pools|backfills|assets|datasets|queuedEvents?|details"
    parts = r"(dags|tasks|dagRuns)(/[^/]+)?|taskInstances|tries|skipmixin_key|trigger_run_id"
    assert all(m == "GET" and re.search(f"/({lists}|{parts})$", p) for m, p, _ in airflow.asked)
    xcoms = {path.split("/")[-3] for _, path, _ in airflow.asked if "xcom" in path}
    skippers = {"gate", "choose", "is_recount_due", "pick_load", "approve", "refine.pick"}
    assert {"gate", "start"} <= xcoms <= {*skippers, "start"}


def test_a_task_is_taken_from_the_command_or_else_the_page(airflow, capsys):
    [run] = airflow.replies["/dags/sales_report/dagRuns"]["dag_runs"]
    page = f"{airflow.root}/dags/sales_report/runs/{run['dag_run_id']}/tasks/merge"
    for words, start in (([], "merge was skipped"), (["cleanup"], "cleanup ran")):
        assert main(["why", page, *words]) == 0
        assert capsys.readouterr().out.startswith(start)
    assert "Did you mean 'merge'?" in refusal(page, capsys, "marge")


def test_a_run_is_found_by_its_date(monkeypatch):
    monkeypatch.setenv("AIRFLOW_TOKEN", TOKEN)
    with serving("2.11") as airflow:
        page = f"{airflow.root}/log?dag_id=stock_levels&execution_date=2027-01-0{{}}T00:00:00+00:00"
        assert [replay(page.format(day)).state for day in (2, 3)] == ["failed", "running"]
        with pytest.raises(LabError, match="has no run of that date"):
            replay(page.format(9))


def test_a_password_is_asked_for_and_traded_for_a_token(monkeypatch, capsys):
    monkeypatch.setenv("AIRFLOW_TOKEN", "of-another-airflow")
    typed = iter([PASSWORD, "a wrong secret"])
    monkeypatch.setattr("trigger_lab.work.real_runs.client.getpass", lambda prompt: next(typed))
    with serving("3.4") as airflow:
        assert replay(page := f"{airflow.root}/dags/invoices", user="me").state == "success"
        assert {login for *_, login in airflow.asked} == {None, f"Bearer {TOKEN}"}
        assert "refused the login" in refusal(page, capsys, "--user", "me")


def without_end(start, more, pause=0):
    def send(handler):
        with suppress(OSError):
            handler.wfile.write(start)
            while not handler.server.is_over.wait(pause):
                handler.wfile.write(more)

    return send


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (401, "refused the login: it is wrong or expired (401)"),
        (403, "does not let you read the DAG invoices (403)"),
        (404, "has no DAG invoices (404)"),
        (429, "too many requests (429)"),
        (502, "failed to return the DAG invoices (502)"),
        (lambda h: h.send(200, b"<html>Sign in \x1b[2J</html>"), "such as a login page"),
        (lambda h: h.send(200, {"tasks": 3}), "has no tasks"),
        (lambda h: h.send(200, {"tasks": [{"task_id": "secret \x1b[2J"}]}), "task_id: String"),
        (lambda h: None, "cannot be reached"),
        (lambda h: h.send(200, b"[" * 100_000), "nested too deeply"),
        (lambda h: h.send(429, {}, **{"Retry-After": "3600"}), "too many requests (429)"),
        (lambda h: h.send(503, {}, **{"Retry-After": "0"}), "failed to return the DAG invoices"),
        (without_end(b"HTTP/1.0 200 OK\r\n\r\n", b" " * 2**20), "over 100 MB"),
        (without_end(b"HTTP/1.0 302 Found\r\nLocation: /\r\n\r\n", b" " * 2**20), "over 100 MB"),
        (without_end(b"HTTP/1.0 200 OK\r\n\r\n", b" ", 0.1), "did not answer within 0.5 s"),
        (without_end(b"HTTP/1.0 200 OK\r\nSlow: ", b"a", 0.1), "did not answer within 0.5 s"),
        (lambda h: threading.Event().wait(1), "did not answer within 0.5 s"),
    ],
)
def test_each_fault_gets_one_line(airflow, capsys, fault, words):
    airflow.faults["/tasks"] = fault
    timeout = "0.5" if "within" in words else "30"
    assert words in refusal(f"{airflow.root}/dags/invoices", capsys, "--timeout", timeout)


@pytest.mark.parametrize(
    ("pages", "total", "words"),
    [
        (lambda rows, offset: [] if offset else rows[:2], 3, "only 2 of 3 task instances"),
        (lambda rows, offset: rows[:2], 3, "only 2 of 3 task instances"),
        (lambda rows, offset: rows, 10**9, "over 300,000 rows"),
        (lambda rows, offset: rows[:2], None, "has no count"),
    ],
)
def test_a_list_that_is_not_whole_is_refused(airflow, capsys, pages, total, words):
    path = next(p for p in airflow.replies if "/invoices/" in p and p.endswith("Instances"))

    def send(handler):
        offset = int(re.search("offset=([0-9]+)", handler.path)[1])
        rows = pages(airflow.replies[path]["task_instances"], offset)
        handler.send(200, {"task_instances": rows, "total_entries": total})

    airflow.faults["/taskInstances"] = send
    assert words in refusal(f"{airflow.root}/dags/invoices", capsys)


@pytest.mark.parametrize(("header", "wait"), [("2", 2), ("Thu, 01 Jan 2026 00:00:00 GMT", 0)])
def test_a_short_retry_after_is_waited_out(airflow, monkeypatch, header, wait):
    waits = []
    # Only the client's clock is replaced: other threads go on using `time.sleep`.
    clock = SimpleNamespace(time=time.time, sleep=waits.append)
    monkeypatch.setattr("trigger_lab.work.real_runs.client.time", clock)

    def busy_once(handler):
        airflow.faults.clear()
        handler.send(429, {}, **{"Retry-After": header})

    airflow.faults["/tasks"] = busy_once
    assert replay(f"{airflow.root}/dags/invoices").state == "success" and waits == [wait]


def test_a_wrong_prefix_no_login_and_a_broken_token(airflow, capsys, monkeypatch):
    page = f"{airflow.root}/dags/invoices"
    assert "There is no Airflow API at" in refusal(page.replace("/team/a", "/b"), capsys)
    monkeypatch.setenv("AIRFLOW_TOKEN", "a\nsecret")
    with pytest.raises(LabError, match="Copy the token again") as caught:
        replay(page)
    assert "secret" not in "".join(traceback.format_exception(caught.value)[-1:])
    monkeypatch.delenv("AIRFLOW_TOKEN")
    assert "needs a login (401). Set AIRFLOW_TOKEN" in refusal(page, capsys)


def test_the_token_goes_neither_across_a_redirect_nor_to_a_proxy(airflow, capsys, monkeypatch):
    with serving("3.4") as other:
        monkeypatch.setenv("http_proxy", other.root)
        monkeypatch.setenv("no_proxy", "")
        airflow.faults["/tasks"] = lambda h: h.send(307, {}, Location=f"{other.root}/?secret")
        assert "redirects (307)" in refusal(f"{airflow.root}/dags/invoices", capsys)
        assert other.asked == []


def test_tls_is_verified(need, tmp_path, capsys, monkeypatch):
    make = "req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -days 2 -subj /CN=test"
    command = [need(shutil.which("openssl"), "openssl is not on PATH"), *make.split()]
    command += ["-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "cert", tmp_path / "key")
    monkeypatch.setenv("AIRFLOW_TOKEN", TOKEN)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with serving("3.4", tls=tls) as airflow:
        assert "REQUESTS_CA_BUNDLE" in refusal(page := f"{airflow.root}/dags/invoices", capsys)
        assert airflow.asked == []
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "cert"))
        assert replay(page).state == "success"


def test_the_servers_text_stays_text(airflow, capsys):
    odd = "\x1b]0;title\x07\u202e`<img src=x>`\n"
    for row in airflow.replies["/dags/stock_levels/tasks"]["tasks"]:
        row["pool"] = odd if row["task_id"] == "recount" else row["pool"]
    airflow.replies["/importErrors"]["import_errors"][0]["stack_trace"] = odd
    for reply in airflow.replies.values():
        for row in reply.get("task_instances", ()) if isinstance(reply, dict) else ():
            row["rendered_map_index"] = odd
    assert main(["why", f"{airflow.root}/dags/broken"]) == 0
    assert main(["why", page := f"{airflow.root}/dags/stock_levels"]) == 0
    text = capsys.readouterr().out
    assert "img src=x" in text and text.replace("\n", "").isprintable()
    assert "<img" not in replay(page).why()._repr_html_()


def test_rows_that_move_between_pages_are_not_taken_for_the_run(airflow, capsys):
    path = next(p for p in airflow.replies if "/invoices/" in p and p.endswith("Instances"))
    rows = airflow.replies[path]["task_instances"]
    rows[0] = rows[1]
    assert "listed a task twice" in refusal(f"{airflow.root}/dags/invoices", capsys)


def test_a_person_sees_a_progress_bar(airflow, capsys, monkeypatch):
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    replay(f"{airflow.root}/dags/features")
    *bars, last, _ = capsys.readouterr().err.split("\r")
    assert [bar.split("] ")[1].strip() for bar in bars] == ["7 of 19", "14 of 19"]
    assert last.isspace()
