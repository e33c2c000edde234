"""An instructor and two learners go through the workshop, each in a browser of their own."""

import shutil

from playwright.sync_api import expect

from tests.browser.jupyter import command, panel, run_all, write_notebook
from tests.browser.panels import assert_accessible, assert_fits, in_view, pick, press, sees
from trigger_lab.course.lessons import find

POOL = "06.missing_pool"


def named(page, text):
    """The first panel that has this text, on a live page."""
    return page.locator(".trigger-lab", has_text=text).first


def asking(page, name):
    return page.locator(".trigger-lab", has=page.locator(".tl-name", has_text=name))


def twice(within, name):
    within.get_by_role("button", name=name, exact=True).dblclick()


def type_folder(within, folder):
    within.get_by_label("The class's folder").press_sequentially(str(folder))


def learner(server, name):
    (server.folder / name).mkdir()
    shutil.copy(server.folder / "workshop.ipynb", server.folder / name)
    page = server.open(f"{name}/workshop.ipynb", run=False, size=(1280, 640))
    type_folder(joining := named(page, "class folder"), "../our class")
    joining.get_by_label("Your name").press_sequentially(name)
    page.keyboard.press("Tab"), page.keyboard.press("Enter")
    expect(joining).to_contain_text("You are in the class")
    return page


def send(page, name, answer):
    for task, state in answer.items():
        pick(asking(page, name), find(name).subject(task).strip("`"), state)
    twice(asking(page, name), "Check")


def test_the_instructor_types_only_the_folder_and_everybody_votes(server, need):
    teacher = server.open("instructor.ipynb", run=False, size=(1280, 640))
    type_folder(panel(teacher), "our class")
    press(panel(teacher), "Use this folder"), twice(panel(teacher), "Make this folder")
    ann, bo = learner(server, "Ann"), learner(server, "Bo")
    board, poll = named(teacher, "Hide names"), asking(teacher, POOL)
    expect(board).to_contain_text("2 learners.")
    right = find(POOL).solve("3.4")[0]
    wrong = {"load": "failed", "alert": "success", "run": "failed"}
    send(ann, POOL, right)
    expect(asking(ann, POOL)).to_contain_text("Right.")

    twice(poll, "Open the vote")
    for page in (ann, bo):
        expect(asking(page, POOL)).to_contain_text("Vote 1 is open")
        sees(asking(page, POOL), "load: ?")
        expect(asking(page, POOL).get_by_label("load", exact=True)).to_have_value("pick a state")
    send(ann, POOL, right), send(bo, POOL, wrong)
    expect(poll).to_contain_text("2 of 2 learners voted")
    expect(board).to_contain_text("Hidden until the poll ends")
    assert_fits(teacher, poll, board), assert_fits(bo, asking(bo, POOL))
    assert_accessible(bo, need)
    twice(poll, "Show the spread")
    expect(poll).to_contain_text("Vote 1 is closed")

    poll.get_by_role("button", name="Vote again").press("Enter")
    teacher.keyboard.press("Enter")
    expect(asking(bo, POOL)).to_contain_text("Vote 2 is open")
    (folder := server.folder / "our class").rename(away := folder.with_name("away"))
    send(bo, POOL, wrong | {"alert": "none"})
    expect(asking(bo, POOL)).to_contain_text("Your vote is saved")
    expect(poll).to_contain_text("cannot be reached")
    away.rename(folder)
    expect(poll).to_contain_text("1 of 2 learners voted")
    twice(poll, "Show the spread")
    expect(poll.locator("meter")).to_have_count(9)
    assert_fits(teacher, poll)
    assert in_view(poll.locator("meter").last)
    assert_accessible(teacher, need)

    twice(poll, "Play the run")
    expect(poll).to_contain_text("The answer:")
    assert_fits(teacher, poll)
    expect(asking(bo, POOL)).to_contain_text("The answer: load is scheduled")
    expect(asking(ann, POOL)).to_contain_text("You have solved")
    for page in (teacher, ann, bo):
        server.close(page)


def test_a_notebook_that_was_handed_out_with_its_panels_says_what_to_do(server):
    cell = "from trigger_lab.course import exercise\nexercise('01.a_failure')"
    write_notebook(server.folder / "mine.ipynb", [cell])
    page = server.open("mine.ipynb")
    expect(panel(page)).to_be_visible()
    command(page, "docmanager:save")
    page.reload()
    expect(panel(page)).to_be_visible()  # its kernel is still there
    shutil.copy(server.folder / "mine.ipynb", server.folder / "handed_out.ipynb")
    server.close(page)
    page = server.open("handed_out.ipynb", run=False)
    expect(page.get_by_role("note")).to_contain_text("Run > Run All Cells")
    expect(page.locator(".jp-OutputArea-output")).to_have_count(0)
    run_all(page)
    expect(panel(page)).to_be_visible()
    expect(page.get_by_role("note")).to_have_count(0)
    server.close(page)
