"""The manual's examples run, and its links lead somewhere."""

import re
from pathlib import Path

from tests.lessons import cells, run_magic

ROOT = Path(__file__).parents[1]


def examples(page):
    return re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.S)


def test_the_examples_run():
    [cell], names = examples("README.md"), {}
    assert run_magic(cell, names).run.states["report"] == "upstream_failed"
    for code in examples("docs/api.md"):
        exec(code, names)
    assert names["run"].states["report"] == "upstream_failed"


def test_the_examples_of_loading_and_exporting_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "dags").mkdir()
    (tmp_path / "dags/orders.py").write_text(examples("README.md")[0].partition("\n")[2])
    for code in examples("docs/your-own-dag.md"):
        exec(code, globals())
    assert "def delta():" in (tmp_path / "orders.py").read_text()


def test_local_links_exist():
    pages = {p: p.read_text("utf-8") for p in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}
    pages |= {p: "\n".join(cells(p, "markdown")) for p in ROOT.glob("notebooks/*.ipynb")}
    links = [
        (p, link) for p, text in pages.items() for link in re.findall(r"\]\(([\w./-]+)[)#]", text)
    ]
    assert links and [(p.name, link) for p, link in links if not (p.parent / link).exists()] == []
