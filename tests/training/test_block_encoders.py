"""Encoders that work in blocks: the core against the function that training uses."""

import shutil

import numpy as np
import pytest
import torch
import transformers

import harken
from checkpoints import MULTILINGUAL, features, relative_error, write_random
from harken._core import tools
from harken.compile.bundle_format import Manifest
from harken.train.distillation.block_encoder import (
    SILENT_MEL,
    Blocks,
    encode_silence,
    encode_window,
)
from helpers import RATE, check_result, clip, text_of, word_error
from streaming import confirmed, play
from tiny_checkpoint import tiny_folder, update_json, write_copy

TOKENS = [MULTILINGUAL[2], MULTILINGUAL[4], MULTILINGUAL[8], 7, 30000]


def masked_model(folder, blocks):
    reference = write_random(folder)
    update_json(folder / "config.json", encoder_blocks=vars(blocks))
    bundle = harken.compile_model(folder, precision="fp32", output_dir=folder / "bundle")
    assert Manifest.read(bundle).entries["architecture"]["encoder_blocks"] == vars(blocks)
    return harken.load(bundle, threads=2), reference


@pytest.mark.parametrize(
    "blocks", [Blocks("diagonal", 750), Blocks("diagonal", 100), Blocks("causal", 250)]
)
@torch.no_grad()
def test_the_core_computes_what_was_trained(tmp_path, blocks):
    model, reference = masked_model(tmp_path, blocks)
    tail = encode_silence(reference.model.encoder, blocks)
    for seconds in (2.5, 16.5, 30):
        samples = np.resize(clip("long"), int(seconds * RATE))
        mel = features(samples).input_features[0]
        states = encode_window(reference.model.encoder, blocks, mel, len(samples), tail)
        outputs = transformers.modeling_outputs.BaseModelOutput(states[None])
        expected = reference(encoder_outputs=outputs, decoder_input_ids=torch.tensor([TOKENS]))
        found = tools.logits(model._core, samples, TOKENS, True)
        assert relative_error(found, expected.logits[0].numpy()) < 1e-4


def test_the_cached_block_equals_a_recomputed_one(tmp_path):
    model, _ = masked_model(tmp_path, Blocks("diagonal", 750))

    def cached_against_recomputed(padding):
        # Padding's mel value is the peak's less 2, and a gain of 10 raises both by 0.5.
        samples = clip("a")
        gain = 10 ** (2 * (padding + 2 - tools.log_mel(samples, 80).max()))
        return relative_error(
            *(tools.logits(model._core, gain * samples, TOKENS, on) for on in (True, False))
        )

    assert cached_against_recomputed(SILENT_MEL) < 1e-5
    assert cached_against_recomputed(SILENT_MEL + 0.3) > 1e-3


def test_files_and_streams_with_real_weights(tmp_path):
    write_copy(tmp_path, dict, encoder_blocks={"mask": "diagonal", "frames": 750})
    model = harken.load(harken.compile_model(tmp_path, output_dir=tmp_path / "bundle"), threads=2)
    result = check_result(model.transcribe(clip("a"), word_timestamps=True))
    assert word_error(text_of("a"), result.text) < 0.1
    assert word_error(text_of("a"), confirmed(play(model, clip("a"), 2, language="en"))) < 0.2


@pytest.mark.parametrize(
    "blocks", [{"mask": "causal", "frames": 7}, {"mask": "other", "frames": 750}, 750]
)
def test_an_unknown_mask_is_refused(tmp_path, blocks):
    config = shutil.copyfile(tiny_folder() / "config.json", tmp_path / "config.json")
    update_json(config, encoder_blocks=blocks)
    with pytest.raises(harken.ModelError, match="encoder_blocks"):
        harken.compile_model(tmp_path, output_dir=tmp_path / "bundle")
