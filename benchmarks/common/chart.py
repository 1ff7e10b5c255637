"""Panels of horizontal bars, as SVG that reads on a light or a dark page."""

from collections.abc import Mapping
from html import escape

COLUMNS = 2
PANEL_WIDTH, LABEL_WIDTH, BAR_WIDTH, ROW = 420, 150, 200, 22


def bar_chart(title: str, panels: Mapping[str, Mapping[str, float]], highlight: str) -> str:
    """The panels go down each column in turn."""
    rows = -(-len(panels) // COLUMNS)
    panel_height = ROW * (2 + max(map(len, panels.values())))
    parts = [f'<text x="12" y="24" font-size="15" font-weight="bold">{escape(title)}</text>']
    for index, (heading, bars) in enumerate(panels.items()):
        left, top = 12 + index // rows * PANEL_WIDTH, 56 + index % rows * panel_height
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
    size = f'width="{COLUMNS * PANEL_WIDTH}" height="{30 + rows * panel_height}"'
    style = 'font-family="sans-serif" font-size="12" fill="#1f2328"'
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" {size} {style}>',
            f'<rect {size} fill="#fff"/>',
            *parts,
            "</svg>\n",
        ]
    )
