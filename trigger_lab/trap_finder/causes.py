"""One cause is one finding: which signs belong together."""

import re
from collections.abc import Hashable
from dataclasses import dataclass, field
from itertools import product

from ..airflow_io.origin import origin
from ..dag.trigger_rule import R
from ..engine.trace import Cause
from .accepted import Comment
from .excuses import code_decides, excuse
from .kinds import KINDS, Sign
from .possible import unless
from .roles import is_work, matters
from .search import Search


@dataclass(eq=False)
class Group:
    """The signs of one finding. The first has the smallest case.

    heads: the first sign of each copy, where a loop makes the same mistake again and again.
    unless: if the trap is only possible, all that must hold for it to be none.
    effects: signs of other kinds that follow from it.
    """

    signs: list[Sign]
    heads: list[Sign]
    reason: str  # why it is set aside, if it is
    unless: list[str] = field(default_factory=list)
    effects: list[Sign] = field(default_factory=list)


def subject(search: Search, sign: Sign) -> str:
    """The task whose line a finding points at, and that a comment names to accept it."""
    return sign.causes[0] if sign.causes[0] in search.plan.tasks else sign.task_id


def grouped(search: Search, comments: list[Comment]) -> list[Group]:
    """Sure traps come first, then the worst kind and the smallest case."""
    order = {name: index for index, name in enumerate(search.plan.order)}

    def rank(sign: Sign) -> tuple[int, ...]:
        follows = sign.kind == "early_cleanup" and sign.causes != (sign.task_id,)
        size = len(search.seen[sign].case)
        return [*KINDS].index(sign.kind), follows, size, len(sign.causes), order[sign.task_id]

    signs = sorted(search.seen, key=rank)
    roots = {sign: root for sign in signs if (root := _root(search, sign, signs))}
    by_cause: dict[tuple[str, str, bool], Group] = {}
    homes: dict[Sign, Group] = {}
    for sign in (sign for sign in signs if sign not in roots):
        keys = [(sign.kind, cause, bool(sign.meant)) for cause in sign.causes]
        if not (group := next((by_cause[key] for key in keys if key in by_cause), None)):
            group = Group([], [sign], sign.meant)
            by_cause |= dict.fromkeys(keys, group)
        group.signs.append(sign)
        homes[sign] = group
    for sign, root in roots.items():
        while root in roots:
            root = roots[root]
        homes[root].effects.append(sign)

    copies: dict[Hashable, Group] = {}
    for group in dict.fromkeys(homes.values()):
        smallest = group.heads[0]
        if not group.reason:
            _weigh(search, group)
        head = group.heads[0]
        for comment, sign in product(comments, (smallest, head)):
            if comment.accepts(sign.kind, subject(search, sign)):
                group.reason = comment.reason
        marks = [*_marks(search, _first_of_row(search, head)), *_habit(search, head)]
        alike = [(head.kind, bool(group.reason), mark) for mark in marks]
        first = next((copies[key] for key in alike if key in copies), group)
        copies |= {key: first for key in alike if key not in copies}
        if first is not group:
            first.signs += group.signs
            first.heads += group.heads
            first.effects += group.effects
            first.unless = first.unless + group.unless if first.unless and group.unless else []
    return sorted(dict.fromkeys(copies.values()), key=lambda group: bool(group.unless))


def _weigh(search: Search, group: Group) -> None:
    """Lead with the surest sign. If each has an excuse, the group is set aside."""
    runs = {sign: search.seen[sign].run for sign in group.signs}
    doubts = {sign: code_decides(run, sign, search.above) for sign, run in runs.items()}
    sure = [sign for sign in group.signs if not doubts[sign]] or group.signs
    reasons = {sign: doubts[sign] or excuse(runs[sign], sign, search.above) for sign in sure}
    ifs = {sign: unless(runs[sign], sign, search.above) for sign in sure}
    group.signs = sorted(sure, key=lambda sign: (bool(reasons[sign]), bool(ifs[sign])))
    group.heads = group.signs[:1]
    group.reason = reasons[group.heads[0]]
    if ifs[group.heads[0]]:
        group.unless = [ifs[sign] for sign in group.signs if not reasons[sign]]
    if group.heads[0].kind in ("never_runs", "pick_is_skipped"):
        name = group.heads[0].task_id
        hides = any(effect.kind != "pick_is_skipped" for effect in group.effects)
        if len(group.signs) == 1 and not hides and not matters(search.plan, name):
            group.reason = f"`{name}` does nothing, and its skip hides nothing"


def _root(search: Search, sign: Sign, signs: list[Sign]) -> Sign | None:
    """The sign that this one follows from: what skips a failure's last stop, or hides the race."""
    run = search.seen[sign].run
    if sign.kind == "timing_decides":
        hidden = [other for other in signs if other.kind == "hidden_failure"]
        alike = (other for other in hidden if sign.causes[0] in other.causes)
        failed = (other for other in hidden if other.task_id in search.seen[sign].case)
        return next(alike, None) or next(failed, None)
    if sign.kind == "never_runs":  # the id that the branch returns by mistake is this task's
        parents = search.plan.parents[sign.causes[0]]
        return next((s for s in signs if s.kind == "bad_choice" and s.task_id in parents), None)
    if sign.kind == "pick_is_skipped":
        return next(
            (s for s in signs if s.kind == "never_runs" and s.task_id == sign.task_id), None
        )
    if sign.kind != "hidden_failure" or sign.meant:
        return None
    forced = {e.ti.task_id for e in run.newest.values() if e.cause is Cause.FORCED_SKIP}
    for other in (other for other in signs if other.task_id in sign.causes and not other.meant):
        if other.kind in ("never_runs", "pick_is_skipped", "join_starts_early") or (
            other.kind == "forced_skip" and other.task_id in forced
        ):
            return other
    return None


def _first_of_row(search: Search, sign: Sign) -> str:
    """Tasks in a row that stop a failure by the same unusual rule are one mistake."""
    plan, name = search.plan, subject(search, sign)
    while sign.kind == "hidden_failure" and plan.rule[name] is not R.ALL_SUCCESS:
        alike = [parent for parent in plan.parents[name] if plan.rule[parent] is plan.rule[name]]
        if not alike:
            break
        name = alike[0]
    return name


def _habit(search: Search, sign: Sign) -> list[tuple[object, ...]]:
    """Some mistakes are one misunderstanding, wherever in the DAG they stand."""
    plan, name = search.plan, subject(search, sign)
    rule = plan.rule[name]
    if sign.kind == "hidden_failure":  # each clean-up or alert has a reason of its own
        is_habit = rule in (R.NONE_SKIPPED, R.ALL_SUCCESS) or is_work(plan, name)
    else:
        is_habit = sign.kind in ("rule_is_ignored", "rule_defies_comment")
    return [(rule,)] if is_habit else []


def _marks(search: Search, name: str) -> list[tuple[object, ...]]:
    """What copies share: their calls, their and their parents' lines, or the stem of their ids."""
    tasks, parents = search.plan.tasks, search.plan.parents[name]
    task, stem = tasks[name], re.sub(r"_*\d+", "", name.rpartition(".")[2])
    line, lines = origin(task).calls[:1], frozenset(origin(tasks[p]).calls[:1] for p in parents)
    # A helper that makes every task on one line tells nothing.
    marks = [origin(task).calls or name, stem, (line, lines) if line and lines - {line} else name]
    return [(mark, type(task), task.trigger_rule) for mark in marks]
