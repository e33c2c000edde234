"""Mysteries. Exercise names and DAG ids are on show, so they name symptoms and never causes."""

import warnings
from math import inf

from ...dag.dag import DAG
from ...dag.groups import TaskGroup
from ...dag.outcomes import PerItem, PerRun, Wait
from ...dag.states import RUNNING
from ...dag.tasks import Branch, Sensor, ShortCircuit, Task
from ...engine.scenario import Repair, Scenario
from ...engine.trace import Cause
from ...run import Run
from ..exercises import Diagnose, Fix, Predict, Suspect, waited

with DAG("prices") as prices:
    rates = Sensor("rate_file", poke_interval=20, timeout=50, soft_fail=True)
    [rates, Task("catalogue")] >> Task("convert") >> Task("publish")

with DAG("sales") as sales:
    merge = Branch("pick") >> [Task("full"), Task("delta")] >> Task("merge")
    merge >> Task("report", trigger_rule="none_failed_min_one_success")

with DAG("photos") as photos:
    download, resize = Task("download", duration=30), Task("resize", duration=30)
    tidy = Task("tidy", trigger_rule="always", priority_weight=10)
    download >> resize >> [Task("upload"), tidy]

with DAG("billing") as billing:
    render = Task("export") >> Task("render", retries=1, retry_delay=15)
    render >> Task("send") >> Task("alert", trigger_rule="one_failed")

with DAG("search", max_active_tasks=3) as search:
    readers = [Task(name, pool="db", priority_weight=10) for name in ("orders", "stock")]
    [*readers, Task("reindex", pool="db", pool_slots=4)] >> Task("publish")

with DAG("refunds") as refunds:
    pay = Task("lock") >> ShortCircuit("any_due") >> Task("pay")
    pay >> Task("unlock", trigger_rule="none_failed")

with DAG("payments", dagrun_timeout=150, fail_fast=True) as payments:
    Task("charge", duration=45, execution_timeout=90) >> Task("receipts")
    Task("banner", duration=20, priority_weight=10)

with DAG("shipping") as shipping:
    Task("pack", duration=25) >> Task("labels", pool="ftp")
    Sensor("wait_file", pool="ftp", poke_interval=20, timeout=70) >> Task("dispatch")

with DAG("stock", max_active_runs=2) as stock:
    extract = Task("extract", wait_for_downstream=True)
    extract >> [Task("load", depends_on_past=True), Task("mail")]

with DAG("revenue") as revenue:
    with TaskGroup("shops") as shops:
        Task("load").expand(Task("files")) >> Task("count", trigger_rule="all_done")
    shops >> Task("publish")

# The simulator's warning about this DAG would solve the mystery.
with (
    warnings.catch_warnings(action="ignore", category=UserWarning),
    DAG("ledger", max_active_runs=2, default_args={"depend_on_past": True}) as ledger,
):
    balance = Task("fetch") >> Task("balance", trigger_rule="none_failed")
    balance >> Task("tidy", trigger_rule="all_done")

with DAG("newsletter") as newsletter:
    Task("query") >> Task("compose") >> Task("log_result", trigger_rule="one_done")

OPENING = Scenario(prices, {"rate_file": Wait()})
SALES = Scenario(sales, {"pick": ["delta"]})
PHOTOS = Scenario(photos)
BILLING = Scenario(billing, {"render": "failed"})
SEARCH = Scenario(search, pools={"db": 3})
REFUNDS = Scenario(refunds, {"any_due": False})
PAYMENTS = Scenario(payments, {"banner": "failed"})
SHIPPING = Scenario(shipping, {"wait_file": Wait("labels")}, pools={"ftp": 1})
STOCK = Scenario(stock, {"mail": PerRun("failed", "success")}, runs=2)
REVENUE = Scenario(revenue, {"shops.load": PerItem("success", "failed", "success")})
LEDGER = Scenario(ledger, {"balance": PerRun("failed", "success")}, runs=2)

