from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from harken.errors import HarkenError
from harken.results import Segment, Transcript
from harken.shutdown import Watch

BUNDLE_FORMAT: int

class _Reader(Protocol):
    def read(self) -> tuple[NDArray[np.float32], int] | None: ...

class Model:
    def __init__(self, bundle: Path, threads: int, /) -> None: ...
    def close(self) -> None: ...
    def build_silence_cache(self, clips: Sequence[NDArray[np.float32]], file: Path, /) -> None: ...
    def check_silence_cache(self, clip: NDArray[np.float32], /) -> tuple[float, str]: ...

class Pipeline:
    def __init__(
        self,
        model: Model,
        options: str,
        next_reader: Callable[[], _Reader | None],
        progress: Callable[[float], object] | None,
        cancel: Watch,
        /,
    ) -> None: ...
    def next(self) -> tuple[int, Segment | Transcript | HarkenError] | None: ...

def load_runtime(library: Path, /) -> None: ...
def check_options(options: str, /) -> None: ...
def cut_cues(
    segments: Sequence[Segment],
    line_width: int | None,
    line_count: int | None,
    duration: float | None,
    /,
) -> list[tuple[float, float, tuple[str, ...], str | None]]: ...
