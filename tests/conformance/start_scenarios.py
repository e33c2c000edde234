"""Print seeded random scenarios with all features, in which one DAG starts the next."""

import argparse
import json
import random

from tests.conformance.feature_scenarios import add_features

CONDITIONS = [
    "a",
    "a",
    {"any": ["a", "b"]},
    {"all": ["a", "b"]},
    {"any": [{"all": ["a", "c"]}, "b"]},
]
TIMETABLES = ["CronTrigger", "CronDataInterval", "DeltaTrigger", "DeltaDataInterval"]


def next_dag(rng, seed, number, first):
    """A small DAG with all features, whose runs all do the same: they come in any order."""
    second = add_features(f"{seed}next", number, sizes=(4, 4))
    second.pop("repairs", None)
    for task in second["tasks"]:
        task["does"] = task["does"][:1]
        task["args"] = {k: v for k, v in task["args"].items() if not k.endswith("_date")}
    if rng.random() < 0.07:
        second["dag"]["is_paused_upon_creation"] = True
    first["together"] = first["id"]
    shared = {key: first[key] for key in ("about", "pools", "runs", "together")}
    return second | shared | {"id": f"{first['id']}_next"}


def add_assets(rng, first, second):
    second["assets"] = rng.choice(CONDITIONS)
    for task, name in zip(rng.sample(first["tasks"][:4], 2), "ab", strict=True):
        task["args"]["outlets"] = [name]


def can_trigger(first, task):
    specs = [*first["tasks"], *first.get("groups", {}).values()]
    is_source = any(spec.get("expand_over") == task["task_id"] for spec in specs)
    return task["kind"] == "task" and not (is_source or task.keys() & {"group", "expand"})


def add_trigger(rng, task, second):
    chances = [
        (0.65, {"wait_for_completion": True, "poke_interval": 10}),
        (0.25, {"deferrable": True}),
        (0.3, {"logical_date": rng.choice(["{{ logical_date }}", "{{ ds }}", None])}),
        (0.3, {rng.choice(["reset_dag_run", "skip_when_already_exists"]): True}),
        (0.3, {"retries": 1, "retry_delay": 2}),
    ]
    task["args"].pop("execution_timeout", None)  # the other DAG takes an unknown time
    task["args"] |= {k: v for p, args in chances if rng.random() < p for k, v in args.items()}
    task["args"]["trigger_dag_id"], task["kind"], second["triggered"] = (
        second["id"],
        "trigger",
        True,
    )
    del task["does"]


def add_timetable(rng, scenario):
    """One run that a built-in timetable gives."""
    name = rng.choice(TIMETABLES)
    schedule = "30 6 * * *" if "Cron" in name else 86400
    start = -24 * 20 if "Cron" in name else -26 if "Interval" in name else -1
    dates = {"start_date": start, "catchup": "Delta" in name}
    scenario["calendar"] = {"schedule": schedule, "timetable": f"{name}Timetable"} | dates


def make_team(seed, number):
    rng = random.Random(f"starts/{seed}/{number}")
    first = add_features(f"{seed}first", number, sizes=(4, 6))
    about = f"DAGs number {number} that start each other, from seed {seed}."
    first |= {"id": f"starts_{seed}_{number:03}", "about": about}
    for repair in first.get("repairs", []):
        if first["runs"] > 1 and repair["action"] == "clear":
            repair |= {"run": rng.randrange(first["runs"]), rng.choice(["past", "future"]): True}
    if first["runs"] == 1 and "repairs" not in first and rng.random() < 0.2:
        add_timetable(rng, first)
        return [first]
    second = next_dag(rng, seed, number, first)
    free = [task for task in first["tasks"][:3] if can_trigger(first, task)]
    if free and rng.random() < 0.6:
        add_trigger(rng, rng.choice(free), second)
    else:
        add_assets(rng, first, second)
    return [first, second]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=150)
    options = parser.parse_args()
    made = [each for number in range(options.count) for each in make_team(options.seed, number)]
    print(json.dumps(made, indent=1))


if __name__ == "__main__":
    main()
