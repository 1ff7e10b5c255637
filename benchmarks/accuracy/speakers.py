"""Who said each word in seeded conversations, the error on real meetings, and the time added.

A conversation is whole utterances of `short`, by 2 to 6 speakers, none used twice. A transcribed
word's true speaker is that of the reference word that it matches, or else of the turn at its time.
"""

import argparse
import random
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pyannote.core import Annotation, Segment, Timeline
from pyannote.database.util import load_rttm
from pyannote.metrics.diarization import DiarizationErrorRate
from scipy.optimize import linear_sum_assignment

import harken
from benchmarks.common.arguments import add_harken_options, benchmark_parser
from benchmarks.common.defects import matching_words
from benchmarks.common.report import Limits, check_each_model, percent, print_table
from benchmarks.common.speech import Clip, Samples, load_set, read_table
from benchmarks.engines.adapters import SAMPLE_RATE

CONVERSATIONS = 10
SHORTEST, LONGEST = 160, 180
LONGEST_GAP = 0.5
REQUIRED_WORDS = 0.95
REQUIRED_COUNTS = 8
ALLOWED_COST = 0.25
# ALLOWED_COST applies to this model. Speaker labels take the same time with any model, so they are
# a larger share beside a smaller one.
COST_MODEL = "small"
TIMED_CONVERSATIONS = 3
PARTS = ("conversations", "meetings", "time")


@dataclass(frozen=True)
class Turn:
    speaker: int
    clip: Clip
    gap_after: float

    @property
    def seconds(self) -> float:
        return self.clip.seconds + self.gap_after


def take_turns(voices: list[list[Clip]], rng: random.Random) -> list[Turn]:
    """Everyone speaks once, then anyone but the last speaker, until time or utterances run out."""
    unused = [rng.sample(clips, len(clips)) for clips in voices]
    turns: list[Turn] = []
    while sum(turn.seconds for turn in turns) < LONGEST:
        if len(turns) < len(voices):
            speaker = len(turns)
        elif others := [i for i, clips in enumerate(unused) if clips and i != turns[-1].speaker]:
            speaker = rng.choice(others)
        else:
            break
        turns.append(Turn(speaker, unused[speaker].pop(), rng.uniform(0, LONGEST_GAP)))
    return turns


def conversation(speech: Path, seed: int) -> list[Turn]:
    speaker_of = {row["path"]: row["speaker"] for row in read_table(speech / "short.tsv")}
    voices = defaultdict(list)
    for clip in load_set(speech, "short"):
        if 1 <= clip.seconds <= 15:
            voices[speaker_of[clip.name]].append(clip)
    rng = random.Random(seed)
    for _ in range(10_000):
        turns = take_turns(rng.sample(list(voices.values()), 2 + seed % 5), rng)
        if sum(turn.seconds for turn in turns) >= SHORTEST:
            return turns
    raise SystemExit(f"the speakers of `short` say too little to fill {SHORTEST} s")


def samples_of(turns: list[Turn]) -> Samples:
    return np.concatenate(
        [np.pad(turn.clip.samples(), (0, round(turn.gap_after * SAMPLE_RATE))) for turn in turns]
    )


def spelling(word: str) -> str:
    return "".join(filter(str.isalnum, word.lower()))


def score_words(turns: list[Turn], result: harken.Transcript) -> tuple[int, int]:
    """The words with the right speaker, under the best one-to-one naming, and all the words."""
    heard = [word for segment in result.segments for word in segment.words or ()]
    changes = np.cumsum([turn.seconds for turn in turns[:-1]])
    truth = [turns[np.searchsorted(changes, (w.start + w.end) / 2)].speaker for w in heard]
    said = [(spelling(word), turn.speaker) for turn in turns for word in turn.clip.text.split()]
    for i, j in matching_words([word for word, _ in said], [spelling(w.word) for w in heard]):
        truth[j] = said[i][1]

    names = sorted({word.speaker for word in heard if word.speaker})
    agreement = np.zeros((len(names), 1 + max(turn.speaker for turn in turns)), int)
    for word, speaker in zip(heard, truth, strict=True):
        if word.speaker:
            agreement[names.index(word.speaker), speaker] += 1
    return int(agreement[linear_sum_assignment(agreement, maximize=True)].sum()), len(heard)


