"""Separates a chained Ogg file into its links, each of which is a whole file.

FFmpeg stops at a link whose codec, rate or channels differ from the first one's.
"""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import IO

# The page that begins a stream: version 0, the flag that says so, and granule position 0.
_FIRST_PAGE = b"OggS\0\2" + bytes(8)
_PAGE_HEADER_BYTES = 27  # the last gives the number of lengths that follow
_CHUNK = 1 << 18


def find_links(file: IO[bytes]) -> list[range]:
    """The byte range of each link; an empty list unless the file is Ogg."""
    file.seek(0)
    if file.read(len(_FIRST_PAGE)) != _FIRST_PAGE:
        return []
    starts, page_end = [], None
    for start in _first_pages(file):
        if start != page_end:  # the streams of one link have their first pages side by side
            starts.append(start)
        file.seek(start + _PAGE_HEADER_BYTES - 1)
        lengths = file.read(int.from_bytes(file.read(1)))
        page_end = file.tell() + sum(lengths)
    return [range(*edges) for edges in pairwise([*starts, file.seek(0, os.SEEK_END)])]


@contextmanager
def copy_of(file: IO[bytes], link: range) -> Iterator[IO[bytes]]:
    """Copy, since a view would run Python in PyAV's callbacks, which swallow KeyboardInterrupt."""
    with tempfile.TemporaryFile() as copy:
        file.seek(link.start)
        for start in link[::_CHUNK]:
            copy.write(file.read(min(_CHUNK, link.stop - start)))
        yield copy


def _first_pages(file: IO[bytes]) -> Iterator[int]:
    """Search for the pages' signature, because damage would break the chain of page lengths."""
    for offset in range(0, file.seek(0, os.SEEK_END), _CHUNK):
        file.seek(offset)
        chunk, found = file.read(_CHUNK + len(_FIRST_PAGE) - 1), -1
        while (found := chunk.find(_FIRST_PAGE, found + 1)) >= 0:
            yield offset + found
