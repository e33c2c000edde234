"""An Airflow on 127.0.0.1 that answers from saved replies, and pages and filters as a real one."""

import gzip
import json
import threading
from contextlib import contextmanager
from datetime import datetime
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from operator import ge, le
from pathlib import Path
from urllib.parse import parse_qs, quote, unquote, urlsplit

TOKEN, PASSWORD = "a-secret-token", "a-secret-password"


# These parts of a query pick another reply. The others filter or page one reply.
PICKING = ("dag_id", "dag_ids", "version_number", "map_index", "region_id", "region_index")


@cache
def unpacked(name):
    return gzip.decompress((Path(__file__).parent / f"replies/{name}.json.gz").read_bytes())


def saved_replies(name):
    return json.loads(unpacked(name))


def key_of(path, query):
    return path + "".join(f"?{name}={query[name][0]}" for name in PICKING if name in query)


def instances_path(dag_id, run_id):
    return f"/dags/{dag_id}/dagRuns/{quote(run_id, safe='')}/taskInstances"


def answer(replies, path, query, page_size=100):
    """The reply to a GET, or None. Each value of the query is a list."""
    runs, _, run_id = path.rpartition("/")
    if runs.endswith("/dagRuns"):
        listed = replies.get(runs, {}).get("dag_runs", [])
        return next((run for run in listed if run["dag_run_id"] == unquote(run_id)), None)
    reply = replies.get(key_of(path, query))
    key = next((k for k in ("task_instances", "dag_runs", "pools") if k in (reply or ())), None)
    if not key:
        return reply
    rows = reply[key]
    for name, values in query.items():
        field, _, side = name.rpartition("_")
        if name in ("state", "pool"):
            rows = [row for row in rows if row[name] in values]
        elif side in ("gte", "lte"):
            date, fits = datetime.fromisoformat(values[0]), ge if side == "gte" else le
            rows = [
                r for r in rows if r.get(field) and fits(datetime.fromisoformat(r[field]), date)
            ]
    for order in query.get("order_by", ()):
        rows = sorted(rows, key=lambda row: row[order.lstrip("-")], reverse=order[0] == "-")
    start, limit = (
        int(query.get("offset", [0])[0]),
        min(int(query.get("limit", [100])[0]), page_size),
    )
    return {key: rows[start : start + limit], "total_entries": len(rows)}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, url = self.server, urlsplit(self.path)
        login = self.headers.get("Authorization")
        server.asked.append((self.command, url.path, login))
        path = url.path.removeprefix(server.prefix + server.api)
        if fault := next((f for part, f in server.faults.items() if part in url.path), None):
            return fault(self) if callable(fault) else self.send(fault, {"detail": login})
        if self.command == "POST":
            given = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            is_right = url.path == f"{server.prefix}/auth/token" and given["password"] == PASSWORD
            return self.send(201, {"access_token": TOKEN}) if is_right else self.send(401, {})
        if path == url.path:
            return self.send(404, {})
        if path != "/version" and login != f"Bearer {TOKEN}":
            return self.send(401, {"detail": login})
        reply = answer(server.replies, path, parse_qs(url.query), page_size=7)
        return self.send(404 if reply is None else 200, reply)

    do_POST = do_GET

    def send(self, status, body, **headers):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(data), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *arguments):
        pass


@contextmanager
def serving(version, prefix="", tls=None, replies=None):
    """`faults` maps a part of a path to a status, or to a function of the handler."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.replies, server.asked, server.faults = saved_replies(replies or version), [], {}
        server.prefix, server.api = prefix, "/api/v1" if version == "2.11" else "/api/v2"
        server.root = f"http{'s' * bool(tls)}://127.0.0.1:{server.server_port}{prefix}"
        server.is_over = threading.Event()
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.is_over.set()
            server.shutdown()
