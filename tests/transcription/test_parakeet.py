"""Parakeet with its real weights, in files, streams and commands."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tokenizers
import transformers

import harken
from harken._core import inspection
from harken.checkpoints import hub
from helpers import (
    RATE,
    check_result,
    clip,
    clip_path,
    hiss,
    load_samples,
    longest_in,
    music,
    normalise,
    recorded,
    silence,
    text_of,
    word_error,
    words_of,
)
from streaming import confirmed, play, transcript
from transducers import reference_tokens


@pytest.fixture(scope="module")
def checkpoint():
    try:
        return hub.download_checkpoint(hub.NAMES["parakeet"])
    except harken.ModelError as error:
        pytest.skip(f"parakeet cannot be downloaded here: {error}")


@pytest.fixture(scope="module")
def parakeet(checkpoint, threads):
    with harken.load("parakeet", threads=threads) as model:
        yield model


def test_a_long_recording_comes_in_timed_sentences(parakeet):
    result = check_result(parakeet.transcribe(clip("long"), word_timestamps=True))
    assert word_error(text_of("long"), result.text) < 0.03
    assert len(result.segments) == text_of("long").count(".")
    assert np.median([word.probability for word in words_of(result)]) > 0.9
    assert (result.language, result.warnings, result.dropped) == ("en", (), ())


def test_words_keep_out_of_the_pauses_around_them(parakeet):
    speech = np.trim_zeros(clip("thanks") * (np.abs(clip("thanks")) > 0.01))
    length = len(speech) / RATE
    samples = np.concatenate([silence(1), speech, silence(1.8), speech, silence(1)])
    words = words_of(parakeet.transcribe(samples, word_timestamps=True))
    assert normalise("".join(word.word for word in words)) == "thank you thank you"
    edges = [words[0].start, words[1].end, words[2].start, words[3].end]
    assert edges == pytest.approx([1, 1 + length, 2.8 + length, 2.8 + 2 * length], abs=0.15)


def test_batches_and_threads_give_the_same_results(parakeet):
    clips = [clip("word"), clip("a"), clip("thanks")]
    alone = [parakeet.transcribe(samples) for samples in clips]
    assert list(parakeet.transcribe_many(clips)) == alone
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(parakeet.transcribe, clips)) == alone


def test_speakers(parakeet):
    first, second = clip("a"), clip("b")
    result = parakeet.transcribe(np.concatenate([first, silence(0.8), second]), speakers=2)
    assert [segment.speaker for segment in check_result(result).segments] == [
        "SPEAKER_00",
        "SPEAKER_01",
    ]


def test_noise_gives_no_text_and_a_faint_voice_is_heard(parakeet):
    for noise in (silence(3), hiss(3), music(3), np.zeros(10, np.float32)):
        assert parakeet.transcribe(noise).text == ""
    assert word_error(text_of("a"), parakeet.transcribe(clip("a") * 3e-4).text) == 0


def test_speech_that_is_cut_at_both_ends_is_not_lost(parakeet, speech):
    clips = [load_samples(row["path"]) for row in recorded(speech, "train", "en")[:40:4]]
    cuts = [samples[2 * RATE : 4 * RATE] for samples in clips if len(samples) > 5 * RATE]
    lost = [cut for cut in cuts if not inspection.transducer_tokens(parakeet._core, cut)]
    assert lost, "the model itself must fail on some, or this shows nothing"
    results = [parakeet.transcribe(cut) for cut in lost]
    unwritten = [result for result in results if not result.text]
    assert len(unwritten) < len(lost) / 2 and all(result.dropped for result in unwritten)


@pytest.mark.parametrize("language", ["de", "ru"])
def test_other_languages(parakeet, speech, language):
    row = max(recorded(speech, "languages", language), key=lambda row: len(row["text"]))
    result = check_result(parakeet.transcribe(longest_in(speech, language)))
    assert parakeet.detect_language(longest_in(speech, language)).language == language
    assert word_error(row["text"], result.text) < 0.2
    assert result.language == result.segments[0].language == language


def test_it_keeps_to_the_script_of_a_given_language(parakeet, speech):
    result = parakeet.transcribe(longest_in(speech, "ru"), language="pl")
    assert result.text == ""
    assert [lost.reason for lost in result.dropped] == [
        "parakeet cannot be held to a language; turbo can"
    ]
    assert parakeet.transcribe(clip("spelt"), language="en").text.isascii()


@pytest.mark.parametrize("language", ["ja", "ko", "zh"])
def test_a_language_that_it_lacks_is_reported(parakeet, speech, language):
    result = parakeet.transcribe(longest_in(speech, language))
    (report,) = (*result.warnings, *(lost.reason for lost in result.dropped))
    assert "turbo" in report


def test_a_stream_invents_no_ending(parakeet, speech):
    """It would write "and the other one" in the padding."""
    (row,) = (r for r in recorded(speech, "train") if r["text"].startswith("BUT THE CHIEF WITHOUT"))
    samples = load_samples(row["path"])
    for lead in (0, 0.1, 0.2, 0.3, 0.4):
        updates = play(parakeet, np.concatenate([silence(lead), samples]), 0.2, language="en")
        assert word_error(row["text"], confirmed(updates)) == 0


def test_terms_that_are_not_said_change_nothing(parakeet):
    plain = parakeet.transcribe(clip("a"))
    assert (
        parakeet.transcribe(clip("a"), hotwords=["Kubernetes", "東京", "C++", "riverqzx"]) == plain
    )


def test_a_hotword_chooses_the_spelling(parakeet, speech):
    stew = speech / "formats" / "opus_48k.opus"
    assert "flour fattened" in parakeet.transcribe(stew).text
    assert "flower fattened" in parakeet.transcribe(stew, hotwords=["flower fattened"]).text


def test_replacements_may_use_characters_that_the_model_lacks(parakeet):
    result = parakeet.transcribe(
        clip("a"), replacements={"river": "R&D (川)"}, word_timestamps=True
    )
    assert " the R&D (川) in " in check_result(result).text


def test_a_replacement_may_undo_a_written_number(parakeet):
    def text(**options):
        return parakeet.transcribe(clip("numbers"), **options).text

    assert text().startswith(" In 1984, a ticket to the city cost $25")
    assert text(replacements={"1984": "Nineteen Eighty-Four"}).startswith(
        " In Nineteen Eighty-Four"
    )


def test_text_is_cut_into_the_tokens_of_the_tokenizers_library(parakeet, checkpoint):
    reference = tokenizers.Tokenizer.from_file(str(checkpoint / "tokenizer.json"))
    for text in (text_of("long"), "Übergröße, l'été façade!", "Привет, Ελλάδα. Żółć ħobż"):
        expected = reference.encode(text, add_special_tokens=False).ids
        assert inspection.encode(parakeet._core, f" {text}") == expected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"task": "translate"}, "cannot translate; small"),
        ({"language": "ja"}, "use a model such as turbo"),
        ({"languages": ["de", "zh"]}, "use a model such as turbo"),
        ({"suppress_tokens": [8192]}, "not one of this model's text tokens"),
    ],
)
def test_what_it_cannot_do_is_refused(parakeet, options, message):
    with pytest.raises(harken.OptionError, match=message):
        parakeet.transcribe(clip("word"), **options)


def test_what_it_ignores_gets_a_warning(parakeet):
    options = {"initial_prompt": "Hello", "beam_size": 3, "temperature": 0.5, "drafter": "tiny"}
    result = parakeet.transcribe(clip("word"), **options)
    assert result.text == parakeet.transcribe(clip("word")).text
    for name, warning in zip(options, result.warnings, strict=True):
        assert f"ignores {name}, which small and turbo obey" in warning


def test_it_does_not_draft(parakeet, tiny):
    with pytest.raises(harken.OptionError, match="needs a Whisper model"):
        tiny.transcribe(clip("word"), drafter="parakeet")


@pytest.mark.filterwarnings("error", "ignore:.* cannot keep up")
def test_a_stream_confirms_while_speech_goes_on(parakeet):
    samples = np.concatenate([clip("a"), silence(1), clip("b")])
    with parakeet.profile() as profile:
        updates = play(parakeet, samples)
    assert word_error(f"{text_of('a')} {text_of('b')}", confirmed(updates)) == 0
    assert len(confirmed(update for update in updates if update.time < 4).split()) > 4
    assert any(update.hypothesis for update in updates)
    assert transcript(updates).language == "en"
    assert profile.counters["reused_frames"] > profile.counters["encoded_frames"] / 2


def test_a_stream_keeps_its_frames_when_its_audio_is_trimmed(parakeet):
    samples, updates, encoded = clip("long")[: round(23.5 * RATE)], [], []
    with parakeet.stream() as stream:
        for piece in np.array_split(samples, 24):
            stream.feed(piece)
            with parakeet.profile() as profile:
                updates.append(stream.update())
            encoded.append(profile.counters.get("encoded_frames", 0))
        updates.append(stream.finish())
    assert word_error(".".join(text_of("long").split(".")[:5]), confirmed(updates)) == 0
    assert 0 < max(encoded) < 6 / 0.08  # a trim leaves 6 s, and a frame lasts 80 ms


@pytest.mark.parametrize("writes_hypothesis", [True, False])
def test_it_shares_a_stream_with_whisper(parakeet, base, writes_hypothesis):
    main, other = (base, "parakeet") if writes_hypothesis else (parakeet, "base")
    updates = play(main, clip("a"), every=2, hypothesis_model=other, language="en")
    assert any(update.hypothesis for update in updates)
    assert word_error(text_of("a"), confirmed(updates)) == 0


def test_the_commands(parakeet, tmp_path):
    def run(*arguments):
        command = [sys.executable, "-m", "harken", *arguments, "--model", "Parakeet"]
        return subprocess.check_output([*command, "--threads", "1"], text=True)

    assert "yes" in json.loads(run("transcribe", clip_path("word"), "-f", "json"))["text"].lower()
    assert "encoder" in run("profile", clip_path("word"))
    (tmp_path / "clips.tsv").write_text(f"path\ttext\n{clip_path('thanks')}\tthank you\n")
    assert " 0.00%" in run("evaluate", tmp_path / "clips.tsv")


@pytest.mark.slow
def test_fp32_gives_the_tokens_of_transformers(checkpoint, speech):
    model = transformers.ParakeetForTDT.from_pretrained(checkpoint).eval()
    extractor = transformers.AutoProcessor.from_pretrained(checkpoint).feature_extractor
    clips = [load_samples(row["path"]) for row in recorded(speech, "short")[:8]]
    with harken.load("parakeet", precision="fp32") as fp32:
        for samples in (*clips, longest_in(speech, "de"), longest_in(speech, "ru")):
            found = [token for s in fp32.transcribe(samples).segments for token in s.tokens]
            assert found == reference_tokens(model, extractor, samples)
