"""An exercise's dropdowns as sentences, each with several endings to choose from."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from ...course.repairs import Change
from ...engine.versions import get_version
from ...panels import choices
from ...why.settings import wording


class Sentence(NamedTuple):
    """`endings` has the setting's values by their words, and `now` is the present one."""

    start: str
    endings: dict[str, Any]
    now: str


def sentences(exercise: Change, airflow: str) -> dict[str, Sentence]:
    """A sentence for each setting that the learner may change."""
    case, controls, found = exercise.scenario(airflow), exercise.controls, {}
    given = controls if isinstance(controls, Mapping) else dict.fromkeys(controls)
    for key, values in given.items():
        endings, now = choices.options(case, key, values)
        if values is None and case.locate(key).argument == "trigger_rule":
            known = [now, *get_version(airflow).rule_names]
            endings = {words: rule for words, rule in endings.items() if words in known}
        found[key] = Sentence(wording(case.locate(key)).instruction, endings, now)
    return found
