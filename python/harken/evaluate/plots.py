"""The report's plots, as inline SVG that takes its colours from the page's style sheet."""

import math
from collections.abc import Iterator, Sequence

from harken.evaluate import figures
from harken.evaluate.summary import Json

_COLOURS = 6  # in report.css
_BAR_WIDTH = 220


def colour(name: str) -> str:
    """The class of a configuration, which is named by a letter."""
    return f"c{(ord(name) - ord('A')) % _COLOURS}"


def reach(figure: Json) -> float:
    """How far from zero a rate or its interval gets."""
    return max(abs(value) for value in [figure["rate"] or 0.0, *(figure["interval"] or ())])


def error_bar(score: Json, top: float) -> str:
    """The three kinds of error end to end, and the interval of their sum."""
    if score["rate"] is None:
        return ""
    scale, left, shapes = _BAR_WIDTH / (top or 1), 0.0, []
    for kind in ("substitutions", "insertions", "deletions"):
        width = scale * score[kind] / score["length"]
        shapes.append(
            f'<rect class="{kind}" x="{left:.1f}" y="3" width="{width:.1f}" height="14"/>'
        )
        left += width
    if score["interval"]:
        shapes.append(_whisker(*(scale * end for end in score["interval"])))
    return _strip(shapes)


def difference_bar(score: Json, top: float) -> str:
    """A difference and its interval, about a line at zero."""

    def x(rate: float) -> float:
        return _BAR_WIDTH / 2 * (1 + rate / (top or 1))

    difference = score["difference"]
    shapes = [f'<path class="zero" d="M{x(0)} -7V27"/>']
    if difference["interval"]:
        shapes.append(_whisker(*map(x, difference["interval"])))
    shapes.append(f'<circle cx="{x(difference["rate"]):.1f}" cy="10" r="4.5"/>')
    return _strip(shapes, colour(score["configuration"]))


def noise_curves(lines: Sequence[Sequence[Json]], top: float) -> Iterator[str]:
    """Error against level, with a line and a band for each configuration."""
    left, right, head, foot = 48, 490, 12, 232
    step = _round_step(top / 5)
    ticks = max(math.ceil(top / step), 1)
    # The levels are to scale, and the clean score stands one mean gap before them.
    snrs = [score["snr"] for score in lines[0][1:]]
    clean = snrs[0] + ((snrs[0] - snrs[-1]) / (len(snrs) - 1) if len(snrs) > 1 else 1)
    xs = [
        left + 16 + (right - left - 32) * (clean - s) / (clean - snrs[-1]) for s in (clean, *snrs)
    ]

    def y(rate: float) -> float:
        return foot - (foot - head) * rate / (ticks * step)

    def path(rates: Sequence[float]) -> list[str]:
        return [f"{x:.1f},{y(rate):.1f}" for x, rate in zip(xs, rates, strict=True)]

    yield '<svg class="curves" viewBox="0 0 500 276" role="img" aria-label="Error against noise">'
    for rate in (step * tick for tick in range(ticks + 1)):
        yield f'<path class="grid" d="M{left} {y(rate):.1f}H{right}"/>'
        yield f'<text class="scale" x="{left - 8}" y="{y(rate) + 4:.1f}">{100 * rate:g}%</text>'
    for x, score in zip(xs, lines[0], strict=True):
        yield f'<text x="{x:.1f}" y="{foot + 18}">{figures.level(score)}</text>'
    yield f'<text x="{(left + right) / 2}" y="{foot + 38}">Signal-to-noise ratio</text>'
    for line in lines:
        name, rates = line[0]["configuration"], [score["rate"] or 0.0 for score in line]
        yield f'<g class="{colour(name)}">'
        if line[0]["interval"]:
            lows, highs = (path([score["interval"][end] for score in line]) for end in (0, 1))
            yield f'<polygon points="{" ".join([*lows, *reversed(highs)])}"/>'
        yield f'<polyline points="{" ".join(path(rates))}"/>'
        for x, rate in zip(xs, rates, strict=True):
            tip = f"<title>{name}: {figures.percent(rate)}</title>"
            yield f'<circle cx="{x:.1f}" cy="{y(rate):.1f}" r="3.5">{tip}</circle>'
        yield "</g>"
    yield "</svg>"


def _round_step(least: float) -> float:
    least = max(least, 0.001)
    power = 10.0 ** math.floor(math.log10(least))
    return next(power * factor for factor in (1, 2, 5, 10, 20) if power * factor >= least)


def _whisker(low: float, high: float) -> str:
    return f'<path class="whisker" d="M{low:.1f} 6v8m0 -4H{high:.1f}m0 -4v8"/>'


def _strip(shapes: list[str], style: str = "") -> str:
    size = f'width="{_BAR_WIDTH}" height="20"'
    return f'<svg class="{style}" {size} aria-hidden="true">{"".join(shapes)}</svg>'
