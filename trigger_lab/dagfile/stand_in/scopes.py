"""`with setup_task:` and `with teardown_task:`, which wire the tasks made inside them."""

from typing import Any

from ...dag.errors import LabError
from .reading import FILE

Tasks = list[Any]


def _top(stack: str) -> Tasks:
    return (FILE.scopes.get(stack) or [[]])[-1]


def _nearest(task: Any, first: Tasks, flag: str) -> Tasks:
    """The closest setups or teardowns: among `first`, or else further out in either direction."""
    seen, ring = {task}, first
    while ring and not any(getattr(other, flag) for other in ring):
        seen.update(ring)
        beside = (n for other in ring for n in other.downstream_list + other.upstream_list)
        ring = [other for other in dict.fromkeys(beside) if other not in seen]
    return [other for other in ring if getattr(other, flag)]


def _wire(parents: Tasks, children: Tasks) -> None:
    for parent in parents:
        parent.set_downstream(children)


def _first(work: Tasks) -> Tasks:
    return [task for task in work if not task.upstream_task_ids] or work[:1]


def _last(work: Tasks) -> Tasks:
    return [task for task in work if not task.downstream_task_ids] or work[-1:]


class Scope:
    """The `with` block of one or more setups, or teardowns."""

    def __init__(self, tasks: Tasks) -> None:
        self.tasks: Tasks = [getattr(task, "operator", task) for task in tasks]

    def __enter__(self) -> "Scope":
        first = self.tasks[0]
        if not all(task.is_setup or task.is_teardown for task in self.tasks):
            raise LabError(f"Only a setup or a teardown can open a `with` block, not {first!r}.")
        if first.is_teardown:
            opened = {"teardown": self.tasks}
            opened["its setups"] = _nearest(first, first.upstream_list, "is_setup")
        else:
            opened = {"setup": self.tasks}
            opened["its teardowns"] = _nearest(first, first.downstream_list, "is_teardown")
        for stack, tasks in opened.items():
            if tasks != _top(stack):
                FILE.scopes[stack] = [*filter(None, FILE.scopes.get(stack, ())), tasks]
        FILE.in_scope = True
        return self

    @staticmethod
    def add_task(task: Any) -> None:
        """Count a task as work of the open block."""
        task = getattr(task, "operator", task)
        for tasks in (_top("setup"), _top("teardown")):
            if tasks and FILE.in_scope and not (task.is_setup or task.is_teardown):
                FILE.work.setdefault(tuple(tasks), []).append(task)

    def __exit__(self, *_: object) -> None:
        setups, teardowns = _top("setup"), _top("teardown")
        if work := self._work_of(setups):
            _wire(setups, _first(work))
            _wire(teardowns or _last(work), _top("its teardowns"))
        if work := self._work_of(teardowns):
            _wire(_last(work), teardowns)
            _wire(_top("its setups"), setups or _first(work))
        # The block around this one comes before its setups and after its teardowns.
        for stack in ("setup", "teardown", "its teardowns", "its setups"):
            inner = FILE.scopes[stack].pop() if FILE.scopes.get(stack) else []
            _wire(*((_top(stack), inner) if "setup" in stack else (inner, _top(stack))))
        FILE.in_scope = False

    @staticmethod
    def _work_of(tasks: Tasks) -> Tasks:
        work = FILE.work.pop(tuple(tasks), [])
        return [task for task in work if not (task.is_setup or task.is_teardown)]


class ScopeOfMany(Scope, list[Any]):
    """Airflow's `context_wrapper`: a list of setups or teardowns that can open a block."""

    def __init__(self, tasks: Tasks) -> None:
        super().__init__(tasks)
        self.extend(tasks)
