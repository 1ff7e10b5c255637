"""Transcripts in one form for every engine, and their cache of JSON lines."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

REFERENCE = "transformers"


@dataclass(frozen=True)
class Segment:
    start: float
    end: float
    tokens: list[int]
    language: str | None = None


@dataclass(frozen=True)
class Transcript:
    text: str
    language: str | None = None
    segments: list[Segment] = field(default_factory=list)
    words: list[tuple[str, float, float]] = field(default_factory=list)
    dropped: list[tuple[float, float]] = field(default_factory=list)

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Transcript":
        segments = [Segment(**segment) for segment in fields["segments"]]
        words = [tuple(word) for word in fields["words"]]
        dropped = [tuple(span) for span in fields.get("dropped", ())]
        return cls(fields["text"], fields["language"], segments, words, dropped)


class TranscriptFile:
    """One engine's transcripts of one set, by clip name. Several processes may append at once."""

    def __init__(self, cache: Path, engine: str, model: str, set_name: str) -> None:
        self.path = cache / engine / model / f"{set_name}.jsonl"

    def records(self) -> dict[str, dict[str, Any]]:
        lines = self.path.read_bytes().splitlines() if self.path.exists() else []
        return {record["clip"]: record for record in map(json.loads, lines)}

    def read(self) -> dict[str, Transcript]:
        return {name: Transcript.from_json(record) for name, record in self.records().items()}

    def require(self, clip_names: Iterable[str], made_by: str) -> list[Transcript]:
        """The transcripts of these clips, which the script `made_by` must have cached."""
        cached = self.read()
        try:
            return [cached[name] for name in clip_names]
        except KeyError as clip:
            raise SystemExit(f"{self.path} lacks {clip}: run {made_by} first") from None

    def append(self, clip_name: str, transcript: Transcript, **notes: Any) -> None:
        record = {"clip": clip_name, **asdict(transcript), **notes}
        line = json.dumps(record, ensure_ascii=False) + "\n"
        self.path.parent.mkdir(parents=True, exist_ok=True)
        # One unbuffered write, so that the lines of two processes never interleave.
        with self.path.open("ab", buffering=0) as file:
            file.write(line.encode())

    def clear(self) -> None:
        self.path.unlink(missing_ok=True)


def cached_transcripts(
    cache: Path, engines: Iterable[str], model: str, set_name: str, clip_names: list[str]
) -> dict[str, list[Transcript]]:
    """The transcripts of those engines that have all the clips cached."""
    files = {engine: TranscriptFile(cache, engine, model, set_name).read() for engine in engines}
    return {
        engine: [cached[name] for name in clip_names]
        for engine, cached in files.items()
        if cached.keys() >= set(clip_names)
    }
