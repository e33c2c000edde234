"""Say which results in random.json could depend on the order of events.

    python -m tests.conformance.order_check tests/conformance/recordings/random.json [--write]

Repeating a recording shows only the likely races. This script walks through
every interleaving of a small model (plain tasks, branches and short circuits,
no retries) and checks that each recorded result is one the model can reach.
With --write it stores may_vary[version]: the tasks whose state or try count is
not the same in every interleaving. That list is derived, not observed.
"""

import argparse
import json
from pathlib import Path

from .record import to_text

FINAL = ("success", "failed", "skipped", "upstream_failed")
ENDINGS = {"succeed": "success", "fail": "failed", "skip": "skipped"}


def verdict(rule, parents):
    """'go', a final state, or None to keep waiting."""
    if rule == "always" or not parents:
        return "go"
    ok, failed, skipped, blocked = (parents.count(state) for state in FINAL)
    bad, total = failed + blocked, len(parents)
    over = ok + bad + skipped == total
    no_success = "skipped" if skipped == total else "upstream_failed"
    cases = {
        "all_success": [(bad, "upstream_failed"), (skipped, "skipped"), (over, "go")],
        "all_failed": [(ok + skipped, "skipped"), (over, "go")],
        "all_done": [(over, "go")],
        "all_done_min_one_success": [(skipped, "skipped"), (over and ok, "go"), (over, no_success)],
        "all_skipped": [(ok + bad, "skipped"), (over, "go")],
        "one_success": [(ok, "go"), (over, no_success)],
        "one_failed": [(bad, "go"), (over, "skipped")],
        "one_done": [(ok + failed, "go"), (over, "skipped")],
        "none_failed": [(bad, "upstream_failed"), (over, "go")],
        "none_failed_min_one_success": [
            (bad, "upstream_failed"),
            (over and ok, "go"),
            (over, "skipped"),
        ],
        "none_skipped": [(skipped, "skipped"), (over, "go")],
    }
    return next((result for condition, result in cases[rule] if condition), None)


def victims(task, tasks):
    """The tasks that a branch or short circuit marks as skipped."""

    def children(name):
        return {t["task_id"] for t in tasks if name in t["upstream"]}

    def family(names):
        return set(names).union(*(family(children(name)) for name in names))

    step, direct = task["does"][0][0], children(task["task_id"])
    if task["kind"] == "task" or step["outcome"] != "succeed":
        return set()
    returned = step["returns"]
    if task["kind"] == "branch":
        return direct - family([returned] if isinstance(returned, str) else returned or [])
    if returned:
        return set()
    return family(direct) if task["args"].get("ignore_downstream_trigger_rules", True) else direct


def reachable(tasks, version):
    """All final results, each a tuple of (state, tries) in task order."""
    index = {task["task_id"]: i for i, task in enumerate(tasks)}
    skips = [[index[name] for name in victims(task, tasks)] for task in tasks]
    careful = not version.startswith(("2.", "3.1."))
    spared = ("running", "ending", "success", "failed") if careful else ()

    def moves(now):
        for i, (task, (state, _tries)) in enumerate(zip(tasks, now, strict=True)):
            after = list(now)
            if state in (None, "queued"):
                parents = [now[index[name]][0] for name in task["upstream"]]
                parents = ["skipped" if parent == "overruled" else parent for parent in parents]
                result = verdict(task["args"].get("trigger_rule", "all_success"), parents)
            if state is None:
                if result is None:
                    continue
                after[i] = ("queued", 1) if result == "go" else (result, 0)
            elif state == "queued":
                after[i] = ("running", 1)
                if result != "go" and version.startswith("2."):
                    # Airflow 2 looks at the rule again at launch; a parent has changed since.
                    yield (*now[:i], ("failed", 1), *now[i + 1 :])
            elif state in ("running", "overruled") and skips[i]:
                after[i] = ("ending", 1)
                for j in skips[i]:
                    if now[j][0] not in spared:
                        alive = now[j][0] in ("running", "ending", "overruled")
                        after[j] = ("overruled" if alive else "skipped", now[j][1])
            elif state in ("running", "ending", "overruled"):
                after[i] = (ENDINGS[task["does"][0][0]["outcome"]], 1)
            else:
                continue
            yield tuple(after)
            if state == "overruled":  # marked skipped while running: either side can win
                yield (*now[:i], ("skipped", 1), *now[i + 1 :])
                yield (*after[:i], ("skipped", 1), *after[i + 1 :])

    def caught(now):
        """Running children of a finished branch: the scheduler may still mark them skipped."""
        for i, task in enumerate(tasks):
            parents = [index[name] for name in task["upstream"]]
            skipping = any(now[p][0] in FINAL and now[p][1] and i in skips[p] for p in parents)
            if skipping and now[i][0] in ("running", "ending"):
                yield (*now[:i], ("skipped", 1), *now[i + 1 :])

    start = ((None, 0),) * len(tasks)
    seen, todo, results = {start}, [start], set()
    while todo:
        now = todo.pop()
        following = set(moves(now))
        if not following:
            results.add(now)
        idle = all(
            a[0] is None
            for after in following
            for a, b in zip(after, now, strict=True)
            if b[0] is None
        )
        for after in caught(now):
            following.add(after)
            if idle and all(state in (None, *FINAL) for state, _ in after):
                results.add(after)  # the run can be failed as deadlocked on the spot
        todo += following - seen
        seen |= following
    return results


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("scenarios", type=Path)
    parser.add_argument("--write", action="store_true")
    options = parser.parse_args()
    scenarios, checked, missed = json.loads(options.scenarios.read_text()), 0, 0
    for scenario in scenarios:
        names, scenario["may_vary"] = [task["task_id"] for task in scenario["tasks"]], {}
        for version, observed in scenario["observed"].items():
            if "import_error" in observed:
                continue
            results = reachable(scenario["tasks"], version)
            varying = [name for i, name in enumerate(names) if len({r[i] for r in results}) > 1]
            scenario["may_vary"][version] = varying
            for variant in observed.get("variants", [observed]):
                run = variant["runs"][0]
                checked += variant["times"]
                if tuple((run["states"][n], run["tries"][n]) for n in names) not in results:
                    missed += variant["times"]
                    print("outside the model:", scenario["id"], version, run)
    print(f"{checked - missed} of {checked} recordings are results the model can reach")
    if options.write:
        options.scenarios.write_text(to_text(scenarios) + "\n")
    return 1 if missed else 0


if __name__ == "__main__":
    raise SystemExit(main())
