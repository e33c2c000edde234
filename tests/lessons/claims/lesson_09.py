from trigger_lab import PerTry, Wait

LATE, NEVER = {"has_file": Wait(75)}, {"has_file": Wait()}
LOADED = {"has_file": "success", "load": "success"}
FAILED, SKIPPED = {"has_file": "failed"}, {"has_file": "skipped"}
BROKEN = {"has_file": "failed", "has_file.retries": 0}
DEFERRED = {"has_file.deferrable": True}

CLAIMS = [
    ("prices", LATE, {"has_file": "failed", "load": "upstream_failed"}),
    ("prices", LATE | {"has_file.execution_timeout": 25}, LOADED),
    ("prices", {"has_file": PerTry("failed", "success")}, LOADED),
    ("old_advice", {}, {"has_file": "skipped", "load": "skipped", "report": "success"}),
    ("old_advice", {}, {"has_file": "skipped", "load": "skipped", "report": "skipped"}, "1.10"),
    ("one_slot", {}, LOADED | {"refunds": "success"}),
    ("one_slot", {"has_file.mode": "reschedule"}, LOADED | {"refunds": "success"}),
    ("one_slot", DEFERRED, LOADED | {"refunds": "success"}),
    ("prices", BROKEN | {"has_file.soft_fail": True}, FAILED),
    ("prices", BROKEN | {"has_file.never_fail": True}, SKIPPED),
    ("prices", NEVER | {"has_file.never_fail": True}, FAILED),
    ("prices", {"has_file": PerTry(Wait(), "success")} | DEFERRED, LOADED, "2.11"),
    ("old_advice", DEFERRED, FAILED, "3.1"),
    ("prices", LATE, LOADED, "1.10"),
]
