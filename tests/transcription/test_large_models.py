"""turbo and medium with their real weights. The samples are small, since every window is slow."""

import gc
import json
import tempfile
from difflib import SequenceMatcher
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers

import harken
from harken.checkpoints import hub
from harken.compile.whisper import padding
from helpers import (
    check_result,
    load_samples,
    longest_in,
    normalise,
    recorded,
    word_error,
    words_of,
)
from paddings import rows_of
from parity import EXACT, generated, tokens_of
from streaming import confirmed, play

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module", params=["turbo", "medium"])
def name(request, speech):
    """Skips only if the download fails. It depends on `speech` to avoid a needless download."""
    try:
        hub.download_checkpoint(hub.NAMES[request.param])
    except harken.ModelError as error:
        pytest.skip(f"{request.param} cannot be downloaded here: {error}")
    return request.param


@pytest.fixture(scope="module")
def int8(name):
    with harken.load(name, threads=2) as model:
        yield model


def sample(speech, english, languages):
    """Pairs of language and samples: some English utterances, and one in each of `languages`."""
    clips = [("en", load_samples(row["path"])) for row in recorded(speech, "short")[:english]]
    return clips + [(language, longest_in(speech, language)) for language in languages]


def reference_tokens(name, clips):
    reference = transformers.WhisperForConditionalGeneration.from_pretrained(
        hub.download_checkpoint(hub.NAMES[name]), dtype=torch.float32
    )
    first_timestamp = reference.generation_config.no_timestamps_token_id + 1
    written = []
    for language, samples in clips:
        # Otherwise transformers may encode the padding after the last timestamp as another window.
        options = {"language": language, "force_unique_generate_call": True}
        tokens = generated(samples, reference, pad_with_zeros=name == "turbo", **options)
        # The second of two final timestamps opens a segment that was never written.
        written.append(tokens[:-1] if min(tokens[-2:]) >= first_timestamp else tokens)
    return written


def test_fp32_gives_the_same_tokens(name, speech, monkeypatch):
    clips = sample(speech, 4, ["de", "es", "ja", "ko", "ru", "zh"])
    expected = reference_tokens(name, clips)
    gc.collect()  # each of the two models takes 3 GB
    # Choosing the padding would encode several more windows in fp32, and EXACT does not use it.
    whole = {"silence_cache": {"enabled": False}}
    monkeypatch.setattr(padding, "choose_padding", lambda *_, **__: whole)
    # Not tmp_path, which pytest keeps after the run.
    with tempfile.TemporaryDirectory() as folder:
        bundle = harken.compile_model(name, precision="fp32", output_dir=Path(folder, "fp32"))
        with harken.load(bundle, threads=2) as model:
            found = [
                tokens_of(model.transcribe(samples, language=language, **EXACT))
                for language, samples in clips
            ]
    assert found == expected


@pytest.mark.parametrize("language", ["de", "ru", "ja"])
def test_the_language_of_an_utterance_is_detected(int8, speech, language):
    result, rows = rows_of(int8, lambda: int8.transcribe(longest_in(speech, language)))
    assert result.language == language and rows < 1000


def test_the_shipped_drafter_saves_steps_and_changes_nothing(int8, speech):
    for _, samples in sample(speech, 2, []):
        with int8.profile() as profile:
            drafted = int8.transcribe(samples, language="en")
        assert profile.counters["accepted_tokens"] > 0.2 * profile.counters["tokens"]
        assert drafted == int8.transcribe(samples, language="en", drafter=None)


def test_a_short_window_keeps_the_text(int8, speech):
    clips = sample(speech, 4, ["de", "ru"])
    texts = {}
    for cached in (True, False):
        # Without fallback, which would hide a fault of the cache by decoding again without it.
        options = {
            "silence_cache": cached,
            "logprob_threshold": None,
            "compression_ratio_threshold": None,
            "temperature": 0,
        }
        with int8.profile() as profile:
            results = [
                check_result(int8.transcribe(x, language=code, **options)) for code, x in clips
            ]
        assert bool(profile.counters["silence_frames"]) == cached
        texts[cached] = " ".join(result.text for result in results)
    assert word_error(texts[False], texts[True]) <= 0.03, texts


