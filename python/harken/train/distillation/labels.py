"""Makes teacher labels: the teacher's encoder states, tokens and hidden states for each window."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from harken import AudioError, Model
from harken.files import replacing, write_whole
from harken.train.teacher import Trace, trace_windows
from harken.train.windows import RATE, RecordingGroup, cut, read_samples
from harken.train.workspace import own_share, team

FORMAT = 1  # part of the folder's name, so that examples of another format are never read
_UNTIMED_EVERY = 5  # one group in this many is transcribed without timestamps


@dataclass(frozen=True)
class Example:
    """One labelled window. Its file holds these arrays, all but `tokens` in fp16:

    samples  the audio
    states   the encoder's output for the padded window: 1500 x width
    tokens   what the teacher wrote after the prompt
    hidden   the teacher's last hidden state as it chose each token: tokens x width
    """

    file: Path
    language: str
    timestamps: bool
    text: str

    def load(self, name: str) -> NDArray[Any]:
        with np.load(self.file) as stored:
            return np.asarray(stored[name])


def prepare(
    teacher: Model,
    groups: Sequence[RecordingGroup],
    language: str | None,
    folder: Path,
    warn: Callable[[str], None],
) -> None:
    """Store the examples of each group in `folder`, unless they are there."""
    share = own_share(list(enumerate(groups)))
    waiting = [(number, group) for number, group in share if not _index(folder, group).exists()]
    with tqdm(
        desc="Labelling",
        total=len(share),
        initial=len(share) - len(waiting),
        unit="group",
        disable=not team().is_main_process,
    ) as bar:
        for timestamps in (True, False):
            chosen = [group for n, group in waiting if bool((n + 1) % _UNTIMED_EVERY) == timestamps]
            traces = trace_windows(
                teacher,
                _windows(chosen, warn),
                language=language,
                without_timestamps=not timestamps,
                silence_cache=False,
            )
            for group, own in groupby(traces, itemgetter(0)):
                _store(group, (trace for _, trace in own), timestamps, folder)
                bar.update()
    team().wait_for_everyone()


def examples_of(group: RecordingGroup, folder: Path) -> list[Example]:
    entries = json.loads(_index(folder, group).read_bytes())
    return [Example(folder / name, *description) for name, *description in entries]


def _index(folder: Path, group: RecordingGroup) -> Path:
    return folder / f"{group.key}.json"


def _windows(
    groups: Sequence[RecordingGroup], warn: Callable[[str], None]
) -> Iterator[tuple[RecordingGroup, NDArray[np.float32]]]:
    """At least one window for each group, so that a group without audio is recorded as done."""
    for group in groups:
        pieces = [np.zeros(0, np.float32)]
        for recording in group.recordings:
            try:
                pieces.append(read_samples(recording))
            except AudioError as error:
                warn(f"skipped {error}")
        for window in list(cut(np.concatenate(pieces))) or [np.zeros(RATE, np.float32)]:
            yield group, window


def _store(
    group: RecordingGroup, traces: Iterable[Trace | None], timestamps: bool, folder: Path
) -> None:
    entries = []
    for number, trace in enumerate(traces):
        if trace is None:
            continue
        name = f"{group.key}-{number}.npz"
        with replacing(folder / name) as stream:
            np.savez(
                stream,
                samples=trace.samples.astype(np.float16),
                states=trace.states.astype(np.float16),
                tokens=np.array(trace.tokens),
                hidden=trace.hidden.astype(np.float16),
            )
        entries.append([name, trace.language, timestamps, trace.text])
    write_whole(_index(folder, group), [json.dumps(entries)])
