"""Who said each word in calls, meetings and assembled conversations, by name, and live.

Conversations and the trials of names are made from `short` and `second/short`, or for tuning from
`--voices train`.
"""

import argparse
import json
import math
import random
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from timeit import repeat
from typing import Any

import numpy as np
from pyannote.core import Annotation, Segment, Timeline
from pyannote.database.util import load_rttm
from pyannote.metrics.diarization import DiarizationErrorRate

import harken
from benchmarks.accuracy.speaker_scoring import (
    count_right,
    speakers_in_call,
    speakers_in_conversation,
    speakers_said,
)
from benchmarks.common.arguments import add_harken_options, add_limit, benchmark_parser
from benchmarks.common.conversations import Conversation, by_telephone, conversation, voices_of
from benchmarks.common.report import Limits, check_each_model, percent, print_table
from benchmarks.common.speech import Clip, Samples, load_set, read_manifest
from benchmarks.engines.adapters import SAMPLE_RATE
from harken.native.runtime import SMALL_MODELS
from harken.profiling.replay import replay

CONVERSATIONS = 20
KNOWN_VOICES, MISNAMED = 100, 0.02
EXTRA_LATENCY = 0.3
# These set their own pace. The others have an update each second, which is far quicker to replay.
TIMED_STREAMS = 3
# Speakers take the same time with any model, so the limit on their share names one.
ALLOWED_COST, COST_MODEL = 0.35, "parakeet"
COST_OF_KNOWN = 0.2  # seconds
NO_TEXT = harken.Transcript("", None, 0, ())


@dataclass(frozen=True)
class Bounds:
    words: float
    live_words: float
    counts: float
    named: float
    meeting_error: float


BOUNDS, BUNDLED_BOUNDS = Bounds(0.96, 0.93, 0.9, 0.95, 0.3), Bounds(0.92, 0.86, 0.7, 0.8, 0.33)


@dataclass
class Run:
    model: harken.Model
    name: str
    args: argparse.Namespace
    limits: Limits
    bounds: Bounds
    options: dict[str, Any]

    def transcribe(self, samples: Samples, speakers: bool = True) -> harken.Transcript:
        options = self.options | {"speakers": True} if speakers else {}
        return self.model.transcribe(samples, language="en", **options)

    def relabel(self, samples: Samples, result: harken.Transcript, **more) -> harken.Transcript:
        return self.model.label_speakers(samples, result, **self.options, **more)

    def measure(self, samples: Samples) -> harken.Voice | None:
        with suppress(harken.AudioError):
            speaker_model = self.options.get("speaker_model")
            return self.model.measure_voice(samples, speaker_model=speaker_model)
        return None

    def at_least(self, what: str, count: int, total: int, share: float) -> None:
        summary = f"{what}: {count} of {total}, {percent(count / total)}, at least {share:.0%}"
        self.limits.check(count >= share * total, summary)

    def conversations(self, count: int = CONVERSATIONS) -> Iterator[Conversation]:
        voices = voices_of(self.args.speech, *self.args.voices)
        for seed in range(min(count, self.args.limit or count)):
            yield conversation(voices, seed, 2 + seed % 7)


def words_of(result: harken.Transcript) -> list[harken.Word]:
    return [word for segment in result.segments for word in segment.words or ()]


Case = tuple[str, Samples, int, Callable[[Sequence[harken.Word]], list[int]]]


def check_words(run: Run, title: str, cases: Iterable[Case]) -> None:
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
    run.at_least("words with the right speaker", right, words, run.bounds.words)
    run.at_least("with the count given", given, words, run.bounds.words)
    run.at_least("the right count", counts, len(rows), run.bounds.counts)


def conversations(run: Run) -> None:
    cases = (
        (c.condition, c.samples, c.speakers, lambda words, c=c: speakers_in_conversation(c, words))
        for c in run.conversations()
    )
    check_words(run, "Conversations", cases)


