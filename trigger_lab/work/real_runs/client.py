"""Reading from one Airflow's REST API. No message here quotes a secret, or the server."""

import json
import os
import re
import time
from collections.abc import Mapping
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from getpass import getpass
from math import inf
from threading import Thread
from typing import Any

import requests
from requests.auth import HTTPBasicAuth

from ...dag.errors import LabError
from .address import Address
from .facts import Release, checked

TOKEN = "AIRFLOW_TOKEN"
LOG_IN = f"Set {TOKEN}, or give your user name (--user, or user=) to be asked for the password."
OFFLINE = "Behind single sign-on, save the replies from your browser: see docs/real-runs.md."
MOST_MEGABYTES, MOST_WAITS, LONGEST_WAIT = 100, 3, 10  # of one reply; of Retry-After, in seconds


class Forbidden(LabError):
    """403"""


class NotFound(LabError):
    """404"""


@dataclass
class Reply:
    status: int
    headers: Mapping[str, str]
    body: bytes

    @property
    def retry_after(self) -> float:
        """The seconds after which a busy server wants to be asked again, if it says so."""
        text = self.headers.get("Retry-After", "")
        if self.status in (429, 503):
            with suppress(ValueError, OverflowError):
                if text.isdecimal():
                    return float(text)
                return max(parsedate_to_datetime(text).timestamp() - time.time(), 0)
        return inf


