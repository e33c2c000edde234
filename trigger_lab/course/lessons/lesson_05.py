"""fail_fast."""

from ...dag.dag import DAG
from ...dag.tasks import Branch, Task
from ...engine.scenario import Scenario
from ..exercises import Fix, Predict, Reach, waited

with DAG("nightly", fail_fast=True) as nightly:
    Task("orders") >> Task("merge") >> Task("report")

with DAG("loads", fail_fast=True) as loads:
    Task("stock", duration=5)
    Task("orders", duration=25)
    Task("refunds", duration=60) >> Task("repay")

with DAG("with_photos", fail_fast=True) as with_photos:
    Task("orders", duration=30) >> Task("report")
    Task("photos", duration=10)

with DAG("catalogue", fail_fast=True) as catalogue:
    Branch("pick") >> [Task("full"), Task("delta")] >> Task("publish")

with DAG("cluster", fail_fast=True) as cluster:
    Task("start") >> [Task("orders"), Task("refunds", duration=60)] >> Task("stop")

with DAG("shipping", fail_fast=True) as shipping:
    lock = Task("lock")
    book = Task("book", duration=5, retries=1, retry_delay=45)
    work = [book, Task("labels", duration=25), Task("customs", duration=110)]
    lock >> work >> Task("unlock").as_teardown(setups=lock)

OPENING = Scenario(nightly, {"orders": "failed"})


def mended_cluster() -> DAG:
    with DAG("cluster", fail_fast=True) as dag:
        start, stop = Task("start"), Task("stop")
        start >> [Task("orders"), Task("refunds", duration=60)] >> stop
        stop.as_teardown(setups=start)
    return dag


