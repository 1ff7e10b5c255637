"""Compares a device's transcripts and speed with the CPU's."""

import re
import statistics
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

import harken
from harken.compile.speech import CLIPS
from harken.doctor import Finding
from harken.errors import AudioError, HarkenError
from harken.results import Transcript, Word

# The CPU rounds to 8 bits and a device to 16, so a few uncertain words may differ.
_MIN_AGREEMENT = 0.9
_MAX_TIME_SHIFT = 0.1  # seconds, for the median word
# Together the trials cover batches, drafts, word times, beam forks and the full-length encoder.
_TRIALS: dict[str, dict[str, Any]] = {
    "Transcript": {"word_timestamps": True},
    "Beams": {"word_timestamps": True, "beam_size": 3, "silence_cache": False},
}


@dataclass(frozen=True)
class _Outcome:
    transcripts: list[Transcript]
    seconds: float

    @property
    def words(self) -> list[Word]:
        return [w for t in self.transcripts for segment in t.segments for w in segment.words or ()]

    @property
    def speed(self) -> float:
        return sum(transcript.duration for transcript in self.transcripts) / self.seconds


def compare_with_cpu(
    device: str, model: str, audio: str | None, threads: int | None
) -> Iterator[Finding]:
    recordings = [Path(audio)] if audio else sorted(CLIPS.glob("check-*.flac"))
    with (
        harken.load(model, device=device, threads=threads) as tested,
        harken.load(model, device="cpu", threads=threads) as cpu,
    ):
        yield Finding("Checking", f"{model} on {device}")
        for label, options in _TRIALS.items():
            expected = _transcribe(cpu, recordings, options)
            if not expected.words:
                raise AudioError("the CPU heard no speech, so there is nothing to compare")
            yield from _compare(label, expected, _transcribe(tested, recordings, options))
        # Timed last, when the device has loaded every program that it needs.
        ours, theirs = (_transcribe(one, recordings, {}).speed for one in (tested, cpu))
        ratio = f"{ours / theirs:.2f}x the CPU's {theirs:.1f}x"
        yield Finding("Speed", f"{ours:.1f}x real time, {ratio}")


def _transcribe(
    model: harken.Model, recordings: Sequence[Path], options: dict[str, Any]
) -> _Outcome:
    transcripts, start = [], time.perf_counter()
    # No temperature fallback, which would hide a fault behind a second try.
    for result in model.transcribe_many(recordings, temperature=0, **options):
        if isinstance(result, HarkenError):
            raise result
        transcripts.append(result)
    return _Outcome(transcripts, time.perf_counter() - start)


def _compare(label: str, expected: _Outcome, found: _Outcome) -> Iterator[Finding]:
    sides = expected.words, found.words
    first, second = ([re.sub(r"\W", "", word.word).casefold() for word in side] for side in sides)
    blocks = SequenceMatcher(None, first, second, autojunk=False).get_matching_blocks()
    pairs = [(sides[0][a + i], sides[1][b + i]) for a, b, size in blocks for i in range(size)]
    total = max(map(len, sides))
    shift = statistics.median([abs(a.start - b.start) for a, b in pairs] or [0])
    passed = len(pairs) >= _MIN_AGREEMENT * total and shift <= _MAX_TIME_SHIFT
    text = f"{len(pairs)} of {total} words are the CPU's, with times {shift:.2f} s apart"
    yield Finding(label, text, passed)
    if not passed:
        for name, side in zip(("CPU", "device"), sides, strict=True):
            yield Finding("", f"{name}:{''.join(word.word for word in side)}")
