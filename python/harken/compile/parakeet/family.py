"""Parakeet's entry in the registry."""

import json
import shutil
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from harken import _core
from harken.checkpoints.tokenizer import tokenizer_file
from harken.compile.bundle_format import DEVICE_MANIFEST, Form, write_manifest
from harken.compile.compression import Compressible, fit_recipe
from harken.compile.palettes import Recipe
from harken.compile.parakeet.checkpoint import ParakeetCheckpoint
from harken.compile.parakeet.network import conformer_layers, encoder_parameters
from harken.compile.parakeet.onnx_cpu import write_graphs
from harken.compile.parakeet.onnx_stock import MEL_LENGTHS, write_encoder
from harken.compile.progress import progress_bar
from harken.compile.same_model import has_same_weights
from harken.compile.speech import CLIPS, read_clip
from harken.native import runtime

_NOTICE_FILE = "NOTICE.txt"
# Its front end's settings, and the card that lists its languages.
DOWNLOADS = ["processor_config.json", "preprocessor_config.json", "README.md"]
_LANGUAGE_FILES = ("languages.bin", "languages.LICENSE")
OWN_FILES = ("predictor.onnx", "joint.onnx", _NOTICE_FILE, *_LANGUAGE_FILES)
TARGETS = ("onnx",)

_NOTICE = """\
This bundle holds the weights of {name}.
Harken changed them by rearranging them, and by storing them as {precision}.

Parakeet TDT is the work of NVIDIA Corporation, which publishes it at
https://huggingface.co/nvidia/parakeet-tdt-0.6b-v3 under the Creative Commons Attribution 4.0
International licence, https://creativecommons.org/licenses/by/4.0/, without warranty.
Keep this notice with any copy. A fine-tune may have further terms of its own.
"""


open_checkpoint = ParakeetCheckpoint


def is_same_model(checkpoint: ParakeetCheckpoint, bundle: Path) -> bool:
    biases = ["encoder.layers.0.norm_out.bias"]
    layers = (f"encoder.layers.0.self_attn.{name}_proj" for name in ("q", "qkv"))
    return has_same_weights(checkpoint, bundle, checkpoint.shape.width, biases, *layers)


def are_current(programs: Path, target: str) -> bool:
    return "mel_lengths" in json.loads((programs / DEVICE_MANIFEST).read_bytes())


def write_programs(
    checkpoint: ParakeetCheckpoint, bundle: Path, target: str, folder: Path
) -> dict[str, Any]:
    write_encoder(checkpoint, folder)
    return {"format": 2, "mel_lengths": MEL_LENGTHS}


def write_bundle(
    checkpoint: ParakeetCheckpoint, manifest: dict[str, Any], form: Form, bundle: Path, notes: Path
) -> None:
    name = manifest["name"]
    manifest |= {
        "family": "parakeet",
        "architecture": vars(checkpoint.shape),
        "languages": checkpoint.languages(),
    }
    (bundle / _NOTICE_FILE).write_text(_NOTICE.format_map(manifest), encoding="utf-8")
    for file in _LANGUAGE_FILES:
        shutil.copyfile(runtime.SMALL_MODELS / "text" / file, bundle / file)
    (bundle / "tokenizer.bin").write_bytes(tokenizer_file(checkpoint.tokens()))

    def write(recipe: Recipe) -> None:
        with progress_bar(f"Compiling {name}", encoder_parameters(checkpoint)) as bar:
            write_graphs(checkpoint, form.precision, bundle, bar.update, recipe)
        write_manifest(bundle, manifest)
        runtime.open_bundle(bundle)  # so that the core refuses what it cannot run before it is kept

    write({})
    if form.target_size:
        model = _compressible(checkpoint, bundle)
        recipe = fit_recipe(model, bundle, manifest, form.target_size, notes)
        manifest |= {"target_size": form.target_size, "palettes": recipe}
        write(recipe)


def _compressible(checkpoint: ParakeetCheckpoint, bundle: Path) -> Compressible:
    clip = np.concatenate([read_clip(CLIPS / f"check-{name}.flac") for name in ("en-1", "ru")])
    start = [checkpoint.shape.blank]
    return Compressible(
        partial(conformer_layers, checkpoint),
        lambda: _core.tools.transducer_logits(runtime.open_bundle(bundle), clip, start, 0),
        {},
    )
