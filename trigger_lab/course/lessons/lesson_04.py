"""Clean-up and alerts."""

from ...dag.dag import DAG
from ...dag.tasks import Task
from ...engine.scenario import Scenario
from ..exercises import Fix, Predict, Reach, waited

with DAG("cluster") as cluster:
    delete = Task("delete", trigger_rule="all_done")
    Task("create", duration=40) >> Task("forecast") >> delete

with DAG("sales") as sales:
    load = Task("load")
    Task("extract") >> [load, Task("backup")]
    load >> Task("report") >> Task("page", trigger_rule="one_failed")

with DAG("cluster_to_mend") as to_mend:
    delete = Task("delete", trigger_rule="all_done")
    watcher = Task("watcher", trigger_rule="one_failed", outcome="failed")
    Task("create") >> Task("forecast") >> delete >> watcher

with DAG("teardown") as teardown:
    create = Task("create")
    create >> Task("forecast") >> Task("delete").as_teardown(setups=create)

with DAG("stock_take") as stock_take:
    lock = Task("lock")
    lock >> Task("count") >> Task("unlock").as_teardown(setups=lock) >> Task("reorder")

OPENING = Scenario(cluster, {"forecast": "failed"})
WORK = ("create", "forecast", "delete")


def watched_cluster() -> DAG:
    with DAG("cluster_to_mend") as dag:
        create, forecast = Task("create"), Task("forecast")
        delete = Task("delete", trigger_rule="all_done")
        watcher = Task("watcher", trigger_rule="one_failed", outcome="failed")
        create >> forecast >> delete
        [create, forecast, delete] >> watcher
    return dag


EXERCISES = [
    Predict(
        name="04.always",
        question="Nothing fails tonight. `create` takes 40 seconds, the others 10 each. What are "
        "the states 25 seconds in? Pick “none” for a task that still waits.",
        misconception="`always` means: after the parents, however they end.",
        case=Scenario(cluster).changed({"delete.trigger_rule": "always"}),
        at=25,
        ask=["forecast", "delete"],
        hints=["If `always` waited for its parents, how would it differ from `all_done`?"],
        reason="`delete` starts with the run, and is done before there is a cluster to delete. "
        "The one that `create` is making will stay up.",
        mistakes=[
            ({"delete": "none"}, "That would be `all_done`. `always` waits for nothing."),
            ({"delete": "running"}, "It did start at once, and it needs only 10 seconds."),
        ],
    ),
    Reach(
        name="04.blind_spot",
        question="Find a night on which the run fails and nobody is paged.",
        misconception="A `one_failed` task at the end sees every failure in the DAG.",
        case=Scenario(sales),
        controls=["extract", "load", "backup"],
        explain="page",
        goal={"page": "skipped", "run": "failed"},
        solution={"backup": "failed"},
        hints=["From which task does no path lead to `page`?"],
        reason="The only parent of `page` is `report`, and a failed backup never touches it.",
        mistakes=[
            ({"load": "failed"}, "`report` becomes upstream_failed, which `one_failed` counts."),
            ({"extract": "failed"}, "That failure travels down to `page` as upstream_failed."),
        ],
    ),
    Fix(
        name="04.watcher",
        question="Change the DAG in the cell above, so that:",
        misconception="A watcher needs an arrow from the last task only.",
        case=Scenario(to_mend, {"forecast": "failed"}),
        explain="watcher",
        vary=dict.fromkeys(WORK, ("success", "failed")),
        goals={
            "`forecast` runs after `create`, and only if that succeeded": lambda run: (
                run.ran("forecast") == (run.states["create"] == "success")
                and waited(run, "forecast", "create")
            ),
            "once there is a cluster, `delete` runs, after `forecast`": lambda run: (
                (run.ran("delete") or run.states["create"] != "success")
                and waited(run, "delete", "forecast")
            ),
            "the run fails if one of those three fails, and only then": lambda run: (
                (run.state == "failed") == any(run.states[name] == "failed" for name in WORK)
            ),
        },
        solution=watched_cluster,
        hints=[
            "Which tasks can `watcher` see? How do they end tonight?",
            "`[a, b] >> c` gives `c` two parents.",
        ],
        reason="`delete` hides all that happens above it, so the watcher needs arrows that go "
        "round it. The safe habit is one from every task.",
        mistakes=[
            ({"watcher.trigger_rule": "all_done"}, "Now the watcher raises on good nights too."),
            ({"delete.trigger_rule": "all_success"}, "The run is red, but the cluster stays up."),
        ],
    ),
    Predict(
        name="04.no_cluster",
        question="The provider has no machines left, so `create` fails.",
        misconception="A teardown runs no matter what, like `all_done`.",
        case=Scenario(teardown, {"create": "failed"}),
        ask=["delete", "run"],
        hints=["Read the rule's name to its end.", "Which task counts as the leaf?"],
        reason="No setup succeeded, so there is nothing to tear down. `forecast` counts as the "
        "leaf, and it is upstream_failed.",
        mistakes=[
            ({"delete": "success"}, "`all_done` would run. A teardown needs a setup that worked."),
            ({"delete": "skipped"}, "A teardown is skipped when its setups were skipped."),
            ({"run": "success"}, "A leaf that is upstream_failed fails the run."),
        ],
    ),
    Predict(
        name="04.stock_take",
        question="A new DAG locks the stock table, counts, and unlocks it in a teardown. Then it "
        "orders what is low. Tonight `count` fails.",
        misconception="A teardown passes the work's failure on to its own children.",
        case=Scenario(stock_take, {"count": "failed"}),
        ask=["reorder", "run"],
        hints=[
            "Which parents does `reorder` have, and how do they end?",
            "Does `count` have a child that is not a teardown?",
        ],
        reason="`reorder` sees only `unlock`, which succeeded, so it orders from a broken count. "
        "`count` counts as a leaf and fails the run. An arrow from `count` would stop `reorder`.",
        mistakes=[
            (
                {"reorder": "upstream_failed"},
                "To its children a teardown is a parent like any other.",
            ),
            (
                {"run": "success"},
                "The only child of `count` is a teardown, so it counts as a leaf.",
            ),
        ],
    ),
]
