"""The speech that is lost without a report, and the utterances that are doubled.

It runs chapters, earnings calls, telephone calls and joined utterances.
"""

import argparse
from itertools import chain

from benchmarks.common.arguments import add_harken_options, add_limit, benchmark_parser
from benchmarks.common.defects import lost_and_doubled, unreported_losses
from benchmarks.common.harken_run import HarkenRun
from benchmarks.common.report import Limits, check_each_model, print_table
from benchmarks.common.speech import Clip, load_set, utterances
from benchmarks.common.transcripts import Transcript
from benchmarks.engines.adapters import HARKEN, Setup

# The references of the calls and the earnings have words that nobody says.
MOST_LOSSES = {"long": 1, "earnings": 4, "calls": 4, "joins": 1}
SETS = tuple(MOST_LOSSES)


def lost_and_doubled_in(chapter: Clip, transcript: Transcript) -> list[str]:
    said = [text for text, _, _ in utterances(chapter)]
    return [said[index] for index in chain(*lost_and_doubled(said, transcript.text))]


def check_set(args: argparse.Namespace, harken: HarkenRun, name: str, limits: Limits) -> None:
    model, clips = harken.setup.model, load_set(args.speech, name)[: args.limit]
    transcripts = harken.transcribe(name, clips)
    losses = [
        (clip.name, run)
        for clip, transcript in zip(clips, transcripts, strict=True)
        for run in unreported_losses(clip.text, transcript)
    ]
    reported = sum(len(transcript.dropped) for transcript in transcripts)
    header = ["clips", "runs of three words lost unreported", "ranges reported"]
    print_table(f"{model}, {name}", header, [[len(clips), len(losses), reported]])
    if losses:
        print_table(f"{model}: what was lost", ["clip", "words"], losses)

    most = MOST_LOSSES[name]
    limits.check(len(losses) <= most, f"at most {most} runs of three words are lost unreported")
    if name == "long":
        faulty = list(chain(*map(lost_and_doubled_in, clips, transcripts)))
        limits.check(not faulty, f"no utterance is lost or doubled {faulty or ''}")


def check(args: argparse.Namespace, model: str, limits: Limits) -> None:
    options = {"word_timestamps": True, **dict(args.options)}
    harken = HarkenRun(Setup(HARKEN, model, args.threads), args.cache, options)
    for name in args.sets:
        check_set(args, harken, name, limits)


def main() -> None:
    parser = benchmark_parser(__doc__)
    parser.add_argument(
        "--sets",
        nargs="+",
        choices=[*SETS, "train-joins"],
        default=SETS,
        help="train-joins is for setting thresholds",
    )
    add_limit(parser)
    add_harken_options(parser)
    args = parser.parse_args()

    check_each_model(args, check)


if __name__ == "__main__":
    main()
