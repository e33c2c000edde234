"""Our reader gives what real Airflow gives, on random programs."""

from collections import Counter

import pytest

from tests.dagfile.compare import both_readings, verdict
from tests.dagfile.programs import program
from tests.dagfile.real import VERSIONS, write


@pytest.mark.parametrize("version", VERSIONS)
def test_both_readers_agree(airflow_python, version, tmp_path):
    paths = write(tmp_path, {f"seed_{seed}": program(seed, version) for seed in range(300)})
    readings = both_readings(airflow_python(version), paths.values(), same_version=False)
    verdicts = {path.name: verdict(*pair) for path, pair in readings.items()}
    assert {n: v for n, v in verdicts.items() if v not in ("the same", "both refuse")} == {}
    assert Counter(verdicts.values())["the same"] > 230
    ours = (dag for _, dags in readings.values() if isinstance(dags, dict) for dag in dags.values())
    # Only a fault of the program itself may need a note: an argument that Airflow ignores.
    for dag in ours:
        assert dag.airflow == version and all("has no effect" in note for note in dag.caveats)
