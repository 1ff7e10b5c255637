"""The clips of a speech folder, decoded once and alike for every engine."""

import csv
import json
import random
from dataclasses import dataclass, replace
from pathlib import Path

import av
import numpy as np
from numpy.typing import NDArray

from benchmarks.engines.adapters import SAMPLE_RATE

SINGLE_WORDS = "single-words"
FORCED_LANGUAGES = ("en", "ru", "ja")

Samples = NDArray[np.float32]
TimedText = tuple[str, float, float]


@dataclass(frozen=True)
class Clip:
    """`seconds` of audio: a whole file, a cut of it from `start`, or, with no path, silence."""

    name: str
    path: Path | None
    seconds: float
    language: str = ""
    text: str = ""
    start: float | None = None
    channel: int | None = None
    prompt: str | None = None

    def samples(self) -> Samples:
        count = round(self.seconds * SAMPLE_RATE)
        if self.path is None:
            return np.zeros(count, np.float32)
        samples = decode(self.path, self.channel)
        if self.start is None:
            return samples
        first = round(self.start * SAMPLE_RATE)
        return samples[first : first + count]


@dataclass(frozen=True)
class Join(Clip):
    """Clips one after another, each with its gain and the seconds of pause that follow it."""

    parts: tuple[tuple[Clip, float, float], ...] = ()

    def samples(self) -> Samples:
        pieces = (
            np.pad(gain * clip.samples(), (0, round(pause * SAMPLE_RATE)))
            for clip, gain, pause in self.parts
        )
        return np.concatenate(list(pieces), dtype=np.float32)


def decode(path: Path, channel: int | None = None) -> Samples:
    """One channel of a file, or by default their mix."""
    layout = "mono" if channel is None else None
    resampler = av.AudioResampler(format="fltp", layout=layout, rate=SAMPLE_RATE)
    with av.open(str(path)) as container:
        frames = [out for frame in container.decode(audio=0) for out in resampler.resample(frame)]
    frames += resampler.resample(None)
    return np.concatenate([frame.to_ndarray()[channel or 0] for frame in frames], dtype=np.float32)


def read_table(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def load_set(speech: Path, name: str) -> list[Clip]:
    """A name such as second/short is that of a set in a subfolder."""
    folder, _, name = name.rpartition("/")
    speech = speech / folder
    if name == SINGLE_WORDS:
        return single_words(speech)
    if name == "nonspeech":
        return nonspeech(speech)
    if name == "calls":
        return call_channels(speech)
    if name == "meetings":
        return meetings(speech)
    if name == "joins":
        return joins(read_manifest(speech, "short"))
    if name == "train-joins":
        return joins([clip for clip in read_manifest(speech, "train") if clip.language == "en"])
    return read_manifest(speech, name)


def read_manifest(speech: Path, name: str) -> list[Clip]:
    return [
        Clip(row["path"], speech / row["path"], float(row["seconds"]), row["language"], row["text"])
        for row in read_table(speech / f"{name}.tsv")
    ]


def nonspeech(speech: Path) -> list[Clip]:
    """The manifest's clips and two of silence, once for each language that is forced on them."""
    silences = [Clip(f"silence-{seconds}s", None, seconds) for seconds in (10, 60)]
    return [
        replace(clip, name=f"{clip.name}:{language}", language=language)
        for clip in [*silences, *read_manifest(speech, "nonspeech")]
        for language in FORCED_LANGUAGES
    ]


def call_channels(speech: Path) -> list[Clip]:
    """Each side of each telephone call."""
    sides = []
    for call in read_manifest(speech, "calls"):
        assert call.path is not None
        said = json.loads(call.path.with_suffix(".json").read_text(encoding="utf-8"))
        for channel in (0, 1):
            text = " ".join(word for word, _, _, side in said if side == channel)
            sides.append(replace(call, name=f"{call.name}:{channel}", text=text, channel=channel))
    return sides


def meetings(speech: Path) -> list[Clip]:
    """Each excerpt, with the words of all its speakers in the order in which they start."""
    excerpts = []
    for clip in read_manifest(speech, "meetings"):
        assert clip.path is not None
        if (listing := clip.path.with_suffix(".json")).exists():
            said = sorted(json.loads(listing.read_text(encoding="utf-8")), key=lambda word: word[1])
            clip = replace(clip, text=" ".join(word for word, *_ in said))
        excerpts.append(clip)
    return excerpts


def joins(clips: list[Clip], count: int = 200) -> list[Clip]:
    """Seeded joins of two to four brief utterances, with repeats, pauses, levels and prompts."""
    brief = [clip for clip in clips if clip.seconds <= 8]
    made: list[Clip] = []
    for seed in range(count):
        chance = random.Random(seed)
        said = chance.sample(brief, chance.randint(2, 3))
        if chance.random() < 0.5:
            repeated = chance.randrange(len(said))
            said.insert(repeated, said[repeated])
        parts = tuple(
            (clip, chance.choice((1, 1, 0.3, 0.05)), chance.choice((0, 0.3, 1, 1.5, 3)))
            for clip in said
        )
        prompt = chance.choice((None, None, said[0], chance.choice(brief)))
        made.append(
            Join(
                name=f"join-{seed}",
                path=None,
                seconds=sum(clip.seconds + pause for clip, _, pause in parts),
                language="en",
                text=" ".join(clip.text for clip in said),
                prompt=prompt and f"{prompt.text.capitalize()}.",
                parts=parts,
            )
        )
    return made


def utterances(chapter: Clip) -> list[TimedText]:
    """The utterances that a chapter of `long` was joined from."""
    assert chapter.path is not None
    rows = read_table(chapter.path.with_suffix(".segments.tsv"))
    return [(row["text"], float(row["start"]), float(row["end"])) for row in rows]


def word_times(speech: Path) -> dict[str, list[TimedText]]:
    """The aligned words of each clip of `words`, by the clip's name."""
    times = json.loads((speech / "words" / "times.json").read_text(encoding="utf-8"))
    return {f"words/{file}": [tuple(word) for word in words] for file, words in times.items()}


def joined_words(speech: Path, clips: slice) -> tuple[Samples, list[TimedText]]:
    """These clips of `words` as one recording, with its words."""
    times, parts, reference, offset = word_times(speech), [], [], 0.0
    for clip in load_set(speech, "words")[clips]:
        parts.append(clip.samples())
        reference += [(word, offset + start, offset + end) for word, start, end in times[clip.name]]
        offset += len(parts[-1]) / SAMPLE_RATE
    return np.concatenate(parts), reference


def single_words(speech: Path, count: int = 90) -> list[Clip]:
    """Seeded one-word cuts of at least 0.4 s. Cut from a sentence, briefer words are unclear."""
    cuts = [
        Clip(f"{name}@{start:.2f}", speech / name, end - start, "en", word, start)
        for name, words in sorted(word_times(speech).items())
        for word, start, end in words
        if end - start >= 0.4 and word.isalpha()
    ]
    return random.Random(0).sample(cuts, count)
