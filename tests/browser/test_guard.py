"""A script in a notebook's saved widget state runs only if the user trusts that notebook."""

import json
import os
import secrets
import subprocess
import sys

import anywidget
import ipywidgets
import pytest

from tests.browser.jupyter import write_notebook

VIEW = "application/vnd.jupyter.widget-view+json"


def code(source="widget", output_type=None):
    view = {"model_id": "0", "version_major": 2, "version_minor": 0}
    output = {"output_type": output_type, "data": {VIEW: view}, "metadata": {}}
    cell = {"cell_type": "code", "id": "a", "source": source, "execution_count": None}
    return cell | {"metadata": {"trusted": True}, "outputs": [output] if output_type else []}


CELLS = {
    "no cells": [],
    "no code": [{"cell_type": "markdown", "id": "a", "source": "Hello", "metadata": {}}],
    "an empty cell": [code("")],
    "no output": [code()],
    "a widget": [code(output_type="display_data")],
    "an output that signing overlooks": [code(output_type="update_display_data")],
}


def with_script(server, cells):
    path = server.folder / f"{secrets.token_hex(4)}.ipynb"
    write_notebook(path, [])
    notebook, widget = json.loads(path.read_bytes()), anywidget.AnyWidget()
    state = ipywidgets.Widget.get_manager_state(widgets=[widget, widget.layout])
    state["state"][widget.model_id]["state"]["_esm"] = "window.ran = true; export default {}"
    notebook["metadata"]["widgets"] = {"application/vnd.jupyter.widget-state+json": state}
    path.write_text(json.dumps(notebook | {"cells": cells}))
    return path


def assert_nothing_runs(server, name):
    page = server.open(name, run=False)
    page.wait_for_timeout(2000)
    assert not page.evaluate("window.ran")
    assert not page.evaluate("jupyterapp.shell.currentWidget.model.getMetadata('widgets')")
    server.close(page)


def test_a_trusted_notebook_keeps_its_script(server):
    path = with_script(server, CELLS["a widget"])
    data = {"JUPYTER_DATA_DIR": str(server.folder / ".jupyter-home/data")}
    trust = [sys.executable, "-m", "jupyter", "trust", path]
    subprocess.run(trust, env=os.environ | data, check=True)
    page = server.open(path.name, run=False)
    page.wait_for_function("window.ran")
    server.close(page)


@pytest.mark.parametrize("kind", CELLS)
def test_neither_a_strangers_notebook_nor_its_duplicate_runs_its_script(server, kind):
    """The server signs a duplicate if it sees no rich output."""
    name = with_script(server, CELLS[kind]).name
    assert_nothing_runs(server, name)
    with server.browser.new_context() as context:
        url = f"{server.url}/api/contents?token={server.token}"
        copy = context.request.post(url, data={"copy_from": name}).json()["name"]
    assert_nothing_runs(server, copy)


def test_reloading_from_disk_does_not_bring_the_script_back(server):
    path = with_script(server, [])
    page = server.open(path.name, run=False)
    page.evaluate("jupyterapp.shell.currentWidget.context.revert()")
    page.evaluate("jupyterapp.shell.currentWidget.context.save()")
    assert "window.ran" not in path.read_text()
    server.close(page)
