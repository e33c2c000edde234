"""Pools and concurrency."""

from math import inf

from ...dag.dag import DAG
from ...dag.tasks import Task
from ...engine.scenario import Scenario
from ...run import Run
from ..exercises import Fix, Predict, waited

with DAG("nightly") as nightly:
    orders = Task("orders", pool="db", duration=60, priority_weight=2)
    parents = [orders, Task("stock", pool="db", duration=30), Task("payments", duration=20)]
    parents >> Task("alert", pool="db", trigger_rule="one_failed")

with DAG("weights", default_args={"pool": "db", "duration": 30}) as weights:
    Task("photos", priority_weight=2)
    Task("orders") >> Task("merge") >> Task("report")

with DAG("typo") as typo:
    Task("fetch") >> Task("load", pool="bd") >> Task("alert", trigger_rule="one_failed")

with DAG("backlog", catchup=True) as backlog:
    Task("fetch", duration=20) >> Task("load", duration=20)

with DAG("month_end", default_args={"pool": "db", "duration": 40}) as month_end:
    Task("rebuild", pool_slots=2, priority_weight=10)
    Task("invoices", pool_slots=2, priority_weight=5)
    Task("count")

OPENING = Scenario(nightly, {"payments": "failed"}, pools={"db": 1})
OPENING_VIEW = "timeline"


def most_at_once(run: Run, *task_ids: str) -> int:
    """The most instances of these tasks that were ever running together, over all runs."""
    return max(
        sum(each.states[name] == "running" for each in run.at(time).runs for name in task_ids)
        for time in run.trace.moments()
    )


def alerts_at_once(run: Run) -> bool:
    failures = [event.time for event in run.trace.events if event.state == "failed"]
    return run.at(failures[0]).ran("alert") if failures else not run.at(inf).ran("alert")


EXERCISES = [
    Predict(
        name="06.who_first",
        question="All four tasks share a pool of one slot, and each takes 30 s. `photos` has "
        "`priority_weight=2`. The others keep the default of 1. What are the states 15 s in?",
        misconception="The task with the highest `priority_weight` of its own goes first.",
        case=Scenario(weights, pools={"db": 1}),
        at=15,
        view="timeline",
        ask=["photos", "orders", "merge"],
        hints=[
            "Only a task whose rule is met is in line for the slot.",
            "Airflow favours a task that many others are waiting for.",
        ],
        reason="`orders` weighs 3: its own 1, and 1 for each task below it. That beats 2.",
        mistakes=[
            ({"photos": "running"}, "A task's weight includes that of every task below it."),
            ({"merge": "scheduled"}, "Its rule is not met yet, so it is not in line."),
            ({"photos": "none"}, "Its rule is met, so it has moved on from none."),
        ],
    ),
    Fix(
        name="06.starved_alert",
        question="A late alert. `orders`, `stock` and `alert` are in the pool `db`. `payments` is "
        "not. Set the dropdowns so that:",
        misconception="A high priority gets a task started at once.",
        case=OPENING,
        at=20,
        view="timeline",
        explain="alert",
        controls={"alert.priority_weight": None, "pools.db": [1, 2, 3], "alert.pool": None},
        vary={"payments": ["failed", "success"], "orders": ["success", "failed"]},
        goals={
            "`alert` starts as soon as a task fails": alerts_at_once,
            "`orders` and `stock` never query the database together": lambda run: (
                most_at_once(run, "orders", "stock") == 1
            ),
        },
        solution={"alert.pool": "default_pool"},
        hints=[
            "Who has the slot when `payments` fails, and can anything take it away?",
            "Does sending a message need the database?",
        ],
        reason="An alert should not wait for the resource whose trouble it reports. Keep it out "
        "of the pool, and beware of a `pool` in `default_args`, which puts every task in.",
        mistakes=[
            (
                {"pools.db": 3},
                "A bigger pool lets the loads in too, and the pool was there for them.",
            ),
            ({"pools.db": 2}, "The second slot goes to `stock`, long before the alert needs it."),
            ({"alert.priority_weight": 100}, "Priority orders the line. It evicts nobody."),
        ],
    ),
    Predict(
        name="06.missing_pool",
        question="`load` says `pool='bd'`, and the only pool that was created is `db`. `alert` has "
        "the rule `one_failed`. What do you find the next morning?",
        misconception="A task in a pool that does not exist fails, or uses the default pool.",
        case=Scenario(typo, pools={"db": 1}),
        ask=["load", "alert", "run"],
        hints=[
            "Pools live in Airflow's database, so importing the file cannot check the name.",
            "The rule of `load` is met. What state comes next, and what would end it?",
        ],
        reason="`load` waits for a slot that never comes. Nothing fails, so no alert fires and "
        "the run never ends.",
        mistakes=[
            ({"load": "failed"}, "Its code never starts, so it cannot fail."),
            ({"load": "success"}, "Airflow neither creates the pool nor falls back on another."),
            ({"alert": "skipped"}, "Its parent has not finished, so its rule is still waiting."),
            ({"run": "failed"}, "A scheduled task keeps its run open."),
        ],
    ),
    Fix(
        name="06.which_limit",
        question="After an outage, three days' runs start together. Two copies of `load` at once "
        "would lock the sales table. Set a limit so that:",
        misconception="`max_active_tasks` or `max_active_runs` is the way to limit one task.",
        case=Scenario(backlog, runs=3),
        at=25,
        view="timeline",
        explain="load",
        controls=["max_active_tasks", "max_active_runs", "load.max_active_tis_per_dag"],
        goals={
            "only one `load` runs at a time": lambda run: most_at_once(run, "load") == 1,
            "all three days still `fetch` at the same time": lambda run: (
                most_at_once(run, "fetch") == 3
            ),
            "every day is loaded, after its `fetch`": lambda run: all(
                day.ran("load") and waited(day, "load", "fetch") for day in run.at(inf).runs
            ),
        },
        solution={"load.max_active_tis_per_dag": 1},
        hints=[
            "Two of these limits belong to the DAG, and cannot tell `fetch` from `load`.",
            "In a limit's name, “tis” is task instances and “per_dag” is over all runs.",
        ],
        reason="The narrowest limit that protects the table leaves all other work free. If "
        "another DAG wrote to that table too, you would need a pool.",
        mistakes=[
            ({"max_active_runs": 1}, "That is safe, but it holds back whole runs."),
            (
                {"max_active_tasks": 1},
                "On Airflow 3 that counts within each run. On 2.11 it holds back `fetch` too.",
            ),
        ],
    ),
    Predict(
        name="06.big_and_small",
        question="A new DAG, in a pool of 3 slots. `rebuild` needs 2 slots and has priority 10. "
        "`invoices` needs 2 and has priority 5. `count` needs 1 and has priority 1. Each takes "
        "40 s. What are the states 20 s in?",
        misconception="A pool counts tasks, and nobody overtakes a task of higher priority.",
        case=Scenario(month_end, pools={"db": 3}),
        at=20,
        view="timeline",
        ask=["rebuild", "invoices", "count"],
        hints=[
            "Hand out the slots in order of priority. How many are left after the first task?",
            "When a task does not fit, the scheduler goes on to the next.",
        ],
        reason="`rebuild` leaves one slot. `invoices` does not fit in it and `count` does. In a "
        "busy pool, small tasks can keep a big one waiting for a long time.",
        mistakes=[
            ({"invoices": "running"}, "A pool counts slots, and those two would need four."),
            ({"count": "scheduled"}, "Airflow does not save up slots for a task that is too big."),
        ],
    ),
]
