"""A lesson's DAG file as an older Airflow needs it. Paper has no note that could tell a learner."""

import re

from ...dagfile.stand_in.tables import version
from ...engine.versions import NEWEST, get_version

IMPORT = re.compile(
    r"^( *)from (airflow\.(?:sdk|providers\.standard)[\w.]*) import ([\w ,]*\w).*", re.MULTILINE
)
ASSETS = re.compile(r"\bschedule=\[.*?\]")


def spelled_for(airflow: str, code: str) -> str:
    homes = version(airflow).homes

    def imports(line: re.Match[str]) -> str:
        indent, module, names = line.groups()
        by_home: dict[str, list[str]] = {}
        for name in names.split(", "):
            if name not in homes and (older := name.replace("Asset", "Dataset")) in homes:
                name = f"{older} as {name}"
            by_home.setdefault(homes.get(name.split()[0], module), []).append(name)
        return "\n".join(f"{indent}from {a} import {', '.join(b)}" for a, b in by_home.items())

    if airflow == NEWEST:
        return code
    if not get_version(airflow).has_task_sdk and ASSETS.search(code) and "start_date" not in code:
        dated = ASSETS.sub(r"\g<0>, start_date=datetime(2026, 1, 1)", code)  # Airflow 2 needs one
        code = f"from datetime import datetime\n{dated.lstrip()}"
    ours, theirs = get_version(NEWEST).fail_fast_name, get_version(airflow).fail_fast_name
    return re.sub(rf"\b{ours}=", f"{theirs}=", IMPORT.sub(imports, code))
