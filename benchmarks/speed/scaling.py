"""Peak memory and time for ten hours against ten minutes, each read from a FLAC file.

Both repeat the same ten minutes: an utterance at the start of each minute, over faint noise.
"""

import argparse
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np
from numpy.typing import NDArray

from benchmarks.common.arguments import add_harken_options, benchmark_parser
from benchmarks.common.report import Limits, check_each_model, print_table
from benchmarks.common.speech import load_set
from benchmarks.engines.adapters import HARKEN, SAMPLE_RATE, Setup
from benchmarks.engines.worker import Worker, compile_harken
from harken.evaluate.scoring import words

BASE_MINUTES = 10
MEMORY_GROWTH = 1.2
TIME_GROWTH = 1.2
WORD_TOLERANCE = 0.1


@dataclass(frozen=True)
class Run:
    minutes: int
    seconds: float
    peak_megabytes: float
    words: int


def base_minutes(speech: Path) -> NDArray[np.int16]:
    """One row of samples for each minute. Noise, since digital silence is too easily skipped."""
    audio = np.random.default_rng(0).normal(0, 2, (BASE_MINUTES, 60 * SAMPLE_RATE))
    for minute, clip in zip(audio, load_set(speech, "short"), strict=False):
        samples = clip.samples()
        minute[: len(samples)] += samples * 32768
    return audio.round().clip(-32768, 32767).astype(np.int16)


def recording(speech: Path, cache: Path, minutes: int) -> Path:
    """The path of a recording of this length, which is written on first use."""
    path = cache / "recordings" / f"{minutes}-minutes.flac"
    if path.exists():
        return path
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_suffix(".partial")
    audio = base_minutes(speech)
    with av.open(str(unfinished), "w", format="flac") as container:
        stream = container.add_stream("flac", rate=SAMPLE_RATE, layout="mono", format="s16")
        for minute in range(minutes):
            frame = av.AudioFrame.from_ndarray(audio[None, minute % BASE_MINUTES], "s16", "mono")
            frame.sample_rate = SAMPLE_RATE
            frame.pts = minute * frame.samples
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return unfinished.rename(path)


def run(args: argparse.Namespace, model: str, minutes: int) -> Run:
    path = recording(args.speech, args.cache, minutes)
    with Worker(Setup(HARKEN, model, args.threads)) as worker:
        # Warm up, or the first call's costs would inflate the short run, and flatter the long one.
        worker.transcribe(load_set(args.speech, "short")[0].samples(), "en")
        transcript, seconds = worker.transcribe(path, "en", **dict(args.options))
        return Run(minutes, seconds, worker.peak_megabytes, len(words(transcript.text)))


def check(args: argparse.Namespace, model: str, limits: Limits) -> None:
    compile_harken(model, args.threads)
    short, long = run(args, model, BASE_MINUTES), run(args, model, args.minutes)
    rows = [
        [r.minutes, f"{r.seconds:.1f}", f"{r.peak_megabytes:.0f}", r.words] for r in (short, long)
    ]
    print_table(f"{model}, mostly pauses", ["minutes", "seconds", "peak MB", "words"], rows)

    scale = long.minutes / short.minutes
    memory = long.peak_megabytes / short.peak_megabytes
    limits.check(memory <= MEMORY_GROWTH, f"{memory:.2f}x the memory, at most {MEMORY_GROWTH}x")
    pace = long.seconds / (scale * short.seconds)
    limits.check(pace <= TIME_GROWTH, f"{pace:.2f}x the time per minute, at most {TIME_GROWTH}x")
    # A run that stopped early, or found no speech, would meet both of those limits.
    expected = scale * short.words
    limits.check(
        abs(long.words - expected) < WORD_TOLERANCE * expected,
        f"{long.words} words, within {WORD_TOLERANCE:.0%} of {expected:.0f}",
    )


def main() -> None:
    parser = benchmark_parser(__doc__, models=["tiny"])
    parser.add_argument("--minutes", type=int, default=600, help="the longer recording's length")
    add_harken_options(parser)
    args = parser.parse_args()

    check_each_model(args, check)


if __name__ == "__main__":
    main()
