"""Writing a file that users keep."""

import os
import shutil
import threading
from contextlib import suppress
from pathlib import Path

from .dag.errors import LabError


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
        draft.replace(path)
    except OSError as error:
        raise LabError(f"Could not write {path}: {error.strerror}. No work is lost.") from None
    finally:
        with suppress(OSError):
            draft.unlink()
