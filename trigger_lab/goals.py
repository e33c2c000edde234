"""Judge a DAG by a goal that must hold in every mix of outcomes. Exercises and tests share this."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import combinations, islice, product
from typing import Any

from .dag.arguments import one_of, whole
from .dag.dag import DAG
from .dag.errors import LabError, NotModelled, unknown
from .dag.outcomes import PerItem, PerRun, Script, steps, to_script, with_duration
from .dag.parameters import check_types
from .dag.states import State
from .dag.tasks import HOOKS, Empty
from .engine.plan import Plan
from .engine.scenario import Key, Kind, Scenario
from .possibilities import Outcomes, Possibility, does, mixes, possibilities
from .run import Run, play, scenario_of
from .why.explanation import gaps
from .why.words import counted, listing, names, plain

Vary = Mapping[str, Sequence[Any]]
MOST_MIXES = 20_000
STATE_NAMES = {state.value for state in State}


def holds(goal: Callable[[Run], object], run: Run) -> bool:
    """Whether the run meets the goal. A goal that could never say no is refused."""
    __tracebackhide__ = True
    with _mistyped_states_are_refused():
        answer = goal(run)
    if answer is None:
        raise LabError("The goal returned None. Let it return True or False.")
    return bool(answer)


@contextmanager
def _mistyped_states_are_refused() -> Iterator[None]:
    """`state != "upstream-failed"` is true of every state. The engine has no time for the check."""

    def equals(state: State, other: object) -> bool:
        if type(other) is str and other not in STATE_NAMES:
            raise unknown("state", other, State)
        return str.__eq__(state, other)

    usual = State.__eq__, State.__ne__
    State.__eq__, State.__ne__ = equals, lambda a, b: not a == b  # type: ignore[method-assign,assignment]  # noqa: SIM201
    try:
        yield
    finally:
        State.__eq__, State.__ne__ = usual  # type: ignore[method-assign]


def value_of(scenario: Scenario, key: Key) -> Any:
    """A setting as it was given. A DAG keeps a `start_date` that moves under another name."""
    kind, _, argument = scenario.locate(key)
    is_start = kind is Kind.DAG and argument == "start_date"
    return (is_start and scenario.dag.moving_start) or scenario.get(key)


def has(scenario: Scenario, key: str, value: Any) -> bool:
    """Whether a setting has this value. Of a callback, we only know whether there is one."""
    if not scenario.has(key):
        return False
    kind, _, argument = scenario.locate(key)
    if argument in HOOKS:
        return bool(scenario.get(key)) == bool(value)
    return bool(value_of(scenario, key) == (to_script(value) if kind is Kind.OUTCOME else value))


def _in_words(scenario: Scenario, key: str, value: Any) -> str:
    task = scenario.dag.task_dict.get(key)
    return does(task, value) if task else f"`{key}` is {value!r}"


def circumstances(
    start: Scenario, mix: Outcomes, run: Run, in_words: Callable[..., str] = _in_words
) -> str:
    """What sets this mix apart. The outcome of a task that never ran does not."""
    ran = {name for name in run.plan.tasks if any(each.ran(name) for each in run.runs)}
    told = []
    for key, value in {**start.outcomes, **mix}.items():
        kind, owner, argument = start.locate(key)
        if isinstance(value, PerRun) and len(run.plan.dates) == 1:
            value = value[0]
        if kind is Kind.OUTCOME:
            matters = isinstance(value, PerItem) or (owner in ran and value != "success")
        else:
            acts = kind is not Kind.TASK or owner in ran or argument == "trigger_rule"
            matters = acts and not has(start, key, value)
        if matters:
            told.append(in_words(start, key, value).removeprefix("then "))
    if not mix or (start.others and not told):  # nothing varies, or only in another DAG
        return ""
    return f" when {listing(told, 9) or 'nothing goes wrong'}"


def slowed(run: Run, name: str) -> Script | None:
    """The task's outcome, outlasting all else in this run. None if its duration is not free."""
    task, script = run.plan.tasks[name], run.plan.scripts[name]
    if isinstance(task, Empty) or any(getattr(s, "duration", 0) is not None for s in steps(script)):
        return None
    # A skip may have cut another task's retries short in this run.
    others = (run.plan.tasks[other] for other in run.plan.scenario.outcomes if other != name)
    retrying = sum(other.retries * (other.retry_delay + other.duration) for other in others)
    seconds = ((run.trace.events[-1].time + retrying) // 60 + 1) * 60
    return with_duration(script, min(seconds, task.execution_timeout or seconds))


class Counterexample(AssertionError):
    """The smallest case that misses a goal: its `outcomes`, and its `run` to ask `why`."""

    def __init__(self, start: Scenario, mix: Outcomes, run: Run, explain: str | None) -> None:
        self.run, self.outcomes = run, dict(run.plan.scenario.outcomes)
        when = circumstances(start, mix, run) or " when nothing goes wrong"
        states: dict[str, list[str]] = {}
        for name, state in run.states.items():
            states.setdefault(state, []).append(name)
        ends = "; ".join(f"{state}: {names(ids, 8)}" for state, ids in states.items())
        super().__init__(plain(f"The goal is missed{when}.\n{run.why(explain)}\nStates: {ends}."))


def assert_always(
    dag: DAG,
    goal: Callable[[Run], object],
    failures: int | Collection[int] = (0, 1),
    *,
    vary: Vary | None = None,
    explain: str | None = None,
    allow: Collection[str] = (),
    airflow: str | None = None,
    pools: Mapping[str, int] | None = None,
) -> int:
    """Raise the smallest `Counterexample`, unless `goal(run)` is true in every case.

    The cases are mixes of the events of `what_if`, and each task in turn is made the slowest.
    Returns the number of cases. A goal asks with `run.state`, `run.ran`, `run.any_in` and
    `run.all_in`.
    failures: how many tasks fail in a case, or several such numbers.
    vary: your own values for a task or a setting, the usual one first: {"load": ["success"]}.
    explain: the task whose `why` a counterexample gives, in place of the run's.
    allow: it raises a LabError where "timing" decides a state, or a part is "not_modelled".
        Name either here to do without that. With "timing", no task is made slow.
    airflow, pools: as for `simulate`.
    """
    __tracebackhide__ = True  # pytest then shows the user's line, and not ours
    check_types(vary=vary, explain=explain, allow=allow)
    plan = Plan(start := scenario_of(dag, None, airflow, pools=pools))
    if not callable(goal):
        raise LabError("The goal must be a function of a run: lambda run: run.state == 'failed'.")
    allowed = [allow] if isinstance(allow, str) else allow
    allowed = [one_of("timing", "not_modelled")("allow", each) for each in allowed]
    if explain is not None:
        start.dag.get_task(explain)
    count, unsure = 0, ""
    for mix, run in _runs(plan, _cases(plan, failures, vary or {}), "timing" not in allowed):
        count += 1
        if not holds(goal, run):
            raise Counterexample(start, mix, run, explain)
        if "timing" not in allowed and not unsure and run.timing:
            unsure = f"timing decides {names([*run.timing])}{circumstances(start, mix, run)}"
    if not count:
        raise LabError(f"No case of {start.dag.dag_id} has that many failures. Nothing was tested.")
    held, left_out = f"The goal held in {counted(count, 'case')}, but", gaps(plan, of_states=True)
    if left_out and "not_modelled" not in allowed:
        way_out = "If that cannot matter to the goal, pass allow=['not_modelled']."
        raise NotModelled(plain(f"{held} the real DAG may differ. {' '.join(left_out)} {way_out}"))
    if unsure:
        way_out = "If that cannot matter to the goal, pass allow=['timing']."
        raise LabError(plain(f"{held} {unsure}, and not every order was tried. {way_out}"))
    return count


Case = tuple[list[Possibility], dict[str, Any]]  # what happens, and the user's own values


def _cases(plan: Plan, failures: int | Collection[int], vary: Vary) -> list[Case]:
    """Each case, the smallest first."""
    counts = failures if isinstance(failures, Collection) else [failures]
    for key, values in vary.items():
        plan.scenario.locate(key)
        if not isinstance(values, list | tuple) or not values:
            raise LabError(f"vary needs a list of values for {key}, such as ['success', 'failed'].")
    free = [each for task in plan.dag.tasks for each in possibilities(task)]
    free = [each for each in free if vary.keys().isdisjoint([each.task.task_id, *each.outcomes])]
    cases = (
        (events, own)
        for count in counts
        for events in _mixes_of(free, whole(0)("failures", count))
        for own in mixes(vary)
    )
    found = list(islice(cases, MOST_MIXES + 1))
    if len(found) > MOST_MIXES:
        raise LabError(
            f"{plan.dag.dag_id} has over {MOST_MIXES:,} cases. Ask for fewer failures, or hold a "
            "branch to one choice, as in vary={'choose': [['full']]}."
        )

    def size(case: Case) -> int:
        return len(case[0]) + sum(value != vary[key][0] for key, value in case[1].items())

    return sorted(found, key=size)


def _mixes_of(free: list[Possibility], failures: int) -> Iterator[list[Possibility]]:
    """That many tasks fail, in each mix of what the others could do."""
    failing: dict[str, list[Possibility]] = {}
    others: dict[str, list[Possibility | None]] = {}
    for each in free:
        if each.is_failure:
            failing.setdefault(each.task.task_id, []).append(each)
        else:
            others.setdefault(each.task.task_id, [None]).append(each)
    for chosen in combinations(failing, failures):
        rest = {name: choices for name, choices in others.items() if name not in chosen}
        for failed in product(*(failing[name] for name in chosen)):
            for mix in mixes(rest):
                yield [*filter(None, mix.values()), *failed]


def _runs(plan: Plan, cases: list[Case], slow: bool) -> Iterator[tuple[Outcomes, Run]]:
    """The cases in which the failing tasks get to fail. Then each again, with one task slow."""
    later = []
    for events, own in cases:
        mix = own | {name: value for each in events for name, value in each.outcomes.items()}
        failing = [each.task.task_id for each in events if each.is_failure]
        emptied = [name for each in events if not each.is_failure for name in each.outcomes]
        if set(failing).intersection(emptied):  # a map with no items has none that could fail
            continue
        run = play(plan.changed(mix))
        if all(run.ran(name) for name in failing):
            yield mix, run
            ran = filter(run.ran, plan.order) if slow else ()
            later += [(mix, name, script) for name in ran if (script := slowed(run, name))]
    for mix, name, script in later:
        slow_mix = {**mix, name: script}
        yield slow_mix, play(plan.changed(slow_mix))
