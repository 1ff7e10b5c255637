"""The sets that are scored, each in an order in which any prefix is a fair sample."""

import hashlib
import zlib
from collections import defaultdict
from itertools import chain, zip_longest
from pathlib import Path

from benchmarks.common.speech import SINGLE_WORDS, Clip, Join, load_set

SCORING_SETS = (
    *("world", "talks", "short", "languages", "accents", "spelling", "words", "meetings"),
    *("long", "earnings", "calls", "dictation"),
    *(f"second/{name}" for name in ("short", "languages", "words", "long", "earnings", "calls")),
)
# Made from the speech of other sets, so they run only when they are named.
DERIVED_SETS = ("joins", SINGLE_WORDS)
TUNING_SHORT, TUNING_LONG = "tuning-short", "tuning-long"
TUNING_SETS = (TUNING_SHORT, TUNING_LONG)

TUNING_CLIPS_OF_A_LANGUAGE = 2
TUNING_CLIP_SECONDS = 8
TUNING_JOIN_LANGUAGES = ("en", "ko", "pl")
TUNING_JOIN_SECONDS = 36  # over one window, so that a short last one follows a full one
TUNING_PAUSE_SECONDS = 0.3


def load_ordered(speech: Path, name: str) -> list[Clip]:
    if name == TUNING_SHORT:
        return _tuning_clips(load_set(speech, "train"))
    if name == TUNING_LONG:
        return _tuning_joins(load_set(speech, "train"))
    return fair_order(load_set(speech, name))


def fair_order(clips: list[Clip]) -> list[Clip]:
    """A fixed shuffle that takes a clip of each language in turn."""
    by_language = defaultdict(list)
    for clip in sorted(clips, key=lambda clip: _lot(clip.name)):
        by_language[clip.language].append(clip)
    rounds = zip_longest(*(by_language[language] for language in sorted(by_language, key=_lot)))
    return [clip for clip in chain.from_iterable(rounds) if clip]


def _lot(name: str) -> bytes:
    # A hash, so that adding a clip to a set does not move the others out of a cached prefix.
    return hashlib.sha256(name.encode()).digest()


def _tuning_clips(train: list[Clip]) -> list[Clip]:
    brief = [clip for clip in train if clip.seconds <= TUNING_CLIP_SECONDS]
    languages = {clip.language for clip in brief}
    return fair_order(brief)[: TUNING_CLIPS_OF_A_LANGUAGE * len(languages)]


def _tuning_joins(train: list[Clip]) -> list[Clip]:
    joins: list[Clip] = []
    for language in TUNING_JOIN_LANGUAGES:
        # Taken from the end, since the short clips come from the start.
        waiting = fair_order([clip for clip in train if clip.language == language])
        said, seconds = [], 0.0
        while waiting and seconds < TUNING_JOIN_SECONDS:
            said.append(waiting.pop())
            seconds += said[-1].seconds + TUNING_PAUSE_SECONDS
        text = " ".join(clip.text for clip in said)
        parts = tuple((clip, 1.0, TUNING_PAUSE_SECONDS) for clip in said)
        # Results are cached by name, so the name changes with the content.
        name = f"join-{language}-{zlib.crc32(text.encode()):08x}"
        joins.append(Join(name, None, seconds, language, text, parts=parts))
    return joins
