"""Who said each word in calls, meetings and assembled conversations, by name, and live.

Conversations and the trials of names are made from `short`, or for tuning from `--voices train`.
"""

import argparse
import random
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pyannote.core import Annotation, Segment, Timeline
from pyannote.database.util import load_rttm
from pyannote.metrics.diarization import DiarizationErrorRate

import harken
from benchmarks.accuracy.speaker_scoring import (
    count_right,
    speakers_in_call,
    speakers_in_conversation,
)
from benchmarks.common.arguments import add_harken_options, add_limit, benchmark_parser
from benchmarks.common.conversations import Conversation, conversation, voices_of
from benchmarks.common.report import Limits, check_each_model, percent, print_table
from benchmarks.common.speech import Clip, Samples, load_set, read_manifest
from benchmarks.engines.adapters import SAMPLE_RATE
from harken.profiling.replay import replay

CONVERSATIONS, RIGHT_COUNTS = 20, 0.6
RIGHT_WORDS, RIGHT_LIVE_WORDS = 0.9, 0.86
MEETING_ERROR = 0.35
TRIALS, NAMED, MISNAMED = 100, 0.85, 0.02
EXTRA_LATENCY = 0.3
# These set their own pace. The others have an update each second, which is far quicker to replay.
TIMED_STREAMS = 3
# Speakers take the same time with any model, so the limit on their share names one.
ALLOWED_COST, COST_MODEL = 0.25, "small"


@dataclass
class Run:
    model: harken.Model
    name: str
    args: argparse.Namespace
    limits: Limits

    def transcribe(self, samples: Samples, speakers: bool = True) -> harken.Transcript:
        options = dict(self.args.options) | {"speakers": True} if speakers else {}
        return self.model.transcribe(samples, language="en", **options)

    def relabel(self, samples: Samples, result: harken.Transcript, **more) -> harken.Transcript:
        return self.model.label_speakers(samples, result, **dict(self.args.options), **more)

    def conversations(self, count: int = CONVERSATIONS) -> Iterator[Conversation]:
        voices = voices_of(self.args.speech, self.args.voices)
        for seed in range(min(count, self.args.limit or count)):
            yield conversation(voices, seed, 2 + seed % 7)


def words_of(result: harken.Transcript) -> list[harken.Word]:
    return [word for segment in result.segments for word in segment.words or ()]


Case = tuple[str, Samples, int, Callable[[Sequence[harken.Word]], list[int]]]


def check_words(run: Run, title: str, cases: Iterator[Case], right_counts: float) -> None:
    """Each case has a name, its audio, its number of speakers, and the truth for any words."""
    rows, scores = [], []
    for name, samples, count, truth_of in cases:
        result = run.transcribe(samples)
        words, found = words_of(result), len({turn.speaker for turn in result.turns})
        given = words if found == count else words_of(run.relabel(samples, result, speakers=count))
        right = [count_right(each, truth_of(each)) for each in (words, given)]
        scores.append((*right, len(words), found == count))
        shares = (percent(each / len(words)) for each in right)
        rows.append([name, f"{result.duration:.0f}", count, found, len(words), *shares])
    header = ["", "seconds", "speakers", "found", "words", "right", "with the count given"]
    print_table(title, header, rows)
    right, given, words, counts = np.sum(scores, axis=0)
    check = run.limits.check
    check(right / words >= RIGHT_WORDS, f"{percent(right / words)} of {words} words, at least 90%")
    check(given >= right, f"{percent(given / words)} with the count given, and no fewer")
    check(counts >= right_counts * len(rows), f"the right count in {counts} of {len(rows)}")


def conversations(run: Run) -> None:
    cases = (
        (c.condition, c.samples, c.speakers, lambda words, c=c: speakers_in_conversation(c, words))
        for c in run.conversations()
    )
    check_words(run, "Conversations", cases, RIGHT_COUNTS)


def calls(run: Run) -> None:
    cases = (
        (call.name, call.samples(), 2, lambda words, call=call: speakers_in_call(call, words))
        for call in read_manifest(run.args.speech, "calls")
    )
    check_words(run, "Calls, mixed to mono", cases, 1)


def meetings(run: Run) -> None:
    metrics = {kind: DiarizationErrorRate(collar=0.0) for kind in ("found", "given")}
    for clip in load_set(run.args.speech, "meetings"):
        (reference,) = load_rttm((run.args.speech / clip.name).with_suffix(".rttm")).values()
        for metric, count in zip(metrics.values(), (True, len(reference.labels())), strict=True):
            found = Annotation()
            for index, turn in enumerate(
                run.relabel(clip.samples(), NO_TEXT, speakers=count).turns
            ):
                found[Segment(turn.start, turn.end), index] = turn.speaker
            metric(reference, found, uem=Timeline([Segment(0, clip.seconds)]))
    parts = ("missed detection", "false alarm", "confusion")
    rows = [
        [kind, percent(abs(metric)), *(percent(metric[part] / metric["total"]) for part in parts)]
        for kind, metric in metrics.items()
    ]
    print_table("Meetings, no collar, overlap scored", ["count", "error", *parts], rows)
    found_error, given_error = map(abs, metrics.values())
    run.limits.check(found_error <= MEETING_ERROR, f"{percent(found_error)} error, at most 35%")
    run.limits.check(given_error <= found_error, "no more with the count given")


