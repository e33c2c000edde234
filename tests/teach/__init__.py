"""A class in one process: each learner has a folder, in which their panels are used."""

import contextlib

from tests.course import check, text
from trigger_lab.course import exercise, sharing

NIGHT = "00.the_night"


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
        panel.close()
        return text(panel)
