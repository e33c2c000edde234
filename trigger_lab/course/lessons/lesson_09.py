"""Sensors."""

from math import inf

from ...dag.dag import DAG
from ...dag.outcomes import Wait
from ...dag.tasks import Sensor, Task
from ...engine.scenario import Scenario
from ..exercises import Fix, Predict, Reach, waited

with DAG("jammed") as jammed:
    Task("prepare", duration=25) >> Task("export", pool="db")
    has_orders = Sensor("has_orders", pool="db", poke_interval=20, timeout=110)
    has_stock = Sensor("has_stock", pool="db", poke_interval=20, timeout=110)
    [has_orders, has_stock] >> Task("report")

with DAG("late_file") as late_file:
    Sensor("has_file", poke_interval=20, timeout=30, retries=2, retry_delay=20) >> Task("load")

with DAG("holiday") as holiday:
    Sensor("has_file", poke_interval=20, execution_timeout=30, soft_fail=True) >> Task("load")

with DAG("no_prices") as no_prices:
    sensor = Sensor("has_file", poke_interval=20, timeout=30, soft_fail=True)
    sensor >> [Task("load"), Task("tidy", trigger_rule="all_done")]

with DAG("optional_feeds") as optional_feeds:
    returns = Sensor("has_returns", mode="reschedule", poke_interval=20, timeout=30, soft_fail=True)
    [returns, Sensor("has_ads", soft_fail=True)] >> Task("report", trigger_rule="none_failed")

SENSORS = ("has_orders", "has_stock")
OPENING = Scenario(jammed, dict.fromkeys(SENSORS, Wait("export")), pools={"db": 2})
OPENING_AT = 90


def mended_jam() -> DAG:
    with DAG("jammed") as dag:
        Task("prepare", duration=25) >> Task("export", pool="db")
        has_orders = Sensor(
            "has_orders", pool="db", poke_interval=20, timeout=110, mode="reschedule"
        )
        has_stock = Sensor("has_stock", pool="db", poke_interval=20, timeout=110, mode="reschedule")
        [has_orders, has_stock] >> Task("report")
    return dag


EXERCISES = [
    Predict(
        name="09.late_file",
        question="The supplier's file lands after 75 seconds. The sensor's `timeout` is 30 "
        "seconds, but it has two retries. How does the night end?",
        misconception="A sensor's `timeout` is retried, or applies only in reschedule mode.",
        case=Scenario(late_file, {"has_file": Wait(75)}),
        view="timeline",
        ask=["has_file", "load"],
        hints=[
            "`timeout` says how long the file is worth waiting for.",
            "Retries are for things that break. Did anything break?",
        ],
        reason="The poke at 0:40 says no and is past the timeout, so the sensor fails for good "
        "with both retries unused.",
        mistakes=[
            ({"has_file": "success"}, "`timeout` holds in every mode, and is not retried."),
            ({"has_file": "skipped"}, "By default, giving up is a failure."),
            ({"load": "skipped"}, "Rules treat a failed sensor like any failed task."),
        ],
    ),
    Reach(
        name="09.holiday",
        question="On holidays no file comes. This sensor has `soft_fail=True`, and yet the run "
        "is red. Make it give up quietly.",
        misconception="`soft_fail` softens `execution_timeout` as it does `timeout`.",
        case=Scenario(holiday, {"has_file": Wait()}),
        controls={
            "has_file.execution_timeout": [30, 90, None],
            "has_file.timeout": [50, 7 * 86400],
        },
        explain="has_file",
        goal={"has_file": "skipped", "load": "skipped", "run": "success"},
        solution={"has_file.timeout": 50, "has_file.execution_timeout": 90},
        hints=["Which of the two limits ends the sensor now?", "The other must run out first."],
        reason="`soft_fail` acts when the sensor itself gives up, so its `timeout` must come "
        "before any `execution_timeout`.",
        mistakes=[
            ({"has_file.timeout": 50}, "`execution_timeout` still strikes first."),
            ({"has_file.execution_timeout": 90}, "That is the same failure, a minute later."),
        ],
    ),
    Predict(
        name="09.below_a_soft_fail",
        question="No file comes to a sensor with `soft_fail=True`. Does `tidy` still run?",
        misconception="`soft_fail` skips everything below the sensor, whatever the rules.",
        case=Scenario(no_prices, {"has_file": Wait()}),
        ask=["tidy", "run"],
        hints=["Work out the sensor's state, then ask each child's rule."],
        reason="The sensor skips only itself. Each child then follows its own rule.",
        mistakes=[
            ({"tidy": "skipped"}, "That was Airflow 1.10, and many tutorials still say so."),
            ({"tidy": "upstream_failed"}, "Despite the name, a soft fail is no failure."),
            ({"run": "failed"}, "No leaf is failed or upstream_failed."),
        ],
    ),
    Fix(
        name="09.jam",
        question="Both sensors wait for what `export` writes, and the pool `db` has two slots. "
        "Edit the cell above so that:",
        misconception="Waiting is free, and priority or patience will clear a full pool.",
        case=OPENING,
        explain="report",
        at=OPENING_AT,
        vary={"pools.db": [2, 1]},
        goals={
            "both sensors succeed and `report` runs, even with one slot in `db`": lambda run: all(
                run.at(inf).states.get(name) == "success" for name in (*SENSORS, "report")
            ),
            "`export` stays in the pool `db`": lambda run: run.plan.tasks["export"].pool == "db",
            "`export` still waits for `prepare`, and `report` for the sensors": lambda run: (
                waited(run.at(inf), "export", "prepare") and waited(run.at(inf), "report", *SENSORS)
            ),
        },
        solution=mended_jam,
        hints=[
            "Who has the slots at 0:25, when `export` is ready?",
            "A sensor needs a slot only for the moment of a poke. Change how both of them wait.",
        ],
        reason="`export` gets a slot once the sensors stop holding on to them. Reschedule mode, "
        "`deferrable=True` and another pool for the sensors all do that.",
        mistakes=[
            ({"export.priority_weight": 100}, "Priority orders the queue. It evicts nobody."),
            ({"has_orders.soft_fail": True}, "`soft_fail` only changes the colour of the jam."),
            ({"export.pool": "default_pool"}, "The pool is there to protect the database."),
            (
                {"has_orders.mode": "reschedule", "has_stock.mode": "poke"},
                "One poking sensor can still fill a smaller pool.",
            ),
        ],
    ),
    Predict(
        name="09.broken_poke",
        question="A new DAG, with `soft_fail=True` on both sensors. The returns file never comes. "
        "The ads server refuses the password, so that sensor's poke raises an ordinary error.",
        misconception="`soft_fail` turns every failure of a sensor into a skip.",
        case=Scenario(optional_feeds, {"has_returns": Wait(), "has_ads": "failed"}),
        ask=["has_returns", "has_ads", "report"],
        hints=["Which of the two sensors gives up waiting, and which one breaks?"],
        reason="`soft_fail` excuses a file that did not come. A broken check still fails, and "
        "`none_failed` does not let a failure through.",
        mistakes=[
            ({"has_ads": "skipped"}, "`soft_fail` does not cover an ordinary error in a poke."),
            ({"has_returns": "failed"}, "`soft_fail` works in reschedule mode too."),
            ({"has_returns": "up_for_reschedule"}, "The timeout clock runs on between pokes."),
            ({"report": "success"}, "`none_failed` accepts the skip, but not the failure."),
        ],
    ),
]
