"""Bundles with the shape of a large model and random weights, for timing it."""

import json
import shutil
from functools import cache
from pathlib import Path

import numpy as np

import harken
from harken import runtime
from harken.compile.checkpoint import Shape
from harken.compile.onnx_cpu import write_graphs

DECODER_LAYERS = {"large-v3": 32, "turbo": 4}


class _RandomCheckpoint:
    def __init__(self, encoder_layers: int, decoder_layers: int) -> None:
        self.shape = Shape(128, 20, encoder_layers, decoder_layers, 5120, 5120, 51866, 448)

    def __contains__(self, name: str) -> bool:
        return False

    def tensor(self, name: str, *shape: int) -> np.ndarray:
        return _values(shape)


@cache
def _values(shape: tuple[int, ...]) -> np.ndarray:
    return 0.02 * np.random.default_rng(0).standard_normal(shape, np.float32)


def write_shaped_bundle(name: str, bundle: Path, *, whole: bool = False) -> None:
    """All but the network is tiny's.

    Unless it is `whole`, it has one encoder layer and no silence cache, which a step never notices.
    """
    shutil.copytree(harken.compile_model("tiny"), bundle)
    checkpoint = _RandomCheckpoint(32 if whole else 1, DECODER_LAYERS[name])
    index = write_graphs(checkpoint, "int8", bundle, lambda _: None)
    (bundle / "weights.json").write_text(json.dumps(index))
    manifest = json.loads((bundle / "manifest.json").read_bytes())
    manifest["architecture"] |= vars(checkpoint.shape)
    manifest |= {"files": {}, "silence_cache": {"enabled": False}}
    (bundle / "manifest.json").write_text(json.dumps(manifest))
    if whole:
        silence = [np.zeros(16_000, np.float32)]
        runtime.open_bundle(bundle).build_silence_cache(silence, bundle / "silence.bin", False)
        manifest["silence_cache"]["enabled"] = True
        (bundle / "manifest.json").write_text(json.dumps(manifest))
