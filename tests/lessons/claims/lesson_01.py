CLAIMS = [
    ("nightly", {}, {"merge": "skipped", "report": "skipped", "run": "success"}),
    ("stock", {}, {"notify": "success", "publish": "upstream_failed", "run": "failed"}),
]
