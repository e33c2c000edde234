"""Joining a class, the board, the report and polls."""

import contextlib
import csv
import json
import os
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from tests.course import check, text
from tests.lessons import run_magic
from trigger_lab import DAG, LabError, Task, cli
from trigger_lab.course import board, exercise, join_class, poll, predict, progress, sharing
from trigger_lab.course.lessons import DEFINED, find
from trigger_lab.teach.classroom.files import LARGEST, Room
from trigger_lab.teach.classroom.results import place, results

NIGHT = "00.the_night"


@pytest.fixture
def room(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "class").mkdir()
    return tmp_path / "class"


@contextlib.contextmanager
def at_desk(room, name, joins=True):
    (home := room.parent / "homes" / name).mkdir(parents=True, exist_ok=True)
    with contextlib.chdir(home):
        if joins and not sharing.membership():
            sharing.join(room, name)
        yield


def answer(room, name, *states):
    with at_desk(room, name):
        panel = exercise(NIGHT)
        for state in states:
            check(panel, {"run": state})
        return text(panel)


def hand_in(path, *lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(json.dumps({"format": 2} | line) for line in lines))


def now(panel):
    with panel.changing():
        pass
    return text(panel)


def test_nothing_is_shared_until_a_learner_joins_and_leaving_takes_it_back(room):
    with at_desk(room, "one", joins=False):
        check(exercise(NIGHT), {"run": "failed"})
        panel = join_class()
        assert "answers and code" in text(panel) and not any(room.iterdir())
        panel.act("folder", f" {room} "), panel.act("name", "  Zoë  K "), panel.act("join")
        assert "as Zoë K" in text(panel)
        [learner] = Room([room]).learners
        assert (learner.name, list(learner.histories)) == ("Zoë K", [NIGHT])
        assert str(room.parent) not in (room / "Zoë K" / progress.FILE).read_text()
        panel.act("leave")
        check(exercise(NIGHT), {"run": "success"})
    assert Room([room]).learners == []


@pytest.mark.parametrize(
    ("folder", "name", "error"),
    [("none", "a", "no folder"), ("class", "../a", "Give a name"), ("class", "one", "already")],
)
def test_a_join_that_would_go_astray_is_refused(room, folder, name, error):
    answer(room, "one", "failed")
    with at_desk(room, "two", joins=False), pytest.raises(LabError, match=error):
        sharing.join(room.parent / folder, name)


def test_answers_given_while_the_folder_is_away_arrive_with_the_next(room):
    answer(room, "one")
    room.rename(away := room.with_name("away"))
    assert "The class did not get this" in answer(room, "one", "failed")
    away.rename(room)
    answer(room, "one", "success")
    assert [e.right for e in Room([room]).learners[0].histories[NIGHT]] == [False, True]


def test_the_board_counts_both_formats_and_each_learner_once(room):
    answer(room, "a", "success"), answer(room, "b", "failed", "success")
    answer(room, "c", "running", "failed", "success"), answer(room, "d", "running")
    old = {"format": 1, "exercise": NIGHT, "right": False, "answer": {"run": "failed"}}
    hand_in(room / "E.JSONL", old)
    (room / "E.JSONL").write_bytes(b"\xef\xbb\xbf" + (room / "E.JSONL").read_bytes() + b'\r\n{"fo')
    found = Room([room, room.parent / "homes"])
    assert [learner.name for learner in found.learners] == ["a", "b", "c", "d", "E"]
    [row] = results(found.learners)
    assert row[:6] == (NIGHT, 5, 1, 2, "run: failed", 3)
    assert found.left_out == [f"A part of {room / 'E.JSONL'}: line 2 could not be read"]
    assert "Most people say so" in row.misconception and f"poll('{NIGHT}')" in row.show_next


def test_the_board_follows_by_itself_and_hides_names(room):
    panel = board(room)
    assert "Nobody has joined" in text(panel)
    answer(room, "Ann & Ann", "failed")
    for _ in range(300):
        if "run: failed (1)" in text(panel):
            break
        time.sleep(0.1)
    assert "run: failed (1)" in text(panel)
    panel.act("tab", "learners")
    assert "Ann &amp; Ann" in panel.page.main
    panel.act("names")
    assert "Ann" not in text(panel) and "Learner 1" in text(panel)
    panel.close()


@pytest.mark.parametrize(
    ("work", "stuck", "quiet"),
    [
        ([(7, False), (1, False)], 7, 0),
        ([(1, False)], 0, 0),
        ([(7, False), (5, True)], 0, 5),
        ([(900, False), (1, False)], 0, 0),
        ([(900, False)], 0, 0),
    ],
)
def test_who_is_stuck(room, work, stuck, quiet):
    start = datetime.now(UTC)
    times = [((start - timedelta(minutes=ago)).isoformat(), right) for ago, right in work]
    hand_in(room / "a.jsonl", *({"exercise": NIGHT, "time": t, "right": r} for t, r in times))
    assert place(Room([room]).learners[0], start)[-2:] == (stuck, quiet)


def test_the_report_takes_an_instructors_own_exercise(room, capsys):
    with DAG("own") as dag:
        Task("a") >> Task("b")
    mistakes = [({"b": "skipped"}, "A failure is no skip.")]
    predict("own.b", dag, {"a": "failed"}, ask=["b"], mistakes=mistakes)
    with at_desk(room, "one"):
        check(exercise("own.b"), {"b": "skipped"})
    assert results(Room([room]).learners)[0].misconception.endswith("told: A failure is no skip.")
    del DEFINED["own.b"]  # the command knows only the files
    assert cli.run(["report", str(room)]) == 0
    assert "A failure is no skip." in capsys.readouterr().out


