"""Writes files so that they are never seen half written."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Yield a temporary file that replaces `path` if the block raises no exception."""
    partial = Path(path).with_name(f".{os.urandom(8).hex()}.partial")
    try:
        with partial.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())  # or a power cut could leave an empty file that looks done
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_whole(path: str | os.PathLike[str], pieces: Iterable[str]) -> None:
    """Write the pieces as UTF-8: all of them, or nothing."""
    with replacing(Path(path).resolve()) as file:  # resolve, so a symbolic link stays one
        file.writelines(piece.encode("utf-8", "replace") for piece in pieces)
