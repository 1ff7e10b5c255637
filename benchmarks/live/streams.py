"""Live latency beside LocalAgreement over faster-whisper, and what a stream costs."""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

import harken
from benchmarks.common.arguments import add_limit, add_peers, benchmark_parser
from benchmarks.common.report import Limits, check_each_model, error_cell, percent, print_table
from benchmarks.common.speech import Samples, TimedText, load_set, word_times
from benchmarks.engines.adapters import FASTER_WHISPER, SAMPLE_RATE, Setup
from benchmarks.engines.worker import Worker
from benchmarks.live.latency import Shown, measure, summary
from benchmarks.live.local_agreement import replay_agreement
from harken.evaluate.scoring import Errors, word_errors
from harken.profiling.replay import TimedUpdate, replay

# The most seconds to a hypothesis and to confirmation, then the factor by which each must beat the
# baseline.
TARGETS = {"base": (0.46, 1.2, 3, 2), "small": (0.9, 1.7, 4, 3)}
WER_MARGIN = 0.01
FINISH_SECONDS = {"base": 0.2}
SILENT_SHARE = 0.02
MAX_GROWTH = 1.2


def play(model: harken.Model, samples: Samples, **options: float) -> list[TimedUpdate]:
    return list(replay(model.stream(language="en", **options), samples, SAMPLE_RATE))


def joined_words(args: argparse.Namespace) -> tuple[Samples, list[TimedText]]:
    times, parts, reference, offset = word_times(args.speech), [], [], 0.0
    for clip in load_set(args.speech, "words")[: args.limit]:
        parts.append(clip.samples())
        reference += [(word, offset + start, offset + end) for word, start, end in times[clip.name]]
        offset += len(parts[-1]) / SAMPLE_RATE
    return np.concatenate(parts), reference


def latency(args: argparse.Namespace, name: str, model: harken.Model, limits: Limits) -> None:
    samples, reference = joined_words(args)
    timed = play(model, samples)
    ours = [Shown(t.shown, t.update.time, t.update.confirmed, t.update.hypothesis) for t in timed]
    setup = Setup(FASTER_WHISPER, name, args.threads, fastest=True, peer_models=args.peer_models)
    with Worker(setup, args.peer_python) as worker:
        worker.transcribe(samples[:SAMPLE_RATE], "en")
        theirs = list(replay_agreement(worker, samples))

    truth = " ".join(word for word, _, _ in reference)
    results = [measure(reference, updates) for updates in (ours, theirs)]
    rows = [
        [
            engine,
            summary(result.hypothesis),
            summary(result.confirmed),
            percent(result.never_shown),
            f"{result.corrections:.1f}",
            percent(word_errors(truth, "".join(update.confirmed for update in updates)).rate),
        ]
        for engine, result, updates in zip(
            ("harken", "LocalAgreement-2, faster-whisper"), results, (ours, theirs), strict=True
        )
    ]
    header = ["hypothesis (p95)", "confirmed (p95)", "never shown", "corrections per 100", "WER"]
    print_table(f"{name}, words: {len(samples) / SAMPLE_RATE:.0f} s", ["engine", *header], rows)
    busy = sum(each.seconds for each in timed) * SAMPLE_RATE / len(samples)
    print(f"- Harken computed for {percent(busy)} of the time, in {len(timed)} updates")

    if name not in TARGETS:
        print(f"- {name} has no limits on latency")
        return
    for kind, most, factor in zip(
        ("hypothesis", "confirmed"), TARGETS[name][:2], TARGETS[name][2:], strict=True
    ):
        mean, baseline = (np.mean(getattr(result, kind)) for result in results)
        limits.check(mean <= most, f"{kind} latency {mean:.2f} s, at most {most}")
        limits.check(baseline >= factor * mean, f"{baseline / mean:.1f}x lower, at least {factor}x")


def accuracy(args: argparse.Namespace, name: str, model: harken.Model, limits: Limits) -> None:
    live = whole = Errors()
    for chapter in load_set(args.speech, "long")[: args.limit]:
        samples = chapter.samples()
        live += word_errors(chapter.text, "".join(t.update.confirmed for t in play(model, samples)))
        whole += word_errors(chapter.text, model.transcribe(samples, language="en").text)
    print_table(f"{name}, long", ["confirmed", "whole file"], [map(error_cell, (live, whole))])
    excess = live.rate - whole.rate
    limits.check(excess <= WER_MARGIN, f"confirmed WER {100 * excess:+.2f} points, at most +1")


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
    samples = joined_words(args)[0][: 40 * SAMPLE_RATE]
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
    samples, stream, laps = joined_words(args)[0], model.stream(language="en"), []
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
        play(model, joined_words(args)[0][: 2 * SAMPLE_RATE])
        for part in args.parts:
            PARTS[part](args, name, model, limits)


def main() -> None:
    parser = benchmark_parser(__doc__, cache=False)
    parser.add_argument("--parts", nargs="+", choices=list(PARTS), default=list(PARTS))
    add_peers(parser)
    add_limit(parser)
    check_each_model(parser.parse_args(), check)


if __name__ == "__main__":
    main()
