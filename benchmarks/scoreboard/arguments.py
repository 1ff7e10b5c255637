"""The scoreboard's command line."""

import argparse
from pathlib import Path

from benchmarks.common.arguments import add_harken_options, add_peers, benchmark_parser
from benchmarks.engines.adapters import FASTER_WHISPER
from benchmarks.scoreboard.runs import BASELINE, DEFAULT, EXACT, LANGUAGE_SETTINGS, MODES, SIDES
from benchmarks.scoreboard.sets import DERIVED_SETS, SCORING_SETS, TUNING_SETS

WHOLE = {
    "models": ["base", "small", "medium", "turbo"],
    "sets": SCORING_SETS,
    "sides": [DEFAULT, EXACT, FASTER_WHISPER],
    "stream_share": 1,
}
TUNING = {
    "models": ["base", "turbo"],
    "sets": TUNING_SETS,
    "sides": [DEFAULT, EXACT],
    "stream_share": 1 / 3,
}


def parse_arguments(description: str | None) -> argparse.Namespace:
    parser = benchmark_parser(description, WHOLE["models"])
    add = parser.add_argument
    add("--tuning", action="store_true", help="the ten-minute check, on train speech only")
    sets = [*SCORING_SETS, *DERIVED_SETS, *TUNING_SETS]
    add("--sets", nargs="+", choices=sets, metavar="SET", help=f"of {', '.join(sets)}")
    add("--clips", type=_count, metavar="N", help="only the first N clips of each set")
    add("--sides", nargs="+", choices=SIDES, help="those to run; cached slow sides always count")
    add("--modes", nargs="+", choices=MODES, default=MODES)
    add("--language", nargs="+", choices=LANGUAGE_SETTINGS, default=LANGUAGE_SETTINGS)
    add("--stream-share", type=float, metavar="SHARE", help="stream only this part of each set")
    add("--minutes", type=float, default=15, help="start no clip after this long (default: 15)")
    add("--timed-clips", type=_count, default=4, metavar="N", help="for speed limits (default: 4)")
    add("--worst", type=_count, default=3, metavar="N", help="clips shown of a set (default: 3)")
    add("--refresh", action="store_true", help="first discard what is cached for these runs")
    add("--baseline-python", type=Path, help="a Python with another version of Harken, to compare")
    add_harken_options(parser)
    add_peers(parser, required=False)

    parser.set_defaults(**(TUNING if parser.parse_args().tuning else WHOLE))
    args = parser.parse_args()
    if args.tuning and not set(args.sets) <= set(TUNING_SETS):
        parser.error(f"--tuning takes only the sets {' and '.join(TUNING_SETS)}")
    if args.baseline_python and args.sides is parser.get_default("sides"):
        args.sides = [*args.sides, BASELINE]
    if BASELINE in args.sides and not args.baseline_python:
        parser.error(f"the side {BASELINE} needs --baseline-python")
    if args.baseline_python and not args.peer_models:
        parser.error("--baseline-python needs --peer-models, where its bundles are kept")
    if FASTER_WHISPER in args.sides and not (args.peer_models and args.peer_python):
        parser.error(f"give --peer-models and --peer-python, or --sides without {FASTER_WHISPER}")
    return args


def _count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text} is not a count")
    return int(text)
