"""A progress bar for a terminal or a notebook. It shows only once the work has taken a while."""

import sys
from collections.abc import Callable
from time import monotonic

Progress = Callable[[int, int], object]  # called with how much is done, and of how much
AFTER, EVERY, WIDTH = 2, 0.2, 30


class ProgressBar:
    def __init__(self, title: str) -> None:
        self.title, self.shown = title, ""
        self.next_time = monotonic() + AFTER
        self.is_seen = sys.stderr.isatty() or "ipykernel" in sys.modules  # and not in a log

    def __call__(self, done: int, total: int) -> None:
        if done >= total:
            self.clear()
        elif self.is_seen and monotonic() >= self.next_time:
            self.next_time = monotonic() + EVERY
            bar = "#" * (WIDTH * done // total)
            self.shown = f"{self.title} [{bar:{WIDTH}}] {done} of {total}".ljust(len(self.shown))
            print(self.shown, end="\r", file=sys.stderr, flush=True)

    def clear(self) -> None:
        if self.shown:
            print(" " * len(self.shown), end="\r", file=sys.stderr, flush=True)
            self.shown = ""
