"""Harken's time beside its peers', on utterances one at a time and on one chapter, greedy and
with five beams.

Run it on an idle machine. Loading, one warm-up call and reading the audio are not timed.
"""

import argparse
import sys
import time
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.common.arguments import add_harken_options, add_peers, benchmark_parser
from benchmarks.common.chart import bar_chart
from benchmarks.common.report import Limits, check_each_model, percent, print_table
from benchmarks.common.speech import Clip, load_set
from benchmarks.engines.adapters import (
    FASTER_WHISPER,
    FASTER_WHISPER_BATCHED,
    HARKEN,
    ONNX_ASR,
    PARAKEET,
    PEERS,
    WHISPER_CPP,
    Setup,
    peers_of,
)
from benchmarks.engines.worker import Worker, compile_harken
from harken.evaluate.scoring import Errors, word_errors

ENGINES = [HARKEN, *PEERS, ONNX_ASR]
CHAPTER = "long/test-clean_121_127105.flac"
# The speed-up that Harken needs over the fastest peer, on utterances and on a chapter.
REQUIRED_LEAD = {"turbo": (5.0, 1.8), PARAKEET: (1.7, 1.7)}
OTHER_LEAD = (4.0, 2.5)
TITLES = {"short": "utterances", "long": "a chapter", "beams": "a chapter, five beams"}
# The peer whose peak memory bounds Harken's, and the share of that peak that Harken may use.
MEMORY_BOUND = {"short": (FASTER_WHISPER, 1.0), "long": (FASTER_WHISPER_BATCHED, 0.6)}
MAX_MEGABYTES = {("turbo", "short"): 1300, ("turbo", "long"): 1400, (PARAKEET, "long"): 1000}
# Only so that broken output cannot win. The sample is too small for a finer limit.
WER_MARGIN = 0.02
CLIPS_PER_ROUND = 5
# Long enough for the threads of the last engine to stop spinning.
SETTLE_SECONDS = 0.25


@dataclass
class Tally:
    seconds: float = 0.0
    errors: Errors = field(default_factory=Errors)
    peak_megabytes: float = 0.0


def time_engines(
    workers: list[Worker], clips: list[Clip], options: dict[str, object], shared: dict[str, object]
) -> dict[str, Tally]:
    """Run the engines in rotating order, so that a slow spell of the machine affects all alike.

    `options` are for Harken, and `shared` for all.
    """
    tallies = {worker.engine: Tally() for worker in workers}
    for number, first in enumerate(range(0, len(clips), CLIPS_PER_ROUND)):
        group = [(clip, clip.samples()) for clip in clips[first : first + CLIPS_PER_ROUND]]
        lead = number % len(workers)
        for worker in workers[lead:] + workers[:lead]:
            time.sleep(SETTLE_SECONDS)
            tally = tallies[worker.engine]
            own_options = shared | (options if worker.engine == HARKEN else {})
            for clip, samples in group:
                transcript, seconds = worker.transcribe(samples, "en", **own_options)
                tally.seconds += seconds
                tally.errors += word_errors(clip.text, transcript.text)
            tally.peak_megabytes = worker.peak_megabytes
        print(f"timed {first + len(group)} of {len(clips)}", file=sys.stderr, flush=True)
    return tallies


