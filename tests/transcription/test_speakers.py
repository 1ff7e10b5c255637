import shutil
from dataclasses import replace
from threading import Event

import numpy as np
import onnx
import pytest

import harken
from harken.cli import main
from harken.loading import resolving
from harken.native.runtime import SMALL_MODELS
from harken.writers import render
from helpers import (
    RATE,
    check_result,
    clip,
    clip_path,
    encode,
    hiss,
    load_samples,
    normalise,
    recorded,
    silence,
    telephone,
    text_of,
    word_error,
    words_of,
)
from streaming import play, transcript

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


def test_turns_overlap_where_two_talk_at_once(tiny):
    first, second = clip("long")[: 9 * RATE], np.concatenate([silence(7), clip("b")])
    result = transcribe(tiny, np.pad(first, (0, len(second) - len(first))) + second, speakers=True)
    before, after = result.turns[0], result.turns[-1]
    assert (before.speaker, after.speaker) == (FIRST, SECOND)
    assert after.start == pytest.approx(7.2, abs=0.5)
    assert before.end - after.start > 1
    assert (words_of(result)[0].speaker, words_of(result)[-1].speaker) == (FIRST, SECOND)


def test_two_voices_by_telephone_are_two(tiny):
    samples, ends = conversation("a", "numbers", "a", "numbers")
    result = transcribe(tiny, telephone(samples), speakers=True)
    assert speakers_by_clip(result, ends) == [{FIRST}, {SECOND}] * 2


@pytest.mark.parametrize("seconds", [9.98, 9.99, 17.5, 32.44, 32.45, 32.48, 32.5, 62.4, 62.43])
def test_turns_reach_the_end_of_a_recording_of_any_length(tiny, seconds):
    samples = np.concatenate([silence(seconds - 4), clip("b")[: 4 * RATE]])
    (turn,) = tiny.label_speakers(samples, harken.Transcript("", None, 0, ())).turns
    assert seconds - 4.1 < turn.start < seconds - 3.5
    assert seconds - 0.2 < turn.end <= seconds


def test_a_time_range_keeps_the_recordings_clock(tiny):
    samples, ends = conversation("numbers", "a", "b")
    result = transcribe(tiny, samples, speakers=True, start=ends[0])
    assert speakers_by_clip(result, ends) == [set(), {FIRST}, {SECOND}]
    assert ends[1] < result.turns[1].start < ends[1] + 1


def test_offline_a_bundle_gives_speakers_and_compile_can_add_the_model(tmp_path, monkeypatch):
    bundle = shutil.copytree(harken.compile_model("tiny"), tmp_path / "bundle")
    samples, ends = conversation("a", "b", "a")
    for name in ("find_segmentation", "find_embedding"):
        monkeypatch.setattr(resolving, name, lambda bundle: None)
    model = harken.load(bundle, threads=1)
    result = transcribe(model, samples, speakers=True)
    assert speakers_by_clip(result, ends) == [{FIRST}, {SECOND}, {FIRST}]
    assert ["harken compile --speakers" in warning for warning in result.warnings] == [True] * 2
    assert model.speaker_model_name() == "resemblyzer"
    assert main(["compile", "tiny", "--speakers", "-o", str(bundle)]) == 0
    assert not transcribe(model, samples, speakers=True).warnings
    assert model.speaker_model_name() == "campplus-1"
    (bundle / "decoder.onnx").unlink()
    assert main(["compile", "tiny", "-o", str(bundle)]) == 0  # which repairs it
    assert (bundle / "segmentation.onnx").exists() and (bundle / "embedding.onnx").exists()


def test_a_model_that_does_not_segment_is_refused(tiny, tmp_path):
    path = write_speaker_model(tmp_path / "speaker.onnx", bands=80)
    with pytest.raises(harken.ModelError, match="segmentation"):
        tiny.transcribe(clip("a"), speakers=True, segmentation_model=path)


KNOWN = {"Linda": clip_path("long"), "Absent": clip_path("numbers")}


@pytest.mark.parametrize("model", [None, SMALL_MODELS / "speaker.onnx"])
@pytest.mark.parametrize("line", [np.copy, telephone])
def test_a_known_speaker_is_named_and_a_stranger_is_not(tiny, line, model):
    samples, ends = conversation("b", "a", "b")
    result = transcribe(tiny, line(samples), known_speakers=KNOWN, speaker_model=model)
    assert speakers_by_clip(result, ends) == [{FIRST}, {"Linda"}, {FIRST}]
    assert [turn.speaker for turn in result.turns] == [FIRST, "Linda", FIRST]


