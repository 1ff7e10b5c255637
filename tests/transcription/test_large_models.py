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
from harken import _core
from harken.checkpoints import hub
from harken.compile.whisper import silence
from helpers import (
    check_result,
    load_samples,
    longest_in,
    normalise,
    recorded,
    word_error,
    words_of,
)
from parity import EXACT, generated, tokens_of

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
        tokens = generated(samples, reference, language=language, force_unique_generate_call=True)
        # The second of two final timestamps opens a segment that was never written.
        written.append(tokens[:-1] if min(tokens[-2:]) >= first_timestamp else tokens)
    return written


def test_fp32_gives_the_same_tokens(name, speech, monkeypatch):
    clips = sample(speech, 4, ["de", "es", "ja", "ko", "ru", "zh"])
    expected = reference_tokens(name, clips)
    gc.collect()  # each of the two models takes 3 GB
    # Making the silence cache would encode several more windows in fp32, and EXACT does not use it.
    monkeypatch.setattr(silence, "make_silence_cache", lambda *_, **__: {"enabled": False})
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
    assert int8.transcribe(longest_in(speech, language)).language == language


def test_the_shipped_drafter_saves_steps_and_changes_nothing(int8, speech):
    for _, samples in sample(speech, 2, []):
        with int8.profile() as profile:
            drafted = int8.transcribe(samples, language="en")
        assert profile.counters["accepted_tokens"] > 0.2 * profile.counters["tokens"]
        assert drafted == int8.transcribe(samples, language="en", drafter=None)


def test_the_silence_cache_keeps_the_text(int8, speech):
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
    # turbo's cache changes about one word in twenty here; docs/performance.md has its error rates.
    assert word_error(texts[False], texts[True]) <= 0.08, texts


def test_a_stream_detects_the_language(int8, speech):
    stream = int8.stream()
    stream.feed(longest_in(speech, "ru"))
    assert stream.finish().language == "ru"


def test_a_stream_confirms_the_words_of_the_whole_file(int8, speech):
    samples = np.concatenate([samples for _, samples in sample(speech, 5, [])])
    stream, confirmed, step = int8.stream(language="en"), "", 12000
    for start in range(0, len(samples), step):
        stream.feed(samples[start : start + step])
        confirmed += stream.update().confirmed
    assert len(confirmed.split()) > 30
    confirmed += stream.finish().confirmed
    assert word_error(int8.transcribe(samples, language="en").text, confirmed) <= 0.05


def test_only_a_streams_last_pass_encodes_a_whole_second_of_padding(int8, speech):
    stream = int8.stream(language="en")
    stream.feed(longest_in(speech, "de")[: 4 * 16000])
    spared = []
    for make_pass in (stream.update, stream.finish):
        with int8.profile() as profile:
            make_pass()
        spared.append(profile.counters["silence_frames"])
    assert spared[0] - spared[1] == pytest.approx(50 - 16, abs=8)


def test_a_clause_before_a_windows_end_is_written_once(int8, speech):
    """turbo writes it again over the padding."""
    rows = sorted(recorded(speech, "train", "en"), key=lambda row: row["path"])
    said = [row for row in rows if row["path"].name.startswith("163-122947")][:5]
    samples = np.concatenate([load_samples(row["path"]) for row in said])
    assert int8.transcribe(samples, language="en").text.count("firstlings") == 1


def test_the_silence_cache_neither_loops_nor_loses_an_ending(int8, speech):
    """The compiler's check, on recorded speech, where the cache moves turbo's timestamps."""
    for row in recorded(speech, "short")[-2:]:
        divergence, fault = _core.tools.check_silence_cache(int8._core, load_samples(row["path"]))
        assert fault not in ("a test clip looped", "a test clip lost its ending")
        assert 0 < divergence < 0.5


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
