"""`trigger-lab what-if`: the table of each DAG, as text, Markdown or JSON."""

import json
import sys
from argparse import Namespace
from collections.abc import Iterator
from typing import Any

from ..dag.between import graph_of
from ..what_if import WhatIf, legend, symbols
from ..why.words import markdown, names, plain
from .reading import ERROR, Reading, shown
from .traps import is_read


def print_tables(given: Namespace) -> int:
    """Gives 2 if a DAG could not be read, or only in part."""
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]  # for the symbols
    reading, entries, are_read = Reading(given), [], True
    found = list(reading.dags(given.files))
    graph = graph_of(dag for _, dag in found)
    for file, dag in found:
        with reading.going_on(file, dag.dag_id):
            table = WhatIf(reading.scenario(dag, graph), reading.progress(dag.dag_id))
            title = f"`{dag.dag_id}` in `{shown(file)}`, on Airflow {table.plan.version.name}"
            are_read &= is_read(dag)
            reading.bar.clear()
            if given.json:
                entries.append({"file": shown(file), "dag_id": dag.dag_id} | as_dict(table))
            elif given.markdown:
                print(f"### {markdown(title)}", "", *as_markdown(table), sep="\n")
            else:
                print(plain(title), table, "", sep="\n")
    if given.json:
        whole = {"dags": entries, "errors": reading.errors, "notes": reading.notes}
        print(json.dumps(whole, indent=2))
    for note in () if given.json else reading.notes:
        print(markdown(note) if given.markdown else plain(note))
    return 0 if are_read and not reading.errors else ERROR


def as_dict(table: WhatIf) -> dict[str, Any]:
    rows = [
        {
            "event": row.event,
            "state": row.state,
            "states": row.run.states,
            "heard_by": [plain(each) for each in row.heard_by],
            "emitted": row.emitted,
            "started": row.started,
            "timing": row.timing,
        }
        for row in table
    ]
    notes = [plain(note) for note in table.notes]
    return {"airflow": table.plan.version.name, "tasks": table.tasks, "rows": rows, "notes": notes}


def as_markdown(table: WhatIf) -> Iterator[str]:
    def line(cells: list[str]) -> str:
        return f"| {' | '.join(map(markdown, cells))} |"

    titles = ["DAG run", "Who is alerted", *(["Assets and DAGs"] if table.starts_dags else [])]
    yield line(["What if", *(f"`{name}`" for name in table.tasks), *titles])
    yield f"|---|{':-:|' * len(table.tasks)}{'---|' * len(titles)}"
    for row in table:
        timing = f" (timing decides {names(row.timing)})" if row.timing else ""
        cells = [symbols(row.states[name]) for name in table.tasks]
        yield line(
            [row.words + timing, *cells, *[row.state, row.who_hears, row.starts][: len(titles)]]
        )
    yield ""
    for note in [legend(table), *table.notes]:
        yield f"{markdown(note)}\n"
