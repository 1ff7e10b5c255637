"""Resampling and log-mel features, against arithmetic and transformers."""

import numpy as np
import pytest

from checkpoints import features
from harken._core import tools
from helpers import RATE, clip, silence


@pytest.mark.parametrize("bands", [80, 128])
@pytest.mark.parametrize("length", [1, 199, 5000, 100_000, 479_900, 480_000])
def test_log_mel_matches_transformers(bands, length):
    samples = clip("long")[RATE : RATE + length]
    samples = samples / np.abs(samples).max()  # very faint audio is raised, unlike in transformers
    expected = features(samples, bands).input_features[0].numpy()
    np.testing.assert_allclose(tools.log_mel(samples, bands), expected, atol=2e-4)


def test_log_mel_of_silence_is_its_floor():
    assert (tools.log_mel(silence(1), 80) == -1.5).all()


def tone(hertz, rate):
    return np.sin(2 * np.pi * hertz * np.arange(rate) / rate).astype(np.float32)


@pytest.mark.parametrize("rate", [8000, 11025, 22050, 44100, 44101, 48000, 192000])
def test_resampling_keeps_a_tone_in_level_and_phase(rate):
    resampled = tools.condition([tone(3000, rate)[None]], rate)
    assert len(resampled) == RATE
    np.testing.assert_allclose(resampled[200:-200], tone(3000, RATE)[200:-200], atol=2e-3)


@pytest.mark.parametrize("rate", [22050, 48000])
def test_resampling_does_not_fold_high_tones_down(rate):
    assert np.abs(tools.condition([tone(9000, rate)[None]], rate)[200:-200]).max() < 1e-3


@pytest.mark.parametrize("seed", range(10))
def test_resampling_does_not_depend_on_the_blocks(seed):
    random = np.random.default_rng(seed)
    rate = int(random.integers(1000, 100_000))
    samples = random.normal(size=(1, 5000)).astype(np.float32)
    blocks = np.split(samples, np.sort(random.integers(5000, size=40)), axis=1)
    np.testing.assert_array_equal(tools.condition(blocks, rate), tools.condition([samples], rate))
