"""The clips to score: chosen from a manifest, and read once to find the unreadable ones."""

import random
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from harken.datasets import Entry, read_manifest
from harken.errors import AudioError
from harken.media import AudioReader, TrackChoice


@dataclass(frozen=True)
class Clip:
    path: Path
    name: str
    reference: str
    language: str | None
    speaker: str | None
    seconds: float
    error: str | None


def choose_entries(
    manifest: Path, language: str | None, limit: int | None, encoding: str | None = None
) -> tuple[list[Entry], list[str]]:
    """The entries to score, and notes on those that were not chosen."""
    listed = read_manifest(manifest, references=True, encoding=encoding)
    entries = [entry for entry in listed if not language or entry.language in (None, language)]
    if not entries:
        raise AudioError(f"{manifest} lists no clips" + (f" in {language}" if listed else ""))
    notes = []
    if others := len(listed) - len(entries):
        notes.append(f"Clips in other languages than {language}, left out: {others}.")
    if limit and limit < len(entries):
        # Sample at random, since the first rows of a corpus are often a single speaker's.
        notes.append(f"This is a random sample of {limit} of the {len(entries)} clips.")
        entries = [entries[i] for i in sorted(random.Random(0).sample(range(len(entries)), limit))]
    if repeats := len(entries) - len({entry.path for entry in entries}):
        notes.append(f"Rows that repeat a recording, each scored again: {repeats}.")
    return entries, notes


def open_clip(entry: Entry, language: str | None) -> Clip:
    language = entry.language or language
    seconds, error = 0.0, None
    try:
        if entry.path.exists() and not entry.path.is_file():
            raise AudioError(f"{entry.path}: not a regular file")
        with closing(AudioReader(entry.path, choice=TrackChoice(language=language))) as reader:
            seconds = sum(block.shape[1] / rate for block, rate in iter(reader.read, None))
        if not seconds:
            raise AudioError(f"{entry.path}: the file holds no audio")
    except (AudioError, OSError) as failure:
        error = str(failure)
    return Clip(entry.path, entry.name, entry.text or "", language, entry.speaker, seconds, error)
