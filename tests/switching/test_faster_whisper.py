"""harken.compat.faster_whisper, used as programs use faster-whisper."""

import dataclasses
import io
import json
import shutil
import warnings
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

import harken
from harken.compat import faster_whisper
from harken.compat.faster_whisper import BatchedInferencePipeline, WhisperModel, decode_audio
from harken.compat.faster_whisper._models import find_original
from harken.compat.faster_whisper.tokenizer import Tokenizer, get_suppressed_tokens
from harken.compat.faster_whisper.vad import VadOptions, get_speech_timestamps
from harken.loading.cache import find_source
from helpers import (
    clip,
    clip_path,
    encode,
    load_samples,
    longest_in,
    normalise,
    silence,
    text_of,
    word_error,
)
from tiny_checkpoint import tiny_folder

pytestmark = pytest.mark.filterwarnings("error:.*Harken")


@pytest.fixture(scope="module")
def model():
    return WhisperModel("Systran/faster-whisper-tiny", "cpu", compute_type="int8", cpu_threads=1)


@pytest.fixture(autouse=True)
def no_gpu(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")


@pytest.fixture
def calls(model, monkeypatch):
    """The options of each call that reaches Harken with audio."""
    seen, real = [], model._model.iter_segments

    def record(audio, **options):
        if len(audio):
            seen.append(options)
        return real(audio, **options)

    monkeypatch.setattr(model._model, "iter_segments", record)
    return seen


def text(model, audio, **arguments):
    return "".join(segment.text for segment in model.transcribe(audio, **arguments)[0])


def test_info_is_ready_before_any_segment_is_decoded(model, calls):
    segments, info = model.transcribe(str(clip_path("a")))
    assert not calls
    assert (info.language, info.vad_options) == ("en", None)
    assert info.all_language_probs[0] == ("en", info.language_probability)
    assert 0.9 < info.language_probability < 1
    assert info.duration == len(clip("a")) / 16000
    assert json.loads(json.dumps(dataclasses.asdict(info)))["transcription_options"]["best_of"] == 5

    first = next(segments)
    assert (first.id, first.words, type(first.tokens)) == (1, None, list)
    assert word_error(text_of("a"), first.text + "".join(s.text for s in segments)) == 0
    defaults = {"beam_size": 5, "condition_on_previous_text": True, "vad_filter": False}
    assert calls[0].items() >= {**defaults, "length_penalty": None, "language": "en"}.items()


def test_words_can_be_changed_and_serialised(model):
    segments, info = model.transcribe(io.BytesIO(encode(clip("b"))), "en", word_timestamps=True)
    assert (info.language_probability, info.all_language_probs) == (1, None)
    segment = next(segments)
    assert "".join(word.word for word in segment.words) == segment.text
    segment.words[0].word = "x"
    assert json.loads(json.dumps(segment._asdict()))["words"][0] == segment.words[0]._asdict()


def test_the_audio_may_go_before_the_segments_are_read(model, tmp_path):
    path, buffer = Path(shutil.copy(clip_path("thanks"), tmp_path)), clip("thanks")
    results = [model.transcribe(audio, "en")[0] for audio in (path, buffer)]
    path.unlink()
    buffer[:] = 0
    assert [normalise(next(segments).text) for segments in results] == ["thank you"] * 2


def test_another_language_is_detected_and_written(model, speech):
    samples = longest_in(speech, "ru")
    segments, info = model.transcribe(samples, beam_size=1)
    assert info.language == model.detect_language(samples)[0] == "ru"
    assert any("а" <= letter <= "я" for letter in next(segments).text)


@pytest.mark.parametrize("seconds", [0, 2])
def test_silence_has_a_language_code_and_no_text(model, seconds):
    segments, info = model.transcribe(silence(seconds), vad_filter=True)
    assert (list(segments), info.language, info.language_probability) == ([], "en", 0)


def test_clips_keep_the_recordings_clock(model):
    parts = [np.pad(clip(name), (0, 8 * 16000 - len(clip(name)))) for name in ("a", "numbers", "b")]
    audio = np.concatenate(parts)
    for pipeline, clips in [
        (model, "0,7.5,9,9,16"),
        (model, np.array([0, 7.5, 16])),
        (BatchedInferencePipeline(model), [{"start": 0, "end": 7.5}, {"start": 16, "end": 24}]),
    ]:
        segments = list(pipeline.transcribe(audio, "en", beam_size=1, clip_timestamps=clips)[0])
        assert word_error(f"{text_of('a')} {text_of('b')}", "".join(s.text for s in segments)) < 0.1
        assert [s.id for s in segments] == list(range(1, len(segments) + 1))
        assert segments[-1].start >= 16


def test_each_batched_clip_has_one_segment_with_its_times(model):
    audio = np.concatenate([np.pad(clip(name), (0, 8 * 16000 - len(clip(name)))) for name in "ab"])
    audio = np.concatenate([audio, silence(2)])
    # Out of order, silent, empty, with two sentences, and beyond the end.
    times = [(8, 15.75), (16.5, 18), (3, 3), (0, 16), (30, 31)]
    clips = [{"start": start, "end": end} for start, end in times]
    pipeline = BatchedInferencePipeline(model)
    (*segments,), info = pipeline.transcribe(audio, "en", beam_size=1, clip_timestamps=clips)
    assert (info.duration, info.duration_after_vad) == (18, 25.25)
    assert [(s.id, s.start, s.end) for s in segments] == [(i, *t) for i, t in enumerate(times, 1)]
    assert [bool(s.text) for s in segments] == [True, False, False, True, False]
    assert word_error(text_of("b"), segments[0].text) < 0.1
    assert word_error(f"{text_of('a')} {text_of('b')}", segments[3].text) < 0.1

    for without_timestamps in (True, False):
        arguments = {"without_timestamps": without_timestamps, "word_timestamps": True}
        (*_, spoken, silent), _ = pipeline.transcribe(
            audio, "en", beam_size=1, clip_timestamps=clips[:2], **arguments
        )
        assert (
            8 <= spoken.start == spoken.words[0].start < spoken.words[-1].end == spoken.end < 15.75
        )
        assert (silent.start, silent.end, silent.words) == (16.5, 18, [])


def test_the_language_is_that_of_the_clips(model, speech):
    russian = longest_in(speech, "ru")[: 5 * 16000]
    audio = np.concatenate([silence(1), clip("a"), clip("b"), russian])
    start = (len(audio) - len(russian)) / 16000
    clips = [{"start": 0, "end": 1}, {"start": start, "end": start + 5}]
    for pipeline in (model, BatchedInferencePipeline(model)):
        assert pipeline.transcribe(audio, clip_timestamps=clips)[1].language == "ru"


def test_clips_share_the_decoders_steps(model):
    audio, steps = np.tile(clip("a"), 4), []
    length = len(clip("a")) / 16000
    clips = [{"start": n * length, "end": (n + 1) * length} for n in range(4)]
    for size in (1, 4):
        with model._model.profile() as profile:
            arguments = {"beam_size": 2, "batch_size": size, "clip_timestamps": clips}
            assert text(BatchedInferencePipeline(model), audio, language="en", **arguments)
        steps.append(sum(span.name == "step" for span in profile.spans))
    assert 0 < steps[1] < steps[0] / 2


def test_a_missing_file_is_not_found(model, tmp_path):
    for call in (model.transcribe, BatchedInferencePipeline(model).transcribe, decode_audio):
        with pytest.raises(FileNotFoundError, match="missing") as caught:
            call(tmp_path / "missing.wav")
        assert caught.value.filename == str(tmp_path / "missing.wav")


def test_auto_says_that_it_leaves_a_gpu_unused(tmp_path, monkeypatch):
    (tmp_path / "nvidia-smi").touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    WhisperModel("tiny", cpu_threads=1)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES")
    WhisperModel("tiny", "cpu", cpu_threads=1)
    with pytest.warns(UserWarning, match='on the CPU.*device="cuda"') as caught:
        WhisperModel("tiny", cpu_threads=1)
    assert [warning.filename for warning in caught] == [__file__]


def test_the_tokenizer_is_the_checkpoints(model):
    tokenizers = pytest.importorskip("tokenizers")
    file = tiny_folder() / "tokenizer.json"
    ours, theirs = model.hf_tokenizer, tokenizers.Tokenizer.from_file(str(file))
    assert ours.get_vocab().items() - theirs.get_vocab().items() == {("<|nospeech|>", 50362)}
    sentence = " Zwölf Äpfel, 12 個"
    assert ours.encode(sentence).ids == theirs.encode(sentence).ids
    tokenizer = Tokenizer(ours, True, task="translate", language="de")
    assert tokenizer.sot_sequence == [50258, 50261, 50358]
    assert tokenizer.decode([50364, *tokenizer.encode(sentence), tokenizer.eot]) == sentence
    assert get_suppressed_tokens(tokenizer, [13]) == (13, 50258, *range(50358, 50363))
    assert ours.token_to_id("(") in get_suppressed_tokens(tokenizer, [-1])
    for task, language in (("sing", "de"), ("transcribe", None)):
        with pytest.raises(ValueError, match="must be"):
            Tokenizer(ours, True, task, language)


def test_numbers_are_spelt_out_when_digits_are_suppressed(model):
    tokenizer = Tokenizer(model.hf_tokenizer, model.model.is_multilingual, "transcribe", "en")
    digits = [id for id in range(tokenizer.eot) if tokenizer.decode([id]).strip().isdigit()]
    plain, spelt = (
        text(model, clip("numbers"), language="en", suppress_tokens=ids)
        for ids in ([-1], [-1, *digits])
    )
    assert any(map(str.isdigit, plain))
    assert "ticket" in spelt and not any(map(str.isdigit, spelt))


def test_hotwords_are_prompt_text_for_every_window(model, calls):
    arguments = {"language": "en", "beam_size": 1}
    style = "In nineteen seventy-two, a book cost thirty-one dollars."
    assert "twenty-five" in text(model, clip("numbers"), hotwords=style, **arguments)
    ids = model.hf_tokenizer.encode(" Hello.").ids
    text(model, clip("word"), hotwords="Siobhan, nginx", initial_prompt=ids, **arguments)
    assert calls[1]["initial_prompt"] == "Siobhan, nginx. Hello."
    assert not calls[1]["condition_on_previous_text"] and "hotwords" not in calls[1]


def test_hotwords_are_not_recited_over_noise(model):
    noise = np.random.default_rng(0).normal(0, 0.05, 5 * 16000).astype(np.float32)
    assert text(model, noise, language="en", hotwords="Emanuel, Julian, Kubernetes") == ""


def test_hotwords_that_overflow_the_prompt_are_harkens_own(model, calls):
    terms = ", ".join(f"Zork{number}" for number in range(100))
    text(model, clip("word"), language="en", hotwords=terms, initial_prompt="Hello.")
    expected = {"hotwords": terms, "initial_prompt": "Hello.", "condition_on_previous_text": True}
    assert calls[0].items() >= expected.items()


@pytest.mark.parametrize("rate", [16000, 8000])
def test_speech_is_found_in_samples(rate):
    first, second = (load_samples(clip_path(name), rate) for name in ("thanks", "a"))
    audio = np.concatenate([np.zeros(2 * rate), first, np.zeros(3 * rate), second])

    def seconds(**options):
        found = get_speech_timestamps(audio, sampling_rate=rate, **options)
        return np.array([[chunk["start"], chunk["end"]] for chunk in found]) / rate

    bare, pause, duration = seconds(speech_pad_ms=0), 2 + len(first) / rate, len(audio) / rate
    np.testing.assert_allclose(bare, [[2, pause], [pause + 3, duration]], atol=0.6)
    np.testing.assert_allclose(seconds()[0], bare[0] + [-0.4, 0.4], atol=1e-3)
    wide = seconds(vad_options=VadOptions(speech_pad_ms=5000))
    assert wide[0, 0] == 0 and wide[0, 1] == wide[1, 0] and wide[1, 1] == duration
    assert len(seconds(min_silence_duration_ms=5000)) == 1
    assert seconds(min_speech_duration_ms=2000, speech_pad_ms=0).tolist() == [bare[1].tolist()]
    short = seconds(max_speech_duration_s=2, speech_pad_ms=100)
    assert len(short) > 2 and all(0 < end - start <= 2 for start, end in short)
    assert all(before[1] <= after[0] for before, after in pairwise(short))


def test_the_detector_scales_integers():
    quiet = np.concatenate([clip("a"), silence(1), clip("b")])
    quiet += np.random.default_rng(0).normal(0, 0.02, len(quiet))
    integers = (quiet * 16384).astype(np.int16)
    options = VadOptions(min_silence_duration_ms=100, speech_pad_ms=0)
    found = get_speech_timestamps(integers / 32768, options)
    assert found and get_speech_timestamps(integers, options) == found


def test_the_detector_takes_silence_and_explains_bad_input():
    assert get_speech_timestamps(silence(0)) == get_speech_timestamps(silence(1)) == []
    with pytest.warns(UserWarning, match="neg_threshold"):
        assert get_speech_timestamps(clip("thanks"), neg_threshold=0.1)
    with pytest.warns(UserWarning, match="threshold=0.99") as caught:
        get_speech_timestamps(silence(1), threshold=1)
    assert [warning.filename for warning in caught] == [__file__]
    for arguments, message in (
        ({"audio": np.full(100, 3000.0)}, "32768"),
        ({"audio": np.zeros((2, 100))}, "one channel"),
        ({"sampling_rate": 0}, "sampling_rate"),
        ({"threshold": float("nan")}, "threshold"),
        ({"speech_pad_ms": -1}, "speech_pad_ms"),
    ):
        with pytest.raises(harken.HarkenError, match=message):
            get_speech_timestamps(**{"audio": silence(1), **arguments})


def test_the_batched_pipeline_transcribes_a_long_recording(model, calls, capsys):
    pipeline = BatchedInferencePipeline(model=model)
    found = text(pipeline, clip_path("long"), beam_size=1, batch_size=4, log_progress=True)
    assert word_error(text_of("long"), found) < 0.05
    expected = {"batch_size": 4, "vad_filter": True, "condition_on_previous_text": False}
    assert calls[0].items() >= {**expected, "without_timestamps": True}.items()
    assert "100%" in capsys.readouterr().err


@pytest.mark.parametrize("kind", [dict, VadOptions])
def test_vad_parameters_are_converted(model, calls, kind):
    given = kind(threshold=0.3, min_silence_duration_ms=500, speech_pad_ms=100)
    assert text(model, clip("thanks"), language="en", vad_filter=True, vad_parameters=given)
    expected = {"vad_threshold": 0.3, "vad_min_silence": 0.5, "vad_padding": 0.1}
    assert calls[0].items() >= expected.items()


def test_multilingual_may_come_with_a_language(model):
    assert normalise(text(model, clip("thanks"), language="en", multilingual=True)) == "thank you"


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ({"prefix": "Thank"}, "prefix"),
        ({"repetition_penalty": 1.2}, "repetition_penalty"),
        ({"length_penalty": 2}, "length_penalty"),
        ({"hallucination_silence_threshold": 2, "word_timestamps": True}, "hallucination"),
        ({"vad_filter": True, "vad_parameters": {"min_speech_duration_ms": 250}}, "min_speech"),
        ({"vad_filter": True, "vad_parameters": {"speech_pad_ms": 3000}}, "speech_pad_ms=1000"),
    ],
)
def test_an_argument_that_is_not_honoured_warns_at_the_call(model, arguments, named):
    with pytest.warns(UserWarning, match=named) as caught:
        segments, _ = model.transcribe(clip("thanks"), "en", **arguments)
    assert [warning.filename for warning in caught] == [__file__]
    assert normalise(next(segments).text) == "thank you"


