"""What a task's code tells of how its author deals with a failure above it."""

from __future__ import annotations

import ast
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from itertools import islice
from types import FunctionType
from typing import Any

from .attributes import raw
from .bodies import LOGGING, Body, definitions, methods_of, source_of, text_of, users_functions
from .comments import GOES_ON, WANTS_GREEN, comment_on_rule
from .places import CALLS, Repository

PASS_A_FAILURE_ON = ("all_success", "none_failed", "none_failed_min_one_success")
STATES = re.compile(
    r"get_task_instance|get_task_states|current_state|TaskInstance\.state|(?i:upstream_failed)"
    r"|/taskInstances"
)
FAILS = re.compile(r"\braise +(?!\S*Skip)\w|\bexit[ (]+[1-9]|(?m:^ *assert )|set_state\(")
HARMLESS = re.compile(r"str|repr|type|getattr|.+\.(get|format|getLogger|isoformat|now|strftime)")
TIDIES = re.compile("clean|delete|destroy|release|shutdown|stop|tear_?down|terminate", re.I)
LIFETIME = re.compile(r"delete_ttl|idle_?timeout|auto_?terminat|max_run_duration", re.I)
QUOTED = re.compile(r"""['"]([\w.-]+)['"]""")


def clues_of(task: Any, has_rule: bool) -> dict[str, Any]:
    """The fields of `origin.Clues`. Reading is slow, so only those that can matter here."""
    near = [task, *(task.dag.task_dict[name] for name in task.upstream_task_ids)]
    clues: dict[str, Any] = {}
    if any(each.trigger_rule not in PASS_A_FAILURE_ON for each in near):
        clues = _in_code(task)
    elif len(task.upstream_task_ids) > 1:
        clues = {"results": sorted(_results_in(_arguments(task)))}
    if has_rule or task.trigger_rule != "all_success":
        own = list(users_functions([raw(task, "python_callable")]))
        line, comment = comment_on_rule(task, own)
        clues |= {"comment": line, "expects_to_go_on": bool(GOES_ON.search(comment))}
        clues["wants_green"] = bool(WANTS_GREEN.search(comment))
    return clues


def _in_code(task: Any) -> dict[str, Any]:
    own = users_functions([raw(task, "python_callable")])
    bodies = _bodies([*own, *methods_of(task.operator_class)])
    code = [node for body in bodies for node in (*(body.lines or ()), *_imported_inside(body))]
    arguments = list(_arguments(task))
    given = [part for part in arguments if type(part) is str]
    text, results = "\n".join([*map(ast.unparse, code), *given]), _results_in(arguments)
    if "xcom_pull" in text:
        named = {*QUOTED.findall(text), *given}
        group = getattr(task.task_group, "group_id", None)
        ids = {*named, *(f"{group}.{name}" for name in named)} & task.dag.task_dict.keys()
        results |= ids - {task.task_id} or set(task.upstream_task_ids)
    return {
        "results": sorted(results),
        "copes": bool(results) and _copes(text, bodies[0].parameters if bodies else set()),
        "reads_states": bool(STATES.search(text)),
        "can_raise": bool(FAILS.search(text)),
    }


def _results_in(arguments: Iterable[Any]) -> set[str]:
    """The tasks whose results are among these."""
    return {part.operator.task_id for part in arguments if type(part) is not str}


def mails_on_failure(task: Any) -> bool:
    """Many files keep the address of Airflow's tutorial, which reaches no one."""
    given = raw(task, "email")
    addresses = given if type(given) in (list, tuple) else [given]
    real = (a for a in addresses if a is not None and (type(a) is not str or _is_address(a)))
    return any(True for _ in real) and raw(task, "email_on_failure") is not False


def callback_of(task: Any) -> str:
    """What its failure callbacks do, if their code tells: "logs" and no more, or "tidies"."""
    given = raw(task, "on_failure_callback")
    callbacks = given if type(given) in (list, tuple) else [given]
    found = [_callback(function) for function in users_functions(callbacks)]
    return "tidies" if "tidies" in found else "logs" if found == ["logs"] * len(callbacks) else ""


@cache
def _callback(function: FunctionType) -> str:
    nodes = (node for body in _bodies([function]) for node in body.nodes)
    calls = [ast.unparse(node.func) for node in nodes if isinstance(node, ast.Call)]
    others = [name for name in calls if not LOGGING.fullmatch(name)]
    if any(map(TIDIES.search, others)):
        return "tidies"
    return "logs" if len(others) < len(calls) and all(map(HARMLESS.fullmatch, others)) else ""


def expires(task: Any) -> bool:
    """Whether it makes a cluster in a file that has such things end by themselves."""
    is_maker = re.search("Create|Start", task.operator_class.__name__)
    calls = CALLS.get((task.dag.dag_id, task.task_id), ()) if is_maker else ()
    return any(LIFETIME.search(text_of(source_of(file))) for file, *_ in calls)


def _copes(text: str, parameters: set[str]) -> bool:
    """Whether the code asks if a result is there, or has a value for one that is not."""
    names = "|".join([*parameters, *re.findall(r"(\w+) = .*xcom_pull", text), r"xcom_pull\(.*\)"])
    return bool(re.search(rf"\b(if|not) (isinstance\()?({names})(?![\w.\[])|\b({names}) or ", text))


def _is_address(text: str) -> bool:
    return "@" in text and "@example." not in text


def _arguments(task: Any) -> Iterator[Any]:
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


def _imported_inside(body: Body) -> Iterator[ast.AST]:
    """The user's functions that it imports only when it runs. Their files are not run either."""
    for line in (node for node in body.nodes if isinstance(node, ast.ImportFrom) and node.module):
        stems = (os.path.join(top, *str(line.module).split(".")) for top in Repository.folders)
        files = (stem + end for stem in stems for end in (".py", "/__init__.py"))
        for file in islice(filter(os.path.isfile, files), 1):
            with suppress(SyntaxError):
                known = {name: nodes for (_, name), nodes in definitions(source_of(file)).items()}
                found = [node for alias in line.names for node in known.get(alias.name, ())]
                for function in found:
                    names = (node.id for node in ast.walk(function) if isinstance(node, ast.Name))
                    found += {n for name in names for n in known.get(name, ()) if n not in found}
                yield from found
