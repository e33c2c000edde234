from datetime import date

from trigger_lab import PerRun, Repair

FAILS_FIRST = PerRun("failed", "success")
CLEARED = {"runs": 2, "balance": FAILS_FIRST}
CLEARED["repairs"] = (Repair("clear", "balance", 0, outcome="success"),)

CLAIMS = [
    ("stock", {}, {"balance": "success", "run": "success"}),
    ("stock", {"balance": FAILS_FIRST}, {"fetch": "success", "balance": "none", "run": "running"}),
    ("stock", {"balance": PerRun("skipped", "success")}, {"balance": "success", "run": "success"}),
    ("stock", CLEARED, {"balance": "success", "run": "success"}),
    ("stock", CLEARED | {"max_active_runs": 1}, {"balance": "none", "run": "running"}),
    (
        "stock",
        {"runs": 2, "balance": FAILS_FIRST, "fetch": PerRun("success", "skipped")},
        {"balance": "skipped", "run": "success"},
    ),
    (
        "stock",
        {"runs": 2, "balance": FAILS_FIRST, "balance.trigger_rule": "always"},
        {"balance": "none", "run": "running"},
    ),
    (
        "stock",
        {"runs": 2, "report": FAILS_FIRST, "fetch.wait_for_downstream": True},
        {"fetch": "success", "run": "success"},
    ),
    ("invoices", {"today": date(2026, 1, 1)}, {"run": "success"}, "3.4", "3.1"),
    ("invoices", {"today": date(2026, 1, 1)}, {"run": "none"}, "2.11"),
]