def test_learners_text_stays_text_and_strange_files_are_named(room, capsys):
    evil = "=1+1<img src=x>\x1b[2J"
    line = {"exercise": evil, "answer": {"run": evil}, "code": "+open('ran', 'w')", "told": evil}
    hand_in(room / "@name" / progress.FILE, line, {"exercise": NIGHT, "answer": 3, "variant": "x"})
    (room / "foreign.jsonl").write_text('{"level": "info"}')
    (room / "huge.jsonl").write_bytes(b" " * (LARGEST + 1))
    os.mkfifo(room / "pipe.jsonl")
    (room / "link.jsonl").symlink_to(room / "@name" / progress.FILE)
    panel = board(room)
    panel.close()
    assert "<img" not in panel.page.main and "&lt;img" in panel.page.main
    assert cli.run(["report", str(room), "--csv", "class.csv"]) == 0
    printed = capsys.readouterr().out
    assert "\x1b" not in printed and not Path("ran").exists()
    for name in ("foreign", "huge", "pipe", "link"):
        assert f"Left out: {room / name}.jsonl" in printed and name in panel.page.status
    row = next(csv.DictReader(Path("class.csv").read_text("utf-8-sig").splitlines()))
    assert (row["learner"], row["exercise"][:2], row["last_code"][:2]) == ("'@name", "'=", "'+")
    with pytest.raises(LabError, match="is no report"):
        cli.run(["report", str(room), "--csv", str(room / "foreign.jsonl")])


def test_a_poll_counts_two_votes_and_gives_nothing_away_until_the_run_is_played(room):
    panel = poll(NIGHT, room)
    panel.act("open")
    told = [answer(room, "a", "failed", "success"), answer(room, "b", "failed")]
    told.append(answer(room, "c", "failed"))
    assert all("Your vote is in" in each and "Right" not in each for each in told)
    assert "3 of 3 learners voted" in now(panel) and "meter" not in panel.page.below
    panel.act("spread")
    assert "closed for now" in answer(room, "c", "success")
    panel.act("open")
    answer(room, "b", "success"), answer(room, "c", "failed")
    panel.act("spread")
    first, second = map(panel.model.votes, panel.model.rounds)
    assert first == {("run", "success"): 1, ("run", "failed"): 2} and "Vote 2" in text(panel)
    assert second == {("run", "success"): 1, ("run", "failed"): 1}
    assert "The answer" not in text(panel)
    panel.act("played")
    panel.close()
    assert "the DAG run is success" in text(panel) and panel.model.inner.player.playing
    assert all("Right" in answer(room, name, "success") for name in "abc")
    standings = [progress.standing(each.histories[NIGHT]) for each in Room([room]).learners]
    assert standings == ["later", "later", "seen"]


def test_the_board_leaves_out_an_open_poll(room):
    watching, panel = board(room), poll(NIGHT, room)
    panel.act("open")
    answer(room, "a", "failed")
    assert "run: failed" not in now(watching)
    watching.act("close")
    assert "run: failed (1)" in now(watching)
    watching.close(), panel.close()


def test_answers_in_code_are_grouped_by_their_goal_and_repairs_are_put_in_words(room):
    task = find("03.old_prices")
    for rule in ("all_done", "none_failed"):
        with at_desk(room, rule):
            code = task.solution.replace("none_failed_min_one_success", rule)
            assert check(run_magic(task.cell(code)), {}) is False
            stall = exercise("07.the_stall")
            stall.dropdowns["repairs"].label = "mark balance successful in run 2"
            stall.act("check")
    in_code, repaired = results(Room([room]).learners)
    assert in_code.wrong == 2 and in_code.wrong_answer.startswith("misses “publish does not run")
    assert "repairs: mark balance successful in run 2" in repaired.wrong_answer


def test_a_missed_goal_is_found_in_lines_with_and_without_the_key_for_it(room):
    told = "Think of “done”. This goal is missed when `a` fails: “`b` is “fine””. See `b`."
    hand_in(room / "old.jsonl", {"exercise": "own.c", "told": told})
    hand_in(room / "new.jsonl", {"exercise": "own.c", "told": "Other.", "goal": "`b` is “fine”"})
    [row] = results(Room([room]).learners)
    assert (row.wrong_answer, row.wrong) == ("misses “b is “fine””", 2)


def test_a_poll_works_by_show_of_hands(room):
    panel = poll(NIGHT)
    (
        panel.act("open"),
        panel.act("hands", "12", "run failed"),
        panel.act("hands", "x", "run success"),
    )
    panel.act("spread")
    assert "max='12' value='12'" in panel.page.below and not any(room.iterdir())


def test_the_instructor_holds_solution_back(room):
    panel = board(room)
    panel.act("hold")
    assert "is success" not in answer(room, "one", "failed", "running")
    with at_desk(room, "two"):
        (own := exercise(NIGHT)).act("solution")
        assert "holding Solution back" in text(own) and not progress.histories()
        with contextlib.chdir(room):
            panel.act("hold")
        own.act("solution")
        assert "the DAG run is success" in text(own)
    panel.close()
