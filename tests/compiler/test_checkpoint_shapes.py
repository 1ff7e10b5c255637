"""Whisper's other shapes and file forms, with random weights, against transformers."""

import json
import warnings

import numpy as np
import pytest
import torch

import harken
from checkpoints import ENGLISH, MULTILINGUAL, V3, reference_logits, relative_error, write_random
from harken._core import tools
from harken.compile.whisper import padding
from helpers import check_result, clip

ROLES = ["end", "start", "translate", "transcribe", "previous", "no_speech", "no_timestamps"]
# Random weights write nonsense, which the guards would spend long on.
BRIEF = {"max_new_tokens": 6, "temperature": 0}

pytestmark = pytest.mark.filterwarnings("ignore:.* will encode whole windows")


def compiled(folder, precision="fp32"):
    bundle = harken.compile_model(folder, precision=precision, output_dir=folder / precision)
    return harken.load(bundle, threads=2), json.loads((bundle / "manifest.json").read_bytes())


def assert_same_logits(model, reference, family, exact=True):
    tokens = [family[2], family[4], family[8], 7, 30000, family[0] - 1]
    expected = reference_logits(reference, clip("thanks"), tokens)
    found = tools.logits(model._core, clip("thanks"), tokens, False)
    if not exact:  # int8 scores the unlikely text tokens in 4 bits
        best = expected.argsort()[:, -10:]
        found, expected = (
            np.hstack([np.take_along_axis(logits, best, 1), logits[:, family[1] :]])
            for logits in (found, expected)
        )
    assert relative_error(found, expected) < (1e-4 if exact else 0.04)


def assert_token_ids(manifest, family):
    ids = [manifest["tokens"][role] for role in [*ROLES, "first_timestamp"]]
    assert (manifest["architecture"]["vocabulary_size"], *ids) == family


def test_english_only(tmp_path):
    reference = write_random(tmp_path, ENGLISH)
    model, manifest = compiled(tmp_path)
    assert_token_ids(manifest, ENGLISH)
    assert_same_logits(model, reference, ENGLISH)

    result = check_result(
        model.transcribe(clip("thanks"), without_timestamps=True, silence_cache=False, **BRIEF)
    )
    first = reference_logits(reference, clip("thanks"), [50257, 50362])[-1, :50256].argmax()
    assert (result.language, result.segments[0].tokens[0]) == ("en", first)
    with pytest.raises(harken.OptionError, match=r'"fr".*English-only'):
        model.transcribe(clip("thanks"), language="fr")
    with pytest.raises(harken.OptionError, match=r"cannot translate.*large-v3 can"):
        model.transcribe(clip("thanks"), task="translate")


def test_large_v3(tmp_path, tiny):
    reference = write_random(tmp_path, V3, num_mel_bins=128, dtype=torch.float16)
    model, manifest = compiled(tmp_path, "fp16")
    assert_token_ids(manifest, V3)
    assert_same_logits(model, reference, V3)

    options = {"without_timestamps": True, "silence_cache": False, **BRIEF}
    result = model.transcribe(clip("thanks"), language="Cantonese", **options)
    first = reference_logits(reference, clip("thanks"), [50258, 50358, 50360, 50364])[
        -1, :50257
    ].argmax()
    assert (result.language, result.segments[0].tokens[0]) == ("yue", first)
    assert not any(
        "translate" in w
        for w in model.transcribe(clip("thanks"), task="translate", **BRIEF).warnings
    )
    with pytest.raises(harken.OptionError, match='whisper-tiny does not know the language "yue"'):
        tiny.transcribe(clip("thanks"), language="yue")


def test_turbo_with_its_teachers_alignment_heads(tmp_path):
    inherited = {"alignment_heads": [[1, 0], [9, 1]]}
    reference = write_random(tmp_path, V3, num_mel_bins=128, encoder_layers=3, generation=inherited)
    with pytest.warns(UserWarning, match="alignment heads that the model does not have"):
        model, manifest = compiled(tmp_path, "int8")
    assert manifest["architecture"]["alignment_heads"] == [[1, 0], [1, 1]]
    assert_same_logits(model, reference, V3, exact=False)

    result = check_result(
        model.transcribe(clip("thanks"), task="translate", word_timestamps=True, **BRIEF)
    )
    assert result.segments[0].words
    assert any("not trained to translate" in w and "large-v3 can" in w for w in result.warnings)


def test_distilled_fine_tune_in_bfloat16_shards_with_its_own_output_layer(tmp_path):
    reference = write_random(
        tmp_path, decoder_layers=1, dtype=torch.bfloat16, tie_word_embeddings=False
    )
    (tmp_path / "model.safetensors").unlink()
    reference.bfloat16().save_pretrained(tmp_path, max_shard_size="10MB")
    assert len(list(tmp_path.glob("model-*.safetensors"))) > 1
    with warnings.catch_warnings():
        warnings.filterwarnings("error", ".*alignment heads")
        model, manifest = compiled(tmp_path)
    assert_token_ids(manifest, MULTILINGUAL)
    assert manifest["architecture"]["alignment_heads"] == [[0, 0], [0, 1]]
    assert_same_logits(model, reference.float(), MULTILINGUAL)


def test_pytorch_weights(tmp_path):
    reference = write_random(tmp_path, d_model=64)
    (tmp_path / "model.safetensors").unlink()
    torch.save(reference.state_dict(), tmp_path / "pytorch_model.bin")
    assert_same_logits(compiled(tmp_path)[0], reference, MULTILINGUAL)


def test_pytorch_weights_cannot_run_code(tmp_path):
    class Payload:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    write_random(tmp_path, d_model=64)
    (tmp_path / "model.safetensors").unlink()
    torch.save({"weights": Payload()}, tmp_path / "pytorch_model.bin")
    with pytest.raises(harken.ModelError, match=r"pytorch_model\.bin.*refers to"):
        compiled(tmp_path)
    assert not (tmp_path / "ran").exists()


def test_a_sample_replaces_a_silence_cache_that_changes_the_output(tmp_path):
    write_random(tmp_path, d_model=64, init_std=1.0)
    _, manifest = compiled(tmp_path)
    cache, sample = manifest["padding_checks"].values()
    assert cache["fault"] and not sample["fault"]
    assert len(manifest["padding_sample"]["positions"]) == 96
    assert "silence.bin" not in manifest["files"]


def test_windows_are_whole_where_every_shorter_one_changes_the_output(tmp_path, monkeypatch):
    write_random(tmp_path, d_model=64, init_std=1.0)
    monkeypatch.setattr(padding, "_MAX_DIVERGENCE", 0)
    with pytest.warns(UserWarning, match="will encode whole windows"):
        model, manifest = compiled(tmp_path)
    assert not manifest["silence_cache"]["enabled"] and "padding_sample" not in manifest
    on, off = (tools.logits(model._core, clip("word"), [50258], cache) for cache in (True, False))
    np.testing.assert_array_equal(on, off)
