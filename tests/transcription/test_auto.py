"""The default model. base stands in for turbo, and tiny for small, except in the slow tests."""

import json
import subprocess
import sys

import numpy as np
import pytest

import harken
from harken.checkpoints import hub
from harken.loading import auto
from harken.loading.cache import find_bundle
from helpers import (
    check_result,
    clip,
    clip_path,
    load_samples,
    longest_in,
    recorded,
    silence,
    text_of,
    word_error,
    words_of,
)
from streaming import play, transcript

STAND_INS = {"parakeet": "parakeet", "turbo": "base", "small": "tiny"}
PARAKEET, BASE, TINY = (hub.NAMES[name] for name in STAND_INS.values())


def writers_of(result):
    return list(dict.fromkeys(segment.model for segment in result.segments))


@pytest.fixture
def fetched(monkeypatch):
    """The members that have been asked for."""
    names = []

    def find(name, precision, device):
        names.append(name)
        return find_bundle(STAND_INS[name], precision)

    monkeypatch.setattr(auto, "find_member", find)
    return names


@pytest.fixture
def model(fetched, threads):
    with harken.load(threads=threads) as model:
        yield model


def test_clear_english_needs_only_parakeet(model, fetched):
    samples = np.concatenate([clip("a"), silence(1), clip("numbers")])
    for result in (
        model.transcribe(samples, hotwords=["river"], speakers=2, word_timestamps=True),
        transcript(play(model, samples)),
    ):
        assert word_error(f"{text_of('a')} in 1984 a ticket to the city cost $25", result.text) == 0
        assert (check_result(result).language, writers_of(result)) == ("en", [PARAKEET])
    assert model.detect_language(samples).language == "en"
    assert fetched == ["parakeet"]


def test_parakeets_other_languages_are_identified(model, speech):
    for language in ("de", "es", "ru"):
        result = model.transcribe(longest_in(speech, language))
        assert (result.language, writers_of(result), result.warnings) == (language, [PARAKEET], ())


@pytest.mark.parametrize("language", ["ja", "ko"])
def test_a_language_that_parakeet_lacks_gets_whispers_text(model, base, speech, language):
    samples = longest_in(speech, language)
    result, expected = (each.transcribe(samples, word_timestamps=True) for each in (model, base))
    assert (result.language, writers_of(result)) == (language, [BASE])
    assert words_of(check_result(result)) == words_of(expected)
    assert [s.tokens for s in result.segments] == [s.tokens for s in expected.segments]
    assert model.detect_language(samples).language == language


def test_a_stream_in_korean_confirms_nothing_of_parakeets(model, speech):
    result = transcript(play(model, longest_in(speech, "ko")))
    assert (result.language, writers_of(result)) == ("ko", [BASE])


def test_both_models_write_one_recording(model, speech):
    samples = np.concatenate([clip("a"), silence(25), longest_in(speech, "ja")])
    result = check_result(model.transcribe(samples, word_timestamps=True))
    assert writers_of(result) == [PARAKEET, BASE]
    assert (result.segments[0].language, result.segments[-1].language) == ("en", "ja")
    saved = harken.Transcript.from_json(harken.writers.render(result, "json"))
    assert writers_of(saved) == [PARAKEET, BASE]
    labelled = model.label_speakers(samples, saved, speakers=2)
    assert labelled.text == result.text
    assert [labelled.segments[i].speaker for i in (0, -1)] == ["SPEAKER_00", "SPEAKER_01"]


@pytest.mark.parametrize(
    ("options", "writer"),
    [
        ({"beam_size": 3}, BASE),
        ({"initial_prompt": "A walk."}, BASE),
        ({"task": "translate"}, TINY),
    ],
)
def test_an_option_that_parakeet_ignores_is_obeyed(model, base, tiny, options, writer):
    result = model.transcribe(clip("a"), **options)
    assert result == (base if writer == BASE else tiny).transcribe(clip("a"), **options)
    assert writers_of(result) == [writer]


@pytest.mark.parametrize("language", [None, "en"])
def test_it_aligns_without_a_second_download(model, fetched, language):
    result = model.align(clip("a"), text_of("a"), language=language)
    assert (result.text.strip(), result.warnings, fetched) == (text_of("a"), (), ["parakeet"])


@pytest.mark.parametrize("language", [None, "ja"])
def test_it_aligns_a_language_that_parakeet_lacks(model, speech, language):
    row = recorded(speech, "languages", "ja")[0]
    result = model.align(row["path"], row["text"], language=language)
    assert (result.text, result.language) == (row["text"], "ja")
    assert sum(len(w.word) for w in words_of(result) if w.heard) > 0.7 * len(row["text"])


def test_a_wrong_language_is_refused_before_any_download(model, fetched):
    with pytest.raises(harken.OptionError, match="klingon"):
        model.transcribe(clip("a"), language="klingon")
    assert fetched == ["parakeet"]


def test_offline_it_says_what_is_missing_and_where(model, monkeypatch, speech):
    def refuse(*_):
        raise harken.ModelError("there is no network")

    monkeypatch.setattr(auto, "find_member", refuse)
    result = model.transcribe(np.concatenate([clip("a"), silence(25), longest_in(speech, "ja")]))
    assert word_error(text_of("a"), result.text) == 0
    (lost,) = result.dropped
    assert lost.start > 25 and lost.reason.endswith("turbo, which is missing: there is no network")
    with pytest.raises(harken.ModelError, match="no network"):
        model.transcribe(clip("a"), language="ja")


def test_one_folder_holds_it_all(fetched, tmp_path):
    folder = harken.compile_model("auto")
    members = json.loads((folder / "manifest.json").read_text())["members"]
    assert (folder / members["turbo"]).resolve() == find_bundle("base", None).resolve()
    command = [sys.executable, "-m", "harken", "transcribe", clip_path("thanks"), "-m", folder]
    for flags, writer in (([], PARAKEET), (["--beam-size", "2"], BASE)):
        printed = subprocess.check_output([*command, *flags, "-f", "json", "--threads", "1"])
        assert json.loads(printed)["segments"][0]["model"] == writer
    (folder / "manifest.json").unlink()

    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(harken.ModelError, match="holds other files"):
        harken.compile_model("auto", output_dir=tmp_path)


@pytest.mark.slow
def test_with_its_real_members(speech, tmp_path):
    with harken.load(harken.compile_model("auto", output_dir=tmp_path / "auto")) as model:
        assert model.transcribe(clip("spelt")).text.isascii()
        for language in ("el", "ko", "tr", "vi"):
            rows = sorted(recorded(speech, "train", language), key=lambda row: -len(row["text"]))
            results = [model.transcribe(load_samples(row["path"])) for row in rows[:5]]
            assert all(writers_of(result) == [hub.NAMES["turbo"]] for result in results)
            # turbo itself takes one of the Turkish clips for Icelandic.
            assert sum(result.language == language for result in results) >= 4
