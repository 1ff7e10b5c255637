"""Charts as SVG that reads on a light or a dark page."""

import math
from collections.abc import Mapping, Sequence
from html import escape
from typing import NamedTuple

COLUMNS = 2
PANEL_WIDTH, LABEL_WIDTH, BAR_WIDTH, ROW = 420, 150, 200, 22
COLOURS = ("#0969da", "#bc4c00", "#1a7f37", "#8250df", "#57606a", "#bf3989")


class Point(NamedTuple):
    series: str
    label: str
    x: float
    y: float


def bar_chart(title: str, panels: Mapping[str, Mapping[str, float]], highlight: str) -> str:
    """The panels go along each row in turn."""
    rows = -(-len(panels) // COLUMNS)
    panel_height = ROW * (2 + max(map(len, panels.values())))
    parts = [f'<text x="12" y="24" font-size="15" font-weight="bold">{escape(title)}</text>']
    for index, (heading, bars) in enumerate(panels.items()):
        left, top = 12 + index % COLUMNS * PANEL_WIDTH, 56 + index // COLUMNS * panel_height
        parts.append(f'<text x="{left}" y="{top}" font-weight="bold">{escape(heading)}</text>')
        for row, (label, value) in enumerate(bars.items(), 1):
            x, y = left + LABEL_WIDTH, top + row * ROW
            width = BAR_WIDTH * value / max(bars.values())
            colour = "#0969da" if label == highlight else "#afb8c1"
            parts += [
                f'<text x="{left}" y="{y}">{escape(label)}</text>',
                f'<rect x="{x}" y="{y - 13}" width="{width:.1f}" height="16" fill="{colour}"/>',
                f'<text x="{x + width + 6:.1f}" y="{y}">{value:.1f}</text>',
            ]
    return _svg(COLUMNS * PANEL_WIDTH, 30 + rows * panel_height, parts)


def scatter_chart(points: Sequence[Point], x_title: str, y_title: str, highlight: str) -> str:
    """The x axis is logarithmic, and the y axis starts at zero."""
    left, right, top, bottom = 56, 800, 40, 420
    low = math.floor(math.log2(min(point.x for point in points)))
    high = math.ceil(math.log2(max(point.x for point in points)))
    ceiling = 2 * math.ceil(max(point.y for point in points) / 2 + 0.1)

    def x_of(value: float) -> float:
        return left + (right - left) * (math.log2(value) - low) / (high - low)

    def y_of(value: float) -> float:
        return bottom - (bottom - top) * value / ceiling

    def text(x: float, y: float, words: object, more: str = 'text-anchor="middle"') -> str:
        return f'<text x="{x:.0f}" y="{y:.0f}" {more}>{escape(str(words))}</text>'

    parts = [text((left + right) / 2, bottom + 38, x_title)]
    parts.append(
        text(-(top + bottom) / 2, 18, y_title, 'text-anchor="middle" transform="rotate(-90)"')
    )
    for value in (2**power for power in range(low, high + 1)):
        parts.append(f'<path d="M{x_of(value):.0f} {top}V{bottom}" stroke="#e6e9ed"/>')
        parts.append(text(x_of(value), bottom + 18, f"{value:g}x"))
    for value in range(0, ceiling + 1, 2):
        parts.append(f'<path d="M{left} {y_of(value):.0f}H{right}" stroke="#e6e9ed"/>')
        parts.append(text(left - 16, y_of(value) + 4, value))

    series = list(dict.fromkeys([highlight, *(point.series for point in points)]))
    colours = dict(zip(series, COLOURS, strict=False))
    for index, name in enumerate(series):
        parts.append(f'<circle cx="{left + 160 * index}" cy="18" r="5" fill="{colours[name]}"/>')
        parts.append(text(left + 160 * index + 10, 22, name, ""))
    # The large dots come first, so that they hide no small one.
    for point in sorted(points, key=lambda point: point.series != highlight):
        x, y, colour = x_of(point.x), y_of(point.y), colours[point.series]
        is_main = point.series == highlight
        parts.append(
            f'<circle cx="{x:.0f}" cy="{y:.0f}" r="{6 if is_main else 4}" fill="{colour}"/>'
        )
        is_crowded_below = any(
            other.series == highlight and abs(x_of(other.x) - x) < 50 and 0 < y_of(other.y) - y < 25
            for other in points
        )
        style = 'font-weight="bold"' if is_main else 'font-size="10"'
        parts.append(
            text(
                x,
                y + (20 if is_main and not is_crowded_below else -9),
                point.label,
                f'text-anchor="middle" fill="{colour}" {style}',
            )
        )
    return _svg(right + 40, bottom + 52, parts)


def _svg(width: int, height: int, parts: list[str]) -> str:
    size = f'width="{width}" height="{height}"'
    style = 'font-family="sans-serif" font-size="12" fill="#1f2328"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} {style}>'
    return "\n".join([opening, f'<rect {size} fill="#fff"/>', *parts, "</svg>\n"])
