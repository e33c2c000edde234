"""Joining a class, the board and the report."""

import contextlib
import csv
import json
import os
import shutil
import time
import zipfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from tests.course import check, text
from tests.lessons import run_magic
from tests.teach import NIGHT, answer, at_desk
from trigger_lab import DAG, LabError, Task, cli
from trigger_lab.course import board, exercise, following, join_class, predict, progress, sharing
from trigger_lab.course.lessons import DEFINED, find
from trigger_lab.teach.classroom.files import LARGEST, Room
from trigger_lab.teach.classroom.results import place, results


def hand_in(path, *lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(json.dumps({"format": 2} | line) for line in lines))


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


def test_work_done_while_the_folder_is_away_arrives_when_it_is_back(room):
    answer(room, "one")
    room.rename(away := room.with_name("away"))
    with at_desk(room, "one"):
        (panel := exercise(NIGHT)).act("hint")
        assert "The class did not get this" in text(panel) and not room.exists()
        assert check(panel, {"run": "success"}) is None and "may be voting" in text(panel)
        os.utime(sharing.HEARD, (0, time.time() - 60 * sharing.PATIENCE))
        assert check(panel, {"run": "success"})
        away.rename(room)
        following.refresh()
    assert [e.event for e in Room([room]).learners[0].histories[NIGHT]] == ["hint", "check"]


@pytest.mark.parametrize("looks_empty", [False, True])
def test_leaving_while_the_folder_is_away_says_so_and_is_finished_later(room, looks_empty):
    answer(room, "one", "failed")
    room.rename(away := room.with_name("away"))
    if looks_empty:  # as a drive does that is not connected
        room.mkdir()
    with at_desk(room, "one"):
        join_class().act("leave")
        assert "your answers are still in" in text(panel := join_class())
        away.replace(room)
        following.refresh()
        assert "still in" not in text(panel) and not sharing.membership()
    assert not list(room.rglob("*.jsonl"))


def test_a_learner_who_started_afresh_joins_again_and_stays_one_learner(room):
    answer(room, "Ann", "failed")
    with at_desk(room, "Ann"):
        Path(progress.FILE).unlink()
        (panel := join_class(room, "Ann")).act("join")
        assert "That is me" in text(panel) and not sharing.membership()
        panel.act("join", "me")
        assert check(exercise(NIGHT), {"run": "success"})
        [learner] = Room([room]).learners
        assert [e.right for e in learner.histories[NIGHT]] == [False, True]
        panel.act("leave")
    assert not list(room.rglob("*.jsonl"))


def test_learners_who_copied_a_lessons_folder_all_count(room):
    answer(room, "Ann", "failed")
    for name in ("Bo", "Cy"):
        shutil.copytree(room.parent / "homes/Ann", room.parent / "homes" / name)
    answer(room, "Bo", "running"), answer(room, "Ann", "success")
    with at_desk(room, "Cy"):
        sharing.leave(), sharing.join(room, "Cy")
    last = {e.name: e.histories[NIGHT][-1].right for e in Room([room]).learners}
    assert last == {"Ann": False, "Ann (2)": True, "Cy": False}


def test_whatever_is_handed_in_is_counted_or_named(room):
    answer(room, "Ann", "failed")
    line = {"exercise": NIGHT, "right": True}
    for name in ("Bo.json", "Cy.txt", "Di/trigger-lab-progress.jsonl.txt", "../far/Ed.jsonl"):
        hand_in(room / name, line)
    with zipfile.ZipFile(room / "Flo.zip", "w") as archive:
        archive.write(room / "Bo.json", f"Flo/trigger-lab-lessons/{progress.FILE}")
        archive.writestr("Flo/trigger-lab-lessons/examples/run.json", "{}")
    shutil.copytree(room / "Ann", room / "Ann copy")
    (room / "Ed").symlink_to(room.parent / "far")
    for name in ("Gus.zip", "Hal.7z", "Ida.ipynb", "Jo/notes.md"):
        hand_in(room / name)
    found = Room([room])
    assert [each.name for each in found.learners] == ["Ann", "Bo", "Cy", "Di", "Flo"]
    named = [Path(each.partition(": ")[0]).relative_to(room).parts[0] for each in found.left_out]
    assert sorted(named) == ["Ann copy", "Ed", "Gus.zip", "Hal.7z", "Ida.ipynb", "Jo"]
    assert "Ed" in [each.name for each in Room([room, room / "Ed"]).learners]


def test_a_table_is_renewed_unless_somebody_has_changed_it(room, capsys):
    def report():
        assert cli.run(["report", str(room), "--csv", "class.csv"]) == 0
        return sorted(path.name for path in Path().glob("*.csv"))

    answer(room, "a", "failed"), report(), answer(room, "b", "failed")
    assert report() == ["class.csv"] and b"\nb," in Path("class.csv").read_bytes()
    edited = Path("class.csv").read_bytes().replace(b"last_time", b"last_time,mark")
    Path("class.csv").write_bytes(edited)
    assert report() == report() == ["class-new.csv", "class.csv"]
    assert Path("class.csv").read_bytes() == edited and "class-new.csv" in capsys.readouterr().err