NO_TEXT = harken.Transcript("", None, 0, ())


def chapters_of(clips: list[Clip]) -> list[list[Clip]]:
    """Each chapter of LibriSpeech is a recording of its own."""
    chapters = defaultdict(list)
    for clip in clips:
        if clip.seconds >= 4:
            chapters[Path(clip.name).stem.rpartition("-")[0]].append(clip)
    return list(chapters.values())


def names(run: Run) -> None:
    """In each trial, a known person speaks in another recording, and so does a stranger."""
    people = [chapters_of(clips) for clips in voices_of(run.args.speech, run.args.voices).values()]
    named = misnamed = refused = 0
    for seed in range(TRIALS):
        rng = random.Random(seed)
        person = rng.choice([chapters for chapters in people if len(chapters) > 1])
        stranger = rng.choice(rng.choice([other for other in people if other is not person]))
        first, second = rng.sample(person, 2)
        known = {"Known": rng.choice(first).samples()[: 10 * SAMPLE_RATE]}
        try:
            own, other = (
                run.relabel(
                    np.concatenate([c.samples() for c in clips[:2]]), NO_TEXT, known_speakers=known
                )
                for clips in (second, stranger)
            )
        except harken.AudioError:
            refused += 1
            continue
        seconds = [(t.end - t.start) * (1 if t.speaker == "Known" else -1) for t in own.turns]
        named += sum(seconds) > 0
        misnamed += any(turn.speaker == "Known" for turn in other.turns)
    print(f"\n### Names\n\n- {refused} samples were refused, and count as not named")
    run.limits.check(named >= NAMED * TRIALS, f"named in {named} of {TRIALS}, at least 85")
    run.limits.check(misnamed <= MISNAMED * TRIALS, f"strangers in {misnamed}, at most 2")


def play(run: Run, samples: Samples, **options) -> tuple[list[harken.Word], list[float]]:
    """The confirmed words, and the seconds from each one's end to its confirmation."""
    updates = list(replay(run.model.stream(language="en", **options), samples, SAMPLE_RATE))
    shown = [(word, timed.shown - word.end) for timed in updates for word in timed.update.words]
    return [word for word, _ in shown], [delay for _, delay in shown]


def live(run: Run) -> None:
    rows, right, total, delays, plain_delays = [], 0, 0, [], []
    for index, talk in enumerate(run.conversations()):
        is_timed = index < TIMED_STREAMS
        options = {"update_interval": None if is_timed else 1} | dict(run.args.options)
        words, own_delays = play(run, talk.samples, speakers=True, **options)
        score = count_right(words, speakers_in_conversation(talk, words))
        right, total = right + score, total + len(words)
        numbers = len({word.speaker for word in words})
        rows.append([talk.condition, talk.speakers, numbers, percent(score / len(words))])
        if is_timed:
            delays += own_delays
            plain_delays += play(run, talk.samples)[1]
    print_table("Live conversations", ["", "speakers", "numbers shown", "right"], rows)
    share, extra = right / total, np.mean(delays) - np.mean(plain_delays)
    run.limits.check(share >= RIGHT_LIVE_WORDS, f"{percent(share)} of {total} words, at least 86%")
    run.limits.check(extra <= EXTRA_LATENCY, f"confirmed {extra:+.2f} s later, at most +0.3")


def cost(run: Run) -> None:
    seconds = {False: 0.0, True: 0.0}
    run.transcribe(load_set(run.args.speech, "short")[0].samples())
    for index, talk in enumerate(run.conversations(3)):
        # Alternate the order, since the second run finds the caches warm.
        for speakers in (False, True) if index % 2 else (True, False):
            started = time.perf_counter()
            run.transcribe(talk.samples, speakers)
            seconds[speakers] += time.perf_counter() - started
    share = seconds[True] / seconds[False] - 1
    summary = (
        f"{seconds[True]:.1f} s with speakers and {seconds[False]:.1f} s without: {share:+.1%}"
    )
    if run.name == COST_MODEL:
        run.limits.check(share <= ALLOWED_COST, f"{summary}, at most {ALLOWED_COST:+.0%}")
    else:
        print(f"- {summary}")


PARTS = {
    "conversations": conversations,
    "calls": calls,
    "meetings": meetings,
    "names": names,
    "live": live,
    "time": cost,
}


def check(args: argparse.Namespace, name: str, limits: Limits) -> None:
    print(f"\n## {name}")
    run = Run(harken.load(name, threads=args.threads), name, args, limits)
    for part in args.parts:
        PARTS[part](run)


def main() -> None:
    parser = benchmark_parser(__doc__, models=[COST_MODEL], cache=False)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--voices", choices=("short", "train"), default="short")
    add_limit(parser)
    add_harken_options(parser)
    check_each_model(parser.parse_args(), check)


if __name__ == "__main__":
    main()
