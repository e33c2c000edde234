"""The simulator against real Airflow."""

import csv
import json
import subprocess
import sys
from datetime import datetime, timedelta

import pytest

from tests.conformance.compare import RECORDINGS, comparable, recordings, variants, varied
from tests.conformance.predict import partners, predict
from trigger_lab import decide
from trigger_lab.engine.versions import VERSIONS

KINDS = ("success", "failed", "upstream_failed", "skipped", "unfinished")
FILES = (RECORDINGS / f"{name}.json" for name in ("features", "all_features"))
FEATURES = [scenario for file in FILES for scenario in json.loads(file.read_bytes())]


def rows(name):
    with (RECORDINGS / name).open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def parents(row, prefix=""):
    return [k.replace("unfinished", "running") for k in KINDS for _ in range(int(row[prefix + k]))]


def cases(*names):
    found = [each for name in names for each in recordings(name)]
    ids = [f"{scenario['id']}-{version}" for scenario, version, _ in found]
    return pytest.mark.parametrize(("scenario", "version", "airflow"), found, ids=ids)


def answer(scenario, airflow, now=None):
    return json.loads(json.dumps(predict(scenario, airflow, now, partners(scenario, FEATURES))))


def test_decide_gives_every_row_of_the_rule_table():
    table = rows("rule_tables.csv")
    verdicts = [
        decide(r["rule"], parents(r), r["version"].rsplit(".", 1)[0]).verdict for r in table
    ]
    assert verdicts == [row["verdict"] for row in table]
    recorded = {(row["version"].rsplit(".", 1)[0], row["rule"]) for row in table}
    offered = {(name, rule) for name, version in VERSIONS.items() for rule in version.rule_names}
    assert offered - recorded == set()


def test_decide_gives_every_row_of_the_teardown_table():
    for row in rows("rule_tables_setup.csv"):
        airflow, setups = row["version"].rsplit(".", 1)[0], parents(row, "setup_")
        decision = decide(row["rule"], parents(row, "work_"), airflow, setups=setups)
        assert decision.verdict == row["verdict"], row


@cases("designed")
def test_designed_scenario_ends_as_recorded(scenario, version, airflow):
    assert comparable(answer(scenario, airflow)) in map(comparable, variants(scenario, version))


@cases("features")
def test_mapping_repairs_deferral_and_calendars_end_as_recorded(scenario, version, airflow):
    for recorded in variants(scenario, version):
        ours = answer(scenario, airflow, switched_on(scenario, recorded))
        races = ours["may_vary"] if scenario["id"] == "map_over_partly_failed" else ()
        assert comparable(ours, races) == comparable(recorded, races)


def switched_on(scenario, recorded):
    """On 3.x a run that is dated by the present has the moment at which the file was parsed."""
    calendar, now = scenario.get("calendar", {}), recorded.get("now")
    is_delta = isinstance(calendar.get("schedule"), int) and not calendar.get("catchup")
    if now and "watch" not in calendar and (is_delta or calendar.get("schedule") == "@once"):
        date = recorded["runs"][-1]["logical_date"]
        if datetime.fromisoformat(now) - datetime.fromisoformat(date) < timedelta(minutes=10):
            return date
    return now


@cases("random")
def test_random_dag_ends_as_recorded_and_is_flagged_only_if_timing_decides(
    scenario, version, airflow
):
    ours, may_vary = answer(scenario, airflow), scenario["may_vary"].get(version, [])
    for recorded in variants(scenario, version):
        assert comparable(ours, may_vary) == comparable(recorded, may_vary)
    assert varied(scenario, version) <= set(ours.get("may_vary", [])) <= set(may_vary)


@cases("mixed", "races", "all_features")
def test_mixed_dag_differs_from_a_recording_only_where_it_is_flagged(scenario, version, airflow):
    for recorded in variants(scenario, version):
        ours = answer(scenario, airflow, recorded.get("now"))
        flagged = ours.get("may_vary", [])
        assert comparable(ours, flagged) == comparable(recorded, flagged)


@pytest.mark.parametrize("name", ["mixed", "all_features"])
def test_the_flags_excuse_little(name):
    """Flagging everything would pass the test above."""
    answers = [
        (answer(s, airflow, variants(s, v)[0].get("now")), s, v)
        for s, v, airflow in recordings(name)
    ]
    flagged = sum(len(ours.get("may_vary", ())) for ours, _, _ in answers)
    assert flagged <= 0.15 * sum(len(s["tasks"]) for _, s, _ in answers)
    exact = [comparable(ours) in map(comparable, variants(s, v)) for ours, s, v in answers]
    assert sum(exact) >= 0.93 * len(exact)


def test_predict_command_answers_every_scenario():
    file = RECORDINGS / "designed.json"
    command = [sys.executable, "-m", "tests.conformance.predict", file, "--airflow", "2.11"]
    answers = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    assert list(answers) == [scenario["id"] for scenario in json.loads(file.read_bytes())]
    assert answers["default_failure_cascade"]["runs"][0]["states"]["d"] == "upstream_failed"
