"""Each stage's time beside the least that this CPU's arithmetic and memory allow.

The peaks are those of the CPU's widest instructions, and are measured in turn with the stages, so
both drift alike.
"""

import argparse
import json
from collections import defaultdict
from statistics import median

import numpy as np

import harken
from benchmarks.common.arguments import benchmark_parser
from benchmarks.common.report import Limits, check_each_model, print_table
from benchmarks.engines.adapters import PARAKEET
from harken import _core
from harken.native import runtime

ROUNDS = 7
FRAMES = 1500
REQUIRED_SHARE = 0.45


def work_of(shape: dict[str, int]) -> dict[str, dict[str, float]]:
    """What a stage needs of each peak: operations, or bytes."""
    width = 64 * shape["heads"]
    products = shape["encoder_layers"] * width * (4 * width + 2 * shape["encoder_inner"])
    attention = shape["encoder_layers"] * 2 * FRAMES * width
    decoder = shape["decoder_layers"] * width * (6 * width + 2 * shape["decoder_inner"])
    return {
        "encoder": {
            "int8": 2 * FRAMES * (products + attention + 3 * width**2),
            "fp32": 2 * 2 * FRAMES * 3 * shape["mel_bands"] * width,
        },
        "cross_keys": {"int8": 2 * FRAMES * shape["decoder_layers"] * 2 * width**2},
        "step": {  # the output layer is read in 4 bits
            "memory": decoder
            + width * (shape["vocabulary_size"] / 2 + 2 * FRAMES * shape["decoder_layers"])
        },
    }


def parakeet_work(shape: dict[str, int]) -> dict[str, dict[str, float]]:
    """Its Conformer layers, without the subsampling."""
    frames, width = 3000 // shape["subsampling"], shape["width"]
    layer = width * (4 * shape["inner"] + 7 * width + 3 * frames)
    return {"encoder": {"int8": 2 * frames * shape["encoder_layers"] * layer}}


def time_stages(model: _core.Model) -> dict[str, float]:
    model.start_profile(False)
    if model.info().family == PARAKEET:
        noise = np.random.default_rng(0).standard_normal(30 * 16_000, np.float32)
        _core.tools.transducer_logits(model, noise, [0], 0)
        return {name: duration for name, _, duration, *_ in model.stop_profile().spans()}
    _core.tools.logits(model, np.zeros(16_000, np.float32), [0], False)
    seconds = {name: duration for name, _, duration, *_ in model.stop_profile().spans()}
    return seconds | {"step": median(_core.inspection.step_seconds(model, [1] * 15))}


def measure(args: argparse.Namespace, name: str, limits: Limits) -> None:
    bundle = harken.compile_model(name)
    model = runtime.open_bundle(bundle, args.threads)
    shape = json.loads((bundle / "manifest.json").read_bytes())["architecture"]
    work = (parakeet_work if model.info().family == PARAKEET else work_of)(shape)
    time_stages(model)
    samples = defaultdict(list)
    for _ in range(ROUNDS):
        peaks = _core.measure_peaks(args.threads)
        for key, value in (peaks | time_stages(model)).items():
            samples[key].append(value)
    found = {key: median(values) for key, values in samples.items()}

    print_table(
        "Peaks, in G operations or GB a second",
        list(peaks),
        [[f"{found[p] / 1e9:.0f}" for p in peaks]],
    )
    least = {
        stage: sum(amount / found[peak] for peak, amount in needs.items())
        for stage, needs in work.items()
    }
    rows = [
        [stage, f"{1e3 * found[stage]:.1f}", f"{1e3 * limit:.1f}", f"{limit / found[stage]:.0%}"]
        for stage, limit in least.items()
    ]
    print_table(f"{name}, a full window", ["stage", "ms", "limit, ms", "share"], rows)
    share = least["encoder"] / found["encoder"]
    limits.check(share >= REQUIRED_SHARE, f"the encoder at {share:.0%} of its limit, at least 45%")


def main() -> None:
    check_each_model(benchmark_parser(__doc__, cache=False).parse_args(), measure)


if __name__ == "__main__":
    main()
