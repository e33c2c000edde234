"""Print seeded random scenarios that add every other feature to the mixed ones."""

import argparse
import json
import random

from tests.conformance.mixed_scenarios import make_scenario, make_step


def children_of(tasks, name):
    return [task["task_id"] for task in tasks if name in task["upstream"]]


def give_items(rng, tasks, task):
    """Let each of up to three items end in its own way."""
    for step in (step for tries in task["does"] for step in tries):
        step["items"] = [
            make_step(rng, task, children_of(tasks, task["task_id"])) for _ in range(3)
        ]


def can_be_mapped(task):
    is_odd = task["kind"] in ("mapped", "latest_only") or task["args"].get("deferrable")
    return not is_odd and task["kind"] != "sensor" and task["args"].get("trigger_rule") != "always"


def add_group(rng, scenario, free):
    """Map a run of neighbouring tasks as one group, over a literal or over the first task."""
    tasks, size = scenario["tasks"], rng.randint(2, 4)
    start = rng.randrange(1, len(tasks) - 1)
    members = tasks[start : start + size]
    if not all(task in free for task in members):
        return
    names, source = [task["task_id"] for task in members], tasks[0]
    scenario["groups"] = {"g": {"expand": rng.randint(1, 3)}}
    has_list = source in free and source["kind"] == "task" and not source["args"].get("is_setup")
    if has_list and rng.random() < 0.5:
        scenario["groups"]["g"] = {"expand_over": source["task_id"]}
        free.remove(source)
        for tries in source["does"]:
            items = ["succeed"] * rng.choice([0, 2, 2, 3])
            for step in tries:
                step["returns"] = items
        for task in (task for task in members if set(names).isdisjoint(task["upstream"])):
            task["upstream"] = sorted({source["task_id"], *task["upstream"]})
    for task in members:
        task["group"] = "g"
        free.remove(task)
        give_items(rng, tasks, task)


def add_calendar(rng, scenario):
    """One run that a schedule gives, or that is started by hand."""
    scheduled = {"schedule": rng.choice(["@daily", "30 6 * * *", "@weekly"]), "catchup": False}
    by_hand = {"schedule": None, "manual": [-5]}
    scenario["calendar"] = {"start_date": -24 * 20} | rng.choice([scheduled, scheduled, by_hand])


def partner(rng, scenario):
    """A second DAG, which waits for the first task of this one and then wants its pool."""
    scenario["together"] = scenario["id"]
    arguments = {"external_dag_id": scenario["id"], "external_task_id": "t0", "timeout": 120}
    arguments |= {"failed_states": ["failed"], "skipped_states": ["skipped"], "poke_interval": 12}
    arguments |= {"soft_fail": rng.random() < 0.5, "mode": rng.choice(["poke", "reschedule"])}
    tasks = [
        {"task_id": "wait", "kind": "external", "upstream": [], "args": arguments},
        {"task_id": "after", "kind": "task", "upstream": ["wait"], "args": {"pool": "p"}},
    ]
    shared = {key: scenario[key] for key in ("about", "pools", "runs", "together")}
    return shared | {"id": f"{scenario['id']}_partner", "dag": {}, "tasks": tasks, "observed": {}}


def with_surroundings(seed, number):
    """The scenario, perhaps on a calendar or with a second DAG."""
    scenario, rng = add_features(seed, number), random.Random(f"surroundings/{seed}/{number}")
    if scenario["runs"] > 1 or "repairs" in scenario:
        return [scenario]
    if rng.random() < 0.3:
        add_calendar(rng, scenario)
    elif rng.random() < 0.4 and not scenario["dag"] and "expand" not in scenario["tasks"][0]:
        return [scenario, partner(rng, scenario)]
    return [scenario]


def add_features(seed, number, sizes=(4, 8)):
    scenario = make_scenario(f"f{seed}", number, sizes)
    rng = random.Random(f"features/{seed}/{number}")
    tasks = scenario["tasks"]
    for task in (task for task in tasks if task["kind"] == "sensor" and rng.random() < 0.4):
        task["args"] = {k: v for k, v in task["args"].items() if k != "mode"}
        task["args"] |= {"deferrable": True, "timeout": 50}
        for step in (step for tries in task["does"] for step in tries):
            step["true_after"] = rng.choice([15, 15, None])
    sources = {task.get("expand_over") for task in tasks}
    free = [task for task in tasks if can_be_mapped(task) and task["task_id"] not in sources]
    if rng.random() < 0.7:
        add_group(rng, scenario, free)
    for task in (task for task in free if task["kind"] != "empty" and rng.random() < 0.15):
        task["expand"] = rng.randint(0, 3)
        give_items(rng, tasks, task)
    plain = [
        t
        for t in tasks
        if t["kind"] == "task" and not t["args"].keys() & {"start_date", "end_date"}
    ]
    if plain and rng.random() < 0.35:
        action = rng.choice(["clear", "clear", "mark_success", "mark_failed"])
        repair = {"action": action, "task_id": rng.choice(plain)["task_id"]}
        scenario["repairs"] = [
            repair | ({"downstream": rng.random() < 0.7} if action == "clear" else {})
        ]
    about = f"DAG number {number} with all features, from seed {seed}."
    return scenario | {"id": f"features_{seed}_{number:03}", "about": about}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=100)
    options = parser.parse_args()
    made = [each for n in range(options.count) for each in with_surroundings(options.seed, n)]
    print(json.dumps(made, indent=1))


if __name__ == "__main__":
    main()
