"""What a task is for, as far as its id, its rule and its place tell."""

import re
from collections.abc import Mapping, Set
from functools import lru_cache

import networkx as nx

from ..airflow_io.origin import origin
from ..dag.tasks import Branch, Empty, Task
from ..dag.trigger_rule import R
from ..engine.plan import Plan, reach
from .cases import HANDLER_RULES

Ancestors = Mapping[str, set[str]]
RELEASES = {"clean", "cleanup", "delete", "destroy", "drop", "release", "remove", "shutdown"}
RELEASES |= {"stop", "tear", "teardown", "terminate", "unlock", "close", "purge", "rm"}
ACQUIRES = {"acquire", "create", "launch", "lock", "make", "mkdir", "provision", "setup", "spin"}
ACQUIRES |= {"start", "open"}
UNDOES = {"restore", "revert", "rollback", "undo"}
FAILURES = {"error", "fail", "failed", "failure"}
CHECKS = {"check", "retry", "test", "validate", "verify"}
RENTED = {"cluster", "ec2", "emr", "gce", "instance", "instances", "lock", "locks", "machine"}
RENTED |= {"server", "vm", "workers"}
ENDS = {"complete", "done", "end", "finish"}
REPORTS = {"alert", "email", "mail", "notify", "notification", "slack", "status", "success"}
REPORTS |= {"alerts", "notifications"}
SUMS_UP = {"log", "metrics", "report", "summarise", "summarize", "summary"}


def words_in(task: Task) -> set[str]:
    """The words of its own id: dropTable_2 has drop and table."""
    return _words(task.task_id.rpartition(".")[2])


@lru_cache(maxsize=4096)
def _words(own: str) -> set[str]:
    return {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", own)}


def releases(task: Task) -> bool:
    """Whether it is a clean-up, by its mark or by its name."""
    return task.is_teardown or not RELEASES.isdisjoint(words_in(task))


def undoes(task: Task) -> bool:
    """Whether it removes or takes back what work has made."""
    return releases(task) or not UNDOES.isdisjoint(words_in(task))


def acquires(task: Task) -> bool:
    return not ACQUIRES.isdisjoint(words_in(task))


def reports(task: Task) -> bool:
    return not REPORTS.isdisjoint(words_in(task))


def sums_up(task: Task) -> bool:
    """Whether it tells how the run went, or marks its end."""
    return not (SUMS_UP | ENDS).isdisjoint(words_in(task))


def takers_of(plan: Plan, name: str, above: Ancestors, only: Set[str] | None = None) -> list[str]:
    """The tasks above that make what this clean-up removes: its setups, or else by their names."""
    task = plan.tasks[name]
    if task.is_teardown:
        return [parent for parent in plan.parents[name] if plan.tasks[parent].is_setup]
    things = words_in(task) - {"task"} if only is None else words_in(task) & only
    if not things or not releases(task):
        return []
    words = {other: words_in(plan.tasks[other]) for other in sorted(above[name])}
    return [other for other, own in words.items() if own & ACQUIRES and own & things]


def rented_by(plan: Plan, name: str, above: Ancestors) -> list[str]:
    """The takers of something that costs while it is kept, such as a cluster or a lock."""
    return [] if plan.tasks[name].is_teardown else takers_of(plan, name, above, RENTED)


def is_work(plan: Plan, name: str) -> bool:
    """Whether it does more than mark the end, handle a failure, tidy up or tell someone."""
    task = plan.tasks[name]
    is_aside = isinstance(task, Empty) or plan.rule[name] in HANDLER_RULES
    return not (is_aside or releases(task) or reports(task))


def is_idle(task: Task) -> bool:
    """Whether it only marks a place: it is empty, or its whole name says that it is the end."""
    return isinstance(task, Empty) or any(words_in(task) - {"task"} == {end} for end in ENDS)


def has_shared_rule(plan: Plan, name: str) -> bool:
    """Whether its rule is that of the DAG's default_args."""
    return bool(plan.dag.default_args.get("trigger_rule") == plan.rule[name])


def has_own_rule(plan: Plan, name: str) -> bool:
    """Whether its rule is written out for it, and does not come from the DAG's default_args."""
    return "trigger_rule" in origin(plan.tasks[name]).written and not has_shared_rule(plan, name)


def reporter(task: Task) -> str:
    """How it tells someone of its failure, if it does."""
    if task.on_failure_callback and origin(task).callback != "logs":
        return "its `on_failure_callback`"
    return "e-mail" if origin(task).mails else ""


def leads_to_work(plan: Plan, name: str) -> bool:
    return any(is_work(plan, other) for _, other in nx.dfs_edges(plan.graph, name))


def matters(plan: Plan, name: str) -> bool:
    """Whether any code runs from here on."""
    return not all(is_idle(plan.tasks[other]) for other in nx.dfs_preorder_nodes(plan.graph, name))


def joins_paths(plan: Plan, name: str) -> bool:
    """Whether the skips of a branch can reach it, so that its rule may be there just for those."""
    path = {name, *reach(name, plan.parents, lambda other: plan.rule[other] is R.ALL_SUCCESS)}
    return any(isinstance(plan.tasks[p], Branch) for other in path for p in plan.parents[other])
