"""Findings, and the report that lists them."""

from textwrap import indent
from typing import Any

from ..airflow_io.origin import origin
from ..dag.dag import DAG
from ..dag.states import SUCCESS
from ..dag.tasks import Branch
from ..dag.trigger_rule import R
from ..engine.trace import Cause
from ..run import Run
from ..why.explanation import gaps
from ..why.words import counted, listing, names, plain
from .accepted import START
from .across import LONG_WAIT, both, ends, versions
from .cases import Case, Gate, does
from .causes import Group, subject
from .fixes import Fix
from .kinds import KINDS, Sign, skipper_of, work_below
from .proof import starved
from .search import Search

EFFECTS = {
    "hidden_failure": "Because of it, {task} can fail while the run ends as success.",
    "never_runs": "Because of it, {task} can never run.",
    "pick_is_skipped": "Even where a branch picks {task}, it is skipped.",
    "timing_decides": KINDS["timing_decides"].sentence,
}
NEW_RULE = {"rule_is_ignored", "rule_defies_comment", "handler_without_parent"}
NEW_RULE |= {"starts_at_once", "timeout_is_a_skip"}
AS_A_LEAF = (
    "`{}` is a leaf, so if it then runs after a failure, the run can end as success. Search again "
    "after the change."
)


class Finding:
    """One trap. `simulate(dag, finding.outcomes, runs=finding.runs)` replays it.

    kind, task_id: the task is the one that fails unseen, never runs, is skipped, starts early or
        is raced for. `task_ids` adds the others that suffer from the same cause.
    effects: the traps of other kinds that follow from it, as task ids by kind.
    red_outcomes: where timing decides, the durations that turn a green run red.
    fix, fix_code, fixed: a change that a new search has confirmed ("" if none), its Airflow code,
        and the DAG with it.
    file, line: where the task to look at is made, if the DAG was read from a file.
    unless: for a trap that is only possible, what would make it none. "" for a sure one.
    lesson: the notebook that teaches it.
    accept: the comment that accepts it. `reason` says why it is set aside, if it is.
    """

    def __init__(self, search: Search, group: Group, mended: tuple[Fix, DAG] | None) -> None:
        sign, (case, run, red) = group.signs[0], search.seen[group.signs[0]]
        self.kind, self.task_id, self.cause = sign.kind, sign.task_id, sign.causes[0]
        self.task_ids = _ids(search, group.signs)
        self.effects = {
            kind: _ids(search, signs)
            for kind in EFFECTS
            if (signs := [effect for effect in group.effects if effect.kind == kind])
        }
        self.scenario = run.plan.scenario
        self.outcomes, self.runs = dict(self.scenario.outcomes), self.scenario.runs
        for race in (search.seen[effect] for effect in group.effects):
            red = red or (race.red if race.case == case else None)
        self.red_outcomes = (
            None if red is None else dict(search.plan.scenario.changed(red).outcomes)
        )
        self.fix, self.fix_code = (mended[0].text, mended[0].code) if mended else ("", "")
        self.fixed = mended[1] if mended else None
        self.subjects = list(dict.fromkeys(subject(search, head) for head in group.heads))
        self.calls = origin(run.plan.tasks[self.subjects[0]]).calls
        is_slow = self.kind == "early_cleanup"  # its cause is the task that is not waited for
        self.other_calls = origin(run.plan.tasks[sign.other]).calls if is_slow else ()
        self.file = self.calls[0].file if self.calls else None
        self.line = self.calls[0].line if self.calls else None
        self.lesson = f"{_lesson(run, sign)}.ipynb"
        self.accept, self.reason = f"{START} {self.kind} {' '.join(self.subjects)}", group.reason

        self.unless = listing(list(dict.fromkeys(group.unless)), 3, "and if")
        self.label = f"possible {self.kind}" if self.unless else self.kind

        self.sentence = _sentence(run, sign, self.task_ids[1:])
        words = f"{_words(run, case)}."
        if red is not None:
            words = f"timing decides. Green if {_words(run, case)}; red if {_words(run, red)}."
        if self.kind == "never_runs":
            words += " " + run.why(self.task_id).lines[0]
        self.lines = [self.sentence]
        if len(self.subjects) > 1:
            self.lines.append(f"The same mistake is made at {names(self.subjects)}.")
        self.lines += [EFFECTS[kind].format(task=names(ids)) for kind, ids in self.effects.items()]
        if self.kind == "hidden_failure" and self.cause in run.plan.tasks:
            self.lines += _beyond(search, run, self.cause)
        if self.kind in NEW_RULE and self.task_id in run.plan.leaves:
            self.lines.append(AS_A_LEAF.format(self.task_id))
        self.lines += [f"It is no trap if {self.unless}."] if self.unless else []
        self.lines.append(f"Case: {words}")
        whole_run = self.kind in ("hidden_failure", "timing_decides")
        self.lines += gaps(run.plan, None if whole_run else self.task_id)
        self.lines += [f"Fix: {self.fix}"] if self.fix else []

    def as_dict(self) -> dict[str, Any]:
        """What JSON can hold of it."""
        same = ("kind", "task_id", "task_ids", "effects", "file", "line", "lesson", "accept")
        texts = ("sentence", "unless", "fix", "reason")
        found = {name: getattr(self, name) for name in (*same, "fix_code")}
        found |= {name: plain(getattr(self, name)) for name in texts}
        return found | {"lines": [plain(line) for line in self.lines]}

    def __repr__(self) -> str:
        text = plain(f"{self.label}: " + "\n    ".join(self.lines))
        return "\n".join(filter(None, [text, indent(self.fix_code, " " * 8)]))


