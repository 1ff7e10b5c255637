"""The scoreboard as Markdown."""

from collections.abc import Callable, Mapping

from benchmarks.common.report import percent, print_table
from benchmarks.common.speech import Clip
from benchmarks.scoreboard.board import Board, Comparison
from benchmarks.scoreboard.differences import error_count, error_rate, units
from benchmarks.scoreboard.runs import DETECTED, SIDES, SLOW_SIDES, Run
from benchmarks.scoreboard.timing import Timing
from harken.evaluate.scoring import align

LONGEST_WHOLE_TEXT = 400  # characters; of a longer one, only the differences are shown
EXCERPT_CONTEXT, EXCERPT_UNITS = 3, 80


def print_rates(model: str, board: Board) -> None:
    def rate(set_name: str, run: Run) -> str:
        transcripts = board.transcripts(set_name, run)
        return f"{percent(error_rate(set_name, transcripts))} ({len(transcripts)})"

    _print_grid(f"{model}: error rates (clips)", board, board.runs, rate)


def print_differences(model: str, board: Board) -> None:
    for side in SIDES:
        if rows := [_difference_row(each) for each in board.comparisons if each.side == side]:
            header = ["set", "as", "language", "clips", "default", side, "points", "95% interval"]
            print_table(f"{model}: default less {side}, on the clips that both have", header, rows)


def print_languages(model: str, board: Board) -> None:
    def right(set_name: str, run: Run) -> str:
        transcripts = board.transcripts(set_name, run)
        count = sum(each.language == clip.language for clip, each in transcripts.items())
        return f"{count / len(transcripts):.0%} ({count} of {len(transcripts)})"

    runs = [run for run in board.runs if run.language == DETECTED]
    _print_grid(f"{model}: right languages", board, runs, right)


def print_times(model: str, board: Board) -> None:
    def mean(set_name: str, run: Run) -> str:
        results = board.results[set_name, run].values()
        times = [result.seconds for result in results if result.seconds is not None]
        return f"{sum(times) / len(times):.2f} ({len(times)})" if times else ""

    _print_grid(f"{model}: seconds for a clip, as cached (clips timed)", board, board.runs, mean)


def print_timings(model: str, timings: Mapping[str, Timing]) -> None:
    rows = [
        [name, each.clips, *(f"{time:.2f}" for time in (each.given, each.detected, each.exact))]
        for name, each in timings.items()
    ]
    if rows:
        header = ["set", "clips", "default, given", "default, detected", "exact, given"]
        print_table(f"{model}: seconds for a clip, timed in turns", header, rows)


def print_worst(model: str, board: Board, count: int) -> None:
    """For each side and set, the clips on which some run of the default is furthest behind."""
    for side in SIDES:
        rows = []
        for set_name in board.set_names:
            paired = [c for c in board.comparisons if (c.set_name, c.side) == (set_name, side)]
            worse = [row for comparison in paired for row in _worse_rows(board, comparison)]
            by_clip: dict[str, tuple] = {}
            for row in sorted(worse, key=lambda row: -row[0]):
                by_clip.setdefault(row[1], row)
            rows += list(by_clip.values())[:count]
        if rows:
            header = ["more errors", "clip", "run", "reference", "default", side]
            print_table(f"{model}: where the default is furthest behind {side}", header, rows)


def _print_grid(title: str, board: Board, runs: list[Run], cell: Callable[[str, Run], str]) -> None:
    rows = [
        [name, *(cell(name, run) if (name, run) in board.results else "" for run in runs)]
        for name in board.set_names
    ]
    if rows and runs:
        print_table(title, ["set", *map(_label, runs)], rows)


def _label(run: Run) -> str:
    side = run.side if run.side in SLOW_SIDES else f"{run.side} {run.mode}"
    return f"{side}, {run.language}"


def _difference_row(comparison: Comparison) -> list[object]:
    run, paired = comparison.run, comparison.difference
    ends = [f"{100 * end:+.2f}" for end in paired.interval or ()]
    return [
        *(comparison.set_name, run.mode, run.language, paired.clips),
        *(percent(paired.ours), percent(paired.theirs), f"{100 * paired.excess:+.2f}"),
        " to ".join(ends) or "too few clips",
    ]


def _worse_rows(board: Board, comparison: Comparison) -> list[tuple]:
    set_name, run = comparison.set_name, comparison.run
    theirs = board.transcripts(set_name, run.counterpart(comparison.side))
    rows = []
    for clip, ours in board.transcripts(set_name, run).items():
        if clip not in theirs:
            continue
        more = error_count(set_name, clip, ours) - error_count(set_name, clip, theirs[clip])
        if more > 0:
            how = f"{run.mode}, {run.language} {ours.language}"
            rows.append(
                (more, clip.name, how, *_texts(set_name, clip, ours.text, theirs[clip].text))
            )
    return rows


def _texts(set_name: str, clip: Clip, ours: str, theirs: str) -> list[str]:
    if len(clip.text) <= LONGEST_WHOLE_TEXT:
        return [" ".join(text.split()) for text in (clip.text, ours, theirs)]
    sides = [units(set_name, text, clip.language) for text in (ours, theirs)]
    pairs = align(*sides)
    differing = {
        place + offset
        for place, (i, j) in enumerate(pairs)
        if i is None or j is None or sides[0][i] != sides[1][j]
        for offset in range(-EXCERPT_CONTEXT, EXCERPT_CONTEXT + 1)
    }
    stretches: list[list[int]] = []
    for place in sorted(differing & set(range(len(pairs)))):
        if place - 1 not in differing or not stretches:
            stretches.append([])
        stretches[-1].append(place)
    shown = sorted(sorted(stretches, key=len)[-3:])

    def excerpt(side: int) -> str:
        indices = ([pairs[place][side] for place in each[:EXCERPT_UNITS]] for each in shown)
        return " ... ".join(
            " ".join(sides[side][index] for index in each if index is not None) for each in indices
        )

    return ["(long: the three widest differences follow)", excerpt(0), excerpt(1)]
