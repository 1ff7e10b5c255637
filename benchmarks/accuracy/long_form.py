"""WER beside faster-whisper's on chapters, earnings calls, telephone calls and joined utterances.

It also lists the speech that is lost without a report, and the utterances that are doubled.
"""

import argparse
from itertools import chain

from benchmarks.common.arguments import add_harken_options, add_limit, benchmark_parser
from benchmarks.common.defects import lost_and_doubled, unreported_losses
from benchmarks.common.harken_run import HarkenRun
from benchmarks.common.report import Limits, check_each_model, error_cell, print_table
from benchmarks.common.speech import Clip, load_set, utterances
from benchmarks.common.transcripts import Transcript, cached_transcripts
from benchmarks.engines.adapters import HARKEN, Setup
from benchmarks.prepare.peer_transcripts import BOTH_MODES
from harken.evaluate.scoring import Errors, word_errors

SETS = ("long", "earnings", "calls", "joins")


def lost_and_doubled_in(chapter: Clip, transcript: Transcript) -> list[str]:
    said = [text for text, _, _ in utterances(chapter)]
    return [said[index] for index in chain(*lost_and_doubled(said, transcript.text))]


def check_set(args: argparse.Namespace, harken: HarkenRun, name: str, limits: Limits) -> None:
    model, clips = harken.setup.model, load_set(args.speech, name)[: args.limit]
    results = {HARKEN: harken.transcribe(name, clips)}
    results |= cached_transcripts(args.cache, BOTH_MODES, model, name, [c.name for c in clips])

    rows, rates, losses = [], {}, {}
    for engine, transcripts in results.items():
        pairs = list(zip(clips, transcripts, strict=True))
        total = sum((word_errors(c.text, t.text) for c, t in pairs), Errors())
        rates[engine] = total.rate
        losses[engine] = [(c.name, run) for c, t in pairs for run in unreported_losses(c.text, t)]
        reported = sum(len(transcript.dropped) for transcript in transcripts)
        rows.append([engine, error_cell(total), len(losses[engine]), reported])
    header = ["engine", "WER", "runs of three words lost unreported", "ranges reported"]
    print_table(f"{model}, {name}: {len(clips)} clips", header, rows)
    if losses[HARKEN]:
        print_table(f"{model}: what Harken lost", ["clip", "words"], losses[HARKEN])

    limits.check(not losses[HARKEN], "no run of three words is lost unreported")
    if name == "long":
        faulty = list(chain(*map(lost_and_doubled_in, clips, results[HARKEN])))
        limits.check(not faulty, f"no utterance is lost or doubled {faulty or ''}")
    own_rate = rates.pop(HARKEN)
    if not rates:
        limits.check(
            False, f"a peer to compare with: run benchmarks.prepare.peer_transcripts {name}"
        )
        return
    excess = own_rate - min(rates.values())
    limits.check(excess <= 0, f"WER {100 * excess:+.2f} points from faster-whisper's better mode")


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
