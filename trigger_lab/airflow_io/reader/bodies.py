"""Read what a task's own code does from its source. The code is never run.

A body becomes a list of steps, and `outcomes.py` makes an outcome of those:
["raise", how], ["return", literal], ["sleep", seconds], ["wait", until], ["work"] for any other
statement that cannot leave the function, ["if", fact, value, steps, else-steps], and ["unknown"].
"""

from __future__ import annotations

import ast
import builtins
import json
import linecache
import re
from collections.abc import Iterable, Iterator
from functools import cache, cached_property, partial
from inspect import getattr_static, iscoroutinefunction
from io import StringIO
from types import CodeType, FunctionType, ModuleType
from typing import Any

from .attributes import raw
from .outlines import bind_import
from .places import is_users

Steps = list[list[Any]]
SOURCES: dict[str, str | bytes] = {}  # of the DAG files; a notebook's cell is on no disk
METHODS = ("execute", "poke", "choose_branch", "pre_execute")
LOGGING = re.compile(
    r"p?print|pprint\.pprint|(.+\.)?_*(log|logger|logging|(get_?logger)\(.*\))"
    r"\.(debug|info|warn|warning|error|exception|critical|log)",
    re.IGNORECASE,
)
RAISES = {
    "AirflowSkipException": "skip",
    **dict.fromkeys(("AirflowFailException", "AirflowSensorTimeout"), "fail for good"),
    **dict.fromkeys(("TaskDeferred", "AirflowRescheduleException", "SystemExit"), "unknown"),
}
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
LEAVES = re.compile(r"((sys|os)\.)?_?exit|quit|.+\.defer")  # these end a try with no failure
EXITS = ("sys.exit", "exit", "quit", "SystemExit")
NOTHING = object()


def source_of(file: str) -> str | bytes:
    return SOURCES.get(file) or "".join(linecache.getlines(file))


def text_of(source: str | bytes) -> str:
    text = source if isinstance(source, str) else source.decode("utf-8-sig", "replace")
    return StringIO(text, None).read()


tree_of = cache(ast.parse)


@cache
def definitions(source: str | bytes) -> dict[tuple[int, str], list[Any]]:
    """A file's functions and lambdas, by their first line and their name."""
    found: dict[tuple[int, str], list[Any]] = {}
    for node in ast.walk(tree_of(source)):
        if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
            first = min(each.lineno for each in [node, *node.decorator_list])
            found[first, node.name] = [node]
        elif isinstance(node, ast.Lambda):
            found.setdefault((node.lineno, "<lambda>"), []).append(node)
    return found


@cache
def statements(code: CodeType, file: str) -> list[ast.stmt] | None:
    """The body that this code was compiled from, if it can be told."""
    nodes = definitions(source_of(file)).get((code.co_firstlineno, code.co_name), [])
    if len(nodes) > 1:  # lambdas on one line
        starts = {(line, column) for line, _, column, _ in getattr(code, "co_positions", list)()}
        nodes = [node for node in nodes if (node.body.lineno, node.body.col_offset) in starts]
    if len(nodes) != 1:
        return None
    return [ast.Return(nodes[0].body)] if isinstance(nodes[0], ast.Lambda) else list(nodes[0].body)


def literal(node: ast.expr | None) -> Any:
    """The value of a literal or of list(range(n)), as JSON would give it. NOTHING otherwise."""
    try:
        if isinstance(node, ast.Call) and (n := filled("list(range({}))", node)) is not NOTHING:
            return list(range(min(n, 10_000)))
        return json.loads(json.dumps(node and ast.literal_eval(node), default=sorted))
    except (ValueError, TypeError):
        return NOTHING


def filled(pattern: str, node: ast.expr) -> Any:
    """The literal that stands in the pattern's {} in this expression, or NOTHING."""
    before, after = pattern.split("{}")
    text = ast.unparse(node)
    if not (text.startswith(before) and text.endswith(after)):
        return NOTHING
    try:
        value = ast.literal_eval(text[len(before) : len(text) - len(after)])
    except (ValueError, SyntaxError):
        return NOTHING
    return value if type(value) in (int, float, str) else NOTHING