def test_arguments_without_effect_are_accepted_quietly(tmp_path):
    with warnings.catch_warnings(action="error"):
        model = WhisperModel(
            "tiny", "auto", [0], "auto", 1, 4, tmp_path, True, flash_attention=False
        )
        unused = {"vad_parameters": {"neg_threshold": 0.1}, "hallucination_silence_threshold": 2}
        assert normalise(text(model, clip("word"), **unused)) == "yes"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"beam_size": 0}, "beam_size"),
        ({"language": "xx"}, "xx"),
        ({"initial_prompt": [0.5]}, "initial_prompt"),
        ({"clip_timestamps": "3,1"}, "clip_timestamps"),
        ({"clip_timestamps": "2,2"}, "clip_timestamps"),
        ({"clip_timestamps": "-1,-1,0,2"}, "clip_timestamps"),
        ({"clip_timestamps": "inf"}, "clip_timestamps"),
        ({"clip_timestamps": "soon"}, "clip_timestamps"),
        ({"clip_timestamps": [{"start": 1}]}, "clip_timestamps"),
        ({"vad_filter": True, "vad_parameters": {"onset": 1}}, "speech_pad_ms"),
        ({"vad_filter": True, "vad_parameters": {"threshold": "low"}}, "must be a number"),
        ({"audio": "missing.wav"}, "missing.wav"),
        ({"audio": np.zeros((16000, 2))}, "one channel"),
    ],
)
def test_bad_input_is_an_error_at_the_call(model, arguments, message):
    with pytest.raises(harken.HarkenError, match=message):
        model.transcribe(**{"audio": clip("word"), "language": "en", **arguments})


