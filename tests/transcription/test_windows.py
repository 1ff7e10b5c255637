"""Audio of any length: window joins, tiny remainders, times, batches, ranges and laziness."""

import subprocess
import sys
from functools import cache

import numpy as np
import pytest

import harken
from helpers import (
    RATE,
    check_result,
    clip,
    encode,
    load_samples,
    normalise,
    recorded,
    silence,
    text_of,
    word_error,
    words_of,
)


@cache
def timed(model, name):
    return words_of(model.transcribe(clip(name), language="en", word_timestamps=True))


def spoken(words, start, end):
    return "".join(word.word for word in words if start <= (word.start + word.end) / 2 < end)


def edits(reference, text):
    return round(word_error(reference, text) * len(normalise(reference).split()))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"vad_filter": False},
        {"without_timestamps": True},
        {"beam_size": 2},
        {"condition_on_previous_text": True},
    ],
)
def test_a_long_recording_is_whole(tiny, options):
    result = check_result(tiny.transcribe(clip("long"), **options))
    assert word_error(text_of("long"), result.text) < 0.04
    assert result.segments[-1].end > result.duration - 2
    assert [segment.id for segment in result.segments] == list(range(len(result.segments)))


@pytest.mark.parametrize("seconds", [3.3, 29.99, 30, 30.01, 31, 35, 61])
def test_every_length_keeps_its_last_words_and_its_clock(tiny, seconds):
    words = timed(tiny, "long")
    # Shifted so that a word straddles 30 s.
    shift = next(w.start + w.end for w in words if w.start > 30 and w.end - w.start > 0.3) / 2 - 30
    samples = clip("long")[round(shift * RATE) :][: round(seconds * RATE)]
    result = check_result(tiny.transcribe(samples, language="en"))
    assert result.duration == pytest.approx(seconds)
    assert edits(spoken(words, shift, shift + seconds), result.text) <= 3 + seconds // 20
    assert result.segments[-1].end > seconds - 1.5


@pytest.mark.parametrize("extra", [1, 160, 320, 1120, 2400])
def test_a_sliver_past_30_seconds_adds_nothing(tiny, extra):
    samples = np.resize(np.concatenate([clip("a"), silence(30)]), 30 * RATE + extra)
    result = check_result(
        tiny.transcribe(samples, word_timestamps=True, vad_filter=extra % 320 != 0)
    )
    assert word_error(text_of("a"), result.text) == 0


def test_speech_without_pauses_is_joined_without_loss_or_doubling(tiny):
    words, samples = timed(tiny, "long"), clip("long")
    breathless = np.concatenate(
        [samples[round(w.start * RATE) : round(w.end * RATE)] for w in words]
    )
    # A quiet second voice fills what gaps remain.
    breathless += 0.12 * breathless[::-1]
    for word_timestamps in (False, True):
        result = check_result(
            tiny.transcribe(breathless, language="en", word_timestamps=word_timestamps)
        )
        assert 2348 in {segment.seek for segment in result.segments}, "no window overlapped"
        assert abs(len(result.text.split()) - len(words)) <= 4
        assert word_error(text_of("long"), result.text) < 0.12


@pytest.mark.parametrize("vad_filter", [True, False])
def test_pauses_do_not_move_words(tiny, vad_filter):
    samples = np.concatenate([silence(10), clip("a"), silence(20), clip("b")])
    result = check_result(tiny.transcribe(samples, word_timestamps=True, vad_filter=vad_filter))
    second = 30 + len(clip("a")) / RATE
    expected = [
        (w.start + t, w.end + t)
        for name, t in (("a", 10), ("b", second))
        for w in timed(tiny, name)
    ]
    np.testing.assert_allclose([(w.start, w.end) for w in words_of(result)], expected, atol=0.2)
    assert all(cue.end - cue.start < 10 for cue in result.cues())


def test_a_quiet_sentence_survives_at_any_batch_size(tiny):
    sentence = tiny.transcribe(clip("long"), word_timestamps=True).segments[6]
    samples = clip("long")
    samples[round(sentence.start * RATE) : round(sentence.end * RATE)] *= 10 ** (-25 / 20)
    one, eight = (
        tiny.transcribe(samples, batch_size=size, word_timestamps=True) for size in (1, 8)
    )
    assert one == eight
    assert (
        edits(sentence.text, spoken(words_of(one), sentence.start - 0.2, sentence.end + 0.2)) <= 1
    )


@pytest.mark.parametrize(
    "options",
    [
        {"word_timestamps": True},
        {"beam_size": 3},
        {"temperature": 0.7, "best_of": 2, "seed": 4},
        {"condition_on_previous_text": True, "hotwords": "Harken"},
    ],
)
def test_files_in_one_batch_get_the_results_they_get_alone(tiny, options):
    inputs = [clip("long")[: 33 * RATE], clip("a"), silence(1), clip("word")]
    alone = [tiny.transcribe(samples, batch_size=1, **options) for samples in inputs]
    assert list(tiny.transcribe_many(iter(inputs), **options)) == alone


