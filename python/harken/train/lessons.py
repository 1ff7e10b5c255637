"""Has the teacher encode and transcribe whole windows, and keeps all that a student is to match."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from harken import _core
from harken.errors import AudioError, HarkenError
from harken.files import replacing, write_whole
from harken.options import Options
from harken.reading import Inputs
from harken.results import Segment
from harken.shutdown import Watch
from harken.train.takes import Take, cut, read_samples
from harken.train.workspace import own_share, team

FORMAT = 1  # part of the folder's name, so that lessons of another format are never read
_UNTIMED_EVERY = 5  # takes, of which one is transcribed without timestamps


@dataclass(frozen=True)
class Lesson:
    """One window. Its file holds these arrays, all but `tokens` in fp16:

    samples
    states   the encoder's output for the padded window: 1500 x width
    tokens   what the teacher wrote after the prompt
    hidden   its last state as it chose each of them: tokens x width
    """

    file: Path
    language: str
    timestamps: bool
    text: str

    def load(self, name: str) -> NDArray[Any]:
        with np.load(self.file) as stored:
            return np.asarray(stored[name])


def prepare(
    teacher: _core.Model,
    takes: Sequence[Take],
    language: str | None,
    folder: Path,
    warn: Callable[[str], None],
) -> None:
    """Store the lessons of each take in `folder`, unless they are there."""
    share = own_share(list(enumerate(takes)))
    waiting = [(number, take) for number, take in share if not _index(folder, take).exists()]
    with tqdm(
        desc="Labelling",
        total=len(share),
        initial=len(share) - len(waiting),
        unit="take",
        disable=not team().is_main_process,
    ) as bar:
        for timestamps in (True, False):
            chosen = [take for n, take in waiting if bool((n + 1) % _UNTIMED_EVERY) == timestamps]
            _Labeller(teacher, folder, timestamps, warn, bar.update).run(chosen, language)
    team().wait_for_everyone()


def lessons_of(take: Take, folder: Path) -> list[Lesson]:
    entries = json.loads(_index(folder, take).read_bytes())
    return [Lesson(folder / name, *description) for name, *description in entries]


def _index(folder: Path, take: Take) -> Path:
    return folder / f"{take.key}.json"


@dataclass
class _Progress:
    take: Take
    windows_left: int
    entries: dict[int, list[object]]


class _Labeller:
    """The windows of several takes share a batch, and so finish in any order."""

    def __init__(
        self,
        teacher: _core.Model,
        folder: Path,
        timestamps: bool,
        warn: Callable[[str], None],
        count_take: Callable[[], object],
    ) -> None:
        self._teacher, self._folder, self._timestamps = teacher, folder, timestamps
        self._warn, self._count_take = warn, count_take
        self._started = 0
        self._windows: dict[int, tuple[_Progress, int, NDArray[np.float32]]] = {}

    def run(self, takes: Sequence[Take], language: str | None) -> None:
        options = Options(
            language=language,
            temperature=0,
            without_timestamps=not self._timestamps,
            vad_filter=False,
            silence_cache=False,
            drafter=None,
        )
        examples: dict[int, list[tuple[Any, ...]]] = {}
        texts: dict[int, str] = {}

        def receive(index: int, *example: Any) -> None:
            examples.setdefault(index, []).append(example)

        inputs = Inputs((window for take in takes for window in self._begin(take)), None)
        pipeline = _core.Pipeline(
            self._teacher, options.to_json(), inputs.open_next, None, Watch(None), receive
        )
        for index, content in inputs.events(pipeline):
            if isinstance(content, Segment):
                texts[index] = texts.get(index, "") + content.text
                continue
            progress, number, samples = self._windows.pop(index)
            found, text = examples.pop(index, []), texts.pop(index, "")
            if isinstance(content, HarkenError):
                raise content
            # The guards may split a window, and then its examples are of its parts.
            if len(found) == 1 and not content.dropped:
                self._store(progress, number, samples, text, *found[0])
            progress.windows_left -= 1
            self._finish_if_done(progress)

    def _begin(self, take: Take) -> Iterator[NDArray[np.float32]]:
        pieces = [np.zeros(0, np.float32)]
        for recording in take.recordings:
            try:
                pieces += list(read_samples(recording))
            except AudioError as error:
                self._warn(f"skipped {error}")
        windows = list(cut(np.concatenate(pieces)))
        progress = _Progress(take, len(windows), {})
        self._finish_if_done(progress)
        for number, window in enumerate(windows):
            self._windows[self._started] = (progress, number, window)
            self._started += 1
            yield window

    def _store(
        self,
        progress: _Progress,
        number: int,
        samples: NDArray[np.float32],
        text: str,
        language: str,
        states: NDArray[np.float32],
        tokens: list[int],
        _frames: list[int],
        hidden: NDArray[np.float32],
    ) -> None:
        if _core.inspection.decode(self._teacher, tokens).split() != text.split():
            return
        name = f"{progress.take.key}-{number}.npz"
        with replacing(self._folder / name) as stream:
            np.savez(
                stream,
                samples=samples.astype(np.float16),
                states=states.astype(np.float16),
                tokens=np.array(tokens),
                hidden=hidden.astype(np.float16),
            )
        progress.entries[number] = [name, language, self._timestamps, text]

    def _finish_if_done(self, progress: _Progress) -> None:
        if progress.windows_left == 0:
            entries = [entry for _, entry in sorted(progress.entries.items())]
            write_whole(_index(self._folder, progress.take), [json.dumps(entries)])
            self._count_take()
