"""A fix is offered only after a new search: the finding is gone, and the fix does no harm."""

from contextlib import suppress
from dataclasses import replace

from ..dag.dag import DAG
from ..dag.errors import LabError
from ..dag.states import SKIPPED, SUCCESS
from ..engine.plan import Plan
from ..run import play
from .across import full_slots
from .blind_spots import blind_spots
from .cases import Case, fails
from .causes import Group
from .fixes import Fix, candidates
from .kinds import Sign, signs
from .proof import cannot_run
from .roles import releases
from .search import LARGE, Search

# After a bounded search, a trial has WORK / tasks cases, and at least LEAST.
WORK, LEAST = 2_000, 6
SETTING_UP = 3  # a new search costs as much as this many cases before its first


class Trials:
    """The trials for one DAG. They share a budget of cases, which the worst findings get first."""

    def __init__(self, search: Search) -> None:
        self.old = search
        is_large = len(search.plan.order) > LARGE
        self.budget = search.limit // 3 if is_large else search.limit * 3
        self.are_cut_short = False
        self.tolerated = [s for s in search.seen if s.meant and s.kind == "hidden_failure"]
        self.known = {(s.kind, cause) for s in search.seen if not s.meant for cause in s.causes}

    def fix_for(self, group: Group) -> tuple[Fix, DAG] | None:
        """The first candidate that passes, made for every copy at once."""
        task_ids = list(dict.fromkeys(sign.task_id for sign in group.signs))
        offers = [list(candidates(self.old, head, task_ids)) for head in group.heads]
        for first in offers[0]:
            alike = (next((f for f in own if _way(f) == _way(first)), None) for own in offers[1:])
            if len(each := (first, *filter(None, alike))) < len(offers):
                continue  # some copy asks for another change
            if self.budget <= 0:
                self.are_cut_short = True
                break
            fix, scenario = _together(each), self.old.plan.scenario
            with suppress(LabError):  # Airflow would refuse the changed DAG
                fix.edit(dag := scenario.dag.copy())
                pools = {name: dag.pools[name] for name in dag.pools.keys() - scenario.dag.pools}
                new = Search(Plan(replace(scenario, dag=dag, pools={**scenario.pools, **pools})))
                passes = self.passes(new, fix, group)
                self.budget -= new.count + SETTING_UP
                if passes:
                    return fix, dag.copy()
        return None

    def passes(self, new: Search, fix: Fix, group: Group) -> bool:
        old, kind = self.old, group.heads[0].kind
        for head in group.heads if kind != "sensors_fill_slots" else ():
            new.look(old.seen[head].case)
        for sign in self.tolerated[:LEAST]:
            if new.look(old.seen[sign].case)[0].state is not SUCCESS:
                return False
        if not old.is_full:
            new.limit = new.count + max(WORK // len(old.plan.order), LEAST)
        causes, checked = {head.causes[0] for head in group.heads}, 0
        for _ in new.steps():
            for sign in list(new.seen)[checked:]:
                stays = sign.kind == kind and not causes.isdisjoint(sign.causes)
                if (stays and not sign.meant) or (stays and sign.task_id in _ids(group)):
                    return False
                if self.is_new(sign, new):
                    return False
            checked = len(new.seen)
        for sign, _ in blind_spots(new):
            is_known = (sign.kind, sign.causes[0]) in self.known
            if (sign.kind == kind and sign.causes[0] in causes) or (old.is_full and not is_known):
                return False
        if kind == "never_runs" and not new.ran >= causes:
            return False
        if any(full_slots(new)) and (kind == "sensors_fill_slots" or not any(full_slots(old))):
            return False
        lost = old.ran - new.ran
        if lost and new.is_full and lost & cannot_run(new):
            return False
        return not self.does_harm(new, fix, group)

    def is_new(self, sign: Sign, new: Search) -> bool:
        """Whether the fix brought it. A bounded search may just have missed it before."""
        if sign.meant or any((sign.kind, cause) in self.known for cause in sign.causes):
            return False
        case = new.seen[sign].case
        if self.old.is_full or not case.keys() <= self.old.plan.tasks.keys():
            return True
        self.budget -= 1
        return sign not in signs(play(self.old.plan.changed(case)), self.old.above)

    def does_harm(self, new: Search, fix: Fix, group: Group) -> bool:
        """Whether work runs that was held back on purpose, or a clean-up or other work is lost."""
        plan, kind = self.old.plan, group.heads[0].kind
        moves = {*fix.moves, *(n for n in plan.order if self.old.above[n].intersection(fix.moves))}
        for key in self.old.tried.keys() & new.tried.keys():
            (case, before), after = self.old.tried[key], new.tried[key][1]
            gained = plan.tasks.keys() & set(after).difference(before)
            refusers = [name for name in case if _says_no(case, name)]
            if kind == "forced_skip":  # it is the skipper that the fix overrules
                refusers = [n for n in refusers if all(n not in h.causes for h in group.heads)]
            held = (name for name in gained if not self.old.above[name].isdisjoint(refusers))
            if gained - moves or any(name not in new.watching for name in held):
                return True
            lost = (new.plan.tasks[name] for name in set(before).difference(after))
            if any(releases(task) and not task.is_teardown for task in lost):
                return True
            may_stop = moves if kind in ("passes_gate", "hidden_failure") else ()
            if set(before).difference(after, may_stop) and not any(map(fails, case.values())):
                return True
        return False


def _way(fix: Fix) -> tuple[str, str]:
    """What a fix does, whichever tasks it does it to."""
    return fix.text.partition("`")[0], fix.code if fix.text.endswith("argument:") else ""


def _ids(group: Group) -> set[str]:
    return {sign.task_id for sign in group.signs}


def _says_no(case: Case, name: str) -> bool:
    return case[name] is False or case[name] == SKIPPED


def _together(copies: tuple[Fix, ...]) -> Fix:
    """One fix of the same change in each copy. A watcher serves them all."""
    fixes = list({(fix.text, fix.code): fix for fix in copies}.values())
    lines = dict.fromkeys(fix.code for fix in fixes)
    text = fixes[0].text
    if len(lines) < len(fixes):  # the same argument for each
        text = f"{text.removesuffix(':')}, and each copy of it too:"
    elif len(fixes) > 1:
        text = f"For each copy, as for this one: {text}"
    return Fix(
        text,
        "\n".join(lines),
        lambda dag: [fix.edit(dag) for fix in fixes],
        [name for fix in fixes for name in fix.moves],
    )
