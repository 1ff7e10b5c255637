from dataclasses import replace
from threading import Event

import numpy as np
import onnx
import pytest

import harken
from helpers import RATE, check_result, clip, encode, normalise, silence, text_of, word_error

FIRST, SECOND, THIRD = "SPEAKER_00", "SPEAKER_01", "SPEAKER_02"
PAUSE = 0.8


def conversation(*names):
    """The clips with pauses between them, and the time at which each one's share ends.

    One voice reads a and long, another b and word, and a third numbers and thanks.
    """
    parts = [np.concatenate([clip(name), silence(PAUSE)]) for name in names]
    return np.concatenate(parts), np.cumsum([len(part) / RATE for part in parts]) - PAUSE / 2


def transcribe(model, samples, **options):
    return check_result(model.transcribe(samples, language="en", **options))


def words_of(result):
    return [word for segment in result.segments for word in segment.words]


def speakers_by_clip(result, ends):
    """The set of speakers given to each clip's words."""
    speakers = [set() for _ in ends]
    for word in words_of(result):
        speakers[np.searchsorted(ends[:-1], (word.start + word.end) / 2)].add(word.speaker)
    return speakers


def write_speaker_model(path, bands):
    """A model with WeSpeaker's interface, whose embedding is how unevenly the bands vary."""
    model = onnx.parser.parse_model(f"""
        <ir_version: 8, opset_import: ["" : 17]>
        spread (float[batch, frames, {bands}] feats) => (float[batch, {bands}] embs) {{
            spread = ReduceL2 <axes = [1], keepdims = 0> (feats)
            mean = ReduceMean <axes = [1]> (spread)
            embs = Sub (spread, mean)
        }}
    """)
    onnx.save(model, path)
    return path


def test_speakers_are_counted_and_numbered_by_first_appearance(tiny):
    samples, ends = conversation("b", "a", "numbers", "b", "a")
    result = transcribe(tiny, samples, speakers=True)
    expected = [FIRST, SECOND, THIRD, FIRST, SECOND]
    assert speakers_by_clip(result, ends) == [{speaker} for speaker in expected]
    assert [turn.speaker for turn in result.turns] == expected
    for turn, start, end in zip(result.turns, [0, *ends], ends, strict=False):
        assert start <= turn.start < start + 1
        assert end - 1 < turn.end <= end
    for segment in result.segments:
        assert segment.speaker in {word.speaker for word in segment.words}


def test_a_monologue_of_several_windows_has_one_speaker(tiny):
    result = transcribe(tiny, clip("long"), speakers=True)
    assert {word.speaker for word in words_of(result)} == {FIRST}


def test_a_quieter_voice_is_the_same_speaker(tiny):
    samples = np.concatenate([clip("long")[: 10 * RATE], silence(PAUSE), clip("a") / 10])
    result = transcribe(tiny, samples, speakers=True)
    assert result.turns[-1].end > 15
    assert {turn.speaker for turn in result.turns} == {FIRST}


@pytest.mark.parametrize(("speakers", "count"), [(1, 1), (2, 2), (4, 4), ((2, 4), 3), ((1, 2), 2)])
def test_a_count_or_range_is_honoured(tiny, speakers, count):
    samples, _ = conversation("a", "b", "numbers")
    result = transcribe(tiny, samples, speakers=speakers)
    assert len({turn.speaker for turn in result.turns}) == count


def test_numbers_and_a_one_word_reply_have_times_and_speakers(base):
    samples, ends = conversation("b", "numbers", "word", "numbers")
    result = transcribe(base, samples, speakers=True)
    assert speakers_by_clip(result, ends) == [{FIRST}, {SECOND}, {FIRST}, {SECOND}]
    words = {normalise(word.word): word for word in words_of(result)}
    for text, speaker in (("1984", SECOND), ("25", SECOND), ("yes", FIRST)):
        assert words[text].start < words[text].end
        assert words[text].speaker == speaker


def test_a_lone_word_has_a_speaker_whatever_the_count(tiny):
    result = transcribe(tiny, clip("word"), speakers=3)
    assert [word.speaker for word in words_of(result)] == [FIRST]


