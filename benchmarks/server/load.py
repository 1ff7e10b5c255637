"""`harken serve`: the queue's throughput, a request and a correction beside a long job, and search.

The library that is searched is made on first use and kept in the cache; `--prepare` stops there.
"""

import argparse
import io
import itertools
import re
import statistics
import subprocess
import sys
import tempfile
import time
import wave
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import httpx2
import numpy as np

import harken
from benchmarks.common.arguments import benchmark_parser
from benchmarks.common.report import Limits, print_table
from benchmarks.common.speech import Clip, Samples, load_set
from benchmarks.engines.adapters import SAMPLE_RATE
from benchmarks.server.search_library import HOURS, fill, queries
from harken.server.client import Client
from harken.server.library.database import connect

THROUGHPUT, BASE_THROUGHPUT = 0.7, 0.6
SLOWDOWN = 3
SEARCH_SECONDS, SAVE_SECONDS = 0.1, 1
SAVES = 12
POLL_SECONDS = 0.1  # asking more often would take the cores from the job
PARTS = ("throughput", "latency", "correction", "search")
HARKEN = (sys.executable, "-m", "harken")


@contextmanager
def serving(*flags: object) -> Iterator[httpx2.Client]:
    with tempfile.TemporaryDirectory() as folder:  # unless the flags name another
        command = [*HARKEN, "serve", "--port=0", f"--data-dir={folder}", *map(str, flags)]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            try:
                url = next(found[0] for s in process.stderr if (found := re.search(r"http\S+", s)))
                with httpx2.Client(base_url=url, timeout=600) as http:
                    http.get("/health").raise_for_status()
                    time.sleep(1.5)  # DBOS looks for new queues once a second
                    yield http
            finally:
                process.kill()


def timed(work: Callable[..., object], *arguments: object) -> float:
    began = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - began


def spread(name: str, times: Sequence[float]) -> tuple[str, str, str]:
    return name, f"{1000 * statistics.median(times):.0f} ms", f"{1000 * max(times):.0f} ms"


def wav(samples: Samples) -> bytes:
    file = io.BytesIO()
    with wave.open(file, "wb") as writer:
        writer.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
        writer.writeframes((32767 * samples.clip(-1, 1)).astype("<i2").tobytes())
    return file.getvalue()


def counts(http: httpx2.Client) -> dict[str, int]:
    return http.get("/library/recordings", params={"limit": 1}).json()["counts"]


def through_the_queue(http: httpx2.Client, paths: Sequence[Path]) -> None:
    client, expected = Client(str(http.base_url), None), counts(http)["done"] + len(paths)
    for path in paths:
        client.submit(path, {})
    while (now := counts(http))["done"] < expected:
        assert not now["failed"]
        time.sleep(POLL_SECONDS)


def through_the_command(flags: Sequence[str], paths: Sequence[Path]) -> None:
    command = [*HARKEN, "transcribe", *paths, *flags, "--word-timestamps", "--format=json"]
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)


def check_throughput(args: argparse.Namespace, model: str, limits: Limits) -> None:
    flags = (f"--model={model}", f"--threads={args.threads}")
    chapters = np.concatenate([clip.samples() for clip in load_set(args.speech, "long")])
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        long, blank = Path(folder, "long.wav"), Path(folder, "blank.wav")
        blank.write_bytes(wav(np.zeros(SAMPLE_RATE, np.float32)))
        start_up = min(timed(through_the_command, flags, [blank]) for _ in range(2))
        long.write_bytes(wav(chapters[: args.minutes * 60 * SAMPLE_RATE]))
        for name, paths in {
            f"{args.jobs} utterances": [
                c.path for c in load_set(args.speech, "short")[: args.jobs]
            ],
            f"{args.minutes} minutes": [long],
        }.items():
            commands, queues = [], []
            for _ in range(args.rounds):
                commands.append(timed(through_the_command, flags, paths) - start_up)
                with serving(*flags) as http:
                    queues.append(timed(through_the_queue, http, paths))
            rows.append((name, statistics.median(commands), statistics.median(queues)))
    print_table(
        f"{model}: throughput",
        ("Input", "harken transcribe, less its start-up", "Queue", "Share"),
        [
            (name, f"{one:.1f} s", f"{other:.1f} s", f"{one / other:.0%}")
            for name, one, other in rows
        ],
    )
    least = BASE_THROUGHPUT if model == "base" else THROUGHPUT
    for name, command, queue in rows:
        limits.check(command / queue >= least, f"{least:.0%} of the command on {name}")


def check_latency(args: argparse.Namespace, model: str, limits: Limits) -> None:
    clip = min(load_set(args.speech, "short"), key=lambda clip: abs(clip.seconds - 5))
    short = {"file": wav(clip.samples())}
    long = {"file": wav(np.concatenate([c.samples() for c in load_set(args.speech, "long")]))}
    with serving(f"--model={model}", f"--threads={args.threads}") as http:

        def request() -> float:
            time.sleep(0.3)
            return timed(
                lambda: http.post("/v1/audio/transcriptions", files=short).raise_for_status()
            )

        idle = [request() for _ in range(6)][1:]
        http.post("/library/recordings", files=long).raise_for_status()
        busy = [request() for _ in range(12)]
        assert counts(http)["running"], "the long job ended too soon"
    print_table(
        f"{model}: a request of {clip.seconds:.1f} s",
        ("Server", "Median", "Slowest"),
        [spread("idle", idle), spread("during a long job", busy)],
    )
    is_met = max(busy) <= SLOWDOWN * statistics.median(idle)
    limits.check(is_met, f"the slowest takes at most {SLOWDOWN}x the idle time")