ENDS = ["success", "failed"]
CLEAR_TODAY = (Repair("clear", "extract", 1),)
MARK_MAIL = (Repair("mark_success", "mail", 0),)
CLEAR_MAIL = (Repair("clear", "mail", 0, outcome="success"),)


def broke(run: Run) -> bool:
    return "failed" in run.states.values()


def failure_shows(run: Run) -> bool:
    return not broke(run) or run.state == "failed"


def ran_alone(run: Run, task_id: str) -> bool:
    moments = (run.at(time).states for time in run.trace.moments() if time < inf)
    return all(list(m.values()).count(RUNNING) == 1 for m in moments if m[task_id] is RUNNING)


def balances_add_up(run: Run) -> bool:
    first, second = run.runs
    return first.states["balance"] == "success" or not second.ran("balance")


EXERCISES = [
    Diagnose(
        name="11.no_sales",
        question="“Since we split the load in two, no sales have reached the report. I gave "
        "`report` the rule that everyone recommends, and nothing has failed.”",
        misconception="The rule for a join can go on any task below the branch.",
        case=SALES,
        explain="report",
        suspects=[
            Suspect(
                "`pick` chose `delta` and not `full`",
                {"pick": ["full"]},
                "Either choice leaves one side skipped.",
            ),
            Suspect(
                "`merge` has no rule of its own",
                {"merge.trigger_rule": "none_failed"},
                "So it has `all_success`, and one skipped parent skips it.",
            ),
            Suspect(
                "the rule of `report` needs a success",
                {"report.trigger_rule": "none_failed"},
                "A looser rule would start `report`, but still with no merged sales to read.",
            ),
        ],
        cured=lambda run: run.ran("merge") and run.ran("report"),
        hints=[
            "`full` was meant to be skipped. Which is the first task that was not?",
            "What does the default rule do with one skipped parent?",
        ],
        reason="The rule belongs where the two sides meet.",
        then=Fix(
            name="11.no_sales_repair",
            question="Set the rules so that:",
            misconception="Any rule that gets the join to run will do.",
            case=SALES,
            explain="merge",
            controls=["merge.trigger_rule", "report.trigger_rule"],
            vary={"pick": [["delta"], ["full"], ["full", "delta"], []], "delta": ENDS},
            goals={
                "the chosen loads are merged and reported, unless one fails": lambda run: (
                    broke(run)
                    or not (run.ran("full") or run.ran("delta"))
                    or (run.ran("merge") and run.ran("report"))
                ),
                "after a failure, or with no load at all, neither task runs": lambda run: (
                    (not broke(run) and (run.ran("full") or run.ran("delta")))
                    or not (run.ran("merge") or run.ran("report"))
                ),
                "a failure turns the run red": failure_shows,
            },
            solution={"merge.trigger_rule": "none_failed_min_one_success"},
            hints=["`pick` may choose one side, both or neither."],
            reason="It was the right rule, one task too late.",
            mistakes=[
                ({"merge.trigger_rule": "one_success"}, "One success hides the other's failure."),
                ({"merge.trigger_rule": "none_failed"}, "Two skips count as no failure."),
                ({"merge.trigger_rule": "all_done"}, "`all_done` lets failures through."),
            ],
        ),
    ),
    Diagnose(
        name="11.full_disk",
        question="“The disk fills up with the temporary files of `resize`. `tidy` should delete "
        "them, and it has succeeded every night for a month.”",
        misconception="`always` means after the parents, whatever became of them.",
        case=PHOTOS,
        view="timeline",
        explain="tidy",
        suspects=[
            Suspect(
                "`tidy` has the highest priority",
                {"tidy.priority_weight": 1},
                "Priority only orders tasks that are already allowed to start.",
            ),
            Suspect(
                "`resize` is slower than `tidy`",
                {"resize.duration": 5},
                "See when `tidy` starts: `resize` has not even begun.",
            ),
            Suspect(
                "`tidy` has the rule `always`",
                {"tidy.trigger_rule": "all_success"},
                "That rule does not wait for parents.",
            ),
        ],
        cured=lambda run: run.ran("tidy") and waited(run, "tidy", "resize"),
        hints=[
            "The states are all fine. Compare the start times.",
            "What allowed `tidy` to start before its parent?",
        ],
        reason="`tidy` swept an empty folder at the start of every run.",
        then=Fix(
            name="11.full_disk_repair",
            question="Change `tidy` so that:",
            misconception="Clean-up is needed only after a success.",
            case=PHOTOS,
            explain="tidy",
            controls=["tidy.trigger_rule", "tidy.priority_weight"],
            vary={"download": ENDS, "resize": [*ENDS, "skipped"]},
            goals={
                "it starts only once `resize` is over": lambda run: waited(run, "tidy", "resize"),
                "it runs every night, however the others end": lambda run: run.ran("tidy"),
            },
            solution={"tidy.trigger_rule": "all_done"},
            hints=["A failed download leaves files too, and leaves `resize` upstream_failed."],
            reason="`tidy` now waits, then runs. `upload` is a leaf too, so failures still show.",
            mistakes=[
                ({"tidy.trigger_rule": "all_success"}, "A failure leaves files behind as well."),
                ({"tidy.trigger_rule": "one_done"}, "`one_done` does not count upstream_failed."),
            ],
        ),
    ),
    Diagnose(
        name="11.quiet_pager",
        question="“No invoices went out. There was a line in the team chat, but the pager, which "
        "rings for failed runs, stayed quiet.”",
        misconception="A failed task fails the run.",
        case=BILLING,
        suspects=[
            Suspect(
                "`alert` ended without an error",
                {"alert": "failed"},
                "It is the only leaf, so its success is the run's.",
            ),
            Suspect(
                "`render` has a retry",
                {"render.retries": 0},
                "A retry delays a failure. Once it is used up, the task is failed like any other.",
            ),
            Suspect(
                "`send` is upstream_failed, not failed",
                {"send.trigger_rule": "all_done", "send": "failed"},
                "The two count alike, for `one_failed` and for the run.",
            ),
        ],
        cured=lambda run: run.state == "failed",
        hints=[
            "Which tasks does Airflow look at when it gives the run a state?",
            "This DAG has one leaf.",
        ],
        reason="Adding the chat message switched the pager off.",
        then=Fix(
            name="11.quiet_pager_repair",
            question="Change `alert` so that:",
            misconception="An alert task should succeed.",
            case=BILLING,
            controls=["alert", "alert.trigger_rule"],
            vary={"render": ["failed", "success"], "send": ENDS},
            goals={
                "it posts when a task fails, and only then": lambda run: (
                    run.ran("alert") == (run.states["send"] != "success")
                ),
                "it reports on the whole night": lambda run: waited(run, "alert", "send"),
                "the run is red on exactly those nights": lambda run: (
                    (run.state == "failed") == (run.states["send"] != "success")
                ),
            },
            solution={"alert": "failed"},
            hints=["Its code can post the message and then raise an error."],
            reason="An alert that fails on purpose is a watcher. On good nights it is skipped.",
            mistakes=[
                ({"alert.trigger_rule": "all_success"}, "The run is red, but nobody is told."),
                ({"alert": "skipped"}, "A skipped leaf leaves the run green."),
            ],
        ),
    ),
    Diagnose(
        name="11.stale_search",
        question="“The shop's search still shows yesterday's products. `reindex` was due six "
        "hours ago. The Pools page shows `db` with 3 slots, all free.”",
        misconception="A scheduled task starts as soon as its pool has room.",
        case=SEARCH,
        explain="reindex",
        suspects=[
            Suspect(
                "`orders` and `stock` outrank `reindex`",
                {"orders.priority_weight": 1, "stock.priority_weight": 1},
                "They finished hours ago, and nobody else is in the queue.",
            ),
            Suspect(
                "`max_active_tasks` is 3, for four tasks",
                {"max_active_tasks": 16},
                "That limit counts tasks that are queued or running, and now there are none.",
            ),
            Suspect(
                "three tasks share one pool",
                {"orders.pool": "default_pool", "stock.pool": "default_pool"},
                "The other two have given their slots back.",
            ),
            Suspect(
                "`reindex` asks for 4 slots",
                {"reindex.pool_slots": 1},
                "The pool has 3, so there will never be room.",
            ),
        ],
        cured=lambda run: run.ran("reindex"),
        hints=["Scheduled means that its rule is met.", "Hold the file against the Pools page."],
        reason="Airflow raises no error for this. The task just stays scheduled.",
        then=Fix(
            name="11.stale_search_repair",
            question="The pool was cut from 4 slots to 3 last week. Change `reindex` so that:",
            misconception="The way out of a pool problem is to leave the pool.",
            case=SEARCH,
            view="timeline",
            explain="reindex",
            controls=["reindex.pool_slots", "reindex.pool", "reindex.priority_weight"],
            vary={"orders.duration": [10, 30]},
            goals={
                "the run finishes": lambda run: run.state == "success",
                "it has the database to itself": lambda run: ran_alone(run, "reindex"),
            },
            solution={"reindex.pool_slots": 3},
            hints=["Why would someone have asked for 4 slots in a pool of 4?"],
            reason="A task that takes every slot of a pool runs alone in it.",
            mistakes=[
                ({"reindex.pool": "default_pool"}, "Outside the pool, nothing keeps them apart."),
                ({"reindex.pool_slots": 1}, "That leaves slots for the others."),
            ],
        ),
    ),
    Diagnose(
        name="11.locked_table",
        question="“On days without refunds the accounts table stays locked, and the morning "
        "shift cannot work. I made sure that `unlock` accepts a skipped parent.”",
        misconception="A task's own rule always has the last word.",
        case=REFUNDS,
        explain="unlock",
        suspects=[
            Suspect(
                "`unlock` has `none_failed`, not `all_done`",
                {"unlock.trigger_rule": "all_done"},
                "Both rules accept a skipped parent.",
            ),
            Suspect(
                "`any_due` reaches past its own child",
                {"any_due.ignore_downstream_trigger_rules": False},
                "A short circuit skips everything below it.",
            ),
            Suspect(
                "`pay` has the default rule",
                {"pay.trigger_rule": "none_failed"},
                "Its parent succeeded, so no rule skipped `pay`.",
            ),
        ],
        cured=lambda run: run.ran("unlock"),
        hints=[
            "By its rule, `unlock` should have run. Who else can write skipped?",
            "Look at the kind of operator that `any_due` is.",
        ],
        reason="The rule of `unlock` was never asked.",
        then=Fix(
            name="11.locked_table_repair",
            question="Change the settings so that:",
            misconception="A repair is done when last night's case works.",
            case=REFUNDS,
            explain="unlock",
            controls=["any_due.ignore_downstream_trigger_rules", "unlock.trigger_rule"],
            vary={"any_due": [False, True], "pay": ENDS},
            goals={
                "`unlock` runs every night": lambda run: run.ran("unlock"),
                "it waits until `pay` is over": lambda run: waited(run, "unlock", "pay"),
            },
            solution={
                "any_due.ignore_downstream_trigger_rules": False,
                "unlock.trigger_rule": "all_done",
            },
            hints=["First let the rule be asked.", "Then think of a night when `pay` fails."],
            reason="A failed `pay` now ends in a green run, though. Making `unlock` a teardown "
            "(lesson 04) avoids that, and a short circuit spares teardowns.",
            mistakes=[
                ({"unlock.trigger_rule": "always"}, "`always` would unlock before the work."),
                (
                    {
                        "any_due.ignore_downstream_trigger_rules": False,
                        "unlock.trigger_rule": "none_failed",
                    },
                    "That mends quiet days, but a failure still leaves the lock on.",
                ),
            ],
        ),
    ),
    Diagnose(
        name="11.half_charged",
        question="“`charge` stopped with half of the cards charged. Its own code raised no error, "
        "and it works when I run it again.”",
        misconception="A task can be harmed only by the tasks above it.",
        case=PAYMENTS,
        view="timeline",
        explain="charge",
        suspects=[
            Suspect(
                "the DAG stops at its first failure",
                {"fail_fast": False},
                "`fail_fast` (`fail_stop` in 2.11) fails whatever is running, related or not.",
            ),
            Suspect(
                "`charge` has an `execution_timeout`",
                {"charge.execution_timeout": None},
                "It was stopped long before its 90 seconds were up.",
            ),
            Suspect(
                "`banner` has the higher priority",
                {"banner.priority_weight": 1},
                "Priority never pushes out a task that is running.",
            ),
            Suspect(
                "the DAG has a `dagrun_timeout`",
                {"dagrun_timeout": None},
                "The run was over long before its 150 seconds were up.",
            ),
        ],
        cured=lambda run: run.states["charge"] == "success",
        hints=[
            "What else happened at the moment when `charge` stopped?",
            "No arrow joins the two tasks, so look at what they share.",
        ],
        reason="A broken advert interrupted the payments.",
        then=Fix(
            name="11.half_charged_repair",
            question="Change the settings so that:",
            misconception="A trigger rule can shield a task from `fail_fast`.",
            case=PAYMENTS,
            explain="receipts",
            controls=["fail_fast", "receipts.trigger_rule"],
            vary={"banner": ["failed", "success"], "charge": ENDS},
            goals={
                "`charge` is never interrupted": lambda run: (
                    run.at(40).states["charge"] != "failed"
                ),
                "receipts go out if, and only if, `charge` succeeds": lambda run: (
                    run.ran("receipts") == (run.states["charge"] == "success")
                ),
            },
            solution={"fail_fast": False},
            hints=["Only teardowns are spared, and `charge` is not one."],
            reason="`banner` is a leaf, so its failure still turns the run red.",
            mistakes=[
                (
                    {"fail_fast": True, "receipts.trigger_rule": "all_done"},
                    "No rule shields a task from `fail_fast`.",
                ),
            ],
        ),
    ),
    Diagnose(
        name="11.just_too_late",
        question="“`wait_file` gives up every night, and `labels` writes the file just afterwards. "
        "What bad luck!” The pool `ftp` has 1 slot.",
        misconception="A sensor that times out needs more time.",
        case=SHIPPING,
        view="timeline",
        explain="wait_file",
        suspects=[
            Suspect(
                "the sensor's `timeout` is too short",
                {"wait_file.timeout": 150},
                "The file would come just after the new timeout.",
            ),
            Suspect(
                "the sensor pokes too seldom",
                {"wait_file.poke_interval": 5},
                "There is no file to find for as long as it pokes.",
            ),
            Suspect(
                "the sensor is in poke mode",
                {"wait_file.mode": "reschedule"},
                "In that mode, the default, it keeps its slot between pokes.",
            ),
            Suspect(
                "`labels` has a low priority",
                {"labels.priority_weight": 100},
                "The sensor was running before `labels` was ready, and is not pushed out.",
            ),
        ],
        cured=lambda run: run.ran("dispatch"),
        hints=[
            "`pack` finished early. What was `labels` waiting for?",
            "Who had the only slot, and what did it do with it?",
        ],
        reason="The sensor waited for `labels`, and `labels` waited for the sensor's slot.",
        then=Fix(
            name="11.just_too_late_repair",
            question="The carrier allows one connection, so both tasks stay in `ftp`. See that:",
            misconception="A sensor that no longer fails has been repaired.",
            case=SHIPPING,
            view="timeline",
            explain="wait_file",
            controls={
                "wait_file.mode": None,
                "wait_file.timeout": [70, 150],
                "wait_file.soft_fail": None,
            },
            vary={"labels": ENDS},
            goals={
                "parcels go out whenever the labels are made": lambda run: (
                    run.states["labels"] != "success" or run.ran("dispatch")
                ),
            },
            solution={"wait_file.mode": "reschedule"},
            hints=["The sensor needs the connection only while it pokes."],
            reason="Between pokes the slot is free, and `labels` takes it.",
            mistakes=[
                ({"wait_file.soft_fail": True}, "The run turns green, and no parcel leaves."),
                ({"wait_file.timeout": 150}, "The two only wait for each other for longer."),
            ],
        ),
    ),
    Diagnose(
        name="11.no_start",
        question="“Today's run says running, but not one task has started. `extract` has no "
        "parents, and yesterday it succeeded.”",
        misconception="Only a task's own past can hold it back.",
        case=STOCK,
        view="grid",
        explain="extract",
        suspects=[
            Suspect(
                "`load` has `depends_on_past`",
                {"load.depends_on_past": False},
                "Yesterday's `load` succeeded, and a child cannot hold back its parent that way.",
            ),
            Suspect(
                "`max_active_runs` is 2",
                {"max_active_runs": 16},
                "Today's run is running, so it has got past that limit.",
            ),
            Suspect(
                "yesterday's `mail` failed",
                {"mail": "success"},
                "`wait_for_downstream` makes `extract` wait for all its children of yesterday.",
            ),
        ],
        cured=lambda run: run.ran("extract"),
        hints=[
            "No state, and no parents to wait for: look at the column before.",
            "Read the arguments of `extract`.",
        ],
        reason="Every later run would queue up behind this one.",
        then=Fix(
            name="11.no_start_repair",
            question="The mail server is back. Act so that:",
            misconception="Clearing the task that is stuck sets it going.",
            case=STOCK,
            view="grid",
            explain="extract",
            controls={
                "repairs": [(), CLEAR_TODAY, MARK_MAIL, CLEAR_MAIL],
                "extract.wait_for_downstream": None,
            },
            goals={
                "today's run finishes": lambda run: run.state == "success",
                "yesterday's mail is really sent": lambda run: (
                    run.runs[0].states["mail"] == "success"
                    and run.runs[0].history("mail")[-1].cause is not Cause.MARKED
                ),
            },
            solution={"repairs": CLEAR_MAIL},
            hints=["The obstacle is in run 1, not in run 2."],
            reason="To keep a mail from blocking tomorrow again, move it below `load`: only "
            "direct children count.",
            mistakes=[
                ({"repairs": CLEAR_TODAY}, "It has no state to clear, and waits as before."),
                ({"repairs": MARK_MAIL}, "Marking runs no code, and leaves that run red."),
            ],
        ),
    ),
    Diagnose(
        name="11.low_total",
        question="“The revenue that we published lacks one of our three shops. How could "
        "`publish` start? I wrote `shops >> publish`, with the default rule.” The code "
        "below spells out the arrows that this drew.",
        misconception="`group >> task` makes the task depend on everything in the group.",
        case=REVENUE,
        explain="publish",
        suspects=[
            Suspect(
                "two of the three loads succeeded",
                {"shops.load": "failed"},
                "There is no vote. Even with three failures, `publish` would start.",
            ),
            Suspect(
                "the last task of the group is lenient",
                {"shops.count.trigger_rule": "all_success"},
                "An arrow from a group starts at its leaves, so `publish` sees only `count`.",
            ),
            Suspect(
                "the failed load was not the last in the list",
                {"shops.load": PerItem("success", "success", "failed")},
                "Each instance is a parent of `count`, wherever it stands in the list.",
            ),
        ],
        cured=lambda run: not run.ran("publish"),
        hints=[
            "List the direct parents of `publish`.",
            "How did that parent succeed, below a failure?",
        ],
        reason="`all_done` turned a failure into a success on its way out of the group.",
        then=Fix(
            name="11.low_total_repair",
            question="A shop with no sales skips its load, and on holidays there are no files. "
            "Set the rules so that:",
            misconception="Going back to the default rule is always safe.",
            case=REVENUE,
            explain="publish",
            controls=["shops.count.trigger_rule", "publish.trigger_rule"],
            vary={
                "shops.load": [
                    PerItem("success", "failed", "success"),
                    PerItem("success", "skipped", "success"),
                    PerItem(),
                    "success",
                ]
            },
            goals={
                "nothing is published after a failed load": lambda run: (
                    not (broke(run) and run.ran("publish"))
                ),
                "a failure turns the run red": failure_shows,
                "when nothing fails, on holidays too, `count` and `publish` run": lambda run: (
                    broke(run) or (run.ran("shops.count") and run.ran("publish"))
                ),
            },
            solution={"shops.count.trigger_rule": "none_failed"},
            hints=["A task that is mapped over an empty list is skipped."],
            reason="`count` had to accept skips. It never had to accept failures.",
            mistakes=[
                ({"shops.count.trigger_rule": "all_success"}, "One skipped shop now stops it."),
                (
                    {"shops.count.trigger_rule": "none_failed_min_one_success"},
                    "An empty list leaves no success to count.",
                ),
            ],
        ),
    ),
    Diagnose(
        name="11.wrong_balance",
        question="“Each day's balance builds on the day before, so we told Airflow to wait for "
        "it. Yesterday's failed, today's went ahead, and now the books are wrong.”",
        misconception="A DAG file that loads has no mistakes in its arguments.",
        case=LEDGER,
        view="grid",
        explain="balance",
        suspects=[
            Suspect(
                "yesterday's run ended green",
                {"tidy.trigger_rule": "all_success"},
                "That is a second fault, but a task looks at its own past, not at the run's.",
            ),
            Suspect(
                "`balance` has the rule `none_failed`",
                {"balance.trigger_rule": "all_success"},
                "A rule judges this run's parents, and cannot overrule a wait for the past.",
            ),
            Suspect(
                "two runs may be active at once",
                {"max_active_runs": 1},
                "Today's run would start later, and then go ahead just the same.",
            ),
            Suspect(
                "`default_args` does nothing here",
                {f"{name}.depends_on_past": True for name in ledger.task_dict},
                "The key is `depends_on_past`, and the file says `depend_on_past`.",
            ),
        ],
        cured=balances_add_up,
        hints=[
            "If the setting worked, could any rule or limit let `balance` start?",
            "Read the file letter by letter.",
        ],
        reason="An operator refuses an unknown argument, but an unknown key in `default_args` is "
        "ignored without a word.",
        then=Fix(
            name="11.wrong_balance_repair",
            question="Correcting the key would hold back every task. Set it only where needed:",
            misconception="One run at a time is the same as waiting for yesterday's success.",
            case=LEDGER,
            view="grid",
            explain="balance",
            controls=["fetch.depends_on_past", "balance.depends_on_past", "max_active_runs"],
            vary={
                "balance": [PerRun("failed", "success"), "success"],
                "fetch": ["success", PerRun("failed", "success")],
            },
            goals={
                "no balance is built on a day that has none": balances_add_up,
                "today's data is fetched, whatever happened yesterday": lambda run: run.ran(
                    "fetch"
                ),
                "after a good day, today's balance is made": lambda run: (
                    broke(run.runs[0]) or run.ran("balance")
                ),
            },
            solution={"balance.depends_on_past": True},
            hints=["The setting looks at the same task in the previous run."],
            reason="On the task itself, the same slip would have been an import error.",
            mistakes=[
                (
                    {"fetch.depends_on_past": True},
                    "`fetch` then looks only at yesterday's `fetch`.",
                ),
                ({"max_active_runs": 1}, "That waits for yesterday to end, not to succeed."),
            ],
        ),
    ),
    Predict(
        name="11.next_incident",
        question="This DAG is up for review, and has not run yet. What happens on the first "
        "night that `query` fails?",
        misconception="Every final state counts as done for `one_done`.",
        case=Scenario(newsletter, {"query": "failed"}),
        ask=["log_result", "run"],
        hints=["What state does `compose` get?", "`one_done` wants a success or a failure."],
        reason="`one_done` does not count upstream_failed, so the only leaf is skipped: no "
        "newsletter, no log entry and no alarm.",
        mistakes=[
            ({"log_result": "success"}, "That would be `all_done`."),
            ({"log_result": "upstream_failed"}, "An unmet `one_done` always skips."),
            ({"run": "failed"}, "A skipped leaf leaves the run green."),
        ],
    ),
]
