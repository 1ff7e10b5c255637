"""Disk space that is kept back, so that SQLite can still delete when the disk is full."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_BYTES = 2 << 20


class Reserve:
    def __init__(self, folder: Path) -> None:
        self._file = folder / "reserve"

    @contextmanager
    def released(self) -> Iterator[None]:
        self._file.unlink(missing_ok=True)
        try:
            yield
        finally:
            self._fill()

    def _fill(self) -> None:
        with suppress(OSError):  # it takes what there is
            self._file.write_bytes(b"\xff" * _BYTES)
