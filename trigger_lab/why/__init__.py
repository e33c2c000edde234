"""Plain English for the causes in a trace. Nothing here decides a state."""

from .explanation import Explanation
from .runs import explain_run
from .tasks import explain_task

__all__ = ["Explanation", "explain_run", "explain_task"]