def test_supported_languages_are_the_models_own(model, tiny):
    assert model.model.is_multilingual and model.feature_extractor.sampling_rate == 16000
    assert set(model.supported_languages) == set(tiny.detect_language(clip("word")).probabilities)


def test_an_english_model_takes_any_language_and_task(tmp_path):
    pytest.importorskip("transformers")
    from checkpoints import ENGLISH, write_random

    write_random(tmp_path / "checkpoint", ENGLISH)
    bundle = harken.compile_model(tmp_path / "checkpoint", output_dir=tmp_path / "bundle")
    model = WhisperModel(bundle, cpu_threads=1)
    assert model.supported_languages == ["en"] and not model.model.is_multilingual
    with pytest.warns(UserWarning, match="only English"):
        _, info = model.transcribe(clip("word"), "de", "translate", multilingual=True)
    assert info.language == "en"


@pytest.mark.parametrize(
    ("name", "original"),
    [
        ("Systran/faster-whisper-small.en", "openai/whisper-small.en"),
        ("Systran/faster-distil-whisper-large-v3", "distil-whisper/distil-large-v3"),
        ("rhasspy/faster-whisper-base-int8", "openai/whisper-base"),
        ("mobiuslabsgmbh/faster-whisper-large-v3-turbo", "openai/whisper-large-v3-turbo"),
        ("deepdml/faster-whisper-large-v3-turbo-ct2", "openai/whisper-large-v3-turbo"),
        ("/hub/models--Systran--faster-whisper-base/snapshots/ebe41f/", "openai/whisper-base"),
        ("someone/faster-whisper-small", "someone/faster-whisper-small"),
    ],
)
def test_converted_models_map_to_their_originals(name, original):
    assert find_source(find_original(name, None)[0]) == original


