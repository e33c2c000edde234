"""What holds for any DAG, tried on seeded random ones that mix every feature."""

import random
import re
from collections import Counter

import pytest

from tests.conformance.feature_scenarios import add_features
from tests.conformance.predict import build
from trigger_lab import simulate
from trigger_lab.dag.outcomes import with_duration
from trigger_lab.engine.trace import Cause
from trigger_lab.pictures.of_run import DRAWINGS


def random_run(number):
    scenario, rng = add_features("properties", number), random.Random(number)
    dag, outcomes = build(scenario)
    dag.max_active_tasks = rng.choice([1, 2, 16])
    dag.dagrun_timeout = rng.choice([None, None, None, 25])
    for task in dag.tasks:
        if "deferrable" in task.CHECKS:
            task.deferrable = rng.random() < 0.3
    world = {"runs": scenario["runs"], "pools": rng.choice([scenario["pools"]] * 5 + [{}])}
    run = simulate(dag, outcomes, rng.choice(["3.4", "3.1", "2.11"]), parallelism=3, **world)
    first = run.runs[0]
    if first.states and rng.random() < 0.3:
        run = rng.choice([first.clear, first.mark_success, first.mark_failed])(
            rng.choice(list(first.states))
        )
    return run


HOLE = re.compile(
    r"  |\b(and|but|as|of|while|by|then|because)( [.,]|\.)|[,:] *[.,]|``|\(\)|\[\]"
    r"|\b(None|inf|nan|dated nothing)\b"
)
SAYS = {"succeeded": "success", "failed": "failed", "was skipped": "skipped"}
SAYS |= {"is upstream_failed": "upstream_failed", "is running": "running"}


def contradictions(run, name):
    """Tasks that the answer's first line gives another state than they have, without a word."""
    why = run.why(name)
    claims = re.findall(rf"(?:and|but|as) `([^`]+)` ({'|'.join(SAYS)})", why.lines[0])
    for other, verb in claims if "previous run" not in why else ():
        changed = any(e.cause in CHANGES for e in run.history(other)) if other in run.states else 0
        if run.states.get(other, SAYS[verb]) != SAYS[verb] and not (
            changed and "Since then" in why
        ):
            yield other


CHANGES = (Cause.CLEARED, Cause.MARKED, Cause.FORCED_SKIP, Cause.FAIL_FAST, Cause.DAGRUN_TIMEOUT)
each_seed = pytest.mark.parametrize("seeds", [range(n, n + 50) for n in range(0, 300, 50)])


@each_seed
def test_a_simulation_repeats_exactly_and_keeps_every_limit(seeds):
    for seed in seeds:
        run = random_run(seed)
        assert repr(run.events) == repr(random_run(seed).events)
        plan, holding = run.plan, set()
        for event in run.events:
            (holding.add if event.state in ("queued", "running") else holding.discard)(event.ti)
            per_run = Counter(
                t.run if plan.version.max_active_tasks_per_run else 0 for t in holding
            )
            per_task = Counter(ti.task for ti in holding)
            assert len(holding) <= 3, seed
            assert sum(ti.task.pool == "p" for ti in holding) <= plan.pools.get("p", 0), seed
            assert all(n <= plan.dag.max_active_tasks for n in per_run.values()), seed
            assert all(n <= (t.max_active_tis_per_dag or n) for t, n in per_task.items()), seed


@each_seed
def test_every_state_has_a_cause_a_sentence_and_a_picture(seeds):
    for seed in seeds:
        whole = random_run(seed)
        for event in whole.events:
            assert event.cause is not Cause.CREATED and all(e.time <= event.time for e in event.by)
        for time in whole.trace.moments():
            for run in whole.at(time).runs:
                assert run.why().startswith("The run") and not HOLE.search(run.why()), seed
                for name, state in run.states.items():
                    why = run.why(name)
                    assert not HOLE.search(why), (seed, why)
                    assert not list(contradictions(run, name)), (seed, why)
                    first = why.splitlines()[0]
                    words = {"none": "no state", "success": "succe"}.get(state, state)
                    assert first.startswith(name) and words in first, (seed, time, first)
        for draw in DRAWINGS.values():
            assert draw(whole.at(whole.trace.moments()[-1] / 2)).svg().count("<text") > 3


@each_seed
def test_a_state_that_other_durations_change_is_flagged(seeds):
    for seed in seeds:
        scenario, rng = add_features("timing", seed), random.Random(seed)
        for task in scenario["tasks"]:
            task["args"].pop("execution_timeout", None)  # a timeout is about duration by design
        dag, outcomes = build(scenario | {"runs": 1})
        run = simulate(dag, outcomes, pools=scenario["pools"])
        flagged = {name.split("[")[0] for name in run.timing}
        for _ in range(8):
            other = {k: with_duration(v, rng.choice([0, 1, 30, 90])) for k, v in outcomes.items()}
            other = {k: v for k, v in other.items() if dag.get_task(k).duration}
            states = simulate(dag, other, pools=scenario["pools"]).states
            changed = {name.split("[")[0] for name, _ in states.items() ^ run.states.items()}
            assert changed <= flagged, (seed, changed - flagged)