def test_the_board_counts_both_formats_and_each_learner_once(room):
    answer(room, "a", "success"), answer(room, "b", "failed", "success")
    answer(room, "c", "running", "failed", "success"), answer(room, "d", "running")
    old = {"format": 1, "exercise": NIGHT, "right": False, "answer": {"run": "failed"}}
    hand_in(room / "E.JSONL", old)
    (room / "E.JSONL").write_bytes(b"\xef\xbb\xbf" + (room / "E.JSONL").read_bytes() + b'\r\n{"fo')
    found = Room([room, room.parent / "homes"])
    assert [learner.name for learner in found.learners] == ["a", "b", "c", "d", "E"]
    [row] = results(found.learners, room)
    assert row[:6] == (NIGHT, 5, 1, 2, "run: failed", 3)
    assert found.left_out == [f"A part of {room / 'E.JSONL'}: line 2 could not be read"]
    assert (
        "Most people say so" in row.misconception and f"poll('{NIGHT}', '{room}')" in row.show_next
    )


def test_the_board_follows_by_itself_and_hides_names(room):
    panel = board(room)
    assert "Nobody has joined" in text(panel)
    answer(room, "Ann & Ann", "failed")
    following.refresh()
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
    assert results(Room([room]).learners)[0].misconception.endswith("answer: A failure is no skip.")
    del DEFINED["own.b"]  # the command knows only the files
    assert cli.run(["report", str(room)]) == 0
    assert "A failure is no skip." in capsys.readouterr().out


def test_learners_text_stays_text_and_strange_files_are_named(room, capsys):
    evil = "=1+1<img src=x>\x1b[2J"
    line = {"exercise": evil, "answer": {"run": evil}, "code": "+open('ran', 'w')", "told": evil}
    odd = {"exercise": NIGHT, "answer": 3, "variant": "x"}, {"exercise": NIGHT, "event": "VOTE"}
    hand_in(room / "@name" / progress.FILE, line, *odd)
    (room / "foreign.jsonl").write_text('{"level": "info"}')
    (room / "huge.jsonl").write_bytes(b" " * (LARGEST + 1))
    os.mkfifo(room / "pipe.jsonl")
    (room / "link.jsonl").symlink_to(room / "@name" / progress.FILE)
    panel = board(room)
    panel.close()
    assert "<img" not in panel.page.main and "&lt;img" in panel.page.main
    assert cli.run(["report", str(room), "--csv", "class.csv"]) == 0
    printed = capsys.readouterr().out
    assert "line 3 could not be read" in printed
    assert "\x1b" not in printed and not Path("ran").exists()
    for name in ("foreign", "huge", "pipe", "link"):
        assert f"Left out: {room / name}.jsonl" in printed and name in panel.page.status
    row = next(csv.DictReader(Path("class.csv").read_text("utf-8-sig").splitlines()))
    assert (row["learner"], row["exercise"][:2], row["last_code"][:2]) == ("'@name", "'=", "'+")


def test_answers_in_code_are_grouped_by_their_goal_and_repairs_are_put_in_words(room):
    task = find("03.old_prices")
    for rule in ("all_done", "none_failed"):
        with at_desk(room, rule):
            code = task.solution.replace("none_failed_min_one_success", rule)
            assert check(run_magic(task.cell(code)), {}) is False
            stall = exercise("07.the_stall")
            stall.dropdowns["repairs"].label = "mark balance as success in run 2"
            stall.act("check")
    in_code, repaired = results(Room([room]).learners)
    assert in_code.wrong == 2 and in_code.wrong_answer.startswith(
        "misses the goal “publish does not run"
    )
    assert "repairs: mark balance as success in run 2" in repaired.wrong_answer


def test_a_missed_goal_is_found_in_lines_with_and_without_the_key_for_it(room):
    told = "Think of “done”. This goal is missed when `a` fails: “`b` is “fine””. See `b`."
    hand_in(room / "old.jsonl", {"exercise": "own.c", "told": told})
    hand_in(room / "new.jsonl", {"exercise": "own.c", "told": "Other.", "goal": "`b` is “fine”"})
    [row] = results(Room([room]).learners)
    assert (row.wrong_answer, row.wrong) == ("misses the goal “b is “fine””", 2)


def test_the_instructor_holds_solution_back(room):
    panel = board(room)
    panel.act("hold")
    assert "is success" not in answer(room, "one", "failed", "running")
    assert progress.standing(Room([room]).learners[0].histories[NIGHT]) == "tried"
    with at_desk(room, "one"):
        assert check(exercise(NIGHT), {"run": "success"})
        assert progress.standing(progress.histories()[NIGHT]) == "seen"
    with at_desk(room, "two"):
        (own := exercise(NIGHT)).act("solution")
        assert "holding Solution back" in text(own) and not progress.histories()
        with contextlib.chdir(room):
            panel.act("hold")
        own.act("solution")
        assert "the DAG run is success" in text(own)
    panel.close()