def submit(http: httpx2.Client, clips: Sequence[Clip]) -> str:
    file = wav(np.concatenate([clip.samples() for clip in clips]))
    reply = http.post("/library/recordings", files={"file": file}).raise_for_status()
    return f"/library/recordings/{reply.json()['id']}"


def time_saves(http: httpx2.Client, path: str, word: str) -> list[float]:
    """Each adds a word, which has to be aligned, to the model's text of another sentence."""
    stored = http.get(f"{path}/passages", params={"original": True}).raise_for_status().json()
    sentences = itertools.islice(itertools.cycle(stored["passages"].items()), SAVES)
    times = []
    for revision, (number, (piece,)) in enumerate(sentences, stored["recording"]["revision"]):
        edit = {"revision": revision, "passages": {number: [{"text": word + piece["text"]}]}}
        time.sleep(0.6)  # as the page does after typing
        reply = http.patch(f"{path}/passages", json=edit).raise_for_status()
        times.append(reply.elapsed.total_seconds())
    http.get(f"{path}/transcript").raise_for_status()  # which waits for the aligning
    return times


def check_correction(args: argparse.Namespace, limits: Limits) -> None:
    """With the default model, which aligns English with Parakeet, and Japanese with turbo."""
    chapters = load_set(args.speech, "long")
    japanese = [clip for clip in load_set(args.speech, "languages") if clip.language == "ja"]
    with serving(f"--threads={args.threads}") as http:
        stored = {
            "English": (submit(http, chapters[:1]), "Well"),
            "Japanese": (submit(http, japanese[:6]), "まあ"),
        }
        while (now := counts(http))["done"] < len(stored):
            assert not now["failed"]
            time.sleep(POLL_SECONDS)
        for path, _ in stored.values():  # as opening the page does
            while http.post(f"{path}/playback").json()["status"] == "preparing":
                time.sleep(POLL_SECONDS)
        idle = {name: time_saves(http, *each) for name, each in stored.items()}
        long = submit(http, 3 * chapters)
        while not http.get(long).json()["progress"]:
            time.sleep(POLL_SECONDS)
        busy = {name: time_saves(http, *each) for name, each in stored.items()}
        assert counts(http)["running"], "the long job ended too soon"
    print_table(
        f"Saving a correction, {SAVES} times",
        ("Recording and server", "Median", "Slowest"),
        [
            spread(f"{name}, {state}", times[name])
            for name in stored
            for state, times in (("idle", idle), ("during a long job", busy))
        ],
    )
    slowest = max(map(max, busy.values()))
    limits.check(slowest <= SAVE_SECONDS, f"every save beside the job within {SAVE_SECONDS} s")


def check_search(args: argparse.Namespace, limits: Limits) -> None:
    folder = args.cache / "library"
    folder.mkdir(parents=True, exist_ok=True)
    engine = connect(args.database or folder / "library.sqlite")
    fill(engine, args.speech)
    engine.dispose()
    if args.prepare:
        return
    database = [f"--database={args.database}"] if args.database else []
    with serving("--model=tiny", f"--data-dir={folder}", *database) as http:

        def search(query: str) -> None:
            http.get("/library/search", params={"q": query}).raise_for_status()

        times = {
            kind: [timed(search, query) for query in texts]
            for kind, texts in queries(args.speech).items()
        }
    print_table(
        f"Search over {HOURS} hours, in {engine.dialect.name}",
        ("Query", "Median", "Slowest"),
        [spread(kind, own) for kind, own in times.items()],
    )
    slowest = max(map(max, times.values()))
    limits.check(slowest <= SEARCH_SECONDS, f"every search within {1000 * SEARCH_SECONDS:.0f} ms")


def main() -> None:
    parser = benchmark_parser(__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--jobs", type=int, default=100, help="utterances for the queue")
    parser.add_argument("--minutes", type=int, default=8, help="of the long recording; up to 15")
    parser.add_argument("--rounds", type=int, default=3, help="of throughput; the median counts")
    parser.add_argument("--database", metavar="URL", help="a PostgreSQL of its own to search")
    parser.add_argument("--prepare", action="store_true")
    args = parser.parse_args()
    limits = Limits()
    if "search" in args.parts or args.prepare:
        check_search(args, limits)
    if "correction" in args.parts and not args.prepare:
        check_correction(args, limits)
    for model in () if args.prepare else args.models:
        harken.compile_model(model)  # a large one takes minutes, which no request should wait for
        if "throughput" in args.parts:
            check_throughput(args, model, limits)
        if "latency" in args.parts:
            check_latency(args, model, limits)
    limits.exit()


if __name__ == "__main__":
    main()
