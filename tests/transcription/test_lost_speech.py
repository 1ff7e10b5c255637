"""All sure speech is written or reported, at any level, and nothing is written twice."""

import random
import re

import numpy as np
import pytest

from helpers import (
    RATE,
    check_result,
    clip,
    hiss,
    normalise,
    silence,
    telephone,
    text_of,
    word_error,
)


@pytest.mark.parametrize("word_timestamps", [False, True])
def test_speech_that_the_prompt_already_holds_is_written(tiny, word_timestamps):
    samples = np.concatenate([clip("a"), silence(0.5), clip("b")])
    result = tiny.transcribe(samples, initial_prompt=text_of("a"), word_timestamps=word_timestamps)
    assert word_error(f"{text_of('a')} {text_of('b')}", check_result(result).text) < 0.1
    first_of_b = normalise(text_of("b")).split()[:3]
    (second,) = (s for s in result.segments if normalise(s.text).split()[:3] == first_of_b)
    assert second.start == pytest.approx(len(clip("a")) / RATE + 0.5, abs=1)


@pytest.mark.parametrize("seed", range(8))
def test_joined_utterances_lose_and_double_nothing(base, seed):
    chance = random.Random(seed)
    names = chance.choices(["a", "b", "thanks"], k=4)
    pieces = [
        np.concatenate([chance.choice([1, 0.1]) * clip(name), silence(chance.choice([0.4, 1, 3]))])
        for name in names
    ]
    options = {"language": "en", "initial_prompt": chance.choice([None, text_of(names[0])])}
    result = check_result(base.transcribe(np.concatenate(pieces), **options))
    said = " ".join(map(text_of, names))
    assert word_error(said, result.text) * len(said.split()) < 3
    assert normalise(result.text).count("thank you") == names.count("thanks")
    timed = check_result(base.transcribe(np.concatenate(pieces), word_timestamps=True, **options))
    assert timed.text == result.text


@pytest.mark.parametrize("times", [3, 4, 5])
def test_repeats_among_other_speech_are_not_written_twice(tiny, times):
    parts = [clip("a"), *[clip("thanks")] * times, clip("b")]
    samples = np.concatenate([piece for part in parts for piece in (part, silence(0.3))])
    result = check_result(tiny.transcribe(samples, language="en"))
    assert normalise(result.text).count("thank you") == times
    assert all(segment.end > segment.start for segment in result.segments)


def test_sentences_keep_their_order_when_the_timestamps_ignore_a_skipped_one(base):
    names = ["a", "thanks", "b", "thanks"]
    samples = np.concatenate([piece for name in names for piece in (clip(name), silence(0.8))])
    result = check_result(base.transcribe(samples, language="en", initial_prompt=text_of("a")))
    assert word_error(" ".join(map(text_of, names)), result.text) == 0
    assert result.segments[-1].start > len(samples) / RATE - 3


def test_every_turn_of_a_shared_window_prompts_the_next(tiny):
    def last_score(second):
        parts = [clip("a"), silence(15), clip(second), silence(25), clip("thanks")]
        options = {"language": "en", "condition_on_previous_text": True}
        return tiny.transcribe(np.concatenate(parts), **options).segments[-1].avg_logprob

    assert last_score("a") != last_score("b")


def test_a_skipped_phrase_joins_its_sentence_whole(tiny):
    # tiny stops inside the last sentence of this recording's first window.
    assert word_error(text_of("long"), tiny.transcribe(clip("long"), language="en").text) < 0.04


@pytest.mark.parametrize("decibels", [-50, -80, -100])
def test_the_recording_level_does_not_matter(tiny, decibels):
    samples = clip("a") * 10 ** (decibels / 20) / np.abs(clip("a")).max()
    result = tiny.transcribe(np.concatenate([silence(3), samples]), language="en")
    assert word_error(text_of("a"), result.text) < 0.2
    assert tiny.transcribe(hiss(10, 10 ** (decibels / 20))).text == ""


