"""An hour of audio on a GPU, beside batched faster-whisper on the same one.

Loading, a warm-up call and reading the audio are not timed. The hour is whole chapters, joined.
"""

import argparse
from itertools import cycle

import numpy as np

from benchmarks.common.arguments import add_peers, benchmark_parser
from benchmarks.common.report import Limits, check_each_model, percent, print_table
from benchmarks.common.speech import Clip, load_set
from benchmarks.engines.adapters import FASTER_WHISPER_BATCHED, HARKEN, SAMPLE_RATE, Setup
from benchmarks.engines.worker import Worker
from harken.evaluate.scoring import word_errors

MAX_SECONDS_AN_HOUR = 30
WER_MARGIN = 0.01


def chapters(args: argparse.Namespace) -> list[Clip]:
    chosen, supply = [], cycle(load_set(args.speech, "long"))
    while sum(clip.seconds for clip in chosen) < 60 * args.minutes:
        chosen.append(next(supply))
    return chosen


def measure(args: argparse.Namespace, model: str, limits: Limits) -> None:
    clips = chapters(args)
    samples = np.concatenate([clip.samples() for clip in clips])
    hours = len(samples) / SAMPLE_RATE / 3600
    results = {}
    # One after the other, so that each has all of the GPU's memory.
    for engine in (HARKEN, FASTER_WHISPER_BATCHED):
        setup = Setup(
            engine,
            model,
            args.threads,
            precision="int8" if args.device == "cpu" else "fp16",
            fastest=True,
            peer_models=args.peer_models,
            device=args.device,
        )
        with Worker(setup, args.peer_python) as worker:
            worker.transcribe(samples[: 60 * SAMPLE_RATE], "en", batch_size=args.batch_size)
            transcript, seconds = worker.transcribe(samples, "en", batch_size=args.batch_size)
        errors = word_errors(" ".join(clip.text for clip in clips), transcript.text)
        results[engine] = seconds / hours, errors.rate

    rows = [[engine, f"{pace:.1f}", percent(rate)] for engine, (pace, rate) in results.items()]
    title = f"{model} on {args.device}: {60 * hours:.0f} minutes"
    print_table(title, ["engine", "seconds an hour", "WER"], rows)
    (pace, rate), (_, peer_rate) = results.values()
    limits.check(pace < MAX_SECONDS_AN_HOUR, f"an hour in under {MAX_SECONDS_AN_HOUR} s")
    limits.check(rate <= peer_rate + WER_MARGIN, "WER within a point of the peer's")


def main() -> None:
    parser = benchmark_parser(__doc__, models=["turbo"], cache=False)
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--minutes", type=float, default=60, help="at least this much audio")
    parser.add_argument("--batch-size", type=int, default=16)
    add_peers(parser)
    check_each_model(parser.parse_args(), measure)


if __name__ == "__main__":
    main()
