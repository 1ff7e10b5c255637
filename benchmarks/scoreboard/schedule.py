"""Fills in the missing results, in an order that is fair wherever it is stopped."""

import math
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from benchmarks.common.speech import Clip
from benchmarks.engines.adapters import SAMPLE_RATE, WINDOW_SAMPLES
from benchmarks.scoreboard.runs import STREAMS, Run
from benchmarks.scoreboard.store import Result, Store


@dataclass(frozen=True)
class Task:
    run: Run
    set_name: str
    clip: Clip


def plan(sets: Mapping[str, list[Clip]], runs: list[Run], stream_share: float = 1) -> list[Task]:
    """The sets advance by a like number of windows, and a clip's runs come together."""
    due = []
    for set_name, clips in sets.items():
        windows, streamed = 0, math.ceil(stream_share * len(clips))
        for index, clip in enumerate(clips):
            windows += math.ceil(clip.seconds * SAMPLE_RATE / WINDOW_SAMPLES)
            wanted = (run for run in runs if run.mode != STREAMS or index < streamed)
            due += [(windows, Task(run, set_name, clip)) for run in wanted]
    return [task for _, task in sorted(due, key=lambda each: each[0])]


def fill(
    store: Store, tasks: list[Task], transcribe: Callable[[Run, Clip], Result], deadline: float
) -> int:
    """Start no task after `deadline`, on the monotonic clock. Returns how many are left."""
    left = 0
    for task in tasks:
        run, set_name, clip = task.run, task.set_name, task.clip
        if store.get(run, set_name, clip):
            continue
        if time.monotonic() >= deadline:
            left += 1
            continue
        result = transcribe(run, clip)
        store.add(run, set_name, clip, result)
        what = f"{run.side}, {run.mode}, language {run.language}, {clip.name}"
        print(f"{what}: {result.seconds:.1f} s", file=sys.stderr, flush=True)
    return left
