"""The drafter's output classes, and the batches made from labelled windows."""

from collections.abc import Iterable, Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from harken.compile.whisper.checkpoint import WINDOW_FRAMES
from harken.train.drafter.labels import Example, StoredExample
from harken.train.drafter.network import IGNORED, Batch

# As in cpp/src/families/whisper/drafters/weights.h.
UNKNOWN, START, FIRST_TIMESTAMP, NEW_TIMESTAMP, SAME_TIMESTAMP = range(5)
SPECIAL_CLASSES = 5

DEPTH = 5
_CLASSES = 8192
_BATCH_FRAMES = 3600
_CHAIN_SHARE = 0.4  # the share of a window's tokens that start a chain in one epoch
_STRETCH = 0.15


class Classes:
    """The drafter's vocabulary: the tokens written most, then the lowest (commonest) ids."""

    def __init__(self, examples: Iterable[StoredExample], end: int, first_timestamp: int) -> None:
        counts = np.bincount(np.concatenate([e.tokens for e in examples]), minlength=end + 1)
        ranked = np.argsort(-counts[: end + 1], kind="stable")
        self.tokens = np.sort(ranked[: _CLASSES - SPECIAL_CLASSES]).astype(np.int32)
        self.counts = counts[self.tokens]
        self._first_timestamp = first_timestamp
        self._classes = np.full(first_timestamp + 1, UNKNOWN)
        self._classes[self.tokens] = SPECIAL_CLASSES + np.arange(len(self.tokens))

    def of(self, tokens: NDArray[np.int64]) -> NDArray[np.int64]:
        first = self._first_timestamp
        classes: NDArray[np.int64] = self._classes[np.minimum(tokens, first)]
        classes[tokens > first] = NEW_TIMESTAMP
        classes[(tokens > first) & (np.diff(tokens, prepend=-1) == 0)] = SAME_TIMESTAMP
        classes[tokens == first] = FIRST_TIMESTAMP
        classes[tokens > first + WINDOW_FRAMES] = UNKNOWN  # words that a fine-tune added
        return classes


def group(examples: Sequence[StoredExample], seed: int) -> list[list[StoredExample]]:
    """Shuffled batches of windows of similar length. Every seed gives the same number."""
    random = np.random.default_rng(seed)
    lengths = np.array([example.length for example in examples])
    order = np.argsort(lengths * random.uniform(0.9, 1.1, len(lengths)))
    count = int(min(len(examples), max(1, lengths.sum() // _BATCH_FRAMES)))
    totals = np.cumsum(lengths[order])
    cuts = np.searchsorted(totals, totals[-1] * np.arange(1, count) / count)
    groups = [[examples[i] for i in part] for part in np.split(order, cuts) if len(part)]
    return [groups[i % len(groups)] for i in random.permutation(count)]


def make_batch(
    examples: Sequence[Example], classes: Classes, random: np.random.Generator | None
) -> Batch:
    """With `random`, stretch the audio and start a chain at some tokens; without, at all."""
    parts = [_chains(example, classes, random) for example in examples]
    audio, hidden, targets, frames = (
        torch.nn.utils.rnn.pad_sequence(
            [torch.from_numpy(part) for part in column], batch_first=True, padding_value=padding
        )
        for column, padding in zip(zip(*parts, strict=True), (0, 0, IGNORED, 0), strict=True)
    )
    lengths = torch.tensor([len(part[0]) for part in parts])
    return Batch(audio.float(), lengths, hidden.float(), targets, frames)


def _chains(
    example: Example, classes: Classes, random: np.random.Generator | None
) -> tuple[NDArray[np.generic], ...]:
    audio, frames = example.audio, example.frames
    starts = np.arange(len(example.tokens))
    if random is not None:
        length = round(len(audio) * random.uniform(1 - _STRETCH, 1 + _STRETCH))
        frames = frames * length // len(audio)
        audio = audio[((np.arange(length) + 0.5) * len(audio) / length).astype(int)]
        later = random.permutation(starts[1:])[: int(_CHAIN_SHARE * len(starts))]
        starts = np.concatenate([starts[:1], later])
    places = starts[:, None] + np.arange(DEPTH + 1)
    targets = np.concatenate([[START], classes.of(example.tokens), np.full(DEPTH, IGNORED)])
    hidden = np.concatenate([np.zeros_like(example.hidden[:1]), example.hidden])
    return audio, hidden[starts], targets[places], np.pad(frames, (1, DEPTH))[places]
