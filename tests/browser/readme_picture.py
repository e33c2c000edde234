"""Photograph the lab of the README's cell: python -m tests.browser.readme_picture"""

import tempfile

from tests.browser.jupyter import jupyter, panel
from tests.test_docs import ROOT, examples

with tempfile.TemporaryDirectory() as folder, jupyter(folder) as server:
    page = server.new("import trigger_lab", *examples("README.md"), scale=1.5, size=(1700, 1200))
    page.wait_for_timeout(1500)
    panel(page).screenshot(path=ROOT / "docs" / "lab.png")
