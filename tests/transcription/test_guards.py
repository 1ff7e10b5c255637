"""No text without speech, and no loops."""

import numpy as np
import pytest

from helpers import (
    RATE,
    check_result,
    clip,
    hiss,
    load_samples,
    music,
    normalise,
    recorded,
    silence,
    text_of,
    word_error,
)


def hum(seconds):
    time = np.arange(seconds * RATE) / RATE
    return (0.05 * np.sin(2 * np.pi * 50 * time) + 0.02 * np.sin(2 * np.pi * 150 * time)).astype(
        "f4"
    )


@pytest.mark.parametrize("sound", [silence, hiss, hum, music])
@pytest.mark.parametrize("language", ["en", "ru", "ja"])
def test_noise_gives_no_text(tiny, sound, language):
    for seconds, prompt in ((10, None), (60, "Subtitles by the community.")):
        assert tiny.transcribe(sound(seconds), language=language, initial_prompt=prompt).text == ""


def test_recorded_noise_gives_no_text(tiny, speech):
    results = tiny.transcribe_many(
        [row["path"] for row in recorded(speech, "nonspeech")], language="ja"
    )
    assert {result.text for result in results} == {""}


def test_a_dictated_word_survives_however_quiet(base):
    for level in (1, 0.1, 0.02):
        samples = np.concatenate([silence(1), level * clip("word"), silence(1)])
        assert normalise(base.transcribe(samples, language="en").text) == "yes"


def test_nothing_follows_the_speech_and_real_thanks_are_kept(tiny):
    result = tiny.transcribe(np.concatenate([clip("a"), hiss(40, 0.002)]))
    assert word_error(text_of("a"), result.text) == 0
    result = tiny.transcribe(np.concatenate([hiss(20, 0.002), clip("thanks"), hiss(20, 0.002)]))
    assert normalise(result.text) == "thank you"


@pytest.mark.parametrize("conditioned", [False, True])
def test_music_does_not_spread_into_the_speech(tiny, conditioned):
    samples = np.concatenate([clip("a"), music(45), clip("long")])
    result = check_result(tiny.transcribe(samples, condition_on_previous_text=conditioned))
    assert word_error(f"{text_of('a')} {text_of('long')}", result.text) < 0.04


@pytest.mark.parametrize(
    ("name", "times", "pause"), [("a", 3, 1), ("numbers", 3, 0.5), ("thanks", 8, 2.5)]
)
def test_real_repeats_survive(base, name, times, pause):
    once = base.transcribe(clip(name)).text
    result = check_result(
        base.transcribe(np.tile(np.concatenate([clip(name), silence(pause)]), times))
    )
    assert word_error(once * times, result.text) == 0


def test_a_real_loop_never_reaches_the_transcript(tiny):
    off = dict.fromkeys(
        ["compression_ratio_threshold", "compression_ratio_hallucination_threshold"]
    )

    def loops(samples):
        unguarded = tiny.transcribe(samples, language="my", temperature=0, **off)
        return unguarded.segments[0].compression_ratio > 10

    # tiny cannot write Burmese. On which cuts it loops depends on the CPU's rounding.
    samples = next(filter(loops, (clip("a")[:end] for end in range(30000, 70000, 5000))))
    guarded = check_result(tiny.transcribe(samples, language="my"))
    assert all(segment.compression_ratio <= 4 for segment in guarded.segments)


def test_when_no_try_passes_the_likeliest_is_kept(tiny):
    result = tiny.transcribe(clip("a"), logprob_threshold=0, temperature=(0, 2), best_of=1)
    assert result.segments == tiny.transcribe(clip("a"), silence_cache=False).segments


@pytest.mark.parametrize("seed", range(3))
def test_a_failed_try_falls_back_to_the_next_temperature(tiny, seed):
    result = tiny.transcribe(clip("thanks"), temperature=(2, 0.1), best_of=1, seed=seed)
    assert (normalise(result.text), result.segments[0].temperature) == ("thank you", 0.1)


def test_the_end_of_a_written_word_is_not_decoded_again(base, speech):
    """base ends a segment inside this reader's last word, and then opens another segment."""
    rows = sorted(recorded(speech, "train", "en"), key=lambda row: row["path"])
    said = [row for row in rows if row["speaker"] == "5789"][5:7]
    result = base.transcribe(np.concatenate([load_samples(row["path"]) for row in said]))
    assert normalise(result.text).split()[-2:] == ["the", "coroner"]
