"""Programs that some tests need. Without one, a test skips; in CI it fails."""

import os

import pytest

from tests.browser.jupyter import CHROMIUM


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
