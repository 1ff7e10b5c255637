"""A reader that skips gives the samples of one that reads from the start."""

import numpy as np
import pytest

from harken.media import AudioReader
from helpers import RATE, clip, encode

SEEKABLE = ["wav pcm_s16le", "flac flac", "mp3 libmp3lame", "mp4 aac", "adts aac", "ogg libopus"]
SEEKABLE += ["webm libopus", "matroska flac", "avi pcm_s16le"]


def read(reader):
    blocks = list(iter(reader.read, None))
    return np.concatenate([samples[0] for samples, _ in blocks]), blocks[0][1]


@pytest.mark.parametrize("kind", [*SEEKABLE, "mpegts aac"])
@pytest.mark.parametrize("second", [2, 17])
def test_skipping_loses_and_moves_nothing(kind, second):
    file = encode(clip("long")[: 25 * RATE], *kind.split())
    whole, rate = read(plain := AudioReader(file))
    start = (reader := AudioReader(file)).skip_to(second)
    assert (start, plain.seeks_exactly) == ((second, True) if kind in SEEKABLE else (0, False))
    rest, expected = read(reader)[0], whole[start * rate :]
    assert abs(len(rest) - len(expected)) <= rate // 100 and not reader.warnings
    # Matroska's timestamps are whole milliseconds.
    middle = expected[rate // 100 : 3 * rate]
    match = np.correlate(rest[: 3 * rate + rate // 100], middle).max() / (middle @ middle)
    assert match > 0.98


def test_joined_files_are_not_cut_by_their_timestamps():
    read(reader := AudioReader(2 * encode(clip("a"), "mp3", "libmp3lame")))
    assert not reader.seeks_exactly
