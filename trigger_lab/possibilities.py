"""The one list of what a task's code could do. Tables, goals, dropdowns and the drill read it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import combinations, product
from typing import Any

from .dag.mapping import USUAL_MAP_LENGTH
from .dag.outcomes import PerItem, PerRun, PerTry, Script, Wait, steps, to_script
from .dag.states import FAILED
from .dag.tasks import Branch, Empty, LatestOnly, Sensor, ShortCircuit, Task
from .dag.trigger_rule import R
from .why.words import what_it_does

Outcomes = Mapping[str, Any]
HANDLER_RULES = (R.ONE_FAILED, R.ALL_FAILED)


class Ending(Enum):
    """The ways in which a task's code can end."""

    SUCCEEDS = auto()
    PICKS = auto()
    CLOSES_GATE = auto()
    SKIPS_ITSELF = auto()
    RETURNS_EMPTY_LIST = auto()
    GIVES_UP = auto()
    FAILS = auto()
    ONE_ITEM_FAILS = auto()


@dataclass(frozen=True)
class Possibility:
    """One thing that a task could do: in words, and as the outcomes that `simulate` takes.

    The outcomes are the task's own, except for an empty list: those are of the mapped tasks.
    """

    task: Task
    ending: Ending
    words: str
    outcomes: Outcomes

    @property
    def is_failure(self) -> bool:
        """Whether the task fails. A sensor with soft_fail gives up by skipping itself."""
        if self.ending is Ending.GIVES_UP:
            return not getattr(self.task, "soft_fail", False)
        return self.ending in (Ending.FAILS, Ending.ONE_ITEM_FAILS)


def possibilities(task: Task) -> list[Possibility]:
    """All that this task could do, apart from what it does as it is written."""
    if isinstance(task, Empty) or is_there_to_fail(task):
        return []
    name, as_written = task.task_id, does(task, task.outcome)
    endings = (Possibility(task, end, does(task, how), {name: how}) for end, how in _endings(task))
    found = [each for each in endings if each.words != as_written]
    emptied = {mapped: PerItem() for mapped in _maps_over(task)}
    if emptied:
        words = f"`{name}` returns an empty list"
        found.append(Possibility(task, Ending.RETURNS_EMPTY_LIST, words, emptied))
    return found


def outcomes_of(task: Task) -> list[Any]:
    """The task's own outcomes: as it is written, and then each other one."""
    name = task.task_id
    others = [each.outcomes[name] for each in possibilities(task) if name in each.outcomes]
    return [_as_written(task), *others]


def outcomes_to_try(task: Task, runs: int = 1) -> list[Any]:
    """For a dropdown: each ending of the table, and then what other code in its place could do."""
    if isinstance(task, Empty):
        return ["success"]
    found = [outcome for _, outcome in _endings(task)]
    others: list[Any] = ["failed", "skipped"]
    if isinstance(task, Branch):
        children = list(task.dag.children(task.task_id))
        pairs = combinations(children, 2) if len(children) <= 3 else ()
        others = [*([child] for child in children), *map(list, pairs), children, [], *others]
    elif task.is_mapped:
        others = _outcomes_of_items(task)
    elif not isinstance(task, ShortCircuit):
        others += [Wait(150), Wait()] if isinstance(task, Sensor) else []
        others += [PerTry("failed", "success")] if task.retries else []
        if runs > 1 and not isinstance(task, LatestOnly):
            others += [PerRun(*["success"] * n, "failed", "success") for n in range(min(runs, 5))]
    return list({repr(outcome): outcome for outcome in found + others}.values())


def picks_of(branch: Branch) -> list[list[str]]:
    """Each choice of a branch. The one that it makes as written comes first."""
    written = getattr(branch.outcome, "returns", None)
    usual = list(branch.picks(written))
    return [usual, *(pick for pick in _picks(branch) if pick != usual)]


def mixes(
    vary: Mapping[str, Sequence[Any]], at_most: int | None = None
) -> Iterator[dict[str, Any]]:
    """Each mix of values, the plainest first, so that a counterexample is a small one.

    The first value of a setting is its usual one, and `at_most` settings leave it at once.
    """
    usual = {key: values[0] for key, values in vary.items()}
    free = [key for key, values in vary.items() if len(values) > 1]
    for count in range(1 + min(len(free), at_most or len(free))):
        for keys in combinations(free, count):
            for values in product(*(vary[key][1:] for key in keys)):
                yield usual | dict(zip(keys, values, strict=True))


