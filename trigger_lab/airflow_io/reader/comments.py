"""What an author's comment on a trigger rule says."""

from __future__ import annotations

import ast
import re
from functools import cache
from types import FunctionType
from typing import Any

from .bodies import source_of, text_of, tree_of
from .places import CALLS

AT_A_RULE = re.compile(r"trigger_rule.*#|#.*\n.*trigger_rule")
TOLERATES = re.compile(
    r"(even|also) (if|when|on)|regardless|no matter|whether or not|best.effort", re.I
)
WANTS_GREEN = re.compile(r"best.effort|non.?(critical|fatal)|(not|n't|never) fail the", re.I)
GOES_ON = re.compile(r"^(?!.*(\bnot?\b|n't|never|skip)).*(even (if|when)|regardless).*fail", re.I)
ONLY_OF_SKIPS = re.compile(r"(?!.*(fail|error)).*(skip|branch)", re.I | re.S)


def comment_on_rule(task: Any, functions: list[FunctionType]) -> tuple[int, str]:
    """The line of a comment or docstring that stands up for the task's rule, and the comment."""
    places = [(file, line) for file, line, _ in CALLS.get((task.dag.dag_id, task.task_id), ())]
    places += [(f.__code__.co_filename, f.__code__.co_firstlineno) for f in functions]
    for file, line in places:
        for call, comment in _comments(source_of(file)).items():
            if line in call:
                return comment
    documented = (f for f in functions if TOLERATES.search(f.__doc__ or ""))
    return next((f.__code__.co_firstlineno for f in documented), 0), ""


@cache
def _comments(source: str | bytes) -> dict[range, tuple[int, str]]:
    """By the lines of each call that sets a rule: the line and the text of a comment on that.

    A comment at the argument counts in any language. One elsewhere must speak of failures.
    """
    text, found = text_of(source), dict[range, tuple[int, str]]()
    if not (AT_A_RULE.search(text) or TOLERATES.search(text)):
        return found
    lines = ["", *text.split("\n")]
    for call in (node for node in ast.walk(tree_of(source)) if isinstance(node, ast.Call)):
        for rule in (each for each in call.keywords if each.arg == "trigger_rule"):
            last = call.end_lineno or call.lineno
            near = range(_top(lines, call.lineno), last + 1)
            said = {n: words for n in near if (words := _comment_in(lines[n]))}
            start = _top(lines, rule.lineno) if rule.lineno > call.lineno else rule.lineno
            at_rule = [n for n in said if start <= n <= rule.lineno]
            counts = at_rule or [n for n in said if TOLERATES.search(said[n])]
            if counts and not ONLY_OF_SKIPS.match(words := " ".join(said[n] for n in counts)):
                found[range(call.lineno, last + 1)] = counts[0], words
    return found


def _top(lines: list[str], number: int) -> int:
    """Where the comment above this line starts."""
    while lines[number - 1].lstrip().startswith("#"):
        number -= 1
    return number


def _comment_in(line: str) -> str:
    """Code that is commented out, and a word to a tool, say nothing."""
    found = re.search(r"(?:^|[\s,)])#(?!\s*(?:[\w.]+ *=|noqa|type:|trigger.lab))(.*\w.*)", line)
    return found[1] if found else ""