def test_turns_that_share_a_window_keep_their_own_times(base):
    names, pieces, spans = ["a", "b", "a"], [silence(4)], []
    for name in names:
        start = sum(map(len, pieces)) / RATE
        spans.append((start, start + len(clip(name)) / RATE))
        pieces += [clip(name), silence(7)]
    for word_timestamps in (False, True):
        samples = telephone(np.concatenate(pieces))
        result = base.transcribe(samples, language="en", word_timestamps=word_timestamps)
        assert len({segment.seek for segment in check_result(result).segments}) < len(names)
        for name, (start, end) in zip(names, spans, strict=True):
            own = [s for s in result.segments if start - 0.7 <= s.start and s.end <= end + 0.7]
            assert word_error(text_of(name), "".join(s.text for s in own)) < 0.15


def test_a_dropped_range_names_its_channel_and_the_option_that_keeps_it(tiny):
    strict = {"compression_ratio_threshold": 0.1, "temperature": 0, "speakers": "channels"}
    strict["compression_ratio_hallucination_threshold"] = 0.1
    samples = np.stack([silence(len(clip("thanks")) / RATE), clip("thanks")])
    (dropped,) = tiny.transcribe(samples, **strict).dropped
    assert (dropped.channel, dropped.reason) == (1, "the text kept repeating")
    assert "of channel 1" in str(dropped)
    kept = tiny.transcribe(samples, **strict | {dropped.option: None})
    assert (normalise(kept.text), kept.dropped) == ("thank you", ())


def test_speech_that_gives_no_text_is_reported(tiny):
    every_word = [token for token in range(50257) if token != 220]  # all but a space
    result = tiny.transcribe(
        clip("thanks"), language="en", suppress_tokens=every_word, temperature=0, max_new_tokens=8
    )
    assert result.text == ""
    assert result.dropped


def test_the_detectors_options_decide_what_is_heard(tiny):
    samples = np.concatenate([clip("a"), silence(4), clip("b")])

    def window_starts(**options):
        return sorted({s.seek / 100 for s in tiny.transcribe(samples, **options).segments})

    b_starts = len(clip("a")) / RATE + 4
    assert len(window_starts(vad_min_silence=6)) == 1
    wide, narrow = (window_starts(vad_padding=padding)[1] for padding in (0.9, 0.1))
    assert narrow - wide == pytest.approx(0.8, abs=0.1)
    assert narrow == pytest.approx(b_starts, abs=0.5)
    assert tiny.transcribe(
        hiss(3), language="en", vad_threshold=0.01, no_speech_threshold=None
    ).text
    assert not tiny.transcribe(hiss(3), language="en", no_speech_threshold=None).text


def test_window_edges_leave_no_false_stop_and_no_doubled_word(base, speech):
    path = speech / "earnings" / "twtr0.flac"
    result = check_result(base.transcribe(path, language="en", word_timestamps=True))
    edges = [
        (earlier.words[-1].word, later.words[0].word)
        for earlier, later in zip(result.segments, result.segments[1:], strict=False)
        if earlier.seek != later.seek
    ]
    assert any(later[1].islower() for _, later in edges)
    for earlier, later in edges:
        assert not re.search(r"\w\. [a-z]", earlier + later)
        assert normalise(earlier) != normalise(later)


@pytest.mark.parametrize("lead", [0, 0.3])
def test_a_spelt_name_is_written_once_and_lasts_from_its_first_letter_to_its_last(base, lead):
    samples = np.concatenate([silence(lead), clip("spelt")])
    result = check_result(base.transcribe(samples, language="en", word_timestamps=True))
    assert re.sub(r"\W", "", result.text).upper() == "HELEN"
    times = (result.segments[0].start, result.segments[-1].end)
    assert times == pytest.approx((lead + 0.4, lead + 2.65), abs=0.2)
