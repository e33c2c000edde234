"""Mapped tasks and groups."""

from ...dag.dag import DAG
from ...dag.groups import TaskGroup
from ...dag.outcomes import PerItem
from ...dag.tasks import Task
from ...engine.scenario import Scenario
from ...run import Run
from ..exercises import Fix, Predict, waited

with DAG("restock") as restock:
    with TaskGroup("stock") as stock:
        fetch, load = Task("fetch"), Task("load")
        tidy = Task("tidy", trigger_rule="all_done")
        fetch >> load >> tidy
    report = Task("report")
    stock >> report

with DAG("order_files") as order_files:
    Task("load").expand(Task("files")) >> Task("report")

with DAG("refund_files") as refund_files:
    refund = Task("refund").expand(Task("claims"))
    refund >> Task("books", trigger_rule="none_failed_min_one_success")

with DAG("payouts") as payouts:
    Task("pay").expand(Task("sellers")) >> Task("books", trigger_rule="all_done")

with DAG("month_end") as month_end:
    with TaskGroup("bill") as bill:
        Task("remind").expand(Task("overdue"))
        Task("ledger")
    bill >> Task("close")

OPENING = Scenario(restock, {"stock.load": "failed"})
ONE_SKIPS = PerItem("success", "skipped", "success")
ONE_FAILS = PerItem("success", "failed", "success")


def failed(run: Run) -> bool:
    return "failed" in run.states.values()


def mended_restock() -> DAG:
    with DAG("restock") as dag:
        with TaskGroup("stock") as stock:
            fetch, load = Task("fetch"), Task("load")
            tidy = Task("tidy").as_teardown()
            fetch >> load >> tidy
        report = Task("report")
        stock >> report
    return dag


EXERCISES = [
    Predict(
        name="10.one_of_three",
        question="`files` finds three files. The second has no rows, so `load[1]` raises "
        "`AirflowSkipException`. What becomes of the third, and of the report?",
        misconception="A mapped task is one parent, which succeeds if its work mostly did.",
        case=Scenario(order_files, {"load": ONE_SKIPS}),
        ask=["load[2]", "report", "run"],
        hints=["Draw three separate `load` tasks. How many parents has `report`?"],
        reason="`report` has three parents, and one skipped parent is enough under `all_success`.",
        mistakes=[
            ({"report": "success"}, "Each instance is a parent, and all three must succeed."),
            ({"load[2]": "skipped"}, "Instances are not turns of a loop. Each runs by itself."),
            ({"run": "failed"}, "A skipped leaf leaves the run green."),
        ],
    ),
    Predict(
        name="10.empty_list",
        question="Nobody wants a refund, so `claims` succeeds and returns an empty list. `books` "
        "has the rule that is usual for a join after a branch.",
        misconception="Mapping over nothing succeeds, as a loop over nothing does.",
        case=Scenario(refund_files, {"refund": PerItem()}),
        ask=["refund", "books", "run"],
        hints=[
            "Airflow still gives `refund` a final state. Which one means “nothing to do”?",
            "The rule of `books` needs at least one success among its direct parents.",
        ],
        reason="With no items, `refund` is skipped, so `books` has no successful parent.",
        mistakes=[
            ({"refund": "success"}, "A loop over nothing succeeds, but here no code ran at all."),
            ({"refund": "failed"}, "An empty list is no error."),
            ({"books": "success"}, "`claims` succeeded, but it is not a direct parent."),
            ({"run": "failed"}, "Nothing failed, so the run is green."),
        ],
    ),
    Fix(
        name="10.close_the_books",
        question="`pay` is mapped over the sellers who are owed money. Under `all_done` the books "
        "were closed on a failed payment. Pick a rule so that:",
        misconception="The rule for a join after a branch also suits a mapped parent.",
        case=Scenario(payouts, {"pay": ONE_FAILS}),
        controls=["books.trigger_rule"],
        explain="books",
        vary={
            "sellers": ["success", "failed"],
            "pay": [ONE_SKIPS, "success", PerItem(), ONE_FAILS],
        },
        goals={
            "when nothing fails, `books` runs, however many are paid": lambda run: (
                failed(run) or run.ran("books")
            ),
            "when anything fails, it does not": lambda run: not (failed(run) and run.ran("books")),
        },
        solution={"books.trigger_rule": "none_failed"},
        hints=["“However many” includes none.", "Ask only that no parent has failed."],
        reason="`none_failed` accepts a skipped instance and an empty list, and nothing worse.",
        mistakes=[
            (
                {"books.trigger_rule": "none_failed_min_one_success"},
                "An empty list gives no success.",
            ),
            (
                {"books.trigger_rule": "all_success"},
                "One seller who is skipped now stops the books.",
            ),
            ({"books.trigger_rule": "one_success"}, "One paid seller says nothing of the others."),
        ],
    ),
    Fix(
        name="10.hidden_in_a_group",
        question="Edit the cell above so that:",
        misconception="A task after a group waits for the whole group to succeed.",
        case=OPENING,
        explain="report",
        vary={"stock.fetch": ["success", "failed"], "stock.load": ["failed", "success"]},
        goals={
            "`report` runs when the stock was fetched and loaded, and only then": lambda run: (
                run.ran("report") != failed(run)
            ),
            "`tidy` runs every night, and a failure makes the run red": lambda run: (
                run.ran("stock.tidy") and (run.state == "failed") == failed(run)
            ),
            "`load` still waits for `fetch`, and `tidy` and `report` for `load`": lambda run: (
                waited(run, "stock.load", "stock.fetch")
                and waited(run, "stock.tidy", "stock.load")
                and waited(run, "report", "stock.load")
            ),
        },
        solution=mended_restock,
        hints=[
            "Which is the only parent of `report`, and how does it end?",
            "`report` needs `load` as a parent. Draw that arrow, or use `tidy.as_teardown()` "
            "before the group is wired.",
        ],
        reason="`report` now has `load` as a parent. `load >> report` does that, and so does a "
        "teardown, which Airflow passes over when it looks for a group's leaves.",
        mistakes=[
            ({"report.trigger_rule": "none_failed"}, "No rule can see past its direct parents."),
            ({"stock.tidy.trigger_rule": "all_success"}, "Now a bad night leaves its mess behind."),
        ],
    ),
    Predict(
        name="10.month_end",
        question="A new DAG, wired as `bill >> close`. No invoice is overdue, so `overdue` "
        "returns an empty list. Is the month closed?",
        misconception="A group with no failure in it counts as one successful parent.",
        case=Scenario(month_end, {"bill.remind": PerItem()}),
        ask=["bill.ledger", "close", "run"],
        hints=["The group has two leaves.", "What is the state of a task mapped over nothing?"],
        reason="Both leaves are parents of `close`. One is skipped, which skips `close`.",
        mistakes=[
            ({"close": "success"}, "A rule sees each of the group's leaves, never the group."),
            ({"bill.ledger": "skipped"}, "Sharing a group makes no arrow between two tasks."),
            ({"run": "failed"}, "Nothing failed, so nothing warns you."),
        ],
    ),
]
