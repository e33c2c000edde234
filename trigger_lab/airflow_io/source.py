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
RESERVED = {
    "dag",
    "time",
    "datetime",
    "timedelta",
    "ti",
    "DAG",
    "TaskGroup",
    "os",
    "dag_run",
    "item",
}


class Code(str):
    """Text that is already Python. Any other string is data, and is written in quotes."""


def literal(value: Any) -> str:
    if isinstance(value, Code):
        return value
    if isinstance(value, str):
        return json.dumps(value, ensure_ascii=not value.isprintable())
    if isinstance(value, date):
        parts = value.timetuple()[:6]
        return f"datetime({', '.join(map(str, parts if any(parts[3:]) else parts[:3]))})"
    if isinstance(value, timedelta):
        return f"timedelta(seconds={value.total_seconds():.15g})"
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{literal(k)}: {literal(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(literal, value))}]"
    return repr(value) if isinstance(value, int | float | None) else literal(str(value))


def call(head: str, positional: Sequence[Any], named: Mapping[str, Any], indent: str) -> str:
    """A call on one line if it fits, and else with a line for each argument."""
    parts = [*map(literal, positional), *(f"{k}={literal(v)}" for k, v in named.items())]
    if len(line := f"{head}({', '.join(parts)})") <= WIDTH - (0 if indent else 13):
        return line
    return "\n".join([f"{head}(", *(f"{indent}    {part}," for part in parts), f"{indent})"])


class Source:
    """Collects the imports and functions that a file needs."""

    def __init__(self) -> None:
        self.taken = {*RESERVED, *keyword.kwlist, *dir(builtins)}
        self.imports: dict[str, set[str]] = {}
        self.functions: dict[tuple[str, ...], str] = {}

    def new_name(self, wanted: str) -> str:
        name = "".join(c if f"_{c}".isidentifier() else "_" for c in wanted)
        name = unicodedata.normalize("NFKC", name if name.isidentifier() else f"task_{name}")
        while name in self.taken or re.fullmatch(r"[A-Z]\w+(Operator|Sensor|Exception)", name):
            name += "_"
        self.taken.add(name)
        return name

    def use(self, module: str, name: str) -> str:
        self.imports.setdefault(module, set()).add(name)
        return name

    def function(self, wanted: str, parameters: str, body: Sequence[str]) -> Code:
        """Define a function, or reuse the one with the same body."""
        if (key := (parameters, *body)) not in self.functions:
            self.functions[key] = self.new_name(wanted)
        return Code(self.functions[key])

    def text(self, notes: Sequence[str], main: str) -> str:
        functions = [
            "\n    ".join([f"def {name}({parameters}):", *body])
            for (parameters, *body), name in self.functions.items()
        ]
        code = "\n\n\n".join([*functions, main])
        standard = [f"import {name}" for name in ("os", "time") if f" {name}." in code]
        if dates := [name for name in ("datetime", "timedelta") if f"{name}(" in code]:
            standard.append(f"from datetime import {', '.join(dates)}")
        airflow = [
            f"from {m} import {', '.join(sorted(n))}" for m, n in sorted(self.imports.items())
        ]
        comments = [f"# {' '.join(note.split())}" for note in notes]
        head = "\n\n".join("\n".join(part) for part in (comments + standard, airflow) if part)
        return head + ("\n\n\n" if functions else "\n\n") + code + "\n"
