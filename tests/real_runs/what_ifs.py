"""Compare the what-if of a real run with a real run of the changed DAG, for 30 random DAGs.

python -m tests.real_runs.what_ifs 3.4 --record    # on a real scheduler, as capture.py does
python -m tests.real_runs.what_ifs 3.4             # the figures, from the saved replies
"""

import copy
import os
import random
import sys
from collections import Counter
from datetime import UTC, datetime
from itertools import count, islice
from tempfile import TemporaryDirectory

from tests.conformance import mixed_scenarios, predict, random_scenarios
from tests.conformance.record import DAG_FILE, pool_prefix
from tests.real_runs.capture import Replies, python_of
from tests.real_runs.mock import TOKEN, serving
from tests.real_runs.servers import running
from trigger_lab import LabError, replay
from trigger_lab.run import play, scenario_of

SEED = 26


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


if __name__ == "__main__":
    if "--record" in sys.argv:
        record(sys.argv[1])
