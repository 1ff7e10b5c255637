"""Error rates, and the paired difference between two runs on the clips that both have."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

import numpy as np

from benchmarks.common.speech import SINGLE_WORDS, Clip
from benchmarks.common.transcripts import Transcript
from harken.evaluate import bootstrap
from harken.evaluate.scoring import align, words

SCORED_BY_LETTER = ("spelling", SINGLE_WORDS)
# A set of a few long recordings has too few clips to resample, so their passages are resampled.
PASSAGE_UNITS = 50

Transcripts = Mapping[Clip, Transcript]


@dataclass(frozen=True)
class Difference:
    clips: int
    ours: float
    theirs: float
    interval: list[float] | None  # of ours less theirs

    @property
    def excess(self) -> float:
        return self.ours - self.theirs


def units(set_name: str, text: str, language: str) -> list[str]:
    said = words(text, language)
    if set_name not in SCORED_BY_LETTER:
        return said
    # The normaliser spells out a lone 1, and takes a lone letter O for a zero.
    joined = "".join("1" if word == "one" else word for word in said).replace("0", "o")
    return re.findall(r"[^\W_]", joined)


@cache
def passages(set_name: str, clip: Clip, text: str) -> list[tuple[int, int]]:
    """The errors and the length of each passage of the reference. A short clip is one passage."""
    said, heard = (units(set_name, each, clip.language) for each in (clip.text, text))
    count = max(len(said) // PASSAGE_UNITS, 1)
    errors, lengths, passage = [0] * count, [0] * count, 0
    for said_index, heard_index in align(said, heard):
        if said_index is not None:
            passage = said_index * count // len(said)
            lengths[passage] += 1
        errors[passage] += (
            said_index is None or heard_index is None or said[said_index] != heard[heard_index]
        )
    return list(zip(errors, lengths, strict=True))


def error_count(set_name: str, clip: Clip, transcript: Transcript) -> int:
    return sum(errors for errors, _ in passages(set_name, clip, transcript.text))


def error_rate(set_name: str, transcripts: Transcripts) -> float:
    errors, length = _table(set_name, transcripts).sum(axis=0)
    return float(errors / max(length, 1))


def difference(set_name: str, ours: Transcripts, theirs: Transcripts) -> Difference | None:
    if not (clips := [clip for clip in ours if clip in theirs]):
        return None
    sides = [{clip: side[clip] for clip in clips} for side in (ours, theirs)]
    tables = [_table(set_name, side) for side in sides]
    errors, lengths = np.column_stack([table[:, 0] for table in tables]), tables[0][:, 1]
    draws = bootstrap.resampled_rates(errors, lengths, range(len(lengths)))
    our_rate, their_rate = (error_rate(set_name, side) for side in sides)
    interval = bootstrap.interval(draws[:, 0] - draws[:, 1])
    return Difference(len(clips), our_rate, their_rate, interval)


def _table(set_name: str, transcripts: Transcripts) -> np.ndarray:
    rows = (passages(set_name, clip, transcript.text) for clip, transcript in transcripts.items())
    return np.array([row for each in rows for row in each])
