"""What a profile holds, and the figures that follow from it. Times are in seconds."""

import json
import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from operator import attrgetter
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from harken import _core
from harken.errors import OptionError
from harken.files import replacing


class _SpanFields(NamedTuple):
    name: str
    start: float
    duration: float
    thread: int
    node: str


class Span(_SpanFields):
    """One run of a stage; or, if it has a `node` in the graph, of an operator of type `name`.

    `cpu` and `call` are attributes beside the tuple's five fields.
    """

    cpu: float = 0.0
    call: str = ""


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


@dataclass(kw_only=True)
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
    if TYPE_CHECKING:  # no field, since it can be neither copied nor pickled
        _recorded: _core.Profile | None = field(init=False)
    else:
        _recorded = None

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

    @cached_property
    def report(self) -> dict[str, Any]:
        """The causes of the time and of each word's delay, and the table of operators."""
        if self._recorded is None:
            raise OptionError("only the profile of a block that has ended has a report")
        return dict(json.loads(self._recorded.report()))

    def write_trace(self, path: str | os.PathLike[str]) -> None:
        """Write the spans as a Chrome trace, which Perfetto opens: all of it, or nothing."""
        with replacing(path) as file:
            (self._recorded or self._from_spans()).write_trace(file.write)

    def fill(self, recorded: _core.Profile) -> None:
        """For the recorder."""
        spans = []
        for name, start, duration, thread, node, cpu, call in recorded.spans():
            spans.append(span := Span(name, start, duration, thread, node))
            span.cpu, span.call = cpu, call
        self.spans = tuple(sorted(spans, key=attrgetter("start")))
        self.counters, self._recorded = recorded.counters, recorded

    def _from_spans(self) -> _core.Profile:
        spans = [span._asdict() | {"cpu": span.cpu, "call": span.call} for span in self.spans]
        operators = [{"span": span, "node": span["node"]} for span in spans if span["node"]]
        stages = [span for span in spans if not span["node"]]
        return _core.Profile(json.dumps({"spans": stages, "operators": operators}))

    def __getstate__(self) -> dict[str, Any]:
        """A copy for another process has the figures, and its trace has only the spans."""
        return self.__dict__ | {"_recorded": None}