def readers(run: Run) -> None:
    """The commonest readers take turns with whole utterances, from several recordings each."""
    voices = sorted(voices_of(run.args.speech, "second/short").values(), key=len, reverse=True)

    def case(count: int) -> Case:
        order = [(speaker, clip) for speaker in range(count) for clip in voices[speaker][:8]]
        random.Random(count).shuffle(order)
        parts = [clip.samples() for _, clip in order]
        ends = np.cumsum([len(part) / SAMPLE_RATE for part in parts])[:-1]
        return (
            "joined",
            np.concatenate(parts),
            count,
            lambda words: [order[np.searchsorted(ends, (w.start + w.end) / 2)][0] for w in words],
        )

    check_words(run, "Readers", map(case, (4, 8)))


def calls(run: Run) -> None:
    cases = (
        (call.name, call.samples(), 2, lambda words, call=call: speakers_in_call(call, words))
        for call in read_manifest(run.args.speech, "calls")
    )
    check_words(run, "Calls, mixed to mono", cases)


def meetings(run: Run) -> None:
    metrics = {kind: DiarizationErrorRate(collar=0.0) for kind in ("found", "given")}
    right = total = 0
    for clip in load_set(run.args.speech, "meetings"):
        said = json.loads((run.args.speech / clip.name).with_suffix(".json").read_bytes())
        words = words_of(run.transcribe(clip.samples()))
        right, total = right + count_right(words, speakers_said(said, words)), total + len(words)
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
    print(f"- {percent(right / total)} of {total} words have the right speaker")
    error, most = abs(metrics["found"]), run.bounds.meeting_error
    run.limits.check(error <= most, f"{percent(error)} error, at most {most:.0%}")


def chapters_of(clips: list[Clip]) -> list[list[Clip]]:
    """Each chapter of LibriSpeech is a recording of its own."""
    chapters = defaultdict(list)
    for clip in clips:
        if clip.seconds >= 4:
            chapters[Path(clip.name).stem.rpartition("-")[0]].append(clip)
    return list(chapters.values())


def is_named(run: Run, samples: Samples, known: dict[str, harken.Voice], name: str) -> bool:
    turns = run.relabel(samples, NO_TEXT, known_speakers=known).turns
    return sum((t.end - t.start) * (1 if t.speaker == name else -1) for t in turns) > 0


def speech_of(clips: list[Clip], seconds: int) -> Samples:
    return np.concatenate([clip.samples() for clip in clips[:2]])[: seconds * SAMPLE_RATE]


def names(run: Run) -> None:
    """Each person is known from 10 s of one recording. A sample that is refused names nobody."""
    speech = run.args.speech
    people = {
        name: chapters
        for name, clips in voices_of(speech, *run.args.voices, least_seconds=0).items()
        if (chapters := chapters_of(clips))
    }
    samples = {name: speech_of(chapters[0], 10) for name, chapters in people.items()}
    voices = {name: voice for name in people if (voice := run.measure(samples[name]))}
    print(f"\n### Names\n\n- {len(people) - len(voices)} of {len(people)} samples were refused")
    for name, clips in voices_of(speech, "train", least_seconds=0).items():
        if len(voices) <= KNOWN_VOICES and (voice := run.measure(speech_of(clips, 10))):
            voices.setdefault(name, voice)

    alone, by_phone, among_many, misnamed = [], [], [], []
    for name, chapters in people.items():
        other = speech_of(chapters[-1], 15)
        strangers = dict([item for item in voices.items() if item[0] != name][:KNOWN_VOICES])
        turns = run.relabel(other, NO_TEXT, known_speakers=strangers).turns
        misnamed.append(any(turn.speaker in strangers for turn in turns))
        if len(chapters) > 1:
            own = {name: voices[name]} if name in voices else {}
            alone.append(is_named(run, other, own, name))
            by_phone.append(is_named(run, by_telephone(other), own, name))
            among_many.append(is_named(run, other, dict([*strangers.items()][1:]) | own, name))
    run.at_least("named in another recording", sum(alone), len(alone), run.bounds.named)
    print(f"- by telephone {sum(by_phone)}, and among {len(strangers)} voices {sum(among_many)}")
    run.limits.check(
        sum(misnamed) <= math.ceil(MISNAMED * len(misnamed)),
        f"{sum(misnamed)} of {len(misnamed)} strangers are named, at most {MISNAMED:.0%}",
    )

    def seconds_with(known: dict[str, harken.Voice]) -> float:
        return min(repeat(lambda: run.relabel(other, NO_TEXT, known_speakers=known), number=1))

    extra = seconds_with(strangers) - seconds_with({})
    run.limits.check(extra <= COST_OF_KNOWN, f"they add {extra:.3f} s, at most {COST_OF_KNOWN}")


