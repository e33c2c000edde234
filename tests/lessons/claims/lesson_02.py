SLOW, LENIENT = {"orders.duration": 60}, {"merge.trigger_rule": "none_failed"}

CLAIMS = [
    ("sales", {}, {"web": "success", "market": "success", "report": "success", "run": "success"}),
    ("race", {}, {"merge": "upstream_failed", "run": "failed"}),
    ("race", SLOW, {"merge": "skipped", "run": "success"}),
    ("race", LENIENT, {"merge": "upstream_failed"}),
    ("race", SLOW | LENIENT, {"merge": "upstream_failed"}),
]