def test_silence_has_no_turns(tiny):
    assert not transcribe(tiny, silence(5), speakers=2).turns


def test_speakers_are_off_by_default_and_leave_the_text_alone(tiny):
    samples, _ = conversation("a", "b")
    plain = transcribe(tiny, samples, word_timestamps=True)
    assert not plain.turns
    assert {item.speaker for item in (*plain.segments, *words_of(plain))} == {None}
    assert transcribe(tiny, samples, speakers=True).text == plain.text


def test_each_channel_is_a_speaker_even_when_both_talk(tiny, tmp_path):
    left, right = clip("a"), np.concatenate([silence(2), clip("b")])
    path = tmp_path / "call.wav"
    path.write_bytes(encode(np.stack([np.pad(left, (0, len(right) - len(left))), right])))
    result = tiny.transcribe(path, language="en", speakers="channels")
    check_result(result, overlapping=True)
    for speaker, name in ((FIRST, "a"), (SECOND, "b")):
        text = "".join(segment.text for segment in result.segments if segment.speaker == speaker)
        assert word_error(text_of(name), text) < 0.2


def test_a_wespeaker_style_model_is_used(tiny, tmp_path):
    path = write_speaker_model(tmp_path / "speaker.onnx", bands=80)
    samples, _ = conversation("a", "b")
    result = transcribe(tiny, samples, speakers=2, speaker_model=path)
    assert {word.speaker for word in words_of(result)} == {FIRST, SECOND}


def test_a_model_with_other_features_is_refused(tiny, tmp_path):
    path = write_speaker_model(tmp_path / "speaker.onnx", bands=64)
    with pytest.raises(harken.ModelError, match=r"\(any, any, 64\)"):
        tiny.transcribe(clip("a"), speakers=True, speaker_model=path)


@pytest.mark.parametrize("speakers", [-1, (0, 2), (3, 2), "everyone"])
def test_an_impossible_count_is_refused(tiny, speakers):
    with pytest.raises(ValueError, match="speakers"):
        tiny.transcribe(clip("a"), speakers=speakers)


@pytest.fixture(scope="module")
def unlabelled(tiny):
    audio = np.concatenate([clip("a"), clip("b"), silence(20), clip("a")])
    return audio, tiny.transcribe(audio, word_timestamps=True)


@pytest.mark.parametrize("speakers", [True, 1, (3, 4)])
def test_labelling_afterwards_gives_what_one_call_does(tiny, unlabelled, speakers):
    audio, plain = unlabelled
    with tiny.profile() as profile:
        labelled = tiny.label_speakers(audio, plain, speakers=speakers)
    assert "encoder" not in profile.stages
    assert labelled == tiny.transcribe(audio, speakers=speakers)
    assert tiny.label_speakers(audio, labelled).turns == tiny.label_speakers(audio, plain).turns


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"words": None}, "word_timestamps"),
        ({"tokens": ()}, "not those of its tokens"),
        ({"tokens": (10**9,)}, "not those of its tokens"),
        ({"tokens": (-1, 10**9, -1)}, "not those of its tokens"),
        ({"tokens": (1079,), "words": (harken.Word(" Yes", np.nan, 1, 1),)}, "finite time"),
    ],
)
def test_labelling_refuses_a_segment_that_the_model_did_not_make(
    tiny, unlabelled, changes, message
):
    audio, plain = unlabelled
    with pytest.raises(harken.OptionError, match=message):
        tiny.label_speakers(
            audio, replace(plain, segments=(replace(plain.segments[0], **changes),))
        )


def test_labelling_refuses_channels_and_bad_audio_and_can_be_cancelled(tiny, unlabelled):
    audio, plain = unlabelled
    with pytest.raises(harken.OptionError, match="a count or a range"):
        tiny.label_speakers(audio, plain, speakers="channels")
    with pytest.raises(harken.AudioError, match=r"missing\.wav"):
        tiny.label_speakers("missing.wav", plain)
    (cancel := Event()).set()
    with pytest.raises(harken.Cancelled):
        tiny.label_speakers(audio, plain, cancel=cancel)
