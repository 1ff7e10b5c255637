"""turbo's real weights in the devices' programs. A large model's activations can overflow fp16."""

import shutil

import pytest

import harken
from helpers import clip, text_of, word_error, words_of
from stand_ins import WHOLE_DEVICES, copy_without_programs, open_stand_in

pytestmark = pytest.mark.slow

LARGEST_HALF = 65504
OPTIONS = {"language": "en", "temperature": 0, "word_timestamps": True}


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    """A copy, which leaves the cache without 3 GB of programs."""
    try:
        cached = harken.compile_model("turbo")
    except harken.ModelError as error:
        pytest.skip(f"turbo cannot be downloaded here: {error}")
    folder = tmp_path_factory.mktemp("turbo")
    yield copy_without_programs(cached, folder / "turbo")
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def expected(bundle):
    with harken.load(bundle, threads=2) as cpu:
        return cpu.transcribe(clip("a"), **OPTIONS)


@pytest.mark.parametrize("kind", WHOLE_DEVICES)
def test_it_gives_the_cpus_words(bundle, expected, kind):
    with open_stand_in(kind, "turbo", bundle) as device:
        for silence_cache in (True, False):
            result = device.transcribe(clip("a"), silence_cache=silence_cache, **OPTIONS)
            assert (
                word_error(expected.text, result.text) == word_error(text_of("a"), result.text) == 0
            )
            starts = [[word.start for word in words_of(each)] for each in (result, expected)]
            assert starts[0] == pytest.approx(starts[1], abs=0.15)
        if kind == "coreml":  # the CPU provider computes in 32 bits, so only this shows the margin
            print("The largest value of each program:", device.runner.largest)
            assert max(device.runner.largest.values()) < LARGEST_HALF / 2
