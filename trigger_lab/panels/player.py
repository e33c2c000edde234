"""A slider over the moments of a run, and a button that plays them."""

from bisect import bisect_right
from math import inf

from ..engine.trace import Trace
from ..why.words import clock
from .parts import render_once

PAUSE = 700  # milliseconds for each moment


class Player:
    """`time` is the moment on screen. The last is `inf`: it stays the end of any run."""

    def __init__(self, trace: Trace, opens_at: float = inf) -> None:
        self.opens_at = self.time = opens_at
        self.playing = False
        self.follow(trace)

    def follow(self, trace: Trace) -> None:
        """Take the moments of this trace, and stay at the same time."""
        times = trace.moments()
        self.moments: list[float] = sorted({*times, min(self.opens_at, times[-1])})
        if self.time >= self.moments[-1]:
            self.time, self.playing = inf, False

    @property
    def place(self) -> int:
        return max(bisect_right(self.moments, self.time) - 1, 0)

    def go(self, place: int) -> None:
        is_end = place >= len(self.moments) - 1
        self.time = inf if is_end else self.moments[place]
        self.playing &= not is_end

    def toggle(self) -> None:
        """Pause, or play on. From the end, it plays from the first moment."""
        self.playing = not self.playing
        if self.playing and self.time == inf:
            self.go(0)

    def html(self) -> str:
        return render_once(
            "player",
            place=self.place,
            last=len(self.moments) - 1,
            time=clock(min(self.time, self.moments[-1])),
            playing=self.playing,
            pause=PAUSE,
        )
