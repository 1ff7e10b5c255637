"""Audio that trips up other runtimes, from the input to the transcript."""

import io

import numpy as np
import pytest

from harken.errors import AudioError
from harken.writers import as_bytes, render
from helpers import (
    RATE,
    check_result,
    clip,
    clip_path,
    encode,
    load_samples,
    normalise,
    silence,
    text_of,
    with_placeholder_sizes,
    word_error,
    zero_mp3_frames,
)


def transcribed(model, audio, **options):
    return normalise(check_result(model.transcribe(audio, **options)).text)


def mp3(samples, **settings):
    return encode(samples, "mp3", "libmp3lame", **settings)


@pytest.fixture(scope="module")
def a():
    return clip("a")


@pytest.fixture(scope="module")
def said():
    return normalise(text_of("a"))


NOTHING = {
    "no samples": (silence(0), 0),
    "one sample": (np.full(1, 0.5, np.float32), 1 / RATE),
    "a header alone": (encode(silence(0)), 0),
    "zeros": (silence(5), 5),
}


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"language": "en", "word_timestamps": True},
        {"speakers": True},
        {"vad_filter": False},
        {"vad_filter": False, "language": "en", "word_timestamps": True, "speakers": True},
    ],
    ids=lambda options: ",".join(options) or "defaults",
)
@pytest.mark.parametrize("name", NOTHING)
@pytest.mark.speakers
def test_no_speech_is_an_empty_transcript(tiny, name, options):
    audio, duration = NOTHING[name]
    result = check_result(tiny.transcribe(audio, **options))
    assert (result.text, result.segments, result.turns) == ("", (), ())
    assert result.duration == pytest.approx(duration)
    assert [render(result, f) for f in ("txt", "srt", "vtt", "tsv", "rttm")] == [
        "",
        "",
        "WEBVTT\n\n",
        "start\tend\ttext\n",
        "",
    ]
    assert all(as_bytes(result, format, name="a") for format in ("json", "ass", "md", "docx"))


def test_a_file_of_no_bytes_is_an_error(tiny, tmp_path):
    (tmp_path / "talk.wav").touch()
    with pytest.raises(AudioError, match=r"talk\.wav.*empty"):
        tiny.transcribe(tmp_path / "talk.wav")


@pytest.mark.parametrize("seconds", [0.4, 0.8, 1.0])
def test_a_word_in_under_a_second_is_heard(tiny, seconds):
    word = clip("word")
    samples = np.pad(word, (0, round(seconds * RATE) - len(word)))
    assert transcribed(tiny, samples, language="en") == normalise(text_of("word"))


def test_a_word_in_the_last_half_second_is_heard(tiny):
    samples = np.concatenate([silence(31), clip("word")])
    assert transcribed(tiny, samples, language="en") == normalise(text_of("word"))


@pytest.mark.parametrize(
    "gains",
    [(1, -1), (1, -0.9), (0, 1), (0, 0, 1, 0, 0, 0)],
    ids=["opposed", "nearly opposed", "right only", "5.1 centre"],
)
def test_speech_survives_the_downmix(tiny, gains, a, said):
    assert transcribed(tiny, encode(np.outer(gains, a))) == said


def test_a_streamed_wav_has_its_true_length(tiny, a, said, tmp_path):
    (tmp_path / "piped.wav").write_bytes(with_placeholder_sizes(encode(a)))
    result = check_result(tiny.transcribe(tmp_path / "piped.wav"))
    assert (normalise(result.text), result.warnings) == (said, ())
    assert result.duration == pytest.approx(len(a) / RATE)


def test_joined_mp3s_give_both_texts(tiny, a):
    b = load_samples(clip_path("b"), rate=44100)
    joined = mp3(a, tags={"title": "A"}) + mp3(np.stack([b, b]), rate=44100, tags={"title": "B"})
    assert word_error(f"{text_of('a')} {text_of('b')}", transcribed(tiny, joined)) <= 0.05


@pytest.fixture(scope="module")
def long_mp3():
    return mp3(clip("long"))


def test_a_bad_frame_costs_a_warning_and_no_more(tiny, long_mp3):
    result = check_result(tiny.transcribe(zero_mp3_frames(long_mp3, at=40.5), language="en"))
    assert word_error(text_of("long"), result.text) <= 0.05
    assert result.duration == pytest.approx(
        len(load_samples(io.BytesIO(long_mp3))) / RATE, abs=0.01
    )
    assert any("0:00:40." in warning for warning in result.warnings)


def test_a_cut_file_gives_its_speech_and_a_warning(tiny, long_mp3):
    result = check_result(tiny.transcribe(long_mp3[: len(long_mp3) // 4], language="en"))
    words = normalise(result.text).split()
    assert len(words) >= 55
    assert word_error(" ".join(text_of("long").split()[: len(words)]), result.text) <= 0.1
    assert any("cut off" in warning for warning in result.warnings)


@pytest.mark.parametrize(
    "form",
    [
        pytest.param(lambda a: (a * 32767).astype(np.int16), id="int16"),
        pytest.param(lambda a: a.astype(np.float64), id="float64"),
        pytest.param(lambda a: a[:, None], id="(n, 1)"),
        pytest.param(lambda a: np.stack([a, a], axis=1), id="(n, 2)"),
        pytest.param(lambda a: np.stack([a, a]), id="(2, n)"),
        pytest.param(lambda a: np.stack([a, 0 * a], axis=1)[:, 0], id="strided"),
    ],
)
def test_arrays_are_not_misread(tiny, form, a, said):
    assert transcribed(tiny, form(a)) == said


@pytest.mark.parametrize(("rate", "error"), [(8000, 0.1), (44100, 0), (48000, 0)])
def test_an_array_at_another_rate(tiny, rate, error, a, said):
    result = check_result(tiny.transcribe(load_samples(clip_path("a"), rate), sample_rate=rate))
    assert word_error(said, result.text) <= error
    assert result.duration == pytest.approx(len(a) / RATE, abs=0.001)


@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.parametrize("form", [np.asarray, lambda samples: encode(samples, codec="pcm_f32le")])
def test_a_sample_that_is_not_finite_is_an_error(tiny, form, value, a):
    samples = a.copy()
    samples[3 * RATE] = value
    with pytest.raises(AudioError, match="NaN" if np.isnan(value) else "infinite"):
        tiny.transcribe(form(samples))


def test_a_path_need_not_be_ascii(tiny, a, said, tmp_path):
    path = tmp_path / "données 音声" / "é 1.wav"
    path.parent.mkdir()
    path.write_bytes(encode(a))
    assert transcribed(tiny, path) == transcribed(tiny, str(path)) == said


def test_recorded_formats(tiny, speech):
    lines = (speech / "formats.tsv").read_text(encoding="utf-8").splitlines()[1:]
    rows = [line.split("\t") for line in lines]
    assert rows
    results = tiny.transcribe_many([speech / row[0] for row in rows], language="en")
    for (path, seconds, _, _, text), result in zip(rows, results, strict=True):
        assert not isinstance(result, Exception), result
        assert check_result(result).duration == pytest.approx(float(seconds), abs=0.02), path
        if text:
            assert word_error(text, result.text) <= 0.25, path
