"""The JSON document as tables for a terminal."""

from collections.abc import Iterator

from harken.evaluate import figures
from harken.evaluate.summary import Json


def as_text(document: Json) -> str:
    return "\n\n".join(_sections(document)) + "\n"


def _sections(document: Json) -> Iterator[str]:
    yield f"{document['manifest']}: {figures.extent(document)}"
    if document["unreadable"]:
        yield figures.unreadable(document)
    yield _table(
        ["", "Configuration", "Real-time factor"],
        [[c["name"], c["label"], figures.speed(c)] for c in document["configurations"]],
    )
    scores = figures.clean_scores(document)
    yield _table(
        ["", "Measure", "Rate", "95% interval", "Sub", "Ins", "Del", "Of", "Repeated 5-grams"],
        [_score_row(score) for score in scores],
    )
    if compared := [score for score in scores if score["difference"]]:
        yield _table(
            ["", "Against A", "Points", "95% interval", "Clips better", "Clips worse", "Verdict"],
            [_difference_row(score) for score in compared],
        )
    for noise, lines in figures.curves(document).items():
        yield _table(
            ["", f"Noise: {noise}", *map(figures.level, lines[0])],
            [[*_names(line[0]), *(figures.percent(s["rate"]) for s in line)] for line in lines],
        )


def _names(score: Json) -> list[str]:
    return [score["configuration"], figures.title(score)]


def _score_row(score: Json) -> list[str]:
    counts = "substitutions", "insertions", "deletions", "length", "repeated_5grams"
    rate = figures.percent(score["rate"]), figures.span(score["interval"])
    return [*_names(score), *rate, *(str(score[count]) for count in counts)]


def _difference_row(score: Json) -> list[str]:
    difference = score["difference"]
    return [
        *_names(score),
        figures.points(difference["rate"]),
        figures.span(difference["interval"], "+"),
        str(difference["clips_better"]),
        str(difference["clips_worse"]),
        figures.verdict(difference),
    ]


def _table(header: list[str], rows: list[list[str]]) -> str:
    """Two columns of names, then figures."""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    return "\n".join(
        "  ".join(f"{cell:{'<' if i < 2 else '>'}{widths[i]}}" for i, cell in enumerate(row))
        for row in [header, *rows]
    )
