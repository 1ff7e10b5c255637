"""Finds the recordings in a folder."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

# What is taken from a folder. A file given by name is tried whatever its extension.
_EXTENSIONS = (
    ".3g2 .3gp .aac .ac3 .aif .aifc .aiff .amr .ape .asf .au .avi .awb .caf .dss .dts .eac3 .flac "
    ".flv .gsm .m2ts .m4a .m4b .m4v .mka .mkv .mov .mp2 .mp3 .mp4 .mpeg .mpg .mpga .mts .mxf .oga "
    ".ogg .ogv .opus .sph .spx .ts .vob .w64 .wav .weba .webm .wma .wmv .wv"
)
MEDIA_EXTENSIONS = _EXTENSIONS.split()


def media_below(folder: str, fail: Callable[[str], None]) -> Iterator[Path]:
    for parent, folders, names in os.walk(
        folder, onerror=lambda error: fail(f"{error.filename}: {error.strerror}")
    ):
        folders[:] = [name for name in folders if not name.startswith(".")]
        for name in names:
            path = Path(parent, name)
            if path.suffix.lower() in MEDIA_EXTENSIONS and not name.startswith("."):
                yield path
