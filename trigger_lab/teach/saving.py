"""Writing a file that an instructor may have edited."""

import os
import sys
from collections.abc import Callable
from itertools import count
from pathlib import Path

from ..files import write_whole


def write_or_beside(wanted: Path, data: bytes, is_untouched: Callable[[Path], bool]) -> Path:
    """Replace only a file that is just as we wrote it. Returns the path that was written."""

    def is_free(path: Path) -> bool:
        if path.is_file():
            return not path.stat().st_size or is_untouched(path)
        return not os.path.lexists(path)

    others = (wanted.with_stem(f"{wanted.stem}-new{n if n > 1 else ''}") for n in count(1))
    target = wanted if is_free(wanted) else next(filter(is_free, others))
    write_whole(target, data)
    if target != wanted:
        why = "may have somebody's changes, so it was not replaced"
        print(f"{wanted} {why}. The new one is {target.name}.", file=sys.stderr)
    return target
