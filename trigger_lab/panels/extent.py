"""How much of a large DAG the graph shows: its folded groups, or the part around one task."""

import re
from collections.abc import Collection

from ..engine.plan import Plan
from ..pictures.folding import around, folded_into
from ..pictures.layout import Edge
from ..run import Run
from . import parts

FEW, FITS, MOST_DRAWN = 20, 60, 500  # tasks


def _words(text: str) -> list[str]:
    """Case, and what stands between the words of a name, do not count in a search."""
    return re.findall(r"[^\W_]+", text.casefold())


class Extent:
    """Past `FITS` tasks it opens with its groups folded, or if that is not enough, on a part."""

    def __init__(self, plan: Plan, also: Collection[str] = ()) -> None:
        self.plan, self.tasks, self.groups, self.also = plan, plan.tasks, plan.dag.groups, also
        self.folded = set(self.groups if len(self.tasks) > FITS else ())
        for name in also:
            self.uncover(name)
        self.whole = self._cards() <= FITS
        self.sought, self.found = "", ""

    def _cards(self) -> int:
        home = folded_into(self.plan, self.folded)
        return len(self.tasks) - len(home) + len(set(home.values()))

    def uncover(self, task: str) -> None:
        self.folded = {group for group in self.folded if task not in self.groups[group]}

    def drawn(
        self, run: Run, subject: str | None, causes: Collection[Edge]
    ) -> tuple[list[str] | None, Collection[str]]:
        """The tasks to draw, or None for all, and the groups to fold."""
        if self.whole and self._cards() <= MOST_DRAWN:
            return None, self.folded
        centre = subject or min(causes, default=("", run.plan.leaves[-1]))[1]
        return around(run, centre, causes, self.also), ()

    def find(self, text: str, present: str | None) -> str | None:
        """The task whose name is most like this text. Asked again, it gives the next."""
        words, text = _words(text), text.strip()
        joined = {name: "".join(_words(name)) for name in self.tasks}
        sought = "".join(words)
        matches = [n for n in self.tasks if words and all(word in joined[n] for word in words)]
        matches = [n for n in matches if sought in joined[n]] or matches
        matches.sort(key=lambda n: (n != text, joined[n] != sought))
        is_repeat, self.sought = text == self.sought, text
        if not matches:
            self.found = "no such task" if text else ""
            return None
        at = (matches.index(present) + 1) % len(matches) if is_repeat and present in matches else 0
        self.found = f"{at + 1} of {len(matches)}"
        return matches[at]

    def html(self, is_graph: bool) -> str:
        """The find box, and the switch between a part and the whole."""
        if len(self.tasks) <= FEW:
            return ""
        controls = parts.render_once("find", found=self.found)
        if not is_graph:
            return controls
        if self._cards() > MOST_DRAWN:
            return controls + parts.note(f"A part of {len(self.tasks)} tasks")
        words = "Show only its neighbours" if self.whole else f"Show all {len(self.tasks)} tasks"
        return controls + parts.button(words, "whole")
