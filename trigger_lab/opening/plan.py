"""Which cells of an opened notebook may run unasked, and what the others say."""

import json
import os
import re
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import islice, takewhile
from pathlib import Path

from ..copying import places
from ..shipped import NOTEBOOKS
from .folder import changed_example, importable

Cell = tuple[str, str]  # its type and its source
KERNEL = "python3"
LOADS_AN_EXAMPLE = re.compile(r"""["'](\./)?examples\b""")
EXERCISE = re.compile(r"\s*%%dag .*--exercise ([\w.-]+).*\n?")
# The learner's text goes in as a string, which nothing runs.
STAND_IN = "__import__('trigger_lab.course.waiting').course.waiting.waiting({!r}, {!r})"
TELL_LINES = "__import__('trigger_lab.magic').magic.LINES.update"

PRESS = "Click it and press Shift+Enter."
RUN_ALL = "choose Run > Run All Cells."
EDITED = f"This cell is edited, new or moved, so it waits for you. {PRESS}"
LOST_LINE = "This cell is a DAG file, so make `{}` its first line and press Shift+Enter."
NEEDS_ANOTHER = "This cell needs one above it that waits. Run that one, then this: Shift+Enter."
CRASHED = f"The kernel died while this cell ran, so it waits for you. {PRESS}"
OTHER_KERNEL = (
    f"Not run: lessons start by themselves only on the kernel {KERNEL}. "
    f"Choose Kernel > Change Kernel, or {RUN_ALL}"
)
STRAY = (
    "Not run: Python could run {} along with this lesson. If that file is yours, move it into a "
    f"folder named dags beside the lesson and open the lesson again, or {RUN_ALL}"
)
UNREADABLE = "Not run: the folder could not be checked ({}). If you trust it, " + RUN_ALL
EXAMPLE = "This cell could run {}, which is not as the course has it. If you trust that file, "
EXAMPLE += "click the cell and press Shift+Enter."
NEWER = "You edited this lesson, so it was kept. The newer lesson is {}, in the same folder."


@dataclass
class Opening:
    """What the page does with a lesson."""

    waits: list[str | None]  # for each cell, why it may not run
    unfold: list[int]  # the cells that are not ours: nobody should run what they cannot see
    stand_ins: dict[int, str]  # for the exercises that wait, our code that shows their question
    lost_lines: dict[int, str]  # the `%%dag` line of each cell that has lost it
    imports: str  # the lesson's first cell as shipped, if the notebook's own does not run
    heading: str  # a note for the top of the page
    kernel: str = KERNEL
    other_kernel: str = OTHER_KERNEL
    needs_another: str = NEEDS_ANOTHER
    crashed: str = CRASHED
    tell_lines: str = TELL_LINES


def plan(path: Path, cells: list[Cell]) -> Opening | None:
    """The plan for the notebook at `path` with these cells, or None if it is no lesson."""
    lesson = lesson_of(path.name, cells)
    if lesson is None:
        return None
    code = [cell for cell in lesson if cell[0] == "code"]
    # Each shipped cell runs once at most, and in the order of its lesson.
    blocks = SequenceMatcher(None, cells, code, autojunk=False).get_matching_blocks()
    shipped = {start + step for start, _, size in blocks for step in range(size)}
    lost = lost_lines(cells, lesson)
    folder = path.parent.resolve()
    try:
        stray, example = importable(folder), changed_example(folder)
        doubt = STRAY.format(os.path.relpath(stray, folder)) if stray else None
    except OSError as error:
        doubt, example = UNREADABLE.format(error), None

    def waits(index: int, source: str) -> str | None:
        if index in lost:
            return LOST_LINE.format(lost[index])
        if index not in shipped:
            return EDITED
        if example and LOADS_AN_EXAMPLE.search(source):
            return EXAMPLE.format(example.relative_to(folder))
        return None

    reasons = [doubt or waits(index, source) for index, (_, source) in enumerate(cells)]
    imports = missing_imports(cells, reasons, code)
    unfold = [index for index in range(len(cells)) if index not in shipped]
    answers = {index: cells[index][1] for index in unfold if not doubt}
    return Opening(
        reasons, unfold, stand_ins(answers, code), {} if doubt else lost, imports, heading_of(path)
    )


def missing_imports(cells: list[Cell], reasons: list[str | None], code: list[Cell]) -> str:
    """The lesson's first cell as shipped, if other cells will run without it."""
    running = [cell for cell, reason in zip(cells, reasons, strict=True) if not reason]
    is_missing = running and running[0] != code[0] and not LOADS_AN_EXAMPLE.search(code[0][1])
    return code[0][1] if is_missing else ""


def heading_of(path: Path) -> str:
    newer = list(takewhile(Path.exists, islice(places(path), 1, None)))
    return NEWER.format(newer[-1].name) if newer else ""


def stand_ins(answers: dict[int, str], code: list[Cell]) -> dict[int, str]:
    """For each of these cells that answers an exercise of the lesson, the code to run instead."""
    lines = (EXERCISE.match(source) for _, source in code)
    names, found = {line[1] for line in lines if line}, {}
    for index, source in answers.items():
        line = EXERCISE.match(source)
        if line and line[1] in names:
            found[index] = STAND_IN.format(line[1], source[line.end() :])
    return found


def lost_lines(cells: list[Cell], lesson: list[Cell]) -> dict[int, str]:
    """The `%%dag` line of each cell that stands in such a cell's place, but starts otherwise."""
    found = {}
    for _, start, end, at, until in SequenceMatcher(None, cells, lesson, False).get_opcodes():
        if end - start != until - at:  # cells were added or removed, so we cannot pair them
            continue
        for index, (_, ours) in enumerate(lesson[at:until], start):
            kind, source = cells[index]
            if kind == "code" and ours.startswith("%%dag") and source.lstrip()[:5] != "%%dag":
                found[index] = ours.partition("\n")[0]
    return found


def lesson_of(name: str, cells: list[Cell]) -> list[Cell] | None:
    """The shipped notebook that has this name, or else half of whose cells are here."""
    lessons = {path.name: cells_of(path) for path in sorted(NOTEBOOKS.glob("*.ipynb"))}
    if name in lessons and any("trigger_lab" in source for _, source in cells):
        return lessons[name]
    here = set(cells)

    def share(lesson: list[Cell]) -> float:
        return sum(cell in here for cell in lesson) / len(lesson)

    closest = max(lessons.values(), key=share)
    return closest if share(closest) >= 0.5 else None


def cells_of(path: Path) -> list[Cell]:
    cells = json.loads(path.read_bytes())["cells"]
    return [(cell["cell_type"], "".join(cell["source"])) for cell in cells]
