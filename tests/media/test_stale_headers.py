"""WAV files whose recorder died after last writing their length."""

import struct
from contextlib import closing

import numpy as np
import pytest

from harken.media import AudioReader
from helpers import RATE, clip, encode, normalise, silence, text_of


def stale(wav, length):
    at = wav.index(b"data") + 8
    sizes = struct.pack("<I", at - 8 + length), struct.pack("<I", length)
    return wav[:4] + sizes[0] + wav[8 : at - 4] + sizes[1] + wav[at:]


def read(content):
    with closing(AudioReader(content)) as reader:
        duration = reader.duration
        return np.hstack([block for block, _ in iter(reader.read, None)]), duration


def test_the_speech_beyond_the_header_is_transcribed(tiny):
    wav = encode(np.concatenate([clip("thanks"), silence(0.5), clip("a")]))
    result = tiny.transcribe(stale(wav, 2 * len(clip("thanks"))))
    assert normalise(result.text) == normalise(f"{text_of('thanks')} {text_of('a')}")


@pytest.mark.parametrize(
    ("codec", "width"), [("pcm_u8", 1), ("pcm_s16le", 2), ("pcm_s24le", 3), ("pcm_f32le", 4)]
)
def test_any_stale_length_gives_all_samples(codec, width):
    wav, draw = encode(clip("a"), codec=codec), np.random.default_rng(0)
    whole, duration = read(wav)
    for frames in (0, *draw.integers(RATE // 10, len(clip("a")) - 100, 10)):
        samples, found = read(stale(wav, width * frames))
        # An odd length has a byte of padding, which is then one more sample.
        assert np.array_equal(samples[:, : whole.shape[1]], whole)
        assert found == pytest.approx(duration, abs=0.01)


@pytest.mark.parametrize(
    "trailer", [b"LIST\x20\0\0\0INFO", b"id3 \x20\0\0\0", b"ID3\3\0", b"TAG", b"APETAGEX"]
)
def test_tags_after_the_samples_are_not_sound(trailer):
    wav = encode(clip("thanks"))
    assert np.array_equal(read(wav + trailer + b"x" * 32)[0], read(wav)[0])
