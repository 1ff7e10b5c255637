"""Word times against a forced alignment, beside faster-whisper's, and the time that they add.

Only correctly transcribed words can be paired with the alignment, so only they are scored.
"""

import argparse
from dataclasses import dataclass

from benchmarks.common.arguments import add_harken_options, add_limit, benchmark_parser
from benchmarks.common.defects import matching_words
from benchmarks.common.report import Limits, check_each_model, percent, print_table
from benchmarks.common.speech import Clip, TimedText, load_set, word_times
from benchmarks.common.transcripts import Transcript, TranscriptFile
from benchmarks.engines.adapters import FASTER_WHISPER, HARKEN, Setup, peers_of
from benchmarks.engines.worker import Worker

TOLERANCE = 0.2
REQUIRED_SHARE = 0.9
# The share of the peer's count of paired words that Harken must reach. Without it, leaving out the
# hard words would raise the score.
REQUIRED_COVERAGE = 0.95
ALLOWED_COST = 0.1


@dataclass
class Closeness:
    words: int = 0
    starts: int = 0
    ends: int = 0

    @property
    def share(self) -> float:
        return (self.starts + self.ends) / max(2 * self.words, 1)


def spellings(words: list[TimedText]) -> list[str]:
    # Not the scoring normaliser, which splits and joins words and so would lose their times.
    return ["".join(filter(str.isalnum, word.lower())) for word, _, _ in words]


def closeness(aligned: list[list[TimedText]], transcripts: list[Transcript]) -> Closeness:
    result = Closeness()
    for said, transcript in zip(aligned, transcripts, strict=True):
        heard = transcript.words
        for i, j in matching_words(spellings(said), spellings(heard)):
            (_, true_start, true_end), (_, start, end) = said[i], heard[j]
            result.words += 1
            result.starts += round(abs(start - true_start), 3) <= TOLERANCE
            result.ends += round(abs(end - true_end), 3) <= TOLERANCE
    return result


def run_harken(
    args: argparse.Namespace, model: str, clips: list[Clip]
) -> tuple[list[Transcript], dict[bool, float]]:
    """The transcripts with word times, and the seconds taken with and without them."""
    file = TranscriptFile(args.cache, f"{HARKEN}-int8", model, "words")
    file.clear()
    transcripts, seconds = [], {False: 0.0, True: 0.0}
    with Worker(Setup(HARKEN, model, args.threads)) as worker:
        worker.transcribe(clips[0].samples(), "en", word_timestamps=True)
        for index, clip in enumerate(clips):
            samples = clip.samples()
            # Alternate the order, since the second run finds the caches warm.
            for timed in (False, True) if index % 2 else (True, False):
                transcript, taken = worker.transcribe(
                    samples, "en", word_timestamps=timed, **dict(args.options)
                )
                seconds[timed] += taken
                if timed:
                    transcripts.append(transcript)
                    file.append(clip.name, transcript)
    return transcripts, seconds


def check(args: argparse.Namespace, model: str, limits: Limits) -> None:
    clips = load_set(args.speech, "words")[: args.limit]
    names = [clip.name for clip in clips]
    times = word_times(args.speech)
    aligned = [times[name] for name in names]
    peers = {}
    if FASTER_WHISPER in peers_of(model):
        peer_file = TranscriptFile(args.cache, FASTER_WHISPER, model, "words")
        cached = peer_file.require(names, "benchmarks.prepare.peer_transcripts words")
        peers[FASTER_WHISPER] = closeness(aligned, cached)
    transcripts, seconds = run_harken(args, model, clips)
    ours = closeness(aligned, transcripts)

    rows = [
        [
            name,
            c.words,
            *(percent(n / max(c.words, 1)) for n in (c.starts, c.ends)),
            percent(c.share),
        ]
        for name, c in {HARKEN: ours, **peers}.items()
    ]
    title = f"{model}, {sum(map(len, aligned))} words: times within {TOLERANCE} s"
    print_table(title, ["engine", "words paired", "starts", "ends", "both"], rows)
    limits.check(ours.share >= REQUIRED_SHARE, f"at least {REQUIRED_SHARE:.0%} are close")
    for peer, theirs in peers.items():
        limits.check(ours.share >= theirs.share, f"no fewer than {peer}'s")
        limits.check(
            ours.words >= REQUIRED_COVERAGE * theirs.words,
            f"at least {REQUIRED_COVERAGE:.0%} as many words are paired",
        )
    cost = seconds[True] / seconds[False] - 1
    limits.check(
        cost <= ALLOWED_COST,
        f"{seconds[True]:.1f} s with word times and {seconds[False]:.1f} s without: "
        f"{cost:+.1%}, at most {ALLOWED_COST:+.0%}",
    )


def main() -> None:
    parser = benchmark_parser(__doc__)
    add_limit(parser)
    add_harken_options(parser)
    args = parser.parse_args()

    check_each_model(args, check)


if __name__ == "__main__":
    main()
