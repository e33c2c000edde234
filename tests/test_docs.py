"""The manual's examples run, and its links lead somewhere."""

import re
from pathlib import Path

from tests.lessons import cells

ROOT = Path(__file__).parents[1]


def test_the_examples_run():
    for page in ("README.md", "docs/api.md"):
        names = {}
        for code in re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.S):
            exec(code, names)
        assert names["run"].states["report"] == "upstream_failed"


def test_local_links_exist():
    pages = {p: p.read_text("utf-8") for p in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}
    pages |= {p: "\n".join(cells(p, "markdown")) for p in ROOT.glob("notebooks/*.ipynb")}
    links = [
        (p, link) for p, text in pages.items() for link in re.findall(r"\]\(([\w./-]+)[)#]", text)
    ]
    assert links and [(p.name, link) for p, link in links if not (p.parent / link).exists()] == []
