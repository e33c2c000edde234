"""Retries, timeouts, callbacks."""

from ...dag.dag import DAG
from ...dag.outcomes import Outcome, PerTry
from ...dag.tasks import Task
from ...engine.scenario import Scenario
from ...run import Run
from ..exercises import Fix, Predict, waited

with DAG("paged") as paged:
    orders = Task("orders", retries=1, retry_delay=30)
    orders >> Task("merge") >> Task("report", on_failure_callback=print)

with DAG("blip") as blip:
    orders = Task("orders", retries=1, retry_delay=40)
    orders >> [Task("report"), Task("alert", trigger_rule="one_failed")]

with DAG("slow_query") as slow_query:
    Task("orders", execution_timeout=30, retries=1, retry_delay=20) >> Task("report")

with DAG("budget") as budget:
    Task("stock", retry_delay=15) >> [Task("report"), Task("alert", trigger_rule="one_failed")]

with DAG("billing", default_args={"retries": 3, "retry_delay": 40}) as billing:
    [Task("rates"), Task("charge")] >> Task("invoices")

OPENING = Scenario(paged, {"orders": "failed"})
HANGS, SLOW, BLIP = Outcome(duration=3600), Outcome(duration=35), PerTry("failed", "success")


def hangs_every_time(run: Run) -> bool:
    return run.plan.scenario.script("stock") == HANGS


def broke(run: Run) -> bool:
    """Whether the code of one of the three tasks fails for good if it gets to run."""
    return any(run.plan.scenario.script(name) == Outcome("failed") for name in paged.task_dict)


def pages(run: Run) -> bool:
    """Whether a callback that is set has fired, or a task that the learner added has run."""
    dag = run.plan.dag
    fired = [getattr(dag, call) for call in run.calls()]
    for name in run.states.keys() & dag.task_dict:
        fired += [getattr(dag.task_dict[name], call, None) for call in run.calls(name)]
    return any(fired) or any(run.ran(name) for name in dag.task_dict.keys() - paged.task_dict)


def mended_pager() -> DAG:
    with DAG("paged_to_mend", default_args={"on_failure_callback": print}) as dag:
        orders = Task("orders", retries=1, retry_delay=30)
        orders >> Task("merge") >> Task("report")
    return dag


