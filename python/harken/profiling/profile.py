"""What a profile holds, and the figures that follow from it. Times are in seconds."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from harken import _core
from harken.files import replacing


class Span(NamedTuple):
    """One run of a stage; or, if it has a `node` in the graph, of an operator of type `name`."""

    name: str
    start: float
    duration: float
    thread: int
    node: str


@dataclass(frozen=True, slots=True)
class Timing:
    """A summary of durations."""

    count: int
    total: float
    p50: float
    p95: float
    p99: float


def summarise(seconds: Sequence[float]) -> Timing:
    return Timing(len(seconds), sum(seconds), *np.percentile(seconds, (50, 95, 99)).tolist())


@dataclass(slots=True, kw_only=True)
class Profile:
    """Made by `Model.profile`, and empty until its block ends.

    `cpu_seconds` counts the whole process, and `peak_memory` is the most bytes that the process
    has held since it started, or None where the system does not say.
    """

    spans: tuple[Span, ...] = field(default=(), repr=False)
    counters: dict[str, int] = field(default_factory=dict)
    wall_seconds: float = 0.0
    cpu_seconds: float = 0.0
    peak_memory: int | None = None

    @property
    def stages(self) -> dict[str, Timing]:
        """Each stage that ran, by name."""
        durations = defaultdict(list)
        for span in self.spans:
            if not span.node:
                durations[span.name].append(span.duration)
        return {name: summarise(seconds) for name, seconds in durations.items()}

    @property
    def tokens_per_step(self) -> float | None:
        """The tokens that a window gained from a pass of the decoder; None if there was none."""
        steps = self.counters.get("steps")
        return self.counters.get("tokens", 0) / steps if steps else None

    @property
    def cache_reuse(self) -> float | None:
        """The share of the windows' frames that needed no encoding; None if there was no window."""
        spared = self.counters.get("reused_frames", 0) + self.counters.get("silence_frames", 0)
        frames = spared + self.counters.get("encoded_frames", 0)
        return spared / frames if frames else None

    def write_trace(self, path: str | os.PathLike[str]) -> None:
        """Write the spans as a Chrome trace, which Perfetto opens: all of it, or nothing."""
        with replacing(path) as file:
            _core.write_trace(self.spans, file.write)
