"""The rule chooser. Its advice is applied to a DAG as worded, and simulated."""

import random
import re
from html import unescape

import pytest

from trigger_lab import DAG, Empty, LabError, Outcome, Task, choose_rule, simulate
from trigger_lab.panels.chooser import CASES, EXAMPLES, advice
from trigger_lab.panels.wishes import rules_of

BLOCKED = "upstream_failed"


def offered(page):
    return re.findall("• <code>(.*?)</code>", page)


def page_for(wish, airflow="3.4"):
    panel = choose_rule(airflow)
    panel.dropdowns["example"].label = wish
    return panel.model.page().main


def starts(page, parents, airflow):
    """Whether the task starts if the advice is followed to the letter."""
    with DAG("advice") as dag:
        task = Task("task", trigger_rule=offered(page)[0])
        names = {"parents": [Task(f"above_{n}") >> Task(n) for n in "ab"], "your_task": task}
        names["parents"] >> task
        if code := re.search("<pre.*?>(.*)</pre>", page, re.DOTALL):
            task.trigger_rule = re.search("your task the rule <code>(.*?)</code>", page)[1]
            assert "Remove every edge from the parents" in page
            dag.editable_graph().remove_edges_from([("a", "task"), ("b", "task")])
            imports, _, lines = unescape(code[1]).partition("\n")
            assert imports.endswith(" EmptyOperator")
            exec(lines, names | {"EmptyOperator": Empty})
    odd = {"running": ("", Outcome(duration=600)), BLOCKED: ("above_", "failed")}
    steps = zip("ba", (odd.get(state, ("", state)) for state in parents), strict=True)
    outcomes = {prefix + name: outcome for name, (prefix, outcome) in steps}
    return simulate(dag, outcomes, airflow).at(300).ran("task")


@pytest.mark.parametrize(
    ("wish", "rule"),
    [
        ("join the paths of a branch", "none_failed_min_one_success"),
        ("clean up whatever happened", "all_done"),
        ("alert at the first failure", "one_failed"),
    ],
)
def test_a_common_wish_gets_its_rule(wish, rule):
    assert offered(page := page_for(wish)) == [rule] and "No single rule" not in page


@pytest.mark.parametrize("airflow", ["3.4", "2.11"])
@pytest.mark.parametrize(
    ("wish", "wanted"),
    [
        ("run if one succeeded, but wait for all", lambda parents: "success" in parents),
        ("start only if no parent succeeded", lambda parents: "success" not in parents),
        ("alert on a failure, but wait for all", lambda parents: {"failed", BLOCKED} & {*parents}),
    ],
)
def test_a_pattern_does_what_no_rule_does(wish, wanted, airflow):
    assert "No single rule" in (page := page_for(wish, airflow)) and "conflict" not in page
    for parents in [*CASES, ("success", BLOCKED), (BLOCKED, "skipped"), (BLOCKED, "running")]:
        assert starts(page, parents, airflow) == bool(wanted(parents) and "running" not in parents)


def test_a_clean_up_is_not_given_a_rule_that_upstream_failed_skips():
    wishes = {case: True for case in CASES if case != ("skipped", "skipped")}
    assert "one_done" in offered(advice(wishes | {(BLOCKED, BLOCKED): False}, "3.4")[0])
    page, _ = advice(wishes | {("skipped", "skipped"): False}, "3.4")
    assert all(starts(page, parents, "3.4") for parents in [*wishes, (BLOCKED, "skipped")])


@pytest.mark.parametrize("airflow", ["3.4", "2.11", "1.10"])
def test_advice_does_as_wished(airflow):
    rng, followed = random.Random(airflow), 0
    for _ in range(30):
        wishes = {case: rng.random() < 0.5 for case in rng.sample(CASES, 5)}
        if not re.search("does not help|conflict", page := advice(wishes, airflow)[0]):
            followed += 1
            assert {case: starts(page, case, airflow) for case in wishes} == wishes
    assert followed > 5


def test_answers_that_conflict_are_named():
    page, _ = advice({("success", "running"): True, ("success", "failed"): False}, "3.4")
    assert "conflict" in page and "in the end one parent succeeded and one failed" in page


@pytest.mark.parametrize("wish", EXAMPLES)
def test_each_answer_has_a_lab(wish):
    panel = choose_rule()
    panel.dropdowns["example"].label = wish
    page, answers = panel.model.advice()
    numbers = re.findall(r'data-act="try" data-value="(\d+)"', page)
    for number, answer in zip(numbers, answers, strict=True):
        panel.act("try", number)
        panel.dropdowns["before_a"].label = "fails"
        expected = simulate(answer.dag(), {"before_a": "failed"}).states
        assert panel.error is None and panel.model.inner.run.states == expected
        assert expected["a"] == BLOCKED
        panel.act("back")
        assert panel.dropdowns["example"].label == wish


def test_an_answer_of_your_own_leaves_the_example():
    panel = choose_rule()
    panel.dropdowns["skipped", "skipped"].label = "start"
    assert panel.dropdowns["example"].label == "say it myself"
    assert offered(panel.model.page().main) == ["none_failed"]


def test_rules_are_spelt_as_in_that_version():
    assert "dummy" in rules_of("1.10") and "always" not in rules_of("1.10")
    assert "always" in rules_of("2.11") and "dummy" not in rules_of("2.11")
    with pytest.raises(LabError, match="Unknown Airflow version"):
        choose_rule("4")