class Body:
    """One function of the user's.

    `given` are the parameters that Airflow does not fill in. `owner` is a method's class.
    """

    def __init__(
        self, function: FunctionType, given: set[str] | None = None, owner: type | None = None
    ) -> None:
        self.function, self.owner, code = function, owner, function.__code__
        self.lines = statements(code, code.co_filename)
        self.nodes = [node for line in self.lines or () for node in ast.walk(line)]
        self.parameters = set(code.co_varnames[: code.co_argcount + code.co_kwonlyargcount])
        self.stored = {
            n.id for n in self.nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)
        }
        self.context = set() if given is None else self.parameters - given - self.stored
        self.earlier: set[str] = set()  # the ways in which the work that was read so far can raise
        self.imported: dict[str, Any] = {}
        for node in self.nodes:
            if isinstance(node, (ast.Import, ast.ImportFrom)):
                bind_import(node, self.imported, function.__globals__.get("__package__") or "")

    def value(self, node: ast.expr) -> Any:
        """What a name or a dotted name stands for. A new object is known only by its class."""
        if isinstance(node, ast.Call):
            made_by = self.value(node.func)
            return made_by if isinstance(made_by, type) else None
        if isinstance(node, ast.Attribute):
            owner = self.value(node.value)
            is_module = issubclass(type(owner), ModuleType)
            return (
                getattr(owner, node.attr, None)
                if is_module
                else getattr_static(owner, node.attr, None)
            )
        code = self.function.__code__
        if not isinstance(node, ast.Name):
            return None
        if node.id in code.co_varnames + code.co_cellvars:
            return self.local(node.id)
        if node.id not in code.co_freevars:
            return self.function.__globals__.get(node.id, getattr(builtins, node.id, None))
        try:
            return (self.function.__closure__ or ())[code.co_freevars.index(node.id)].cell_contents
        except ValueError:  # not assigned yet
            return None

    def local(self, name: str) -> Any:
        """What the function imports by this name, or the class of the one object that it holds."""
        if name not in self.stored:
            return self.owner if name in ("self", "cls") else self.imported.get(name)
        stores = [n for n in self.nodes if isinstance(n, ast.Name) and n.id == name]
        stores = [n for n in stores if isinstance(n.ctx, ast.Store)]
        for line in self.nodes if len(stores) == 1 else ():
            if isinstance(line, ast.Assign) and line.targets == stores:
                made_by = line.value.func if isinstance(line.value, ast.Call) else None
                is_outer = made_by and ast.unparse(made_by).partition(".")[0] not in self.stored
                return self.value(line.value) if is_outer else None
        return None

    def is_undefined(self, node: ast.expr) -> bool:
        """Whether it is a name that the file forgot to import."""
        code, outside = self.function.__code__, self.function.__globals__
        if not isinstance(node, ast.Name) or node.id in outside or hasattr(builtins, node.id):
            return False
        is_local = node.id in code.co_varnames + code.co_cellvars + code.co_freevars
        is_starred = getattr(outside.get("__builtins__"), "starred", None)
        return not (is_local or is_starred or "__decorated__" in outside)

    def raised(self, node: ast.Raise) -> str:
        """What Airflow makes of this exception: "fail", "skip", "fail for good" or "unknown"."""
        named = node.exc.func if isinstance(node.exc, ast.Call) else node.exc
        if named is None:
            return "unknown"
        if exits_with_error(node.exc) or self.is_undefined(named):
            return "fail"
        if isinstance(kind := self.value(named), type):
            return next((RAISES[c.__name__] for c in kind.__mro__ if c.__name__ in RAISES), "fail")
        aliases = {n.asname: n.name for n in self.nodes if isinstance(n, ast.alias)}
        name = ast.unparse(named).rpartition(".")[2]
        name = aliases.get(name, name)
        # We cannot see this class's bases, and a NoDataException may well be a skip.
        is_local = any(isinstance(n, ast.ClassDef) and n.name == name for n in self.nodes)
        fails = re.fullmatch(r"(?!.*Skip)(\w*Error|Airflow\w*Exception)", name) and not is_local
        return RAISES.get(name, "fail" if fails else "unknown")

    def raises(self, nodes: list[ast.AST], seen: set[Any]) -> Iterator[str]:
        """The ways in which these nodes, or functions of the user's that they name, can raise."""
        seen.add(self.function)
        for node in nodes:
            if isinstance(node, ast.Raise) and node.exc:
                yield self.raised(node)
            elif isinstance(node, ast.Call) and LEAVES.fullmatch(ast.unparse(node.func)):
                yield "fail" if exits_with_error(node) else "unknown"
        for node in nodes:
            body = self.helper(node) if isinstance(node, (ast.Name, ast.Attribute)) else None
            if body and body.function not in seen:
                yield from body.raises(body.nodes, seen)

    def helpers(self, nodes: list[ast.AST]) -> Iterator[FunctionType]:
        """The functions of the user's that these nodes name."""
        named = (node for node in nodes if isinstance(node, (ast.Name, ast.Attribute)))
        return users_functions(map(self.value, named))

    def helper(self, node: ast.expr) -> Body | None:
        """The function or the method of the user's that this names. For a class, its __init__."""
        value, owner = self.value(node), None
        if isinstance(value, type):
            value, owner = getattr_static(value, "__init__"), value
        elif isinstance(node, ast.Attribute):
            holder = self.value(node.value)
            owner = holder if isinstance(holder, type) else type(holder)
        return next((helper_body(each, owner) for each in users_functions([value])), None)

    def always_raised(self, call: ast.expr | None) -> str | None:
        """The way in which this call raises, if it never returns."""
        if exits_with_error(call):
            return "fail"
        body = self.helper(call.func) if isinstance(call, ast.Call) else None
        return body.ending if body else None

    @cached_property
    def ending(self) -> str | None:
        """The way in which the function raises, if it always does."""
        self.__dict__["ending"] = None  # for a function that calls itself
        if iscoroutinefunction(self.function) or hasattr(self.function, "may_be_wrapped"):
            return None
        last = next((step for step in self.steps() if step[0] not in ("work", "sleep")), None)
        return last[1] if last and last[0] == "raise" else None

    def may_skip(self, off: frozenset[str]) -> bool:
        """`off` has the tests that are false for this task, such as "self.skip"."""
        ifs = (n for n in self.nodes if isinstance(n, ast.If) and ast.unparse(n.test) in off)
        dead = {node for each in ifs for line in each.body for node in ast.walk(line)}
        return "skip" in self.raises([node for node in self.nodes if node not in dead], set())

    def undefined_skips(self) -> list[str]:
        """Airflow's exception that it raises without an import, so that it fails instead."""
        raised = (node.exc for node in self.nodes if isinstance(node, ast.Raise) and node.exc)
        named = (each.func if isinstance(each, ast.Call) else each for each in raised)
        undefined = (ast.unparse(each) for each in named if self.is_undefined(each))
        return [name for name in undefined if RAISES.get(name) == "skip"]

    def steps(self) -> Steps:
        if self.lines is None or any(isinstance(n, (ast.Yield, ast.YieldFrom)) for n in self.nodes):
            return [["unknown"]]
        constants = [n.value for n in self.lines if isinstance(n, ast.Expr)]
        constants = [n for n in constants if isinstance(n, ast.Constant)]
        if len(constants) == len(self.lines) and any(n.value is ... for n in constants):  # type: ignore[attr-defined]
            return [["unknown"]]  # `...` stands for code that was left out
        return self.block(self.lines)

    def block(self, lines: list[ast.stmt]) -> Steps:
        return [step for line in lines for step in self.statement(line)]

    def statement(self, line: ast.stmt) -> Steps:
        if isinstance(line, ast.Raise):
            return [self.raising(self.raised(line))]
        if isinstance(line, ast.Assert) and literal(line.test) in (False, None):
            return [self.raising("fail")]
        if isinstance(line, (ast.Expr, ast.Assign, ast.Return)):
            how = self.always_raised(line.value)
            if how:
                return [self.raising(how)]
        if isinstance(line, ast.Return):
            return [self.returned(line.value)]
        if isinstance(line, (ast.Pass, ast.Import, ast.ImportFrom)):
            return []
        if isinstance(line, ast.If):
            if isinstance(line.test, ast.Constant):
                return self.block(line.body if line.test.value else line.orelse)
            for fact, pattern in TESTS.items():
                if (value := self.idiom(pattern, line.test)) is not NOTHING:
                    return [["if", fact, value, self.block(line.body), self.block(line.orelse)]]
        if isinstance(line, ast.Expr) and isinstance(line.value, ast.Constant):
            return []
        nodes = list(ast.walk(line))
        ways = set(self.raises(nodes, set()))
        self.earlier |= ways
        if isinstance(line, ast.Expr) and isinstance(call := line.value, ast.Call) and not ways:
            name = ast.unparse(call.func)
            if LOGGING.fullmatch(name) or (
                name == "ti.xcom_push" and ast.unparse(call) == SAYS_ENDED
            ):
                return []
            seconds = filled(f"{name}({{}})", call) if name in ("time.sleep", "sleep") else None
            if isinstance(seconds, (int, float)):
                return [["sleep", seconds]]
        return [["unknown" if any(isinstance(n, ast.Return) for n in nodes) else "work"]]

    def raising(self, how: str) -> list[Any]:
        """A raise settles the outcome only if the work before it cannot end in another state."""
        states = {way.removesuffix(" for good") for way in (how, *self.earlier)}
        return ["raise", how] if states in ({"fail"}, {"skip"}) else ["unknown"]

    def returned(self, node: ast.expr | None) -> list[Any]:
        if isinstance(node, ast.Call) and ast.unparse(node.func).endswith("PokeReturnValue"):
            done = [*node.args, *(each.value for each in node.keywords if each.arg == "is_done")]
            node = done[0] if done else node
        if (value := literal(node)) is not NOTHING:
            return ["return", value]
        untils = [self.idiom(pattern, node) for pattern in WAITS if node]
        return next((["wait", until] for until in untils if until is not NOTHING), ["unknown"])

    def idiom(self, pattern: str, node: ast.expr) -> Any:
        """Like `filled`, if the names in the pattern mean here what they mean in Airflow."""
        if not self.context.issuperset(re.findall(r"\b(?:ti|ds|dag_run)\b", pattern)):
            return NOTHING
        if pattern == TESTS["poke"]:
            helpers = users_functions([self.function.__globals__.get("count_pokes")])
            ours = ast.unparse(ast.parse("\n".join(COUNT_POKES)))
            if not any("\n".join(map(ast.unparse, Body(f).lines or ())) == ours for f in helpers):
                return NOTHING
        return filled(pattern, node)


