"""What each Airflow version has and takes. Scripts in tests/dagfile/ make these files."""

import json
import os
import sys
from functools import cache
from typing import Any

FOLDER = os.path.dirname(__file__)
NEWEST, AIRFLOW_2 = "3.4", "2.11"
ANY = "*"


def _read(*path: str) -> Any:
    with open(os.path.join(FOLDER, *path), encoding="utf-8") as file:
        return json.load(file)


# For each class of Airflow and its providers, in any version: its "bases", and the arguments
# that it "takes", renders as "templates", has "defaults" for or "adjusts".
OPERATORS: dict[str, dict[str, Any]] = _read("operators.json")


class Version:
    """One version of Airflow, as a DAG file meets it."""

    def __init__(self, name: str) -> None:
        table = _read("versions", f"{name}.json")
        self.name = name
        self.rules: list[str] = table["rules"].split()
        self.context: set[str] = set(table["context"].split())  # what a task's function may ask for
        self.context_may_come_first: bool = table["context_may_come_first"]
        self.inner_decorator_wins: bool = table["inner_decorator_wins"]
        # By class: the arguments that it "takes" and "needs", and the "types" of each.
        self.signatures: dict[str, dict[str, Any]] = table["signatures"]
        self.homes: dict[str, str] = table["homes"]  # by name: the module to import it from
        self.modules: dict[str, str] = table["modules"]  # by module: its names, or ANY

    def __str__(self) -> str:
        return f"Airflow {self.name}"

    def import_of(self, name: str) -> str:
        """The line that imports this name, if it is one of Airflow's or a usual one."""
        home = "datetime" if name in ("datetime", "timedelta") else self.homes.get(name)
        if name in sys.stdlib_module_names and not home:
            return f"import {name}"
        return f"from {home} import {name}" if home else ""

    def fills_in(self, parameter: str) -> bool:
        """Whether a task's function may get this from the context. `loop` is there in a loop."""
        return parameter in self.context or parameter == "loop"

    def has_module(self, module: str) -> bool:
        if module in self.modules:
            return True
        if is_provider(module):
            return True  # the user may have installed any
        parent = module.rpartition(".")[0]
        return self._takes_any(parent)

    def has_name(self, module: str, name: str) -> bool:
        if name.startswith("_") or self.has_module(f"{module}.{name}"):
            return True
        return name in self.modules.get(module, "").split()

    def _takes_any(self, module: str) -> bool:
        while module and module not in self.modules:
            module = module.rpartition(".")[0]
        return self.modules.get(module) == ANY


def is_standard(module: str) -> bool:
    """The standard provider comes with Airflow 3, so we know it as well as Airflow itself."""
    return f"{module}.".startswith("airflow.providers.standard.")


def is_provider(module: str) -> bool:
    return module.startswith("airflow.providers.") and not is_standard(module)


def fill_in(parameter: str) -> str:
    """Advice for a parameter of a task's function that gets no value."""
    if parameter in ("context", "kwargs"):
        return f"To get Airflow's context, write `**{parameter}`, with two stars."
    return "Pass a value for it, or remove that parameter."


def define(name: str, release: str) -> str:
    """Advice for a name that a file uses and lacks."""
    line = nearest_table(release).import_of(name)
    return f"Add `{line}` at the top." if line else "Check its spelling, or define it."


def nearest_table(release: str) -> Version:
    """We have no table for Airflow 1, whose files mostly import on Airflow 2."""
    return version(max(release, AIRFLOW_2))


version = cache(Version)
