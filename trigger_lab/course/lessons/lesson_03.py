"""Branching."""

from ...dag.dag import DAG
from ...dag.tasks import Branch, ShortCircuit, Task
from ...engine.scenario import Scenario
from ..exercises import Fix, Predict, waited

with DAG("catalogue") as catalogue:
    Branch("pick") >> [Task("prices"), Task("stock", duration=40)] >> Task("publish")

with DAG("photos") as photos:
    resize, publish = Task("resize"), Task("publish", trigger_rule="none_failed_min_one_success")
    Branch("pick") >> [resize, publish, Task("audit", trigger_rule="all_done")]
    resize >> publish

with DAG("invoices") as invoices:
    ShortCircuit("any_new") >> Task("send") >> Task("sign_off")

with DAG("payout") as payout:
    book = Task("book")
    Branch("method") >> [Task("card", duration=30), Task("voucher")] >> book
    book >> Task("notify", trigger_rule="none_failed")

OPENING = Scenario(catalogue, {"pick": ["prices"]})
PARTS = ["prices", "stock"]
JOIN, LAST = "publish.trigger_rule", "sign_off.trigger_rule"
FORCES = "any_new.ignore_downstream_trigger_rules"

EXERCISES = [
    Predict(
        name="03.both_paths",
        question="Tonight `pick` chooses both parts. `prices` succeeds and `stock` fails.",
        misconception="`one_success` is a safe rule for a join.",
        case=OPENING.changed({"pick": PARTS, "stock": "failed", JOIN: "one_success"}),
        ask=["publish", "run"],
        hints=["What does `one_success` ask about the other parent?", "Which task is the leaf?"],
        reason="`publish` starts as soon as `prices` succeeds. Half a catalogue goes live, and the "
        "only leaf is green.",
        mistakes=[
            ({"publish": "upstream_failed"}, "After one success this rule looks no further."),
            ({"run": "failed"}, "`stock` is not a leaf, and the join did not pass its failure on."),
        ],
    ),
    Fix(
        name="03.the_join",
        question="Pick a rule for `publish`, so that:",
        misconception="Any rule that gets past the skipped parent mends the join.",
        case=OPENING,
        controls=[JOIN],
        explain="publish",
        vary={
            "pick": [["prices"], ["stock"], PARTS, []],
            "prices": ["success", "failed"],
            "stock": ["success", "failed"],
        },
        goals={
            "it runs when the picked parts succeed": lambda run: (
                run.ran("publish")
                or "failed" in run.states.values()
                or not any(map(run.ran, PARTS))
            ),
            "it waits for every picked part": lambda run: waited(run, "publish", *PARTS),
            "it does not run when a part fails": lambda run: (
                not run.ran("publish") or "failed" not in run.states.values()
            ),
            "it does not run when nothing was picked": lambda run: (
                not run.ran("publish") or any(map(run.ran, PARTS))
            ),
        },
        solution={JOIN: "none_failed_min_one_success"},
        hints=[
            "The rule must accept a skipped parent, and refuse a failed one.",
            "Two rules do that. They differ when every parent is skipped.",
        ],
        reason="It waits for all paths, accepts skips, refuses failures and needs one success.",
        mistakes=[
            ({JOIN: "one_success"}, "`one_success` is safe only while just one path is picked."),
            ({JOIN: "all_done"}, "`all_done` accepts failures as readily as skips."),
            ({JOIN: "none_failed"}, "Close. But when every part is skipped, none has failed."),
            ({JOIN: "all_done_min_one_success"}, "One skipped parent makes this rule skip."),
        ],
    ),
    Predict(
        name="03.not_picked",
        question="There are new photos, so `pick` returns `resize` alone. Nothing fails. "
        "What becomes of its other two children?",
        misconception="A branch skips every child that it did not name, unless the rule objects.",
        case=Scenario(photos, {"pick": ["resize"]}),
        ask=["publish", "audit"],
        hints=[
            "A branch sets its children's states itself. Does it read their rules?",
            "Would it make sense to skip a task that the picked path leads to?",
        ],
        reason="The branch skips `audit` without asking its rule. It spares `publish`, which lies "
        "below the picked task.",
        mistakes=[
            ({"audit": "success"}, "`all_done` would be met, but it is never asked."),
            ({"publish": "skipped"}, "A branch spares a child that lies below a picked task."),
        ],
    ),
    Fix(
        name="03.quiet_night",
        question="Tonight `any_new` returns False. Set the dropdowns so that:",
        misconception="A lenient rule protects a task from a short circuit.",
        case=Scenario(invoices, {"any_new": False}),
        controls=[LAST, FORCES],
        explain="sign_off",
        vary={"any_new": [False, True, "failed"], "send": ["success", "failed"]},
        goals={
            "`sign_off` runs when nothing fails, with or without invoices": lambda run: (
                run.ran("sign_off") or "failed" in run.states.values()
            ),
            "it does not run when a task fails": lambda run: (
                not run.ran("sign_off") or "failed" not in run.states.values()
            ),
        },
        solution={LAST: "none_failed", FORCES: False},
        hints=[
            "Change only the rule, and read why `sign_off` is still skipped.",
            "Once its rule is asked, `sign_off` has one parent, and that one is skipped.",
        ],
        reason="By default a short circuit forces a skip on everything below it. With the argument "
        "False it skips only `send`, and `none_failed` accepts that.",
        mistakes=[
            ({LAST: "none_failed", FORCES: True}, "The rule is right, but nobody asks it."),
            ({LAST: "all_done", FORCES: True}, "Not even `all_done` stops a forced skip."),
            ({LAST: "all_done", FORCES: False}, "`all_done` signs off a failed night too."),
            (
                {LAST: "none_failed_min_one_success", FORCES: False},
                "That rule needs a success, and the only parent is skipped.",
            ),
            (
                {LAST: "all_success", FORCES: False},
                "Now the rule is asked, and it passes skips on.",
            ),
        ],
    ),
    Predict(
        name="03.payout",
        question="A new DAG pays a refund. `method` picks `card`, which fails half a minute later.",
        misconception="A failure on the picked path always reaches the join.",
        case=Scenario(payout, {"method": ["card"], "card": "failed"}),
        ask=["book", "notify", "run"],
        hints=[
            "`book` has the default rule. Which of its parents ends first?",
            "A task keeps the first final state that its rule gives it.",
        ],
        reason="`voucher` is skipped at once, and so is `book`. `notify` sees no failure and tells "
        "the customer about a refund that is never paid. The only leaf is green.",
        mistakes=[
            ({"book": "upstream_failed"}, "The skip came first, and `all_success` acted on it."),
            ({"notify": "skipped"}, "A branch forces only its children. Here the rule decides."),
            ({"run": "failed"}, "The failure never got past `book`, so no leaf shows it."),
        ],
    ),
]
