"""Push-to-talk in real time, and the written form of telephone numbers and dates."""

import argparse
import re
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import harken
from benchmarks.common.arguments import add_limit, benchmark_parser
from benchmarks.common.report import Limits, check_each_model, print_table
from benchmarks.common.speech import Samples, load_set
from benchmarks.engines.adapters import SAMPLE_RATE
from harken.evaluate.scoring import words

PACKET = SAMPLE_RATE // 50
PRESSES, ALLOWED_DELAY, WRITTEN_SHARE = 12, 0.25, 0.9
NUMBER_WORD = re.compile(
    r"\b(zero|oh|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve"
    r"|\w+teen(th)?|\w+ty|\w+tieth|first|second|third|hundred|thousand)\b",
    re.IGNORECASE,
)


def press(model: harken.Model, samples: Samples) -> tuple[str, float]:
    """The text, and the seconds from the key's release until it was whole."""
    with model.stream(dictation=True) as stream, ThreadPoolExecutor(1) as pool:
        text = pool.submit(lambda: "".join(update.confirmed for update in stream))
        began = time.perf_counter()
        for end in range(PACKET, len(samples) + PACKET, PACKET):
            time.sleep(max(0, began + end / SAMPLE_RATE - time.perf_counter()))
            stream.feed(samples[end - PACKET : end])
        released = time.perf_counter()
        stream.end()
        return text.result(), time.perf_counter() - released


def check_presses(model: harken.Model, args: argparse.Namespace, limits: Limits) -> None:
    clips = [*load_set(args.speech, "short"), *load_set(args.speech, "second/short")]
    clips = sorted(clips, key=lambda clip: abs(clip.seconds - 10))[: args.limit or PRESSES]
    files = [model.transcribe(clip.samples(), dictation=True).text for clip in clips]
    texts, delays = zip(*(press(model, clip.samples()) for clip in clips), strict=True)
    pairs = list(zip(files, texts, strict=True))
    same, same_words = sum(a == b for a, b in pairs), sum(words(a) == words(b) for a, b in pairs)
    print(f"- of {len(clips)} texts, {same} are the file's, and {same_words} have its words")
    print("- delays:", *(f"{delay:.2f}" for delay in delays))
    limits.check(
        np.mean(delays) <= ALLOWED_DELAY,
        f"{np.mean(delays):.3f} s from release to text for "
        f"{np.mean([clip.seconds for clip in clips]):.1f} s of speech, at most {ALLOWED_DELAY}",
    )
    with model.stream(dictation=True) as stream, ThreadPoolExecutor(1) as pool:
        pool.submit(list, stream)
        before = time.process_time()
        time.sleep(3)
        print(f"- an idle stream takes {(time.process_time() - before) / 3:.2%} of a core")
        stream.end()


def check_numbers(model: harken.Model, args: argparse.Namespace, limits: Limits) -> None:
    """AN4's seventh question asks for a telephone number, and its eighth for a date of birth."""
    clips = [c for c in load_set(args.speech, "spelling") if re.search("cen[78]", c.name)]
    texts = [model.transcribe(clip.samples(), dictation=True).text for clip in clips]
    rows = [[clip.text.lower(), text] for clip, text in zip(clips, texts, strict=True)]
    print_table("Telephone numbers and dates", ["said", "written"], rows)
    written = sum(bool(re.search(r"\d", text)) and not NUMBER_WORD.search(text) for text in texts)
    limits.check(written >= WRITTEN_SHARE * len(clips), f"{written} of {len(clips)} are in digits")


def check(args: argparse.Namespace, name: str, limits: Limits) -> None:
    print(f"\n## {name}\n")
    model = harken.load(name, threads=args.threads)
    check_presses(model, args, limits)
    check_numbers(model, args, limits)


def main() -> None:
    parser = benchmark_parser(__doc__, models=["auto"], cache=False)
    add_limit(parser)
    check_each_model(parser.parse_args(), check)


if __name__ == "__main__":
    main()
