"""The length in a WAV header, which is too short if the recorder died before updating it."""

import re
import struct
from typing import IO

# A size of at least this is a placeholder: programs that write to a pipe put 2 or 4 GiB.
WAV_PLACEHOLDER = 0x7F000000
TRAILER_BYTES = 16  # enough for `is_audio` to judge

_MOST_CHUNKS = 100  # before the samples
# After any padding, a tag, or a chunk's name and a size under 16 MiB. RIFF begins a joined file.
_TRAILER = re.compile(
    rb"\0?(ID3[\2-\4]|TAG|APETAGEX|(?!RIFF)[A-Za-z_][A-Za-z0-9_ ]{3}...\0)", re.DOTALL
)


def is_audio(following: bytes) -> bool:
    """Whether the bytes that follow the declared samples are more samples."""
    return len(following) >= TRAILER_BYTES and not _TRAILER.match(following)


def true_length_ratio(file: IO[bytes], size: int) -> float | None:
    """How many times its declared samples a WAV file holds, if that is more."""
    file.seek(0)
    head = file.read(12)
    for _ in range(_MOST_CHUNKS if head[:4] + head[8:] == b"RIFFWAVE" else 0):
        if len(header := file.read(8)) < 8:
            break
        name, length = struct.unpack("<4sI", header)
        start = file.tell()
        if name == b"data":
            file.seek(start + length)
            return (
                (size - start) / length if length and is_audio(file.read(TRAILER_BYTES)) else None
            )
        file.seek(start + length + length % 2)
    return None
