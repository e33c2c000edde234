"""Test what the lessons need, and name the fix for what is missing."""

import json
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from importlib.metadata import distributions
from pathlib import Path

READY = "Everything is ready."
BUILT = Path(__file__).parent / "opening/install/labextension/package.json"


def _ask(python: str, code: str) -> str:
    done = subprocess.run([python, "-c", code], capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise LookupError(f"{python} says: " + done.stderr.strip().rpartition("\n")[2])
    return done.stdout.strip()


def _need_extension(name: str) -> Path:
    from jupyter_core.paths import jupyter_path

    for folder in map(Path, jupyter_path("labextensions", name)):
        if folder.is_dir():
            return folder
    raise LookupError(f"JupyterLab lacks the extension {name}")


def _widgets() -> str:
    _need_extension("@jupyter-widgets/jupyterlab-manager")
    return "can be shown"


def _panels() -> str:
    import anywidget

    _need_extension("anywidget")
    return f"can be shown, with anywidget {anywidget.__version__}"


def _opening() -> str:
    from jupyter_core.paths import jupyter_config_path

    installed = _need_extension("trigger-lab") / BUILT.name
    if installed.read_bytes() != BUILT.read_bytes():  # as after an update of an editable clone
        raise LookupError("JupyterLab has the extension trigger-lab of another version of the kit")
    switch = "jupyter_server_config.d/trigger-lab.json"
    if not any(Path(folder, switch).is_file() for folder in jupyter_config_path()):
        raise LookupError("Jupyter's server lacks the extension trigger-lab")
    return "start when they are opened"


def _this_kit() -> str:
    """What to tell pip, to install the kit from where it came."""
    for kit in distributions(name="trigger-lab"):
        origin = json.loads(kit.read_text("direct_url.json") or "{}")
        if "url" in origin:
            editable = "--editable " if origin.get("dir_info", {}).get("editable") else ""
            return f'{editable}"{"git+" if "vcs_info" in origin else ""}{origin["url"]}"'
    return "PATH_OF_YOUR_CLONE_OR_WHEEL"


def _kernel() -> str:
    from jupyter_client.manager import KernelManager

    python = KernelManager(kernel_name="python3").format_kernel_cmd()[0]
    _ask(python, "from trigger_lab import simulate")
    return "has Trigger Lab"


def _picture() -> str:
    from .dag.dag import DAG
    from .dag.tasks import Task
    from .pictures.of_run import graph_of
    from .run import simulate

    with DAG("check") as dag:
        Task("first") >> Task("second")
    graph_of(simulate(dag)).img()  # matplotlib builds its font cache now, not in a lesson
    return "can be drawn"


def report() -> str:
    """One line for each thing that the lessons need. A line that fails says what to run."""
    reinstall = "pip install --force-reinstall"
    ask_jupyterlab = "import jupyterlab; print(jupyterlab.__version__)"  # slow, so it starts now
    jupyterlab = ThreadPoolExecutor(1).submit(_ask, sys.executable, ask_jupyterlab)
    checks: dict[str, tuple[Callable[[], str], str]] = {
        "ipywidgets": (lambda: import_module("ipywidgets").__version__, f"{reinstall} ipywidgets"),
        "Dropdowns": (_widgets, f"{reinstall} jupyterlab_widgets"),
        "Panels": (_panels, f"{reinstall} anywidget"),
        "Lessons": (_opening, f"{reinstall} --no-deps {_this_kit()}"),
        "The kernel": (_kernel, "ipykernel install --sys-prefix"),
        "Pictures": (_picture, f"{reinstall} matplotlib networkx"),
        "JupyterLab": (jupyterlab.result, f"{reinstall} jupyterlab"),
    }
    lines, end = [f"ok   Python {sys.version.split()[0]}"], READY
    for name, (check, fix) in checks.items():
        try:
            lines.append(f"ok   {name} {check()}")
        except Exception as error:  # a broken installation can raise anything
            lines.append(f'FIX  {name}: {error}\n     Run: "{sys.executable}" -m {fix}')
            end = "Run the commands above in a terminal, then start JupyterLab again."
    return "\n".join([*lines, end])
