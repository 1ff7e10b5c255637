"""Word latency as one HTML page, without scripts or outside assets.

The recording is laid out in lines of ten seconds. A browser draws only the lines in view, so an
hour stays quick, and the browser's own search finds any word.
"""

import math
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from html import escape
from importlib.resources import files
from typing import TypeAlias

from harken.profiling.latency import CAUSES, WordLatency
from harken.profiling.profile import Span, summarise

Runs: TypeAlias = Mapping[str, Sequence[WordLatency]]
Stages: TypeAlias = Mapping[str, Sequence[Span]]

_LINE_SECONDS = 10
# In the units of the drawings.
_WIDTH, _LEFT, _PLOT_WIDTH = 1100, 44, 980
_TOP, _PLOT_HEIGHT = 10, 84
_BASE = _TOP + _PLOT_HEIGHT
_LANES, _LANE_HEIGHT, _LETTER_WIDTH = 4, 15, 7.4


def timeline(
    name: str, start: float, end: float, runs: Runs, stages: Stages | None = None
) -> Iterator[str]:
    """The page in pieces. `runs` has the words of each configuration, under its label.

    `stages` has the spans of those that ran in real time, counted from `start`.
    """
    style = files(__package__).joinpath("timeline.css").read_text(encoding="utf-8")
    yield f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Word latency: {escape(name)}</title>
