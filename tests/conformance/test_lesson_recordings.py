"""What the lessons show is what real schedulers did."""

import pytest

from tests.conformance.compare import comparable, recordings, variants
from tests.conformance.lesson_scenarios import sort_out
from tests.conformance.predict import SNAPSHOT, as_recorded, predict
from tests.conformance.test_recordings import switched_on
from trigger_lab import LabError
from trigger_lab.course.progress import COURSE_VERSIONS
from trigger_lab.run import play


@pytest.fixture(scope="module")
def recordable():
    return sort_out()[0]


def ours(scenario, dag_id, spec, airflow, recorded):
    if "calendar" in spec:  # it was recorded on another day than the lesson's
        return predict(spec, airflow, switched_on(spec, recorded))
    try:
        whole = play(scenario.changed({"airflow": airflow}))
        return as_recorded(whole.of(dag_id).at(SNAPSHOT), spec)
    except LabError:
        return {"import_error": ""}


@pytest.mark.parametrize("airflow", COURSE_VERSIONS)
def test_each_lesson_case_was_recorded_and_ends_as_recorded(recordable, airflow):
    found = {s["id"]: variants(s, full) for s, full, v in recordings("lessons") if v == airflow}
    wrong = []
    for name, (scenario, specs) in recordable.items():
        for dag_id, spec in specs.items():
            assert spec["id"] in found, f"{name} is not recorded: see docs/recordings.md"
            pairs = ((ours(scenario, dag_id, spec, airflow, r), r) for r in found[spec["id"]])
            if not any(comparable(a) == comparable(b) for a, b in pairs):
                wrong.append(name)
    assert wrong == []
