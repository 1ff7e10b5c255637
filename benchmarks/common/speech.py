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

    def samples(self) -> Samples:
        count = round(self.seconds * SAMPLE_RATE)
        if self.path is None:
            return np.zeros(count, np.float32)
        samples = decode(self.path)
        if self.start is None:
            return samples
        first = round(self.start * SAMPLE_RATE)
        return samples[first : first + count]


def decode(path: Path) -> Samples:
    resampler = av.AudioResampler(format="fltp", layout="mono", rate=SAMPLE_RATE)
    with av.open(str(path)) as container:
        frames = [out for frame in container.decode(audio=0) for out in resampler.resample(frame)]
    frames += resampler.resample(None)
    return np.concatenate([frame.to_ndarray()[0] for frame in frames], dtype=np.float32)


def read_table(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def load_set(speech: Path, name: str) -> list[Clip]:
    if name == SINGLE_WORDS:
        return single_words(speech)
    if name == "nonspeech":
        return nonspeech(speech)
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


def utterances(chapter: Clip) -> list[TimedText]:
    """The utterances that a chapter of `long` was joined from."""
    assert chapter.path is not None
    rows = read_table(chapter.path.with_suffix(".segments.tsv"))
    return [(row["text"], float(row["start"]), float(row["end"])) for row in rows]


def word_times(speech: Path) -> dict[str, list[TimedText]]:
    """The aligned words of each clip of `words`, by the clip's name."""
    times = json.loads((speech / "words" / "times.json").read_text(encoding="utf-8"))
    return {f"words/{file}": [tuple(word) for word in words] for file, words in times.items()}


def single_words(speech: Path, count: int = 90) -> list[Clip]:
    """Seeded one-word cuts of at least 0.4 s. Cut from a sentence, briefer words are unclear."""
    cuts = [
        Clip(f"{name}@{start:.2f}", speech / name, end - start, "en", word, start)
        for name, words in sorted(word_times(speech).items())
        for word, start, end in words
        if end - start >= 0.4 and word.isalpha()
    ]
    return random.Random(0).sample(cuts, count)
