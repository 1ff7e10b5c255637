"""Callers that share one model: batched threads, a file beside streams, and a file's first text."""

import argparse
import statistics
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np

import harken
from benchmarks.common.arguments import benchmark_parser
from benchmarks.common.report import Limits, check_each_model
from benchmarks.common.speech import Samples, load_set
from benchmarks.engines.adapters import SAMPLE_RATE

THREADS, BATCH_GAIN = 16, {"small": 1.2}
STREAMS, SLOWDOWN = 4, 6
FIRST_SEGMENT_SHARE = 0.3
FEED_SECONDS = 0.1


def seconds_for(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def check_threads(model: harken.Model, args: argparse.Namespace, name: str, limits: Limits) -> None:
    clips = [clip.samples() for clip in load_set(args.speech, "short")[:THREADS]]
    texts = set()

    def transcribe(threads: int) -> None:
        with ThreadPoolExecutor(threads) as pool:
            texts.add(tuple(result.text for result in pool.map(model.transcribe, clips)))

    gain = statistics.median(
        seconds_for(lambda: transcribe(1)) / seconds_for(lambda: transcribe(THREADS))
        for _ in range(args.rounds)
    )
    least = BATCH_GAIN.get(name, 1)
    limits.check(gain >= least, f"{THREADS} threads: {gain:.2f}x the throughput, at least {least}x")
    limits.check(len(texts) == 1, "the same text")


@contextmanager
def talking(model: harken.Model, speech: Samples) -> Iterator[list[float]]:
    """Streams that are fed in real time. Gives the lag of their updates."""
    stop, lags = threading.Event(), []
    streams = [model.stream(language="en") for _ in range(STREAMS)]

    def feed() -> None:
        began, step = time.monotonic(), round(FEED_SECONDS * SAMPLE_RATE)
        for played in range(0, len(speech) // STREAMS, step):
            if stop.wait(began + played / SAMPLE_RATE - time.monotonic()):
                break
            for number, stream in enumerate(streams):
                stream.feed(speech[number * len(speech) // STREAMS + played :][:step])
        for stream in streams:
            stream.end()

    with ThreadPoolExecutor(STREAMS + 1) as pool:
        work = [pool.submit(feed)]
        work += [pool.submit(lambda s: lags.extend(u.lag for u in s), s) for s in streams]
        try:
            time.sleep(3)
            yield lags
        finally:
            stop.set()
    for done in work:
        done.result()


def check_streams(model: harken.Model, speech: Samples, limits: Limits) -> None:
    recording = speech[: 120 * SAMPLE_RATE]
    idle = seconds_for(lambda: model.transcribe(recording))
    with talking(model, speech) as lags:
        busy = seconds_for(lambda: model.transcribe(recording))
    limits.check(
        busy <= SLOWDOWN * idle,
        f"beside {STREAMS} streams, with a mean lag of {statistics.mean(lags):.2f} s, a file takes "
        f"{busy / idle:.1f}x its {idle:.1f} s, at most {SLOWDOWN}x",
    )


def check_first_segment(model: harken.Model, speech: Samples, limits: Limits) -> None:
    recording, began = speech[: 240 * SAMPLE_RATE], time.perf_counter()
    times = [time.perf_counter() - began for _ in model.iter_segments(recording)]
    share = times[0] / times[-1]
    limits.check(
        share <= FIRST_SEGMENT_SHARE,
        f"the first segment at {share:.0%} of {times[-1]:.1f} s, at most {FIRST_SEGMENT_SHARE:.0%}",
    )


def check(args: argparse.Namespace, name: str, limits: Limits) -> None:
    print(f"\n### {name}\n")
    speech = np.concatenate([clip.samples() for clip in load_set(args.speech, "long")])
    with harken.load(name, threads=args.threads) as model:
        model.transcribe(speech[: 5 * SAMPLE_RATE])
        check_threads(model, args, name, limits)
        check_streams(model, speech, limits)
        check_first_segment(model, speech, limits)


def main() -> None:
    parser = benchmark_parser(__doc__, cache=False)
    parser.add_argument("--rounds", type=int, default=3, help="of the threads; the median counts")
    check_each_model(parser.parse_args(), check)


if __name__ == "__main__":
    main()
