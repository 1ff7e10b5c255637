"""The JSON document as one page, which needs no script and no network."""

from collections.abc import Callable, Iterable, Iterator
from html import escape
from importlib.resources import files
from itertools import groupby
from pathlib import PurePath

from harken.evaluate import figures, plots
from harken.evaluate.differences import marked_up
from harken.evaluate.summary import Json

_CLIPS_SHOWN = 10
_KINDS = "substitutions", "insertions", "deletions"


def as_html(document: Json) -> Iterator[str]:
    name = escape(PurePath(document["manifest"]).name or document["manifest"])
    style = files("harken.evaluate").joinpath("report.css").read_text(encoding="utf-8")
    yield (
        '<!doctype html>\n<html lang="en"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>Evaluation of {name}</title><style>{style}</style>\n"
        f'<h1>Evaluation of {name}</h1><p class="note">{figures.extent(document)}</p>\n'
    )
    for part in (_remarks, _cards, _accuracy, _comparison, _noise, _worst, _disagreements):
        yield from part(document)
    maker = escape(f"Harken {document['harken'] or ''}".strip())
    method = document["bootstrap"]
    yield (
        f"<footer>{maker}. Text is scored after Whisper's normaliser. "
        f"Intervals hold the middle {method['level']:.0%} of {method['draws']:,} resamplings of "
        f"the {method['resampled']}. The real-time factor is wall time over audio time, without "
        "loading the model.</footer></html>\n"
    )


def _remarks(document: Json) -> Iterator[str]:
    if document["unreadable"]:
        yield f'<section class="alert"><h2>{figures.unreadable(document)}</h2>'
        yield _list(map(figures.failure, document["unreadable"]))
        yield "</section>\n"
    if document["notes"]:
        yield f'<section class="notes">{_list(document["notes"])}</section>\n'


def _cards(document: Json) -> Iterator[str]:
    yield '<div class="cards">'
    for each, score in zip(
        document["configurations"], figures.clean_scores(document), strict=False
    ):
        yield (
            f'<section class="{plots.colour(each["name"])}">'
            f"<h3>{_badge(each['name'])} {escape(each['label'])}</h3>"
            f'<p><span class="big">{figures.percent(score["rate"])}</span> '
            f"{escape(figures.title(score))}</p><dl>"
            f"<dt>95% interval</dt><dd>{figures.span(score['interval'])}</dd>"
            f"<dt>Real-time factor</dt><dd>{figures.speed(each)}</dd>"
            f"<dt>Threads</dt><dd>{each['threads']}</dd></dl></section>"
        )
    yield "</div>\n"


def _accuracy(document: Json) -> Iterator[str]:
    scores = figures.clean_scores(document)
    top = max(map(plots.reach, scores), default=0)

    def cells(score: Json) -> list[str]:
        return [
            f"<b>{figures.percent(score['rate'])}</b>",
            figures.span(score["interval"]),
            plots.error_bar(score, top),
            *(f"{score[count]:,}" for count in (*_KINDS, "length")),
            f"{score['repeated_5grams']:,} ({score['reference_repeated_5grams']:,})",
        ]

    keys = " ".join(f'<span class="key {kind}">{kind}</span>' for kind in _KINDS)
    yield _heading(
        "Accuracy",
        f"The bars show {keys} and the interval of their sum. Repeated 5-grams are the mark of "
        "a decoding loop; the references' own are in brackets.",
    )
    header = ["Rate", "95% interval", "", "Sub", "Ins", "Del", "Of", "Repeats"]
    yield from _score_table(header, scores, cells)


def _comparison(document: Json) -> Iterator[str]:
    scores = [score for score in figures.clean_scores(document) if score["difference"]]
    if not scores:
        return
    top = max(plots.reach(score["difference"]) for score in scores)

    def cells(score: Json) -> list[str]:
        difference = score["difference"]
        verdict = figures.verdict(difference)
        return [
            f"<b>{figures.points(difference['rate'])}</b>",
            figures.span(difference["interval"], "+"),
            plots.difference_bar(score, top),
            f"{difference['clips_better']:,}",
            f"{difference['clips_worse']:,}",
            f'<span class="verdict {verdict}">{verdict}</span>',
        ]

    yield _heading(
        "Against A",
        "The change in error rate, with both sides resampled on the same clips. Left of the line "
        "is better. An interval that crosses it leaves the matter unclear.",
    )
    header = ["Points", "95% interval", "", "Clips better", "Clips worse", "Verdict"]
    yield from _score_table(header, scores, cells)


