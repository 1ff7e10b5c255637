"""The recordings to train on, and which of them are held out."""

import hashlib
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from harken.datasets import read_manifest
from harken.errors import AudioError

_HELD_OUT_SHARE = 0.05


@dataclass(frozen=True)
class Recording:
    path: Path
    speaker: str
    text: str = ""  # what was said, if a table gives it

    @property
    def key(self) -> str:
        """A cache key, which changes when the file does."""
        status = self.path.stat()
        state = ascii((self.path.resolve(), status.st_size, status.st_mtime_ns))
        return hashlib.sha256(state.encode()).hexdigest()[:24]


def find_recordings(
    source: Path, language: str | None = None, encoding: str | None = None
) -> list[Recording]:
    """The audio in a folder or a manifest, whose rows in other languages are left out."""
    entries = read_manifest(source, references=False, encoding=encoding)
    if not source.is_dir():
        entries = [e for e in entries if not language or e.language in (None, language)]
        if missing := next((e.path for e in entries if not e.path.is_file()), None):
            raise AudioError(f"{source} lists {missing}, which is not a file")
    if len(entries) < 2:
        raise AudioError(f"{source} must give at least two recordings, since some are held out")
    speakers = [entry.speaker or entry.name for entry in entries]
    if not any(entry.speaker for entry in entries):
        # Guess the speaker from a file's first folder, or its name up to a hyphen or underscore.
        speakers = [re.split("/" if "/" in name else "[-_]", name)[0] for name in speakers]
    if len(set(speakers)) == 1:  # then treat each file as a different speaker
        speakers = [str(entry.path) for entry in entries]
    return [Recording(e.path, s, e.text or "") for e, s in zip(entries, speakers, strict=True)]


def held_out_speakers(recordings: list[Recording]) -> set[str]:
    """The speakers with the fewest recordings, up to 5% of the recordings, and at least one."""
    counts = Counter(recording.speaker for recording in recordings)
    held: set[str] = set()
    room = _HELD_OUT_SHARE * len(recordings)
    for speaker in sorted(counts, key=lambda name: (counts[name], name)):
        room -= counts[speaker]
        if held and room < 0:
            break
        held.add(speaker)
    return held
