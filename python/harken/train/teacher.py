"""Has a model transcribe windows, and records its encoder's and decoder's states along the text."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from harken import Model, _core
from harken.options.table import to_json

_BATCH_WINDOWS = 18

Key = TypeVar("Key")


@dataclass(frozen=True)
class Trace:
    samples: NDArray[np.float32]
    language: str
    text: str
    states: NDArray[np.float32]  # the encoder's output: frames x width
    tokens: list[int]  # after the prompt, with the end token
    frames: list[int]  # where the decoder attended most as it chose each token
    hidden: NDArray[np.float32]  # its last hidden state at that point: tokens x width


def trace_windows(
    model: Model, windows: Iterable[tuple[Key, NDArray[np.float32]]], **options: Any
) -> Iterator[tuple[Key, Trace | None]]:
    """Each window's trace, in order; None unless one greedy pass gave it sound text."""
    waiting = iter(windows)
    while batch := list(islice(waiting, _BATCH_WINDOWS)):
        traces = _core.tools.trace(model.core, [audio for _, audio in batch], to_json(options))
        for (key, samples), trace in zip(batch, traces, strict=True):
            yield key, Trace(samples, *trace) if trace else None
