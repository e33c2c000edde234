"""Print seeded random scenarios that mix scheduler features, ready for recording."""

import argparse
import json
import random

RULES = [
    "all_failed", "all_done", "all_skipped", "one_success", "one_failed", "one_done",
    "none_failed", "none_failed_min_one_success", "none_skipped", "always",
]  # fmt: skip
KINDS = {"task": 10, "empty": 1, "branch": 2, "short_circuit": 1, "sensor": 2, "mapped": 1.5}
OUTCOMES = {"succeed": 12, "fail": 4, "skip": 2, "fail_no_retry": 1}


def pick(rng, weights):
    return rng.choices(list(weights), list(weights.values()))[0]


def make_step(rng, task, children):
    step = {"outcome": pick(rng, OUTCOMES)}
    if task["kind"] == "sensor":
        return {**step, "true_at_poke": rng.choice([1, 2, None])}
    if task["kind"] == "branch":
        step["returns"] = rng.sample(children, min(len(children), rng.choice([0, 1, 1, 1, 2])))
    elif task["kind"] == "short_circuit":
        step["returns"] = rng.random() < 0.4
    return {**step, "duration": rng.choice([0, 0, 0, 20])}


def make_args(rng, kind, runs):
    chances = [
        (0.2, {"retries": 1, "retry_delay": 2}),
        (0.25, {"pool": "p", "priority_weight": rng.randint(1, 9)}),
        (0.05 * (kind == "task"), {"execution_timeout": 8}),
        (0.2 * (runs > 1), {"depends_on_past": True}),
        (0.08 * (runs > 1), {"wait_for_downstream": True}),
        (0.08 * (runs > 1), {"max_active_tis_per_dag": 1}),
        (0.05 * (runs > 1), rng.choice([{"start_date": 1}, {"end_date": 0}])),
        (kind == "sensor", {"poke_interval": 12, "timeout": 18, "soft_fail": rng.random() < 0.5}),
        (0.5 * (kind == "sensor"), {"mode": "reschedule"}),
        (0.5 * (kind == "short_circuit"), {"ignore_downstream_trigger_rules": False}),
    ]
    return {k: v for chance, args in chances if rng.random() < chance for k, v in args.items()}


def make_scenario(seed, number, sizes=(4, 8)):
    rng = random.Random(f"{seed}/{number}")
    runs, fail_fast = rng.choice([1, 1, 2, 3]), rng.random() < 0.2
    names = [f"t{i}" for i in range(rng.randint(*sizes))]
    parents = {
        name: sorted(rng.sample(names[:i], min(i, pick(rng, {0: 1, 1: 5, 2: 4, 3: 1}))))
        for i, name in enumerate(names)
    }
    setup = rng.choice(names[:2]) if rng.random() < 0.3 else None
    teardown = rng.choice(names[-2:]) if setup and rng.random() < 0.85 else None
    if teardown:
        parents[teardown] = sorted({setup, *parents[teardown]})
    tasks = {}
    for name in names:
        kind = "task" if name in (setup, teardown) else pick(rng, KINDS)
        if runs > 1 and kind == "task" and name not in (setup, teardown) and rng.random() < 0.08:
            kind = "latest_only"
        sources = [p for p in parents[name] if tasks[p]["kind"] == "task"]
        kind = "task" if kind == "mapped" and not sources else kind
        task = {"task_id": name, "kind": kind, "upstream": parents[name]}
        task["args"] = args = make_args(rng, kind, runs)
        if name in (setup, teardown):
            args["is_setup" if name == setup else "is_teardown"] = True
        elif not fail_fast and setup not in parents[name] and rng.random() < 0.6:
            args["trigger_rule"] = rng.choice(RULES[: -1 if kind == "mapped" else None])
        children = [child for child in names if name in parents[child]]
        tries = range(1 + args.get("retries", 0))
        task["does"] = [[make_step(rng, task, children) for _ in tries] for _ in range(runs)]
        if kind == "mapped":
            task["expand_over"] = sources[0]
            for steps in tasks[sources[0]]["does"]:
                items = [pick(rng, OUTCOMES) for _ in range(rng.randint(0, 3))]
                for step in steps:
                    step["returns"] = items
        tasks[name] = task
    dag = {"fail_fast": True} if fail_fast else {}
    if runs > 1 and rng.random() < 0.25:
        dag["max_active_runs"] = 1
    return {
        "id": f"mixed_{seed}_{number:03}",
        "about": f"Mixed DAG number {number} from seed {seed}.",
        "dag": dag,
        "pools": {"p": rng.choice([1, 2])},
        "runs": runs,
        "tasks": list(tasks.values()),
        "observed": {},
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=100)
    options = parser.parse_args()
    print(json.dumps([make_scenario(options.seed, n) for n in range(options.count)], indent=1))


if __name__ == "__main__":
    main()
