"""Labels recordings with the model itself, and stores its states and tokens for training."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from harken import AudioError, Model
from harken.files import replacing
from harken.train.corpus import Recording
from harken.train.teacher import Trace, trace_windows
from harken.train.windows import cut_at_pauses, read_samples

_FIELDS = ("language", "audio", "tokens", "frames", "hidden")


@dataclass(frozen=True)
class Example:
    """One window. Frames are 40 ms: the mean of two of the encoder's."""

    language: str
    audio: NDArray[np.float16]  # frames x width
    tokens: NDArray[np.int64]
    frames: NDArray[np.int64]  # where the model attended as it chose each token
    hidden: NDArray[np.float16]  # its hidden state at that point: tokens x width


def label(
    model: Model, recordings: Sequence[Recording], language: str | None, folder: Path
) -> list[str]:
    """Store each recording's examples in `folder`, unless they are there. Return the errors."""
    waiting = [r for r in recordings if not _file(folder, r).exists()]
    failures = []

    def windows() -> Iterator[tuple[Recording, NDArray[np.float32]]]:
        for recording in waiting:
            try:
                samples = read_samples(recording)
            except AudioError as error:
                failures.append(str(error))
                bar.update()
            else:
                yield from ((recording, window) for window in cut_at_pauses(model, samples))

    done = len(recordings) - len(waiting)
    with tqdm(desc="Labelling", total=len(recordings), initial=done, unit="file") as bar:
        traces = trace_windows(model, windows(), language=language)
        for recording, group in groupby(traces, itemgetter(0)):
            _store([_example(trace) for _, trace in group if trace], _file(folder, recording))
            bar.update()
    return failures


def _example(trace: Trace) -> Example:
    audio = ((trace.states[0::2] + trace.states[1::2]) / 2).astype(np.float16)
    frames, hidden = np.array(trace.frames) // 2, trace.hidden.astype(np.float16)
    return Example(trace.language, audio, np.array(trace.tokens), frames, hidden)


@dataclass(frozen=True)
class StoredExample:
    """An example on disk, with what is needed to plan the training without loading it."""

    file: Path
    index: int
    language: str
    tokens: NDArray[np.int64]
    length: int  # frames up to where its last token was spoken

    def load(self) -> Example:
        with np.load(self.file) as stored:
            return Example(self.language, *(stored[f"{name}{self.index}"] for name in _FIELDS[1:]))


def stored_examples(folder: Path, recordings: Iterable[Recording]) -> Iterator[StoredExample]:
    for file in filter(Path.exists, (_file(folder, recording) for recording in recordings)):
        with np.load(file) as stored:
            for i in range(len(stored.files) // len(_FIELDS)):
                length = int(stored[f"frames{i}"].max()) + 1
                yield StoredExample(
                    file, i, str(stored[f"language{i}"]), stored[f"tokens{i}"], length
                )


def _file(folder: Path, recording: Recording) -> Path:
    return folder / f"{recording.key}.npz"


def _store(examples: list[Example], file: Path) -> None:
    arrays = {f"{name}{i}": getattr(e, name) for i, e in enumerate(examples) for name in _FIELDS}
    with replacing(file) as stream:
        np.savez(stream, **arrays)