class Findings(list[Finding]):
    """The findings: the sure ones first, and then the worst.

    full: whether the search left no case out.
    doubts: all that keeps it from being a plain all-clear, as the title lists it.
    set_aside: the findings that a comment accepts, or that the DAG's author seems to want.
    """

    dag_id, full = "", False
    notes: list[str]
    doubts: list[str]
    set_aside: list[Finding]

    @property
    def title(self) -> str:
        """What was found, and how sure that is."""
        possible = sum(bool(finding.unless) for finding in self)
        found = f"`{self.dag_id}`: {tally(len(self) - possible, possible)} found"
        aside = [f"{len(self.set_aside)} set aside"] if self.set_aside else []
        return ", ".join([found, *self.doubts, *aside])

    def __repr__(self) -> str:
        found = [f"{n}. {each}\n    Lesson: {each.lesson}" for n, each in enumerate(self, 1)]
        return "\n\n".join([plain(self.title), *found, plain("\n".join(self.notes))])


def tally(sure: int, possible: int) -> str:
    counts = {"trap": sure, "possible trap": possible}
    return listing([counted(count, noun) for noun, count in counts.items() if count]) or "no traps"


def _ids(search: Search, signs: list[Sign]) -> list[str]:
    """The search lets one of several twins fail for them all."""
    alike = (search.twins[s.task_id] if s.kind == "hidden_failure" else () for s in signs)
    return list(dict.fromkeys([*(s.task_id for s in signs), *(n for ids in alike for n in ids)]))


def _lesson(run: Run, sign: Sign) -> str:
    if sign.causes[0] == "fail_fast":
        return "05_fail_fast"
    if sign.kind == "never_runs" and sign.task_id in starved(run.plan):
        return "06_pools"
    if any(event.cause is Cause.EMPTY_LIST for event in run.newest.values()):
        return "10_mapping_and_groups"
    return KINDS[sign.kind].lesson


def _words(run: Run, case: Case) -> str:
    parts = [does(run.plan.tasks[name], outcome) for name, outcome in case.items()]
    if any("," in part for part in parts):
        return "; ".join(parts)
    return listing(parts, 6) or "an ordinary run"


def _sentence(run: Run, sign: Sign, others: list[str]) -> str:
    plan, name, cause = run.plan, sign.task_id, sign.causes[0]
    task = f"`{name}` (`{plan.rule[name]}`)"
    also = f" (the same goes for {names(others)})" if others else ""
    if sign.kind == "early_cleanup" and plan.rule[name] is R.ONE_FAILED:
        return f"{task} can start while `{sign.other}` still runs{also}: one failure is enough."
    if sentence := KINDS[sign.kind].sentence:
        return sentence.format(task=task, cause=cause, other=sign.other, also=also)
    match sign.kind:
        case "hidden_failure":
            too = f" {names(others)} can fail unseen too." if others else ""
            return f"`{name}` can fail while the run ends as success: {_stop(run, cause)}.{too}"
        case "sensors_fill_slots":
            return _full_slots(run, sign, [name, *others])
        case "past_stall":
            first, way_out = "fails", " Give it an `on_failure_callback` that alerts someone."
            if run.runs[0].state is SUCCESS:
                first, way_out = "ends as success all the same", ""
            return (
                f"If `{name}` fails in one run, that run {first}, and `depends_on_past` holds "
                f"every later run up until someone steps in.{'' if sign.meant else way_out}"
            )
        case "version_differs":
            old, new = (listing(ends(each, name)) for each in both(plan, {}))
            before, after = versions(plan)
            return f"`{name}` ends as {old} on Airflow {before}, but as {new} on {after}{also}."
    if why := starved(plan).get(name):
        return f"`{name}` never gets a slot{also}: {why}. The run stays running."
    branches = any(isinstance(other, Branch) for other in plan.tasks.values())
    paths = " and whichever single path is picked" if branches else ""
    return f"{task} never runs{also}, whatever fails{paths}."


def _stop(run: Run, stop: str) -> str:
    """Why a failure does not reach a leaf."""
    plan = run.plan
    if plan.dag.fail_fast:
        return (
            f"`{plan.version.fail_fast_name}` skips the tasks below it, and it has no "
            "`on_failure_callback` to tell you"
        )
    end = "has no instance in this run"
    if events := run.by_task.get(stop):
        end = "succeeds" if events[0].state is SUCCESS else "is skipped"
    if run.ran(stop) and plan.rule[stop] is R.ONE_FAILED and plan.tasks[stop].assumed:
        end += ", unless its code raises in a way that could not be read"
    return f"the failure stops at `{stop}` (`{plan.rule[stop]}`), which {end}"


def _beyond(search: Search, run: Run, stop: str) -> list[str]:
    """What a red run alone would not mend."""
    plan, first = run.plan, skipper_of(run, stop)
    if first and plan.rule[stop] is R.ALL_SUCCESS and not isinstance(first, Branch | Gate):
        return [
            f"A skip of `{first.task_id}` also skips `{stop}` when nothing fails. If it should run "
            "then, it needs a rule such as `none_failed_min_one_success`."
        ]
    work = work_below(run, stop, search.above)
    return [f"The work below goes on in that run: {names(work)}."] if work else []


def _full_slots(run: Run, sign: Sign, sensors: list[str]) -> str:
    limit, holders = run.at(LONG_WAIT).obstacle(run.newest[sign.other].ti)  # type: ignore[misc]
    where = f"the pool `{limit.pool}`" if limit.pool else f"`{limit.name}`"
    runs = counted(len({holder.ti.run for holder in holders}), "run")
    later = "" if any(holder.ti.run is run.dag_run for holder in holders) else " of the next run"
    return (
        f"While the data is late, {names(sensors)} of {runs} can hold every slot of {where} "
        f"({limit.size}) in poke mode. Then `{sign.other}`{later} cannot start."
    )