@cache
def helper_body(function: FunctionType, owner: type | None) -> Body:
    return Body(function, owner=owner)


def exits_with_error(node: ast.AST | None) -> bool:
    """Every version fails a task for `sys.exit(1)`. They differ on `sys.exit(0)`."""
    if not (isinstance(node, ast.Call) and ast.unparse(node.func) in EXITS and node.args):
        return False
    status = node.args[0]
    return isinstance(status, ast.JoinedStr) or literal(status) not in (NOTHING, 0, None)


def users_functions(values: Iterable[Any]) -> Iterator[FunctionType]:
    for value in values:
        while type(value) is partial:
            value = value.func
        if type(value).__name__ in ("method", "staticmethod", "classmethod"):
            value = value.__func__
        while type(value) is FunctionType and is_airflows_wrapper(value):
            value = vars(value)["__wrapped__"]
        if type(value) is FunctionType and is_users(value.__code__.co_filename):
            yield value


def methods_of(kind: type) -> Iterator[FunctionType]:
    """Those that the user wrote, in this class or its bases."""
    return users_functions(value for base in kind.__mro__ for value in vars(base).values())


def is_airflows_wrapper(function: FunctionType) -> bool:
    """Airflow wraps each `execute` and `__init__`."""
    module = function.__globals__.get("__name__", "")
    return "__wrapped__" in vars(function) and module.startswith(("airflow.", "trigger_lab."))


