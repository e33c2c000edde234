"""A pytest plugin that deselects the tests that need Chromium, Airflow or JupyterHub."""


def pytest_collection_modifyitems(config, items):
    config.hook.pytest_deselected(items=[item for item in items if "need" in item.fixturenames])
    items[:] = [item for item in items if "need" not in item.fixturenames]
