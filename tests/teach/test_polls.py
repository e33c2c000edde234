"""Polls: the usual way through one, and random orders of all that a class can do."""

import contextlib
import random
import shutil
from collections import Counter
from pathlib import Path

import pytest

from tests.course import check, sheet, text
from tests.teach import NIGHT, answer, at_desk
from trigger_lab.course import (
    board,
    class_board,
    class_poll,
    exercise,
    following,
    pick_class,
    poll,
    progress,
    sharing,
)
from trigger_lab.teach.classroom.files import Room
from trigger_lab.teach.classroom.results import answers, results

OTHER, STATES = "01.a_failure", ["success", "failed", "running"]


def standings(room):
    return [progress.standing(each.histories[NIGHT]) for each in Room([room]).learners]


def spreads(panel):
    return [dict(+panel.model.votes(each, "run")) for each in panel.model.state.rounds]


def test_two_votes_are_counted_and_the_end_gives_each_voter_their_verdict(room):
    panel = poll(NIGHT, room)
    panel.act("open"), panel.act("open")
    told = [answer(room, "a", "failed", "success"), answer(room, "b", "failed")]
    told.append(answer(room, "c", "failed"))
    assert all("Your vote is in" in each and "Right" not in each for each in told)
    following.refresh()
    assert "3 of 3 learners voted" in text(panel) and "meter" not in panel.page.bar
    panel.act("spread")
    assert "closed for now" in answer(room, "c", "success")
    (panel := poll(NIGHT, room)).act("open")  # the cell was run again
    answer(room, "b", "success"), answer(room, "c", "failed")
    panel.act("spread")
    assert spreads(panel) == [{"success": 1, "failed": 2}, {"success": 1, "failed": 1}]
    assert "Vote 2" in text(panel) and "The answer" not in text(panel)
    panel.act("played")
    assert "the DAG run is success" in text(panel) and panel.model.inner.player.playing
    assert "The answer" not in text(poll(NIGHT, room))
    assert standings(room) == ["tried"] * 3
    a, b, c = (answer(room, name) for name in "abc")
    assert "Right" in a and "Right" in b and "the DAG run is success" in c
    assert standings(room) == ["first try", "later", "seen"]
    assert [len(answers(each.histories[NIGHT])) for each in Room([room]).learners] == [1, 2, 2]
    [row] = results(Room([room]).learners)
    assert (row.first_try, row.wrong) == (1, 2) and "were told" not in row.misconception


def test_a_learner_on_a_variant_votes_on_the_polls_question_and_then_gets_the_variant_back(room):
    with at_desk(room, "a"):
        (own := exercise(NIGHT)).act("solution"), own.act("variant")
        variant = own.page.above
        (panel := poll(NIGHT, room)).act("open"), following.refresh()
        assert own.page.above != variant and "Solution" not in text(own)
        check(own, {"run": "failed"}), panel.act("spread")
        assert spreads(panel) == [{"failed": 1}]
        panel.act("played"), following.refresh()
        assert own.page.above == variant


def test_the_board_shows_the_current_exercise_first_and_no_answers_of_an_open_poll(room):
    with at_desk(room, "a"):
        check(exercise(NIGHT), {"run": "running"}), exercise(OTHER).act("hint")
    following._followers.clear()
    watching = board(room)
    assert text(watching).index(f"{OTHER} (now)") < text(watching).index(NIGHT)
    poll(NIGHT, room).act("open")
    answer(room, "a", "failed"), following.refresh()
    assert f"{NIGHT} (now)" in text(watching) and "run: " not in text(watching)
    watching.act("close", NIGHT)
    assert "run: failed (1)" in text(watching)


def test_a_show_of_hands_outlives_its_cell(room):
    panel = poll(NIGHT)
    panel.act("open"), panel.act("hands", "12", "run failed")
    panel.act("hands", "x", "run success")
    (panel := poll(NIGHT)).act("spread")
    assert spreads(panel) == [{"failed": 12}] and "max='12' value='12'" in panel.page.bar


def test_the_folder_is_typed_once_for_all_panels_and_is_remembered(room):
    picker, asking, watching = pick_class(), class_poll(NIGHT), class_board()
    picker.act("folder", '"new class"'), picker.act("use")
    assert "There is no folder" in text(picker) and "no board" in text(watching)
    picker.act("use", "make"), following.refresh(), asking.act("open")
    answer(room.with_name("new class"), "Ann", "failed"), following.refresh()
    assert "1 learner." in text(watching) and "1 of 1 learner voted" in text(class_poll(NIGHT))


def test_a_class_folder_of_an_earlier_release_opens_in_the_middle_of_its_poll(room):
    shutil.copytree(Path(__file__).parents[1] / "released/class", room, dirs_exist_ok=True)
    assert standings(room) == ["tried", "first try", "tried"] and not Room([room]).left_out
    panel = poll(NIGHT, room)
    assert "2 of 3 learners voted" in text(panel) and board(room).model.notices.hold
    assert "Your vote is in" in answer(room, "new", "failed")
    panel.act("spread")
    assert spreads(panel) == [{"success": 1, "failed": 2}]