def does(task: Task, outcome: Any) -> str:
    """What a task does, as a clause."""
    script = to_script(outcome)
    if script == PerItem():
        return f"`{task.task_id}` maps over an empty list"
    if script == Wait():
        return f"`{task.task_id}` gives up waiting"
    if script == to_script(_one_item_fails(task)):
        return f"one item of `{task.task_id}` fails"
    return f"`{task.task_id}` {what_it_does(task, script)}"


def always_fails(script: Script) -> bool:
    """Whether every try of every item fails."""
    tries = steps(script)
    return bool(tries) and all(getattr(step, "ending", None) is FAILED for step in tries)


def is_handler(task: Task) -> bool:
    """Whether only a failure upstream starts this task."""
    return task.trigger_rule in HANDLER_RULES and bool(task.dag.parents(task.task_id))


def is_there_to_fail(task: Task) -> bool:
    """A handler or a leaf whose code always fails, such as a watcher, turns the run red."""
    is_leaf = not task.dag.children(task.task_id)
    return always_fails(task.outcome) and (is_leaf or is_handler(task))


def _as_written(task: Task) -> Any:
    if task.outcome != Task.outcome:
        return task.outcome
    if isinstance(task, Branch):
        return list(task.picks())
    return True if isinstance(task, ShortCircuit) else "success"


def _endings(task: Task) -> Iterator[tuple[Ending, Any]]:
    """Code with one fixed result may only stand in for the real one, so all are tried."""
    if isinstance(task, Branch):
        for pick in _picks(task):
            yield Ending.PICKS, pick
    elif isinstance(task, ShortCircuit):
        yield Ending.SUCCEEDS, True
    else:
        yield Ending.SUCCEEDS, "success"
    if isinstance(task, ShortCircuit | LatestOnly):
        yield Ending.CLOSES_GATE, False
    if task.may_skip or getattr(task, "never_fail", False):
        yield Ending.SKIPS_ITSELF, "skipped"
    if not isinstance(task, LatestOnly):
        yield Ending.FAILS, "failed"
    if isinstance(task, Sensor) and not task.origin.waits_for_time:
        yield Ending.GIVES_UP, Wait()
    if (task.map_length or 0) > 1:
        yield Ending.ONE_ITEM_FAILS, _one_item_fails(task)


def _one_item_fails(task: Task) -> PerItem:
    return PerItem("failed", *["success"] * ((task.map_length or 1) - 1))


def _outcomes_of_items(task: Task) -> list[PerItem]:
    """Its second item fails or skips itself. Only a list that a task works out can be shorter."""
    length = task.map_length or 0
    found = []
    if length > 1:
        rest = ["success"] * (length - 2)
        found += [PerItem("success", ending, *rest) for ending in ("failed", "skipped")]
    elif length == 1:
        found.append(PerItem("skipped"))
    sources = [task.dag.task_dict[name] for name in task.expands_over]
    if any(_decides_length(source, task) for source in sources):
        found.append(PerItem())
        if length == USUAL_MAP_LENGTH:  # no second list multiplies it
            found.append(PerItem("success"))
    return found


def _picks(branch: Branch) -> list[list[str]]:
    """What its code can return. Where the code does not tell, also each child."""
    choices, dag = branch.origin.choices, branch.dag
    if choices.are_all and len(choices.known) > 1:
        return list(choices.known)
    children = [dag.task_dict[name] for name in dag.children(branch.task_id)]
    paths = [child.task_id for child in children if not is_handler(child)]
    picks = [[name] for name in paths]
    if len(paths) == 1:  # the choice is whether to run it
        picks.append([])
    elif choices.several:
        picks.append(paths)
    return picks + [pick for pick in choices.known if pick not in picks]


def _maps_over(source: Task) -> list[str]:
    """The tasks that have no items if this one returns an empty list."""
    mapped = [task for task in source.dag.task_dict.values() if source.task_id in task.expands_over]
    return [task.task_id for task in mapped if _decides_length(source, task)]


def _decides_length(source: Task, mapped: Task) -> bool:
    """Whether the code of `source` could give the mapped task another number of items."""
    is_fixed = source.is_mapped or source.origin.returns_literal or mapped.origin.has_fixed_length
    return not is_fixed