def names_in_calls(run: Run) -> None:
    """Each side is known from the first half of its channel, and looked for in the second."""
    sides = []
    for folder in (run.args.speech, run.args.speech / "second"):
        for call in read_manifest(folder, "calls"):
            said = json.loads((folder / call.name).with_suffix(".json").read_bytes())
            for channel in (0, 1):
                samples = replace(call, channel=channel).samples()
                first = next(start for _, start, _, side in said if side == channel)
                halves = np.array_split(samples, 2)
                sides.append((run.measure(halves[0][round(first * SAMPLE_RATE) :]), halves[1]))
    named = misnamed = 0
    for index, (voice, later) in enumerate(sides):
        known = {"Known": voice} if voice else {}
        named += is_named(run, later, known, "Known")
        misnamed += is_named(run, sides[index ^ 1][1], known, "Known")
    print(f"\n### Names in calls\n\n- the other side was named in {misnamed} of {len(sides)}")
    run.at_least("named in the same call", named, len(sides), run.bounds.named)


def play(run: Run, samples: Samples, **options) -> tuple[list[harken.Word], list[float]]:
    """The confirmed words, and the seconds from each one's end to its confirmation."""
    updates = list(replay(run.model.stream(language="en", **options), samples, SAMPLE_RATE))
    shown = [(word, timed.shown - word.end) for timed in updates for word in timed.update.words]
    return [word for word, _ in shown], [delay for _, delay in shown]


def live(run: Run) -> None:
    rows, right, total, delays, plain_delays = [], 0, 0, [], []
    for index, talk in enumerate(run.conversations()):
        is_timed = index < TIMED_STREAMS
        options = {"update_interval": None if is_timed else 1} | run.options
        words, own_delays = play(run, talk.samples, speakers=True, **options)
        score = count_right(words, speakers_in_conversation(talk, words))
        right, total = right + score, total + len(words)
        numbers = len({word.speaker for word in words})
        rows.append([talk.condition, talk.speakers, numbers, percent(score / len(words))])
        if is_timed:
            delays += own_delays
            plain_delays += play(run, talk.samples)[1]
    print_table("Live conversations", ["", "speakers", "numbers shown", "right"], rows)
    run.at_least("words with the right speaker", right, total, run.bounds.live_words)
    extra = np.mean(delays) - np.mean(plain_delays)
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
    "readers": readers,
    "calls": calls,
    "meetings": meetings,
    "names": names,
    "call-names": names_in_calls,
    "live": live,
    "time": cost,
}


def check(args: argparse.Namespace, name: str, limits: Limits) -> None:
    print(f"\n## {name}")
    model, options = harken.load(name, threads=args.threads), dict(args.options)
    if args.bundled:
        options["speaker_model"] = SMALL_MODELS / "speaker.onnx"
    run = Run(model, name, args, limits, BUNDLED_BOUNDS if args.bundled else BOUNDS, options)
    for part in args.parts:
        PARTS[part](run)


def main() -> None:
    parser = benchmark_parser(__doc__, models=[COST_MODEL], cache=False)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--voices", nargs="+", metavar="SET", default=["short", "second/short"])
    parser.add_argument("--bundled", action="store_true", help="Resemblyzer, in place of CAM++")
    add_limit(parser)
    add_harken_options(parser)
    check_each_model(parser.parse_args(), check)


if __name__ == "__main__":
    main()
