"""Bundles compiled to a size, beside plain rounding of every weight to the same size.

Plain rounding has evenly spaced levels up to each row's peak, as many as the bytes could index.
"""

import argparse
import math
import tempfile
from pathlib import Path
from unittest.mock import patch

import numpy as np
from safetensors import safe_open

import harken
from benchmarks.common.arguments import benchmark_parser
from benchmarks.common.comparison import score
from benchmarks.common.report import Limits, check_each_model, percent, print_table
from benchmarks.common.speech import load_set
from harken.checkpoints import hub
from harken.checkpoints.checkpoint import Floats
from harken.compile import compression
from harken.compile.palettes import Palettized, palettize
from harken.compile.whisper import bundle as compiler
from harken.compile.whisper import onnx_cpu
from harken.compile.whisper.checkpoint import WhisperCheckpoint
from harken.compile.whisper.network import linear_layers

TARGET_SHARE = 0.38  # of the checkpoint in fp16
WER_MARGIN = 0.01


def size_of(bundle: Path) -> int:
    return sum(path.stat().st_size for path in bundle.iterdir())


def fp16_size(checkpoint: Path) -> int:
    """Not from the file's size, since some checkpoints are stored in fp32 and others in fp16."""
    with safe_open(checkpoint / "model.safetensors", "np") as file:
        names = file.keys()
        return 2 * sum(math.prod(file.get_slice(name).get_shape()) for name in names)


def compile_rounded(name: str, layers: dict[str, int], bits: float, bundle: Path) -> Path:
    """A bundle whose weights are plainly rounded to `bits`, though stored in 8 bits."""

    def rounded(matrix: Floats, _: int) -> Palettized:
        levels = int(2**bits)
        step = 2.0001 * np.abs(matrix).max(axis=1, keepdims=True) / levels + 1e-20
        indices = np.floor(matrix / step + levels / 2)
        return palettize((indices - (levels - 1) / 2) * step, 8)

    with (
        patch.object(compiler, "_fit_recipe", lambda *_: dict.fromkeys(layers, 8)),
        patch.object(onnx_cpu, "palettize", rounded),
    ):
        return harken.compile_model(name, target_size="100 GB", output_dir=bundle)


def measure(args: argparse.Namespace, name: str, limits: Limits) -> None:
    folder = hub.download_checkpoint(hub.NAMES[name])
    half_size = fp16_size(folder)
    layers: dict[str, int] = {}
    linear_layers(
        WhisperCheckpoint(folder), lambda layer: layers.update({layer.name: layer.weight.size})
    )
    weights = sum(layers.values())
    clips = load_set(args.speech, "short")[: args.clips]
    # Turn the guards off, or they would keep retrying a broken model's text.
    bounded = dict.fromkeys(
        ("compression_ratio_threshold", "logprob_threshold", "no_speech_threshold")
    )
    bounded |= {"without_timestamps": True, "max_new_tokens": 80}
    stock = score(harken.load(name, threads=args.threads), clips, **bounded)
    int8_size = size_of(harken.compile_model(name))
    rows = [["int8", f"{int8_size / 1e6:.0f}", f"{int8_size / half_size:.0%}", "1.00x"]]
    rows[0] += [percent(stock.errors.rate), "", "", ""]

    with (
        tempfile.TemporaryDirectory() as scratch,
        # The probes of the first size serve all the others.
        patch.object(
            compression,
            "ProbeNotes",
            return_value=compression.ProbeNotes(Path(scratch, "probes"), name),
        ),
    ):
        target = int(TARGET_SHARE * half_size)
        other_bytes = size_of(compile_rounded(name, layers, 8, Path(scratch, "8"))) - weights
        for size in (target, *(other_bytes + weights * bits // 8 for bits in args.bits)):
            bits = 8 * (size - other_bytes) / weights
            bundle = harken.compile_model(name, target_size=size, output_dir=Path(scratch, "own"))
            plain = compile_rounded(name, layers, bits, Path(scratch, str(size)))
            own, rounded = (
                score(harken.load(path, threads=args.threads), clips, stock, **bounded)
                for path in (bundle, plain)
            )
            rates = [percent(e.rate) for s in (own, rounded) for e in (s.errors, s.differences)]
            taken = size_of(bundle)
            rows.append(
                [
                    f"{bits:.1f}",
                    f"{taken / 1e6:.0f}",
                    f"{taken / half_size:.0%}",
                    f"{own.seconds / stock.seconds:.2f}x",
                    *rates,
                ]
            )
            closer = own.differences.rate < rounded.differences.rate
            limits.check(
                closer and taken <= size, f"{bits:.1f} bits: fits, and beats plain rounding"
            )
            if size == target and name == "small":
                excess = own.errors.rate - stock.errors.rate
                limits.check(excess <= WER_MARGIN, f"WER {100 * excess:+.2f} points, at most +1")
    header = [
        "bits a weight",
        "MB",
        "of fp16",
        "time",
        "WER",
        "differing",
        "rounded: WER",
        "differing",
    ]
    print_table(f"{name}, {len(clips)} clips of short", header, rows)


def main() -> None:
    parser = benchmark_parser(__doc__, cache=False, named_only=True)
    parser.add_argument("--clips", type=int, default=100)
    parser.add_argument("--bits", type=int, nargs="*", default=[6, 5, 3], help="the curve's points")
    check_each_model(parser.parse_args(), measure)


if __name__ == "__main__":
    main()
