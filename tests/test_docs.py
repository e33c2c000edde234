"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from tests.lessons import FOLDER, cells, run_magic
from trigger_lab import what_if
from trigger_lab.cli import main

ROOT = Path(__file__).parents[1]


def examples(page, language="python"):
    return re.findall(f"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.S)


@pytest.mark.parametrize("page", ["docs/traps.md", "docs/ci.md", "docs/real-runs.md"])
def test_a_page_starts_with_a_command_and_lines_that_it_prints(page, monkeypatch, capsys):
    monkeypatch.chdir(FOLDER)
    main(shlex.split(examples(page, "sh")[0])[1:])
    shown = examples(page, "text")[0].splitlines()
    assert set(shown) <= set(capsys.readouterr().out.splitlines())


def test_the_examples_run():
    [cell], names = examples("README.md"), {}
    assert run_magic(cell, names).run.states["report"] == "upstream_failed"
    assert str(what_if(names["orders"])).strip() == examples("README.md", "text")[0].strip()
    for code in examples("docs/api.md"):
        exec(code, names)
    assert names["run"].states["report"] == "upstream_failed"


def test_the_examples_of_loading_and_exporting_run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(FOLDER / "examples", "examples")
    for code in examples("docs/your-own-dag.md"):
        exec(code, globals())
    assert capsys.readouterr().out == examples("docs/your-own-dag.md", "text")[0]
    assert "def load_all():" in (tmp_path / "stubs.py").read_text()


def anchors(page):
    headings = re.findall("^#+ (.*)", page.read_text("utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}


def test_local_links_exist():
    pages = {p: p.read_text("utf-8") for p in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}
    pages |= {p: "\n".join(cells(p, "markdown")) for p in ROOT.glob("notebooks/*.ipynb")}
    links = [
        (page.parent / link if link else page, anchor)
        for page, text in pages.items()
        for link, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", text)
    ]
    assert links and [path for path, _ in links if not path.exists()] == []
    in_manual = [(path, anchor) for path, anchor in links if anchor and path.suffix == ".md"]
    assert [(path.name, anchor) for path, anchor in in_manual if anchor not in anchors(path)] == []
