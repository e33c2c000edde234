"""A lab's "Airflow code" tab, for a DAG that came from a user's file or from a real run."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from difflib import SequenceMatcher
from pathlib import Path
from shlex import quote
from typing import Any

from ..dag.dag import DAG
from ..dag.errors import LabError
from ..dagfile.changes import Changes, is_cell, place_of, text_of
from ..dagfile.export import export
from ..engine.plan import Plan
from ..engine.scenario import Kind, Setting
from . import parts

OWN, DOUBLE = "own", "double"
WHAT_IT_IS = (
    "This is a test double of the DAG `{}`, and not the real DAG.",
    "Each task is a stub that only acts out its outcome. None of your task code is in it.",
    "Run it on a test Airflow only.",
)
NO_CHANGE = "Change a rule or another argument with a dropdown, and this tab shows what to edit."
Row = tuple[str, int | str, str]  # a line's HTML tag, its number and its text


def double_of(plan: Plan) -> str:
    """The export, under an id and a file name of its own."""
    dag, said = plan.dag.copy(), [line.format(plan.dag.dag_id) for line in WHAT_IT_IS]
    dag.dag_id = f"{dag.dag_id[:230]}_test_double"
    try:
        text = export(Plan(replace(plan.scenario, dag=dag)))
    except LabError as error:  # the user's own code can still be opened
        return parts.alert(error)
    return parts.code("".join(f"# {line}\n" for line in said) + text, f"{dag.dag_id}.py")


def edits_for(dag: DAG, settings: Mapping[Setting, Any]) -> str:
    """What gives the DAG's file these settings."""
    changes = Changes(dag, settings)
    steps = [*changes.by_hand, *_pool_steps(settings)]
    shown = "".join(parts.render("sentence", text=step) for step in steps)
    for file, new in changes.files.items():
        what = "cell" if is_cell(dag, file) else "file"
        title = "your cell" if is_cell(dag, file) else f"`{Path(file).name}`"
        rows = list(_difference(text_of(dag, file), new))
        title, copy = f"Make this change in {title}:", f"Copy the changed {what}"
        shown += parts.render("listing", title=title, rows=rows, copy=copy, whole=new)
    return shown


def _pool_steps(settings: Mapping[Setting, Any]) -> Iterator[str]:
    for (kind, pool, _), size in settings.items():
        if kind is Kind.POOL:
            command = f"delete {quote(pool)}" if size is None else f"set {quote(pool)} {size} ''"
            yield f"A pool is not in the DAG file. Run `airflow pools {command}`."


def file_of(dag: DAG, task_id: str) -> str:
    """The file as it is, marked at this task."""
    place = place_of(dag, task_id or dag.tasks[0].task_id) if dag.tasks else None
    if not (place and (text := text_of(dag, place.file))):
        return parts.warning("The file of this DAG can no longer be read.")
    lines = enumerate(text.removesuffix("\n").split("\n"), 1)
    rows = [("mark" if task_id and n in place.lines else "span", n, line) for n, line in lines]
    return parts.note(NO_CHANGE) + parts.render(
        "listing", title="", rows=rows, copy="Copy", whole=text
    )


def _difference(old: str, new: str) -> Iterator[Row]:
    """The lines that differ and those around them, numbered as the file is now."""
    before, after = old.split("\n"), new.split("\n")
    for group in SequenceMatcher(None, before, after, autojunk=False).get_grouped_opcodes(2):
        if group[0][1]:
            yield "span", "⋯", ""
        for verb, start, end, first, last in group:
            tag = "span" if verb == "equal" else "del"
            yield from ((tag, n + 1, before[n]) for n in range(start, end))
            if verb != "equal":
                yield from (("ins", "", line) for line in after[first:last])
