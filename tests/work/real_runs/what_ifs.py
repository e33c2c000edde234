"""Compare the what-if of a real run with a real run of the changed DAG, for 30 random DAGs.

python -m tests.work.real_runs.what_ifs 3.4 --record    # on a real scheduler, as capture.py does
python -m tests.work.real_runs.what_ifs 3.4             # the figures, from the saved replies
"""

import copy
import os
import random
import re
import sys
import warnings
from collections import Counter
from datetime import UTC, datetime
from itertools import count, islice
from tempfile import TemporaryDirectory

import networkx as nx

from tests.conformance import mixed_scenarios, predict, random_scenarios
from tests.conformance.record import DAG_FILE, pool_prefix
from tests.work.real_runs.capture import Replies, python_of
from tests.work.real_runs.mock import TOKEN, serving
from tests.work.real_runs.servers import running
from trigger_lab import replay, simulate

SEED = 26
SAME, SAID, SILENT = "the same", "differ, with a note", "differ in silence"
EXPLAINED, UNEXPLAINED = "explained", "unexplained"


def with_another_rule(scenario):
    """The DAG with one rule changed, so that the simulator ends it otherwise. None if none does."""
    rng, before = random.Random(scenario["id"]), predict.predict(scenario, "2.11")
    changes = [(n, rule) for n in range(len(scenario["tasks"])) for rule in mixed_scenarios.RULES]
    for number, rule in rng.sample(changes, len(changes)) if "runs" in before else ():
        other = copy.deepcopy(scenario) | {"id": scenario["id"] + "_changed"}
        task = other["tasks"][number]
        task["args"]["trigger_rule"] = rule
        after = predict.predict(other, "2.11")
        if (
            "is_teardown" not in task["args"]
            and after.get("runs", before["runs"]) != before["runs"]
        ):
            return other
    return None


def pairs():
    """15 DAGs of rules and branches, and 15 with retries, sensors, maps, pools and setups too."""
    for kind in (random_scenarios, mixed_scenarios):
        made = (kind.make_scenario(SEED, number) for number in count())
        both = ((each, with_another_rule(each)) for each in made if each["runs"] == 1)
        yield from islice((pair for pair in both if pair[1]), 15)


def record(version):
    scenarios = [scenario for pair in pairs() for scenario in pair]
    today = datetime.now(UTC).strftime("%Y-%m-%dT00:00:00+00:00")
    with TemporaryDirectory() as home:
        copies = {s["id"]: [(s["id"], f"{home}/{s['id']}.jsonl", 0)] for s in scenarios}
        texts = (
            DAG_FILE.format(copies=copies[s["id"]], scenario=s, today=today) for s in scenarios
        )
        with running(python_of(version), version, home, {"all.py": "".join(texts)}) as airflow:
            airflow.wait_for_dags(*copies)
            going = "select 1 from dag_run where state in ('queued', 'running')"
            for scenario in scenarios:
                for name, slots in scenario["pools"].items():
                    name = f"{pool_prefix(scenario, scenario['id'])}.{name}"
                    airflow.ask("POST", "/pools", name=name, slots=slots, include_deferred=False)
                airflow.unpause(dag_id := scenario["id"])
                airflow.wait(
                    dag_id, lambda d=dag_id: airflow.runs(d) and len(airflow.sql(going)) < 6
                )
            airflow.wait("the last runs", lambda: not airflow.sql(going))
            replies = Replies(airflow)
            for dag_id in copies:
                replies.read_dag(dag_id)
            replies.save(f"what_ifs_{version}")


def what_if(real, scenario):
    """The replayed run with the rules of this scenario."""
    dag = real.dag.copy()
    for spec in scenario["tasks"]:
        if "trigger_rule" in spec["args"]:
            dag.get_task(spec["task_id"]).trigger_rule = spec["args"]["trigger_rule"]
    with warnings.catch_warnings(action="ignore"):
        return simulate(dag, real.outcomes)


def verdict(simulated, real):
    """Whether they agree in states and tries. If not, a note must name a task that causes it."""
    ours, theirs = (
        {name: (state, run.tries[name]) for name, state in run.states.items()}
        for run in (simulated, real)
    )
    other = {name.partition("[")[0] for name, _ in ours.items() ^ theirs.items()}
    if not other and simulated.state == real.state:
        return SAME
    graph, notes = simulated.plan.graph, " ".join(simulated.why().notes)
    named = set(re.findall(r"`([^`\[]+)", notes))
    is_said = all(named & {name, *nx.ancestors(graph, name)} for name in other)
    return SAID if other and is_said else SILENT


def with_pools(dag, scenario):
    for task in dag.tasks:
        if task.pool != "default_pool":
            task.pool = f"{pool_prefix(scenario, scenario['id'])}.{task.pool}"
    return dag


def comparisons(version):
    """(what is compared, the DAG, the verdict), from the saved replies."""
    with serving(version, replies=f"what_ifs_{version}") as airflow:
        for before, after in pairs():
            changed = replay(f"{airflow.root}/dags/{after['id']}")
            file = with_pools(predict.build(before)[0], before)
            for source, dag in (("the API alone", None), ("with the DAG file", file)):
                real = replay(f"{airflow.root}/dags/{before['id']}", dag)
                yield (
                    f"nothing changed, {source}",
                    before["id"],
                    verdict(what_if(real, before), real),
                )
                yield (
                    f"one rule changed, {source}",
                    before["id"],
                    verdict(what_if(real, after), changed),
                )
                for name in real.states:
                    yield (
                        f"instances, {source}",
                        name,
                        UNEXPLAINED if name in real.unexplained else EXPLAINED,
                    )


if __name__ == "__main__":
    if "--record" in sys.argv:
        record(sys.argv[1])
    os.environ["AIRFLOW_TOKEN"] = TOKEN
    counts = Counter((title, found) for title, _, found in comparisons(sys.argv[1]))
    for (title, found), number in sorted(counts.items()):
        print(f"{title}: {number} {found}")
