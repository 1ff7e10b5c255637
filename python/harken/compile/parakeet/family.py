"""Parakeet's entry in the registry."""

import shutil
from pathlib import Path
from typing import Any

from harken.checkpoints.tokenizer import tokenizer_file
from harken.compile.bundle_format import Form, write_manifest
from harken.compile.parakeet.checkpoint import ParakeetCheckpoint
from harken.compile.parakeet.network import encoder_parameters
from harken.compile.parakeet.onnx_cpu import write_graphs
from harken.compile.parakeet.onnx_stock import write_encoder
from harken.compile.progress import progress_bar
from harken.compile.same_model import has_same_weights
from harken.errors import OptionError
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
    return True


def write_programs(
    checkpoint: ParakeetCheckpoint, bundle: Path, target: str, folder: Path
) -> dict[str, Any]:
    write_encoder(checkpoint, folder)
    return {}


def write_bundle(
    checkpoint: ParakeetCheckpoint, manifest: dict[str, Any], form: Form, bundle: Path, notes: Path
) -> None:
    name = manifest["name"]
    if form.target_size:
        raise OptionError(f"{name} cannot be compressed to a size; Whisper's models can")
    manifest |= {
        "family": "parakeet",
        "architecture": vars(checkpoint.shape),
        "languages": checkpoint.languages(),
    }
    (bundle / _NOTICE_FILE).write_text(_NOTICE.format_map(manifest), encoding="utf-8")
    for file in _LANGUAGE_FILES:
        shutil.copyfile(runtime.SMALL_MODELS / "text" / file, bundle / file)
    (bundle / "tokenizer.bin").write_bytes(tokenizer_file(checkpoint.tokens()))
    with progress_bar(f"Compiling {name}", encoder_parameters(checkpoint)) as bar:
        write_graphs(checkpoint, form.precision, bundle, bar.update)
    write_manifest(bundle, manifest)
    runtime.open_bundle(bundle)  # so that the core refuses what it cannot run before it is kept
