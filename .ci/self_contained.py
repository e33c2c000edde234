"""A pytest plugin that deselects the tests that need Chromium, Airflow or JupyterHub."""


def needs_more(item):
    given = item.callspec.params if hasattr(item, "callspec") else {}
    is_real = given.get("reader", "ours") != "ours" or given.get("by_airflow")
    return "need" in item.fixturenames or is_real


def pytest_collection_modifyitems(config, items):
    config.hook.pytest_deselected(items=[item for item in items if needs_more(item)])
    items[:] = [item for item in items if not needs_more(item)]
