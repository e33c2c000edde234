"""Keeps a panel up to date with files that other kernels write."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from ..panels.panel import Panel

PAUSE = 0.7  # seconds. Shared and synced folders send no notice of a change, so we look.


@dataclass
class Follower:
    panel: Panel[Any]
    look: Callable[[], object]
    seen: object = None

    def refresh(self) -> None:
        with suppress(OSError):  # a shared folder can be away for a moment
            now = self.look()
            if now != self.seen and self.panel.comm:
                with self.panel.changing():
                    self.seen = now


_followers: list[Follower] = []  # one thread serves them all, for as long as there are any
_lock = threading.Lock()


def follow(panel: Panel[Any], look: Callable[[], object]) -> Panel[Any]:
    """Redraw the panel whenever `look` gives something new, until the panel is closed."""
    with _lock:
        if not _followers:
            threading.Thread(target=_watch, name="trigger-lab-follow", daemon=True).start()
        _followers.append(Follower(panel, look))
    return panel


def _watch() -> None:
    while True:
        time.sleep(PAUSE)
        with _lock:
            _followers[:] = [each for each in _followers if each.panel.comm]
            if not _followers:
                return
        for follower in list(_followers):
            follower.refresh()
