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
WITH_TEAMS = ("features", "all_features", "starts", "next_dag")
FILES = (RECORDINGS / f"{name}.json" for name in WITH_TEAMS)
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


@cases("features", "starts", "watched")
def test_mapping_repairs_deferral_and_calendars_end_as_recorded(scenario, version, airflow):
    for recorded in variants(scenario, version):
        ours = answer(scenario, airflow, switched_on(scenario, recorded))
        races = ours["may_vary"] if scenario["id"] == "map_over_partly_failed" else ()
        assert comparable(ours, races) == comparable(recorded, races)


def switched_on(scenario, recorded):
    """On 3.x a run that is dated by the present has the moment at which the file was parsed."""
    calendar, now = scenario.get("calendar", {}), recorded.get("now")
    is_delta = isinstance(calendar.get("schedule"), int) and not calendar.get("catchup")
    is_once = calendar.get("schedule") == "@once"
    if now and recorded["runs"] and "watch" not in calendar and (is_delta or is_once):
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


@cases("next_dag")
def test_dags_that_start_each_other_differ_only_where_they_say_so(scenario, version, airflow):
    for recorded in variants(scenario, version):
        ours = answer(scenario, airflow, switched_on(scenario, recorded))
        ignored = {*ours.get("may_vary", ()), *only_removed(recorded)}
        if ours.get("runs_may_vary"):  # then each run is still one that we predict
            real, predicted = (comparable(each, ignored | {""}) for each in (recorded, ours))
            assert all(run in predicted for run in real)
        else:
            assert comparable(ours, ignored) == comparable(recorded, ignored)


def only_removed(recorded):
    """After a mark, 2.11 can turn an empty map from skipped to removed, which is not modelled."""
    for run in recorded.get("runs", ()):
        kept = {name.split("[")[0] for name, state in run["states"].items() if state != "removed"}
        yield from {name.split("[")[0] for name in run["states"]} - kept


@pytest.mark.parametrize("name", ["mixed", "all_features", "next_dag"])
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
