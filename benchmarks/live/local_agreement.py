"""The usual live recipe: LocalAgreement-2 over an engine that transcribes its whole buffer.

It follows Macháček, Dabre and Bojar (2023), with every choice made for low latency: greedy, no
fallback, one encoding a pass, the next as soon as one ends, and the buffer trimmed early.
"""

from collections.abc import Iterator
from typing import Any

from benchmarks.engines.adapters import SAMPLE_RATE, WINDOW_SAMPLES
from benchmarks.engines.worker import Worker
from benchmarks.live.latency import Shown
from harken.evaluate.scoring import words

_SHORTEST_INTERVAL = 0.2
_TRIM_SECONDS = 10
_PROMPT_CHARACTERS = 200
_OVERLAP_WORDS = 5

TimedWord = tuple[str, float, float]


def replay_agreement(worker: Worker, samples: Any) -> Iterator[Shown]:
    """Replay `samples` on a simulated clock that advances by the engine's compute time."""
    duration = len(samples) / SAMPLE_RATE
    clock = heard = start = 0.0
    confirmed: list[TimedWord] = []
    previous: list[TimedWord] = []
    while heard < duration:
        clock = max(clock, min(heard + _SHORTEST_INTERVAL, duration))
        heard = min(clock, duration)
        prompt = _text([word for word in confirmed if word[2] <= start])[-_PROMPT_CHARACTERS:]
        buffer = samples[round(start * SAMPLE_RATE) : round(heard * SAMPLE_RATE)]
        transcript, seconds = worker.transcribe(
            buffer,
            "en",
            word_timestamps=True,
            one_window=len(buffer) <= WINDOW_SAMPLES,
            initial_prompt=prompt or None,
        )
        clock += seconds
        found = _new([(text, start + a, start + b) for text, a, b in transcript.words], confirmed)
        agreed = len(found) if heard == duration else _common_prefix(previous, found)
        confirmed += found[:agreed]
        previous = found[agreed:]
        yield Shown(clock, heard, _text(found[:agreed]), _text(previous))

        if heard - start > _TRIM_SECONDS:
            start = _cut(confirmed, start, heard)


def _text(timed: list[TimedWord]) -> str:
    return "".join(text for text, _, _ in timed)


def _common_prefix(first: list[TimedWord], second: list[TimedWord]) -> int:
    pairs = list(zip(first, second, strict=False))
    return next((i for i, (a, b) in enumerate(pairs) if words(a[0]) != words(b[0])), len(pairs))


def _new(found: list[TimedWord], confirmed: list[TimedWord]) -> list[TimedWord]:
    """What comes after the confirmed words, by time and then by text."""
    if not confirmed:
        return found
    found = [word for word in found if word[2] > confirmed[-1][2] + 0.05]
    for count in range(min(_OVERLAP_WORDS, len(found), len(confirmed)), 0, -1):
        if _common_prefix(confirmed[-count:], found[:count]) == count:
            return found[count:]
    return found


def _cut(confirmed: list[TimedWord], start: float, heard: float) -> float:
    """Where to trim: after the last confirmed clause, or word if the buffer is nearing 30 s."""
    inside = [word for word in confirmed if word[2] > start]
    clauses = [word for word in inside if word[0].endswith((".", "?", "!", ",", ";"))]
    candidates = clauses or (inside if heard - start > 2 * _TRIM_SECONDS else [])
    return candidates[-1][2] if candidates else start
