"""Tells whether a checkpoint is still the one that a bundle was compiled from."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from harken.checkpoints.parakeet import ParakeetCheckpoint
from harken.checkpoints.whisper import WhisperCheckpoint
from harken.compile.bundle_format import MANIFEST
from harken.compile.graphs import WEIGHTS
from harken.compile.packing import WeightFormat, unpack
from harken.errors import ModelError


def check_same_model(checkpoint: WhisperCheckpoint | ParakeetCheckpoint, bundle: Path) -> None:
    """Raise if `bundle` was compiled from other weights, as when a hub model has changed."""
    index, width = json.loads((bundle / "weights.json").read_bytes()), checkpoint.shape.width
    if isinstance(checkpoint, ParakeetCheckpoint):
        biases = ["encoder.layers.0.norm_out.bias"]
        queries, matrix = (f"encoder.layers.0.self_attn.{name}_proj" for name in ("q", "qkv"))
    else:
        biases = ["encoder.layer_norm.bias", "decoder.layer_norm.bias"]
        queries = matrix = "decoder.layers.0.encoder_attn.q_proj"

    def stored(name: str, kind: type, count: int) -> Any:
        return np.fromfile(bundle / WEIGHTS, kind, count, offset=index[name]["offset"])

    same = all(
        name in index
        and np.array_equal(stored(name, np.float32, width), checkpoint.tensor(name, width))
        for name in biases
    )
    # A merged LoRA leaves those biases unchanged, but changes the query weights.
    # They can be compared only in plain int8.
    is_compressed = "palettes" in json.loads((bundle / MANIFEST).read_bytes())
    if same and not is_compressed and {f"{matrix}.packed", f"{matrix}.scales"} <= index.keys():
        scales = stored(f"{matrix}.scales", np.float32, width)
        rounded = unpack(stored(f"{matrix}.packed", np.uint8, width * width), scales)
        weight = checkpoint.tensor(f"{queries}.weight", width, width)
        layouts = (weight, WeightFormat.of("int8", width).transform(weight))
        same = any((np.abs(rounded - exact) <= scales[:, None]).all() for exact in layouts)
    if not same:
        raise ModelError(f"the model has changed since {bundle} was compiled; delete that")
