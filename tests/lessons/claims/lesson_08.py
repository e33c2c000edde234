from trigger_lab import Outcome, PerTry

ALERTED = {"orders": "failed", "report": "upstream_failed", "alert": "success"}
RECOVERED = {"orders": "success", "report": "success", "alert": "skipped"}

CLAIMS = [
    ("paged", {}, {"orders": "failed", "merge": "upstream_failed", "report": "upstream_failed"}),
    ("retried", {"orders": "failed"}, ALERTED),
    ("retried", {"orders": PerTry(Outcome("failed", retry=False), "success")}, ALERTED),
    (
        "retried",
        {"orders": PerTry("skipped", "success")},
        {"orders": "skipped", "alert": "skipped"},
    ),
    ("retried", {"orders": PerTry("failed", "failed", "success")}, RECOVERED),
    ("retried", {"orders": PerTry(Outcome(worker_dies=True), "success")}, RECOVERED),
]
