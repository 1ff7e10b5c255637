"""The default model with no options, beside each of its two members."""

import argparse
import time
from collections import Counter
from dataclasses import replace

import harken
from benchmarks.common.arguments import add_limit, benchmark_parser
from benchmarks.common.harken_run import HarkenRun
from benchmarks.common.report import Limits, percent, print_table
from benchmarks.common.speech import Clip, load_set
from benchmarks.common.transcripts import Transcript, TranscriptFile
from benchmarks.engines.adapters import HARKEN, PARAKEET, Setup
from benchmarks.scoreboard.differences import error_rate
from benchmarks.scoreboard.sets import fair_order

AUTO, TURBO = "auto", "turbo"
TEST_OTHER, OWN_LANGUAGES, OTHER_LANGUAGES = "test-other", "world-parakeet", "world-others"
WHOLE_SETS = ("accents", "talks", "spelling", "earnings", "calls")
MOST_ERRORS = {TEST_OTHER: 0.05, "accents": 0.08, OWN_LANGUAGES: 0.08, "talks": 0.04}
MOST_ERRORS["spelling"] = 0.034
MARGIN, OTHERS_MARGIN = 0.01, 0.015  # over the better member
RIGHT_LANGUAGES = 0.96
MOST_TIME = 1.15
# LibriSpeech's test-other has these readers, and test-clean the rest of `short`.
OTHER_READERS = {367, 533, 1998, 2033, 2609, 3331, 3528, 3764, 4198, 4294, 4852, 5484, 5764, 6128}
OTHER_READERS |= {6432, 7105, 7975, 8131, 8280, 8461}


def is_test_other(clip: Clip) -> bool:
    return int(clip.name.removeprefix("short/").partition("-")[0]) in OTHER_READERS


def load_sets(args: argparse.Namespace) -> dict[str, list[Clip]]:
    with harken.load(PARAKEET) as model:
        known = model.info.languages
    world = load_set(args.speech, "world")
    sets = {
        TEST_OTHER: list(filter(is_test_other, load_set(args.speech, "short"))),
        OWN_LANGUAGES: [clip for clip in world if clip.language in known],
        OTHER_LANGUAGES: [clip for clip in world if clip.language not in known],
        **{name: load_set(args.speech, name) for name in WHOLE_SETS},
    }
    return {name: fair_order(clips)[: args.limit] for name, clips in sets.items()}


def transcribe(
    args: argparse.Namespace, model: str, sets: dict[str, list[Clip]]
) -> dict[str, dict[Clip, Transcript]]:
    """A model that is not among `--models` keeps the transcripts of its last run."""
    run = model in args.models and HarkenRun(Setup(HARKEN, model, args.threads), args.cache, {})
    results = {}
    for name, clips in sets.items():
        label = f"{name}.detected"
        if run:
            run.transcribe(label, [replace(clip, language="") for clip in clips])
        file = TranscriptFile(args.cache, f"{HARKEN}-int8", model, label)
        saved = file.require((clip.name for clip in clips), f"this with --models {model}")
        results[name] = dict(zip(clips, saved, strict=True))
    return results


def check_errors(args: argparse.Namespace, limits: Limits) -> None:
    sets = load_sets(args)
    results = {model: transcribe(args, model, sets) for model in (AUTO, PARAKEET, TURBO)}
    rates = {name: [error_rate(name, each[name]) for each in results.values()] for name in sets}
    rows = [[name, len(sets[name]), *map(percent, row)] for name, row in rates.items()]
    print_table("Errors with no options", ["set", "clips", *results], rows)
    for name, (own, *members) in rates.items():
        margin = OTHERS_MARGIN if name == OTHER_LANGUAGES else MARGIN
        most = min(min(members) + margin, MOST_ERRORS.get(name, 1))
        limits.check(own <= most, f"{name}: {percent(own)}, at most {percent(most)}")

    texts = [pair for each in results[AUTO].values() for pair in each.items()]
    right = sum(clip.language == text.language for clip, text in texts) / len(texts)
    limits.check(right >= RIGHT_LANGUAGES, f"the right language for {percent(right)} of clips")
    english = "".join(text.text for clip, text in texts if clip.language == "en")
    limits.check(not any("\u0400" <= letter < "\u0500" for letter in english), "no Cyrillic")


def check_time(args: argparse.Namespace, limits: Limits) -> None:
    clean = [clip for clip in load_set(args.speech, "short") if not is_test_other(clip)]
    sets = {"utterances": clean[: args.limit], "chapters": load_set(args.speech, "long")}
    sets["chapters"] = [clip for clip in sets["chapters"] if "test-clean" in clip.name]
    models = {name: harken.load(name, threads=args.threads) for name in (AUTO, PARAKEET)}
    for title, clips in sets.items():
        seconds: Counter[str] = Counter()
        passed_on = []
        for clip in clips:
            samples = clip.samples()
            for name, model in models.items():
                with model.profile() as profile:
                    began = time.perf_counter()
                    model.transcribe(samples)
                    seconds[name] += time.perf_counter() - began
                if any(stage.startswith(TURBO) for stage in profile.stages):
                    passed_on.append(clip.name)
        ratio = seconds[AUTO] / seconds[PARAKEET]
        print(f"- turbo ran for {len(passed_on)} of {len(clips)} clean {title}", *passed_on)
        limits.check(ratio <= MOST_TIME, f"{ratio:.2f}x Parakeet's time, at most {MOST_TIME}x")


def main() -> None:
    checks = {"errors": check_errors, "time": check_time}
    parser = benchmark_parser(__doc__, [AUTO, PARAKEET, TURBO])
    parser.add_argument("--parts", nargs="+", choices=list(checks), default=list(checks))
    add_limit(parser)
    args = parser.parse_args()

    limits = Limits()
    for part in args.parts:
        checks[part](args, limits)
    limits.exit()


if __name__ == "__main__":
    main()
