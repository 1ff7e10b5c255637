"""Scores the speakers of transcribed words against those who said them."""

import json
from collections.abc import Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

import harken
from benchmarks.common.conversations import Conversation
from benchmarks.common.defects import matching_words
from benchmarks.common.speech import Clip


def spelling(word: str) -> str:
    return "".join(filter(str.isalnum, word.lower()))


def speakers_in_conversation(talk: Conversation, words: Sequence[harken.Word]) -> list[int]:
    """That of the turn at each word's time. Of two near it, the one whose text has the word."""
    texts = [set(map(spelling, turn.source_text.split())) for turn in talk.turns]
    speakers = []
    for word in words:
        shared = [min(turn.end, word.end) - max(turn.start, word.start) for turn in talk.turns]
        ranks = [
            (seconds > -0.2 and spelling(word.word) in text, seconds)
            for seconds, text in zip(shared, texts, strict=True)
        ]
        speakers.append(talk.turns[ranks.index(max(ranks))].speaker)
    return speakers


def speakers_in_call(call: Clip, words: Sequence[harken.Word]) -> list[int]:
    assert call.path is not None
    return speakers_said(json.loads(call.path.with_suffix(".json").read_bytes()), words)


def speakers_said(said: list[list], words: Sequence[harken.Word]) -> list[int]:
    """That of the reference word that each matches, or else of the nearest.

    A reference word is its text, start, end and speaker.
    """
    numbers = np.unique([row[3] for row in said], return_inverse=True)[1]
    middles = np.array([(start + end) / 2 for _, start, end, _ in said])
    speakers = [numbers[np.abs(middles - (w.start + w.end) / 2).argmin()] for w in words]
    texts = [spelling(row[0]) for row in said], [spelling(word.word) for word in words]
    for i, j in matching_words(*texts):
        speakers[j] = numbers[i]
    return speakers


def count_right(words: Sequence[harken.Word], truth: Sequence[int]) -> int:
    """Under the best one-to-one naming of the speakers."""
    names = sorted({word.speaker or "" for word in words})
    agreement = np.zeros((len(names), max(truth, default=0) + 1), int)
    for word, speaker in zip(words, truth, strict=True):
        agreement[names.index(word.speaker or ""), speaker] += 1
    return int(agreement[linear_sum_assignment(agreement, maximize=True)].sum())
