"""Harken against transformers' transcripts, as cached by benchmarks.prepare.reference_transcripts.

parity:   fp32 with every shortcut off must give the same tokens.
defaults: the tuned path must be as accurate.
"""

import argparse
from dataclasses import dataclass

from benchmarks.common.arguments import add_harken_options, add_limit, benchmark_parser
from benchmarks.common.defects import loops, loses_ending
from benchmarks.common.harken_run import HarkenRun
from benchmarks.common.report import Limits, check_each_model, error_cell, percent, print_table
from benchmarks.common.speech import SINGLE_WORDS, Clip, load_set
from benchmarks.common.transcripts import REFERENCE, Transcript, TranscriptFile
from benchmarks.engines.adapters import HARKEN, Setup
from harken.evaluate.scoring import Errors, character_errors, word_errors

EXACT_OPTIONS = {"silence_cache": False, "vad_filter": False, "temperature": 0.0}
PARITY_CLIPS = 100
PARITY_SHARE = 0.99

# For each set: the measure, its name, and how far Harken may lie above the reference.
MEASURES = {
    "short": (word_errors, "WER", 0.003),
    "languages": (character_errors, "character error", 0.01),
    SINGLE_WORDS: (character_errors, "character error", 0.01),
}
TIME_TOLERANCE = 0.2
TIME_SHARE = 0.9


@dataclass(frozen=True)
class Scored:
    clip: Clip
    transcript: Transcript
    errors: Errors
    loops: bool
    loses_ending: bool


def score(set_name: str, clips: list[Clip], transcripts: list[Transcript]) -> list[Scored]:
    measure = MEASURES[set_name][0]
    scores = []
    for clip, transcript in zip(clips, transcripts, strict=True):
        texts = clip.text, transcript.text, clip.language
        scores.append(
            Scored(clip, transcript, measure(*texts), loops(*texts), loses_ending(*texts))
        )
    return scores


def total_errors(scores: list[Scored], language: str | None = None) -> Errors:
    return sum((s.errors for s in scores if language in (None, s.clip.language)), Errors())


def right_languages(scores: list[Scored]) -> int:
    return sum(s.transcript.language == s.clip.language for s in scores)


def close_timestamps(ours: Scored, theirs: Scored, edge: str) -> list[bool]:
    """For each `edge` ("start" or "end") of our segments, whether the reference has one nearby."""

    def times(scored: Scored) -> list[float]:
        # Whisper's last timestamp often lies past the audio, where it can only mean the end.
        return [min(getattr(s, edge), scored.clip.seconds) for s in scored.transcript.segments]

    return [
        any(round(abs(time - other), 3) <= TIME_TOLERANCE for other in times(theirs))
        for time in times(ours)
    ]


def share(outcomes: list[bool]) -> float:
    return sum(outcomes) / max(len(outcomes), 1)


def compare(
    title: str, set_name: str, ours: list[Scored], theirs: list[Scored], limits: Limits
) -> None:
    _, measure, margin = MEASURES[set_name]
    sides = ours, theirs
    pairs = list(zip(ours, theirs, strict=True))
    languages = sorted({s.clip.language for s in ours})
    starts = [close for pair in pairs for close in close_timestamps(*pair, "start")]
    ends = [close for pair in pairs for close in close_timestamps(*pair, "end")]

    rows: list[list[object]] = [[measure, *(error_cell(total_errors(side)) for side in sides)]]
    if len(languages) > 1:
        rows += [
            [f"{measure}, {language}", *(error_cell(total_errors(s, language)) for s in sides)]
            for language in languages
        ]
    if set_name != SINGLE_WORDS:
        rows.append(["language detected right", *map(right_languages, sides)])
    rows += [
        [f"starts within {TIME_TOLERANCE} s", percent(share(starts)), ""],
        [f"ends within {TIME_TOLERANCE} s", percent(share(ends)), ""],
        ["clips that loop", *(sum(s.loops for s in side) for side in sides)],
        ["clips that lose their ending", *(sum(s.loses_ending for s in side) for side in sides)],
    ]
    print_table(title, ["", "Harken", "reference"], rows)

    excess = total_errors(ours).rate - total_errors(theirs).rate
    limits.check(
        excess <= margin, f"{measure} {100 * excess:+.2f} points, at most {100 * margin:+}"
    )
    if set_name != SINGLE_WORDS:
        as_often = right_languages(ours) >= right_languages(theirs)
        limits.check(as_often, "the language is detected right as often")
    close = share(starts + ends)
    limits.check(
        close >= TIME_SHARE, f"{percent(close)} of timestamps are close, at least {TIME_SHARE:.0%}"
    )
    new_loops = [a.clip.name for a, b in pairs if a.loops and not b.loops]
    limits.check(not new_loops, f"no new loop {' '.join(new_loops)}")
    new_losses = [a.clip.name for a, b in pairs if a.loses_ending and not b.loses_ending]
    limits.check(not new_losses, f"no newly lost ending {' '.join(new_losses)}")


def print_worst(title: str, ours: list[Scored], theirs: list[Scored], count: int) -> None:
    rows = [
        (a.errors.total - b.errors.total, a.clip.name, a.transcript.text, b.transcript.text)
        for a, b in zip(ours, theirs, strict=True)
    ]
    if worst := [row for row in sorted(rows, reverse=True)[:count] if row[0] > 0]:
        print_table(f"{title}: worst clips", ["more errors", "clip", "Harken", "reference"], worst)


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
        theirs = score(set_name, clips, references(args, model, set_name, clips))
        transcripts = harken.transcribe(set_name, clips, detect=set_name != SINGLE_WORDS)
        ours = score(set_name, clips, transcripts)
        title = f"{model}, {set_name}, {len(clips)} clips"
        compare(title, set_name, ours, theirs, limits)
        print_worst(title, ours, theirs, args.worst)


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
    parser.add_argument("--sets", nargs="+", choices=list(MEASURES), default=list(MEASURES))
    parser.add_argument("--precision", help="instead of fp32 for parity, or int8 for defaults")
    parser.add_argument("--worst", type=int, default=5, metavar="N", help="clips to show per set")
    add_limit(parser)
    add_harken_options(parser)
    args = parser.parse_args()

    check_each_model(args, checks[args.check])


if __name__ == "__main__":
    main()
