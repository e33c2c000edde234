from trigger_lab import PerItem

ONE_FAILS = {"load": PerItem("success", "failed", "success")}
SENT = {"report": "success", "run": "success"}

CLAIMS = [
    (
        "orders",
        ONE_FAILS,
        {"load[0]": "success", "load[2]": "success", "report": "upstream_failed"},
    ),
    ("orders", ONE_FAILS | {"report.trigger_rule": "all_done"}, SENT),
    ("orders", ONE_FAILS | {"report.trigger_rule": "one_success"}, SENT),
    ("orders", {"load": PerItem()}, {"load": "skipped", "report": "skipped"}),
    ("orders", {"load": PerItem(), "report.trigger_rule": "none_failed"}, SENT),
    ("orders", {"files": "failed", "load.trigger_rule": "all_done"}, {"load": "upstream_failed"}),
    (
        "invoices",
        {"bill.render": "failed"},
        {"bill.send": "upstream_failed", "archive": "upstream_failed"},
    ),
]