class Client(requests.Session):
    """GET alone, apart from logging in. It follows no redirect, so all goes to one host."""

    def __init__(self, address: Address, timeout: float) -> None:
        super().__init__()
        self.address, self.root, self.timeout, self.api = address, address.root, timeout, ""
        # A proxy could read plain HTTP. With `auth` set, no password is taken from ~/.netrc.
        self.trust_env = self.root.startswith("https")
        self.auth = lambda request: request
        self.has_login = False

    def connect(self, user: str | None, allow_http: bool) -> Release:
        """Find out which API this Airflow has, and log in."""
        token = "" if user else os.environ.get(TOKEN, "").strip().removeprefix("Bearer ")
        if (user or token) and not (self.address.is_private or allow_http):
            raise LabError(
                f"{self.root} is plain HTTP, so others on the network could read your login. "
                "Use https://, or allow it with --allow-http (allow_http=True)."
            )
        if not re.fullmatch("[!-~]*", token):
            raise LabError(f"{TOKEN} holds a space or a special character. Copy the token again.")
        if token:
            self.headers["Authorization"] = f"Bearer {token}"
        self.has_login = bool(token)
        release = self._find_api()
        if user:
            try:
                password = getpass(f"Password of {user} at {self.root}: ")
            except EOFError:
                raise LabError(f"No password was typed. In a script, set {TOKEN}.") from None
            self.has_login = True
            (self._log_in if self.api == "/api/v2" else self._log_in_to_2)(user, password)
        return release

    def _find_api(self) -> Release:
        for self.api in ("/api/v2", "/api/v1"):
            try:
                return checked(Release, self.read("/version", "version"), "The version")
            except NotFound:
                continue
        raise LabError(f"There is no Airflow API at {self.root} (404). Check the address.")

    def _log_in(self, user: str, password: str) -> None:
        login = {"username": user, "password": password}
        reply = self._json(self._send("POST", "/auth/token", json=login), "login by password")
        token = reply.get("access_token")
        if not (isinstance(token, str) and re.fullmatch("[!-~]+", token)):
            raise LabError(f"{self.root} gave no token for that login. Set {TOKEN}.")
        self.headers["Authorization"] = f"Bearer {token}"

    def _log_in_to_2(self, user: str, password: str) -> None:
        """Airflow 2 takes a password with each request if told to. By default it needs its form."""
        anonymous, self.auth = self.auth, HTTPBasicAuth(user.encode(), password.encode())
        page = f"{self.api}/dags/{self.address.dag_id}"
        if self._send("GET", page).status not in (401, 403):
            return
        self.auth = anonymous
        form = self._send("GET", "/login/").body.decode(errors="replace")
        if found := re.search(r'name="csrf_token"[^>]* value="([^"]+)"', form):
            login = {"username": user, "password": password, "csrf_token": found[1]}
            reply = self._send("POST", "/login/", data=login, headers={"Referer": f"{self.root}/"})
            if "/login" in reply.headers.get("Location", ""):  # back to the form
                reply.status = 401
            if reply.status != 302:
                self._json(reply, "login")

    def read(self, path: str, what: str, **query: Any) -> dict[str, Any]:
        """One reply. `what` names it in an error. A short Retry-After is waited out."""
        reply = self._send("GET", self.api + path, params=query)
        for _ in range(MOST_WAITS):
            if reply.retry_after > LONGEST_WAIT:
                break
            time.sleep(reply.retry_after)
            reply = self._send("GET", self.api + path, params=query)
        return self._json(reply, what)

    def _receive(self, result: Future[Reply], method: str, path: str, more: dict[str, Any]) -> None:
        options: dict[str, Any] = more | {
            "allow_redirects": False,
            "stream": True,
            "timeout": self.timeout,
        }
        try:
            with self.request(method, self.root + path, **options) as reply:
                body = bytearray()
                for chunk in reply.iter_content(2**16):
                    body += chunk
                    if len(body) > MOST_MEGABYTES * 2**20:
                        raise OverflowError
                result.set_result(Reply(reply.status_code, reply.headers, bytes(body)))
        except Exception as error:
            result.set_exception(error)

    def resolve_redirects(self, *arguments: Any, **named: Any) -> Any:
        """None is followed. Requests would still read the whole body of one, however long."""
        return iter(())

    def _send(self, method: str, path: str, **more: Any) -> Reply:
        # In a thread, as the timeout of requests is for each byte, and a server may drip them.
        result = Future[Reply]()
        Thread(target=self._receive, args=(result, method, path, more), daemon=True).start()
        try:
            return result.result(self.timeout)
        except OverflowError:
            problem = f"sends a reply of over {MOST_MEGABYTES} MB. Check the address"
        except requests.exceptions.SSLError:
            problem = "has no TLS certificate that this machine trusts. If your company signs its "
            problem += "own, set REQUESTS_CA_BUNDLE to that file"
        except (requests.Timeout, TimeoutError):
            problem = f"did not answer within {self.timeout:g} s. Try again, or raise the timeout"
        except (requests.RequestException, ValueError):
            problem = "cannot be reached. Check the address, and your VPN"
        raise LabError(f"{self.root} {problem}.")

    def _json(self, reply: Reply, what: str) -> dict[str, Any]:
        status, root = reply.status, self.root
        if status == 401:
            how = "refused the login: it is wrong or expired" if self.has_login else "needs a login"
            raise LabError(f"{root} {how} (401). {LOG_IN}")
        if status == 403:
            advice = "Ask for the Viewer role, or renew the token." if self.has_login else LOG_IN
            raise Forbidden(f"{root} does not let you read the {what} (403). {advice}")
        if status == 404:
            raise NotFound(f"{root} has no {what} (404). Check the address.")
        if status == 429:
            raise LabError(f"{root} says that there are too many requests (429). Wait a minute.")
        if 300 <= status < 400:
            raise LabError(
                f"{root} redirects ({status}), perhaps to a login page, and we follow no "
                f"redirect. Use the final address that your browser shows. {OFFLINE}"
            )
        if status >= 400:
            raise LabError(f"{root} failed to return the {what} ({status}). Try again later.")
        try:
            found = json.loads(reply.body)
        except RecursionError:
            raise LabError(
                f"{root} gave data that is nested too deeply. Check the address."
            ) from None
        except ValueError:
            found = None
        if not isinstance(found, dict):
            raise LabError(f"{root} gave a web page, such as a login page, and no data. {OFFLINE}")
        return found
