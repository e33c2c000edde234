"""What the address of one of Airflow's pages names, and the address of a page to open."""

import re
from ipaddress import ip_address
from typing import NamedTuple
from urllib.parse import parse_qsl, quote, unquote, urlencode, urlsplit

from ...dag.errors import LabError
from .facts import Incident, Instance

HOST = re.compile(r"([\w.-]+|\[[0-9a-f:.]+\])(:[0-9]{1,5})?", re.IGNORECASE)
# Airflow 3 has all in the path. Airflow 2 has the DAG there or in the query, and the rest there.
PAGE = re.compile(
    r"(?P<prefix>.*?)(/api/v[12])?/dags/(?P<dag_id>[^/]+)"
    r"(/(runs|dagRuns)/(?P<dag_run_id>[^/]+))?"
    r"(/(tasks|taskInstances)/(?!group/.)(?P<task_id>[^/]+)(/mapped/(?P<map_index>[0-9]+))?)?(/.*)?"
)
# The consoles of managed services. They show DAGs too, and have no Airflow API.
CONSOLE = re.compile(
    r"(.*\.)?(console\.cloud\.google\.com|console\.aws\.amazon\.com|cloud\.astronomer\.io)"
)
# In a query, + stands for a space. But a browser may show the one of a time zone as it is.
ZONE_SIGN = re.compile(r"\+(?=[0-9]{2}(:|%3A)[0-9]{2}(&|$))")
WHAT_TO_DO = "Open the DAG, the run or the task in your browser, and copy the whole address."


class Address(NamedTuple):
    """`root` is where Airflow is, with any path prefix. With no run named, it is the latest."""

    root: str
    dag_id: str
    run_id: str = ""
    date: str = ""  # some of Airflow 2's pages name a run by this
    task: str = ""

    @property
    def is_private(self) -> bool:
        """Whether what we send is encrypted, or stays on this machine."""
        parts = urlsplit(self.root)
        try:
            is_here = parts.hostname == "localhost" or ip_address(parts.hostname or "").is_loopback
        except ValueError:
            is_here = False
        return parts.scheme == "https" or is_here


def is_address(text: object) -> bool:
    return isinstance(text, str) and bool(re.match(r"\s*[a-z]+://", text, re.IGNORECASE))


def read_address(text: str) -> Address:
    """No error repeats the address, as it could hold a secret."""
    try:
        parts = urlsplit(text.strip())
        parts.port
    except ValueError:
        raise LabError(f"That address has no valid host and port. {WHAT_TO_DO}") from None
    if "@" in parts.netloc:
        raise LabError("Remove the user and password from the address. Give --user, or user=.")
    if parts.scheme not in ("http", "https") or not HOST.fullmatch(parts.netloc):
        raise LabError(f"The address must start with https:// or http://, and a host. {WHAT_TO_DO}")
    if CONSOLE.fullmatch(parts.hostname or ""):
        raise LabError(
            "That is a page of your cloud's console. Open the Airflow UI from there, and copy the "
            "address of the DAG's or the run's page in Airflow."
        )
    named = dict(parse_qsl(ZONE_SIGN.sub("%2B", parts.query)))
    prefix = parts.path.rpartition("/")[0]
    if found := PAGE.fullmatch(parts.path):
        named |= {name: unquote(value) for name, value in found.groupdict().items() if value}
        prefix = found["prefix"]
    if not re.fullmatch(r"[\w.-]*\w[\w.-]*", named.get("dag_id", "")) or not prefix.isprintable():
        raise LabError(f"That address names no DAG. {WHAT_TO_DO}")
    task, index = named.get("task_id", ""), named.get("map_index", "")
    return Address(
        f"{parts.scheme}://{parts.netloc}{prefix}",
        named["dag_id"],
        named.get("dag_run_id") or named.get("run_id", ""),
        named.get("execution_date", "").replace(" ", "T", 1),
        f"{task}[{index}]" if task and index.isdigit() else task,
    )


def page(incident: Incident, on_3: str, on_2: str) -> str:
    """The address of a page, from its path on Airflow 3 and on Airflow 2. A saved run has none."""
    if not incident.root:
        return ""
    return incident.root + (on_2 if incident.airflow.number < (3, 0) else on_3)


def page_of(
    incident: Incident, run_id: str = "", ti: Instance | None = None, dag_id: str = ""
) -> str:
    """The page of the DAG, of a run, or of a task instance's log."""
    path = grid = f"/dags/{dag_id or incident.dag_id}"
    query: dict[str, object] = {}
    if run_id:
        path += f"/runs/{quote(run_id, safe='')}"
        query["dag_run_id"] = run_id
    if ti:
        path += f"/tasks/{ti.task_id}"
        query |= {"task_id": ti.task_id, "tab": "logs"}
    if ti and ti.map_index >= 0:
        path += f"/mapped/{ti.map_index}"
        query["map_index"] = ti.map_index
    return page(incident, path, f"{grid}/grid?{urlencode(query)}".rstrip("?"))
