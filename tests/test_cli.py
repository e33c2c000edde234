"""The `trigger-lab` command, used as a learner would."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
import time
from functools import partial

import psutil
import pytest
import requests
from playwright.sync_api import expect

from tests.browser import jupyter
from trigger_lab import cli, setup_check
from trigger_lab.shipped import NOTEBOOKS

COMMAND = [sys.executable, "-m", "trigger_lab"]
DAG_FILE = """
from airflow import DAG
from airflow.providers.standard.operators.bash import BashOperator

with DAG({name!r}):
    load = BashOperator(task_id="load", bash_command="true")
    load >> BashOperator(task_id="tidy", bash_command="true", trigger_rule={rule!r})
"""


def test_init_copies_every_real_lesson(tmp_path, capsys):
    assert cli.main(["init", str(tmp_path)]) == 0
    assert str(tmp_path) in capsys.readouterr().out and (tmp_path / cli.FIRST).is_file()
    for lesson in NOTEBOOKS.glob("*.ipynb"):
        assert (tmp_path / lesson.name).read_bytes() == lesson.read_bytes()


def test_a_mistyped_command_is_not_taken_for_a_folder(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert cli.main(["chek"]) == 2
    assert "Did you mean 'check'?" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_check_passes_here(capsys):
    assert cli.main(["check"]) == 0
    assert capsys.readouterr().out.count("ok ") == 8


def test_check_names_the_fix_for_a_missing_package(tmp_path, monkeypatch, capsys):
    (tmp_path / "jupyterlab.py").write_text("import a_part_that_is_missing")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    assert cli.main(["check"]) == 1
    said = capsys.readouterr().out
    assert said.count("FIX") == 1 and "--force-reinstall jupyterlab\n" in said


@pytest.mark.parametrize(
    ("search", "fixes"),
    [("jupyter_path", ["Dropdowns", "Panels", "Lessons"]), ("jupyter_config_path", ["Lessons"])],
)
def test_check_names_each_missing_extension(monkeypatch, search, fixes):
    monkeypatch.setattr(f"jupyter_core.paths.{search}", lambda *_: [])
    said = setup_check.report()
    assert re.findall(r"FIX  (\w+): .* lacks the extension", said) == fixes
    assert re.search(r'--force-reinstall --no-deps (--editable )?"(git\+)?file://', said)


def test_check_finds_the_extension_of_another_version(tmp_path, monkeypatch):
    (old := tmp_path / "labextensions/trigger-lab").mkdir(parents=True)
    (old / "package.json").write_text('{"name": "trigger-lab", "version": "1.0.0"}')
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path))
    assert re.search("FIX  Lessons: .* of another version", setup_check.report())


def test_check_finds_a_kernel_from_another_environment(tmp_path, monkeypatch):
    spec = tmp_path / "kernels" / "python3" / "kernel.json"
    spec.parent.mkdir(parents=True)
    spec.write_text(json.dumps({"argv": [str(tmp_path / "gone")], "display_name": "Old"}))
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path))
    assert "FIX  The kernel" in setup_check.report()


def test_worksheet_prints_the_files_that_it_wrote(tmp_path, capsys):
    assert cli.main(["worksheet", str(tmp_path / "new")]) == 0
    written = sorted(map(str, (tmp_path / "new").resolve().iterdir()))
    assert sorted(capsys.readouterr().out.splitlines()) == written
    assert written[0].endswith("answer-key.html") and written[1].endswith("worksheet.html")


def test_worksheet_takes_lessons_and_a_version_and_keeps_a_changed_file(tmp_path, capsys):
    words = ["worksheet", str(tmp_path), "--lessons", "1", "3", "--airflow", "2.11"]
    assert cli.main(words) == 0
    page = (sheet := tmp_path / "worksheet-01-03-airflow-2.11.html").read_text("utf-8")
    assert "(Airflow 2.11)" in page and "<h2>03" in page and "<h2>02" not in page
    sheet.write_text(mine := page.replace("Name", "Team"), "utf-8")
    assert cli.main(words) == 0 and sheet.read_text("utf-8") == mine
    assert "The new one is worksheet-01-03-airflow-2.11-new.html" in capsys.readouterr().err
    assert cli.main(["worksheet", str(sheet)]) == 2 and "is a file" in capsys.readouterr().err


def test_traps_names_each_file_that_it_cannot_read(tmp_path, capsys):
    assert cli.main(["traps", str(tmp_path / "absent.py"), str(tmp_path)]) == 2
    missing, folder = capsys.readouterr().err.splitlines()
    assert "no file" in missing and "makes a DAG" in folder


@pytest.mark.parametrize("reader", ["ours", "3.4"], indirect=True)
@pytest.mark.parametrize(
    ("arguments", "status", "said"),
    [
        (["sound.py"], 0, "no traps"),
        (["ловушка.py", "sound.py"], 1, "1 trap"),
        (["."], 1, "1 trap"),
        (["absent.py", "ловушка.py"], 2, "1 trap"),
        (["new.py", "sound.py", "--airflow", "2.11"], 2, "no traps"),
    ],
)
def test_traps_exits_with_the_worst_result(reader, tmp_path, arguments, status, said):
    rules = {"sound": "all_success", "ловушка": "all_done", "new": "all_done_min_one_success"}
    for name, rule in rules.items():
        (tmp_path / f"{name}.py").write_text(DAG_FILE.format(name=name, rule=rule), "utf-8")
    command = [*COMMAND, "traps", *arguments, *(["--python", reader] if reader else [])]
    plain = os.environ | {"PYTHONIOENCODING": "ascii"}
    done = subprocess.run(command, cwd=tmp_path, env=plain, capture_output=True, text=True)
    assert done.returncode == status and said in done.stdout
    errors = [line for line in done.stderr.splitlines() if not line.startswith("    ")]
    assert len(errors) == (status == 2)


def test_an_interrupt_ends_every_reader_and_starts_no_other(tmp_path):
    names = [f"slow_{n}.py" for n in range(12)]
    for name in names:
        code = "import os, time\nopen(f'{__file__}.{os.getpid()}.pid', 'w')\ntime.sleep(900)"
        (tmp_path / name).write_text(code)
    command = [*COMMAND, "traps", *names]
    heed = partial(signal.signal, signal.SIGINT, signal.default_int_handler)
    with jupyter.running(command, tmp_path / "log", cwd=tmp_path, preexec_fn=heed) as process:
        while not list(tmp_path.glob("*.pid")):
            assert process.poll() is None
            time.sleep(0.1)
        process.send_signal(signal.SIGINT)
        assert process.wait() == 130
    readers = [int(path.suffixes[-2][1:]) for path in tmp_path.glob("*.pid")]
    assert len(readers) < len(names) and not any(map(psutil.pid_exists, readers))


def test_help_loads_no_heavy_package():
    traced = [sys.executable, "-X", "importtime", *COMMAND[1:], "--help"]
    done = subprocess.run(traced, capture_output=True, text=True, check=True)
    assert "worksheet" in done.stdout
    assert not any(name in done.stderr for name in ("matplotlib", "networkx", "jupyterlab"))


@pytest.fixture
def started(tmp_path):
    """`trigger-lab` in a new home, asked for a port that is taken."""
    environment = jupyter.private_environment(tmp_path)
    environment |= dict.fromkeys(["HOME", "USERPROFILE"], str(tmp_path))
    environment.pop("JUPYTER_TOKEN", None)
    with socket.create_server(("127.0.0.1", 0)) as busy:
        taken = busy.getsockname()[1]
        options = ["--no-browser", "--port", str(taken), "--LabApp.expose_app_in_browser=True"]
        log = tmp_path / "log"
        with jupyter.running([*COMMAND, *options], log, env=environment) as process:
            deadline = time.monotonic() + 120
            while b"Control-C" not in log.read_bytes():
                assert process.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.1)
            (info,) = (tmp_path / "runtime").glob("jpserver-*.json")
            server = json.loads(info.read_bytes())
            assert server["port"] != taken
            jupyter.wait_for_port(server["port"], process)
            yield server


def test_the_server_is_on_loopback_behind_a_token(started, tmp_path):
    sockets = psutil.Process(started["pid"]).net_connections()
    assert {s.laddr.ip for s in sockets if s.status == "LISTEN"} <= {"127.0.0.1", "::1"}
    assert os.path.samefile(started["root_dir"], tmp_path / "trigger-lab-lessons")
    lesson = f"http://127.0.0.1:{started['port']}/api/contents/{cli.FIRST}"
    assert requests.get(lesson, timeout=60).status_code == 403
    assert requests.get(lesson, {"token": started["token"]}, timeout=60).status_code == 200


def test_the_printed_address_opens_a_working_first_lesson(browser_path, started, tmp_path):
    words = (tmp_path / "log").read_text(errors="replace").split()
    address = next(w for w in reversed(words) if w.startswith("http://127.0.0.1"))
    with jupyter.chromium() as browser:
        page = browser.new_page()
        page.set_default_timeout(90_000)
        page.goto(address)
        jupyter.wait_for_kernel(page)
        assert page.evaluate("jupyterapp.shell.currentWidget.context.path") == cli.FIRST
        lab = page.locator(".trigger-lab:not(.trigger-lab-exercise):has(select):has(svg)").first
        graph = lab.locator("svg[aria-label]").first
        lab.scroll_into_view_if_needed()  # with no Run All
        before, dropdown = graph.get_attribute("aria-label"), lab.locator("select:visible").first
        dropdown.select_option(index=int(dropdown.evaluate("s => s.selectedIndex") == 0))
        expect(graph).not_to_have_attribute("aria-label", before, timeout=60_000)
