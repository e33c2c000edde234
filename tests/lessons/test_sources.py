"""Every exercise and every stated result of the course, and the shape of each lesson."""

import re
from itertools import product

import pytest

from tests.lessons import everything, exercises_of
from tests.lessons.build import NOTES, all_sources, parts
from tests.lessons.claims import WORDS, claims_of, read, when
from trigger_lab.course.cases import Case
from trigger_lab.course.exercises import Mystery, Predict
from trigger_lab.course.lessons import lessons
from trigger_lab.course.progress import COURSE_VERSIONS
from trigger_lab.course.repairs import Change, FixCode, Write
from trigger_lab.course.variants import variant
from trigger_lab.panels import choices
from trigger_lab.why.explanation import gaps

SOURCES = all_sources()
# Few other cases keep their point and give another answer, so they come back after a rest.
NO_VARIANTS = {"05.what_stops", "05.retry", "06.missing_pool", "08.between_tries", "10.empty_list"}
NO_VARIANTS |= {"07.too_early"}
each_lesson = pytest.mark.parametrize("number", lessons(), ids="lesson_{}".format)
each_source = pytest.mark.parametrize("name", SOURCES, ids="lesson_{}".format)


@each_lesson
@pytest.mark.parametrize("airflow", COURSE_VERSIONS)
def test_starter_fails_solution_passes_and_each_mistake_gets_its_message(number, airflow):
    for task in exercises_of(number):
        version, name = task.airflow or airflow, task.name
        task.verify(version)
        solution, _ = task.solve(version)
        assert name.startswith(f"{number}.") and task.hints and task.misconception, name
        assert task.reason and task.judge({}, version).right is None, name
        mistakes = task.mistakes
        if isinstance(task, Mystery):
            innocent = [s for s in task.suspects if s.text != solution["cause"]]
            mistakes = [({"cause": s.text}, s.comment) for s in innocent]
        assert mistakes, name
        for part, message in mistakes:
            answer = {**solution, **part} if isinstance(task, Predict) else part
            if isinstance(task, Write):
                answer = solution | part
            feedback = task.judge(answer, version)
            assert feedback.right is False and message in feedback.text, (name, part, feedback)


@each_lesson
def test_no_case_has_a_part_that_is_not_modelled(number):
    for case in (each for each in everything(number) if isinstance(each, Case)):
        assert gaps(case.play(case.scenario(case.airflow or "3.4")).plan) == [], case.name


@each_lesson
def test_the_comment_on_a_wrong_answer_does_not_hold_the_right_one(number):
    for task in exercises_of(number):
        solution, _ = task.solve(task.airflow or "3.4")
        for part, message in task.mistakes:
            if isinstance(task, Predict):
                secrets = [WORDS[solution[name]] + f"|{solution[name]}" for name in part]
            else:
                rules = (v for k, v in solution.items() if k.endswith("trigger_rule"))
                secrets = [rule for rule in rules if rule not in part.values()]
                if isinstance(task, FixCode):
                    named = re.findall(r'trigger_rule="(\w+)"', task.solution)
                    secrets = [r for r in named if r not in task.dag and r not in part.values()]
            told = [secret for secret in secrets if re.search(rf"\b({secret})\b", message, re.I)]
            assert not told, (task.name, message, told)


@each_lesson
def test_at_most_a_quarter_of_the_possible_answers_pass(number):
    for task in (t for t in exercises_of(number) if isinstance(t, Change) and t.controls):
        version = task.airflow or "3.4"
        start, given = task.scenario(version), task.controls
        given = given if isinstance(given, dict) else dict.fromkeys(given)
        offers = [choices.options(start, key, given[key])[0].values() for key in given]
        answers = [dict(zip(given, values, strict=True)) for values in product(*offers)]
        passing = [answer for answer in answers if task.judge(answer, version).right]
        assert 0 < len(passing) <= len(answers) / 4, (task.name, len(passing), len(answers))


@each_lesson
def test_each_prediction_has_variants_with_other_answers(number):
    for task in (t for t in exercises_of(number) if isinstance(t, Predict)):
        version = task.airflow or "3.4"
        fresh = [variant(task, task.name, task.ask, n, version) for n in (1, 2)]
        if task.name in NO_VARIANTS:
            continue
        assert all(fresh), task.name
        own, first, second = (each.solve(version)[0] for each in (task, *fresh))
        assert own != first != second, task.name


@each_source
def test_the_prose_states_what_the_simulator_gives(name):
    claims = claims_of(SOURCES[name])
    assert claims or not name[0].isdigit()
    assert " :: " not in "".join(text for _, text in parts(SOURCES[name])), "a broken mark"
    for words, case in claims:
        case.check(words)


@pytest.mark.parametrize(
    "words",
    ["`report` is skipped", "the run fails", "`cleanup` never runs", "`report` runs", "it ends",
     "`load` fails, and `report` and `cleanup` succeed", "a red run", "`report` is odd"],
)  # fmt: skip
def test_a_false_or_empty_claim_is_caught(words):
    night = when("00.the_night")
    night.check("`load` fails, `report` does not run, `cleanup` succeeds, and the run is green")
    with pytest.raises(AssertionError):
        night.check(words)
    assert read("skips `a` and `b`", "ab") == [("a", "skipped", True), ("b", "skipped", True)]


@each_source
def test_learners_see_only_real_airflow_code(name):
    for kind, text in parts(SOURCES[name]):
        if kind != "folded":
            assert not re.search(r"\b(Task|Branch|ShortCircuit|Sensor|LatestOnly|Empty)\(", text)


@each_source
def test_every_try_has_an_answer_to_unfold(name):
    text = "\n".join(text for kind, text in parts(SOURCES[name]) if kind == "prose")
    for after in text.split("**Try")[1:]:
        assert "<details>" in after.partition("\n## ")[0], after[:80]


@each_lesson
def test_a_lesson_has_its_exercises_in_code_and_its_teaching_notes(number):
    lesson = lessons()[number]
    kinds = [type(each) for each in lesson.exercises()]
    assert NOTES in lesson.text
    assert FixCode in kinds or not "01" <= number <= "10"
    assert lesson.is_core == ("01" <= number <= "07")
    assert kinds[-1] is Write or not lesson.is_core
