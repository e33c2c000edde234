"""The pieces of a Python file: names, literals, calls and imports."""

import builtins
import json
import keyword
import re
import unicodedata
from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from typing import Any

WIDTH = 88
RESERVED = r"dag|task|task_group|setup|teardown|count_pokes|time|datetime|timedelta|timezone"
RESERVED += r"|DAG|TaskGroup|Variable|ZoneInfo|Asset|Dataset"
RESERVED += r"|[A-Z]\w+(Operator|Sensor|Exception|Timetable|OrTimeSchedule)"


class Code(str):
    """Text that is already Python. Any other string is data, and is written in quotes."""


def literal(value: Any) -> str:
    if isinstance(value, Code):
        return value
    if isinstance(value, date):
        parts = value.timetuple()[:6]
        return f"datetime({', '.join(map(str, parts if any(parts[3:]) else parts[:3]))})"
    if isinstance(value, timedelta):
        total = value.total_seconds()
        units = (("days", 86400), ("hours", 3600), ("minutes", 60))
        unit, size = next((u for u in units if total and total % u[1] == 0), ("seconds", 1))
        return f"timedelta({unit}={total / size:.15g})"
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{literal(k)}: {literal(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(literal, value))}]"
    if isinstance(value, int | float | None):
        return repr(value)
    return json.dumps(str(value), ensure_ascii=not str(value).isprintable())


def indented(lines: Sequence[str], depth: int = 1) -> list[str]:
    return [line and "    " * depth + line for line in lines]


def call(head: str, named: Mapping[str, Any], tail: str = "") -> str:
    """A call on one line if it fits, and else with a line for each argument. "" is no name."""
    indent = " " * (len(head) - len(head.lstrip()))
    parts = [f"{name}={literal(value)}".lstrip("=") for name, value in named.items()]
    if len(line := f"{head}({', '.join(parts)}){tail}") <= WIDTH:
        return line
    return "\n".join([f"{head}(", *(f"{indent}    {part}," for part in parts), f"{indent}){tail}"])


class Source:
    """Collects the imports and functions that a file needs."""

    def __init__(self) -> None:
        self.taken = {*keyword.kwlist, *dir(builtins)}
        self.imports: dict[str, set[str]] = {}
        self.definitions: dict[tuple[str, ...], str] = {}

    def new_name(self, wanted: str) -> str:
        name = "".join(c if f"_{c}".isidentifier() else "_" for c in wanted)
        name = unicodedata.normalize("NFKC", name if name.isidentifier() else f"task_{name}")
        while name in self.taken or re.fullmatch(RESERVED, name):
            name += "_"
        self.taken.add(name)
        return name

    def use(self, module: str, name: str) -> str:
        self.imports.setdefault(module, set()).add(name)
        return name

    def define(self, wanted: str, parameters: str, body: Sequence[str], word: str = "def") -> Code:
        """Define a function or a class, unless the very same one is there."""
        if (key := (word, wanted, parameters, *body)) not in self.definitions:
            self.definitions[key] = wanted if wanted == "count_pokes" else self.new_name(wanted)
        return Code(self.definitions[key])

    def text(self, notes: Sequence[str], main: str) -> str:
        functions = [
            "\n    ".join([f"{word} {name}({parameters}):", *body])
            for (word, _, parameters, *body), name in self.definitions.items()
        ]
        code = "\n\n\n".join([*functions, main])
        standard = ["import time"] if " time." in code else []
        if dates := re.findall(r"\b(datetime|timedelta|timezone)(?:\(|\.now|\.utc)", code):
            standard.append(f"from datetime import {', '.join(sorted({*dates}))}")
        airflow = []
        for module, names in sorted(self.imports.items()):
            line = f"from {module} import {', '.join(sorted(names))}"
            tall = "".join(f"    {name},\n" for name in sorted(names))
            airflow.append(line if len(line) <= WIDTH else f"from {module} import (\n{tall})")
        comments = [f"# {' '.join(note.split())}" for note in notes]
        head = "\n\n".join("\n".join(part) for part in (comments, standard, airflow) if part)
        return head + ("\n\n\n" if functions else "\n\n") + code + "\n"
