"""A slider over the moments of a run, and a button that plays them."""

from bisect import bisect_right
from collections.abc import Callable
from math import inf
from typing import Any

import ipywidgets as widgets

from ..engine.snapshot import Snapshot
from .controls import make

# ipywidgets gives its slider and player no names for screen readers, and no way to set them.
NAME_THE_CONTROLS = """<img hidden alt="" src="data:," onerror="const wait = setInterval(() => {
  const all = this.closest('.widget-hbox')?.querySelectorAll('.widget-play button, [role=slider]');
  if (all?.length !== 4) return;
  ['play or pause', 'stop', 'repeat', 'time'].forEach((name, n) => all[n].ariaLabel = name);
  clearInterval(wait) }, 200)">"""


class Player:
    """`parts` are the widgets to show, and `moved` is called whenever `time` changes."""

    def __init__(self, run: Snapshot, opens_at: float, moved: Callable[[Any], None]) -> None:
        self.opens_at = opens_at
        last, place = self._take(run, opens_at)
        self.slider = make(
            widgets.IntSlider, max=last, value=place, readout=False, description="time"
        )
        self.play = make(widgets.Play, max=10**9, interval=700, show_repeat=False)
        self.parts = [self.play, self.slider, make(widgets.HTML, False, value=NAME_THE_CONTROLS)]
        self.play.observe(self._tick, ["value", "playing"])
        self.slider.observe(moved, "value")

    @property
    def time(self) -> float:
        """The last position is no fixed time: it stays the end of whatever run is shown."""
        return inf if self.slider.value == self.slider.max else self.moments[self.slider.value]

    def follow(self, run: Snapshot, time: float) -> None:
        """Take this run's moments, and stand at the last one up to `time`."""
        # In two messages: in one, the browser would fit the new value into the old range.
        self.slider.max, self.slider.value = self._take(run, time)

    def _take(self, run: Snapshot, time: float) -> tuple[int, int]:
        times = run.trace.moments()
        self.moments: list[float] = sorted({*times, min(self.opens_at, times[-1])})
        return len(self.moments) - 1, max(bisect_right(self.moments, time) - 1, 0)

    def _tick(self, change: Any) -> None:
        # The button is only a metronome, so its range never has to follow the run's length.
        if change.name == "value":
            self.slider.value = self.slider.value + 1 if change.new else 0
            if self.time == inf:
                self.play.playing = False
        elif change.new and self.time == inf:
            self.slider.value = 0
