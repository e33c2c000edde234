CLAIMS = [
    ("nightly", {"load": "failed"}, {"cleanup": "success", "run": "success"}),
    (
        "nightly",
        {"load": "failed", "cleanup.trigger_rule": "all_success"},
        {"cleanup": "upstream_failed", "run": "failed"},
    ),
]
