"""Live latency beside LocalAgreement over faster-whisper, and what a stream costs."""

import argparse
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import harken
from benchmarks.common.arguments import add_limit, add_peers, benchmark_parser
from benchmarks.common.report import Limits, check_each_model, error_cell, percent, print_table
from benchmarks.common.speech import Samples, joined_words, load_set
from benchmarks.engines.adapters import FASTER_WHISPER, SAMPLE_RATE, Setup
from benchmarks.engines.worker import Worker
from benchmarks.live.latency import Shown, measure, summary
from benchmarks.live.local_agreement import replay_agreement
from harken.evaluate.scoring import Errors, word_errors
from harken.profiling.replay import TimedUpdate, replay

# The most seconds to a hypothesis and to confirmation, by the model and its hypothesis model.
TARGETS = {
    ("base", None): (0.46, 1.2),
    ("small", None): (0.4, 1.1),
    ("turbo", None): (1.0, 2.2),
    ("turbo", "base"): (0.46, 2.0),
    ("parakeet", None): (0.46, 1.2),
}
# The factor by which each must beat the baseline.
FACTORS = {"base": (3, 2), "small": (4, 3)}
WER_MARGIN = 0.005
FINISH_SECONDS = {"base": 0.2}
SILENT_SHARE = 0.02
MAX_GROWTH = 1.2


def play(model: harken.Model, samples: Samples, **options: Any) -> list[TimedUpdate]:
    real_time = bool(options.get("hypothesis_model"))
    stream = model.stream(language="en", **options)
    return list(replay(stream, samples, SAMPLE_RATE, real_time=real_time))


def baseline_updates(args: argparse.Namespace, name: str, samples: Samples) -> list[Shown]:
    setup = Setup(FASTER_WHISPER, name, args.threads, fastest=True, peer_models=args.peer_models)
    with Worker(setup, args.peer_python) as worker:
        worker.transcribe(samples[:SAMPLE_RATE], "en")
        return list(replay_agreement(worker, samples))


def latency(args: argparse.Namespace, name: str, model: harken.Model, limits: Limits) -> None:
    samples, reference = joined_words(args.speech, slice(args.limit))
    timed = play(model, samples, hypothesis_model=args.hypothesis_model)
    ours = [Shown(t.shown, t.update.time, t.update.confirmed, t.update.hypothesis) for t in timed]
    runs = {"harken": ours}
    if args.baseline:
        runs["LocalAgreement-2, faster-whisper"] = baseline_updates(args, name, samples)

    truth = " ".join(word for word, _, _ in reference)
    results = [measure(reference, updates) for updates in runs.values()]
    rows = [
        [
            engine,
            summary(result.hypothesis),
            summary(result.confirmed),
            percent(result.never_shown),
            f"{result.corrections:.1f}",
            percent(word_errors(truth, "".join(update.confirmed for update in updates)).rate),
        ]
        for (engine, updates), result in zip(runs.items(), results, strict=True)
    ]
    header = ["hypothesis (p95)", "confirmed (p95)", "never shown", "corrections per 100", "WER"]
    print_table(f"{name}, words: {len(samples) / SAMPLE_RATE:.0f} s", ["engine", *header], rows)
    busy = sum(each.seconds for each in timed) * SAMPLE_RATE / len(samples)
    print(f"- Harken's updates took {percent(busy)} of the time, and there were {len(timed)}")

    for index, kind in enumerate(("hypothesis", "confirmed")):
        mean, *baseline = (np.mean(getattr(result, kind)) for result in results)
        if most := TARGETS.get((name, args.hypothesis_model)):
            limits.check(mean <= most[index], f"{kind} latency {mean:.2f} s, at most {most[index]}")
        if baseline and name in FACTORS:
            gain, least = baseline[0] / mean, FACTORS[name][index]
            limits.check(gain >= least, f"{gain:.1f}x lower, at least {least}x")


def accuracy(args: argparse.Namespace, name: str, model: harken.Model, limits: Limits) -> None:
    for set_name in ("long", "earnings"):
        live = whole = Errors()
        for clip in load_set(args.speech, set_name)[: args.limit]:
            samples = clip.samples()
            timed = play(model, samples, hypothesis_model=args.hypothesis_model)
            live += word_errors(clip.text, "".join(t.update.confirmed for t in timed))
            whole += word_errors(clip.text, model.transcribe(samples, language="en").text)
        cells = [map(error_cell, (live, whole))]
        print_table(f"{name}, {set_name}", ["confirmed", "whole file"], cells)
        excess = live.rate - whole.rate
        limits.check(
            excess <= WER_MARGIN, f"confirmed WER {100 * excess:+.2f} points, at most +0.5"
        )


