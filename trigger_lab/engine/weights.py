"""Priority weights, which say who gets a slot first.

By default, a task's weight is its own `priority_weight` plus that of every downstream task.
Asking networkx for the descendants of each task would take quadratic time. So this builds each
family from those of the direct relatives, and keeps it as a bit set: an int with a bit per task.
"""

from collections import defaultdict
from collections.abc import Mapping

from ..dag.tasks import Task

Edges = Mapping[str, list[str]]


def priority_weights(
    tasks: Mapping[str, Task], order: list[str], parents: Edges, children: Edges
) -> dict[str, int]:
    """Each task's weight under its `weight_rule`. `order` has parents before their children."""
    own = {name: task.priority_weight for name, task in tasks.items()}
    rules = {task.weight_rule for task in tasks.values()}
    by_rule = {"absolute": own}
    if "downstream" in rules:
        by_rule["downstream"] = _family_sums(own, order[::-1], children, parents)
    if "upstream" in rules:
        by_rule["upstream"] = _family_sums(own, order, parents, children)
    return {name: by_rule[task.weight_rule][name] for name, task in tasks.items()}


def _family_sums(
    own: Mapping[str, int], order: list[str], relatives: Edges, relative_of: Edges
) -> dict[str, int]:
    """For each task: the sum over itself, its relatives, their relatives, and so on."""
    tasks_with = _tasks_by_part([own[name] for name in order])
    families: dict[str, int] = {}
    uses_left = {name: len(relative_of[name]) for name in order}
    sums = {}
    for bit, name in enumerate(order):
        family = 1 << bit
        for relative in relatives[name]:
            family |= families[relative]
            uses_left[relative] -= 1
            if not uses_left[relative]:
                del families[relative]  # keeping them all would take quadratic memory
        if uses_left[name]:
            families[name] = family
        sums[name] = sum(part * (family & bits).bit_count() for part, bits in tasks_with.items())
    return sums


def _tasks_by_part(weights: list[int]) -> dict[int, int]:
    """Split each weight into powers of two (5 is 4 + 1), and give the bit set that has each.

    There are then few sets to count, however many different weights the DAG has.
    """
    tasks_with: dict[int, int] = defaultdict(int)
    for bit, weight in enumerate(weights):
        sign = 1 if weight > 0 else -1
        for power in range(weight.bit_length()):
            if abs(weight) & 2**power:
                tasks_with[sign * 2**power] |= 1 << bit
    return tasks_with
