"""Harken's own errors, for someone who types faster-whisper's names."""

from collections.abc import Iterable

import pytest

import harken
from helpers import clip


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("compute_type", "use precision"),
        ("cpu_threads", "use threads"),
        ("download_root", "HARKEN_CACHE"),
        ("thread", "did you mean threads"),
        ("colour", "called colour$"),
    ],
)
def test_load_names_its_own_argument(name, advice):
    with pytest.raises(TypeError, match=advice):
        harken.load("tiny", **{name: 1})


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("vad_parameters", "vad_min_silence"),
        ("clip_timestamps", "use start and end"),
        ("log_prob_threshold", "logprob_threshold"),
        ("suppress_blank", "leave it out"),
        ("beam_sise", "did you mean beam_size"),
    ],
)
def test_transcribe_names_its_own_option(tiny, name, advice):
    with pytest.raises(harken.OptionError, match=advice):
        tiny.transcribe(clip("word"), **{name: 1})


def test_unpacking_a_transcript_says_what_to_write(tiny):
    result = tiny.transcribe(clip("word"))
    with pytest.raises(TypeError, match=r"\.segments.*harken\.compat\.faster_whisper"):
        _segments, _info = result
    assert not isinstance(result, Iterable)