def test_a_bad_input_spoils_only_its_own_result(tiny, tmp_path):
    late_nan = clip("long")
    late_nan[60 * RATE] = np.nan
    first, missing, broken, last = tiny.transcribe_many(
        [clip("a"), tmp_path / "x.wav", late_nan, clip("b")]
    )
    assert (first, last) == (tiny.transcribe(clip("a")), tiny.transcribe(clip("b")))
    assert isinstance(missing, harken.AudioError) and "x.wav" in str(missing)
    assert isinstance(broken, harken.AudioError) and "NaN" in str(broken)


@pytest.mark.parametrize("without_timestamps", [False, True])
def test_decoding_resumes_after_the_token_limit(tiny, without_timestamps):
    samples = clip("long")[: 40 * RATE]
    result = check_result(
        tiny.transcribe(samples, max_new_tokens=20, without_timestamps=without_timestamps)
    )
    assert max(len(segment.tokens) for segment in result.segments) <= 20
    assert word_error(spoken(timed(tiny, "long"), 0, 40), result.text) < 0.12


def test_text_that_cannot_be_resumed_says_that_it_was_cut(tiny):
    result = check_result(tiny.transcribe(clip("a")[: round(2.5 * RATE)], max_new_tokens=4))
    assert text_of("a").lower().startswith(result.text.strip().lower())
    assert result.warnings == ("the text between 0 and 3 s was cut at the token limit",)


def test_the_silence_cache_neither_loops_nor_loses_the_last_word(tiny):
    words, samples = timed(tiny, "long"), clip("long")
    random = np.random.default_rng(0)
    for _ in range(20):
        first = random.integers(len(words) - 25)
        start, end = words[first].start, words[first + random.integers(3, 22)].end
        part = samples[round(start * RATE) : round(end * RATE)]
        # Within 20 ms of a boundary between blocks of cached keys.
        part = np.pad(part, (0, -(len(part) + RATE) % 5120 + random.choice([0, 1, 320, 5119])))
        cached, exact = (
            normalise(
                tiny.transcribe(
                    part, language="en", silence_cache=c, compression_ratio_threshold=None
                ).text
            ).split()
            for c in (True, False)
        )
        # Either may finish a phrase that the cut broke off.
        assert -1 <= len(cached) - len(exact) <= 3, (cached, exact)


def test_a_time_range_keeps_the_files_clock(tiny):
    words = timed(tiny, "long")
    stops = [index for index, word in enumerate(words) if word.word.endswith(".")]
    start, end = words[stops[6] + 1].start, words[stops[8]].end
    result = check_result(tiny.transcribe(clip("long"), start=start, end=end, word_timestamps=True))
    assert edits(spoken(words, start, end), result.text) <= 2
    assert start - 0.001 <= result.segments[0].start < start + 0.5
    assert end - 0.5 < result.segments[-1].end <= end
    assert tiny.transcribe(clip("a"), start=1, end=1.01, word_timestamps=True).text == ""
    assert tiny.transcribe(clip("a"), start=100).text == ""


def test_segments_come_lazily_and_in_order(tiny):
    done = []
    segments = tiny.iter_segments(np.tile(clip("long"), 20), batch_size=2, progress=done.append)
    assert done == []
    first = [next(segments) for _ in range(3)]
    assert first == list(tiny.transcribe(clip("long")).segments[:3])
    assert 0 < done[-1] < 120


def test_progress_rises_to_the_total(tiny):
    done = []
    results = list(
        tiny.transcribe_many([clip("a"), silence(100), clip("long")], progress=done.append)
    )
    assert done == sorted(set(done))
    assert len(done) > 8
    assert done[-1] == pytest.approx(sum(result.duration for result in results))


def test_iter_segments_passes_on_warnings(tiny):
    with pytest.warns(UserWarning, match="223 tokens"):
        assert list(tiny.iter_segments(clip("thanks"), initial_prompt="Well then. " * 200))


def test_a_recorded_chapter(base, speech):
    chapter = recorded(speech, "long")[1]
    result = check_result(base.transcribe(load_samples(chapter["path"])))
    assert word_error(chapter["text"], result.text) < 0.08


@pytest.mark.speakers
@pytest.mark.parametrize("minutes", [40, pytest.param(180, marks=pytest.mark.slow)])
def test_memory_does_not_follow_the_length(tiny, tmp_path, minutes):
    code = """if True:
        import harken, sys
        result = harken.load("tiny", threads=2).transcribe(sys.argv[1], speakers=True)
        status = dict(line.split(":") for line in open("/proc/self/status"))
        print(status["VmHWM"].split()[0], result.segments[0].start)"""
    peaks = []
    for length in (5, minutes):
        path = tmp_path / f"{length}.flac"
        path.write_bytes(encode(np.concatenate([silence(60 * length), clip("a")]), "flac", "flac"))
        peak, start = subprocess.check_output([sys.executable, "-c", code, path]).split()
        assert float(start) == pytest.approx(60 * length + timed(tiny, "a")[0].start, abs=0.2)
        peaks.append(int(peak))
    assert peaks[1] < 1.1 * peaks[0]
