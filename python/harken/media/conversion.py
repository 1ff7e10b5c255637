"""Brings blocks of any rate and channel count to one layout."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby

import numpy as np
from numpy.typing import NDArray

from harken.media.arrays import Block, Blocks

RATE = 16000

_OPPOSITE_CORRELATION = -0.5  # unrelated channels correlate a little by chance


def as_channels(tracks: Sequence[Iterable[Block]]) -> Blocks:
    """One channel for each track, until the longest ends. Holds only one block of each track."""
    sources = [resampled(downmixed(track)) for track in tracks]
    held = [np.zeros(0, np.float32) for _ in tracks]
    while True:
        for number, source in enumerate(sources):
            while len(held[number]) < RATE and (more := next(source, None)) is not None:
                held[number] = np.concatenate([held[number], more[0]])
        if not (frames := min(max(map(len, held)), RATE)):
            return
        block = np.zeros((len(tracks), frames), np.float32)
        for number, samples in enumerate(held):
            block[number, : len(samples)], held[number] = samples[:frames], samples[frames:]
        yield block, RATE


def downmixed(blocks: Iterable[Block]) -> Iterator[Block]:
    """Mono. A plain average would cancel channels in opposite phase, so those are inverted."""
    signs = np.ones(0, np.float32)
    for samples, rate in blocks:
        if len(signs) != len(samples):
            signs = np.ones(len(samples), np.float32)
        with np.errstate(all="ignore"):  # the core refuses samples that are not finite
            products = (samples @ samples.T) * np.outer(signs, signs)
            levels = np.sqrt(products.diagonal())
            loudest = levels.argmax()
            signs[products[loudest] < _OPPOSITE_CORRELATION * levels * levels[loudest]] *= -1
            mono = (signs / np.float32(len(signs)))[None] @ samples
        yield mono, rate


def resampled(blocks: Iterable[Block], new_rate: int = RATE) -> Iterator[NDArray[np.float32]]:
    """The blocks as (channels, frames) at the new rate."""
    import av

    for (channels, rate), run in groupby(blocks, lambda block: (len(block[0]), block[1])):
        # One for each channel, since FFmpeg has layouts for some counts only.
        resamplers = [av.AudioResampler("flt", "mono", new_rate) for _ in range(channels)]
        for samples in chain((samples for samples, _ in run), [None]):
            rows = []
            for number, resampler in enumerate(resamplers):
                frame = None
                if samples is not None:
                    row = np.ascontiguousarray(samples[None, number])
                    frame = av.AudioFrame.from_ndarray(row, "flt", "mono")
                    frame.sample_rate = rate
                rows.append([out.to_ndarray()[0] for out in resampler.resample(frame)])
            yield from (np.stack(pieces, dtype=np.float32) for pieces in zip(*rows, strict=True))
