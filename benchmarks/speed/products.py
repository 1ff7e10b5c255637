"""The encoder's linear layers beside oneDNN's bare int8 product of the same shapes.

Harken's are timed inside the model, with LayerNorm, rotation, quantising, GELU and the residual,
and with weights that come from memory. oneDNN is reached through PyTorch; it gets bytes, and
weights that are packed and already in the cache.
"""

import argparse
import json
import time
from collections import defaultdict
from collections.abc import Callable
from statistics import median

import numpy as np
import torch

import harken
from benchmarks.common.arguments import benchmark_parser
from benchmarks.common.report import Limits, check_each_model, print_table
from harken import _core
from harken.native import runtime

ROUNDS = 5
FRAMES = 1500
REQUIRED_SHARE = 0.75


def time_harken(model: _core.Model) -> dict[str, float]:
    """The median time of each kind of layer, by the last part of its name."""
    model.start_profile(True)
    for _ in range(2):  # the first maps the weights
        _core.tools.logits(model, np.zeros(16_000, np.float32), [0], False)
    events = model.stop_profile().spans()
    seconds = defaultdict(list)
    for kind, _, duration, _, node, *_ in events:
        if kind == "Dense" and node.startswith("encoder.layers."):
            seconds[node.rpartition(".")[2]].append(duration)
    return {name: median(times[len(times) // 2 :]) for name, times in seconds.items()}


def time_onednn(depth: int, columns: int) -> float:
    """The fastest of oneDNN's three products, with int8, float and int32 output."""
    rows = torch.randint(0, 127, (FRAMES, depth), dtype=torch.uint8)
    weights = torch.randint(-127, 127, (columns, depth), dtype=torch.int8)
    packed = torch.ops.onednn.qlinear_prepack(weights, rows.shape)
    scales, zeros = torch.ones(columns), torch.zeros(columns, dtype=torch.int64)

    def linear(kind: torch.dtype | None) -> Callable[[], object]:
        arguments = (rows, 1.0, 0, packed, scales, zeros, None, 1.0, 0, kind, "none", [], "")
        return lambda: torch.ops.onednn.qlinear_pointwise(*arguments)

    def seconds(product: Callable[[], object]) -> float:
        start = time.perf_counter()
        product()
        return time.perf_counter() - start

    sums = torch.empty(FRAMES, columns, dtype=torch.int32)
    ways = [
        linear(None),
        linear(torch.float32),
        lambda: torch._int_mm(rows.view(torch.int8), weights.T, out=sums),
    ]
    return min(median(seconds(way) for _ in range(7)) for way in ways)


def measure(args: argparse.Namespace, name: str, limits: Limits) -> None:
    torch.set_num_threads(args.threads)
    bundle = harken.compile_model(name)
    shape = json.loads((bundle / "manifest.json").read_bytes())["architecture"]
    width, inner = 64 * shape["heads"], shape["encoder_inner"]
    layers = {
        "qkv_proj": (width, 3 * width),
        "out_proj": (width, width),
        "fc1": (width, inner),
        "fc2": (inner, width),
    }
    model = runtime.open_bundle(bundle, args.threads)
    rounds = [
        (time_harken(model), {layer: time_onednn(*sizes) for layer, sizes in layers.items()})
        for _ in range(ROUNDS)
    ]
    ours, theirs = (
        {layer: median(times[layer] for times in engine) for layer in layers}
        for engine in zip(*rounds, strict=True)
    )
    rows = [
        [
            f"{layer}, {depth} x {columns}",
            *(f"{2e-9 * FRAMES * depth * columns / times[layer]:.0f}" for times in (ours, theirs)),
            f"{theirs[layer] / ours[layer]:.0%}",
        ]
        for layer, (depth, columns) in layers.items()
    ]
    print_table(f"{name}: G operations a second", ["layer", "Harken", "oneDNN", "share"], rows)
    share = sum(theirs.values()) / sum(ours.values())
    limits.check(share >= REQUIRED_SHARE, f"{share:.0%} of oneDNN's speed, at least 75%")


if __name__ == "__main__":
    check_each_model(benchmark_parser(__doc__, ["turbo"], cache=False).parse_args(), measure)