def transcribe(
    model: harken.Model, samples: Samples, args: argparse.Namespace, speakers: bool | int = True
) -> harken.Transcript:
    return model.transcribe(samples, language="en", speakers=speakers, **dict(args.options))


def check_conversations(model: harken.Model, args: argparse.Namespace, limits: Limits) -> None:
    rows, right_words, all_words, right_counts = [], 0, 0, 0
    for seed in range(CONVERSATIONS):
        turns = conversation(args.speech, seed)
        result = transcribe(model, samples_of(turns), args)
        right, words = score_words(turns, result)
        count = len({turn.speaker for turn in turns})
        found = len({turn.speaker for turn in result.turns})
        right_words += right
        all_words += words
        right_counts += found == count
        share = percent(right / max(words, 1))
        rows.append([seed, f"{result.duration:.0f}", len(turns), count, found, words, share])
    header = ["seed", "seconds", "turns", "speakers", "found", "words", "right speaker"]
    print_table("Conversations", header, rows)
    accuracy = right_words / max(all_words, 1)
    limits.check(
        accuracy >= REQUIRED_WORDS,
        f"{percent(accuracy)} of words have the right speaker, at least {REQUIRED_WORDS:.0%}",
    )
    limits.check(
        right_counts >= REQUIRED_COUNTS,
        f"the count is right in {right_counts} of {CONVERSATIONS}, at least {REQUIRED_COUNTS}",
    )


def report_meetings(model: harken.Model, args: argparse.Namespace) -> None:
    scorings = {
        "no collar, overlap scored": {"collar": 0.0, "skip_overlap": False},
        "0.25 s either side, overlap skipped": {"collar": 0.5, "skip_overlap": True},
    }
    rows = []
    for count_given in (False, True):
        metrics = {name: DiarizationErrorRate(**options) for name, options in scorings.items()}
        for clip in load_set(args.speech, "meetings"):
            (reference,) = load_rttm((args.speech / clip.name).with_suffix(".rttm")).values()
            speakers = len(reference.labels()) if count_given else True
            found = Annotation()
            for turn in transcribe(model, clip.samples(), args, speakers).turns:
                found[Segment(turn.start, turn.end)] = turn.speaker
            for metric in metrics.values():
                metric(reference, found, uem=Timeline([Segment(0, clip.seconds)]))
        for name, metric in metrics.items():
            errors = (metric[part] for part in ("missed detection", "false alarm", "confusion"))
            shares = [abs(metric), *(seconds / metric["total"] for seconds in errors)]
            rows.append(["given" if count_given else "found", name, *map(percent, shares)])
    header = ["count", "scoring", "error rate", "missed", "false alarm", "confusion"]
    print_table("Diarization error on meetings", header, rows)


def check_time(model: harken.Model, size: str, args: argparse.Namespace, limits: Limits) -> None:
    seconds = {False: 0.0, True: 0.0}
    transcribe(model, load_set(args.speech, "short")[0].samples(), args)
    for seed in range(TIMED_CONVERSATIONS):
        samples = samples_of(conversation(args.speech, seed))
        # Alternate the order, since the second run finds the caches warm.
        for speakers in (False, True) if seed % 2 else (True, False):
            started = time.perf_counter()
            transcribe(model, samples, args, speakers)
            seconds[speakers] += time.perf_counter() - started
    cost = seconds[True] / seconds[False] - 1
    summary = f"{seconds[True]:.1f} s with speakers and {seconds[False]:.1f} s without: {cost:+.1%}"
    if size == COST_MODEL:
        limits.check(cost <= ALLOWED_COST, f"{summary}, at most {ALLOWED_COST:+.0%}")
    else:
        print(f"- {summary}")


def check(args: argparse.Namespace, size: str, limits: Limits) -> None:
    print(f"\n## {size}")
    model = harken.load(size, threads=args.threads)
    if "conversations" in args.parts:
        check_conversations(model, args, limits)
    if "meetings" in args.parts:
        report_meetings(model, args)
    if "time" in args.parts:
        check_time(model, size, args, limits)


def main() -> None:
    parser = benchmark_parser(__doc__, models=[COST_MODEL], cache=False)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    add_harken_options(parser)
    args = parser.parse_args()

    check_each_model(args, check)


if __name__ == "__main__":
    main()
