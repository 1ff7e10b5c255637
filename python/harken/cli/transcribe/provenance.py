"""What a recording's outputs were made from, so that a replaced recording is noticed."""

import hashlib
import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from harken import writers
from harken.cli.common.output_files import NOTES_FOLDER, checksum
from harken.errors import HarkenError
from harken.results import Transcript

Stamp = list[int] | None  # None for a pipe

_LENGTH_TOLERANCE = 0.5  # seconds; declared lengths include codec delay and padding


class Provenance:
    """The note `.harken/NAME.recording`, beside the outputs. Take `stamp` before transcribing."""

    def __init__(self, recording: Path | None, stamp: Stamp, stem: Path) -> None:
        self._recording, self._stamp, self._stem = recording, stamp, stem
        self._note = stem.parent / NOTES_FOLDER / f"{stem.name}.recording"
        self._checksum: str | None = None
        self._noted = None
        self._options: dict[str, str] = {}  # of the JSON
        self.outdated: set[str] = set()  # formats
        with suppress(OSError, ValueError, LookupError, TypeError):
            noted = json.loads(self._note.read_bytes())
            # The stamp spares reading the file. It also changes when the file is only copied.
            is_untouched = noted["stamp"] == self._stamp
            self._checksum = noted["checksum"] if is_untouched else self._measure()
            is_same = self._checksum and self._checksum == noted["checksum"]
            self.outdated = set(noted["outdated"] if is_same else writers.FORMATS)
            self._options, self._noted = dict(noted["options"]), noted
        if self._noted is None and self._json_is_of_another():
            self.outdated = set(writers.FORMATS)
        self.outdated = {format for format in self.outdated if self.output(format).exists()}

    def note_options(self, options: Mapping[str, Any]) -> None:
        self._options = _digests(options)

    def new_among(self, options: Mapping[str, Any]) -> list[str]:
        """The names of those that the JSON is not known to have been made with."""
        return sorted(name for name, _ in _digests(options).items() - self._options.items())

    def output(self, format: str) -> Path:
        return Path(f"{self._stem}.{format}")

    def save(self) -> None:
        with suppress(OSError):
            note = {
                "stamp": self._stamp,
                "checksum": self._checksum or self._measure(),
                "outdated": sorted(self.outdated),
                "options": self._options,
            }
            if note != self._noted:
                self._note.write_text(json.dumps(note), encoding="ascii")

    def _json_is_of_another(self) -> bool:
        """Without a note, the signs are a recording that is newer, and of another length."""
        from harken.media import duration_of

        path, recording = self.output("json"), self._recording
        with suppress(OSError, HarkenError):
            if recording and path.stat().st_mtime < recording.stat().st_mtime:
                saved = Transcript.from_json(path).duration
                return abs((duration_of(recording) or saved) - saved) > _LENGTH_TOLERANCE
        return False

    def _measure(self) -> str | None:
        """None if the recording has changed since its stamp, as one that is still growing."""
        found = checksum(self._recording) if self._recording else None
        return found if stamp_of(self._recording) == self._stamp else None


def _digests(options: Mapping[str, Any]) -> dict[str, str]:
    """Word times are left out, since they do not change the text."""
    return {
        name: hashlib.sha256(ascii(value).encode()).hexdigest()[:16]
        for name, value in options.items()
        if name != "word_timestamps"
    }


def stamp_of(recording: Path | None) -> Stamp:
    status = recording and recording.stat()
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns] if status else None