def test_short_speech_in_other_languages_is_as_in_a_whole_window(int8, speech):
    """With a silence cache, turbo hears English in these, and invents sentences."""
    rows = [
        next(row for row in recorded(speech, "train", code) if 2 < float(row["seconds"]) < 4)
        for code in ("cs", "ko", "nl", "pl", "tr", "vi")
    ]
    texts = {"whole": [], "file": [], "stream": []}
    for row in rows:
        samples, language = load_samples(row["path"]), row["language"]
        texts["whole"].append(int8.transcribe(samples, language=language, silence_cache=False).text)
        texts["file"].append(int8.transcribe(samples, language=language).text)
        texts["stream"].append(confirmed(play(int8, samples, 1, language=language)))
    said = " ".join(row["text"] for row in rows)
    errors = {way: word_error(said, " ".join(each)) for way, each in texts.items()}
    assert max(errors.values()) <= errors["whole"] + 0.08, texts


def test_a_clip_is_not_taken_for_icelandic(int8, speech):
    """turbo does that when the padding is silence."""
    rows = [row for row in recorded(speech, "train", "fi") if 2 < float(row["seconds"]) < 4.5]
    result = int8.transcribe(rows[3]["path"])
    assert result.language == "fi" and word_error(rows[3]["text"], result.text) == 0


def test_the_compiler_chooses_a_sample_for_turbo_alone(name):
    manifest = json.loads((harken.compile_model(name) / "manifest.json").read_bytes())
    assert manifest["silence_cache"]["enabled"] == (name == "medium")
    assert ("padding_sample" in manifest) == (name == "turbo")


def test_a_stream_detects_the_language(int8, speech):
    stream = int8.stream()
    stream.feed(longest_in(speech, "ru"))
    assert stream.finish().language == "ru"


def test_a_stream_confirms_the_words_of_the_whole_file(int8, speech):
    samples = np.concatenate([samples for _, samples in sample(speech, 5, [])])
    stream, text, step = int8.stream(language="en"), "", 12000
    for start in range(0, len(samples), step):
        stream.feed(samples[start : start + step])
        text += stream.update().confirmed
    assert len(text.split()) > 30
    text += stream.finish().confirmed
    assert word_error(int8.transcribe(samples, language="en").text, text) <= 0.05


def test_only_a_streams_last_pass_encodes_the_full_padding(name, int8, speech):
    stream = int8.stream(language="en")
    stream.feed(longest_in(speech, "de")[: 4 * 16000])
    spared = []
    for make_pass in (stream.update, stream.finish):
        with int8.profile() as profile:
            make_pass()
        spared.append(profile.counters["silence_frames"])
    assert spared[0] - spared[1] == pytest.approx({"medium": 50, "turbo": 25}[name] - 16, abs=8)


def test_a_clause_before_a_windows_end_is_written_once(int8, speech):
    """turbo writes it again over the padding."""
    rows = sorted(recorded(speech, "train", "en"), key=lambda row: row["path"])
    said = [row for row in rows if row["path"].name.startswith("163-122947")][:5]
    samples = np.concatenate([load_samples(row["path"]) for row in said])
    assert int8.transcribe(samples, language="en").text.count("firstlings") == 1


def test_word_times_agree_with_a_forced_alignment(int8, speech):
    alignments = json.loads((speech / "words" / "times.json").read_bytes())
    one_for_each_speaker = {row["speaker"]: row["path"] for row in recorded(speech, "words")}
    errors = []
    for path in one_for_each_speaker.values():
        aligned = alignments[path.name]
        found = words_of(check_result(int8.transcribe(path, language="en", word_timestamps=True)))
        said, heard = [normalise(w) for w, _, _ in aligned], [normalise(w.word) for w in found]
        for i, j, count in SequenceMatcher(None, said, heard).get_matching_blocks():
            for (_, start, end), word in zip(aligned[i : i + count], found[j:], strict=False):
                errors.append((word.start - start, word.end - end))
    assert len(errors) > 100
    assert np.mean(np.abs(errors).round(3) <= 0.2) >= 0.9


def test_recorded_noise_gives_no_text(int8, speech):
    paths = [row["path"] for row in recorded(speech, "nonspeech")]
    with int8.profile() as profile:
        segments = [(path, s) for path in paths for s in int8.transcribe(path).segments]
    assert profile.counters.get("steps"), "voice activity detection let no clip reach the model"
    # With the scores, so that a failure shows which guard let the text through.
    invented = [
        f"{path.name}: {s.text!r} in {s.language}, avg_logprob {s.avg_logprob:.2f}, "
        f"no_speech_prob {s.no_speech_prob:.2g}, temperature {s.temperature}"
        for path, s in segments
    ]
    assert not invented, "\n".join(invented)
