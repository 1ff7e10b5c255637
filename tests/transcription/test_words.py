"""Word times, and the subtitles that are cut from them."""

import itertools
import json
import random
from dataclasses import replace

import numpy as np
import pytest

import harken
from harken.writers import render
from helpers import (
    RATE,
    check_result,
    clip,
    longest_in,
    normalise,
    silence,
    text_of,
    word_error,
    words_of,
)


def test_word_times_do_not_change_the_text(tiny):
    assert (
        tiny.transcribe(clip("long"), word_timestamps=True).text
        == tiny.transcribe(clip("long")).text
    )


def test_word_times_agree_with_a_forced_alignment(base, speech):
    close = []
    for name, aligned in list(json.loads((speech / "words" / "times.json").read_bytes()).items())[
        :4
    ]:
        found = words_of(base.transcribe(speech / "words" / name, word_timestamps=True))
        for text, start, end in aligned:
            same = [w for w in found if normalise(w.word) == text and abs(w.start - start) < 1]
            if same:
                close.append(min(max(abs(w.start - start), abs(w.end - end)) for w in same) <= 0.2)
    assert len(close) > 100
    assert np.mean(close) > 0.85


@pytest.mark.parametrize("options", [{}, {"beam_size": 3}, {"without_timestamps": True}])
def test_a_pause_belongs_to_no_word(tiny, options):
    samples = np.concatenate([silence(1.5), clip("thanks"), silence(1.5), clip("a")])
    words = words_of(check_result(tiny.transcribe(samples, word_timestamps=True, **options)))
    pause = 1.5 + len(clip("thanks")) / RATE
    assert [normalise(word.word) for word in words[:2]] == ["thank", "you"]
    assert 1.35 < words[0].start < words[1].end < pause + 0.2
    assert pause + 1.35 < words[2].start < pause + 1.9
    assert all(0 < word.probability <= 1 for word in words)


@pytest.mark.parametrize("gap", [1.0, 1.3])
def test_words_stay_off_speech_that_the_decoder_left_for_later(tiny, gap):
    """tiny stops after the first sentence here, and the second is decoded on its own."""
    samples = np.concatenate([silence(1.5), clip("thanks"), silence(gap), clip("a")])
    words = words_of(check_result(tiny.transcribe(samples, word_timestamps=True)))
    assert [word.start for word in words[:3]] == pytest.approx([1.7, 1.96, 2.45 + gap], abs=0.15)


def test_a_word_after_a_pause_starts_with_its_sound(tiny):
    samples = clip("long")[: 24 * RATE]
    words = words_of(tiny.transcribe(samples, word_timestamps=True))
    starts = [round(b.start * RATE) for a, b in itertools.pairwise(words) if b.start - a.end > 0.2]
    assert len(starts) >= 5
    assert max(np.abs(samples[start - 1600 : start - 320]).max() for start in starts) < 0.02


@pytest.mark.parametrize("language", ["zh", "ja"])
def test_scripts_without_spaces(base, speech, language):
    result = check_result(
        base.transcribe(longest_in(speech, language), language=language, word_timestamps=True)
    )
    words = words_of(result)
    assert len(words) >= len(result.text) / 3
    assert len({word.start for word in words}) > 0.8 * len(words)
    lines = [line for cue in result.cues(max_line_width=12, max_line_count=1) for line in cue.lines]
    assert "".join(lines).replace(" ", "") == result.text.replace(" ", "")
    assert "\ufffd" not in result.text
    assert max(map(len, lines)) <= 7


def test_each_channel_can_be_a_speaker_even_when_both_talk_at_once(tiny):
    left, right = np.concatenate([clip("a"), silence(6)]), np.concatenate([silence(2), clip("b")])
    stereo = np.stack([left, np.pad(right, (0, len(left) - len(right)))])
    result = check_result(tiny.transcribe(stereo, speakers="channels"), overlapping=True)
    for speaker, name in (("SPEAKER_00", "a"), ("SPEAKER_01", "b")):
        assert (
            word_error(
                text_of(name), "".join(w.word for w in words_of(result) if w.speaker == speaker)
            )
            == 0
        )


def transcript_of(words):
    text = "".join(word.word for word in words)
    segment = harken.Segment(
        0, 0, words[0].start, words[-1].end, text, (), 0, 0, 1, 0, "en", tuple(words)
    )
    return harken.Transcript(text, "en", words[-1].end, (segment,))


def evenly_spoken(text):
    return transcript_of(
        [harken.Word(f" {w}", 0.3 * i, 0.3 * i + 0.3, 1) for i, w in enumerate(text.split())]
    )


@pytest.mark.parametrize("seed", range(50))
def test_cues_keep_their_limits_and_every_word(seed):
    generator, words, time = random.Random(seed), [], 0
    for _ in range(generator.randint(1, 80)):
        start = time + generator.choice([0, 0, 0, 0.4, 3])
        time = start + generator.uniform(0.05, 0.6)
        words.append(
            harken.Word(
                " " + "é" * generator.randint(1, 11) + generator.choice(["", "", ","]),
                start,
                time,
                1,
            )
        )
    width, count, duration = (
        generator.randint(12, 50),
        generator.randint(1, 3),
        generator.uniform(1, 7),
    )
    cues = transcript_of(words).cues(
        max_line_width=width, max_line_count=count, max_duration=duration
    )

    assert " ".join(line for cue in cues for line in cue.lines).split() == [
        w.word.strip() for w in words
    ]
    for cue in cues:
        assert len(cue.lines) <= count
        assert max(map(len, cue.lines)) <= width
        assert 0 < cue.end - cue.start <= duration
    assert [cue.start for cue in cues] == sorted(cue.start for cue in cues)


def test_cues_break_at_punctuation_and_their_lines_are_even():
    result = evenly_spoken("When the rain had stopped, we all walked down to the old harbour.")
    assert [cue.lines for cue in result.cues(max_line_width=42, max_line_count=1)] == [
        ("When the rain had stopped,",),
        ("we all walked down to the old harbour.",),
    ]
    (cue,) = result.cues(max_line_width=60, max_line_count=2)
    assert cue.lines == ("When the rain had stopped,", "we all walked down to the old harbour.")


def test_without_a_limit_for_reading_cues_are_few_and_keep_their_times():
    talk = evenly_spoken("I was. Going to. Say that. This works.")
    reply = replace(talk.segments[0], start=1, end=1.3, text=" Yes.", words=None)
    cues = replace(talk, segments=(*talk.segments, reply)).cues(max_line_width=80, max_duration=9)
    assert [(c.start, " ".join(c.lines)) for c in cues] == [(0, talk.text[1:]), (1, "Yes.")]


def test_an_edit_keeps_a_last_word_in_quotation_marks():
    edited = replace(evenly_spoken("Er sagte").segments[0], text=" Er sagte „ja“\n")
    read = harken.Transcript.from_json(render(harken.Transcript("", "de", 1, (edited,)), "json"))
    assert [word.word for word in words_of(read)] == [" Er", " sagte", " „ja“"]
