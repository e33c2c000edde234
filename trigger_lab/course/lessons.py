"""Reads the lessons' sources: Markdown files whose marked code blocks define the exercises."""

import ast
import re
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple

from ..dag.errors import LabError, suggest
from ..panels.choices import Controls
from ..shipped import NOTEBOOKS
from .cases import Case
from .exercises import Exercise, Mystery

SOURCES = NOTEBOOKS / "sources"
MAKE_AN_EXERCISE = {"predict", "reach", "repair", "write", "mystery", "tell_apart"}
KINDS = ("setup", "define", "drill", "reuse", "cell", "folded", "claims")
FENCE = re.compile(rf"^``` ?python[ \t]+({'|'.join(KINDS)})\n((?:(?!```).*\n)*)```\n", re.MULTILINE)
MARKED = re.compile(r"^.*(?:```|~~~)[^\S\n]*\w+[^\S\n]+\w+$", re.MULTILINE)


@dataclass(kw_only=True)
class Experiment(Case):
    """A lab with a name, so that a `%%dag` cell can open it. Nothing in it is judged."""

    name: str
    controls: Controls | None = None
    hide: bool | list[str] = False
    airflow: str | None = None


DEFINED: dict[str, Exercise | Experiment] = {}  # by the course, or by a cell of this notebook


class Block(NamedTuple):
    """Prose, or the code between a fence such as ```python define and its end."""

    kind: str
    text: str


def _text_of(path: Path) -> str:
    """Without the spaces that an editor leaves at the ends of lines."""
    try:
        return "".join(f"{line.rstrip()}\n" for line in path.read_text("utf-8-sig").split("\n"))
    except UnicodeError:
        raise LabError(f"{path} is not in UTF-8. Save it with that encoding.") from None


class Lesson:
    """One source. docs/writing-lessons.md has the format."""

    def __init__(self, path: Path) -> None:
        self.path, self.number, self.text = path, path.stem[:2], _text_of(path)
        self.title = self._title()
        self.is_core = "<!-- core -->" in self.text
        parts = ["prose", *FENCE.split(self.text)]
        for at in range(len(parts) - 1, 1, -3):
            parts.insert(at, "prose")
        self.blocks = [Block(*pair) for pair in zip(parts[::2], parts[1::2], strict=True)]
        self.namespace: dict[str, Any] = {}
        self._check_fences()

    def _title(self) -> str:
        if found := re.search("^# +(.*)", self.text, re.MULTILINE):
            return found[1]
        raise LabError(f"{self.path} has no title. Start it with a line such as '# 16 · Assets'.")

    def _check_fences(self) -> None:
        """A block that was taken for prose would drop its exercises, and show their answers."""
        starts = {found.start() for found in FENCE.finditer(self.text)}
        for found in MARKED.finditer(self.text):
            if found.start() not in starts:
                line = self.text.count("\n", 0, found.start()) + 1
                raise LabError(
                    f"{self.path}, line {line}: this block cannot be read. Start it with ```python "
                    f"and one of {', '.join(KINDS)}. End it with ```. Do not indent these lines."
                )

    @cached_property
    def made(self) -> dict[Block, list[Exercise | Experiment]]:
        """What each block defines, once all have been run."""
        found = {}
        for block in (block for block in self.blocks if block.kind in ("setup", "define", "drill")):
            before = {id(each) for each in DEFINED.values()}
            line = self.text.count("\n", 0, self.text.index(block.text))
            exec(compile("\n" * line + block.text, self.path, "exec"), self.namespace)
            found[block] = [each for each in DEFINED.values() if id(each) not in before]
        return found

    @cached_property
    def exercise_names(self) -> list[str]:
        """The names of `exercises()`. No block is run for this, so nothing is loaded."""
        code = "\n".join(block.text for block in self.blocks if block.kind == "define")
        calls = [node for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Call)]
        calls = [call for call in calls if ast.unparse(call.func) in MAKE_AN_EXERCISE]
        calls.sort(key=lambda call: call.end_lineno or 0)
        return [ast.literal_eval(call.args[0]) for call in calls]

    def shown(self, block: Block) -> list[Exercise | Experiment]:
        """What a block puts into the notebook. A mystery's repair opens from the mystery."""
        if block.kind == "reuse":
            return [find(name) for name in re.findall(r"^[^\w#\n]*([\w.-]+)", block.text, re.M)]
        made = self.made[block] if block.kind == "define" else []
        later = [each.then for each in made if isinstance(each, Mystery)]
        return [each for each in made if not any(each is other for other in later)]

    def exercises(self, kind: str = "define") -> list[Exercise]:
        """The exercises in the notebook, or with "drill" those that only the drill asks."""
        made = (each for block, some in self.made.items() if block.kind == kind for each in some)
        return [each for each in made if isinstance(each, Exercise)]


@cache
def lessons() -> dict[str, Lesson]:
    """The lessons by number, such as "03"."""
    return {path.stem[:2]: Lesson(path) for path in sorted(SOURCES.glob("[0-9][0-9]_*.md"))}


def find(name: str) -> Exercise | Experiment:
    """The exercise or experiment of this name: one that a cell has defined, or the course's."""
    if name not in DEFINED and (lesson := lessons().get(str(name)[:2])):
        lesson.made
    if name not in DEFINED:
        advice = "If a cell of yours defines it, run that cell first."
        raise LabError(f"Unknown exercise {name!r}. {suggest(name, DEFINED)} {advice}")
    return DEFINED[name]
