CLAIMS = [
    ("shop_sync", {}, {"publish": "skipped", "drop_staging": "success", "run": "success"}),
    ("shop_sync", {"choose": ["load_all", "load_changes"]}, {"publish": "success"}),
]
