"""What the lessons show is what real schedulers did."""

import pytest

from tests.conformance.compare import comparable, recordings, variants
from tests.conformance.lesson_scenarios import sort_out
from tests.conformance.predict import SNAPSHOT, as_recorded
from trigger_lab import LabError
from trigger_lab.course.progress import COURSE_VERSIONS
from trigger_lab.run import play


@pytest.mark.parametrize("airflow", COURSE_VERSIONS)
def test_each_lesson_case_was_recorded_and_ends_as_recorded(airflow):
    recorded = {s["id"]: variants(s, full) for s, full, v in recordings("lessons") if v == airflow}
    wrong = []
    for name, (scenario, spec) in sort_out()[0].items():
        assert spec["id"] in recorded, f"{name} is not recorded: see docs/recordings.md"
        try:
            ours = as_recorded(play(scenario.changed({"airflow": airflow})).at(SNAPSHOT))
        except LabError:
            ours = {"import_error": ""}
        if comparable(ours) not in map(comparable, recorded[spec["id"]]):
            wrong.append(name)
    assert wrong == []
