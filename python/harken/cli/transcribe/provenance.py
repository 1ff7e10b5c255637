"""Tells which outputs were made from a recording that has been replaced since."""

import json
from contextlib import suppress
from pathlib import Path

from harken import writers
from harken.cli.common.output_files import NOTES_FOLDER, checksum

Stamp = list[int] | None  # None for a pipe


class Provenance:
    """The note `.harken/NAME.recording`, beside the outputs. Take `stamp` before transcribing."""

    def __init__(self, recording: Path | None, stamp: Stamp, stem: Path) -> None:
        self._recording, self._stamp, self._stem = recording, stamp, stem
        self._note = stem.parent / NOTES_FOLDER / f"{stem.name}.recording"
        self._checksum: str | None = None
        self._noted = None
        self.outdated: set[str] = set()  # formats
        with suppress(OSError, ValueError, LookupError, TypeError):
            noted = json.loads(self._note.read_bytes())
            # The stamp spares reading the file. It also changes when the file is only copied.
            is_untouched = noted["stamp"] == self._stamp
            self._checksum = noted["checksum"] if is_untouched else self._measure()
            is_same = self._checksum and self._checksum == noted["checksum"]
            formats = noted["outdated"] if is_same else writers.FORMATS
            self.outdated = {format for format in formats if self.output(format).exists()}
            self._noted = noted

    @property
    def is_known(self) -> bool:
        return self._noted is not None

    def output(self, format: str) -> Path:
        return Path(f"{self._stem}.{format}")

    def save(self) -> None:
        with suppress(OSError):
            note = {
                "stamp": self._stamp,
                "checksum": self._checksum or self._measure(),
                "outdated": sorted(self.outdated),
            }
            if note != self._noted:
                self._note.write_text(json.dumps(note), encoding="ascii")

    def _measure(self) -> str | None:
        """None if the recording has changed since its stamp, as one that is still growing."""
        found = checksum(self._recording) if self._recording else None
        return found if stamp_of(self._recording) == self._stamp else None


def stamp_of(recording: Path | None) -> Stamp:
    status = recording and recording.stat()
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns] if status else None
