"""Refuse a module or a name that this Airflow lacks, and say what to write."""

from difflib import get_close_matches
from functools import partial

from ..reader.mistakes import Mistake
from .reading import FILE
from .tables import AIRFLOW_2, NEWEST, Version, is_standard, version

RENAMED = {"DummyOperator": "EmptyOperator", "Dataset": "Asset", "DatasetAlias": "AssetAlias"}
REMOVED = {
    "days_ago": "Write a fixed date, such as `start_date=datetime(2026, 1, 1)`.",
    "apply_defaults": "Remove it. Every operator applies `default_args` by itself.",
    "SubDagOperator": "Use a TaskGroup.",
}
# A missing package that is one letter away from these is a typing mistake.
IN_EVERY_FILE = ("airflow", "datetime", "pendulum")


class NoImport(Mistake, ModuleNotFoundError):
    """A file may catch it, as it would catch Python's own."""


class NoAttribute(Mistake, AttributeError): ...


def check_import(module: str, name: str = "", error: type[Mistake] = NoImport) -> None:
    """Check `from module import name`, or with no name `import module`."""
    mistake_in = partial(_mistake, module, name, error)
    newest = version(NEWEST)
    if not _has(FILE.named, module, name) and _has(newest, module, name):
        FILE.newer_names.append(name)
        FILE.meets_newer_import(needs_it=FILE.named.name != AIRFLOW_2 or not is_standard(module))
    if is_standard(module) and not FILE.is_3:  # Airflow 2.11 can install that provider too
        if mistake := mistake_in(newest):
            raise mistake
    else:
        FILE.check(mistake_in)


def check_spelling(module: str) -> None:
    """For a package that is not installed, and that we would take on trust."""
    parts = module.split(".")
    position, choices = (2, ("standard",)) if parts[0] == "airflow" else (0, IN_EVERY_FILE)
    for word in parts[position : position + 1]:
        alike = [choice for choice in choices if abs(len(choice) - len(word)) <= 1]
        for close in get_close_matches(word.lower(), alike, n=1, cutoff=0.85):
            if close != word:
                meant = ".".join([*parts[:position], close, *parts[position + 1 :]])
                raise NoImport(f"There is no module `{module}`. Did you mean `{meant}`?")


def _has(airflow: Version, module: str, name: str) -> bool:
    return airflow.has_module(module) and (not name or airflow.has_name(module, name))


def _mistake(module: str, name: str, error: type[Mistake], airflow: Version) -> Mistake | None:
    if _has(airflow, module, name):
        return None
    lacks = f"`{name}` in `{module}`" if airflow.has_module(module) else f"module `{module}`"
    return error(f"{airflow} has no {lacks}. {_advice(airflow, module, name)}".strip())


def _advice(airflow: Version, module: str, name: str) -> str:
    if name in REMOVED and name not in airflow.homes:
        return REMOVED[name]
    if line := airflow.import_of(RENAMED.get(name, "")) or airflow.import_of(name):
        return f"Write `{line}`."
    if not airflow.has_module(module):
        close = get_close_matches(module, airflow.modules, n=1, cutoff=0.9)
        return f"Did you mean `{close[0]}`?" if close else _moved(name)
    if close := get_close_matches(name, airflow.modules[module].split(), n=1, cutoff=0.8):
        return f"Did you mean `{close[0]}`?"
    if close := get_close_matches(name, airflow.homes, n=1, cutoff=0.85):
        return f"Did you mean `{airflow.import_of(close[0])}`?"
    return _moved(name)


def _moved(name: str) -> str:
    if name.endswith(("Operator", "Sensor", "Hook")):
        return f"If a provider has `{name}`, import it from there: `airflow.providers...`."
    return "Check the spelling, and the version of Airflow that the file is for."
