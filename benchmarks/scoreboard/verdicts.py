"""The scoreboard's limits."""

from collections.abc import Iterator
from typing import NamedTuple

from benchmarks.scoreboard.differences import Difference
from benchmarks.scoreboard.runs import EXACT, FILES, SLOW_SIDES, STREAMS
from benchmarks.scoreboard.sets import TUNING_SHORT
from benchmarks.scoreboard.timing import Timing

# turbo leans on its padding, most of all for short speech outside English.
CLOSELY_HELD = {"turbo": ("world", "talks", TUNING_SHORT)}
MARGINS = {FILES: 0.015, STREAMS: 0.025}
LEAST_SPEED_UP = 3.5
MOST_DETECTION_COST = 1.25


class Verdict(NamedTuple):
    met: bool
    limit: str


def is_closely_held(model: str, set_name: str) -> bool:
    return set_name in CLOSELY_HELD.get(model, ())


def accuracy_verdicts(
    model: str, set_name: str, mode: str, side: str, difference: Difference
) -> Iterator[Verdict]:
    points = f"{100 * difference.excess:+.2f} points from {side}"
    if side in SLOW_SIDES and difference.interval:
        yield Verdict(difference.interval[0] <= 0, f"{points}, no worse within the interval")
    if side == EXACT and is_closely_held(model, set_name):
        margin = MARGINS[mode]
        met = round(difference.excess, 9) <= margin
        yield Verdict(met, f"{points}, at most {100 * margin:+.1f}")


def speed_verdicts(timing: Timing) -> Iterator[Verdict]:
    gain, cost = timing.exact / timing.given, timing.detected / timing.given
    yield Verdict(
        gain >= LEAST_SPEED_UP, f"{gain:.2f}x as fast as {EXACT}, at least {LEAST_SPEED_UP}x"
    )
    yield Verdict(
        cost <= MOST_DETECTION_COST,
        f"{cost:.2f}x the time with no language, at most {MOST_DETECTION_COST}x",
    )
