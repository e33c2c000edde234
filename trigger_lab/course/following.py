"""Keeps a panel up to date with files that other kernels write."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from operator import call
from typing import Any

from ..dag.errors import LabError
from ..panels.panel import Panel

PAUSE = 0.7  # seconds. Shared and synced folders send no notice of a change, so we look.


@dataclass
class Follower:
    panel: Panel[Any]
    look: Callable[[], object]
    seen: object


_followers: list[Follower] = []  # one thread serves them all, for as long as there are any
_lock = threading.Lock()


def follow(panel: Panel[Any], look: Callable[[], object], seen: object = None) -> Panel[Any]:
    """Redraw the panel whenever `look` gives something new, until the panel is closed.

    seen: what `look` gave for the page that the panel shows now, if that is known.
    """
    with _lock:
        if not _followers:
            threading.Thread(target=_watch, name="trigger-lab-follow", daemon=True).start()
        _followers.append(Follower(panel, look, seen))
    return panel


def refresh() -> None:
    """Redraw the panels that are out of date. Panels that look at one thing share that look."""
    result_of = cache(call)
    for follower in list(_followers):
        with suppress(OSError, LabError):  # a shared folder can be away for a moment
            now = result_of(follower.look)
            if now != follower.seen and follower.panel.comm:
                with follower.panel.changing():
                    follower.seen = now


def _watch() -> None:
    while True:
        time.sleep(PAUSE)
        with _lock:
            _followers[:] = [each for each in _followers if each.panel.comm]
            if not _followers:
                return
        refresh()
