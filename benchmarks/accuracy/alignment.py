"""Aligning a known text: word times against a forced alignment, a faulty script, and speed.

The recording is all of `words`, joined. In the faulty script, a tenth of the sentences are missing,
and a tenth more come from `short`. A sentence is an utterance, or a part between its pauses.
"""

import argparse
import random
import time
from collections.abc import Callable, Sequence

import harken
from benchmarks.common.arguments import add_limit, benchmark_parser
from benchmarks.common.report import Limits, check_each_model, percent, print_table
from benchmarks.common.speech import TimedText, joined_words, load_set

TOLERANCE, SENTENCE_PAUSE, LEAST_WORDS = 0.2, 0.3, 5
CLOSE, CLOSE_IF_FAULTY, REPORTED = 0.95, 0.9, 0.9
SEEDS = 3

# Each word with its true times, or with None if it is not spoken.
Sentence = list[tuple[str, tuple[float, float] | None]]


def sentences_of(reference: Sequence[TimedText]) -> list[Sentence]:
    sentences: list[Sentence] = [[]]
    last_end = 0.0
    for word, start, end in reference:
        if start - last_end >= SENTENCE_PAUSE and len(sentences[-1]) >= LEAST_WORDS:
            sentences.append([])
        sentences[-1].append((word, (start, end)))
        last_end = end
    return sentences


def with_faults(sentences: list[Sentence], foreign: list[str], seed: int) -> list[Sentence]:
    rng, tenth = random.Random(seed), round(len(sentences) / 10)
    missing = rng.sample(range(len(sentences)), tenth)
    faulty = [sentence for index, sentence in enumerate(sentences) if index not in missing]
    for text in rng.sample(foreign, tenth):
        faulty.insert(rng.randrange(len(faulty) + 1), [(w, None) for w in text.lower().split()])
    return faulty


def script_of(sentences: list[Sentence]) -> str:
    return "\n".join(" ".join(word for word, _ in sentence) for sentence in sentences)


def score(sentences: list[Sentence], result: harken.Transcript) -> tuple[float, float, float]:
    """The shares of edges that are close, of spoken words marked unheard, and of added ones."""
    words = [word for segment in result.segments for word in segment.words or ()]
    pairs = list(zip(words, (times for s in sentences for _, times in s), strict=True))
    spoken = [(word, times) for word, times in pairs if times]
    added = [word for word, times in pairs if not times]
    close = sum(
        word.heard and round(abs(found - true), 3) <= TOLERANCE
        for word, times in spoken
        for found, true in zip((word.start, word.end), times, strict=True)
    )
    return (
        close / (2 * len(spoken)),
        sum(not word.heard for word, _ in spoken) / len(spoken),
        sum(not word.heard for word in added) / max(len(added), 1),
    )


def timed(call: Callable[[], harken.Transcript]) -> tuple[harken.Transcript, float]:
    started = time.perf_counter()
    return call(), time.perf_counter() - started


def check(args: argparse.Namespace, name: str, limits: Limits) -> None:
    model = harken.load(name, threads=args.threads)
    samples, reference = joined_words(args.speech, slice(args.limit))
    sentences = sentences_of(reference)
    foreign = [c.text for c in load_set(args.speech, "short") if len(c.text.split()) >= LEAST_WORDS]
    model.transcribe(samples[:16000], language="en")
    _, transcribing = timed(lambda: model.transcribe(samples, language="en"))

    rows = []
    scripts = [sentences, *(with_faults(sentences, foreign, seed) for seed in range(SEEDS))]
    for script in scripts:
        text = script_of(script)
        result, seconds = timed(lambda text=text: model.align(samples, text, language="en"))
        rows.append((*score(script, result), transcribing / seconds))
    header = ["script", "edges within 0.2 s", "spoken but unheard", "added and unheard", "speed"]
    cells = [
        ["faulty" if index else "exact", *map(percent, row[:3]), f"{row[3]:.2f}x transcribing"]
        for index, row in enumerate(rows)
    ]
    print_table(f"{name}, {len(reference)} words in {len(sentences)} sentences", header, cells)
    exact, *faulty = rows
    limits.check(exact[0] >= CLOSE, f"at least {CLOSE:.0%} of edges are close")
    limits.check(exact[3] > 0.9, "it is about as fast as transcribing")
    limits.check(min(row[0] for row in faulty) >= CLOSE_IF_FAULTY, "90% with a faulty script")
    limits.check(min(row[2] for row in faulty) >= REPORTED, "90% of added words are reported")


def main() -> None:
    parser = benchmark_parser(__doc__, cache=False)
    add_limit(parser)
    check_each_model(parser.parse_args(), check)


if __name__ == "__main__":
    main()
