"""What a task's code and comments tell of how its author deals with a failure above it."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterator
from functools import cache
from types import FunctionType
from typing import Any

from .bodies import Body, source_of, text_of, tree_of, users_functions
from .places import CALLS

Raw = Callable[[Any, str], Any]
STATES = re.compile(
    r"get_task_instance|get_task_states|current_state|TaskInstance\.state|(?i:upstream_failed)"
    r"|/taskInstances"
)
FAILS = re.compile(r"\braise +(?!\S*Skip)\w|\bexit[ (]+[1-9]")
LIFETIME = re.compile(r"_ttl$|idle_?timeout|auto_?terminat|max_run_duration", re.I)
QUOTED = re.compile(r"""['"]([\w.-]+)['"]""")
TOLERATES = re.compile(r"even (if|when|on)|regardless|no matter|whether or not|best.effort", re.I)
GOES_ON = re.compile(r"^(?!.*(\bnot?\b|n't|never|skip)).*(even (if|when)|regardless).*fail", re.I)
ONLY_OF_SKIPS = re.compile(r"(?!.*(fail|error)).*(skip|branch)", re.I | re.S)


def clues_of(task: Any, raw: Raw) -> dict[str, Any]:
    """The fields of `origin.Clues`."""
    methods = (value for base in task.operator_class.__mro__ for value in vars(base).values())
    functions = list(users_functions(iter([raw(task, "python_callable"), *methods])))
    given = [part for part in _arguments(task, raw) if type(part) is str]
    code = [ast.unparse(line) for body in _bodies(functions) for line in body.lines or ()]
    text = "\n".join([*code, *given])
    results = set(results_given(task, raw))
    if "xcom_pull" in text:
        named = {*QUOTED.findall(text), *given}
        group = getattr(task.task_group, "group_id", None)
        ids = {*named, *(f"{group}.{name}" for name in named)} & set(task.dag.task_dict)
        results |= ids - {task.task_id} or set(task.upstream_task_ids)
    line, comment = _comment_on_rule(task, functions[:1])
    return {
        "results": sorted(results),
        "reads_states": bool(STATES.search(text)),
        "can_raise": bool(FAILS.search(text)),
        "comment": line,
        "expects_to_go_on": bool(GOES_ON.search(comment)),
    }


def results_given(task: Any, raw: Raw) -> list[str]:
    """The tasks whose results are among its arguments."""
    return sorted({p.operator.task_id for p in _arguments(task, raw) if type(p) is not str})


def mails_on_failure(task: Any, raw: Raw) -> bool:
    """Many files keep the address of Airflow's tutorial, which reaches no one."""
    given = raw(task, "email")
    addresses = given if type(given) in (list, tuple) else [given]
    real = (a for a in addresses if a is not None and (type(a) is not str or _is_address(a)))
    return any(True for _ in real) and raw(task, "email_on_failure") is not False


def expires(task: Any) -> bool:
    """Whether it makes a cluster that ends by itself."""
    is_maker = re.search("Create|Start", task.operator_class.__name__)
    given = getattr(task, "_BaseOperator__init_kwargs", {}) if is_maker else {}
    return any(map(LIFETIME.search, _keys(given)))


def _keys(value: Any) -> Iterator[str]:
    for key, part in value.items() if type(value) is dict else ():
        if type(key) is str and part is not None:
            yield from (key, *_keys(part))


def _is_address(text: str) -> bool:
    return "@" in text and "@example." not in text


def _arguments(task: Any, raw: Raw) -> Iterator[Any]:
    """The texts, and the results of other tasks, in the arguments that Airflow renders."""
    return _parts([raw(task, n) for n in task.operator_class.template_fields if type(n) is str])


def _parts(value: Any) -> Iterator[Any]:
    if type(value) in (list, tuple, dict):
        for part in value.values() if type(value) is dict else value:
            yield from _parts(part)
    elif type(value) is str or type(value).__name__ in ("XComArg", "PlainXComArg"):
        yield value


def _bodies(functions: list[FunctionType]) -> list[Body]:
    """Those of these functions, and of the user's functions that they name."""
    found = [_body(function) for function in functions]
    for body in found:
        found += [b for b in map(_body, dict.fromkeys(body.helpers(body.nodes))) if b not in found]
    return found


_body = cache(Body)


def _comment_on_rule(task: Any, functions: list[FunctionType]) -> tuple[int, str]:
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
    lines, found = ["", *text_of(source).split("\n")], {}
    for call in (node for node in ast.walk(tree_of(source)) if isinstance(node, ast.Call)):
        for rule in (each for each in call.keywords if each.arg == "trigger_rule"):
            last = call.end_lineno or call.lineno
            near = range(_top(lines, call.lineno), last + 1)
            said = {n: text for n in near if (text := _comment_in(lines[n]))}
            start = _top(lines, rule.lineno) if rule.lineno > call.lineno else rule.lineno
            at_rule = [n for n in said if start <= n <= rule.lineno]
            counts = at_rule or [n for n in said if TOLERATES.search(said[n])]
            if counts and not ONLY_OF_SKIPS.match(text := " ".join(said[n] for n in counts)):
                found[range(call.lineno, last + 1)] = counts[0], text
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
