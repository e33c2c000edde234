"""The recipe of docs/jupyterhub.md, on a real hub with a login."""

import random

import pytest

from tests.browser.jupyter import chromium, panel
from tests.hub.hub import AVAILABLE, LESSONS, MISSING, Learner, hub
from trigger_lab.teach.classroom.files import Room

LESSON = "01_defaults.ipynb"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("hub")


@pytest.fixture(scope="module")
def learners(need, folder):
    need(AVAILABLE, MISSING)
    with hub(folder, ["first", "second"]) as (_, learners):
        for learner in learners:
            assert learner.log_in().split("?")[0].endswith(f"{LESSONS}/00_start_here.ipynb")
        yield learners


def test_lessons_open_only_to_their_owner(learners):
    first, second = learners
    lesson = f"user/first/files/{LESSONS}/{LESSON}"
    assert first.api("GET", f"contents/{LESSONS}/{LESSON}")["type"] == "notebook"
    assert second.get("user/first/lab").status_code in (403, 404)
    visitor = Learner(first.host, "first", None)
    assert visitor.submit_login("a wrong password").status_code == 403
    assert "/hub/login" in visitor.get(lesson).url


def test_the_first_lesson_is_live_after_the_login(browser_path, learners):
    learner = learners[1]
    with chromium() as browser:
        page = browser.new_page()
        page.set_default_timeout(90_000)
        page.goto(f"http://{learner.host}/hub/login")
        page.get_by_label("Username").fill(learner.name)
        page.get_by_label("Password").fill(learner.password)
        page.keyboard.press("Enter")
        panel(page).wait_for(state="attached")


def test_each_learner_keeps_their_own_edits_and_progress(learners, folder):
    first, second = learners
    path, given = f"contents/{LESSONS}/{LESSON}", {}
    for seed, learner in enumerate(learners):
        learner.open_lesson(LESSON)
        rng = random.Random(seed)
        given[learner] = [learner.answer(rng) for _ in range(2)]
    assert given[first] != given[second] and Room([folder / "class"]).learners == []
    second.join_class()
    given[second].append(second.answer(rng))
    [shared] = Room([folder / "class"]).learners
    checks = [list(each.answer.values()) for each in shared.entries if each.event == "check"]
    assert (shared.name, checks) == ("second", given[second])
    notebook = first.api("GET", path)["content"]
    notebook["cells"][0]["source"] = "My own note"
    first.api("PUT", path, {"type": "notebook", "content": notebook})

    first.stop_server()
    first.log_in()

    for learner in learners:
        assert learner.saved_answers() == given[learner]
        edited = learner.api("GET", path)["content"]["cells"][0]["source"] == "My own note"
        assert edited == (learner is first)
