"""How long each reference word took to show and to be confirmed, from a record of updates."""

from dataclasses import dataclass
from difflib import SequenceMatcher

import numpy as np

from harken.evaluate.scoring import words

# Only the end of the text can change, so only that is aligned with the reference.
_RECENT_WORDS = 120
_RECENT_SECONDS = 90


@dataclass(frozen=True)
class Shown:
    """One update: when it appeared, the seconds of audio that it covered, and its two texts."""

    time: float
    heard: float
    confirmed: str
    hypothesis: str


@dataclass(frozen=True)
class Latencies:
    hypothesis: list[float]
    confirmed: list[float]
    never_shown: float  # the share of the reference's words
    corrections: float  # changes to words on display, per 100 reference words


def summary(latencies: list[float]) -> str:
    return f"{np.mean(latencies):.2f} s ({np.percentile(latencies, 95):.2f})"


def measure(reference: list[tuple[str, float, float]], updates: list[Shown]) -> Latencies:
    """A word that shows before its reference end counts as 0, not as a gain."""
    said = [(part, start, end) for word, start, end in reference for part in words(word)]
    shown: dict[int, float] = {}
    confirmed: dict[int, float] = {}
    settled, previous, corrections = [], [], 0
    for update in updates:
        fresh, tentative = words(update.confirmed), words(update.hypothesis)
        corrections += _changed(previous, fresh + tentative)
        previous = tentative
        settled = (settled + fresh)[-_RECENT_WORDS:]
        near = [
            index
            for index, (_, start, _) in enumerate(said)
            if update.heard - _RECENT_SECONDS < start < update.heard
        ]
        for place, index in _matches(settled + tentative, [said[i][0] for i in near]):
            latency = max(0, update.time - said[near[index]][2])
            shown.setdefault(near[index], latency)
            if len(settled) - len(fresh) <= place < len(settled):
                confirmed.setdefault(near[index], latency)
    return Latencies(
        list(shown.values()),
        list(confirmed.values()),
        1 - len(shown) / len(said),
        100 * corrections / len(said),
    )


def _matches(text: list[str], reference: list[str]) -> list[tuple[int, int]]:
    blocks = SequenceMatcher(None, text, reference, autojunk=False).get_matching_blocks()
    return [(a + i, b + i) for a, b, size in blocks for i in range(size)]


def _changed(before: list[str], after: list[str]) -> int:
    return len(before) - len(_matches(before, after))
