"""Tells whether a checkpoint is still the one that a bundle was compiled from."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from harken.checkpoints.checkpoint import Checkpoint
from harken.compile.bundle_format import Manifest
from harken.compile.graphs import INDEX, WEIGHTS
from harken.compile.packing import WeightFormat, unpack


def has_same_weights(
    checkpoint: Checkpoint, bundle: Path, width: int, biases: list[str], queries: str, matrix: str
) -> bool:
    """Compares some biases, and a layer of `queries`, with which the bundle's `matrix` begins."""
    index = json.loads((bundle / INDEX).read_bytes())

    def stored(name: str, kind: type, count: int) -> Any:
        return np.fromfile(bundle / WEIGHTS, kind, count, offset=index[name]["offset"])

    same = all(
        name in index
        and np.array_equal(stored(name, np.float32, width), checkpoint.tensor(name, width))
        for name in biases
    )
    # A merged LoRA leaves those biases unchanged, but changes the query weights.
    # They can be compared only in plain int8.
    is_compressed = "palettes" in Manifest.read(bundle).entries
    if same and not is_compressed and {f"{matrix}.packed", f"{matrix}.scales"} <= index.keys():
        scales = stored(f"{matrix}.scales", np.float32, width)
        rounded = unpack(stored(f"{matrix}.packed", np.uint8, width * width), scales)
        weight = checkpoint.tensor(f"{queries}.weight", width, width)
        layouts = (weight, WeightFormat.of("int8", width).transform(weight))
        same = any((np.abs(rounded - exact) <= scales[:, None]).all() for exact in layouts)
    return same
