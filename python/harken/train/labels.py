"""Has the model label recordings itself, and keeps what it saw and wrote for training."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from harken import _core
from harken.errors import HarkenError
from harken.files import replacing
from harken.options import Options
from harken.reading import Inputs
from harken.results import Segment
from harken.shutdown import Watch
from harken.train.corpus import Recording

_FIELDS = ("language", "audio", "tokens", "frames", "hidden")


@dataclass(frozen=True)
class Example:
    """One window. Frames are 40 ms: the mean of two of the encoder's."""

    language: str
    audio: NDArray[np.float16]  # frames x width
    tokens: NDArray[np.int64]
    frames: NDArray[np.int64]  # where the model attended as it chose each token
    hidden: NDArray[np.float16]  # its state then: tokens x width


def label(
    model: _core.Model, recordings: Sequence[Recording], language: str | None, folder: Path
) -> list[str]:
    """Store each recording's examples in `folder`, unless they are there. Returns what failed."""
    waiting = [r for r in recordings if not _file(folder, r).exists()]
    windows: dict[int, list[Example]] = {}
    failures = []

    def receive(
        index: int,
        spoken: str,
        states: NDArray[np.float32],
        tokens: list[int],
        frames: list[int],
        hidden: NDArray[np.float32],
    ) -> None:
        audio = ((states[0::2] + states[1::2]) / 2).astype(np.float16)
        example = Example(
            spoken, audio, np.array(tokens), np.array(frames) // 2, hidden.astype(np.float16)
        )
        windows.setdefault(index, []).append(example)

    # Only greedy decoding is drafted, so a window that needs sampling teaches nothing.
    options = Options(language=language, temperature=0, drafter=None, batch_size=18)
    inputs = Inputs((recording.path for recording in waiting), None)
    pipeline = _core.Pipeline(
        model, options.to_json(), inputs.open_next, None, Watch(None), receive
    )
    done = len(recordings) - len(waiting)
    with tqdm(desc="Labelling", total=len(recordings), initial=done, unit="file") as bar:
        for index, content in inputs.events(pipeline):
            if isinstance(content, Segment):
                continue
            examples = windows.pop(index, [])
            if isinstance(content, HarkenError):
                failures.append(str(content))
            else:
                _store(examples, _file(folder, waiting[index]))
            bar.update()
    return failures


@dataclass(frozen=True)
class StoredExample:
    """An example on disk, with what is needed to plan the training without loading it."""

    file: Path
    index: int
    language: str
    tokens: NDArray[np.int64]
    length: int  # frames up to its last token's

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
