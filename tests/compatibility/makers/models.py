"""Bundles, a drafter and device programs of a miniature network, with the logits that they give.

The random weights repeat, so that the archives are small.
"""

import itertools
import json
from unittest import mock

import numpy as np
import torch
import transformers

import harken
from compatibility import samples
from compatibility.makers.archive import pack
from harken._core import tools
from harken.compile.bundle_format import BUNDLE_FORMAT
from harken.compile.whisper.network import linear_layers
from harken.train.drafter.fit import save_drafter
from harken.train.drafter.network import DrafterNetwork
from paddings import always_sampled
from stand_ins import open_stand_in
from transducers import write_random

_SPECIAL = ("endoftext", "startoftranscript", "translate", "transcribe", "startofprev", "nospeech")
_CLASSES = 64
_WIDTH = 128  # the least that is rotated; the feed-forward layers are too narrow for that


def make(work, output):
    plain = write_checkpoint(work / "checkpoints/miniature")
    for precision in ("int8", "fp16", "fp32"):
        make_bundle(plain, work / precision, output, precision=precision)
    make_bundle(plain, work / "palettes", output, target_size="99MB")
    causal = {"mask": "causal", "frames": 50}
    blocks = write_checkpoint(work / "checkpoints/blocks", encoder_blocks=causal)
    make_bundle(blocks, work / "blocks", output)

    bundle, drafter = work / "int8", work / "int8/trained.drafter"
    network = _fill(DrafterNetwork(torch.zeros(_CLASSES, 256), _WIDTH, listens=True), 0.06)
    tokens = np.arange(_CLASSES - 5, dtype=np.int32)
    fingerprint = harken.load(bundle).core.fingerprint()
    save_drafter(drafter, network, tokens, "miniature", fingerprint, ["en"])
    logits = samples.drafter_logits(harken.load(bundle), drafter)
    pack(output / "drafter-1.zip", bundle, [drafter], logits)
    make_programs(plain, bundle, output, 1)
    with always_sampled():
        make_bundle(plain, work / "sampled", output)
    make_programs(plain, work / "sampled", output, 2)
    make_parakeet(work, output)


def make_programs(checkpoint, bundle, output, version):
    for target in ("onnx", "coreml"):
        logits = samples.logits(open_stand_in(target, checkpoint, bundle))
        files = bundle.glob(f"{target}.v1/**/*")
        pack(output / f"device-programs-{version}-{target}.zip", bundle, files, logits)


def make_parakeet(work, output):
    folder, bundle = work / "checkpoints/transducer", work / "transducer"
    network, _ = write_random(
        folder, encoder={"num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 64}
    )
    _fill(network, 0.08).save_pretrained(folder)
    harken.compile_model(folder, output_dir=bundle)
    files = [file for file in bundle.iterdir() if file.name not in samples.SHARED_MODELS]
    logits = samples.transducer_logits(harken.load(bundle))
    pack(output / f"parakeet-bundle-{BUNDLE_FORMAT}.zip", bundle, files, logits)
    logits = samples.transducer_logits(open_stand_in("onnx", folder, bundle))
    pack(output / "parakeet-device-programs-2.zip", bundle, bundle.glob("onnx.v1/*"), logits)


def make_bundle(checkpoint, bundle, output, **keywords):
    """Compile into the folder `bundle`, and return the archive, which is named after it."""
    with mock.patch("harken.compile.whisper.bundle._fit_recipe", _every_palette):
        harken.compile_model(checkpoint, output_dir=bundle, **keywords)
    assert tools.padding_of(bundle)[0] != "whole", "the sample would leave out the padding"
    archive = output / f"bundle-{BUNDLE_FORMAT}-{bundle.name}.zip"
    files = [file for file in bundle.iterdir() if file.name not in samples.SHARED_MODELS]
    pack(archive, bundle, files, samples.logits(harken.load(bundle)))
    return archive


def _fill(network, deviation):
    random = np.random.default_rng(0)
    for name, tensor in network.state_dict().items():
        period = 16 * tensor.shape[1] if "encoder.embed_positions" in name else 251
        values = np.resize(random.normal(0, deviation, period), tensor.shape)
        is_gain = name.endswith(("norm.weight", "audio_scale", "running_var"))
        tensor.copy_(torch.as_tensor(values + is_gain))
    return network


def write_checkpoint(folder, added_text=False, width=_WIDTH, **settings):
    for part in ("encoder", "decoder"):
        settings |= {f"{part}_layers": 1, f"{part}_ffn_dim": 64}
        settings[f"{part}_attention_heads"] = width // 64
    settings |= dict.fromkeys(("pad_token_id", "bos_token_id", "eos_token_id"), 256)
    config = transformers.WhisperConfig(
        vocab_size=1776,
        d_model=width,
        num_mel_bins=4,
        max_target_positions=32,
        decoder_start_token_id=257,
        begin_suppress_tokens=None,
        **settings,
    )
    _fill(transformers.WhisperForConditionalGeneration(config), 0.08).save_pretrained(folder)
    visible = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x144)]  # GPT-2's bytes
    special = [f"<|{name}|>" for name in (*_SPECIAL, "notimestamps")]
    (folder / "vocab.json").write_text(json.dumps({chr(c): i for i, c in enumerate(visible)}))
    added = dict(zip(special, itertools.count(256)))
    if added_text:
        added["[UH]"] = config.vocab_size - 1
    (folder / "added_tokens.json").write_text(json.dumps(added))
    return folder


def _every_palette(checkpoint, *_):
    """Replaces the compiler's recipe, which would use one width for so small a network."""
    names = []
    linear_layers(checkpoint, lambda layer: names.append(layer.name))
    return dict(zip(names, itertools.cycle((2, 3, 4, 6, 8))))