def costs(args: argparse.Namespace, name: str, model: harken.Model, limits: Limits) -> None:
    clips = [clip for clip in load_set(args.speech, "short") if 4.7 <= clip.seconds <= 5.3][:8]
    finishes = [play(model, clip.samples())[-1].seconds for clip in clips]
    slowest = max(finishes)
    print(f"\n- finish() after 5 s: median {np.median(finishes):.3f} s, slowest {slowest:.3f} s")
    if name in FINISH_SECONDS:
        limits.check(slowest <= FINISH_SECONDS[name], f"within {FINISH_SECONDS[name]} s")

    room = np.random.default_rng(0).normal(0, 0.001, 120 * SAMPLE_RATE).astype(np.float32)
    began = time.process_time()
    play(model, room)
    share = (time.process_time() - began) / 120
    limits.check(share < SILENT_SHARE, f"silence costs {percent(share)} of a core, under 2%")

    # Assumes that streams run one at a time: those that fit have compute times that add up to real
    # time.
    samples = joined_words(args.speech, slice(args.limit))[0][: 40 * SAMPLE_RATE]
    rows = []
    for interval in (0.5, 1, 2):
        timed = play(model, samples, update_interval=interval)
        busy = sum(each.seconds for each in timed) * SAMPLE_RATE / len(samples)
        rows.append([interval, percent(busy), int(1 / busy)])
    print_table(f"{name}, unbroken speech", ["update_interval", "busy", "streams that fit"], rows)


def resident_megabytes() -> float:
    return int(Path("/proc/self/status").read_text().split("VmRSS:")[1].split()[0]) * 1024 / 1e6


def hour(args: argparse.Namespace, name: str, model: harken.Model, limits: Limits) -> None:
    """Feed one stream the same recording again and again, with an update every two seconds."""
    samples, stream, laps = (
        joined_words(args.speech, slice(args.limit))[0],
        model.stream(language="en"),
        [],
    )
    while len(laps) * len(samples) < 3600 * SAMPLE_RATE:
        began, starts = time.perf_counter(), range(0, len(samples), 2 * SAMPLE_RATE)
        for start in starts:
            stream.feed(samples[start : start + 2 * SAMPLE_RATE])
            stream.update()
        laps.append((1000 * (time.perf_counter() - began) / len(starts), resident_megabytes()))
    rows = [
        [f"{(i + 1) * len(samples) / SAMPLE_RATE / 60:.0f}", *map(round, lap)]
        for i, lap in enumerate(laps)
    ]
    print_table(f"{name}, an hour", ["minute", "ms an update", "MB"], rows)
    growth = np.median(laps[-3:], axis=0) / np.median(laps[:3], axis=0)
    for what, ratio in zip(("an update's time", "memory"), growth, strict=True):
        limits.check(ratio <= MAX_GROWTH, f"{what} ends at {ratio:.2f}x, at most {MAX_GROWTH}x")


PARTS: dict[str, Callable[[argparse.Namespace, str, harken.Model, Limits], None]] = {
    part.__name__: part for part in (latency, accuracy, costs, hour)
}


def check(args: argparse.Namespace, name: str, limits: Limits) -> None:
    with harken.load(name, threads=args.threads) as model:
        play(
            model,
            joined_words(args.speech, slice(args.limit))[0][: 2 * SAMPLE_RATE],
            hypothesis_model=args.hypothesis_model,
        )
        for part in args.parts:
            PARTS[part](args, name, model, limits)


def main() -> None:
    parser = benchmark_parser(__doc__, cache=False)
    parser.add_argument("--parts", nargs="+", choices=list(PARTS), default=list(PARTS))
    parser.add_argument("--hypothesis-model", help="for the parts latency and accuracy")
    parser.add_argument("--no-baseline", dest="baseline", action="store_false")
    add_peers(parser, required=False)
    add_limit(parser)
    args = parser.parse_args()
    if args.baseline and "latency" in args.parts and not (args.peer_models and args.peer_python):
        parser.error("the baseline needs --peer-models and --peer-python; or give --no-baseline")
    check_each_model(args, check)


if __name__ == "__main__":
    main()