EXERCISES = [
    Predict(
        name="05.what_stops",
        question="This DAG has `fail_fast=True`. `stock` takes 5 s and `refunds` needs a minute. "
        "`orders` fails after 25 s. None of them depends on it. How do they end?",
        misconception="`fail_fast` stops only what lies below the failure.",
        case=Scenario(loads, {"orders": "failed"}),
        airflow="3.4",
        ask=["stock", "refunds", "repay"],
        hints=[
            "At 25 s, which task has finished, which is running, and which has not started?",
            "`fail_fast` ignores the arrows. It has one state for a task that it interrupts, and "
            "another for one that never started.",
        ],
        reason="Finished tasks keep their state, running ones are failed, the rest are skipped.",
        mistakes=[
            ({"refunds": "success"}, "That would be right without the flag."),
            ({"refunds": "skipped"}, "It was running, and an interrupted task counts as failed."),
            ({"repay": "upstream_failed"}, "`fail_fast` skips it before its rule is asked."),
            ({"stock": "failed"}, "Nothing is rolled back."),
        ],
    ),
    Reach(
        name="05.red_by_luck",
        question="`orders` fails after 30 s, and the run is green. Turn it red with timing alone.",
        misconception="Under `fail_fast`, any failure fails the run.",
        case=Scenario(with_photos, {"orders": "failed"}),
        airflow="3.4",
        controls={"orders.duration": [30, 60, 120], "photos.duration": [10, 45, 90]},
        goal={"orders": "failed", "report": "skipped", "run": "failed"},
        solution={"photos.duration": 90},
        hints=[
            "The run needs a failed leaf. Which tasks are leaves?",
            "What must a task be doing for `fail_fast` to fail it?",
        ],
        reason="`photos` is a leaf, and it was still running when `orders` failed. The same "
        "failure gives a red run or a green one, depending on an unrelated task's speed.",
        mistakes=[({"orders.duration": 60}, "A later failure finds even less to interrupt.")],
    ),
    Fix(
        name="05.join",
        question="`pick` chooses a full or a delta load of the catalogue, and `publish` never "
        "runs. Set the dropdowns so that:",
        misconception="A join's usual rule can be combined with `fail_fast`.",
        case=Scenario(catalogue, {"pick": ["delta"]}),
        controls=["publish.trigger_rule", "fail_fast"],
        explain="publish",
        vary={
            "pick": [["delta"], ["full"], "failed"],
            "delta": ["success", "failed"],
            "full": ["success", "failed"],
        },
        goals={
            "`publish` runs after whichever load was chosen": lambda run: (
                "failed" in run.states.values()
                or (run.ran("publish") and waited(run, "publish", "full", "delta"))
            ),
            "nothing is published after a failure": lambda run: (
                "failed" not in run.states.values() or not run.ran("publish")
            ),
        },
        solution={"publish.trigger_rule": "none_failed_min_one_success", "fail_fast": False},
        hints=[
            "One parent of `publish` is always skipped. Which rules accept that, but no failure?",
            "Only one load runs at a time here. What would `fail_fast` have to stop?",
        ],
        reason="The join needs a rule that accepts a skipped parent. The usual ones cost you "
        "`fail_fast`, which has nothing to stop in this DAG anyway.",
        mistakes=[
            (
                {"publish.trigger_rule": "none_failed_min_one_success", "fail_fast": True},
                "The rule is right for a join, but it and the flag cannot share a DAG.",
            ),
            (
                {"publish.trigger_rule": "all_success", "fail_fast": False},
                "The skip comes from the branch, so it stays when the flag goes.",
            ),
            (
                {"publish.trigger_rule": "all_done", "fail_fast": False},
                "`all_done` accepts a failed parent too.",
            ),
        ],
    ),
    Fix(
        name="05.cluster",
        question="`orders` failed, and the cluster ran up a bill all night. Edit the cell above "
        "so that:",
        misconception="A lenient trigger rule gets a clean-up past `fail_fast`.",
        case=Scenario(cluster, {"orders": "failed"}),
        explain="stop",
        vary={"orders": ["failed", "success"], "refunds": ["success", "failed"]},
        goals={
            "`stop` runs, whether or not a load fails": lambda run: run.ran("stop"),
            "`stop` waits until both loads have ended": lambda run: waited(
                run, "stop", "orders", "refunds"
            ),
            "both loads start together, after `start`": lambda run: all(
                run.ran(name) and waited(run, name, "start") for name in ("orders", "refunds")
            ),
            "a failure of `orders` still stops `refunds`": lambda run: (
                run.states["orders"] != "failed" or run.states["refunds"] == "failed"
            ),
        },
        solution=mended_cluster,
        hints=[
            "No rule helps: `fail_fast` skips a waiting task without asking its rule.",
            "Airflow has a kind of task for giving back what a setup took. See lesson 04.",
            "Call `as_teardown(setups=...)` on the task that stops the cluster.",
        ],
        reason="Teardowns are the only tasks that `fail_fast` leaves alone.",
        mistakes=[
            (
                {"stop.trigger_rule": "all_done_setup_success", "stop.is_teardown": False},
                "That is a teardown's rule, but the rule alone does not make a teardown.",
            ),
            (
                {"stop.trigger_rule": "all_done", "fail_fast": False},
                "Without the flag, `refunds` runs on for nothing.",
            ),
        ],
    ),
    Predict(
        name="05.retry",
        question="A new DAG with `fail_fast=True`, so timing matters. "
        "`book` fails after 5 s, waits 45 s for its one "
        "retry, and fails again. `labels` needs 25 s and `customs` 110 s. `unlock` is the "
        "teardown of `lock`.",
        misconception="`fail_fast` strikes at the first failed try.",
        case=Scenario(shipping, {"book": "failed"}),
        ask=["labels", "customs", "unlock", "run"],
        hints=[
            "Between its tries `book` is up_for_retry. When does it become failed?",
            "A teardown is left out when Airflow looks for the leaves.",
        ],
        reason="`book` is failed only after its last try, 55 s into the work. By then `labels` has "
        "finished and `customs` has not. Without the teardown, all three are leaves.",
        mistakes=[
            ({"labels": "failed"}, "A try that will be retried does not set off `fail_fast`."),
            ({"unlock": "skipped"}, "Teardowns are spared."),
            ({"run": "success"}, "A teardown does not count as a leaf, so its parents do."),
        ],
    ),
]
