"""The rules."""

from ...dag.dag import DAG
from ...dag.tasks import Task
from ...engine.scenario import Scenario
from ..exercises import Fix, Predict, TellApart, waited

with DAG("sales") as sales:
    feeds = [Task("web", duration=20), Task("market", duration=60)]
    feeds >> Task("report", trigger_rule="one_success")

with DAG("half_time") as half_time:
    parents = [Task("orders"), Task("refunds", duration=60)]
    parents >> Task("merge")
    parents >> Task("page", trigger_rule="one_failed")
    parents >> Task("tidy", trigger_rule="all_done")

with DAG("rates") as rates:
    banks = [Task("bank_a"), Task("bank_b")]
    banks >> Task("convert", trigger_rule="one_success")
    banks >> Task("old_rates", trigger_rule="all_failed")

with DAG("stock") as stock:
    load = Task("fetch") >> Task("load")
    load >> Task("page", trigger_rule="one_failed")
    [load, Task("count")] >> Task("label", trigger_rule="none_skipped")

OPENING, OPENING_AT = Scenario(sales), 25
FEEDS, ENDINGS = ("web", "market"), ("success", "failed", "skipped")


def mended_sales() -> DAG:
    with DAG("sales_to_mend") as dag:
        feeds = [Task("web", duration=20), Task("market", duration=60)]
        report = Task("report")
        feeds >> Task("both_ended", trigger_rule="all_done") >> report
        feeds >> Task("one_worked", trigger_rule="one_success") >> report
    return dag


EXERCISES = [
    Predict(
        name="02.half_time",
        question="`orders` fails after 10 seconds, and `refunds` needs a minute. The other tasks "
        "take 10 seconds each. What are their states 40 seconds in? "
        "Pick “none” for a task that still waits.",
        misconception="Every rule waits until all parents have finished.",
        case=Scenario(half_time, {"orders": "failed"}),
        at=40,
        ask=["merge", "page", "tidy"],
        hints=[
            "For each rule, ask: could the way `refunds` ends still matter?",
            "Only one of the three rules needs to hear from `refunds`.",
        ],
        reason="One failure settles `all_success` and `one_failed` at once. `all_done` waits.",
        mistakes=[
            ({"page": "none"}, "`one_failed` has all it needs at the first failure."),
            ({"merge": "none"}, "`all_success` gives up as soon as it cannot be met."),
            ({"tidy": "success"}, "`all_done` accepts any ending, but `refunds` has not ended."),
        ],
    ),
    Predict(
        name="02.left_behind",
        question="`bank_a` fails. `bank_b` is closed for a holiday and skips itself. "
        "How do the two children end?",
        misconception="A task that does not run below a failure is always upstream_failed.",
        case=Scenario(rates, {"bank_a": "failed", "bank_b": "skipped"}),
        ask=["convert", "old_rates"],
        hints=[
            "Is either rule met? A skip is neither a success nor a failure.",
            "For which of the two rules was the failure the bad news?",
        ],
        reason="`convert` wanted a success and met a failure. `old_rates` wanted failures and met "
        "a skip. So there are no rates at all tonight, not even old ones.",
        mistakes=[
            ({"old_rates": "success"}, "A skipped parent has not failed, so the rule is not met."),
            ({"old_rates": "upstream_failed"}, "A failure never counts against `all_failed`."),
            (
                {"convert": "skipped"},
                "That was so in Airflow 1.10. Today the failure is passed on.",
            ),
        ],
    ),
    TellApart(
        name="02.look_alikes",
        question="Find parents on which the two rules give different answers.",
        misconception="If no parent failed, then some parent succeeded.",
        rules=("none_failed", "none_failed_min_one_success"),
        solution=["skipped", "skipped"],
        hints=["You need a night with no failure and no success."],
        reason="When every parent is skipped, `none_failed` runs its task with no input at all. "
        "The longer rule skips it.",
        mistakes=[
            ({"parents": ["success", "skipped"]}, "One success is enough for both."),
            ({"parents": ["success", "failed"]}, "A success does not make up for a failure."),
        ],
    ),
    Fix(
        name="02.wait_for_both",
        question="Change the DAG in the cell above, so that:",
        misconception="There is a single rule for every need.",
        case=OPENING,
        explain="report",
        vary={"web": ENDINGS, "market": ENDINGS, "market.duration": [60, 5, 3600]},
        goals={
            "both feeds are tried, and `report` waits until both have ended": lambda run: (
                all(map(run.ran, FEEDS)) and waited(run, "report", *FEEDS)
            ),
            "`report` runs if at least one feed succeeded": lambda run: (
                run.ran("report") or all(run.states[feed] != "success" for feed in FEEDS)
            ),
            "`report` does not run if neither did": lambda run: (
                not run.ran("report") or any(run.states[feed] == "success" for feed in FEEDS)
            ),
        },
        solution=mended_sales,
        hints=[
            "No single rule does it. Which rule does the waiting, and which finds a success?",
            "Give each of those rules to a new task of its own, below both feeds.",
            "Put `report` below the two, with the rule that means “and”.",
        ],
        reason="One helper task waits, another looks for a success, and `all_success` needs both.",
        mistakes=[
            ({"report.trigger_rule": "all_done"}, "`all_done` also runs with nothing to report."),
            (
                {"report.trigger_rule": "none_failed_min_one_success"},
                "Under this rule one broken feed stops the report.",
            ),
            (
                {"report.trigger_rule": "all_done_min_one_success"},
                "The name fits, but one skipped parent makes this rule skip its task.",
            ),
        ],
    ),
    Predict(
        name="02.stock_night",
        question="A new DAG. `fetch` fails, and `count` succeeds.",
        misconception="Only a parent that ran can trigger a rule, and a failure blocks the rest.",
        case=Scenario(stock, {"fetch": "failed"}),
        ask=["page", "label", "run"],
        hints=["Work out `load` first.", "Is any parent of `label` skipped? Which are the leaves?"],
        reason="`load` is upstream_failed. That is enough for `one_failed`, and `none_skipped` "
        "does not mind it. Both leaves succeed, so the run is green.",
        mistakes=[
            ({"page": "skipped"}, "`one_failed` counts upstream_failed as well."),
            ({"label": "upstream_failed"}, "`none_skipped` objects to skips and to nothing else."),
            ({"label": "skipped"}, "`load` never ran, but it is upstream_failed, not skipped."),
            ({"run": "failed"}, "Only leaves decide the run. Lesson 04 deals with this trap."),
        ],
    ),
]
