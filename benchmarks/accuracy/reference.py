"""Harken against transformers' transcripts, as cached by benchmarks.prepare.reference_transcripts.

parity:   fp32 with every shortcut off must give the same tokens.
defaults: the tuned path must give like timestamps, and no new loop or lost ending.
"""

import argparse

from benchmarks.common.arguments import add_harken_options, add_limit, benchmark_parser
from benchmarks.common.defects import loops, loses_ending
from benchmarks.common.harken_run import HarkenRun
from benchmarks.common.report import Limits, check_each_model, percent, print_table
from benchmarks.common.speech import SINGLE_WORDS, Clip, load_set
from benchmarks.common.transcripts import REFERENCE, Transcript, TranscriptFile
from benchmarks.engines.adapters import HARKEN, Setup

EXACT_OPTIONS = {"silence_cache": False, "vad_filter": False, "temperature": 0.0}
PARITY_CLIPS = 100
PARITY_SHARE = 0.99

SETS = ("short", "languages", SINGLE_WORDS)
FAULTS = {"loop": loops, "lost ending": loses_ending}
TIME_TOLERANCE = 0.2
TIME_SHARE = 0.9


def close_timestamps(clip: Clip, ours: Transcript, theirs: Transcript, edge: str) -> list[bool]:
    """For each `edge` ("start" or "end") of our segments, whether the reference has one nearby."""

    def times(transcript: Transcript) -> list[float]:
        # Whisper's last timestamp often lies past the audio, where it can only mean the end.
        return [min(getattr(segment, edge), clip.seconds) for segment in transcript.segments]

    return [
        any(round(abs(time - other), 3) <= TIME_TOLERANCE for other in times(theirs))
        for time in times(ours)
    ]


def share(outcomes: list[bool]) -> float:
    return sum(outcomes) / max(len(outcomes), 1)


def compare(
    title: str, clips: list[Clip], ours: list[Transcript], theirs: list[Transcript], limits: Limits
) -> None:
    starts, ends = (
        [
            close
            for each in zip(clips, ours, theirs, strict=True)
            for close in close_timestamps(*each, edge)
        ]
        for edge in ("start", "end")
    )
    rows: list[list[object]] = [
        [f"starts within {TIME_TOLERANCE} s", percent(share(starts)), ""],
        [f"ends within {TIME_TOLERANCE} s", percent(share(ends)), ""],
    ]
    new_faults = {}
    for fault, has_fault in FAULTS.items():
        own, other = (
            {
                clip.name
                for clip, transcript in zip(clips, side, strict=True)
                if has_fault(clip.text, transcript.text, clip.language)
            }
            for side in (ours, theirs)
        )
        rows.append([f"clips with a {fault}", len(own), len(other)])
        new_faults[fault] = sorted(own - other)
    print_table(title, ["", "Harken", "reference"], rows)

    close = share(starts + ends)
    limits.check(
        close >= TIME_SHARE, f"{percent(close)} of timestamps are close, at least {TIME_SHARE:.0%}"
    )
    for fault, names in new_faults.items():
        limits.check(not names, f"no new {fault} {' '.join(names)}")


def references(
    args: argparse.Namespace, model: str, set_name: str, clips: list[Clip]
) -> list[Transcript]:
    file = TranscriptFile(args.cache, REFERENCE, model, set_name)
    return file.require((clip.name for clip in clips), "benchmarks.prepare.reference_transcripts")


def check_defaults(args: argparse.Namespace, model: str, limits: Limits) -> None:
    setup = Setup(HARKEN, model, args.threads, args.precision or "int8")
    harken = HarkenRun(setup, args.cache, dict(args.options))
    for set_name in args.sets:
        clips = load_set(args.speech, set_name)[: args.limit]
        theirs = references(args, model, set_name, clips)
        ours = harken.transcribe(set_name, clips)
        compare(f"{model}, {set_name}, {len(clips)} clips", clips, ours, theirs, limits)


def tokens(transcript: Transcript) -> list[int]:
    return [token for segment in transcript.segments for token in segment.tokens]


def check_parity(args: argparse.Namespace, model: str, limits: Limits) -> None:
    clips = load_set(args.speech, "short")[: args.limit or PARITY_CLIPS]
    theirs = references(args, model, "short", clips)
    setup = Setup(HARKEN, model, args.threads, args.precision or "fp32")
    harken = HarkenRun(setup, args.cache, EXACT_OPTIONS | dict(args.options))
    ours = harken.transcribe("parity", clips)
    differing = [
        (clip.name, f"{a.text} {tokens(a)}", f"{b.text} {tokens(b)}")
        for clip, a, b in zip(clips, ours, theirs, strict=True)
        if tokens(a) != tokens(b)
    ]
    if differing:
        print_table(f"{model}: clips that differ", ["clip", "Harken", "reference"], differing)
    same = len(clips) - len(differing)
    limits.check(
        same / len(clips) >= PARITY_SHARE,
        f"{model}: the same tokens on {same} of {len(clips)} clips, at least {PARITY_SHARE:.0%}",
    )


def main() -> None:
    checks = {"parity": check_parity, "defaults": check_defaults}
    parser = benchmark_parser(__doc__)
    parser.add_argument("check", choices=list(checks))
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    parser.add_argument("--precision", help="instead of fp32 for parity, or int8 for defaults")
    add_limit(parser)
    add_harken_options(parser)
    args = parser.parse_args()

    check_each_model(args, checks[args.check])


if __name__ == "__main__":
    main()