<style>{style}</style>
<h1>Word latency</h1>
<p class="note">{escape(name)}, {_clock(start)} to {_clock(end)}. Seconds from a word's end until it
<span class="key shown">first showed</span> and until it was
<span class="key confirmed">confirmed</span>.</p>
"""
    ceiling = _ceiling(runs)
    lines: dict[int, dict[str, list[WordLatency]]] = defaultdict(lambda: defaultdict(list))
    for label, words in runs.items():
        for word in words:
            lines[int(word.start // _LINE_SECONDS)][label].append(word)
    work: dict[tuple[int, str], list[Span]] = defaultdict(list)
    for label, spans in (stages or {}).items():
        for span in spans:
            if not span.node and not span.name.endswith("update"):
                placed = span._replace(start=start + span.start)
                for number in {
                    int(t // _LINE_SECONDS) for t in (placed.start, placed.start + span.duration)
                }:
                    work[number, label].append(placed)
    for label, words in runs.items():
        yield f"<section><h2>{escape(label)}</h2>\n"
        if words:
            yield _summary(words)
            yield from _overview(words, start, end, ceiling)
        else:
            yield '<p class="note">No words were confirmed.</p>'
        yield "</section>\n"
    if lines:
        yield '<h2>Word by word</h2><p class="note">Click an overview to go to that moment, '
        yield "and point at a word for its figures. Each bar is a word's delay by cause, and the "
        yield "blue line is when it first showed. Red is off the scale.</p>\n"
    for number, line in sorted(lines.items()):
        begin = number * _LINE_SECONDS
        yield f'<section class="line" id="t{begin}"><a href="#" title="To the top">'
        yield f"{_clock(begin)}</a>\n"
        for label, words in line.items():
            if len(runs) > 1:
                yield f"<h3>{escape(label)}</h3>"
            yield from _line(words, begin, ceiling)
            if (number, label) in work:
                yield from _stages(work[number, label], begin)
        yield "</section>\n"
    yield "</html>\n"


def _ceiling(runs: Runs) -> int:
    """The top of every chart. A few very late words are cut off, or they would flatten the rest."""
    tops = (summarise([word.confirmed for word in words]).p99 for words in runs.values() if words)
    return max(math.ceil(max(tops, default=1)), 1)


def _summary(words: Sequence[WordLatency]) -> str:
    rows = f"<tr><th>{len(words):,} words<th>mean<th>p50<th>p95<th>p99<th>worst"
    for kind, title in (("shown", "First shown"), ("confirmed", "Confirmed")):
        seconds = [getattr(word, kind) for word in words]
        timing = summarise(seconds)
        figures = (timing.total / timing.count, timing.p50, timing.p95, timing.p99, max(seconds))
        rows += f'<tr><th><span class="key {kind}">{title}</span>'
        rows += "".join(f"<td>{figure:.2f} s" for figure in figures)
    return f"<table>{rows}</table>\n" + (_causes(words) if words[0].latency_causes else "")


def _causes(words: Sequence[WordLatency]) -> str:
    means = {c: sum(word.latency_causes[c] for word in words) / len(words) for c in CAUSES}
    bar = keys = ""
    for cause, seconds in means.items():
        bar += f'<span class="{cause}" style="flex: {max(seconds, 0):.4f}"></span>'
        keys += f'<span class="key {cause}">{CAUSES[cause]}: {seconds:.2f} s</span> '
    return f'<div class="causes">{bar}</div><p class="note keys">{keys}</p>\n'


def _overview(words: Sequence[WordLatency], start: float, end: float, top: int) -> Iterator[str]:
    def x(time: float) -> float:
        return _LEFT + _PLOT_WIDTH * (min(max(time, start), end) - start) / (end - start)

    yield _chart(_BASE + 22, top)
    step = next((s for s in (1, 2, 5, 10, 30, 60, 120, 300, 600) if end - start <= 12 * s), 1800)
    for time in range(math.ceil(start / step) * step, int(end) + 1, step):
        yield f'<text class="tick" x="{x(time):.1f}" y="{_BASE + 17}">{_clock(time)}</text>'
    size = "dots" if len(words) < 1000 else "dots many"
    for kind in ("confirmed", "shown"):
        dots = "".join(f"M{x(w.end):.1f} {_y(getattr(w, kind), top):.1f}h0" for w in words)
        yield f'<path class="{size} {kind}" d="{dots}"/>'
    for begin in sorted({int(word.start // _LINE_SECONDS) * _LINE_SECONDS for word in words}):
        left, right = x(begin), x(begin + _LINE_SECONDS)
        yield (
            f'<a href="#t{begin}" tabindex="-1"><title>{_clock(begin)}</title><rect class="jump" '
            f'x="{left:.1f}" y="{_TOP}" width="{right - left:.1f}" height="{_PLOT_HEIGHT}"/></a>'
        )
    yield "</svg>\n"


def _line(words: Sequence[WordLatency], begin: int, top: int) -> Iterator[str]:
    scale = _PLOT_WIDTH / _LINE_SECONDS
    lefts = [_LEFT + (word.start - begin) * scale for word in words]
    lanes = list(_lanes(words, lefts))
    yield _chart(_BASE + (max(lanes) + 1) * _LANE_HEIGHT + 8, top)
    for word, left, lane in zip(words, lefts, lanes, strict=True):
        text = escape(word.word.strip())
        width = min(max((word.end - word.start) * scale - 2, 2), _WIDTH - left)
        causes = "".join(f"\n  {s:.2f} s {CAUSES[c]}" for c, s in word.latency_causes.items())
        yield (
            f"<g><title>{text}\nspoken {word.start:.2f} to {word.end:.2f} s\nfirst shown after "
            f"{word.shown:.2f} s\nconfirmed after {word.confirmed:.2f} s{causes}</title>"
        )
        below = 0.0
        for kind, seconds in (word.latency_causes or {"confirmed": word.confirmed}).items():
            bottom, y = _y(below, top), _y(below := below + seconds, top)
            if bottom - y >= 0.1:
                yield f'<rect class="{kind}" x="{left:.1f}" y="{y:.1f}" width="{width:.1f}" '
                yield f'height="{bottom - y:.1f}"/>'
        marks = [("shown", word.shown)] + [("cut", top)] * (word.confirmed > top)
        for kind, seconds in marks:
            yield f'<rect class="{kind}" x="{left:.1f}" y="{_y(seconds, top) - 1.5:.1f}" '
            yield f'width="{width:.1f}" height="3"/>'
        yield f'<text x="{left:.1f}" y="{_BASE + (lane + 1) * _LANE_HEIGHT}">{text}</text></g>'
    yield "</svg>\n"


def _stages(spans: Sequence[Span], begin: int) -> Iterator[str]:
    """A row for the hypothesis model, and one for the main model. Encoder passes are taller."""
    scale = _PLOT_WIDTH / _LINE_SECONDS
    yield f'<svg viewBox="0 0 {_WIDTH} {2 * _LANE_HEIGHT + 4}">'
    for row, title in enumerate(("fast", "main"), 1):
        yield f'<text class="scale" x="{_LEFT - 6}" y="{row * _LANE_HEIGHT}">{title}</text>'
    for span in spans:
        row, kind = (1, "shown") if span.name.startswith("hypothesis_") else (2, "confirmed")
        height = 12 if span.name.endswith("encoder") else 6
        first, last = (
            max(span.start - begin, 0),
            min(span.start + span.duration - begin, _LINE_SECONDS),
        )
        yield (
            f'<rect class="{kind}" x="{_LEFT + first * scale:.1f}" '
            f'y="{row * _LANE_HEIGHT - height}" width="{(last - first) * scale:.2f}" '
            f'height="{height}"><title>{span.name}: {1000 * span.duration:.0f} ms</title></rect>'
        )
    yield "</svg>\n"


def _lanes(words: Sequence[WordLatency], lefts: Sequence[float]) -> Iterator[int]:
    """For each word, the highest row of labels that has room for it."""
    ends = [0.0] * _LANES
    for word, left in zip(words, lefts, strict=True):
        lane = ends.index(next((end for end in ends if end <= left), min(ends)))
        letters = sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in word.word.strip())
        ends[lane] = left + letters * _LETTER_WIDTH + 3
        yield lane


def _chart(height: int, top: int) -> str:
    """The opening of an SVG chart, with its scale of seconds."""
    grid = "".join(
        f'<path class="grid" d="M{_LEFT} {_y(seconds, top):g}h{_PLOT_WIDTH}"/>'
        f'<text class="scale" x="{_LEFT - 6}" y="{_y(seconds, top) + 4:g}">{seconds:g} s</text>'
        for seconds in (0, top / 2, top)
    )
    return f'<svg viewBox="0 0 {_WIDTH} {height}">{grid}'


def _y(seconds: float, top: int) -> float:
    return _BASE - _PLOT_HEIGHT * min(max(seconds / top, 0), 1)


def _clock(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02d}:{rest:02d}" if hours else f"{minutes}:{rest:02d}"
