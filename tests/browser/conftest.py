import shutil

import pytest

from tests.browser.jupyter import jupyter
from tests.lessons import FOLDER


@pytest.fixture(scope="module")
def server(browser_path, tmp_path_factory):
    """JupyterLab on a copy of the lessons."""
    with jupyter(shutil.copytree(FOLDER, tmp_path_factory.mktemp("lab") / "lessons")) as running:
        yield running
