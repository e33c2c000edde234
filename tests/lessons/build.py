"""Make the notebooks, their pictures and the lesson notes from notebooks/sources.

python -m tests.lessons.build [NUMBER_OR_NAME...]
"""

import json
import re
import sys

from tests.lessons import FOLDER
from tests.lessons.claims import MARK, opening_of
from trigger_lab.course.lessons import SOURCES, Experiment, Lesson, lessons
from trigger_lab.course.repairs import FixCode
from trigger_lab.pictures.of_run import DRAWINGS, graph_of

NOTES, NOTES_FILE = "\n## Teaching notes\n", FOLDER.parent / "docs" / "lesson-notes.md"
NOTES_START = """# Lesson notes

For each lesson: what to demonstrate, false beliefs, and a closing question. The answer sheets \
name the misconception behind each exercise, and the [instructor's guide](instructors.md) has the \
timetables. This page is made from the [lessons' sources](writing-lessons.md).
"""
SET_UP = """# If no panels appear below, choose Run → Run All Cells.
from trigger_lab.course import exercise"""
METADATA = {
    "kernelspec": {"display_name": "Python 3 (ipykernel)", "language": "python", "name": "python3"},
    "language_info": {"name": "python"},
}


def all_sources():
    others = (path for path in sorted(SOURCES.glob("*.md")) if not path.stem[0].isdigit())
    return {each.path.stem: each for each in [*lessons().values(), *map(Lesson, others)]}


def unmarked(text):
    return re.sub(r"<!--.*?-->\n?", "", MARK.sub(r"\1", text)).strip()


def link(lesson):
    return f"[{lesson.title.replace(' · ', ' ')}]({lesson.path.stem}.ipynb)"


def cell_for(made):
    if isinstance(made, FixCode):
        return "cell", made.cell(made.dag)
    if isinstance(made, Experiment) and isinstance(made.dag, str):
        return "cell", f"%%dag --lab {made.name}\n{made.dag}"
    return "folded", f'exercise("{made.name}")'


def parts(lesson):
    """(kind, text) for each cell: "prose", "cell" or "folded"."""
    for block in lesson.blocks:
        if block.kind == "prose":
            text, notes, _ = block.text.partition(NOTES)
            text = text.replace("<!-- lessons -->", " · ".join(map(link, lessons().values())))
            yield from (("prose", unmarked(part)) for part in re.split(r"\n(?=## )", text))
            if notes:
                break
        elif block.kind in ("define", "reuse"):
            yield from map(cell_for, lesson.shown(block))
        elif block.kind in ("cell", "folded"):
            yield block
    later = [each for number, each in lessons().items() if number > lesson.number]
    if lesson.number.isdigit():
        yield "prose", f"Next: {link(later[0]) if later else '[the drill](drill.ipynb)'}."


def notebook(lesson):
    found = [(kind, text.strip()) for kind, text in parts(lesson) if text.strip()]
    code = [text for kind, text in found if kind != "prose"]
    if any(text.startswith(("exercise(", "%%dag --")) for text in code):
        unused = "" if any(text.startswith("exercise(") for text in code) else "  # noqa: F401"
        found.insert(1, ("folded", SET_UP + unused))
    cells = []
    for number, (kind, text) in enumerate(found):
        cell = {"cell_type": "markdown", "id": f"cell-{number}", "metadata": {}}
        if kind != "prose":
            cell |= {"cell_type": "code", "execution_count": None, "outputs": []}
        if kind == "folded":
            cell["metadata"] = {"jupyter": {"source_hidden": True}}
        cells.append(dict(sorted({**cell, "source": text.splitlines(True)}.items())))
    whole = {"cells": cells, "metadata": METADATA, "nbformat": 4, "nbformat_minor": 5}
    return json.dumps(whole, indent=1, ensure_ascii=False) + "\n"


def picture(lesson):
    opening = opening_of(lesson)
    run = opening.play("3.4")
    return graph_of(run, hidden=opening.hide) if opening.hide else DRAWINGS[opening.case.view](run)


def notes():
    page = NOTES_START
    for lesson in lessons().values():
        prose = "".join(block.text for block in lesson.blocks if block.kind == "prose")
        page += f"\n## {lesson.title}\n\n{unmarked(prose.partition(NOTES)[2])}\n"
    return page


if __name__ == "__main__":
    for name, lesson in all_sources().items():
        if name.startswith(tuple(sys.argv[1:]) or ""):
            (FOLDER / f"{name}.ipynb").write_text(notebook(lesson), "utf-8")
            if opening_of(lesson):
                path = FOLDER / "pictures" / f"{lesson.number}.svg"
                path.write_text(picture(lesson).svg() + "\n", "utf-8")
    if not sys.argv[1:]:
        NOTES_FILE.write_text(notes(), "utf-8")
