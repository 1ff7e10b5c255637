"""int8 against fp32, both with the default options: error rates, and next-token divergence.

`--baseline BUNDLE` adds other bundles of the same model, such as one from an earlier release.
"""

import argparse
import json
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import harken
from benchmarks.common.arguments import benchmark_parser
from benchmarks.common.report import Limits, check_each_model, percent, print_table
from benchmarks.common.speech import Clip, load_set
from benchmarks.engines.adapters import SAMPLE_RATE
from harken._core import tools
from harken.evaluate.scoring import Errors, character_errors, word_errors

SETS = ("short", "languages", "earnings")
MARGIN = 0.0015
DIVERGENCE_WINDOWS = 24
WINDOW = 25 * SAMPLE_RATE


def error_rate(model: harken.Model, clips: list[Clip]) -> float:
    """Of words in English, and of characters in other languages."""
    total = Errors()
    for language in dict.fromkeys(clip.language for clip in clips):
        own = [clip for clip in clips if clip.language == language]
        results = model.transcribe_many((clip.samples() for clip in own), language=language)
        score = word_errors if language == "en" else character_errors
        for clip, result in zip(own, results, strict=True):
            if isinstance(result, harken.HarkenError):
                raise result
            total += score(clip.text, result.text, language)
    return total.rate


def log_probabilities(model: harken.Model, samples: NDArray, tokens: list[int]) -> NDArray:
    logits = tools.logits(model.core, samples, tokens, True).astype(np.float64)
    logits -= logits.max(axis=1, keepdims=True)
    return logits - np.log(np.exp(logits).sum(axis=1, keepdims=True))


def divergences(
    exact: harken.Model, models: dict[str, harken.Model], clips: list[Clip], special: dict
) -> dict[str, float]:
    """The mean over the tokens that `exact` writes, in nats, on windows spread over the clips."""
    windows = [
        (clip, first)
        for clip in clips
        for first in range(0, round((clip.seconds - 1) * SAMPLE_RATE), WINDOW)
    ]
    found: dict[str, list[float]] = {name: [] for name in models}
    for clip, first in windows[:: max(1, len(windows) // DIVERGENCE_WINDOWS)]:
        samples = clip.samples()[first : first + WINDOW]
        result = exact.transcribe(samples, language=clip.language, vad_filter=False)
        prompt = [special["start"], special["languages"][clip.language], special["transcribe"]]
        tokens = prompt + [t for s in result.segments if s.seek == 0 for t in s.tokens]
        expected = log_probabilities(exact, samples, tokens)[len(prompt) - 1 :]
        for name, model in models.items():
            own = log_probabilities(model, samples, tokens)[len(prompt) - 1 :]
            found[name].extend((np.exp(expected) * (expected - own)).sum(axis=1))
    return {name: float(np.mean(values)) for name, values in found.items()}


def measure(args: argparse.Namespace, name: str, limits: Limits) -> None:
    bundle = harken.compile_model(name, precision="fp32")
    special = json.loads((bundle / "manifest.json").read_bytes())["tokens"]
    exact = harken.load(bundle, threads=args.threads)
    models = {"int8": harken.load(name, threads=args.threads)}
    models |= {path.name: harken.load(path, threads=args.threads) for path in args.baseline}
    for set_name in args.sets:
        clips = load_set(args.speech, set_name)
        clips = clips[:: max(1, len(clips) // (args.limit or len(clips)))]
        rates = {"fp32": error_rate(exact, clips), "int8": error_rate(models["int8"], clips)}
        nats = divergences(exact, models, clips, special)
        print_table(
            f"{name}, {len(clips)} clips of {set_name}",
            ["bundle", "error rate", "divergence"],
            [
                [
                    label,
                    percent(rates[label]) if label in rates else "",
                    f"{nats[label]:.5f}" if label in nats else "",
                ]
                for label in ("fp32", *models)
            ],
        )
        excess = rates["int8"] - rates["fp32"]
        limits.check(excess <= MARGIN, f"{100 * excess:+.2f} points, at most {100 * MARGIN:+g}")
        limits.check(nats["int8"] <= min(nats.values()), "no baseline diverges less")


def main() -> None:
    parser = benchmark_parser(__doc__, models=["base"], cache=False)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    parser.add_argument("--baseline", nargs="+", type=Path, default=[], metavar="BUNDLE")
    parser.add_argument("--limit", type=int, metavar="N", help="about N clips, spread over a set")
    check_each_model(parser.parse_args(), measure)


if __name__ == "__main__":
    main()
