"""How long after its end each word of a replayed stream showed, and was confirmed."""

import sys
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher
from typing import Any

from harken.profiling.replay import TimedUpdate
from harken.results import Word

CAUSES = {
    "next_pass": "waiting for the next pass",
    "other_calls": "waiting for other calls",
    "cpu_wait": "waiting for a CPU",
    "computing": "computing",
    "rule": "the rule for confirming",
}
_SLACK = 4  # words that a hypothesis may lack, and still be matched to its end


@dataclass(frozen=True, slots=True)
class WordLatency:
    word: str
    start: float
    end: float
    shown: float  # seconds from `end` until it first showed as it was later confirmed
    confirmed: float  # seconds from `end`
    latency_causes: dict[str, float] = field(default_factory=dict)  # they add up to `confirmed`


class Sightings:
    """What a stream showed and when. It is kept small, since it adds to the measured memory."""

    def __init__(self) -> None:
        self._confirmed: list[tuple[Word, float]] = []
        self._hypotheses: list[tuple[float, int, list[str]]] = []

    def add(self, timed: TimedUpdate) -> None:
        self._confirmed += ((word, timed.shown) for word in timed.update.words)
        if guesses := _keys(timed.update.hypothesis_words):
            self._hypotheses.append((timed.shown, len(self._confirmed), guesses))

    def latencies(self, offset: float = 0.0) -> list[WordLatency]:
        """Each confirmed word. `offset` is where in the recording the stream began."""
        words = [word for word, _ in self._confirmed]
        keys = _keys(words)
        first = [time for _, time in self._confirmed]
        for time, settled, guesses in self._hypotheses:
            following = range(settled, min(settled + len(guesses) + _SLACK, len(words)))
            # A wrong guess must not be matched to a word that had yet to be spoken.
            spoken = [keys[index] for index in following if words[index].start < time]
            matcher = SequenceMatcher(None, spoken, guesses, autojunk=False)
            for start, _, size in matcher.get_matching_blocks():
                for index in following[start : start + size]:
                    first[index] = min(first[index], time)
        return [
            WordLatency(w.word, offset + w.start, offset + w.end, shown - w.end, confirmed - w.end)
            for (w, confirmed), shown in zip(self._confirmed, first, strict=True)
        ]


def with_causes(
    words: Sequence[WordLatency], reported: Sequence[Mapping[str, Any]]
) -> list[WordLatency]:
    """`reported` has the same words from the core, which does not see them being handed over."""
    found = []
    for word, own in zip(words, reported, strict=True):
        causes = dict(own["latency_causes"])
        causes["next_pass"] += word.confirmed - own["confirmed"]
        found.append(replace(word, latency_causes=causes))
    return found


def _keys(words: Iterable[Word]) -> list[str]:
    """Words without case and punctuation, which change with what follows, for comparison."""
    return [
        sys.intern("".join(c for c in w.word.casefold() if unicodedata.category(c)[0] not in "PZ"))
        for w in words
    ]
