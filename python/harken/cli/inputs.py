"""Turns the command line's files and folders into a list of recordings."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from harken.errors import OptionError

# What is taken from a folder. A file given by name is tried whatever its extension.
_MEDIA_EXTENSIONS = (
    ".3g2 .3gp .aac .ac3 .aif .aifc .aiff .amr .ape .asf .au .avi .awb .caf .dss .dts .eac3 .flac "
    ".flv .gsm .m2ts .m4a .m4b .m4v .mka .mkv .mov .mp2 .mp3 .mp4 .mpeg .mpg .mpga .mts .mxf .oga "
    ".ogg .ogv .opus .sph .spx .ts .vob .w64 .wav .weba .webm .wma .wmv .wv"
)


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
        paths = sorted(_media_below(name, fail))
        if not paths:
            fail(f"{name}: the folder holds no audio or video files")
        for path in paths:
            yield Recording(path, path.relative_to(name), from_folder=True)
    else:
        os.stat(name)  # a typing error should show before a model is downloaded
        yield Recording(Path(name), Path(Path(name).name))


def _media_below(folder: str, fail: Callable[[str], None]) -> Iterator[Path]:
    for parent, folders, names in os.walk(
        folder, onerror=lambda error: fail(f"{error.filename}: {error.strerror}")
    ):
        folders[:] = [name for name in folders if not name.startswith(".")]
        for name in names:
            path = Path(parent, name)
            if path.suffix.lower() in _MEDIA_EXTENSIONS.split() and not name.startswith("."):
                yield path
