"""Read the statements of a function as steps, of which `outcomes.py` makes an outcome."""

from __future__ import annotations

import ast
import re
from inspect import iscoroutinefunction
from typing import Any

from .functions import Function, exits_with_error, users_functions
from .report import UNKNOWN, WORK, Step, Steps
from .sources import NOTHING, filled, literal

LOGGING = re.compile(
    r"p?print|pprint\.pprint|(.+\.)?_*(log|logger|logging|(get_?logger)\(.*\))"
    r"\.(debug|info|warn|warning|error|exception|critical|log)",
    re.IGNORECASE,
)
# What `to_airflow` writes for an outcome that depends on the try, the item, the run or the poke.
TESTS = {
    "try": "ti.try_number == {}",
    "item": "ti.map_index == {}",
    "day": "ds == {}",
    "poke": "count_pokes(ti) < {}",
}
WAITS = (
    "time.time() - dag_run.start_date.timestamp() >= {}",
    "bool(ti.xcom_pull(task_ids={}, key='ended'))",
)
SAYS_ENDED = "ti.xcom_push('ended', True)"
COUNT_POKES = [
    'key = f"pokes {ti.dag_id} {ti.task_id} {ti.run_id} {ti.map_index}"',
    "pokes = int(Variable.get(key, 0)) + 1  # pokes need not share a process",
    "Variable.set(key, str(pokes))",
    "return pokes",
]
ALWAYS_RAISES: dict[Function, str | None] = {}


def steps_of(function: Function, from_context: set[str]) -> Steps:
    """`from_context` has the parameters that Airflow fills in, such as `ti`."""
    if function.lines is None or function.all(ast.Yield, ast.YieldFrom):
        return (UNKNOWN,)
    constants = [line.value.value for line in function.lines if _is_constant(line)]  # type: ignore[attr-defined]
    if len(constants) == len(function.lines) and ... in constants:
        return (UNKNOWN,)  # `...` stands for code that was left out
    return Body(function, from_context).block(function.lines)


def unmeant_failures(function: Function) -> list[str]:
    """The undefined names that fail a task which was not written to fail."""
    lines, skips = function.lines or [], function.undefined_skips()
    ending = Body(function, set()).how_it_raises(lines[-1]) if lines else None
    if skips or ending in ("fail", "fail for good"):
        return skips
    return [name for line in lines for name in function.undefined_in(line)]


def _is_constant(line: ast.stmt) -> bool:
    return isinstance(line, ast.Expr) and isinstance(line.value, ast.Constant)


def always_raises(function: Function) -> str | None:
    """The way in which a call of this function raises, if it never returns."""
    if iscoroutinefunction(function.function) or hasattr(function.function, "may_be_wrapped"):
        return None
    if function not in ALWAYS_RAISES:
        ALWAYS_RAISES[function] = None  # for a function that calls itself
        ends = [step for step in steps_of(function, set()) if step.kind not in ("work", "sleep")]
        if ends and ends[0].kind == "raise":
            ALWAYS_RAISES[function] = ends[0].value
    return ALWAYS_RAISES[function]


class Body:
    """Reads one function from top to bottom."""

    def __init__(self, function: Function, from_context: set[str]) -> None:
        self.function, self.from_context = function, from_context
        self.earlier: set[str] = set()  # the ways in which the work that was read so far can raise

    def block(self, lines: list[ast.stmt]) -> Steps:
        return tuple(step for line in lines for step in self.statement(line))

    def statement(self, line: ast.stmt) -> Steps:
        if isinstance(line, (ast.Pass, ast.Import, ast.ImportFrom)) or _is_constant(line):
            return ()
        how = "fail" if self.function.undefined_in(line) else self.how_it_raises(line)
        if how:
            return (self.raising(how),)
        if isinstance(line, ast.Return):
            return (self.returned(line.value),)
        if isinstance(line, ast.If):
            return self.condition(line)
        return self.other(line)

    def how_it_raises(self, line: ast.stmt) -> str | None:
        """The way in which this statement is written to raise, if it always does."""
        if isinstance(line, ast.Raise):
            return self.function.raised(line)
        if isinstance(line, ast.Assert):
            return "fail" if literal(line.test) in (False, None) else None
        call = line.value if isinstance(line, (ast.Expr, ast.Assign, ast.Return)) else None
        if exits_with_error(call):
            return "fail"
        helper = self.function.helper(call.func) if isinstance(call, ast.Call) else None
        return always_raises(helper) if helper else None

    def raising(self, how: str) -> Step:
        """A raise settles the outcome only if the work before it cannot end in another state."""
        states = {way.removesuffix(" for good") for way in (how, *self.earlier)}
        return Step("raise", how) if states in ({"fail"}, {"skip"}) else UNKNOWN

    def returned(self, node: ast.expr | None) -> Step:
        if isinstance(node, ast.Call) and ast.unparse(node.func).endswith("PokeReturnValue"):
            done = [*node.args, *(each.value for each in node.keywords if each.arg == "is_done")]
            node = done[0] if done else node
        if self.function.is_a_task(node):
            return Step("return", True)  # like a task, this is true, and is no task id
        value = literal(node)
        if node is None or value is not NOTHING:
            return Step("return", value)
        for pattern in WAITS:
            until = self.idiom(pattern, node)
            if until is not NOTHING:
                return Step("wait", until)
        return UNKNOWN

    def condition(self, line: ast.If) -> Steps:
        if isinstance(line.test, ast.Constant):
            return self.block(line.body if line.test.value else line.orelse)
        for fact, pattern in TESTS.items():
            value = self.idiom(pattern, line.test)
            if value is not NOTHING:
                return (Step("if", value, fact, self.block(line.body), self.block(line.orelse)),)
        return self.other(line)

    def other(self, line: ast.stmt) -> Steps:
        nodes = list(ast.walk(line))
        ways = set(self.function.raises(nodes, set()))
        self.earlier |= ways
        if isinstance(line, ast.Expr) and isinstance(line.value, ast.Call) and not ways:
            return _plain_call(line.value)
        may_return = any(isinstance(node, ast.Return) for node in nodes)
        return (UNKNOWN if may_return else WORK,)

    def idiom(self, pattern: str, node: ast.expr) -> Any:
        """Like `filled`, if the names in the pattern mean here what they mean in Airflow."""
        if not self.from_context.issuperset(re.findall(r"\b(?:ti|ds|dag_run)\b", pattern)):
            return NOTHING
        if pattern == TESTS["poke"] and not self.has_our_count_pokes():
            return NOTHING
        return filled(pattern, node)

    def has_our_count_pokes(self) -> bool:
        ours = ast.unparse(ast.parse("\n".join(COUNT_POKES)))
        for helper in users_functions([self.function.function.__globals__.get("count_pokes")]):
            return "\n".join(map(ast.unparse, Function(helper).lines or ())) == ours
        return False


def _plain_call(call: ast.Call) -> Steps:
    """A call of nothing that the user wrote to raise."""
    name = ast.unparse(call.func)
    if LOGGING.fullmatch(name) or (name == "ti.xcom_push" and ast.unparse(call) == SAYS_ENDED):
        return ()
    seconds = filled(f"{name}({{}})", call) if name in ("time.sleep", "sleep") else None
    return (Step("sleep", seconds) if isinstance(seconds, (int, float)) else WORK,)
