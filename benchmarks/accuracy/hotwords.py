"""What hotwords do to the listed words, to all other words, and to the time."""

import argparse
import random
import re
import statistics
import time
from collections import Counter
from typing import Any

import harken
from benchmarks.common.arguments import add_limit, benchmark_parser
from benchmarks.common.report import Limits, check_each_model, percent, print_table
from benchmarks.common.speech import Clip, Samples, load_set
from harken.evaluate.scoring import align, words

PARTS = ("rare", "names", "time")
LEAST_FALL = {1: 0.25, 5: 0.4}  # of the errors on listed words, by the number of beams
MOST_HARM = 0.0015
MOST_TIME = 1.25


def texts_of(model: harken.Model, audio: list[Samples], **options: Any) -> list[str]:
    results = list(model.transcribe_many(audio, language="en", **options))
    for result in results:
        if isinstance(result, harken.HarkenError):
            raise result
    return [result.text for result in results]


def rare_words(clips: list[Clip], others: list[Clip]) -> list[str]:
    """The words of `clips`, of five letters or more, that `others` lack."""
    common = {word for clip in others for word in words(clip.text)}
    found = {word for clip in clips for word in words(clip.text)} - common
    return sorted(word for word in found if word.isalpha() and len(word) >= 5)


def count_errors(clips: list[Clip], texts: list[str], terms: set[str]) -> Counter[str]:
    """An inserted word counts among the other errors, even if it is listed."""
    counts: Counter[str] = Counter()
    for clip, text in zip(clips, texts, strict=True):
        said, heard = words(clip.text), words(text)
        counts["other words"] += sum(word not in terms for word in said)
        for i, j in align(said, heard):
            if i is None or j is None or said[i] != heard[j]:
                counts["listed" if i is not None and said[i] in terms else "other"] += 1
    return counts


def clips_and_terms(args: argparse.Namespace) -> tuple[list[Clip], list[str]]:
    train = [clip for clip in load_set(args.speech, "train") if clip.language == "en"]
    if args.tune:
        random.Random(0).shuffle(train)
        clips, train = train[:200], train[200:]
    else:
        clips = load_set(args.speech, "short")
    return clips[: args.limit], rare_words(clips, train)


def check_rare(args: argparse.Namespace, model: harken.Model, limits: Limits) -> None:
    clips, terms = clips_and_terms(args)
    audio = [clip.samples() for clip in clips]
    for beams in args.beams:
        before, after = (
            count_errors(clips, texts_of(model, audio, beam_size=beams, hotwords=given), set(terms))
            for given in (None, terms)
        )
        rows = [[name, c["listed"], c["other"]] for name, c in (("no", before), ("yes", after))]
        title = f"{len(clips)} clips, {len(terms)} terms, {beams} beams"
        print_table(title, ["hotwords", "errors on listed words", "on others"], rows)
        fall = 1 - after["listed"] / max(before["listed"], 1)
        harm = (after["other"] - before["other"]) / before["other words"]
        limits.check(fall >= LEAST_FALL[beams], f"errors on listed words fall by {percent(fall)}")
        limits.check(harm <= MOST_HARM, f"other errors change by {100 * harm:+.2f} points")


def mentions(term: str, text: str) -> int:
    return len(re.findall(rf"\b{re.escape(term)}\b", text, re.IGNORECASE))


def check_names(args: argparse.Namespace, model: harken.Model, limits: Limits) -> None:
    rows = []
    for clip in load_set(args.speech, "earnings"):
        assert clip.path is not None
        company = clip.path.stem.rstrip("0123456789")
        terms = clip.path.with_name(f"{company}.terms.txt").read_text("utf-8").splitlines()
        texts = [texts_of(model, [clip.samples()], hotwords=given)[0] for given in (None, terms)]
        rows += [[term, *(mentions(term, text) for text in (clip.text, *texts))] for term in terms]
    differing = [row for row in rows if len(set(row[1:])) > 1]
    print_table("Mentions of names", ["term", "said", "without", "with hotwords"], differing)
    said = sum(row[1] for row in rows)
    before, after = (sum(min(row[1], row[column]) for row in rows) for column in (2, 3))
    limits.check(after >= before, f"of {said} mentions, {after} are right; {before} without")
    # The references omit some speech, so a name that is also written without hotwords was said.
    invented = [term for term, count, plain, biased in rows if biased > max(count, plain)]
    limits.check(not invented, f"no name is invented {invented or ''}")


def check_time(args: argparse.Namespace, model: harken.Model, limits: Limits) -> None:
    clips, terms = clips_and_terms(args)
    train = [clip for clip in load_set(args.speech, "train") if clip.language == "en"]
    terms = [*terms, *rare_words(train[::2], train[1::2])][:1000]
    ratios = []
    for first in range(0, min(len(clips), 100), 10):
        audio, seconds = [clip.samples() for clip in clips[first : first + 10]], []
        for given in (None, terms):
            began = time.perf_counter()
            for samples in audio:
                model.transcribe(samples, language="en", hotwords=given)
            seconds.append(time.perf_counter() - began)
        ratios.append(seconds[1] / seconds[0])
    ratio = statistics.median(ratios)
    limits.check(ratio <= MOST_TIME, f"{len(terms)} terms take {ratio:.3f}x the time")


def check(args: argparse.Namespace, name: str, limits: Limits) -> None:
    print(f"\n## {name}")
    with harken.load(name, threads=args.threads) as model:
        for part in args.parts:
            {"rare": check_rare, "names": check_names, "time": check_time}[part](
                args, model, limits
            )


def main() -> None:
    parser = benchmark_parser(__doc__, cache=False)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--beams", nargs="+", type=int, choices=LEAST_FALL, default=LEAST_FALL)
    parser.add_argument("--tune", action="store_true", help="use clips of train, to set rewards")
    add_limit(parser)
    check_each_model(parser.parse_args(), check)


if __name__ == "__main__":
    main()
