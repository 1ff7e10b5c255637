"""Each drafter against plain decoding: tokens a step, time, and identical tokens."""

import argparse
import json
import time
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

import harken
from benchmarks.common.arguments import add_limit, benchmark_parser
from benchmarks.common.report import Limits, print_table
from benchmarks.common.speech import Clip, load_set
from harken import _core
from harken.native import runtime

PLAIN, AUTO, RIGHT_TEXT = "plain", "auto", "lookup, right text"
DECODING = ("prefill", "step", "draft", "verify")
# In English.
MIN_TOKENS_A_STEP = {"small": 2.5, "medium": 2.5}
MIN_GAINS = {"small": {AUTO: 1.6, RIGHT_TEXT: 2.5}, "medium": {AUTO: 1.6}, "turbo": {AUTO: 1.3}}
MAX_LOSS = 0.03


@dataclass
class Tally:
    counters: Counter[str] = field(default_factory=Counter)
    decoding: float = 0
    total: float = 0
    differing: int = 0

    @property
    def tokens_a_step(self) -> float:
        return self.counters["tokens"] / self.counters["steps"]


def clips_of(args: argparse.Namespace, language: str) -> list[Clip]:
    if language == "en":
        return load_set(args.speech, "short")[: args.clips]
    others = [clip for clip in load_set(args.speech, "languages") if clip.language == language]
    return others[: args.clips // 4]


def measure(
    args: argparse.Namespace, model: harken.Model, tiny: harken.Model, clips: list[Clip]
) -> dict[str, Tally]:
    """One utterance at a time. The drafters take turns on each, in an order that rotates."""
    tallies: dict[str, Tally] = {}
    for turn, clip in enumerate(clips):
        samples, language = clip.samples(), clip.language
        expected = model.transcribe(samples, language=language, drafter=None)
        began = time.perf_counter()
        tinys_text = tiny.transcribe(samples, language=language).text
        costs = {"lookup, tiny's text": time.perf_counter() - began}
        choices: list[tuple[str, dict[str, Any]]] = [
            (PLAIN, {"drafter": None}),
            (AUTO, {}),
            *((name, {"drafter": file}) for name, file in args.drafters),
            ("tiny as draft model", {"drafter": "tiny"}),
            ("lookup, tiny's text", {"drafter": None, "draft_text": tinys_text}),
            (RIGHT_TEXT, {"drafter": None, "draft_text": expected.text}),
        ]
        for name, options in np.roll(np.array(choices, object), turn, axis=0):
            with model.profile() as profile:
                result = model.transcribe(samples, language=language, **options)
            stages = {stage: timing.total for stage, timing in profile.stages.items()}
            tally = tallies.setdefault(name, Tally())
            tally.counters.update(profile.counters)
            tally.decoding += sum(stages.get(stage, 0) for stage in DECODING) + costs.get(name, 0)
            tally.total += profile.wall_seconds + costs.get(name, 0)
            tally.differing += result != expected
    return tallies


def speed(args: argparse.Namespace, name: str, limits: Limits) -> None:
    model, tiny = (harken.load(size, threads=args.threads) for size in (name, "tiny"))
    for language in args.languages:
        clips = clips_of(args, language)
        model.transcribe(clips[0].samples(), language=language, task="translate", drafter="tiny")
        tallies = measure(args, model, tiny, clips)
        plain = tallies[PLAIN]
        rows = [
            [
                drafter,
                f"{tally.tokens_a_step:.2f}",
                f"{tally.counters['drafted_tokens'] / tally.counters['steps']:.1f}",
                f"{tally.decoding:.2f} s, {plain.decoding / tally.decoding:.2f}x",
                f"{tally.total:.2f} s, {plain.total / tally.total:.2f}x",
            ]
            for drafter, tally in tallies.items()
        ]
        header = ["drafter", "tokens a step", "drafted a step", "decoding", "total"]
        print_table(f"{name}, {len(clips)} clips of {language}", header, rows)
        limits.check(not any(t.differing for t in tallies.values()), "every result is identical")
        loss = tallies[AUTO].total / plain.total - 1
        limits.check(loss <= MAX_LOSS, f"auto takes {100 * loss:+.1f}%, at most +3%")
        if language != "en":
            continue
        if least := MIN_TOKENS_A_STEP.get(name):
            tokens = tallies[AUTO].tokens_a_step
            limits.check(tokens >= least, f"{tokens:.2f} tokens a step, at least {least}")
        for drafter, least in MIN_GAINS.get(name, {}).items():
            gain = plain.decoding / tallies[drafter].decoding
            limits.check(gain >= least, f"{drafter} decodes {gain:.2f}x as fast, at least {least}")


def batched(args: argparse.Namespace, name: str, limits: Limits) -> None:
    """A chapter's windows already share each step, which leaves drafts less to gain."""
    model, samples = (
        harken.load(name, threads=args.threads),
        load_set(args.speech, "long")[0].samples(),
    )
    seconds: Counter[str | None] = Counter()
    texts = set()
    for drafter in (None, AUTO, AUTO, None):
        with model.profile() as profile:
            texts.add(model.transcribe(samples, language="en", drafter=drafter).text)
        seconds[drafter] += profile.wall_seconds / 2
    print(f"\n### {name}, a chapter in batches\n")
    limits.check(len(texts) == 1, "the text is identical")
    loss = seconds[AUTO] / seconds[None] - 1
    limits.check(
        loss <= MAX_LOSS, f"auto takes {100 * loss:+.1f}% of {seconds[None]:.1f} s, at most +3%"
    )


def identity(args: argparse.Namespace, limits: Limits) -> None:
    """Check that drafts change no token. Every drafter runs, whatever its record or language."""
    bundle = harken.compile_model("tiny")
    core = runtime.open_bundle(bundle, args.threads)
    shipped = Path(harken.__file__).with_name("drafters") / f"{core.fingerprint()}.drafter"
    clips = [
        c for name in ("short", "languages") for c in load_set(args.speech, name)[: args.limit]
    ]
    tallies = {name: Tally() for name in ("recurrent", "draft model", "lookup")}
    for clip in clips:
        choices = [
            {"drafter": None},
            {"drafter": str(shipped)},
            {"drafter": str(bundle)},
            {"drafter": None, "draft_text": clip.text.capitalize()},
        ]
        options = [
            json.dumps({"language": clip.language, "without_timestamps": without, **choice})
            for without in (False, True)
            for choice in choices
        ]
        decoded = _core.inspection.decode_each(core, clip.samples(), options)
        for (expected, _), *drafted in (decoded[: len(choices)], decoded[len(choices) :]):
            for tally, (tokens, counters) in zip(tallies.values(), drafted, strict=True):
                tally.counters.update(counters)
                tally.differing += tokens != expected
    rows = [
        [name, t.counters["drafted_tokens"], t.counters["accepted_tokens"], t.differing]
        for name, t in tallies.items()
    ]
    title = f"tiny, {len(clips)} clips, with timestamps and without"
    print_table(title, ["drafter", "drafted", "accepted", "differing"], rows)
    limits.check(
        all(t.counters["accepted_tokens"] and not t.differing for t in tallies.values()),
        "every drafter was heard, and left every token as it was",
    )


def main() -> None:
    parser = benchmark_parser(__doc__, models=["small"], cache=False)
    parts = ["speed", "batched", "identity"]
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--languages", nargs="+", default=["en", "ja", "ru"])
    parser.add_argument("--clips", type=int, default=40, help="of English; a quarter of the others")
    parser.add_argument(
        "--drafter",
        dest="drafters",
        type=lambda text: tuple(text.split("=", 1)),
        action="append",
        default=[],
        metavar="NAME=FILE",
        help="another drafter to measure; may be repeated",
    )
    add_limit(parser)
    args, limits = parser.parse_args(), Limits()

    for name in args.models if "speed" in args.parts else ():
        speed(args, name, limits)
    for name in args.models if "batched" in args.parts else ():
        batched(args, name, limits)
    if "identity" in args.parts:
        identity(args, limits)
    limits.exit()


if __name__ == "__main__":
    main()
