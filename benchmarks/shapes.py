"""Bundles with the decoder of a large model and random weights, for timing its steps."""

import json
import shutil
from functools import cache
from pathlib import Path

import numpy as np

import harken
from harken.compile.checkpoint import Shape
from harken.compile.onnx_cpu import write_graphs

DECODER_LAYERS = {"large-v3": 32, "turbo": 4}


class _RandomCheckpoint:
    """One encoder layer is enough, since a step never sees the encoder."""

    def __init__(self, decoder_layers: int) -> None:
        self.shape = Shape(128, 20, 1, decoder_layers, 5120, 5120, 51866, 448)

    def __contains__(self, name: str) -> bool:
        return False

    def tensor(self, name: str, *shape: int) -> np.ndarray:
        return _values(shape)


@cache
def _values(shape: tuple[int, ...]) -> np.ndarray:
    return 0.02 * np.random.default_rng(0).standard_normal(shape, np.float32)


def write_shaped_bundle(name: str, bundle: Path) -> None:
    """All but the network is tiny's. It has no silence cache, which a step does not notice."""
    shutil.copytree(harken.compile_model("tiny"), bundle)
    checkpoint = _RandomCheckpoint(DECODER_LAYERS[name])
    index = write_graphs(checkpoint, "int8", bundle, lambda _: None)
    (bundle / "weights.json").write_text(json.dumps(index))
    manifest = json.loads((bundle / "manifest.json").read_bytes())
    manifest["architecture"] |= vars(checkpoint.shape)
    manifest |= {"files": {}, "silence_cache": {"enabled": False}}
    (bundle / "manifest.json").write_text(json.dumps(manifest))
