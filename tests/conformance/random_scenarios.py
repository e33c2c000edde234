"""Print seeded random scenarios (see docs/recordings.md), ready for record.py."""

import argparse
import json
import random

# all_done_setup_success is left out: it is meant for teardown tasks.
RULES = [
    "all_success", "all_failed", "all_done", "all_done_min_one_success", "all_skipped",
    "one_success", "one_failed", "one_done", "none_failed", "none_failed_min_one_success",
    "none_skipped", "always",
]  # fmt: skip
ONLY_IN_AIRFLOW_3 = "all_done_min_one_success"


def make_scenario(seed, number):
    rng = random.Random(f"{seed}/{number}")
    # Three DAGs in four keep to the rules that Airflow 2 can import too.
    rules = [rule for rule in RULES if rule != ONLY_IN_AIRFLOW_3 or number % 4 == 0]
    names = [f"t{i}" for i in range(rng.randint(4, 9))]
    parents = {}
    for i, name in enumerate(names):
        count = rng.choices([0, 1, 2, 3], [1, 4, 5, 2] if i > 1 else [1, 1, 0, 0])[0]
        parents[name] = sorted(rng.sample(names[:i], min(i, count)))
    tasks = []
    for name in names:
        children = [child for child in names if name in parents[child]]
        kind = (
            rng.choices(["task", "branch", "short_circuit"], [7, 2, 1])[0] if children else "task"
        )
        args = {}
        if parents[name] and rng.random() < 0.75:
            args["trigger_rule"] = rng.choice(rules)
        weights = [6, 2.5, 1.5] if kind == "task" else [18, 1, 1]
        step = {"outcome": rng.choices(["succeed", "fail", "skip"], weights)[0]}
        if kind == "branch":
            count = rng.choices([0, 1, 2], [1, 7, 2])[0]
            chosen = sorted(rng.sample(children, min(count, len(children))))
            step["returns"] = chosen[0] if len(chosen) == 1 else chosen or None
        elif kind == "short_circuit":
            args["ignore_downstream_trigger_rules"] = rng.random() < 0.5
            step["returns"] = rng.random() < 0.35
        tasks.append(
            {
                "task_id": name,
                "kind": kind,
                "upstream": parents[name],
                "args": args,
                "does": [[step]],
            }
        )
    return {
        "id": f"random_{seed}_{number:03}",
        "about": f"Random DAG number {number} from seed {seed}.",
        "dag": {},
        "pools": {},
        "runs": 1,
        "tasks": tasks,
        "observed": {},
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=120)
    options = parser.parse_args()
    print(json.dumps([make_scenario(options.seed, n) for n in range(options.count)], indent=1))


if __name__ == "__main__":
    main()
