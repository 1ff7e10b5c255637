"""Error rate against speed, for each model on each runtime, on one recording.

The recording is utterances of `short`, with half a second between them. Run it on an idle machine.
"""

import argparse
from pathlib import Path

from benchmarks.common.arguments import add_peers, benchmark_parser
from benchmarks.common.chart import Point, scatter_chart
from benchmarks.common.report import error_cell, print_table
from benchmarks.common.speech import Clip, Join, load_set
from benchmarks.engines.adapters import FASTER_WHISPER, HARKEN, PARAKEET, SAMPLE_RATE
from benchmarks.engines.worker import compile_harken
from benchmarks.speed.files import ENGINES, engines_for, start
from harken.evaluate.scoring import word_errors

MODELS = ("tiny", "base", "small", "medium", "turbo", PARAKEET)
PAUSE_SECONDS = 0.5


def recording_of(clips: list[Clip]) -> Join:
    return Join(
        name="utterances",
        path=None,
        seconds=sum(clip.seconds + PAUSE_SECONDS for clip in clips),
        text=" ".join(clip.text for clip in clips),
        parts=tuple((clip, 1, PAUSE_SECONDS) for clip in clips),
    )


def measure(args: argparse.Namespace, model: str, recording: Join) -> list[Point]:
    compile_harken(model, args.threads)
    samples, rows, points = recording.samples(), [], []
    for engine in engines_for(model, args.engines):
        with start(args, engine, model) as worker:
            worker.transcribe(samples[: 3 * SAMPLE_RATE], "en")
            transcript, seconds = worker.transcribe(samples, "en")
        errors, speed = word_errors(recording.text, transcript.text), recording.seconds / seconds
        rows.append([engine, f"{speed:.1f}", error_cell(errors), f"{worker.peak_megabytes:.0f}"])
        points.append(Point(engine, model, speed, 100 * errors.rate))
    title = f"{model}: {recording.seconds:.0f} s of audio"
    print_table(title, ["engine", "x real time", "WER", "peak MB"], rows)
    return points


def main() -> None:
    parser = benchmark_parser(__doc__, MODELS, cache=False)
    # Its batched mode is the faster one on a recording.
    engines = [name for name in ENGINES if name != FASTER_WHISPER]
    parser.add_argument("--engines", nargs="+", choices=ENGINES, default=engines)
    parser.add_argument("--clips", type=int, default=25, help="how many utterances to join")
    parser.add_argument("--chart", type=Path, metavar="SVG", help="draw the results too")
    add_peers(parser)
    args = parser.parse_args()

    recording = recording_of(load_set(args.speech, "short")[: args.clips])
    points = [point for model in args.models for point in measure(args, model, recording)]
    if args.chart:
        axes = (f"Multiples of real time on {args.threads} threads", "Word error rate, %")
        args.chart.write_text(scatter_chart(points, *axes, HARKEN), encoding="utf-8")


if __name__ == "__main__":
    main()
