"""Turns the command line's files and folders into a list of recordings."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from harken.errors import OptionError
from harken.folders import media_below


@dataclass(frozen=True)
class Recording:
    path: Path | None  # None for standard input
    relative: Path  # its place below the folder that it was found in; else just its name
    from_folder: bool = False

    def __str__(self) -> str:
        return str(self.path or "<stdin>")

    @property
    def audio(self) -> Path | IO[bytes]:
        return self.path or sys.stdin.buffer

    @property
    def file(self) -> Path | None:
        """The real path, or None for a pipe, which holds something else each time it is read."""
        return self.path.resolve() if self.path and self.path.is_file() else None


def find_recordings(names: Iterable[str], fail: Callable[[str], None]) -> list[Recording]:
    """Each recording once, in the order given. What cannot be found is passed to `fail`."""
    recordings: dict[Path | None, Recording] = {}
    for name in names:
        try:
            for recording in _expand(name, fail):
                recordings.setdefault(recording.file or recording.path, recording)
        except OSError as error:
            fail(f"{name}: {error.strerror}")
    return list(recordings.values())


def _expand(name: str, fail: Callable[[str], None]) -> Iterator[Recording]:
    if name == "-":
        if sys.stdin is None or sys.stdin.isatty():
            raise OptionError("- reads a recording from standard input, but none is piped in")
        yield Recording(None, Path("stdin"))
    elif os.path.isdir(name):
        paths = sorted(media_below(name, fail))
        if not paths:
            fail(f"{name}: the folder holds no audio or video files")
        for path in paths:
            yield Recording(path, path.relative_to(name), from_folder=True)
    else:
        os.stat(name)  # a typing error should show before a model is downloaded
        yield Recording(Path(name), Path(Path(name).name))
