CLAIMS = [
    ("loads", {}, {"report": "success", "run": "success"}),
    ("loads", {"pools.db": 0}, {"orders": "scheduled", "report": "none", "run": "running"}),
    ("loads", {"orders.pool_slots": 3}, {"orders": "scheduled", "run": "running"}),
    (
        "loads",
        {"pools.db": None, "dagrun_timeout": 45},
        {"orders": "skipped", "run": "failed"},
    ),
]