def test_a_known_speaker_is_found_however_briefly_they_speak(tiny):
    samples = np.concatenate([clip("long"), silence(PAUSE), clip("b")[: round(1.6 * RATE)]])
    turns = transcribe(tiny, samples, known_speakers={"John": clip_path("b")}).turns
    assert (turns[0].speaker, turns[-1].speaker) == (FIRST, "John")


def test_a_sample_may_be_any_kind_of_input_and_a_name_any_text(tiny, unlabelled):
    audio, plain = unlabelled
    stereo = encode([load_samples(clip_path("b"), 44100)] * 2, "mp3", "libmp3lame", rate=44100)
    known = {"<i>Bob --> 李": stereo, "Linda": clip("long")[: 6 * RATE]}
    result = tiny.label_speakers(audio, plain, known_speakers=known)
    assert [turn.speaker for turn in result.turns] == ["Linda", "<i>Bob --> 李", "Linda"]
    assert "[<\u2060i>Bob -> 李]: " in render(result, "srt")


@pytest.mark.parametrize(
    ("sample", "fault"),
    [
        (lambda: silence(5), "holds no speech"),
        (lambda: hiss(5), "holds no speech"),
        (lambda: silence(0), "holds no speech"),
        (lambda: clip("word"), "is too short"),
        (lambda: conversation("a", "b")[0], "holds several voices"),
        (lambda: clip("a")[: 4 * RATE] + clip("b")[: 4 * RATE], "holds several voices"),
        (lambda: b"not audio", "cannot be read"),
    ],
)
def test_an_unfit_sample_is_an_error_that_says_why(tiny, sample, fault):
    with pytest.raises(harken.AudioError, match=f"the sample of Ada {fault}"):
        tiny.transcribe(clip("a"), known_speakers={"Ada": sample()})
    with pytest.raises(harken.AudioError, match=f"the sample of Ada {fault}"):
        tiny.stream(known_speakers={"Ada": sample()})


@pytest.mark.parametrize(
    "options",
    [
        {"known_speakers": ["a.wav"]},
        {"known_speakers": {" ": "a.wav"}},
        {"known_speakers": {3: "a.wav"}},
        {"known_speakers": {"SPEAKER_01": "a.wav"}},
        {"known_speakers": KNOWN, "speakers": False},
    ],
)
def test_known_speakers_that_cannot_work_are_refused(tiny, options):
    with pytest.raises(harken.OptionError, match="known_speakers"):
        tiny.transcribe(clip("a"), **options)


def main_speakers(updates, ends):
    """The speaker of most of each clip's words, who must have three quarters of them."""
    clips = [[] for _ in ends]
    for word in words_of(transcript(updates)):
        clips[np.searchsorted(ends[:-1], word.start)].append(word.speaker)
    found = [max(speakers, key=speakers.count) for speakers in clips]
    assert all(s.count(main) >= 0.75 * len(s) for s, main in zip(clips, found, strict=True))
    return found


@pytest.mark.parametrize("every", [1, 100])
def test_a_stream_labels_confirmed_words_with_lasting_numbers(tiny, every):
    samples, ends = conversation("a", "b", "numbers", "a", "b")
    updates = play(tiny, samples, every, language="en", speakers=True)
    assert main_speakers(updates, ends) == [FIRST, SECOND, THIRD, FIRST, SECOND]
    assert not any(word.speaker for update in updates for word in update.hypothesis_words)
    for segment in transcript(updates).segments:
        assert {word.speaker for word in segment.words} == {segment.speaker}


def test_a_stream_names_known_speakers_and_keeps_to_a_count(tiny):
    samples, ends = conversation("b", "a", "numbers")
    known = {"Linda": clip_path("long")}
    updates = play(tiny, samples, 2, language="en", known_speakers=known)
    assert main_speakers(updates, ends) == [FIRST, "Linda", THIRD]
    limited = transcript(play(tiny, samples, 2, language="en", speakers=2))
    assert {word.speaker for word in words_of(limited)} == {FIRST, SECOND}


def test_a_stream_with_a_hypothesis_model_has_speakers(base):
    samples, ends = conversation("a", "b")
    updates = play(base, samples, 100, language="en", speakers=True, hypothesis_model="tiny")
    assert main_speakers(updates, ends) == [FIRST, SECOND]


def test_a_recorded_call_mixed_to_mono_has_two_speakers(tiny, speech):
    for row in recorded(speech, "calls"):
        turns = tiny.label_speakers(row["path"], harken.Transcript("", None, 0, ())).turns
        assert {turn.speaker for turn in turns} == {FIRST, SECOND}
