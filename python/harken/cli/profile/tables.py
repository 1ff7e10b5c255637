"""The report of `harken profile` as text."""

from collections.abc import Iterator
from textwrap import shorten
from typing import Any

from harken._core import one_line
from harken.cli.profile.figures import stage_rank
from harken.profiling.latency import CAUSES

_PERCENTILES = ("p50", "p95", "p99")
_FIGURES = (
    ("audio_seconds", "audio", "{:.1f} s".format),
    ("wall_seconds", "wall time", "{:.2f} s".format),
    ("cpu_seconds_per_audio_second", "CPU per second of audio", "{:.3f} s".format),
    ("peak_memory", "peak memory", lambda size: f"{size / 1e6:.0f} MB"),
    ("tokens_per_step", "tokens a step", "{:.2f}".format),
    ("draft_acceptance", "drafted tokens accepted", "{:.0%}".format),
    ("cache_reuse", "cache reuse", "{:.0%}".format),
    ("silence_reuse", "  padding left out", "{:.0%}".format),
    ("stream_reuse", "  from earlier passes", "{:.0%}".format),
    ("max_lag", "greatest lag", "{:.2f} s".format),
)
_RATIOS = {
    "wall_seconds": "wall time",
    "cpu_seconds": "CPU time",
    "shown": "delay until shown",
    "confirmed": "delay until confirmed",
}
_NOTHING = "-"
_LEAST_SHOWN = 0.0005  # seconds
_LEAST_SHARE = 0.005  # of the operators' time
_MOST_DIFFERENCES, _EXCERPT_WIDTH = 10, 45


def as_text(document: dict[str, Any]) -> str:
    runs = document["runs"]
    names = ["A", "B"] if len(runs) > 1 else []
    heads = [["", *names]] if names else []
    blocks = [
        [document["file"], *(run["label"] for run in runs)],
        _timings("stage (ms)", [run["stages"] for run in runs], names, "total", 1000),
        _timings("word latency (s)", [run["latency"] or {} for run in runs], names, "mean", 1),
        _causes(runs, names),
        _aligned([*heads, *_figure_rows(runs)]),
    ]
    for name, run in zip([f"{name}: " for name in names] or [""], runs, strict=True):
        blocks += _operators(name, run["operators"]) if run["operators"] else []
        blocks.append(list(_conclusion(name, run)))
    if names:
        blocks += _comparison(document)
    return "\n\n".join("\n".join(block) for block in blocks if block) + "\n"


def _causes(runs: list[dict[str, Any]], names: list[str]) -> list[str]:
    def row(title: str, table: str, key: str) -> list[str]:
        return [
            title,
            *(f"{run[table].get(key, 0):.3f}" if run[table] else _NOTHING for run in runs),
        ]

    if not any(run["latency_causes"] for run in runs):
        return []
    by_stage = (run["latency_by_stage"] or {} for run in runs)
    stages = dict.fromkeys(name for own in by_stage for name in own if own[name] >= _LEAST_SHOWN)
    rows = [["delay until confirmed (s)", *(names or ["mean"])]]
    for cause, title in CAUSES.items():
        rows.append(row(title, "latency_causes", cause))
        if cause == "computing":
            rows += (
                row(f"  {name}", "latency_by_stage", name)
                for name in sorted(stages, key=stage_rank)
            )
    return _aligned(rows)


def _operators(name: str, operators: dict[str, Any]) -> Iterator[list[str]]:
    peaks = {key: f"{rate / 1e9:.0f}" for key, rate in operators["peaks"].items()}
    yield [
        f"{name}This machine's peaks: {peaks['int8_operations']} Gop/s in int8 and "
        f"{peaks['float_operations']} in floats; {peaks['memory_bytes']} GB/s from memory and "
        f"{peaks['cache_bytes']} from the cache."
    ]
    for key in ("kind", "layer"):
        table = operators[f"by_{key}"]
        least = _LEAST_SHARE * sum(row["seconds"] for row in table)
        rows = [
            [
                f"{name}{key}",
                "count",
                "ms",
                "main shape",
                "Gop",
                "GB",
                "Gop/s",
                "GB/s",
                "limit",
                "share",
            ]
        ]
        for row in (row for row in table if row["seconds"] >= least):
            amounts = (f"{row[own] / 1e9:.2f}" for own in ("operations", "bytes"))
            rates = (f"{row[f'{own}_per_second'] / 1e9:.0f}" for own in ("operations", "bytes"))
            start = row[key], str(row["count"]), f"{1e3 * row['seconds']:.1f}", row["shapes"][0]
            rows.append(
                [*start, *amounts, *rates, row["limited_by"], f"{row['share_of_limit']:.0%}"]
            )
        rest = len(table) + 1 - len(rows)
        yield _aligned(rows) + [f"and {rest} smaller ones, which the JSON has"] * bool(rest)


def _conclusion(name: str, run: dict[str, Any]) -> Iterator[str]:
    if run["conclusion"]:
        whole = "a word's delay" if run["latency_causes"] else "the time"
        yield f"{name}The main causes of {whole}, and what would change them:"
    for finding in run["conclusion"]:
        yield f"  {finding['seconds']:.2f} s  {finding['text']}"


def _comparison(document: dict[str, Any]) -> Iterator[list[str]]:
    rows = [["B / A", "median", "least", "most", "pairs", ""]]
    for key, ratio in document["ratios"].items():
        is_unclear = not ratio["is_established"]
        figures = (f"{ratio[own]:.2f}" for own in ("median", "least", "most"))
        rows.append([_RATIOS[key], *figures, str(ratio["count"]), "not established" * is_unclear])
    yield [line.rstrip() for line in _aligned(rows)]
    count = document["differing_words"]
    if not count:
        yield ["The texts agree."]
        return
    total = max(len(run["text"].split()) for run in document["runs"])
    listed = document["differences"][:_MOST_DIFFERENCES]
    yield [
        f"The texts differ in {count} of {total} words.",
        *(f"  {_excerpt(each['a'])}  |  {_excerpt(each['b'])}" for each in listed),
    ]


def _excerpt(words: str) -> str:
    return shorten(one_line(words), _EXCERPT_WIDTH, placeholder=" ...") or _NOTHING


def _timings(
    title: str, groups: list[dict[str, Any]], names: list[str], summary: str, scale: int
) -> list[str]:
    """A row for each timing, and a group of columns for each run."""
    columns = ("count", summary, *_PERCENTILES)

    def cells(timing: dict[str, Any] | None) -> list[str]:
        if timing is None:
            return [_NOTHING] * len(columns)
        return [str(timing["count"]), *(f"{timing[key] * scale:.2f}" for key in columns[1:])]

    rows = [
        [name, *(cell for group in groups for cell in cells(group.get(name)))]
        for name in sorted(
            dict.fromkeys(name for group in groups for name in group), key=stage_rank
        )
    ]
    heads = [head for name in names for head in (f"  {name}: count", *columns[1:])] or columns
    return _aligned([[title, *heads], *rows]) if rows else []


def _figure_rows(runs: list[dict[str, Any]]) -> Iterator[list[str]]:
    for key, title, show in _FIGURES:
        if any(run[key] is not None for run in runs):
            yield [title, *(_NOTHING if run[key] is None else show(run[key]) for run in runs)]


def _aligned(rows: list[list[str]]) -> list[str]:
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return ["  ".join([row[0].ljust(first), *map(str.rjust, row[1:], widths)]) for row in rows]
