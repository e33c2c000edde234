"""Tests that need other programs run with --all. Without its program, one skips; in CI it fails."""

import os

import pytest

from tests.browser.jupyter import CHROMIUM

LEFT_OUT = pytest.StashKey()


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="also run tests that need other programs")


def needs_a_program(item):
    given = item.callspec.params if hasattr(item, "callspec") else {}
    is_real = given.get("reader", "ours") != "ours" or given.get("by_airflow")
    return bool("need" in item.fixturenames or is_real)


def pytest_collection_modifyitems(config, items):
    if not config.getoption("all"):
        config.stash[LEFT_OUT] = [item for item in items if needs_a_program(item)]
        config.hook.pytest_deselected(items=config.stash[LEFT_OUT])
        items[:] = [item for item in items if not needs_a_program(item)]


def pytest_terminal_summary(terminalreporter, config):
    if count := len(config.stash.get(LEFT_OUT, ())):
        terminalreporter.write_line(
            f"Left out: {count} tests that need a browser, JupyterHub or a real Airflow. To run "
            "them, add --all. docs/checks.md says what to install."
        )


@pytest.fixture(scope="session")
def need():
    def need(what, reason):
        if not what:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
        return what

    return need


@pytest.fixture(scope="session")
def browser_path(need):
    return need(CHROMIUM, "Chromium is not on PATH; install it, or set CHROMIUM to its path")


@pytest.fixture(scope="session")
def airflow_python(need):
    """The interpreter of an environment with that Airflow version, such as "3.4"."""

    def airflow_python(version):
        name = "AIRFLOW_PYTHON_" + version.replace(".", "_")
        return need(os.environ.get(name), f"set {name} to a Python that has Airflow {version}")

    return airflow_python


@pytest.fixture(scope="module", params=["ours", "3.4", "2.11"])
def reader(request):
    """`python=` for each way to read a file: our own reader, and two real Airflows."""
    if request.param != "ours":
        return request.getfixturevalue("airflow_python")(request.param)
    return None
