"""A dropdown of DAGs, above the panel of the one that is picked."""

from collections.abc import Callable, Sequence

from ..dag.dag import DAG
from .controls import close_all, row
from .panel import Panel


class Picker(Panel):
    """`shown` is the panel on screen."""

    def __init__(self, dags: Sequence[DAG], panel_for: Callable[[DAG], Panel]) -> None:
        super().__init__()
        self.dags, self.panel_for = dags, panel_for
        self.which = self.dropdown("DAG", [dag.dag_id for dag in dags])
        self.children = [row([self.which]), self.screen]
        self.refresh()

    def redraw(self) -> None:
        old, self.children, self.screen.value = self.children[2:], self.children[:2], ""
        close_all(old)
        self.shown = self.panel_for(self.dags[self.which.index])
        self.children += (self.shown,)

    def fallback(self) -> str:
        return self.shown.fallback()
