COUNTS = {"delete.on_failure_fail_dagrun": True}
STAYS_UP = {"forecast": "success", "delete": "failed"}

CLAIMS = [
    ("cluster", {}, {"delete": "success", "run": "success"}),
    ("cluster", {"delete.trigger_rule": "always"}, {"delete": "success", "run": "success"}),
    ("cluster", {"delete.trigger_rule": "all_success"}, {"delete": "upstream_failed"}),
    ("paged", {}, {"page": "success", "run": "success"}),
    ("teardown", {}, {"delete": "success", "run": "failed"}),
    ("teardown", STAYS_UP, {"run": "success"}),
    ("teardown", COUNTS, {"run": "success"}),
    ("teardown", COUNTS | STAYS_UP, {"run": "failed"}),
    ("teardown", {"create": "skipped"}, {"delete": "skipped"}),
]
