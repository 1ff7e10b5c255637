"""How much of the disk a model's files take."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from stat import S_ISREG


def size_of(paths: Iterable[Path]) -> int:
    """The bytes in these files and folders. A file counts once, however many links reach it."""
    sizes = {}
    for path in paths:
        for file in (path, *path.rglob("*")):
            with suppress(OSError):  # a broken link, or a file that has just gone
                if S_ISREG((state := file.stat()).st_mode):
                    sizes[state.st_dev, state.st_ino] = state.st_size
    return sum(sizes.values())


def in_megabytes(size: int) -> str:
    return f"{size / 1e6:.{0 if size >= 1e7 else 1}f} MB"