def test_every_available_model_is_known_to_harken():
    assert len({find_source(name) for name in faster_whisper.available_models()}) == 17


def test_models_that_cannot_be_used_are_explained(tmp_path):
    (tmp_path / "model.bin").touch()
    with pytest.raises(harken.ModelError, match=r"converted from.*download_model\(NAME, "):
        WhisperModel(str(tmp_path))
    with pytest.raises(harken.ModelError, match="converted from"):
        WhisperModel("tiny", files={"model.bin": b""})
    with pytest.raises(harken.OptionError, match="compute_type must be one of"):
        WhisperModel("tiny", compute_type="int4")


def test_local_files_only_downloads_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("HARKEN_CACHE", str(tmp_path))
    for call in (WhisperModel, faster_whisper.download_model):
        with pytest.raises(FileNotFoundError, match="harken compile tiny"):
            call("tiny", local_files_only=True)


@pytest.mark.parametrize("name", ["tiny", Path("tiny"), "Systran/faster-whisper-tiny"])
def test_a_converted_folder_is_not_taken_for_the_model_of_its_name(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path(name).mkdir(parents=True)
    Path(name, "model.bin").touch()
    with pytest.raises(harken.ModelError, match="converted from"):
        WhisperModel(name)


def test_a_downloaded_model_loads_offline_with_any_compute_type(model, tmp_path, monkeypatch):
    (tmp_path / "model.bin").write_text("converted")
    faster_whisper.download_model("tiny", tmp_path, local_files_only=True)
    monkeypatch.setenv("HARKEN_CACHE", str(tmp_path / "empty"))
    folder = faster_whisper.download_model("tiny", tmp_path, local_files_only=True)
    assert folder == faster_whisper.download_model("tiny", tmp_path) == str(tmp_path)
    assert (tmp_path / "model.bin").read_text() == "converted"
    with pytest.warns(UserWarning, match="runs in int8"):
        copy = WhisperModel(folder, compute_type="float32", cpu_threads=1)
    assert normalise(text(copy, clip("word"))) == "yes"


def test_a_model_in_a_programs_own_cache_loads_without_harkens(model, tmp_path, monkeypatch):
    root = tmp_path / "models"
    folder = faster_whisper.download_model("tiny", cache_dir=root, local_files_only=True)
    assert Path(folder).is_relative_to(root)
    monkeypatch.setenv("HARKEN_CACHE", str(tmp_path / "empty"))
    arguments = {"download_root": root, "local_files_only": True, "cpu_threads": 1}
    for name in (folder, "Systran/faster-whisper-tiny"):
        assert normalise(text(WhisperModel(name, **arguments), clip("word"))) == "yes"
    with pytest.raises(FileNotFoundError, match="base"):
        WhisperModel("base", **arguments)


def test_an_offline_download_replaces_another_model_or_a_damaged_one(tiny, base, tmp_path):
    bundle = tmp_path / "harken"
    faster_whisper.download_model("base", tmp_path, local_files_only=True)
    for _ in range(2):
        faster_whisper.download_model("tiny", tmp_path, local_files_only=True)
        with harken.load(bundle, threads=1) as copy:
            assert copy.transcribe(clip("a")).segments == tiny.transcribe(clip("a")).segments
        (bundle / "tokenizer.bin").write_text("damaged")


@pytest.mark.parametrize("rate", [16000, 8000, 44100])
def test_decode_audio_resamples_as_ffmpeg_does(rate):
    samples, expected = decode_audio(clip_path("a"), rate), load_samples(clip_path("a"), rate)
    assert samples.dtype == np.float32
    np.testing.assert_allclose(samples, expected, atol=1e-3)


def test_decode_audio_splits_or_mixes_stereo():
    stereo = np.stack([clip("word"), np.zeros_like(clip("word"))])
    left, right = decode_audio(io.BytesIO(encode(stereo)), split_stereo=True)
    np.testing.assert_allclose([left, right], stereo, atol=1e-4)
    np.testing.assert_allclose(decode_audio(io.BytesIO(encode(stereo))), left / 2, atol=1e-4)
    left, right = decode_audio(io.BytesIO(encode(stereo)), 8000, split_stereo=True)
    assert left.any() and not right.any()


def test_format_timestamp():
    assert faster_whisper.format_timestamp(3661.5) == "01:01:01.500"
    assert faster_whisper.format_timestamp(59.9996) == "01:00.000"
    assert faster_whisper.format_timestamp(1, True, ",") == "00:00:01,000"