def report(
    model: str, set_name: str, clips: list[Clip], tallies: dict[str, Tally], limits: Limits
) -> None:
    audio = sum(clip.seconds for clip in clips)
    peers = [tally for name, tally in tallies.items() if name in peers_of(model)]
    fastest_peer = min((tally.seconds for tally in peers), default=None)
    rows = [
        [
            engine,
            f"{tally.seconds:.1f}",
            f"{audio / tally.seconds:.1f}",
            percent(tally.errors.rate),
            f"{tally.peak_megabytes:.0f}",
            f"{fastest_peer / tally.seconds:.2f}" if fastest_peer else "",
        ]
        for engine, tally in tallies.items()
    ]
    header = ["engine", "seconds", "x real time", "WER", "peak MB", "x fastest peer"]
    print_table(f"{model}, {set_name}: {audio:.0f} s of audio", header, rows)
    if HARKEN in tallies and (most := MAX_MEGABYTES.get((model, set_name))):
        peak = tallies[HARKEN].peak_megabytes
        limits.check(peak < most, f"{peak:.0f} MB, under {most}")
    if fastest_peer and HARKEN in tallies:
        required = REQUIRED_LEAD.get(model, OTHER_LEAD)[set_name != "short"]
        lead = fastest_peer / tallies[HARKEN].seconds
        limits.check(lead >= required, f"{lead:.2f}x the fastest peer, at least {required}x")
        worst = max(tally.errors.rate for tally in peers)
        limits.check(
            tallies[HARKEN].errors.rate <= worst + WER_MARGIN,
            f"WER within {100 * WER_MARGIN:g} points of the worst peer's",
        )
        peer, share = MEMORY_BOUND.get(set_name, (None, 0))
        if peer in tallies:
            used = tallies[HARKEN].peak_megabytes / tallies[peer].peak_megabytes
            limits.check(used <= share, f"{used:.2f} of {peer}'s memory, at most {share}")


def measure(args: argparse.Namespace, model: str, limits: Limits) -> None:
    short = load_set(args.speech, "short")
    # In this order, since a process's peak of memory only rises.
    chapter = [clip for clip in load_set(args.speech, "long") if clip.name == CHAPTER]
    samples = {"short": short[: args.clips], "long": chapter, "beams": chapter}
    warm_up = min(short[args.clips :] or short, key=lambda clip: clip.seconds).samples()
    if HARKEN in args.engines:
        compile_harken(model, args.threads)

    with ExitStack() as stack:
        workers: dict[str, Worker] = {}
        for set_name, clips in samples.items():
            if set_name not in args.sets or (set_name == "beams" and model == PARAKEET):
                continue
            batched = set_name != "short" or args.batched_short
            engines = [
                name
                for name in engines_for(model, args.engines)
                if batched or name != FASTER_WHISPER_BATCHED
            ]
            for engine in engines:
                if engine not in workers:
                    workers[engine] = stack.enter_context(start(args, engine, model))
                    workers[engine].transcribe(warm_up, "en")
            shared = {"beam_size": 5} if set_name == "beams" else {}
            tallies = time_engines(
                [workers[engine] for engine in engines], clips, dict(args.options), shared
            )
            report(model, set_name, clips, tallies, limits)
            if args.chart:
                audio = sum(clip.seconds for clip in clips)
                speeds = {engine: audio / tally.seconds for engine, tally in tallies.items()}
                args.panels[f"{model}: {TITLES[set_name]}"] = speeds
                title = f"Multiples of real time on {args.threads} threads"
                args.chart.write_text(bar_chart(title, args.panels, HARKEN), encoding="utf-8")


def engines_for(model: str, wanted: list[str]) -> list[str]:
    return [name for name in wanted if name in (HARKEN, *peers_of(model))]


def start(args: argparse.Namespace, engine: str, model: str) -> Worker:
    setup = Setup(
        engine,
        model,
        args.threads,
        fastest=True,
        peer_models=args.peer_models,
        whisper_cpp=args.whisper_cpp,
    )
    return Worker(setup, args.peer_python)


def main() -> None:
    parser = benchmark_parser(__doc__, cache=False)
    parser.add_argument("--engines", nargs="+", choices=ENGINES, default=ENGINES)
    parser.add_argument("--sets", nargs="+", choices=list(TITLES), default=list(TITLES))
    parser.add_argument("--clips", type=int, default=40, help="how many utterances to time")
    parser.add_argument(
        "--batched-short",
        action="store_true",
        help="time batched faster-whisper on the utterances too, where each is a batch of one",
    )
    parser.add_argument("--chart", type=Path, metavar="SVG", help="draw the speeds too")
    parser.set_defaults(panels={})
    add_peers(parser)
    add_harken_options(parser)
    args = parser.parse_args()
    if WHISPER_CPP in args.engines and args.whisper_cpp is None:
        parser.error(f"give --whisper-cpp, or leave {WHISPER_CPP} out of --engines")

    check_each_model(args, measure)


if __name__ == "__main__":
    main()
