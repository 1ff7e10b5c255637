"""Programs from PyPI run unchanged on Harken, and the interface is that of the real package."""

import programs
import pytest

from builds import require, run
from helpers import clip, encode, text_of, word_error

pytestmark = pytest.mark.slow

SIGNATURES = """
import inspect
import faster_whisper as fw

for item in (
    fw.WhisperModel, fw.WhisperModel.transcribe, fw.WhisperModel.detect_language,
    fw.BatchedInferencePipeline, fw.BatchedInferencePipeline.transcribe,
    fw.decode_audio, fw.download_model, fw.format_timestamp, fw.vad.VadOptions,
    fw.vad.get_speech_timestamps, fw.tokenizer.Tokenizer,
    fw.transcribe.Segment, fw.transcribe.Word,
    fw.transcribe.TranscriptionInfo, fw.transcribe.TranscriptionOptions,
):
    for p in inspect.signature(item).parameters.values():
        default = list(p.default) if isinstance(p.default, tuple) else p.default
        print(item.__qualname__, p.name, p.kind, repr(default))
print(sorted(fw.__all__), fw.__version__, fw.available_models(), fw.tokenizer._LANGUAGE_CODES)
print(fw.__name__)
"""


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    require("uv", "PyPI")
    return programs.install(tmp_path_factory.mktemp("programs"))


@pytest.fixture
def on_harken(python, tiny, tmp_path, monkeypatch):
    """The command, where the real package cannot work."""
    (tmp_path / "ctranslate2.py").write_text("raise SystemExit('the real package was imported')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    return [python, "-m", "harken.compat"]


@pytest.fixture
def files(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.wav").write_bytes(encode(clip(name)))
    return [tmp_path / "a.wav", tmp_path / "b.wav"]


def errors(texts):
    return [word_error(text_of(name), text) for name, text in zip("ab", texts, strict=True)]


def test_names_and_defaults_are_those_of_the_real_package(python, tmp_path):
    script = tmp_path / "signatures.py"
    script.write_text(SIGNATURES)
    *theirs, their_name = run(python, script).splitlines()
    *ours, our_name = run(python, "-m", "harken.compat", script).splitlines()
    assert (their_name, our_name) == ("faster_whisper", "harken.compat.faster_whisper")
    assert ours == theirs


@pytest.mark.parametrize("flags", [(), ("--batched", "True", "--word_timestamps", "True")])
def test_whisper_ctranslate2(on_harken, files, flags):
    assert errors(programs.whisper_ctranslate2(on_harken, "tiny", files, *flags)) == [0, 0]


def test_speech_recognition(on_harken, files):
    assert errors(programs.speech_recognition(on_harken, "tiny", files)) == [0, 0]


def test_stable_ts(on_harken, files):
    pytest.importorskip("torch")
    assert errors(programs.stable_ts(on_harken, "tiny", files)) == [0, 0]


def test_wyoming_faster_whisper(on_harken, files):
    pytest.importorskip("wyoming")
    assert errors(programs.wyoming_faster_whisper(on_harken, "tiny-int8", files)) == [0, 0]
