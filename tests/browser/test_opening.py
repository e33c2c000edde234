"""A lesson is live on opening, and nothing else runs unasked."""

import contextlib
import importlib.util
import json
import re
import secrets

import pytest
from playwright.sync_api import expect

from tests.browser.jupyter import command, jupyter, panel, run_all
from tests.browser.test_guard import assert_nothing_runs, with_script
from trigger_lab.cli import FIRST
from trigger_lab.copying import copy_lessons
from trigger_lab.course.progress import FILE
from trigger_lab.opening import plan
from trigger_lab.shipped import NOTEBOOKS

PATIENCE = 90_000
FOLDED = {"jupyter": {"source_hidden": True}}
# A course of one lesson, which has each kind of cell.
IMPORTS = "import os, trigger_lab\nfrom ipywidgets import Text\nprint(file=open('starts', 'a'))"
CELLS = [
    ("markdown", "# A lesson", {}),
    ("code", IMPORTS, FOLDED),
    ("code", "Text(description='first')", FOLDED),
    ("code", "word = 'second'\nText(description=word)", {}),
    ("code", "Text(description=word + ' again')", FOLDED),
    ("code", "if os.path.exists('crash'): os._exit(1)\nraise ValueError('on purpose')", {}),
    ("code", "print(open('examples/one.py').read())", {}),
    *[("markdown", f"Paragraph {number}\n\n" * 6, {}) for number in range(20)],
    ("code", "Text(description='last')", FOLDED),
]
LEAVES_A_MARK = "open('mark', 'w')"


def write(path, cells, kernel="python3"):
    made = [
        {"cell_type": kind, "id": f"c{number}", "source": source, "metadata": metadata}
        | ({"outputs": [], "execution_count": None} if kind == "code" else {})
        for number, (kind, source, metadata) in enumerate(cells)
    ]
    metadata = {"kernelspec": {"name": kernel, "display_name": kernel, "language": "python"}}
    notebook = {"nbformat": 4, "nbformat_minor": 5, "metadata": metadata, "cells": made}
    (path.parent / "examples").mkdir(parents=True, exist_ok=True)
    (path.parent / "examples/one.py").write_text("# the example")
    path.write_text(json.dumps(notebook))


def set_windowing(server, settings):
    folder = server.folder / ".jupyter-home/settings/@jupyterlab/notebook-extension"
    (folder / "tracker.jupyterlab-settings").write_text(json.dumps(settings))


