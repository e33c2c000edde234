"""Hold the simulator's answers against recordings of real schedulers."""

import json
from pathlib import Path

RECORDINGS = Path(__file__).parent / "recordings"


def recordings(name):
    """(scenario, full version, the simulator's name for it) for each recording in a file."""
    scenarios = json.loads((RECORDINGS / f"{name}.json").read_bytes())
    return [(s, v, v.rsplit(".", 1)[0]) for s in scenarios for v in s["observed"]]


def variants(scenario, version):
    observed = scenario["observed"][version]
    return observed.get("variants", [observed])


def comparable(result, ignored=()):
    """A result without what the simulator does not predict, and without the ignored tasks."""
    if "import_error" in result:
        return "refused"

    # 3.1 can leave the unexpanded instance behind as removed. We show only the items.
    runs = [
        {
            **run,
            **{
                key: {k: v for k, v in run[key].items() if run["states"][k] != "removed"}
                for key in ("states", "tries")
            },
        }
        for run in result.get("runs", [])
    ]

    # Trigger tasks in runs that are due together start their runs in any order.
    runs.sort(key=lambda run: str(run.get("dated")))

    def kept(table):
        return {k: v for k, v in table.items() if k.split("[")[0] not in ignored}

    if ignored:
        return [kept(run["states"]) for run in runs]
    facts = [
        [x for x in fact["value"] if x not in ("execute_end", "poke")]
        if fact["what"] == "calls"
        else fact["value"]
        for fact in result.get("facts", [])
        if fact["what"] != "pokes"
    ]
    return runs, facts


def varied(scenario, version):
    """The tasks whose state differed between recordings."""
    seen = {}
    for variant in variants(scenario, version):
        for index, run in enumerate(variant.get("runs", [])):
            for name, state in run["states"].items():
                seen.setdefault((index, name), set()).add(state)
    return {name.split("[")[0] for (_, name), states in seen.items() if len(states) > 1}
