"""Writes a file that is too large to be built in memory first."""

import os
from collections.abc import Iterable
from pathlib import Path


def write_whole(path: str | os.PathLike[str], pieces: Iterable[str]) -> None:
    """Write the pieces as UTF-8: all of them, or nothing."""
    path = Path(path).resolve()  # a link stays a link
    partial = path.with_name(f".{os.urandom(8).hex()}.partial")
    try:
        with partial.open("x", encoding="utf-8", errors="replace") as file:
            file.writelines(pieces)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