@contextlib.contextmanager
def small_kit(folder, app="jupyterlab"):
    """A server whose kit ships CELLS, with JupyterLab's own windowing, and a second kernel."""
    write(folder / "kit/lesson.ipynb", CELLS)
    home = folder / "root/.jupyter-home"
    (home / "config").mkdir(parents=True)
    (home / "config/jupyter_server_config.py").write_text(
        "c.KernelRestarter.random_ports_until_alive = False\n"  # as after its first seconds
        "import pathlib, trigger_lab.shipped\n"
        f"trigger_lab.shipped.NOTEBOOKS = pathlib.Path({str(folder / 'kit')!r})"
    )
    (home / "data/kernels/other").mkdir(parents=True)
    argv = ["python", "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    spec = {"argv": argv, "display_name": "other", "language": "python"}
    (home / "data/kernels/other/kernel.json").write_text(json.dumps(spec))
    with jupyter(folder / "root", app) as server:
        set_windowing(server, {})
        yield server


class Copy:
    """The lesson in a folder of its own."""

    def __init__(self, server):
        self.server, self.folder = server, server.folder / secrets.token_hex(4)
        self.write(CELLS)

    def write(self, cells, **options):
        write(self.folder / "lesson.ipynb", cells, **options)

    def edit(self, index, source, metadata=None):
        self.write([*CELLS[:index], ("code", source, metadata or {}), *CELLS[index + 1 :]])

    def open(self, name="lesson.ipynb", **options):
        return self.server.open(f"{self.folder.name}/{name}", run=False, **options)

    def starts(self):
        path = self.folder / "starts"
        return len(path.read_text()) if path.exists() else 0


def sees(page, text):
    expect(page.get_by_text(text).first).to_be_visible(timeout=PATIENCE)


def field(page, name):
    return page.get_by_role("textbox", name=name, exact=True)


def wait_for_the_last_cell(page):
    page.wait_for_function(
        """() => jupyterapp.shell.currentWidget.content.widgets
            .findLast(cell => cell.model.type === 'code').model.executionCount"""
    )


def is_dirty(page):
    return page.evaluate("jupyterapp.shell.currentWidget.model.dirty")


def save(page):
    page.evaluate("jupyterapp.shell.currentWidget.context.save()")


def restart(page):
    command_started = "() => void jupyterapp.commands.execute('notebook:restart-kernel')"
    page.evaluate(command_started)
    page.locator(".jp-Dialog .jp-mod-accept").click()


class TestInJupyterLab:
    @pytest.fixture(scope="class")
    @staticmethod
    def lab(browser_path, tmp_path_factory):
        with small_kit(tmp_path_factory.mktemp("opening")) as server:
            yield server

    @pytest.fixture
    def copy(self, lab):
        yield Copy(lab)
        for context in lab.browser.contexts:
            lab.close(context.pages[0])
        set_windowing(lab, {})

    @pytest.mark.parametrize("windowing", [{}, {"windowingMode": "full"}], ids=["default", "full"])
    def test_all_runs_past_an_error_at_the_top_and_with_nothing_to_save(self, copy, windowing):
        set_windowing(copy.server, windowing)
        page = copy.open()
        wait_for_the_last_cell(page)
        field(page, "first").wait_for()
        expect(page.get_by_role("heading", name="A lesson")).to_be_in_viewport()
        expect(page.get_by_text("import os")).to_be_hidden()
        sees(page, "ValueError: on purpose")
        page.evaluate("n => jupyterapp.shell.currentWidget.content.scrollToItem(n)", len(CELLS) - 1)
        field(page, "last").fill("works")
        assert not is_dirty(page) and copy.starts() == 1
        command(page, "notebook:insert-cell-below")
        assert is_dirty(page)

    def test_an_edited_cell_waits_in_sight_for_shift_enter(self, copy):
        copy.edit(3, f"{LEAVES_A_MARK}\nword = 'mine'", FOLDED | {"trusted": True})
        page = copy.open()
        wait_for_the_last_cell(page)
        expect(page.get_by_role("note")).to_have_text([plan.EDITED, plan.NEEDS_ANOTHER])
        assert not (copy.folder / "mark").exists() and not is_dirty(page)
        page.get_by_text("'mine'").click()
        page.keyboard.press("Shift+Enter")
        page.keyboard.press("Shift+Enter")
        field(page, "mine again").wait_for()
        expect(page.get_by_role("note")).to_have_count(0)
        assert (copy.folder / "mark").exists() and is_dirty(page)

    def test_edited_imports_hold_up_no_other_cell(self, copy):
        copy.edit(1, f"{IMPORTS}\n{LEAVES_A_MARK}")
        page = copy.open()
        field(page, "second again").wait_for()
        expect(page.get_by_role("note")).to_have_text([plan.EDITED])
        assert not (copy.folder / "mark").exists()

    def test_a_reload_and_a_second_tab_keep_the_panels_and_their_state(self, copy):
        page = copy.open()
        wait_for_the_last_cell(page)
        field(page, "first").fill("typed")
        second = copy.open()
        expect(field(second, "first")).to_have_value("typed", timeout=PATIENCE)
        page.reload()
        expect(field(page, "first")).to_have_value("typed", timeout=PATIENCE)
        field(page, "first").fill("typed again")
        expect(field(second, "first")).to_have_value("typed again", timeout=PATIENCE)
        assert copy.starts() == 1 and not is_dirty(page)
        second.context.close()

    def test_a_restart_brings_the_panels_back(self, copy):
        page = copy.open()
        wait_for_the_last_cell(page)
        field(page, "second again").fill("typed")
        restart(page)
        expect(field(page, "second again")).to_have_value("", timeout=PATIENCE)
        assert copy.starts() == 2

    def test_a_cell_that_kills_the_kernel_is_not_tried_again(self, copy):
        (copy.folder / "crash").touch()
        page = copy.open()
        page.locator(".jp-Dialog .jp-mod-accept").click()  # the kernel died
        sees(page, plan.CRASHED)
        wait_for_the_last_cell(page)
        assert copy.starts() == 2

    def test_a_saved_lesson_reopens_without_a_dead_panel(self, copy):
        copy.edit(3, "word = 'mine'\nText(description=word)")
        page = copy.open()
        run_all(page)  # while the lesson is waking
        save(page)
        copy.server.close(page)
        saved = json.loads((copy.folder / "lesson.ipynb").read_bytes())["cells"]
        assert [str(cell["outputs"]).count("model_id") for cell in saved[2:5]] == [1, 1, 1]
        page = copy.open()
        wait_for_the_last_cell(page)
        field(page, "first").wait_for()
        sees(page, plan.EDITED)
        expect(page.get_by_text("model not found")).to_have_count(0)
        expect(page.get_by_text("Loading widget")).to_have_count(0)
        assert not is_dirty(page)

    def test_a_module_beside_the_lesson_stops_it(self, copy):
        (copy.folder / "trigger_lab.py").write_text(LEAVES_A_MARK)
        page = copy.open()
        sees(page, plan.STRAY.format("trigger_lab.py"))
        expect(page.get_by_text("import os")).to_be_hidden()
        page.wait_for_timeout(1000)
        assert not (copy.folder / "mark").exists() and copy.starts() == 0

        (copy.folder / "dags").mkdir()  # as the note says
        (copy.folder / "trigger_lab.py").rename(copy.folder / "dags/trigger_lab.py")
        page.reload()
        field(page, "first").wait_for()

    def test_another_kernel_runs_nothing(self, copy):
        copy.write(CELLS, kernel="other")
        page = copy.open()
        sees(page, plan.OTHER_KERNEL)
        page.wait_for_timeout(1000)
        assert copy.starts() == 0

    def test_a_link_opens_the_next_lesson_live_and_other_notebooks_are_left_alone(self, copy):
        cells = [("markdown", "[Next](lesson.ipynb)", {}), ("code", LEAVES_A_MARK, FOLDED)]
        write(copy.folder / "notes.ipynb", cells)
        page = copy.open("notes.ipynb")
        page.get_by_role("link", name="Next").click()
        field(page, "first").wait_for()
        assert not (copy.folder / "mark").exists()
        assert page.locator(".trigger-lab-note").count() == 0

    def test_the_server_answers_only_its_user(self, lab):
        with lab.browser.new_context() as context:
            plan_url, shown = f"{lab.url}/trigger-lab/plan", f"{lab.url}/trigger-lab/shown/a/b"
            assert context.request.post(plan_url, data={}).status == 403
            assert context.request.get(shown).status == 403
            assert context.request.post(f"{plan_url}?token={lab.token}", data={}).status == 400


def test_a_lesson_is_live_in_notebook_7(browser_path, need, tmp_path):
    need(importlib.util.find_spec("notebook"), "install the package notebook")
    with small_kit(tmp_path, "notebook") as server:
        copy = Copy(server)
        copy.edit(3, LEAVES_A_MARK)
        page = copy.open(route="notebooks")
        field(page, "first").wait_for()
        sees(page, plan.EDITED)


def test_opening_a_real_lesson_runs_no_code_of_the_progress_file(browser_path, tmp_path):
    copy_lessons(tmp_path)
    lesson = next(p for p in sorted(tmp_path.glob("*.ipynb")) if b"--exercise" in p.read_bytes())
    entry = {"format": 2, "right": True, "code": f"open({str(tmp_path / 'mark')!r}, 'w')"}
    names = re.findall(r"--exercise ([\w.]+)", lesson.read_text("utf-8"))
    progress = "\n".join(json.dumps(entry | {"exercise": name}) for name in names)
    (tmp_path / FILE).write_text(progress)
    with jupyter(tmp_path) as server:
        page = server.open(lesson.name, run=False)
        wait_for_the_last_cell(page)
        assert page.locator(".trigger-lab-note").count() == 0
    assert names and not (tmp_path / "mark").exists()
    assert (tmp_path / FILE).read_text() == progress  # to open a lesson is no attempt


def test_the_real_lesson_beside_an_edited_one_is_live(browser_path, tmp_path):
    old = json.loads((NOTEBOOKS / FIRST).read_bytes())
    old["cells"][0]["source"] = "My own heading"
    (tmp_path / FIRST).write_text(json.dumps(old))
    copy_lessons(tmp_path)
    new = FIRST.replace(".ipynb", "_new.ipynb")
    with jupyter(tmp_path) as server:
        set_windowing(server, {})
        page = server.open(FIRST, run=False)
        sees(page, plan.NEWER.format(new))
        server.close(page)
        page = server.open(new, run=False)
        panel(page).wait_for()
        wait_for_the_last_cell(page)
        assert page.locator(".trigger-lab-note").count() == 0 and not is_dirty(page)


def test_the_guard_needs_no_extension_in_the_server(browser_path, tmp_path):
    (config := tmp_path / ".jupyter-home/config").mkdir(parents=True)
    off = {"ServerApp": {"jpserver_extensions": {"trigger_lab.opening.server": False}}}
    (config / "jupyter_server_config.json").write_text(json.dumps(off))
    with jupyter(tmp_path) as server, server.browser.new_context() as context:
        script = f"{server.url}/trigger-lab/static/opening.js?token={server.token}"
        assert context.request.get(script).status == 404
        assert_nothing_runs(server, with_script(server, []).name)
