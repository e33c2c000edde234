"""A run of a real Airflow: read it, judge each task's real state, and say what to do."""

import os
import sys
from collections.abc import Sequence
from dataclasses import replace
from math import inf
from pathlib import Path
from typing import Any

from ...dag.arguments import seconds
from ...dag.dag import DAG
from ...dag.errors import LabError
from ...dagfile.load import load
from ...dagfile.readers import PathLike
from ...engine.trace import Cause
from ...engine.versions import get_version, nearest
from ...run import Run
from ...why import Explanation
from ...why.waits import is_outside_its_dates
from . import saved
from .address import is_address, read_address
from .answer import answer
from .facts import Incident, printable
from .infer import outcomes_of, scenario_from
from .origin import Origin
from .record import trace_of

BAR = 30


class Replay(Run):
    """A real run. It is a `Run`, with the real `states` and times, that `lab` can open."""

    task: str | None = None  # the task whose page the address was

    def __repr__(self) -> str:
        return str(self.why(self.task))

    def _repr_html_(self) -> str:
        return self.why(self.task)._repr_html_()

    def why(self, task_id: str | None = None) -> Explanation:
        """The cause, what to do and the page to open, for this task or else for the run or DAG."""
        name, incident = getattr(task_id, "task_id", task_id), self._incident
        if not incident.runs:
            return answer(self, incident, None, Explanation([], self.dag.caveats))
        details = super().why(name)
        is_as_it_stands = self.time == inf and self.index == len(incident.runs) - 1
        return answer(self, incident, name, details) if is_as_it_stands else details

    @property
    def dag(self) -> DAG:
        """The DAG, as far as the replies show it."""
        return self.plan.dag

    @property
    def outcomes(self) -> dict[str, Any]:
        """What the code of each task did, for those whose code ended."""
        return outcomes_of(self.dag, self._incident.runs[self.index]) if self.dag_run else {}

    @property
    def unexplained(self) -> list[str]:
        """The tasks whose real state does not follow from the rules and the tasks upstream."""
        odd = [name for name, event in self.newest.items() if event.cause is Cause.UNEXPLAINED]
        absent = (name for name in self.plan.tasks if self.dag_run and name not in self.by_task)
        return odd + [name for name in absent if not is_outside_its_dates(self, name)]

    @property
    def heading(self) -> str:
        """Which run this is, of which Airflow, and when it was read."""
        incident = self._incident
        run = ""
        if self.dag_run:
            run = f", run {printable(incident.runs[self.index].dag_run_id) or self.dag_run.ds}"
        seen = f", as seen at {incident.seen:%Y-%m-%d %H:%M:%S} UTC" if incident.seen else ""
        return f"{incident.dag_id}{run}, by the rules of Airflow {self.dag.airflow}{seen}"

    def save(self, path: PathLike) -> None:
        """Write a small JSON file for `replay`, with no more than the explanation needs."""
        saved.save(self._incident, Path(path).expanduser())

    @property
    def _incident(self) -> Incident:
        origin: Origin = self.dag.real_run
        return origin.incident


def replay(
    source: PathLike | Sequence[PathLike],
    dag: PathLike | DAG | None = None,
    *,
    user: str | None = None,
    airflow: str | None = None,
    timeout: float = 30,
    allow_http: bool = False,
) -> Replay:
    """Explain a real run. It only reads, and logs in with the token in AIRFLOW_TOKEN.

    source: the address of a run's or a task's page, or of a DAG's for why it does not run, and
        for its latest run. Or a saved run. Or a list or a folder of replies from a browser.
    dag: the DAG file, for what the API leaves out. Its top-level code is run, as by `load`.
    user: log in as this user in place of the token. You are asked for the password.
    airflow: the version whose rules apply, if not the nearest to the real one.
    timeout: the seconds to wait for each reply.
    allow_http: send the login to another machine, although the address is plain HTTP.
    """
    sources: Any = source if isinstance(source, list | tuple) else [source]
    if not (sources and all(isinstance(each, str | os.PathLike) for each in sources)):
        raise LabError("Give replay the address of a run's page, or the path of a saved run.")
    task = None
    if is_address(source):
        from .client import Client  # a saved run needs no HTTP library
        from .fetch import Fetcher

        address = read_address(str(source))
        with Client(address, seconds("timeout", timeout)) as client:
            incident = Fetcher(client, client.connect(user, allow_http), show_progress).incident()
        task = address.task or None
    else:
        incident = saved.read_files([Path(each).expanduser() for each in sources])
    found = explained(incident, dag, airflow)
    found.task = task
    return found


def explained(incident: Incident, dag: PathLike | DAG | None, airflow: str | None) -> Replay:
    """Build the DAG and its outcomes, and the trace of what really happened."""
    release = incident.airflow.version
    airflow = get_version(airflow or nearest(release)).name
    if not (dag is None or isinstance(dag, DAG)):
        dag = load(dag, airflow=airflow)[incident.dag_id]
    if dag and dag.dag_id != incident.dag_id:
        raise LabError(f"This is a run of {incident.dag_id}, and that DAG is {dag.dag_id}.")
    scenario, has_file = scenario_from(incident, airflow, dag), dag is not None
    scenario.dag.real_run = Origin(incident, replace(scenario, dag=scenario.dag.copy()), has_file)
    return Replay(trace_of(incident, scenario, has_file))


def show_progress(done: int, total: int) -> None:
    """A bar for a person who is watching. It is wiped at the end."""
    if sys.stderr.isatty() or "ipykernel" in sys.modules:
        bar = f"Reading [{'#' * (BAR * done // total):<{BAR}}] {done:,} of {total:,}"
        print((bar if done < total else "").ljust(BAR + 35), end="\r", file=sys.stderr, flush=True)
