"""Items of mapped tasks that fare alike, so that a long list costs no more than a short one."""

from collections import defaultdict

from ..plan import Plan
from ..trace import TaskInstance
from .candidates import own_end

Twins = dict[TaskInstance, TaskInstance]


def twins_in(plan: Plan, tis: list[TaskInstance]) -> Twins:
    """For each item that needs no search of its own: the earlier item that stands for it.

    Two map indexes are alike if their items do the same in every task. The first two of a kind
    are both searched, since they can race each other.
    """
    items = [ti for ti in tis if ti.map_index >= 0]
    stories: dict[int, list[object]] = defaultdict(list)
    for ti in items:
        end = own_end(plan, ti)
        story = (ti.task_id, ti.state, ti.events[-1].cause, ti.tried, end.state, end.skips)
        stories[ti.map_index].append(story)
    kinds: dict[tuple[object, ...], list[int]] = defaultdict(list)
    for index, of_index in stories.items():
        kinds[tuple(of_index)].append(index)
    first = {index: indexes[0] for indexes in kinds.values() for index in indexes[2:]}
    others = (ti for ti in items if ti.map_index in first)
    return {ti: ti.run.instances[ti.task_id][first[ti.map_index]] for ti in others}
