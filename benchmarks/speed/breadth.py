"""Each feature's time through each interface, on a short and a long recording, and on many files.

The command's times include its start. The others have loaded their model, and run each feature once
beforehand. Needs the server extra, a C++ compiler and a build of libharken.
"""

import argparse
import itertools
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from benchmarks.common.arguments import benchmark_parser
from benchmarks.common.report import Limits, check_each_model, print_table
from benchmarks.common.speech import SAMPLE_RATE, Clip, Samples, load_set
from benchmarks.server.load import timed, wav
from benchmarks.speed.interfaces import INTERFACES, ROOT, Job, offers

SECONDS = {"short": 4, "long": 90}
FILE_SECONDS = 3
MOST_SLOWDOWN = 1.5  # of C and the server against Python, on a long recording
ENGLISH = {"language": "en"}
MANY = "many files"


def first_seconds(clips: Sequence[Clip], seconds: float) -> tuple[Samples, str]:
    """Whole clips and their text, until there is that much audio."""
    starts = itertools.accumulate((clip.seconds for clip in clips), initial=0)
    chosen = [clip for clip, start in zip(clips, starts, strict=False) if start < seconds]
    return np.concatenate([c.samples() for c in chosen]), " ".join(c.text for c in chosen)


def jobs_of(speech: Path, size: str, folder: Path) -> Iterator[tuple[str, float, Job]]:
    """Each feature, with its seconds of audio."""
    foreign = load_set(speech, "second/languages")
    utterances = [clip for clip in load_set(speech, "second/short") if 4 < clip.seconds < 9]
    english, text = first_seconds(utterances, SECONDS[size])
    babble = np.resize(load_set(speech, "babble")[0].samples(), len(english))
    recordings = {
        "English": english,
        "noisy": english + babble * (english.std() / babble.std() / 2),  # at 6 dB
        **{
            name: first_seconds([c for c in foreign if c.language == code], SECONDS[size])[0]
            for name, code in (("German", "de"), ("Japanese", "ja"))
        },
    }
    for name, samples in recordings.items():
        (folder / f"{size}-{name}.wav").write_bytes(wav(samples))
    terms = sorted({word for clip in utterances for word in clip.text.title().split()}, key=len)
    features = {
        "English given": ("English", ENGLISH),
        "no language": ("English", {}),
        "word times": ("English", {"word_timestamps": True}),
        "100 hotwords": ("English", {"hotwords": terms[-100:]}),
        "speakers": ("English", {"speakers": True}),
        "five beams": ("English", {"beam_size": 5}),
        "aligning": ("English", {}),
        **{name: (name, {}) for name in ("noisy", "German", "Japanese")},
    }
    for feature, (name, options) in features.items():
        job = Job([folder / f"{size}-{name}.wav"], options, text if feature == "aligning" else None)
        yield feature, len(recordings[name]) / SAMPLE_RATE, job


def many_files(speech: Path, count: int, folder: Path) -> tuple[float, Job]:
    clips = [clip for clip in load_set(speech, "second/short") if clip.seconds < FILE_SECONDS]
    contents = [wav(clip.samples()) for clip in clips]
    folder.mkdir()
    paths = [folder / f"{index:05}.wav" for index in range(count)]
    for path, content in zip(paths, itertools.cycle(contents)):
        path.write_bytes(content)
    return sum(clips[index % len(clips)].seconds for index in range(count)), Job(paths)


def measure(args: argparse.Namespace, model: str, limits: Limits) -> None:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        jobs = [(size, *job) for size in SECONDS for job in jobs_of(args.speech, size, folder)]
        jobs.append((f"{args.files}", MANY, *many_files(args.speech, args.files, folder / "many")))
        runs = {n: stack.enter_context(INTERFACES[n](args, model)) for n in args.interfaces}
        rows, slow = [], []
        for size, feature, audio, job in jobs:
            if args.features and feature not in args.features:
                continue
            able = {name: run for name, run in runs.items() if offers(name, job)}
            for run in able.values() if size == "short" else ():
                run(job)
            times = {name: timed(run, job) for name, run in able.items()}
            cells = [f"{times[name]:.2f}" if name in times else "" for name in runs]
            rows.append([feature, size, f"{audio:.0f}", *cells])
            slow += [
                f"{feature} through {name}"
                for name in times.keys() & {"c", "server"}
                if size == "long" and times[name] > MOST_SLOWDOWN * times.get("python", np.inf)
            ]
    print_table(f"{model}: seconds", ["feature", "input", "audio", *runs], rows)
    limits.check(not slow, f"within {MOST_SLOWDOWN}x of Python's time {', '.join(slow)}".strip())


def main() -> None:
    parser = benchmark_parser(__doc__, models=["auto"], cache=False)
    parser.add_argument("--interfaces", nargs="+", choices=INTERFACES, default=list(INTERFACES))
    parser.add_argument("--features", nargs="+", metavar="NAME", help="only these rows")
    parser.add_argument("--files", type=int, default=5000, help=f"how many make '{MANY}'")
    parser.add_argument("--library", type=Path, default=ROOT / "build/cpp/libharken.so")
    check_each_model(parser.parse_args(), measure)


if __name__ == "__main__":
    main()
