"""Writing a file that users keep."""

import os
import shutil
import threading
import time
from contextlib import suppress
from pathlib import Path

from .dag.errors import LabError

CLOSE_IT = "If another program has the file open, close it there and try again."


def write_whole(path: Path, data: bytes) -> None:
    """Write all of the file, or leave it as it was."""
    draft = path.with_name(f".{path.name}.{os.getpid()}.{threading.get_ident()}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("wb") as file:
            if path.exists():
                shutil.copymode(path, draft)  # a private file stays private
            file.write(data)
            file.flush()
            os.fsync(file.fileno())  # some disks say only now that they are full
        _replace(path, draft)
    except OSError as error:
        text = f"Could not write {path}: {error.strerror}. No work is lost."
        is_refused = isinstance(error, PermissionError)
        raise LabError(f"{text} {CLOSE_IT}" if is_refused else text) from None
    finally:
        with suppress(OSError):
            draft.unlink()


def _replace(path: Path, draft: Path) -> None:
    """Windows refuses while the file is open elsewhere. A class board has it open for a moment."""
    for seconds in (0.02, 0.1, 0.5):
        with suppress(PermissionError):
            draft.replace(path)
            return
        time.sleep(seconds)
    draft.replace(path)
