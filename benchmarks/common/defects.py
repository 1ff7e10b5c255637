"""The faults that an error rate hides: loops, lost endings, and lost or doubled utterances."""

import math
import re
from collections.abc import Sequence
from itertools import groupby

from benchmarks.common.transcripts import Transcript
from harken.evaluate.scoring import align, repeated_ngrams, words

LOOP_REPEATS = 3
PHRASE_WORDS = 4
LOST_RUN_WORDS = 3


def loops(truth: str, text: str, language: str) -> bool:
    return repeated_ngrams(text, language) - repeated_ngrams(truth, language) >= LOOP_REPEATS


def loses_ending(truth: str, text: str, language: str) -> bool:
    """Whether `text` stops early, as opposed to mishearing or joining the last words."""
    said, heard = words(truth, language), words(text, language)
    last_said, last_heard = [(-1, -1), *matching_words(said, heard)][-1]
    said_tail, heard_tail = said[last_said + 1 :], heard[last_heard + 1 :]
    fewer_words = len(heard_tail) < len(said_tail)
    return fewer_words and 2 * len("".join(heard_tail)) < len("".join(said_tail))


def lost_and_doubled(utterances: Sequence[str], text: str) -> tuple[list[int], list[int]]:
    """The indices of the utterances for which `text` has a phrase too few, or one too many."""
    said = [words(utterance) for utterance in utterances]
    owners = [index for index, utterance in enumerate(said) for _ in utterance]
    surplus = [0] * len(said)
    owner = 0
    for said_index, heard_index in align([word for each in said for word in each], words(text)):
        if said_index is None:
            surplus[owner] += 1
        else:
            owner = owners[said_index]
            surplus[owner] -= heard_index is None
    # An utterance that is shorter than a phrase counts when all of it is lost or doubled.
    phrases = {index: min(PHRASE_WORDS, len(each)) for index, each in enumerate(said) if each}
    lost = [index for index, phrase in phrases.items() if surplus[index] <= -phrase]
    doubled = [index for index, phrase in phrases.items() if surplus[index] >= phrase]
    return lost, doubled


def unreported_losses(truth: str, transcript: Transcript) -> list[str]:
    """Each run of three or more words of `truth` that has neither text nor a dropped range."""
    said, heard = _digits_apart(truth), _digits_apart(transcript.text)
    timed = [(unit, start) for word, start, _ in transcript.words for unit in _digits_apart(word)]
    # The normaliser can join words, so those of the whole text are matched to the timed ones.
    matches = matching_words(heard, [unit for unit, _ in timed])
    losses, written = [], 0
    for is_lost, group in groupby(align(said, heard), lambda pair: pair[1] is None):
        run = list(group)
        if not is_lost:
            written += len(run)
        elif len(run) >= LOST_RUN_WORDS:
            # Where words repeat, the alignment can place a loss a word or two away.
            start = max((timed[j][1] for i, j in matches if i < written - 1), default=0)
            end = min((timed[j][1] for i, j in matches if i > written), default=math.inf)
            if not any(first < end and start < last for first, last in transcript.dropped):
                losses.append(" ".join(said[i] for i, _ in run if i is not None))
    return losses


def _digits_apart(text: str) -> list[str]:
    """The normalised words, with each digit as one, since numbers are grouped in many ways."""
    return re.findall(r"\d|[^\W\d]+", " ".join(words(text)))


def matching_words(said: Sequence[str], heard: Sequence[str]) -> list[tuple[int, int]]:
    """The index in each sequence of every word that was transcribed correctly."""
    pairs = [(i, j) for i, j in align(said, heard) if i is not None and j is not None]
    return [(i, j) for i, j in pairs if said[i] == heard[j]]
