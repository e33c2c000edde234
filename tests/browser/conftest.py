import shutil

import pytest

from tests.browser.jupyter import jupyter
from trigger_lab.shipped import NOTEBOOKS


@pytest.fixture(scope="module")
def server(browser_path, tmp_path_factory):
    """JupyterLab on a copy of the lessons."""
    folder = shutil.copytree(NOTEBOOKS, tmp_path_factory.mktemp("lab") / "lessons")
    with jupyter(folder) as running:
        yield running
