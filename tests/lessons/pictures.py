"""Write the picture at the top of each lesson: python -m tests.lessons.pictures [NUMBER...]"""

import sys
from math import inf

from tests.lessons import FOLDER
from trigger_lab.course.lessons import NUMBERS, lesson
from trigger_lab.pictures.of_run import DRAWINGS
from trigger_lab.run import play


def opening(number):
    module = lesson(number)
    run = play(module.OPENING).at(getattr(module, "OPENING_AT", inf))
    return DRAWINGS[getattr(module, "OPENING_VIEW", "graph")](run)


if __name__ == "__main__":
    for number in sys.argv[1:] or NUMBERS:
        (FOLDER / "pictures" / f"{number}.svg").write_text(opening(number).svg() + "\n", "utf-8")
