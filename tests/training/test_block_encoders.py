"""Encoders that work in blocks: the core against the function that training uses."""

import json

import numpy as np
import pytest
import torch
import transformers

import harken
from checkpoints import MULTILINGUAL, features, tiny_folder, write_random
from harken._core import tools
from harken.train.distillation.block_encoder import SILENT_MEL, Blocks, encode_window
from helpers import RATE, check_result, clip, text_of, word_error

TOKENS = [MULTILINGUAL[2], MULTILINGUAL[4], MULTILINGUAL[8], 7, 30000]


def mask(folder, blocks):
    config = json.loads((folder / "config.json").read_bytes())
    (folder / "config.json").unlink()  # it may be a link into the hub's cache
    (folder / "config.json").write_text(json.dumps(config | {"encoder_blocks": blocks}))


def distance(found, expected):
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


def masked_model(folder, blocks):
    reference = write_random(folder)
    mask(folder, vars(blocks))
    bundle = harken.compile_model(folder, precision="fp32", output_dir=folder / "bundle")
    assert json.loads((bundle / "manifest.json").read_bytes())["format"] >= 2  # which has blocks
    return harken.load(bundle, threads=2), reference


@pytest.mark.parametrize(
    "blocks", [Blocks("diagonal", 750), Blocks("diagonal", 100), Blocks("causal", 250)]
)
@torch.no_grad()
def test_the_core_computes_what_was_trained(tmp_path, blocks):
    model, reference = masked_model(tmp_path, blocks)
    for seconds in (2.5, 16.5, 30):
        samples = np.resize(clip("long"), int(seconds * RATE))
        mel = features(samples).input_features[0]
        states = encode_window(reference.model.encoder, blocks, mel, len(samples))
        outputs = transformers.modeling_outputs.BaseModelOutput(states[None])
        expected = reference(encoder_outputs=outputs, decoder_input_ids=torch.tensor([TOKENS]))
        found = tools.logits(model._core, samples, TOKENS, True)
        assert distance(found, expected.logits[0].numpy()) < 1e-4


def test_the_cached_block_equals_a_recomputed_one(tmp_path):
    model, _ = masked_model(tmp_path, Blocks("diagonal", 750))

    def cached_against_recomputed(padding):
        # Padding's mel value is the peak's less 2, and a gain of 10 raises both by 0.5.
        samples = clip("a")
        gain = 10 ** (2 * (padding + 2 - tools.log_mel(samples, 80).max()))
        return distance(
            *(tools.logits(model._core, gain * samples, TOKENS, on) for on in (True, False))
        )

    assert cached_against_recomputed(SILENT_MEL) < 1e-5
    assert cached_against_recomputed(SILENT_MEL + 0.3) > 1e-3


def test_files_and_streams_with_real_weights(tmp_path):
    for file in tiny_folder().iterdir():
        (tmp_path / file.name).symlink_to(file)
    mask(tmp_path, {"mask": "diagonal", "frames": 750})
    model = harken.load(harken.compile_model(tmp_path, output_dir=tmp_path / "bundle"), threads=2)
    result = check_result(model.transcribe(clip("a"), word_timestamps=True))
    assert word_error(text_of("a"), result.text) < 0.1

    stream, samples, text = model.stream(language="en"), clip("a"), ""
    for start in range(0, len(samples), 2 * RATE):
        stream.feed(samples[start : start + 2 * RATE])
        text += stream.update().confirmed
    assert word_error(text_of("a"), text + stream.finish().confirmed) < 0.2


@pytest.mark.parametrize(
    "blocks", [{"mask": "causal", "frames": 7}, {"mask": "other", "frames": 750}, 750]
)
def test_an_unknown_mask_is_refused(tmp_path, blocks):
    (tmp_path / "config.json").symlink_to(tiny_folder() / "config.json")
    mask(tmp_path, blocks)
    with pytest.raises(harken.ModelError, match="encoder_blocks"):
        harken.compile_model(tmp_path, output_dir=tmp_path / "bundle")