def test_an_earlier_releases_poll_keeps_its_closed_vote(room):
    shutil.copytree(Path(__file__).parents[1] / "released/class", room, dirs_exist_ok=True)
    (room / ".notices/class.json").write_text(f'{{"poll": "{NIGHT}", "round": ""}}')
    (panel := poll(NIGHT, room)).act("open")
    answer(room, "new", "running"), panel.act("spread")
    assert spreads(panel) == [{"success": 1, "failed": 1}, {"running": 1}]


class Kernel:
    """One person's notebook, with the panels that it keeps up to date."""

    def __init__(self, home, *cells):
        self.home, self.cells, self.followers, self.panels = home, cells, [], []
        self.restart()

    @contextlib.contextmanager
    def in_use(self):
        following._followers = self.followers
        with contextlib.chdir(self.home):
            yield self.panels
            assert not any(panel.error for panel in self.panels)

    def restart(self):
        for panel in self.panels:
            panel.close()
        self.followers.clear()
        sharing._shared.pop(self.home / progress.FILE, None)
        with self.in_use():
            self.panels = [cell() for cell in self.cells]

    def look(self):
        with self.in_use():
            following.refresh()


class Workshop:
    """Does one thing at a time, and keeps its own account of what the poll must show."""

    def __init__(self, room, seed):
        self.room, self.rng, self.is_away = room, random.Random(seed), False
        self.step, self.votes, self.learners = "ready", [], []
        for name in "abc":
            with at_desk(room, name):
                self.learners.append(Kernel(Path.cwd(), lambda: exercise(NIGHT)))
        Path(".trigger-lab-class").write_text(f"{room}\n")  # as an editor saves it
        cells = lambda: class_poll(NIGHT), lambda: class_poll(OTHER), class_board
        self.teacher = Kernel(Path.cwd(), *cells)

    def press_in_the_poll(self):
        button = self.rng.choice(["open", "spread", "played"])
        with self.teacher.in_use() as (panel, *_):
            for _ in range(self.rng.choice([1, 2])):
                panel.act(button)
        if self.is_away:
            return
        if button == "open" and self.step != "voting":
            self.votes = [*self.votes, {}] if self.step == "spread" else [{}]
            self.step = "voting"
        elif (self.step, button) in (("voting", "spread"), ("spread", "played")):
            self.step = "spread" if button == "spread" else "ended"
        for learner in self.learners:
            learner.look()

    def press_elsewhere(self):
        with self.teacher.in_use() as (_, other, watching):
            other.act(self.rng.choice(["open", "spread", "played"]))
            if not self.is_away:
                watching.act("hold")

    def press_check(self):
        learner, state = self.rng.choice(self.learners), self.rng.choice(STATES)
        with learner.in_use() as [panel]:
            check(panel, {"run": state})
            if self.step == "voting":
                assert "Your vote is" in text(panel)
                self.votes[-1][learner] = state

    def press_another(self):
        with self.rng.choice(self.learners).in_use() as [panel]:
            if sheet(panel).attempt.needs_next_round:
                panel.act("variant")
            else:
                panel.act(self.rng.choice(["hint", "solution"]))

    def restart(self):
        self.rng.choice([self.teacher, *self.learners]).restart()

    def move_the_folder(self):
        here, away = self.room, self.room.with_name("away")
        away.rename(here) if self.is_away else here.rename(away)
        self.is_away = not self.is_away

    def assert_nothing_leaks(self):
        for kernel in [*self.learners, self.teacher] if self.step in ("voting", "spread") else ():
            shown = text(kernel.panels[0])
            assert not any(each in shown for each in ("Right", "Not yet", "The answer", "solved"))
            picture = kernel.panels[0].page.main
            assert not picture or "cleanup: ?" in picture.alt

    def assert_nothing_is_lost(self):
        for kernel in [*self.learners, self.teacher]:
            kernel.look()
        shown = self.teacher.panels[0].model.inner
        assert shown.state.step == self.step
        counted = [shown.votes(each, "run") for each in shown.state.rounds]
        assert counted == [Counter(each.values()) for each in self.votes]


@pytest.mark.parametrize("seed", range(6))
def test_in_any_order_all_can_vote_no_vote_is_lost_and_no_verdict_leaks(room, seed):
    work = Workshop(room, seed)
    moves = {work.press_in_the_poll: 5, work.press_check: 6, work.press_another: 3}
    moves |= {work.press_elsewhere: 1, work.restart: 2, work.move_the_folder: 1}
    for _ in range(50):
        weights = moves | {work.move_the_folder: 6} if work.is_away else moves
        work.rng.choices(list(weights), list(weights.values()))[0]()
        work.assert_nothing_leaks()
        if not work.is_away:
            work.assert_nothing_is_lost()