EXERCISES = [
    Predict(
        name="08.between_tries",
        question="`orders` loses its connection after 10 seconds. `alert` runs as soon as a "
        "parent has failed. How do things stand 20 seconds later?",
        misconception="A failed try is a failed task, and trigger rules react to it.",
        case=Scenario(blip, {"orders": BLIP}),
        at=30,
        view="timeline",
        ask=["orders", "report", "alert"],
        hints=[
            "The second try starts 40 seconds after the first has ended.",
            "A rule counts a parent only once that parent has a final state.",
        ],
        reason="Between tries a task is unfinished, so both rules are still waiting.",
        mistakes=[
            ({"orders": "failed"}, "A task is failed only when it has no tries left."),
            ({"alert": "success"}, "`one_failed` sees the task's state, not that of a try."),
            ({"report": "upstream_failed"}, "That state is final: no retry could undo it."),
            ({"alert": "skipped"}, "It will be, but only after `orders` has succeeded."),
            ({"report": "scheduled"}, "Scheduled means that the rule is already met."),
        ],
    ),
    Predict(
        name="08.timeout_per_try",
        question="The first try of `orders` hangs on a lock. A second would need 15 seconds. "
        "It has one retry, and an `execution_timeout` of 30 seconds. How does the night end?",
        misconception="`execution_timeout` limits all tries together, and a timeout is final.",
        case=Scenario(slow_query, {"orders": PerTry(HANGS, Outcome(duration=15))}),
        view="timeline",
        ask=["orders", "report"],
        hints=["Is a try that ran out of time any different from one that raised an error?"],
        reason="The timeout fails the first try only. The second gets 30 seconds of its own.",
        mistakes=[
            ({"orders": "failed"}, "Each try has a new clock, and a timeout is retried."),
            ({"orders": "skipped"}, "Running out of time is an error, not a skip."),
            ({"orders": "running"}, "Without `execution_timeout` it would hang on like that."),
        ],
    ),
    Fix(
        name="08.time_budget",
        question="`stock` needs up to 35 seconds on a healthy night, and its `retry_delay` is "
        "15 seconds. Set the dropdowns so that:",
        misconception="More retries and a longer timeout cost nothing.",
        case=Scenario(budget, {"stock": SLOW}),
        controls={"stock.retries": [0, 1, 2, 3], "stock.execution_timeout": [None, 20, 50, 90]},
        explain="stock",
        view="timeline",
        vary={"stock": [SLOW, PerTry("failed", SLOW), HANGS]},
        goals={
            "`report` runs on a healthy night, and after one failed try": lambda run: (
                hangs_every_time(run) or run.ran("report")
            ),
            "if every try hangs, `alert` starts within 2 min 30 s": lambda run: (
                not hangs_every_time(run) or run.at(150).ran("alert")
            ),
        },
        solution={"stock.retries": 1, "stock.execution_timeout": 50},
        hints=[
            "The first goal gives each setting a least value.",
            "The alert waits for every try to time out, and for each delay between them.",
        ],
        reason="Two tries of 50 seconds and one delay make 1 min 55 s. In general the alert can "
        "take (`retries` + 1) * `execution_timeout` + `retries` * `retry_delay`.",
        mistakes=[
            ({"stock.execution_timeout": 20}, "The timeout cuts off healthy tries too."),
            ({"stock.retries": 1, "stock.execution_timeout": None}, "A hang raises no error."),
            ({"stock.retries": 2, "stock.execution_timeout": 50}, "Two retries are three tries."),
            ({"stock.retries": 1, "stock.execution_timeout": 90}, "Each try gets the 90 seconds."),
            ({"stock.retries": 0, "stock.execution_timeout": 50}, "One blip now ends the night."),
        ],
    ),
    Fix(
        name="08.silent_pager",
        question="Each callback that fires pages someone, and so does any task that you add. "
        "Edit the cell above so that:",
        misconception="A failure callback on the last task covers the whole DAG.",
        case=OPENING,
        explain="report",
        vary={
            "orders": ["failed", "success", BLIP],
            "merge": ["success", "failed"],
            "report": ["success", "failed"],
        },
        goals={
            "when any of the three tasks fails for good, someone is paged": lambda run: (
                not broke(run) or pages(run)
            ),
            "on such a night no report goes out, and the run is red": lambda run: (
                not broke(run) or (run.states["report"] != "success" and run.state == "failed")
            ),
            "on other nights, a retry included, the report goes out and nobody is paged": (
                lambda run: broke(run) or (run.states["report"] == "success" and not pages(run))
            ),
            "each task still waits for the one before it": lambda run: (
                waited(run, "merge", "orders") and waited(run, "report", "merge")
            ),
        },
        solution=mended_pager,
        hints=[
            "Only a task that has started fires its callbacks.",
            "`DAG(..., default_args={...})` gives an argument to every task. A DAG also takes "
            "callbacks of its own.",
        ],
        reason="The page now comes from something that knows of the failure. Three ways work: a "
        "callback on every task, one on the DAG, or a `one_failed` task that keeps the run red.",
        mistakes=[
            ({"orders.on_retry_callback": print}, "A retry callback fires on a mere blip."),
            ({"report.trigger_rule": "all_done"}, "Now `report` runs on missing data."),
            ({"orders.on_failure_callback": print}, "A callback covers only its own task."),
        ],
    ),
    Predict(
        name="08.no_second_chance",
        question="A new DAG, with three retries for every task. After 10 seconds `rates` raises "
        "`ConnectionError`. After 25, `charge` finds its API key revoked and raises "
        "`AirflowFailException`.",
        misconception="`retries` covers every exception, and a child waits for all its parents.",
        case=Scenario(
            billing,
            {
                "rates": PerTry("failed", Outcome(duration=60)),
                "charge": Outcome("failed", duration=25, retry=False),
            },
        ),
        at=75,
        view="timeline",
        ask=["rates", "charge", "invoices"],
        hints=[
            "Which of the two errors is retried, and when does that try start and end?",
            "Can the rule of `invoices` still be met?",
        ],
        reason="`rates` is in its second try. `charge` gave up its retries, and one failed parent "
        "settles `all_success` at once.",
        mistakes=[
            ({"charge": "up_for_retry"}, "`AirflowFailException` gives up the remaining tries."),
            ({"invoices": "none"}, "`all_success` does not wait once it can no longer be met."),
            ({"rates": "up_for_retry"}, "Its delay ended at 0:50."),
            ({"rates": "failed"}, "A failure beside it does not cancel its retries."),
        ],
    ),
]