def is_condition(hook: Any) -> bool:
    """Whether `run_if` or `skip_if` made this hook."""
    return type(hook) is FunctionType and hook.__module__.endswith(("condition", "decorators"))


@cache
def class_may_skip(kind: type, off: frozenset[str]) -> bool:
    """Any method counts, since `execute` can call any other."""
    return any(Body(function).may_skip(off) for function in methods_of(kind))


def code_of(task: Any) -> tuple[dict[str, Any], dict[str, Body]]:
    """The steps of a task's function, hooks and own methods, if any can skip, and their bodies."""
    kind, names = task.operator_class, ("python_callable", "pre_execute", "post_execute")
    functions = {name: raw(task, name) for name in names}
    functions |= {f"self.{name}": getattr(kind, name, None) for name in METHODS}
    keywords, positional = raw(task, "op_kwargs"), raw(task, "op_args")
    bodies = {}
    for name, value in functions.items():
        for function in users_functions([value]):
            given = None
            if name == "python_callable" and function is value:
                count = len(positional) if type(positional) in (list, tuple) else 0
                given = {
                    *function.__code__.co_varnames[:count],
                    *(keywords if type(keywords) is dict else ()),
                }
            owner = kind if name.startswith("self.") else type(getattr(value, "__self__", None))
            bodies[name] = Body(function, given, owner)
    steps = {name: body.steps() for name, body in bodies.items()}
    if any(users_functions([getattr(kind, "execute_callable", None)])):
        steps.pop("python_callable", None)  # the user's class decides what becomes of it
    unread = {name: [["unknown"]] for name in names if functions[name] is not None}
    given_false = (k for k, v in getattr(task, "__dict__", {}).items() if v is False)
    off = frozenset(f"self.{name}" for name in given_false if name.startswith("skip"))
    may_skip = is_condition(functions["pre_execute"]) or class_may_skip(kind, off)
    may_skip = may_skip or any(body.may_skip(off) for body in bodies.values())
    undefined = [name for body in bodies.values() for name in body.undefined_skips()]
    code = {"steps": unread | steps, "may_skip": may_skip, "undefined": undefined[:1]}
    return code, {name: bodies[name] for name in steps}