def _noise(document: Json) -> Iterator[str]:
    curves = figures.curves(document)
    if not curves:
        return
    top = max(plots.reach(score) for lines in curves.values() for line in lines for score in line)
    about = f"{escape(figures.title(document['scores'][0]))}, with 95% intervals as bands."
    if len(document["configurations"]) > 1:
        about += " A coloured figure is clearly better or worse than A's."
    yield _heading("Noise", about)
    yield '<div class="panels">'
    for noise, lines in curves.items():
        yield f"<section><h3>{escape(noise)}</h3>"
        yield from plots.noise_curves(lines, top)
        yield f"<table>{_row('th', ['', *map(figures.level, lines[0])])}"
        for line in lines:
            yield _row("td", [_badge(line[0]["configuration"]), *map(_judged_rate, line)])
        yield "</table></section>"
    yield "</div>\n"


def _judged_rate(score: Json) -> str:
    verdict = figures.verdict(score["difference"]) if score["difference"] else ""
    return f'<span class="{verdict}" title="{verdict}">{figures.percent(score["rate"])}</span>'


def _worst(document: Json) -> Iterator[str]:
    about = (
        "Those with the most errors, normalised as they were scored: "
        "<del>said but not written</del> <ins>written but not said</ins>"
    )
    return _clips(document, "Worst clips", about, max)


def _disagreements(document: Json) -> Iterator[str]:
    about = "The clips whose error counts lie furthest apart."
    return _clips(document, "Where the configurations differ", about, lambda n: max(n) - min(n))


def _clips(
    document: Json, title: str, about: str, rank: Callable[[list[int]], int]
) -> Iterator[str]:
    def weight(clip: Json) -> int:
        results = _clean_results(clip)
        return 0 if any(r["error"] for r in results) else rank([_errors(r) for r in results])

    clips = sorted(filter(weight, document["clips"]), key=weight, reverse=True)[:_CLIPS_SHOWN]
    if not clips:
        return
    yield _heading(title, about)
    for clip in clips:
        language = escape(clip["language"])
        text = f'<p lang="{language}" dir="auto">'
        yield (
            f'<section class="clip"><h3>{escape(clip["name"])} '
            f"<small>{clip['seconds']:.1f} s, {language}</small></h3>"
            f"<small>Reference</small>{text}{escape(clip['reference'])}</p>"
        )
        for result in _clean_results(clip):
            yield (
                f"<small>{_badge(result['configuration'])} "
                f"{_errors(result)} of {result['length']}</small>"
                f"{text}{marked_up(clip['reference'], result['text'], clip['language'])}</p>"
            )
        yield "</section>\n"


def _clean_results(clip: Json) -> list[Json]:
    return [result for result in clip["results"] if result["noise"] is None]


def _errors(result: Json) -> int:
    return sum(result[kind] for kind in _KINDS)


def _score_table(
    header: list[str], scores: list[Json], cells: Callable[[Json], list[str]]
) -> Iterator[str]:
    yield f'<section><table class="scores"><thead>{_row("th", ["", "", *header])}</thead>'
    for title, group in groupby(scores, key=figures.title):
        yield "<tbody>"
        for index, score in enumerate(group):
            names = "" if index else escape(title), _badge(score["configuration"])
            yield _row("td", [*names, *cells(score)])
        yield "</tbody>"
    yield "</table></section>\n"


def _row(tag: str, cells: list[str]) -> str:
    return f"<tr>{''.join(f'<{tag}>{cell}</{tag}>' for cell in cells)}</tr>"


def _list(items: Iterable[str]) -> str:
    return f"<ul>{''.join(f'<li>{escape(item)}</li>' for item in items)}</ul>"


def _heading(title: str, about: str) -> str:
    return f'<h2>{title}</h2><p class="note">{about}</p>'


def _badge(name: str) -> str:
    return f'<span class="badge {plots.colour(name)}">{name}</span>'
