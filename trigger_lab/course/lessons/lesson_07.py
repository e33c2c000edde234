"""depends_on_past and dates."""

from datetime import date, datetime
from itertools import pairwise

from ...dag.dag import DAG
from ...dag.outcomes import PerRun
from ...dag.tasks import Task
from ...engine.scenario import Repair, Scenario
from ...run import Run
from ..exercises import Fix, Predict

with DAG("stock", catchup=True) as stock:
    Task("fetch") >> Task("balance", depends_on_past=True) >> Task("report")

with DAG("staging", catchup=True) as staging:
    Task("stage") >> Task("load", duration=20)

with DAG("sales", schedule="@daily", start_date=datetime(2026, 1, 1), catchup=True) as sales:
    [Task("orders"), Task("coupons", start_date=datetime(2026, 1, 3))] >> Task("report")

OPENING = Scenario(stock, {"balance": PerRun("success", "failed", "success")}, runs=4)
OPENING_VIEW = "grid"


def follows_yesterday(run: Run, task_id: str, other: str) -> bool:
    """The task started, each time, only once the previous run's `other` had succeeded."""
    return all(
        before.at(event.time).states[other] == "success"
        for before, day in pairwise(run.runs)
        for event in day.history(task_id)
        if event.state == "running"
    )


def code_succeeded(run: Run, task_id: str) -> bool:
    """The task ran to success, and was not just marked so."""
    return [event.state for event in run.history(task_id)[-2:]] == ["running", "success"]


EXERCISES = [
    Predict(
        name="07.whose_past",
        question="Only `balance` has `depends_on_past=True`. In run 1, `report` fails, and so "
        "does the run. No code fails in run 2. How does run 2 end?",
        misconception="`depends_on_past` needs the whole previous run to have succeeded.",
        case=Scenario(stock, {"report": PerRun("failed", "success")}, runs=2),
        view="grid",
        ask=["balance", "report", "run"],
        hints=["The argument is set on one task. Whose past would it mean?"],
        reason="`balance` asks only about `balance` in run 1, which succeeded.",
        mistakes=[
            ({"balance": "none"}, "It looks at its own previous instance, not at the whole run."),
            ({"report": "none"}, "`report` has no `depends_on_past`, so its past does not count."),
        ],
    ),
    Predict(
        name="07.never_ran",
        question="The same DAG. This time `fetch` fails in run 1, and works in run 2. What do you "
        "find in run 2 the next morning?",
        misconception="Only a task that itself failed blocks its next run.",
        case=Scenario(stock, {"fetch": PerRun("failed", "success")}, runs=2),
        view="grid",
        ask=["fetch", "balance", "run"],
        hints=[
            "Work out the state of `balance` in run 1 first.",
            "Is that one of the two states that let the next one start?",
        ],
        reason="`balance` is upstream_failed in run 1, which is neither success nor skipped. So "
        "any failure above such a task stalls it too.",
        mistakes=[
            ({"balance": "success"}, "In run 1 it never ran, and upstream_failed blocks too."),
            ({"balance": "upstream_failed"}, "Upstream means this run, where `fetch` succeeded."),
            ({"run": "failed"}, "A task that waits for its past keeps the run open."),
        ],
    ),
    Fix(
        name="07.the_stall",
        question="The bug that failed `balance` in run 2 has been mended, and nothing has moved. "
        "Get the runs going, so that:",
        misconception="A stall is repaired on the task that is stuck, or by marking a success.",
        case=OPENING,
        view="grid",
        explain="balance",
        controls={
            "repairs": [
                (),
                *((Repair("clear", "balance", n, outcome="success"),) for n in (1, 2, 3)),
                *((Repair("mark_success", "balance", n),) for n in (1, 2)),
            ],
            "balance.depends_on_past": None,
        },
        goals={
            "all four runs succeed": lambda run: all(day.state == "success" for day in run.runs),
            "every day's balance is really worked out": lambda run: all(
                code_succeeded(day, "balance") for day in run.runs
            ),
            "each balance builds on that of the day before": lambda run: follows_yesterday(
                run, "balance", "balance"
            ),
        },
        solution={"repairs": (Repair("clear", "balance", 1, outcome="success"),)},
        hints=[
            "Follow the explanation back to the oldest task that is in the way.",
            "One of the two actions runs the task's code again.",
        ],
        reason="Clear the oldest failure. The later runs are still open, and follow one by one.",
        mistakes=[
            (
                {"repairs": (Repair("mark_success", "balance", 1),)},
                "All is green, but that day's sales were never taken off the stock.",
            ),
            (
                {"repairs": (Repair("clear", "balance", 2, outcome="success"),)},
                "That task has no state to clear, and it still waits for run 2.",
            ),
            (
                {"balance.depends_on_past": False},
                "The later days now go ahead on a balance that is missing a day.",
            ),
        ],
    ),
    Fix(
        name="07.staging_table",
        question="`stage` overwrites a staging table, and `load` copies that table into the "
        "warehouse. Three days are due at once. Set the dropdowns so that:",
        misconception="`depends_on_past` also waits for the tasks below.",
        case=Scenario(staging, runs=3),
        view="timeline",
        explain="stage",
        controls={
            "stage.depends_on_past": None,
            "stage.wait_for_downstream": None,
            "load.wait_for_downstream": None,
        },
        vary={"load": ["success", PerRun("failed", "success")]},
        goals={
            "`stage` never overwrites a day that has not been loaded": lambda run: (
                follows_yesterday(run, "stage", "load")
            ),
            "when nothing fails, all three days are loaded": lambda run: all(
                day.ran("load") or run.runs[0].states["load"] == "failed" for day in run.runs
            ),
        },
        solution={"stage.wait_for_downstream": True},
        hints=[
            "Which task must be held back, and for which task of the day before?",
            "Like a trigger rule, these arguments go on the task that waits.",
        ],
        reason="`stage` now waits for yesterday's `stage` and for its child, `load`. "
        "`max_active_runs=1` would not do: after a failed `load`, the next run would start.",
        mistakes=[
            (
                {"stage.depends_on_past": True},
                "That waits for yesterday's `stage` only, while `load` is still reading.",
            ),
            ({"load.wait_for_downstream": True}, "That holds back `load`. The harm is in `stage`."),
        ],
    ),
    Predict(
        name="07.late_task",
        question="A new DAG, with `catchup=True` and a `start_date` of 1 January. `coupons` has "
        "its own `start_date`, 3 January. No code fails. How does the run of 1 January end?",
        misconception="A task whose `start_date` has not come is skipped, or ignored.",
        case=Scenario(sales, today=date(2026, 1, 4)),
        run=0,
        view="grid",
        ask=["orders", "report", "run"],
        hints=[
            "`report` has two parents in the file. How many can succeed in this run?",
            "No task here has `depends_on_past`. What does Airflow do when nothing can start?",
        ],
        reason="`report` waits for a parent that does not exist in this run, so Airflow fails the "
        "run as deadlocked. It is red without a single red task.",
        mistakes=[
            ({"report": "success"}, "The rule still counts the parent that has no instance."),
            ({"report": "skipped"}, "`coupons` is absent, so there is no skip to pass on."),
            ({"run": "running"}, "Nothing here waits for an earlier run, so Airflow gives up."),
        ],
    ),
]
