import threading

import pytest

from trigger_lab.course import following


@pytest.fixture(autouse=True)
def no_thread(monkeypatch):
    """Tests call `following.refresh`, since a thread would not know whose folder is current."""
    following._followers.clear()
    for thread in threading.enumerate():
        if thread.name == "trigger-lab-follow":
            thread.join()
    monkeypatch.setattr(following, "_followers", [])
    monkeypatch.setattr(following, "_watch", lambda: None)


@pytest.fixture
def room(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("TRIGGER_LAB_CLASS", raising=False)
    (tmp_path / "class").mkdir()
    return tmp_path / "class"
