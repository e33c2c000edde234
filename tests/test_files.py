"""Writing a file that another program has open, as Windows treats it."""

from pathlib import Path

import pytest

from trigger_lab import LabError
from trigger_lab.files import write_whole


def open_elsewhere(monkeypatch, times):
    refusals, replace = [PermissionError(13, "Access is denied")] * times, Path.replace

    def refuse(draft, path):
        if refusals:
            raise refusals.pop()
        return replace(draft, path)

    monkeypatch.setattr(Path, "replace", refuse)


def test_a_file_that_is_open_for_a_moment_is_written(tmp_path, monkeypatch):
    open_elsewhere(monkeypatch, 2)
    write_whole(tmp_path / "votes", b"new")
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"votes": b"new"}


def test_a_file_that_stays_open_is_kept_and_the_error_says_to_close_it(tmp_path, monkeypatch):
    (tmp_path / "votes").write_bytes(b"old")
    open_elsewhere(monkeypatch, 100)
    with pytest.raises(LabError, match="close it there and try again"):
        write_whole(tmp_path / "votes", b"new")
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"votes": b"old"}
