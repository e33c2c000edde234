CLAIMS = [
    (
        "prices",
        {},
        dict.fromkeys(("rate_file", "convert", "publish"), "skipped") | {"run": "success"},
    ),
    ("prices", {"rate_file.soft_fail": False}, {"rate_file": "failed", "run": "failed"}),
    ("prices", {"rate_file.retries": 2}, {"rate_file": "skipped", "run": "success"}),
]
