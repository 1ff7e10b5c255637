"""Block encoders, trained and untrained, beside the stock encoder and the silence cache.

Words are scored in fp32 by default. In int8, any change moves some of them by rounding alone.
"""

import argparse
from functools import partial

import numpy as np

import harken
from benchmarks.common.arguments import add_limit, benchmark_parser
from benchmarks.common.comparison import score
from benchmarks.common.report import Limits, percent, print_table
from benchmarks.common.speech import Samples, load_set
from benchmarks.engines.adapters import SAMPLE_RATE
from benchmarks.live.latency import Shown, measure
from benchmarks.live.streams import joined_words, play

WER_MARGIN = 0.01
TIMED_CLIPS = 10
FULL_SECONDS = 29


def encoder_milliseconds(model: harken.Model, audio: list[Samples], **options: bool) -> str:
    with model.profile() as profile:
        for samples in audio:
            model.transcribe(samples, language="en", temperature=0, **options)
    encoder = profile.stages["encoder"]
    return f"{1000 * encoder.total / encoder.count:.0f}"


def live_latency(model: harken.Model, samples: Samples, reference: list) -> str:
    timed = play(model, samples)
    shown = [Shown(t.shown, t.update.time, t.update.confirmed, t.update.hypothesis) for t in timed]
    found = measure(reference, shown)
    return f"{np.mean(found.hypothesis):.2f}, {np.mean(found.confirmed):.2f}"


def compare_times(args: argparse.Namespace, utterances: list[Samples]) -> None:
    speech, reference = joined_words(args)
    windows = [speech[: FULL_SECONDS * SAMPLE_RATE]] * 3
    stock = harken.load(args.models[0], threads=args.threads)
    plain = [encoder_milliseconds(stock, a, silence_cache=False) for a in (utterances, windows)]
    rows = [["stock", *plain, ""]]
    trained = {name: harken.load(name, threads=args.threads) for _, name in args.pair}
    for name, model in {"silence cache": stock, **trained}.items():
        times = [encoder_milliseconds(model, audio) for audio in (utterances, windows)]
        rows.append([name, *times, live_latency(model, speech, reference)])
    header = ["encoder", "ms an utterance", "ms a full window", "hypothesis and confirmed, s"]
    print_table("Time", header, rows)


def main() -> None:
    parser = benchmark_parser(__doc__, models=["tiny"], cache=False)
    parser.add_argument(
        "--pair", nargs=2, action="append", required=True, metavar=("UNTRAINED", "TRAINED")
    )
    parser.add_argument("--clips", type=int, default=200)
    parser.add_argument("--parts", nargs="+", choices=["words", "time"], default=["words", "time"])
    parser.add_argument("--precision", default="fp32", help="for the words; times are in int8")
    add_limit(parser)
    args, limits = parser.parse_args(), Limits()
    clips = load_set(args.speech, "short")[: args.clips]

    if "words" in args.parts:
        load = partial(harken.load, threads=args.threads, precision=args.precision)
        stock = load(args.models[0])
        students = {name: load(name) for pair in args.pair for name in pair}
        whole = score(stock, clips, silence_cache=False)
        scores = {"stock": whole, "silence cache": score(stock, clips, whole)}
        scores |= {name: score(model, clips, whole) for name, model in students.items()}
        rows = [
            [name, percent(s.errors.rate), percent(s.differences.rate)]
            for name, s in scores.items()
        ]
        print_table(
            f"{len(clips)} clips of short in {args.precision}",
            ["encoder", "WER", "words differing"],
            rows,
        )
        for untrained, trained in args.pair:
            excess = scores[trained].errors.rate - whole.errors.rate
            left = scores[trained].differences.rate / scores[untrained].differences.rate
            limits.check(
                excess <= WER_MARGIN, f"{trained}: WER {100 * excess:+.2f} points, at most +1"
            )
            limits.check(
                left <= 0.5, f"{left:.2f} of the untrained mask's differences, at most 0.5"
            )

    if "time" in args.parts:
        compare_times(args, [clip.samples() for clip in clips[:TIMED_CLIPS]])
    limits.exit()


if __name__ == "__main__":
    main()
