"""Writes the files of a Parakeet bundle."""

import json
from pathlib import Path
from typing import Any

from harken.checkpoints.parakeet import ParakeetCheckpoint
from harken.checkpoints.tokenizer import tokenizer_file
from harken.compile.bundle_format import Form, write_manifest
from harken.compile.parakeet.network import encoder_parameters
from harken.compile.parakeet.onnx_cpu import write_graphs
from harken.compile.progress import progress_bar
from harken.errors import OptionError
from harken.native import runtime

_NOTICE_FILE = "NOTICE.txt"
OWN_FILES = ("predictor.onnx", "joint.onnx", _NOTICE_FILE)

_NOTICE = """\
This bundle holds the weights of {name}.
Harken changed them by rearranging them, and by storing them as {precision}.

Parakeet TDT is the work of NVIDIA Corporation, which publishes it at
https://huggingface.co/nvidia/parakeet-tdt-0.6b-v3 under the Creative Commons Attribution 4.0
International licence, https://creativecommons.org/licenses/by/4.0/, without warranty.
Keep this notice with any copy. A fine-tune may have further terms of its own.
"""


def write_bundle(
    checkpoint: ParakeetCheckpoint, manifest: dict[str, Any], form: Form, bundle: Path
) -> None:
    """Adds Parakeet's entries to `manifest` too."""
    name = manifest["name"]
    if form.target_size:
        raise OptionError(f"{name} cannot be compressed to a size; Whisper's models can")
    manifest |= {
        "family": "parakeet",
        "architecture": vars(checkpoint.shape),
        "languages": checkpoint.languages(),
    }
    (bundle / _NOTICE_FILE).write_text(_NOTICE.format_map(manifest), encoding="utf-8")
    (bundle / "tokenizer.bin").write_bytes(tokenizer_file(checkpoint.tokens()))
    with progress_bar(f"Compiling {name}", encoder_parameters(checkpoint)) as bar:
        index = write_graphs(checkpoint, form.precision, bundle, bar.update)
    (bundle / "weights.json").write_text(json.dumps(index), encoding="utf-8")
    write_manifest(bundle, manifest)
    runtime.open_bundle(bundle)  # so that the core refuses what it cannot run before it is kept
