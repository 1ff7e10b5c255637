"""Times a few clips afresh, taking turns, since cached times come from other runs."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from benchmarks.common.speech import Clip
from benchmarks.scoreboard.runs import DEFAULT, DETECTED, EXACT, FILES, GIVEN, Run
from benchmarks.scoreboard.store import Result

TIMED_RUNS = (Run(DEFAULT, FILES, GIVEN), Run(DEFAULT, FILES, DETECTED), Run(EXACT, FILES, GIVEN))


@dataclass(frozen=True)
class Timing:
    """Mean seconds for a clip."""

    clips: int
    given: float
    detected: float
    exact: float


def time_in_turns(
    clips: list[Clip], transcribe: Callable[[Run, Clip], Result], deadline: float
) -> Timing | None:
    rows = []
    for clip in clips:
        if time.monotonic() >= deadline:
            break
        if not rows:
            transcribe(TIMED_RUNS[0], clip)  # to warm up
        rows.append([transcribe(run, clip).seconds for run in TIMED_RUNS])
    means = (sum(column) / len(rows) for column in zip(*rows, strict=True))
    return Timing(len(rows), *means) if rows else None
