"""Has a model transcribe windows, and records its encoder's and decoder's states along the text."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from harken import HarkenError, Model, Transcript, _core
from harken._core import Use
from harken.options.table import options_for, to_json

_SAMPLES_A_SEEK = 160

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
    started: deque[tuple[Key, NDArray[np.float32]]] = deque()

    def audios() -> Iterator[NDArray[np.float32]]:
        for window in windows:
            started.append(window)
            yield window[1]

    options |= {"temperature": 0, "drafter": None}
    for result in model.transcribe_many(audios(), **options):
        if isinstance(result, HarkenError):
            raise result
        key, samples = started.popleft()
        yield key, _trace(model, samples, result, options)


def _trace(
    model: Model, samples: NDArray[np.float32], result: Transcript, options: dict[str, Any]
) -> Trace | None:
    seeks = {segment.seek for segment in result.segments}  # several, if it was split or resumed
    if len(seeks) != 1 or result.dropped or result.warnings or not result.language:
        return None
    if result.segments[0].avg_logprob < options_for(Use.FILES)["logprob_threshold"].default:
        return None
    samples = samples[seeks.pop() * _SAMPLES_A_SEEK :]
    tokens = [token for segment in result.segments for token in segment.tokens]
    settings = to_json(options | {"language": result.language})
    recorded = _core.tools.trace(model._open(), samples, settings, tokens)
    return Trace(samples, result.language, result.text, *recorded)
