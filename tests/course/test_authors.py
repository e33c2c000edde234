"""What an author gives is checked in their own cell, and a source is read as editors save it."""

import pytest

from tests.course import check, text
from trigger_lab import DAG, Asset, LabError, Task
from trigger_lab.course import experiment, mystery, predict, progress, reach, repair, tell_apart
from trigger_lab.course.lessons import SOURCES, Lesson

with DAG("own") as OWN:
    Task("load") >> Task("tidy")
RULE, FAILS = "tidy.trigger_rule", {"load": "failed"}
FIX = {"question": "", "controls": [RULE], "solution": {RULE: "all_done"}}
SOUND = {
    predict: {"ask": ["tidy"]},
    reach: FIX | {"goal": {"tidy": "success"}},
    repair: FIX | {"goals": {"`tidy` runs": lambda run: run.ran("tidy")}},
    mystery: {
        "question": "",
        "suspects": [("its rule", {RULE: "all_done"}, "")],
        "cured": lambda run: run.ran("tidy"),
    },
    experiment: {},
}


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("kind", "slip", "error"),
    [
        (predict, {"mistakes": [({"run": "success"}, "No.")]}, "does not ask about it"),
        (predict, {"mistakes": [({"tidy": "skiped"}, "No.")]}, "Did you mean 'skipped'"),
        (predict, {"mistakes": [({"tidy": "upstream_failed"}, "No.")]}, "which is right"),
        (predict, {"mistakes": ({"tidy": "failed"}, "No.")}, "`mistakes` must be a list"),
        (predict, {"mistakes": [({}, "No.")]}, "is empty"),
        (predict, {"hints": [3]}, "`hints` must be"),
        (predict, {"reason": ("One", "two")}, "`reason` must be"),
        (predict, {"explain": "tidi"}, "Did you mean 'tidy'"),
        (predict, {"view": "time_line"}, "Did you mean 'timeline'"),
        (predict, {"run": 3}, "no run 3"),
        (predict, {"at": "1:30"}, "number of seconds"),
        (reach, {"controls": {RULE: ["one_success"]}}, "no dropdown offers"),
        (reach, {"controls": ["load"]}, "no dropdown offers"),
        (reach, {"mistakes": [({"tidi.trigger_rule": "always"}, "No.")]}, "tidy"),
        (repair, {"goals": {"`tidy` runs": True}}, "a function"),
        (repair, {"goals": ["`tidy` runs"]}, "a function"),
        (repair, {"vary": {"load": "failed"}}, "`vary` must be"),
        (mystery, {"suspects": [("its rule", {})]}, "Give each suspect"),
        (mystery, {"then": "own.fix"}, "`then` must be"),
        (experiment, {"controls": ["lod"]}, "load"),
        (experiment, {"hide": ["lod"]}, "Did you mean 'load'"),
    ],
)
def test_a_slip_is_named_in_the_authors_cell(kind, slip, error):
    kind("own.x", OWN, FAILS, **SOUND[kind]).verify()
    with pytest.raises(LabError, match=error):
        kind("own.x", OWN, FAILS, **SOUND[kind] | slip).panel()


def test_a_mistake_about_parents_is_checked():
    given = {"question": "", "solution": ["failed"], "mistakes": [({"parent": ["failed"]}, "No.")]}
    with pytest.raises(LabError, match="Did you mean 'parents'"):
        tell_apart("own.x", ("all_success", "all_done"), **given).verify()


def test_an_answer_that_is_a_list_of_objects_is_saved_and_restored():
    key, outlets = "load.outlets", [Asset("orders")]
    controls = {RULE: None, key: {"none": (), "orders": outlets}}
    own = reach("own.list", OWN, FAILS, **SOUND[reach] | {"controls": controls})
    assert check(own.panel(), {RULE: "all_done", key: outlets})
    assert own.panel().dropdowns[key].label == "orders"


def test_an_exercise_that_the_learners_version_cannot_do_is_asked_on_another():
    progress.save(airflow="2.11")
    newer = {"settings": {RULE: "all_done_min_one_success"}}
    panel = predict("own.new", OWN, ask=["tidy"], **newer).panel()
    assert "Airflow 3.4" in text(panel) and check(panel, {"tidy": "success"})


@pytest.mark.parametrize(
    "save",
    [
        lambda source: source.replace("\n", " \t\r\n").encode("utf-8-sig"),
        lambda source: source.replace("```python ", "``` python  ").encode(),
        lambda source: source.rpartition("```\n")[0].encode() + b"```",
    ],
)
def test_a_source_keeps_its_blocks_however_it_was_saved(tmp_path, save):
    clean = Lesson(SOURCES / "01_defaults.md")
    (tmp_path / "01.md").write_bytes(save(clean.text))
    saved = Lesson(tmp_path / "01.md")
    assert (saved.title, saved.blocks[:-1]) == (clean.title, clean.blocks[:-1])


@pytest.mark.parametrize(
    "block",
    [
        "```python defin\n```",
        "```Python define\n```",
        " ```python define\n ```",
        "```python define",
    ],
)
def test_a_block_that_would_be_lost_is_named(tmp_path, block):
    (tmp_path / "16.md").write_text(f"# Title\n\n{block}\n\n```python cell\n1\n```\n")
    with pytest.raises(LabError, match="line 3"):
        Lesson(tmp_path / "16.md")
