"""The language is taken from speech alone, and later speech can outweigh the first."""

import numpy as np
import pytest

import harken
from helpers import (
    check_result,
    clip,
    hiss,
    load_samples,
    longest_in,
    music,
    normalise,
    recorded,
    silence,
    telephone,
    text_of,
    word_error,
)
from streaming import confirmed, play


def test_detection_gives_probabilities(base, speech):
    german = longest_in(speech, "de")
    detected = base.detect_language(np.concatenate([hiss(5), german]))
    assert (detected.language, detected.probability) == next(iter(detected.probabilities.items()))
    assert (detected.language, len(detected.probabilities)) == ("de", 99)
    assert sum(detected.probabilities.values()) == pytest.approx(1)
    transcribed = base.transcribe(np.concatenate([hiss(5), german]))
    assert transcribed.language_probability == pytest.approx(detected.probability)
    assert base.detect_language(german, languages=["fr", "nl"]).probabilities.keys() == {"fr", "nl"}
    assert base.transcribe(german, language="de").language_probability == 1


def test_detection_finds_none_in_recorded_noise(tiny, speech):
    paths = [row["path"] for row in recorded(speech, "nonspeech") if "sneeze" in row["path"].name]
    assert {tiny.detect_language(path).language for path in paths} == {None}
    assert tiny.detect_language(silence(3), languages=["de"]).language is None


def test_channels_vote_in_an_order_that_the_batch_does_not_change(tiny, speech):
    rows = recorded(speech, "train", "en")[::40]
    sides = [
        np.concatenate(
            [np.pad(load_samples(r["path"])[:50000], (0, pause)) for r in rows[i::4][:7]]
        )
        for i, pause in enumerate((40000, 56000))
    ]
    samples = np.stack([side[: len(sides[0])] for side in sides])
    options = {"speakers": "channels", "condition_on_previous_text": True}
    first, second = (tiny.transcribe(samples, batch_size=size, **options) for size in (1, 8))
    assert first.segments == second.segments


def test_detection_finds_none_without_speech_and_names_bad_audio(tiny):
    assert tiny.detect_language(hiss(3)) == harken.DetectedLanguage(None, 0, {})
    assert tiny.transcribe(hiss(3)).language_probability is None
    with pytest.raises(harken.AudioError, match="NaN"):
        tiny.detect_language(np.full(16000, np.nan, np.float32))


@pytest.fixture(scope="module")
def misleading(base, speech):
    """A moment of English that passes for another language."""
    for row in recorded(speech, "train", "en")[::12]:
        cut = np.pad(telephone(load_samples(row["path"])[16000:27000]), 8000)
        detected = base.detect_language(cut)
        if detected.language not in ("en", None) and base.transcribe(cut).text:
            return cut
    pytest.fail("every cut was taken for English")


@pytest.mark.parametrize("conditioned", [False, True])
def test_a_wrong_first_vote_is_taken_back(base, misleading, conditioned):
    samples = np.concatenate([misleading, silence(3), clip("a")])
    result = check_result(base.transcribe(samples, condition_on_previous_text=conditioned))
    assert {segment.language for segment in result.segments} == {"en"}
    assert result.segments[0].start < 1.5


def test_a_stream_confirms_nothing_in_a_language_that_it_has_barely_heard(base, misleading):
    updates = play(base, np.concatenate([misleading, silence(3), clip("a")]))
    assert not confirmed(update for update in updates if update.time < 4.5)
    assert {segment.language for update in updates for segment in update.segments} == {"en"}
    assert normalise(confirmed(updates)).endswith(normalise(text_of("a")))
    assert confirmed(play(base, np.concatenate([misleading, silence(1.5)])))


@pytest.mark.parametrize("pause", [0.5, 3])
def test_a_sentence_in_another_language_leaves_its_neighbours_whole(base, speech, pause):
    parts = [clip("a"), silence(pause), longest_in(speech, "de"), silence(pause), clip("b")]
    result = check_result(base.transcribe(np.concatenate([clip("b"), silence(pause), *parts])))
    for name in "ab":
        assert normalise(text_of(name))[:40] in normalise(result.text)
    assert [s.language for s in result.segments if s.language != "en"][:1] == ["de"] * (pause > 2)
    assert result.dropped == ()


def test_the_language_changes_after_it_was_settled(base, speech):
    german = [load_samples(row["path"]) for row in recorded(speech, "languages", "de")[:8]]
    samples = np.concatenate([*german, silence(25), clip("long")])
    result = check_result(base.transcribe(samples))
    assert (result.segments[0].language, result.language) == ("de", "en")
    assert 0.5 < result.language_probability < 0.9
    english = "".join(segment.text for segment in result.segments if segment.language == "en")
    assert word_error(text_of("long"), english) < 0.05


@pytest.mark.parametrize("sound", [silence, hiss, music])
def test_the_language_comes_from_the_speech(base, speech, sound):
    german = longest_in(speech, "de")
    result = base.transcribe(np.concatenate([sound(35), german]))
    assert result.language == "de"
    assert word_error(base.transcribe(german).text, result.text) < 0.35


def test_detection_keeps_to_its_shortlist(tiny):
    assert tiny.detect_language(clip("a"), languages=["de", "French"]).probabilities.keys() == {
        "de",
        "fr",
    }
    assert tiny.transcribe(clip("a"), languages=["de", "en"]).language == "en"


def test_each_segment_of_a_mixed_recording_has_its_language(base, speech):
    spanish = load_samples(recorded(speech, "languages", "es")[0]["path"])
    parts = [clip("a"), longest_in(speech, "de"), longest_in(speech, "ru"), spanish, clip("b")]
    samples = np.concatenate([piece for part in parts for piece in (part, silence(0.6))])
    segments = check_result(base.transcribe(samples, multilingual=True)).segments
    languages = [segment.language for segment in segments]
    assert [x for i, x in enumerate(languages) if languages[i - 1 : i] != [x]] == [
        "en",
        "de",
        "ru",
        "es",
        "en",
    ]
    english = "".join(segment.text for segment in segments if segment.language == "en")
    assert word_error(f"{text_of('a')} {text_of('b')}", english) < 0.05
