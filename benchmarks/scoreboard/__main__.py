"""Harken's defaults against the same model with every shortcut off, and against faster-whisper.

Every result is cached, so running the same command again goes on from where it stopped.
"""

import argparse
import hashlib
import json
import time
from collections.abc import Mapping

from benchmarks.common.report import Limits
from benchmarks.common.speech import Clip
from benchmarks.scoreboard import tables
from benchmarks.scoreboard.arguments import parse_arguments
from benchmarks.scoreboard.board import Board
from benchmarks.scoreboard.engines import Engines
from benchmarks.scoreboard.runs import BASELINE, DEFAULT, EXACT, FILES, SLOW_SIDES, runs_of
from benchmarks.scoreboard.schedule import fill, plan
from benchmarks.scoreboard.sets import load_ordered
from benchmarks.scoreboard.store import Store
from benchmarks.scoreboard.timing import Timing, time_in_turns
from benchmarks.scoreboard.verdicts import accuracy_verdicts, is_closely_held, speed_verdicts


def cache_keys(args: argparse.Namespace, engines: Engines) -> dict[str, str]:
    keys = {}
    if DEFAULT in args.sides:
        keys[DEFAULT] = engines.build(DEFAULT)
        if args.options:
            options = json.dumps(dict(args.options), sort_keys=True)
            keys[DEFAULT] += "-" + hashlib.sha256(options.encode()).hexdigest()[:8]
    if args.baseline_python:
        keys[BASELINE] = engines.build(BASELINE)
    return keys


def clips_to_time(
    args: argparse.Namespace, model: str, sets: Mapping[str, list[Clip]]
) -> dict[str, list[Clip]]:
    if DEFAULT not in args.sides or FILES not in args.modes:
        return {}
    held = (name for name in sets if is_closely_held(model, name))
    return {name: clips for name in held if (clips := sets[name][: args.timed_clips])}


def judge(model: str, board: Board, timings: Mapping[str, Timing], limits: Limits) -> None:
    for each in board.comparisons:
        for met, limit in accuracy_verdicts(
            model, each.set_name, each.run.mode, each.side, each.difference
        ):
            limits.check(met, f"{model}, {each.title}, {each.difference.clips} clips: {limit}")
    for name, timing in timings.items():
        for met, limit in speed_verdicts(timing):
            limits.check(met, f"{model}, {name}, {timing.clips} clips: {limit}")


def note_older_exact(model: str, board: Board, build: str) -> None:
    """The exact side is too slow to redo for each build, but a change to the guards moves it."""
    older = {
        (set_name, clip)
        for (set_name, run), results in board.results.items()
        for clip, result in results.items()
        if run.side == EXACT and result.build != build
    }
    if older:
        print(f"- {model}: {len(older)} clips of {EXACT} were cached by another build of Harken")


def score_model(
    args: argparse.Namespace,
    model: str,
    sets: Mapping[str, list[Clip]],
    deadline: float,
    limits: Limits,
) -> None:
    runs = runs_of(args.sides, args.modes, args.language)
    to_time = clips_to_time(args, model, sets)
    with Engines(args, model) as engines:
        keys = cache_keys(args, engines)
        store = Store(args.cache, model, keys, args.threads)
        for name in sets if args.refresh else ():
            for run in runs:
                store.clear(run, name)
        timings = {
            name: timing
            for name, clips in to_time.items()
            if (timing := time_in_turns(clips, engines.transcribe, deadline))
        }
        left = fill(store, plan(sets, runs, args.stream_share), engines.transcribe, deadline)

    board = Board(store, sets, runs_of([*keys, *SLOW_SIDES], args.modes, args.language))
    tables.print_rates(model, board)
    tables.print_differences(model, board)
    tables.print_languages(model, board)
    tables.print_times(model, board)
    tables.print_timings(model, timings)
    tables.print_worst(model, board, args.worst)
    judge(model, board, timings, limits)
    if DEFAULT in keys:
        note_older_exact(model, board, engines.build(DEFAULT))
        if not any(each.side in SLOW_SIDES for each in board.comparisons):
            limits.check(False, f"{model} was not judged, since no slow side has its clips")
    if untimed := [name for name in to_time if name not in timings]:
        limits.check(False, f"{model} was not timed on {', '.join(untimed)}, for lack of minutes")
    if left:
        limits.check(False, f"{model} is unfinished, with up to {left} transcripts to go")


def main() -> None:
    args = parse_arguments(__doc__)
    deadline = time.monotonic() + 60 * args.minutes
    sets = {name: load_ordered(args.speech, name)[: args.clips] for name in args.sets}
    limits = Limits()
    for model in args.models:
        score_model(args, model, sets, deadline, limits)
    limits.exit()


if __name__ == "__main__":
    main()
