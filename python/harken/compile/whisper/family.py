"""Whisper's entry in the registry, and its programs for devices."""

import json
from contextlib import redirect_stderr
from io import StringIO
from pathlib import Path
from typing import Any

from harken import _core
from harken.compile.bundle_format import DEVICE_MANIFEST, Manifest, fits_padding
from harken.compile.same_model import has_same_weights
from harken.compile.whisper import padding
from harken.compile.whisper.bundle import write_bundle as write_bundle
from harken.compile.whisper.checkpoint import WhisperCheckpoint
from harken.compile.whisper.drafter_file import StoredDrafter, read_drafter
from harken.compile.whisper.onnx_stock import write_graphs
from harken.compile.whisper.programs import REVISION, Source
from harken.errors import ModelError
from harken.native import runtime

DOWNLOADS: list[str] = []
OWN_FILES = ("decoder.onnx", padding.WHOLE, padding.POOLED)
TARGETS = ("onnx", "coreml")

open_checkpoint = WhisperCheckpoint


def is_same_model(checkpoint: WhisperCheckpoint, bundle: Path) -> bool:
    biases = ["encoder.layer_norm.bias", "decoder.layer_norm.bias"]
    queries = "decoder.layers.0.encoder_attn.q_proj"
    return has_same_weights(checkpoint, bundle, checkpoint.shape.width, biases, queries, queries)


def are_current(programs: Path, target: str) -> bool:
    layout = json.loads((programs / DEVICE_MANIFEST).read_bytes())
    if layout.get("revision") != REVISION:
        return False
    stored = layout.get("drafters", ())
    drafters = _own_drafters(programs.parent) if target == "coreml" else []
    return fits_padding(programs) and all(str(each.checksum) in stored for each in drafters)


def write_programs(
    checkpoint: WhisperCheckpoint, bundle: Path, target: str, folder: Path
) -> dict[str, Any]:
    manifest = Manifest.read(bundle).entries
    source = _source(checkpoint, bundle, manifest, folder.parent)
    version = {"format": 2} if source.takes_sample else {}
    if target == "onnx":
        return version | write_graphs(source, folder)
    # coremltools warns of frameworks and libraries that are not needed, and draws bars of its own.
    with redirect_stderr(StringIO()):
        from harken.compile.whisper.coreml import write_packages

        recipe = manifest.get("palettes", {})
        return version | write_packages(source, folder, recipe, _own_drafters(bundle))


def _own_drafters(bundle: Path) -> list[StoredDrafter]:
    return [read_drafter(file) for file in runtime.open_bundle(bundle).drafters()]


def _source(
    checkpoint: WhisperCheckpoint, bundle: Path, manifest: dict[str, Any], scratch: Path
) -> Source:
    if checkpoint.encoder_blocks:
        raise ModelError(
            f"{checkpoint.folder} has a block-masked encoder (encoder_blocks), "
            "which runs on the device cpu only"
        )
    kind, _ = _core.tools.padding_of(bundle)
    return Source(
        checkpoint,
        manifest["architecture"]["alignment_heads"],
        _whole_silence(bundle, manifest, scratch) if kind == "cache" else None,
        silence_is_int8=manifest["precision"] == "int8",
        takes_sample=kind == "sample",
    )


def _whole_silence(bundle: Path, manifest: dict[str, Any], scratch: Path) -> Path:
    if manifest["precision"] != "int8":
        return bundle / padding.WHOLE
    # An int8 bundle has only part of the cache.
    padding.build_cache(runtime.open_bundle(bundle), scratch)
    return scratch / padding.WHOLE
