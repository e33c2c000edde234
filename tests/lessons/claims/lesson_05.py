LOOPHOLE = {"merge.trigger_rule": "all_done_setup_success"}

CLAIMS = [
    ("evening", {}, {"photos": "success", "report": "upstream_failed", "run": "failed"}),
    ("nightly", {}, {"merge": "skipped", "report": "skipped", "run": "success"}, "3.4", "3.1"),
    ("nightly", {"fail_fast": False}, {"report": "upstream_failed", "run": "failed"}),
    ("nightly", LOOPHOLE | {"orders": "skipped"}, {"merge": "success"}),
    ("nightly", LOOPHOLE, {"merge": "skipped"}, "3.4", "3.1"),
    ("audited", {}, {"audit": "failed", "run": "failed"}),
    ("audited", {"audit.on_failure_fail_dagrun": False}, {"run": "success"}, "3.4", "3.1"),
]
