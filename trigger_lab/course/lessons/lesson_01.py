"""Defaults."""

from ...dag.dag import DAG
from ...dag.tasks import Task
from ...engine.scenario import Scenario
from ..exercises import Fix, Predict, Reach, waited

with DAG("nightly") as nightly:
    merge = Task("merge")
    [Task("orders"), Task("refunds")] >> merge >> Task("report")

with DAG("stock") as stock:
    Task("fetch") >> Task("notify", trigger_rule="all_done") >> Task("publish")

with DAG("invoices") as invoices:
    Task("export") >> [Task("archive"), Task("render")]
    invoices.get_task("render") >> Task("send")

OPENING = Scenario(nightly, {"refunds": "skipped"})


def mended_nightly() -> DAG:
    with DAG("nightly_to_mend") as dag:
        merge = Task("merge", trigger_rule="none_failed")
        [Task("orders"), Task("refunds")] >> merge >> Task("report")
    return dag


EXERCISES = [
    Predict(
        name="01.a_failure",
        question="The shop's database is down, so `orders` fails. What becomes of the rest?",
        misconception="A task below a failure is skipped, or fails too.",
        case=Scenario(nightly, {"orders": "failed"}),
        ask=["refunds", "merge", "report"],
        hints=[
            "Does `refunds` depend on `orders`?",
            "A task whose code never starts cannot be failed. Airflow has another word for it.",
        ],
        reason="A failure stops only what lies below it, and marks that as upstream_failed.",
        mistakes=[
            ({"merge": "skipped"}, "Many tutorials say so, but a skip counts as harmless."),
            ({"merge": "failed"}, "Failed means that a task's own code ran and raised an error."),
            ({"refunds": "skipped"}, "A failure does nothing to a task that runs beside it."),
        ],
    ),
    Reach(
        name="01.green_and_empty",
        question="Make the run green although no report was made, and let `orders` succeed.",
        misconception="A green run has done all its work.",
        case=Scenario(nightly),
        controls=["orders", "refunds", "merge"],
        explain="report",
        goal={"orders": "success", "merge": "skipped", "report": "skipped", "run": "success"},
        solution={"refunds": "skipped"},
        hints=["A failure would turn the run red. How else can a task end?", "A skip spreads."],
        reason="Under `all_success` one skipped parent is enough. A skipped leaf is no failure.",
        mistakes=[({"refunds": "failed"}, "A failure spreads as upstream_failed, which is red.")],
    ),
    Predict(
        name="01.grandparent",
        question="`fetch` fails. `notify` runs however its parent ends. Does `publish` go ahead?",
        misconception="`all_success` looks at every task upstream.",
        case=Scenario(stock, {"fetch": "failed"}),
        ask=["publish", "run"],
        hints=["Which tasks have an arrow straight into `publish`?"],
        reason="The only parent of `publish` is `notify`, which succeeded.",
        mistakes=[
            ({"publish": "upstream_failed"}, "“Upstream” in a rule means direct parents only."),
            ({"run": "failed"}, "Only leaves decide the run, and `fetch` is not a leaf."),
        ],
    ),
    Fix(
        name="01.no_refunds",
        question="Give one task a `trigger_rule` in the cell above, so that:",
        misconception="The rule goes on the task that went missing, or on the one that skips.",
        case=OPENING,
        explain="report",
        vary={"orders": ["success", "failed"], "refunds": ["skipped", "success", "failed"]},
        goals={
            "when nothing fails, `merge` and `report` run, with or without refunds": lambda run: (
                "failed" in run.states.values() or (run.ran("merge") and run.ran("report"))
            ),
            "when a task fails, no report goes out": lambda run: (
                "failed" not in run.states.values() or not run.ran("report")
            ),
            "each task still waits for those before it": lambda run: (
                waited(run, "merge", "orders", "refunds") and waited(run, "report", "merge")
            ),
        },
        solution=mended_nightly,
        hints=[
            "Which is the first task that its own rule skips?",
            "`none_failed` accepts skipped parents. `all_done` accepts failed ones too.",
        ],
        reason="A rule belongs to the child and judges its parents. Once `merge` runs, `report` "
        "needs no change.",
        mistakes=[
            ({"merge.trigger_rule": "all_done"}, "`all_done` lets failures through as well."),
            ({"report.trigger_rule": "none_failed"}, "That reports on a merge that never ran."),
            ({"refunds.trigger_rule": "none_failed"}, "A rule says nothing about children."),
        ],
    ),
    Predict(
        name="01.two_leaves",
        question="A new DAG. `render` has no invoices to make, and the archive's disk is full.",
        misconception="The last task to finish decides the run's state.",
        case=Scenario(invoices, {"render": "skipped", "archive": "failed"}),
        ask=["send", "run"],
        hints=["`archive` is not a parent of `send`.", "This DAG has two leaves."],
        reason="`send` sees only its skipped parent. The run sees both leaves, and one failed.",
        mistakes=[
            ({"send": "upstream_failed"}, "The failure is beside `send`, not above it."),
            ({"run": "success"}, "Every task without children is a leaf, so `archive` is one."),
        ],
    ),
]
