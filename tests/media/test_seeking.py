"""A reader that seeks gives the samples of one that reads from the start, or is found out."""

import numpy as np
import pytest

from harken.media import AudioReader, TrackChoice
from harken.media.reader import seeks_exactly
from helpers import RATE, clip, encode

SEEKABLE = ["wav pcm_s16le", "flac flac", "mp3 libmp3lame", "mp4 aac", "adts aac", "ogg libopus"]
SEEKABLE += ["webm libopus", "matroska flac", "avi pcm_s16le"]


def speech(kind):
    return encode(clip("long")[: 25 * RATE], *kind.split())


def read(reader):
    blocks = list(iter(reader.read, None))
    return np.concatenate([samples[0] for samples, _ in blocks]), blocks[0][1]


@pytest.mark.parametrize("kind", SEEKABLE)
@pytest.mark.parametrize("second", [2, 17])
def test_seeking_loses_and_moves_nothing(kind, second):
    whole, rate = read(AudioReader(file := speech(kind)))
    assert seeks_exactly(file, TrackChoice(), second, len(whole) / rate)
    reader = AudioReader(file, may_seek=True)
    assert reader.skip_to(second) == second
    slack = rate // 50  # WebM's clock counts the codec's delay
    middle = whole[second * rate :][slack : 3 * rate]
    match = np.correlate(read(reader)[0][: 3 * rate + slack], middle).max()
    assert match > 0.98 * (middle @ middle) and not reader.warnings


MISLEADING = {
    "a clock that may be reset": lambda: speech("mpegts aac"),
    "chained files": lambda: 2 * speech("ogg libopus"),
    "lost frames": lambda: (mp3 := speech("mp3 libmp3lame"))[:9000] + bytes(9000) + mp3[18000:],
    "a wrong byte rate": lambda: (
        (wav := speech("wav pcm_s16le"))[:28] + (3 * RATE).to_bytes(4, "little") + wav[32:]
    ),
}


@pytest.mark.parametrize("fault", MISLEADING)
def test_a_file_that_misleads_seeking_is_read_from_its_start(fault):
    reader = AudioReader(file := MISLEADING[fault]())
    assert reader.skip_to(15) == 0
    whole, rate = read(reader)
    assert not seeks_exactly(file, TrackChoice(), 15, len(whole) / rate)
