JOIN, SAFE = "publish.trigger_rule", "none_failed_min_one_success"
ONE_FAILS = {"pick": ["prices", "stock"], "stock": "failed"}
# The table of fixes: the join's state when one of two picked parts fails, and when none is picked.
FIXES = {
    "one_success": ("success", "skipped"),
    "all_done": ("success", "success"),
    "none_failed": ("upstream_failed", "success"),
    SAFE: ("upstream_failed", "skipped"),
}
EAGER = {"stock.trigger_rule": "always", "pick.duration": 30}

CLAIMS = [
    ("catalogue", {}, {"publish": "skipped", "run": "success"}),
    *(("catalogue", {JOIN: rule}, {"publish": "success"}) for rule in FIXES),
    *(
        ("catalogue", {JOIN: rule, **night}, {"publish": state})
        for rule, states in FIXES.items()
        for night, state in zip((ONE_FAILS, {"pick": []}), states, strict=True)
    ),
    ("catalogue", {JOIN: "all_done_min_one_success"}, {"publish": "skipped"}, "3.4", "3.1"),
    ("nested", {}, {"pick": "skipped", "prices": "skipped", "publish": "success"}),
    ("nested", {JOIN: SAFE}, {"publish": "skipped"}),
    ("catch_up", {}, {"publish": "success", "flush": "success"}),
    ("catalogue", EAGER, {"stock": "success"}, "3.4"),
    ("catalogue", EAGER, {"stock": "skipped"}, "3.1", "2.11"),
]
