"""Harken on two threads against one, taking turns on utterances and on a chapter."""

import argparse
import time

import harken
from benchmarks.common.arguments import benchmark_parser
from benchmarks.common.report import Limits, check_each_model, print_table
from benchmarks.common.speech import SAMPLE_RATE, load_set
from benchmarks.speed.files import CHAPTER

REQUIRED_GAIN = 1.5
CLIPS = 20
CHAPTER_SECONDS = 112


def measure(args: argparse.Namespace, name: str, limits: Limits) -> None:
    (chapter,) = (clip for clip in load_set(args.speech, "long") if clip.name == CHAPTER)
    sets = {
        "short": [clip.samples() for clip in load_set(args.speech, "short")[:CLIPS]],
        "long": [chapter.samples()[: CHAPTER_SECONDS * SAMPLE_RATE]],
    }
    models = {threads: harken.load(name, threads=threads) for threads in (1, 2)}
    for model in models.values():
        model.transcribe(sets["short"][0], language="en")
    rows = []
    for set_name, recordings in sets.items():
        seconds = dict.fromkeys(models, 0.0)
        for samples in recordings:
            for threads, model in models.items():
                began = time.perf_counter()
                model.transcribe(samples, language="en")
                seconds[threads] += time.perf_counter() - began
        rows.append([set_name, seconds[1], seconds[2], seconds[1] / seconds[2]])
    # By Amdahl's law. It counts the threads' contention for memory too.
    cells = [[row[0], *(f"{n:.2f}" for n in row[1:]), f"{2 / row[-1] - 1:.0%}"] for row in rows]
    print_table(name, ["set", "one thread, s", "two, s", "gain", "serial share"], cells)
    for set_name, *_, gain in rows:
        limits.check(gain >= REQUIRED_GAIN, f"{gain:.2f}x on {set_name}, at least {REQUIRED_GAIN}x")


if __name__ == "__main__":
    check_each_model(benchmark_parser(__doc__, cache=False).parse_args(), measure)
